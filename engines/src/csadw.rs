//! DeepWalk that prefers edges between similar nodes (Berahmand et al., 2021).
//!
//! An edge's weight is multiplied by `λ · attribute similarity + (1 - λ) · structural similarity`.
//! The structural one is the Jaccard index of the ends' *covers*, the nodes within a hop or two
//! of each. Beside a hub a cover is much of the graph, so the index is estimated by MinHash: the
//! least hash in a cover is the least of the neighbours' least, which takes one pass over the edges
//! for each hop, whatever the degrees.

use std::cmp::Ordering;

use rand::RngExt;
use rayon::prelude::*;

use crate::error::within;
use crate::features::Features;
use crate::grouped::Grouped;
use crate::linalg::vectorized;
use crate::skipgram::{self, SkipGram};
use crate::walks::Node2Vec;
use crate::{Adjacency, Graph, Monitor, Progress, Result, random};

/// A sketch is built this many hashes at a time, to bound its memory.
const HASHES_PER_ROUND: usize = 32;
/// With 128 hashes in all, the standard error is at most 0.045.
const ROUNDS: usize = 4;

/// The least of each hash over a cover, in whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sketch([u32; HASHES_PER_ROUND]);

/// How edges are weighed and vectors trained.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// λ, the share of attributes in the similarity, if there are any.
    pub attribute_weight: f32,
    /// The hops that a cover spans. At 2, all neighbours of a hub look alike, and walks crowd onto it.
    pub depth: usize,
    /// Whether attributes are compared as sets, if none is negative, and not by their cosine.
    pub jaccard: bool,
    /// The walks and the training.
    pub training: skipgram::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self { attribute_weight: 0.5, depth: 1, jaccard: false, training: Default::default() }
    }
}

impl Options {
    /// The published method.
    pub fn paper() -> Self {
        Self { depth: 2, jaccard: true, training: skipgram::Options::paper(), ..Self::default() }
    }
}

