//! Finds the rows that the store would refuse, for a load that skips them.

use std::collections::HashSet;

use ballroom_storage::{Array, NO_ROW, Nodes};

use super::source::{Batch, Lines, Source};
use crate::error::{ErrorKind, Result};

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
