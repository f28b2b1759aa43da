//! `ORDER BY`, which under a `LIMIT` keeps only the best rows so far.

use std::borrow::Cow;
use std::cmp::Ordering;

use ballroom_storage::{Data, Strings, Value};
use rayon::slice::ParallelSliceMut;

use super::{BATCH_ROWS, Batch, Column, Emit};
use crate::context::Context;
use crate::error::Result;
use crate::query::functions;
use crate::query::plan::SortKey;

const ROWS_WORTH_THREADS: usize = 16 * BATCH_ROWS;
const ROWS_WORTH_TRIMMING: usize = 256;

pub struct Sorter<'p> {
    keys: &'p [SortKey],
    wanted: usize,
    /// Of two rows with equal keys, the one that came first is first here.
    pub batches: Vec<Batch>,
    len: usize,
    /// The first key of the last wanted row so far. No row that sorts after it matters.
    cutoff: Option<Value>,
}

/// A key's column in the form that compares fastest.
enum Keys<'c> {
    Ints(&'c [i64]),
    Floats(&'c [f64]),
    Strings(&'c Strings),
    Values(Cow<'c, [Value]>),
}

impl<'c> Keys<'c> {
    fn new(column: &'c Column, len: usize) -> Self {
        if let Column::Array(array) = column
            && array.valid.is_none()
        {
            match &array.data {
                Data::Int(ints) | Data::Date(ints) | Data::Timestamp(ints) => {
                    return Self::Ints(ints);
                }
                Data::Float(floats) => return Self::Floats(floats),
                Data::String(strings) => return Self::Strings(strings),
                Data::Values(values) => return Self::Values(values.into()),
                Data::Bool(_) | Data::Vector { .. } => {}
            }
        }
        Self::Values((0..len).map(|row| column.get(row)).collect())
    }

    #[inline]
    fn compare(&self, a: usize, b: usize) -> Ordering {
        match self {
            Self::Ints(ints) => ints[a].cmp(&ints[b]),
            Self::Floats(floats) => functions::order_floats(floats[a], floats[b]),
            Self::Strings(strings) => strings.get(a).cmp(strings.get(b)),
            Self::Values(values) => functions::order(&values[a], &values[b]),
        }
    }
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
        let keys =
            self.keys.iter().map(|key| (Keys::new(all.column(key.slot), all.len), key.descending));
        let keys: Vec<_> = keys.collect();
        let compare = |a: &u32, b: &u32| {
            for (keys, descending) in &keys {
                match keys.compare(*a as usize, *b as usize) {
                    Ordering::Equal => {}
                    unequal => return if *descending { unequal.reverse() } else { unequal },
                }
            }
            a.cmp(b)
        };
        let mut rows: Vec<u32> = (0..all.len as u32).collect();
        if self.wanted < rows.len() {
            rows.select_nth_unstable_by(self.wanted, compare);
            rows.truncate(self.wanted);
        }
        if rows.len() >= ROWS_WORTH_THREADS {
            rows.par_sort_unstable_by(compare);
        } else {
            rows.sort_unstable_by(compare);
        }
        drop(keys);
        Some((all, rows))
    }
}
