//! What training starts from: the tasks, the input and the first weights.

use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::contexts::Sampler;
use super::gate::Gate;
use super::input::{Inputs, Rows};
use super::model::Source;
use super::network::{Network, Part};
use super::trainer::{Pull, Task, Trainer};
use super::{Options, Preset, Start, eras, output};
use crate::features::Features;
use crate::hgt::Messages;
use crate::linalg::{closest_rotation, product};
use crate::random::{self, Generator};
use crate::walks::{Ballroom, Node2Vec, Temporal};
use crate::{Adjacency, Error, Graph, Matrix, Monitor, Result, propagate};

/// One dimension in this many starts as the time task's.
const DIMENSIONS_PER_ERA: usize = 8;
/// How long an era is with time alone, beside propagated features of length 1.
const LONGEST_ERA: f32 = 8.0;
const GATE_BIAS: f32 = 2.0;
/// The bounds of a time weight that the graph decides. At the least, time can still be read from a
/// vector, but moves no cluster.
const TIME_WEIGHTS: (f32, f32) = (0.05, 0.6);

/// A graph with the indexes that its contexts are drawn from.
pub(super) struct Setup<'a> {
    pub graph: &'a Graph,
    features: Option<&'a Features>,
    start: Option<Start<'a>>,
    options: &'a Options,
    pub adjacency: Adjacency,
    /// Only if there is a time task.
    temporal: Option<Temporal>,
    time_weight: f32,
}

impl<'a> Setup<'a> {
    pub fn new(
        graph: &'a Graph,
        features: Option<&'a Features>,
        start: Option<Start<'a>>,
        options: &'a Options,
    ) -> Result<Self> {
        options.validate()?;
        propagate::validate(features, graph.node_count(), None)?;
        if start.is_some_and(|start| start.model.design != options.design()) {
            let message = "the stored model has another preset, `dim`, `layers` or `heads`";
            return Err(Error::Input(message.into()));
        }
        let temporal = options.tasks.time.then(|| Temporal::new(graph)).filter(Temporal::has_time);
        if temporal.is_none() && !options.tasks.topology && graph.node_count() > 0 {
            let message = "the only task is 'time', but no node or edge has a time".into();
            return Err(Error::Option { name: "tasks", message });
        }
        // Where nodes link at all times alike, a large share of time would only cut each
        // community into periods.
        let time_weight = options.time_weight.unwrap_or_else(|| {
            let (rival, (least, most)) =
                (temporal.as_ref().filter(|_| options.tasks.topology), TIME_WEIGHTS);
            rival.map_or(most, |temporal| temporal.coherence().clamp(least, most))
        });
        let adjacency = Adjacency::new(graph);
        Ok(Self { graph, features, start, options, adjacency, temporal, time_weight })
    }

    pub fn trainer(&self, monitor: &dyn Monitor) -> Result<(Trainer<'_>, Source)> {
        let Self { graph, options, .. } = *self;
        let (tasks, mut generator) = (self.tasks()?, random::stream(options.seed, &[]));
        let (source, rows) = self.input(monitor)?;
        let (owners, mut learned) = self.learned_rows(&mut generator, monitor)?;
        let anchor = anchor(&rows, &owners, &learned, options.drift_weight);
        let whole = Part::new(Inputs::new(graph, rows, owners), Messages::new(graph)?);
        let network = Network::new(graph, &whole.inputs, options.design(), &mut generator)?;
        if let Some(Start { model, seen }) = self.start {
            model.restore_weights(graph, &network)?;
            if options.preset == Preset::Paper {
                model.restore_rows(seen, &whole.inputs.owners, &mut learned);
            }
        }
        let mut trainer =
            Trainer::new(graph, (network, whole, learned), tasks, options, generator)?;
        trainer.pulls[0] = anchor;
        Ok((trainer, source))
    }

