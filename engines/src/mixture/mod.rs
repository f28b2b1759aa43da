//! A Dirichlet process mixture of Gaussians that finds the number of clusters by itself.
//!
//! It follows Chang and Fisher (2013) as MGTCOM uses them, to optimise and not to sample.
//! Starting from k-means, it alternates hard-assignment EM with rounds that split a cluster into
//! its two sub-clusters or merge near ones, and keeps the most probable partition that it saw.

mod belief;
mod clusters;
mod pieces;
mod prior;
mod proposals;
mod search;
mod space;

use crate::error::within;
use crate::{Error, Matrix, Monitor, Partition, Result, Unwatched, archive, points};
use prior::Component;
use search::{Search, State};
use space::Space;

/// The principal components to keep: so many for each of `k` if it is given, and fewer if points
/// are scarce.
const USUAL_AXES: usize = 32;
const AXES_PER_CLUSTER: usize = 3;
const MOST_AXES: usize = 64;
const POINTS_PER_AXIS: usize = 10;
/// Each cluster's full covariance makes wider vectors impractical without a projection.
const WIDEST_UNPROJECTED: usize = 512;

/// What clusters are expected to look like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Prior {
    /// On the 32 leading principal components, a firm belief that clusters are round and as tight
    /// as those found so far, and an α so small that each must explain up to 2% of the rest.
    /// The borders are then settled under the shape that the clusters share.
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

impl Options {
    /// Checks the options for vectors of length `width`.
    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        self.k.map_or(Ok(()), points::validate_count)?;
        within("resolution", self.resolution, 1e-6..=1e6)?;
        if self.prior == Prior::Paper && width > WIDEST_UNPROJECTED {
            return Err(Error::Input(format!(
                "the paper's mixture takes vectors of length up to {WIDEST_UNPROJECTED}, not {width}"
            )));
        }
        Ok(())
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
    points::validate(input)?;
    options.validate(input.columns)?;
    if input.rows == 0 {
        return Ok(Fit {
            partition: Partition::default(),
            model: Model::default(),
            converged: true,
        });
    }
    let space = match options.prior {
        Prior::Tuned => {
            let axes = options.k.map_or(USUAL_AXES, |k| (AXES_PER_CLUSTER * k).clamp(8, MOST_AXES));
            let axes = axes.min((input.rows / POINTS_PER_AXIS).max(2));
            Space::principal(input, axes, options.seed, monitor)?
        }
        Prior::Paper => Space::centred(input),
    };
    let points = &space.place(input, monitor)?;
    let search = Search::new(points, space.grain(), options, monitor)?;
    let State { clusters, prior, converged, .. } = search.run(start.map(|start| start.labels))?;
    let prior = &prior;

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
