//! Which pairs an edge type could join.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::Revision;
use super::patched::{Lists, Patches};
use super::suggestions::Suggestions;
use crate::error::within;
use crate::grouped::Grouped;
use crate::{Adjacency, Edges, Graph, Result};

/// Which pairs count as new.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// Whether the two directions of a pair are different links.
    pub directed: bool,
    /// Whether pairs that are already linked may come again.
    pub repeats: bool,
}

impl Rules {
    /// The one form of the pairs that count as the same link.
    pub fn key(self, source: u32, target: u32) -> (u32, u32) {
        if self.directed || source < target { (source, target) } else { (target, source) }
    }
}

/// The links to predict.
#[derive(Clone, Debug)]
pub struct Task {
    /// The entries of `graph.edges` that make up the edge type.
    pub relations: Vec<usize>,
    /// Which pairs count as new.
    pub rules: Rules,
}

impl Task {
    /// The edges of the type.
    pub fn edges<'a>(&self, graph: &'a Graph) -> impl Iterator<Item = &'a Edges> {
        self.relations.iter().map(|&relation| &graph.edges[relation])
    }

    /// The [key](Rules::key) of each edge of the type.
    pub(super) fn pairs(&self, graph: &Graph) -> impl Iterator<Item = (u32, u32)> {
        let ends = self.edges(graph).flat_map(|edges| edges.sources.iter().zip(&edges.targets));
        ends.map(|(&source, &target)| self.rules.key(source, target))
    }
}

/// The number that is `percent` of `edges`, rounded down.
pub fn share(edges: usize, percent: f64) -> usize {
    // 0.57% of 10,000 is 57, though the product falls just short of it.
    (percent * edges as f64 / 100.0 + 1e-6) as usize
}

/// The pairs that could gain an edge of one type.
///
/// Their node types are those of one of the type's relations. They lie within two hops of each
/// other over edges of any type, or within three if their node types differ. A model may
/// suggest others.
#[derive(Clone)]
pub struct Candidates {
    pub(super) adjacency: Lists,
    pub(super) rules: Rules,
    /// The distinct pairs of node types that the edge type joins.
    pub(super) ends: Vec<Ends>,
    linked: Arc<Grouped<u32>>,
    revised: Patches<Revised>,
    pub(super) suggestions: Option<Suggestions>,
    edge_count: usize,
}

/// What is kept of a [`Revision`].
#[derive(Clone)]
struct Revised {
    peer: u32,
    is_present: bool,
    linked: Vec<u32>,
}

/// The nodes of a relation's two types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Ends {
    pub sources: Range<u32>,
    pub targets: Range<u32>,
}

impl Ends {
    pub fn join(&self, source: u32, target: u32) -> bool {
        self.sources.contains(&source) && self.targets.contains(&target)
    }

    fn hops(&self) -> usize {
        if self.sources == self.targets { 2 } else { 3 }
    }
}

/// Where one source may find targets.
pub(super) struct Goal {
    /// All nodes of the type...
    pub among: Range<u32>,
    /// ...and those that the hops are to find.
    pub targets: Range<u32>,
    pub hops: usize,
}

impl Candidates {
    /// The candidates for the edge type that is made of these entries of `graph.edges`.
    pub fn new(graph: &Graph, relations: &[usize], rules: Rules) -> Self {
        let edges = relations.iter().map(|&relation| &graph.edges[relation]);
        let mut ends = Vec::new();
        for relation in edges.clone().map(|edges| &edges.relation) {
            let sources = graph.nodes_of(relation.source_type);
            let found = Ends { sources, targets: graph.nodes_of(relation.target_type) };
            if !ends.contains(&found) {
                ends.push(found);
            }
        }
        let pairs = edges.clone().flat_map(|edges| edges.sources.iter().zip(&edges.targets));
        let forward = pairs.clone().map(|(&source, &target)| (source as usize, target));
        let backward = pairs.filter(|_| !rules.directed).map(|(&to, &from)| (from as usize, to));
        let (adjacency, linked) = rayon::join(
            || Adjacency::new(graph),
            || {
                let mut linked = Grouped::new(graph.node_count(), forward.chain(backward));
                linked.groups_mut().into_par_iter().for_each(<[u32]>::sort_unstable);
                linked
            },
        );
        let edge_count = edges.map(|edges| edges.sources.len()).sum();
        let (adjacency, linked, revised) =
            (Lists::new(adjacency), Arc::new(linked), Patches::default());
        Self { adjacency, rules, ends, linked, revised, suggestions: None, edge_count }
    }

