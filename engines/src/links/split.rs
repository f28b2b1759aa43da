//! Hiding links from a graph, to learn from them or to be judged by them.

use rayon::prelude::*;

use super::{Rules, Task};
use crate::{Edges, Graph, random};

/// One link in this many is hidden at a time.
pub(super) const PARTS: usize = 10;

/// Which links are held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// A tenth of the unordered pairs, each with all its edges of any type and direction.
    Random,
    /// The latest tenth of the type's edges, with every edge of any type that is as late.
    Time,
}

/// A graph less some of its edges.
pub struct HeldOut {
    /// What is left. It has all the nodes.
    pub rest: Graph,
    /// The distinct links that only the hidden edges make, as [`Rules::key`] gives them, ascending.
    pub links: Vec<(u32, u32)>,
}

impl HeldOut {
    /// Splits a graph. `None` if no link can be held out, or none would be left.
    pub fn new(graph: &Graph, task: &Task, split: Split, seed: u64) -> Option<Self> {
        let held = match split {
            Split::Random => Parts::new(graph, task, None, seed).hide(0),
            Split::Time => Self::latest(graph, task)?,
        };
        let is_left = task.edges(&held.rest).any(|edges| !edges.sources.is_empty());
        (is_left && !held.links.is_empty()).then_some(held)
    }

    pub(super) fn latest(graph: &Graph, task: &Task) -> Option<Self> {
        let times = task.edges(graph).flat_map(|edges| edges.times.iter().flatten().flatten());
        let mut starts: Vec<i64> = times.map(|interval| interval.start).collect();
        starts.par_sort_unstable();
        // Edges of one moment stay together, and the first moment stays.
        let second = starts.partition_point(|start| Some(start) == starts.first());
        let cut = *starts.get(second.max(starts.len() - starts.len().div_ceil(PARTS)))?;
        Some(Self::hiding(graph, task, |_, edges, edge| {
            let interval = edges.times.as_ref().and_then(|times| times[edge]);
            interval.is_some_and(|interval| interval.start >= cut)
        }))
    }

    fn hiding(
        graph: &Graph,
        task: &Task,
        is_hidden: impl Fn(usize, &Edges, usize) -> bool,
    ) -> Self {
        let mut links = Vec::new();
        let rest = retain(graph, |relation, edges, edge| {
            let (source, target) = (edges.sources[edge], edges.targets[edge]);
            let is_hidden = is_hidden(relation, edges, edge);
            if is_hidden && source != target && task.relations.contains(&relation) {
                links.push(task.rules.key(source, target));
            }
            !is_hidden
        });
        links.par_sort_unstable();
        links.dedup();
        if !task.rules.repeats {
            let mut new: foldhash::HashSet<_> = links.iter().copied().collect();
            task.pairs(&rest).for_each(|pair| _ = new.remove(&pair));
            links.retain(|link| new.contains(link));
        }
        Self { rest, links }
    }
}

/// A graph's links, dealt at random into [`PARTS`] equal parts.
pub(super) struct Parts<'a> {
    graph: &'a Graph,
    task: &'a Task,
    rules: Option<Rules>,
    salt: u64,
    /// The distinct lots of the type's edges, ascending.
    lots: Vec<u64>,
}

impl<'a> Parts<'a> {
    /// With `rules`, whatever they count as another link is dealt apart, and other types stay.
    pub fn new(graph: &'a Graph, task: &'a Task, rules: Option<Rules>, seed: u64) -> Self {
        let mut parts = Self { graph, task, rules, salt: random::mix(seed), lots: Vec::new() };
        let mut lots = Vec::new();
        for edges in task.edges(graph) {
            let links = (0..edges.sources.len()).filter(|&e| edges.sources[e] != edges.targets[e]);
            lots.extend(links.map(|edge| parts.lot(edges, edge)));
        }
        lots.par_sort_unstable();
        lots.dedup();
        parts.lots = lots;
        parts
    }

    pub fn hide(&self, part: usize) -> HeldOut {
        let bound = |part: usize| (part * self.lots.len()).div_ceil(PARTS);
        let lots = &self.lots[bound(part)..bound(part + 1)];
        let range = lots.first().zip(lots.last()).map(|(&first, &last)| first..=last);
        HeldOut::hiding(self.graph, self.task, |relation, edges, edge| {
            let lot = self.lot(edges, edge);
            range.as_ref().is_some_and(|range| range.contains(&lot))
                && (self.rules.is_none() || self.task.relations.contains(&relation))
                && lots.binary_search(&lot).is_ok()
        })
    }

    fn lot(&self, edges: &Edges, edge: usize) -> u64 {
        let (a, b) = (u64::from(edges.sources[edge]), u64::from(edges.targets[edge]));
        let Rules { directed, repeats } = self.rules.unwrap_or_default();
        let pair = if directed { a << 32 | b } else { a.min(b) << 32 | a.max(b) };
        random::mix(random::mix(self.salt ^ pair) ^ if repeats { edge as u64 } else { 0 })
    }
}

/// `graph` with no more edges between any two nodes than `rest`, which has the same nodes.
pub fn restrict(graph: &Graph, rest: &Graph) -> Graph {
    let unordered = |a: u32, b: u32| (a.min(b), a.max(b));
    let mut counts = foldhash::HashMap::<_, usize>::default();
    for (&a, &b) in rest.edges.iter().flat_map(|edges| edges.sources.iter().zip(&edges.targets)) {
        *counts.entry(unordered(a, b)).or_default() += 1;
    }
    retain(graph, |_, edges, edge| {
        let left = counts.get_mut(&unordered(edges.sources[edge], edges.targets[edge]));
        left.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    })
}

fn retain(graph: &Graph, mut is_kept: impl FnMut(usize, &Edges, usize) -> bool) -> Graph {
    fn pick<T: Copy>(values: &[T], kept: &[bool]) -> Vec<T> {
        values.iter().zip(kept).filter(|(_, kept)| **kept).map(|(value, _)| *value).collect()
    }
    let relations = graph.edges.iter().enumerate().map(|(relation, edges)| {
        let kept: Vec<bool> =
            (0..edges.sources.len()).map(|edge| is_kept(relation, edges, edge)).collect();
        Edges {
            relation: edges.relation.clone(),
            sources: pick(&edges.sources, &kept),
            targets: pick(&edges.targets, &kept),
            weights: edges.weights.as_ref().map(|weights| pick(weights, &kept)),
            times: edges.times.as_ref().map(|times| pick(times, &kept)),
        }
    });
    Graph {
        type_names: graph.type_names.clone(),
        type_offsets: graph.type_offsets.clone(),
        node_times: graph.node_times.clone(),
        edges: relations.collect(),
    }
}
