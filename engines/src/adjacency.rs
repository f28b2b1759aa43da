//! The undirected, weighted neighbour lists that types and times are left out of.
//!
//! Scattering edges straight into their rows would miss the cache on every write. So each
//! chunk of edges is first grouped by *block*, a run of nodes whose rows fit in the cache, and
//! each block then sorts its own rows. Both passes run in parallel.

use std::ops::Range;

use rayon::prelude::*;

use crate::grouped::Grouped;
use crate::{Edges, Graph};

const EDGES_PER_CHUNK: usize = 1 << 17;
const MOST_BLOCKS: usize = 256;
const FEWEST_NODES_PER_BLOCK: usize = 256;

/// Each node's distinct neighbours in ascending order, whatever the direction of the edges.
///
/// Parallel and opposite edges are merged and their weights summed. Loops are kept apart from
/// the lists: a loop counts once in the total weight and twice in its node's strength.
#[derive(Clone, Debug, PartialEq)]
pub struct Adjacency {
    offsets: Vec<usize>,
    neighbours: Vec<u32>,
    /// Empty if every weight is 1.
    weights: Vec<f32>,
    /// One per node, or empty if there is no loop.
    loops: Vec<f32>,
}

impl Adjacency {
    /// The adjacency of all of a graph's edges.
    pub fn new(graph: &Graph) -> Self {
        Self::from_edges(graph.node_count(), &graph.edges)
    }

    /// The adjacency of some relations of a graph with `nodes` nodes.
    pub fn from_edges<'a>(nodes: usize, edges: impl IntoIterator<Item = &'a Edges>) -> Self {
        let chunks: Vec<Chunk> = edges.into_iter().flat_map(Chunk::split).collect();
        if chunks.iter().any(|chunk| chunk.edges.weights.is_some()) {
            build::<u64>(nodes, &chunks)
        } else {
            build::<u32>(nodes, &chunks)
        }
    }

    /// Takes lists that are already symmetric, ascending and free of loops and repeats.
    ///
    /// `weights` is as long as `neighbours`, or empty if all are 1. `loops` has one weight per
    /// node, or is empty.
    pub fn from_parts(
        offsets: Vec<usize>,
        neighbours: Vec<u32>,
        weights: Vec<f32>,
        loops: Vec<f32>,
    ) -> Self {
        debug_assert_eq!(offsets.last(), Some(&neighbours.len()));
        debug_assert!(weights.is_empty() || weights.len() == neighbours.len());
        debug_assert!(loops.is_empty() || loops.len() + 1 == offsets.len());
        Self { offsets, neighbours, weights, loops }
    }

    /// The same lists with one new weight per entry.
    pub fn with_weights(self, weights: Vec<f32>) -> Self {
        Self::from_parts(self.offsets, self.neighbours, weights, self.loops)
    }

    /// The number of nodes.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The length of all lists together: twice the number of linked pairs.
    #[inline]
    pub fn entry_count(&self) -> usize {
        self.neighbours.len()
    }

    /// Where a node's list lies among all entries, for arrays kept beside them.
    #[inline]
    pub fn entries(&self, node: u32) -> Range<usize> {
        self.offsets[node as usize]..self.offsets[node as usize + 1]
    }

    /// The number of distinct neighbours.
    #[inline]
    pub fn degree(&self, node: u32) -> usize {
        self.entries(node).len()
    }

    /// The distinct neighbours in ascending order, never the node itself.
    #[inline]
    pub fn neighbours(&self, node: u32) -> &[u32] {
        &self.neighbours[self.entries(node)]
    }

    /// Whether any weight in the lists may differ from 1.
    #[inline]
    pub fn is_weighted(&self) -> bool {
        !self.weights.is_empty()
    }

    /// The weight to each neighbour, or `None` if all weights in the graph are 1.
    #[inline]
    pub fn weights(&self, node: u32) -> Option<&[f32]> {
        self.is_weighted().then(|| &self.weights[self.entries(node)])
    }

    /// Each neighbour with its weight.
    #[inline]
    pub fn edges(&self, node: u32) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone {
        let weights = self.weights(node).unwrap_or_default();
        let neighbours = self.neighbours(node).iter().enumerate();
        neighbours.map(|(at, &other)| (other, weights.get(at).copied().unwrap_or(1.0)))
    }

    /// Whether two different nodes are linked.
    #[inline]
    pub fn contains(&self, node: u32, other: u32) -> bool {
        self.neighbours(node).binary_search(&other).is_ok()
    }

    /// The summed weight of a node's loops, each counted once.
    #[inline]
    pub fn loop_weight(&self, node: u32) -> f32 {
        self.loops.get(node as usize).copied().unwrap_or(0.0)
    }

    /// The weighted degree, in which loops count twice.
    #[inline]
    pub fn strength(&self, node: u32) -> f64 {
        let outward = self.weights(node).map_or(self.degree(node) as f64, sum);
        outward + 2.0 * f64::from(self.loop_weight(node))
    }

    /// The weight of all edges and loops, each counted once. Passes over all weights.
    pub fn total_weight(&self) -> f64 {
        let entries =
            if self.is_weighted() { sum(&self.weights) } else { self.entry_count() as f64 };
        entries / 2.0 + sum(&self.loops)
    }
}

