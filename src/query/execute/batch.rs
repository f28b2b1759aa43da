//! Rows that travel together, as a column for each slot that is still needed.

use ballroom_storage::{Data, Value};

use super::BATCH_ROWS;
use super::column::Column;
use crate::query::plan::{Slot, Slots};

/// Operators never hand on an empty one.
#[derive(Clone)]
pub struct Batch {
    pub len: usize,
    /// In order of slot.
    columns: Vec<(Slot, Column)>,
}

impl Batch {
    #[inline]
    pub fn new(len: usize) -> Self {
        Self { len, columns: Vec::new() }
    }

    #[inline]
    pub fn column(&self, slot: Slot) -> &Column {
        self.find(slot).expect("a plan keeps each slot until its last use")
    }

    #[inline]
    fn find(&self, slot: Slot) -> Option<&Column> {
        self.position(slot).ok().map(|position| &self.columns[position].1)
    }

    #[inline]
    fn position(&self, slot: Slot) -> Result<usize, usize> {
        self.columns.binary_search_by_key(&slot, |(known, _)| *known)
    }

    pub fn set(&mut self, slot: Slot, column: Column) {
        match self.position(slot) {
            Ok(position) => self.columns[position].1 = column,
            Err(position) => self.columns.insert(position, (slot, column)),
        }
    }

    pub fn with(mut self, slot: Slot, column: Column) -> Self {
        self.set(slot, column);
        self
    }

    /// About how much a copy of its rows takes, without what their values point to.
    pub fn bytes(&self) -> usize {
        let width = |(_, column): &(Slot, Column)| match column {
            Column::Elements(..) => size_of::<u32>(),
            Column::Array(array) if !matches!(array.data, Data::Values(_)) => size_of::<i64>(),
            _ => size_of::<Value>(),
        };
        self.len * self.columns.iter().map(width).sum::<usize>()
    }

    pub fn keeping(mut self, keep: &Slots) -> Self {
        self.columns.retain(|(slot, _)| keep.contains(slot));
        self
    }

    /// Adds each slot of `keep` that it lacks and that `row`, a batch of constants, has.
    pub fn completed_by(mut self, row: &Self, keep: &Slots) -> Self {
        for (slot, column) in &row.columns {
            if keep.contains(slot) && self.find(*slot).is_none() {
                self.set(*slot, column.clone());
            }
        }
        self
    }

    /// These rows, in this order.
    pub fn take(&self, rows: &[u32]) -> Self {
        self.take_where(rows, |_| true)
    }

    pub fn take_keeping(&self, rows: &[u32], keep: &Slots) -> Self {
        self.take_where(rows, |slot| keep.contains(&slot))
    }

    fn take_where(&self, rows: &[u32], is_kept: impl Fn(Slot) -> bool) -> Self {
        // Copies of one row are constants.
        let is_one = self.len == 1 || rows.iter().all(|row| *row == rows[0]);
        let distinct = if is_one { &rows[..rows.len().min(1)] } else { rows };
        let kept = self.columns.iter().filter(|(slot, _)| is_kept(*slot));
        let columns = kept.map(|(slot, column)| (*slot, column.take(distinct))).collect();
        Self { len: rows.len(), columns }
    }

    /// One row, as constants.
    pub fn row(&self, row: usize) -> Self {
        self.take(&[row as u32])
    }

    pub fn rows(&self) -> impl Iterator<Item = Self> {
        (0..self.len).map(|row| self.row(row))
    }

    /// Batches that have the same slots, one after another.
    pub fn concat(mut batches: Vec<Self>) -> Option<Self> {
        if batches.len() <= 1 {
            return batches.pop();
        }
        let whole = |slot: Slot| {
            let parts: Vec<_> =
                batches.iter().map(|batch| (batch.column(slot), batch.len)).collect();
            (slot, Column::concat(&parts))
        };
        let columns = batches[0].columns.iter().map(|(slot, _)| whole(*slot)).collect();
        Some(Self { len: batches.iter().map(|batch| batch.len).sum(), columns })
    }
}

/// Joins small batches into full ones.
#[derive(Default)]
pub struct Packer {
    batches: Vec<Batch>,
    len: usize,
}

impl Packer {
    /// Gives a batch whenever it has enough rows for one.
    pub fn add(&mut self, batch: Batch) -> Option<Batch> {
        self.len += batch.len;
        self.batches.push(batch);
        if self.len >= BATCH_ROWS { std::mem::take(self).finish() } else { None }
    }

    pub fn finish(self) -> Option<Batch> {
        Batch::concat(self.batches)
    }
}
