//! Parquet, read through Arrow's arrays.

mod from_arrow;
mod memory;
mod result;
mod tagged;
mod to_arrow;
mod write;

use std::fmt::Display;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::RecordBatch;
use ballroom_engines::{Monitor, Progress};
use ballroom_storage::{Array, ColumnType, Data, Value};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

pub(super) use self::memory::Batches;
pub(crate) use self::result::to_batches;
pub(super) use self::write::{Writer, write};
use super::csv::Input;
use super::sheet::{Heading, Misfit, Page, Sheet, TableFile, cells};
use super::source::{Field, Lines, Part, Parts, Role};
use super::text::{Reader, Spelling, Text};
use super::{shown, table};
use crate::context::Context;
use crate::elements::Elements;
use crate::error::{Error, ErrorKind, Result};
use crate::render::plain_text;

/// The key of a field's metadata that says what its strings stand for: `DURATION` or `ANY`.
const TYPE_KEY: &str = "ballroom:type";

/// About how many values a page has.
const PAGE_VALUES: i64 = 1 << 16;

pub(super) struct ParquetFile<'a> {
    input: Input<'a>,
    heading: Heading,
    metadata: ArrowReaderMetadata,
}

/// Columns with the types that the file gives them. One whose type we lack, such as a decimal, has
/// `None`, and is read as its text would be.
struct Columns(Vec<(Option<ColumnType>, Array)>);

impl<'a> ParquetFile<'a> {
    pub fn open(input: Input<'a>, spelling: Spelling) -> Result<Self> {
        let name = input.name.clone();
        let metadata = guarded(&name, || {
            ArrowReaderMetadata::load(&File::open(&input.path)?, Default::default())
        })?;
        let columns: Vec<_> =
            metadata.schema().fields().iter().map(|it| it.name().clone()).collect();
        if columns.is_empty() {
            return Err(Error::new(ErrorKind::File, format!("{name} has no columns")));
        }
        let heading = Heading { name, columns, has_header: true, spelling, unit: "row" };
        Ok(Self { input, heading, metadata })
    }

    fn batches(&self) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send> {
        let (name, groups) = (&self.heading.name, self.metadata.metadata().row_groups());
        let chunks = groups.iter().flat_map(|group| group.columns());
        let values =
            chunks.fold(1, |sum: i64, chunk| sum.saturating_add(chunk.num_values().max(0)));
        let rows = (PAGE_VALUES.saturating_mul(self.rows()) / values).clamp(16, PAGE_VALUES);
        let mut reader = Some(guarded(name, || {
            let file = File::open(&self.input.path)?;
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
                .with_batch_size(rows as usize)
                .build()
        })?);
        Ok(std::iter::from_fn(move || {
            let mut unbroken = reader.take()?;
            let batch = guarded(name, || unbroken.next().transpose()).transpose()?;
            reader = batch.is_ok().then_some(unbroken);
            Some(batch)
        }))
    }

    fn rows(&self) -> i64 {
        self.metadata.metadata().file_metadata().num_rows()
    }

    /// Its rows, some at a time, in the types that the file gives them.
    pub fn arrays(&self) -> Result<impl Iterator<Item = Result<Vec<Array>>>> {
        Ok(self.batches()?.map(|batch| {
            self.input.context.check_cancelled()?;
            Ok(Columns::of(&batch?, &self.heading)?.0.into_iter().map(|(_, array)| array).collect())
        }))
    }
}

/// Runs a call of the Parquet library, which panics on some damaged files.
fn guarded<T, E: Display>(file: &str, call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(call)).map(|it| it.map_err(|cause| cause.to_string()));
    outcome.unwrap_or_else(|_| Err("it is damaged".to_owned())).map_err(|cause| {
        Error::new(ErrorKind::File, format!("cannot read {file} as Parquet: {cause}"))
    })
}

impl TableFile for ParquetFile<'_> {
    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn sheets(&self, phase: &'static str) -> Result<Parts<'_, Page>> {
        Ok(pages(self.batches()?, self.rows() as u64, &self.heading, phase, self.input.context))
    }
}

/// A page for each batch, of `total` rows in all.
fn pages<'a>(
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'a,
    total: u64,
    heading: &'a Heading,
    phase: &'static str,
    context: &'a Context<'a>,
) -> Parts<'a, Page> {
    let mut done = 0;
    Box::new(batches.map(move |batch| -> Part<Page> {
        let rows = batch.as_ref().map_or(0, RecordBatch::num_rows);
        let lines = Lines::consecutive(done + 1, rows);
        done += rows as u64;
        context.report(Progress { phase, done, total, loss: None });
        Box::new(move || {
            context.check_cancelled()?;
            let sheet = Box::new(Columns::of(&batch?, heading)?);
            Ok(Page { sheet, lines, flawed: Default::default() })
        })
    }))
}

impl Columns {
    fn of(batch: &RecordBatch, heading: &Heading) -> Result<Self> {
        let columns =
            batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, array)| {
                from_arrow::column(field, array).map_err(|cause| {
                    let (file, column) = (&heading.name, shown(field.name()));
                    Error::new(ErrorKind::Type, format!("{file}: column {column} holds {cause}"))
                })
            });
        columns.collect::<Result<_>>().map(Self)
    }
}

impl Sheet for Columns {
    fn rows(&self) -> usize {
        self.0[0].1.len()
    }

    fn cell(&self, row: usize, column: usize) -> Text<'_> {
        let (own, array) = &self.0[column];
        let value = table::printable(array, row);
        let is_quoted = *own == Some(ColumnType::String) && !value.is_null()
            || *own == Some(ColumnType::Any) && matches!(value, Value::String(_));
        let text = plain_text(&value, &Elements::default()).unwrap_or_default();
        Text { text: text.into(), is_quoted }
    }

    fn read(&self, column: usize, reader: Reader, wanted: &ColumnType) -> Result<Array, usize> {
        match &self.0[column] {
            (Some(own), array) if own == wanted && !reader.has_null_words() => Ok(array.clone()),
            (Some(own), array) if own == wanted && *own != ColumnType::String => Ok(array.clone()),
            // As text, each number would be printed and parsed.
            (Some(ColumnType::List(item)), array)
                if **item == ColumnType::Float
                    && matches!(wanted, ColumnType::Vector(_))
                    && reader.may_round()
                    && let Ok(vectors) = array.iter().map(|it| wanted.coerce("", it)).collect() =>
            {
                Ok(Data::Values(vectors).into())
            }
            _ => reader.read(cells(self, column), wanted),
        }
    }

    fn infer(&self, column: usize, reader: Reader, field: &Field) -> Result<ColumnType, Misfit> {
        let suits = |own: &ColumnType| match field.role {
            Role::Value => true,
            Role::Key => own.is_indexable(),
            Role::Time => own.is_time() && !(reader.has_date_format() && *own == ColumnType::Int),
        };
        match &self.0[column].0 {
            Some(own) if suits(own) && [own, &ColumnType::Any].contains(&&field.column_type) => {
                Ok(own.clone())
            }
            _ => reader.infer(cells(self, column), &field.column_type, field.role),
        }
    }
}
