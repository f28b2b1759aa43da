//! Works out, from the start of a file, its delimiter, where its table starts, and its header.

use std::cmp::Reverse;

use super::rows::{BLANKS, Cell, Dialect, Place, Rows};
use super::{Settings, flaw_error};
use crate::error::{Error, ErrorKind, Result};
use crate::files::shown;
use crate::files::source::{Clues, Typing, line_error};
use crate::files::text::{Reader, Spelling, may_be_grouped};
use crate::render::marks::{is_comment, unmarked};

const SAMPLE_ROWS: usize = 100;

/// Column names that make a first row a header, compared in lower case and without punctuation.
const FAMILIAR_NAMES: &[&str] = &[
    "id",
    "name",
    "label",
    "source",
    "target",
    "src",
    "dst",
    "dest",
    "destination",
    "from",
    "to",
    "sourceid",
    "targetid",
    "fromid",
    "toid",
    "startid",
    "endid",
    "fromnodeid",
    "tonodeid",
    "node1",
    "node2",
    "id1",
    "id2",
    "weight",
    "time",
    "timestamp",
];

/// How a file lays out its table.
pub(super) struct Layout {
    pub dialect: Dialect,
    pub spelling: Spelling,
    pub columns: Vec<String>,
    pub has_header: bool,
    /// Where the rows of data start.
    pub start: Place,
    /// The line of the header, if titles above it were passed over.
    pub below_titles: Option<u64>,
}

struct Row {
    cells: Vec<String>,
    is_all_quoted: bool,
    place: Place,
    end: Place,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The start of a file.
pub(super) struct Sample<'a> {
    pub file: &'a str,
    pub text: &'a str,
    pub format: &'a Settings,
    pub clues: &'a Clues<'a>,
}

