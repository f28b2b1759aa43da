//! How much features have to do with who links.
//!
//! One property that has nothing to do with the edges, such as a category dealt at random, can vary
//! more than all the words of a text. Unless it is turned down, the communities are its values.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::features::Features;
use crate::{Adjacency, Graph, Matrix, SparseMatrix, random};

const MOST_DRAWS: usize = 20_000;
const DRAWS_PER_NODE: usize = 8;
/// Any direction of the features counts as if it correlated this much, so that it can still be read.
const LEAST_CORRELATION: f64 = 0.002;

/// A sample of linked nodes that have features and one type.
pub(super) struct Peers {
    pairs: Vec<[usize; 2]>,
    /// What is added to a correlation, since the pairs are few or leave many nodes out.
    doubt: f64,
    /// Of the neighbours of nodes with features, the share that have features too.
    pub described_neighbours: f32,
}

impl Peers {
    /// Where a neighbour is no peer, as an author is none of a paper's, one of its own is tried.
    pub fn draw(graph: &Graph, adjacency: &Adjacency, present: &[bool], seed: u64) -> Self {
        let generator = &mut random::stream(seed, &[0, 3]);
        let described: Vec<u32> = (0..).zip(present).filter(|it| *it.1).map(|it| it.0).collect();
        let draws = MOST_DRAWS.min(DRAWS_PER_NODE * described.len());
        let (mut pairs, mut unlinked, mut beside_features) = (Vec::new(), 0, 0);
        for _ in 0..draws {
            let node = described[generator.random_range(0..described.len())];
            let mut step = |from| adjacency.neighbours(from).choose(generator).copied();
            let Some(near) = step(node) else {
                unlinked += 1;
                continue;
            };
            beside_features += usize::from(present[near as usize]);
            let is_peer = |&it: &u32| {
                it != node && present[it as usize] && graph.type_of(it) == graph.type_of(node)
            };
            let peer = Some(near).filter(is_peer).or_else(|| step(near).filter(is_peer));
            pairs.extend(peer.map(|peer| [node as usize, peer as usize]));
        }
        let distinct = pairs.len().min(adjacency.entry_count() / 2).max(1);
        let doubt = 4.0 / distinct as f64 + (unlinked as f64 / draws.max(1) as f64).powi(2);
        let described_neighbours = beside_features as f32 / (draws - unlinked).max(1) as f32;
        Self { pairs, doubt, described_neighbours }
    }

    /// The correlation of peers' features: 0 if they are as alike as any two nodes, and 1 if they
    /// are equal. There is none if they do not vary.
    pub fn agreement(&self, Features { values, .. }: &Features) -> Option<f32> {
        let (mut linked, mut unrelated, mut own) = (0.0, 0.0, 0.0);
        // The next pair's peer is as likely a node as one's own, but a stranger.
        for (&[node, peer], &[_, stranger]) in self.pairs.iter().zip(self.pairs.iter().skip(1)) {
            linked += dot(values, node, peer);
            unrelated += dot(values, node, stranger);
            own += dot(values, node, node);
        }
        (own > unrelated).then(|| ((linked - unrelated) / (own - unrelated)) as f32)
    }

    /// For each column of centred rows, its correlation between peers, raised to be positive.
    pub fn correlations(&self, rows: &Matrix) -> Vec<f32> {
        let mut sums = vec![[0.0f64; 2]; rows.columns];
        for &[node, peer] in &self.pairs {
            for ([shared, own], (a, b)) in
                sums.iter_mut().zip(rows.row(node).iter().zip(rows.row(peer)))
            {
                *shared += f64::from(a * b);
                *own += f64::from(a * a + b * b) / 2.0;
            }
        }
        let measured = |[shared, own]: [f64; 2]| shared.max(0.0) / own.max(f64::MIN_POSITIVE);
        sums.into_iter()
            .map(|sums| (measured(sums) + LEAST_CORRELATION + self.doubt) as f32)
            .collect()
    }
}

fn dot(rows: &SparseMatrix, a: usize, b: usize) -> f64 {
    let ((columns, values), (other_columns, other_values)) = (rows.row(a), rows.row(b));
    let product = |(column, value): (&u32, &f32)| {
        Some(f64::from(value * other_values[other_columns.binary_search(column).ok()?]))
    };
    columns.iter().zip(values).filter_map(product).sum()
}
