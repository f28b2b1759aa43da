//! Closes a cycle by intersection: finds the nodes that two known nodes both reach.
//!
//! Rows in a run share one of the two, whose neighbours are put in a small hash table. The lists of
//! the other are streamed past it, so a row is made only for a node that is in both.

use ballroom_storage::{NO_ROW, NodeId};

use super::route::{Lanes, Lists, Route};
use super::steps::Found;
use super::{Flow, Owner, Reader};
use crate::error::Result;
use crate::query::plan::{Expand, Meeting};

/// The table has this many buckets for each neighbour, so that few strangers land in a full one.
const SPARSENESS: usize = 64;
const MOST_BUCKETS: usize = 1 << 22;

#[derive(Clone, Copy)]
struct Entry {
    node: u32,
    edge: u32,
    route: u32,
    /// One more than the position of the entry before it in its bucket; 0 for none.
    earlier: u32,
}

/// The edges at one node, by their far end.
#[derive(Default)]
struct Neighbours {
    of: Option<NodeId>,
    entries: Vec<Entry>,
    /// As [`Entry::earlier`], for the last entry of each. Only those up to `mask` are in use.
    buckets: Vec<u32>,
    mask: usize,
    lists: Lists,
}

impl Neighbours {
    fn load(&mut self, node: NodeId, routes: &[Route], wants_edges: bool) -> Result<()> {
        if self.of.replace(node) == Some(node) {
            return Ok(());
        }
        for entry in self.entries.drain(..) {
            self.buckets[entry.node as usize & self.mask] = 0;
        }
        for (position, route) in (0..).zip(routes).filter(|(_, route)| route.from == node.table) {
            route.follow(&[node.row], wants_edges, &mut self.lists)?;
            let edges = self.lists.edges.iter().copied().chain(std::iter::repeat(0));
            let entry = |(&node, edge)| Entry { node, edge, route: position, earlier: 0 };
            self.entries.extend(self.lists.nodes.iter().zip(edges).map(entry));
        }
        self.mask = (self.entries.len() * SPARSENESS).next_power_of_two().min(MOST_BUCKETS) - 1;
        self.buckets.resize(self.buckets.len().max(self.mask + 1), 0);
        for (link, entry) in (1..).zip(&mut self.entries) {
            entry.earlier =
                std::mem::replace(&mut self.buckets[entry.node as usize & self.mask], link);
        }
        Ok(())
    }

    /// Writes the positions of the nodes whose bucket is full, and counts them. It has no branch to
    /// mispredict.
    #[inline]
    fn suspects(&self, nodes: &[u32], positions: &mut Vec<u32>) -> usize {
        if positions.len() < nodes.len() {
            positions.resize(nodes.len(), 0);
        }
        let (buckets, positions, mut count) = (&self.buckets[..=self.mask], &mut positions[..], 0);
        for (position, node) in nodes.iter().enumerate() {
            positions[count] = position as u32;
            count += usize::from(buckets[*node as usize & self.mask] != 0);
        }
        count
    }
}

impl Reader<'_> {
    pub(super) fn intersect(&self, expand: &Expand, meeting: &Meeting, mut found: Found) -> Flow {
        let routes = Route::all(self.snapshot, &expand.hop, expand.to.table)?;
        let closing = Route::all(self.snapshot, &meeting.hop, expand.to.table)?;
        let [_, wants_edges, wants_closing] =
            found.name([expand.to.slot, expand.hop.edge, meeting.hop.edge]);
        let input = found.input;
        let mut lanes = Lanes::new(&routes, input.column(expand.from), input.len)?;
        let others = input.column(meeting.from);
        let (mut neighbours, mut positions) = (Neighbours::default(), Vec::new());
        while let Some(rows) = lanes.skim(wants_edges)? {
            self.context.check_cancelled()?;
            for row in rows {
                let other = others.node(row)?;
                other.map_or(Ok(()), |other| neighbours.load(other, &closing, wants_closing))?;
                for lane in &mut lanes.lanes {
                    let list = lane.next_list();
                    if other.is_none() {
                        continue;
                    }
                    let far = &lane.lists.nodes[list.clone()];
                    let count = neighbours.suspects(far, &mut positions);
                    let skipped = if lane.route.skips_loops { lane.from[row] } else { NO_ROW };
                    for &position in &positions[..count] {
                        let node = far[position as usize];
                        if node == skipped {
                            continue;
                        }
                        let mut link = neighbours.buckets[node as usize & neighbours.mask];
                        while link != 0 {
                            let entry = neighbours.entries[link as usize - 1];
                            link = entry.earlier;
                            let route = &closing[entry.route as usize];
                            if entry.node != node || route.to != lane.route.to {
                                continue;
                            }
                            let [nodes, edges, closing_edges] = &mut found.columns;
                            nodes.rows.push(node);
                            if wants_edges {
                                let edge = lane.lists.edges[list.start + position as usize];
                                edges.push(lane.route.set(), edge);
                            }
                            if wants_closing {
                                closing_edges.push(route.set(), entry.edge);
                            }
                            found.parents.push(row as u32);
                        }
                        // Parallel edges multiply, so one list may make any number of rows.
                        if found.is_full() {
                            found.columns[0].assign(Owner::Table(lane.route.to));
                            found.flush()?;
                        }
                    }
                    found.columns[0].assign(Owner::Table(lane.route.to));
                }
            }
        }
        found.flush()
    }
}
