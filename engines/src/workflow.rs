//! Predict, then detect: rounds that add the likeliest links and let the communities follow.

use crate::dynamic::{self, Changes, Maintained, MemoryGraph, Start};
use crate::features::Features;
use crate::links::{self, Dynamic, Link};
use crate::metrics::{self, Structure};
use crate::{Adjacency, Graph, Monitor, Partition, Progress, Result, csadw, modularity};

/// Only the ends of new links are trained, so the vectors drift. They are learnt afresh once the
/// graph has grown by this factor.
const GROWTH_PER_FIT: f64 = 1.4;

/// How the rounds are run.
#[derive(Clone, Debug)]
pub struct Options {
    /// The most rounds.
    pub rounds: usize,
    /// The links that each adds.
    pub links: usize,
    /// Whether vectors and communities are updated, and not computed afresh in every round.
    pub incremental: bool,
    /// How the nodes are embedded.
    pub embedding: csadw::Options,
    /// How their pairs are scored.
    pub regression: links::Options,
    /// How communities are found.
    pub communities: dynamic::Settings,
}

/// What one round did.
#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    /// The links that it added, best first.
    pub links: Vec<Link>,
    /// How well the communities fit the graph with all links added so far.
    pub structure: Structure,
    /// Their modularity without those, which flatter them.
    pub observed_modularity: f64,
}

/// The rounds, which end early if the candidates run out, and the communities after the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The rounds that added any link.
    pub rounds: Vec<Round>,
    /// The final communities.
    pub partition: Partition,
}

/// Adds links of the edge type that is made of these entries of `graph.edges`, to a copy of it.
/// The entries in `predicted` hold no observed edges.
pub fn run(
    graph: &Graph,
    relations: &[usize],
    predicted: &[usize],
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Outcome> {
    let observed = (0..graph.edges.len()).filter(|at| !predicted.contains(at));
    let observed = Adjacency::from_edges(graph.node_count(), observed.map(|at| &graph.edges[at]));
    let weight = mean_weight(graph, relations);
    let settings = (&options.embedding, &options.regression);
    let fit = |graph: &Graph| Dynamic::fit(graph, relations, features, settings, monitor);
    let mut communities = Communities::new(&Adjacency::new(graph), features, options, monitor)?;
    let (mut graph, mut predictor) = (graph.clone(), fit(graph)?);
    let (mut rounds, mut fitted_edges): (Vec<Round>, _) = (Vec::new(), graph.edge_count());
    while rounds.len() < options.rounds {
        let has_drifted = graph.edge_count() as f64 > GROWTH_PER_FIT * fitted_edges as f64;
        match rounds.last() {
            Some(last) if options.incremental && !has_drifted => {
                predictor.update(&graph, &last.links, monitor)?
            }
            Some(_) => (predictor, fitted_edges) = (fit(&graph)?, graph.edge_count()),
            None => {}
        }
        let links = predictor.best(options.links, monitor)?.to_vec();
        if links.is_empty() {
            break;
        }
        links.iter().for_each(|link| add(&mut graph, relations, link, weight));
        let enlarged = Adjacency::new(&graph);
        match &mut communities.upkeep {
            Some((maintained, source)) => {
                let edge = |link: &Link| (link.source.into(), link.target.into(), weight.into());
                let changes =
                    Changes { edges: links.iter().map(edge).collect(), ..Changes::default() };
                source.apply(&changes);
                for (node, id) in maintained.update(&changes, source, monitor)?.memberships {
                    communities.labels[node as usize] = id.unwrap_or_default() as u32;
                }
            }
            None => communities = Communities::new(&enlarged, features, options, monitor)?,
        }
        rounds.push(Round {
            links,
            structure: metrics::structure(&enlarged, &communities.labels),
            observed_modularity: metrics::modularity(&observed, &communities.labels, 1.0),
        });
        let (done, total) = (rounds.len() as u64, options.rounds as u64);
        monitor.report(Progress { phase: "rounds", done, total, loss: None });
    }
    Ok(Outcome { rounds, partition: Partition::from_labels(&communities.labels) })
}

struct Communities {
    labels: Vec<u32>,
    upkeep: Option<(Maintained, MemoryGraph)>,
}

impl Communities {
    fn new(
        graph: &Adjacency,
        attributes: Option<&Features>,
        &Options { incremental, communities: settings, .. }: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let found = modularity::detect(graph, attributes, &settings.options(), monitor)?.partition;
        let nodes: Vec<u64> = (0..graph.node_count() as u64).collect();
        let ids: Vec<u64> = found.labels.iter().map(|&label| label.into()).collect();
        let next_id = found.count as u64;
        let start = Start { nodes: &nodes, graph, attributes, communities: &ids, next_id };
        let maintained =
            incremental.then(|| Maintained::new(settings, &start, monitor)).transpose()?;
        let upkeep = maintained.map(|maintained| (maintained, MemoryGraph::new(graph, attributes)));
        Ok(Self { labels: found.labels, upkeep })
    }
}

/// What a new link weighs: as much as the usual edge of its type.
fn mean_weight(graph: &Graph, relations: &[usize]) -> f32 {
    let weights = relations.iter().flat_map(|&at| graph.edges[at].weights.iter().flatten());
    let (count, sum) = weights.fold((0.0, 0.0), |(n, sum), &it| (n + 1.0, sum + f64::from(it)));
    if sum > 0.0 { (sum / count) as f32 } else { 1.0 }
}

fn add(graph: &mut Graph, relations: &[usize], link: &Link, weight: f32) {
    let types = (graph.type_of(link.source), graph.type_of(link.target));
    let fits = |at: &&usize| {
        let relation = &graph.edges[**at].relation;
        (relation.source_type, relation.target_type) == types
    };
    if let Some(&at) = relations.iter().find(fits) {
        let edges = &mut graph.edges[at];
        edges.sources.push(link.source);
        edges.targets.push(link.target);
        edges.weights.iter_mut().for_each(|weights| weights.push(weight));
        edges.times.iter_mut().for_each(|times| times.push(None));
    }
}
