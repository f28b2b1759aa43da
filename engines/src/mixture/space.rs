//! The centred coordinates in which the mixture is fitted.

use crate::linalg::{self, View};
use crate::{Matrix, Monitor, Result, points};

/// Beyond this width, iterating is cheaper than decomposing the whole covariance.
const WIDEST_DECOMPOSED: usize = 512;
const SUBSPACE_ITERATIONS: usize = 5;
/// An axis with less than this share of the first one's variance shows only rounding error.
const LEAST_VARIANCE: f64 = 1e-6;
/// Directions whose cosine to their mean is above about 0.975 are as good as one.
const FINEST_DIRECTIONS: f64 = 0.05;

/// A shift to the mean and, if there are axes, a projection onto them.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Space {
    origin: Vec<f32>,
    /// One axis per row.
    axes: Option<Matrix>,
    /// Whether the points are directions, which stay of length 1. Otherwise those that lie mostly
    /// along the axes left out would fall to the middle, and make a cluster with nothing in common.
    is_spherical: bool,
}

impl Space {
    /// The points' own coordinates, centred.
    pub fn centred(points: &Matrix) -> Self {
        Self { origin: points::mean(points, 0..points.rows), axes: None, is_spherical: false }
    }

    /// The leading principal components along which the points vary: from one to `most`.
    pub fn principal(
        points: &Matrix,
        most: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let origin = points::mean(points, 0..points.rows);
        let (variances, columns) = if points.columns <= WIDEST_DECOMPOSED {
            let found = linalg::principal_components(points, most)?;
            (found.variances.into_iter().map(f64::from).collect(), found.axes)
        } else {
            iterate_axes(points, &origin, most, seed, monitor)?
        };
        let varies = |variance: &&f64| **variance > LEAST_VARIANCE * variances[0];
        let rows = variances.iter().take_while(varies).count().max(1);
        let axis = |axis: usize| columns.values[axis..].iter().step_by(columns.columns).copied();
        let values = (0..rows).flat_map(axis).collect();
        let is_unit = |row: &[f32]| {
            let square: f32 = row.iter().map(|value| value * value).sum();
            square == 0.0 || (square - 1.0).abs() < 1e-3
        };
        let is_spherical = rows > 1 && points.values.chunks(points.columns).all(is_unit);
        Ok(Self {
            origin,
            axes: Some(Matrix { rows, columns: points.columns, values }),
            is_spherical,
        })
    }

    /// The mean squared distance from their centre below which clusters gain nothing by a split.
    /// Only directions have a scale: without this, the faintest noise in clean groups would be cut up.
    pub fn grain(&self) -> f64 {
        if self.is_spherical { FINEST_DIRECTIONS } else { 0.0 }
    }

    /// The points in these coordinates.
    pub fn place(&self, points: &Matrix, monitor: &dyn Monitor) -> Result<Matrix> {
        let values = points::map_chunks(points, monitor, |chunk| {
            let centred = points::centred(chunk, &self.origin);
            match &self.axes {
                Some(axes) => points::products(&centred, &axes.values, axes.columns),
                None => centred,
            }
        })?;
        let columns = self.axes.as_ref().map_or(self.origin.len(), |axes| axes.rows);
        let mut placed = Matrix { rows: points.rows, columns, values };
        if self.is_spherical {
            linalg::normalize_rows(&mut placed);
        }
        Ok(placed)
    }
}

/// The leading axes of wide points, as columns, and numbers in proportion to their variances.
fn iterate_axes(
    points: &Matrix,
    origin: &[f32],
    count: usize,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<(Vec<f64>, Matrix)> {
    let mut values = points::centred(&points.values, origin);
    // Fourth powers arise, and must neither overflow nor vanish.
    let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    values.iter_mut().for_each(|value| *value /= largest);
    let centred = View::new(&values, points.columns);
    linalg::leading_eigenvectors(points.columns, count, SUBSPACE_ITERATIONS, seed, |basis| {
        monitor.check()?;
        let image = linalg::inner_product(centred, linalg::product(centred, basis.view()).view());
        Ok(Matrix { values: image.into_iter().map(|value| value as f32).collect(), ..*basis })
    })
}
