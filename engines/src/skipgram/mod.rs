//! Skip-gram with negative sampling over random walks (Mikolov et al., 2013).
//!
//! For each node u on a walk and each node c near it, a step of gradient descent lowers
//! `-log σ(z_u·y_c) - Σ log σ(-z_u·y_n)`, where the n are drawn by frequency to the power 0.75.
//!
//! Threads that race on shared rows, as word2vec's do, give a different result on every run.
//! Here the nodes are dealt into parts, and the samples of a batch of walks into a grid by the
//! part of their z and the part of their y. The cells of one diagonal share no row, so they run in
//! parallel, and the outcome is that of plain descent in one fixed order.

mod descent;
mod noise;
mod refit;
mod rows;
mod samples;
#[cfg(test)]
mod tests;

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use self::descent::Descent;
use self::noise::Noise;
use self::rows::{PARTS, Table};
use self::samples::Samples;
use crate::error::within;
use crate::random::{self, Generator};
use crate::walks::Node2Vec;
use crate::{Adjacency, Error, Graph, Matrix, Monitor, Progress, Result, archive};

/// A batch has this many tokens for each node that it trains: enough to keep threads busy, and few
/// enough that the grid's order does not bunch a node's samples.
const TOKENS_PER_NODE: usize = 8;
const MOST_TOKENS_PER_BATCH: usize = 1 << 18;
/// The walks of a batch are drawn in this many parallel pieces.
const PIECES: usize = 16;

/// The names of the random streams.
#[derive(Clone, Copy)]
enum Stream {
    Start,
    Count,
    Order,
    Walks,
    Negatives,
}

impl Stream {
    fn open(self, seed: u64, step: usize, piece: usize) -> Generator {
        random::stream(seed, &[self as u64, step as u64, piece as u64])
    }
}

/// How much to walk and how to learn from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The length of each vector.
    pub dim: usize,
    /// The furthest that a context lies from its centre. Each centre draws its reach up to this.
    pub window: usize,
    /// The negatives for each context.
    pub negatives: usize,
    /// The walks from each node in each epoch.
    pub walks_per_node: usize,
    /// The nodes in a walk.
    pub walk_length: usize,
    /// The passes, each over fresh walks.
    pub epochs: usize,
    /// The first step size, which falls linearly to nothing.
    pub learning_rate: f32,
    /// Whether a node's vector is z + y and not z alone. Products of such sums also count how often
    /// two nodes meet, and not only how alike their contexts are.
    pub add_contexts: bool,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { dim: 64, window: 5, walk_length: 40, add_contexts: true, ..Self::paper() }
    }
}

