//! The exact scan: a matrix product, whose rounding is allowed for, picks the vectors to measure.

use rayon::prelude::*;

use super::search::{Metric, Search, TAME, for_each_within, sum};
use crate::linalg::{dot, vectorized};
use crate::points::products;

/// How many vectors of a width to hand to [`scan`] at a time, for them to stay in the cache.
pub fn rows_at_once(width: usize) -> usize {
    ((1 << 16) / width.max(1)).clamp(1, 512)
}

/// Shows finite vectors to searches of their width.
pub fn scan(searches: &mut [Search], ids: &[u64], vectors: &[f32]) {
    let Some(width) = vectors.len().checked_div(ids.len()) else { return };
    let directions: Vec<&[f32]> = searches.iter().map(|search| &search.direction[..]).collect();
    let mut costs = products(&directions.concat(), vectors, width);
    let rounding = (width + 8) as f32 * f32::EPSILON;
    vectorized!(|simd| {
        let mut lengths = vec![0.0; ids.len()];
        for (length, vector) in lengths.iter_mut().zip(vectors.chunks_exact(width)) {
            *length = dot(simd, vector, vector).sqrt();
            if !TAME.contains(&f64::from(*length)) && sum(vector, vector, |a, b| a * b) > 0.0 {
                *length = f32::NAN;
            }
        }
        for (search, costs) in searches.iter_mut().zip(costs.chunks_exact_mut(ids.len())) {
            let (own, pairs) = (search.length, costs.iter_mut().zip(&lengths));
            match search.metric {
                Metric::Cosine => pairs.for_each(|(product, length)| {
                    *product = 2.0 - 4.0 * rounding - 2.0 * *product / length;
                }),
                Metric::Dot => pairs.for_each(|(product, length)| {
                    *product = -own * (*product + rounding * length);
                }),
                Metric::Euclidean => pairs.for_each(|(product, length)| {
                    let squares = (own * own + length * length) * (1.0 - 2.0 * rounding);
                    *product = squares - 2.0 * own * *product;
                }),
            }
            for_each_within(
                costs,
                search.limit(),
                #[inline(always)]
                |at| {
                    search.offer(ids[at], &vectors[at * width..][..width]);
                    search.limit()
                },
            );
        }
    });
}

/// Does the `parts` of a scan on as many threads. The outcome is that of doing them in order.
pub fn divide<'a, E: Send>(
    searches: &mut [Search<'a>],
    parts: usize,
    work: impl Fn(usize, &mut [Search<'a>]) -> Result<(), E> + Sync,
) -> Result<(), E> {
    if parts == 1 {
        return work(0, searches);
    }
    let fork = |part| {
        let mut forks: Vec<_> = searches.iter().map(Search::fork).collect();
        work(part, &mut forks).map(|()| forks)
    };
    for forks in (0..parts).into_par_iter().map(fork).collect::<Vec<_>>() {
        searches.iter_mut().zip(forks?).for_each(|(search, fork)| search.join(fork));
    }
    Ok(())
}