fn sum(weights: &[f32]) -> f64 {
    weights.iter().fold(0.0, |total, &weight| total + f64::from(weight))
}

/// A neighbour, with the weight if there are any, packed so that it sorts by neighbour.
trait Entry: Copy + Default + Ord + Send + Sync {
    fn new(neighbour: u32, weight: f32) -> Self;
    fn neighbour(self) -> u32;
    /// The summed weight of the entries for one neighbour.
    fn merge(run: &[Self]) -> f32;
}

impl Entry for u32 {
    fn new(neighbour: u32, _: f32) -> Self {
        neighbour
    }

    fn neighbour(self) -> u32 {
        self
    }

    fn merge(run: &[Self]) -> f32 {
        run.len() as f32
    }
}

// Sorting by weight too makes both ends of a pair add up its edges in the same order.
impl Entry for u64 {
    fn new(neighbour: u32, weight: f32) -> Self {
        u64::from(neighbour) << 32 | u64::from(weight.to_bits())
    }

    fn neighbour(self) -> u32 {
        (self >> 32) as u32
    }

    fn merge(run: &[Self]) -> f32 {
        let total: f64 = run.iter().map(|&entry| f64::from(f32::from_bits(entry as u32))).sum();
        (total as f32).min(f32::MAX)
    }
}

/// A run of edges of one relation.
struct Chunk<'a> {
    edges: &'a Edges,
    range: Range<usize>,
}

impl<'a> Chunk<'a> {
    fn split(edges: &'a Edges) -> impl Iterator<Item = Self> {
        let count = edges.sources.len();
        let starts = (0..count).step_by(EDGES_PER_CHUNK);
        starts.map(move |start| Self { edges, range: start..count.min(start + EDGES_PER_CHUNK) })
    }

    /// Each edge as seen from either end, a loop only once.
    fn for_each_end<E: Entry>(&self, mut visit: impl FnMut(u32, E)) {
        let weights = self.edges.weights.as_deref().unwrap_or_default();
        for edge in self.range.clone() {
            let (source, target) = (self.edges.sources[edge], self.edges.targets[edge]);
            let weight = weights.get(edge).copied().unwrap_or(1.0);
            visit(source, E::new(target, weight));
            if source != target {
                visit(target, E::new(source, weight));
            }
        }
    }
}

/// The finished rows of a run of nodes.
#[derive(Default)]
struct Block {
    ends: Vec<usize>,
    neighbours: Vec<u32>,
    /// Reaches as far as the last weight that is not 1.
    weights: Vec<f32>,
    loops: Vec<(u32, f32)>,
}

impl Block {
    fn new<'a, E: Entry + 'a>(
        nodes: Range<usize>,
        pieces: impl Iterator<Item = &'a [(u32, E)]> + Clone,
    ) -> Self {
        let entries = pieces.flatten().map(|&(node, entry)| (node as usize - nodes.start, entry));
        let mut rows = Grouped::new(nodes.len(), entries);

        let mut block = Self::default();
        block.neighbours.reserve(rows.items.len());
        for (row, node) in nodes.enumerate() {
            let range = rows.range(row);
            let entries = &mut rows.items[range];
            entries.sort_unstable();
            block.push_row(node as u32, entries);
            block.ends.push(block.neighbours.len());
        }
        block
    }

    fn push_row<E: Entry>(&mut self, node: u32, sorted: &[E]) {
        // Most rows need no merging, which a pass without branches finds out.
        let is_odd = |&entry: &E| (entry.neighbour() == node) | (E::merge(&[entry]) != 1.0);
        let pairs = sorted.iter().zip(sorted.iter().skip(1));
        let has_repeat = pairs.fold(false, |any, (a, b)| any | (a == b));
        if !sorted.iter().fold(has_repeat, |any, entry| any | is_odd(entry)) {
            return self.neighbours.extend(sorted.iter().map(|entry| entry.neighbour()));
        }
        for run in sorted.chunk_by(|a, b| a.neighbour() == b.neighbour()) {
            self.push(node, run[0].neighbour(), E::merge(run));
        }
    }

