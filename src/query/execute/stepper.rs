//! The edges that a walk may take from a node.

use ballroom_storage::{EdgeId, NodeId, Value};
use smallvec::SmallVec;

use super::route::{Lists, Route};
use super::{Batch, Column, Flow, Reader};
use crate::error::Result;
use crate::query::plan::{Hop, Repeat};

/// A search by levels reads the lists of so many nodes together, so that their waits overlap.
pub const NODES_AT_ONCE: usize = 32;

/// An edge as a walk crosses it.
#[derive(Clone, Copy)]
pub struct Stride {
    pub from: NodeId,
    pub edge: EdgeId,
    pub to: NodeId,
}

/// Lists the edges that a walk may take.
pub struct Stepper<'s> {
    reader: &'s Reader<'s>,
    routes: SmallVec<[Route<'s>; 2]>,
    pub repeat: &'s Repeat,
    /// The input row, which the filters may read.
    pub row: Batch,
    starts: Vec<u32>,
    lists: Lists,
}

impl<'s> Stepper<'s> {
    pub fn new(reader: &'s Reader<'s>, hop: &Hop, repeat: &'s Repeat) -> Result<Self> {
        let routes = Route::all(reader.snapshot, hop, None)?;
        let (starts, lists) = Default::default();
        Ok(Self { reader, routes, repeat, row: Batch::new(1), starts, lists })
    }

    /// Appends each edge at these nodes that passes the filters.
    pub fn strides(&mut self, nodes: &[NodeId], strides: &mut Vec<Stride>) -> Result<()> {
        self.reader.context.check_cancelled()?;
        let before = strides.len();
        for route in &self.routes {
            self.starts.clear();
            self.starts.extend(nodes.iter().filter(|n| n.table == route.from).map(|n| n.row));
            if self.starts.is_empty() {
                continue;
            }
            route.follow(&self.starts, true, &mut self.lists)?;
            let (set, mut end) = (route.edges.set().id, 0);
            for (&row, length) in self.starts.iter().zip(&self.lists.lengths) {
                let (from, list) = (NodeId { table: route.from, row }, end..end + *length as usize);
                end = list.end;
                let found = self.lists.edges[list.clone()].iter().zip(&self.lists.nodes[list]);
                strides.extend(found.map(|(&edge, &far)| Stride {
                    from,
                    edge: EdgeId { set, row: edge },
                    to: NodeId { table: route.to, row: far },
                }));
            }
        }
        for filter in &self.repeat.filters {
            let found = &strides[before..];
            if found.is_empty() {
                break;
            }
            let edges = Column::from_values(found.iter().map(|s| Value::Edge(s.edge)).collect());
            let mut batch = self.row.clone().with(self.repeat.each, edges);
            batch.len = found.len();
            if let Some(rows) = self.reader.select(filter, &batch)? {
                let passed: Vec<_> = rows.iter().map(|&row| found[row as usize]).collect();
                strides.splice(before.., passed);
            }
        }
        Ok(())
    }
}

/// Takes the last node and the edges of each walk.
pub type Visit<'v> = &'v mut dyn FnMut(NodeId, &[EdgeId]) -> Flow;
