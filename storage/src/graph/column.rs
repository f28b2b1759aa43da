//! One property of every row. The newest run that holds a row has its value.

mod layers;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use imbl::OrdMap;
use rkyv::{Archive, Deserialize, Serialize};
use roaring::RoaringBitmap;

pub use self::layers::{Layer, VectorIndexer};
use super::lookup::Lookup;
use super::row_set::{RowSet, bitmap_of};
use super::sieve::Sieve;
use crate::array::Array;
use crate::error::Result;
use crate::format::{Encoded, Extent, RowMap, Run, RunWriter, Stack};
use crate::ids::{ColumnId, NO_ROW};
use crate::types::ColumnType;
use crate::value::Value;

/// The numbers that a rewrite holds in memory at once, for a column of vectors.
const REWRITE_CHUNK: usize = 1 << 20;
/// Scanning so many numbers costs less than searching the runs for one.
const SCANNED_PER_SEARCH: usize = 8;

#[derive(Clone, Archive, Serialize, Deserialize)]
pub(crate) struct ColumnRun {
    rows: RowMap,
    values: Encoded,
    /// `rows` again, once a [`Layer`] has been asked for them.
    #[rkyv(with = rkyv::with::Skip)]
    held: OnceLock<Arc<RoaringBitmap>>,
}

impl ColumnRun {
    /// A run for a range of rows, from values that the column's type has accepted.
    pub fn of_range(
        column_type: &ColumnType,
        rows: Range<u32>,
        chunks: impl IntoIterator<Item = Array>,
    ) -> Result<Run<Self>> {
        let mut writer = RunWriter::default();
        let values = Encoded::write(&mut writer, column_type, chunks.into_iter().map(Ok))?;
        Ok(writer.finish(Self { rows: RowMap::whole(rows), values, held: OnceLock::new() }))
    }

    /// A run for ascending rows.
    fn of_rows(
        column_type: &ColumnType,
        rows: &[u32],
        chunks: impl IntoIterator<Item = Result<Array>>,
    ) -> Result<Option<Run<Self>>> {
        if rows.is_empty() {
            return Ok(None);
        }
        let mut writer = RunWriter::default();
        let values = Encoded::write(&mut writer, column_type, chunks)?;
        let rows = RowMap::write(&mut writer, rows);
        Ok(Some(writer.finish(Self { rows, values, held: OnceLock::new() })))
    }
}

/// One property of every row. Reading a deleted row gives null or a value that it had.
///
/// A typed column always gives the [`Data`](crate::Data) form of its type; an `ANY` column may
/// give any form.
#[derive(Clone)]
pub struct Column {
    pub(super) id: ColumnId,
    column_type: ColumnType,
    pub(super) runs: Stack<ColumnRun>,
    /// The vector index of each of the first runs, empty if that has none.
    pub(super) vector_indexes: Stack<Extent>,
    recent: OrdMap<u32, Value>,
    /// The rows of `recent` that lie before the end of the runs.
    overwritten: Sieve,
    pub(super) lookup: Lookup,
}

/// A batch that is put together from several runs. A later part overrides an earlier one.
struct Assembly {
    values: Array,
    /// For each slot of the batch, its place in `values`.
    places: Vec<u32>,
}

impl Assembly {
    const ABSENT: u32 = u32::MAX;

    fn new(column_type: &ColumnType, len: usize) -> Self {
        Self { values: Array::new(column_type), places: vec![Self::ABSENT; len] }
    }

    fn add(&mut self, slots: impl IntoIterator<Item = u32>, values: Array) {
        for (place, slot) in (self.values.len() as u32..).zip(slots) {
            self.places[slot as usize] = place;
        }
        self.values.append(values);
    }

    fn add_recent<'a>(&mut self, entries: impl Iterator<Item = (u32, &'a Value)>) {
        let (slots, values): (Vec<_>, Vec<_>) =
            entries.map(|(slot, value)| (slot, value.clone())).unzip();
        if self.values.is_empty() && self.values.column_type() == ColumnType::Any {
            return self.add(slots, Array::from_values(values));
        }
        for (slot, value) in slots.into_iter().zip(values) {
            self.places[slot as usize] = self.values.len() as u32;
            self.values.push(value);
        }
    }

    fn finish(mut self) -> Array {
        if self.places.contains(&Self::ABSENT) {
            let null = self.values.len() as u32;
            self.values.push_nulls(1);
            self.places.iter_mut().for_each(|place| *place = null.min(*place));
        }
        self.values.take(&self.places)
    }
}

