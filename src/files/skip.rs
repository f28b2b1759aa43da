//! The bad rows that `on_error = 'skip'` leaves out.

use super::counted;
use crate::error::{Error, Result};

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
