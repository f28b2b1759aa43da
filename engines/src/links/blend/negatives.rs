//! The non-links that a blend learns from.
//!
//! Uniform pairs are easy to tell from links, and teach nothing about the top of a ranking. So
//! others are drawn by their degrees, and at the ends of short walks. How often any pair is
//! expected among all these is known, and adding the logarithm of that to the log-odds learned
//! undoes the bias of the sample.

use std::ops::Range;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::super::Candidates;
use super::paths::{HUB, Paths};
use crate::Adjacency;
use crate::random::{self, Generator};

/// The ways to draw a pair, and how many non-links of each go with a link.
const WAYS: [(Way, f64); 4] =
    [(Way::Uniform, 2.0), (Way::ByDegree, 1.0), (Way::Walk(2), 1.0), (Way::Walk(3), 1.0)];
const TRIAL_DRAWS: usize = 2000;
/// A way whose draws are seldom non-links is made to yield fewer, not to run longer.
const LEAST_YIELD: f64 = 0.05;

#[derive(Clone, Copy)]
enum Way {
    Uniform,
    ByDegree,
    /// The ends of this many hops, from a node drawn by its degree.
    Walk(usize),
}

/// For each of the [`WAYS`], the draws per unit of a pair's mass.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Rates([f32; 4]);

impl Rates {
    /// The rates that give the non-links for this many links.
    pub fn new(candidates: &Candidates, links: usize, seed: u64) -> Self {
        let generator = &mut random::stream(seed, &[]);
        Self(WAYS.map(|(way, share)| {
            let sampler = Sampler::new(candidates, way);
            let trials = (0..TRIAL_DRAWS).filter_map(|_| sampler.draw(generator, &[]));
            let fit = (trials.count() as f64 / TRIAL_DRAWS as f64).max(LEAST_YIELD);
            (share * links.max(1) as f64 / fit / sampler.mass().max(1.0)) as f32
        }))
    }

    /// How often a pair with this product of degrees and these paths is expected.
    pub fn of(&self, degrees: f32, paths: &Paths) -> f32 {
        let [uniform, by_degree, near, far] = self.0;
        uniform + by_degree * degrees + near * paths.allocation + far * paths.far_allocation
    }

    /// Draws pairs that are neither linked nor among the ascending `hidden` links.
    pub fn draw(
        &self,
        candidates: &Candidates,
        hidden: &[(u32, u32)],
        generator: &mut Generator,
    ) -> Vec<(u32, u32)> {
        let mut pairs = Vec::new();
        for ((way, _), rate) in WAYS.into_iter().zip(self.0) {
            let sampler = Sampler::new(candidates, way);
            let draws = (f64::from(rate) * sampler.mass()).round() as usize;
            pairs.extend((0..draws).filter_map(|_| sampler.draw(generator, hidden)));
        }
        pairs
    }
}

struct Sampler<'a> {
    candidates: &'a Candidates,
    way: Way,
    /// The mass of the pairs of each of the candidates' ends.
    masses: Vec<f64>,
}

impl<'a> Sampler<'a> {
    fn new(candidates: &'a Candidates, way: Way) -> Self {
        let size = |nodes: &Range<u32>| match way {
            Way::Uniform => nodes.len() as f64,
            _ => entries(&candidates.adjacency.first, nodes).len() as f64,
        };
        let masses = candidates.ends.iter().map(|ends| {
            let orders = if candidates.runs_both_ways(ends) { 2.0 } else { 1.0 };
            size(&ends.sources) * size(&ends.targets) / orders
        });
        Self { candidates, way, masses: masses.collect() }
    }

    /// The draws after which a pair of mass 1 is expected once.
    fn mass(&self) -> f64 {
        let orders = if self.candidates.rules.directed { 1.0 } else { 2.0 };
        match self.way {
            Way::Walk(_) => self.candidates.adjacency.first.entry_count() as f64 / orders,
            Way::Uniform | Way::ByDegree => self.masses.iter().sum(),
        }
    }

    fn draw(&self, generator: &mut Generator, hidden: &[(u32, u32)]) -> Option<(u32, u32)> {
        let (candidates, adjacency) = (self.candidates, &*self.candidates.adjacency.first);
        let mut rest = generator.random::<f64>() * self.masses.iter().sum::<f64>();
        let mut ends = candidates.ends.iter().zip(&self.masses).filter(|&(_, mass)| {
            rest -= mass;
            rest < 0.0
        });
        let (ends, _) = ends.next()?;
        let pair = match self.way {
            Way::Uniform => {
                let source = generator.random_range(ends.sources.clone());
                (source, generator.random_range(ends.targets.clone()))
            }
            Way::ByDegree => {
                let source = by_degree(adjacency, ends.sources.clone(), generator);
                (source, by_degree(adjacency, ends.targets.clone(), generator))
            }
            Way::Walk(hops) => {
                let start = by_degree(adjacency, 0..adjacency.node_count() as u32, generator);
                let mut node = *adjacency.neighbours(start).choose(generator)?;
                for _ in 1..hops {
                    if hops > 2 && adjacency.degree(node) > HUB {
                        return None;
                    }
                    node = *adjacency.neighbours(node).choose(generator)?;
                }
                candidates.orient((start, node))
            }
        };
        candidates.is_non_link(pair, hidden).then_some(pair)
    }
}

/// Where the lists of a run of nodes lie among all entries.
fn entries(adjacency: &Adjacency, nodes: &Range<u32>) -> Range<usize> {
    if nodes.is_empty() {
        return 0..0;
    }
    adjacency.entries(nodes.start).start..adjacency.entries(nodes.end - 1).end
}

/// Draws one of some nodes, of which one at least has an edge.
fn by_degree(adjacency: &Adjacency, mut nodes: Range<u32>, generator: &mut Generator) -> u32 {
    let entry = generator.random_range(entries(adjacency, &nodes));
    while nodes.len() > 1 {
        let middle = nodes.start.midpoint(nodes.end);
        let is_before = entry < adjacency.entries(middle).start;
        nodes = if is_before { nodes.start..middle } else { middle..nodes.end };
    }
    nodes.start
}
