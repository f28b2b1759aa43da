//! The two priors, as they follow from the points.

use faer::Mat;

use super::clusters::Clusters;
use super::prior::{Conjugate, Moments};
use super::{Options, Prior};

/// The tuned belief in clusters of one shape and size weighs this many times as much as all points.
const FIRMNESS: f64 = 3.0;
/// How much of a shared shape is the pooled covariance. The rest is round.
const POOLED: f64 = 0.75;

/// The shape that the tuned prior expects of every cluster.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// This decides the count, as it favours the cuts across which the points vary most.
    Round,
    /// Mostly that of the clusters' pooled covariance. This places the borders better.
    Shared,
}

/// What the tuned prior takes as given.
#[derive(Clone, Copy)]
pub(super) struct Belief {
    /// The share of the variance within clusters that a further cluster must take off.
    ///
    /// Real clusters are not Gaussian, so with a fixed α more points always buy more clusters. This
    /// price grows with the points, as the gain does, so the count depends on their shape alone.
    pub price: f64,
    pub shape: Shape,
    /// The least mean squared distance of a cluster's points from its centre.
    pub grain: f64,
}

/// The prior for points that are divided into these clusters.
pub(super) fn conjugate(
    clusters: &Clusters,
    width: usize,
    Belief { price, shape, grain }: Belief,
    options: &Options,
) -> Conjugate {
    let all = clusters.moments[1..].iter().fold(clusters.moments[0].clone(), |a, b| a.union(b));
    let entries = all.count * width as f64;
    let variance = all.spread() / entries;
    // Keeps Ψ₀ invertible where the points do not vary.
    let floor = if variance > 0.0 { 1e-6 * variance } else { 1.0 };
    // The count is so sensitive to this weight that the root makes a handier scale.
    let fit_weight = if options.k.is_some() { 1.0 } else { options.resolution.sqrt() };
    match options.prior {
        Prior::Tuned => {
            let spread: f64 = clusters.moments.iter().map(Moments::spread).sum();
            let spare = (all.count - clusters.count() as f64).max(1.0);
            let within = floor + (spread / spare).max(grain) / width as f64;
            let freedom = width as f64 + FIRMNESS * all.count;
            let shared = |row, column| {
                let pooled =
                    clusters.moments.iter().map(|it| it.count * it.covariance(row, column));
                let round = (1.0 - POOLED) * within * f64::from(row == column);
                freedom * (POOLED * (pooled.sum::<f64>() / spare) + round)
            };
            Conjugate {
                log_concentration: -price * entries / 2.0 / fit_weight,
                mean_strength: within / (floor + variance),
                freedom,
                scatter: match shape {
                    Shape::Round => Mat::<f64>::identity(width, width) * (freedom * within),
                    Shape::Shared => Mat::from_fn(width, width, shared),
                },
                fit_weight,
            }
        }
        Prior::Paper => {
            let entry =
                |row, column| 0.05 * all.covariance(row, column) + floor * f64::from(row == column);
            Conjugate {
                log_concentration: 10f64.ln(),
                mean_strength: 1.0,
                freedom: width as f64 + 1.0,
                scatter: Mat::from_fn(width, width, entry),
                fit_weight,
            }
        }
    }
}
