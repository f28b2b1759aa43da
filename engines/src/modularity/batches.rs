//! How the nodes of a level are dealt into batches that can be examined in parallel.
//!
//! Runs of consecutive nodes go to the batches in turn. A run's rows lie together in memory,
//! and a few bits of a node's number tell its batch. Nothing here depends on the thread count.

use rand::seq::SliceRandom;

use crate::random::Generator;

/// A graph with fewer neighbour entries has nothing to gain from threads.
const SMALL_GRAPH: usize = 1 << 18;
/// With this many batches, few nodes of a sparse graph have a neighbour in their own.
const ENOUGH_BATCHES: usize = 128;
const FEWEST_ENTRIES_PER_BATCH: usize = 1 << 15;
const MOST_NODES_PER_BATCH: usize = 1 << 13;
const ENTRIES_PER_RUN: usize = 1 << 10;
const MOST_NODES_PER_RUN: usize = 64;
const RUNS_PER_TASK: usize = 4;

pub(super) struct Batches {
    nodes: usize,
    /// The nodes in a run, and in one run of every batch. Both are powers of two.
    run: usize,
    stride: usize,
}

impl Batches {
    pub fn new(nodes: usize, entries: usize) -> Self {
        // Even a node without edges has to be visited.
        let entries = entries.max(nodes);
        if entries < SMALL_GRAPH {
            return Self { nodes, run: 1, stride: nodes.next_power_of_two() };
        }
        let run = (ENTRIES_PER_RUN * nodes / entries).next_power_of_two().min(MOST_NODES_PER_RUN);
        let count = (entries / FEWEST_ENTRIES_PER_BATCH).min(ENOUGH_BATCHES);
        let count = count.max(nodes / MOST_NODES_PER_BATCH).next_power_of_two();
        Self { nodes, run, stride: run * count }
    }

    /// The first node of each batch, in random order.
    pub fn firsts(&self, generator: &mut Generator) -> Vec<usize> {
        let mut firsts: Vec<usize> = (0..self.stride.min(self.nodes)).step_by(self.run).collect();
        firsts.shuffle(generator);
        firsts
    }

    /// The nodes of the batch that begins with `first`, in ascending order.
    pub fn nodes(&self, first: usize) -> impl Iterator<Item = usize> {
        let starts = (first..self.nodes).step_by(self.stride);
        starts.flat_map(|start| start..self.nodes.min(start + self.run))
    }

    /// How many nodes are worth handing to another thread.
    pub fn task_size(&self) -> usize {
        RUNS_PER_TASK * self.run
    }

    /// Whether any of `others` comes before `node` in its batch.
    #[inline]
    pub fn any_before(&self, node: u32, others: &[u32]) -> bool {
        let batch_bits = (self.stride - self.run) as u32;
        let is_before = |other: u32| ((other ^ node) & batch_bits == 0) & (other < node);
        others.iter().fold(false, |any, &other| any | is_before(other))
    }
}
