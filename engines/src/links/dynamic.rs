//! Dynamic CSADW: after new links, only their ends are walked from, trained and scored again.

use foldhash::HashSet;

use super::ranking::best_around;
use super::{Candidates, Link, Model, Options, Rules, best};
use crate::features::Features;
use crate::skipgram::{self, SkipGram};
use crate::walks::Node2Vec;
use crate::{Graph, Monitor, Result, csadw, random};

/// The pool holds this many times the links of a round, so that it seldom runs dry.
const RESERVE: usize = 4;
/// A batch of one link for this many changes the vectors too much for θ to stay.
const LINKS_PER_LARGE_BATCH: usize = 100;

/// A CSADW link model that follows a graph as it gains undirected links.
pub struct Dynamic<'a> {
    relations: &'a [usize],
    features: Option<&'a Features>,
    embedding: &'a csadw::Options,
    skip_gram: SkipGram,
    candidates: Candidates,
    model: Model,
    /// The best candidates, best first. No other scores above the last.
    pool: Vec<Link>,
    /// Whether the pool holds every candidate.
    is_complete: bool,
    /// The nodes that were trained again since θ was fitted.
    changed: HashSet<u32>,
    updates: u64,
}

impl<'a> Dynamic<'a> {
    /// Learns the edge type that is made of these entries of `graph.edges`.
    pub fn fit(
        graph: &Graph,
        relations: &'a [usize],
        features: Option<&'a Features>,
        (embedding, regression): (&'a csadw::Options, &Options),
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let skip_gram = csadw::embed(graph, features, embedding, monitor)?;
        let candidates = Candidates::new(graph, relations, Rules::default());
        let model = Model::fit(skip_gram.embedding(), &candidates, regression, monitor)?;
        let (pool, changed, is_complete, updates) = Default::default();
        Ok(Self {
            relations,
            features,
            embedding,
            skip_gram,
            candidates,
            model,
            pool,
            is_complete,
            changed,
            updates,
        })
    }

    /// The `count` best candidates, or all if there are fewer.
    pub fn best(&mut self, count: usize, monitor: &dyn Monitor) -> Result<&[Link]> {
        if self.pool.len() < count && !self.is_complete {
            let size = count.saturating_mul(RESERVE);
            self.pool = best(&self.candidates, &self.model, size, monitor)?.links;
            self.is_complete = self.pool.len() < size;
        }
        Ok(&self.pool[..count.min(self.pool.len())])
    }

    /// Follows the links that `graph` has gained.
    pub fn update(&mut self, graph: &Graph, added: &[Link], monitor: &dyn Monitor) -> Result<()> {
        let affected: HashSet<u32> =
            added.iter().flat_map(|link| [link.source, link.target]).collect();
        let mut nodes: Vec<u32> = affected.iter().copied().collect();
        nodes.sort_unstable();
        self.updates += 1;
        let seed = random::mix(self.embedding.training.seed ^ random::mix(self.updates));
        self.candidates = Candidates::new(graph, self.relations, Rules::default());
        self.train(graph, &nodes, seed, monitor)?;

        self.changed.extend(&nodes);
        let is_large = LINKS_PER_LARGE_BATCH * added.len() >= graph.edge_count();
        if is_large || 2 * self.changed.len() > graph.node_count() {
            self.model.refit(&self.candidates, seed, monitor)?;
            (self.pool, self.changed, self.is_complete) = Default::default();
            return Ok(());
        }
        let size = added.len().saturating_mul(RESERVE).max(1);
        let floor = self.pool.last().filter(|_| !self.is_complete).map(|link| link.score);
        self.pool
            .retain(|link| !affected.contains(&link.source) && !affected.contains(&link.target));
        let rescored = best_around(&self.candidates, &self.model, &nodes, size, monitor)?.links;
        self.pool
            .extend(rescored.into_iter().filter(|link| floor.is_none_or(|it| link.score >= it)));
        let pair = |link: &Link| (link.source, link.target);
        self.pool.sort_by(|a, b| b.score.total_cmp(&a.score).then(pair(a).cmp(&pair(b))));
        self.is_complete &= self.pool.len() < size;
        self.pool.truncate(size);
        Ok(())
    }

    fn train(
        &mut self,
        graph: &Graph,
        nodes: &[u32],
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        // Weighing all edges again costs little beside training, and leaves no weight stale.
        let weighed = csadw::weigh(graph, self.features, self.embedding, monitor)?;
        let training = skipgram::Options { seed, ..self.embedding.training.clone() };
        self.skip_gram.resume(&Node2Vec::new(&weighed, 1.0, 1.0)?, nodes, &training, monitor)?;
        let mut vector = vec![0.0; training.dim];
        for &node in nodes {
            self.skip_gram.write_vector(node, &mut vector);
            self.model.set(node, &vector, &self.candidates);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Unwatched;

    #[test]
    fn the_pool_gives_what_scoring_every_candidate_would() {
        let generator = &mut random::stream(0, &[]);
        let pairs = (0..900).map(|_| generator.random_range(0..300));
        let mut graph =
            Graph::from_pairs(300, pairs.zip(0..).map(|(a, k)| (a, (a + 1 + k % 7) % 300)));
        let training = skipgram::Options { dim: 16, walks_per_node: 2, ..Default::default() };
        let options = (&csadw::Options { training, ..Default::default() }, &Options::default());
        let mut dynamic = Dynamic::fit(&graph, &[0], None, options, &Unwatched).unwrap();
        for _ in 0..35 {
            let links = dynamic.best(8, &Unwatched).unwrap().to_vec();
            let plain = best(&dynamic.candidates, &dynamic.model, 8, &Unwatched).unwrap().links;
            assert!(links.iter().zip(&plain).all(|(a, b)| (a.score - b.score).abs() < 1e-5));
            assert_eq!(links.len(), 8);

            graph.edges[0].sources.extend(links.iter().map(|link| link.source));
            graph.edges[0].targets.extend(links.iter().map(|link| link.target));
            let before = dynamic.skip_gram.embedding();
            dynamic.update(&graph, &links, &Unwatched).unwrap();
            let after = dynamic.skip_gram.embedding();
            for node in 0..300 {
                let is_end = links.iter().any(|link| [link.source, link.target].contains(&node));
                assert_eq!(before.row(node as usize) != after.row(node as usize), is_end);
            }
        }
    }
}
