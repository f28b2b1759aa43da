//! Embeddings with no training: features, averaged over ever wider neighbourhoods.
//!
//! Each node starts from its features, reduced by a truncated singular value decomposition and
//! centred within its type. Where they are few, missing or unrelated to the edges, the graph's
//! leading eigenvectors join them. A round mixes each node's vector with the mean of its neighbours' and
//! with its start, then scales it to length 1. The result is the principal
//! components of the last round, again with rows of length 1.
//!
//! Mixing the start back in makes the rounds converge instead of blurring everything. More rounds
//! take less of it and so reach further, which suits nodes that say little by themselves: their
//! number is chosen on hidden edges. Scaling lets a hub, whose mean is short, say as much to
//! its neighbours as any node does.

mod agreement;
mod depth;
mod diffusion;
mod places;
mod smoother;
mod start;

use crate::error::within;
use crate::features::Features;
use crate::linalg::{Components, closest_rotation, normalize_rows, principal_components, product};
use crate::{Adjacency, Graph, Matrix, Monitor, Progress, Result, archive};
use diffusion::diffuse;
use smoother::Smoother;
use start::Start;
pub(crate) use start::validate;

pub(crate) const MOST_DIMENSIONS: usize = 1024;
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
    /// What embeds other graphs in the same space.
    pub model: Model,
}

/// Embeds every node. Directions and times are ignored.
pub fn embed(
    graph: &Graph,
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Propagated> {
    let Options { dim, rounds, seed } = *options;
    within("dim", dim, 1..=MOST_DIMENSIONS)?;
    within("rounds", rounds.unwrap_or(0), 0..=MOST_ROUNDS)?;
    validate(features, graph.node_count(), None)?;
    let report = |done| {
        monitor.report(Progress { phase: "propagating", done, total: 2, loss: None });
    };
    report(0);
    let adjacency = tempered(graph);
    let (start, vectors) = Start::fit(graph, &adjacency, features, dim, seed, monitor)?;
    report(1);
    let rounds = rounds.map_or_else(|| depth::choose(&adjacency, &vectors, seed, monitor), Ok)?;
    let vectors = diffuse(&adjacency, &vectors, rounds, monitor)?;
    let model = Model { start, rounds, components: principal_components(&vectors, dim)?, dim };
    report(2);
    Ok(Propagated { embedding: model.project(&vectors), model })
}

/// What was fitted to one graph, so that another can be embedded in the same space.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Model {
    start: Start,
    rounds: usize,
    components: Components,
    dim: usize,
}

impl Model {
    /// The length of each vector.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// How many edges away a node can affect another's vector.
    pub fn hops(&self) -> usize {
        self.rounds
    }

    /// Embeds every node of a graph.
    ///
    /// The features must come from the encoder that made those of the fit. `seen` has each node's
    /// index in the fitted graph, if it was there, and may be cut short.
    pub fn embed(
        &self,
        graph: &Graph,
        features: Option<&Features>,
        seen: &[Option<u32>],
        monitor: &dyn Monitor,
    ) -> Result<Matrix> {
        let adjacency = tempered(graph);
        let start = self.start.vectors(graph, &adjacency, features, seen)?;
        Ok(self.project(&diffuse(&adjacency, &start, self.rounds, monitor)?))
    }

    /// The model as bytes to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        archive::from_bytes(bytes)
    }

    /// The leading components of each row, padded with zeros to `dim` and scaled to length 1.
    fn project(&self, vectors: &Matrix) -> Matrix {
        let mut embedding = self.components.project(vectors).widened(self.dim);
        normalize_rows(&mut embedding);
        embedding
    }
}

impl Propagated {
    /// Turns the space so that the vectors come as near as they can to `earlier`, which another
    /// fit gave the same nodes.
    pub(crate) fn align(&mut self, earlier: &Matrix) -> Result<()> {
        let rotation = closest_rotation(&self.embedding, earlier)?;
        let axes = &mut self.model.components.axes;
        *axes = product(std::mem::take(axes).widened(self.model.dim).view(), rotation.view());
        self.embedding = product(self.embedding.view(), rotation.view());
        Ok(())
    }
}

/// The adjacency with the root of each weight, so that a few busy pairs do not drown the rest.
fn tempered(graph: &Graph) -> Adjacency {
    let adjacency = Adjacency::new(graph);
    if !adjacency.is_weighted() {
        return adjacency;
    }
    let edges = (0..adjacency.node_count() as u32).flat_map(|node| adjacency.edges(node));
    let roots = edges.map(|(_, weight)| weight.sqrt()).collect();
    adjacency.with_weights(roots)
}
