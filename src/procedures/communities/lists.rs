//! The edges at the nodes of a filtered subgraph, once they have been read.
//!
//! Reading them tests every edge that the node has, the expired ones of a sliding window too, and
//! the engine reads a node again and again. So the lists are kept, and follow the commits.

use std::collections::hash_map::Entry;

use ballroom_engines::dynamic::Node;
use ballroom_storage::NodeId;
use foldhash::HashMap;

use crate::error::Result;
use crate::maintain::Changes;
use crate::maintain::journal::number;

#[derive(Default)]
pub(super) struct Lists(HashMap<NodeId, List>);

struct List {
    /// Far ends and weights. One with a negative sign cancels its like, so that deleting an edge
    /// does not search a hub's list.
    edges: Vec<(Node, f32)>,
    cancelled: usize,
}

impl Lists {
    /// A node's edges, which `read` appends unless they are known.
    pub fn get(
        &mut self,
        node: NodeId,
        read: impl FnOnce(&mut Vec<(Node, f32)>) -> Result<()>,
    ) -> Result<&[(Node, f32)]> {
        let list = match self.0.entry(node) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut edges = Vec::new();
                read(&mut edges)?;
                edges.iter_mut().for_each(|edge| edge.1 = edge.1.abs());
                edges.sort_unstable_by_key(rank);
                entry.insert(List { edges, cancelled: 0 })
            }
        };
        if list.cancelled > 0 {
            list.settle();
        }
        Ok(&list.edges)
    }

    pub fn follow(&mut self, Changes { left, edges, .. }: &Changes) {
        if self.0.is_empty() {
            return;
        }
        left.iter().for_each(|node| _ = self.0.remove(node));
        for change in edges {
            let ends = [(change.source, change.target), (change.target, change.source)];
            for &(near, far) in &ends[usize::from(change.source == change.target)..] {
                let Some(list) = self.0.get_mut(&near) else { continue };
                let weights = [change.before.map(|it| -it.abs()), change.now.map(f32::abs)];
                list.edges.extend(weights.into_iter().flatten().map(|it| (number(far), it)));
                list.cancelled += usize::from(change.before.is_some());
                if 4 * list.cancelled > list.edges.len() {
                    list.settle();
                }
            }
        }
    }
}

impl List {
    fn settle(&mut self) {
        self.edges.sort_by_key(rank);
        let mut owed = 0;
        self.edges.retain(|&(_, weight)| {
            let is_kept = weight.is_sign_positive() && owed == 0;
            owed = if weight.is_sign_negative() { owed + 1 } else { owed.max(1) - 1 };
            is_kept
        });
        self.edges.shrink_to(2 * self.edges.len());
        self.cancelled = 0;
    }
}

/// What cancels an edge comes just before it.
fn rank(&(node, weight): &(Node, f32)) -> (Node, u32, bool) {
    (node, weight.abs().to_bits(), weight.is_sign_positive())
}
