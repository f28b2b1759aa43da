//! Finds how far a search must reach, from the exact neighbours of a sample of the vectors.

use super::Vectors;
use super::codes::padded;
use super::index::{Summary, Word};
use super::probe::centre_distances;
use super::scan::{divide, rows_at_once, scan};
use super::search::{Metric, Search};
use crate::linalg::vectorized;
use crate::{Error, Monitor};

pub(super) const QUERIES: usize = 256;
const NEIGHBOURS: usize = 10;
/// The share of the sample's neighbours that must be within reach.
const RECALL: f64 = 0.985;
/// Over the root of the width, this is the least reach. Where the data falls into clean clusters
/// its own vectors need none, but a query from between them does.
const LEAST_REACH: f32 = 1.0;

/// How the vectors have been divided.
pub(super) struct Shape<'a> {
    pub centres: &'a [Word],
    pub summaries: &'a [Summary],
    /// The partition of each vector.
    pub of: &'a [u32],
}

/// The reach for each metric. `tests` are the positions of the vectors to use as queries.
pub(super) fn reach<E: From<Error> + Send>(
    vectors: &Vectors<E>,
    tests: &[usize],
    shape: &Shape,
    [least, greatest]: [f32; 2],
    monitor: &dyn Monitor,
) -> Result<[f32; 3], E> {
    let Vectors { width, rows, read } = *vectors;
    let queries = read(&tests.iter().map(|&at| rows[at]).collect::<Vec<_>>())?;
    // Among vectors of one length, the metrics agree.
    let metrics = &Metric::NAMES[..if greatest <= least * 1.00001 { 1 } else { 3 }];
    let mut searches = Vec::new();
    for (query, &at) in queries.chunks_exact(width).zip(tests) {
        let search = |&(_, metric): &_| Search::new(query, metric, NEIGHBOURS, Some(at as u64));
        searches.extend(metrics.iter().map(search).filter(|search| !search.length.is_nan()));
    }
    let parts = if searches.is_empty() { 0 } else { rayon::current_num_threads() };
    divide(&mut searches, parts, |part, searches| {
        let chunk = rows_at_once(width);
        for (at, rows) in rows.chunks(chunk).enumerate().skip(part).step_by(parts) {
            monitor.check()?;
            let ids: Vec<u64> = ((at * chunk) as u64..).take(rows.len()).collect();
            let values = read(rows)?;
            searches.chunks_mut(128).for_each(|searches| scan(searches, &ids, &values));
        }
        Ok::<(), E>(())
    })?;

    Ok(std::array::from_fn(|at| {
        let (_, metric) = metrics[at.min(metrics.len() - 1)];
        let searches = searches.iter().filter(|search| search.metric == metric);
        let mut needed: Vec<f32> = searches.flat_map(|search| shape.needed(search)).collect();
        needed.sort_unstable_by(f32::total_cmp);
        let enough = needed.get((needed.len() as f64 * RECALL) as usize);
        enough.map_or(1.0, |enough| enough.max(LEAST_REACH / (width as f32).sqrt()))
    }))
}

impl Shape<'_> {
    /// For each neighbour, the reach that would find it even if it were the last one wanted.
    fn needed(&self, search: &Search) -> Vec<f32> {
        let mut direction = search.direction.clone();
        direction.resize(padded(direction.len()), 0.0);
        let count = self.summaries.len();
        let distances = vectorized!(|_| centre_distances(&direction, self.centres, count));
        let nearest = distances.iter().copied().fold(f32::INFINITY, f32::min);
        let needed = |(id, cost): (u64, f32)| {
            let number = self.of[id as usize] as usize;
            let radius = search.radius(cost, self.summaries[number].lengths);
            let reach = (distances[number] - nearest) / (radius * distances[number].sqrt());
            // No boundary is nearer than a quarter of the estimate, so a reach of 4 misses nothing.
            if reach.is_nan() { 0.0 } else { reach.min(4.0) }
        };
        search.costs().map(needed).collect()
    }
}
