//! Goes from edges to their ends.

use ballroom_grammar::ast;
use ballroom_storage::{Edges, Value};
use smallvec::SmallVec;

use super::column::mismatch;
use super::found::Found;
use super::{Batch, Column, Flow, Owner, Push, Reader};
use crate::error::Result;
use crate::query::plan::{End, Ends, Slots};

impl Reader<'_> {
    pub(super) fn ends(&self, ends: &Ends, batch: Batch, keep: &Slots, push: Push) -> Flow {
        if let Column::Elements(Owner::Set(set), rows) = batch.column(ends.hop.edge).clone()
            && !self.has_deleted
        {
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
            let pairs = sources.drain(..).zip(targets.drain(..));
            for ((parent, edge), (source, target)) in parents.zip(rows).zip(pairs) {
                if self.has_deleted && !edges.is_live(edge) {
                    continue;
                }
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

/// Appends the ends of some edges. If those are all the live ones of a range, as a scan gives them,
/// they decode faster than scattered ones.
pub fn gather_ends(
    edges: &Edges,
    rows: &[u32],
    sources: &mut Vec<u32>,
    targets: &mut Vec<u32>,
) -> Result<()> {
    const MOST_DEAD_PER_LIVE: usize = 16;
    let (range, mut live) = (rows[0]..rows[rows.len() - 1] + 1, Vec::new());
    let most = if edges.count() == edges.bound() { 1 } else { MOST_DEAD_PER_LIVE };
    if (rows.len()..=most * rows.len()).contains(&range.len()) {
        edges.live_in(range.clone(), &mut live);
    }
    if live == rows {
        return Ok(edges.scan_ends(range, sources, targets)?);
    }
    Ok(edges.gather_ends(rows, sources, targets)?)
}

type Run = (Option<ballroom_storage::EdgeSetId>, Vec<u32>);

/// A column of edges as runs of one set each. A run of nulls has no set.
fn runs(column: &Column, len: usize) -> Result<Vec<Run>> {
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
