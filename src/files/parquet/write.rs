//! Writes a table as Parquet, a row group to a thread.

use std::io::Write;
use std::sync::Arc;

use arrow_schema::{Field, Schema};
use ballroom_storage::ColumnType;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::to_arrow::{Shape, field, to_arrow};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::files::table::Table;

/// A column with more distinct values than fit this gains little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;

/// A file that is being written. Its types are those of the table that it was made for.
pub(in crate::files) struct Writer<W: Write + Send> {
    file: SerializedFileWriter<W>,
    groups: ArrowRowGroupWriterFactory,
    shapes: Vec<Shape>,
    types: Vec<ColumnType>,
    fields: Vec<Field>,
}

/// Writes a file of one table.
pub(in crate::files) fn write(
    table: &Table,
    out: impl Write + Send,
    context: &Context,
) -> Result<()> {
    let mut writer = Writer::new(table, out)?;
    writer.append(table, context)?;
    writer.close()
}

fn failed(cause: ParquetError) -> Error {
    Error::new(ErrorKind::File, cause.to_string())
}

impl<W: Write + Send> Writer<W> {
    pub fn new(table: &Table, out: W) -> Result<Self> {
        let shapes = (0..table.names.len()).map(|column| Shape::of_column(table, column));
        let shapes: Vec<_> = shapes.collect::<Result<_>>()?;
        let types: Vec<_> = shapes.iter().cloned().map(Shape::column_type).collect();
        let fields: Vec<_> =
            table.names.iter().zip(&types).map(|(name, it)| field(name, it)).collect();
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .build();
        let schema = Arc::new(Schema::new(fields.clone()));
        let writer = ArrowWriter::try_new(out, schema, Some(properties));
        let (file, groups) =
            writer.and_then(ArrowWriter::into_serialized_writer).map_err(failed)?;
        Ok(Self { file, groups, shapes, types, fields })
    }

    /// Whether the file would have the same types if it had been made for these rows too.
    pub fn admits(&mut self, table: &Table) -> Result<bool> {
        for (column, shape) in self.shapes.iter_mut().enumerate() {
            *shape = shape.clone().join(Shape::of_column(table, column)?, table.is_exact);
        }
        Ok(self.shapes.iter().cloned().map(Shape::column_type).eq(self.types.iter().cloned()))
    }

    /// Adds the rows of the table that it was made for, or of one that it [admits](Self::admits).
    pub fn append(&mut self, table: &Table, context: &Context) -> Result<()> {
        let Self { file, groups, types, fields, .. } = self;
        let first = file.flushed_row_groups().len();
        let encode = |part: usize| {
            let writers = groups.create_column_writers(first + part).map_err(failed)?;
            let chunks = writers.into_iter().enumerate().map(|(column, mut writer)| {
                let array = to_arrow(table.read(part, column)?, &types[column], table)?;
                for leaf in compute_leaves(&fields[column], &array).map_err(failed)? {
                    writer.write(&leaf).map_err(failed)?;
                }
                writer.close().map_err(failed)
            });
            chunks.collect::<Result<Vec<_>>>()
        };
        table.each_part(context, encode, |chunks| {
            let mut group = file.next_row_group().map_err(failed)?;
            for chunk in chunks {
                chunk.append_to_row_group(&mut group).map_err(failed)?;
            }
            group.close().map(drop).map_err(failed)
        })
    }

    pub fn close(self) -> Result<()> {
        self.file.close().map(drop).map_err(failed)
    }
}
