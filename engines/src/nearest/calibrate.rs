//! Finds how far a search must reach, from the exact neighbours of a sample of the vectors.

use super::Vectors;
use super::codes::padded;
use super::index::{Summary, Word};
use super::reach::{centre_distances, least, reach_between};
use super::scan::{divide, rows_at_once, scan};
use super::search::{Metric, Search};
use crate::linalg::vectorized;
use crate::{Error, Matrix, Monitor};

pub(super) const QUERIES: usize = 400;
const NEIGHBOURS: usize = 10;
/// The share of the sample's neighbours that must be within reach.
const RECALL: f64 = 0.975;
/// Over the root of the width, this is the least reach. Where the data falls into clean clusters
/// its own vectors need none, but a query from between them does.
const LEAST_REACH: f32 = 1.0;
/// What measuring a centre and opening a partition take, in vectors read.
const CENTRE_WORK: usize = 4;
const PARTITION_WORK: usize = 100;

/// How the vectors have been divided.
pub(super) struct Shape {
    pub centres: Vec<Word>,
    pub summaries: Vec<Summary>,
    /// The partition of each vector.
    pub of: Vec<u32>,
}

/// What searching a shape takes.
pub(super) struct Trial {
    /// For each metric.
    pub reach: [f32; 3],
    /// By an average search for cosines.
    pub vectors_read: usize,
    /// The same, with the rest of its work.
    pub work: usize,
}

/// Finished searches for some of the vectors, whose ids are positions.
pub(super) struct Truth<'a> {
    searches: Vec<Search<'a>>,
    width: usize,
}

impl<'a> Truth<'a> {
    /// The queries come with their positions. All lengths lie from `least` to `greatest`.
    pub fn new<E: From<Error> + Send>(
        vectors: &Vectors<E>,
        (positions, queries): (&[usize], &'a Matrix),
        [least, greatest]: [f32; 2],
        monitor: &dyn Monitor,
    ) -> Result<Self, E> {
        let Vectors { width, rows, read } = *vectors;
        // Among vectors of one length, the metrics agree.
        let metrics = &Metric::NAMES[..if greatest <= least * 1.00001 { 1 } else { 3 }];
        let mut searches = Vec::new();
        for (query, &at) in queries.values.chunks_exact(width).zip(positions) {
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
        Ok(Self { searches, width })
    }

    pub fn try_out(&self, shape: &Shape) -> Trial {
        let views = |metric| {
            let searches = self.searches.iter().filter(move |search| search.metric == metric);
            searches.map(|search| View::new(search, shape))
        };
        let enough = |metric| {
            // Each neighbour must be within reach even if it is the last one wanted.
            let mut needed = Vec::new();
            for view in views(metric) {
                let reach = |(id, cost)| view.reach(shape.of[id as usize] as usize, cost);
                // No boundary is nearer than a quarter of the estimate, so 4 misses nothing.
                needed.extend(view.search.costs().map(|it| reach(it).min(4.0)));
            }
            needed.sort_unstable_by(f32::total_cmp);
            let enough = needed.get((needed.len() as f64 * RECALL) as usize)?;
            Some(enough.max(LEAST_REACH / (self.width as f32).sqrt()))
        };
        let cosine = enough(Metric::Cosine).unwrap_or(1.0);
        let [dot, euclidean] =
            [Metric::Dot, Metric::Euclidean].map(|it| enough(it).unwrap_or(cosine));

        let (mut searches, mut opened, mut read) = (0, 0, 0);
        for view in views(Metric::Cosine) {
            searches += 1;
            for (number, summary) in shape.summaries.iter().enumerate() {
                if view.reach(number, view.search.limit()) <= cosine {
                    (opened, read) = (opened + 1, read + summary.count);
                }
            }
        }
        let (opened, vectors_read) = (opened / searches.max(1), read / searches.max(1));
        let work = vectors_read + PARTITION_WORK * opened + CENTRE_WORK * shape.summaries.len();
        Trial { reach: [cosine, dot, euclidean], vectors_read, work }
    }
}

/// The partitions as one search sees them.
struct View<'a> {
    search: &'a Search<'a>,
    summaries: &'a [Summary],
    distances: Vec<f32>,
    nearest: usize,
}

impl<'a> View<'a> {
    fn new(search: &'a Search, Shape { centres, summaries, .. }: &'a Shape) -> Self {
        let mut direction = search.direction.clone();
        direction.resize(padded(direction.len()), 0.0);
        let distances =
            vectorized!(|simd| centre_distances(simd, &direction, centres, summaries.len()));
        Self { search, summaries, nearest: least(&distances).unwrap_or(0), distances }
    }

    /// The reach that has a partition read, when nothing may cost more than `limit`.
    fn reach(&self, partition: usize, limit: f32) -> f32 {
        let place =
            |at: usize| (self.distances[at], self.search.radius(limit, self.summaries[at].lengths));
        reach_between(place(self.nearest), place(partition))
    }
}
