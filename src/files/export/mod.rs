//! `COPY ... TO`: writes a table or a result as one file.

mod atomic;

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use ballroom_grammar::ast::Name;
use ballroom_storage::{Array, Data, EdgeTable, Snapshot};
use flate2::write::GzEncoder;

pub(super) use self::atomic::write_folder;
pub(crate) use self::atomic::{failure, write_file};
use super::csv::read_delimiter;
use super::open::{Format, extension};
use super::table::{PART_ROWS, Table, cell, printable, weight};
use super::{counted, parquet};
use crate::context::Context;
use crate::elements::Elements;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::query::Output;
use crate::render::marks::MARK;
use crate::render::{Cell, CsvWriter, write_json_row};

/// Every option of `COPY ... TO`.
pub(crate) const COPY_TO_OPTIONS: &[&str] =
    &["format", "header", "delimiter", "spreadsheet", "from", "to"];

/// A file to write, and how.
pub(crate) struct Destination<'a> {
    path: &'a str,
    format: Format,
    is_gzipped: bool,
    has_header: bool,
    has_byte_order_mark: bool,
    csv: CsvWriter,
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
            has_byte_order_mark: false,
            csv: CsvWriter::USUAL,
        };
        if format == Format::Csv {
            file.has_header = options.boolean("header")?.unwrap_or(true);
            file.csv.delimiter = read_delimiter(options)?.unwrap_or(delimiter);
            let is_for_spreadsheet = options.boolean("spreadsheet")?;
            file.has_byte_order_mark = is_for_spreadsheet == Some(true);
            file.csv.marks_formulas = is_for_spreadsheet != Some(false);
        }
        Ok(file)
    }

    /// Writes the batches that `run` gives, a piece at a time.
    ///
    /// Parquet takes its types from the first piece. If a later one needs others, the file is begun
    /// again with the whole result as one piece, as it is at once where it could not be taken back.
    pub fn write_result(
        &self,
        names: &[Arc<str>],
        mut run: impl FnMut(&mut dyn FnMut(Output) -> Result<()>) -> Result<()>,
        snapshot: &Snapshot,
        context: &Context,
    ) -> Result<()> {
        // Row groups should be large. Text is quicker in parts that stay in the processor's cache.
        let (part_rows, parts) = match self.format {
            Format::Parquet => (PART_ROWS, 4),
            _ => (PART_ROWS / 16, 16),
        };
        let graph = Elements::of(snapshot.clone());
        let table = |batches| Table::of_result(names, batches, graph.clone(), part_rows);
        let mut attempt = |piece_rows: usize| {
            self.write(names, context, |write| {
                let (mut batches, mut held) = (Vec::new(), 0);
                run(&mut |batch| {
                    held += weight(&batch, names.len());
                    batches.push(batch);
                    if held >= piece_rows {
                        held = 0;
                        write(&table(std::mem::take(&mut batches)))?;
                    }
                    Ok(())
                })?;
                write(&table(batches))
            })
        };
        let may_guess = self.format != Format::Parquet
            || atomic::is_replaceable(&context.resolve_path(self.path));
        if !may_guess || !attempt(parts * part_rows)? {
            attempt(usize::MAX)?;
        }
        Ok(())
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
        self.write(&table.names, context, |write| write(&table)).map(drop)
    }

    /// Makes the file from the pieces that `pieces` hands over, of which there is at least one.
    /// Makes none, and gives `false`, if one does not fit the Parquet types of those before it.
    fn write(
        &self,
        names: &[Arc<str>],
        context: &Context,
        pieces: impl FnOnce(&mut dyn FnMut(&Table) -> Result<()>) -> Result<()>,
    ) -> Result<bool> {
        if names.is_empty() {
            return Err(Error::new(ErrorKind::Semantic, "there are no columns to write"));
        }
        let mut top = Vec::from(if self.has_byte_order_mark { "\u{FEFF}" } else { "" });
        if self.has_header && self.csv.header(&mut top, names)? {
            tell_of_marks(context);
        }
        let (mut count, mut fits) = (0, true);
        let written = write_file(self.path, context, |mut file| {
            file.write_all(&self.packed(top)?).map_err(failure)?;
            let mut parquet = None;
            pieces(&mut |table| {
                count += table.rows;
                let writer = match &mut parquet {
                    _ if self.format != Format::Parquet => {
                        return self.write_text(table, file, context);
                    }
                    None => parquet.insert(parquet::Writer::new(table, file)?),
                    Some(writer) => {
                        fits = writer.admits(table)?;
                        if !fits {
                            return Err(Error::new(ErrorKind::Internal, "the types have changed"));
                        }
                        writer
                    }
                };
                writer.append(table, context)
            })?;
            parquet.map_or(Ok(()), parquet::Writer::close)
        });
        if fits {
            written?;
            context.notice(format!("wrote {} to {}", counted(count, "row"), self.path));
        }
        Ok(fits)
    }

    fn write_text(&self, table: &Table, mut file: &File, context: &Context) -> Result<()> {
        let encode = |part| {
            let columns = (0..table.names.len()).map(|column| table.read(part, column));
            let columns: Vec<_> = columns.collect::<Result<_>>()?;
            let (mut bytes, mut values, mut has_formulas) = (Vec::new(), Vec::new(), false);
            for row in 0..columns[0].len() {
                if self.format == Format::JsonLines {
                    values.clear();
                    values.extend(columns.iter().map(|array| printable(array, row)));
                    write_json_row(&mut bytes, &table.names, &values, &table.graph)?;
                    bytes.push(b'\n');
                } else if columns.iter().all(|array| array.is_null(row)) {
                    self.csv.row(&mut bytes, null_row(&columns), &table.graph)?;
                } else {
                    let cells = columns.iter().map(|array| cell(array, row));
                    has_formulas |= self.csv.row(&mut bytes, cells, &table.graph)?;
                }
            }
            if has_formulas {
                tell_of_marks(context);
            }
            self.packed(bytes)
        };
        table.each_part(context, encode, |bytes| file.write_all(&bytes).map_err(failure))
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

fn tell_of_marks(context: &Context) {
    context.notice(format!(
        "text that a spreadsheet would run as a formula has `{MARK}` in front, which COPY takes off \
         again; `spreadsheet = false` writes it bare"
    ));
}

/// A row of only nulls, which must not look empty. Where no string can be meant, `""` keeps the row
/// and is null to other programs too.
fn null_row(columns: &[Array]) -> impl Iterator<Item = Cell<'static>> + Clone {
    let typed = columns.iter().position(|it| !matches!(it.data, Data::String(_) | Data::Values(_)));
    let (position, text) = typed.map_or((0, MARK), |position| (position, ""));
    (0..columns.len())
        .map(move |at| if at == position { Cell::Own(text.into()) } else { Cell::Null })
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
