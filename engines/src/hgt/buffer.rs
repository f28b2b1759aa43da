//! Large scratch arrays, reused from step to step: fresh ones would cost a page fault per 4 KB.

use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex, PoisonError};

/// The numbers in a cache line.
const LINE: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Mutex<Vec<Vec<f32>>>>);

impl Pool {
    /// An array that starts on a cache line and holds whatever its last user left.
    pub fn take(&self, length: usize) -> Buffer {
        let mut free = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let values = match free.iter().position(|values| values.len() == length + LINE) {
            Some(position) => free.swap_remove(position),
            None => vec![0.0; length + LINE],
        };
        let start = values.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        Buffer { values, used: start..start + length, pool: self.clone() }
    }
}

/// An array that goes back to its pool when dropped.
pub(super) struct Buffer {
    values: Vec<f32>,
    used: Range<usize>,
    pool: Pool,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut free = self.pool.0.lock().unwrap_or_else(PoisonError::into_inner);
        free.push(std::mem::take(&mut self.values));
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.used.clone()]
    }
}
