//! `ORDER BY`, which under a `LIMIT` keeps only the best rows so far.

use std::borrow::Cow;
use std::cmp::Ordering;

use ballroom_storage::{Data, Strings, Value};
use rayon::slice::ParallelSliceMut;

use super::{BATCH_ROWS, Batch, Column, Emit};
use crate::error::Result;
use crate::query::functions;
use crate::query::plan::SortKey;

const ROWS_WORTH_THREADS: usize = 16 * BATCH_ROWS;

pub struct Sorter<'p> {
    keys: &'p [SortKey],
    wanted: usize,
    /// Of two rows with equal keys, the one that came first is first here.
    pub batches: Vec<Batch>,
    len: usize,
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

impl<'p> Sorter<'p> {
    pub fn new(keys: &'p [SortKey], wanted: usize) -> Self {
        Self { keys, wanted, batches: Vec::new(), len: 0 }
    }

    pub fn add(&mut self, batch: Batch) {
        self.len += batch.len;
        self.batches.push(batch);
        if self.len >= self.wanted.saturating_mul(2).max(BATCH_ROWS)
            && let Some((all, best)) = self.sort()
        {
            self.len = best.len();
            self.batches.push(all.take(&best));
        }
    }

    pub fn finish(mut self, emit: Emit) -> Result<()> {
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
