//! Draws what a training step compares.

use rand::RngExt;
use rayon::prelude::*;

use super::Options;
use crate::linalg::CHUNK;
use crate::random::{self, Generator};
use crate::walks::{Ballroom, Node2Vec};

/// The length of the walks that make up a ballroom context. Short ones give it many roots.
const TEMPORAL_WALK: usize = 2;

/// Where a task's contexts come from.
pub(super) enum Sampler<'a> {
    Topology(Node2Vec<'a>),
    Time(Ballroom<'a>),
}

/// Rows of a query, the nodes of its context, and random nodes.
pub(super) struct Contexts {
    pub nodes: Vec<u32>,
    pub positives: usize,
    pub negatives: usize,
}

impl Contexts {
    pub fn row_length(&self) -> usize {
        1 + self.positives + self.negatives
    }
}

impl Sampler<'_> {
    /// A row for each query that has a context, in a graph of `nodes` nodes.
    pub fn draw(&self, queries: &[u32], nodes: u32, options: &Options, seed: u64) -> Contexts {
        let (positives, negatives) = (options.walk_length, options.negatives);
        let pieces = queries.par_chunks(CHUNK).enumerate().map(|(piece, queries)| {
            let generator = &mut random::stream(seed, &[piece as u64]);
            let (mut rows, mut walk) = (Vec::new(), vec![0; 1 + positives]);
            for &query in queries {
                if self.walk(query, generator, &mut walk) {
                    rows.extend(&walk);
                    rows.extend((0..negatives).map(|_| generator.random_range(0..nodes)));
                }
            }
            rows
        });
        Contexts { nodes: pieces.collect::<Vec<_>>().concat(), positives, negatives }
    }

    /// Fills `walk` with the query and its context, if it has one.
    fn walk(&self, query: u32, generator: &mut Generator, walk: &mut [u32]) -> bool {
        match self {
            Self::Topology(node2vec) => {
                node2vec.walk(query, generator, walk);
                walk[1] != query
            }
            Self::Time(ballroom) => {
                walk[0] = query;
                ballroom.contexts(query, TEMPORAL_WALK, generator, &mut walk[1..])
            }
        }
    }
}
