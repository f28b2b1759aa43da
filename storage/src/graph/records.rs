//! What node tables and edge sets share: rows, their columns and the indexes over those.

use std::ops::{Bound, Range};
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::lookup::{HashValue, Lookup};
use super::order_index::{OrderIndex, Ordering, Search};
use super::row_set::RowSet;
use super::state::Visitor;
use super::{Column, ColumnRun, Key, Owner, Part};
use crate::catalog::{ResultInfo, Schema, Validity};
use crate::error::Result;
use crate::format::Run;
use crate::ids::ColumnId;
use crate::time::{Lifetime, Window};
use crate::value::{Map, Value};

/// Everything is rewritten once more than one stored row in this many has been deleted.
const DEAD_SHARE: u32 = 4;

/// The rows of a node table or an edge set: which are live, their columns and their times.
#[derive(Clone, Default)]
pub struct Records {
    schema: Arc<Schema>,
    pub(super) bound: u32,
    pub(super) deleted: RowSet,
    /// How many rows had been deleted when everything was last rewritten without them.
    pub(super) purged: u32,
    /// In order of id.
    columns: Vec<Arc<Column>>,
    pub(super) indexes: Vec<OrderIndex>,
}

impl Records {
    /// The table's name, columns and validity.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// One more than the greatest row ever used.
    pub fn bound(&self) -> u32 {
        self.bound
    }

    /// The number of live rows. If it equals the bound, none is deleted.
    pub fn count(&self) -> u32 {
        self.bound - self.deleted.len()
    }

    /// Whether a row exists and is not deleted.
    #[inline]
    pub fn is_live(&self, row: u32) -> bool {
        row < self.bound && !self.deleted.contains(row)
    }

    /// The live rows.
    pub fn live(&self) -> RoaringBitmap {
        let mut rows = RoaringBitmap::new();
        rows.insert_range(0..self.bound);
        rows - self.deleted.to_bitmap()
    }

    /// Appends the live rows of a range to `out`, in order.
    pub fn live_in(&self, rows: Range<u32>, out: &mut Vec<u32>) {
        self.deleted.add_absent(rows.start..rows.end.min(self.bound), out);
    }

    pub(crate) fn live_from(&self, first: u32) -> Vec<u32> {
        let mut rows = Vec::new();
        self.live_in(first..self.bound, &mut rows);
        rows
    }

    /// A column of the schema or, in a node table, of a stored result.
    #[inline]
    pub fn column(&self, id: ColumnId) -> Option<&Arc<Column>> {
        let index = self.columns.binary_search_by_key(&id, |column| column.id).ok()?;
        Some(&self.columns[index])
    }

    pub(crate) fn known_column(&self, id: ColumnId) -> &Column {
        self.column(id).expect("the records follow the catalog")
    }

    pub(crate) fn column_mut(&mut self, id: ColumnId) -> &mut Column {
        let index = self.columns.binary_search_by_key(&id, |column| column.id);
        Arc::make_mut(&mut self.columns[index.expect("the records follow the catalog")])
    }

    pub(super) fn key_of(&self, column: ColumnId, row: u32) -> Result<Key> {
        self.known_column(column).get(row).map(|value| Key::of(&value))
    }

    /// A row's properties that are not null. Stored results are not among them.
    pub fn properties(&self, row: u32) -> Result<Map> {
        let mut properties = Map::new();
        for column in &self.schema.columns {
            let value = self.known_column(column.id).get(row)?;
            if !value.is_null() {
                properties.insert(column.name.clone(), value);
            }
        }
        Ok(properties)
    }

    fn index_on(&self, column: ColumnId) -> Option<&OrderIndex> {
        self.indexes.iter().find(|index| index.ordering.key == column)
    }

    /// The live rows whose value in a column lies in a range; `None` unless
    /// [`Schema::is_indexed`]. A bound that cannot be compared with the column finds nothing.
    pub fn lookup(
        &self,
        column: ColumnId,
        low: Bound<&Value>,
        high: Bound<&Value>,
    ) -> Result<Option<RoaringBitmap>> {
        let Some(index) = self.index_on(column) else { return Ok(None) };
        let column_type = self.known_column(column).column_type();
        let to_key = |bound: Bound<&Value>, inexact: fn(Key) -> Bound<Key>| {
            let (Bound::Included(value) | Bound::Excluded(value)) = bound else {
                return Some(Bound::Unbounded);
            };
            let (key, is_exact) = Key::floor(column_type, value)?;
            Some(if is_exact { bound.map(|_| key) } else { inexact(key) })
        };
        match to_key(low, Bound::Excluded).zip(to_key(high, Bound::Included)) {
            Some((low, high)) => {
                index.find(self, &Search { low, high, ends_after: None }).map(Some)
            }
            None => Ok(Some(RoaringBitmap::new())),
        }
    }

