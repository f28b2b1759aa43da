//! The edges that a hop finds at each node, as one list, whatever their sets and directions.
//!
//! Each route has stored lists of its own, so a hop with hundreds of edge types asks hundreds of
//! times about a node, and edges that no checkpoint has sealed are slow to find. Once that has
//! cost enough, its lists are [unpacked](super::unpacked).

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use ballroom_grammar::ast;
use ballroom_storage::{Direction, EdgeId, EdgeSetId, NO_ROW, NodeId, NodeTableId, Snapshot};
use smallvec::SmallVec;

use super::column::Elements;
use super::route::{ENTRIES_PER_SEARCH, Lists, Route};
use super::unpacked::{self, Tallies, Unpacked, Unpacking};
use super::{Owner, Reader};
use crate::error::Result;
use crate::query::plan::Hop;

/// So many lookups for a node are no waste.
const FEW_LOOKUPS: usize = 4;
/// Unpacking an edge costs about as much as so many lookups.
const LOOKUPS_PER_UNPACKED: u64 = 3;
/// A lookup costs about as much as tallying so many edges.
const TALLIED_PER_LOOKUP: u64 = 2;

/// Hops that agree in these have the same routes.
pub type HopKey = (Vec<Arc<str>>, ast::Direction, Option<NodeTableId>);

pub struct Adjacency<'a> {
    snapshot: &'a Snapshot,
    pub routes: SmallVec<[Route<'a>; 2]>,
    /// The table that every route leads to, if there is one.
    pub table: Option<NodeTableId>,
    /// The set that every route reads, if there is one.
    set: Option<EdgeSetId>,
    pub unpacking: Option<Arc<Unpacking>>,
    /// What each route gave, before it is put in order of node.
    by_route: RefCell<Lists>,
}

fn sole<T: PartialEq>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|first| all.all(|other| other == *first))
}

impl<'a> Reader<'a> {
    /// For a hop that leads to this table, or to any.
    pub(super) fn adjacency(&self, hop: &Hop, to: Option<NodeTableId>) -> Result<Adjacency<'a>> {
        let routes = Route::all(self.snapshot, hop, to)?;
        let shared = || self.unpackings.get_or_default(&(hop.types.clone(), hop.direction, to));
        let is_dear = routes.iter().map(Route::cost).sum::<usize>() > FEW_LOOKUPS;
        Ok(Adjacency {
            snapshot: self.snapshot,
            table: sole(routes.iter().map(|route| route.to)),
            set: sole(routes.iter().map(|route| route.edges.set().id)),
            unpacking: (is_dear && self.context.optimizes()).then(shared),
            routes,
            by_route: RefCell::default(),
        })
    }
}

