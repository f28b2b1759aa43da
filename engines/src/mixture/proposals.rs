//! Splits and merges, the moves that change the number of clusters.

use rand::RngExt;
use rayon::prelude::*;

use super::clusters::Clusters;
use super::prior::{Conjugate, Moments};
use crate::points::{self, squared_distance};
use crate::random::Generator;
use crate::{Matrix, Monitor, Result};

const SMALLEST_HALF: f64 = 6.0;
const HALVING_ITERATIONS: usize = 10;
const POWER_ITERATIONS: usize = 16;
/// Each cluster is tried with this many of its nearest.
const MERGE_PARTNERS: usize = 3;

/// Proposes moves, and accepts them by their log Hastings ratio.
pub(super) struct Proposer<'a> {
    pub points: &'a Matrix,
    pub prior: &'a Conjugate,
    /// Draws the thresholds. Without it a move is accepted only if it raises the posterior.
    pub generator: Option<&'a mut Generator>,
    pub monitor: &'a dyn Monitor,
}

impl Proposer<'_> {
    /// The labels after splitting clusters into their sub-clusters, if any split is accepted.
    pub fn split(&mut self, clusters: &Clusters) -> Result<Option<Vec<u32>>> {
        let halve =
            |cluster| self.halve(clusters.groups.group(cluster), &clusters.moments[cluster]);
        let proposals: Vec<_> =
            (0..clusters.count()).into_par_iter().map(halve).collect::<Result<_>>()?;
        let (mut labels, mut count) = (clusters.labels.clone(), clusters.count());
        for (log_ratio, leaving) in proposals.into_iter().flatten() {
            if self.accepts(log_ratio) {
                leaving.iter().for_each(|&row| labels[row as usize] = count as u32);
                count += 1;
            }
        }
        Ok((count > clusters.count()).then_some(labels))
    }

    /// The labels after merging near clusters in pairs, if any merge is accepted.
    pub fn merge(&mut self, clusters: &Clusters) -> Result<Option<Vec<u32>>> {
        let (prior, moments) = (self.prior, &clusters.moments);
        let rate = |(a, b): (usize, usize)| {
            let apart = prior.score(&moments[a])? + prior.score(&moments[b])?;
            Ok((prior.score(&moments[a].union(&moments[b]))? - apart, a, b))
        };
        let mut proposals: Vec<_> =
            near_pairs(moments).into_par_iter().map(rate).collect::<Result<_>>()?;
        proposals.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut merged_into = vec![None; clusters.count()];
        for (log_ratio, a, b) in proposals {
            if merged_into[a].is_none() && merged_into[b].is_none() && self.accepts(log_ratio) {
                (merged_into[a], merged_into[b]) = (Some(a as u32), Some(a as u32));
            }
        }
        let relabel = |&label: &u32| merged_into[label as usize].unwrap_or(label);
        let has_merged = merged_into.iter().any(Option::is_some);
        Ok(has_merged.then(|| clusters.labels.iter().map(relabel).collect()))
    }

    fn accepts(&mut self, log_ratio: f64) -> bool {
        log_ratio > self.generator.as_mut().map_or(0.0, |generator| generator.random::<f64>().ln())
    }

    /// Fits two sub-clusters to a cluster. Returns the split's log ratio and one half's rows.
    fn halve(&self, rows: &[u32], moments: &Moments) -> Result<Option<(f64, Vec<u32>)>> {
        if moments.count < 2.0 * SMALLEST_HALF {
            return Ok(None);
        }
        let points = points::select(self.points, rows.iter().map(|&row| row as usize));
        let axis = widest_axis(moments, points.columns);
        let halves =
            Clusters::new(&points, two_means(&points::products(&points.values, &axis, axis.len())))
                .settle(&points, self.prior, true, HALVING_ITERATIONS, self.monitor)?;
        if halves.count() < 2 || halves.moments.iter().any(|half| half.count < SMALLEST_HALF) {
            return Ok(None);
        }
        let leaving = halves.groups.group(1).iter().map(|&row| rows[row as usize]).collect();
        Ok(Some((halves.score(self.prior)? - self.prior.score(moments)?, leaving)))
    }
}

/// The first principal component, roughly, by power iteration from the widest coordinate.
fn widest_axis(moments: &Moments, width: usize) -> Vec<f32> {
    let covariance =
        faer::Mat::from_fn(width, width, |row, column| moments.covariance(row, column));
    let widest = (0..width).max_by(|&a, &b| covariance[(a, a)].total_cmp(&covariance[(b, b)]));
    let mut axis = faer::Col::from_fn(width, |at| f64::from(Some(at) == widest));
    for _ in 0..POWER_ITERATIONS {
        let next = &covariance * &axis;
        if next.norm_l2() == 0.0 {
            break;
        }
        axis = &next / next.norm_l2();
    }
    axis.iter().map(|&value| value as f32).collect()
}

/// The best division of numbers into low and high ones, by the variance between the two.
fn two_means(values: &[f32]) -> Vec<u32> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    let count = values.len() as f64;
    let mean = sorted.iter().copied().map(f64::from).sum::<f64>() / count;
    let (mut low_sum, mut best, mut highest_low) = (0.0, 0.0, f32::INFINITY);
    for (low_count, &value) in (1..values.len()).map(|low| low as f64).zip(&sorted) {
        low_sum += f64::from(value) - mean;
        let between = low_sum * low_sum / (low_count * (count - low_count));
        if between > best {
            (best, highest_low) = (between, value);
        }
    }
    values.iter().map(|&value| u32::from(value > highest_low)).collect()
}

/// Each cluster with its nearest few, every pair once.
fn near_pairs(moments: &[Moments]) -> Vec<(usize, usize)> {
    let means: Vec<Vec<f32>> = moments.iter().map(Moments::mean).collect();
    let mut pairs = Vec::new();
    for (a, mean) in means.iter().enumerate() {
        let others = (0..means.len()).filter(|&b| b != a);
        let mut others: Vec<_> = others.map(|b| (squared_distance(mean, &means[b]), b)).collect();
        others.sort_by(|x, y| x.0.total_cmp(&y.0));
        pairs.extend(others.iter().take(MERGE_PARTNERS).map(|&(_, b)| (a.min(b), a.max(b))));
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}
