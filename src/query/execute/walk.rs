//! Variable-length patterns: every walk that uses no edge twice.

use ballroom_grammar::ast::Shortest;
use ballroom_storage::{EdgeId, NodeId, Value};
use foldhash::HashSet;
use smallvec::SmallVec;

use super::expand::Route;
use super::{BATCH_ROWS, Batch, Column, Flow, Push, Reader, shortest};
use crate::error::Result;
use crate::query::plan::{Hop, Repeat, Slots, Walk};

/// Lists the edges that a walk may take from a node.
pub struct Stepper<'s> {
    reader: &'s Reader<'s>,
    routes: SmallVec<[Route<'s>; 2]>,
    repeat: &'s Repeat,
    /// The input row, which the filters may read.
    row: Batch,
    nodes: Vec<u32>,
    edges: Vec<u32>,
}

impl<'s> Stepper<'s> {
    fn new(reader: &'s Reader<'s>, hop: &Hop, repeat: &'s Repeat) -> Result<Self> {
        let routes = Route::all(reader.snapshot, hop, None)?;
        Ok(Self {
            reader,
            routes,
            repeat,
            row: Batch::new(1),
            nodes: Vec::new(),
            edges: Vec::new(),
        })
    }

    /// Appends each edge at a node that passes the filters, with its far end.
    pub fn steps(&mut self, node: NodeId, steps: &mut Vec<(EdgeId, NodeId)>) -> Result<()> {
        self.reader.context.check_cancelled()?;
        let before = steps.len();
        for route in self.routes.iter().filter(|route| route.from == node.table) {
            route.follow(node.row, &mut self.nodes, Some(&mut self.edges))?;
            let (set, table) = (route.edges.set().id, route.to);
            let found = self.edges.drain(..).zip(self.nodes.drain(..));
            steps.extend(
                found.map(|(edge, far)| (EdgeId { set, row: edge }, NodeId { table, row: far })),
            );
        }
        for filter in &self.repeat.filters {
            let found = &steps[before..];
            if found.is_empty() {
                break;
            }
            let edges =
                Column::from_values(found.iter().map(|(edge, _)| Value::Edge(*edge)).collect());
            let mut batch = self.row.clone().with(self.repeat.each, edges);
            batch.len = found.len();
            if let Some(rows) = self.reader.select(filter, &batch)? {
                let passed: Vec<_> = rows.iter().map(|&row| found[row as usize]).collect();
                steps.splice(before.., passed);
            }
        }
        Ok(())
    }
}

/// Takes the last node and the edges of each walk.
pub type Visit<'v> = &'v mut dyn FnMut(NodeId, &[EdgeId]) -> Flow;

/// Depth first, with a stack of its own since a walk may be as long as the graph.
fn every_walk(stepper: &mut Stepper, start: NodeId, visit: Visit) -> Flow {
    let Repeat { min, max, .. } = *stepper.repeat;
    let (mut edges, mut used) = (Vec::new(), HashSet::default());
    // The steps still to try from each node of the walk start at that node's mark.
    let (mut untried, mut marks) = (Vec::new(), Vec::new());
    let mut node = start;
    loop {
        if (min..=max).contains(&(edges.len() as u64)) {
            visit(node, &edges)?;
        }
        let mark = untried.len();
        marks.push(mark);
        if (edges.len() as u64) < max {
            stepper.steps(node, &mut untried)?;
            untried[mark..].reverse();
        }
        node = loop {
            let Some(&mark) = marks.last() else { return Ok(()) };
            if untried.len() == mark {
                marks.pop();
                edges.pop().map(|edge| used.remove(&edge));
            } else if let Some((edge, far)) = untried.pop().filter(|(edge, _)| used.insert(*edge)) {
                edges.push(edge);
                break far;
            }
        };
    }
}

impl Reader<'_> {
    pub(super) fn walk(&self, walk: &Walk, batch: &Batch, keep: &Slots, push: Push) -> Flow {
        let Walk { expand, repeat, is_backward } = walk;
        let wants_edges = keep.contains(&expand.hop.edge);
        let mut flush = |found: &mut (Vec<u32>, Vec<Value>, Vec<Value>)| {
            let (parents, nodes, lists) = std::mem::take(found);
            let mut joined = batch.take_keeping(&parents, keep);
            joined.set(expand.to.slot, Column::from_values(nodes));
            joined.set(expand.hop.edge, Column::from_values(lists));
            push(joined.keeping(keep))
        };
        let mut found = (Vec::new(), Vec::new(), Vec::new());
        let mut forward = Stepper::new(self, &expand.hop, repeat)?;
        let mut backward = Stepper::new(self, &expand.hop.reversed(), repeat)?;
        for row in 0..batch.len {
            let Some(start) = batch.column(expand.from).node(row)? else { continue };
            let goal = match expand
                .is_closing
                .then(|| batch.column(expand.to.slot).node(row))
                .transpose()?
            {
                Some(None) => continue,
                goal => goal.flatten(),
            };
            if !repeat.filters.is_empty() {
                (forward.row, backward.row) = (batch.row(row), batch.row(row));
            }
            let visit: Visit = &mut |end, edges| {
                if goal.is_some_and(|goal| goal != end)
                    || expand.to.table.is_some_and(|t| t != end.table)
                {
                    return Ok(());
                }
                found.extend([(
                    row as u32,
                    end.into(),
                    edge_list(edges, wants_edges, *is_backward),
                )]);
                if found.0.len() >= BATCH_ROWS { flush(&mut found) } else { Ok(()) }
            };
            match (repeat.shortest, goal) {
                (Some(which), Some(goal)) => {
                    let steppers = [&mut forward, &mut backward];
                    shortest::paths(
                        steppers,
                        [start, goal],
                        repeat,
                        which == Shortest::All,
                        visit,
                    )?;
                }
                _ => every_walk(&mut forward, start, visit)?,
            }
        }
        if found.0.is_empty() { Ok(()) } else { flush(&mut found) }
    }
}

fn edge_list(edges: &[EdgeId], is_wanted: bool, is_backward: bool) -> Value {
    let values = edges.iter().map(|edge| Value::Edge(*edge));
    match (is_wanted, is_backward) {
        (false, _) => Value::Null,
        (true, false) => Value::List(values.collect()),
        (true, true) => Value::List(values.rev().collect()),
    }
}
