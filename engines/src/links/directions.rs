//! Vectors kept for their cosines alone, at a byte a number.

use rayon::prelude::*;

use super::patched::Rows;
use crate::Matrix;
use crate::linalg::{CHUNK, prefetch, quantize, vectorized};

const BLOCK: usize = 32;
/// How far ahead of their use scattered rows are fetched.
const ROWS_AHEAD: usize = 12;

/// A direction for each node. Products are whole numbers, so a cosine is the same from either end.
#[derive(Clone)]
pub(super) struct Directions {
    blocks: Rows<[i8; BLOCK]>,
    /// One over each row's length, or 0 for a row of zeros.
    scales: Rows<f32>,
}

impl Directions {
    pub fn new(vectors: &Matrix) -> Self {
        let blocks_per_row = vectors.columns.div_ceil(BLOCK).max(1);
        let mut blocks = vec![[0; BLOCK]; vectors.rows * blocks_per_row];
        let rows = blocks.par_chunks_mut(blocks_per_row).enumerate().with_min_len(CHUNK);
        let scales = rows.map(|(row, blocks)| round(vectors.row(row), blocks)).collect();
        Self { blocks: Rows::new(blocks, blocks_per_row), scales: Rows::new(scales, 1) }
    }

    pub fn set(&mut self, node: u32, vector: &[f32]) {
        let mut blocks = vec![[0; BLOCK]; self.blocks.width];
        self.scales.set(node, &[round(vector, &mut blocks)]);
        self.blocks.set(node, &blocks);
    }

    pub fn is_zero(&self, node: u32) -> bool {
        *self.scales.get(node) == 0.0
    }

    /// The sum of some nodes' vectors, each of length 1 or 0.
    pub fn sum(&self, nodes: impl Iterator<Item = u32>) -> Vec<f32> {
        let mut sum = vec![0.0; self.blocks.width * BLOCK];
        for node in nodes {
            sum.iter_mut().zip(self.unit(node)).for_each(|(sum, value)| *sum += value);
        }
        sum
    }

    /// The cosine of a node's direction with that of each of `others` in a table of equal width.
    pub fn cosines(&self, node: u32, table: &Self, others: &[u32], cosines: &mut [f32]) {
        let (own, scale) = (self.blocks.row(node), self.scales.get(node));
        vectorized!(|_| {
            for (at, (cosine, &other)) in cosines.iter_mut().zip(others).enumerate() {
                if let Some(&later) = others.get(at + ROWS_AHEAD) {
                    prefetch(table.blocks.row(later));
                    prefetch(table.scales.row(later));
                }
                let product = product(own, table.blocks.row(other));
                *cosine = product as f32 * (scale * table.scales.get(other));
            }
        });
    }

    /// The vectors of some nodes, of length 1 or 0.
    pub fn to_matrix(&self, nodes: &[u32]) -> Matrix {
        let mut matrix = Matrix::zeros(nodes.len(), self.blocks.width * BLOCK);
        for (values, &node) in matrix.values.chunks_exact_mut(matrix.columns).zip(nodes) {
            values.iter_mut().zip(self.unit(node)).for_each(|(value, unit)| *value = unit);
        }
        matrix
    }

    #[inline(always)]
    fn unit(&self, node: u32) -> impl Iterator<Item = f32> {
        let scale = *self.scales.get(node);
        self.blocks.row(node).as_flattened().iter().map(move |&byte| f32::from(byte) * scale)
    }
}

/// Writes a vector as bytes, and gives one over their length.
fn round(values: &[f32], blocks: &mut [[i8; BLOCK]]) -> f32 {
    vectorized!(|_| {
        quantize(values, 127.0, bytemuck::cast_slice_mut(blocks));
        let square = product(blocks, blocks);
        if square > 0 { (square as f32).sqrt().recip() } else { 0.0 }
    })
}

#[inline(always)]
fn product(first: &[[i8; BLOCK]], second: &[[i8; BLOCK]]) -> i32 {
    let mut lanes = [0i32; BLOCK];
    for (a, b) in first.iter().zip(second) {
        for at in 0..BLOCK {
            lanes[at] += i32::from(i16::from(a[at]) * i16::from(b[at]));
        }
    }
    lanes.iter().sum()
}
