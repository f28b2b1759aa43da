//! `ORDER BY`, which under a `LIMIT` keeps only the best rows so far.

use std::cmp::Ordering;

use ballroom_storage::{Data, Value};

use super::ordering::{self, Key, ROWS_WORTH_THREADS};
use super::{BATCH_ROWS, Batch, Column, Emit};
use crate::context::Context;
use crate::error::Result;
use crate::query::functions;
use crate::query::plan::SortKey;

const ROWS_WORTH_TRIMMING: usize = 256;

pub struct Sorter<'p> {
    keys: &'p [SortKey],
    wanted: usize,
    /// Of two rows with equal keys, the one that came first is first here.
    pub batches: Vec<Batch>,
    len: usize,
    /// The first key of the last wanted row so far. No row that sorts after it matters.
    pub cutoff: Option<Value>,
}

/// The rows whose key does not sort after `cutoff`.
fn contenders(column: &Column, len: usize, cutoff: &Value, descending: bool) -> Vec<u32> {
    fn rows(len: usize, worse: Ordering, order: impl Fn(usize) -> Ordering) -> Vec<u32> {
        (0..len as u32).filter(|row| order(*row as usize) != worse).collect()
    }
    let worse = if descending { Ordering::Less } else { Ordering::Greater };
    let data = match column {
        Column::Array(array) if array.valid.is_none() => Some(&array.data),
        _ => None,
    };
    match (data, cutoff, cutoff.as_time()) {
        (Some(Data::Int(keys)), Value::Int(_), Some(cutoff))
        | (Some(Data::Date(keys)), Value::Date(_), Some(cutoff))
        | (Some(Data::Timestamp(keys)), Value::DateTime(_), Some(cutoff)) => {
            rows(len, worse, |row| keys[row].cmp(&cutoff))
        }
        (Some(Data::Float(keys)), Value::Float(cutoff), _) => {
            rows(len, worse, |row| functions::order_floats(keys[row], *cutoff))
        }
        (Some(Data::String(keys)), Value::String(cutoff), _) => {
            rows(len, worse, |row| keys.get(row).cmp(cutoff))
        }
        _ => rows(len, worse, |row| functions::order(&column.get(row), cutoff)),
    }
}

impl<'p> Sorter<'p> {
    pub fn new(keys: &'p [SortKey], wanted: usize) -> Self {
        Self { keys, wanted, batches: Vec::new(), len: 0, cutoff: None }
    }

    pub fn add(&mut self, mut batch: Batch) {
        let first = &self.keys[0];
        if let Some(cutoff) = &self.cutoff {
            let rows = contenders(batch.column(first.slot), batch.len, cutoff, first.descending);
            if rows.is_empty() {
                return;
            }
            batch = batch.take(&rows);
        }
        self.len += batch.len;
        self.batches.push(batch);
        if self.len >= self.wanted.saturating_mul(2).max(ROWS_WORTH_TRIMMING)
            && let Some((all, best)) = self.sort()
        {
            self.len = best.len();
            self.cutoff = best.last().map(|last| all.column(first.slot).get(*last as usize));
            self.batches.push(all.take(&best));
        }
    }

    pub fn finish(mut self, context: &Context, emit: Emit) -> Result<()> {
        if self.len >= ROWS_WORTH_THREADS {
            // Sorting first copies the rows into one batch.
            context.check_room(self.batches.iter().map(Batch::bytes).sum())?;
        }
        let Some((all, best)) = self.sort() else { return Ok(()) };
        best.chunks(BATCH_ROWS).try_for_each(|rows| emit(all.take(rows)))
    }

    /// Takes out all the rows, and gives them with the positions of the wanted ones in order.
    fn sort(&mut self) -> Option<(Batch, Vec<u32>)> {
        let all = Batch::concat(std::mem::take(&mut self.batches))?;
        let mut keys = Vec::new();
        for key in self.keys {
            Key::extend(&mut keys, all.column(key.slot), all.len, key.descending);
        }
        let rows = ordering::first_rows(&keys, all.len, self.wanted);
        Some((all, rows))
    }
}
