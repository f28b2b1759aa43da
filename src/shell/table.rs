//! Rows as a table for people.

use std::io::{self, IsTerminal};

use crate::render::{self, Style};
use crate::{Elements, Result, Rows, Value};
use comfy_table::{Cell, CellAlignment, ContentArrangement, Table, presets};

use super::report::printable;

/// On a terminal, a longer result shows only its two ends.
const MOST_ROWS: usize = 60;
const STYLE: Style = Style { most_items: Some(8), digits: Some(6) };

pub fn draw(rows: Rows) -> Result<String> {
    let (count, width, graph) = (rows.len(), rows.columns().len(), rows.graph().clone());
    let is_elided = count > MOST_ROWS && io::stdout().is_terminal();
    let hidden = if is_elided { MOST_ROWS / 2..count - MOST_ROWS / 2 } else { 0..0 };

    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED);
    table.set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(rows.columns().iter().map(|column| printable(column)));
    for (number, row) in rows.enumerate() {
        if !hidden.contains(&number) {
            let cells = row.values().iter().map(|value| cell(value, &graph));
            table.add_row(cells.collect::<Result<Vec<_>>>()?);
        } else if number == hidden.start {
            table.add_row(vec![Cell::new("…").set_alignment(CellAlignment::Center); width]);
        }
    }
    let footer = match count {
        1 => String::new(),
        _ if is_elided => format!("{count} rows, {MOST_ROWS} shown\n"),
        _ => format!("{count} rows\n"),
    };
    Ok(format!("{table}\n{footer}"))
}

fn cell(value: &Value, graph: &Elements) -> Result<Cell> {
    let cell = match value {
        Value::Null => Cell::new(""),
        Value::String(text) => Cell::new(printable(text)),
        other => Cell::new(printable(&render::literal(other, graph, STYLE)?)),
    };
    let is_number = matches!(value, Value::Int(_) | Value::Float(_));
    Ok(if is_number { cell.set_alignment(CellAlignment::Right) } else { cell })
}
