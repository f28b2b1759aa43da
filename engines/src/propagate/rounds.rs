//! Chooses the number of rounds by how well each predicts hidden edges.

use rand::seq::SliceRandom;

use super::{Options, Smoother, Start, project};
use crate::features::Features;
use crate::linalg::{dot, normalize_rows, principal_components, vectorized};
use crate::{Adjacency, Matrix, Monitor, Result, random};

/// Never 0: it takes a round to give a vector to a node that has no features.
const CANDIDATES: [usize; 10] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32];
/// Fewer hidden edges than the first decide nothing, and more than the second add nothing.
const HIDDEN_EDGES: (usize, usize) = (30, 20_000);
const ROUNDS_OF_A_TINY_GRAPH: usize = 2;

pub(super) fn choose(
    adjacency: &Adjacency,
    features: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<usize> {
    let (rest, hidden) = hide_edges(adjacency, options.seed);
    if hidden.len() < HIDDEN_EDGES.0 {
        return Ok(ROUNDS_OF_A_TINY_GRAPH);
    }
    let smoother = Smoother::new(&rest, 0.0);
    let (_, mut vectors) = Start::fit(&rest, features, options.dim, options.seed, monitor)?;
    let (mut best_rounds, mut best_score) = (0, f64::MIN);
    for rounds in CANDIDATES {
        vectors = smoother.repeat(vectors, rounds - best_rounds, monitor)?;
        let score = separation(&vectors, &hidden, options.dim)?;
        if score <= best_score {
            break;
        }
        (best_rounds, best_score) = (rounds, score);
    }
    Ok(best_rounds)
}

/// The graph without a tenth of its linked pairs, and those pairs in a random order.
fn hide_edges(adjacency: &Adjacency, seed: u64) -> (Adjacency, Vec<[u32; 2]>) {
    let one_in = (adjacency.entry_count() / 2 / HIDDEN_EDGES.1).max(10) as u64;
    let (mut offsets, mut neighbours, mut weights) = (vec![0], Vec::new(), Vec::new());
    let (mut hidden, salt) = (Vec::new(), random::mix(seed));
    for node in 0..adjacency.node_count() as u32 {
        for (other, weight) in adjacency.edges(node) {
            let pair = u64::from(node.min(other)) << 32 | u64::from(node.max(other));
            if !random::mix(salt ^ pair).is_multiple_of(one_in) {
                neighbours.push(other);
                weights.extend(adjacency.is_weighted().then_some(weight));
            } else if node < other && weight > 0.0 {
                hidden.push([node, other]);
            }
        }
        offsets.push(neighbours.len());
    }
    hidden.shuffle(&mut random::stream(seed, &[]));
    (Adjacency::from_parts(offsets, neighbours, weights, Vec::new()), hidden)
}

/// The chance that the ends of a hidden edge are closer than the ends of two different ones.
///
/// The false pairs have the degrees of the true ones, so nothing is gained by finding the hubs.
fn separation(vectors: &Matrix, hidden: &[[u32; 2]], dim: usize) -> Result<f64> {
    const FALSE_PER_TRUE: usize = 8;
    let values = hidden.iter().flatten().flat_map(|&end| vectors.row(end as usize));
    let values = values.copied().collect();
    let mut ends = Matrix { rows: 2 * hidden.len(), columns: vectors.columns, values };
    normalize_rows(&mut ends);
    let ends = project(&principal_components(&ends, dim)?, &ends, dim);
    let cosine = |edge: usize, shift: usize| {
        let other = (edge + shift) % hidden.len();
        vectorized!(|simd| dot(simd, ends.row(2 * edge), ends.row(2 * other + 1)))
    };
    let with_shift = |shift| (0..hidden.len()).map(move |edge| cosine(edge, shift));
    let mut false_pairs: Vec<f32> = (1..=FALSE_PER_TRUE).flat_map(with_shift).collect();
    false_pairs.sort_unstable_by(f32::total_cmp);
    let beaten = with_shift(0).map(|cosine| false_pairs.partition_point(|&other| other < cosine));
    Ok(beaten.sum::<usize>() as f64 / (hidden.len() * false_pairs.len()) as f64)
}
