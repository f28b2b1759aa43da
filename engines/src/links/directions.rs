//! Vectors kept for their cosines alone, at a byte a number.

use rayon::prelude::*;

use super::patched::Rows;
use crate::Matrix;
use crate::linalg::{CHUNK, vectorized};

const BLOCK: usize = 32;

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
            for (cosine, &other) in cosines.iter_mut().zip(others) {
                let mut lanes = [0i32; BLOCK];
                for (a, b) in own.iter().zip(table.blocks.row(other)) {
                    for at in 0..BLOCK {
                        lanes[at] += i32::from(i16::from(a[at]) * i16::from(b[at]));
                    }
                }
                let product: i32 = lanes.iter().sum();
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
        // The bits of floats that are not negative order as the floats do.
        let largest = values.iter().fold(0, |most, value| value.abs().to_bits().max(most));
        let scale = 127.0 / f32::from_bits(largest).max(1e-30);
        let mut square = 0;
        for (byte, value) in blocks.as_flattened_mut().iter_mut().zip(values) {
            // Adding 1.5 · 2²³ rounds to a whole number, which is left in the low bits.
            *byte = (value * scale + 12_582_912.0).to_bits() as i8;
            square += i32::from(*byte) * i32::from(*byte);
        }
        if square > 0 { (square as f32).sqrt().recip() } else { 0.0 }
    })
}
