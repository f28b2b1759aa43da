//! The nodes that a search by levels has come to.

use std::ops::Range;

use ballroom_storage::{NodeId, Snapshot};

use super::numbers::Numbers;
use crate::error::Result;

/// A search by levels reads the lists of so many nodes together, so that their waits overlap.
const NODES_AT_ONCE: usize = 32;

/// By table id, how many rows the tables before it have. It makes small integers of all nodes.
pub fn first_rows(snapshot: &Snapshot) -> Result<Vec<i64>> {
    let (mut firsts, mut next) = (Vec::new(), 0);
    for table in snapshot.catalog().node_tables() {
        let id = table.id.0 as usize;
        firsts.resize(firsts.len().max(id + 1), 0);
        firsts[id] = next;
        next += i64::from(snapshot.nodes(table.id)?.bound());
    }
    Ok(firsts)
}

pub struct Reached<'r> {
    first_rows: &'r [i64],
    positions: Numbers,
    /// In the order in which they were reached, the origin first.
    pub nodes: Vec<NodeId>,
    /// The positions of the deepest whole level.
    pub level: Range<usize>,
    pub depth: u64,
}

impl<'r> Reached<'r> {
    pub fn new(origin: NodeId, first_rows: &'r [i64]) -> Self {
        let (positions, nodes) = Default::default();
        let mut reached = Self { first_rows, positions, nodes, level: 0..1, depth: 0 };
        reached.add(origin);
        reached
    }

    #[inline]
    fn integer(&self, node: NodeId) -> i64 {
        self.first_rows[node.table.0 as usize] + i64::from(node.row)
    }

    #[inline]
    pub fn position(&self, node: NodeId) -> Option<usize> {
        self.positions.get(self.integer(node)).map(|position| position as usize)
    }

    pub fn reserve(&mut self, more: usize) {
        self.positions.reserve(more);
        self.nodes.reserve(more);
    }

    /// Its position, and whether it is new.
    #[inline]
    pub fn add(&mut self, node: NodeId) -> (usize, bool) {
        let (position, is_new) = self.positions.add(self.integer(node));
        if is_new {
            self.nodes.push(node);
        }
        (position as usize, is_new)
    }

    /// The level, in the pieces that are read together.
    pub fn pieces(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let Range { start, end } = self.level;
        (start..end).step_by(NODES_AT_ONCE).map(move |start| start..end.min(start + NODES_AT_ONCE))
    }

    /// Makes a level of the nodes added since the last.
    pub fn descend(&mut self) {
        (self.level, self.depth) = (self.level.end..self.nodes.len(), self.depth + 1);
    }
}
