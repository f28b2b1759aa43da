//! Inertia-based modularity, which rewards communities whose members have similar attributes
//! (Combe, Largeron, Géry and Egyed-Zsigmond, 2015).
//!
//! Its definition sums over all pairs of nodes. But let N nodes have attributes x, with mean g
//! and inertia I = Σ‖x − g‖². For a set of n of them let s = Σ(x − g) and
//! b = (Σ‖x − g‖²/I − n/N)/2. Then the measure is the sum over communities of ‖s‖²/(NI) + b².
//!
//! Centring would make sparse rows dense, so the sums stay raw and are centred in each product.

use rayon::prelude::*;

use super::objective::{Modularity, Objective, Sums};
use super::vector_sum::VectorSum;
use crate::features::Features;
use crate::{Error, Result};

/// Inertia below this share of the summed squares is rounding error.
const LEAST_INERTIA: f64 = 1e-12;

/// The nodes that have attributes, each with its row.
fn rows(attributes: &Features) -> impl Iterator<Item = (usize, (&[u32], &[f32]))> {
    let nodes = (0..attributes.present.len()).filter(|&node| attributes.present[node]);
    nodes.map(|node| (node, attributes.values.row(node)))
}

pub(super) fn validate(attributes: &Features, nodes: usize) -> Result<()> {
    if attributes.values.rows() != nodes || attributes.present.len() != nodes {
        return Err(Error::Input(format!("expected features for {nodes} nodes")));
    }
    match rows(attributes).find(|(_, (_, values))| !values.iter().all(|value| value.is_finite())) {
        Some((node, _)) => Err(Error::Node {
            node: node as u32,
            reason: "its features include NaN or an infinity".into(),
        }),
        None => Ok(()),
    }
}

/// The degree and attribute sums of a set of nodes.
#[derive(Clone, Debug, Default)]
pub struct AttributedSums {
    degree: f64,
    /// The nodes that have attributes.
    count: f64,
    /// Σx.
    vector: VectorSum,
    /// g·Σx.
    along_mean: f64,
    /// Σ‖x‖².
    squares: f64,
}

impl AttributedSums {
    pub(crate) fn with_degree(self, degree: f64) -> Self {
        Self { degree, ..self }
    }

    fn add_scaled(&mut self, other: &Self, factor: f64) {
        self.degree += factor * other.degree;
        self.count += factor * other.count;
        self.vector.add(&other.vector, factor);
        self.along_mean += factor * other.along_mean;
        self.squares += factor * other.squares;
    }
}

impl Sums for AttributedSums {
    fn add(&mut self, other: &Self) {
        self.add_scaled(other, 1.0);
    }

    fn remove(&mut self, other: &Self) {
        self.add_scaled(other, -1.0);
    }

    fn size(&self) -> usize {
        1 + self.vector.len()
    }
}

/// Modularity plus a multiple of inertia-based modularity.
#[derive(Clone, Debug)]
pub struct Attributed {
    modularity: Modularity,
    /// Turns a product of attribute sums into a gain.
    scale: f64,
    columns: usize,
    mean: VectorSum,
    mean_square: f64,
    count: f64,
    /// 0 if the attributes do not vary, and then they count for nothing.
    inertia: f64,
}

impl Attributed {
    /// The objective on a graph whose edges weigh `total_weight` together.
    pub fn new(
        attributes: &Features,
        total_weight: f64,
        resolution: f64,
        attribute_weight: f64,
    ) -> Self {
        let mut mean = vec![0.0; attributes.values.columns];
        let (mut count, mut squares) = (0.0_f64, 0.0);
        for (_, (indices, values)) in rows(attributes) {
            count += 1.0;
            squares += sum_of_squares(values);
            for (&index, &value) in indices.iter().zip(values) {
                mean[index as usize] += f64::from(value);
            }
        }
        Self::from_totals(mean, count, squares).on(total_weight, resolution, attribute_weight)
    }

    /// Inertia alone, for edges of weight 1 together, from Σx, the count and Σ‖x‖² of all nodes.
    pub(crate) fn from_totals(mut total: Vec<f64>, count: f64, squares: f64) -> Self {
        let columns = total.len();
        total.iter_mut().for_each(|sum| *sum /= count.max(1.0));
        let mean = VectorSum::Dense(total);
        let mean_square = mean.dot(&mean);
        let inertia = squares - count * mean_square;
        Self {
            modularity: Modularity::new(1.0, 0.0),
            scale: 2.0,
            columns,
            mean,
            mean_square,
            count,
            inertia: if inertia > LEAST_INERTIA * squares { inertia } else { 0.0 },
        }
    }

    /// The same attributes on a graph whose edges weigh `total_weight` together.
    pub(crate) fn on(self, total_weight: f64, resolution: f64, attribute_weight: f64) -> Self {
        let modularity = Modularity::new(total_weight, resolution);
        Self { modularity, scale: 2.0 * total_weight * attribute_weight, ..self }
    }

    /// The sums of each node alone.
    pub fn node_sums(&self, attributes: &Features, degrees: &[f64]) -> Vec<AttributedSums> {
        let sums = |(node, &degree): (usize, &f64)| {
            let row = attributes.present[node].then(|| attributes.values.row(node));
            row.map(|row| self.row_sums(row)).unwrap_or_default().with_degree(degree)
        };
        degrees.par_iter().enumerate().map(sums).collect()
    }

    pub(super) fn row_sums(&self, (indices, values): (&[u32], &[f32])) -> AttributedSums {
        let entries = indices.iter().zip(values).map(|(&index, &value)| (index, value.into()));
        self.sums(1.0, sum_of_squares(values), entries)
    }

    /// The sums of `count` nodes without edges, from their Σ‖x‖² and the entries of their Σx.
    pub(crate) fn sums(
        &self,
        count: f64,
        squares: f64,
        entries: impl ExactSizeIterator<Item = (u32, f64)>,
    ) -> AttributedSums {
        let vector = VectorSum::new(self.columns, entries);
        AttributedSums { degree: 0.0, count, along_mean: vector.dot(&self.mean), vector, squares }
    }

    /// The inertia-based modularity of whole communities, without the attribute weight.
    pub fn inertia(&self, communities: &[AttributedSums]) -> f64 {
        communities.iter().fold(0.0, |total, sums| total + self.product(sums, sums))
    }

    /// s·s′/(NI) + b b′.
    fn product(&self, first: &AttributedSums, second: &AttributedSums) -> f64 {
        if self.inertia == 0.0 {
            return 0.0;
        }
        self.similarity(first, second) / self.count.powi(2)
            + self.excess(first) * self.excess(second)
    }

    /// s·s′ over the mean of ‖x − g‖².
    pub(super) fn similarity(&self, first: &AttributedSums, second: &AttributedSums) -> f64 {
        let centred = first.vector.dot(&second.vector)
            - second.count * first.along_mean
            - first.count * second.along_mean
            + first.count * second.count * self.mean_square;
        if self.inertia > 0.0 { centred * self.count / self.inertia } else { 0.0 }
    }

    /// b: half of how far a set's share of the inertia exceeds its share of the nodes.
    fn excess(&self, sums: &AttributedSums) -> f64 {
        let spread = sums.squares - 2.0 * sums.along_mean + sums.count * self.mean_square;
        (spread / self.inertia - sums.count / self.count) / 2.0
    }
}

impl Objective for Attributed {
    type Sums = AttributedSums;

    fn affinity(&self, first: &AttributedSums, second: &AttributedSums) -> f64 {
        self.modularity.affinity(&first.degree, &second.degree)
            + self.scale * self.product(first, second)
    }
}

fn sum_of_squares(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum()
}
