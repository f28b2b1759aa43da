//! A Dirichlet process mixture of Gaussians that finds the number of clusters by itself.
//!
//! It follows Chang and Fisher (2013) as MGTCOM uses them, to optimise and not to sample.
//! Starting from k-means, it alternates hard-assignment EM with rounds that split a cluster into
//! its two sub-clusters or merge near ones, and keeps the most probable partition that it saw.

mod clusters;
mod prior;
mod proposals;
mod space;

use faer::Mat;

use crate::error::within;
use crate::{Error, Matrix, Monitor, Partition, Progress, Result, Unwatched};
use crate::{archive, kmeans, points, random};
use clusters::Clusters;
use prior::{Component, Conjugate, Moments};
use proposals::Proposer;
use space::Space;

/// The most EM iterations between two rounds of splits or merges.
const ITERATIONS_PER_ROUND: usize = 10;
/// The search ends after this many rounds in a row that find nothing more probable.
const PATIENCE: usize = 3;
const MOST_STARTING_CLUSTERS: usize = 100;
/// The principal components to keep: more if `k` is larger, fewer if points are scarce.
const USUAL_AXES: usize = 16;
const MOST_AXES: usize = 64;
const POINTS_PER_AXIS: usize = 10;
/// Each cluster's full covariance makes wider vectors impractical without a projection.
const WIDEST_UNPROJECTED: usize = 512;

/// What clusters are expected to look like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Prior {
    /// On the 16 leading principal components, a firm belief that a cluster has half the
    /// variance of all points: ν₀ = d + 50 and Ψ₀ = ν₀ diag(variances)/2, with ν₀ lower for
    /// few points or components, and Ψ₀ lower along axes where k-means finds far tighter ones.
    #[default]
    Tuned,
    /// MGTCOM's, on all coordinates: ν₀ = d + 1 and Ψ₀ = 0.05 × the covariance of all points.
    /// Moves are accepted at random, by their Hastings ratio.
    Paper,
}

/// How to fit a mixture.
#[derive(Clone, Debug)]
pub struct Options {
    /// The number of clusters, if it is known. There are fewer if there are fewer distinct points.
    pub k: Option<usize>,
    /// Higher values give more clusters, unless `k` is given.
    pub resolution: f64,
    /// What clusters are expected to look like.
    pub prior: Prior,
    /// Decides the starting clusters.
    pub seed: u64,
    /// The most rounds of splits or merges.
    pub iterations: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { k: None, resolution: 1.0, prior: Prior::Tuned, seed: 0, iterations: 100 }
    }
}

/// The clusters that the mixture found.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// Each point's cluster.
    pub partition: Partition,
    /// What places other points in the same clusters.
    pub model: Model,
    /// False if the search used up its iterations.
    pub converged: bool,
}

/// A fitted mixture, which places a point in its most probable cluster.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Model {
    space: Space,
    components: Vec<Component>,
    means: Matrix,
}

impl Model {
    /// The cluster of each row.
    pub fn assign(&self, points: &Matrix) -> Result<Vec<u32>> {
        points::validate_against(points, &self.means)?;
        if points.rows == 0 {
            return Ok(Vec::new());
        }
        clusters::assign(&self.space.place(points, &Unwatched)?, &self.components, &Unwatched)
    }