impl Options {
    /// The settings of DeepWalk and node2vec.
    pub fn paper() -> Self {
        Self {
            dim: 128,
            window: 10,
            negatives: 5,
            walks_per_node: 10,
            walk_length: 80,
            epochs: 1,
            learning_rate: 0.025,
            add_contexts: false,
            seed: 0,
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        within("dim", self.dim, 1..=4096)?;
        within("window", self.window, 1..=100)?;
        within("negatives", self.negatives, 1..=100)?;
        within("walks_per_node", self.walks_per_node, 1..=100_000)?;
        within("walk_length", self.walk_length, 2..=10_000)?;
        within("epochs", self.epochs, 1..=100_000)?;
        within("learning_rate", self.learning_rate, 1e-6..=1.0)
    }
}

/// Trains on node2vec walks over a whole graph.
pub fn node2vec(
    graph: &Graph,
    p: f32,
    q: f32,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<SkipGram> {
    SkipGram::fit(&Node2Vec::new(&Adjacency::new(graph), p, q)?, options, monitor)
}

/// Trained vectors, with all that training needs to go on.
#[derive(Clone, Debug)]
pub struct SkipGram {
    /// The z.
    centres: Table,
    /// The y.
    contexts: Table,
    noise: Noise,
    add_contexts: bool,
}

/// The stored form of a [`SkipGram`].
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Stored {
    dim: usize,
    centres: Vec<f32>,
    contexts: Vec<f32>,
    noise: Vec<f32>,
    add_contexts: bool,
}

impl SkipGram {
    /// Trains on walks from every node. A node with no neighbour keeps a short random vector.
    pub fn fit(walker: &Node2Vec, options: &Options, monitor: &dyn Monitor) -> Result<Self> {
        options.validate()?;
        let nodes = walker.adjacency().node_count();
        let starts = with_neighbours(walker, 0..nodes as u32);
        let noise = Noise::from_walks(walker, &starts, options, monitor)?;
        let (centres, contexts) = (Table::new(options.dim), Table::new(options.dim));
        let mut model = Self { centres, contexts, noise, add_contexts: options.add_contexts };
        model.grow(nodes, options.seed);
        model.train(walker, starts, None, options, monitor)?;
        Ok(model)
    }

    /// Goes on training the vectors of `nodes` alone, on walks from them in a graph that may have
    /// changed and grown. The cost follows their number, not the size of the graph.
    ///
    /// Every other vector, and every context vector, stays as it is, so scores between other nodes
    /// remain valid. The `dim` and `add_contexts` of the first fit are kept.
    pub fn resume(
        &mut self,
        walker: &Node2Vec,
        nodes: &[u32],
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        options.validate()?;
        self.grow(walker.adjacency().node_count(), options.seed);
        let mut nodes = with_neighbours(walker, nodes.iter().copied());
        nodes.sort_unstable();
        nodes.dedup();
        self.train(walker, nodes.clone(), Some(&nodes), options, monitor)
    }

    /// Every node's vector.
    pub fn embedding(&self) -> Matrix {
        let dim = self.centres.dim;
        let mut embedding = Matrix::zeros(self.centres.nodes, dim);
        let rows = embedding.values.par_chunks_mut(dim).enumerate();
        rows.for_each(|(node, row)| self.write_vector(node as u32, row));
        embedding
    }

    /// Writes one node's row of the [embedding](Self::embedding).
    pub fn write_vector(&self, node: u32, vector: &mut [f32]) {
        vector.copy_from_slice(self.centres.row(node));
        if self.add_contexts {
            vector.iter_mut().zip(self.contexts.row(node)).for_each(|(z, y)| *z += y);
        }
    }

    /// The model, to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(&Stored {
            dim: self.centres.dim,
            centres: self.centres.to_vec(),
            contexts: self.contexts.to_vec(),
            noise: self.noise.weights().to_vec(),
            add_contexts: self.add_contexts,
        })
    }

    /// The model that [`to_bytes`](Self::to_bytes) stored.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Stored { dim, centres, contexts, noise, add_contexts } = archive::from_bytes(bytes)?;
        let nodes = centres.len().checked_div(dim).ok_or_else(archive::damaged)?;
        if centres.len() != nodes * dim || contexts.len() != centres.len() || noise.len() > nodes {
            return Err(archive::damaged());
        }
        let table = |values: Vec<f32>| {
            let mut table = Table::new(dim);
            table.grow(nodes, |node, row| row.copy_from_slice(&values[node * dim..][..dim]));
            table
        };
        Ok(Self {
            centres: table(centres),
            contexts: table(contexts),
            noise: Noise::new(noise),
            add_contexts,
        })
    }

    fn grow(&mut self, nodes: usize, seed: u64) {
        self.contexts.grow(nodes, |_, _| {});
        self.centres.grow(nodes, |node, row| {
            let (mut generator, bound) =
                (Stream::Start.open(seed, 0, node), 1.0 / row.len() as f32);
            row.fill_with(|| generator.random_range(-bound..bound));
        });
    }

    /// Trains everything, or `only` the centre vectors of some nodes, given in ascending order.
    fn train(
        &mut self,
        walker: &Node2Vec,
        mut starts: Vec<u32>,
        only: Option<&[u32]>,
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        if self.noise.is_empty() {
            return Ok(());
        }
        let tokens_per_batch = (TOKENS_PER_NODE * starts.len()).min(MOST_TOKENS_PER_BATCH);
        let walks_per_piece = tokens_per_batch.div_ceil(PIECES * options.walk_length).max(1);
        let passes = options.epochs * options.walks_per_node;
        let (mut done, total) = (0, passes * starts.len());
        let mut pieces: Vec<Samples> = std::iter::repeat_with(Samples::new).take(PIECES).collect();
        for pass in 0..passes {
            starts.shuffle(&mut Stream::Order.open(options.seed, pass, 0));
            for batch in starts.chunks(PIECES * walks_per_piece) {
                monitor.check()?;
                let pieces = &mut pieces[..batch.len().div_ceil(walks_per_piece)];
                let work = pieces.par_iter_mut().zip(batch.par_chunks(walks_per_piece));
                work.enumerate().for_each(|(piece, (samples, starts))| {
                    let generator = &mut Stream::Walks.open(options.seed, done, piece);
                    samples.draw(walker, starts, only, &self.noise, options, generator);
                });
                let rate = options.learning_rate * (1.0 - done as f32 / total as f32);
                let context_rate = if only.is_some() { 0.0 } else { rate };
                let descent = Descent { rate, context_rate, negatives: options.negatives };
                self.sweep(pieces, descent, options.seed, done);
                done += batch.len();
                let (done, total) = (done as u64, total as u64);
                monitor.report(Progress { phase: "training", done, total, loss: None });
            }
        }
        if starts.iter().any(|&node| self.centres.row(node).iter().any(|value| !value.is_finite()))
        {
            return Err(Error::Input("training diverged: lower `learning_rate`".into()));
        }
        Ok(())
    }

    /// Learns from one batch, a diagonal of the grid at a time.
    fn sweep(&mut self, pieces: &[Samples], descent: Descent, seed: u64, step: usize) {
        let mut contexts: Vec<_> = self.contexts.parts.iter_mut().enumerate().collect();
        // Otherwise each part would always meet the others in the same order.
        contexts.shuffle(&mut Stream::Order.open(seed, step, 1));
        for _ in 0..PARTS {
            let cells = self.centres.parts.par_iter_mut().enumerate().zip(&mut contexts);
            cells.for_each(|((row, centres), (column, contexts))| {
                let cell = row * PARTS + *column;
                let negatives =
                    self.noise.within(*column, Stream::Negatives.open(seed, step, cell));
                let samples = pieces.iter().map(|samples| samples.cell(cell));
                descent.run(centres, contexts, samples, negatives);
            });
            contexts.rotate_left(1);
        }
    }
}

fn with_neighbours(walker: &Node2Vec, nodes: impl Iterator<Item = u32>) -> Vec<u32> {
    nodes.filter(|&node| walker.adjacency().degree(node) > 0).collect()
}
