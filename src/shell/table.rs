//! Rows as a table for people.
//!
//! On a terminal it fits the window: long text wraps, and the middle rows and columns give way.
//! Anywhere else it has them all.

use comfy_table::{
    Attribute, Cell, CellAlignment, ColumnConstraint, ContentLineStyle, LineStyle, Row, Table,
    TableStyle, Width,
};
use unicode_width::UnicodeWidthStr;

use super::terminal::{Screen, counted, printable};
use crate::render::{self, Style};
use crate::{Elements, Result, Rows, Value};

/// A longer result shows only its two ends.
const MOST_ROWS: usize = 40;
/// The lines that the rows share between them.
const MOST_LINES: usize = 100;
/// A column is left out sooner than its text is wrapped narrower than this.
const LEAST_TEXT_WIDTH: usize = 10;
/// A bar, and a space on each side of the text.
const MARGIN: usize = 3;
/// More than can be shown of any cell on a terminal.
const MOST_CELL_BYTES: usize = 1 << 17;
const MOST_ITEMS: usize = 8;
const VALUES: Style = Style { most_items: Some(MOST_ITEMS), digits: Some(6) };

const LINES: TableStyle = TableStyle::new()
    .top_border(LineStyle::new('┌', '─', '┬', '┐'))
    .header_lines(ContentLineStyle::new('│', '│', '│'))
    .header_separator(LineStyle::new('├', '─', '┼', '┤'))
    .content_lines(ContentLineStyle::new('│', '│', '│'))
    .bottom_border(LineStyle::new('└', '─', '┴', '┘'));
const LINES_BETWEEN_ROWS: TableStyle = LINES.row_separator(LineStyle::new('├', '╌', '┼', '┤'));

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Name,
    Text,
    Number,
    Null,
    /// Any other value that reads badly when it is broken, such as a date.
    Word,
    /// Stands for what is left out.
    Gap,
}

#[derive(Clone)]
struct Entry {
    text: String,
    kind: Kind,
    /// The lengths in bytes of a list's items, after which it is best broken.
    items: Vec<usize>,
}

/// A column's name, then its values.
type Column = Vec<Entry>;

pub fn draw(mut rows: Rows) -> Result<String> {
    let (count, graph, window) = (rows.len(), rows.graph().clone(), Screen::Out.width());
    let name = |name: &str| Entry::new(printable(name), Kind::Name);
    let mut columns: Vec<Column> = rows.columns().iter().map(|it| vec![name(it)]).collect();
    let shown = if window.is_some() { count.min(MOST_ROWS) } else { count };
    for number in 0..shown {
        let skipped = if number == MOST_ROWS / 2 { count - shown } else { 0 };
        let Some(row) = rows.nth(skipped) else { break };
        for (column, value) in columns.iter_mut().zip(row.values()) {
            column.extend((skipped > 0).then(Entry::gap));
            column.push(Entry::of(value, &graph, window.is_some())?);
        }
    }

    let mut footer = Vec::new();
    match count {
        1 => {}
        _ if shown < count => footer.push(format!("{count} rows ({shown} shown)")),
        _ => footer.push(counted(count, "row")),
    }
    if let Some(window) = window.filter(|&window| least_width(&columns) > window) {
        let all = columns.len();
        if count == 1 && all > 1 {
            columns = on_its_side(columns);
        } else if all > 1 {
            let kept = leave_out_middle(&mut columns, window);
            footer.push(format!("{all} columns ({kept} shown)"));
        }
    }
    let footer = if footer.is_empty() { String::new() } else { footer.join(", ") + "\n" };
    Ok(format!("{}\n{footer}", lay_out(columns, window)))
}

impl Entry {
    fn new(text: String, kind: Kind) -> Self {
        Self { text, kind, items: Vec::new() }
    }

