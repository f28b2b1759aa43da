//! Turns the tuned network's rows into the vectors that users get.
//!
//! Each node type is centred, and then popularity is added. Training compares directions, which say
//! where a node's links go but not how many it has. So a vector's length grows with its node's
//! degree, and all vectors lean alike into the last dimension. An inner product then ranks a link to
//! a hub above one to a leaf, while cosines keep their order.

use crate::linalg::normalize_rows;
use crate::offsets::Offsets;
use crate::{Adjacency, Graph, Matrix};

/// Shorter vectors cannot spare a dimension.
const SHORTEST_WITH_POPULARITY: usize = 8;
/// At a popularity of 1: the last dimension's share of the squared length, and the power of the
/// degree that is the length.
const LEAN: f32 = 0.3;
const POWER: f32 = 0.25;
/// Added to each degree, so that a node with no edges keeps a direction.
const LEAST_DEGREE: f32 = 0.1;

/// How many of `dim` dimensions are not popularity.
pub(super) fn free_dimensions(dim: usize) -> usize {
    dim - usize::from(dim >= SHORTEST_WITH_POPULARITY)
}

/// Takes the popularity out of a tuned model's vectors, which leaves them of length 1. Clusters are
/// fitted to these directions, or they would part a community's hubs from its other members.
pub fn keep_directions(rows: &mut Matrix) {
    let free = free_dimensions(rows.columns);
    (0..rows.rows).for_each(|row| rows.row_mut(row)[free..].fill(0.0));
    normalize_rows(rows);
}

/// What the training graph fixes of this last step.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Output {
    offsets: Offsets,
    mean_degree: f32,
    popularity: f32,
}

impl Output {
    /// Fits to the rows of the training graph, and finishes them.
    pub fn fit(graph: &Graph, adjacency: &Adjacency, popularity: f32, rows: &mut Matrix) -> Self {
        keep_directions(rows);
        let mean_degree = (adjacency.entry_count() as f32 / rows.rows.max(1) as f32).max(1.0);
        let output = Self { offsets: Offsets::fit(graph, rows, |_| true), mean_degree, popularity };
        output.finish(graph, adjacency, rows);
        output
    }

    /// Finishes the rows of any graph.
    pub fn apply(&self, graph: &Graph, rows: &mut Matrix) {
        keep_directions(rows);
        self.finish(graph, &Adjacency::new(graph), rows);
    }

    fn finish(&self, graph: &Graph, adjacency: &Adjacency, rows: &mut Matrix) {
        self.offsets.remove(graph, rows, |_| true);
        normalize_rows(rows);
        let free = free_dimensions(rows.columns);
        if free == rows.columns {
            return;
        }
        let lean = LEAN * self.popularity;
        for node in 0..rows.rows {
            let degree = adjacency.degree(node as u32) as f32 + LEAST_DEGREE;
            let length = (degree / self.mean_degree).powf(POWER * self.popularity);
            let row = rows.row_mut(node);
            row.iter_mut().for_each(|value| *value *= length * (1.0 - lean).sqrt());
            row[free] = length * lean.sqrt();
        }
    }
}