    /// The mean of each cluster's points, in their own coordinates.
    pub fn means(&self) -> &Matrix {
        &self.means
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
    fit_from(points, None, options, monitor)
}

/// Clusters the rows again, starting from `labels`: those of an earlier fit, or those that its
/// model assigns. It starts afresh if they have a different number of clusters than a given `k`.
pub fn resume(
    points: &Matrix,
    labels: &[u32],
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Fit> {
    if labels.len() != points.rows {
        return Err(Error::Input(format!("expected a cluster for {} vectors", points.rows)));
    }
    let start = Partition::from_labels(labels);
    let is_usable = options.k.is_none_or(|k| k == start.count);
    fit_from(points, is_usable.then_some(start), options, monitor)
}

fn fit_from(
    input: &Matrix,
    start: Option<Partition>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Fit> {
    validate(input, options)?;
    if input.rows == 0 {
        return Ok(Fit {
            partition: Partition::default(),
            model: Model::default(),
            converged: true,
        });
    }
    let space = match options.prior {
        Prior::Tuned => {
            let axes = options.k.unwrap_or(0).clamp(USUAL_AXES, MOST_AXES);
            let axes = axes.min((input.rows / POINTS_PER_AXIS).max(2));
            Space::principal(input, axes, options.seed, monitor)?
        }
        Prior::Paper => Space::centred(input),
    };
    let points = &space.place(input, monitor)?;
    let k_means = |k, restarts| {
        let options = kmeans::Options { k, restarts, seed: options.seed, ..Default::default() };
        kmeans::fit(points, &options, monitor).map(|fit| fit.partition)
    };
    let rough = match options.prior {
        Prior::Tuned => k_means(points.rows.isqrt().min(MOST_STARTING_CLUSTERS), 1)?,
        Prior::Paper => k_means(2, 1)?,
    };
    let prior = &conjugate(points, &rough, options);

    let search = |labels| search(Clusters::new(points, labels), points, prior, options, monitor);
    let Searched { clusters, converged, .. } = match (start, options.k, options.prior) {
        (Some(start), ..) => search(start.labels)?,
        (None, Some(k), _) => search(k_means(k, kmeans::Options::default().restarts)?.labels)?,
        (None, None, Prior::Paper) => search(rough.labels)?,
        // No single split pays on clusters that lie evenly, as on a grid, and no single merge
        // on the many pieces of one round cluster. So the count is approached from both sides.
        (None, None, Prior::Tuned) => {
            let (from_many, from_one) = (search(rough.labels)?, search(vec![0; points.rows])?);
            if from_many.score > from_one.score { from_many } else { from_one }
        }
    };

    // The model has the last word, so that it places these points as the partition does.
    let components = clusters.components(prior)?;
    let mut labels = clusters::assign(points, &components, monitor)?;
    if options.k.is_some() && Partition::from_labels(&labels).count < clusters.count() {
        labels = clusters.labels;
    }
    let partition = Partition::from_labels(&labels);
    let components =
        partition.former_ids(&labels).into_iter().map(|id| components[id].clone()).collect();
    let means = points::group_means(input, &partition.labels, partition.count);
    Ok(Fit { partition, model: Model { space, components, means }, converged })
}

/// The most probable clusters that a search came by.
struct Searched {
    clusters: Clusters,
    score: f64,
    converged: bool,
}

/// Settles the clusters and then, unless `k` is given, splits and merges while that leads anywhere.
fn search(
    clusters: Clusters,
    points: &Matrix,
    prior: &Conjugate,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Searched> {
    let keep_all = options.k.is_some();
    let mut clusters = clusters.settle(points, prior, keep_all, ITERATIONS_PER_ROUND, monitor)?;
    if keep_all {
        return Ok(Searched { score: clusters.score(prior)?, clusters, converged: true });
    }
    let generator = (options.prior == Prior::Paper).then(|| random::stream(options.seed, &[0, 0]));
    let mut proposer = Proposer { points, prior, generator, monitor };
    let (mut best, mut best_score) = (clusters.labels.clone(), clusters.score(prior)?);
    let (mut stalled, mut converged) = (0, false);
    for round in 0..options.iterations {
        let (done, total) = (round as u64, options.iterations as u64);
        monitor.report(Progress { phase: "mixture", done, total, loss: None });
        let mut moves = [Proposer::merge, Proposer::split];
        moves.rotate_left(round % 2);
        let mut accepted =
            moves.iter().filter_map(|propose| propose(&mut proposer, &clusters).transpose());
        let Some(labels) = accepted.next().transpose()? else {
            converged = true;
            break;
        };
        let proposed = Clusters::new(points, labels);
        clusters = proposed.settle(points, prior, false, ITERATIONS_PER_ROUND, monitor)?;
        let score = clusters.score(prior)?;
        stalled += 1;
        if score > best_score {
            (best, best_score, stalled) = (clusters.labels.clone(), score, 0);
        }
        if stalled == PATIENCE {
            converged = true;
            break;
        }
    }
    Ok(Searched { clusters: Clusters::new(points, best), score: best_score, converged })
}

/// The prior for these points, of which `rough` is a division by k-means.
fn conjugate(points: &Matrix, rough: &Partition, options: &Options) -> Conjugate {
    let (width, all) = (points.columns, Moments::of(points, 0..points.rows as u32));
    let variance: f64 = (0..width).map(|at| all.covariance(at, at)).sum();
    // Keeps Ψ₀ invertible where the points do not vary.
    let floor = if variance > 0.0 { 1e-6 * variance / width as f64 } else { 1.0 };
    let (freedom, scatter) = match options.prior {
        Prior::Tuned => {
            // The belief weighs as much as this many points.
            let strength = (points.rows as f64 / 5.0).min(3.0 * width as f64 + 2.0).min(50.0);
            let freedom = width as f64 + strength;
            // Clusters far tighter than believed would each cost so much that they would merge.
            let means = points::group_means(points, &rough.labels, rough.count);
            let within = kmeans::error(points, &means, &rough.labels) / points.values.len() as f64;
            let believed = |axis| {
                let half = 0.5 * all.covariance(axis, axis);
                floor + if half > 10.0 * within { 2.0 * within } else { half }
            };
            let entry = |row, column| if row == column { freedom * believed(row) } else { 0.0 };
            (freedom, Mat::from_fn(width, width, entry))
        }
        Prior::Paper => {
            let entry =
                |row, column| 0.05 * all.covariance(row, column) + floor * f64::from(row == column);
            (width as f64 + 1.0, Mat::from_fn(width, width, entry))
        }
    };
    Conjugate {
        concentration: 10.0,
        mean_strength: 1.0,
        freedom,
        scatter,
        // The count is so sensitive to this weight that the root makes a handier scale.
        fit_weight: if options.k.is_some() { 1.0 } else { options.resolution.sqrt() },
    }
}

fn validate(points: &Matrix, options: &Options) -> Result<()> {
    points::validate(points)?;
    options.k.map_or(Ok(()), points::validate_count)?;
    within("resolution", options.resolution, 1e-6..=1e6)?;
    if options.prior == Prior::Paper && points.columns > WIDEST_UNPROJECTED {
        return Err(Error::Input(format!(
            "the paper's mixture takes vectors of length up to {WIDEST_UNPROJECTED}, not {}",
            points.columns
        )));
    }
    Ok(())
}
