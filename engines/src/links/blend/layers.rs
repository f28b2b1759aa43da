//! Vectors averaged over ever wider neighbourhoods, whose cosines see further than paths do.

use rand::RngExt;
use rayon::prelude::*;

use super::super::directions::Directions;
use crate::features::Features;
use crate::linalg::{
    CHUNK, axpy, leading_eigenvectors, normalize_rows, sparse_product, vectorized, weighted_sum,
};
use crate::{Adjacency, Graph, Matrix, Monitor, Result, SparseMatrix, random};

/// The rounds after which random vectors are kept, and those after which attributes are.
const STRUCTURE_DEPTHS: [usize; 3] = [2, 4, 8];
const ATTRIBUTE_DEPTHS: [usize; 5] = [0, 1, 2, 4, 8];
/// Vectors are as wide as this many operations in a round allow.
const OPERATIONS_PER_ROUND: usize = 1 << 25;

/// The length of the vectors for a graph.
pub(super) fn width(graph: &Graph) -> usize {
    let size = graph.node_count() + 2 * graph.edge_count();
    (OPERATIONS_PER_ROUND / size.max(1)).clamp(32, 128).next_power_of_two()
}

/// The features of a graph's nodes, which owe nothing to its edges.
pub(super) struct Attributes {
    pub sparse: SparseMatrix,
    /// The same along their leading singular vectors, about their mean.
    reduced: Matrix,
    axes: Matrix,
    mean: Vec<f32>,
}

impl Attributes {
    pub fn new(features: Features, width: usize, seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let sparse = features.values;
        let transposed = sparse.transposed();
        let (_, axes) = leading_eigenvectors(sparse.columns, width, 2, seed, |basis| {
            monitor.check()?;
            Ok(sparse_product(&transposed, &sparse_product(&sparse, basis)))
        })?;
        let mut reduced = sparse_product(&sparse, &axes);
        normalize_rows(&mut reduced);
        let mean = remove_common(&mut reduced, |node| f32::from(!sparse.row(node).0.is_empty()));
        Ok(Self { sparse, reduced, axes, mean })
    }

    /// The reduced form of a row that came later.
    pub fn reduce(&self, columns: &[u32], values: &[f32]) -> Vec<f32> {
        let mut row = SparseMatrix::new(self.sparse.columns);
        row.push_row(columns.iter().copied().zip(values.iter().copied()));
        let mut reduced = sparse_product(&row, &self.axes);
        normalize_rows(&mut reduced);
        if !columns.is_empty() {
            reduced.values.iter_mut().zip(&self.mean).for_each(|(value, mean)| *value -= mean);
        }
        reduced.values
    }
}

#[derive(Clone)]
pub(super) struct Layers {
    pub structure: Vec<Directions>,
    /// Empty without attributes.
    pub attributes: Vec<Directions>,
    pub given: Option<Directions>,
}

impl Layers {
    pub fn new(
        adjacency: &Adjacency,
        attributes: Option<&Attributes>,
        given: Option<&Matrix>,
        width: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut start = Matrix::zeros(adjacency.node_count(), width);
        let rows = start.values.par_chunks_mut(width).enumerate().with_min_len(CHUNK);
        rows.filter(|&(node, _)| adjacency.degree(node as u32) > 0).for_each(|(node, row)| {
            let mut generator = random::stream(seed, &[node as u64]);
            row.fill_with(|| generator.random::<f32>() - 0.5);
        });
        remove_common(&mut start, |node| (adjacency.degree(node as u32) as f32).sqrt());
        let spread = |start, depths| spread(adjacency, start, depths, monitor);
        Ok(Self {
            structure: spread(start, &STRUCTURE_DEPTHS[..])?,
            attributes: match attributes {
                Some(attributes) => spread(attributes.reduced.clone(), &ATTRIBUTE_DEPTHS[..])?,
                None => Vec::new(),
            },
            given: given.map(Directions::new),
        })
    }

    /// Leaves a new node with no direction in any layer.
    pub fn add(&mut self, node: u32) {
        let all = self.structure.iter_mut().chain(&mut self.attributes).chain(&mut self.given);
        all.for_each(|layer| layer.set(node, &[]));
    }

