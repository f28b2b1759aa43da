//! The losses that tie an embedding to fixed vectors.

use candle_core::Shape;
use rayon::prelude::*;

use super::Preset;
use super::margin::inverse_length;
use crate::hgt::operation::Fused;
use crate::linalg::{CHUNK, axpy, dot, vectorized};
use crate::points::squared_distance;

/// The mean over nodes of `1 − cos(vector, target)`, or for the paper of the squared distance.
/// The targets are constants: the centres of the nodes' clusters, or the network's input.
pub(super) struct PullLoss {
    pub width: usize,
    pub preset: Preset,
}

impl Fused for PullLoss {
    type Saved = ();
    const NAME: &'static str = "pull-loss";

    fn forward(&self, vectors: &[f32], targets: &[f32]) -> (Vec<f32>, Shape, ()) {
        let (width, piece) = (self.width, CHUNK * self.width);
        let sums =
            vectors.par_chunks(piece).zip(targets.par_chunks(piece)).map(|(vectors, targets)| {
                if self.preset == Preset::Paper {
                    return squared_distance(vectors, targets);
                }
                let mut sum = 0.0;
                vectorized!(|simd| {
                    for (vector, target) in
                        vectors.chunks_exact(width).zip(targets.chunks_exact(width))
                    {
                        let scale = inverse_length(simd, vector) * inverse_length(simd, target);
                        sum += 1.0 - dot(simd, vector, target) * scale;
                    }
                });
                sum
            });
        let loss = sums.collect::<Vec<f32>>().iter().sum::<f32>() / (vectors.len() / width) as f32;
        (vec![loss], ().into(), ())
    }

    fn backward(
        &self,
        vectors: &[f32],
        targets: &[f32],
        _: &(),
        of_loss: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let width = self.width;
        let factor = of_loss[0] / (vectors.len() / width) as f32;
        let mut of_vectors = vec![0.0; vectors.len()];
        let pairs = vectors.par_chunks(width).zip(targets.par_chunks(width));
        of_vectors.par_chunks_mut(width).zip(pairs).with_min_len(CHUNK).for_each(
            |(gradient, (vector, target))| {
                vectorized!(|simd| {
                    let (pull, shrink) = match self.preset {
                        Preset::Paper => (2.0 * factor, 1.0),
                        Preset::Tuned => {
                            let scale = inverse_length(simd, vector);
                            let pull = factor * scale * inverse_length(simd, target);
                            (pull, dot(simd, vector, target) * scale * scale)
                        }
                    };
                    axpy(simd, gradient, -pull, target);
                    axpy(simd, gradient, pull * shrink, vector);
                });
            },
        );
        (of_vectors, Vec::new())
    }
}
