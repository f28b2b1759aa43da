//! Matrix products.

use super::{CHUNK, sum_over_rows, vectorized, weighted_sum};
use crate::{Matrix, SparseMatrix};
use rayon::prelude::*;
use std::ops::Range;

/// A borrowed matrix, or a block or transpose of one.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> View<'a> {
    /// All the rows of `columns` entries that `values` holds, one after another.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        let rows = values.len().checked_div(columns).unwrap_or(0);
        Self { values, rows, columns, row_stride: columns, column_stride: 1 }
    }

    /// The transpose.
    pub fn t(self) -> Self {
        let Self { values, rows, columns, row_stride, column_stride } = self;
        Self {
            values,
            rows: columns,
            columns: rows,
            row_stride: column_stride,
            column_stride: row_stride,
        }
    }

    /// Some of the rows.
    pub fn rows(self, rows: Range<usize>) -> Self {
        assert!(rows.end <= self.rows, "rows {rows:?} of {}", self.rows);
        let values = self.values.get(rows.start * self.row_stride..).unwrap_or_default();
        Self { values, rows: rows.len(), ..self }
    }

    /// Some of the columns.
    pub fn columns(self, columns: Range<usize>) -> Self {
        self.t().rows(columns).t()
    }

    fn is_in_bounds(&self) -> bool {
        (self.rows - 1) * self.row_stride + (self.columns - 1) * self.column_stride
            < self.values.len()
    }
}

impl Matrix {
    /// The whole matrix, as a factor of a product.
    pub fn view(&self) -> View<'_> {
        View { rows: self.rows, ..View::new(&self.values, self.columns) }
    }
}

/// `out = a b` on this thread. The rows of `out` start `stride` entries apart.
pub fn multiply(out: &mut [f32], stride: usize, a: View, b: View) {
    gemm(out, stride, a, b, false);
}

/// `out += a b` on this thread. The rows of `out` start `stride` entries apart.
pub fn multiply_add(out: &mut [f32], stride: usize, a: View, b: View) {
    gemm(out, stride, a, b, true);
}

#[allow(unsafe_code, reason = "the gemm crate takes raw pointers")]
fn gemm(out: &mut [f32], stride: usize, a: View, b: View, accumulate: bool) {
    assert_eq!(a.columns, b.rows, "the factors' shapes differ");
    if a.rows == 0 || b.columns == 0 {
        return;
    }
    assert!(b.columns <= stride && (a.rows - 1) * stride + b.columns <= out.len());
    if a.columns == 0 {
        if !accumulate {
            out.chunks_mut(stride).take(a.rows).for_each(|row| row[..b.columns].fill(0.0));
        }
        return;
    }
    assert!(a.is_in_bounds() && b.is_in_bounds());
    // SAFETY: the last entry of each matrix was just checked to lie in its slice, the rows of
    // `out` do not overlap, and `out` is borrowed exclusively.
    unsafe {
        gemm::gemm(
            a.rows,
            b.columns,
            a.columns,
            out.as_mut_ptr(),
            1,
            stride as isize,
            accumulate,
            a.values.as_ptr(),
            a.column_stride as isize,
            a.row_stride as isize,
            b.values.as_ptr(),
            b.column_stride as isize,
            b.row_stride as isize,
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

/// `a b` on all threads, for a tall `a`.
pub fn product(a: View, b: View) -> Matrix {
    let mut out = Matrix::zeros(a.rows, b.columns);
    out.values.par_chunks_mut(CHUNK * b.columns.max(1)).enumerate().for_each(|(chunk, out)| {
        let start = chunk * CHUNK;
        multiply(out, b.columns, a.rows(start..start + out.len() / b.columns), b);
    });
    out
}

/// `aᵀ b` on all threads, for tall `a` and `b`: a row for each column of `a`.
pub fn inner_product(a: View, b: View) -> Vec<f64> {
    sum_over_rows(a.rows, a.columns * b.columns, |rows, out| {
        multiply(out, b.columns, a.rows(rows.clone()).t(), b.rows(rows));
    })
}

/// `a b` on all threads, for a sparse `a`.
pub fn sparse_product(a: &SparseMatrix, b: &Matrix) -> Matrix {
    let mut out = Matrix::zeros(a.rows(), b.columns);
    out.values.par_chunks_mut(CHUNK * b.columns.max(1)).enumerate().for_each(|(chunk, out)| {
        vectorized!(|simd| {
            for (row, out) in (chunk * CHUNK..).zip(out.chunks_exact_mut(b.columns)) {
                let (indices, values) = a.row(row);
                let rows = indices.iter().map(|&index| b.row(index as usize));
                weighted_sum(simd, out, values.iter().copied().zip(rows));
            }
        });
    });
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_blocks_and_transposes_match_the_definition() {
        let a: Vec<f32> = (0..600 * 7).map(|i| (i * 7 % 11) as f32 - 5.0).collect();
        let b: Vec<f32> = (0..5 * 4).map(|i| (i % 3) as f32).collect();
        let block = View::new(&a, 7).columns(2..6);
        let found = product(block, View::new(&b, 4).t());
        for (row, column) in (0..600).flat_map(|row| (0..5).map(move |column| (row, column))) {
            let expected: f32 = (0..4).map(|k| a[row * 7 + 2 + k] * b[column * 4 + k]).sum();
            assert_eq!(found.row(row)[column], expected);
        }
        let expected: f32 = (0..600).map(|row| a[row * 7 + 3] * found.row(row)[2]).sum();
        assert_eq!(inner_product(block, found.view())[5 + 2], f64::from(expected));
    }
}
