//! Logistic regression on the element-wise product of two nodes' vectors.

use super::directions::Directions;
use super::examples::examples;
use super::patched::Rows;
use super::suggestions::Suggestions;
use super::{Candidates, Revision, Scorer};
use crate::linalg::{dot, vectorized};
use crate::logistic::Logistic;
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

/// What a [`Model`] has learned besides the vectors.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Rule {
    regression: Logistic,
    normalize: bool,
    degrees: bool,
}

/// Scores a pair as `σ(θ · (z_a ⊙ z_b) + b)`, the same in both directions.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    vectors: Rows<f32>,
    rule: Rule,
}

impl Model {
    /// Learns to tell the edge type's links from non-links by an embedding with a row per node.
    pub fn fit(
        embedding: Matrix,
        candidates: &Candidates,
        &Options { normalize, degrees, seed }: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let weights = vec![0.0; embedding.columns + usize::from(degrees)];
        let rule = Rule { regression: Logistic { weights, bias: 0.0 }, normalize, degrees };
        let mut model = Self::new(rule, &embedding, candidates)?;
        model.refit(candidates, seed, monitor)?;
        Ok(model)
    }

    /// Learns θ again from the present vectors.
    pub(super) fn refit(
        &mut self,
        candidates: &Candidates,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let examples = examples(candidates, MOST_ENTRIES / self.dim(), seed);
        let mut products = Matrix { rows: examples.len(), columns: self.dim(), values: Vec::new() };
        for example in &examples {
            let [a, b] = [example.source, example.target].map(|node| self.vector(node));
            products.values.extend(a.iter().zip(b).map(|(a, b)| a * b));
        }
        let labels: Vec<bool> = examples.iter().map(|example| example.is_link).collect();
        self.rule.regression = Logistic::fit(&products, &labels, PENALTY, monitor)?;
        Ok(())
    }

    fn new(rule: Rule, embedding: &Matrix, candidates: &Candidates) -> Result<Self> {
        let (dim, width) = (embedding.columns, rule.regression.weights.len());
        if dim == 0 || embedding.rows != candidates.node_count() {
            return Err(Error::Input("the embedding must have a vector for every node".into()));
        }
        if dim + usize::from(rule.degrees) != width {
            return Err(Error::Input("the vectors are not as long as those of the model".into()));
        }
        if let Some(at) = embedding.values.iter().position(|value| !value.is_finite()) {
            let reason = "its vector is not finite".into();
            return Err(Error::Node { node: (at / dim) as u32, reason });
        }
        let mut model = Self { vectors: Rows::new(vec![0.0; embedding.rows * width], width), rule };
        (0..embedding.rows)
            .for_each(|node| model.set(node as u32, embedding.row(node), candidates));
        Ok(model)
    }

    /// Gives a node another vector of the embedding.
    pub(super) fn set(&mut self, node: u32, vector: &[f32], candidates: &Candidates) {
        let mut row = vec![0.0; self.dim()];
        let (own, degree) = row.split_at_mut(vector.len());
        let length = || vectorized!(|simd| dot(simd, vector, vector)).sqrt().max(1e-15);
        let scale = if self.rule.normalize { length().recip() } else { 1.0 };
        own.iter_mut().zip(vector).for_each(|(own, value)| *own = value * scale);
        degree.fill((candidates.adjacency.degree(node) as f32).ln_1p());
        self.vectors.set(node, &row);
    }

    /// The model for [revised](Candidates::revised) candidates, whose suggestions it renews.
    pub fn revised(&self, candidates: &mut Candidates, revisions: &[Revision]) -> Self {
        let mut new = self.clone();
        for Revision { node, vector, .. } in revisions {
            new.set(*node, vector, candidates);
            candidates.suggestions.iter_mut().for_each(|it| it.directions.set(*node, vector));
        }
        new
    }

    /// Adds the nodes with the nearest vectors, and the busiest, to each node's candidates.
    pub fn suggest(&self, candidates: &mut Candidates) -> Result<()> {
        let columns = self.dim() - usize::from(self.rule.degrees);
        let rows = candidates.node_count();
        let values = (0..rows as u32).flat_map(|node| &self.vector(node)[..columns]);
        let directions =
            Directions::new(&Matrix { rows, columns, values: values.copied().collect() });
        let degree = |node| candidates.adjacency.degree(node) as f32;
        candidates.suggestions = Some(Suggestions::new(candidates, directions, degree)?);
        Ok(())
    }

    /// The model less its vectors, to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(&self.rule)
    }

    /// The model that [`to_bytes`](Self::to_bytes) stored, with the vectors of a graph's nodes.
    /// A node with a vector of zeros is unrelated to all others.
    pub fn from_bytes(bytes: &[u8], embedding: &Matrix, candidates: &Candidates) -> Result<Self> {
        Self::new(archive::from_bytes(bytes)?, embedding, candidates)
    }

    fn dim(&self) -> usize {
        self.vectors.width
    }

    #[inline(always)]
    fn vector(&self, node: u32) -> &[f32] {
        self.vectors.row(node)
    }
}

impl Scorer for Model {
    fn score(&self, source: u32, targets: &[u32], log_odds: &mut [f32]) {
        let Logistic { weights, bias } = &self.rule.regression;
        let query: Vec<f32> = self.vector(source).iter().zip(weights).map(|(z, w)| z * w).collect();
        vectorized!(|simd| {
            for (log_odds, &target) in log_odds.iter_mut().zip(targets) {
                *log_odds = dot(simd, &query, self.vector(target)) + bias;
            }
        });
    }

    fn score_sources(&self, target: u32, sources: &[u32], log_odds: &mut [f32]) {
        self.score(target, sources, log_odds);
    }
}
