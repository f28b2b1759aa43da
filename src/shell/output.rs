//! Rows on standard output, in the four formats.

use std::io::{self, Write};
use std::sync::Arc;

use super::arguments::Format;
use super::report::{self, Stop};
use super::terminal::{Screen, printable};
use super::{table, watcher};
use crate::{Elements, Row, Rows, Stream, render};

const BUFFER: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Database(#[from] crate::Error),
    #[error(transparent)]
    Output(#[from] io::Error),
    #[error("Ctrl-C cut them short, after the statement had ended")]
    Interrupted,
}

impl Failure {
    /// A reader that has seen enough, such as `head`, must not cut a script's writes short.
    pub fn forgive_closed_pipe(self) -> Result<(), Stop> {
        match self {
            Self::Output(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            failure => Err(Stop::because("cannot write the rows", failure)),
        }
    }
}

/// Prints the shell's own text, in which whatever came from users is escaped already.
pub fn show(text: &str) -> Result<(), Stop> {
    write(text.as_bytes()).or_else(|cause| Failure::from(cause).forgive_closed_pipe())
}

pub fn print(rows: Rows, format: Format) -> Result<(), Failure> {
    if rows.columns().is_empty() {
        return Ok(());
    }
    if format == Format::Table {
        return Ok(write(table::draw(rows)?.as_bytes())?);
    }
    let (columns, graph) = (rows.columns().to_vec(), rows.graph().clone());
    print_lines(&columns, &graph, rows.map(Ok), format)
}

/// Prints rows as they are found, in any format but a table.
pub fn print_stream(rows: Stream, format: Format) -> Result<(), Failure> {
    let (columns, graph) = (rows.columns().to_vec(), rows.graph().clone());
    print_lines(&columns, &graph, rows, format)
}

fn print_lines(
    columns: &[Arc<str>],
    graph: &Elements,
    rows: impl Iterator<Item = crate::Result<Row>>,
    format: Format,
) -> Result<(), Failure> {
    let (mut buffer, mut has_formulas) = (Vec::new(), false);
    match format {
        Format::Csv if !columns.is_empty() => {
            has_formulas = render::write_csv_header(&mut buffer, columns)?;
        }
        Format::Json => buffer.push(b'['),
        _ => {}
    }
    for (number, row) in rows.enumerate() {
        let row = row?;
        if format == Format::Json && number > 0 {
            buffer.extend(b",\n");
        }
        match format {
            Format::Csv => has_formulas |= render::write_csv_row(&mut buffer, row.values(), graph)?,
            _ => render::write_json_row(&mut buffer, columns, row.values(), graph)?,
        }
        if format == Format::Jsonl {
            buffer.push(b'\n');
        }
        if buffer.len() >= BUFFER {
            flush(&mut buffer)?;
            if watcher::is_interrupted() {
                return Err(Failure::Interrupted);
            }
        }
    }
    if format == Format::Json {
        buffer.extend(b"]\n");
    }
    flush(&mut buffer)?;
    if has_formulas {
        report::notice(
            "text that a spreadsheet would run as a formula has `ʼ` in front, which COPY takes off \
             again; the formats json and jsonl print it bare",
        );
    }
    Ok(())
}

/// A terminal gets control characters escaped, so that data cannot drive it.
fn flush(buffer: &mut Vec<u8>) -> io::Result<()> {
    if Screen::Out.is_terminal() {
        let lines: Vec<_> = String::from_utf8_lossy(buffer).split('\n').map(printable).collect();
        *buffer = lines.join("\n").into_bytes();
    }
    write(buffer)?;
    buffer.clear();
    Ok(())
}

fn write(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes)?;
    out.flush()
}
