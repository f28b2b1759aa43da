//! Goes from nodes to their edges and neighbours, and from edges to their ends.

use std::ops::Range;

use ballroom_grammar::ast;
use ballroom_storage::{Edges, Value};
use smallvec::SmallVec;

use super::column::mismatch;
use super::route::{ENTRIES_PER_SEARCH, Lanes, Lists, Route};
use super::steps::Found;
use super::{Batch, Column, Flow, Owner, Push, Reader};
use crate::error::Result;
use crate::query::plan::{End, Ends, Expand, Slots};

/// Where a value lies in a sorted list.
#[inline]
fn run_of(sorted: &[u32], value: u32) -> Range<usize> {
    let start = sorted.partition_point(|other| *other < value);
    start..start + sorted[start..].iter().take_while(|other| **other == value).count()
}

impl Reader<'_> {
    pub(super) fn expand(&self, expand: &Expand, found: Found) -> Flow {
        if let Some(meeting) = &expand.meeting {
            return self.intersect(expand, meeting, found);
        }
        let routes = Route::all(self.snapshot, &expand.hop, expand.to.table)?;
        if expand.is_closing {
            return close(expand, &routes, found);
        }
        self.follow(expand, &routes, found)
    }

    /// Finds every edge at a known node.
    pub(super) fn follow(&self, expand: &Expand, routes: &[Route], mut found: Found) -> Flow {
        let [_, wants_edges] = found.name([expand.to.slot, expand.hop.edge]);
        let mut lanes = Lanes::new(routes, found.input.column(expand.from), found.input.len)?;
        let append = |found: &mut Found, route: &Route, lists: &Lists, part: Range<usize>| {
            let [nodes, edges, _] = &mut found.columns;
            nodes.rows.extend_from_slice(&lists.nodes[part.clone()]);
            nodes.assign(Owner::Table(route.to));
            if wants_edges {
                edges.rows.extend_from_slice(&lists.edges[part]);
                edges.assign(route.set());
            }
        };
        while let Some(rows) = lanes.advance(wants_edges)? {
            if let [lane] = &lanes.lanes[..] {
                append(&mut found, lane.route, &lane.lists, 0..lane.lists.nodes.len());
                found.add_each(rows.start, &lane.lists.lengths)?;
                continue;
            }
            for row in rows {
                for lane in &mut lanes.lanes {
                    let list = lane.next_list();
                    if list.is_empty() {
                        continue;
                    }
                    append(&mut found, lane.route, &lane.lists, list.clone());
                    found.add(row, list.len())?;
                }
            }
        }
        found.flush()
    }

    pub(super) fn ends(&self, ends: &Ends, batch: Batch, keep: &Slots, push: Push) -> Flow {
        if let Column::Elements(Owner::Set(set), rows) = batch.column(ends.hop.edge).clone() {
            let edges = self.snapshot.edges(set)?;
            if let [is_reversed] = orientations(ends, edges)[..] {
                return push(with_ends(ends, edges, &rows, is_reversed, batch, keep)?);
            }
        }
        let mut found = Found::new(&batch, keep, push);
        found.name([ends.left.slot, ends.right.slot]);
        let (mut sources, mut targets) = (Vec::new(), Vec::new());
        let mut start = 0;
        for (owner, rows) in runs(batch.column(ends.hop.edge), batch.len)? {
            let parents = start..start + rows.len();
            start = parents.end;
            let Some(set) = owner else { continue };
            let edges = self.snapshot.edges(set)?;
            let (set, orientations) = (edges.set(), orientations(ends, edges));
            gather_ends(edges, &rows, &mut sources, &mut targets)?;
            for (parent, (source, target)) in parents.zip(sources.drain(..).zip(targets.drain(..)))
            {
                let pair = [(set.from, source), (set.to, target)];
                let count = orientations.len().min(if pair[0] == pair[1] { 1 } else { 2 });
                for is_reversed in &orientations[..count] {
                    for (side, column) in found.columns[..2].iter_mut().enumerate() {
                        let (table, row) = pair[side ^ usize::from(*is_reversed)];
                        column.push(Owner::Table(table), row);
                    }
                }
                found.add(parent, count)?;
            }
        }
        found.flush()
    }
}

