//! The max-margin loss, as one operation that never gathers the rows it compares.

use candle_core::Shape;
use rayon::prelude::*;

use super::Preset;
use super::contexts::Contexts;
use crate::grouped::Grouped;
use crate::hgt::operation::Fused;
use crate::linalg::{CHUNK, Simd, axpy, dot, vectorized};

/// One over a vector's length, with a limit that bounds the gradient of its cosines.
#[inline(always)]
pub(super) fn inverse_length<S: Simd>(simd: S, vector: &[f32]) -> f32 {
    dot(simd, vector, vector).sqrt().max(1e-3).recip()
}

/// The mean, over queries and their random nodes, of `max(0, margin + cos(query, random node) −
/// mean cos(query, context))`. Its one weight is the margin.
///
/// The paper's takes inner products for cosines. Its formula takes the worst random node, but its
/// text and code take the mean, and with the worst the vectors collapse if communities are few.
pub(super) struct MarginLoss {
    pub preset: Preset,
    pub contexts: Contexts,
    pub width: usize,
}

pub(super) struct Comparisons {
    /// One over the length of each node's vector.
    scales: Vec<f32>,
    /// For each entry of the contexts, the slope of its row's loss in its cosine to the query.
    /// In the place of the query itself stands the slope in the margin.
    slopes: Vec<f32>,
}

impl MarginLoss {
    fn row_count(&self) -> f32 {
        (self.contexts.nodes.len() / self.contexts.row_length()).max(1) as f32
    }

    /// The summed loss of some rows.
    fn compare(
        &self,
        vectors: &[f32],
        scales: &[f32],
        margin: f32,
        rows: &[u32],
        slopes: &mut [f32],
    ) -> f32 {
        let (&Contexts { positives, negatives, .. }, width) = (&self.contexts, self.width);
        let (length, share) = (self.contexts.row_length(), 1.0 / negatives as f32);
        let vector = |node: u32| &vectors[node as usize * width..][..width];
        let mut loss = 0.0;
        for (row, slopes) in rows.chunks_exact(length).zip(slopes.chunks_exact_mut(length)) {
            let (query, scale) = (vector(row[0]), scales[row[0] as usize]);
            let cosines = &mut slopes[1..];
            vectorized!(|simd| {
                for (cosine, &node) in cosines.iter_mut().zip(&row[1..]) {
                    *cosine = dot(simd, query, vector(node)) * scale * scales[node as usize];
                }
            });
            let (near, far) = cosines.split_at_mut(positives);
            let limit = near.iter().sum::<f32>() / positives as f32 - margin;
            for cosine in far.iter_mut() {
                loss += (*cosine - limit).max(0.0) * share;
                *cosine = if *cosine > limit { share } else { 0.0 };
            }
            let violated: f32 = far.iter().sum();
            near.fill(-violated / positives as f32);
            slopes[0] = violated;
        }
        loss
    }
}

impl Fused for MarginLoss {
    type Saved = Comparisons;
    const NAME: &'static str = "margin-loss";

    fn forward(&self, vectors: &[f32], margin: &[f32]) -> (Vec<f32>, Shape, Comparisons) {
        let rows = vectors.par_chunks(self.width).with_min_len(CHUNK);
        let scales: Vec<f32> = match self.preset {
            Preset::Tuned => {
                rows.map(|row| vectorized!(|simd| inverse_length(simd, row))).collect()
            }
            Preset::Paper => vec![1.0; rows.len()],
        };
        let mut slopes = vec![0.0; self.contexts.nodes.len()];
        let piece = CHUNK * self.contexts.row_length();
        let pieces = self.contexts.nodes.par_chunks(piece).zip(slopes.par_chunks_mut(piece));
        let losses =
            pieces.map(|(rows, slopes)| self.compare(vectors, &scales, margin[0], rows, slopes));
        let loss = losses.collect::<Vec<f32>>().iter().sum::<f32>() / self.row_count();
        (vec![loss], ().into(), Comparisons { scales, slopes })
    }

    fn backward(
        &self,
        vectors: &[f32],
        _margin: &[f32],
        Comparisons { scales, slopes }: &Comparisons,
        of_loss: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let (length, width) = (self.contexts.row_length(), self.width);
        let factor = of_loss[0] / self.row_count();
        // Sorting the pairs by node lets each thread write to its own rows, in a fixed order.
        let rows = self.contexts.nodes.chunks_exact(length).zip(slopes.chunks_exact(length));
        let pairs = rows.flat_map(|(row, slopes)| {
            let others = row.iter().zip(slopes).skip(1).filter(|&(_, &slope)| slope != 0.0);
            others.flat_map(|(&other, &slope)| {
                [(row[0] as usize, (other, slope)), (other as usize, (row[0], slope))]
            })
        });
        let partners = Grouped::new(scales.len(), pairs);

        let mut of_vectors = vec![0.0; vectors.len()];
        let vector = |node: usize| &vectors[node * width..][..width];
        of_vectors.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, rows)| {
            vectorized!(|simd| {
                for (node, gradient) in (chunk * CHUNK..).zip(rows.chunks_exact_mut(width)) {
                    let scale = scales[node];
                    for &(other, slope) in partners.group(node) {
                        let share = factor * slope * scale * scales[other as usize];
                        axpy(simd, gradient, share, vector(other as usize));
                    }
                    // A cosine does not change along the vector itself.
                    if self.preset == Preset::Tuned {
                        let along = dot(simd, gradient, vector(node)) * scale * scale;
                        axpy(simd, gradient, -along, vector(node));
                    }
                }
            });
        });
        (of_vectors, vec![factor * slopes.iter().step_by(length).sum::<f32>()])
    }
}
