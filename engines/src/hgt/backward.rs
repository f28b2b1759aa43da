//! The backward pass of the fused layer. `of_x` is the gradient of the loss with respect to `x`.
//!
//! It goes through the messages twice, by target and then by source, so that each thread writes
//! only to the rows of its own block.

use super::attention::{Inbox, Known, Outbox, gather, gelu, scatter_add};
use super::forward::{Activations, FusedLayer};
use super::messages::Block;
use super::weights::{Map, Sizes, Turn};
use crate::linalg::{axpy, dot, rows_of, sum_over_tasks, take, vectorized};

pub(super) struct Pass<'a> {
    pub layer: &'a FusedLayer,
    pub input: &'a [f32],
    pub weights: &'a [f32],
    pub saved: &'a Activations,
    pub of_output: &'a [f32],
}

/// One block's share of the arrays that are written in the pass by target.
struct Task<'a> {
    block: &'a Block,
    of_input: &'a mut [f32],
    of_sums: &'a mut [f32],
    factors: &'a mut [f32],
}

impl Pass<'_> {
    /// The gradients of the input and of the weights.
    pub fn run(&self) -> (Vec<f32>, Vec<f32>) {
        let (sizes, messages) = (self.layer.sizes, &*self.layer.messages);
        let Sizes { width, heads, .. } = sizes;
        let mut of_input = vec![0.0; self.input.len()];
        let mut of_sums = messages.pool.take(self.saved.sums.len());
        let mut factors = messages.pool.take(2 * self.saved.attention.len());

        let mut rest = (&mut *of_input, &mut *of_sums, &mut *factors);
        let tasks = messages.blocks.iter().map(|block| Task {
            block,
            of_input: take(&mut rest.0, block.nodes.len() * width),
            of_sums: take(&mut rest.1, block.bundles.len() * width),
            factors: take(&mut rest.2, block.messages.len() * 2 * heads),
        });
        let mut of_weights = sum_over_tasks(tasks.collect(), self.weights.len(), |task, sum| {
            self.as_targets(task, sum);
        });

        let queries = &self.saved.turned_queries;
        let outbox = Outbox { sizes, messages, queries, of_sums: &of_sums, factors: &factors };
        let (blocks, mut rest) = (messages.blocks.iter(), &mut *of_input);
        let tasks = blocks.map(|block| (block, take(&mut rest, block.nodes.len() * width)));
        let of_types = sizes.turn_range(0, Turn::Attention).start;
        let more = sum_over_tasks(tasks.collect(), of_types, |(block, of_input), sum| {
            let mut of_keys_and_values = vec![0.0; 2 * of_input.len()];
            outbox.collect(block, &mut of_keys_and_values);
            self.through(Map::KeyValue, block, &of_keys_and_values, of_input, sum);
        });
        of_weights.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        (of_input, of_weights)
    }

    fn as_targets(&self, task: Task, of_weights: &mut [f32]) {
        let (sizes, messages, block) = (self.layer.sizes, &*self.layer.messages, task.block);
        let (saved, width) = (self.saved, sizes.width);
        let mut scratch = vec![0.0; task.of_input.len()];
        let of_received = self.through_output(block, task.of_input, &mut scratch, of_weights);

        let sums = rows_of(&saved.sums, &block.bundles, width);
        for (channel, run) in &block.runs {
            let of_turned = gather(&of_received, messages.targets(block, run), width, &mut scratch);
            let matrices = sizes.turn_range(*channel, Turn::Message);
            let of_sums = &mut task.of_sums[run.start * width..];
            sizes.turn(of_turned, &self.weights[matrices.clone()], true, of_sums);
            sizes.add_turn_gradient(
                rows_of(sums, run, width),
                of_turned,
                &mut of_weights[matrices],
            );
        }

        let known = Known {
            attention: rows_of(&saved.attention, &block.messages, sizes.heads),
            of_sums: task.of_sums,
            received: rows_of(&saved.received, &block.nodes, width),
            of_received: &of_received,
        };
        let mut of_turned_queries = vec![0.0; sums.len()];
        let inbox = Inbox { sizes, messages, block, keys_and_values: &saved.keys_and_values };
        inbox.differentiate(known, &mut of_turned_queries, task.factors);

        let queries = rows_of(&saved.queries, &block.nodes, width);
        let mut of_queries = of_received;
        of_queries.fill(0.0);
        for (channel, run) in &block.runs {
            let targets = messages.targets(block, run);
            let of_turned = rows_of(&of_turned_queries, run, width);
            let matrices = sizes.turn_range(*channel, Turn::Attention);
            sizes.turn(of_turned, &self.weights[matrices.clone()], true, &mut scratch);
            scatter_add(&scratch, targets, width, &mut of_queries);
            let queries = gather(queries, targets, width, &mut scratch);
            sizes.add_turn_gradient(queries, of_turned, &mut of_weights[matrices]);
        }
        self.through(Map::Query, block, &of_queries, task.of_input, of_weights);
    }

    /// Goes back through the skip connection, the output map and GELU, to what was received.
    fn through_output(
        &self,
        block: &Block,
        of_input: &mut [f32],
        activated: &mut [f32],
        of_weights: &mut [f32],
    ) -> Vec<f32> {
        let sizes = self.layer.sizes;
        let [input, received, of_output] = [self.input, &self.saved.received, self.of_output]
            .map(|values| rows_of(values, &block.nodes, sizes.width));
        let map = sizes.map(self.weights, block.node_type, Map::Output);
        let mut of_received = vec![0.0; received.len()];
        map.input_gradient(of_output, &mut of_received);
        let kept = sizes.kept_index(block.node_type);
        vectorized!(|simd| {
            of_weights[kept] += dot(simd, input, of_output);
            axpy(simd, of_input, self.weights[kept], of_output);
            for ((activated, gradient), &x) in
                activated.iter_mut().zip(&mut of_received).zip(received)
            {
                let (value, slope) = gelu(x);
                (*activated, *gradient) = (value, *gradient * slope);
            }
        });
        let of_map = &mut of_weights[sizes.map_range(block.node_type, Map::Output)];
        map.add_gradient(activated, of_output, of_map);
        of_received
    }

    /// Goes back through a map of the layer's input.
    fn through(
        &self,
        map: Map,
        block: &Block,
        of_image: &[f32],
        of_input: &mut [f32],
        of_weights: &mut [f32],
    ) {
        let sizes = self.layer.sizes;
        let affine = sizes.map(self.weights, block.node_type, map);
        affine.add_input_gradient(of_image, of_input);
        let of_map = &mut of_weights[sizes.map_range(block.node_type, map)];
        affine.add_gradient(rows_of(self.input, &block.nodes, sizes.width), of_image, of_map);
    }
}
