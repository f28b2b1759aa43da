//! The edges that a walk may take from a node.

use ballroom_storage::{EdgeId, EdgeSetId, NO_ROW, NodeId};

use super::adjacency::Adjacency;
use super::column::Elements;
use super::route::Lists;
use super::{Batch, Flow, Reader};
use crate::error::Result;
use crate::query::plan::{Hop, Repeat};

/// Stands for an edge that was not read.
const UNREAD: EdgeId = EdgeId { set: EdgeSetId(0), row: NO_ROW };

/// An edge as a walk crosses it.
#[derive(Clone, Copy)]
pub struct Stride {
    /// The position of the node that it leaves.
    pub from: u32,
    /// If edges were not wanted, only [`Stepper::edge`] can tell it.
    pub edge: EdgeId,
    pub to: NodeId,
}

/// Lists the edges that a walk may take.
pub struct Stepper<'s> {
    reader: &'s Reader<'s>,
    adjacency: Adjacency<'s>,
    pub repeat: &'s Repeat,
    /// The input row, which the filters may read.
    pub row: Batch,
    lists: Lists,
}

impl<'s> Stepper<'s> {
    pub fn new(reader: &'s Reader<'s>, hop: &Hop, repeat: &'s Repeat) -> Result<Self> {
        let adjacency = reader.adjacency(hop, None)?;
        Ok(Self { reader, adjacency, repeat, row: Batch::new(1), lists: Lists::default() })
    }

    /// Appends each edge that passes the filters, at nodes whose positions start at `first`.
    pub fn strides(
        &mut self,
        (first, nodes): (usize, &[NodeId]),
        wants_edges: bool,
        strides: &mut Vec<Stride>,
    ) -> Result<()> {
        let Self { reader, adjacency, repeat, row, lists } = self;
        reader.context.check_cancelled()?;
        let (before, reads_edges) = (strides.len(), wants_edges || !repeat.filters.is_empty());
        adjacency.read(nodes, reads_edges, lists)?;
        strides.reserve(lists.nodes.len());
        for (from, list) in (first as u32..).zip(lists.ranges()) {
            strides.extend(list.map(|at| Stride {
                from,
                edge: if reads_edges { adjacency.edge(lists, at) } else { UNREAD },
                to: adjacency.node(lists, at),
            }));
        }
        for filter in &repeat.filters {
            let (found, mut edges) = (&strides[before..], Elements::default());
            if found.is_empty() {
                break;
            }
            found.iter().for_each(|stride| edges.push_edge(stride.edge));
            let mut batch = row.clone().with(repeat.each, edges.finish());
            batch.len = found.len();
            if let Some(rows) = reader.select(filter, &batch)? {
                let passed: Vec<_> = rows.iter().map(|&row| found[row as usize]).collect();
                strides.splice(before.., passed);
            }
        }
        Ok(())
    }

    /// The edge of a stride from this node. If it was not read, it is the first between the two.
    pub fn edge(&self, from: NodeId, stride: &Stride) -> Result<EdgeId> {
        if stride.edge != UNREAD {
            return Ok(stride.edge);
        }
        let mut lists = Lists::default();
        self.adjacency.search(from, &[stride.to.row], true, &mut lists)?;
        let at = (0..lists.nodes.len()).find(|at| self.adjacency.node(&lists, *at) == stride.to);
        Ok(self.adjacency.edge(&lists, at.expect("the stride came from this list")))
    }
}

/// Takes the last node and the edges of each walk.
pub type Visit<'v> = &'v mut dyn FnMut(NodeId, &[EdgeId]) -> Flow;
