//! A graph's edges, laid out for the layer.

use std::ops::Range;

use rayon::prelude::*;

use super::buffer::Pool;
use crate::grouped::Grouped;
use crate::linalg::{CHUNK, chunks};
use crate::{Error, Graph, Result};

/// A relation in one direction. Within one node type, both directions share a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// The index of the relation in [`Graph::edges`].
    pub relation: usize,
    /// Whether messages go against the edges.
    pub is_reverse: bool,
}

impl Channel {
    /// The channels of a graph, in the order of the layer's weights.
    pub fn all(graph: &Graph) -> Vec<Self> {
        let mut channels = Vec::new();
        for (relation, edges) in graph.edges.iter().enumerate() {
            channels.push(Self { relation, is_reverse: false });
            if edges.relation.source_type != edges.relation.target_type {
                channels.push(Self { relation, is_reverse: true });
            }
        }
        channels
    }
}

/// One message each way along every edge, in the order of block, channel, target and source.
///
/// The messages that one target gets on one channel are a *bundle*. Parallel edges are one message
/// with the sum of their weights, which gives the same softmax.
pub struct Messages {
    pub(super) nodes: usize,
    pub(super) types: usize,
    pub(super) channels: usize,
    pub(super) blocks: Vec<Block>,
    /// Each bundle's target, counted from the start of its block.
    pub(super) targets: Vec<u32>,
    /// Bundle `b` has the messages `offsets[b]..offsets[b + 1]`.
    pub(super) offsets: Vec<usize>,
    pub(super) sources: Vec<u32>,
    pub(super) log_weights: Vec<f32>,
    /// The bundle and the index of each message, by source.
    pub(super) sent: Grouped<(u32, u32)>,
    pub(super) pool: Pool,
}

/// Consecutive nodes of one type, which one thread takes through a pass.
pub(super) struct Block {
    pub node_type: usize,
    pub nodes: Range<usize>,
    pub bundles: Range<usize>,
    pub messages: Range<usize>,
    /// Each channel that reaches the block, with its bundles, counted from the block's first.
    pub runs: Vec<(usize, Range<usize>)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Message {
    pub channel: u32,
    pub target: u32,
    pub source: u32,
    pub weight: f32,
}

impl Message {
    /// Every message of a graph.
    pub fn all(graph: &Graph) -> impl Iterator<Item = Self> + Clone {
        let channels = Channel::all(graph).into_iter().zip(0..);
        channels.flat_map(|(channel, id)| carried(graph, channel, id))
    }
}

impl Messages {
    /// Lays out a graph. Edges of weight 0 carry nothing.
    pub fn new(graph: &Graph) -> Result<Self> {
        if graph.edge_count() > i32::MAX as usize {
            return Err(Error::Input(format!("a network takes at most {} edges", i32::MAX)));
        }
        Ok(Self::arrange(&graph.type_offsets, Channel::all(graph).len(), Message::all(graph)))
    }

    /// How many rows a layer keeps for its backward pass.
    pub(crate) fn saved_rows(&self) -> usize {
        6 * self.nodes + 2 * self.targets.len() + self.sources.len() / 16
    }

    pub(super) fn arrange(
        type_offsets: &[u32],
        channels: usize,
        all: impl Iterator<Item = Message> + Clone,
    ) -> Self {
        let (spans, mut block_of) = (spans(type_offsets), Vec::new());
        for (block, (_, nodes)) in spans.iter().enumerate() {
            block_of.resize(nodes.end, block as u32);
        }
        let all = all.map(|message| (block_of[message.target as usize] as usize, message));
        let mut by_block = Grouped::new(spans.len(), all);
        by_block.groups_mut().into_par_iter().for_each(|messages| {
            messages.sort_unstable_by_key(|m| (m.channel, m.target, m.source));
        });

        let mut messages = Self {
            nodes: block_of.len(),
            types: type_offsets.len().saturating_sub(1),
            channels,
            blocks: Vec::new(),
            targets: Vec::new(),
            offsets: vec![0],
            sources: Vec::new(),
            log_weights: Vec::new(),
            sent: Grouped::with_counts(Vec::new()),
            pool: Pool::default(),
        };
        for (block, (node_type, nodes)) in spans.into_iter().enumerate() {
            messages.push_block(node_type, nodes, by_block.group(block));
        }
        drop(by_block);
        let Self { offsets, sources, .. } = &messages;
        let sent = offsets.windows(2).zip(0..).flat_map(|(ends, bundle)| {
            (ends[0]..ends[1]).map(move |at| (sources[at] as usize, (bundle, at as u32)))
        });
        messages.sent = Grouped::new(messages.nodes, sent);
        messages
    }

    fn push_block(&mut self, node_type: usize, nodes: Range<usize>, sorted: &[Message]) {
        let (first_bundle, first_message) = (self.targets.len(), self.sources.len());
        let mut runs = Vec::new();
        for run in sorted.chunk_by(|a, b| a.channel == b.channel) {
            let start = self.targets.len() - first_bundle;
            for bundle in run.chunk_by(|a, b| a.target == b.target) {
                for parallel in bundle.chunk_by(|a, b| a.source == b.source) {
                    let weight: f64 = parallel.iter().map(|edge| f64::from(edge.weight)).sum();
                    self.sources.push(parallel[0].source);
                    self.log_weights.push(weight.ln() as f32);
                }
                self.targets.push(bundle[0].target - nodes.start as u32);
                self.offsets.push(self.sources.len());
            }
            runs.push((run[0].channel as usize, start..self.targets.len() - first_bundle));
        }
        let bundles = first_bundle..self.targets.len();
        let messages = first_message..self.sources.len();
        self.blocks.push(Block { node_type, nodes, bundles, messages, runs });
    }

    /// The target and the messages of each bundle, both counted from the start of the block.
    #[inline(always)]
    pub(super) fn bundles(&self, block: &Block) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = block.messages.start;
        let ends = self.offsets[block.bundles.start..].windows(2);
        let bundles = self.targets[block.bundles.clone()].iter().zip(ends);
        bundles.map(move |(&target, ends)| (target as usize, ends[0] - first..ends[1] - first))
    }

    /// The targets of some of a block's bundles.
    pub(super) fn targets(&self, block: &Block, run: &Range<usize>) -> &[u32] {
        &self.targets[block.bundles.clone()][run.clone()]
    }
}

/// Runs of nodes of one type, each with that type and short enough for one thread's cache.
pub(crate) fn spans(type_offsets: &[u32]) -> Vec<(usize, Range<usize>)> {
    let of_type = |(node_type, ends): (usize, &[u32])| {
        chunks(ends[0] as usize..ends[1] as usize, CHUNK).map(move |nodes| (node_type, nodes))
    };
    type_offsets.windows(2).enumerate().flat_map(of_type).collect()
}

fn carried(graph: &Graph, channel: Channel, id: u32) -> impl Iterator<Item = Message> + Clone {
    let edges = &graph.edges[channel.relation];
    let is_shared = edges.relation.source_type == edges.relation.target_type;
    let ends = edges.sources.iter().zip(&edges.targets).enumerate();
    ends.flat_map(move |(edge, (&source, &target))| {
        let weight = edges.weights.as_ref().map_or(1.0, |weights| weights[edge]);
        let along = Message { channel: id, target, source, weight };
        let against = Message { target: source, source: target, ..along };
        let count = if weight > 0.0 { 1 + usize::from(is_shared && source != target) } else { 0 };
        [if channel.is_reverse { against } else { along }, against].into_iter().take(count)
    })
}