    /// Those of a graph that has changed, for named sources and pairs alone. `None` if the edge
    /// type now joins other node types.
    pub fn revised(&self, revisions: &[Revision]) -> Option<Self> {
        let mut new = self.clone();
        for &Revision { node, peer, is_present, ref edges, .. } in revisions {
            new.adjacency.set(node, edges.iter().map(|edge| (edge.other, edge.weight)));
            let links = edges.iter().filter(|it| it.is_link);
            let linked = links.filter(|it| it.is_outgoing || !self.rules.directed);
            let mut linked: Vec<u32> = linked.map(|edge| edge.other).collect();
            linked.sort_unstable();
            new.revised.set(node, Revised { peer, is_present, linked });
        }
        let fits = |Revision { node, edges, .. }: &Revision| {
            edges.iter().all(|it| !(it.is_link && it.is_outgoing) || new.fits(*node, it.other))
        };
        revisions.iter().all(fits).then_some(new)
    }

    /// Whether a node is still in the graph.
    #[inline]
    pub fn is_present(&self, node: u32) -> bool {
        self.revised.get(node).is_none_or(|revised| revised.is_present)
    }

    /// The nodes that came with revisions. They lie outside the range of their type.
    #[inline]
    pub(super) fn newcomers(&self) -> Range<u32> {
        self.adjacency.first.node_count() as u32..self.node_count() as u32
    }

    /// A node of the same type that lies in that type's range.
    #[inline]
    pub fn peer(&self, node: u32) -> u32 {
        match self.newcomers().contains(&node) {
            true => self.revised.get(node).map_or(node, |revised| revised.peer),
            false => node,
        }
    }

    /// A node's targets by the edge type, with its sources unless links are directed, ascending.
    pub(super) fn linked(&self, node: u32) -> &[u32] {
        self.revised.get(node).map_or_else(|| self.linked.group(node as usize), |it| &it.linked)
    }

    /// The number of links that is `percent` of the type's edges, rounded down.
    pub fn share(&self, percent: f64) -> Result<usize> {
        within("percent", percent, 0.0..=100.0)?;
        Ok(share(self.edge_count, percent))
    }

    /// The number of nodes in the graph.
    pub fn node_count(&self) -> usize {
        self.adjacency.node_count()
    }

    /// Whether an edge of the type could run from one node to the other.
    pub fn fits(&self, source: u32, target: u32) -> bool {
        self.ends.iter().any(|ends| ends.join(self.peer(source), self.peer(target)))
    }

    /// Whether edges of the type start at nodes of this one's type.
    pub fn is_source(&self, node: u32) -> bool {
        self.ends.iter().any(|ends| ends.sources.contains(&self.peer(node)))
    }

    /// An undirected pair the way round that fits, the lower node first if both do.
    pub fn orient(&self, (source, target): (u32, u32)) -> (u32, u32) {
        let (a, b) = self.rules.key(source, target);
        if self.rules.directed || self.fits(a, b) { (a, b) } else { (b, a) }
    }

    /// Whether a pair could be predicted, and is none of the ascending `hidden` links.
    pub(super) fn is_non_link(&self, (a, b): (u32, u32), hidden: &[(u32, u32)]) -> bool {
        let is_linked = || self.linked(a).binary_search(&b).is_ok();
        a != b
            && self.fits(a, b)
            && (self.rules.repeats || !is_linked())
            && hidden.binary_search(&self.rules.key(a, b)).is_err()
    }

    /// Whether either node of a pair of these ends could be the source of one and the same link.
    pub(super) fn runs_both_ways(&self, ends: &Ends) -> bool {
        let is_reverse = |it: &Ends| it.sources == ends.targets && it.targets == ends.sources;
        !self.rules.directed && self.ends.iter().any(is_reverse)
    }

    /// Where the links of `source` could go: nowhere if no relation starts at its type.
    ///
    /// With `is_once`, an undirected pair that could run either way is left to its lower node.
    pub(super) fn goals(&self, source: u32, is_once: bool) -> impl Iterator<Item = Goal> {
        let peer = self.peer(source);
        self.ends.iter().filter(move |ends| ends.sources.contains(&peer)).map(move |ends| {
            let mut targets = ends.targets.clone();
            if is_once && self.runs_both_ways(ends) {
                targets.start = targets.start.max(source + 1).min(targets.end);
            }
            Goal { among: ends.targets.clone(), targets, hops: ends.hops() }
        })
    }

    /// Where links to `target` could come from that are not among its own [goals](Self::goals).
    pub(super) fn origins(&self, target: u32) -> impl Iterator<Item = Goal> {
        let ends = self.ends.iter().filter(move |ends| ends.targets.contains(&target));
        ends.filter(|ends| !self.runs_both_ways(ends)).map(|ends| Goal {
            among: ends.sources.clone(),
            targets: ends.sources.clone(),
            hops: ends.hops(),
        })
    }
}
