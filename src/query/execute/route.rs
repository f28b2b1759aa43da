//! The stored lists of one edge set in one direction.

use std::ops::Range;

use ballroom_grammar::ast;
use ballroom_storage::{Direction, Edges, NO_ROW, NodeTableId, Snapshot};
use smallvec::SmallVec;

use crate::error::Result;
use crate::query::plan::Hop;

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

/// The lists of several nodes, one after another, each in order of route, neighbour and edge.
#[derive(Default)]
pub struct Lists {
    pub lengths: Vec<u32>,
    pub nodes: Vec<u32>,
    /// Empty unless they were asked for.
    pub edges: Vec<u32>,
    /// The position of each entry's route. It may be empty if they all lead the same way.
    pub routes: Vec<u32>,
}

impl<'a> Route<'a> {
    /// Every route of a hop that has edges and leads to this table, or to any. Those that leave one
    /// table lie together.
    pub fn all(
        snapshot: &'a Snapshot,
        hop: &Hop,
        to: Option<NodeTableId>,
    ) -> Result<SmallVec<[Self; 2]>> {
        let mut routes = SmallVec::<[Self; 2]>::new();
        for (_, set) in snapshot.catalog().edge_sets().filter(|(table, _)| hop.accepts(&table.name))
        {
            let edges = snapshot.edges(set.id)?;
            let is_open = |far| edges.count() > 0 && to.is_none_or(|to| to == far);
            if hop.direction != ast::Direction::Left && is_open(set.to) {
                let (direction, skips_loops) = (Direction::Out, false);
                routes.push(Self { edges, direction, from: set.from, to: set.to, skips_loops });
            }
            if hop.direction != ast::Direction::Right && is_open(set.from) {
                let direction = Direction::In;
                let skips_loops = hop.direction == ast::Direction::Either && set.from == set.to;
                routes.push(Self { edges, direction, from: set.to, to: set.from, skips_loops });
            }
        }
        routes.sort_by_key(|route| route.from);
        Ok(routes)
    }

    /// What it costs to ask it about a node, in lookups of a sealed list.
    pub fn cost(&self) -> usize {
        const SEARCH_OF_RECENT_EDGES: usize = 40;
        let are_many_recent = self.edges.recent_count() > self.edges.count() / 8;
        if are_many_recent { SEARCH_OF_RECENT_EDGES } else { 1 }
    }

    /// The sources and targets of some edges as its near and far ends.
    pub fn orient<T>(&self, sources: T, targets: T) -> (T, T) {
        match self.direction {
            Direction::Out => (sources, targets),
            Direction::In => (targets, sources),
        }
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
}

impl Lists {
    pub fn clear(&mut self) {
        let Self { lengths, nodes, edges, routes } = self;
        [lengths, nodes, edges, routes].into_iter().for_each(Vec::clear);
    }

    /// Where each list lies.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.lengths.iter().map(move |length| {
            end += *length as usize;
            end - *length as usize..end
        })
    }

    /// Appends the nodes of some entries of `other`, and their edges if those are wanted.
    #[inline]
    pub fn copy(&mut self, other: &Self, entries: Range<usize>, wants_edges: bool) {
        if wants_edges {
            self.edges.extend_from_slice(&other.edges[entries.clone()]);
        }
        self.nodes.extend_from_slice(&other.nodes[entries]);
    }
}
