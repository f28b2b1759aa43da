//! One query, and the best vectors that it has met.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use crate::linalg::vectorized;

/// With lengths in this range, no estimate in 32 bits overflows or vanishes.
pub(super) const TAME: RangeInclusive<f64> = 1e-15..=1e15;

/// What makes two vectors near.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    /// The cosine of their angle; the greatest is the nearest. A vector of zeros has none.
    #[default]
    Cosine,
    /// Their inner product; the greatest is the nearest.
    Dot,
    /// Their distance; the least is the nearest.
    Euclidean,
}

impl Metric {
    /// Each metric, by the name that users give it.
    pub const NAMES: [(&str, Self); 3] =
        [("cosine", Self::Cosine), ("dot", Self::Dot), ("euclidean", Self::Euclidean)];
}

#[derive(Clone, Copy, PartialEq)]
struct Entry {
    cost: f64,
    id: u64,
}

impl Eq for Entry {}

impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.cost.total_cmp(&other.cost).then(self.id.cmp(&other.id))
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The `top` cheapest entries so far. Of equals, the lesser id wins.
#[derive(Clone)]
pub(super) struct Cheapest {
    top: usize,
    entries: BinaryHeap<Entry>,
    /// No dearer entry can be among them in the end.
    pub limit: f64,
}

impl Cheapest {
    pub fn new(top: usize, limit: f64) -> Self {
        Self { top, entries: BinaryHeap::with_capacity(top.min(64)), limit }
    }

    #[inline]
    pub fn offer(&mut self, cost: f64, id: u64) {
        // Adding zero makes -0 equal to 0.
        let entry = Entry { cost: cost + 0.0, id };
        if cost > self.limit {
            return;
        } else if self.entries.len() < self.top {
            self.entries.push(entry);
        } else if let Some(mut dearest) = self.entries.peek_mut().filter(|it| entry < **it) {
            *dearest = entry;
        }
        if self.entries.len() == self.top {
            self.limit = self.entries.peek().map_or(f64::NEG_INFINITY, |dearest| dearest.cost);
        }
    }
}

/// One query, and the best vectors that it has met.
#[derive(Clone)]
pub struct Search<'a> {
    vector: &'a [f32],
    pub(super) metric: Metric,
    /// The vector at length 1, or zeros.
    pub(super) direction: Vec<f32>,
    /// Not a number unless it is [`TAME`], so that no estimate rules anything out.
    pub(super) length: f32,
    squared_length: f64,
    excluded: Option<u64>,
    best: Cheapest,
}

impl<'a> Search<'a> {
    /// A search for the `top` nearest to a vector of finite numbers, other than `excluded`.
    pub fn new(vector: &'a [f32], metric: Metric, top: usize, excluded: Option<u64>) -> Self {
        let mut direction = vector.to_vec();
        let squared_length = normalize(&mut direction);
        let length = squared_length.sqrt();
        let length = if TAME.contains(&length) { length as f32 } else { f32::NAN };
        let best = Cheapest::new(top, f64::INFINITY);
        Self { vector, metric, direction, length, squared_length, excluded, best }
    }

    /// The id that it leaves out.
    pub fn excluded(&self) -> Option<u64> {
        self.excluded
    }

    pub(super) fn top(&self) -> usize {
        self.best.top
    }

    /// The greatest cost that can still get in. Estimates measure a cost as the squared distance
    /// between directions, the negated inner product or the squared distance.
    #[inline]
    pub(super) fn limit(&self) -> f32 {
        self.estimated(self.best.limit)
    }

    #[inline]
    fn estimated(&self, cost: f64) -> f32 {
        (if self.metric == Metric::Cosine { 2.0 + 2.0 * cost } else { cost } as f32).next_up()
    }

    /// Measures each vector, and keeps it if it is among the best.
    pub fn offer_all(&mut self, ids: impl IntoIterator<Item = u64>, vectors: &[f32]) {
        let vectors = ids.into_iter().zip(vectors.chunks_exact(self.vector.len()));
        vectorized!(|_| {
            for (id, vector) in vectors {
                self.offer(id, vector);
            }
        });
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, id: u64, vector: &[f32]) {
        let cost = match self.metric {
            Metric::Cosine => {
                let lengths = (self.squared_length * sum(vector, vector, |a, b| a * b)).sqrt();
                -(sum(self.vector, vector, |a, b| a * b) / lengths).clamp(-1.0, 1.0)
            }
            Metric::Dot => -sum(self.vector, vector, |a, b| a * b),
            Metric::Euclidean => sum(self.vector, vector, |a, b| (a - b) * (a - b)),
        };
        if !cost.is_nan() && self.excluded != Some(id) {
            self.best.offer(cost, id);
        }
    }

    /// The same search for another thread, whose finds [`Self::join`] takes in.
    pub(super) fn fork(&self) -> Self {
        let best = Cheapest::new(self.best.top, self.best.limit);
        Self { best, direction: self.direction.clone(), ..*self }
    }

    pub(super) fn join(&mut self, fork: Self) {
        fork.best.entries.into_iter().for_each(|entry| self.best.offer(entry.cost, entry.id));
    }

    /// Each id that it holds, and its cost as [`Self::limit`] measures it.
    pub(super) fn costs(&self) -> impl Iterator<Item = (u64, f32)> {
        self.best.entries.iter().map(|entry| (entry.id, self.estimated(entry.cost)))
    }

    /// The ids and their scores, the nearest first.
    pub fn finish(self) -> impl Iterator<Item = (u64, f64)> {
        let is_distance = self.metric == Metric::Euclidean;
        let score = move |cost: f64| if is_distance { cost.sqrt() } else { 0.0 - cost };
        self.best.entries.into_sorted_vec().into_iter().map(move |it| (it.id, score(it.cost)))
    }
}

/// Adds up `term` in an order that is the same for every instruction set.
#[inline(always)]
pub(super) fn sum(first: &[f32], second: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<8>(), second.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (first, second) in first.iter().zip(second) {
        for lane in 0..8 {
            lanes[lane] += term(first[lane].into(), second[lane].into());
        }
    }
    let mut total = lanes.iter().sum();
    for (&a, &b) in first_rest.iter().zip(second_rest) {
        total += term(a.into(), b.into());
    }
    total
}

/// Scales a vector to length 1 unless it is all zeros, and gives the squared length that it had.
#[inline(always)]
pub(super) fn normalize(vector: &mut [f32]) -> f64 {
    let squared_length = sum(vector, vector, |a, b| a * b);
    let scale = if squared_length > 0.0 { squared_length.sqrt().recip() } else { 0.0 };
    vector.iter_mut().for_each(|number| *number = (f64::from(*number) * scale) as f32);
    squared_length
}

/// Calls `visit` with the position of each cost that is not above the limit. It gives the next limit.
#[inline(always)]
pub(super) fn for_each_within(costs: &[f32], mut limit: f32, mut visit: impl FnMut(usize) -> f32) {
    let (blocks, rest) = costs.as_chunks::<16>();
    let mut last = [0.0; 16];
    last[..rest.len()].copy_from_slice(rest);
    for (block, lanes) in blocks.iter().chain([&last]).enumerate() {
        let mut above = 0u16;
        for (lane, &cost) in lanes.iter().enumerate() {
            above |= u16::from(cost > limit) << lane;
        }
        let mut within = !above;
        while within != 0 {
            let at = block * 16 + within.trailing_zeros() as usize;
            within &= within - 1;
            if costs.get(at).is_some_and(|cost| cost.partial_cmp(&limit) != Some(Ordering::Greater))
            {
                limit = visit(at);
            }
        }
    }
}
