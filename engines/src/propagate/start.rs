//! The vectors that propagation starts from.

use rayon::prelude::*;

use super::Smoother;
use super::agreement::Peers;
use super::places::Places;
use crate::features::Features;
use crate::linalg::{CHUNK, leading_eigenvectors, normalize_rows, sparse_product};
use crate::offsets::Offsets;
use crate::{Adjacency, Error, Graph, Matrix, Monitor, Result, SparseMatrix};

/// A direction of the features with less than this share of the first one's energy is rounding.
const NEGLIGIBLE: f64 = 1e-5;
/// With this many features, the length of a node's vector says little beside its direction.
const DIRECTIONAL: usize = 16;
/// Features that agree less than this along edges cannot find the graph's communities alone.
const TELLING_AGREEMENT: f32 = 0.08;
/// The squared length of a place beside features that do not agree at all.
const BESIDE_NOISE: f32 = 0.36;
/// Features fade if none of their axes correlates this much between peers, though only so far.
const TELLING_CORRELATION: f32 = 0.2;
const FAINTEST: f32 = 0.1;

/// A node's vector is its features along some axes, then its place in the fitted graph.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Start {
    /// A row per feature. An axis is the longer, the more alike linked nodes are along it.
    axes: Matrix,
    offsets: Offsets,
    /// What brings the centred features to a mean square length of 1.
    scale: f32,
    /// The length that they then get.
    strength: f32,
    /// It has no columns if the features say enough.
    places: Places,
    /// What a place weighs in a node that has features. In one that has none it weighs 1.
    beside_features: f32,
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
        let mut axes = match features {
            Some(features) => feature_axes(adjacency, &features.values, 2 * dim, seed, monitor)?,
            None => Matrix::default(),
        };
        let present = features.map_or(&[][..], |features| &features.present);
        let has_features = |node: usize| present.get(node) == Some(&true);
        let centred = |axes: &Matrix| {
            let mut reduced = reduce(features, axes, nodes);
            let (offsets, uncentred) =
                (Offsets::fit(graph, &reduced, has_features), energy(&reduced));
            offsets.remove(graph, &mut reduced, has_features);
            (reduced, offsets, uncentred)
        };
        let peers = Peers::draw(graph, adjacency, present, seed);
        let correlations = peers.correlations(&centred(&axes).0);
        for (value, correlation) in axes.values.iter_mut().zip(correlations.iter().cycle()) {
            *value *= correlation.sqrt();
        }
        let strength = correlations.into_iter().fold(0.0, f32::max) / TELLING_CORRELATION;
        let (reduced, offsets, uncentred) = centred(&axes);
        let (described, energy) = (present.iter().filter(|&&it| it).count(), energy(&reduced));
        let varies = energy > NEGLIGIBLE * uncentred;
        let scale = if varies { (described as f64 / energy).sqrt() as f32 } else { 0.0 };

        let missing = dim.saturating_sub(axes.columns);
        let agreement = features.and_then(|features| peers.agreement(features));
        let noise = agreement.map_or(0.0, |it| (1.0 - it / TELLING_AGREEMENT).clamp(0.0, 1.0));
        // Neighbours without features bring places of their own.
        let noise = noise * peers.described_neighbours;
        let count = if described < nodes || noise > 0.0 { dim } else { missing };
        let places = Places::fit(adjacency, count, seed, monitor)?;
        // A place counts for more the fewer the features are, and the more often they are missing:
        // it is all that a node with features has in common with a peer without.
        let lack = (missing as f32 / dim as f32).max(2.0 * share_left_out(graph, has_features));
        let beside_features = lack.clamp(BESIDE_NOISE * noise, 1.0).sqrt();
        let strength = if places.width() > 0 { strength.clamp(FAINTEST, 1.0) } else { 1.0 };
        let start = Self { axes, offsets, scale, strength, places, beside_features };
        let vectors = start.with_places(reduced, adjacency, has_features, Some);
        Ok((start, vectors))
    }

    /// The vectors of another graph's nodes.
    pub fn vectors(
        &self,
        graph: &Graph,
        adjacency: &Adjacency,
        features: Option<&Features>,
        seen: &[Option<u32>],
    ) -> Result<Matrix> {
        validate(features, graph.node_count(), Some(self.axes.rows))?;
        let mut reduced = reduce(features, &self.axes, graph.node_count());
        let has_features = |node: usize| features.is_some_and(|all| all.present[node]);
        self.offsets.remove(graph, &mut reduced, has_features);
        Ok(self.with_places(reduced, adjacency, has_features, |node| *seen.get(node as usize)?))
    }

    fn with_places(
        &self,
        mut reduced: Matrix,
        adjacency: &Adjacency,
        has_features: impl Fn(usize) -> bool + Sync,
        seen: impl Fn(u32) -> Option<u32> + Sync,
    ) -> Matrix {
        reduced.values.iter_mut().for_each(|value| *value *= self.scale);
        if reduced.columns >= DIRECTIONAL {
            normalize_rows(&mut reduced);
        }
        if self.places.width() == 0 {
            return reduced;
        }
        reduced.values.iter_mut().for_each(|value| *value *= self.strength);
        let first = reduced.columns;
        let mut vectors = reduced.widened(first + self.places.width());
        let rows = vectors.values.par_chunks_mut(vectors.columns).with_min_len(CHUNK);
        rows.enumerate().for_each(|(node, row)| {
            self.places.write(node as u32, adjacency, &seen, &mut row[first..]);
            if has_features(node) {
                row[first..].iter_mut().for_each(|value| *value *= self.beside_features);
            }
        });
        vectors
    }
}

/// The share of nodes without features, in the node types that have any.
fn share_left_out(graph: &Graph, has_features: impl Fn(usize) -> bool) -> f32 {
    let (mut left_out, mut all) = (0, 0);
    for nodes in (0..graph.type_names.len()).map(|node_type| graph.nodes_of(node_type)) {
        let described = nodes.clone().filter(|&node| has_features(node as usize)).count();
        if described > 0 {
            (left_out, all) = (left_out + nodes.len() - described, all + nodes.len());
        }
    }
    left_out as f32 / all.max(1) as f32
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
