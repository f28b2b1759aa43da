//! The search for the most probable partition.

use super::belief::{self, Belief, Shape};
use super::clusters::{self, Clusters};
use super::prior::Conjugate;
use super::proposals::Proposer;
use super::{Options, Prior, pieces};
use crate::{Matrix, Monitor, Progress, Result, kmeans, points, random};

/// The most EM iterations between two rounds of splits or merges.
const ITERATIONS_PER_ROUND: usize = 10;
/// The search ends after this many rounds in a row that find nothing more probable.
const PATIENCE: usize = 3;
/// A given count gets more tries of k-means than usual: up to the first number, while
/// tries × points × count stay under the second.
const CHEAP_RESTARTS: (usize, usize) = (50, 1_000_000);
const MOST_STARTING_CLUSTERS: usize = 100;
/// The tuned prior's count does not depend on the number of points, so this many decide it.
const SAMPLE: usize = 10_000;

/// The bounds of a further cluster's price, as a share of the variance within clusters.
const PRICES: (f64, f64) = (0.002, 0.02);
/// Between them, it is this share of the best gain per cluster that any of the trial counts offers.
/// Two is not tried: one strong cut would set a price that no other could pay.
const SHARE_OF_GAIN: f64 = 0.5;
const TRIAL_COUNTS: [usize; 4] = [4, 8, 16, 32];

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    points: &'a Matrix,
    options: &'a Options,
    belief: Belief,
    monitor: &'a dyn Monitor,
}

/// Clusters with the prior that goes with them.
pub(super) struct State {
    pub clusters: Clusters,
    pub prior: Conjugate,
    score: f64,
    pub converged: bool,
}

impl State {
    fn or_better(self, other: Self) -> Self {
        if other.score > self.score { other } else { self }
    }
}

impl<'a> Search<'a> {
    pub fn new(
        points: &'a Matrix,
        grain: f64,
        options: &'a Options,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let belief = Belief { price: 0.0, shape: Shape::Round, grain };
        let mut search = Self { points, options, belief, monitor };
        if options.prior == Prior::Tuned && options.k.is_none() {
            let (sample, options) = (search.sample(), &Options { resolution: 1.0, ..*options });
            let points = sample.as_ref().unwrap_or(points);
            search.belief.price = Search { points, options, ..search }.fair_price()?;
        }
        Ok(search)
    }

    /// A price that these points can pay, found while clusters are free.
    ///
    /// Among diffuse points even the clearest cluster gains little, so a fixed price would leave
    /// them all in one. A round cloud still stays whole: no cut of it gains as much as it costs to
    /// say which side each point is on.
    fn fair_price(&self) -> Result<f64> {
        let (&Matrix { rows, columns, .. }, (lowest, highest)) = (self.points, PRICES);
        let undivided = self.rate(Clusters::new(self.points, vec![0; rows]))?.score;
        let mut price = 0.0f64;
        for count in TRIAL_COUNTS.into_iter().take_while(|count| 4 * count <= rows) {
            let State { clusters, score, .. } = self.settle(self.k_means(count, 1)?)?;
            let entries = rows * columns * (clusters.count() - 1).max(1);
            price = price.max(SHARE_OF_GAIN * 2.0 * (score - undivided) / entries as f64);
            if price >= highest {
                break;
            }
        }
        Ok(if price > 0.0 { price.clamp(lowest, highest) } else { highest })
    }

    /// Some of the points, if there are more than it takes to decide the count.
    fn sample(&self) -> Option<Matrix> {
        (self.points.rows > SAMPLE).then(|| {
            let generator = &mut random::stream(self.options.seed, &[1, 0]);
            let chosen = rand::seq::index::sample(generator, self.points.rows, SAMPLE);
            points::select(self.points, chosen.into_iter())
        })
    }

