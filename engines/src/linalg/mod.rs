//! The dense arithmetic that the engines share.
//!
//! Parallel work is cut into pieces whose bounds depend on the input alone, and partial sums are
//! added in the order of the pieces, so no result depends on the thread count.

mod product;
mod rows;
mod simd;
mod spectrum;

pub use product::{View, inner_product, multiply, multiply_add, product, sparse_product};
pub(crate) use rows::{Affine, rows_of, take};
pub use simd::{Simd, axpy, dot, exp, normalize_rows, weighted_sum};
pub(crate) use simd::{called_once, prefetch, quantize, vectorized};
pub(crate) use spectrum::closest_rotation;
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

/// Runs `work` on every task and returns the sum of what it adds to its `length` numbers.
pub(crate) fn sum_over_tasks<T: Send>(
    tasks: Vec<T>,
    length: usize,
    work: impl Fn(T, &mut [f32]) + Sync,
) -> Vec<f32> {
    // Each lane has a partial sum of its own, so long sums get few lanes.
    let count = ((1 << 22) / length.max(1)).min(tasks.len() / 2).clamp(4, 32).min(tasks.len());
    let mut lanes: Vec<Vec<T>> = (0..count).map(|_| Vec::new()).collect();
    for (index, task) in tasks.into_iter().enumerate() {
        lanes[index % count].push(task);
    }
    let partials = lanes.into_par_iter().with_max_len(1).map(|lane| {
        let mut partial = vec![0.0; length];
        lane.into_iter().for_each(|task| work(task, &mut partial));
        partial
    });
    let mut partials: Vec<Vec<f32>> = partials.collect();
    let mut total = partials.pop().unwrap_or_else(|| vec![0.0; length]);
    const PIECE: usize = 1 << 13;
    total.par_chunks_mut(PIECE).enumerate().for_each(|(piece, total)| {
        for partial in &partials {
            total.iter_mut().zip(&partial[piece * PIECE..]).for_each(|(sum, part)| *sum += part);
        }
    });
    total
}
