//! Rows as RFC 4180 CSV. Null is an empty cell, the empty string is `""`, and lists, maps and graph
//! elements are JSON.

use std::sync::Arc;

use ballroom_storage::Value;

use super::json::Json;
use super::time::scalar_text;
use crate::elements::Elements;
use crate::error::Result;

/// Appends the line that names the columns to `out`.
pub fn write_csv_header(out: &mut Vec<u8>, columns: &[Arc<str>]) -> Result<()> {
    let names: Vec<_> = columns.iter().cloned().map(Value::String).collect();
    write_csv_row(out, &names, &Elements::default())
}

/// Appends one row and its line end to `out`.
pub fn write_csv_row(out: &mut Vec<u8>, values: &[Value], graph: &Elements) -> Result<()> {
    write_delimited_row(out, values, graph, b',')
}

pub(crate) fn write_delimited_row(
    out: &mut Vec<u8>,
    values: &[Value],
    graph: &Elements,
    delimiter: u8,
) -> Result<()> {
    for (position, value) in values.iter().enumerate() {
        if position > 0 {
            out.push(delimiter);
        }
        match value {
            Value::Null => {}
            Value::String(text) => write_cell(out, text.as_bytes(), delimiter),
            Value::Int(number) => {
                write_cell(out, itoa::Buffer::new().format(*number).as_bytes(), delimiter)
            }
            other => write_cell(out, plain_text(other, graph)?.as_bytes(), delimiter),
        }
    }
    out.push(b'\n');
    Ok(())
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

// The csv crate's writer cannot quote the empty string while it leaves null bare.
fn write_cell(out: &mut Vec<u8>, text: &[u8], delimiter: u8) {
    let is_special = |&byte: &u8| byte == delimiter || matches!(byte, b'"' | b'\r' | b'\n');
    if !text.trim_ascii_start().is_empty() && !text.iter().any(is_special) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for &byte in text {
        if byte == b'"' {
            out.push(b'"');
        }
        out.push(byte);
    }
    out.push(b'"');
}
