//! Goes from nodes to their edges and neighbours.

use std::ops::Range;

use ballroom_storage::NodeId;

use super::adjacency::Adjacency;
use super::column::NO_NODE;
use super::found::Found;
use super::neighbours::{HASHED_PER_SEARCH, Neighbours};
use super::route::Lists;
use super::{BATCH_ROWS, Batch, Flow, Push, Reader};
use crate::query::plan::{Expand, Slots};

/// The lists of so few nodes are read at once, without first asking how long they are.
const FEW_NODES: usize = 32;
const ENTRIES_AT_ONCE: usize = 2 * BATCH_ROWS;
/// For fewer rows that share a node, its list is searched.
const ROWS_WORTH_HASHING: usize = 4;

impl Reader<'_> {
    pub(super) fn expand(&self, expand: &Expand, batch: &Batch, keep: &Slots, push: Push) -> Flow {
        if let Some(meeting) = &expand.meeting {
            return self.intersect((expand, meeting), batch, keep, push);
        }
        let (adjacency, have_passed) = self.sifted(expand, keep)?;
        self.through_sieve((expand, have_passed), (batch, keep, push), |found| {
            if expand.is_closing {
                found.close(expand, &adjacency)
            } else {
                found.follow(expand, &adjacency)
            }
        })
    }
}

impl Found<'_> {
    /// Finds every edge at a known node.
    pub fn follow(mut self, expand: &Expand, adjacency: &Adjacency) -> Flow {
        let [wants_nodes, wants_edges] = self.name([expand.to.slot, expand.hop.edge]);
        let append = |found: &mut Self, lists: &Lists, entries: Range<usize>| {
            if wants_nodes {
                adjacency.append_nodes(lists, entries.clone(), &mut found.columns[0]);
            }
            if wants_edges {
                adjacency.append_edges(lists, entries, &mut found.columns[1]);
            }
        };
        let from = self.input.column(expand.from).nodes(self.input.len)?;
        let degrees =
            if from.len() > FEW_NODES { adjacency.degrees(&from, false)? } else { Vec::new() };
        let (mut lists, mut rows) = (Lists::default(), 0..0);
        while rows.end < from.len() {
            let mut total = 0;
            let fills = |row: &usize| {
                total += degrees[*row] as usize;
                total >= ENTRIES_AT_ONCE
            };
            rows = rows.end..(rows.end..degrees.len()).find(fills).map_or(from.len(), |it| it + 1);
            adjacency.read(&from[rows.clone()], wants_edges, &mut lists)?;
            if lists.nodes.len() < 2 * ENTRIES_AT_ONCE {
                append(&mut self, &lists, 0..lists.nodes.len());
                self.add_each(rows.start, &lists.lengths)?;
                continue;
            }
            // The list of a hub goes on in pieces that fit the cache.
            for (row, list) in rows.clone().zip(lists.ranges()) {
                for start in list.clone().step_by(BATCH_ROWS) {
                    let piece = start..list.end.min(start + BATCH_ROWS);
                    append(&mut self, &lists, piece.clone());
                    self.add(row, piece.len())?;
                }
            }
        }
        self.flush()
    }

    /// Finds the edges between two known nodes. Rows in a run often share the first, and if they are
    /// many its neighbours are hashed once.
    fn close(mut self, expand: &Expand, adjacency: &Adjacency) -> Flow {
        let [wants_edges] = self.name([expand.hop.edge]);
        let nodes = |slot| self.input.column(slot).nodes(self.input.len);
        let (from, to) = (nodes(expand.from)?, nodes(expand.to.slot)?);
        let (mut lists, mut table, mut end) = (Lists::default(), Neighbours::default(), 0);
        for run in from.chunk_by(NodeId::eq) {
            end += run.len();
            let is_hashed = run.len() >= ROWS_WORTH_HASHING
                && adjacency.rough_degree(run[0])? <= run.len() * HASHED_PER_SEARCH;
            if is_hashed {
                adjacency.read(&run[..1], wants_edges, &mut lists)?;
                table.load(adjacency, &lists, 0..lists.nodes.len(), wants_edges);
            }
            for row in (end - run.len()..end).filter(|row| to[*row] != NO_NODE) {
                let add = |edge| {
                    if let Some(edge) = edge {
                        self.columns[0].push_edge(edge);
                    }
                    self.add_one(row)
                };
                if is_hashed {
                    table.edges_to(to[row]).try_for_each(add)?;
                    continue;
                }
                adjacency.search(run[0], &[to[row].row], wants_edges, &mut lists)?;
                let found =
                    (0..lists.nodes.len()).filter(|at| adjacency.node(&lists, *at) == to[row]);
                found
                    .map(|at| wants_edges.then(|| adjacency.edge(&lists, at)))
                    .try_for_each(add)?;
            }
        }
        self.flush()
    }
}
