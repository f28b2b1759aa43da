//! What the codes of a partition say about the costs of its vectors.

use super::index::{Partition, Word, float};
use super::search::Metric;

/// Three standard deviations of twice an error that is uniform within one step.
const MARGIN: f32 = 1.75;

/// Turns the products of a query's codes with those of one partition into costs.
#[derive(Clone, Copy)]
pub(super) struct Estimator {
    own_length: f32,
    /// The squared length of the query's offset.
    squared: f32,
    own_step: f32,
    /// What [`BIAS`](super::codes::BIAS) adds to each product.
    bias: i32,
    /// The margin for each unit of a vector's step.
    per_step: f32,
}

impl Estimator {
    #[inline(always)]
    pub fn new(own_length: f32, squared: f32, own_step: f32, bias: i32, width: usize) -> Self {
        // The last term allows for the errors of many small numbers that all round one way.
        let per_step = MARGIN * squared.sqrt() + own_step * width as f32 / 3.0;
        Self { own_length, squared, own_step, bias, per_step }
    }

    /// The least that a vector can cost if `side` is -1, and the most if it is 1.
    #[inline(always)]
    pub fn cost(self, metric: Metric, side: f32, product: i32, words: [&Word; 3]) -> f32 {
        let (length, offset, step) = (float(words[0]), float(words[1]), float(words[2]));
        let (own, product) =
            (self.own_length, (product - self.bias) as f32 * (2.0 * self.own_step));
        // The squared distance between the directions.
        let gap = self.squared * (1.0 + side * 1e-6)
            + offset * (offset + side * MARGIN * self.own_step)
            + step * (side * self.per_step - product);
        match metric {
            Metric::Cosine => gap,
            Metric::Dot => own * length * (0.5 * gap - 1.0),
            Metric::Euclidean => (own - length) * (own - length) + own * length * gap,
        }
    }

    #[inline(always)]
    pub fn floors(self, metric: Metric, partition: &Partition, products: &[i32], out: &mut [f32]) {
        let words = partition.lengths.iter().zip(partition.offsets).zip(partition.steps);
        for ((out, &product), ((length, offset), step)) in out.iter_mut().zip(products).zip(words) {
            *out = self.cost(metric, -1.0, product, [length, offset, step]);
        }
    }
}
