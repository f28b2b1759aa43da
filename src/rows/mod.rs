//! What a statement gives back.

mod elements;

use std::sync::Arc;
use std::vec;

use ballroom_storage::{Snapshot, Value};

pub use self::elements::{Edge, Elements, Node};
use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Output, WriteCounts};

/// The result of a statement: an iterator of its rows, with its notices and what it changed.
#[derive(Default)]
pub struct Rows {
    columns: Arc<[Arc<str>]>,
    source: Source,
    remaining: usize,
    graph: Elements,
    counts: WriteCounts,
    notices: Vec<String>,
}

enum Source {
    /// The executor's batches, and the next row of the first.
    Batches(vec::IntoIter<Output>, usize),
    /// One value a row.
    Column(vec::IntoIter<Value>),
}

impl Default for Source {
    fn default() -> Self {
        Self::Column(vec::IntoIter::default())
    }
}

impl Rows {
    pub(crate) fn of_batches(
        columns: Arc<[Arc<str>]>,
        batches: Vec<Output>,
        snapshot: Option<Snapshot>,
        counts: WriteCounts,
    ) -> Self {
        Self {
            columns,
            remaining: batches.iter().map(Output::len).sum(),
            source: Source::Batches(batches.into_iter(), 0),
            graph: Elements(snapshot),
            counts,
            notices: Vec::new(),
        }
    }

    pub(crate) fn of_column(name: &str, values: impl IntoIterator<Item = Value>) -> Self {
        let values: Vec<Value> = values.into_iter().collect();
        Self {
            columns: [name.into()].into(),
            remaining: values.len(),
            source: Source::Column(values.into_iter()),
            ..Self::default()
        }
    }

    pub(crate) fn with_notices(self, notices: Vec<String>) -> Self {
        Self { notices, ..self }
    }

    /// The names of the columns. A statement that returns nothing has none.
    pub fn columns(&self) -> &[Arc<str>] {
        &self.columns
    }

    /// What the statement had to say besides.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// What the statement changed.
    pub fn counts(&self) -> &WriteCounts {
        &self.counts
    }

    /// The labels and properties of the nodes and edges in the rows.
    pub fn graph(&self) -> &Elements {
        &self.graph
    }
}

impl Iterator for Rows {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let values = match &mut self.source {
            Source::Column(values) => vec![values.next()?],
            Source::Batches(batches, next) => {
                while *next == batches.as_slice().first()?.len() {
                    batches.next();
                    *next = 0;
                }
                let (batch, row) = (&batches.as_slice()[0], *next);
                *next += 1;
                (0..self.columns.len()).map(|column| batch.value(row, column)).collect()
            }
        };
        self.remaining -= 1;
        Some(Row { columns: self.columns.clone(), values })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Rows {}

impl std::fmt::Debug for Rows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut rows = f.debug_struct("Rows");
        rows.field("columns", &self.columns).field("remaining", &self.remaining).finish()
    }
}

/// One row of a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    columns: Arc<[Arc<str>]>,
    values: Vec<Value>,
}

impl Row {
    /// The values, in the order of the columns.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The value in a column, named or numbered from 0. Ask for an `Option` if it may be null.
    pub fn get<T: FromValue>(&self, column: impl ColumnIndex) -> Result<T> {
        let position = column.position(&self.columns)?;
        let value = &self.values[position];
        T::from_value(value).ok_or_else(|| {
            let (name, found) = (&self.columns[position], value.type_name());
            let wanted = std::any::type_name::<T>();
            Error::new(ErrorKind::Type, format!("column `{name}` holds {found}, not a {wanted}"))
        })
    }
}

/// A way to pick a column: its name or its position.
pub trait ColumnIndex {
    /// The column's position among `columns`.
    fn position(&self, columns: &[Arc<str>]) -> Result<usize>;
}

impl ColumnIndex for &str {
    fn position(&self, columns: &[Arc<str>]) -> Result<usize> {
        let position = columns.iter().position(|column| **column == **self);
        position.ok_or_else(|| Error::unknown("column", self, columns))
    }
}

impl ColumnIndex for usize {
    fn position(&self, columns: &[Arc<str>]) -> Result<usize> {
        if *self < columns.len() {
            return Ok(*self);
        }
        let message = format!("there is no column {self} in a row of {}", columns.len());
        Err(Error::new(ErrorKind::Name, message))
    }
}
