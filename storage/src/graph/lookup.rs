//! A hash index that a column makes for itself once it has often been searched for a value.
//!
//! It lives in memory only. Entries are never removed, so it finds every row that has a value, and
//! some that had it or that only share its hash.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use imbl::OrdSet;

use crate::array::Array;
use crate::error::Result;
use crate::ids::NO_ROW;
use crate::value::Value;

/// Must be the same in every search, and agree on values that the caller takes for equal.
pub type HashValue = fn(&Value) -> u32;

/// Making the index costs about as much as this many scans.
const SEARCHES_WORTH_HASHING: u32 = 16;
const ROWS_READ_AT_ONCE: u32 = 2048;

#[derive(Clone, Default)]
pub(super) struct Lookup {
    searches: Arc<AtomicU32>,
    index: OnceLock<Index>,
}

#[derive(Clone)]
struct Index {
    hash: HashValue,
    chains: Arc<Chains>,
    /// The hash and row of each value that was set after the chains were made.
    later: OrdSet<(u32, u32)>,
}

struct Chains {
    /// The first row of each bucket. Their number is a power of two.
    firsts: Vec<u32>,
    /// Each row's hash, and the next row of its bucket.
    links: Vec<(u32, u32)>,
}

impl Chains {
    fn new(bound: u32, hash: HashValue, scan: impl Fn(u32, u32) -> Result<Array>) -> Result<Self> {
        let mut firsts = vec![NO_ROW; (bound as usize / 2).next_power_of_two()];
        let (mask, mut links) = (firsts.len() - 1, vec![(0, NO_ROW); bound as usize]);
        for start in (0..bound).step_by(ROWS_READ_AT_ONCE as usize).rev() {
            let values = scan(start, bound.min(start.saturating_add(ROWS_READ_AT_ONCE)))?;
            for at in (0..values.len()).rev().filter(|&at| !values.is_null(at)) {
                let (hash, row) = (hash(&values.get(at)), start + at as u32);
                links[row as usize] =
                    (hash, std::mem::replace(&mut firsts[hash as usize & mask], row));
            }
        }
        Ok(Self { firsts, links })
    }

    fn rows(&self, hash: u32) -> impl Iterator<Item = u32> {
        let row = |row: u32| (row != NO_ROW).then_some(row);
        let first = row(self.firsts[hash as usize & (self.firsts.len() - 1)]);
        let bucket = std::iter::successors(first, move |at| row(self.links[*at as usize].1));
        bucket.filter(move |row| self.links[*row as usize].0 == hash)
    }
}

impl Lookup {
    /// The rows that may have a value, in any order and with repeats; `None` while there is no
    /// index. `scan` reads the column from one row up to another.
    pub fn rows(
        &self,
        value: &Value,
        hash: HashValue,
        bound: u32,
        scan: impl Fn(u32, u32) -> Result<Array>,
    ) -> Result<Option<impl Iterator<Item = u32>>> {
        let index = match self.index.get() {
            Some(index) => index,
            None if self.searches.fetch_add(1, Relaxed) < SEARCHES_WORTH_HASHING => {
                return Ok(None);
            }
            None => {
                let chains = Arc::new(Chains::new(bound, hash, scan)?);
                self.index.get_or_init(|| Index { hash, chains, later: OrdSet::new() })
            }
        };
        let hash = (index.hash)(value);
        let later = index.later.range((hash, 0)..=(hash, NO_ROW)).map(|entry| entry.1);
        Ok(Some(index.chains.rows(hash).chain(later)))
    }

    /// Follows the chains of all the values a link at a time, so that their waits for memory overlap.
    pub fn prefetch(&self, values: impl Iterator<Item = Value>) {
        const ROWS_IN_CACHE: usize = 1 << 16;
        const LINKS_FOLLOWED: usize = 4;
        let Some(Index { hash, chains, .. }) = self.index.get() else { return };
        let Chains { firsts, links } = &**chains;
        if links.len() > ROWS_IN_CACHE {
            let mut rows: Vec<u32> = values.map(|value| hash(&value)).collect();
            rows.iter_mut().for_each(|row| *row = firsts[*row as usize & (firsts.len() - 1)]);
            for _ in 0..LINKS_FOLLOWED {
                rows.retain(|row| *row != NO_ROW);
                rows.iter_mut().for_each(|row| *row = links[*row as usize].1);
            }
            std::hint::black_box(rows);
        }
    }

    pub fn expect(&self, searches: usize) {
        if self.index.get().is_none() {
            self.searches.fetch_add(searches.min(SEARCHES_WORTH_HASHING as usize) as u32, Relaxed);
        }
    }

    /// Once as many values have changed as the chains hold, making them again is cheaper.
    pub fn insert(&mut self, row: u32, value: &Value) {
        let Some(index) = self.index.get_mut().filter(|_| !value.is_null()) else { return };
        index.later.insert(((index.hash)(value), row));
        if index.later.len() > index.chains.links.len().max(ROWS_READ_AT_ONCE as usize) {
            *self = Self::default();
        }
    }
}
