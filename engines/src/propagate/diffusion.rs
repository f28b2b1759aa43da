//! The rounds of propagation.

use rayon::prelude::*;

use crate::linalg::{CHUNK, normalize_rows, vectorized, weighted_sum};
use crate::{Adjacency, Matrix, Monitor, Result};

/// What a round takes of a node's vector so far, and of its neighbours' mean.
const KEPT: f32 = 0.3;
const RECEIVED: f32 = 0.7;

/// What a round takes of a node's start. The start limits how far anything spreads, so
/// it weakens as the rounds grow: a half at 8, and 0.08 at 20.
fn restart(rounds: usize) -> f32 {
    (32.0 / (rounds as f32).powi(2)).min(1.0)
}

/// The vectors after some rounds. A node that nothing has reached stays at zero.
pub(super) fn diffuse(
    adjacency: &Adjacency,
    start: &Matrix,
    rounds: usize,
    monitor: &dyn Monitor,
) -> Result<Matrix> {
    let (mut vectors, mut next) = (start.clone(), Matrix::zeros(start.rows, start.columns));
    let (width, restart) = (start.columns.max(1), restart(rounds));
    for _ in 0..rounds {
        monitor.check()?;
        next.values.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, rows)| {
            vectorized!(|simd| {
                for (node, row) in (chunk * CHUNK..).zip(rows.chunks_exact_mut(width)) {
                    let edges = adjacency.edges(node as u32);
                    let total: f32 = edges.clone().map(|(_, weight)| weight).sum();
                    let own = [(restart, start.row(node)), (KEPT, vectors.row(node))];
                    let received =
                        edges.filter(|&(_, weight)| weight > 0.0).map(|(other, weight)| {
                            (RECEIVED * weight / total, vectors.row(other as usize))
                        });
                    weighted_sum(simd, row, own.into_iter().chain(received));
                }
            });
        });
        normalize_rows(&mut next);
        std::mem::swap(&mut vectors, &mut next);
    }
    Ok(vectors)
}
