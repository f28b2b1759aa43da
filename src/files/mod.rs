//! Loads files into tables, and writes tables and results to files.
//!
//! A format is a [`sheet::TableFile`]: named columns, read as pages of cells. Everything after that
//! is shared. [`typing`] joins files into a [`source::Source`] of typed batches, [`plan`] gives each
//! column its place in the table, and [`nodes`] or [`edges`] appends the batches to the store.
//!
//! The types of new columns are guessed from the start of the file, so that most files are read
//! once. If a later cell does not fit, [`load`] undoes its work, infers the types from the whole
//! file and starts again.

mod advice;
mod archive;
mod attempt;
mod bad_rows;
mod csv;
mod edges;
mod ends;
mod export;
mod json;
mod load;
mod load_csv;
mod nodes;
mod open;
mod parquet;
mod plan;
mod sheet;
mod skip;
mod source;
mod table;
mod text;
mod typing;

use arrow_array::RecordBatch;
use ballroom_grammar::ast::Name;
use ballroom_storage::{Map, Transaction};

pub(crate) use self::archive::{export_database, import_database};
pub(crate) use self::export::{COPY_TO_OPTIONS, Destination, failure, write_file};
pub(crate) use self::load_csv::procedures;
pub(crate) use self::parquet::to_batches;
use crate::context::Context;
use crate::error::Result;
use crate::options::Options;
use crate::query::WriteCounts;

/// Every option of `COPY ... FROM`.
pub(crate) const COPY_FROM_OPTIONS: &[&str] = &[
    "key",
    "from",
    "to",
    "source",
    "target",
    "missing",
    "valid_at",
    "valid_from",
    "valid_to",
    "header",
    "delimiter",
    "quote",
    "skip",
    "null",
    "decimal",
    "date_format",
    "encoding",
    "format",
    "on_error",
];

/// Runs `COPY table FROM file`. After an error the caller must undo the statement.
pub(crate) fn copy_from(
    table: &Name,
    path: &str,
    options: &mut Options,
    transaction: &mut Transaction,
    context: &Context,
) -> Result<WriteCounts> {
    let request = open::Request::new(path, options, context)?;
    let open = |clues: &source::Clues| request.open(clues, context);
    load::load(table, open, options, transaction, context)
}

/// [`copy_from`] for rows in memory.
pub(crate) fn copy_batches(
    table: &str,
    batches: &[RecordBatch],
    options: &Map,
    transaction: &mut Transaction,
    context: &Context,
) -> Result<WriteCounts> {
    let table = Name { text: table.to_owned(), span: Default::default() };
    let options = &mut Options::of_map("COPY", COPY_FROM_OPTIONS, options, table.span)?;
    let source = open::in_memory(batches, options, context)?;
    load::load(&table, |_| Ok(source), options, transaction, context)
}

/// `1 row`, or `2 rows`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A cell as a message shows it: quoted, on one line, and cut short if it is long.
fn shown(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(60)];
    format!("'{}{}'", start.escape_debug(), if start.len() < text.len() { "..." } else { "" })
}
