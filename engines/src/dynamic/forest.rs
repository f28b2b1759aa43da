//! Keeping communities connected.
//!
//! Every node but its community's root has a *support*: a neighbour in the community, of lower
//! rank. A node that loses its support looks for another. Only if it finds none does it come
//! loose, and those that it supports must look too. What then cannot be tied back has been cut off.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use foldhash::HashMap;

use super::batch::Batch;
use super::state::NO_NODE;
use super::{NONE, Node, Slot};
use crate::Result;

/// The nodes that are outside their community's tree.
#[derive(Default)]
struct Loose {
    order: Vec<Node>,
    /// Each one's neighbours in its community.
    fellows: HashMap<Node, Vec<Node>>,
    /// The nodes whose support is in doubt, lowest rank first.
    orphans: BinaryHeap<Reverse<(u64, Node)>>,
}

impl Batch<'_> {
    /// Notes that an edge lost weight, and may be gone.
    pub fn shake(&mut self, first: Node, second: Node) -> Result<()> {
        for (node, other) in [(first, second), (second, first)] {
            if self.state.ties.get(node)?.support == other {
                self.shaken.push(node);
            }
        }
        Ok(())
    }

    /// Repairs the trees, and says whether a community had to be split.
    pub fn mend(&mut self) -> Result<bool> {
        let mut loose = self.find_loose()?;
        let mut loose_counts = HashMap::<Slot, u64>::default();
        let mut tied = Vec::new();
        for &node in &loose.order {
            *loose_counts.entry(self.slot_of(node)?).or_default() += 1;
            if let Some((rank, support)) = self.lowest_fixed(&loose.fellows[&node], &loose)? {
                self.tie(node, support, rank + 1)?;
                tied.push(node);
            }
        }
        self.spread(tied, &mut loose)?;

        // Well-linked roots seldom leave, and make shallow trees.
        let mut rest = std::mem::take(&mut loose.order);
        rest.retain(|node| loose.fellows.contains_key(node));
        rest.sort_by_cached_key(|node| Reverse(loose.fellows[node].len()));
        let mut has_split = false;
        for root in rest {
            if !loose.fellows.contains_key(&root) {
                continue;
            }
            self.tie(root, NO_NODE, 0)?;
            let piece = self.spread(vec![root], &mut loose)?;
            let slot = self.slot_of(root)?;
            // If the whole community came loose, its first piece is what remains of it.
            if loose_counts.remove(&slot) != Some(self.state.communities.get(slot)?.size) {
                self.split_off(&piece, slot)?;
                has_split = true;
            }
        }
        self.loose.clear();
        Ok(has_split)
    }

    fn find_loose(&mut self) -> Result<Loose> {
        let (mut loose, mut row) = (Loose::default(), Vec::new());
        for node in std::mem::take(&mut self.loose) {
            if !loose.fellows.contains_key(&node) && self.state.labels.get(node)? != NONE {
                let fellows = self.fellows(node, &mut row)?;
                self.loosen(node, fellows, &row, &mut loose)?;
            }
        }
        for node in std::mem::take(&mut self.shaken) {
            loose.orphans.push(Reverse((self.state.ties.get(node)?.rank, node)));
        }
        // By the time that a node's turn comes, all of lower rank are settled.
        let mut last = NO_NODE;
        while let Some(Reverse((rank, node))) = loose.orphans.pop() {
            let is_done = std::mem::replace(&mut last, node) == node;
            if is_done || loose.fellows.contains_key(&node) || self.state.labels.get(node)? == NONE
            {
                continue;
            }
            let fellows = self.fellows(node, &mut row)?;
            match self.lowest_fixed(&fellows, &loose)? {
                Some((lower, support)) if lower < rank => self.tie(node, support, rank)?,
                _ => self.loosen(node, fellows, &row, &mut loose)?,
            }
        }
        Ok(loose)
    }

    /// Reads a node's row, and picks the neighbours in its community.
    fn fellows(&mut self, node: Node, row: &mut Vec<(Node, f32)>) -> Result<Vec<Node>> {
        let (slot, mut fellows) = (self.slot_of(node)?, Vec::new());
        self.read_row(node, row)?;
        row.dedup_by_key(|edge| edge.0);
        for &(other, _) in &*row {
            if self.slot_of(other)? == slot {
                fellows.push(other);
            }
        }
        Ok(fellows)
    }

    fn loosen(
        &mut self,
        node: Node,
        fellows: Vec<Node>,
        row: &[(Node, f32)],
        loose: &mut Loose,
    ) -> Result<()> {
        for &(other, _) in row {
            let ties = self.state.ties.get(other)?;
            if ties.support == node {
                loose.orphans.push(Reverse((ties.rank, other)));
            }
        }
        loose.order.push(node);
        loose.fellows.insert(node, fellows);
        Ok(())
    }

    /// The rank and number of the lowest of `nodes` that is not loose.
    fn lowest_fixed(&mut self, nodes: &[Node], loose: &Loose) -> Result<Option<(u64, Node)>> {
        let mut lowest = None;
        for &node in nodes.iter().filter(|node| !loose.fellows.contains_key(node)) {
            let candidate = (self.state.ties.get(node)?.rank, node);
            lowest = Some(candidate.min(lowest.unwrap_or(candidate)));
        }
        Ok(lowest)
    }

    fn tie(&mut self, node: Node, support: Node, rank: u64) -> Result<()> {
        let ties = self.state.ties.edit(node)?;
        (ties.support, ties.rank) = (support, rank);
        Ok(())
    }

    /// Ties on all the loose nodes that `tied` lead to, and returns both.
    fn spread(&mut self, tied: Vec<Node>, loose: &mut Loose) -> Result<Vec<Node>> {
        let take = |node| Some((node, loose.fellows.remove(&node)?));
        let mut queue: VecDeque<_> = tied.into_iter().filter_map(take).collect();
        let mut reached = Vec::new();
        while let Some((node, fellows)) = queue.pop_front() {
            reached.push(node);
            let rank = self.state.ties.get(node)?.rank;
            for other in fellows {
                if let Some(further) = loose.fellows.remove(&other) {
                    self.tie(other, node, rank + 1)?;
                    queue.push_back((other, further));
                }
            }
        }
        Ok(reached)
    }

    fn split_off(&mut self, piece: &[Node], former: Slot) -> Result<()> {
        let slot = self.state.open_community()?;
        self.regroup(piece, slot)?;
        let degree = self.state.communities.get(slot)?.degree;
        self.wear_community(former, degree, 0.0)?;
        self.wear_community(slot, degree, 0.0)?;
        self.due_nodes.push(piece[0]);
        Ok(())
    }
}
