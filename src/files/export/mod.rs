//! `COPY ... TO`: writes a table or a result as one file.

mod atomic;

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use ballroom_grammar::ast::Name;
use ballroom_storage::{Array, Data, EdgeTable, Snapshot, Value};
use flate2::write::GzEncoder;

pub(super) use self::atomic::write_folder;
pub(crate) use self::atomic::{failure, write_file};
use super::csv::marks::{MARK, mark_zeros, needs_mark};
use super::csv::read_delimiter;
use super::open::{Format, extension};
use super::table::{Table, printable};
use super::{counted, parquet};
use crate::context::Context;
use crate::elements::Elements;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::query::Output;
use crate::render::{write_delimited_row, write_json_row};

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
    /// `true` adds a byte-order mark, and `false` leaves formulas unmarked.
    is_for_spreadsheet: Option<bool>,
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
            is_for_spreadsheet: None,
        };
        if format == Format::Csv {
            file.has_header = options.boolean("header")?.unwrap_or(true);
            file.delimiter = read_delimiter(options)?.unwrap_or(delimiter);
            file.is_for_spreadsheet = options.boolean("spreadsheet")?;
        }
        Ok(file)
    }

    /// Writes the batches that `run` gives: text as they come, and Parquet once all their types are known.
    pub fn write_result(
        &self,
        names: &[Arc<str>],
        run: impl FnOnce(&mut dyn FnMut(Output) -> Result<()>) -> Result<()>,
        snapshot: &Snapshot,
        context: &Context,
    ) -> Result<()> {
        const ROWS_HELD: usize = 1 << 19;
        let table = |batches| Table::of_result(names, batches, Elements::of(snapshot.clone()));
        self.write(names, context, |file| {
            let (mut batches, mut held, mut written) = (Vec::new(), 0, 0);
            run(&mut |batch| {
                held += batch.len();
                batches.push(batch);
                if held >= ROWS_HELD && self.format != Format::Parquet {
                    written +=
                        self.write_rows(&table(std::mem::take(&mut batches)), file, context)?;
                    held = 0;
                }
                Ok(())
            })?;
            Ok(written + self.write_rows(&table(batches), file, context)?)
        })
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
        self.write(&table.names, context, |file| self.write_rows(&table, file, context))
    }

    /// Makes the file, with any header. `rows` adds the rows and counts them.
    fn write(
        &self,
        names: &[Arc<str>],
        context: &Context,
        rows: impl FnOnce(&File) -> Result<u64>,
    ) -> Result<()> {
        if names.is_empty() {
            return Err(Error::new(ErrorKind::Semantic, "there are no columns to write"));
        }
        let mut top =
            Vec::from(if self.is_for_spreadsheet == Some(true) { "\u{FEFF}" } else { "" });
        if self.has_header {
            let mut names: Vec<_> = names.iter().cloned().map(Value::String).collect();
            self.mark(&mut names, &[]);
            write_delimited_row(&mut top, &names, &Elements::default(), self.delimiter)?;
        }
        let mut count = 0;
        write_file(self.path, context, |mut file| {
            file.write_all(&self.packed(top)?).map_err(failure)?;
            rows(file).map(|rows| count = rows)
        })?;
        context.notice(format!("wrote {} to {}", counted(count, "row"), self.path));
        Ok(())
    }

    fn write_rows(&self, table: &Table, mut file: &File, context: &Context) -> Result<u64> {
        if self.format == Format::Parquet {
            return parquet::write(table, file, context).map(|()| table.rows);
        }
        let encode = |part| {
            let columns = (0..table.names.len()).map(|column| table.read(part, column));
            let columns: Vec<_> = columns.collect::<Result<_>>()?;
            let (mut bytes, mut values, mut has_formulas) = (Vec::new(), Vec::new(), false);
            for row in 0..columns[0].len() {
                values.clear();
                values.extend(columns.iter().map(|array| printable(array, row)));
                if self.format == Format::JsonLines {
                    write_json_row(&mut bytes, &table.names, &values, &table.graph)?;
                    bytes.push(b'\n');
                } else {
                    has_formulas |= self.mark(&mut values, &columns);
                    write_delimited_row(&mut bytes, &values, &table.graph, self.delimiter)?;
                }
            }
            if has_formulas {
                context.notice(format!(
                    "text that a spreadsheet would run as a formula has `{MARK}` in front, which COPY takes \
                     off again; `spreadsheet = false` writes it bare"
                ));
            }
            self.packed(bytes)
        };
        table.each_part(context, encode, |bytes| file.write_all(&bytes).map_err(failure))?;
        Ok(table.rows)
    }

    /// Puts in a row of CSV the marks that it needs, and says whether it had a formula.
    fn mark(&self, values: &mut [Value], columns: &[Array]) -> bool {
        let (is_alone, mut has_formula) = (values[1..].iter().all(Value::is_null), false);
        if is_alone && values[0].is_null() {
            // Where no string can be meant, `""` keeps the row and is null to other programs too.
            let is_typed = |it: &Array| !matches!(it.data, Data::String(_) | Data::Values(_));
            match columns.iter().position(is_typed) {
                Some(position) => values[position] = "".into(),
                None => values[0] = MARK.into(),
            }
            return false;
        }
        for (position, value) in values.iter_mut().enumerate() {
            let Value::String(text) = value else { continue };
            let is_time =
                columns.get(position).is_some_and(|it| matches!(it.data, Data::Timestamp(_)));
            if !is_time && needs_mark(text, is_alone && position == 0 && !text.is_empty()) {
                let is_bare_formula = !text.starts_with(MARK);
                if !is_bare_formula || self.is_for_spreadsheet != Some(false) {
                    (*text, has_formula) =
                        (format!("{MARK}{text}").into(), has_formula | is_bare_formula);
                }
            }
            if let Cow::Owned(marked) = mark_zeros(text) {
                *text = marked.into();
            }
        }
        has_formula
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
