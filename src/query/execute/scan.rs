//! Finds nodes and edges without following any: by key, through an index, or row by row.

use std::ops::Bound;

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::{ColumnInfo, Nodes, Records, Validity, Value, Window};

use roaring::RoaringBitmap;
use smallvec::SmallVec;

use super::column::mismatch;
use super::comparable::as_stored;
use super::equalities::Equalities;
use super::found::Found;
use super::time::Period;
use super::{BATCH_ROWS, Batch, Flow, Owner, Reader};
use crate::error::Result;
use crate::query::functions;
use crate::query::plan::{Condition, EdgeScan, Expr, Narrowing, NodeScan};

/// A time index pays if it leaves at most one row in this many.
const WORTHWHILE_NARROWING: u64 = 8;

/// With this many rows of one table in hand, they go on alone and so stay typed.
const ROWS_WORTH_A_BATCH: usize = 64;

/// How to find a table's nodes that have a given value.
enum Finder<'a> {
    Key(&'a ColumnInfo),
    Index(&'a ColumnInfo),
    /// By hashing if that pays, and otherwise by a scan.
    Hash(Equalities<'a>),
    /// The table has no such property.
    Nothing,
}

impl<'a> Reader<'a> {
    pub(super) fn scan_nodes(&self, scan: &NodeScan, mut found: Found) -> Flow {
        found.name([scan.node.slot]);
        let input = found.input;
        let mut tables: SmallVec<[(&Nodes, Finder); 2]> = SmallVec::new();
        for table in self.snapshot.catalog().node_tables() {
            if scan.node.table.is_none_or(|wanted| wanted == table.id) {
                let nodes = self.snapshot.nodes(table.id)?;
                tables.push((nodes, self.finder(nodes, scan, input)));
            }
        }
        let seek = match &scan.seek {
            Some(seek) => Some((seek, self.evaluate(&seek.value, input)?)),
            None => None,
        };
        for row in 0..input.len {
            for (nodes, finder) in &tables {
                let owner = Owner::Table(nodes.id());
                let rows = match (finder, &seek) {
                    (Finder::Hash(equalities), _) => equalities.rows(nodes, row)?.map(Into::into),
                    (Finder::Nothing, _) | (_, None) => continue,
                    (_, Some((seek, values))) => Some(find(nodes, finder, seek, values.get(row))?),
                };
                let Some(mut rows) = rows else {
                    let labelled = scan.label.as_ref().map(|label| nodes.with_label(label));
                    let narrowed = self.narrow(nodes, &scan.narrowing, input, row)?;
                    self.scan_rows(owner, intersect(labelled, narrowed), row, &mut found)?;
                    continue;
                };
                rows.retain(|row| scan.label.as_ref().is_none_or(|l| nodes.has_label(*row, l)));
                add_rows(owner, &rows, row, &mut found)?;
            }
        }
        found.flush()
    }

    pub(super) fn scan_edges(&self, scan: &EdgeScan, mut found: Found) -> Flow {
        found.name([scan.hop.edge]);
        let (input, mut sets) = (found.input, SmallVec::<[_; 2]>::new());
        for owner in scan.sets(self.snapshot.catalog()).map(|set| Owner::Set(set.id)) {
            let records = self.records(owner)?;
            sets.push((owner, records, self.equalities(records, None, &scan.narrowing, input)));
        }
        for row in 0..input.len {
            for (owner, records, equalities) in &sets {
                match equalities.rows(records, row)? {
                    Some(rows) => add_rows(*owner, &rows, row, &mut found)?,
                    None => {
                        let rows = self.narrow(records, &scan.narrowing, input, row)?;
                        self.scan_rows(*owner, rows, row, &mut found)?;
                    }
                }
            }
        }
        found.flush()
    }

    /// Adds these rows, or all that are live, as matches of one input row.
    fn scan_rows(
        &self,
        owner: Owner,
        rows: Option<RoaringBitmap>,
        parent: usize,
        found: &mut Found,
    ) -> Flow {
        let records = self.records(owner)?;
        let mut chosen = rows.as_ref().map(RoaringBitmap::iter);
        for start in (0..records.bound()).step_by(BATCH_ROWS) {
            self.context.check_cancelled()?;
            let out = &mut found.columns[0].rows;
            let before = out.len();
            match &mut chosen {
                Some(chosen) if chosen.len() == 0 => break,
                Some(chosen) => out.extend(chosen.by_ref().take(BATCH_ROWS)),
                None => {
                    let end = start.saturating_add(BATCH_ROWS as u32).min(records.bound());
                    records.live_in(start..end, out);
                }
            }
            let count = out.len() - before;
            found.columns[0].assign(owner);
            found.add(parent, count)?;
        }
        let is_enough = found.input.len == 1 && found.parents.len() >= ROWS_WORTH_A_BATCH;
        if is_enough { found.flush() } else { Ok(()) }
    }

    fn finder(&self, nodes: &'a Nodes, scan: &NodeScan, input: &Batch) -> Finder<'a> {
        let schema = nodes.schema();
        if let Some(seek) = &scan.seek {
            match schema.column(&seek.key) {
                Some(info) if schema.key == Some(info.id) => return Finder::Key(info),
                Some(info) if schema.is_indexed(info.id) => return Finder::Index(info),
                _ if self.stored_column(nodes, &seek.key).is_none() => return Finder::Nothing,
                _ => {}
            }
        }
        Finder::Hash(self.equalities(nodes, scan.seek.as_ref(), &scan.narrowing, input))
    }

    /// The rows that the window and the indexes leave for one input row; `None` for all.
    fn narrow(
        &self,
        records: &Records,
        narrowing: &Narrowing,
        input: &Batch,
        row: usize,
    ) -> Result<Option<RoaringBitmap>> {
        let value = |expr| Ok(self.evaluate_rows(expr, input, &[row as u32])?.get(0));
        let mut rows = None;
        if let Some(first) = narrowing.window.first() {
            let bounds: Vec<_> = narrowing.window.iter().map(value).collect::<Result<_>>()?;
            let window = Period::new(&bounds).and_then(|period| period.over(records));
            rows = window.map_err(|e| e.at(first.span))?.map(|w| records.visible(w)).transpose()?;
        }
        let schema = records.schema();
        for column in &schema.columns {
            if !schema.is_indexed(column.id) {
                continue;
            }
            let mut range = (Bound::Unbounded, Bound::Unbounded);
            for hint in narrowing.hints.iter().filter(|hint| hint.key == column.name) {
                limit(&mut range, hint.op, as_stored(&column.column_type, value(&hint.value)?));
            }
            if range == (Bound::Unbounded, Bound::Unbounded) {
                continue;
            }
            if schema.validity == Some(Validity::At(column.id))
                && let Some(events) = EventRange::of(records, &narrowing.hints, value)?
                && let Some(count) = events.count(records)?
                && count * WORTHWHILE_NARROWING > records.count().into()
            {
                continue;
            }
            rows = intersect(rows, records.lookup(column.id, range.0.as_ref(), range.1.as_ref())?);
        }
        Ok(rows)
    }
}

/// Adds some rows as matches of one input row.
fn add_rows(owner: Owner, rows: &[u32], parent: usize, found: &mut Found) -> Flow {
    rows.chunks(BATCH_ROWS).try_for_each(|rows| {
        found.columns[0].extend(owner, rows);
        found.add(parent, rows.len())
    })
}

/// The rows that may equal `value`, or for `IN` one of its items, in ascending order.
fn find(
    nodes: &Nodes,
    finder: &Finder,
    seek: &Condition,
    value: Value,
) -> Result<SmallVec<[u32; 2]>> {
    let mut rows = SmallVec::new();
    let mut add = |value: Value| -> Result<()> {
        match finder {
            Finder::Key(key) => {
                let stored = as_stored(&key.column_type, value);
                rows.extend(stored.map(|key| nodes.find(&key)).transpose()?.flatten());
            }
            Finder::Index(column) => {
                if let Some(stored) = &as_stored(&column.column_type, value) {
                    let equal = Bound::Included(stored);
                    rows.extend(nodes.lookup(column.id, equal, equal)?.into_iter().flatten());
                }
            }
            Finder::Hash(_) | Finder::Nothing => {}
        }
        Ok(())
    };
    if seek.op == BinaryOp::Equal || value.is_null() {
        add(value)?;
        return Ok(rows);
    }
    let items =
        functions::items(&value).ok_or_else(|| mismatch("a list", &value).at(seek.value.span))?;
    items.iter().cloned().try_for_each(add)?;
    rows.sort_unstable();
    rows.dedup();
    Ok(rows)
}

type Range = (Bound<Value>, Bound<Value>);

/// Any bound will do, since a filter tests them all again.
fn limit(range: &mut Range, op: BinaryOp, value: Option<Value>) {
    let Some(value) = value else { return };
    match op {
        BinaryOp::Equal => *range = (Bound::Included(value.clone()), Bound::Included(value)),
        BinaryOp::Greater => range.0 = Bound::Excluded(value),
        BinaryOp::GreaterOrEqual => range.0 = Bound::Included(value),
        BinaryOp::Less => range.1 = Bound::Excluded(value),
        BinaryOp::LessOrEqual => range.1 = Bound::Included(value),
        _ => {}
    }
}

/// The times that some conditions leave to the events of a table.
pub struct EventRange {
    from: i64,
    /// The last of them.
    to: i64,
    /// Whether it says all that the conditions do.
    pub is_exact: bool,
}

impl EventRange {
    /// `None` unless the records are events.
    pub fn of<'c>(
        records: &Records,
        conditions: &'c [Condition],
        value: impl Fn(&'c Expr) -> Result<Value>,
    ) -> Result<Option<Self>> {
        let schema = records.schema();
        let is_time = |column: &&ColumnInfo| schema.validity == Some(Validity::At(column.id));
        let Some(column) = schema.columns.iter().find(is_time) else { return Ok(None) };
        let mut range = Self { from: i64::MIN, to: i64::MAX, is_exact: true };
        for condition in conditions {
            let given = (condition.key == column.name).then(|| value(&condition.value));
            let stored = given.transpose()?.and_then(|given| as_stored(&column.column_type, given));
            // The index counts whole microseconds.
            let stored = stored.filter(|time| match time {
                Value::DateTime(time) => time.nanosecond() == 0,
                _ => true,
            });
            let bounds =
                stored.and_then(|time| time.as_time()).and_then(|time| match condition.op {
                    BinaryOp::Equal => Some((time, time)),
                    BinaryOp::Greater => Some((time.checked_add(1)?, i64::MAX)),
                    BinaryOp::GreaterOrEqual => Some((time, i64::MAX)),
                    BinaryOp::Less => Some((i64::MIN, time.checked_sub(1)?)),
                    BinaryOp::LessOrEqual => Some((i64::MIN, time)),
                    _ => None,
                });
            match bounds {
                Some((from, to)) => {
                    (range.from, range.to) = (range.from.max(from), range.to.min(to))
                }
                None => range.is_exact = false,
            }
        }
        Ok(Some(range))
    }

    /// The events in it, by two searches of the time index, unless no window can say it.
    pub fn count(&self, records: &Records) -> Result<Option<u64>> {
        if self.to == i64::MAX && records.latest_start()? == Some(i64::MAX) {
            return Ok(None);
        }
        let window = Window::During(self.from, self.to.saturating_add(1).max(self.from));
        Ok(Some(records.count_visible(window)? - records.count_timeless()?))
    }
}

fn intersect(first: Option<RoaringBitmap>, second: Option<RoaringBitmap>) -> Option<RoaringBitmap> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first & second),
        (first, second) => first.or(second),
    }
}
