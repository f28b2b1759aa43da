//! The steps of training.
//!
//! A step scores a batch of queries. Their contexts and random nodes reach most of a graph of
//! moderate size, so it embeds the whole graph. Where that would take too much memory, it embeds
//! a budget sample around them.

use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::contexts::{Contexts, Sampler};
use super::gate::Gate;
use super::learned::RowAdam;
use super::margin::MarginLoss;
use super::network::{Network, Part, to_matrix, to_tensor};
use super::pull::PullLoss;
use super::{Options, Preset};
use crate::hgt::{BudgetSampler, Sample, operation::Fused};
use crate::random::Generator;
use crate::{Error, Graph, Matrix, Monitor, Result, points};

/// The most numbers that a pass over the whole graph may keep for its gradients: 512 MB of them.
const LARGEST_PASS: usize = 1 << 27;
/// The queries of a step unless the options say: with the whole graph, and with a sample.
const BATCHES: (usize, usize) = (16_384, 1024);
/// The whole graph is embedded at most this often in an epoch, so that its cost grows as the graph.
const MOST_PASSES: usize = 4;
/// How much faster than the tuned network's weights the learned rows move. A row acts alone, where
/// a weight acts with all the others of its matrix.
const ROW_RATE: f64 = 20.0;

/// A loss on contexts.
pub(super) struct Task<'a> {
    pub sampler: Sampler<'a>,
    pub weight: f32,
    /// The weights of its view of the embedding. A lone task has none.
    pub gate: Option<Var>,
}

/// A loss that draws each node toward a fixed vector.
pub(super) struct Pull {
    pub vectors: Matrix,
    /// Which of the vectors is each node's.
    pub of_nodes: Vec<u32>,
    pub weight: f32,
}

pub(super) struct Trainer<'a> {
    pub network: Network,
    pub whole: Part,
    pub learned: Matrix,
    pub tasks: Vec<Task<'a>>,
    /// Toward the input, and toward the centre of the node's cluster.
    pub pulls: [Option<Pull>; 2],
    pub options: &'a Options,
    sampler: Option<BudgetSampler>,
    optimizer: AdamW,
    row_optimizer: RowAdam,
    /// Every node, in the order of this epoch.
    queries: Vec<u32>,
    pub steps: usize,
    /// Only one thread draws from it: parallel work gets seeds of its own.
    generator: Generator,
}

impl<'a> Trainer<'a> {
    pub fn new(
        graph: &Graph,
        (network, whole, learned): (Network, Part, Matrix),
        tasks: Vec<Task<'a>>,
        options: &'a Options,
        generator: Generator,
    ) -> Result<Self> {
        let weights = network.weights().into_iter().map(|(_, variable)| variable);
        let variables = weights.chain(tasks.iter().flat_map(|task| &task.gate)).cloned().collect();
        let settings =
            ParamsAdamW { lr: options.learning_rate, weight_decay: 0.0, ..Default::default() };
        let pass = whole.messages.saved_rows() * options.dim * options.layers;
        let is_sampled = options.sampled.unwrap_or(pass > LARGEST_PASS);
        Ok(Self {
            sampler: is_sampled.then(|| BudgetSampler::new(graph)),
            optimizer: AdamW::new(variables, settings)?,
            row_optimizer: RowAdam::new(&learned),
            queries: (0..graph.node_count() as u32).collect(),
            steps: 0,
            pulls: [None, None],
            network,
            whole,
            learned,
            tasks,
            options,
            generator,
        })
    }

    pub fn steps_per_epoch(&self) -> usize {
        let whole = BATCHES.0.max(self.queries.len().div_ceil(MOST_PASSES));
        let usual = if self.sampler.is_some() { BATCHES.1 } else { whole };
        self.queries.len().div_ceil(self.options.batch.unwrap_or(usual)).max(1)
    }

    pub fn slow_down(&mut self, factor: f64, least: f64) {
        self.optimizer.set_learning_rate((self.optimizer.learning_rate() * factor).max(least));
    }

