//! What the steps of one search share.

use super::Options;
use super::objective::{Objective, Sums};
use crate::{Adjacency, Monitor};

/// A move must raise the objective by this much, or rounding could make moves cycle.
pub(crate) const LEAST_GAIN: f64 = 1e-12;
/// A graph whose neighbour entries, each times the size of its node's sums, come to more takes long
/// enough to be worth stopping early on.
const LARGE_GRAPH: usize = 1 << 20;
/// Rounds and passes end once they raise the objective by no more than this.
const LEAST_ROUND_GAIN_IF_LARGE: f64 = 1e-5;
const LEAST_PASS_GAIN_IF_LARGE: f64 = 1e-4;
const LEAST_PASS_GAIN: f64 = 1e-6;

/// What stays the same throughout a search.
pub(super) struct Search<'a, O> {
    pub objective: &'a O,
    pub refine: bool,
    pub least_gain: f64,
    pub least_round_gain: f64,
    pub least_pass_gain: f64,
    pub monitor: &'a dyn Monitor,
    pub total_weight: f64,
    pub seed: u64,
}

impl<'a, O: Objective> Search<'a, O> {
    pub fn new(
        objective: &'a O,
        graph: &Adjacency,
        sums: &[O::Sums],
        total_weight: f64,
        options: &Options,
        monitor: &'a dyn Monitor,
    ) -> Self {
        let work: usize =
            (0..).zip(sums).map(|(node, sums)| graph.degree(node) * sums.size()).sum();
        let (least_round_gain, least_pass_gain) = if work > LARGE_GRAPH {
            (LEAST_ROUND_GAIN_IF_LARGE, LEAST_PASS_GAIN_IF_LARGE)
        } else {
            (0.0, LEAST_PASS_GAIN)
        };
        Self {
            objective,
            refine: options.refine,
            least_gain: LEAST_GAIN * total_weight,
            least_round_gain: least_round_gain * total_weight,
            least_pass_gain: least_pass_gain * total_weight,
            monitor,
            total_weight,
            seed: options.seed,
        }
    }
}