    #[inline]
    fn push(&mut self, node: u32, neighbour: u32, weight: f32) {
        if neighbour == node {
            return self.loops.push((node, weight));
        }
        if weight != 1.0 {
            self.weights.resize(self.neighbours.len(), 1.0);
            self.weights.push(weight);
        }
        self.neighbours.push(neighbour);
    }
}

fn build<E: Entry>(nodes: usize, chunks: &[Chunk]) -> Adjacency {
    let block_size = nodes.div_ceil(MOST_BLOCKS).max(FEWEST_NODES_PER_BLOCK).next_power_of_two();
    let (shift, block_count) = (block_size.ilog2(), nodes.div_ceil(block_size));
    let group_by_block = |chunk: &Chunk| {
        let mut counts = vec![0; block_count];
        chunk.for_each_end(|node, _: E| counts[node as usize >> shift] += 1);
        let mut grouped = Grouped::with_counts(counts);
        chunk.for_each_end(|node, entry: E| grouped.place(node as usize >> shift, (node, entry)));
        grouped
    };
    let grouped: Vec<_> = chunks.par_iter().map(group_by_block).collect();
    let finish = |block: usize| {
        let pieces = grouped.iter().map(move |chunk| chunk.group(block));
        Block::new(block << shift..nodes.min((block + 1) << shift), pieces)
    };
    let blocks: Vec<Block> = (0..block_count).into_par_iter().map(finish).collect();
    drop(grouped);
    join(nodes, &blocks)
}

fn join(nodes: usize, blocks: &[Block]) -> Adjacency {
    let join_neighbours = || {
        let lists: Vec<&[u32]> = blocks.iter().map(|block| &block.neighbours[..]).collect();
        lists.concat()
    };
    let join_rest = || {
        let is_weighted = blocks.iter().any(|block| !block.weights.is_empty());
        let (mut offsets, mut weights, mut loops) = (vec![0], Vec::new(), Vec::new());
        for block in blocks {
            let start = offsets[offsets.len() - 1];
            offsets.extend(block.ends.iter().map(|end| start + end));
            if is_weighted {
                weights.extend_from_slice(&block.weights);
                weights.resize(start + block.neighbours.len(), 1.0);
            }
            for &(node, weight) in &block.loops {
                loops.resize(nodes, 0.0);
                loops[node as usize] = weight;
            }
        }
        (offsets, weights, loops)
    };
    let (neighbours, (offsets, weights, loops)) = rayon::join(join_neighbours, join_rest);
    Adjacency::from_parts(offsets, neighbours, weights, loops)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;

    use super::*;
    use crate::random;

    #[test]
    fn matches_a_map_of_pairs() {
        let shapes = [(1, 3, false), (9, 40, true), (3000, 500, false), (700, 140_000, true)];
        for (nodes, count, is_weighted) in shapes {
            let mut generator = random::stream(0, &[count]);
            let mut draw = || generator.random_range(0..nodes);
            let mut graph = Graph::from_pairs(nodes, (0..count).map(|_| (draw(), draw())));
            let edges = &mut graph.edges[0];
            edges.weights = is_weighted.then(|| (0..count).map(|_| (draw() % 4) as f32).collect());

            let mut rows = vec![BTreeMap::new(); nodes as usize];
            let mut total = 0.0;
            for (edge, (&a, &b)) in edges.sources.iter().zip(&edges.targets).enumerate() {
                let weight = edges.weights.as_ref().map_or(1.0, |weights| weights[edge]);
                *rows[a as usize].entry(b).or_insert(0.0) += weight;
                *rows[b as usize].entry(a).or_insert(0.0) += weight;
                total += f64::from(weight);
            }

            let adjacency = Adjacency::new(&graph);
            assert_eq!(adjacency.total_weight(), total);
            for (node, mut row) in (0..).zip(rows) {
                assert_eq!(adjacency.strength(node), f64::from(row.values().sum::<f32>()));
                assert_eq!(2.0 * adjacency.loop_weight(node), row.remove(&node).unwrap_or(0.0));
                assert!(adjacency.edges(node).eq(row));
            }
        }
    }

    #[test]
    fn keeps_weights_only_if_one_differs_from_1() {
        assert!(!Adjacency::new(&Graph::from_pairs(3, [(0, 1), (1, 2), (2, 2)])).is_weighted());
        let mutual = Adjacency::new(&Graph::from_pairs(3, [(0, 1), (1, 2), (1, 0)]));
        assert_eq!(mutual.weights(1), Some(&[2.0, 1.0][..]));
        assert_eq!(Adjacency::new(&Graph::from_pairs(0, [])).node_count(), 0);
    }
}