    /// Puts a node amid its neighbours. The rounds between two layers are not kept, so most rows
    /// come from the neighbours' of the same depth, and not from those a round earlier.
    pub fn place(&mut self, node: u32, neighbours: &[u32]) {
        for layer in &mut self.structure {
            layer.set(node, &layer.sum(neighbours.iter().copied()));
        }
    }

    /// The same for the attributes, given its own.
    pub fn describe(&mut self, node: u32, neighbours: &[u32], reduced: &[f32]) {
        self.attributes[0].set(node, reduced);
        for at in 1..self.attributes.len() {
            let is_next_round = ATTRIBUTE_DEPTHS[at - 1] + 1 == ATTRIBUTE_DEPTHS[at];
            let theirs = &self.attributes[at - usize::from(is_next_round)];
            let mut sum = theirs.sum(neighbours.iter().copied());
            let own = self.attributes[at - 1].sum([node].into_iter());
            sum.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
            self.attributes[at].set(node, &sum);
        }
    }

    /// The layer that says the most of a node that has few edges.
    pub fn main(&self) -> &Directions {
        self.given.as_ref().or(self.attributes.get(1)).unwrap_or(&self.structure[1])
    }

    /// The pairs of layers whose cosines are signals. The second of a mixed pair is the first
    /// with its ends exchanged.
    pub fn comparisons(&self) -> impl Iterator<Item = (&Directions, &Directions)> {
        let all = self.structure.iter().chain(&self.attributes).chain(&self.given);
        let mixed = [(0, 1), (1, 0), (0, 3), (3, 0)].into_iter();
        let mixed = mixed.filter_map(|(a, b)| self.attributes.get(a).zip(self.attributes.get(b)));
        mixed.chain(all.map(|layer| (layer, layer)))
    }

    /// How many of the first [comparisons](Self::comparisons) are of two different layers.
    pub fn mixed(&self) -> usize {
        if self.attributes.is_empty() { 0 } else { 4 }
    }
}

/// Takes out of each row its `share` of what all have in common, and returns that. Averaging would
/// leave little else.
fn remove_common(vectors: &mut Matrix, share: impl Fn(usize) -> f32) -> Vec<f32> {
    let shares: Vec<f32> = (0..vectors.rows).map(share).collect();
    let total = shares.iter().map(|&share| f64::from(share * share)).sum::<f64>().max(1.0) as f32;
    let mut common = vec![0.0; vectors.columns];
    vectorized!(|simd| {
        for (row, share) in shares.iter().enumerate() {
            axpy(simd, &mut common, share / total, vectors.row(row));
        }
        for (row, share) in shares.iter().enumerate() {
            axpy(simd, vectors.row_mut(row), -share, &common);
        }
    });
    common
}

/// The directions after each of these numbers of rounds of averaging.
fn spread(
    adjacency: &Adjacency,
    mut vectors: Matrix,
    depths: &[usize],
    monitor: &dyn Monitor,
) -> Result<Vec<Directions>> {
    let nodes = 0..adjacency.node_count() as u32;
    let scales: Vec<f32> =
        nodes.map(|node| (adjacency.degree(node) as f32 + 1.0).sqrt().recip()).collect();
    let (width, mut next) = (vectors.columns.max(1), Matrix::zeros(vectors.rows, vectors.columns));
    let (mut layers, mut rounds) = (Vec::new(), 0);
    for &depth in depths {
        for _ in std::mem::replace(&mut rounds, depth)..depth {
            monitor.check()?;
            next.values.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, rows)| {
                vectorized!(|simd| {
                    for (node, row) in (chunk * CHUNK..).zip(rows.chunks_exact_mut(width)) {
                        let others =
                            adjacency.neighbours(node as u32).iter().map(|&it| it as usize);
                        let term =
                            |other: usize| (scales[node] * scales[other], vectors.row(other));
                        weighted_sum(simd, row, others.chain([node]).map(term));
                    }
                });
            });
            std::mem::swap(&mut vectors, &mut next);
        }
        layers.push(Directions::new(&vectors));
    }
    Ok(layers)
}
