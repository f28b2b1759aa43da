//! Rows as RFC 4180 CSV. Null is an empty cell, the empty string is `""`, and lists, maps and graph
//! elements are JSON.

use std::sync::Arc;

use ballroom_storage::Value;

use super::json::Json;
use crate::error::Result;
use crate::rows::Elements;

/// Appends the line that names the columns to `out`.
pub fn write_csv_header(out: &mut Vec<u8>, columns: &[Arc<str>]) -> Result<()> {
    let names: Vec<_> = columns.iter().cloned().map(Value::String).collect();
    write_csv_row(out, &names, &Elements::default())
}

/// Appends one row and its line end to `out`.
pub fn write_csv_row(out: &mut Vec<u8>, values: &[Value], graph: &Elements) -> Result<()> {
    for (position, value) in values.iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        match value {
            Value::Null => {}
            Value::String(text) => write_cell(out, text.as_bytes()),
            Value::Bool(_) | Value::Int(_) => Json { out, graph }.value(value)?,
            Value::List(_)
            | Value::Vector(_)
            | Value::Map(_)
            | Value::Node(_)
            | Value::Edge(_)
            | Value::Path(_) => {
                let mut json = Vec::new();
                Json { out: &mut json, graph }.value(value)?;
                write_cell(out, &json);
            }
            scalar => write_cell(out, scalar.to_string().as_bytes()),
        }
    }
    out.push(b'\n');
    Ok(())
}

// The csv crate's writer cannot quote the empty string while it leaves null bare.
fn write_cell(out: &mut Vec<u8>, text: &[u8]) {
    if !text.is_empty() && !text.iter().any(|byte| b",\"\r\n".contains(byte)) {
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
