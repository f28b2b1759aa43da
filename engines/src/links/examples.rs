//! The pairs that a link model learns from.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::Candidates;
use super::search::Search;
use crate::random::{self, Generator};

/// The list entries that a hop may read in the search for near non-links.
const BUDGET: usize = 256;
/// The draws after which a graph counts as too dense to have a uniform non-link.
const MOST_DRAWS: usize = 32;

/// A pair of nodes and whether they are linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Example {
    pub source: u32,
    pub target: u32,
    pub is_link: bool,
}

/// Up to `most` distinct links and about as many non-links of the same node types.
///
/// Half of the non-links are uniform. The others are candidates of a link's source, since those
/// are what the model will have to rank.
pub(super) fn examples(candidates: &Candidates, most: usize, seed: u64) -> Vec<Example> {
    let nodes = (0..candidates.node_count() as u32).into_par_iter();
    let mut links: Vec<(u32, u32)> =
        nodes.flat_map_iter(|node| links_of(candidates, node)).collect();
    if links.len() > most {
        links = links.sample(&mut random::stream(seed, &[]), most).copied().collect();
        links.sort_unstable();
    }
    let by_source: Vec<_> = links.chunk_by(|a, b| a.0 == b.0).collect();
    let new_search = || Search::new(candidates, BUDGET);
    let examples = by_source.into_par_iter().map_init(new_search, |search, links| {
        let (source, mut examples) = (links[0].0, Vec::new());
        let generator = &mut random::stream(seed, &[source.into()]);
        let near = search.targets(source, candidates.goals(source, false), false);
        for &(source, target) in links {
            examples.push(Example { source, target, is_link: true });
            let non_link = match near.choose(generator) {
                Some(&other) if generator.random() => Some((source, other)),
                _ => uniform_non_link(candidates, source, target, generator),
            };
            examples.extend(non_link.map(|(source, target)| Example {
                source,
                target,
                is_link: false,
            }));
        }
        examples
    });
    examples.flatten_iter().collect()
}

/// The distinct links that are listed under a node.
fn links_of(candidates: &Candidates, source: u32) -> impl Iterator<Item = (u32, u32)> {
    let goals: Vec<_> = candidates.goals(source, true).collect();
    let linked = candidates.linked(source).chunk_by(PartialEq::eq).map(|run| run[0]);
    linked
        .filter(move |node| *node != source && goals.iter().any(|goal| goal.targets.contains(node)))
        .map(move |target| (source, target))
}

/// A pair with the node types of the given one and no edge of any type.
fn uniform_non_link(
    candidates: &Candidates,
    source: u32,
    target: u32,
    generator: &mut Generator,
) -> Option<(u32, u32)> {
    let ends = candidates.ends.iter().find(|ends| ends.join(source, target))?;
    let mut draw = |nodes: &std::ops::Range<u32>| generator.random_range(nodes.clone());
    let mut pairs = (0..MOST_DRAWS).map(|_| (draw(&ends.sources), draw(&ends.targets)));
    pairs.find(|&(a, b)| a != b && !candidates.adjacency.contains(a, b))
}
