//! A running sum of sparse vectors, in memory proportional to its non-zeros.

use std::collections::HashMap;

use foldhash::fast::FixedState;

/// A sum turns dense once one column in this many is in use.
const DENSE_FROM: usize = 8;

#[derive(Clone, Debug)]
pub(super) enum VectorSum {
    /// The hasher is fixed because the order of the entries decides how products round.
    Sparse {
        columns: usize,
        entries: HashMap<u32, f64, FixedState>,
    },
    Dense(Vec<f64>),
}

impl Default for VectorSum {
    fn default() -> Self {
        Self::Sparse { columns: 0, entries: HashMap::default() }
    }
}

impl VectorSum {
    pub fn new(columns: usize, entries: impl ExactSizeIterator<Item = (u32, f64)>) -> Self {
        let mut sum = Self::default();
        sum.extend(columns, entries);
        sum
    }

    /// Adds `factor` times another sum.
    pub fn add(&mut self, other: &Self, factor: f64) {
        match other {
            Self::Sparse { columns, entries } => {
                self.extend(*columns, entries.iter().map(|(&at, value)| (at, factor * value)));
            }
            Self::Dense(others) => {
                let values = self.make_dense(others.len());
                values.iter_mut().zip(others).for_each(|(value, other)| *value += factor * other);
            }
        }
    }

    /// The inner product, at the cost of the sparser side.
    pub fn dot(&self, other: &Self) -> f64 {
        let (fewer, more) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        match (fewer, more) {
            (Self::Dense(first), Self::Dense(second)) => dense_dot(first, second),
            (Self::Sparse { entries, .. }, Self::Dense(values))
            | (Self::Dense(values), Self::Sparse { entries, .. }) => {
                entries.iter().map(|(&at, value)| value * values[at as usize]).sum()
            }
            (Self::Sparse { entries, .. }, Self::Sparse { entries: others, .. }) => {
                entries.iter().filter_map(|(at, value)| Some(value * others.get(at)?)).sum()
            }
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Sparse { entries, .. } => entries.len(),
            Self::Dense(values) => values.len(),
        }
    }

    fn extend(&mut self, width: usize, added: impl ExactSizeIterator<Item = (u32, f64)>) {
        if added.len() == 0 {
            return;
        }
        let stays_sparse = (self.len() + added.len()) * DENSE_FROM < width;
        match self {
            Self::Sparse { columns, entries } if stays_sparse => {
                *columns = width;
                entries.reserve(added.len().saturating_sub(entries.len()));
                added.for_each(|(at, value)| *entries.entry(at).or_default() += value);
            }
            _ => {
                let values = self.make_dense(width);
                added.for_each(|(at, value)| values[at as usize] += value);
            }
        }
    }

    fn make_dense(&mut self, width: usize) -> &mut [f64] {
        match self {
            Self::Dense(values) => values,
            Self::Sparse { entries, .. } => {
                let mut values = vec![0.0; width];
                entries.iter().for_each(|(&at, &value)| values[at as usize] = value);
                *self = Self::Dense(values);
                self.make_dense(width)
            }
        }
    }
}

/// Separate partial sums let the compiler use vector instructions.
fn dense_dot(first: &[f64], second: &[f64]) -> f64 {
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<8>(), second.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (first, second) in first.iter().zip(second) {
        lanes = std::array::from_fn(|lane| lanes[lane] + first[lane] * second[lane]);
    }
    first_rest.iter().zip(second_rest).map(|(a, b)| a * b).chain(lanes).sum()
}
