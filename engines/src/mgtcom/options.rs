//! The settings of training.

use super::network::Design;
use crate::error::within;
use crate::propagate::MOST_DIMENSIONS;
use crate::{Error, Result};

/// Which network, losses and schedule are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum Preset {
    /// Ours, as [the module](super) describes it.
    Tuned,
    /// The published ones.
    Paper,
}

/// What nearness in the embedding should mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tasks {
    /// Being near in the graph.
    pub topology: bool,
    /// Being active at about the same time. It is left out where nothing has a time.
    pub time: bool,
}

impl Default for Tasks {
    fn default() -> Self {
        Self { topology: true, time: true }
    }
}

/// The settings of [`train`](super::train).
#[derive(Clone, Debug)]
pub struct Options {
    /// The network, losses and schedule. [`Options::paper`] has the settings that suit the paper's.
    pub preset: Preset,
    /// The length of each vector.
    pub dim: usize,
    /// The losses to train on.
    pub tasks: Tasks,
    /// How often each node is a query, or `None` to stop when the loss no longer falls
    /// (in the paper, after 50).
    pub epochs: Option<usize>,
    /// Decides every random choice.
    pub seed: u64,
    /// The number of transformer layers.
    pub layers: usize,
    /// The attention heads of a layer, which must divide `dim`.
    pub heads: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// By how much a query should be closer to its context than to a random node.
    pub margin: f32,
    /// The number of nodes in a context.
    pub walk_length: usize,
    /// The number of contexts of a query in an epoch.
    pub walks_per_node: usize,
    /// The length of the temporal walks that make up a ballroom context. With 1 there are no
    /// walks, and a context is contemporaries drawn uniformly.
    pub ballroom_length: usize,
    /// The queries in a step, or `None` for as many as suit the size of the graph.
    pub batch: Option<usize>,
    /// Whether a step embeds a budget sample, or `None` to do so if the graph is large.
    pub sampled: Option<bool>,
    /// The number of random nodes that each context is compared with.
    pub negatives: usize,
    /// node2vec's return parameter.
    pub p: f64,
    /// node2vec's in-out parameter.
    pub q: f64,
    /// The length of a ballroom window in the graph's unit, or `None` for a twentieth of its span.
    pub window: Option<u64>,
    /// The weight of the topology task's loss.
    pub topology_weight: f32,
    /// The weight of the time task's loss, or `None` to choose it by how much time has to do with
    /// who links. It also sets time's share of the tuned model's vectors.
    pub time_weight: Option<f32>,
    /// The weight of the loss that ties the tuned network's output to its input.
    pub drift_weight: f32,
    /// How much a node's degree counts in its tuned vector. With 0 the vectors have length 1.
    pub popularity: f32,
    /// The weight of the cluster loss, in [`train_clustered`](super::train_clustered).
    pub cluster_weight: f32,
    /// The rounds of propagation that make the tuned network's input, or `None` to choose them.
    pub rounds: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            preset: Preset::Tuned,
            dim: 64,
            tasks: Tasks::default(),
            epochs: None,
            seed: 0,
            layers: 2,
            heads: 2,
            learning_rate: 0.003,
            margin: 0.5,
            walk_length: 2,
            walks_per_node: 1,
            ballroom_length: 2,
            batch: None,
            sampled: None,
            negatives: 10,
            p: 1.0,
            q: 0.5,
            window: None,
            topology_weight: 1.0,
            time_weight: None,
            drift_weight: 1.0,
            popularity: 1.0,
            cluster_weight: 0.3,
            rounds: None,
        }
    }
}

impl Options {
    /// The published method: the paper's settings, and those of its code where it gives none.
    pub fn paper() -> Self {
        Self {
            preset: Preset::Paper,
            learning_rate: 0.02,
            margin: 0.1,
            walk_length: 10,
            walks_per_node: 10,
            ballroom_length: 10,
            batch: Some(128),
            negatives: 10,
            q: 0.5,
            time_weight: Some(1.0),
            drift_weight: 0.0,
            cluster_weight: 0.01,
            ..Self::default()
        }
    }

    pub(super) fn design(&self) -> Design {
        Design { preset: self.preset, width: self.dim, layers: self.layers, heads: self.heads }
    }

    /// For each layer, how many nodes of a type a budget sample adds per node that is wanted.
    pub(super) fn multipliers(&self) -> Vec<usize> {
        let (first, later) = match self.preset {
            Preset::Tuned => (3, 2),
            Preset::Paper => (8, 4),
        };
        (0..self.layers).map(|layer| if layer == 0 { first } else { later }).collect()
    }

    /// Checks what the walks and propagation do not check for themselves.
    pub(super) fn validate(&self) -> Result<()> {
        within("epochs", self.epochs.unwrap_or(0), 0..=1_000_000)?;
        within("dim", self.dim, 1..=MOST_DIMENSIONS)?;
        within("walks_per_node", self.walks_per_node, 1..=1000)?;
        within("ballroom_length", self.ballroom_length, 1..=1000)?;
        within("batch", self.batch.unwrap_or(1), 1..=1 << 20)?;
        within("cluster_weight", self.cluster_weight, 0.0..=1000.0)?;
        within("layers", self.layers, 1..=8)?;
        within("heads", self.heads, 1..=64)?;
        within("learning_rate", self.learning_rate, 1e-6..=1.0)?;
        within("margin", self.margin, 0.0..=2.0)?;
        within("walk_length", self.walk_length, 1..=1000)?;
        within("negatives", self.negatives, 1..=1000)?;
        within("topology_weight", self.topology_weight, 0.0..=1000.0)?;
        within("time_weight", self.time_weight.unwrap_or(0.0), 0.0..=1000.0)?;
        within("drift_weight", self.drift_weight, 0.0..=1000.0)?;
        within("popularity", self.popularity, 0.0..=3.0)?;
        let Self { dim, heads, tasks, .. } = self;
        if !dim.is_multiple_of(*heads) {
            let message = format!("`dim` ({dim}) must be a multiple of `heads` ({heads})");
            return Err(Error::Option { name: "dim", message });
        }
        if !tasks.topology && !tasks.time {
            let message = "`tasks` must hold 'topology', 'time' or both".into();
            return Err(Error::Option { name: "tasks", message });
        }
        Ok(())
    }
}
