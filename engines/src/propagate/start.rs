//! The vectors that propagation starts from.

use super::Smoother;
use crate::features::Features;
use crate::linalg::{leading_eigenvectors, sparse_product};
use crate::{Adjacency, Error, Matrix, Monitor, Result, SparseMatrix};

/// A direction of the features with less than this share of the first one's energy is rounding.
const NEGLIGIBLE: f64 = 1e-5;

/// A node's vector is its features along some axes, then its place in the fitted graph.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Start {
    /// A row per feature.
    axes: Matrix,
    /// A row per node of the fitted graph. It has no columns if the features are wide enough.
    places: Matrix,
}

impl Start {
    /// The start for a graph, and the vectors of its nodes.
    pub fn fit(
        adjacency: &Adjacency,
        features: Option<&Features>,
        dim: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<(Self, Matrix)> {
        let nodes = adjacency.node_count();
        // Propagation changes which directions lead, so there are more than the result will have.
        let axes = match features {
            Some(features) => feature_axes(adjacency, &features.values, 2 * dim, seed, monitor)?,
            None => Matrix::default(),
        };
        let reduced = reduce(features, &axes, nodes);
        let missing = dim.saturating_sub(axes.columns);
        let mut places = places(adjacency, missing, seed, monitor)?;
        if energy(&reduced) > 0.0 && energy(&places) > 0.0 {
            // The fewer the features, the nearer the places come to weighing as much as they do.
            let scale = (energy(&reduced) / energy(&places) * missing as f64 / dim as f64).sqrt();
            places.values.iter_mut().for_each(|value| *value *= scale as f32);
        }
        let start = Self { axes, places };
        let vectors = start.with_places(&reduced, Some);
        Ok((start, vectors))
    }

    /// The vectors of another graph's nodes. A node that was not seen has no place.
    pub fn vectors(
        &self,
        nodes: usize,
        features: Option<&Features>,
        seen: &[Option<u32>],
    ) -> Result<Matrix> {
        validate(features, nodes)?;
        let width = features.map_or(self.axes.rows, |features| features.values.columns);
        if width != self.axes.rows {
            let message = format!("the model takes {} features, not {width}", self.axes.rows);
            return Err(Error::Input(message));
        }
        let reduced = reduce(features, &self.axes, nodes);
        Ok(self.with_places(&reduced, |node| Some((*seen.get(node)?)? as usize)))
    }

    fn with_places(&self, reduced: &Matrix, seen: impl Fn(usize) -> Option<usize>) -> Matrix {
        let mut vectors = Matrix::zeros(reduced.rows, reduced.columns + self.places.columns);
        for node in 0..reduced.rows {
            let (features, place) = vectors.row_mut(node).split_at_mut(reduced.columns);
            features.copy_from_slice(reduced.row(node));
            if let Some(index) = seen(node).filter(|&index| index < self.places.rows) {
                place.copy_from_slice(self.places.row(index));
            }
        }
        vectors
    }
}

/// Fails unless there is a row of finite numbers for each node.
pub(super) fn validate(features: Option<&Features>, nodes: usize) -> Result<()> {
    let Some(Features { values, present }) = features else { return Ok(()) };
    if values.rows() != nodes || present.len() != nodes {
        let message = format!("there are features for {} nodes, not {nodes}", values.rows());
        return Err(Error::Input(message));
    }
    match (0..nodes).find(|&node| values.row(node).1.iter().any(|value| !value.is_finite())) {
        Some(node) => {
            Err(Error::Node { node: node as u32, reason: "a feature is not finite".into() })
        }
        None => Ok(()),
    }
}

fn reduce(features: Option<&Features>, axes: &Matrix, nodes: usize) -> Matrix {
    match features {
        Some(features) => sparse_product(&features.values, axes),
        None => Matrix::zeros(nodes, axes.columns),
    }
}

fn energy(matrix: &Matrix) -> f64 {
    matrix.values.iter().map(|&value| f64::from(value).powi(2)).sum()
}

/// The leading right singular vectors of the features after one round: at most `count`.
fn feature_axes(
    adjacency: &Adjacency,
    features: &SparseMatrix,
    count: usize,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Matrix> {
    let (smoother, transposed) = (Smoother::new(adjacency, 0.0), features.transposed());
    let (energies, axes) = leading_eigenvectors(features.columns, count, 2, seed, |basis| {
        let smoothed = smoother.repeat(sparse_product(features, basis), 2, monitor)?;
        Ok(sparse_product(&transposed, &smoothed))
    })?;
    let rank = energies.iter().take_while(|&&energy| energy > NEGLIGIBLE * energies[0]).count();
    let values = (0..axes.rows).flat_map(|row| &axes.row(row)[..rank]).copied().collect();
    Ok(Matrix { rows: axes.rows, columns: rank, values })
}

/// The leading eigenvectors of the damped adjacency, each times its eigenvalue if that is positive.
fn places(adjacency: &Adjacency, count: usize, seed: u64, monitor: &dyn Monitor) -> Result<Matrix> {
    const POWER: usize = 4;
    if count == 0 || adjacency.entry_count() == 0 {
        return Ok(Matrix::default());
    }
    let smoother = Smoother::new(adjacency, 1.0);
    let apply = |basis: &Matrix| smoother.repeat(basis.clone(), POWER, monitor);
    let (powers, mut places) = leading_eigenvectors(adjacency.node_count(), count, 6, seed, apply)?;
    let eigenvalue = |power: f64| 2.0 * power.max(0.0).powf(1.0 / POWER as f64) - 1.0;
    let scales: Vec<f32> = powers.iter().map(|&power| eigenvalue(power).max(0.0) as f32).collect();
    places.values.iter_mut().zip(scales.iter().cycle()).for_each(|(value, scale)| *value *= scale);
    Ok(places)
}
