//! Logistic regression on the element-wise product of two nodes' vectors.

use super::examples::examples;
use super::{Candidates, Scorer};
use crate::linalg::{self, dot, vectorized};
use crate::logistic::{Logistic, sigmoid};
use crate::{Error, Matrix, Monitor, Result, archive};

/// The most entries in the table of training links, which bounds the time and memory of a fit.
const MOST_ENTRIES: usize = 1 << 22;
const PENALTY: f64 = 1.0;

/// How a [`Model`] is fitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether vectors are first scaled to length 1. Otherwise the longest take the top scores.
    pub normalize: bool,
    /// Whether each vector gains the entry `ln(1 + degree)`, since busy nodes gain more links.
    pub degrees: bool,
    /// The seed of the training sample.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { normalize: true, degrees: true, seed: 0 }
    }
}

impl Options {
    /// The published method.
    pub fn paper() -> Self {
        Self { normalize: false, degrees: false, seed: 0 }
    }
}

/// Scores a pair as `σ(θ · (z_a ⊙ z_b) + b)`, the same in both directions.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Model {
    /// One vector after another.
    vectors: Vec<f32>,
    regression: Logistic,
}

impl Model {
    /// Learns to tell the edge type's links from non-links by an embedding with a row per node.
    pub fn fit(
        mut embedding: Matrix,
        candidates: &Candidates,
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let dim = embedding.columns;
        if dim == 0 || embedding.rows != candidates.node_count() {
            return Err(Error::Input("the embedding must have a vector for every node".into()));
        }
        if let Some(at) = embedding.values.iter().position(|value| !value.is_finite()) {
            let reason = "its vector is not finite".into();
            return Err(Error::Node { node: (at / dim) as u32, reason });
        }
        if options.normalize {
            linalg::normalize_rows(&mut embedding);
        }
        if options.degrees {
            embedding = with_degrees(&embedding, candidates);
        }
        let dim = embedding.columns;
        let examples = examples(candidates, MOST_ENTRIES / dim, options.seed);
        let mut products = Matrix { rows: examples.len(), columns: dim, values: Vec::new() };
        for example in &examples {
            let [a, b] = [example.source, example.target].map(|node| embedding.row(node as usize));
            products.values.extend(a.iter().zip(b).map(|(a, b)| a * b));
        }
        let labels: Vec<bool> = examples.iter().map(|example| example.is_link).collect();
        let regression = Logistic::fit(&products, &labels, PENALTY, monitor)?;
        Ok(Self { vectors: embedding.values, regression })
    }

    /// The number of nodes that the model can score.
    pub fn node_count(&self) -> usize {
        self.vectors.len() / self.dim()
    }

    /// The score of any pair, between 0 and 1.
    pub fn probability(&self, source: u32, target: u32) -> f64 {
        let mut log_odds = [0.0];
        self.score(source, &[target], &mut log_odds);
        sigmoid(log_odds[0].into())
    }

    /// The model for another graph, given each of its nodes' number in this model's graph.
    /// A node that has none scores like one that is unrelated to all others.
    pub fn renumber(&self, known: &[Option<u32>]) -> Self {
        let unknown = vec![0.0; self.dim()];
        let rows = known.iter().map(|node| node.map_or(&unknown[..], |node| self.vector(node)));
        Self { vectors: rows.collect::<Vec<_>>().concat(), regression: self.regression.clone() }
    }

    /// The model, to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(self)
    }

    /// The model that [`to_bytes`](Self::to_bytes) stored.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let model: Self = archive::from_bytes(bytes)?;
        let is_whole = model.vectors.len().checked_rem(model.dim()) == Some(0);
        if is_whole { Ok(model) } else { Err(archive::damaged()) }
    }

    fn dim(&self) -> usize {
        self.regression.weights.len()
    }

    #[inline(always)]
    fn vector(&self, node: u32) -> &[f32] {
        &self.vectors[node as usize * self.dim()..][..self.dim()]
    }
}

fn with_degrees(embedding: &Matrix, candidates: &Candidates) -> Matrix {
    let mut wider = Matrix::zeros(embedding.rows, embedding.columns + 1);
    for node in 0..embedding.rows {
        let row = wider.row_mut(node);
        row[..embedding.columns].copy_from_slice(embedding.row(node));
        row[embedding.columns] = (candidates.adjacency.degree(node as u32) as f32).ln_1p();
    }
    wider
}

impl Scorer for Model {
    fn score(&self, source: u32, targets: &[u32], log_odds: &mut [f32]) {
        let Logistic { weights, bias } = &self.regression;
        let query: Vec<f32> = self.vector(source).iter().zip(weights).map(|(z, w)| z * w).collect();
        vectorized!(|simd| {
            for (log_odds, &target) in log_odds.iter_mut().zip(targets) {
                *log_odds = dot(simd, &query, self.vector(target)) + bias;
            }
        });
    }
}
