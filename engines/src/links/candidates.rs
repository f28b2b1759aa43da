//! Which pairs an edge type could join.

use std::ops::Range;

use crate::error::within;
use crate::grouped::Grouped;
use crate::{Adjacency, Graph, Result};

/// Which pairs count as new.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// Whether the two directions of a pair are different links.
    pub directed: bool,
    /// Whether pairs that are already linked may come again.
    pub repeats: bool,
}

/// The pairs that could gain an edge of one type.
///
/// Their node types are those of one of the type's relations. They lie within two hops of each
/// other over edges of any type, or within three if their node types differ.
pub struct Candidates {
    pub(super) adjacency: Adjacency,
    pub(super) rules: Rules,
    /// The distinct pairs of node types that the edge type joins.
    pub(super) ends: Vec<Ends>,
    /// Each node's targets by the edge type, with its sources unless links are directed.
    pub(super) linked: Grouped<u32>,
    edge_count: usize,
}

/// The nodes of a relation's two types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Ends {
    pub sources: Range<u32>,
    pub targets: Range<u32>,
}

/// Where one source may find targets.
pub(super) struct Goal {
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
            || Grouped::new(graph.node_count(), forward.chain(backward)),
        );
        let edge_count = edges.map(|edges| edges.sources.len()).sum();
        Self { adjacency, rules, ends, linked, edge_count }
    }

    /// The number of links that is `percent` of the type's edges, rounded down.
    pub fn share(&self, percent: f64) -> Result<usize> {
        within("percent", percent, 0.0..=100.0)?;
        // 0.57% of 10,000 is 57, though the product falls just short of it.
        Ok((percent * self.edge_count as f64 / 100.0 + 1e-6) as usize)
    }

    /// The number of nodes in the graph.
    pub fn node_count(&self) -> usize {
        self.adjacency.node_count()
    }

    /// Where the links of `source` could go: nowhere if no relation starts at its type.
    ///
    /// With `is_once`, an undirected pair that could run either way is left to its lower node.
    pub(super) fn goals(&self, source: u32, is_once: bool) -> impl Iterator<Item = Goal> {
        self.ends.iter().filter(move |ends| ends.sources.contains(&source)).map(move |ends| {
            let mut targets = ends.targets.clone();
            let is_reverse =
                |other: &Ends| other.sources == targets && other.targets == ends.sources;
            if is_once && !self.rules.directed && self.ends.iter().any(is_reverse) {
                targets.start = targets.start.max(source + 1).min(targets.end);
            }
            Goal { targets, hops: if ends.sources == ends.targets { 2 } else { 3 } }
        })
    }
}
