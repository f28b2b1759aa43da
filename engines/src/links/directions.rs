//! Vectors kept for their cosines alone, at a byte a number.

use rayon::prelude::*;

use crate::Matrix;
use crate::linalg::{CHUNK, vectorized};

const BLOCK: usize = 32;

/// A direction for each node. Products are whole numbers, so a cosine is the same from either end.
pub(super) struct Directions {
    blocks_per_row: usize,
    blocks: Vec<[i8; BLOCK]>,
    /// One over each row's length, or 0 for a row of zeros.
    scales: Vec<f32>,
}

impl Directions {
    pub fn new(vectors: &Matrix) -> Self {
        let blocks_per_row = vectors.columns.div_ceil(BLOCK).max(1);
        let mut blocks = vec![[0; BLOCK]; vectors.rows * blocks_per_row];
        let rows = blocks.par_chunks_mut(blocks_per_row).enumerate().with_min_len(CHUNK);
        let scales = rows.map(|(row, blocks)| {
            vectorized!(|_| {
                let (values, bytes) = (vectors.row(row), blocks.as_flattened_mut());
                // The bits of floats that are not negative order as the floats do.
                let largest = values.iter().fold(0, |most, value| value.abs().to_bits().max(most));
                let scale = 127.0 / f32::from_bits(largest).max(1e-30);
                let mut square = 0;
                for (byte, value) in bytes.iter_mut().zip(values) {
                    // Adding 1.5 · 2²³ rounds to a whole number, which is left in the low bits.
                    *byte = (value * scale + 12_582_912.0).to_bits() as i8;
                    square += i32::from(*byte) * i32::from(*byte);
                }
                if square > 0 { (square as f32).sqrt().recip() } else { 0.0 }
            })
        });
        Self { scales: scales.collect(), blocks_per_row, blocks }
    }

    pub fn is_zero(&self, node: u32) -> bool {
        self.scales[node as usize] == 0.0
    }

    /// The cosine of a node's direction with that of each of `others` in a table of equal width.
    pub fn cosines(&self, node: u32, table: &Self, others: &[u32], cosines: &mut [f32]) {
        let (own, scale) = (self.row(node), self.scales[node as usize]);
        vectorized!(|_| {
            for (cosine, &other) in cosines.iter_mut().zip(others) {
                let mut lanes = [0i32; BLOCK];
                for (a, b) in own.iter().zip(table.row(other)) {
                    for at in 0..BLOCK {
                        lanes[at] += i32::from(i16::from(a[at]) * i16::from(b[at]));
                    }
                }
                let product: i32 = lanes.iter().sum();
                *cosine = product as f32 * (scale * table.scales[other as usize]);
            }
        });
    }

    /// The vectors of some nodes, of length 1 or 0.
    pub fn to_matrix(&self, nodes: &[u32]) -> Matrix {
        let mut matrix = Matrix::zeros(nodes.len(), self.blocks_per_row * BLOCK);
        for (values, &node) in matrix.values.chunks_exact_mut(matrix.columns).zip(nodes) {
            let (bytes, scale) = (self.row(node).as_flattened(), self.scales[node as usize]);
            values
                .iter_mut()
                .zip(bytes)
                .for_each(|(value, &byte)| *value = f32::from(byte) * scale);
        }
        matrix
    }

    #[inline(always)]
    fn row(&self, node: u32) -> &[[i8; BLOCK]] {
        &self.blocks[node as usize * self.blocks_per_row..][..self.blocks_per_row]
    }
}
