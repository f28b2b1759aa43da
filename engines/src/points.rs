//! What the methods that cluster the rows of a matrix share.

use rayon::prelude::*;

use crate::linalg::{self, CHUNK, View};
use crate::{Error, Matrix, Monitor, Result};

/// Squared distances between values up to this size fit in 32 bits.
const LARGEST_VALUE: f32 = 1e15;

/// Refuses the first row that distances cannot be computed from.
pub fn validate(points: &Matrix) -> Result<()> {
    if points.rows > 0 && points.columns == 0 {
        return Err(Error::Input("cannot cluster vectors of length 0".into()));
    }
    match points.values.iter().position(|value| value.is_nan() || value.abs() > LARGEST_VALUE) {
        Some(at) => Err(Error::Node {
            node: (at / points.columns) as u32,
            reason: format!(
                "its vector holds {:e}; clustering needs numbers within ±{LARGEST_VALUE:e}",
                points.values[at]
            ),
        }),
        None => Ok(()),
    }
}

/// Refuses rows that a model with these cluster centres cannot place.
pub fn validate_against(points: &Matrix, centres: &Matrix) -> Result<()> {
    if points.rows > 0 && centres.rows == 0 {
        return Err(Error::Input("the model was fitted to no vectors and has no clusters".into()));
    }
    if points.rows > 0 && points.columns != centres.columns {
        let (expected, found) = (centres.columns, points.columns);
        return Err(Error::Input(format!("expected vectors of length {expected}, not {found}")));
    }
    validate(points)
}

/// Refuses to look for no clusters.
pub fn validate_count(k: usize) -> Result<()> {
    crate::error::within("k", k, 1..=100_000)
}

/// Maps each chunk of rows in parallel, and joins the results in order.
pub fn map_chunks<T: Send>(
    points: &Matrix,
    monitor: &dyn Monitor,
    map: impl Fn(&[f32]) -> Vec<T> + Sync,
) -> Result<Vec<T>> {
    let chunks = points.values.par_chunks(CHUNK * points.columns.max(1));
    let mapped: Result<Vec<_>> = chunks.map(|chunk| monitor.check().map(|()| map(chunk))).collect();
    Ok(mapped?.into_iter().flatten().collect())
}

/// A copy of some rows.
pub fn select(points: &Matrix, rows: impl ExactSizeIterator<Item = usize>) -> Matrix {
    let mut selected = Matrix { rows: rows.len(), columns: points.columns, values: Vec::new() };
    rows.for_each(|row| selected.values.extend_from_slice(points.row(row)));
    selected
}

/// The mean of some rows.
pub fn mean(points: &Matrix, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f32> {
    let (count, mut sums) = (rows.len().max(1) as f64, vec![0.0; points.columns]);
    for row in rows {
        sums.iter_mut().zip(points.row(row)).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    sums.iter().map(|sum| (sum / count) as f32).collect()
}

/// The mean of each group's rows.
pub fn group_means(points: &Matrix, labels: &[u32], count: usize) -> Matrix {
    let groups = crate::partition::members(labels, count);
    let group_mean = |group| mean(points, groups.group(group).iter().map(|&row| row as usize));
    let values = (0..count).into_par_iter().flat_map_iter(group_mean).collect();
    Matrix { rows: count, columns: points.columns, values }
}

/// Rows less `origin`. Products of rows far from the origin would lose their differences.
pub fn centred(rows: &[f32], origin: &[f32]) -> Vec<f32> {
    let mut centred = rows.to_vec();
    for row in centred.chunks_exact_mut(origin.len().max(1)) {
        row.iter_mut().zip(origin).for_each(|(value, origin)| *value -= origin);
    }
    centred
}

/// The inner product of each row of `first` with each row of `second`, a row for each of `first`.
pub fn products(first: &[f32], second: &[f32], width: usize) -> Vec<f32> {
    let columns = second.len() / width;
    let mut out = vec![0.0; first.len() / width * columns];
    linalg::multiply(&mut out, columns, View::new(first, width), View::new(second, width).t());
    out
}

/// The squared distance. Separate partial sums let the compiler use vector instructions.
#[inline(always)]
pub fn squared_distance(first: &[f32], second: &[f32]) -> f32 {
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<8>(), second.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (first, second) in first.iter().zip(second) {
        lanes = std::array::from_fn(|lane| lanes[lane] + (first[lane] - second[lane]).powi(2));
    }
    first_rest.iter().zip(second_rest).map(|(a, b)| (a - b).powi(2)).chain(lanes).sum()
}

/// The cheapest cluster so far of each row of a chunk. The first of equals wins.
pub struct Cheapest {
    costs: Vec<f32>,
    pub labels: Vec<u32>,
}

impl Cheapest {
    pub fn new(rows: usize) -> Self {
        Self { costs: vec![f32::INFINITY; rows], labels: vec![0; rows] }
    }

    /// Offers one cluster to every row, at its own cost plus `shared`.
    #[inline(always)]
    pub fn offer(&mut self, cluster: usize, costs: &[f32], shared: f32) {
        for ((best, label), cost) in self.costs.iter_mut().zip(&mut self.labels).zip(costs) {
            let is_cheaper = cost + shared < *best;
            *label = if is_cheaper { cluster as u32 } else { *label };
            *best = if is_cheaper { cost + shared } else { *best };
        }
    }
}

/// Whether so few labels changed that iterating further is not worth it.
pub fn is_settled(before: &[u32], after: &[u32]) -> bool {
    before.iter().zip(after).filter(|(before, after)| before != after).count()
        <= before.len() / 1000
}
