//! The search for the candidates of one source, at a bounded cost.
//!
//! Listing all pairs two hops apart costs the sum of the squared degrees, which one hub makes
//! quadratic. So each hop after the first reads a budget of list entries. Short lists are read
//! whole and long ones share the rest equally: a hub in common says the least about a pair.

use std::ops::Range;

use foldhash::HashMap;

use super::candidates::{Candidates, Goal};
use super::suggestions::greatest;
use crate::random;

/// Each of the source's own neighbours adds this to the budget.
const BUDGET_PER_NEIGHBOUR: usize = 64;

/// One thread's working memory.
pub(super) struct Search<'a> {
    candidates: &'a Candidates,
    /// The list entries that a hop may read, besides those for each neighbour.
    pub budget: usize,
    is_reached: Marks,
    reached: Vec<u32>,
    /// The lists of the next hop, and the stretches read so far, each with the node it belongs to.
    lists: Vec<(u32, &'a [u32])>,
    read: Vec<(u32, &'a [u32])>,
    votes: HashMap<u32, f32>,
    found: Vec<u32>,
    /// Whether any search so far has left out any pair.
    pub is_sampled: bool,
}

impl<'a> Search<'a> {
    pub fn new(candidates: &'a Candidates, budget: usize) -> Self {
        let is_reached = Marks(vec![0; candidates.node_count().div_ceil(64)]);
        let (reached, lists, read, votes, found) = Default::default();
        Self {
            candidates,
            budget,
            is_reached,
            reached,
            lists,
            read,
            votes,
            found,
            is_sampled: false,
        }
    }

    /// The distinct targets near `source` that meet any of the goals. With `repeats`, these include
    /// the ones that it is linked to.
    pub fn targets(
        &mut self,
        source: u32,
        goals: impl Iterator<Item = Goal>,
        repeats: bool,
    ) -> &[u32] {
        self.found.clear();
        self.read.clear();
        for goal in goals.filter(|goal| !goal.targets.is_empty()) {
            self.explore(source, &goal);
            if !repeats {
                let linked = self.candidates.linked(source);
                linked.iter().for_each(|&node| _ = self.is_reached.remove(node));
            }
            self.is_reached.remove(source);
            for &node in &self.reached {
                if self.is_reached.remove(node)
                    && goal.targets.contains(&self.candidates.peer(node))
                {
                    self.found.push(node);
                }
            }
        }
        &self.found
    }

    /// Keeps the `count` targets on which a short walk from the source is likeliest to end.
    pub fn shortlist(&mut self, source: u32, count: usize) {
        if self.found.len() <= count {
            return;
        }
        let adjacency = &self.candidates.adjacency;
        self.is_sampled = true;
        self.votes.clear();
        self.votes.extend(adjacency.neighbours(source).iter().map(|&node| (node, 1.0)));
        for &(owner, nodes) in &self.read {
            let share = self.votes[&owner] / adjacency.degree(owner) as f32;
            nodes.iter().for_each(|&node| *self.votes.entry(node).or_default() += share);
        }
        let ranked = self.found.drain(..).map(|node| (self.votes[&node], node)).collect();
        self.found.extend(greatest(ranked, count));
        self.votes.shrink_to(self.budget);
    }

    /// Adds what the model suggests to the targets: `wanted` more, if it can.
    pub fn suggest(&mut self, source: u32, goals: impl Iterator<Item = Goal>, wanted: usize) {
        let Some(suggestions) = &self.candidates.suggestions else { return };
        for goal in goals {
            suggestions.add(source, &goal.among, wanted, self.candidates, &mut self.found);
        }
        self.found.sort_unstable();
        self.found.dedup();
    }

    /// The targets of the last search.
    pub fn found(&self) -> &[u32] {
        &self.found
    }

    /// Lists and marks the source and the nodes around it, breadth first.
    fn explore(&mut self, source: u32, goal: &Goal) {
        let (adjacency, newcomers) = (&self.candidates.adjacency, self.candidates.newcomers());
        self.reached.clear();
        self.reach(&[source]);
        self.reach(adjacency.neighbours(source));
        let budget = self.budget + BUDGET_PER_NEIGHBOUR * adjacency.degree(source);
        let mut expanded = 1;
        for hop in 2..=goal.hops {
            self.lists.clear();
            for &owner in &self.reached[expanded..] {
                let list = adjacency.neighbours(owner);
                let useful = match hop == goal.hops {
                    true => [part_in(list, &goal.targets), part_in(list, &newcomers)],
                    false => [list, &[]],
                };
                self.lists
                    .extend(useful.into_iter().filter(|it| !it.is_empty()).map(|it| (owner, it)));
            }
            expanded = self.reached.len();
            self.read_lists(source, budget);
        }
    }

    fn read_lists(&mut self, source: u32, mut budget: usize) {
        if self.lists.iter().map(|(_, list)| list.len()).sum::<usize>() <= budget {
            return (0..self.lists.len()).for_each(|at| self.read(self.lists[at]));
        }
        self.is_sampled = true;
        self.lists.sort_by_key(|(_, list)| list.len());
        for at in 0..self.lists.len() {
            let (owner, list) = self.lists[at];
            let count = list.len().min(budget.div_ceil(self.lists.len() - at));
            budget -= count;
            // Each source reads its own stretch of a long list, so that all of it gets read.
            let start = random::mix(u64::from(source) << 32 | at as u64) % list.len() as u64;
            let (wrapped, first) = list.split_at(start as usize);
            self.read((owner, &first[..count.min(first.len())]));
            self.read((owner, &wrapped[..count.saturating_sub(first.len())]));
        }
    }

    #[inline]
    fn read(&mut self, stretch: (u32, &'a [u32])) {
        self.reach(stretch.1);
        self.read.push(stretch);
    }

    #[inline]
    fn reach(&mut self, nodes: &[u32]) {
        self.reached.extend(nodes.iter().filter(|&&node| self.is_reached.insert(node)));
    }
}

/// The part of an ascending list that lies in a range.
fn part_in<'a>(list: &'a [u32], range: &Range<u32>) -> &'a [u32] {
    if range.is_empty() {
        return &[];
    }
    let list = &list[list.partition_point(|&node| node < range.start)..];
    &list[..list.partition_point(|&node| node < range.end)]
}

/// A set of nodes, one bit each.
struct Marks(Vec<u64>);

impl Marks {
    /// Says whether the node is new.
    #[inline]
    fn insert(&mut self, node: u32) -> bool {
        let (word, bit) = (&mut self.0[node as usize / 64], 1 << (node % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// Says whether the node was there.
    #[inline]
    fn remove(&mut self, node: u32) -> bool {
        let (word, bit) = (&mut self.0[node as usize / 64], 1 << (node % 64));
        std::mem::replace(word, *word & !bit) & bit != 0
    }
}
