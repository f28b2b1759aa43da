//! Uniform draws among the intervals that meet a window, without a scan.
//!
//! This is an interval tree laid over the bits of time. An interval's *level* is the number of
//! low bits that follow the prefix its two ends share: 0 for an instant, 64 for all of time. At
//! level k time falls into cells of length 2ᵏ, and each interval lies in one cell and covers
//! that cell's middle. So the intervals of one level that meet a window are a run in order of
//! start, and at most one more run in order of end. A draw costs a few binary searches per level
//! in use, and data of instants alone uses one.

use std::ops::Range;

use rand::RngExt;

use crate::Interval;
use crate::random::Generator;

/// A node with an interval, as an entry of a timeline: a slice put in order by [`arrange`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Timed {
    start: u64,
    end: u64,
    pub node: u32,
    /// The entry that would stand here if each level were ordered by end.
    by_end: u32,
}

/// Shifts time to unsigned numbers in the same order.
fn unsigned(time: i64) -> u64 {
    time.abs_diff(i64::MIN)
}

impl Timed {
    pub fn new(node: u32, time: Interval) -> Self {
        Self {
            start: unsigned(time.start),
            end: unsigned(time.end.max(time.start)),
            node,
            by_end: 0,
        }
    }

    pub fn time(&self) -> Interval {
        let signed = |time| i64::MIN.wrapping_add_unsigned(time);
        Interval { start: signed(self.start), end: signed(self.end) }
    }

    fn level(&self) -> u32 {
        u64::BITS - (self.start ^ self.end).leading_zeros()
    }

    /// What a timeline is sorted by.
    pub fn key(&self) -> (u32, u64, u64, u32) {
        (self.level(), self.start, self.end, self.node)
    }
}

/// Makes a timeline of entries that are sorted by [`Timed::key`].
pub(super) fn arrange(sorted: &mut [Timed]) {
    let end_key = |entry: &Timed| (entry.level(), entry.end);
    if sorted.is_sorted_by_key(end_key) {
        return (0..).zip(sorted).for_each(|(at, entry)| entry.by_end = at);
    }
    let mut order: Vec<u32> = (0..sorted.len() as u32).collect();
    order.sort_by_key(|&at| end_key(&sorted[at as usize]));
    order.into_iter().zip(sorted).for_each(|(at, entry)| entry.by_end = at);
}

/// Entries that meet a window, and are consecutive in one of the two orders.
#[derive(Clone)]
pub(super) struct Run {
    positions: Range<usize>,
    is_by_end: bool,
}

/// Visits runs that together hold each entry that meets `window` once.
#[inline]
pub(super) fn for_each_run(timeline: &[Timed], window: Interval, mut visit: impl FnMut(Run)) {
    let (first, last) = (unsigned(window.start), unsigned(window.end));
    let Some(top) = timeline.last().map(Timed::level) else { return };
    let mut offset = 0;
    while let Some(level) = timeline.get(offset).map(Timed::level) {
        let mut entries = &timeline[offset..];
        if level < top {
            entries = &entries[..entries.partition_point(|entry| entry.level() == level)];
        }
        let within_cell = u64::MAX.unbounded_shr(u64::BITS - level);
        let mut from = entries.partition_point(|entry| entry.start < first & !within_cell);
        if first & within_cell > within_cell / 2 {
            // The window opens past the middle of a cell, where all has begun but some has ended.
            let cell = &entries[from..];
            let cell = &cell[..cell.partition_point(|entry| entry.start <= first)];
            let ended = cell.partition_point(|entry| timeline[entry.by_end as usize].end < first);
            let positions = offset + from + ended..offset + from + cell.len();
            visit(Run { positions, is_by_end: true });
            from += cell.len();
        }
        let begun = entries[from..].partition_point(|entry| entry.start <= last);
        visit(Run { positions: offset + from..offset + from + begun, is_by_end: false });
        offset += entries.len();
    }
}

/// A uniform draw from the runs that are offered to it one by one.
#[derive(Default)]
pub(super) struct Draw {
    offered: usize,
    /// The node of the entry drawn so far.
    pub node: Option<u32>,
}

impl Draw {
    #[inline]
    pub fn offer(&mut self, timeline: &[Timed], run: &Run, generator: &mut Generator) {
        if run.positions.is_empty() {
            return;
        }
        self.offered += run.positions.len();
        let at = run.positions.start + generator.random_range(0..self.offered);
        if at < run.positions.end {
            let at = if run.is_by_end { timeline[at].by_end as usize } else { at };
            self.node = Some(timeline[at].node);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random;

    #[test]
    fn runs_hold_exactly_the_intervals_that_meet_the_window() {
        let mut generator = random::stream(0, &[]);
        let mut interval = || {
            let mut time = || match generator.random_range(0..12) {
                0 => i64::MIN,
                1 => i64::MAX,
                _ => generator.random_range(-20..40),
            };
            let (a, b, c) = (time(), time(), time());
            let b = if c % 3 == 0 { a } else { b };
            Interval { start: a.min(b), end: a.max(b) }
        };
        for size in 0..80 {
            let times: Vec<Interval> = (0..size).map(|_| interval()).collect();
            let mut timeline: Vec<_> = (0..).zip(&times).map(|(n, &t)| Timed::new(n, t)).collect();
            timeline.sort_by_key(Timed::key);
            arrange(&mut timeline);
            for window in (0..50).map(|_| interval()) {
                let mut found = Vec::new();
                for_each_run(&timeline, window, |run| {
                    let place =
                        |at: usize| if run.is_by_end { timeline[at].by_end as usize } else { at };
                    found.extend(run.positions.clone().map(|at| timeline[place(at)].node as usize));
                });
                found.sort_unstable();
                let meets =
                    |&at: &usize| times[at].start <= window.end && times[at].end >= window.start;
                assert_eq!(found, (0..size).filter(meets).collect::<Vec<_>>());
            }
        }
    }
}
