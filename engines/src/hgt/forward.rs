//! The fused layer and its forward pass.

use std::sync::Arc;

use rayon::prelude::*;

use super::attention::{Inbox, gather, gelu, scatter_add};
use super::buffer::Buffer;
use super::messages::{Block, Messages};
use super::weights::{Map, Sizes, Turn};
use crate::linalg::{axpy, rows_of, take, vectorized};

pub(super) struct FusedLayer {
    pub sizes: Sizes,
    pub messages: Arc<Messages>,
}

/// What the forward pass computes on the way.
pub(super) struct Activations {
    /// Per node.
    pub keys_and_values: Buffer,
    pub queries: Buffer,
    pub received: Buffer,
    /// Per bundle: the target's query as the channel turns it, and the weighted sum of values.
    pub turned_queries: Buffer,
    pub sums: Buffer,
    /// Per message and head.
    pub attention: Buffer,
}

/// One block's share of the arrays that are written.
struct Task<'a> {
    block: &'a Block,
    queries: &'a mut [f32],
    received: &'a mut [f32],
    turned_queries: &'a mut [f32],
    sums: &'a mut [f32],
    attention: &'a mut [f32],
    output: &'a mut [f32],
}

impl FusedLayer {
    /// The output, and what the backward pass needs.
    pub fn activate(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, Activations) {
        let (Sizes { width, heads, .. }, messages) = (self.sizes, &*self.messages);
        let pool = &messages.pool;
        let mut saved = Activations {
            keys_and_values: self.keys_and_values(input, weights),
            queries: pool.take(input.len()),
            received: pool.take(input.len()),
            turned_queries: pool.take(messages.targets.len() * width),
            sums: pool.take(messages.targets.len() * width),
            attention: pool.take(messages.sources.len() * heads),
        };
        let mut output = vec![0.0; input.len()];
        let (mut queries, mut received) = (&mut *saved.queries, &mut *saved.received);
        let (mut turned_queries, mut sums) = (&mut *saved.turned_queries, &mut *saved.sums);
        let (mut attention, mut rest) = (&mut *saved.attention, &mut *output);
        let tasks = messages.blocks.iter().map(|block| Task {
            block,
            queries: take(&mut queries, block.nodes.len() * width),
            received: take(&mut received, block.nodes.len() * width),
            turned_queries: take(&mut turned_queries, block.bundles.len() * width),
            sums: take(&mut sums, block.bundles.len() * width),
            attention: take(&mut attention, block.messages.len() * heads),
            output: take(&mut rest, block.nodes.len() * width),
        });
        tasks.collect::<Vec<_>>().into_par_iter().with_max_len(1).for_each(|task| {
            self.receive(input, weights, &saved.keys_and_values, task);
        });
        (output, saved)
    }

    /// The output alone. Nothing is kept for a backward pass, so a block's arrays last no longer
    /// than its work, and memory does not grow with the number of edges or relations.
    pub fn infer(&self, input: &[f32], weights: &[f32]) -> Vec<f32> {
        let (Sizes { width, heads, .. }, blocks) = (self.sizes, &self.messages.blocks);
        let keys_and_values = self.keys_and_values(input, weights);
        let mut output = vec![0.0; input.len()];
        let mut rest = &mut *output;
        let tasks = blocks.iter().map(|block| (block, take(&mut rest, block.nodes.len() * width)));
        tasks.collect::<Vec<_>>().into_par_iter().for_each(|(block, output)| {
            let task = Task {
                block,
                queries: &mut vec![0.0; output.len()],
                received: &mut vec![0.0; output.len()],
                turned_queries: &mut vec![0.0; block.bundles.len() * width],
                sums: &mut vec![0.0; block.bundles.len() * width],
                attention: &mut vec![0.0; block.messages.len() * heads],
                output,
            };
            self.receive(input, weights, &keys_and_values, task);
        });
        output
    }

    fn keys_and_values(&self, input: &[f32], weights: &[f32]) -> Buffer {
        let width = self.sizes.width;
        let mut all = self.messages.pool.take(2 * input.len());
        let (blocks, mut rest) = (self.messages.blocks.iter(), &mut *all);
        let tasks = blocks.map(|block| (block, take(&mut rest, block.nodes.len() * 2 * width)));
        tasks.collect::<Vec<_>>().into_par_iter().for_each(|(block, output)| {
            let map = self.sizes.map(weights, block.node_type, Map::KeyValue);
            map.apply(rows_of(input, &block.nodes, width), output);
        });
        all
    }

    fn receive(&self, input: &[f32], weights: &[f32], keys_and_values: &[f32], task: Task) {
        let (sizes, messages, block) = (self.sizes, &*self.messages, task.block);
        let width = sizes.width;
        let input = rows_of(input, &block.nodes, width);
        let mut scratch = vec![0.0; input.len()];

        sizes.map(weights, block.node_type, Map::Query).apply(input, task.queries);
        for (channel, run) in &block.runs {
            let queries = gather(task.queries, messages.targets(block, run), width, &mut scratch);
            let matrices = &weights[sizes.turn_range(*channel, Turn::Attention)];
            sizes.turn(queries, matrices, false, &mut task.turned_queries[run.start * width..]);
        }
        let inbox = Inbox { sizes, messages, block, keys_and_values };
        inbox.attend(task.turned_queries, task.attention, task.sums);
        task.received.fill(0.0);
        for (channel, run) in &block.runs {
            let matrices = &weights[sizes.turn_range(*channel, Turn::Message)];
            sizes.turn(rows_of(task.sums, run, width), matrices, false, &mut scratch);
            scatter_add(&scratch, messages.targets(block, run), width, task.received);
        }

        vectorized!(|_| {
            for (activated, &received) in scratch.iter_mut().zip(&*task.received) {
                *activated = gelu(received).0;
            }
        });
        sizes.map(weights, block.node_type, Map::Output).apply(&scratch, task.output);
        let kept = weights[sizes.kept_index(block.node_type)];
        vectorized!(|simd| axpy(simd, task.output, kept, input));
    }
}
