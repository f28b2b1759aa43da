//! Variable-length patterns: every walk that uses no edge twice.

use std::collections::hash_map::Entry;

use ballroom_grammar::ast::{Direction, Shortest};
use ballroom_storage::{EdgeId, NodeId, Value};
use foldhash::{HashMap, HashSet};

use super::stepper::{NODES_AT_ONCE, Stepper, Stride, Visit};
use super::{BATCH_ROWS, Batch, Column, Flow, Push, Reader, shortest};

use crate::query::plan::{Repeat, Slots, Walk};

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
            stepper.strides(&[node], &mut untried)?;
            untried[mark..].reverse();
        }
        node = loop {
            let Some(&mark) = marks.last() else { return Ok(()) };
            if untried.len() == mark {
                marks.pop();
                edges.pop().map(|edge| used.remove(&edge));
            } else if let Some(stride) = untried.pop().filter(|stride| used.insert(stride.edge)) {
                edges.push(stride.edge);
                break stride.to;
            }
        };
    }
}

/// Breadth first, visits each node where a walk ends once, without its edges. It stops at `goal`.
/// The least length must be 0 or 1.
fn every_end(
    stepper: &mut Stepper,
    (start, goal): (NodeId, Option<NodeId>),
    is_directed: bool,
    visit: Visit,
) -> Flow {
    let Repeat { min, max, .. } = *stepper.repeat;
    let mut has_start = min == 0;
    if has_start {
        visit(start, &[])?;
    }
    // Each node's depth and the first edge on the way to it. With no direction, a walk comes back to
    // the start only where two such branches touch.
    let mut reached = HashMap::from_iter([(start, (0, None))]);
    let (mut frontier, mut strides) = (vec![start], Vec::new());
    for depth in 1..=max {
        for nodes in std::mem::take(&mut frontier).chunks(NODES_AT_ONCE) {
            if goal.is_some_and(
                |goal| if goal == start { has_start } else { reached.contains_key(&goal) },
            ) {
                return Ok(());
            }
            stepper.strides(nodes, &mut strides)?;
            for Stride { from, edge, to } in strides.drain(..) {
                let is_open = !has_start && !is_directed;
                let branch = is_open.then(|| reached[&from].1.unwrap_or(edge));
                let closes = match reached.entry(to) {
                    Entry::Vacant(entry) => {
                        entry.insert((depth, branch));
                        frontier.push(to);
                        visit(to, &[])?;
                        false
                    }
                    _ if to == start => from == start || branch != Some(edge),
                    Entry::Occupied(known) => {
                        is_open && known.get().1 != branch && depth + known.get().0 <= max
                    }
                };
                if closes && !std::mem::replace(&mut has_start, true) {
                    visit(start, &[])?;
                }
            }
        }
        if frontier.is_empty() {
            break;
        }
    }
    Ok(())
}

impl Reader<'_> {
    pub(super) fn walk(&self, walk: &Walk, batch: &Batch, keep: &Slots, push: Push) -> Flow {
        let Walk { expand, repeat, is_backward, gives_ends_once } = walk;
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
                // A batch of long lists is dear before it is full.
                if wants_edges && edges.len() > BATCH_ROWS {
                    self.context.check_cancelled()?;
                }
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
                (Some(which), None) => {
                    let wants = (which == Shortest::All, wants_edges);
                    shortest::from_one(&mut forward, start, wants, visit)?;
                }
                _ if *gives_ends_once => {
                    let is_directed = expand.hop.direction != Direction::Either;
                    every_end(&mut forward, (start, goal), is_directed, visit)?;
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
