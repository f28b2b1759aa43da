//! Collects the matches of a step into batches.

use super::column::Elements;
use super::{BATCH_ROWS, Batch, Flow, Push};
use crate::query::plan::{Slot, Slots};

/// The nodes and edges that a step has found for the rows of its input, until they fill a batch.
pub struct Found<'f> {
    pub input: &'f Batch,
    keep: &'f Slots,
    push: Push<'f>,
    /// The input row of each match.
    pub parents: Vec<u32>,
    /// At most three columns, each with its slot if it is wanted.
    pub columns: [Elements; 3],
    slots: [Option<Slot>; 3],
}

impl<'f> Found<'f> {
    pub fn new(input: &'f Batch, keep: &'f Slots, push: Push<'f>) -> Self {
        Self {
            input,
            keep,
            push,
            parents: Vec::new(),
            columns: Default::default(),
            slots: [None; 3],
        }
    }

    /// Names the columns, and says which of them a later step reads.
    pub fn name<const N: usize>(&mut self, slots: [Slot; N]) -> [bool; N] {
        for (own, slot) in self.slots.iter_mut().zip(slots) {
            *own = self.keep.contains(&slot).then_some(slot);
        }
        std::array::from_fn(|column| self.slots[column].is_some())
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.parents.len() >= BATCH_ROWS
    }

    /// [`Self::add`] for the input rows from `first` on, with no branch for each.
    pub fn add_each(&mut self, first: usize, counts: &[u32]) -> Flow {
        let start = self.parents.len();
        let total: usize = counts.iter().map(|count| *count as usize).sum();
        // Marks where each row's matches end, then adds up the marks.
        self.parents.resize(start + total + 1, 0);
        let (parents, mut end, mut parent) = (&mut self.parents[start..], 0, first as u32);
        for count in counts {
            end += *count as usize;
            parents[end] += 1;
        }
        for mark in parents {
            parent += *mark;
            *mark = parent;
        }
        self.parents.pop();
        if self.is_full() { self.flush() } else { Ok(()) }
    }

    /// Records that input row `parent` has `count` more matches.
    #[inline]
    pub fn add(&mut self, parent: usize, count: usize) -> Flow {
        self.parents.resize(self.parents.len() + count, parent as u32);
        if self.is_full() { self.flush() } else { Ok(()) }
    }

    /// Records that input row `parent` has one more match.
    #[inline]
    pub fn add_one(&mut self, parent: usize) -> Flow {
        self.parents.push(parent as u32);
        if self.is_full() { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Flow {
        if self.parents.is_empty() {
            return Ok(());
        }
        let mut batch = self.input.take_keeping(&self.parents, self.keep);
        self.parents.clear();
        for (slot, column) in self.slots.iter().zip(&mut self.columns) {
            match slot {
                Some(slot) => batch.set(*slot, column.finish()),
                None => column.clear(),
            }
        }
        (self.push)(batch)
    }
}
