//! Moving single nodes between communities while that gains.
//!
//! A large graph's nodes are visited in batches. All threads first find each node's best move
//! against the state before the batch. One thread then makes the moves in order, checking each
//! against the state by then. So every move truly gains, and the thread count changes nothing.

use rayon::prelude::*;

use super::batches::Batches;
use super::level::Level;
use super::objective::{Objective, Sums};
use super::setup::Search;
use super::tally::Tally;
use crate::Result;
use crate::random::Generator;

/// Once one node in this many has moved, revisiting all is cheaper than finding their neighbours.
const REVISIT_ALL_FROM: usize = 8;
/// Far more rounds than settling takes. It only keeps rounding error from cycling for ever.
const MOST_ROUNDS: usize = 200;
/// A move this near to the best possible is taken without looking up the other communities.
const NEAR_ENOUGH: f64 = 0.999;

/// Asking the monitor takes about as long as visiting a node.
const NODES_PER_CHECK: usize = 256;
/// In place of a community: a new, empty one.
const ALONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Move {
    node: u32,
    target: u32,
    target_link: f64,
    own_link: f64,
}

#[derive(Clone, Default)]
struct Community<S> {
    sums: S,
    size: u32,
}

/// The communities of one level while its nodes move.
pub(super) struct Mover<'a, L, O: Objective> {
    search: &'a Search<'a, O>,
    graph: &'a L,
    sums: &'a [O::Sums],
    labels: &'a mut [u32],
    communities: Vec<Community<O::Sums>>,
    vacant: Vec<u32>,
    batches: Batches,
    /// The nodes that have moved in this round.
    moved: Vec<u32>,
    /// What their moves have gained.
    gained: f64,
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
        let mut communities = vec![Community::<O::Sums>::default(); nodes];
        for (&label, sums) in labels.iter().zip(sums) {
            communities[label as usize].sums.add(sums);
            communities[label as usize].size += 1;
        }
        let vacant = (0..nodes as u32).filter(|&id| communities[id as usize].size == 0).collect();
        let batches = Batches::new(nodes, graph.entry_count());
        Self {
            search,
            graph,
            sums,
            labels,
            communities,
            vacant,
            batches,
            moved: Vec::new(),
            gained: 0.0,
        }
    }

    /// Moves nodes in rounds: first all of them, and then those beside the last round's moves.
    pub fn run(mut self, generator: &mut Generator) -> Result<()> {
        let nodes = self.labels.len();
        // Nobody joins a node that has no edge, so if it is alone it stays so.
        let can_move = |node: usize| {
            !self.graph.row(node as u32).0.is_empty()
                || self.communities[self.labels[node] as usize].size > 1
        };
        let movable: Vec<bool> = (0..nodes).map(can_move).collect();
        let mut firsts = self.batches.firsts(generator);
        firsts.retain(|&first| self.batches.nodes(first).any(|node| movable[node]));
        let (mut is_due, mut batch, mut tally) = (movable.clone(), Vec::new(), Tally::new(nodes));
        let mut unchecked = NODES_PER_CHECK;
        for _ in 0..MOST_ROUNDS {
            for &first in &firsts {
                batch.clear();
                self.batches
                    .nodes(first)
                    .filter(|&node| is_due[node])
                    .for_each(|node| batch.push(node as u32));
                unchecked += batch.len();
                if unchecked >= NODES_PER_CHECK {
                    self.search.monitor.check()?;
                    unchecked = 0;
                }
                self.visit(&batch, &mut tally);
            }
            if std::mem::take(&mut self.gained) <= self.search.least_round_gain {
                break;
            }
            self.schedule(&mut is_due, &movable);
        }
        Ok(())
    }

    /// Estimates from a sample of the nodes what one round would gain.
    pub fn prospect(&self) -> f64 {
        const ONE_IN: usize = 17;
        let mut tally = Tally::new(self.labels.len());
        let sample = (0..self.labels.len() as u32).step_by(ONE_IN);
        let gains = sample.filter_map(|node| self.gain(&self.best_move(node, &mut tally)?));
        ONE_IN as f64 * gains.sum::<f64>()
    }

    /// Marks for the next round the nodes that a neighbour has left behind.
    fn schedule(&mut self, is_due: &mut [bool], movable: &[bool]) {
        if self.moved.len() * REVISIT_ALL_FROM > is_due.len() {
            is_due.copy_from_slice(movable);
        } else {
            is_due.fill(false);
            for &node in &self.moved {
                let label = self.labels[node as usize];
                for &other in self.graph.row(node).0 {
                    is_due[other as usize] |= self.labels[other as usize] != label;
                }
            }
        }
        self.moved.clear();
    }

    fn visit(&mut self, batch: &[u32], tally: &mut Tally) {
        if batch.len() <= self.batches.task_size() {
            return batch.iter().for_each(|&node| self.improve(node, tally));
        }
        let propose = |tally: &mut Tally, task: &[u32]| -> Vec<(Move, bool)> {
            self.graph.warm(task);
            let moves = task.iter().filter_map(|&node| self.best_move(node, tally));
            let may_be_stale = |node| self.batches.any_before(node, self.graph.row(node).0);
            moves.map(|best| (best, may_be_stale(best.node))).collect()
        };
        let tasks = batch.par_chunks(self.batches.task_size());
        let proposals: Vec<_> = tasks.map_init(|| Tally::new(self.labels.len()), propose).collect();
        for (proposal, may_be_stale) in proposals.iter().flatten() {
            if *may_be_stale || !self.make(proposal) {
                self.improve(proposal.node, tally);
            }
        }
    }

    fn improve(&mut self, node: u32, tally: &mut Tally) {
        if let Some(best) = self.best_move(node, tally) {
            self.make(&best);
        }
    }

    fn best_move(&self, node: u32, tally: &mut Tally) -> Option<Move> {
        let (objective, labels) = (self.search.objective, &*self.labels);
        let (sums, own) = (&self.sums[node as usize], labels[node as usize]);
        let sums_of = |community: u32| &self.communities[community as usize].sums;
        let (own_link, other_links) =
            tally.add(self.graph.row(node), own, |other| labels[other as usize]);

        let mut best = objective.staying(sums, sums_of(own), own_link) + self.search.least_gain;
        let (mut target, mut target_link) = (own, 0.0);
        if self.search.refine && best < 0.0 {
            (best, target) = (0.0, ALONE);
        }
        if O::ONLY_REPELS && other_links <= best {
            tally.clear();
        }
        let mut least_link = best;
        tally.drain(|community, link| {
            if O::ONLY_REPELS && link <= least_link {
                return;
            }
            let joining = objective.joining(sums, sums_of(community), link);
            if joining > best {
                (best, target, target_link) = (joining, community, link);
                least_link = joining / NEAR_ENOUGH;
            }
        });
        (target != own).then_some(Move { node, target, target_link, own_link })
    }

    /// What a move whose links are up to date gains, if anything.
    fn gain(&self, &Move { node, target, target_link, own_link }: &Move) -> Option<f64> {
        let (objective, sums) = (self.search.objective, &self.sums[node as usize]);
        let own = &self.communities[self.labels[node as usize] as usize];
        let joining = match target {
            ALONE if own.size == 1 => return None,
            ALONE => 0.0,
            _ => objective.joining(sums, &self.communities[target as usize].sums, target_link),
        };
        let gain = joining - objective.staying(sums, &own.sums, own_link);
        (gain > self.search.least_gain).then_some(gain)
    }

    /// Makes a move if it gains, and says whether it did.
    fn make(&mut self, proposal: &Move) -> bool {
        let Some(gain) = self.gain(proposal) else { return false };
        let target = match proposal.target {
            ALONE => self.vacant.pop().expect("a shared community leaves another one vacant"),
            target => target,
        };

        let node = proposal.node as usize;
        let own = std::mem::replace(&mut self.labels[node], target);
        let left = &mut self.communities[own as usize];
        if left.size == 1 {
            // Starting afresh also drops the rounding error and the memory of its sums.
            *left = Community::default();
            self.vacant.push(own);
        } else {
            left.size -= 1;
            left.sums.remove(&self.sums[node]);
        }
        let joined = &mut self.communities[target as usize];
        joined.size += 1;
        joined.sums.add(&self.sums[node]);
        self.moved.push(proposal.node);
        self.gained += gain;
        true
    }
}
