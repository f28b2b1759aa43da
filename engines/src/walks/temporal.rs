//! Walks that keep within a window of time.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::timeline::{self, Draw, Timed};
use crate::grouped::Grouped;
use crate::random::Generator;
use crate::{Edges, Graph, Interval};

/// How far a node with no time looks for one.
const STEPS_TO_FIND_A_TIME: usize = 20;
const WINDOWS_PER_SPAN: u64 = 20;

/// A graph's steps and events, indexed by time.
///
/// A step has the time of its edge, or else of the node that it leads to, or else is always
/// allowed. Parallel edges are separate steps. An *event* is a distinct pair of a node and a
/// time: the node's own, or that of one of its edges.
pub struct Temporal {
    /// A timeline for each node.
    steps: Grouped<Timed>,
    /// The timeline of all events.
    pub(super) events: Vec<Timed>,
    /// Each node's places in `events`.
    events_by_node: Grouped<u32>,
    span: Option<Interval>,
    /// The last moment at which anything starts or ends.
    latest: i64,
}

impl Temporal {
    /// Indexes a graph.
    pub fn new(graph: &Graph) -> Self {
        let (steps, events) = rayon::join(|| index_steps(graph), || index_events(graph));
        let places = (0..).zip(&events).map(|(place, event)| (event.node as usize, place));
        let events_by_node = Grouped::new(graph.node_count(), places);
        let times = events.iter().map(Timed::time);
        let last_moment = |time: Interval| if time.end < i64::MAX { time.end } else { time.start };
        let latest = times.clone().map(last_moment).max().unwrap_or(0);
        let span = central_span(times.map(|time| time.start).collect());
        Self { steps, events, events_by_node, span, latest }
    }

    /// Whether any node or edge has a time.
    pub fn has_time(&self) -> bool {
        !self.events.is_empty()
    }

    /// When the central 95% of the events start, so that a stray date does not stretch it.
    pub fn span(&self) -> Option<Interval> {
        self.span
    }

    /// A twentieth of the [span](Self::span), and at least 1.
    pub fn default_window(&self) -> u64 {
        self.span.map_or(0, |span| span.end.abs_diff(span.start)).div_ceil(WINDOWS_PER_SPAN).max(1)
    }

    /// How close in time the steps from one node are: 1 less the variance of their distinct
    /// starts, averaged over the nodes that have several, as a share of that of all events.
    ///
    /// It is near 0 if nodes link at all times alike, and 1 if each links at one moment.
    pub fn coherence(&self) -> f32 {
        let Some(span) = self.span else { return 0.0 };
        let moment = |time: Interval| time.start.clamp(span.start, span.end).abs_diff(span.start);
        let of_node = |node| {
            let times = self.steps.group(node).iter().map(Timed::time);
            let mut moments: Vec<u64> =
                times.filter(|&it| it != Interval::ALWAYS).map(moment).collect();
            moments.dedup();
            variance(moments.into_iter())
        };
        let within: Vec<f64> =
            (0..self.steps.count()).into_par_iter().filter_map(of_node).collect();
        let within = within.iter().sum::<f64>() / within.len().max(1) as f64;
        let overall = variance(self.events.iter().map(Timed::time).map(moment));
        overall.filter(|&it| it > 0.0).map_or(0.0, |it| (1.0 - within / it).max(0.0) as f32)
    }

    /// Fills `walk` with `start` and uniform steps whose times meet `window`, in any order of time.
    ///
    /// Where no step is allowed, the walk jumps back to one of its earlier entries.
    pub fn walk(&self, start: u32, window: Interval, generator: &mut Generator, walk: &mut [u32]) {
        walk.fill(start);
        for at in 1..walk.len() {
            walk[at] = match self.step(walk[at - 1], window, generator) {
                Some(next) => next,
                None if at == 1 => return,
                None => walk[generator.random_range(0..at)],
            };
        }
    }

    /// Draws a moment from one of the node's events. A node with none borrows from the first
    /// node with any that a short walk meets.
    pub fn time_of(&self, mut node: u32, generator: &mut Generator) -> Option<i64> {
        for _ in 0..=STEPS_TO_FIND_A_TIME {
            if let Some(&place) = self.events_by_node.group(node as usize).choose(generator) {
                let Interval { start, end } = self.events[place as usize].time();
                return Some(generator.random_range(start..=end.min(self.latest)));
            }
            node = self.step(node, Interval::ALWAYS, generator)?;
        }
        None
    }

    #[inline]
    fn step(&self, node: u32, window: Interval, generator: &mut Generator) -> Option<u32> {
        let (steps, mut draw) = (self.steps.group(node as usize), Draw::default());
        timeline::for_each_run(steps, window, |run| draw.offer(steps, &run, generator));
        draw.node
    }
}

/// Each edge from either end: that end, the other, and the edge's time.
fn ends(edges: &Edges) -> impl Iterator<Item = (u32, u32, Option<Interval>)> + Clone {
    edges.sources.iter().zip(&edges.targets).enumerate().flat_map(|(edge, (&source, &target))| {
        let time = edges.times.as_ref().and_then(|times| times[edge]);
        [(source, target, time), (target, source, time)]
    })
}

fn index_steps(graph: &Graph) -> Grouped<Timed> {
    let own_time = |node: u32| graph.node_times.as_ref().and_then(|times| times[node as usize]);
    let ends = graph.edges.iter().flat_map(ends).filter(|(from, to, _)| from != to);
    let steps = ends.map(|(from, to, time)| {
        (from as usize, Timed::new(to, time.or_else(|| own_time(to)).unwrap_or(Interval::ALWAYS)))
    });
    let mut steps = Grouped::new(graph.node_count(), steps);
    steps.groups_mut().into_par_iter().for_each(|steps| {
        steps.sort_unstable_by_key(Timed::key);
        timeline::arrange(steps);
    });
    steps
}

fn index_events(graph: &Graph) -> Vec<Timed> {
    let of_nodes = (0..).zip(graph.node_times.iter().flatten().copied());
    let of_edges = graph.edges.iter().flat_map(ends).map(|(node, _, time)| (node, time));
    let events = of_nodes.chain(of_edges).filter_map(|(node, time)| Some(Timed::new(node, time?)));
    let mut events: Vec<Timed> = events.collect();
    events.par_sort_unstable_by_key(Timed::key);
    events.dedup();
    events.shrink_to_fit();
    timeline::arrange(&mut events);
    events
}

/// The unbiased variance, if there are at least two numbers.
fn variance(numbers: impl ExactSizeIterator<Item = u64> + Clone) -> Option<f64> {
    let (count, numbers) = (numbers.len() as f64, numbers.map(|number| number as f64));
    let mean = numbers.clone().sum::<f64>() / count;
    (count > 1.0)
        .then(|| numbers.map(|number| (number - mean).powi(2)).sum::<f64>() / (count - 1.0))
}

fn central_span(mut starts: Vec<i64>) -> Option<Interval> {
    let (last, tail) = (starts.len().checked_sub(1)?, starts.len() / 40);
    let start = *starts.select_nth_unstable(tail).1;
    Some(Interval { start, end: *starts.select_nth_unstable(last - tail).1 })
}
