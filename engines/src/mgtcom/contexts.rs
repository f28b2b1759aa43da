//! Draws what a training step compares.

use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::Options;
use crate::linalg::CHUNK;
use crate::random::{self, Generator};
use crate::walks::{Ballroom, Node2Vec};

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
    /// `walks_per_node` rows for each query that has a context, with random nodes from `pool`.
    /// Tasks that are given the same seed get the same random nodes.
    pub fn draw(&self, queries: &[u32], pool: &[u32], options: &Options, seed: u64) -> Contexts {
        let (positives, negatives) = (options.walk_length, options.negatives);
        let size = CHUNK.div_ceil(options.walks_per_node);
        let pieces = queries.par_chunks(size).enumerate().map(|(piece, queries)| {
            let [generator, of_negatives] =
                &mut [0, 1].map(|purpose| random::stream(seed, &[purpose, piece as u64]));
            let (mut rows, mut contexts) = (vec![], vec![0; options.walks_per_node * positives]);
            for &query in queries {
                let has_contexts = self.fill(query, options, generator, &mut contexts);
                for context in contexts.chunks_exact(positives) {
                    let start = rows.len();
                    rows.push(query);
                    rows.extend(context);
                    rows.extend((0..negatives).filter_map(|_| pool.choose(of_negatives)));
                    if !has_contexts {
                        rows.truncate(start);
                    }
                }
            }
            rows
        });
        Contexts { nodes: pieces.collect::<Vec<_>>().concat(), positives, negatives }
    }

    /// Fills `contexts` with those of the query, if it has any.
    fn fill(
        &self,
        query: u32,
        options: &Options,
        generator: &mut Generator,
        contexts: &mut [u32],
    ) -> bool {
        match self {
            Self::Topology(node2vec) => {
                let mut walk = vec![0; 1 + options.walk_length];
                for context in contexts.chunks_exact_mut(options.walk_length) {
                    node2vec.walk(query, generator, &mut walk);
                    context.copy_from_slice(&walk[1..]);
                }
                node2vec.adjacency().degree(query) > 0
            }
            Self::Time(ballroom) => {
                ballroom.contexts(query, options.ballroom_length, generator, contexts)
            }
        }
    }
}