    fn of(value: &Value, graph: &Elements, is_cut: bool) -> Result<Self> {
        let kind = match value {
            Value::Null => Kind::Null,
            Value::Int(_) | Value::Float(_) => Kind::Number,
            Value::String(_) | Value::List(_) | Value::Vector(_) | Value::Map(_) => Kind::Text,
            Value::Node(_) | Value::Edge(_) | Value::Path(_) => Kind::Text,
            _ => Kind::Word,
        };
        let most = if is_cut { MOST_CELL_BYTES } else { usize::MAX };
        let show = |text: &str| printable(&text[..text.floor_char_boundary(most)]);
        let text = match value {
            Value::String(text) => show(text),
            other => show(&render::literal(other, graph, VALUES)?),
        };
        let items = match value {
            Value::List(items) if is_cut => {
                let items = items.iter().take(MOST_ITEMS.min(items.len().saturating_sub(1)));
                let length = |item| Ok(show(&render::literal(item, graph, VALUES)?).len());
                items.map(length).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        };
        Ok(Self { text, kind, items })
    }

    fn gap() -> Self {
        Self::new("…".into(), Kind::Gap)
    }

    fn least_width(&self) -> usize {
        match self.kind {
            Kind::Text => self.text.width().min(LEAST_TEXT_WIDTH),
            Kind::Name => self.text.width().min(2 * LEAST_TEXT_WIDTH),
            _ => self.text.width(),
        }
    }

    /// Starts a new line before each item of a list that would not fit on the last.
    fn break_between_items(&mut self, width: usize) {
        let (mut line, mut end) = (0, "[".len());
        for (item, &length) in self.items.iter().enumerate() {
            let space = end + length + ",".len();
            end = space + " ".len();
            let next = self.items.get(item + 1).map_or(self.text.len(), |next| end + next + 1);
            let Some(together) = self.text.get(line..next).filter(|_| end < next) else { break };
            if together.width() > width {
                self.text.replace_range(space..end, "\n");
                line = end;
            }
        }
    }

    fn into_cell(self) -> Cell {
        let cell = Cell::new_owned(self.text);
        match self.kind {
            Kind::Name => cell.add_attribute(Attribute::Bold),
            Kind::Number => cell.set_alignment(CellAlignment::Right),
            Kind::Null => cell.add_attribute(Attribute::Dim),
            Kind::Gap => cell.set_alignment(CellAlignment::Center).add_attribute(Attribute::Dim),
            Kind::Text | Kind::Word => cell,
        }
    }
}

fn widest(column: &Column, width: impl Fn(&Entry) -> usize) -> usize {
    column.iter().map(width).max().unwrap_or(0).max(1)
}

fn least_width(columns: &[Column]) -> usize {
    1 + columns.iter().map(|column| widest(column, Entry::least_width) + MARGIN).sum::<usize>()
}

/// One row, with a line for each of its columns.
fn on_its_side(columns: Vec<Column>) -> Vec<Column> {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for mut column in columns {
        values.extend(column.pop().map(|value| match value.kind {
            Kind::Number => Entry { kind: Kind::Word, ..value },
            _ => value,
        }));
        names.extend(column.pop());
    }
    vec![names, values]
}

/// Keeps columns from both ends in turn while they fit, and says how many.
fn leave_out_middle(columns: &mut Vec<Column>, window: usize) -> usize {
    let gap = vec![Entry::gap(); columns[0].len()];
    let (mut start, mut end) = (1, columns.len());
    let fits = |start, end| {
        least_width(&columns[..start]) + MARGIN + least_width(&columns[end..]) <= window
    };
    loop {
        let is_turn_of_start = start <= columns.len() - end;
        match (fits(start + 1, end), fits(start, end - 1)) {
            (true, end_fits) if is_turn_of_start || !end_fits => start += 1,
            (_, true) => end -= 1,
            _ => break,
        }
    }
    let kept = columns.len() - (end - start);
    columns.splice(start..end, [gap]);
    kept
}

/// Gives each column its least width, then shares out the rest, to the narrowest first.
fn share_out(columns: &[Column], wanted: &[usize], window: usize) -> Vec<usize> {
    let mut widths: Vec<_> = columns.iter().map(|it| widest(it, Entry::least_width)).collect();
    let room = window.saturating_sub(1 + MARGIN * columns.len());
    let used: usize = widths.iter().sum();
    for _ in room..used {
        // Two columns hold any character.
        widths.iter_mut().filter(|width| **width > 2).max().into_iter().for_each(|it| *it -= 1);
    }
    for _ in used..room {
        let cramped = (0..widths.len()).filter(|&at| widths[at] < wanted[at]);
        let Some(narrowest) = cramped.min_by_key(|&at| widths[at]) else { break };
        widths[narrowest] += 1;
    }
    widths
}

fn lay_out(mut columns: Vec<Column>, window: Option<usize>) -> Table {
    let mut table = Table::new();
    table.load_style(LINES).set_truncation_indicator("…");
    if !Screen::Out.has_colour() {
        table.force_no_tty();
    }
    let count = columns[0].len();
    let has_header = columns.iter().all(|it| matches!(it[0].kind, Kind::Name | Kind::Gap));
    let mut height = None;
    let mut widths = Vec::new();
    if let Some(window) = window {
        let wanted: Vec<_> = columns.iter().map(|it| widest(it, |it| it.text.width())).collect();
        widths = share_out(&columns, &wanted, window);
        // Many rows have a line each. Fewer may wrap, and then a rule parts them.
        let lines = (MOST_LINES / count).saturating_sub(1).max(1);
        let wraps = |(column, &width): (&Column, _)| {
            column.iter().skip(has_header.into()).any(|entry| entry.text.width() > width)
        };
        if lines > 1 && columns.iter().zip(&widths).any(wraps) {
            table.load_style(LINES_BETWEEN_ROWS);
        }
        for (column, &width) in columns.iter_mut().zip(&widths).filter(|_| lines > 1) {
            column.iter_mut().for_each(|entry| entry.break_between_items(width));
        }
        height = Some(lines);
    }

    let mut columns: Vec<_> = columns.into_iter().map(Vec::into_iter).collect();
    for number in 0..count {
        let mut row =
            Row::from(columns.iter_mut().filter_map(Iterator::next).map(Entry::into_cell));
        if number == 0 && has_header {
            table.set_header(row);
        } else {
            height.map(|lines| row.max_height(lines));
            table.add_row(row);
        }
    }
    let fixed = |width| ColumnConstraint::Absolute(Width::Fixed((width + MARGIN - 1) as u16));
    table.set_constraints(widths.into_iter().map(fixed));
    table
}
