//! A task's view of the embedding.

use candle_core::{Device, Result, Shape, Var};
use rayon::prelude::*;

use crate::hgt::operation::Fused;
use crate::linalg::{Affine, CHUNK, exp, sum_over_tasks, vectorized};

/// `z ⊙ σ(z W + b)`, which lets each task attend to its own dimensions.
pub(super) struct Gate {
    pub width: usize,
}

impl Gate {
    /// The weights of a gate that starts with a bias for each dimension, and nothing else.
    pub fn weights(width: usize, bias: impl Fn(usize) -> f32) -> Result<Var> {
        let mut values = vec![0f32; width * width];
        values.extend((0..width).map(bias));
        Var::from_vec(values, (width + 1, width), &Device::Cpu)
    }

    /// Overwrites `openings` with `σ(z W + b)`.
    fn open(&self, rows: &[f32], weights: &[f32], openings: &mut [f32]) {
        Affine::new(weights, self.width).apply(rows, openings);
        vectorized!(|_| {
            for opening in openings.iter_mut() {
                *opening = 1.0 / (1.0 + exp((-*opening).min(30.0)));
            }
        });
    }
}

impl Fused for Gate {
    type Saved = ();
    const NAME: &'static str = "task-gate";

    fn forward(&self, rows: &[f32], weights: &[f32]) -> (Vec<f32>, Shape, ()) {
        let (mut output, piece) = (vec![0.0; rows.len()], CHUNK * self.width);
        output.par_chunks_mut(piece).zip(rows.par_chunks(piece)).for_each(|(output, rows)| {
            self.open(rows, weights, output);
            output.iter_mut().zip(rows).for_each(|(opening, value)| *opening *= value);
        });
        (output, (rows.len() / self.width, self.width).into(), ())
    }

    fn backward(
        &self,
        rows: &[f32],
        weights: &[f32],
        _: &(),
        of_output: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let (mut of_rows, piece) = (vec![0.0; rows.len()], CHUNK * self.width);
        let map = Affine::new(weights, self.width);
        let tasks = of_rows.chunks_mut(piece).zip(rows.chunks(piece).zip(of_output.chunks(piece)));
        let of_weights = sum_over_tasks(tasks.collect(), weights.len(), |task, of_weights| {
            let (of_rows, (rows, of_output)) = task;
            self.open(rows, weights, of_rows);
            let of_image =
                of_rows.iter_mut().zip(rows).zip(of_output).map(|((entry, value), gradient)| {
                    let opening = *entry;
                    *entry = gradient * opening;
                    *entry * value * (1.0 - opening)
                });
            let of_image: Vec<f32> = of_image.collect();
            map.add_input_gradient(&of_image, of_rows);
            map.add_gradient(rows, &of_image, of_weights);
        });
        (of_rows, of_weights)
    }
}
