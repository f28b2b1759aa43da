//! Where the learned rows start when there is a time task.
//!
//! Times are no input, so at first nothing tells a ballroom context from random nodes: the loss
//! starts on a saddle, and gradient descent would take long to leave it. So the nodes of a few
//! very long contexts each get that context's random vector, and then every node takes the mean of
//! its own contexts a few times, until contemporaries are alike.

use rand::RngExt;
use rayon::prelude::*;

use crate::linalg::{CHUNK, normalize_rows};
use crate::walks::Ballroom;
use crate::{Matrix, Monitor, Result, points, random};

const LONG_CONTEXTS: usize = 64;
/// A long context has one entry for this many nodes.
const NODES_PER_ENTRY: usize = 8;
const ROUNDS: u64 = 3;
/// A node averages this many contexts in a round, each of this many nodes.
const CONTEXTS: usize = 4;
const LENGTH: usize = 8;

/// A row of `width` for each of `nodes` nodes: at most 1 long, and zeros if no time is near it.
/// A node that is active all along gets a short one.
pub(super) fn rows(
    ballroom: Ballroom,
    nodes: usize,
    width: usize,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Matrix> {
    let (mut rows, generator) = (Matrix::zeros(nodes, width), &mut random::stream(seed, &[]));
    let mut members = vec![0; nodes.div_ceil(NODES_PER_ENTRY)];
    for _ in 0..LONG_CONTEXTS {
        monitor.check()?;
        let mark: Vec<f32> = (0..width).map(|_| generator.random_range(-1.0..1.0)).collect();
        if ballroom.contexts(generator.random_range(0..nodes as u32), 1, generator, &mut members) {
            for &node in &members {
                rows.row_mut(node as usize).iter_mut().zip(&mark).for_each(|(sum, x)| *sum += x);
            }
        }
    }
    let centre = points::mean(&rows, 0..nodes);
    rows.values = points::centred(&rows.values, &centre);
    for round in 0..ROUNDS {
        monitor.check()?;
        normalize_rows(&mut rows);
        let mut next = Matrix::zeros(nodes, width);
        let mut is_timed = vec![false; nodes];
        let chunks = next.values.par_chunks_mut(CHUNK * width).zip(is_timed.par_chunks_mut(CHUNK));
        chunks.enumerate().for_each(|(chunk, (means, is_timed))| {
            let generator = &mut random::stream(seed, &[round, chunk as u64]);
            let mut context = [0; LENGTH];
            for ((node, mean), is_timed) in
                (chunk * CHUNK..).zip(means.chunks_mut(width)).zip(is_timed)
            {
                for _ in 0..CONTEXTS {
                    if !ballroom.contexts(node as u32, 1, generator, &mut context) {
                        break;
                    }
                    *is_timed = true;
                    for other in context.map(|other| rows.row(other as usize)) {
                        let share = 1.0 / (CONTEXTS * LENGTH) as f32;
                        mean.iter_mut().zip(other).for_each(|(mean, value)| *mean += share * value);
                    }
                }
            }
        });
        let timed: Vec<usize> = (0..nodes).filter(|&node| is_timed[node]).collect();
        let centre = points::mean(&next, timed.iter().copied());
        for node in timed {
            next.row_mut(node).iter_mut().zip(&centre).for_each(|(value, centre)| *value -= centre);
        }
        rows = next;
    }
    Ok(rows)
}
