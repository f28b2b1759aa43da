//! The input layer.
//!
//! A node gets its type's affine map of its features, which the tuned model has propagated first.
//! A node may also own a learned row, which is added, with half of it dropped out at each step. A
//! node that training never saw has none.

use std::ops::Range;
use std::sync::Arc;

use candle_core::Shape;
use rayon::prelude::*;

use crate::features::Features;
use crate::hgt::{Sample, operation::Fused, spans};
use crate::linalg::{Affine, axpy, rows_of, sum_over_tasks, take, vectorized};
use crate::{Graph, Matrix, SparseMatrix, points, random};

/// A row per node, for its type's map.
pub(super) enum Rows {
    Dense(Matrix),
    /// The last column stands for the bias, so a node without features maps to zero.
    Sparse(SparseMatrix),
}

impl Rows {
    /// Propagated features, padded to `width`.
    pub fn propagated(mut rows: Matrix, width: usize) -> Self {
        // Rows of length 1 become entries of about 1, as the initial weights expect.
        let scale = (width as f32).sqrt();
        rows.values.iter_mut().for_each(|value| *value *= scale);
        Self::Dense(rows.widened(width))
    }

    /// The features themselves, of which there are `width`.
    pub fn raw(features: Option<&Features>, nodes: usize, width: usize) -> Self {
        let mut rows = SparseMatrix::new(width + 1);
        for node in 0..nodes {
            let own = features.filter(|all| all.present[node]).map(|all| &all.values);
            let with_bias = |all| entries(all, node).chain([(width as u32, 1.0)]);
            rows.push_row(own.into_iter().flat_map(with_bias));
        }
        Self::Sparse(rows)
    }

    /// The rows of a map, its bias included.
    pub fn map_rows(&self) -> usize {
        match self {
            Self::Dense(rows) => rows.columns + 1,
            Self::Sparse(rows) => rows.columns,
        }
    }
}

fn entries(rows: &SparseMatrix, row: usize) -> impl Iterator<Item = (u32, f32)> {
    let (columns, values) = rows.row(row);
    columns.iter().copied().zip(values.iter().copied())
}

/// What the input layer takes from a graph.
pub(super) struct Inputs {
    pub rows: Rows,
    /// The nodes that have a learned row, ascending.
    pub owners: Vec<u32>,
    spans: Vec<(usize, Range<usize>)>,
}

impl Inputs {
    pub fn new(graph: &Graph, rows: Rows, owners: Vec<u32>) -> Self {
        Self { rows, owners, spans: spans(&graph.type_offsets) }
    }

    /// The inputs of a sample, and which of the learned rows are its own.
    pub fn select(&self, sample: &Sample) -> (Self, Vec<usize>) {
        let nodes = sample.nodes.iter().map(|&node| node as usize);
        let rows = match &self.rows {
            Rows::Dense(all) => Rows::Dense(points::select(all, nodes)),
            Rows::Sparse(all) => {
                let mut rows = SparseMatrix::new(all.columns);
                nodes.for_each(|node| rows.push_row(entries(all, node)));
                Rows::Sparse(rows)
            }
        };
        let owned = |(place, node)| Some((place, self.owners.binary_search(node).ok()?));
        let (owners, learned) = (0u32..).zip(&sample.nodes).filter_map(owned).unzip();
        (Self { rows, owners, spans: spans(&sample.type_offsets) }, learned)
    }

    pub fn node_count(&self) -> usize {
        self.spans.last().map_or(0, |(_, nodes)| nodes.end)
    }

    /// Which of the learned rows belong to these nodes.
    fn rows_among(&self, nodes: &Range<usize>) -> Range<usize> {
        let before = |end| self.owners.partition_point(|&node| (node as usize) < end);
        before(nodes.start)..before(nodes.end)
    }
}

/// The layer as a function of the learned rows and of the affine maps.
pub(super) struct InputLayer {
    pub inputs: Arc<Inputs>,
    pub width: usize,
    /// The seed of this step's dropout, while training.
    pub dropout: Option<u64>,
}

impl InputLayer {
    fn map_range(&self, node_type: usize) -> Range<usize> {
        let length = self.inputs.rows.map_rows() * self.width;
        node_type * length..(node_type + 1) * length
    }

    /// Adds `row` to `sum`, after the node's dropout.
    fn add_kept(&self, node: u32, row: &[f32], sum: &mut [f32]) {
        let scale = if self.dropout.is_some() { 2.0 } else { 1.0 };
        for (word, (sum, row)) in (0..).zip(sum.chunks_mut(64).zip(row.chunks(64))) {
            let name = u64::from(node) << 32 | word;
            let kept = self.dropout.map_or(u64::MAX, |seed| random::mix(seed ^ name));
            for (bit, (sum, value)) in sum.iter_mut().zip(row).enumerate() {
                *sum += (kept >> bit & 1) as i32 as f32 * scale * value;
            }
        }
    }
}

impl Fused for InputLayer {
    type Saved = ();
    const NAME: &'static str = "input-layer";

    fn forward(&self, learned: &[f32], maps: &[f32]) -> (Vec<f32>, Shape, ()) {
        let (Inputs { rows, owners, spans }, width) = (&*self.inputs, self.width);
        let mut output = vec![0.0; self.inputs.node_count() * width];
        let mut rest = &mut *output;
        let tasks = spans.iter().map(|span| (span, take(&mut rest, span.1.len() * width)));
        tasks.collect::<Vec<_>>().into_par_iter().for_each(|((node_type, nodes), output)| {
            let map = &maps[self.map_range(*node_type)];
            match rows {
                Rows::Dense(rows) => {
                    Affine::new(map, width).apply(rows_of(&rows.values, nodes, width), output);
                }
                Rows::Sparse(rows) => vectorized!(|simd| {
                    for (node, sum) in nodes.clone().zip(output.chunks_exact_mut(width)) {
                        for (column, value) in entries(rows, node) {
                            axpy(simd, sum, value, &map[column as usize * width..][..width]);
                        }
                    }
                }),
            }
            for row in self.inputs.rows_among(nodes) {
                let sum = &mut output[(owners[row] as usize - nodes.start) * width..][..width];
                self.add_kept(owners[row], &learned[row * width..][..width], sum);
            }
        });
        (output, (self.inputs.node_count(), width).into(), ())
    }

    fn backward(
        &self,
        learned: &[f32],
        maps: &[f32],
        _: &(),
        of_output: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let (Inputs { rows, owners, spans }, width) = (&*self.inputs, self.width);
        let mut of_learned = vec![0.0; learned.len()];
        of_learned.par_chunks_mut(width).zip(owners).for_each(|(of_row, &node)| {
            self.add_kept(node, &of_output[node as usize * width..][..width], of_row);
        });
        let of_maps = sum_over_tasks(spans.clone(), maps.len(), |(node_type, nodes), of_maps| {
            let of_map = &mut of_maps[self.map_range(node_type)];
            let of_output = rows_of(of_output, &nodes, width);
            match rows {
                Rows::Dense(rows) => Affine::new(&maps[self.map_range(node_type)], width)
                    .add_gradient(rows_of(&rows.values, &nodes, width), of_output, of_map),
                Rows::Sparse(rows) => vectorized!(|simd| {
                    for (node, of_row) in nodes.clone().zip(of_output.chunks_exact(width)) {
                        for (column, value) in entries(rows, node) {
                            axpy(
                                simd,
                                &mut of_map[column as usize * width..][..width],
                                value,
                                of_row,
                            );
                        }
                    }
                }),
            }
        });
        (of_learned, of_maps)
    }
}
