//! Embeddings with no training: features, averaged over ever wider neighbourhoods.
//!
//! Each node starts from its features, reduced by a truncated singular value decomposition. Where
//! they cannot fill the embedding, or there are none, the graph's leading eigenvectors do. A round
//! multiplies these vectors by `(I + S) / 2`, with `S` the normalised adjacency. The result is
//! their principal components, with rows of length 1.
//!
//! Too few rounds leave noise and too many blur the communities. The number taken is the one that
//! best predicts some edges that were hidden for the purpose.

mod rounds;
mod smoother;
mod start;

use crate::error::within;
use crate::features::Features;
use crate::linalg::{Components, normalize_rows, principal_components};
use crate::{Adjacency, Graph, Matrix, Monitor, Progress, Result};
use smoother::Smoother;
use start::Start;

const MOST_DIMENSIONS: usize = 1024;
const MOST_ROUNDS: usize = 1000;

/// The settings of [`embed`].
#[derive(Clone, Debug)]
pub struct Options {
    /// The length of each vector.
    pub dim: usize,
    /// The number of rounds, or `None` to choose it from the graph.
    pub rounds: Option<usize>,
    /// Decides every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { dim: 64, rounds: None, seed: 0 }
    }
}

/// The result of [`embed`].
#[derive(Clone, Debug)]
pub struct Propagated {
    /// A row per node.
    pub embedding: Matrix,
    /// The number of rounds that were taken.
    pub rounds: usize,
}

/// Embeds every node. Types, directions and times are ignored.
pub fn embed(
    graph: &Graph,
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Propagated> {
    let (fitted, embedding) = Propagation::fit(&Adjacency::new(graph), features, options, monitor)?;
    Ok(Propagated { embedding, rounds: fitted.rounds })
}

/// What was chosen for one graph, so that another can be embedded in the same space.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Propagation {
    start: Start,
    rounds: usize,
    components: Components,
    pub dim: usize,
}

impl Propagation {
    pub fn fit(
        adjacency: &Adjacency,
        features: Option<&Features>,
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<(Self, Matrix)> {
        let Options { dim, rounds, seed } = *options;
        within("dim", dim, 1..=MOST_DIMENSIONS)?;
        within("rounds", rounds.unwrap_or(0), 0..=MOST_ROUNDS)?;
        start::validate(features, adjacency.node_count())?;
        let report = |done| {
            monitor.report(Progress { phase: "propagating", done, total: 2, loss: None });
        };
        report(0);
        let rounds = match rounds {
            Some(rounds) => rounds,
            None => rounds::choose(adjacency, features, options, monitor)?,
        };
        report(1);
        let (start, vectors) = Start::fit(adjacency, features, dim, seed, monitor)?;
        let mut vectors = Smoother::new(adjacency, 0.0).repeat(vectors, rounds, monitor)?;
        normalize_rows(&mut vectors);
        let components = principal_components(&vectors, dim)?;
        let embedding = project(&components, &vectors, dim);
        report(2);
        Ok((Self { start, rounds, components, dim }, embedding))
    }

    /// Embeds another graph. `seen` has each node's index in the fitted graph, if it was there.
    pub fn apply(
        &self,
        adjacency: &Adjacency,
        features: Option<&Features>,
        seen: &[Option<u32>],
        monitor: &dyn Monitor,
    ) -> Result<Matrix> {
        let vectors = self.start.vectors(adjacency.node_count(), features, seen)?;
        let mut vectors = Smoother::new(adjacency, 0.0).repeat(vectors, self.rounds, monitor)?;
        normalize_rows(&mut vectors);
        Ok(project(&self.components, &vectors, self.dim))
    }
}

/// The leading components of each row, padded with zeros to `dim` and scaled to length 1.
fn project(components: &Components, vectors: &Matrix, dim: usize) -> Matrix {
    let projected = components.project(vectors);
    let mut embedding = Matrix::zeros(vectors.rows, dim);
    for row in 0..vectors.rows {
        embedding.row_mut(row)[..projected.columns].copy_from_slice(projected.row(row));
    }
    normalize_rows(&mut embedding);
    embedding
}
