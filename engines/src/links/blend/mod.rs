//! Boosted trees over neighbourhood, degree, attribute, embedding, community and recency signals.
//!
//! The signals of an existing link give it away, so the trees learn from links that are hidden
//! while the signals are computed. The [`Model`] is those trees alone. It knows no node, and so
//! serves any later state of the graph.

mod layers;
mod negatives;
mod paths;
mod profiles;
mod recency;
mod signals;
mod training;

use std::sync::Arc;

use self::layers::Attributes;
use self::negatives::Rates;
use self::signals::{Signals, Table};
use super::suggestions::Suggestions;
use super::{Candidates, Revision, Scorer, Split, Task};
use crate::boosting::Forest;
use crate::features::Features;
use crate::{Error, Graph, Matrix, Monitor, Result, archive};

/// The log-odds that a cosine of 1 is worth before any learning, which is all that a tiny graph has.
const LIKENESS: f32 = 2.0;
const PAIRS_AT_ONCE: usize = 4096;

/// What a blend is computed from.
pub struct Input<'a> {
    /// The graph.
    pub graph: &'a Graph,
    /// The links to predict.
    pub task: &'a Task,
    /// The nodes' attributes.
    pub features: Option<Features>,
    /// A vector for each node, from elsewhere.
    pub embedding: Option<&'a Matrix>,
}

/// Learns an [`Input::embedding`] again from a graph that lacks some edges.
pub type Embed<'a, E> = &'a dyn Fn(&Graph) -> std::result::Result<Matrix, E>;

/// How a blend is fitted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Which links to hide. By default the latest, if they can teach anything.
    pub split: Option<Split>,
    /// The seed of every random choice.
    pub seed: u64,
}

/// What the signals of two graphs must share to mean the same.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Shape {
    width: usize,
    seed: u64,
    is_timed: bool,
    is_directed: bool,
}

/// What a blend has learned.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Model {
    shape: Shape,
    rates: Rates,
    forest: Forest,
    /// Makes up for the hidden links that were not learned from.
    bias: f32,
    /// The AUC on hidden links that were not learned from, if there were any.
    pub auc: Option<f64>,
}

impl Model {
    /// The model, to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(self)
    }

    /// The model that [`to_bytes`](Self::to_bytes) stored.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        archive::from_bytes(bytes)
    }

    fn score(
        &self,
        signals: &Signals,
        node: u32,
        others: &[u32],
        is_source: bool,
        out: &mut [f32],
    ) {
        for (others, log_odds) in others.chunks(PAIRS_AT_ONCE).zip(out.chunks_mut(PAIRS_AT_ONCE)) {
            let Table { columns, rates, likeness } =
                signals.table(node, others, is_source, &self.rates);
            for ((log_odds, rate), likeness) in log_odds.iter_mut().zip(rates).zip(likeness) {
                *log_odds = prior(likeness) + rate + self.bias;
            }
            self.forest.add_to(&columns, log_odds);
        }
    }
}

/// The log-odds among the examples, before the trees.
fn prior(likeness: f32) -> f32 {
    LIKENESS * (likeness - 1.0) - 1.0
}

/// A model with the signals of one graph. A score estimates the chance that the pair is among the
/// next links, when the graph grows by about a tenth.
pub struct Blend {
    /// What was learned.
    pub model: Arc<Model>,
    signals: Signals,
}

impl Blend {
    /// Learns from a graph. `embed` is needed if the input's embedding was learned from its edges.
    pub fn fit<E: From<Error>>(
        mut input: Input,
        embed: Option<Embed<E>>,
        options: &Options,
        monitor: &dyn Monitor,
    ) -> std::result::Result<Self, E> {
        let is_timed = input.graph.edges.iter().any(|edges| edges.times.is_some());
        let (width, is_directed) = (layers::width(input.graph), input.task.rules.directed);
        let shape = Shape { width, seed: options.seed, is_timed, is_directed };
        let attributes = attributes(&mut input, &shape, monitor)?;
        let model = training::train(&input, &attributes, embed, shape, options.split, monitor)?;
        Ok(Self::with_attributes(model, &input, attributes, monitor)?)
    }

    /// Applies a model to a graph, which has features and an embedding if the first one had.
    pub fn new(model: Model, mut input: Input, monitor: &dyn Monitor) -> Result<Self> {
        let attributes = attributes(&mut input, &model.shape, monitor)?;
        Self::with_attributes(model, &input, attributes, monitor)
    }

    fn with_attributes(
        model: Model,
        &Input { graph, task, embedding, .. }: &Input,
        attributes: Option<Arc<Attributes>>,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut signals = Signals::new(graph, task, attributes, embedding, &model.shape, monitor)?;
        if graph.node_count() > 0
            && signals.table(0, &[0], true, &model.rates).columns.len() < model.forest.width()
        {
            return Err(archive::damaged());
        }
        let (directions, activity) = (signals.layers.main().clone(), |node| signals.activity(node));
        let suggestions = Suggestions::new(&signals.candidates, directions, activity)?;
        signals.candidates.suggestions = Some(suggestions);
        Ok(Self { model: Arc::new(model), signals })
    }

    /// The blend for [revised](Candidates::revised) candidates.
    pub fn revised(&self, revisions: &[Revision]) -> Option<Self> {
        Some(Self { model: self.model.clone(), signals: self.signals.revised(revisions)? })
    }

    /// The pairs worth scoring.
    pub fn candidates(&self) -> &Candidates {
        &self.signals.candidates
    }
}

fn attributes(
    input: &mut Input,
    shape: &Shape,
    monitor: &dyn Monitor,
) -> Result<Option<Arc<Attributes>>> {
    let reduce = |features| Attributes::new(features, shape.width, shape.seed, monitor);
    Ok(input.features.take().map(reduce).transpose()?.map(Arc::new))
}

impl Scorer for Blend {
    fn score(&self, source: u32, targets: &[u32], log_odds: &mut [f32]) {
        self.model.score(&self.signals, source, targets, true, log_odds);
    }

    fn score_sources(&self, target: u32, sources: &[u32], log_odds: &mut [f32]) {
        self.model.score(&self.signals, target, sources, false, log_odds);
    }

    fn score_pair(&self, source: u32, target: u32) -> f32 {
        (&*self.model, &self.signals).score_pair(source, target)
    }

    fn is_costly(&self) -> bool {
        true
    }
}

impl Scorer for (&Model, &Signals) {
    fn score(&self, source: u32, targets: &[u32], log_odds: &mut [f32]) {
        self.0.score(self.1, source, targets, true, log_odds);
    }

    fn score_pair(&self, source: u32, target: u32) -> f32 {
        let (node, other, is_source) = cheaper_end(&self.1.candidates, (source, target));
        let mut log_odds = [0.0];
        self.0.score(self.1, node, &[other], is_source, &mut log_odds);
        log_odds[0]
    }
}

/// The end of a pair with the smaller surroundings, the other, and whether the first is the source.
fn cheaper_end(candidates: &Candidates, (source, target): (u32, u32)) -> (u32, u32, bool) {
    let is_source = candidates.adjacency.degree(source) <= candidates.adjacency.degree(target);
    if is_source { (source, target, true) } else { (target, source, false) }
}
