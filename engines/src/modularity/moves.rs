//! Moving single nodes between communities while that gains.
//!
//! Nodes are visited in batches. All threads first find each node's best move against the
//! state before the batch; one thread then makes the moves in order, checking each against
//! the state by then. So every move truly gains, and the thread count changes nothing.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::level::{Level, group_sums};
use super::objective::{Objective, Sums};
use super::search::Search;
use super::tally::Tally;
use crate::Result;
use crate::partition::{members, sizes};
use crate::random::Generator;

/// A batch is this small a share of the nodes, so that few of its nodes are neighbours.
const BATCHES_PER_ROUND: usize = 128;
const LARGEST_BATCH: usize = 4096;
/// Fewer nodes than this are not worth waking a thread for.
const NODES_PER_TASK: usize = 128;
/// A large graph is shuffled in runs of nodes, whose rows lie together in memory.
const NODES_PER_RUN: usize = 32;
/// Far more rounds than settling takes. It only keeps rounding error from cycling for ever.
const MOST_ROUNDS: usize = 200;

/// The node is to be visited.
const QUEUED: u8 = 1;
/// A neighbour has moved since the node's batch began.
const DISTURBED: u8 = 2;

/// In place of a community: a new, empty one.
const ALONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Move {
    node: u32,
    target: u32,
    target_link: f64,
    own_link: f64,
}

/// The communities of one level while its nodes move.
pub(super) struct Mover<'a, L, O: Objective> {
    search: &'a Search<'a, O>,
    graph: &'a L,
    sums: &'a [O::Sums],
    labels: &'a mut [u32],
    totals: Vec<O::Sums>,
    sizes: Vec<u32>,
    vacant: Vec<u32>,
    flags: Vec<u8>,
}

impl<'a, L: Level, O: Objective> Mover<'a, L, O> {
    /// Starts from `labels`, which are below the number of nodes.
    pub fn new(
        search: &'a Search<'a, O>,
        graph: &'a L,
        sums: &'a [O::Sums],
        labels: &'a mut [u32],
    ) -> Self {
        let nodes = labels.len();
        let totals = group_sums(sums, &members(labels, nodes));
        let sizes: Vec<u32> = sizes(labels, nodes).into_iter().map(|size| size as u32).collect();
        let vacant = (0..nodes as u32).filter(|&id| sizes[id as usize] == 0).collect();
        Self { search, graph, sums, labels, totals, sizes, vacant, flags: vec![QUEUED; nodes] }
    }

    /// Moves nodes until none is queued, and returns the gain.
    pub fn run(mut self, generator: &mut Generator) -> Result<f64> {
        let nodes = self.labels.len();
        let batch_size = (nodes / BATCHES_PER_ROUND).min(LARGEST_BATCH);
        let (batch_size, run) =
            if batch_size > NODES_PER_TASK { (batch_size, NODES_PER_RUN) } else { (1, 1) };
        let mut starts: Vec<usize> = (0..nodes).step_by(run).collect();
        starts.shuffle(generator);

        let (mut batch, mut total) = (Vec::new(), 0.0);
        for _ in 0..MOST_ROUNDS {
            let mut gain = 0.0;
            for &start in &starts {
                for node in start..nodes.min(start + run) {
                    if std::mem::take(&mut self.flags[node]) & QUEUED != 0 {
                        batch.push(node as u32);
                    }
                }
                if batch.len() >= batch_size {
                    gain += self.visit(&mut batch)?;
                }
            }
            gain += self.visit(&mut batch)?;
            total += gain;
            if gain == 0.0 {
                break;
            }
        }
        Ok(total)
    }

    /// Empties a batch and returns what its moves gained.
    fn visit(&mut self, batch: &mut Vec<u32>) -> Result<f64> {
        let (search, nodes) = (self.search, self.labels.len());
        search.monitor.check()?;
        let gain = if batch.len() <= NODES_PER_TASK {
            search.tallies.with(nodes, |tally| batch.iter().map(|&n| self.improve(n, tally)).sum())
        } else {
            let propose = |task: &[u32]| -> Vec<Move> {
                self.graph.warm(task);
                search.tallies.with(nodes, |tally| {
                    task.iter().filter_map(|&node| self.best_move(node, tally)).collect()
                })
            };
            let proposals: Vec<Vec<Move>> = batch.par_chunks(NODES_PER_TASK).map(propose).collect();
            search.tallies.with(nodes, |tally| {
                proposals.iter().flatten().map(|proposal| self.confirm(proposal, tally)).sum()
            })
        };
        batch.clear();
        Ok(gain)
    }

    #[inline]
    fn best_move(&self, node: u32, tally: &mut Tally) -> Option<Move> {
        let (objective, labels, totals) = (self.search.objective, &*self.labels, &self.totals[..]);
        let (sums, own) = (&self.sums[node as usize], labels[node as usize]);
        tally.add(self.graph.row(node), |other| labels[other as usize]);
        let own_link = tally.take(own);
        let staying = objective.staying(sums, &totals[own as usize], own_link);

        let (mut best, mut target, mut target_link) = (staying + self.search.least_gain, own, 0.0);
        if self.search.refine && best < 0.0 {
            (best, target) = (0.0, ALONE);
        }
        tally.drain(|community, link| {
            let joining = objective.joining(sums, &totals[community as usize], link);
            if joining > best {
                (best, target, target_link) = (joining, community, link);
            }
        });
        (target != own).then_some(Move { node, target, target_link, own_link })
    }

    /// Makes a proposed move if it still holds, or else the node's best move now.
    fn confirm(&mut self, proposal: &Move, tally: &mut Tally) -> f64 {
        if self.flags[proposal.node as usize] & DISTURBED == 0
            && let Some(gain) = self.make(proposal)
        {
            return gain;
        }
        self.improve(proposal.node, tally)
    }

    fn improve(&mut self, node: u32, tally: &mut Tally) -> f64 {
        self.best_move(node, tally).and_then(|best| self.make(&best)).unwrap_or(0.0)
    }

    /// Makes a move whose links are up to date, unless it gains nothing.
    fn make(&mut self, &Move { node, target, target_link, own_link }: &Move) -> Option<f64> {
        let objective = self.search.objective;
        let (sums, own) = (&self.sums[node as usize], self.labels[node as usize] as usize);
        let joining = match target {
            ALONE if self.sizes[own] == 1 => return None,
            ALONE => 0.0,
            _ => objective.joining(sums, &self.totals[target as usize], target_link),
        };
        let gain = joining - objective.staying(sums, &self.totals[own], own_link);
        if gain <= self.search.least_gain {
            return None;
        }
        let target = if target == ALONE { self.vacant.pop()? } else { target };

        self.sizes[own] -= 1;
        if self.sizes[own] == 0 {
            self.totals[own] = O::Sums::default();
            self.vacant.push(own as u32);
        } else {
            self.totals[own].remove(sums);
        }
        self.sizes[target as usize] += 1;
        self.totals[target as usize].add(sums);
        self.labels[node as usize] = target;

        let (labels, flags) = (&*self.labels, &mut self.flags[..]);
        for &other in self.graph.row(node).0 {
            let is_outside = labels[other as usize] != target;
            flags[other as usize] |= DISTURBED | (QUEUED * u8::from(is_outside));
        }
        Some(gain)
    }
}
