//! What a statement gives back.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::RecordBatch;
use ballroom_storage::{Snapshot, Value};

use crate::convert::{FromValue, typed};
use crate::elements::Elements;
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Output, WriteCounts};

/// The result of a statement: an iterator of its rows, with its notices and what it changed.
/// A clone shares the rows.
#[derive(Clone, Default)]
pub struct Rows {
    columns: Arc<[Arc<str>]>,
    batches: VecDeque<Output>,
    /// The next row of the first batch.
    next: usize,
    remaining: usize,
    graph: Elements,
    counts: WriteCounts,
    notices: Vec<String>,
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
            batches: batches.into(),
            next: 0,
            graph: Elements(snapshot),
            counts,
            notices: Vec::new(),
        }
    }

    pub(crate) fn of_counts(counts: WriteCounts) -> Self {
        Self { counts, ..Self::default() }
    }

    pub(crate) fn of_column(name: &str, values: impl IntoIterator<Item = Value>) -> Self {
        let batch = Output::of_values(vec![values.into_iter().collect()]);
        Self::of_batches([name.into()].into(), vec![batch], None, WriteCounts::default())
    }

    /// The rows that have not been read.
    pub(crate) fn unread(&self) -> Vec<Output> {
        let mut batches: Vec<_> = self.batches.iter().cloned().collect();
        if let Some(first) = batches.first_mut().filter(|_| self.next > 0) {
            *first = first.skip(self.next);
        }
        batches.retain(|batch| batch.len() > 0);
        batches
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

    /// The rows that have not been read, as one or more Arrow batches with one schema.
    ///
    /// A column's type is the one that its values share. Vectors are lists of a fixed size, and
    /// maps, nodes, edges and paths are structs.
    pub fn to_arrow(&self) -> Result<Vec<RecordBatch>> {
        crate::files::to_batches(&self.columns, self.unread(), &self.graph, false)
    }
}

impl Iterator for Rows {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        while self.next == self.batches.front()?.len() {
            self.batches.pop_front();
            self.next = 0;
        }
        let (batch, row) = (&self.batches[0], self.next);
        let values = (0..self.columns.len()).map(|column| batch.value(row, column)).collect();
        self.next += 1;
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
        typed(&self.values[position], &self.columns[position])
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
