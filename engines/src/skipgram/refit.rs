//! Vectors for a few nodes of a changed graph, from a sample of the graph around them.
//!
//! The model stays as it was fitted, so the vectors depend on it and the sample alone, and not on
//! the changes that came before.

use rand::RngExt;
use rayon::prelude::*;

use super::rows::Table;
use super::{Options, SkipGram, Stream};
use crate::linalg::{axpy, dot, exp, vectorized};
use crate::walks::Node2Vec;
use crate::{Adjacency, Matrix, Monitor, Result};

impl SkipGram {
    /// The vectors of `nodes` in the walker's graph. `seen` has the index in the fitted graph of
    /// each node of that graph, if it was there.
    pub fn refit(
        &self,
        walker: &Node2Vec,
        seen: &[Option<u32>],
        nodes: &[u32],
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Matrix> {
        let rows = |table| rows_in(table, walker.adjacency(), seen, self.noise.weights());
        let (centres, contexts) = (rows(&self.centres), rows(&self.contexts));
        let mut vectors = Matrix::zeros(nodes.len(), self.centres.dim);
        vectors.values.par_chunks_mut(self.centres.dim).zip(nodes).try_for_each(
            |(vector, &node)| {
                let trained = |own: &Matrix, others| {
                    let mut row = own.row(node as usize).to_vec();
                    if walker.adjacency().degree(node) > 0 && row.iter().any(|&value| value != 0.0)
                    {
                        self.descend(&mut row, node, walker, others, options);
                    }
                    row
                };
                vector.copy_from_slice(&trained(&centres, (&contexts, &self.contexts)));
                if self.add_contexts {
                    let context = trained(&contexts, (&centres, &self.centres));
                    vector.iter_mut().zip(context).for_each(|(z, y)| *z += y);
                }
                monitor.check()
            },
        )?;
        Ok(vectors)
    }

    /// Trains one of a node's two rows against the other kind, of the nodes `near` it and of all.
    ///
    /// Only the start of a walk is trained, so its steps are spent on walks no longer than a window.
    fn descend(
        &self,
        own: &mut [f32],
        node: u32,
        walker: &Node2Vec,
        (near, fitted): (&Matrix, &Table),
        options: &Options,
    ) {
        let generator = &mut Stream::Walks.open(options.seed, 0, node as usize);
        let walks = (options.walks_per_node * options.walk_length).div_ceil(options.window);
        let mut walk = vec![0; options.window + 1];
        vectorized!(|simd| {
            for done in 0..walks {
                let rate = options.learning_rate * (1.0 - done as f32 / walks as f32);
                let walk = &mut walk[..=generator.random_range(1..=options.window)];
                walker.walk(node, generator, walk);
                for &context in &walk[1..] {
                    let negatives = (0..options.negatives)
                        .map(|_| (fitted.row(self.noise.draw(generator)), 0.0));
                    for (row, label) in negatives.chain([(near.row(context as usize), 1.0)]) {
                        let error = label - 1.0 / (1.0 + exp(-dot(simd, own, row)));
                        axpy(simd, own, rate * error, row);
                    }
                }
            }
        });
    }
}

/// A table's rows for the nodes of another graph. A node that was never trained, and so has no
/// `visits`, takes the mean of its neighbours that are nearer to a trained one.
fn rows_in(table: &Table, graph: &Adjacency, seen: &[Option<u32>], visits: &[f32]) -> Matrix {
    const UNREACHED: u32 = u32::MAX;
    let (mut rows, mut hops) = (Matrix::zeros(seen.len(), table.dim), vec![UNREACHED; seen.len()]);
    let mut queue = std::collections::VecDeque::new();
    for (node, fitted) in seen.iter().enumerate() {
        if let Some(fitted) = fitted.filter(|&it| visits.get(it as usize).is_some_and(|&n| n > 0.0))
        {
            rows.row_mut(node).copy_from_slice(table.row(fitted));
            hops[node] = 0;
            queue.push_back(node as u32);
        }
    }
    while let Some(node) = queue.pop_front() {
        let distance = hops[node as usize];
        for &next in graph.neighbours(node) {
            if hops[next as usize] == UNREACHED {
                let nearer =
                    graph.neighbours(next).iter().filter(|&&it| hops[it as usize] <= distance);
                let (share, mut mean) = (1.0 / nearer.clone().count() as f32, vec![0.0; table.dim]);
                for &other in nearer {
                    mean.iter_mut()
                        .zip(rows.row(other as usize))
                        .for_each(|(sum, x)| *sum += share * x);
                }
                rows.row_mut(next as usize).copy_from_slice(&mean);
                hops[next as usize] = distance + 1;
                queue.push_back(next);
            }
        }
    }
    rows
}
