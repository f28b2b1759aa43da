//! The bad rows that `on_error = 'skip'` leaves out.

use std::collections::HashSet;

use ballroom_storage::{Array, NO_ROW, Nodes};

use super::counted;
use super::source::{Batch, Lines, Source};
use crate::error::{Error, ErrorKind, Result};

const MOST_REPORTED: usize = 10;

/// How many rows were left out, and why the first few were.
#[derive(Default)]
pub(super) struct Skipped {
    count: u64,
    first: Vec<Error>,
}

impl Skipped {
    pub fn add(&mut self, cause: impl FnOnce() -> Error) {
        self.count += 1;
        if self.first.len() < MOST_REPORTED {
            self.first.push(cause());
        }
    }

    pub fn append(&mut self, other: Self) {
        self.count += other.count;
        self.first.extend(other.first.into_iter().take(MOST_REPORTED - self.first.len()));
    }

    /// Fails with the first cause, if there is one.
    pub fn refuse(&self) -> Result<()> {
        self.first.first().cloned().map_or(Ok(()), Err)
    }

    pub fn notices(&self) -> impl Iterator<Item = String> {
        let total = (self.count > 0).then(|| format!("skipped {}", counted(self.count, "bad row")));
        total
            .into_iter()
            .chain(self.first.iter().map(|error| format!("skipped {}", error.message())))
    }
}

impl Batch {
    /// Leaves out each row for which `fault` gives a cause.
    fn sift(
        &mut self,
        source: &dyn Source,
        mut fault: impl FnMut(&[Array], usize) -> Option<String>,
    ) {
        let mut kept = Vec::new();
        for row in 0..self.lines.rows() {
            match fault(&self.columns, row) {
                Some(cause) => self
                    .skipped
                    .add(|| source.error(ErrorKind::Constraint, self.lines.of(row), &cause)),
                None => kept.push(row as u32),
            }
        }
        if kept.len() < self.lines.rows() {
            (self.columns, self.lines) = self.take(&kept);
        }
    }

    pub fn take(&self, rows: &[u32]) -> (Vec<Array>, Lines) {
        (self.columns.iter().map(|array| array.take(rows)).collect(), self.lines.take(rows))
    }

    /// Leaves out the rows whose interval, in these two columns, ends before it starts.
    pub fn skip_reversed(&mut self, interval: Option<[usize; 2]>, source: &dyn Source) {
        let Some(interval) = interval.filter(|_| source.skips_bad_rows()) else { return };
        self.sift(source, |columns, row| {
            let [start, end] = interval.map(|at| {
                columns[at].as_i64().filter(|_| !columns[at].is_null(row)).map(|times| times[row])
            });
            (end? < start?).then(|| "the interval ends before it starts".to_owned())
        });
    }

    /// Leaves out the rows whose key is null, is in the table, or is among those `pending`.
    pub fn skip_bad_keys(
        &mut self,
        column: usize,
        nodes: &Nodes,
        pending: &mut HashSet<String>,
        source: &dyn Source,
    ) -> Result<()> {
        let found = nodes.find_all(&self.columns[column])?;
        self.sift(source, |columns, row| {
            if columns[column].is_null(row) {
                return (!nodes.schema().generate_key).then(|| "the key is empty".to_owned());
            }
            let key = columns[column].get(row).to_string();
            let is_taken = found[row] != NO_ROW || !pending.insert(key.clone());
            is_taken.then(|| format!("the key {key} is taken"))
        });
        Ok(())
    }
}