impl Column {
    pub(super) fn new(id: ColumnId, column_type: ColumnType) -> Self {
        let (runs, vector_indexes, recent, overwritten) = Default::default();
        Self {
            id,
            column_type,
            runs,
            vector_indexes,
            recent,
            overwritten,
            lookup: Lookup::default(),
        }
    }

    /// Its type.
    pub fn column_type(&self) -> &ColumnType {
        &self.column_type
    }

    /// Says that so many more searches for a value are coming, so that it may hash itself at once.
    pub fn expect_searches(&self, searches: usize) {
        self.lookup.expect(searches);
    }

    /// Brings into the cache what searches for these values will read of its hash index.
    pub fn prefetch_searches(&self, values: impl Iterator<Item = Value>) {
        self.lookup.prefetch(values);
    }

    /// One row's value.
    pub fn get(&self, row: u32) -> Result<Value> {
        if let Some(value) = self.recent.get(&row) {
            return Ok(value.clone());
        }
        let Some((run, position)) = self.locate(row)? else { return Ok(Value::Null) };
        run.layout.values.get(&run.piece, position)
    }

    /// The string of a row that has not changed since it was sealed, borrowed.
    pub(super) fn sealed_text(&self, row: u32) -> Result<Option<&str>> {
        let Some((run, position)) = self.locate(row)? else { return Ok(None) };
        run.layout.values.text(&run.piece, position)
    }

    #[inline]
    fn locate(&self, row: u32) -> Result<Option<(&Run<ColumnRun>, usize)>> {
        for run in self.runs.iter().rev() {
            if let Some(position) = run.layout.rows.position(&run.piece, row)? {
                return Ok(Some((run, position)));
            }
        }
        Ok(None)
    }

    fn end_of_runs(&self) -> u32 {
        self.runs.iter().map(|run| run.layout.rows.end).max().unwrap_or(0)
    }

    /// The runs that can have the value of a row in this range, the oldest first.
    fn runs_over(&self, rows: &Range<u32>) -> impl Iterator<Item = &Run<ColumnRun>> {
        let first = self.runs.iter().rposition(|run| run.layout.rows.holds_all(rows));
        let runs = self.runs[first.unwrap_or(0)..].iter();
        runs.filter(|run| run.layout.rows.first < rows.end && rows.start < run.layout.rows.end)
    }

    /// The run that has the value of every row in this range, if one does.
    fn sole_run(&self, rows: &Range<u32>) -> Option<&Run<ColumnRun>> {
        let newest = self.runs_over(rows).last().filter(|run| run.layout.rows.holds_all(rows));
        newest.filter(|_| self.recent.get_next(&rows.start).is_none_or(|(&row, _)| row >= rows.end))
    }

    /// The values of some rows, in any order and with repeats. A row past the bound gives null.
    pub fn gather(&self, rows: &[u32]) -> Result<Array> {
        let bounds = |(least, most): (u32, u32), &row: &u32| (least.min(row), most.max(row));
        let (least, most) = rows.iter().fold((u32::MAX, 0), bounds);
        let span = least..most.saturating_add(1);
        if rows.is_empty() {
            return Ok(Array::new(&self.column_type));
        }
        if span.len() == rows.len() && rows.is_sorted_by(|a, b| a < b) {
            return self.scan(span);
        }
        // Rows that fill much of their span, as the live rows of a scan do, are not searched for.
        let is_number = self.column_type.is_indexable() && self.column_type != ColumnType::String;
        let sole = self.sole_run(&span);
        if sole.is_none()
            && is_number
            && most < NO_ROW
            && span.len() <= SCANNED_PER_SEARCH * rows.len()
        {
            let places: Vec<u32> = rows.iter().map(|row| row - span.start).collect();
            return Ok(self.scan(span)?.take(&places));
        }
        if let Some(Run { piece, layout }) = sole {
            return match layout.rows.first {
                0 => layout.values.gather(piece, rows),
                first => {
                    let positions: Vec<u32> = rows.iter().map(|row| row - first).collect();
                    layout.values.gather(piece, &positions)
                }
            };
        }
        let mut assembly = Assembly::new(&self.column_type, rows.len());
        for Run { piece, layout } in self.runs_over(&span) {
            let (mut slots, mut positions) = (Vec::new(), Vec::new());
            for (slot, &row) in (0..).zip(rows) {
                if let Some(position) = layout.rows.position(piece, row)? {
                    slots.push(slot);
                    positions.push(position as u32);
                }
            }
            if !slots.is_empty() {
                assembly.add(slots, layout.values.gather(piece, &positions)?);
            }
        }
        if !self.recent.is_empty() {
            let end = self.end_of_runs();
            let recent = (0..)
                .zip(rows)
                .filter(|&(_, &row)| row >= end || self.overwritten.may_contain(row))
                .filter_map(|(slot, row)| Some((slot, self.recent.get(row)?)));
            assembly.add_recent(recent);
        }
        Ok(assembly.finish())
    }

