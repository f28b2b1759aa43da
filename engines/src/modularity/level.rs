//! The graph at each level of the hierarchy: the input, and then its collapsed forms.

use rayon::prelude::*;

use super::objective::Sums;
use super::tally::{Row, Tally};
use crate::Adjacency;
use crate::grouped::Grouped;
use crate::{Monitor, Result};

/// Symmetric neighbour lists without loops, which no gain depends on.
pub(super) trait Level: Sync {
    fn node_count(&self) -> usize;

    /// The length of all rows together.
    fn entry_count(&self) -> usize;

    fn row(&self, node: u32) -> Row<'_>;

    /// Starts loading the rows of scattered nodes, so that their cache misses overlap.
    fn warm(&self, nodes: &[u32]) {
        let ends = nodes.iter().map(|&node| {
            let (neighbours, _) = self.row(node);
            neighbours.first().unwrap_or(&0) ^ neighbours.last().unwrap_or(&0)
        });
        std::hint::black_box(ends.fold(0, |all, ends| all ^ ends));
    }
}

impl Level for Adjacency {
    fn node_count(&self) -> usize {
        self.node_count()
    }

    fn entry_count(&self) -> usize {
        self.entry_count()
    }

    #[inline]
    fn row(&self, node: u32) -> Row<'_> {
        (self.neighbours(node), self.weights(node))
    }
}

/// A graph with one node for each group of a finer graph's nodes.
///
/// It stays in the pieces that were built in parallel, which saves copying them together.
pub(super) struct Collapsed {
    nodes: usize,
    pieces: Vec<Piece>,
}

const NODES_PER_PIECE: usize = 64;

struct Piece {
    offsets: [usize; NODES_PER_PIECE + 1],
    neighbours: Vec<u32>,
    weights: Vec<f32>,
}

impl Collapsed {
    /// Collapses `groups`, of which `parents` gives each node's.
    pub fn new(
        finer: &impl Level,
        parents: &[u32],
        groups: &Grouped<u32>,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let nodes = groups.count();
        let build = |(tally, neighbours, weights): &mut (Tally, Vec<u32>, Vec<f32>),
                     first: usize| {
            monitor.check()?;
            let end = nodes.min(first + NODES_PER_PIECE);
            let mut offsets = [0; NODES_PER_PIECE + 1];
            neighbours.clear();
            weights.clear();
            finer.warm(&groups.items[groups.range(first).start..groups.range(end - 1).end]);
            for group in first..end {
                for &member in groups.group(group) {
                    tally.add(finer.row(member), group as u32, |other| parents[other as usize]);
                }
                tally.drain(|other, weight| {
                    neighbours.push(other);
                    weights.push(weight as f32);
                });
                offsets[group - first + 1] = neighbours.len();
            }
            Ok(Piece { offsets, neighbours: neighbours.clone(), weights: weights.clone() })
        };
        let buffers = || (Tally::new(nodes), Vec::new(), Vec::new());
        let firsts = (0..nodes).into_par_iter().step_by(NODES_PER_PIECE);
        Ok(Self { nodes, pieces: firsts.map_init(buffers, build).collect::<Result<_>>()? })
    }
}

impl Level for Collapsed {
    fn node_count(&self) -> usize {
        self.nodes
    }

    fn entry_count(&self) -> usize {
        self.pieces.iter().map(|piece| piece.neighbours.len()).sum()
    }

    #[inline]
    fn row(&self, node: u32) -> Row<'_> {
        let piece = &self.pieces[node as usize / NODES_PER_PIECE];
        let row = node as usize % NODES_PER_PIECE;
        let entries = piece.offsets[row]..piece.offsets[row + 1];
        (&piece.neighbours[entries.clone()], Some(&piece.weights[entries]))
    }
}

/// The sums of each group, from those of its members.
pub(super) fn group_sums<S: Sums>(sums: &[S], groups: &Grouped<u32>) -> Vec<S> {
    let add_up = |group: usize| {
        let mut total = S::default();
        groups.group(group).iter().for_each(|&member| total.add(&sums[member as usize]));
        total
    };
    (0..groups.count()).into_par_iter().with_min_len(64).map(add_up).collect()
}

/// The weight of all edges, each counted once.
pub(super) fn total_weight(graph: &impl Level) -> f64 {
    let strength = |node: u32| match graph.row(node) {
        (neighbours, None) => neighbours.len() as f64,
        (_, Some(weights)) => weights.iter().copied().map(f64::from).sum(),
    };
    (0..graph.node_count() as u32).map(strength).sum::<f64>() / 2.0
}

/// Cuts each community into the parts that edges of positive weight hold together.
pub(super) fn connected_parts(graph: &impl Level, labels: &[u32]) -> Vec<u32> {
    const UNSEEN: u32 = u32::MAX;
    let mut parts = vec![UNSEEN; labels.len()];
    let mut stack = Vec::new();
    for root in 0..labels.len() {
        stack.push(root);
        while let Some(node) = stack.pop() {
            if parts[node] != UNSEEN {
                continue;
            }
            parts[node] = root as u32;
            let (neighbours, weights) = graph.row(node as u32);
            let linked = neighbours.iter().enumerate().filter(|&(at, &other)| {
                labels[other as usize] == labels[node] && weights.is_none_or(|all| all[at] > 0.0)
            });
            stack.extend(linked.map(|(_, &other)| other as usize));
        }
    }
    parts
}
