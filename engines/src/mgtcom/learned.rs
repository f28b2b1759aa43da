//! Adam for the learned rows. A step touches only those of its sample.

use rayon::prelude::*;

use crate::Matrix;
use crate::linalg::{CHUNK, vectorized};

const DECAYS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;

pub(super) struct RowAdam {
    /// The running means of the gradient and of its square.
    moments: [Vec<f32>; 2],
    /// How many steps each row has taken.
    steps: Vec<i32>,
}

impl RowAdam {
    pub fn new(rows: &Matrix) -> Self {
        Self { moments: [(); 2].map(|()| vec![0.0; rows.values.len()]), steps: vec![0; rows.rows] }
    }

    /// `gradients` has a row for each of the `touched` rows, which ascend.
    pub fn step(&mut self, rows: &mut Matrix, touched: &[usize], gradients: &Matrix, rate: f32) {
        let (width, [means, squares]) = (rows.columns, &mut self.moments);
        let piece = CHUNK * width;
        let moments = means.par_chunks_mut(piece).zip(squares.par_chunks_mut(piece));
        let chunks = rows.values.par_chunks_mut(piece).zip(moments);
        let chunks = chunks.zip(self.steps.par_chunks_mut(CHUNK)).enumerate();
        chunks.for_each(|(chunk, ((values, (means, squares)), steps))| {
            let before = |chunk| touched.partition_point(|&row| row < chunk * CHUNK);
            let places = before(chunk)..before(chunk + 1);
            for (place, row) in places.clone().zip(touched[places].iter().map(|row| row % CHUNK)) {
                steps[row] += 1;
                let [first, second] = DECAYS.map(|decay| (1.0 - decay.powi(steps[row])).recip());
                let moments = means[row * width..].iter_mut().zip(&mut squares[row * width..]);
                let entries = values[row * width..].iter_mut().zip(moments);
                vectorized!(|_| {
                    for ((value, (mean, square)), slope) in entries.zip(gradients.row(place)) {
                        *mean += (1.0 - DECAYS[0]) * (slope - *mean);
                        *square += (1.0 - DECAYS[1]) * (slope * slope - *square);
                        *value -= rate * *mean * first / ((*square * second).sqrt() + EPSILON);
                    }
                });
            }
        });
    }
}