/// Trains skip-gram on walks that follow the similarities.
pub fn embed(
    graph: &Graph,
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<SkipGram> {
    options.training.validate()?;
    let adjacency = weigh(graph, features, options, monitor)?;
    SkipGram::fit(&Node2Vec::new(&adjacency, 1.0, 1.0)?, &options.training, monitor)
}

/// The graph's adjacency with each weight multiplied by the similarity of its ends.
pub fn weigh(
    graph: &Graph,
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Adjacency> {
    within("attribute_weight", options.attribute_weight, 0.0..=1.0)?;
    within("depth", options.depth, 1..=4)?;
    let adjacency = Adjacency::new(graph);
    let mut weights = structural_similarity(&adjacency, options, monitor)?;
    let attributes = features.map(|features| &features.values);
    let as_sets = options.jaccard && attributes.is_some_and(|a| a.values.iter().all(|&x| x >= 0.0));
    weights.groups_mut().into_par_iter().enumerate().try_for_each(|(node, similarities)| {
        for (similarity, (other, weight)) in
            similarities.iter_mut().zip(adjacency.edges(node as u32))
        {
            if let Some(attributes) = attributes {
                let rows = [node, other as usize].map(|node| attributes.row(node));
                let by_attributes = attribute_similarity(rows, as_sets);
                *similarity += options.attribute_weight * (by_attributes - *similarity);
            }
            *similarity *= weight;
        }
        monitor.check()
    })?;
    Ok(adjacency.with_weights(weights.items))
}

/// The estimated Jaccard index of the covers of each node and each of its neighbours.
fn structural_similarity(
    adjacency: &Adjacency,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Grouped<f32>> {
    let nodes = 0..adjacency.node_count() as u32;
    let mut shares =
        Grouped::<f32>::with_defaults(nodes.clone().map(|node| adjacency.degree(node)));
    // Neighbours' covers always overlap. One match for free keeps a walk from losing an edge.
    let share_of_a_match = 1.0 / (ROUNDS * HASHES_PER_ROUND + 1) as f32;
    shares.items.fill(share_of_a_match);
    for round in 0..ROUNDS as u64 {
        monitor.report(Progress {
            phase: "weighing",
            done: round,
            total: ROUNDS as u64,
            loss: None,
        });
        let hashes = |node| {
            Sketch(random::stream(!options.training.seed, &[round, u64::from(node)]).random())
        };
        let mut sketches: Vec<Sketch> = nodes.clone().into_par_iter().map(hashes).collect();
        for _ in 0..options.depth {
            monitor.check()?;
            sketches =
                nodes.clone().into_par_iter().map(|v| widen(adjacency, &sketches, v)).collect();
        }
        shares.groups_mut().into_par_iter().zip(nodes.clone()).for_each(|(shares, node)| {
            let own = sketches[node as usize].0;
            vectorized!(|_| {
                for (share, &other) in shares.iter_mut().zip(adjacency.neighbours(node)) {
                    let hashes = own.iter().zip(&sketches[other as usize].0);
                    let matches: u32 = hashes.map(|(a, b)| u32::from(a == b)).sum();
                    *share += share_of_a_match * matches as f32;
                }
            });
        });
    }
    Ok(shares)
}

/// The sketch of the union of a node's cover and its neighbours'.
fn widen(adjacency: &Adjacency, sketches: &[Sketch], node: u32) -> Sketch {
    vectorized!(|_| {
        let mut least = sketches[node as usize];
        for &other in adjacency.neighbours(node) {
            for (least, &hash) in least.0.iter_mut().zip(&sketches[other as usize].0) {
                *least = hash.min(*least);
            }
        }
        least
    })
}

/// The Jaccard index of two rows' columns, or their cosine if it is positive. 0 for an empty row.
pub(crate) fn attribute_similarity(
    [(a_columns, a), (b_columns, b)]: [(&[u32], &[f32]); 2],
    as_sets: bool,
) -> f32 {
    let (mut i, mut j, mut shared, mut product) = (0, 0, 0, 0.0);
    while i < a.len() && j < b.len() {
        match a_columns[i].cmp(&b_columns[j]) {
            Ordering::Less => i += 1,
            Ordering::Greater => j += 1,
            Ordering::Equal => {
                product += a[i] * b[j];
                (i, j, shared) = (i + 1, j + 1, shared + 1);
            }
        }
    }
    let length = |row: &[f32]| row.iter().map(|value| value * value).sum::<f32>().sqrt();
    if as_sets {
        shared as f32 / (a.len() + b.len() - shared).max(1) as f32
    } else if product > 0.0 {
        (product / (length(a) * length(b))).min(1.0)
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{SparseMatrix, Unwatched};

    #[test]
    fn sketches_estimate_the_jaccard_index_of_covers() {
        let mut generator = random::stream(0, &[]);
        let mut draw = || generator.random_range(0..60);
        let graph = Graph::from_pairs(60, (0..110).map(|_| (draw(), draw())));
        let plain = Adjacency::new(&graph);
        for depth in [1, 2] {
            let cover = |node| {
                (0..depth).fold(BTreeSet::from([node]), |cover, _| {
                    let around = cover.iter().flat_map(|&node| plain.neighbours(node));
                    around.chain(&cover).copied().collect()
                })
            };
            let options = Options { depth, ..Options::default() };
            let weighed = weigh(&graph, None, &options, &Unwatched).unwrap();
            let mut errors = Vec::new();
            for node in 0..60 {
                for ((other, found), (_, weight)) in weighed.edges(node).zip(plain.edges(node)) {
                    let (a, b) = (cover(node), cover(other));
                    errors.push(found / weight - (&a & &b).len() as f32 / (&a | &b).len() as f32);
                }
            }
            assert!(errors.iter().all(|error| error.abs() < 0.17));
            assert!((errors.iter().sum::<f32>() / errors.len() as f32).abs() < 0.03);
        }
    }

    #[test]
    fn attributes_are_mixed_in_by_cosine_or_as_sets() {
        // In a triangle all covers are equal.
        let graph = Graph::from_pairs(3, [(0, 1), (0, 2), (1, 2)]);
        let mut values = SparseMatrix::new(3);
        values.push_row([(0, 3.0), (1, 4.0)]);
        values.push_row([(1, 4.0), (2, 3.0)]);
        values.push_row([]);
        let features = Features { values, present: vec![true, true, false] };
        for (options, similarity) in [(Options::default(), 0.64), (Options::paper(), 1.0 / 3.0)] {
            let weighed = weigh(&graph, Some(&features), &options, &Unwatched).unwrap();
            let weights = weighed.weights(0).unwrap();
            assert!((weights[0] - (1.0 + similarity) / 2.0).abs() < 1e-5);
            assert!((weights[1] - 0.5).abs() < 1e-5);
        }
    }
}