impl Sample<'_> {
    pub fn layout(&self) -> Result<Layout> {
        let (top, has_comments) = self.top();
        let mut dialect = Dialect {
            delimiter: b',',
            has_quotes: self.format.has_quotes,
            is_padded: true,
            has_comments,
            keeps_quoted_blanks: false,
        };
        dialect.delimiter =
            self.format.delimiter.map_or_else(|| self.delimiter(top, dialect), Ok)?;
        let mut rows = self.rows(top, dialect);
        if rows.is_empty() {
            return Err(
                match Rows::new(self.text.as_bytes(), top, dialect).read(&mut Vec::new()) {
                    Err(flaw) => flaw_error(self.file, flaw),
                    Ok(_) => Error::new(ErrorKind::File, format!("{} has no rows", self.file)),
                },
            );
        }
        let is_continental = || dialect.delimiter == b';' && !has_decimal_point(&rows);
        let decimal_comma = self.format.decimal_comma.unwrap_or_else(is_continental);
        let mut spelling = Spelling {
            decimal_comma,
            is_decimal_given: self.format.decimal_comma.is_some(),
            ..self.format.spelling.clone()
        };
        let reader = Reader::new(&spelling, Typing::Declared, false);
        if has_comments && let Some(header) = self.commented_header(top, dialect, &rows, reader) {
            rows.insert(0, header);
        }
        let titles = self.titles(&rows, reader);
        let (first, below) = (&rows[titles], &rows[titles + 1..]);
        let has_header = self.has_header(first, below, reader)?;
        let line = &self.text.as_bytes()[first.place.offset..first.end.offset];
        dialect.is_padded = is_padded(line, dialect.delimiter);
        // Those who quote everything write null as `""`.
        spelling.keeps_empty_strings = !first.is_all_quoted;
        dialect.keeps_quoted_blanks = !first.is_all_quoted;
        Ok(Layout {
            dialect,
            spelling,
            columns: self.columns(first, below, has_header)?,
            has_header,
            start: if has_header { first.end } else { first.place },
            below_titles: (titles > 0).then_some(first.place.line),
        })
    }

    /// The place after any byte-order mark and skipped lines, and whether a comment comes next.
    fn top(&self) -> (Place, bool) {
        let bytes = self.text.as_bytes();
        let offset = bytes.len() - self.text.trim_start_matches('\u{FEFF}').len();
        let dialect = Dialect {
            delimiter: b',',
            has_quotes: false,
            is_padded: false,
            has_comments: false,
            keeps_quoted_blanks: false,
        };
        let mut lines = Rows::new(bytes, Place { offset, line: 1 }, dialect);
        (0..self.format.skip).for_each(|_| lines.skip_line());
        (lines.next, is_comment(bytes[lines.next.offset..].trim_ascii_start()))
    }

    /// The first rows, up to any that is malformed or cut short.
    fn rows(&self, top: Place, dialect: Dialect) -> Vec<Row> {
        let mut rows = Rows::new(self.text.as_bytes(), top, dialect);
        let next = || {
            let mut cells = Vec::new();
            let place = rows.read(&mut cells).ok()??;
            Some(Row {
                cells: cells
                    .iter()
                    .map(|cell| unmarked(&cell.text(self.text).text, false).trim().to_owned())
                    .collect(),
                is_all_quoted: cells.iter().all(Cell::is_quoted),
                place,
                end: rows.next,
            })
        };
        std::iter::from_fn(next).take(SAMPLE_ROWS).collect()
    }

    /// The delimiter that cuts the most rows into the same number of cells.
    fn delimiter(&self, top: Place, dialect: Dialect) -> Result<u8> {
        let score = |delimiter| {
            let rows = self.rows(top, Dialect { delimiter, ..dialect });
            let (width, agreeing) = usual_width(&rows);
            // `name` above `a|b` is one column, whatever its cells hold.
            let has_one_name = self.clues.ends.is_none()
                && rows.first().is_some_and(|row| row.cells.len() == 1 && self.is_familiar(row));
            let is_split = |row: &Row| row.cells.len() > 1;
            let splits_header = rows.first().is_some_and(is_split) && self.is_familiar(&rows[0]);
            let is_plausible = splits_header || width > 1 && !has_one_name;
            (is_plausible.then_some((splits_header, agreeing)), agreeing == rows.len())
        };
        let mut scores = [b'\t', b',', b';', b'|'].map(|delimiter| (delimiter, score(delimiter).0));
        scores.sort_by_key(|(_, score)| Reverse(*score));
        let (blanks, blanks_agree) = score(BLANKS);
        let is_edge_list = self.clues.ends.is_some();
        let may_be_blanks =
            is_edge_list || blanks_agree && !self.file.to_lowercase().contains(".csv");
        match scores {
            [(_, None), ..] if blanks.is_some() && may_be_blanks => Ok(BLANKS),
            [(b'\t', tabs), ..] if is_edge_list && blanks > tabs => Ok(BLANKS),
            [(_, None), ..] => Ok(b','),
            [(b',', commas), (b';', semicolons), ..] if commas == semicolons => {
                let message = format!("the cells of {} may be separated by `,` or `;`", self.file);
                Err(Error::new(ErrorKind::File, message).with_hint("say which with `delimiter`"))
            }
            [(best, _), ..] => Ok(best),
        }
    }

    /// A first line such as `# of pets,name`, where a header is asked for and the next row is
    /// plainly data.
    fn commented_header(
        &self,
        top: Place,
        dialect: Dialect,
        rows: &[Row],
        reader: Reader,
    ) -> Option<Row> {
        let (next, below) = rows.split_first().filter(|_| self.format.has_header == Some(true))?;
        let mut lines = self.rows(top, Dialect { has_comments: false, ..dialect }).into_iter();
        let (first, second) = (lines.next()?, lines.next()?);
        let is_header = second.place.line == next.place.line
            && first.cells.len() == next.cells.len()
            && self.evidence(next, below, reader) == Some(false);
        is_header.then_some(first)
    }

    /// How many rows stand above the header, as a title does. Nothing that may be data is one.
    fn titles(&self, rows: &[Row], reader: Reader) -> usize {
        let (width, _) = usual_width(rows);
        let is_title = |row: &Row| {
            (row.cells.len() != width || row.filled() <= width / 2)
                && !reader.is_data(&row.cells[0])
                && !self.is_familiar(row)
                && !self.has_key(row)
        };
        let titles = rows.iter().take_while(|row| is_title(row)).count();
        let Some((first, below)) = rows[titles..].split_first() else { return 0 };
        let is_header = self.format.has_header.or_else(|| self.evidence(first, below, reader));
        if is_header == Some(true) && first.cells.len() == width { titles } else { 0 }
    }

    fn has_header(&self, first: &Row, below: &[Row], reader: Reader) -> Result<bool> {
        match self.format.has_header.or_else(|| self.evidence(first, below, reader)) {
            Some(has_header) => Ok(has_header),
            None if first.cells.len() > 1
                && self.clues.ends.as_ref().is_some_and(|ends| ends.are_new) =>
            {
                let cause = format!("{} may be a header or an edge", shown(&first.cells.join(" ")));
                Err(line_error(ErrorKind::File, self.file, first.place.line, cause)
                    .with_hint("say which with `header = true` or `header = false`"))
            }
            None => Ok(true),
        }
    }

    /// Whether `first` is plainly a header, or plainly data.
    fn evidence(&self, first: &Row, below: &[Row], reader: Reader) -> Option<bool> {
        let (mut names_data, mut repeats_data) = (false, false);
        for (position, cell) in first.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty())
        {
            let column = below.iter().filter_map(|row| row.cells.get(position));
            let mut values = column.filter(|cell| !cell.is_empty()).peekable();
            let has_values = values.peek().is_some();
            if values.all(|cell| reader.is_data(cell)) {
                repeats_data |= reader.is_data(cell);
                names_data |= has_values && !reader.is_data(cell);
            }
        }
        let is_familiar = self.is_familiar(first);
        match self.keys(first) {
            2 if !first.cells.iter().all(|cell| self.is_familiar_name(cell)) => Some(false),
            // Among words, `time` or `name` may well be a key.
            _ if is_familiar && self.clues.ends.is_some() && !names_data => {
                let names = first.cells.iter().filter(|cell| self.is_familiar_name(cell)).count();
                if names > 1 { Some(true) } else { repeats_data.then_some(false) }
            }
            _ if is_familiar => Some(true),
            1 => Some(false),
            _ if names_data && repeats_data && self.clues.ends.is_some() => None,
            _ if names_data => Some(true),
            _ => repeats_data.then_some(false),
        }
    }

    /// How many of the first two cells are keys of nodes that could be an edge's ends.
    fn keys(&self, row: &Row) -> usize {
        let Some(ends) = &self.clues.ends else { return 0 };
        row.cells.iter().take(2).enumerate().filter(|(end, cell)| (ends.is_key)(*end, cell)).count()
    }

    fn has_key(&self, row: &Row) -> bool {
        self.keys(row) > 0
    }

    fn is_familiar(&self, row: &Row) -> bool {
        row.cells.iter().any(|cell| self.is_familiar_name(cell))
    }

    fn is_familiar_name(&self, cell: &str) -> bool {
        let word = cell.to_lowercase().replace(['_', ':', '#', '-', ' '], "");
        FAMILIAR_NAMES.contains(&word.as_str())
            || self.clues.names.iter().any(|name| name.eq_ignore_ascii_case(cell))
    }

    fn columns(&self, first: &Row, below: &[Row], has_header: bool) -> Result<Vec<String>> {
        let mut names =
            if has_header { first.cells.clone() } else { vec![String::new(); first.cells.len()] };
        // A delimiter at the end of every line makes no column.
        let is_unused =
            |at: usize| below.iter().all(|row| row.cells.get(at).is_none_or(String::is_empty));
        while has_header
            && names.len() > 1
            && names.last().is_some_and(String::is_empty)
            && is_unused(names.len() - 1)
        {
            names.pop();
        }
        let mut seen = std::collections::HashSet::new();
        for (position, name) in names.iter_mut().enumerate() {
            if name.is_empty() {
                *name = format!("column{}", position + 1);
            }
            if !seen.insert(name.clone()) {
                let cause = format!("two columns are named {}", shown(name));
                return Err(line_error(ErrorKind::File, self.file, first.place.line, cause)
                    .with_hint("rename one or, if this line is data, add `header = false`"));
            }
        }
        Ok(names)
    }
}

/// Whether some cell is a number whose point cannot be separating thousands.
fn has_decimal_point(rows: &[Row]) -> bool {
    let mut cells = rows.iter().flat_map(|row| &row.cells);
    cells
        .any(|cell| cell.contains('.') && cell.parse::<f64>().is_ok() && !may_be_grouped(cell, '.'))
}

/// The commonest number of cells in a row, and how many rows have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let widths = rows.iter().map(|row| row.cells.len());
    let counts =
        widths.clone().map(|width| (width, widths.clone().filter(|w| *w == width).count()));
    counts.max_by_key(|&(width, count)| (count, width)).unwrap_or_default()
}

/// Whether every delimiter of a line has a space beside it.
fn is_padded(line: &[u8], delimiter: u8) -> bool {
    let mut delimiters = memchr::memchr_iter(delimiter, line).peekable();
    delimiters.peek().is_some()
        && delimiters.all(|at| line[..at].ends_with(b" ") || line[at + 1..].starts_with(b" "))
}
