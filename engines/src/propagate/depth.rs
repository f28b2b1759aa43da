//! Chooses the number of rounds by how well it predicts edges that are hidden from it.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::diffusion::diffuse;
use crate::linalg::{normalize_rows, product};
use crate::points::{self, squared_distance};
use crate::{Adjacency, Matrix, Monitor, Result, random};

/// The numbers of rounds that are tried in turn. Hidden edges go on gaining a little after the
/// vectors have begun to blur, so a step must gain clearly, and half as much as the one before.
const DEPTHS: [usize; 3] = [8, 12, 20];
/// A gain is clear at this many standard errors.
const CLEAR: f32 = 3.0;
const HIDDEN_SHARE: f64 = 0.1;
const MOST_HIDDEN: f64 = 20_000.0;
/// The false partners that each hidden edge is ranked among.
const RIVALS: usize = 16;
/// The trials run on this many random mixtures of the start's columns.
const SKETCH: usize = 48;

/// The number of rounds that suits a graph whose nodes begin at `start`.
pub(super) fn choose(
    adjacency: &Adjacency,
    start: &Matrix,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<usize> {
    let (shown, hidden) = hide_edges(adjacency, seed);
    let mut best = DEPTHS[0];
    if hidden.is_empty() || start.columns == 0 {
        return Ok(best);
    }
    let sketch = sketch(start, seed);
    let trial = |rounds| -> Result<_> {
        Ok(ranks(diffuse(&shown, &sketch, rounds, monitor)?, &hidden, seed))
    };
    let (mut best_ranks, mut last_gain) = (trial(best)?, 0.0);
    for &rounds in &DEPTHS[1..] {
        let ranks = trial(rounds)?;
        let gains = ranks.iter().zip(&best_ranks).map(|(deeper, so_far)| deeper - so_far);
        let gain: f32 = gains.clone().sum();
        let error = gains.map(|gain| gain * gain).sum::<f32>().sqrt();
        if gain <= (CLEAR * error).max(last_gain / 2.0) {
            break;
        }
        (best, best_ranks, last_gain) = (rounds, ranks, gain);
    }
    Ok(best)
}

/// The adjacency with no weight on some linked pairs, and those pairs.
fn hide_edges(adjacency: &Adjacency, seed: u64) -> (Adjacency, Vec<(u32, u32)>) {
    let share = HIDDEN_SHARE.min(2.0 * MOST_HIDDEN / adjacency.entry_count() as f64);
    let (limit, salt) = ((share * u64::MAX as f64) as u64, random::mix(seed));
    let (mut weights, mut hidden) = (Vec::with_capacity(adjacency.entry_count()), Vec::new());
    for node in 0..adjacency.node_count() as u32 {
        for (other, weight) in adjacency.edges(node) {
            let pair = u64::from(node.min(other)) << 32 | u64::from(node.max(other));
            let is_hidden = weight > 0.0 && random::mix(salt ^ pair) < limit;
            weights.push(if is_hidden { 0.0 } else { weight });
            hidden.extend((is_hidden && node < other).then_some((node, other)));
        }
    }
    (adjacency.clone().with_weights(weights), hidden)
}

/// Narrow rows with about the lengths and angles of the given ones.
fn sketch(rows: &Matrix, seed: u64) -> Matrix {
    let (mut signs, size) = (Matrix::zeros(rows.columns, SKETCH), (SKETCH as f32).sqrt().recip());
    let generator = &mut random::stream(seed, &[0, 1]);
    signs.values.fill_with(|| if generator.random() { size } else { -size });
    product(rows.view(), signs.view())
}

/// For each pair, how many of its rivals lie further from the first node than the second does.
/// Rivals are the second nodes of other pairs, so they have the same types and degrees.
fn ranks(mut vectors: Matrix, pairs: &[(u32, u32)], seed: u64) -> Vec<f32> {
    vectors.values = points::centred(&vectors.values, &points::mean(&vectors, 0..vectors.rows));
    normalize_rows(&mut vectors);
    let generator = &mut random::stream(seed, &[0, 2]);
    let rank = |&(node, partner): &(u32, u32)| {
        let distance =
            |other: u32| squared_distance(vectors.row(node as usize), vectors.row(other as usize));
        let (own, rivals) =
            (distance(partner), (0..RIVALS).filter_map(|_| pairs.choose(generator)));
        rivals.filter(|&&(_, rival)| distance(rival) > own).count() as f32
    };
    pairs.iter().map(rank).collect()
}
