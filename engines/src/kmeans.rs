//! k-means: greedy k-means++ seeding, then Lloyd's iterations, keeping the best of several tries.
//!
//! On a large input the tries see a sample, and only the winner is iterated on every point.

use rand::RngExt;
use rayon::prelude::*;

use crate::points::{self, Cheapest, squared_distance};
use crate::random::{self, Generator};
use crate::{Matrix, Monitor, Partition, Progress, Result, Unwatched, archive, partition};

const SMALLEST_SAMPLE: usize = 16_384;
const SAMPLE_PER_CLUSTER: usize = 32;

/// How to run k-means.
#[derive(Clone, Debug)]
pub struct Options {
    /// The number of clusters. There are fewer if there are fewer distinct points.
    pub k: usize,
    /// Decides the starting centres.
    pub seed: u64,
    /// How many starts to try.
    pub restarts: usize,
    /// The most iterations from each start.
    pub iterations: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { k: 20, seed: 0, restarts: 10, iterations: 100 }
    }
}

/// The clusters that k-means found.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// Each point's cluster.
    pub partition: Partition,
    /// What places other points in the same clusters.
    pub model: Model,
}

/// Fitted clusters, which place a point by its nearest centre.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Model {
    /// One row per cluster.
    pub centres: Matrix,
}

impl Model {
    /// The cluster of each row.
    pub fn assign(&self, points: &Matrix) -> Result<Vec<u32>> {
        points::validate_against(points, &self.centres)?;
        nearest(points, &self.centres, &Unwatched)
    }

    /// The model in its stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        archive::from_bytes(bytes)
    }
}

/// Clusters the rows of a matrix.
pub fn fit(points: &Matrix, options: &Options, monitor: &dyn Monitor) -> Result<Fit> {
    points::validate(points)?;
    points::validate_count(options.k)?;
    if points.rows == 0 {
        return Ok(Fit {
            partition: Partition::default(),
            model: Model { centres: points.clone() },
        });
    }
    let sample_size = SMALLEST_SAMPLE.max(options.k.saturating_mul(SAMPLE_PER_CLUSTER));
    let sample = (points.rows > sample_size).then(|| {
        let generator = &mut random::stream(options.seed, &[]);
        let rows = rand::seq::index::sample(generator, points.rows, sample_size);
        points::select(points, rows.into_iter())
    });

    let try_start = |points: &Matrix, start: usize| {
        let (done, total) = (start as u64, options.restarts.max(1) as u64);
        monitor.report(Progress { phase: "k-means", done, total, loss: None });
        let generator = &mut random::stream(options.seed, &[done]);
        let seeds = seed_centres(points, options.k, generator, monitor)?;
        Clusters::iterate(points, seeds, options.iterations, monitor)
    };
    let tried = sample.as_ref().unwrap_or(points);
    let mut best = try_start(tried, 0)?;
    for start in 1..options.restarts {
        let clusters = try_start(tried, start)?;
        if clusters.error < best.error {
            best = clusters;
        }
    }
    if sample.is_some() {
        best = Clusters::iterate(points, best.centres, options.iterations, monitor)?;
    }

    let partition = Partition::from_labels(&best.labels);
    let centres = points::select(&best.centres, partition.former_ids(&best.labels).into_iter());
    Ok(Fit { partition, model: Model { centres } })
}

struct Clusters {
    centres: Matrix,
    /// Each point's nearest centre.
    labels: Vec<u32>,
    /// The summed squared distances to them.
    error: f64,
}

impl Clusters {
    fn iterate(
        points: &Matrix,
        mut centres: Matrix,
        iterations: usize,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut labels = nearest(points, &centres, monitor)?;
        for _ in 0..iterations {
            let before = labels;
            let mut means = points::group_means(points, &before, centres.rows);
            refill(&mut means, points, &centres, &before);
            centres = means;
            labels = nearest(points, &centres, monitor)?;
            if points::is_settled(&before, &labels) {
                break;
            }
        }
        let error = error(points, &centres, &labels);
        Ok(Self { centres, labels, error })
    }
}

/// Moves the means of empty clusters onto the points that lie furthest from their centres.
fn refill(means: &mut Matrix, points: &Matrix, centres: &Matrix, labels: &[u32]) {
    let sizes = partition::sizes(labels, centres.rows);
    if !sizes.contains(&0) {
        return;
    }
    let errors = errors(points, centres, labels);
    let mut furthest: Vec<usize> = (0..points.rows).collect();
    furthest.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
    for (cluster, row) in (0..sizes.len()).filter(|&cluster| sizes[cluster] == 0).zip(furthest) {
        means.row_mut(cluster).copy_from_slice(points.row(row));
    }
}

/// The summed squared distances of the points from their centres.
pub(crate) fn error(points: &Matrix, centres: &Matrix, labels: &[u32]) -> f64 {
    errors(points, centres, labels).into_iter().map(f64::from).sum()
}

fn errors(points: &Matrix, centres: &Matrix, labels: &[u32]) -> Vec<f32> {
    let error = |row: usize| squared_distance(points.row(row), centres.row(labels[row] as usize));
    (0..points.rows).into_par_iter().with_min_len(1024).map(error).collect()
}

/// Each point's nearest centre, which minimises ‖c‖² − 2 c·x.
fn nearest(points: &Matrix, centres: &Matrix, monitor: &dyn Monitor) -> Result<Vec<u32>> {
    let width = centres.columns;
    let origin = points::mean(centres, 0..centres.rows);
    let norms: Vec<f32> =
        (0..centres.rows).map(|row| squared_distance(centres.row(row), &origin)).collect();
    let mut factors = points::centred(&centres.values, &origin);
    factors.iter_mut().for_each(|value| *value *= -2.0);
    points::map_chunks(points, monitor, |chunk| {
        let rows = chunk.len() / width;
        let products = points::products(&factors, &points::centred(chunk, &origin), width);
        let mut cheapest = Cheapest::new(rows);
        for (cluster, costs) in products.chunks_exact(rows).enumerate() {
            cheapest.offer(cluster, costs, norms[cluster]);
        }
        cheapest.labels
    })
}

/// Picks up to `k` distinct points. Each is the best of a few, drawn in proportion to their
/// squared distance from the points already picked.
fn seed_centres(
    points: &Matrix,
    k: usize,
    generator: &mut Generator,
    monitor: &dyn Monitor,
) -> Result<Matrix> {
    let trials = 2 + (k as f64).ln() as usize;
    let mut gaps = vec![f32::INFINITY; points.rows];
    let mut candidates = vec![generator.random_range(0..points.rows)];
    let mut picked = Vec::new();
    while picked.len() < k {
        monitor.check()?;
        let narrow = |&candidate: &usize| {
            let (centre, rows) =
                (points.row(candidate), points.values.chunks_exact(points.columns));
            let gaps: Vec<f32> =
                rows.zip(&gaps).map(|(row, gap)| squared_distance(row, centre).min(*gap)).collect();
            (gaps.iter().copied().map(f64::from).sum::<f64>(), candidate, gaps)
        };
        let tried = candidates.par_iter().map(narrow);
        let Some((total, best, narrowed)) = tried.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        gaps = narrowed;
        picked.push(best);
        let draw = |_| {
            let mut rest = generator.random::<f64>() * total;
            gaps.iter().position(|&gap| {
                rest -= f64::from(gap);
                rest < 0.0
            })
        };
        candidates = (0..trials).filter_map(draw).collect();
    }
    Ok(points::select(points, picked.into_iter()))
}
