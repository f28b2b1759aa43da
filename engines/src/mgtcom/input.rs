//! The input layer.
//!
//! Every node gets its type's affine map of its propagated features. The paper's three cases are
//! decided per node, and say what is added to that:
//!
//! | Has features | Seen in training | Added |
//! |---|---|---|
//! | yes | either | nothing |
//! | no | yes | a learned row, half of it dropped out at each step |
//! | no | no | a row of zeros |

use std::ops::Range;
use std::sync::Arc;

use candle_core::Shape;
use rayon::prelude::*;

use crate::features::Features;
use crate::hgt::{operation::Fused, spans};
use crate::linalg::{Affine, rows_of, sum_over_tasks, take};
use crate::{Graph, Matrix, random};

/// What the input layer takes from a graph.
pub(super) struct Inputs {
    pub propagated: Matrix,
    /// The nodes that have a row of their own, ascending.
    pub featureless: Vec<u32>,
    spans: Vec<(usize, Range<usize>)>,
}

impl Inputs {
    pub fn new(graph: &Graph, features: Option<&Features>, mut propagated: Matrix) -> Self {
        // Rows of length 1 become entries of about 1, as the initial weights expect.
        let scale = (propagated.columns as f32).sqrt();
        propagated.values.iter_mut().for_each(|value| *value *= scale);
        let has_features = |node: u32| features.is_some_and(|all| all.present[node as usize]);
        let featureless = (0..graph.node_count() as u32).filter(|&node| !has_features(node));
        Self { propagated, featureless: featureless.collect(), spans: spans(graph) }
    }

    /// Which of the learned rows belong to these nodes.
    fn rows_among(&self, nodes: &Range<usize>) -> Range<usize> {
        let before = |end| self.featureless.partition_point(|&node| (node as usize) < end);
        before(nodes.start)..before(nodes.end)
    }
}

/// The layer as a function of the learned rows and of the affine maps.
pub(super) struct InputLayer {
    pub inputs: Arc<Inputs>,
    /// The seed of this step's dropout, while training.
    pub dropout: Option<u64>,
}

impl InputLayer {
    fn map_range(&self, node_type: usize) -> Range<usize> {
        let width = self.inputs.propagated.columns;
        node_type * (width + 1) * width..(node_type + 1) * (width + 1) * width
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
        let Inputs { propagated, featureless, spans } = &*self.inputs;
        let width = propagated.columns;
        let mut output = vec![0.0; propagated.values.len()];
        let mut rest = &mut *output;
        let tasks = spans.iter().map(|span| (span, take(&mut rest, span.1.len() * width)));
        tasks.collect::<Vec<_>>().into_par_iter().for_each(|((node_type, nodes), output)| {
            let map = Affine::new(&maps[self.map_range(*node_type)], width);
            map.apply(rows_of(&propagated.values, nodes, width), output);
            for row in self.inputs.rows_among(nodes) {
                let node = featureless[row];
                let sum = &mut output[(node as usize - nodes.start) * width..][..width];
                self.add_kept(node, &learned[row * width..][..width], sum);
            }
        });
        (output, (propagated.rows, width).into(), ())
    }

    fn backward(
        &self,
        learned: &[f32],
        maps: &[f32],
        _: &(),
        of_output: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        let Inputs { propagated, featureless, spans } = &*self.inputs;
        let width = propagated.columns;
        let mut of_learned = vec![0.0; learned.len()];
        of_learned.par_chunks_mut(width).zip(featureless).for_each(|(of_row, &node)| {
            self.add_kept(node, &of_output[node as usize * width..][..width], of_row);
        });
        let of_maps = sum_over_tasks(spans.clone(), maps.len(), |(node_type, nodes), of_maps| {
            Affine::new(&maps[self.map_range(node_type)], width).add_gradient(
                rows_of(&propagated.values, &nodes, width),
                rows_of(of_output, &nodes, width),
                &mut of_maps[self.map_range(node_type)],
            );
        });
        (of_learned, of_maps)
    }
}
