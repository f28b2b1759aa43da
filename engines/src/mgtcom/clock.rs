//! Where the learned rows start when there is a time task.
//!
//! If nothing in the input tells one time from another, every context looks like random nodes: the
//! loss starts on a saddle, and training would stop before it left it. So a node's learned row
//! starts as random waves of its times, which are alike for times within a window or so.

use std::f64::consts::TAU;

use rand::RngExt;
use rayon::prelude::*;

use crate::walks::Temporal;
use crate::{Matrix, random};

/// How many of a node's times are averaged.
const DRAWS: usize = 8;
/// The height of a wave, beside propagated features whose entries are about 1.
const AMPLITUDE: f32 = 1.5;

/// The first of the dimensions that start as the time task's: the last quarter, where the
/// propagated features vary least.
pub(super) fn first_dimension(width: usize) -> usize {
    width - width.div_ceil(4)
}

/// A row of `width` for each of `nodes`: zeros for one with no time near it.
pub(super) fn rows(
    temporal: &Temporal,
    window: u64,
    nodes: &[u32],
    width: usize,
    seed: u64,
) -> Matrix {
    let mut generator = random::stream(seed, &[]);
    let fastest = 2.0 / window.max(1) as f64;
    let wave = |_| (generator.random_range(0.0..fastest), generator.random_range(0.0..TAU));
    let waves: Vec<(f64, f64)> = (first_dimension(width)..width).map(wave).collect();
    let mut rows = Matrix::zeros(nodes.len(), width);
    rows.values.par_chunks_mut(width).zip(nodes).for_each(|(row, &node)| {
        let generator = &mut random::stream(seed, &[u64::from(node)]);
        for time in (0..DRAWS).filter_map(|_| temporal.time_of(node, generator)) {
            for (value, (frequency, phase)) in row.iter_mut().rev().zip(&waves) {
                let turns = (time as f64 * frequency + phase) / TAU;
                *value += ((turns.fract() * TAU) as f32).cos() * AMPLITUDE / DRAWS as f32;
            }
        }
    });
    rows
}
