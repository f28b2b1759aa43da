//! The rows that a query gives.

use ballroom_storage::{Array, Value};

use super::execute::Column;

/// Some rows of a result.
#[derive(Clone)]
pub(crate) struct Output {
    pub(super) len: usize,
    pub(super) columns: Vec<Column>,
}

impl Output {
    /// Columns of one length.
    pub fn of_values(columns: Vec<Vec<Value>>) -> Self {
        let len = columns.first().map_or(0, Vec::len);
        Self { len, columns: columns.into_iter().map(Column::from_values).collect() }
    }

    /// All but its first `rows`.
    pub fn skip(&self, rows: usize) -> Self {
        let kept: Vec<_> = (rows as u32..self.len as u32).collect();
        Self { len: kept.len(), columns: self.columns.iter().map(|it| it.take(&kept)).collect() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn value(&self, row: usize, column: usize) -> Value {
        self.columns[column].get(row)
    }

    pub fn array(&self, column: usize) -> Array {
        match &self.columns[column] {
            Column::Array(array) => (**array).clone(),
            other => Array::from_values((0..self.len).map(|row| other.get(row)).collect()),
        }
    }
}