    /// The values of a range of rows, deleted ones included.
    pub fn scan(&self, rows: Range<u32>) -> Result<Array> {
        if rows.is_empty() {
            return Ok(Array::new(&self.column_type));
        }
        if let Some(Run { piece, layout }) = self.sole_run(&rows) {
            return layout.values.scan(piece, layout.rows.positions(piece, rows)?);
        }
        let mut assembly = Assembly::new(&self.column_type, rows.len());
        for Run { piece, layout } in self.runs_over(&rows) {
            let positions = layout.rows.positions(piece, rows.clone())?;
            if !positions.is_empty() {
                let held = layout.rows.rows(piece, positions.clone())?;
                let slots = held.into_iter().map(|row| row - rows.start);
                assembly.add(slots, layout.values.scan(piece, positions)?);
            }
        }
        let recent = self.recent.range(rows.clone());
        assembly.add_recent(recent.map(|(row, value)| (row - rows.start, value)));
        Ok(assembly.finish())
    }

    pub(super) fn set(&mut self, row: u32, value: Value) {
        if row < self.end_of_runs() {
            self.overwritten.insert(row);
        }
        self.lookup.insert(row, &value);
        self.recent.insert(row, value);
    }

    /// Replaces every value: `values[i]` goes to `rows[i]`, the last winning, and null elsewhere.
    pub(crate) fn replace(&mut self, rows: &[u32], values: Array) -> Result<()> {
        *self = Self::new(self.id, self.column_type.clone());
        let held = RowMap::fill_gaps(&bitmap_of(rows.to_vec()).into_iter().collect::<Vec<_>>());
        let values = if held == rows {
            values
        } else {
            let slot = |row: &u32| held.partition_point(|other| other < row) as u32;
            let mut assembly = Assembly::new(&self.column_type, held.len());
            assembly.add(rows.iter().map(slot), values);
            assembly.finish()
        };
        self.runs.replace_from(0, ColumnRun::of_rows(&self.column_type, &held, [Ok(values)])?);
        Ok(())
    }

    pub(super) fn seal(&mut self, deleted: &RowSet) -> Result<()> {
        if !self.recent.is_empty() {
            let rows = self.recent.keys().copied().collect();
            self.rewrite_from(self.runs.len(), rows, deleted)?;
            (self.recent, self.overwritten) = Default::default();
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, deleted: &RowSet, everything: bool) -> Result<()> {
        let Some(first) = self.runs.due(everything) else { return Ok(()) };
        let mut rows = Vec::new();
        for Run { piece, layout } in &self.runs[first..] {
            rows.extend(layout.rows.all_rows(piece)?);
        }
        self.rewrite_from(first, bitmap_of(rows).into_iter().collect(), deleted)
    }

    /// Replaces the runs from `first` on with one that has the present values of these rows.
    fn rewrite_from(&mut self, first: usize, mut rows: Vec<u32>, deleted: &RowSet) -> Result<()> {
        rows.retain(|&row| !deleted.contains(row));
        let rows = RowMap::fill_gaps(&rows);
        let chunk_len = match self.column_type {
            ColumnType::Vector(dim) => REWRITE_CHUNK.div_ceil(dim as usize),
            _ => REWRITE_CHUNK,
        };
        let chunks = rows.chunks(chunk_len).map(|rows| {
            let mut values = self.gather(rows)?;
            if rows.iter().any(|&row| deleted.contains(row)) {
                let keeps = |(index, &row)| !values.is_null(index) && !deleted.contains(row);
                values.valid = Some(rows.iter().enumerate().map(keeps).collect());
            }
            Ok(values)
        });
        let run = ColumnRun::of_rows(&self.column_type, &rows, chunks)?;
        self.runs.replace_from(first, run);
        self.vector_indexes.replace_from(first.min(self.vector_indexes.len()), None);
        Ok(())
    }
}
