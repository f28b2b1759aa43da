//! Turns the tuned network's rows into the vectors that users get.
//!
//! Each node type is centred, and the last dimension is given to the node's popularity. Training
//! compares directions, which say where a node's links go but not how many it has. With popularity
//! an inner product also ranks a link to a hub above one to a leaf.

use crate::linalg::normalize_rows;
use crate::offsets::Offsets;
use crate::{Adjacency, Graph, Matrix};

/// Shorter vectors cannot spare a dimension.
const SHORTEST_WITH_POPULARITY: usize = 8;
/// A node's share of popularity is half of the largest at this many times the mean degree.
const HALFWAY: f32 = 2.0;

/// How many of `dim` dimensions are not popularity.
pub(super) fn free_dimensions(dim: usize) -> usize {
    dim - usize::from(dim >= SHORTEST_WITH_POPULARITY)
}

/// Takes the popularity out of a tuned model's vectors, and restores their length. Clusters are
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
    largest_share: f32,
}

impl Output {
    /// Fits to the rows of the training graph, and finishes them.
    pub fn fit(
        graph: &Graph,
        adjacency: &Adjacency,
        largest_share: f32,
        rows: &mut Matrix,
    ) -> Self {
        keep_directions(rows);
        let mean_degree = (adjacency.entry_count() as f32 / rows.rows.max(1) as f32).max(1.0);
        let output =
            Self { offsets: Offsets::fit(graph, rows, |_| true), mean_degree, largest_share };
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
        for node in 0..rows.rows {
            let (direction, [popularity]) = rows.row_mut(node).split_at_mut(free) else { return };
            let degree = adjacency.degree(node as u32) as f32;
            let share = self.largest_share * degree / (degree + HALFWAY * self.mean_degree);
            direction.iter_mut().for_each(|value| *value *= (1.0 - share).sqrt());
            *popularity = share.sqrt();
        }
        // A node may have had no direction.
        normalize_rows(rows);
    }
}
