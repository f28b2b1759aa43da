//! `COPY ... TO`: writes a table or a result as one file.

mod atomic;
mod table;

use std::io::Write;
use std::sync::Arc;

use ballroom_grammar::ast::Name;
use ballroom_storage::{Array, Data, EdgeTable, Snapshot, Value};
use flate2::write::GzEncoder;
use jiff::{SignedDuration, civil};

pub(super) use self::atomic::write_folder;
pub(crate) use self::atomic::{failure, write_file};
pub(super) use self::table::Table;
use super::csv::read_delimiter;
use super::open::{Format, extension};
use super::{counted, parquet};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::query::Output;
use crate::render::{write_delimited_row, write_json_row};
use crate::rows::Elements;

/// Every option of `COPY ... TO`.
pub(crate) const COPY_TO_OPTIONS: &[&str] =
    &["format", "header", "delimiter", "spreadsheet", "from", "to"];

/// A file to write, and how.
pub(crate) struct Destination<'a> {
    path: &'a str,
    format: Format,
    is_gzipped: bool,
    has_header: bool,
    delimiter: u8,
    is_for_spreadsheet: bool,
}

impl<'a> Destination<'a> {
    pub fn new(path: &'a str, options: &mut Options) -> Result<Self> {
        let refuse = |message: String| Err(Error::new(ErrorKind::File, message));
        let format = match Format::from_options(options)? {
            Some(format) => format,
            None if extension(path) == "json" => {
                return refuse(format!(
                    "{path} would hold JSON Lines; name it .jsonl, or add `format = 'jsonl'`"
                ));
            }
            None => Format::of(path)?,
        };
        let is_gzipped = path.to_lowercase().ends_with(".gz");
        if is_gzipped && format == Format::Parquet {
            return refuse(format!("{path}: Parquet is compressed already; leave out the .gz"));
        }
        let delimiter = if matches!(&*extension(path), "tsv" | "tab") { b'\t' } else { b',' };
        let mut file = Self {
            path,
            format,
            is_gzipped,
            has_header: false,
            delimiter,
            is_for_spreadsheet: false,
        };
        if format == Format::Csv {
            file.has_header = options.boolean("header")?.unwrap_or(true);
            file.delimiter = read_delimiter(options)?.unwrap_or(delimiter);
            file.is_for_spreadsheet = options.boolean("spreadsheet")?.unwrap_or(false);
        }
        Ok(file)
    }

    pub fn write_result(
        &self,
        names: &[Arc<str>],
        batches: Vec<Output>,
        snapshot: Snapshot,
        context: &Context,
    ) -> Result<()> {
        self.write(&Table::of_result(names, batches, Elements::of(snapshot)), context)
    }

    pub fn write_table(
        &self,
        name: &Name,
        options: &mut Options,
        snapshot: &Snapshot,
        context: &Context,
    ) -> Result<()> {
        let catalog = snapshot.catalog();
        let table = match (catalog.node_table(&name.text), catalog.edge_table(&name.text)) {
            (Some(table), _) => Table::of_nodes(snapshot.nodes(table.id)?, false),
            (_, Some(table)) => {
                edges(table, options, snapshot).map_err(|error| error.at(name.span))?
            }
            _ => {
                let nodes = catalog.node_tables().iter().map(|table| &table.name);
                let edges = catalog.edge_tables().iter().map(|table| &table.name);
                return Err(Error::new(ErrorKind::Name, format!("there is no table `{name}`"))
                    .with_hint("other nodes are written with COPY (MATCH ... RETURN ...) TO")
                    .suggesting(&name.text, nodes.chain(edges))
                    .at(name.span));
            }
        };
        options.finish("to this table or format")?;
        self.write(&table, context)
    }

    fn write(&self, table: &Table, context: &Context) -> Result<()> {
        if table.names.is_empty() {
            return Err(Error::new(ErrorKind::Semantic, "there are no columns to write"));
        }
        write_file(self.path, context, |file| match self.format {
            Format::Parquet => parquet::write(table, file, context),
            _ => self.write_text(table, file, context),
        })?;
        context.notice(format!("wrote {} to {}", counted(table.rows, "row"), self.path));
        Ok(())
    }