    /// The most probable clusters, from some labels or from nothing.
    pub fn run(&self, start: Option<Vec<u32>>) -> Result<State> {
        let found = match (start, self.options.k) {
            (Some(labels), Some(_)) => return self.finish(labels, true),
            (None, Some(k)) => {
                let (usual, (most, work)) = (kmeans::Options::default().restarts, CHEAP_RESTARTS);
                let restarts = (work / self.points.rows / k).clamp(usual, most);
                return self.finish(self.k_means(k, restarts)?, true);
            }
            (Some(labels), None) => self.starting_at(labels)?,
            (None, None) if self.options.prior == Prior::Paper => {
                self.starting_at(self.k_means(2, 1)?)?
            }
            (None, None) => match self.sample() {
                Some(sample) => {
                    let found = Search { points: &sample, ..*self }.run(None)?;
                    let components = found.clusters.components(&found.prior)?;
                    let labels = clusters::assign(self.points, &components, self.monitor)?;
                    return self.finish(labels, found.converged);
                }
                None => self.afresh()?,
            },
        };
        match self.options.prior {
            Prior::Paper => Ok(found),
            Prior::Tuned => self
                .finish(pieces::rejoin(found.clusters, self.options.resolution), found.converged),
        }
    }

    /// Settles the borders of clusters whose count is decided.
    fn finish(&self, labels: Vec<u32>, converged: bool) -> Result<State> {
        let belief = Belief { shape: Shape::Shared, ..self.belief };
        Ok(State { converged, ..Self { belief, ..*self }.settle(labels)? })
    }

    /// Searches with no idea of the count.
    fn afresh(&self) -> Result<State> {
        let rows = self.points.rows;
        // No single split pays on clusters that lie evenly, as on a grid, and no single merge
        // on the many pieces of one round cluster. So the count is approached from both sides.
        let many =
            self.k_means((2 * rows.isqrt()).min(rows.div_ceil(4)).min(MOST_STARTING_CLUSTERS), 1)?;
        let mut best = self.starting_at(many)?.or_better(self.starting_at(vec![0; rows])?);
        // Splits and merges leave borders where a fresh start would not, and a cluster that is
        // best shared out among several is never merged.
        let mut count = best.clusters.count();
        while count > 1 && count + 2 > best.clusters.count() {
            let fresh = self.settle(self.k_means(count, kmeans::Options::default().restarts)?)?;
            best = State { converged: best.converged, ..best.or_better(fresh) };
            count -= count.div_ceil(12);
        }
        Ok(best)
    }

    /// Settles the clusters, and then splits and merges while that leads anywhere.
    fn starting_at(&self, labels: Vec<u32>) -> Result<State> {
        let Self { points, options, monitor, .. } = *self;
        let mut state = self.settle(labels)?;
        let mut generator =
            (options.prior == Prior::Paper).then(|| random::stream(options.seed, &[0, 0]));
        let (mut best, mut best_score) = (state.clusters.labels.clone(), state.score);
        let (mut stalled, mut converged) = (0, false);
        for round in 0..options.iterations {
            let (done, total) = (round as u64, options.iterations as u64);
            monitor.report(Progress { phase: "mixture", done, total, loss: None });
            let generator = generator.as_mut();
            let mut proposer = Proposer { points, prior: &state.prior, generator, monitor };
            let mut moves = [Proposer::merge, Proposer::split];
            moves.rotate_left(round % 2);
            let mut accepted = moves
                .iter()
                .filter_map(|propose| propose(&mut proposer, &state.clusters).transpose());
            let Some(labels) = accepted.next().transpose()? else {
                converged = true;
                break;
            };
            state = self.settle(labels)?;
            stalled += 1;
            if state.score > best_score {
                (best, best_score, stalled) = (state.clusters.labels.clone(), state.score, 0);
            }
            if stalled == PATIENCE {
                converged = true;
                break;
            }
        }
        Ok(State { converged, ..self.rate(Clusters::new(points, best))? })
    }

    fn k_means(&self, k: usize, restarts: usize) -> Result<Vec<u32>> {
        let options =
            kmeans::Options { k, restarts, seed: self.options.seed, ..Default::default() };
        Ok(kmeans::fit(self.points, &options, self.monitor)?.partition.labels)
    }

    fn settle(&self, labels: Vec<u32>) -> Result<State> {
        let State { clusters, prior, .. } = self.rate(Clusters::new(self.points, labels))?;
        let keep_all = self.options.k.is_some();
        self.rate(clusters.settle(
            self.points,
            &prior,
            keep_all,
            ITERATIONS_PER_ROUND,
            self.monitor,
        )?)
    }

    fn rate(&self, clusters: Clusters) -> Result<State> {
        let prior = belief::conjugate(&clusters, self.points.columns, self.belief, self.options);
        Ok(State { score: clusters.score(&prior)?, clusters, prior, converged: true })
    }
}
