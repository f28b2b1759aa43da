//! The training loop.
//!
//! A step embeds the whole graph and scores a batch of queries: the contexts and random nodes of a
//! batch reach most of a graph of moderate size anyway.

use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::contexts::Sampler;
use super::drift::DriftLoss;
use super::gate::Gate;
use super::input::Inputs;
use super::margin::MarginLoss;
use super::network::Network;
use super::offsets::Offsets;
use super::{Model, Options, clock};
use crate::features::Features;
use crate::hgt::operation::Fused;
use crate::propagate::{self, Propagation};
use crate::random::{self, Generator};
use crate::walks::{Ballroom, Node2Vec, Temporal};
use crate::{Adjacency, Error, Graph, Matrix, Monitor, Progress, Result};

/// The most queries in a step.
const BATCH: usize = 16_384;
/// Left to itself, training stops after this many steps, or once the last `WINDOW` steps have
/// brought less than `LEAST_GAIN` of the whole fall in the loss.
const MOST_STEPS: usize = 100;
const WINDOW: usize = 10;
const LEAST_GAIN: f32 = 0.02;

/// How much faster than the weights the learned rows move. A row acts alone, where a weight acts
/// with all the others of its matrix.
const ROW_RATE: f64 = 20.0;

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

/// Trains a model on a graph and embeds every node.
pub fn train(
    graph: &Graph,
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Trained> {
    options.validate()?;
    let adjacency = Adjacency::new(graph);
    let temporal = options.tasks.time.then(|| Temporal::new(graph)).filter(Temporal::has_time);
    let tasks = tasks(&adjacency, temporal.as_ref(), options)?;
    let Options { dim, rounds, seed, layers, heads, .. } = *options;
    let (propagation, propagated) =
        Propagation::fit(&adjacency, features, &propagate::Options { dim, rounds, seed }, monitor)?;

    // Only this thread draws from it: parallel work gets seeds of its own.
    let mut generator = random::stream(seed, &[]);
    let inputs = Inputs::new(graph, features, propagated);
    let network = Network::new(graph, inputs, layers, heads, &mut generator)?;
    let featureless = &network.inputs.featureless;
    if let Some(temporal) = &temporal
        && options.time_weight > 0.0
        && !featureless.is_empty()
    {
        let rows =
            clock::rows(temporal, window(temporal, options), featureless, dim, generator.random());
        network.learned.set(&Tensor::from_vec(rows.values, (rows.rows, dim), &Device::Cpu)?)?;
    }
    let (epochs, loss) = Trainer::new(&network, tasks, options, generator)?.run(monitor)?;
    let mut embedding = network.embed(monitor)?;
    let offsets = Offsets::fit(graph, &embedding);
    offsets.remove(graph, &mut embedding);
    if !embedding.values.iter().all(|value| value.is_finite()) {
        return Err(diverged());
    }
    Ok(Trained {
        embedding,
        model: Model::new(graph, propagation, &network, offsets, options)?,
        epochs,
        loss,
    })
}

/// The sampler and the weight of each task that the graph has anything to teach about.
fn tasks<'a>(
    adjacency: &'a Adjacency,
    temporal: Option<&'a Temporal>,
    options: &Options,
) -> Result<Vec<(Sampler<'a>, f32)>> {
    let mut tasks = Vec::new();
    let node2vec = Node2Vec::new(adjacency, options.p as f32, options.q as f32)?;
    if options.tasks.topology && adjacency.entry_count() > 0 {
        tasks.push((Sampler::Topology(node2vec), options.topology_weight));
    }
    if let Some(temporal) = temporal {
        let ballroom = Ballroom::new(temporal, window(temporal, options));
        tasks.push((Sampler::Time(ballroom), options.time_weight));
    } else if !options.tasks.topology && adjacency.node_count() > 0 {
        let message = "the only task is 'time', but no node or edge has a time".into();
        return Err(Error::Option { name: "tasks", message });
    }
    Ok(tasks)
}

fn window(temporal: &Temporal, options: &Options) -> u64 {
    options.window.unwrap_or_else(|| temporal.default_window())
}

fn diverged() -> Error {
    Error::Input("training diverged: try a lower `learning_rate`".into())
}

struct Trainer<'a> {
    network: &'a Network,
    tasks: Vec<(Sampler<'a>, f32)>,
    /// One per task, or none if there is a single task.
    gates: Vec<Var>,
    propagated: Tensor,
    /// That of the weights, and that of the learned rows.
    optimizers: [AdamW; 2],
    options: &'a Options,
    generator: Generator,
}

