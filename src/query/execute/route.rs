//! Reads the adjacency lists that a hop follows.

use std::borrow::Cow;
use std::ops::Range;

use ballroom_grammar::ast;
use ballroom_storage::{Direction, Edges, NO_ROW, NodeTableId, Snapshot};
use smallvec::SmallVec;

use super::{BATCH_ROWS, Column, Owner};
use crate::error::Result;
use crate::query::plan::Hop;

/// The lists of so few nodes are read at once, without first asking how long they are.
const FEW_NODES: usize = 32;
const NODES_SKIMMED: usize = 128;
/// Searching a list costs about as much as reading so many of its entries.
pub const ENTRIES_PER_SEARCH: usize = 128;

/// One way to leave the nodes of a table: one edge set, in one direction.
pub struct Route<'a> {
    pub edges: &'a Edges,
    pub direction: Direction,
    pub from: NodeTableId,
    pub to: NodeTableId,
    /// A hop with no direction meets a loop both ways, and must match it once.
    pub skips_loops: bool,
}

/// The lists of several nodes, one after another, each in ascending order of neighbour.
#[derive(Default)]
pub struct Lists {
    pub lengths: Vec<u32>,
    pub nodes: Vec<u32>,
    /// Empty unless they were asked for.
    pub edges: Vec<u32>,
}

impl<'a> Route<'a> {
    /// Every route of a hop that leads to this table, or to any.
    pub fn all(
        snapshot: &'a Snapshot,
        hop: &Hop,
        to: Option<NodeTableId>,
    ) -> Result<SmallVec<[Self; 2]>> {
        let mut routes = SmallVec::new();
        for (_, set) in snapshot.catalog().edge_sets().filter(|(table, _)| hop.accepts(&table.name))
        {
            let edges = snapshot.edges(set.id)?;
            if hop.direction != ast::Direction::Left {
                let (direction, skips_loops) = (Direction::Out, false);
                routes.push(Self { edges, direction, from: set.from, to: set.to, skips_loops });
            }
            if hop.direction != ast::Direction::Right {
                let direction = Direction::In;
                let skips_loops = hop.direction == ast::Direction::Either && set.from == set.to;
                routes.push(Self { edges, direction, from: set.to, to: set.from, skips_loops });
            }
        }
        routes.retain(|route: &mut Self| to.is_none_or(|to| to == route.to));
        Ok(routes)
    }

    pub fn set(&self) -> Owner {
        Owner::Set(self.edges.set().id)
    }

    /// Replaces `lists` with those of these nodes.
    pub fn follow(&self, from: &[u32], wants_edges: bool, lists: &mut Lists) -> Result<()> {
        self.follow_with_loops(from, wants_edges, lists)?;
        if self.skips_loops {
            lists.remove_loops(from);
        }
        Ok(())
    }

    /// Replaces `lists` with one node's edges to some others, which ascend. It searches for each.
    pub fn follow_to(&self, from: u32, to: &[u32], lists: &mut Lists) -> Result<()> {
        lists.clear();
        for &far in to.iter().filter(|&&far| !self.skips_loops || far != from) {
            self.edges.between(from, self.direction, far, &mut lists.edges)?;
            lists.nodes.resize(lists.edges.len(), far);
        }
        Ok(())
    }

    /// Appends the number of loops at each node.
    pub fn loops(&self, from: &[u32], counts: &mut Vec<u32>) -> Result<()> {
        let (mut degrees, mut lists) = (Vec::new(), Lists::default());
        self.edges.degrees(from, Direction::Out, &mut degrees)?;
        let is_short = |degree: u32| degree as usize <= ENTRIES_PER_SEARCH;
        let short = |(&node, &degree)| if is_short(degree) { node } else { NO_ROW };
        let short: Vec<_> = from.iter().zip(&degrees).map(short).collect();
        self.edges.expand(&short, Direction::Out, &mut lists.lengths, &mut lists.nodes, None)?;
        let mut rest = &lists.nodes[..];
        for (&node, degree) in from.iter().zip(degrees) {
            counts.push(if is_short(degree) {
                let list = rest.split_off(..degree as usize).unwrap_or_default();
                list.iter().map(|far| u32::from(*far == node)).sum()
            } else {
                self.edges.between(node, Direction::Out, node, &mut lists.edges)?;
                lists.edges.drain(..).len() as u32
            });
        }
        Ok(())
    }

    /// [`Self::follow`] for a caller that skips loops itself.
    pub fn follow_with_loops(
        &self,
        from: &[u32],
        wants_edges: bool,
        lists: &mut Lists,
    ) -> Result<()> {
        lists.clear();
        let Lists { lengths, nodes, edges } = lists;
        Ok(self.edges.expand(from, self.direction, lengths, nodes, wants_edges.then_some(edges))?)
    }