    /// Appends the live rows that may have a value in one of its columns, in any order and with
    /// repeats, and says whether those are all. They are not if they would be more than `most`, or
    /// if the column has been searched too seldom to be worth hashing.
    pub fn candidates(
        &self,
        column: &Column,
        (value, hash): (&Value, HashValue),
        most: usize,
        out: &mut Vec<u32>,
    ) -> Result<bool> {
        let scan = |start, end| column.scan(start..end);
        let Some(mut rows) = column.lookup.rows(value, hash, self.bound, scan)? else {
            return Ok(false);
        };
        out.extend(rows.by_ref().filter(|&row| self.is_live(row)).take(most));
        Ok(rows.next().is_none())
    }

    /// When a row is valid.
    pub fn lifetime(&self, row: u32) -> Result<Lifetime> {
        let time = |column| self.known_column(column).get(row).map(|value| value.as_time());
        let Some(validity) = self.schema.validity else { return Ok(Lifetime::Always) };
        let Some(start) = time(validity.start())? else { return Ok(Lifetime::Always) };
        Ok(match validity {
            Validity::At(_) => Lifetime::At(start),
            Validity::From(_, end) => Lifetime::From(start, end.map(time).transpose()?.flatten()),
        })
    }

    fn time_index(&self) -> Option<&OrderIndex> {
        let ordering = time_ordering(self.schema.validity?);
        self.indexes.iter().find(|index| index.ordering == ordering)
    }

    /// The search for the rows with a start that a window sees, unless it is empty.
    fn time_search(&self, window: Window) -> Option<Search> {
        let is_event = matches!(self.schema.validity, Some(Validity::At(_)));
        let (from, high) = match window {
            Window::AsOf(time) => (time, Bound::Included(Key::Number(time))),
            Window::During(from, to) if from < to => (from, Bound::Excluded(Key::Number(to))),
            Window::During(..) => return None,
        };
        let low = match window {
            Window::During(..) if is_event => Bound::Included(Key::Number(from)),
            _ => Bound::Unbounded,
        };
        Some(Search { low, high, ends_after: (!is_event).then_some(from) })
    }

    /// The live rows that a window sees. The ends of an edge are not looked at, here or below.
    pub fn visible(&self, window: Window) -> Result<RoaringBitmap> {
        let Some(index) = self.time_index() else { return Ok(self.live()) };
        let timed = self.time_search(window).map(|search| index.find(self, &search));
        Ok(timed.transpose()?.unwrap_or_default() | index.find(self, &Search::NULLS)?)
    }

    /// The number of live rows that a window sees.
    pub fn count_visible(&self, window: Window) -> Result<u64> {
        let search = self.time_index().zip(self.time_search(window));
        let timed = search.map_or(Ok(0), |(index, search)| index.count(self, &search))?;
        Ok(timed + self.count_timeless()?)
    }

    /// The number of live rows that every window sees: those with a null start or no validity.
    pub fn count_timeless(&self) -> Result<u64> {
        self.time_index().map_or(Ok(self.count().into()), |index| index.count(self, &Search::NULLS))
    }

    /// The greatest start among the live rows.
    pub fn latest_start(&self) -> Result<Option<i64>> {
        self.time_index().map_or(Ok(None), |index| Ok(index.greatest(self)?.number()))
    }
}

fn time_ordering(validity: Validity) -> Ordering {
    Ordering { key: validity.start(), end: validity.end() }
}

impl Records {
    /// Whether its columns and indexes are those of these definitions.
    pub(super) fn follows(&self, schema: &Arc<Schema>, results: &[ResultInfo]) -> bool {
        Arc::ptr_eq(&self.schema, schema)
            && self.columns.len() == schema.columns.len() + results.len()
            && results.iter().all(|result| self.column(result.column).is_some())
    }

    /// Adds and drops columns and indexes to match these definitions. A column whose type has
    /// changed starts empty.
    pub(super) fn follow(&mut self, schema: &Arc<Schema>, results: &[ResultInfo]) -> Result<()> {
        let properties = schema.columns.iter().map(|column| (column.id, &column.column_type));
        let results = results.iter().map(|result| (result.column, &result.value_type));
        let columns = properties.chain(results).map(|(id, column_type)| {
            let kept = self.column(id).filter(|column| column.column_type() == column_type);
            kept.cloned().unwrap_or_else(|| Arc::new(Column::new(id, column_type.clone())))
        });
        self.columns = columns.collect();
        self.columns.sort_by_key(|column| column.id);
        self.schema = schema.clone();

        let secondary =
            schema.ordered_indexes().map(|index| Ordering { key: index.column, end: None });
        let wanted: Vec<_> = secondary.chain(schema.validity.map(time_ordering)).collect();
        self.indexes.retain(|index| wanted.contains(&index.ordering));
        for ordering in wanted {
            if self.indexes.iter().all(|index| index.ordering != ordering) {
                let mut index = OrderIndex::new(ordering);
                index.add_run(self, &self.live_from(0))?;
                self.indexes.push(index);
            }
        }
        Ok(())
    }

