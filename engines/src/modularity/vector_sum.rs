//! A running sum of sparse vectors, in memory proportional to its non-zeros.

use std::cell::RefCell;

use crate::linalg::vectorized;

/// A sum turns dense once one column in this many is in use.
const DENSE_FROM: usize = 8;
/// Searching a list for one column costs about as much as reading this many of its entries.
const SEARCH_COST: usize = 32;
/// Two lists this short are quicker to compare entry by entry than to spread out.
const FEW_ENTRIES: usize = 8;

/// A column and its value.
type Entry = (u32, f64);

#[derive(Clone, Debug)]
pub(super) enum VectorSum {
    /// The entries ascend by column.
    Sparse {
        columns: usize,
        entries: Vec<Entry>,
    },
    Dense(Vec<f64>),
}

impl Default for VectorSum {
    fn default() -> Self {
        Self::Sparse { columns: 0, entries: Vec::new() }
    }
}

impl VectorSum {
    /// The entries must ascend by column.
    pub fn new(columns: usize, entries: impl ExactSizeIterator<Item = Entry>) -> Self {
        let mut sum = Self::Sparse { columns, entries: entries.collect() };
        if sum.len() > 0 && sum.len() * DENSE_FROM >= columns {
            sum.make_dense(columns);
        }
        sum
    }

    /// Adds `factor` times another sum.
    pub fn add(&mut self, other: &Self, factor: f64) {
        match (&mut *self, other) {
            _ if other.len() == 0 => {}
            (
                Self::Sparse { columns, entries },
                Self::Sparse { columns: width, entries: added },
            ) if (entries.len() + added.len()) * DENSE_FROM < *width => {
                *columns = *width;
                merge(entries, added, factor);
            }
            (_, Self::Sparse { columns, entries }) => {
                let values = self.make_dense(*columns);
                entries.iter().for_each(|&(at, value)| values[at as usize] += factor * value);
            }
            (_, Self::Dense(others)) => {
                let values = self.make_dense(others.len());
                values.iter_mut().zip(others).for_each(|(value, other)| *value += factor * other);
            }
        }
    }

    /// The inner product, at about the cost of the sparser side.
    pub fn dot(&self, other: &Self) -> f64 {
        let (fewer, more) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        match (fewer, more) {
            (Self::Dense(first), Self::Dense(second)) => dense_dot(first, second),
            (Self::Sparse { entries, .. }, Self::Dense(values))
            | (Self::Dense(values), Self::Sparse { entries, .. }) => mixed_dot(entries, values),
            (Self::Sparse { entries, .. }, Self::Sparse { columns, entries: others }) => {
                sparse_dot(entries, others, *columns)
            }
        }
    }

    /// The numbers that it holds.
    pub fn len(&self) -> usize {
        match self {
            Self::Sparse { entries, .. } => entries.len(),
            Self::Dense(values) => values.len(),
        }
    }

    fn make_dense(&mut self, width: usize) -> &mut [f64] {
        match self {
            Self::Dense(values) => values,
            Self::Sparse { entries, .. } => {
                let mut values = vec![0.0; width];
                entries.iter().for_each(|&(at, value)| values[at as usize] = value);
                *self = Self::Dense(values);
                self.make_dense(width)
            }
        }
    }
}

/// Adds in place, from the back, so that each entry moves at most twice.
fn merge(entries: &mut Vec<Entry>, added: &[Entry], factor: f64) {
    let mut unmerged = entries.len();
    entries.reserve_exact(if unmerged == 0 { added.len() } else { 0 });
    entries.resize(unmerged + added.len(), (0, 0.0));
    let mut merged = entries.len();
    for &(column, value) in added.iter().rev() {
        let after = entries[..unmerged].partition_point(|entry| entry.0 <= column);
        merged -= unmerged - after + 1;
        entries.copy_within(after..unmerged, merged + 1);
        let own = entries[..after].last().filter(|entry| entry.0 == column).map(|entry| entry.1);
        unmerged = after - usize::from(own.is_some());
        entries[merged] = (column, own.unwrap_or(0.0) + factor * value);
    }
    entries.drain(unmerged..merged);
}

fn sparse_dot(fewer: &[Entry], more: &[Entry], columns: usize) -> f64 {
    thread_local! {
        /// All zeros between two uses.
        static SPREAD: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
    }
    if more.len() <= FEW_ENTRIES || more.len() > SEARCH_COST * fewer.len() {
        let product = |&(column, value): &Entry| {
            Some(value * more[more.binary_search_by_key(&column, |entry| entry.0).ok()?].1)
        };
        return fewer.iter().filter_map(product).sum();
    }
    SPREAD.with_borrow_mut(|spread| {
        spread.resize(spread.len().max(columns), 0.0);
        fewer.iter().for_each(|&(at, value)| spread[at as usize] = value);
        let product = mixed_dot(more, spread);
        fewer.iter().for_each(|&(at, _)| spread[at as usize] = 0.0);
        product
    })
}

/// Separate partial sums wait for each other less.
fn mixed_dot(entries: &[Entry], values: &[f64]) -> f64 {
    let product = |&(at, value): &Entry| value * values[at as usize];
    let ((blocks, rest), mut lanes) = (entries.as_chunks::<4>(), [0.0; 4]);
    for block in blocks {
        lanes = std::array::from_fn(|lane| lanes[lane] + product(&block[lane]));
    }
    rest.iter().map(product).chain(lanes).sum()
}

/// Separate partial sums let the compiler use vector instructions.
fn dense_dot(first: &[f64], second: &[f64]) -> f64 {
    const LANES: usize = 16;
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<LANES>(), second.as_chunks::<LANES>());
    let rest = first_rest.iter().zip(second_rest).map(|(a, b)| a * b).sum();
    if first.is_empty() {
        return rest;
    }
    vectorized!(|_| {
        let mut lanes = [0.0; LANES];
        for (first, second) in first.iter().zip(second) {
            for lane in 0..LANES {
                lanes[lane] += first[lane] * second[lane];
            }
        }
        rest + lanes.iter().sum::<f64>()
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn sums_and_products_match_plain_vectors() {
        const COLUMNS: usize = 2000;
        let generator = &mut crate::random::stream(0, &[]);
        let mut sums: Vec<(VectorSum, Vec<f64>)> = vec![(VectorSum::default(), vec![0.0; COLUMNS])];
        for step in 0..150 {
            let share = [0.001, 0.003, 0.02, 0.05, 0.3][step % 5];
            let mut draw =
                |_| f64::from(generator.random_bool(share) as i32 * (step as i32 % 7 + 1));
            let mut plain: Vec<f64> = (0..COLUMNS).map(&mut draw).collect();
            let entries: Vec<_> = (0..).zip(plain.clone()).filter(|it| it.1 != 0.0).collect();
            let mut sum = VectorSum::new(COLUMNS, entries.into_iter());
            let (other, its_plain) = &sums[generator.random_range(0..sums.len().min(9))];
            sum.add(other, -1.0);
            plain.iter_mut().zip(its_plain).for_each(|(value, other)| *value -= other);
            sums.push((sum, plain));
        }
        for (first, a) in &sums {
            for (second, b) in &sums {
                assert_eq!(first.dot(second), a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>());
            }
        }
    }
}
