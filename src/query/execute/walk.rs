//! Variable-length patterns: every walk that uses no edge twice.

use ballroom_grammar::ast::{Direction, Shortest};
use ballroom_storage::{EdgeId, NodeId, Value};
use foldhash::HashSet;

use super::column::Elements;
use super::reached::{Reached, first_rows};
use super::shortest::Search;
use super::stepper::{Stepper, Stride, Visit};
use super::{BATCH_ROWS, Batch, Column, Flow, Push, Reader};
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
            stepper.strides((0, &[node]), true, &mut untried)?;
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
    (mut reached, goal): (Reached, Option<NodeId>),
    is_directed: bool,
    visit: Visit,
) -> Flow {
    let (Repeat { min, max, .. }, start) = (stepper.repeat, reached.nodes[0]);
    let mut has_start = *min == 0;
    if has_start {
        visit(start, &[])?;
    }
    // With no direction, a walk comes back to the start only where two branches touch. Until it has,
    // this holds the position of the first node on the way to each.
    let (mut branches, mut strides) = (vec![0], Vec::new());
    while reached.depth < *max && !reached.level.is_empty() {
        for piece in reached.pieces() {
            let is_found =
                |goal| if goal == start { has_start } else { reached.position(goal).is_some() };
            if goal.is_some_and(is_found) {
                return Ok(());
            }
            stepper.strides((piece.start, &reached.nodes[piece]), false, &mut strides)?;
            for Stride { from, to, .. } in strides.drain(..) {
                let ((position, is_new), from) = (reached.add(to), from as usize);
                if is_new {
                    visit(to, &[])?;
                }
                let closes = if has_start {
                    false
                } else if is_directed || position == 0 {
                    position == 0 && (is_directed || from == 0)
                } else if is_new {
                    branches.push(if from == 0 { position } else { branches[from] });
                    false
                } else {
                    // An edge back to a shallower level has been met from there already.
                    let depth = reached.depth + u64::from(position >= reached.level.end);
                    branches[from] != branches[position] && reached.depth + depth < *max
                };
                if closes {
                    has_start = true;
                    visit(start, &[])?;
                }
            }
        }
        reached.descend();
    }
    Ok(())
}

impl Reader<'_> {
    pub(super) fn walk(&self, walk: &Walk, batch: &Batch, keep: &Slots, push: Push) -> Flow {
        let Walk { expand, repeat, is_backward, gives_ends_once } = walk;
        let wants_edges = keep.contains(&expand.hop.edge);
        let mut flush = |(parents, nodes, lists): &mut (Vec<u32>, Elements, Vec<Value>)| {
            let mut joined = batch.take_keeping(&std::mem::take(parents), keep);
            joined.set(expand.to.slot, nodes.finish());
            joined.set(expand.hop.edge, Column::from_values(std::mem::take(lists)));
            push(joined.keeping(keep))
        };
        let mut found = <(Vec<u32>, Elements, Vec<Value>)>::default();
        let mut forward = Stepper::new(self, &expand.hop, repeat)?;
        let mut backward = Stepper::new(self, &expand.hop.reversed(), repeat)?;
        let first_rows = first_rows(self.snapshot)?;
        let reached = |origin| Reached::new(origin, &first_rows);
        for row in 0..batch.len {
            let Some(start) = batch.column(expand.from).node(row)? else { continue };
            let goal =
                if expand.is_closing { batch.column(expand.to.slot).node(row)? } else { None };
            if expand.is_closing && goal.is_none() {
                continue;
            }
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
                found.0.push(row as u32);
                found.1.push_node(end);
                if wants_edges {
                    found.2.push(edge_list(edges, *is_backward));
                }
                if found.0.len() >= BATCH_ROWS { flush(&mut found) } else { Ok(()) }
            };
            if let Some(wants_all) = repeat.shortest.map(|which| which == Shortest::All) {
                let search = Search::new(&mut forward, reached(start), wants_all);
                match goal.map(|goal| Search::new(&mut backward, reached(goal), wants_all)) {
                    Some(other) => search.paths_to(other, visit)?,
                    None => search.paths_to_all(wants_edges, visit)?,
                }
            } else if *gives_ends_once {
                let is_directed = expand.hop.direction != Direction::Either;
                every_end(&mut forward, (reached(start), goal), is_directed, visit)?;
            } else {
                every_walk(&mut forward, start, visit)?;
            }
        }
        if found.0.is_empty() { Ok(()) } else { flush(&mut found) }
    }
}

fn edge_list(edges: &[EdgeId], is_backward: bool) -> Value {
    let values = edges.iter().map(|edge| Value::Edge(*edge));
    Value::List(if is_backward { values.rev().collect() } else { values.collect() })
}
