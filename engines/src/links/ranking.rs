//! The best candidates, overall or for each of some sources.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::atomic::{self, AtomicU64};

use foldhash::HashSet;
use rayon::prelude::*;

use super::Candidates;
use super::search::Search;
use crate::logistic::sigmoid;
use crate::{Error, Monitor, Progress, Result};

/// The list entries that a hop may read when every node is a source...
const BUDGET_FOR_ALL: usize = 1 << 12;
/// ...and when the sources are named.
const BUDGET_FOR_ONE: usize = 1 << 16;
const SOURCES_PER_CHUNK: usize = 64;

/// Rates candidates.
pub trait Scorer: Sync {
    /// Writes the log-odds of a link from `source` to each of `targets`.
    fn score(&self, source: u32, targets: &[u32], log_odds: &mut [f32]);
}

/// A predicted edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// Where it starts.
    pub source: u32,
    /// Where it ends.
    pub target: u32,
    /// Between 0 and 1; higher is likelier.
    pub score: f64,
}

/// The outcome of a search for links.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// The best first. Ties go to the lower pair of nodes.
    pub links: Vec<Link>,
    /// Whether only a sample was scored of the pairs that meet through hubs.
    pub is_sampled: bool,
}

/// The `top` best of all candidates.
pub fn best(
    candidates: &Candidates,
    scorer: &dyn Scorer,
    top: usize,
    monitor: &dyn Monitor,
) -> Result<Ranking> {
    let nodes: Vec<u32> = (0..candidates.node_count() as u32).collect();
    let (done, total) = (AtomicU64::new(0), nodes.len() as u64);
    let new_ranker = || Ranker::new(Search::new(candidates, BUDGET_FOR_ALL), top);
    let rankers =
        nodes.par_chunks(SOURCES_PER_CHUNK).try_fold(new_ranker, |mut ranker, sources| {
            monitor.check()?;
            sources.iter().for_each(|&source| ranker.consider(candidates, scorer, source, true));
            let done = done.fetch_add(sources.len() as u64, atomic::Ordering::Relaxed);
            monitor.report(Progress { phase: "scoring", done, total, loss: None });
            Ok(ranker)
        });
    let merged = rankers.try_reduce_with(|mut ranker, other| {
        other.best.heap.into_iter().for_each(|entry| ranker.best.offer(entry));
        ranker.search.is_sampled |= other.search.is_sampled;
        Ok(ranker)
    });
    merged.map_or(Ok(Ranking::default()), |ranker| ranker.map(|mut ranker| ranker.finish()))
}

/// The `top` best candidates of each distinct source, one source after another.
///
/// A source's links do not depend on the other sources, so two of them may name each other.
pub fn best_for(
    candidates: &Candidates,
    scorer: &dyn Scorer,
    sources: &[u32],
    top: usize,
    monitor: &dyn Monitor,
) -> Result<Ranking> {
    if let Some(&node) = sources.iter().find(|&&node| candidates.goals(node, false).count() == 0) {
        let reason = "edges of this type do not start at nodes of its type".into();
        return Err(Error::Node { node, reason });
    }
    let mut seen = HashSet::default();
    let sources: Vec<u32> = sources.iter().copied().filter(|&node| seen.insert(node)).collect();
    let new_ranker = || Ranker::new(Search::new(candidates, BUDGET_FOR_ONE), top);
    let rankings = sources.into_par_iter().map_init(new_ranker, |ranker, source| {
        monitor.check()?;
        ranker.consider(candidates, scorer, source, false);
        Ok(ranker.finish())
    });
    let rankings: Vec<Ranking> = rankings.collect::<Result<_>>()?;
    let is_sampled = rankings.iter().any(|ranking| ranking.is_sampled);
    Ok(Ranking { links: rankings.into_iter().flat_map(|each| each.links).collect(), is_sampled })
}

/// One thread's search and what it has found.
struct Ranker<'a> {
    search: Search<'a>,
    log_odds: Vec<f32>,
    best: Best,
}

impl<'a> Ranker<'a> {
    fn new(search: Search<'a>, top: usize) -> Self {
        Self { search, log_odds: Vec::new(), best: Best { top, heap: BinaryHeap::new() } }
    }

    fn consider(
        &mut self,
        candidates: &Candidates,
        scorer: &dyn Scorer,
        source: u32,
        is_once: bool,
    ) {
        let goals = candidates.goals(source, is_once);
        let targets = self.search.targets(source, goals, candidates.rules.repeats);
        self.log_odds.resize(targets.len(), 0.0);
        scorer.score(source, targets, &mut self.log_odds);
        for (&target, &log_odds) in targets.iter().zip(&self.log_odds) {
            self.best.offer(Entry { log_odds, source, target });
        }
    }

    /// Hands over the links and starts afresh.
    fn finish(&mut self) -> Ranking {
        let entries = std::mem::take(&mut self.best.heap).into_sorted_vec();
        let link = |Entry { log_odds, source, target }| Link {
            source,
            target,
            score: sigmoid(log_odds.into()),
        };
        Ranking {
            links: entries.into_iter().map(link).collect(),
            is_sampled: self.search.is_sampled,
        }
    }
}

/// The `top` best entries so far, with the worst of them at hand.
struct Best {
    top: usize,
    heap: BinaryHeap<Entry>,
}

impl Best {
    #[inline]
    fn offer(&mut self, entry: Entry) {
        if self.heap.len() < self.top {
            self.heap.push(entry);
        } else if let Some(mut worst) = self.heap.peek_mut().filter(|worst| entry < **worst) {
            *worst = entry;
        }
    }
}

/// A scored pair. The better one is the lesser.
#[derive(Clone, Copy)]
struct Entry {
    log_odds: f32,
    source: u32,
    target: u32,
}

impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_nodes = || (self.source, self.target).cmp(&(other.source, other.target));
        other.log_odds.total_cmp(&self.log_odds).then_with(by_nodes)
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}
