//! Dense and sparse matrices with one row per node.

use crate::grouped::Grouped;

/// A dense matrix, row after row.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The length of each row.
    pub columns: usize,
    /// `rows * columns` entries.
    pub values: Vec<f32>,
}

impl Matrix {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: vec![0.0; rows * columns] }
    }

    /// The same rows, padded with zeros to at least `columns`.
    pub(crate) fn widened(self, columns: usize) -> Self {
        if columns <= self.columns {
            return self;
        }
        let mut wider = Self::zeros(self.rows, columns);
        for row in 0..self.rows {
            wider.row_mut(row)[..self.columns].copy_from_slice(self.row(row));
        }
        wider
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// One row, to change.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.columns..][..self.columns]
    }
}

/// A matrix that keeps only its non-zero entries, row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    /// The length of each row, zeros included.
    pub columns: usize,
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`.
    pub offsets: Vec<usize>,
    /// The column of each entry, ascending within a row.
    pub indices: Vec<u32>,
    /// The value of each entry.
    pub values: Vec<f32>,
}

impl SparseMatrix {
    /// A matrix with no rows yet.
    pub fn new(columns: usize) -> Self {
        Self { columns, offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The columns and values of one row.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f32]) {
        let entries = self.offsets[row]..self.offsets[row + 1];
        (&self.indices[entries.clone()], &self.values[entries])
    }

    /// The matrix with rows and columns exchanged.
    pub fn transposed(&self) -> Self {
        let entries = (0..self.rows()).flat_map(|row| {
            let (columns, values) = self.row(row);
            let entries = columns.iter().zip(values);
            entries.map(move |(&column, &value)| (column as usize, (row as u32, value)))
        });
        let by_column = Grouped::new(self.columns, entries);
        let mut transposed = Self::new(self.rows());
        for column in 0..self.columns {
            transposed.push_row(by_column.group(column).iter().copied());
        }
        transposed
    }

    /// Adds the rows of another matrix.
    pub fn append(&mut self, other: Self) {
        let start = self.indices.len();
        self.offsets.extend(other.offsets[1..].iter().map(|end| start + end));
        self.indices.extend(other.indices);
        self.values.extend(other.values);
    }

    /// Adds a row, given in ascending order of column.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f32)>) {
        for (index, value) in entries {
            self.indices.push(index);
            self.values.push(value);
        }
        self.offsets.push(self.indices.len());
    }
}
