//! Adding up a node's edges by the group at their far end.

use std::sync::{Mutex, PoisonError};

/// A node's neighbours and, unless all are 1, their weights.
pub(super) type Row<'a> = (&'a [u32], Option<&'a [f32]>);

/// The weight toward each of a few groups out of many. Draining it costs only those few.
#[derive(Default)]
#[repr(align(128))] // So that no two threads' tallies share a cache line.
pub(super) struct Tally {
    weights: Vec<f64>,
    /// Only `..len` is in use. The spare room lets `add` write without a branch.
    touched: Vec<u32>,
    len: usize,
}

impl Tally {
    /// Makes room for the groups below `groups`. The tally must be empty.
    fn admit(&mut self, groups: usize) {
        if self.weights.len() < groups {
            self.weights = vec![0.0; groups];
        }
    }

    /// Counts each edge of a row toward its neighbour's group.
    #[inline]
    pub fn add(&mut self, (neighbours, weights): Row, group_of: impl Fn(u32) -> u32) {
        let groups = neighbours.iter().map(|&neighbour| group_of(neighbour));
        match weights {
            None => self.extend(groups.map(|group| (group, 1.0))),
            Some(weights) => self.extend(groups.zip(weights.iter().copied())),
        }
    }

    #[inline]
    fn extend(&mut self, edges: impl ExactSizeIterator<Item = (u32, f32)>) {
        if self.touched.len() < self.len + edges.len() {
            self.touched.resize(self.len + edges.len(), 0);
        }
        let (weights, touched, mut len) = (&mut self.weights[..], &mut self.touched[..], self.len);
        for (group, weight) in edges {
            let total = &mut weights[group as usize];
            touched[len] = group;
            len += usize::from(total.to_bits() == 0);
            *total += f64::from(weight);
        }
        self.len = len;
    }

    /// Removes one group and returns its weight.
    #[inline]
    pub fn take(&mut self, group: u32) -> f64 {
        std::mem::take(&mut self.weights[group as usize])
    }

    /// Empties the tally, visiting each group of positive weight in the order first seen.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, f64)) {
        for &group in &self.touched[..std::mem::take(&mut self.len)] {
            let weight = std::mem::take(&mut self.weights[group as usize]);
            if weight > 0.0 {
                visit(group, weight);
            }
        }
    }
}

/// One tally for each thread, kept because a tally is as long as the graph has nodes.
pub(super) struct Tallies(Vec<Mutex<Tally>>);

impl Tallies {
    pub fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Mutex::default()).collect())
    }

    /// Runs `work`, which must start no parallel work, with this thread's tally.
    pub fn with<T>(&self, groups: usize, work: impl FnOnce(&mut Tally) -> T) -> T {
        let slot = &self.0[rayon::current_thread_index().unwrap_or(0) % self.0.len()];
        let mut tally = slot.lock().unwrap_or_else(PoisonError::into_inner);
        tally.admit(groups);
        work(&mut tally)
    }
}