    /// The nodes of a column as rows of the table that it leaves, with [`NO_ROW`] for the others;
    /// `None` if those are all.
    pub fn starts<'c>(&self, column: &'c Column, len: usize) -> Result<Option<Cow<'c, [u32]>>> {
        if let Column::Elements(Owner::Table(table), rows) = column {
            return Ok((*table == self.from).then_some(Cow::Borrowed(rows)));
        }
        let start = |row| {
            let node = column.node(row)?.filter(|node| node.table == self.from);
            Ok(node.map_or(NO_ROW, |node| node.row))
        };
        let rows: Vec<u32> = (0..len).map(start).collect::<Result<_>>()?;
        Ok(rows.iter().any(|row| *row != NO_ROW).then_some(rows.into()))
    }
}

impl Lists {
    pub fn clear(&mut self) {
        [&mut self.lengths, &mut self.nodes, &mut self.edges].into_iter().for_each(Vec::clear);
    }

    fn remove_loops(&mut self, from: &[u32]) {
        let (mut start, mut kept) = (0, 0);
        for (node, length) in from.iter().zip(&mut self.lengths) {
            let list = start..start + *length as usize;
            start = list.end;
            // Without an early exit the test is a few vector instructions.
            let has_loop = self.nodes[list.clone()].iter().fold(false, |any, n| any | (n == node));
            if kept == list.start && !has_loop {
                kept = list.end;
                continue;
            }
            for entry in list {
                if self.nodes[entry] == *node {
                    *length -= 1;
                    continue;
                }
                self.nodes[kept] = self.nodes[entry];
                if !self.edges.is_empty() {
                    self.edges[kept] = self.edges[entry];
                }
                kept += 1;
            }
        }
        self.nodes.truncate(kept);
        self.edges.truncate(kept);
    }
}

/// One route's part in following a column of nodes.
pub struct Lane<'l> {
    pub route: &'l Route<'l>,
    pub from: Cow<'l, [u32]>,
    pub lists: Lists,
    /// The next list, and where it starts.
    next: (usize, usize),
}

impl Lane<'_> {
    /// Where the list of the next row lies.
    #[inline]
    pub fn next_list(&mut self) -> Range<usize> {
        let (list, start) = self.next;
        self.next = (list + 1, start + self.lists.lengths[list] as usize);
        start..self.next.1
    }
}

/// Follows a column of nodes along some routes, about a batch of neighbours at a time.
pub struct Lanes<'l> {
    pub lanes: SmallVec<[Lane<'l>; 2]>,
    rows_left: Range<usize>,
    /// The neighbours of each row along all the routes, once they are needed.
    degrees: Vec<u32>,
}

impl<'l> Lanes<'l> {
    pub fn new(routes: &'l [Route], from: &'l Column, len: usize) -> Result<Self> {
        let mut lanes = SmallVec::new();
        for route in routes {
            if let Some(from) = route.starts(from, len)? {
                lanes.push(Lane { route, from, lists: Lists::default(), next: (0, 0) });
            }
        }
        Ok(Self { lanes, rows_left: 0..len, degrees: Vec::new() })
    }

    /// The edges at each row's node. A loop counts once for each route that meets it.
    pub fn degrees(&self) -> Result<Vec<u32>> {
        let (mut totals, mut own) = (vec![0u32; self.rows_left.end], Vec::new());
        for Lane { route, from, .. } in &self.lanes {
            route.edges.degrees(from, route.direction, &mut own)?;
            for (total, own) in totals.iter_mut().zip(own.drain(..)) {
                *total = total.saturating_add(own);
            }
        }
        Ok(totals)
    }

    /// Reads the lists of some more rows, and says which.
    pub fn advance(&mut self, wants_edges: bool) -> Result<Option<Range<usize>>> {
        let mut rows = self.rows_left.clone();
        if rows.end > FEW_NODES {
            if self.degrees.is_empty() {
                self.degrees = self.degrees()?;
            }
            let mut total = 0;
            let fills = |row: &usize| {
                total += self.degrees[*row] as usize;
                total >= 2 * BATCH_ROWS
            };
            rows.end = rows.clone().find(fills).map_or(rows.end, |last| last + 1);
        }
        self.read(rows, |route, from, lists| route.follow(from, wants_edges, lists))
    }

    /// [`Self::advance`] for a caller that keeps few of the neighbours, and so need not know their
    /// number beforehand.
    pub fn skim(
        &mut self,
        follow: impl Fn(&Route, &[u32], &mut Lists) -> Result<()>,
    ) -> Result<Option<Range<usize>>> {
        let Range { start, end } = self.rows_left;
        self.read(start..end.min(start + NODES_SKIMMED), follow)
    }

    fn read(
        &mut self,
        rows: Range<usize>,
        follow: impl Fn(&Route, &[u32], &mut Lists) -> Result<()>,
    ) -> Result<Option<Range<usize>>> {
        if rows.is_empty() {
            return Ok(None);
        }
        self.rows_left.start = rows.end;
        for lane in &mut self.lanes {
            follow(lane.route, &lane.from[rows.clone()], &mut lane.lists)?;
            lane.next = (0, 0);
        }
        Ok(Some(rows))
    }
}
