//! Training from end to end.

use super::model::Source;
use super::output::{Output, keep_directions};
use super::setup::Setup;
use super::trainer::{Pull, Trainer, diverged};
use super::{Model, Options, Preset, schedule};
use crate::features::Features;
use crate::{Graph, Matrix, Monitor, Progress, Result, mixture, points};

/// The most times that the mixture is fitted again. It ends sooner once hardly a node moves.
const MOST_REFITS: u64 = 5;

/// The result of [`train`].
#[derive(Clone, Debug)]
pub struct Trained {
    /// A row per node.
    pub embedding: Matrix,
    /// What embeds other graphs in the same space.
    pub model: Model,
    /// The number of epochs that were begun.
    pub epochs: usize,
    /// The loss of the last step, or 0 if there was nothing to learn.
    pub loss: f32,
}

/// A model whose weights training starts from. The features must come from its encoder.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    /// The model, which has the options' preset, `dim`, `layers` and `heads`.
    pub model: &'a Model,
    /// Each node's index in the graph that it was trained on, as for [`Model::embed`].
    pub seen: &'a [Option<u32>],
}

/// Trains a model on a graph and embeds every node.
pub fn train(
    graph: &Graph,
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Trained> {
    pretrain(&Setup::new(graph, features, None, options)?, monitor)
}

/// As [`train`], starting from a stored model, so that the vectors stay near where they were.
pub fn retrain(
    graph: &Graph,
    features: Option<&Features>,
    start: Start,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Trained> {
    pretrain(&Setup::new(graph, features, Some(start), options)?, monitor)
}

/// Trains, and then alternates fitting a mixture with training that also draws each node toward
/// the centre of its cluster. The tuned model's mixture is one of [directions](keep_directions).
pub fn train_clustered(
    graph: &Graph,
    features: Option<&Features>,
    start: Option<Start>,
    options: &Options,
    clustering: &mixture::Options,
    monitor: &dyn Monitor,
) -> Result<(Trained, mixture::Fit)> {
    clustering.validate(options.dim)?;
    let setup = Setup::new(graph, features, start, options)?;
    let (mut trainer, source) = setup.trainer(monitor)?;
    let mut loss = schedule::pretrain(&mut trainer, monitor)?;
    let mut embedded = Embedded::new(&setup, &trainer, monitor)?;
    let mut fit = mixture::fit(&embedded.directions(), clustering, monitor)?;
    let is_idle = trainer.tasks.is_empty() || options.cluster_weight == 0.0;
    for done in (0..MOST_REFITS).take_while(|_| !is_idle) {
        monitor.report(Progress {
            phase: "clustering",
            done,
            total: MOST_REFITS,
            loss: Some(loss),
        });
        let (vectors, of_nodes) = (fit.model.means().clone(), fit.partition.labels.clone());
        let pull = Pull { vectors, of_nodes, weight: options.cluster_weight };
        trainer.pulls[1] = (fit.partition.count > 1).then_some(pull);
        for _ in 0..schedule::steps_between_fits(&trainer) {
            loss = trainer.step(monitor)?;
        }
        embedded = Embedded::new(&setup, &trainer, monitor)?;
        let before = fit.partition.labels;
        fit = mixture::resume(&embedded.directions(), &before, clustering, monitor)?;
        if points::is_settled(&before, &fit.partition.labels) {
            break;
        }
    }
    Ok((finish(graph, trainer, source, embedded, loss)?, fit))
}

fn pretrain(setup: &Setup, monitor: &dyn Monitor) -> Result<Trained> {
    let (mut trainer, source) = setup.trainer(monitor)?;
    let loss = schedule::pretrain(&mut trainer, monitor)?;
    let embedded = Embedded::new(setup, &trainer, monitor)?;
    finish(setup.graph, trainer, source, embedded, loss)
}

/// Every node's vector under the weights so far.
struct Embedded {
    vectors: Matrix,
    output: Option<Output>,
}

impl Embedded {
    fn new(setup: &Setup, trainer: &Trainer, monitor: &dyn Monitor) -> Result<Self> {
        let mut vectors = trainer.network.infer(&trainer.whole, &trainer.learned, monitor)?;
        if !vectors.values.iter().all(|value| value.is_finite()) {
            return Err(diverged());
        }
        let Options { preset, popularity, .. } = *trainer.options;
        let output = (preset == Preset::Tuned)
            .then(|| Output::fit(setup.graph, &setup.adjacency, popularity, &mut vectors));
        Ok(Self { vectors, output })
    }

    fn directions(&self) -> Matrix {
        let mut directions = self.vectors.clone();
        if self.output.is_some() {
            keep_directions(&mut directions);
        }
        directions
    }
}

fn finish(
    graph: &Graph,
    trainer: Trainer,
    source: Source,
    Embedded { vectors, output }: Embedded,
    loss: f32,
) -> Result<Trained> {
    let epochs = trainer.steps.div_ceil(trainer.steps_per_epoch());
    let learned = (trainer.whole.inputs.owners.clone(), trainer.learned);
    let model = Model::new(graph, source, &trainer.network, learned, output)?;
    Ok(Trained { embedding: vectors, model, epochs, loss })
}
