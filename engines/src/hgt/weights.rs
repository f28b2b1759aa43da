//! Where each of a layer's weights lies in the one array that the fused operation takes.

use std::ops::Range;

use crate::linalg::{Affine, View, multiply, multiply_add};

/// The sizes of a layer. Its weights are those of each node type, then those of each channel.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub width: usize,
    pub heads: usize,
    pub types: usize,
}

/// The affine maps of a node type, in their order. The share of the input that is kept follows.
#[derive(Clone, Copy)]
pub(super) enum Map {
    /// The key and the value side by side, since a message needs both.
    KeyValue,
    Query,
    /// With the gate folded in.
    Output,
}

/// The matrices of a channel, one of each per head, in their order.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    /// With the prior and the scale folded in.
    Attention,
    Message,
}

impl Sizes {
    fn per_map(self) -> usize {
        (self.width + 1) * self.width
    }

    fn per_type(self) -> usize {
        4 * self.per_map() + 1
    }

    pub fn map_range(self, node_type: usize, map: Map) -> Range<usize> {
        let (start, end) = match map {
            Map::KeyValue => (0, 2),
            Map::Query => (2, 3),
            Map::Output => (3, 4),
        };
        let first = node_type * self.per_type();
        first + start * self.per_map()..first + end * self.per_map()
    }

    pub fn map(self, weights: &[f32], node_type: usize, map: Map) -> Affine<'_> {
        let values = &weights[self.map_range(node_type, map)];
        Affine::new(values, values.len() / (self.width + 1))
    }

    pub fn kept_index(self, node_type: usize) -> usize {
        (node_type + 1) * self.per_type() - 1
    }

    pub fn turn_range(self, channel: usize, turn: Turn) -> Range<usize> {
        let length = self.width * self.width / self.heads;
        let start = self.types * self.per_type() + (2 * channel + turn as usize) * length;
        start..start + length
    }

    /// Overwrites `output` with each head of `input` times its matrix, or that matrix's transpose.
    pub fn turn(self, input: &[f32], matrices: &[f32], transposed: bool, output: &mut [f32]) {
        let size = self.width / self.heads;
        for (head, matrix) in matrices.chunks_exact(size * size).enumerate() {
            let matrix = View::new(matrix, size);
            let matrix = if transposed { matrix.t() } else { matrix };
            multiply(&mut output[head * size..], self.width, self.head(input, head), matrix);
        }
    }

    /// Adds the gradient of the matrices of [`turn`](Self::turn) to `of_matrices`.
    pub fn add_turn_gradient(self, input: &[f32], of_output: &[f32], of_matrices: &mut [f32]) {
        let size = self.width / self.heads;
        for (head, of_matrix) in of_matrices.chunks_exact_mut(size * size).enumerate() {
            multiply_add(of_matrix, size, self.head(input, head).t(), self.head(of_output, head));
        }
    }

    fn head(self, rows: &[f32], head: usize) -> View<'_> {
        let size = self.width / self.heads;
        View::new(rows, self.width).columns(head * size..(head + 1) * size)
    }
}
