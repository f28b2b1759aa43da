//! Finds nodes and edges without following any: by key, through an index, or row by row.

use std::ops::Bound;
use std::sync::Arc;

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::{ColumnInfo, ColumnType, Nodes, Records, Validity, Value, Window};
use foldhash::HashMap;
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use super::column::mismatch;
use super::comparable::as_stored;
use super::steps::Found;
use super::time::Period;
use super::{BATCH_ROWS, Batch, Flow, Owner, Reader};
use crate::error::Result;
use crate::query::functions::{self, Key};
use crate::query::plan::{Condition, EdgeScan, Expr, Narrowing, NodeScan};

/// From this many lookups on, hashing a column that has no index beats scanning it for each.
const LOOKUPS_WORTH_HASHING: usize = 4;

/// A time index pays if it leaves at most one row in this many.
const WORTHWHILE_NARROWING: u64 = 8;

/// With this many rows of one table in hand, they go on alone and so stay typed.
const ROWS_WORTH_A_BATCH: usize = 64;

/// The rows that hold each value of a column.
pub type HashIndex = HashMap<Key, SmallVec<[u32; 2]>>;

/// How to find a table's nodes that have a given value.
enum Finder<'a> {
    Key(&'a ColumnInfo),
    Index(&'a ColumnInfo),
    Hash(Arc<HashIndex>),
    Scan,
    /// The table has no such property.
    Nothing,
}

/// Dates and times that a typed comparison finds equal get one key.
fn hash_key(value: Value) -> Key {
    Key(value.as_time().map_or(value, Value::Int))
}

impl<'a> Reader<'a> {
    pub(super) fn scan_nodes(&self, scan: &NodeScan, mut found: Found) -> Flow {
        found.name([scan.node.slot]);
        let input = found.input;
        let mut tables: SmallVec<[(&Nodes, Finder); 2]> = SmallVec::new();
        for table in self.snapshot.catalog().node_tables() {
            if scan.node.table.is_none_or(|wanted| wanted == table.id) {
                let nodes = self.snapshot.nodes(table.id)?;
                tables.push((nodes, self.finder(nodes, scan.seek.as_ref(), input.len)?));
            }
        }
        let seek = match &scan.seek {
            Some(seek) => Some((seek, self.evaluate(&seek.value, input)?)),
            None => None,
        };
        for row in 0..input.len {
            for (nodes, finder) in &tables {
                let owner = Owner::Table(nodes.id());
                match (finder, &seek) {
                    (Finder::Nothing, _) => {}
                    (Finder::Key(_) | Finder::Index(_) | Finder::Hash(_), Some((seek, values))) => {
                        let mut rows = find(nodes, finder, seek, values.get(row))?;
                        rows.retain(|row| {
                            scan.label.as_ref().is_none_or(|l| nodes.has_label(*row, l))
                        });
                        for rows in rows.chunks(BATCH_ROWS) {
                            found.columns[0].rows.extend_from_slice(rows);
                            found.columns[0].assign(owner);
                            found.add(row, rows.len())?;
                        }
                    }
                    _ => {
                        let labelled = scan.label.as_ref().map(|label| nodes.with_label(label));
                        let narrowed = self.narrow(nodes, &scan.narrowing, input, row)?;
                        self.scan_rows(owner, intersect(labelled, narrowed), row, &mut found)?;
                    }
                }
            }
        }
        found.flush()
    }

    pub(super) fn scan_edges(&self, scan: &EdgeScan, mut found: Found) -> Flow {
        found.name([scan.hop.edge]);
        for row in 0..found.input.len {
            for owner in scan.sets(self.snapshot.catalog()).map(|set| Owner::Set(set.id)) {
                let rows = self.narrow(self.records(owner)?, &scan.narrowing, found.input, row)?;
                self.scan_rows(owner, rows, row, &mut found)?;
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

    fn finder(
        &self,
        nodes: &'a Nodes,
        seek: Option<&Condition>,
        lookups: usize,
    ) -> Result<Finder<'a>> {
        let Some(seek) = seek else { return Ok(Finder::Scan) };
        let schema = nodes.schema();
        if let Some(key) = schema.key_column().filter(|key| key.name == seek.key) {
            return Ok(Finder::Key(key));
        }
        let Some(column) = self.stored_column(nodes, &seek.key) else { return Ok(Finder::Nothing) };
        if let Some(info) = schema.column(&seek.key).filter(|info| schema.is_indexed(info.id))
            && info.column_type != ColumnType::Any
        {
            return Ok(Finder::Index(info));
        }
        if lookups < LOOKUPS_WORTH_HASHING {
            return Ok(Finder::Scan);
        }
        let index = self.indexes.get_or_make(&(nodes.id(), seek.key.clone()), || {
            let mut index = HashIndex::default();
            for rows in nodes.live().iter().collect::<Vec<_>>().chunks(BATCH_ROWS) {
                self.context.check_cancelled()?;
                let values = column.gather(rows)?;
                for (row, value) in rows.iter().zip(values.iter()).filter(|(_, v)| !v.is_null()) {
                    index.entry(hash_key(value)).or_default().push(*row);
                }
            }
            Ok(index)
        })?;
        Ok(Finder::Hash(index))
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
            Finder::Hash(index) => {
                rows.extend(index.get(&hash_key(value)).into_iter().flatten().copied())
            }
            Finder::Scan | Finder::Nothing => {}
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
