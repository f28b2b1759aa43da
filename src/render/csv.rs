//! Rows as RFC 4180 CSV. Null is an empty cell, the empty string is `""`, and lists, maps and graph
//! elements are JSON. Text that a spreadsheet would run as a formula has a mark in front, which
//! `COPY` takes off again.

use std::borrow::Cow;
use std::sync::Arc;

use ballroom_storage::Value;
use memchr::{memchr2, memchr3};

use super::json::Json;
use super::marks::{MARK, is_comment, needs_mark};
use super::time::scalar_text;
use crate::elements::Elements;
use crate::error::Result;

/// Appends the line that names the columns to `out`, and says whether it marked a formula.
pub fn write_csv_header(out: &mut Vec<u8>, columns: &[Arc<str>]) -> Result<bool> {
    CsvWriter::USUAL.header(out, columns)
}

/// Appends one row and its line end to `out`, and says whether it marked a formula.
pub fn write_csv_row(out: &mut Vec<u8>, values: &[Value], graph: &Elements) -> Result<bool> {
    CsvWriter::USUAL.row(out, values.iter().map(Cell::of), graph)
}

/// A value on its way to a cell. The common ones are borrowed, or need no room.
pub(crate) enum Cell<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    /// Text that came from no user, and takes no mark.
    Own(Cow<'a, str>),
    Other(Cow<'a, Value>),
}

impl<'a> Cell<'a> {
    pub fn of(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Int(number) => Self::Int(*number),
            Value::String(text) => Self::Text(text),
            other => Self::Other(Cow::Borrowed(other)),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CsvWriter {
    pub delimiter: u8,
    pub marks_formulas: bool,
}

impl CsvWriter {
    pub const USUAL: Self = Self { delimiter: b',', marks_formulas: true };

    pub fn header(self, out: &mut Vec<u8>, columns: &[Arc<str>]) -> Result<bool> {
        self.row(out, columns.iter().map(|name| Cell::Text(name)), &Elements::default())
    }

    /// Appends a row and its line end, and says whether it marked a formula.
    pub fn row<'a>(
        self,
        out: &mut Vec<u8>,
        cells: impl Iterator<Item = Cell<'a>> + Clone,
        graph: &Elements,
    ) -> Result<bool> {
        let mut has_formula = false;
        for (position, cell) in cells.clone().enumerate() {
            if position > 0 {
                out.push(self.delimiter);
            }
            match cell {
                Cell::Null => {}
                Cell::Int(number) if !matches!(self.delimiter, b'-' | b'0'..=b'9') => {
                    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                }
                Cell::Int(number) => self.cell(out, itoa::Buffer::new().format(number), false),
                // This is all that most text needs.
                Cell::Text(text) if text.starts_with(|c: char| c.is_ascii_alphanumeric()) => {
                    self.cell(out, text, false);
                }
                Cell::Text(text) => {
                    let is_alone = position == 0
                        && !text.is_empty()
                        && cells.clone().skip(1).all(|other| matches!(other, Cell::Null));
                    let is_formula = !text.starts_with(MARK);
                    if needs_mark(text, is_alone) && (self.marks_formulas || !is_formula) {
                        has_formula |= is_formula;
                        self.cell(out, &format!("{MARK}{text}"), false);
                    } else {
                        // Bare, the line could be taken for a comment.
                        let starts_line = position == 0 && is_comment(text.trim_start().as_bytes());
                        self.cell(out, text, starts_line);
                    }
                }
                Cell::Own(text) => self.cell(out, &text, false),
                Cell::Other(value) => self.cell(out, &plain_text(&value, graph)?, false),
            }
        }
        out.push(b'\n');
        Ok(has_formula)
    }

    // The csv crate's writer cannot quote the empty string while it leaves null bare.
    #[inline]
    fn cell(self, out: &mut Vec<u8>, text: &str, must_quote: bool) {
        let text = text.as_bytes();
        let is_quoted = must_quote
            || text.trim_ascii_start().is_empty()
            || memchr3(self.delimiter, b'\r', b'\n', text).is_some();
        if !is_quoted && memchr2(b'"', 0, text).is_none() {
            return out.extend_from_slice(text);
        }
        let quote: &[u8] = if is_quoted || text.contains(&b'"') { b"\"" } else { b"" };
        out.extend_from_slice(quote);
        for &byte in text {
            match byte {
                b'"' => out.push(b'"'),
                0 => out.extend_from_slice(MARK.as_bytes()),
                _ => {}
            }
            out.push(byte);
        }
        out.extend_from_slice(quote);
    }
}

/// What a value's cell holds, before any quoting.
pub(crate) fn plain_text(value: &Value, graph: &Elements) -> Result<String> {
    Ok(match value {
        Value::Null => String::new(),
        Value::String(text) => text.to_string(),
        Value::List(_)
        | Value::Vector(_)
        | Value::Map(_)
        | Value::Node(_)
        | Value::Edge(_)
        | Value::Path(_) => {
            let mut json = Vec::new();
            Json { out: &mut json, graph }.value(value)?;
            String::from_utf8(json).expect("JSON is UTF-8")
        }
        scalar => scalar_text(scalar),
    })
}