    /// Trains on the next batch, and returns its loss.
    pub fn step(&mut self, monitor: &dyn Monitor) -> Result<f32> {
        let mut contexts = self.next_contexts();
        let (part, nodes, touched) = match &self.sampler {
            None => (self.whole.clone(), None, Vec::from_iter(0..self.learned.rows)),
            Some(sampler) => {
                let wanted = contexts.iter().flat_map(|contexts| &contexts.nodes);
                let mut wanted: Vec<u32> = wanted.copied().collect();
                // A sample is never empty, even if no query has a context.
                wanted.push(self.queries[0]);
                let sample =
                    sampler.sample(&wanted, &self.options.multipliers(), self.generator.random());
                let (inputs, touched) = self.whole.inputs.select(&sample);
                let Sample { nodes, messages, .. } = sample;
                for node in contexts.iter_mut().flat_map(|contexts| &mut contexts.nodes) {
                    *node = nodes.partition_point(|other| other < node) as u32;
                }
                (Part::new(inputs, messages), Some(nodes), touched)
            }
        };
        // candle cannot differentiate an empty tensor.
        let rows = match touched.len() {
            0 => Matrix::zeros(1, self.options.dim),
            _ => points::select(&self.learned, touched.iter().copied()),
        };
        let rows = Var::from_vec(rows.values, (rows.rows, rows.columns), &Device::Cpu)?;
        let embedding = self.network.forward(&part, &rows, self.generator.random(), monitor)?;
        let loss = self.loss(&embedding, contexts, nodes.as_deref())?;
        monitor.check()?;

        let gradients = loss.backward()?;
        self.optimizer.step(&gradients)?;
        if let Some(of_rows) = gradients.get(&rows) {
            let factor = if self.options.preset == Preset::Tuned { ROW_RATE } else { 1.0 };
            let rate = (factor * self.optimizer.learning_rate()) as f32;
            self.row_optimizer.step(&mut self.learned, &touched, &to_matrix(of_rows)?, rate);
        }
        Some(loss.to_scalar::<f32>()?).filter(|loss| loss.is_finite()).ok_or_else(diverged)
    }

    /// Each task's contexts for the next batch of queries.
    fn next_contexts(&mut self) -> Vec<Contexts> {
        let (batches, nodes) = (self.steps_per_epoch(), self.queries.len());
        let batch = self.steps % batches;
        if batch == 0 {
            self.queries.shuffle(&mut self.generator);
        }
        self.steps += 1;
        let queries = &self.queries[batch * nodes / batches..(batch + 1) * nodes / batches];
        // Every random node has to be embedded, so in a sample the queries share a few.
        let few = self.sampler.as_ref().map(|_| {
            let count = queries.len() * self.options.walks_per_node + self.options.negatives;
            Vec::from_iter((0..count).map(|_| self.generator.random_range(0..nodes as u32)))
        });
        let (pool, seed) = (few.as_ref().unwrap_or(&self.queries), self.generator.random());
        self.tasks.iter().map(|task| task.sampler.draw(queries, pool, self.options, seed)).collect()
    }

    /// The loss of the embedding of a sample's `nodes`, or of all.
    fn loss(
        &self,
        embedding: &Tensor,
        contexts: Vec<Contexts>,
        nodes: Option<&[u32]>,
    ) -> Result<Tensor> {
        let Options { dim: width, preset, margin, .. } = *self.options;
        let margin = Tensor::new(margin, &Device::Cpu)?;
        let mut total = Tensor::new(0f32, &Device::Cpu)?;
        for (task, contexts) in self.tasks.iter().zip(contexts) {
            let view = match &task.gate {
                Some(gate) => Gate { width }.apply(embedding, gate)?,
                None => embedding.clone(),
            };
            let loss = MarginLoss { contexts, width, preset }.apply(&view, &margin)?;
            total = (total + loss * f64::from(task.weight))?;
        }
        for Pull { vectors, of_nodes, weight } in self.pulls.iter().flatten() {
            let node = |place: usize| nodes.map_or(place, |nodes| nodes[place] as usize);
            let rows = (0..embedding.dim(0)?).map(|place| of_nodes[node(place)] as usize);
            let targets = to_tensor(points::select(vectors, rows))?;
            let loss = PullLoss { width, preset }.apply(embedding, &targets)?;
            total = (total + loss * f64::from(*weight))?;
        }
        Ok(total)
    }
}

pub(super) fn diverged() -> Error {
    Error::Input("training diverged: try a lower `learning_rate`".into())
}
