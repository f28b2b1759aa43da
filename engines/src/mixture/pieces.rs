//! Rejoins the pieces of long clusters.
//!
//! A belief in round clusters cuts a long cloud into round pieces, most of all in few dimensions.
//! Such pieces touch, while the clouds lie far apart. Diffuse clusters touch as well, but there
//! nothing lies far apart, and they are left as they are.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::clusters::Clusters;
use super::prior::Moments;

/// Two clusters touch if their separation is below this share of the median pair's,
const TOUCHING: f64 = 0.15;
/// and below this.
const MOST_TOUCHING: f64 = 0.35;
/// What is left must lie apart by this share of the median.
const APART: f64 = 0.4;
/// Every pair is measured, so more clusters than this are left as they are.
const MOST_PIECES: usize = 128;
/// This share of the mean variance is added to each direction's.
const RIDGE: f64 = 1e-3;

/// The points' labels with the pieces joined.
pub(super) fn rejoin(clusters: Clusters, resolution: f64) -> Vec<u32> {
    let Clusters { labels, mut moments, .. } = clusters;
    if moments.len() > MOST_PIECES {
        return labels;
    }
    let pairs = (0..moments.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let mut pairs: Vec<_> =
        pairs.map(|(a, b)| (separation(&moments[a], &moments[b]), a, b)).collect();
    let mut joined: Vec<usize> = (0..moments.len()).collect();
    let mut median = None;
    while !pairs.is_empty() {
        pairs.sort_by(|x, y| x.0.total_cmp(&y.0));
        let (median, (least, gone, kept)) =
            (*median.get_or_insert(pairs[pairs.len() / 2].0), pairs[0]);
        if least > (TOUCHING * median).min(MOST_TOUCHING) / resolution {
            let is_clear = least >= APART * median;
            let join = |label: u32| if is_clear { joined[label as usize] as u32 } else { label };
            return labels.into_iter().map(join).collect();
        }
        moments[kept] = moments[kept].union(&moments[gone]);
        joined.iter_mut().filter(|it| **it == gone).for_each(|it| *it = kept);
        pairs.retain(|&(_, a, b)| a != gone && b != gone);
        for (value, a, b) in pairs.iter_mut().filter(|pair| pair.1 == kept || pair.2 == kept) {
            *value = separation(&moments[*a], &moments[*b]);
        }
    }
    labels
}

/// What a point gains, in nats, from two Gaussians of one covariance in place of one Gaussian, less
/// the cost of saying which is its own. The halves of a Gaussian have −0.19, whatever its shape,
/// and those of an evenly filled box have 0.
fn separation(a: &Moments, b: &Moments) -> f64 {
    let (share, means) = (a.count / (a.count + b.count), [a.mean(), b.mean()]);
    let (rest, width) = (1.0 - share, means[0].len());
    let ridge = RIDGE * (a.spread() + b.spread()) / (a.count + b.count) / width as f64;
    let within = Mat::from_fn(width, width, |row, column| {
        let pooled = share * a.covariance(row, column) + rest * b.covariance(row, column);
        pooled + ridge * f64::from(row == column)
    });
    // Clusters that do not vary are as far apart as can be.
    let Ok(factor) = within.llt(Side::Lower) else { return f64::INFINITY };
    let step = Col::from_fn(width, |at| f64::from(means[0][at] - means[1][at]));
    let squared_distance: f64 = step.transpose() * factor.solve(&step);
    (share * rest * squared_distance).ln_1p() / 2.0 + share * share.ln() + rest * rest.ln()
}
