//! The vectors that propagation starts from.

use super::Smoother;
use crate::features::Features;
use crate::linalg::{leading_eigenvectors, normalize_rows, sparse_product};
use crate::offsets::Offsets;
use crate::{Adjacency, Error, Graph, Matrix, Monitor, Result, SparseMatrix};

/// A direction of the features with less than this share of the first one's energy is rounding.
const NEGLIGIBLE: f64 = 1e-5;
/// With this many features, the length of a node's vector says little beside its direction.
const DIRECTIONAL: usize = 16;

/// A node's vector is its features along some axes, then its place in the fitted graph.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Start {
    /// A row per feature.
    axes: Matrix,
    offsets: Offsets,
    /// What brings the centred features to a mean square length of 1.
    scale: f32,
    /// A row per node of the fitted graph. It has no columns if the features say enough.
    places: Matrix,
}

impl Start {
    /// The start for a graph, and the vectors of its nodes.
    pub fn fit(
        graph: &Graph,
        adjacency: &Adjacency,
        features: Option<&Features>,
        dim: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<(Self, Matrix)> {
        let nodes = graph.node_count();
        // Propagation changes which directions lead, so there are more than the result will have.
        let axes = match features {
            Some(features) => feature_axes(adjacency, &features.values, 2 * dim, seed, monitor)?,
            None => Matrix::default(),
        };
        let mut reduced = reduce(features, &axes, nodes);
        let has_features = |node: usize| features.is_some_and(|all| all.present[node]);
        let (offsets, uncentred) = (Offsets::fit(graph, &reduced, has_features), energy(&reduced));
        offsets.remove(graph, &mut reduced, has_features);
        let (described, energy) =
            ((0..nodes).filter(|&node| has_features(node)).count(), energy(&reduced));
        let varies = energy > NEGLIGIBLE * uncentred;
        let scale = if varies { (described as f64 / energy).sqrt() as f32 } else { 0.0 };

        let missing = dim.saturating_sub(axes.columns);
        let count = if described < nodes { dim } else { missing };
        let mut places = places(adjacency, count, seed, monitor)?;
        normalize_rows(&mut places);
        // The fewer its features, the nearer a node's place comes to weighing as much as they do.
        let beside_features = (missing as f32 / dim as f32).sqrt();
        for node in (0..places.rows).filter(|&node| has_features(node)) {
            places.row_mut(node).iter_mut().for_each(|value| *value *= beside_features);
        }
        let start = Self { axes, offsets, scale, places };
        let vectors = start.with_places(reduced, Some);
        Ok((start, vectors))
    }

    /// The vectors of another graph's nodes. A node that was not seen has no place.
    pub fn vectors(
        &self,
        graph: &Graph,
        features: Option<&Features>,
        seen: &[Option<u32>],
    ) -> Result<Matrix> {
        validate(features, graph.node_count(), Some(self.axes.rows))?;
        let mut reduced = reduce(features, &self.axes, graph.node_count());
        let has_features = |node: usize| features.is_some_and(|all| all.present[node]);
        self.offsets.remove(graph, &mut reduced, has_features);
        Ok(self.with_places(reduced, |node| Some((*seen.get(node)?)? as usize)))
    }

    fn with_places(&self, mut reduced: Matrix, seen: impl Fn(usize) -> Option<usize>) -> Matrix {
        reduced.values.iter_mut().for_each(|value| *value *= self.scale);
        if reduced.columns >= DIRECTIONAL {
            normalize_rows(&mut reduced);
        }
        let first = reduced.columns;
        let mut vectors = reduced.widened(first + self.places.columns);
        for node in 0..vectors.rows {
            if let Some(index) = seen(node).filter(|&index| index < self.places.rows) {
                vectors.row_mut(node)[first..].copy_from_slice(self.places.row(index));
            }
        }
        vectors
    }
}

/// Fails unless there is a row of finite numbers for each node, of the `width` that a model takes.
pub(crate) fn validate(
    features: Option<&Features>,
    nodes: usize,
    width: Option<usize>,
) -> Result<()> {
    let Some(Features { values, present }) = features else { return Ok(()) };
    if let Some(width) = width.filter(|&width| width != values.columns) {
        let message = format!("the model takes {width} features, not {}", values.columns);
        return Err(Error::Input(message));
    }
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
