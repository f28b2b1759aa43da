//! How well a scorer tells held-out links from pairs that have none.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::{Candidates, Scorer};
use crate::random;

/// More held-out links than this add nothing to the estimate.
const MOST_LINKS: usize = 100_000;
/// The draws after which a graph counts as too dense to have a uniform non-link.
const MOST_DRAWS: usize = 64;

/// The separation of links from as many uniform non-links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Separation {
    /// The chance that a link scores above a non-link, a tie counting half.
    pub auc: f64,
    /// The precision at each link's score, averaged over the links.
    pub average_precision: f64,
}

/// Judges a scorer by `links`, which are among the ascending `hidden` ones that it has not seen.
/// `None` if there is no link or no non-link.
pub fn separation(
    candidates: &Candidates,
    scorer: &dyn Scorer,
    links: &[(u32, u32)],
    hidden: &[(u32, u32)],
    seed: u64,
) -> Option<Separation> {
    let generator = &mut random::stream(seed, &[hidden.len() as u64]);
    let links: Vec<_> =
        links.sample(generator, MOST_LINKS).map(|&l| candidates.orient(l)).collect();
    let non_link = |&(source, target): &(u32, u32)| {
        let ends = candidates.ends.iter().find(|ends| ends.join(source, target))?;
        let mut draws = (0..MOST_DRAWS).map(|_| {
            let source = generator.random_range(ends.sources.clone());
            (source, generator.random_range(ends.targets.clone()))
        });
        draws.find(|&pair| candidates.is_non_link(pair, hidden))
    };
    let non_links: Vec<_> = links.iter().filter_map(non_link).collect();
    let scores = |pairs: &[(u32, u32)]| -> Vec<f32> {
        pairs.par_iter().map(|&(source, target)| scorer.score_pair(source, target)).collect()
    };
    Separation::of(scores(&links), scores(&non_links))
}

impl Separation {
    pub(super) fn of(mut links: Vec<f32>, mut non_links: Vec<f32>) -> Option<Self> {
        links.sort_unstable_by(f32::total_cmp);
        non_links.sort_unstable_by(f32::total_cmp);
        let (mut beaten, mut precision) = (0.0, 0.0);
        for &score in &links {
            let below = non_links.partition_point(|&other| other < score);
            beaten += (below + non_links.partition_point(|&other| other <= score)) as f64 / 2.0;
            let found = links.len() - links.partition_point(|&other| other < score);
            precision += found as f64 / (found + non_links.len() - below) as f64;
        }
        let pairs = (links.len() * non_links.len()) as f64;
        let average_precision = precision / links.len() as f64;
        (pairs > 0.0).then_some(Self { auc: beaten / pairs, average_precision })
    }
}
