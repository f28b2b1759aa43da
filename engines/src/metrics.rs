//! How well a division into communities fits a graph, or agrees with another division.
//!
//! A division is one label per node, with any ids.

use rayon::prelude::*;

use crate::Adjacency;
use crate::partition::{compact, members};

/// Normalised mutual information, 2 I(A; B) / (H(A) + H(B)): 1 for equal divisions, 0 for
/// independent ones.
///
/// # Panics
/// If the lengths differ.
pub fn nmi(first: &[u32], second: &[u32]) -> f64 {
    let nodes = first.len() as f64;
    let [first, second, joint] = overlaps(first, second, |n| -n / nodes * (n / nodes).ln());
    if first + second <= 0.0 {
        return 1.0;
    }
    (2.0 * (first + second - joint) / (first + second)).clamp(0.0, 1.0)
}

/// The adjusted Rand index: 1 for equal divisions, about 0 for independent ones.
///
/// # Panics
/// If the lengths differ.
pub fn ari(first: &[u32], second: &[u32]) -> f64 {
    let all = pairs(first.len() as f64);
    let [first, second, joint] = overlaps(first, second, pairs);
    if first == joint && second == joint {
        return 1.0;
    }
    let expected = first * second / all;
    (joint - expected) / ((first + second) / 2.0 - expected)
}

/// Sums `term(size)` over the groups of each division, and over their intersections.
fn overlaps(first: &[u32], second: &[u32], term: impl Fn(f64) -> f64) -> [f64; 3] {
    assert_eq!(first.len(), second.len(), "both divisions must cover the same nodes");
    let sum_by = |key: fn(u64, u64) -> u64| {
        let mut keys: Vec<u64> =
            first.iter().zip(second).map(|(&a, &b)| key(a.into(), b.into())).collect();
        keys.par_sort_unstable();
        keys.chunk_by(|a, b| a == b).map(|group| term(group.len() as f64)).sum()
    };
    [sum_by(|a, _| a), sum_by(|_, b| b), sum_by(|a, b| a << 32 | b)]
}

fn pairs(nodes: f64) -> f64 {
    nodes * (nodes - 1.0) / 2.0
}

/// How well communities fit a graph. A figure whose divisor is zero counts as 0.
///
/// Modularity and conductance use weights and loops. Performance and density count pairs of
/// nodes, so they see only whether two different nodes are linked.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Structure {
    /// The number of communities.
    pub communities: usize,
    /// The share of the weight inside communities, less the share expected by chance.
    pub modularity: f64,
    /// The share of pairs that are linked inside a community or unlinked across two.
    pub performance: f64,
    /// The mean share of a community's pairs that are linked.
    pub density: f64,
    /// The mean of a community's cut over the smaller side's degree. Lower is better.
    pub conductance: f64,
}

/// Modularity, with the share expected by chance multiplied by `resolution`.
///
/// # Panics
/// Unless there is one label per node.
pub fn modularity(graph: &Adjacency, labels: &[u32], resolution: f64) -> f64 {
    modularity_of(&survey(graph, labels), resolution)
}

/// Every measure of how well the communities fit the graph.
///
/// # Panics
/// Unless there is one label per node.
pub fn structure(graph: &Adjacency, labels: &[u32]) -> Structure {
    let communities = survey(graph, labels);
    let sum = |term: &dyn Fn(&Community) -> f64| communities.iter().map(term).sum::<f64>();
    let count = communities.len() as f64;
    let degree = sum(&|c| c.degree);
    let all_pairs = pairs(labels.len() as f64);
    let wrong_pairs = sum(&|c| pairs(c.size) - c.inner_links + c.outer_links / 2.0);
    Structure {
        communities: communities.len(),
        modularity: modularity_of(&communities, 1.0),
        performance: ratio(all_pairs - wrong_pairs, all_pairs),
        density: ratio(sum(&|c| ratio(c.inner_links, pairs(c.size))), count),
        conductance: ratio(sum(&|c| ratio(c.cut, c.degree.min(degree - c.degree))), count),
    }
}

#[derive(Default)]
struct Community {
    size: f64,
    degree: f64,
    cut: f64,
    inner_links: f64,
    outer_links: f64,
}

fn survey(graph: &Adjacency, labels: &[u32]) -> Vec<Community> {
    assert_eq!(graph.node_count(), labels.len(), "every node needs a label");
    let mut labels = labels.to_vec();
    let count = compact(&mut labels);
    let groups = members(&labels, count);
    let measure = |id: usize| {
        let mut community = Community::default();
        for &node in groups.group(id) {
            community.size += 1.0;
            community.degree += graph.strength(node);
            for (neighbour, weight) in graph.edges(node) {
                if labels[neighbour as usize] as usize == id {
                    community.inner_links += 0.5;
                } else {
                    community.outer_links += 1.0;
                    community.cut += f64::from(weight);
                }
            }
        }
        community
    };
    (0..count).into_par_iter().map(measure).collect()
}

fn modularity_of(communities: &[Community], resolution: f64) -> f64 {
    let degree: f64 = communities.iter().map(|c| c.degree).sum();
    let term = |c: &Community| {
        ratio(c.degree - c.cut, degree) - resolution * ratio(c.degree, degree).powi(2)
    };
    communities.iter().map(term).fold(0.0, |sum, term| sum + term)
}

fn ratio(dividend: f64, divisor: f64) -> f64 {
    if divisor > 0.0 { dividend / divisor } else { 0.0 }
}