    pub(super) fn create(&mut self, values: &[(ColumnId, Value)]) -> u32 {
        let row = self.bound;
        self.bound += 1;
        for index in &mut self.indexes {
            let value = values.iter().find(|(column, _)| *column == index.ordering.key);
            index.insert(value.map_or(Key::Null, |(_, value)| Key::of(value)), row);
        }
        for (column, value) in values {
            self.column_mut(*column).set(row, value.clone());
        }
        row
    }

    pub(super) fn set(&mut self, row: u32, column: ColumnId, value: Value) -> Result<()> {
        for index in 0..self.indexes.len() {
            let Ordering { key, end } = self.indexes[index].ordering;
            if key == column || end == Some(column) {
                let old = self.key_of(key, row)?;
                let new = if key == column { Key::of(&value) } else { old.clone() };
                self.indexes[index].remove(old, row);
                self.indexes[index].insert(new, row);
            }
        }
        self.column_mut(column).set(row, value);
        Ok(())
    }

    pub(super) fn delete(&mut self, row: u32) -> Result<()> {
        for index in 0..self.indexes.len() {
            let key = self.key_of(self.indexes[index].ordering.key, row)?;
            self.indexes[index].remove(key, row);
        }
        self.deleted.set(row, true);
        Ok(())
    }

    /// Adds rows whose values are in runs already. Must follow [`Self::seal`].
    pub(super) fn append(&mut self, len: u32, runs: Vec<(ColumnId, Run<ColumnRun>)>) -> Result<()> {
        let first = self.bound;
        self.bound += len;
        for (column, run) in runs {
            let column = self.column_mut(column);
            column.runs.push(run);
            column.lookup = Lookup::default();
        }
        self.each_index(|index, records| index.add_run(records, &records.live_from(first)))
    }

    fn each_index(&mut self, job: impl Fn(&mut OrderIndex, &Self) -> Result<()>) -> Result<()> {
        let mut indexes = self.indexes.clone();
        indexes.iter_mut().try_for_each(|index| job(index, self))?;
        self.indexes = indexes;
        Ok(())
    }

    pub(super) fn seal(&mut self) -> Result<()> {
        for column in &mut self.columns {
            Arc::make_mut(column).seal(&self.deleted)?;
        }
        self.each_index(OrderIndex::seal)
    }

    /// Whether so many rows have been deleted that a merge rewrites everything.
    pub(super) fn is_worn(&self) -> bool {
        self.deleted.len() - self.purged > (self.bound - self.purged) / DEAD_SHARE
    }

    pub(super) fn is_index_worn(&self, ordering: Ordering) -> bool {
        self.is_worn() || self.indexes.iter().any(|it| it.ordering == ordering && it.is_worn(self))
    }

    /// Takes the hash indexes of records with the same columns and values.
    pub(super) fn keep_lookups_of(&mut self, twin: &Self) {
        for (column, twin) in self.columns.iter_mut().zip(&twin.columns) {
            Arc::make_mut(column).lookup = twin.lookup.clone();
        }
    }

    /// Merges the runs that are due. Says whether it rewrote everything, to be rid of deleted
    /// rows, in which case the caller must do likewise.
    pub(super) fn merge(&mut self) -> Result<bool> {
        let everything = self.is_worn();
        for column in &mut self.columns {
            Arc::make_mut(column).merge(&self.deleted, everything)?;
        }
        self.each_index(|index, records| index.merge(records, everything))?;
        if everything {
            self.purged = self.deleted.len();
        }
        Ok(everything)
    }

    pub(super) fn visit(&mut self, owner: Owner, visit: Visitor) -> Result<()> {
        visit(Part::Deleted(owner), &mut self.deleted)?;
        for column in &mut self.columns {
            let column = Arc::make_mut(column);
            visit(Part::Column(owner, column.id), &mut column.runs)?;
            visit(Part::VectorIndex(owner, column.id), &mut column.vector_indexes)?;
        }
        for index in &mut self.indexes {
            visit(Part::Index(owner, index.ordering), &mut index.runs)?;
            visit(Part::Stale(owner, index.ordering), &mut index.stale)?;
        }
        Ok(())
    }
}
