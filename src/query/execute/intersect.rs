//! Closes a cycle by intersection: finds the nodes that two known nodes both reach.
//!
//! Rows in a run share one of the two, whose neighbours are put in a small hash table. The lists of
//! the other are streamed past it, so a row is made only for a node that is in both. The list of a hub
//! is searched instead, for the neighbours of the lesser node.

use ballroom_storage::{NO_ROW, NodeId};

use super::route::{ENTRIES_PER_SEARCH, Lanes, Lists, Route};
use super::steps::Found;
use super::{Flow, Owner, Reader};
use crate::error::Result;
use crate::query::plan::{Expand, Meeting};

/// The table has this many buckets for each neighbour, so that few strangers land in a full one.
const SPARSENESS: usize = 64;
const MOST_BUCKETS: usize = 1 << 22;
/// A list of at most this length is always read whole.
const SHORT_LIST: u32 = 256;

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
    entries: Vec<Entry>,
    /// As [`Entry::earlier`], for the last entry of each. Only those up to `mask` are in use.
    buckets: Vec<u32>,
    mask: usize,
    lists: Lists,
    positions: Vec<u32>,
}

impl Neighbours {
    /// With `only`, which ascend, it takes just the edges to those nodes.
    fn load(
        &mut self,
        node: NodeId,
        routes: &[Route],
        wants_edges: bool,
        only: Option<&[u32]>,
    ) -> Result<()> {
        for entry in self.entries.drain(..) {
            self.buckets[entry.node as usize & self.mask] = 0;
        }
        for (position, route) in (0..).zip(routes).filter(|(_, route)| route.from == node.table) {
            match only {
                Some(only) => route.follow_to(node.row, only, &mut self.lists)?,
                None => route.follow(&[node.row], wants_edges, &mut self.lists)?,
            }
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
    fn suspects(&mut self, nodes: &[u32]) -> usize {
        let positions = &mut self.positions;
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

fn ascending(mut nodes: Vec<u32>) -> Vec<u32> {
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

/// The second hop, and the matches so far.
struct Closing<'c, 'f> {
    routes: &'c [Route<'c>],
    neighbours: Neighbours,
    /// Whether the edges of the first hop are read, and those of the second.
    wants: [bool; 2],
    found: Found<'f>,
}

impl Closing<'_, '_> {
    /// Adds a match for each edge of the second hop to each of `far`, the list of `from` along a route.
    #[inline]
    fn meet(&mut self, row: usize, route: &Route, from: u32, far: &[u32], edges: &[u32]) -> Flow {
        let Self { routes, neighbours, wants, found } = self;
        let count = neighbours.suspects(far);
        let skipped = if route.skips_loops { from } else { NO_ROW };
        for &position in &neighbours.positions[..count] {
            let node = far[position as usize];
            let mut link = if node == skipped {
                0
            } else {
                neighbours.buckets[node as usize & neighbours.mask]
            };
            while link != 0 {
                let entry = neighbours.entries[link as usize - 1];
                link = entry.earlier;
                let closing = &routes[entry.route as usize];
                if entry.node != node || closing.to != route.to {
                    continue;
                }
                found.columns[0].rows.push(node);
                if wants[0] {
                    found.columns[1].push(route.set(), edges[position as usize]);
                }
                if wants[1] {
                    found.columns[2].push(closing.set(), entry.edge);
                }
                found.parents.push(row as u32);
            }
            // Parallel edges multiply, so one list may make any number of rows.
            if found.is_full() {
                found.columns[0].assign(Owner::Table(route.to));
                found.flush()?;
            }
        }
        found.columns[0].assign(Owner::Table(route.to));
        Ok(())
    }

    /// [`Self::meet`] for a node with `length` edges along all of `routes`.
    fn meet_hub(&mut self, row: usize, routes: &[Route], from: NodeId, length: u32) -> Flow {
        let (entries, mut lists) = (&self.neighbours.entries, Lists::default());
        let only = (entries.len() * ENTRIES_PER_SEARCH < length as usize)
            .then(|| ascending(entries.iter().map(|entry| entry.node).collect()));
        for route in routes.iter().filter(|route| route.from == from.table) {
            match &only {
                Some(only) => route.follow_to(from.row, only, &mut lists)?,
                None => route.follow(&[from.row], self.wants[0], &mut lists)?,
            }
            self.meet(row, route, from.row, &lists.nodes, &lists.edges)?;
        }
        Ok(())
    }

    /// Whether searching a node's lists for so many others beats reading them.
    fn is_hub(&self, node: NodeId, searches: impl FnOnce() -> usize) -> Result<bool> {
        let routes = self.routes.iter().filter(|route| route.from == node.table);
        let lengths = routes.map(|route| route.edges.sealed_degree(node.row, route.direction));
        let length = lengths.sum::<ballroom_storage::Result<usize>>()?;
        // An entry costs more to hash than to stream.
        Ok(length > SHORT_LIST as usize && searches() * ENTRIES_PER_SEARCH / 8 < length)
    }
}

fn neighbours_of(node: NodeId, routes: &[Route]) -> Result<Vec<u32>> {
    let mut nodes = Vec::new();
    for route in routes.iter().filter(|route| route.from == node.table) {
        route.edges.neighbours(node.row, route.direction, &mut nodes)?;
    }
    Ok(ascending(nodes))
}

impl Reader<'_> {
    pub(super) fn intersect(&self, expand: &Expand, meeting: &Meeting, mut found: Found) -> Flow {
        let routes = Route::all(self.snapshot, &expand.hop, expand.to.table)?;
        let closing = Route::all(self.snapshot, &meeting.hop, expand.to.table)?;
        let [_, wants @ ..] = found.name([expand.to.slot, expand.hop.edge, meeting.hop.edge]);
        let input = found.input;
        let (starts, others) = (input.column(expand.from), input.column(meeting.from));
        let others: Vec<_> = (0..input.len).map(|row| others.node(row)).collect::<Result<_>>()?;
        let mut lanes = Lanes::new(&routes, starts, input.len)?;
        let sifting = self.sifting(&meeting.hints, &routes)?.filter(|_| !wants[0]);
        let sifted = sifting.as_ref().and_then(|sifting| sifting.lists.get());
        let lengths = match sifted.zip(lanes.lanes.first()) {
            Some((sifted, lane)) => {
                lane.from.iter().map(|n| sifted.list(*n).len() as u32).collect()
            }
            None => lanes.degrees()?,
        };
        if sifted.is_some() {
            lanes.lanes.truncate(1);
        }
        for row in (0..input.len).filter(|&row| lengths[row] > SHORT_LIST) {
            lanes.lanes.iter_mut().for_each(|lane| lane.from.to_mut()[row] = NO_ROW);
        }
        let follow = |route: &Route, from: &[u32], lists: &mut Lists| match sifted {
            Some(sifted) => {
                sifted.follow(from, lists);
                Ok(())
            }
            None => route.follow_with_loops(from, wants[0], lists),
        };
        let mut closing =
            Closing { routes: &closing, neighbours: Neighbours::default(), wants, found };
        let mut is_other_hub = false;
        while let Some(rows) = lanes.skim(follow)? {
            self.context.check_cancelled()?;
            for row in rows {
                let ends = starts.node(row)?.zip(others[row]);
                if let Some(other) =
                    others[row].filter(|_| row == 0 || others[row - 1] != others[row])
                {
                    let run = (row..input.len).take_while(|later| others[*later] == others[row]);
                    is_other_hub =
                        closing.is_hub(other, || run.map(|at| lengths[at] as usize).sum())?;
                    if !is_other_hub {
                        closing.neighbours.load(other, closing.routes, wants[1], None)?;
                    }
                }
                let ends = ends.filter(|_| lengths[row] > 0);
                if let Some((from, other)) = ends.filter(|_| is_other_hub) {
                    let only = neighbours_of(from, &routes)?;
                    closing.neighbours.load(other, closing.routes, wants[1], Some(&only))?;
                }
                for lane in &mut lanes.lanes {
                    let list = lane.next_list();
                    if let Some((from, _)) = ends.filter(|_| !list.is_empty()) {
                        let edges = lane.lists.edges.get(list.clone()).unwrap_or_default();
                        closing.meet(row, lane.route, from.row, &lane.lists.nodes[list], edges)?;
                    }
                }
                if let Some((from, _)) = ends.filter(|_| lengths[row] > SHORT_LIST) {
                    closing.meet_hub(row, &routes, from, lengths[row])?;
                }
            }
        }
        closing.found.flush()?;
        if let Some(sifting) = sifting.as_ref().filter(|_| sifted.is_none()) {
            let entries = lengths.iter().map(|length| u64::from(SHORT_LIST.min(*length))).sum();
            self.sift_if_due(sifting, entries, (expand, &meeting.hints), &routes)?;
        }
        Ok(())
    }
}
