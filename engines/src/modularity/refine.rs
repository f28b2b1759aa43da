//! Dividing each community into connected sub-communities, the nodes of the next level.
//!
//! Every node starts alone. In random order, each one that is still alone joins the adjacent
//! sub-community of its own community that gains most. Nobody leaves, so the parts stay
//! connected. Communities do not affect one another, so each is a task of its own.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::level::Level;
use super::objective::{Objective, Sums};
use super::setup::Search;
use super::tally::Tally;
use crate::grouped::Grouped;
use crate::{Result, random};

/// How many rows are loaded ahead of their use.
const NODES_PER_STEP: usize = 64;

/// The sub-community of each node, numbered community after community, and their number.
pub(super) fn refine<O: Objective>(
    search: &Search<O>,
    graph: &impl Level,
    sums: &[O::Sums],
    communities: &Grouped<u32>,
    seed: u64,
) -> Result<(Vec<u32>, usize)> {
    let mut places = vec![0; sums.len()];
    for (place, &node) in communities.items.iter().enumerate() {
        places[node as usize] = place as u32;
    }
    let divide = |tally: &mut Tally, id: usize| {
        let members = communities.group(id);
        if members.len() == 1 {
            return Ok(vec![0]);
        }
        let first_place = communities.range(id).start as u32;
        let mut order = members.to_vec();
        order.shuffle(&mut random::stream(seed, &[id as u64]));
        let mut parts = Parts::new(members, sums, &places, first_place);
        for step in order.chunks(NODES_PER_STEP) {
            search.monitor.check()?;
            graph.warm(step);
            step.iter().for_each(|&node| parts.attach(node, search.objective, graph, tally));
        }
        parts.labels.pop();
        Ok(parts.labels)
    };
    let divided: Vec<Vec<u32>> = (0..communities.count())
        .into_par_iter()
        .map_init(|| Tally::new(sums.len()), divide)
        .collect::<Result<_>>()?;

    let (mut parents, mut count) = (places, 0);
    for (id, mut labels) in divided.into_iter().enumerate() {
        let parts = crate::partition::compact(&mut labels);
        for (&node, label) in communities.group(id).iter().zip(labels) {
            parents[node as usize] = count as u32 + label;
        }
        count += parts;
    }
    Ok((parents, count))
}

/// The sub-communities of one community, whose members are known by their rank in it.
struct Parts<'a, S> {
    /// Each node's position when all are sorted by community. One look-up in it tells both
    /// whether a neighbour is a member and its rank.
    places: &'a [u32],
    first_place: u32,
    /// Each member's part, and last a part that stands for all other nodes.
    labels: Vec<u32>,
    totals: Vec<S>,
    is_alone: Vec<bool>,
}

impl<'a, S: Sums> Parts<'a, S> {
    fn new(members: &[u32], sums: &[S], places: &'a [u32], first_place: u32) -> Self {
        Self {
            places,
            first_place,
            labels: (0..=members.len() as u32).collect(),
            totals: members.iter().map(|&node| sums[node as usize].clone()).collect(),
            is_alone: vec![true; members.len()],
        }
    }

    fn attach(
        &mut self,
        node: u32,
        objective: &impl Objective<Sums = S>,
        graph: &impl Level,
        tally: &mut Tally,
    ) {
        let outside = self.totals.len() as u32;
        let rank = |node: u32| {
            self.places[node as usize].wrapping_sub(self.first_place).min(outside) as usize
        };
        let member = rank(node);
        if !self.is_alone[member] {
            return;
        }
        tally.add(graph.row(node), outside, |other| self.labels[rank(other)]);
        let (mut best, mut target) = (0.0, None);
        tally.drain(|part, link| {
            let gain = objective.joining(&self.totals[member], &self.totals[part as usize], link);
            if gain > best {
                (best, target) = (gain, Some(part as usize));
            }
        });
        if let Some(target) = target {
            let sums = std::mem::take(&mut self.totals[member]);
            self.totals[target].add(&sums);
            self.labels[member] = target as u32;
            self.is_alone[target] = false;
        }
    }
}