impl<'a> Trainer<'a> {
    fn new(
        network: &'a Network,
        tasks: Vec<(Sampler<'a>, f32)>,
        options: &'a Options,
        generator: Generator,
    ) -> Result<Self> {
        let gates = tasks.iter().filter(|_| tasks.len() > 1).map(|(sampler, _)| {
            let (is_time, first) =
                (matches!(sampler, Sampler::Time(_)), clock::first_dimension(options.dim));
            Gate::weights(options.dim, |dimension| (dimension >= first) == is_time)
        });
        let gates = gates.collect::<candle_core::Result<Vec<_>>>()?;
        let weights = network.weights().into_iter().map(|(_, variable)| variable);
        let variables = weights.chain(&gates).cloned().collect();
        let adam = |variables, lr| {
            AdamW::new(variables, ParamsAdamW { lr, weight_decay: 0.0, ..Default::default() })
        };
        let optimizers = [
            adam(variables, options.learning_rate)?,
            adam(vec![network.learned.clone()], options.learning_rate * ROW_RATE)?,
        ];
        let Matrix { rows, columns, values } = &network.inputs.propagated;
        let propagated = Tensor::from_slice(values, (*rows, *columns), &Device::Cpu)?;
        Ok(Self { network, tasks, gates, propagated, optimizers, options, generator })
    }

    /// Returns the number of epochs and the last loss.
    fn run(mut self, monitor: &dyn Monitor) -> Result<(usize, f32)> {
        if self.tasks.is_empty() {
            return Ok((0, 0.0));
        }
        let mut queries: Vec<u32> = (0..self.network.inputs.propagated.rows as u32).collect();
        let batches = queries.len().div_ceil(BATCH);
        let most_steps = self.options.epochs.map_or(MOST_STEPS, |epochs| epochs * batches);
        let mut losses = Vec::new();
        while losses.len() < most_steps && (self.options.epochs.is_some() || !has_settled(&losses))
        {
            let batch = losses.len() % batches;
            if batch == 0 {
                queries.shuffle(&mut self.generator);
            }
            let [start, end] = [batch, batch + 1].map(|batch| batch * queries.len() / batches);
            let loss = self.step(&queries[start..end], monitor)?;
            losses.push(loss);
            let (done, total) = (losses.len() as u64, most_steps as u64);
            monitor.report(Progress { phase: "training", done, total, loss: Some(loss) });
        }
        Ok((losses.len().div_ceil(batches), losses.last().copied().unwrap_or(0.0)))
    }

    fn step(&mut self, queries: &[u32], monitor: &dyn Monitor) -> Result<f32> {
        let embedding = self.network.forward(Some(self.generator.random()), monitor)?;
        let (nodes, width) = embedding.dims2()?;
        let margin = Tensor::new(self.options.margin, &Device::Cpu)?;
        let mut total = Tensor::new(0f32, &Device::Cpu)?;
        for (index, (sampler, weight)) in self.tasks.iter().enumerate() {
            let view = match self.gates.get(index) {
                Some(gate) => Gate { width }.apply(&embedding, gate)?,
                None => embedding.clone(),
            };
            let contexts =
                sampler.draw(queries, nodes as u32, self.options, self.generator.random());
            let mut loss = MarginLoss { contexts, width }.apply(&view, &margin)?;
            if matches!(sampler, Sampler::Topology(_)) {
                let drift = DriftLoss { width }.apply(&view, &self.propagated)?;
                loss = (loss + drift * f64::from(self.options.drift_weight))?;
            }
            total = (total + loss * f64::from(*weight))?;
        }
        monitor.check()?;
        let gradients = total.backward()?;
        self.optimizers.iter_mut().try_for_each(|optimizer| optimizer.step(&gradients))?;
        Some(total.to_scalar::<f32>()?).filter(|loss| loss.is_finite()).ok_or_else(diverged)
    }
}

/// Much of the loss can never go, so a gain is compared with the gain so far, not with the loss.
fn has_settled(losses: &[f32]) -> bool {
    let mean = |window: &[f32]| window.iter().sum::<f32>() / WINDOW as f32;
    let mut means = losses.rchunks_exact(WINDOW).map(mean);
    let (Some(last), Some(before)) = (means.next(), means.next()) else { return false };
    before - last <= LEAST_GAIN * (losses[0] - last).max(0.0)
}
