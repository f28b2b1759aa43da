//! Second-order walks (Grover and Leskovec, 2016).

use std::ops::RangeInclusive;

use rand::RngExt;
use rayon::prelude::*;

use super::Alias;
use crate::error::within;
use crate::grouped::Grouped;
use crate::random::Generator;
use crate::{Adjacency, Result};

/// Beyond these, rejection would need too many draws for one step.
const BIASES: RangeInclusive<f32> = 0.01..=100.0;
const WALKS_AT_ONCE: usize = 32;

/// Walks that weigh a step by `1/p` if it goes back, by 1 if it stays beside the node that the
/// walk came from, and by `1/q` otherwise, times the weight of its edge.
///
/// With `p = q = 1` these are DeepWalk's. A step is proposed by weight and accepted by bias, so
/// nothing is stored per pair of edges.
pub struct Node2Vec<'a> {
    adjacency: &'a Adjacency,
    /// One table per node, if there are weights.
    tables: Option<Grouped<Alias>>,
    /// The chances of accepting a step back, beside and away; `None` if they are equal.
    acceptance: Option<[f32; 3]>,
}

impl<'a> Node2Vec<'a> {
    /// Prepares walks. Fails unless `p` and `q` lie between 0.01 and 100.
    pub fn new(adjacency: &'a Adjacency, p: f32, q: f32) -> Result<Self> {
        within("p", p, BIASES)?;
        within("q", q, BIASES)?;
        let least = p.min(q).min(1.0);
        let acceptance = (p != 1.0 || q != 1.0).then_some([least / p, least, least / q]);
        let tables = adjacency.is_weighted().then(|| alias_tables(adjacency));
        Ok(Self { adjacency, tables, acceptance })
    }

    /// The graph that is walked.
    pub fn adjacency(&self) -> &'a Adjacency {
        self.adjacency
    }

    /// Fills `walk` with `start` and the steps from it. A node with no neighbour repeats itself.
    pub fn walk(&self, start: u32, generator: &mut Generator, walk: &mut [u32]) {
        self.walks(&[start], generator, walk);
    }

    /// Fills `walks` with one walk from each start, all of one length.
    ///
    /// On a large graph this beats walking one at a time: several walks advance in turn, so that
    /// their cache misses overlap.
    pub fn walks(&self, starts: &[u32], generator: &mut Generator, walks: &mut [u32]) {
        let Some(length @ 1..) = walks.len().checked_div(starts.len()) else { return };
        walks.chunks_exact_mut(length).zip(starts).for_each(|(walk, &start)| walk[0] = start);
        for walks in walks[..length * starts.len()].chunks_mut(length * WALKS_AT_ONCE) {
            for at in 1..length {
                for walk in walks.chunks_exact_mut(length) {
                    let node = walk[at - 1];
                    walk[at] = match (self.adjacency.degree(node), self.acceptance) {
                        (0, _) => node,
                        (2.., Some(acceptance)) if at > 1 => {
                            self.biased_step(walk[at - 2], node, acceptance, generator)
                        }
                        _ => self.step(node, generator),
                    };
                }
            }
        }
    }

    #[inline]
    fn step(&self, node: u32, generator: &mut Generator) -> u32 {
        let neighbours = self.adjacency.neighbours(node);
        neighbours[match &self.tables {
            Some(tables) => Alias::draw(&tables.items[self.adjacency.entries(node)], generator),
            None => generator.random_range(0..neighbours.len() as u32) as usize,
        }]
    }

    #[inline]
    fn biased_step(
        &self,
        previous: u32,
        node: u32,
        [back, beside, away]: [f32; 3],
        generator: &mut Generator,
    ) -> u32 {
        loop {
            let next = self.step(node, generator);
            let draw: f32 = generator.random();
            let is_accepted = if next == previous {
                draw < back
            } else if (draw < beside) == (draw < away) {
                // The edge test would not change the outcome.
                draw < beside
            } else {
                self.adjacency.contains(previous, next) == (draw < beside)
            };
            if is_accepted {
                return next;
            }
        }
    }
}

fn alias_tables(adjacency: &Adjacency) -> Grouped<Alias> {
    let degrees = (0..adjacency.node_count() as u32).map(|node| adjacency.degree(node));
    let mut tables = Grouped::with_defaults(degrees);
    tables.groups_mut().into_par_iter().enumerate().for_each(|(node, table)| {
        Alias::fill(table, adjacency.weights(node as u32).unwrap_or_default());
    });
    tables
}
