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
/// A costly scorer rates about this many pairs in all, shared among the nodes by their degrees...
const COSTLY_PAIRS: usize = 1 << 22;
/// ...or this many for a named source...
const SCORED_FOR_ONE: usize = 1024;
/// ...but no fewer than these for a node, and for a link that is asked for.
const FEWEST_SCORED: usize = 8;
const SCORED_PER_LINK: usize = 8;
/// Beside a hub, reading more list entries than this for each pair that is rated only finds ties.
const READ_PER_SCORED: usize = 8;

/// Rates candidates.
pub trait Scorer: Sync {
    /// Writes the log-odds of a link from `source` to each of `targets`.
    fn score(&self, source: u32, targets: &[u32], log_odds: &mut [f32]);

    /// Writes the log-odds of a link to `target` from each of `sources`.
    fn score_sources(&self, target: u32, sources: &[u32], log_odds: &mut [f32]) {
        for (log_odds, &source) in log_odds.iter_mut().zip(sources) {
            *log_odds = self.score_pair(source, target);
        }
    }

    /// The log-odds of one link.
    fn score_pair(&self, source: u32, target: u32) -> f32 {
        let mut log_odds = [0.0];
        self.score(source, &[target], &mut log_odds);
        log_odds[0]
    }

    /// Whether it takes so long that a node's weakest candidates had better be left out.
    fn is_costly(&self) -> bool {
        false
    }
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
    /// Whether some pairs were left unscored: those that meet only at hubs, or by the fewest paths.
    pub is_sampled: bool,
}

/// The `top` best of all candidates.
pub fn best(
    candidates: &Candidates,
    scorer: &dyn Scorer,
    top: usize,
    monitor: &dyn Monitor,
) -> Result<Ranking> {
    let (adjacency, nodes) = (&candidates.adjacency.first, 0..candidates.node_count() as u32);
    let size = adjacency.node_count() + adjacency.entry_count();
    let per_edge = COSTLY_PAIRS.max(top.saturating_mul(SCORED_PER_LINK)) / size.max(1);
    let visit = |ranker: &mut Ranker, node: u32| {
        let degree = adjacency.degree(node);
        let most = per_edge.saturating_mul(degree + 1).max(FEWEST_SCORED + degree / 2);
        if scorer.is_costly() {
            ranker.search.budget = BUDGET_FOR_ALL.min(most.saturating_mul(READ_PER_SCORED));
        }
        ranker.search.targets(node, candidates.goals(node, true), candidates.rules.repeats);
        if scorer.is_costly() {
            ranker.search.shortlist(node, most);
        }
        if per_edge >= FEWEST_SCORED || degree == 0 {
            ranker.search.suggest(node, candidates.goals(node, true), 0);
        }
        ranker.offer(scorer, node, true, |pair| candidates.orient(pair));
        if degree == 0 {
            ranker.search.targets(node, std::iter::empty(), false);
            ranker.search.suggest(node, candidates.origins(node), 0);
            ranker.offer(scorer, node, false, |pair| pair);
        }
    };
    rank(candidates, &nodes.collect::<Vec<_>>(), top, visit, monitor)
}

/// The `top` best of the undirected pairs within reach that have one of `nodes` at either end.
pub(super) fn best_around(
    candidates: &Candidates,
    scorer: &dyn Scorer,
    nodes: &[u32],
    top: usize,
    monitor: &dyn Monitor,
) -> Result<Ranking> {
    let visit = |ranker: &mut Ranker, node: u32| {
        ranker.search.targets(node, candidates.goals(node, false), false);
        ranker.offer(scorer, node, true, |pair| candidates.orient(pair));
        ranker.search.targets(node, candidates.origins(node), false);
        ranker.offer(scorer, node, false, |pair| pair);
    };
    rank(candidates, nodes, top, visit, monitor)
}

/// The `top` best of the pairs that are offered on a visit to each node.
fn rank(
    candidates: &Candidates,
    nodes: &[u32],
    top: usize,
    visit: impl Fn(&mut Ranker, u32) + Sync,
    monitor: &dyn Monitor,
) -> Result<Ranking> {
    let (done, total) = (AtomicU64::new(0), nodes.len() as u64);
    // Each end may offer a pair.
    let new_ranker = || Ranker::new(Search::new(candidates, BUDGET_FOR_ALL), top.saturating_mul(2));
    let rankers = nodes.par_chunks(SOURCES_PER_CHUNK).try_fold(new_ranker, |mut ranker, nodes| {
        monitor.check()?;
        nodes.iter().for_each(|&node| visit(&mut ranker, node));
        let done = done.fetch_add(nodes.len() as u64, atomic::Ordering::Relaxed);
        monitor.report(Progress { phase: "scoring", done, total, loss: None });
        Ok::<_, Error>(ranker)
    });
    let merged = rankers.try_reduce_with(|mut ranker, other| {
        other.best.heap.into_iter().for_each(|entry| ranker.best.offer(entry));
        ranker.search.is_sampled |= other.search.is_sampled;
        Ok(ranker)
    });
    let mut ranking = merged.transpose()?.map(|mut ranker| ranker.finish()).unwrap_or_default();
    let mut seen = HashSet::default();
    ranking.links.retain(|link| seen.len() < top && seen.insert((link.source, link.target)));
    Ok(ranking)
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
    if let Some(&node) = sources.iter().find(|&&node| !candidates.is_source(node)) {
        let reason = "edges of this type do not start at nodes of its type".into();
        return Err(Error::Node { node, reason });
    }
    let mut seen = HashSet::default();
    let sources: Vec<u32> = sources.iter().copied().filter(|&node| seen.insert(node)).collect();
    let new_ranker = || Ranker::new(Search::new(candidates, BUDGET_FOR_ONE), top);
    let rankings = sources.into_par_iter().map_init(new_ranker, |ranker, source| {
        monitor.check()?;
        ranker.search.targets(source, candidates.goals(source, false), candidates.rules.repeats);
        if scorer.is_costly() {
            ranker
                .search
                .shortlist(source, SCORED_FOR_ONE.max(top.saturating_mul(SCORED_PER_LINK)));
        }
        let missing = top.saturating_sub(ranker.search.found().len());
        ranker.search.suggest(source, candidates.goals(source, false), missing);
        ranker.offer(scorer, source, true, |pair| pair);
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

    /// Scores the pairs of a node with what the search has found.
    fn offer(
        &mut self,
        scorer: &dyn Scorer,
        node: u32,
        is_source: bool,
        orient: impl Fn((u32, u32)) -> (u32, u32),
    ) {
        let others = self.search.found();
        self.log_odds.resize(others.len(), 0.0);
        match is_source {
            _ if others.is_empty() => return,
            true => scorer.score(node, others, &mut self.log_odds),
            false => scorer.score_sources(node, others, &mut self.log_odds),
        }
        for (&other, &log_odds) in others.iter().zip(&self.log_odds) {
            if self.best.may_take(log_odds) {
                let (source, target) =
                    orient(if is_source { (node, other) } else { (other, node) });
                self.best.offer(Entry { log_odds, source, target });
            }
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
    fn may_take(&self, log_odds: f32) -> bool {
        self.heap.len() < self.top
            || self.heap.peek().is_some_and(|worst| log_odds >= worst.log_odds)
    }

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