    fn ballroom(&self) -> Option<Ballroom<'_>> {
        let temporal = self.temporal.as_ref()?;
        Some(Ballroom::new(temporal, self.options.window.unwrap_or(temporal.default_window())))
    }

    /// The tuned model's dimensions that start as the time task's.
    fn era_dimensions(&self) -> Range<usize> {
        let dim = output::free_dimensions(self.options.dim);
        let count = if self.temporal.is_some() { dim.div_ceil(DIMENSIONS_PER_ERA) } else { 0 };
        (dim - count).max(1)..dim
    }

    /// With equal weights, a node of one moment starts with as much time in it as topology.
    fn era_length(&self) -> f32 {
        let Options { tasks, topology_weight, .. } = *self.options;
        let ratio = if tasks.topology { self.time_weight / topology_weight } else { f32::INFINITY };
        ratio.sqrt().min(LONGEST_ERA)
    }

    /// Each task that the graph has anything to teach about.
    fn tasks(&self) -> Result<Vec<Task<'_>>> {
        let options = self.options;
        let node2vec = Node2Vec::new(&self.adjacency, options.p as f32, options.q as f32)?;
        let has_topology = options.tasks.topology && self.adjacency.entry_count() > 0;
        let topology =
            has_topology.then_some((Sampler::Topology(node2vec), options.topology_weight));
        let time = self.ballroom().map(|ballroom| (Sampler::Time(ballroom), self.time_weight));
        let (is_gated, eras) = (topology.is_some() && time.is_some(), self.era_dimensions());
        let task = |(sampler, weight)| {
            // If the tuned gates started alike, one task would erase what the other needs.
            let is_time = matches!(sampler, Sampler::Time(_));
            let bias = |dimension| match options.preset {
                Preset::Paper => 0.0,
                Preset::Tuned if eras.contains(&dimension) == is_time => GATE_BIAS,
                Preset::Tuned => -GATE_BIAS,
            };
            let gate = is_gated.then(|| Gate::weights(options.dim, bias)).transpose()?;
            Ok(Task { sampler, weight, gate })
        };
        topology.into_iter().chain(time).map(task).collect()
    }

    fn input(&self, monitor: &dyn Monitor) -> Result<(Source, Rows)> {
        let Self { graph, features, options, .. } = *self;
        let earlier = self.start.map(|start| (&start.model.source, start.seen));
        let dim = self.era_dimensions().start;
        if options.preset == Preset::Paper {
            let width = match earlier {
                Some((&Source::Raw(width), _)) => width,
                _ => features.map_or(0, |features| features.values.columns),
            };
            propagate::validate(features, graph.node_count(), Some(width))?;
            return Ok((Source::Raw(width), Rows::raw(features, graph.node_count(), width)));
        }
        let rounds = match earlier {
            Some((Source::Propagated(earlier), _)) => options.rounds.or(Some(earlier.hops())),
            _ => options.rounds,
        };
        let settings = propagate::Options { dim, rounds, seed: options.seed };
        let mut propagated = propagate::embed(graph, features, &settings, monitor)?;
        // A fresh fit sees new structure, and turning it lets the stored weights read it.
        if let Some((Source::Propagated(earlier), seen)) = earlier
            && earlier.dim() == settings.dim
        {
            propagated.align(&earlier.embed(graph, features, seen, monitor)?)?;
        }
        let rows = Rows::propagated(propagated.embedding, options.dim);
        Ok((Source::Propagated(Box::new(propagated.model)), rows))
    }

    /// The nodes that have a learned row, and how their rows start.
    fn learned_rows(
        &self,
        generator: &mut Generator,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<u32>, Matrix)> {
        let (nodes, dim) = (self.graph.node_count(), self.options.dim);
        let lacks_features =
            |&node: &u32| !self.features.is_some_and(|all| all.present[node as usize]);
        let eras = self.era_dimensions();
        match (self.options.preset, self.ballroom()) {
            (Preset::Paper, _) => {
                let owners: Vec<u32> = (0..nodes as u32).filter(lacks_features).collect();
                let mut rows = Matrix::zeros(owners.len(), dim);
                rows.values.fill_with(|| generator.sample(StandardNormal));
                Ok((owners, rows))
            }
            (Preset::Tuned, Some(ballroom)) if !eras.is_empty() => {
                let mut found =
                    eras::rows(ballroom, nodes, eras.len(), generator.random(), monitor)?;
                // New times need a place among the old, so eras are laid out afresh and turned.
                if let Some(Start { model, seen }) = self.start {
                    let mut stored = Matrix::zeros(nodes, dim);
                    model.restore_rows(seen, &Vec::from_iter(0..nodes as u32), &mut stored);
                    let values = stored.values.chunks(dim).flat_map(|row| &row[eras.clone()]);
                    let stored = Matrix { values: values.copied().collect(), ..found };
                    found = product(found.view(), closest_rotation(&found, &stored)?.view());
                }
                let (mut rows, scale) =
                    (Matrix::zeros(nodes, dim), self.era_length() * (dim as f32).sqrt());
                for node in 0..nodes {
                    let entries = rows.row_mut(node)[eras.clone()].iter_mut();
                    entries.zip(found.row(node)).for_each(|(entry, value)| *entry = scale * value);
                }
                Ok(((0..nodes as u32).collect(), rows))
            }
            (Preset::Tuned, _) => Ok((Vec::new(), Matrix::zeros(0, dim))),
        }
    }
}

/// The pull toward the tuned network's first input.
///
/// Walks know nothing of features, so the margin loss alone slowly trades what the features say
/// for detail of the graph, and the communities get worse the longer it trains.
fn anchor(rows: &Rows, owners: &[u32], learned: &Matrix, weight: f32) -> Option<Pull> {
    let Rows::Dense(rows) = rows else { return None };
    let mut vectors = rows.clone();
    for (row, &node) in owners.iter().enumerate() {
        let sums = vectors.row_mut(node as usize).iter_mut();
        sums.zip(learned.row(row)).for_each(|(sum, value)| *sum += value);
    }
    Some(Pull { of_nodes: (0..vectors.rows as u32).collect(), vectors, weight })
}
