//! Rows that travel together, as a column for each slot that is still needed.

use super::BATCH_ROWS;
use super::column::Column;
use crate::query::plan::{Slot, Slots};

/// Operators never hand on an empty one.
#[derive(Clone)]
pub struct Batch {
    pub len: usize,
    columns: Vec<(Slot, Column)>,
}

impl Batch {
    pub fn new(len: usize) -> Self {
        Self { len, columns: Vec::new() }
    }

    pub fn column(&self, slot: Slot) -> &Column {
        self.find(slot).expect("a plan keeps each slot until its last use")
    }

    fn find(&self, slot: Slot) -> Option<&Column> {
        self.columns.iter().find(|(known, _)| *known == slot).map(|(_, column)| column)
    }

    pub fn set(&mut self, slot: Slot, column: Column) {
        match self.columns.iter_mut().find(|(known, _)| *known == slot) {
            Some((_, old)) => *old = column,
            None => self.columns.push((slot, column)),
        }
    }

    pub fn with(mut self, slot: Slot, column: Column) -> Self {
        self.set(slot, column);
        self
    }

    pub fn keeping(mut self, keep: &Slots) -> Self {
        self.columns.retain(|(slot, _)| keep.contains(slot));
        self
    }

    /// Adds each slot of `keep` that it lacks and that `row`, a batch of constants, has.
    pub fn completed_by(mut self, row: &Self, keep: &Slots) -> Self {
        for (slot, column) in &row.columns {
            if keep.contains(slot) && self.find(*slot).is_none() {
                self.columns.push((*slot, column.clone()));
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
        let is_one = rows.iter().all(|row| Some(row) == rows.first());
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
