//! Counting sort.

use std::ops::Range;

/// Items in the order of a small key, and within a key in the order of their placing.
pub(crate) struct Grouped<T> {
    /// Where each group's next item goes, and so at last the group's end.
    ends: Vec<usize>,
    pub items: Vec<T>,
}

impl<T: Copy + Default> Grouped<T> {
    /// Room for groups of these sizes. Fill all of it before reading.
    pub fn with_counts(mut counts: Vec<usize>) -> Self {
        let mut total = 0;
        for count in &mut counts {
            total += std::mem::replace(count, total);
        }
        Self { ends: counts, items: vec![T::default(); total] }
    }

    /// Groups of these sizes, full of default items.
    pub fn with_defaults(counts: impl Iterator<Item = usize>) -> Self {
        let mut total = 0;
        let end = |count| {
            total += count;
            total
        };
        Self { ends: counts.map(end).collect(), items: vec![T::default(); total] }
    }

    /// Sorts items, each given with its group, in two passes over them.
    pub fn new(groups: usize, items: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut counts = vec![0; groups];
        items.clone().for_each(|(group, _)| counts[group] += 1);
        let mut grouped = Self::with_counts(counts);
        items.for_each(|(group, item)| grouped.place(group, item));
        grouped
    }

    #[inline]
    pub fn place(&mut self, group: usize, item: T) {
        self.items[self.ends[group]] = item;
        self.ends[group] += 1;
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn range(&self, group: usize) -> Range<usize> {
        group.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[group]
    }

    #[inline]
    pub fn group(&self, group: usize) -> &[T] {
        &self.items[self.range(group)]
    }

    /// Every group, to change.
    pub fn groups_mut(&mut self) -> Vec<&mut [T]> {
        let (mut rest, mut start) = (&mut self.items[..], 0);
        let split = |&end: &usize| rest.split_off_mut(..end - std::mem::replace(&mut start, end));
        self.ends.iter().filter_map(split).collect()
    }
}
