//! The weight of inertia when the user names none.
//!
//! Inertia pulls two nodes together by the product of their centred attributes over the mean
//! square. With one column, that varies by 1 from pair to pair, which is the size of modularity's
//! push. With d independent columns it varies by only 1/√d, so thousands of words count for almost
//! nothing. The weight restores a spread of 1, whatever the number of columns and their overlap.

use rand::RngExt;

use super::inertia::Attributed;
use crate::features::Features;
use crate::random;

/// All pairs among this many nodes give the spread to within a few percent.
const SAMPLE: usize = 256;

pub(super) fn natural_weight(attributes: &Features) -> f64 {
    let mut nodes: Vec<usize> =
        (0..attributes.present.len()).filter(|&node| attributes.present[node]).collect();
    let (count, generator) = (nodes.len(), &mut random::stream(0, &[]));
    let objective = Attributed::new(attributes, 1.0, 0.0, 1.0);
    let mut draw = |at| {
        nodes.swap(at, generator.random_range(at..count));
        objective.row_sums(attributes.values.row(nodes[at]))
    };
    let sample: Vec<_> = (0..count.min(SAMPLE)).map(&mut draw).collect();

    let (mut squares, mut pairs) = (0.0, 0.0);
    for (at, first) in sample.iter().enumerate() {
        for second in &sample[..at] {
            squares += objective.similarity(first, second).powi(2);
            pairs += 1.0;
        }
    }
    if squares == 0.0 {
        return 1.0;
    }
    (pairs / squares).min(attributes.values.columns as f64).max(1.0).sqrt()
}
