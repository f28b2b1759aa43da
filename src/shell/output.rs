//! Rows on standard output, in the four formats.

use std::io::{self, IsTerminal, Write};

use crate::{Rows, render};

use super::arguments::Format;
use super::{report, table};

const BUFFER: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum Failure {
    Database(#[from] crate::Error),
    Output(#[from] io::Error),
}

pub fn print(rows: Rows, format: Format) -> Result<(), Failure> {
    if rows.columns().is_empty() {
        return Ok(());
    }
    let (columns, graph) = (rows.columns().to_vec(), rows.graph().clone());
    let mut buffer = Vec::new();
    match format {
        Format::Table => return Ok(flush(&mut table::draw(rows)?.into_bytes())?),
        Format::Csv => render::write_csv_header(&mut buffer, &columns)?,
        Format::Json => buffer.push(b'['),
        Format::Jsonl => {}
    }
    for (number, row) in rows.enumerate() {
        if format == Format::Json && number > 0 {
            buffer.extend(b",\n");
        }
        match format {
            Format::Csv => render::write_csv_row(&mut buffer, row.values(), &graph)?,
            _ => render::write_json_row(&mut buffer, &columns, row.values(), &graph)?,
        }
        if format == Format::Jsonl {
            buffer.push(b'\n');
        }
        if buffer.len() >= BUFFER {
            flush(&mut buffer)?;
        }
    }
    if format == Format::Json {
        buffer.extend(b"]\n");
    }
    Ok(flush(&mut buffer)?)
}

/// A terminal gets control characters escaped, so that data cannot drive it.
fn flush(buffer: &mut Vec<u8>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if out.is_terminal() {
        let lines: Vec<_> =
            String::from_utf8_lossy(buffer).split('\n').map(report::printable).collect();
        *buffer = lines.join("\n").into_bytes();
    }
    out.write_all(buffer)?;
    buffer.clear();
    out.flush()
}
