//! One round of averaging over neighbours.

use rayon::prelude::*;

use crate::linalg::{CHUNK, vectorized, weighted_sum};
use crate::{Adjacency, Matrix, Monitor, Result};

/// The matrix `(I + S) / 2`, with `S` the adjacency divided on both sides by the root of the degree.
pub(super) struct Smoother<'a> {
    adjacency: &'a Adjacency,
    scales: Vec<f32>,
    /// How much of its vector a node keeps if it has no neighbour.
    kept_alone: f32,
}

impl<'a> Smoother<'a> {
    /// `damping` times the mean degree is added to each degree. That weakens small components and
    /// dangling chains, which would otherwise take all the leading eigenvectors.
    pub fn new(adjacency: &'a Adjacency, damping: f64) -> Self {
        let nodes = 0..adjacency.node_count() as u32;
        let degree = |node| adjacency.edges(node).map(|(_, weight)| f64::from(weight)).sum();
        let degrees: Vec<f64> = nodes.into_par_iter().map(degree).collect();
        let extra = damping * degrees.iter().sum::<f64>() / degrees.len() as f64;
        let scale = |degree: f64| if degree > 0.0 { (degree + extra).sqrt().recip() } else { 0.0 };
        let scales = degrees.into_iter().map(|degree| scale(degree) as f32).collect();
        Self { adjacency, scales, kept_alone: if damping > 0.0 { 0.5 } else { 1.0 } }
    }

    pub fn repeat(
        &self,
        mut vectors: Matrix,
        rounds: usize,
        monitor: &dyn Monitor,
    ) -> Result<Matrix> {
        let mut next = Matrix::zeros(vectors.rows, vectors.columns);
        for _ in 0..rounds {
            monitor.check()?;
            self.round(&vectors, &mut next);
            std::mem::swap(&mut vectors, &mut next);
        }
        Ok(vectors)
    }

    fn round(&self, vectors: &Matrix, next: &mut Matrix) {
        let width = vectors.columns.max(1);
        next.values.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, rows)| {
            vectorized!(|simd| {
                for (node, row) in (chunk * CHUNK..).zip(rows.chunks_exact_mut(width)) {
                    let scale = self.scales[node];
                    let kept = if scale > 0.0 { 0.5 } else { self.kept_alone };
                    let received = self.adjacency.edges(node as u32).map(|(other, weight)| {
                        let share = weight * scale * self.scales[other as usize];
                        (0.5 * share, vectors.row(other as usize))
                    });
                    weighted_sum(
                        simd,
                        row,
                        [(kept, vectors.row(node))].into_iter().chain(received),
                    );
                }
            });
        });
    }
}