impl Adjacency<'_> {
    /// The far end of an entry.
    #[inline]
    pub fn node(&self, lists: &Lists, at: usize) -> NodeId {
        let table = self.table.unwrap_or_else(|| self.routes[lists.routes[at] as usize].to);
        NodeId { table, row: lists.nodes[at] }
    }

    /// The edge of an entry, from lists that were read with their edges.
    #[inline]
    pub fn edge(&self, lists: &Lists, at: usize) -> EdgeId {
        let of_route = || self.routes[lists.routes[at] as usize].edges.set().id;
        EdgeId { set: self.set.unwrap_or_else(of_route), row: lists.edges[at] }
    }

    pub fn append_nodes(&self, lists: &Lists, entries: Range<usize>, column: &mut Elements) {
        match self.table {
            Some(table) => column.extend(Owner::Table(table), &lists.nodes[entries]),
            None => entries.for_each(|at| column.push_node(self.node(lists, at))),
        }
    }

    pub fn append_edges(&self, lists: &Lists, entries: Range<usize>, column: &mut Elements) {
        match self.set {
            Some(set) => column.extend(Owner::Set(set), &lists.edges[entries]),
            None => entries.for_each(|at| column.push_edge(self.edge(lists, at))),
        }
    }

    #[inline]
    fn unpacked(&self) -> Option<&Unpacked> {
        self.unpacking.as_ref()?.lists.made.get()
    }

    fn tallies(&self) -> Option<&Tallies> {
        self.unpacking.as_ref()?.tallies.made.get()
    }

    /// Shows each route that some of these nodes can take their rows, with [`NO_ROW`] for the others.
    fn each_route(
        &self,
        from: &[NodeId],
        only_counts: bool,
        mut visit: impl FnMut(u32, &Route, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, mut table) = (SmallVec::<[u32; 32]>::new(), None);
        let (mut has_rows, mut lookups) = (false, 0usize);
        for (position, route) in (0..).zip(&self.routes) {
            if table.replace(route.from) != Some(route.from) {
                rows.resize(from.len(), NO_ROW);
                for (row, node) in rows.iter_mut().zip(from) {
                    *row = if node.table == route.from { node.row } else { NO_ROW };
                }
                has_rows = rows.iter().any(|row| *row != NO_ROW);
            }
            if has_rows {
                visit(position, route, &rows)?;
                lookups += route.cost();
            }
        }
        self.charge((lookups.saturating_sub(FEW_LOOKUPS) * from.len()) as u64, only_counts)
    }

    fn charge(&self, lookups: u64, only_counts: bool) -> Result<()> {
        let Self { snapshot, routes, .. } = self;
        let Some(unpacking) = self.unpacking.as_ref().filter(|_| lookups > 0) else {
            return Ok(());
        };
        match unpacked::size(snapshot, routes)? {
            Some(size) if only_counts => {
                let make = || Tallies::of_routes(snapshot, routes);
                unpacking.tallies.make_if_due(lookups, size / TALLIED_PER_LOOKUP, make)
            }
            Some(size) if self.unpacked().is_none() => {
                let make = || Unpacked::of_routes(snapshot, routes);
                unpacking.lists.make_if_due(lookups, size * LOOKUPS_PER_UNPACKED, make)
            }
            _ => Ok(()),
        }
    }

    /// Adds up what `count` appends for each route.
    fn total(
        &self,
        from: &[NodeId],
        count: impl Fn(&Route, &[u32], &mut Vec<u32>) -> Result<()>,
    ) -> Result<Vec<u32>> {
        let (mut totals, mut own) = (vec![0u32; from.len()], Vec::new());
        self.each_route(from, true, |_, route, rows| {
            count(route, rows, &mut own)?;
            for (total, own) in totals.iter_mut().zip(own.drain(..)) {
                *total = total.saturating_add(own);
            }
            Ok(())
        })?;
        Ok(totals)
    }

    /// The length of each node's list. Unless `is_exact`, a loop may count twice, which is quicker.
    pub fn degrees(&self, from: &[NodeId], is_exact: bool) -> Result<Vec<u32>> {
        if let Some(unpacked) = self.unpacked() {
            return Ok(from.iter().map(|node| unpacked.list(*node).len() as u32).collect());
        }
        if let Some(tallies) = self.tallies() {
            return Ok(from.iter().map(|node| tallies.get(*node).edges).collect());
        }
        self.total(from, |route, rows, counts| {
            route.edges.degrees(rows, route.direction, counts)?;
            if is_exact && route.skips_loops {
                let mut loops = Vec::new();
                route.loops(rows, &mut loops)?;
                counts.iter_mut().zip(loops).for_each(|(count, loops)| *count -= loops);
            }
            Ok(())
        })
    }

    /// About the length of a node's list, at a cost that does not grow with it.
    pub fn rough_degree(&self, from: NodeId) -> Result<usize> {
        if let Some(unpacked) = self.unpacked() {
            return Ok(unpacked.list(from).len());
        }
        let routes = self.routes.iter().filter(|route| route.from == from.table);
        routes.map(|route| Ok(route.edges.sealed_degree(from.row, route.direction)?)).sum()
    }

    /// The loops at each node, for a hop that follows edges from their sources.
    pub fn loops(&self, from: &[NodeId]) -> Result<Vec<u32>> {
        if let Some(tallies) = self.tallies() {
            return Ok(from.iter().map(|node| tallies.get(*node).loops).collect());
        }
        self.total(from, |route, rows, counts| match route.direction {
            Direction::Out if route.from == route.to => route.loops(rows, counts),
            _ => Ok(()),
        })
    }

    fn needs_routes(&self, wants_edges: bool) -> bool {
        self.table.is_none() || wants_edges && self.set.is_none()
    }

    fn copy(&self, unpacked: &Unpacked, list: Range<usize>, wants_edges: bool, lists: &mut Lists) {
        if self.needs_routes(wants_edges) {
            lists.routes.extend_from_slice(&unpacked.entries.routes[list.clone()]);
        }
        lists.copy(&unpacked.entries, list, wants_edges);
    }

    /// Replaces `lists` with those of these nodes.
    pub fn read(&self, from: &[NodeId], wants_edges: bool, lists: &mut Lists) -> Result<()> {
        lists.clear();
        if let Some(unpacked) = self.unpacked() {
            for list in from.iter().map(|node| unpacked.list(*node)) {
                lists.lengths.push(list.len() as u32);
                self.copy(unpacked, list, wants_edges, lists);
            }
            return Ok(());
        }
        let all = &mut *self.by_route.borrow_mut();
        all.clear();
        // Each route that was asked, and where its next list starts.
        let mut lanes = SmallVec::<[(u32, usize); 2]>::new();
        self.each_route(from, false, |position, route, rows| {
            lanes.push((position, all.nodes.len()));
            let edges = wants_edges.then_some(&mut all.edges);
            Ok(route.edges.expand(
                rows,
                route.direction,
                &mut all.lengths,
                &mut all.nodes,
                edges,
            )?)
        })?;
        let needs_routes = self.needs_routes(wants_edges);
        if let [(position, _)] = lanes[..] {
            std::mem::swap(all, lists);
            lists.routes.resize(if needs_routes { lists.nodes.len() } else { 0 }, position);
            return Ok(());
        }
        lists.nodes.reserve(all.nodes.len());
        for (row, node) in from.iter().enumerate() {
            let before = lists.nodes.len();
            for (lane, (position, start)) in lanes.iter_mut().enumerate() {
                let list = *start..*start + all.lengths[lane * from.len() + row] as usize;
                if list.is_empty() {
                    continue;
                }
                *start = list.end;
                // Without an early exit the test is a few vector instructions.
                let has_loop =
                    |far: &[u32]| far.iter().fold(false, |any, n| any | (*n == node.row));
                if self.routes[*position as usize].skips_loops && has_loop(&all.nodes[list.clone()])
                {
                    let others = list.filter(|at| all.nodes[*at] != node.row);
                    others.for_each(|at| lists.copy(all, at..at + 1, wants_edges));
                } else {
                    lists.copy(all, list, wants_edges);
                }
                if needs_routes {
                    lists.routes.resize(lists.nodes.len(), *position);
                }
            }
            lists.lengths.push((lists.nodes.len() - before) as u32);
        }
        Ok(())
    }

    /// [`Self::read`] as entries and the place of each node's list, with no copy if they are unpacked.
    pub fn view<'v>(
        &'v self,
        from: &[NodeId],
        wants_edges: bool,
        room: &'v mut Lists,
    ) -> Result<(&'v Lists, Vec<Range<usize>>)> {
        let Some(unpacked) = self.unpacked() else {
            self.read(from, wants_edges, room)?;
            return Ok((room, room.ranges().collect()));
        };
        let lists: Vec<_> = from.iter().map(|node| unpacked.list(*node)).collect();
        // Touching them all first overlaps the waits for memory.
        let touch = |at: usize| unpacked.entries.nodes.get(at).unwrap_or(&0);
        std::hint::black_box(lists.iter().fold(0, |all, it| all ^ touch(it.start) ^ touch(it.end)));
        Ok((&unpacked.entries, lists))
    }

    /// Replaces the entries of `lists` with one node's edges to these rows, which ascend, of any table.
    pub fn search(
        &self,
        from: NodeId,
        to: &[u32],
        wants_edges: bool,
        lists: &mut Lists,
    ) -> Result<()> {
        lists.clear();
        if let Some(unpacked) = self.unpacked()
            && unpacked.list(from).len() <= ENTRIES_PER_SEARCH * to.len()
        {
            let is_wanted = |at: &usize| to.binary_search(&unpacked.entries.nodes[*at]).is_ok();
            let found = unpacked.list(from).filter(is_wanted);
            found.for_each(|at| self.copy(unpacked, at..at + 1, wants_edges, lists));
            return Ok(());
        }
        self.each_route(&[from], false, |position, route, _| {
            for &far in to.iter().filter(|&&far| !route.skips_loops || far != from.row) {
                route.edges.between(from.row, route.direction, far, &mut lists.edges)?;
                lists.nodes.resize(lists.edges.len(), far);
            }
            lists.routes.resize(lists.edges.len(), position);
            Ok(())
        })
    }
}
