//! The multi-level search: move, refine and collapse, level after level, in several passes.

use rand::RngExt;

use super::Hierarchy;
use super::level::{Collapsed, Level, connected_parts, group_sums, total_weight};
use super::moves::Mover;
use super::objective::Objective;
use super::refine::refine;
use super::setup::Search;
use crate::Adjacency;
use crate::partition::{compact, members};
use crate::random::{self, Generator};
use crate::{Progress, Result};

const MOST_PASSES: usize = 10;
/// What a pass arrives at.
pub(super) struct Outcome<S> {
    pub hierarchy: Hierarchy,
    /// The sums of each community.
    pub sums: Vec<S>,
    /// The weight of the edges inside communities.
    pub inner: f64,
}

/// A collapsed level, ready for its nodes to move.
struct Coarser<S> {
    /// The node here of each node of the level below.
    parents: Vec<u32>,
    graph: Collapsed,
    sums: Vec<S>,
    labels: Vec<u32>,
}

impl<O: Objective> Search<'_, O> {
    /// Searches from `labels`, which are below the number of nodes.
    pub fn run(
        &self,
        graph: &Adjacency,
        sums: &[O::Sums],
        labels: Vec<u32>,
    ) -> Result<Outcome<O::Sums>> {
        // From outside the thread pool, every batch would have to wake the caller again.
        rayon::scope(|_| self.run_passes(graph, sums, labels))
    }

    fn run_passes(
        &self,
        graph: &Adjacency,
        sums: &[O::Sums],
        mut labels: Vec<u32>,
    ) -> Result<Outcome<O::Sums>> {
        let generator = &mut random::stream(self.seed, &[]);
        Mover::new(self, graph, sums, &mut labels).run(generator)?;
        let mut outcome = self.climb(graph, sums, labels, generator)?;
        if !self.refine {
            return Ok(outcome);
        }
        for pass in 1..MOST_PASSES {
            let (done, total) = (pass as u64, MOST_PASSES as u64);
            self.monitor.report(Progress { phase: "communities", done, total, loss: None });
            let mut labels = outcome.hierarchy.communities(sums.len());
            let mover = Mover::new(self, graph, sums, &mut labels);
            // What single nodes can still gain is a fair sign of what a whole pass would.
            if self.least_round_gain > 0.0 && mover.prospect() <= self.least_round_gain {
                break;
            }
            mover.run(generator)?;
            let next = self.climb(graph, sums, labels, generator)?;
            let gain = self.objective.value(&next.sums, next.inner)
                - self.objective.value(&outcome.sums, outcome.inner);
            if gain > 0.0 {
                outcome = next;
            }
            if gain <= self.least_pass_gain {
                break;
            }
        }
        Ok(outcome)
    }

    /// Divides communities into the groups of the second level above the graph, moving no node.
    pub fn divide(&self, graph: &Adjacency, sums: &[O::Sums], labels: &[u32]) -> Result<Vec<u32>> {
        let generator = &mut random::stream(self.seed, &[]);
        let Some(level) = self.collapse(graph, sums, labels.to_vec(), generator)? else {
            return Ok((0..labels.len() as u32).collect());
        };
        let mut labels = level.labels;
        let count = compact(&mut labels);
        let communities = members(&labels, count);
        let (groups, _) = refine(self, &level.graph, &level.sums, &communities, self.seed)?;
        Ok(level.parents.iter().map(|&parent| groups[parent as usize]).collect())
    }

    /// Builds the levels above the graph, whose own nodes have moved already.
    fn climb(
        &self,
        graph: &Adjacency,
        sums: &[O::Sums],
        labels: Vec<u32>,
        generator: &mut Generator,
    ) -> Result<Outcome<O::Sums>> {
        let mut hierarchy = Hierarchy::default();
        let Some(mut level) = self.collapse(graph, sums, labels, generator)? else {
            let inner = self.total_weight - total_weight(graph);
            return Ok(Outcome { hierarchy, sums: sums.to_vec(), inner });
        };
        loop {
            let Coarser { parents, graph, sums, mut labels } = level;
            hierarchy.parents.push(parents);
            Mover::new(self, &graph, &sums, &mut labels).run(generator)?;
            match self.collapse(&graph, &sums, labels, generator)? {
                Some(coarser) => level = coarser,
                None => {
                    let inner = self.total_weight - total_weight(&graph);
                    return Ok(Outcome { hierarchy, sums, inner });
                }
            }
        }
    }

    /// The next level, or `None` if each node of this one is a community.
    fn collapse(
        &self,
        graph: &impl Level,
        sums: &[O::Sums],
        mut labels: Vec<u32>,
        generator: &mut Generator,
    ) -> Result<Option<Coarser<O::Sums>>> {
        let nodes = labels.len();
        let communities = compact(&mut labels);
        let (mut parents, mut count) = if self.refine && communities < nodes {
            refine(self, graph, sums, &members(&labels, communities), generator.random())?
        } else {
            (labels.clone(), communities)
        };
        if count == nodes && communities < nodes {
            // No two neighbours gain by joining, yet some share a community, as attributes
            // can bring about. Keep as much of it as is connected.
            labels = connected_parts(graph, &labels);
            count = compact(&mut labels);
            parents.clone_from(&labels);
        }
        if count == nodes {
            return Ok(None);
        }
        let groups = members(&parents, count);
        let graph = Collapsed::new(graph, &parents, &groups, self.monitor)?;
        Ok(Some(Coarser {
            graph,
            sums: group_sums(sums, &groups),
            labels: (0..count).map(|group| labels[groups.group(group)[0] as usize]).collect(),
            parents,
        }))
    }
}