/// Finds the edges between two known nodes. Rows in a run often share the first, and if they are
/// many its neighbours are decoded once.
fn close(expand: &Expand, routes: &[Route], mut found: Found) -> Flow {
    const ROWS_WORTH_DECODING: usize = 4;
    let [wants_edges] = found.name([expand.hop.edge]);
    let (from, to) = (found.input.column(expand.from), found.input.column(expand.to.slot));
    let starts: Vec<_> = (0..found.input.len).map(|row| from.node(row)).collect::<Result<_>>()?;
    let mut lists: Vec<(bool, Lists)> = routes.iter().map(|_| Default::default()).collect();
    let open = open_routes(routes, from, starts.len())?;
    let mut end = 0;
    for run in starts.chunk_by(PartialEq::eq) {
        end += run.len();
        let Some(from) = run[0] else { continue };
        let open = open.get(end - 1).unwrap_or(&open[0]);
        for &at in open {
            let (route, (is_decoded, lists)) = (&routes[at], &mut lists[at]);
            *is_decoded = route.from == from.table
                && run.len() >= ROWS_WORTH_DECODING
                && route.edges.sealed_degree(from.row, route.direction)?
                    <= run.len() * ENTRIES_PER_SEARCH;
            if *is_decoded {
                route.follow(&[from.row], wants_edges, lists)?;
            }
        }
        for row in end - run.len()..end {
            let Some(to) = to.node(row)? else { continue };
            for &at in open {
                let (route, (is_decoded, lists)) = (&routes[at], &mut lists[at]);
                if (route.from, route.to) != (from.table, to.table) {
                    continue;
                }
                if !*is_decoded {
                    route.follow_to(from.row, &[to.row], lists)?;
                }
                let matches = run_of(&lists.nodes, to.row);
                if matches.is_empty() {
                    continue;
                }
                if wants_edges {
                    found.columns[0].rows.extend_from_slice(&lists.edges[matches.clone()]);
                    found.columns[0].assign(route.set());
                }
                found.add(row, matches.len())?;
            }
        }
    }
    found.flush()
}

/// For each row, the routes along which its node has an edge; if routes are few, one list of them all.
fn open_routes(routes: &[Route], from: &Column, len: usize) -> Result<Vec<Vec<usize>>> {
    const FEW_ROUTES: usize = 4;
    if routes.len() <= FEW_ROUTES || len == 1 {
        return Ok(vec![(0..routes.len()).collect()]);
    }
    let (mut open, mut degrees) = (vec![Vec::new(); len], Vec::new());
    for (at, route) in routes.iter().enumerate() {
        let Some(starts) = route.starts(from, len)? else { continue };
        route.edges.degrees(&starts, route.direction, &mut degrees)?;
        let rows = open.iter_mut().zip(degrees.drain(..));
        rows.filter(|(_, degree)| *degree > 0).for_each(|(open, _)| open.push(at));
    }
    Ok(open)
}

/// For each way that an edge of this set can lie in the pattern, whether its target is on the left.
fn orientations(ends: &Ends, edges: &Edges) -> SmallVec<[bool; 2]> {
    let (set, direction) = (edges.set(), ends.hop.direction);
    let fits = |end: End, table| end.table.is_none_or(|wanted| wanted == table);
    let is_possible = |is_reversed: &bool| match is_reversed {
        false => {
            direction != ast::Direction::Left
                && fits(ends.left, set.from)
                && fits(ends.right, set.to)
        }
        true => {
            direction != ast::Direction::Right
                && fits(ends.left, set.to)
                && fits(ends.right, set.from)
        }
    };
    let is_accepted = ends.hop.accepts(&edges.schema().name);
    [false, true].into_iter().filter(|way| is_accepted && is_possible(way)).collect()
}

/// Adds the ends of edges that all lie the same way.
fn with_ends(
    ends: &Ends,
    edges: &Edges,
    rows: &[u32],
    is_reversed: bool,
    mut batch: Batch,
    keep: &Slots,
) -> Result<Batch> {
    let (source, target) =
        if is_reversed { (ends.right, ends.left) } else { (ends.left, ends.right) };
    if keep.contains(&source.slot) || keep.contains(&target.slot) {
        let (mut sources, mut targets) = (Vec::new(), Vec::new());
        gather_ends(edges, rows, &mut sources, &mut targets)?;
        batch.set(source.slot, Column::elements(Owner::Table(edges.set().from), sources));
        batch.set(target.slot, Column::elements(Owner::Table(edges.set().to), targets));
    }
    Ok(batch.keeping(keep))
}

/// Consecutive rows, as a scan gives them, decode faster than scattered ones.
fn gather_ends(
    edges: &Edges,
    rows: &[u32],
    sources: &mut Vec<u32>,
    targets: &mut Vec<u32>,
) -> Result<()> {
    let range = rows[0]..rows[0].saturating_add(rows.len() as u32);
    if edges.count() == edges.bound()
        && rows
            .iter()
            .zip(range.clone())
            .fold(range.len() == rows.len(), |all, (a, b)| all & (*a == b))
    {
        return Ok(edges.scan_ends(range, sources, targets)?);
    }
    Ok(edges.gather_ends(rows, sources, targets)?)
}

type Run = (Option<ballroom_storage::EdgeSetId>, Vec<u32>);

/// A column of edges as runs of one set each. A run of nulls has no set.
pub fn runs(column: &Column, len: usize) -> Result<Vec<Run>> {
    if let Column::Elements(Owner::Set(set), rows) = column {
        return Ok(vec![(Some(*set), rows.to_vec())]);
    }
    let mut runs: Vec<Run> = Vec::new();
    for row in 0..len {
        let (set, row) = match column.get(row) {
            Value::Edge(edge) => (Some(edge.set), edge.row),
            Value::Null => (None, 0),
            other => return Err(mismatch("an edge", &other)),
        };
        match runs.last_mut() {
            Some((same, rows)) if *same == set => rows.push(row),
            _ => runs.push((set, vec![row])),
        }
    }
    Ok(runs)
}
