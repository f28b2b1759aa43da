//! How recent the edges are. An age is the share of edges that came later, so it needs no unit.

use std::sync::Arc;

use rayon::prelude::*;

use super::super::Revision;
use super::super::patched::{Lists, Rows};
use crate::{Adjacency, Edges, Graph};

const QUANTILES: usize = 1024;
/// The ages at which an edge counts for 1/e: in a node's activity, and the middle one on a path.
const LIVES: [f32; 3] = [0.02, 0.08, 0.3];

/// When a node was active.
#[derive(Clone, Copy)]
pub(super) struct Activity {
    pub latest: f32,
    pub earliest: f32,
    /// Its edges, faded by each of the [`LIVES`].
    pub faded: [f32; 3],
}

const NEVER: Activity = Activity { latest: 2.0, earliest: -1.0, faded: [0.0; 3] };

#[derive(Clone)]
pub(super) struct Recency {
    pub nodes: Rows<Activity>,
    /// The graph with faded edges.
    pub adjacency: Lists,
    ages: Arc<Ages>,
}

/// Quantiles of the edges' starts, and what an edge counts for after each.
struct Ages {
    starts: Vec<i64>,
    by_rank: Vec<Activity>,
}

impl Ages {
    fn new(graph: &Graph) -> Self {
        let times = graph.edges.iter().flat_map(|edges| edges.times.iter().flatten().flatten());
        let stride = graph.edge_count().div_ceil(QUANTILES).max(1);
        let mut starts: Vec<i64> = times.step_by(stride).map(|time| time.start).collect();
        starts.sort_unstable();
        let of_rank = |rank| {
            let age = 1.0 - rank as f32 / starts.len().max(1) as f32;
            Activity { latest: age, earliest: age, faded: LIVES.map(|life| (-age / life).exp()) }
        };
        Self { by_rank: (0..=starts.len()).map(of_rank).collect(), starts }
    }

    fn rank(&self, start: Option<i64>) -> u16 {
        start.map_or(0, |start| self.starts.partition_point(|&other| other <= start) as u16)
    }

    fn of(&self, rank: u16) -> &Activity {
        &self.by_rank[usize::from(rank)]
    }
}

impl Recency {
    pub fn new(graph: &Graph) -> Self {
        let (ages, mut nodes) = (Arc::new(Ages::new(graph)), vec![NEVER; graph.node_count()]);
        let fade = |edges: &Edges| {
            let rank = |edge: usize| {
                ages.rank(edges.times.as_ref().and_then(|times| Some(times[edge]?.start)))
            };
            let ranks: Vec<u16> = (0..edges.sources.len()).into_par_iter().map(rank).collect();
            let ages = ranks.iter().map(|&rank| ages.of(rank));
            for ends in [&edges.sources, &edges.targets] {
                ends.iter().zip(ages.clone()).for_each(|(&end, age)| nodes[end as usize].add(age));
            }
            Edges {
                relation: edges.relation.clone(),
                sources: edges.sources.clone(),
                targets: edges.targets.clone(),
                weights: Some(ages.map(|age| age.faded[1]).collect()),
                times: None,
            }
        };
        let faded: Vec<Edges> = graph.edges.iter().map(fade).collect();
        let adjacency = Lists::new(Adjacency::from_edges(graph.node_count(), &faded));
        Self { nodes: Rows::new(nodes, 1), adjacency, ages }
    }

    pub fn revise(&mut self, Revision { node, edges, .. }: &Revision) {
        let mut activity = NEVER;
        let faded = edges.iter().map(|edge| {
            let age = self.ages.of(self.ages.rank(edge.start));
            activity.add(age);
            (edge.other, age.faded[1])
        });
        self.adjacency.set(*node, faded);
        self.nodes.set(*node, &[activity]);
    }
}

impl Activity {
    fn add(&mut self, edge: &Self) {
        self.latest = self.latest.min(edge.latest);
        self.earliest = self.earliest.max(edge.earliest);
        self.faded.iter_mut().zip(edge.faded).for_each(|(sum, part)| *sum += part);
    }
}
