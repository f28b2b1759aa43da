//! The dense arithmetic that the engines share.
//!
//! Parallel work is cut into pieces whose bounds depend on the input alone, and partial sums are
//! added in the order of the pieces, so no result depends on the thread count.

mod product;
mod simd;
mod spectrum;

pub use product::{View, inner_product, multiply, multiply_add, product, sparse_product};
pub(crate) use simd::vectorized;
pub use simd::{Simd, axpy, dot, exp, normalize_rows};
pub use spectrum::{Components, leading_eigenvectors, principal_components};

use rayon::prelude::*;
use std::ops::Range;

/// The rows that one thread takes at a time: with 64 columns, a few such blocks fit its cache.
pub const CHUNK: usize = 256;

/// Cuts `rows` into ranges of at most `size`.
pub fn chunks(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(size).map(move |start| start..end.min(start + size))
}

/// The sum of `length` numbers over `rows`, where `add` adds the share of a range of rows.
pub fn sum_over_rows(
    rows: usize,
    length: usize,
    add: impl Fn(Range<usize>, &mut [f32]) + Sync,
) -> Vec<f64> {
    let pieces: Vec<_> = chunks(0..rows, rows.div_ceil(64).max(CHUNK)).collect();
    let partials: Vec<Vec<f32>> = pieces
        .into_par_iter()
        .map(|piece| {
            let mut partial = vec![0.0; length];
            add(piece, &mut partial);
            partial
        })
        .collect();
    let mut total = vec![0.0; length];
    for partial in partials {
        total.iter_mut().zip(partial).for_each(|(sum, part)| *sum += f64::from(part));
    }
    total
}
