//! The settings of training.

use crate::error::within;
use crate::{Error, Result};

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
    /// The length of each vector.
    pub dim: usize,
    /// The losses to train on.
    pub tasks: Tasks,
    /// How often each node is a query, or `None` to stop when the loss no longer falls.
    pub epochs: Option<usize>,
    /// Decides every random choice.
    pub seed: u64,
    /// The number of transformer layers.
    pub layers: usize,
    /// The attention heads of a layer, which must divide `dim`.
    pub heads: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// By how much a query's cosine to its context should exceed that to a random node.
    pub margin: f32,
    /// The number of nodes in a context.
    pub walk_length: usize,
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
    /// The weight of the time task's loss.
    pub time_weight: f32,
    /// The weight of the loss that ties the topology task to the propagated features.
    pub drift_weight: f32,
    /// The rounds of propagation that make the input, or `None` to choose them from the graph.
    pub rounds: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dim: 64,
            tasks: Tasks::default(),
            epochs: None,
            seed: 0,
            layers: 2,
            heads: 2,
            learning_rate: 0.003,
            margin: 1.0,
            walk_length: 5,
            negatives: 10,
            p: 1.0,
            q: 0.5,
            window: None,
            topology_weight: 1.0,
            time_weight: 1.0,
            drift_weight: 1.0,
            rounds: None,
        }
    }
}

impl Options {
    /// Checks what the walks and propagation do not check for themselves.
    pub(super) fn validate(&self) -> Result<()> {
        within("epochs", self.epochs.unwrap_or(0), 0..=1_000_000)?;
        within("layers", self.layers, 1..=8)?;
        within("heads", self.heads, 1..=64)?;
        within("learning_rate", self.learning_rate, 1e-6..=1.0)?;
        within("margin", self.margin, 0.0..=2.0)?;
        within("walk_length", self.walk_length, 1..=1000)?;
        within("negatives", self.negatives, 1..=1000)?;
        within("topology_weight", self.topology_weight, 0.0..=1000.0)?;
        within("time_weight", self.time_weight, 0.0..=1000.0)?;
        within("drift_weight", self.drift_weight, 0.0..=1000.0)?;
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