    fn write_text(&self, table: &Table, mut out: impl Write, context: &Context) -> Result<()> {
        let mut top = Vec::from(if self.is_for_spreadsheet { "\u{FEFF}" } else { "" });
        if self.has_header {
            let mut names: Vec<_> = table.names.iter().cloned().map(Value::String).collect();
            self.write_row(&mut top, &mut names, table)?;
        }
        let mut write = |bytes: Vec<u8>| out.write_all(&bytes).map_err(failure);
        write(self.packed(top)?)?;
        let encode = |part| {
            let columns = (0..table.names.len()).map(|column| table.read(part, column));
            let columns: Vec<_> = columns.collect::<Result<_>>()?;
            let (mut bytes, mut values) = (Vec::new(), Vec::new());
            for row in 0..columns[0].len() {
                values.clear();
                values.extend(columns.iter().map(|array| printable(array, row)));
                self.write_row(&mut bytes, &mut values, table)?;
            }
            if self.format == Format::Csv
                && !self.is_for_spreadsheet
                && columns.iter().any(has_formula)
            {
                context.notice("some text starts with `=`; add `spreadsheet = true` if a spreadsheet is to open the file");
            }
            self.packed(bytes)
        };
        table.each_part(context, encode, write)
    }

    fn write_row(&self, out: &mut Vec<u8>, values: &mut [Value], table: &Table) -> Result<()> {
        if self.format == Format::JsonLines {
            return write_json_row(out, &table.names, values, &table.graph)
                .map(|()| out.push(b'\n'));
        }
        for value in values.iter_mut().filter(|_| self.is_for_spreadsheet) {
            if let Value::String(text) = value
                && text.starts_with(['=', '+', '-', '@', '\t', '\r'])
            {
                *text = format!("'{text}").into();
            }
        }
        write_delimited_row(out, values, &table.graph, self.delimiter)
    }

    /// Each part is a gzip member of its own, so that all are compressed at once.
    fn packed(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        if !self.is_gzipped {
            return Ok(bytes);
        }
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::new(3));
        gzip.write_all(&bytes).and_then(|()| gzip.finish()).map_err(failure)
    }
}

fn has_formula(array: &Array) -> bool {
    match &array.data {
        Data::String(strings) => {
            (0..array.len()).any(|row| strings.get(row).starts_with('=') && !array.is_null(row))
        }
        Data::Values(values) => {
            values.iter().any(|it| matches!(it, Value::String(text) if text.starts_with('=')))
        }
        _ => false,
    }
}

/// A row's value. A `TIMESTAMP` comes as its text, because a value cannot hold the last day of 9999.
pub(super) fn printable(array: &Array, row: usize) -> Value {
    match &array.data {
        Data::Timestamp(micros) if !array.is_null(row) => {
            let epoch = civil::date(1970, 1, 1).at(0, 0, 0, 0);
            format!("{}Z", epoch.saturating_add(SignedDuration::from_micros(micros[row]))).into()
        }
        _ => array.get(row),
    }
}

/// The edges between the one pair of tables that `from` and `to` leave.
fn edges<'a>(
    table: &EdgeTable,
    options: &mut Options,
    snapshot: &'a Snapshot,
) -> Result<Table<'a>> {
    let given = [options.string("from")?, options.string("to")?];
    let mut sets = Vec::new();
    for set in &table.sets {
        let ends = [snapshot.nodes(set.from)?.schema(), snapshot.nodes(set.to)?.schema()];
        if ends
            .iter()
            .zip(&given)
            .all(|(end, name)| name.as_ref().is_none_or(|name| *name == end.name))
        {
            sets.push((*set, ends.iter().all(|end| end.key.is_some())));
        }
    }
    let refuse = |cause: &str, hint: &str| {
        Err(Error::new(ErrorKind::Argument, format!("`{}` {cause}", table.name)).with_hint(hint))
    };
    match sets[..] {
        [(set, true)] => Table::of_edges(set, snapshot),
        [_] => refuse(
            "joins nodes that have no key",
            "use COPY (MATCH ... RETURN ...) TO, or EXPORT DATABASE",
        ),
        [] => refuse("joins no such tables", "CALL show_tables() lists its ends"),
        _ => refuse("joins several pairs of tables", "choose one with `from` and `to`"),
    }
}
