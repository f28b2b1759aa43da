//! All the lists of a hop in plain arrays, made once for a statement.
//!
//! Making them reads every edge of the hop, so a statement first works without them, and makes them
//! once that has cost it about as much. They keep the order of the stored lists: no result depends
//! on when they arrive.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ballroom_storage::{NodeId, NodeTableId, Snapshot};

use super::BATCH_ROWS;
use super::route::{Lists, Route};
use crate::error::Result;

/// Something that is made once enough work has been done without it.
pub struct Deferred<T> {
    work: AtomicU64,
    pub made: OnceLock<T>,
}

impl<T> Default for Deferred<T> {
    fn default() -> Self {
        Self { work: AtomicU64::new(0), made: OnceLock::new() }
    }
}

impl<T> Deferred<T> {
    /// Counts work that it would have spared, and gives the total before and after that.
    pub fn charge(&self, work: u64) -> Range<u64> {
        let before = self.work.fetch_add(work, Relaxed);
        before..before + work
    }

    /// The thread whose work passes the mark makes it, while the others carry on without it.
    pub fn make_if_due(
        &self,
        work: u64,
        mark: u64,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<()> {
        if self.charge(work).contains(&mark) {
            let made = make()?;
            self.made.get_or_init(|| made);
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Unpacking {
    pub lists: Deferred<Unpacked>,
    /// Far cheaper to make, and all that counting needs.
    pub tallies: Deferred<Tallies>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub edges: u32,
    pub loops: u32,
}

/// By table and row, what a hop finds at each node.
pub struct Tallies(Vec<Vec<Tally>>);

impl Tallies {
    pub fn of_routes(snapshot: &Snapshot, routes: &[Route]) -> Result<Self> {
        let mut tables = Vec::new();
        for route in routes {
            let tallies: &mut Vec<_> = of_table(&mut tables, route.from);
            tallies.resize(snapshot.nodes(route.from)?.bound() as usize, Tally::default());
            each_edge(route, |near, far, _| {
                tallies[near as usize].edges += 1;
                tallies[near as usize].loops += u32::from(near == far && route.from == route.to);
            })?;
        }
        Ok(Self(tables))
    }

    #[inline]
    pub fn get(&self, node: NodeId) -> Tally {
        let tallies = self.0.get(node.table.0 as usize);
        tallies.and_then(|tallies| tallies.get(node.row as usize)).copied().unwrap_or_default()
    }
}

fn of_table<T: Default>(tables: &mut Vec<T>, table: NodeTableId) -> &mut T {
    tables.resize_with(tables.len().max(table.0 as usize + 1), T::default);
    &mut tables[table.0 as usize]
}

/// The edges of some routes and the nodes that they leave, if 32 bits can count them.
pub fn size(snapshot: &Snapshot, routes: &[Route]) -> Result<Option<u64>> {
    let mut size: u64 = routes.iter().map(|route| u64::from(route.edges.count())).sum();
    for routes in routes.chunk_by(|a, b| a.from == b.from) {
        size += u64::from(snapshot.nodes(routes[0].from)?.bound());
    }
    Ok(Some(size).filter(|size| *size <= u32::MAX.into()))
}

#[derive(Default)]
pub struct Unpacked {
    /// By table and row, where each node's list starts, and then where the table's last ends.
    starts: Vec<Vec<u32>>,
    /// Its `lengths` are empty.
    pub entries: Lists,
}

impl Unpacked {
    /// From the edges of some routes, without asking any route about any node.
    pub fn of_routes(snapshot: &Snapshot, routes: &[Route]) -> Result<Self> {
        let (mut all, mut position) = (Self::default(), 0);
        let Tallies(tables) = Tallies::of_routes(snapshot, routes)?;
        for routes in routes.chunk_by(|a, b| a.from == b.from) {
            let lengths = tables[routes[0].from.0 as usize].iter().map(|tally| tally.edges);
            let mut next = all.add_table(routes[0].from, lengths).to_vec();
            let Lists { nodes, edges, routes: positions, .. } = &mut all.entries;
            for column in [&mut *nodes, &mut *edges, &mut *positions] {
                column.resize(next[next.len() - 1] as usize, 0);
            }
            for route in routes {
                each_edge(route, |near, far, edge| {
                    let at = next[near as usize] as usize;
                    (nodes[at], edges[at], positions[at]) = (far, edge, position);
                    next[near as usize] += 1;
                })?;
                position += 1;
            }
        }
        all.sort_lists();
        Ok(all)
    }

    /// Puts lists that are in order of route and edge in order of route, neighbour and edge.
    fn sort_lists(&mut self) {
        let (Lists { nodes, edges, routes, .. }, mut entries) = (&mut self.entries, Vec::new());
        for list in self.starts.iter().flat_map(|starts| starts.windows(2)) {
            let list = list[0] as usize..list[1] as usize;
            if list.clone().is_sorted_by_key(|at| (routes[at], nodes[at])) {
                continue;
            }
            entries.extend(list.clone().map(|at| (routes[at], nodes[at], edges[at])));
            entries.sort_unstable();
            for (at, (_, node, edge)) in list.zip(entries.drain(..)) {
                (nodes[at], edges[at]) = (node, edge);
            }
        }
    }

    /// From the lists of all the nodes of one table, in order and without their edges.
    pub fn of_lists(table: NodeTableId, parts: Vec<Lists>) -> Self {
        let mut all = Self::default();
        all.add_table(table, parts.iter().flat_map(|part| part.lengths.iter().copied()));
        all.entries.nodes.reserve_exact(parts.iter().map(|part| part.nodes.len()).sum());
        parts.into_iter().for_each(|part| all.entries.nodes.extend(part.nodes));
        all
    }

    fn add_table(&mut self, table: NodeTableId, lengths: impl Iterator<Item = u32>) -> &[u32] {
        let (starts, mut end) =
            (of_table(&mut self.starts, table), self.entries.nodes.len() as u32);
        starts.extend([0].into_iter().chain(lengths).map(|length| {
            end += length;
            end
        }));
        starts
    }

    /// Where a node's list lies among the entries.
    #[inline]
    pub fn list(&self, node: NodeId) -> Range<usize> {
        let (starts, row) = (self.starts.get(node.table.0 as usize), node.row as usize);
        match starts.and_then(|starts| starts.get(row..row + 2)) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }
}

/// Visits the near end, far end and row of each edge that a route takes, in order of row.
fn each_edge(route: &Route, mut visit: impl FnMut(u32, u32, u32)) -> Result<()> {
    let (mut rows, mut sources, mut targets) = (Vec::new(), Vec::new(), Vec::new());
    for start in (0..route.edges.bound()).step_by(BATCH_ROWS) {
        let range = start..start.saturating_add(BATCH_ROWS as u32);
        route.edges.live_in(range.clone(), &mut rows);
        route.edges.scan_ends(range, &mut sources, &mut targets)?;
        let (near, far) = route.orient(sources.drain(..), targets.drain(..));
        for ((near, far), row) in near.zip(far).zip(rows.drain(..)) {
            if !route.skips_loops || near != far {
                visit(near, far, row);
            }
        }
    }
    Ok(())
}
