//! A quick "certainly not" in front of a map of recent changes, so that a few changes do not slow
//! a scan of everything else.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const WORDS: usize = 2048;

/// A superset of the rows inserted. Clones share their bits instead of copying them: what a later
/// or a rolled-back transaction adds only costs an older snapshot a needless lookup.
#[derive(Clone, Default)]
pub(super) struct Sieve(Option<Arc<[AtomicU64; WORDS]>>);

impl Sieve {
    pub fn insert(&mut self, row: u32) {
        let words = self.0.get_or_insert_with(|| Arc::new([const { AtomicU64::new(0) }; WORDS]));
        words[row as usize / 64 % WORDS].fetch_or(1 << (row % 64), Relaxed);
    }

    #[inline]
    pub fn may_contain(&self, row: u32) -> bool {
        let word = self.0.as_ref().map(|words| words[row as usize / 64 % WORDS].load(Relaxed));
        word.is_some_and(|word| word & 1 << (row % 64) != 0)
    }
}
