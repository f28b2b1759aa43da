//! The typed, timed multigraph that every engine takes.

use std::ops::Range;

/// When a node or edge is valid, both ends included, in any one unit.
///
/// An event has `start == end`; something that has not ended has `end == i64::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The first moment.
    pub start: i64,
    /// The last moment.
    pub end: i64,
}

impl Interval {
    /// All of time.
    pub const ALWAYS: Self = Self { start: i64::MIN, end: i64::MAX };
}

/// A kind of edge: its type and the node types that it joins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    /// The edge type, by which a stored model knows the relation again.
    pub name: String,
    /// The index of the sources' node type.
    pub source_type: usize,
    /// The index of the targets' node type.
    pub target_type: usize,
}

/// The edges of one relation. Parallel edges and loops may occur.
#[derive(Clone, Debug)]
pub struct Edges {
    /// What kind of edges these are.
    pub relation: Relation,
    /// Each edge's source node.
    pub sources: Vec<u32>,
    /// Each edge's target node.
    pub targets: Vec<u32>,
    /// Each edge's weight, finite and not negative. `None` if every edge counts 1.
    pub weights: Option<Vec<f32>>,
    /// Each edge's validity. `None` if no edge has any.
    pub times: Option<Vec<Option<Interval>>>,
}

/// A graph whose nodes are numbered from 0, one node type after another.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The name of each node type, by which a stored model knows it again.
    pub type_names: Vec<String>,
    /// Type `t` has the nodes `type_offsets[t]..type_offsets[t + 1]`.
    pub type_offsets: Vec<u32>,
    /// Each node's validity. `None` if no node has any.
    pub node_times: Option<Vec<Option<Interval>>>,
    /// The edges, by relation.
    pub edges: Vec<Edges>,
}

impl Graph {
    /// A graph of one node type and one relation, with no weights or times.
    pub fn from_pairs(nodes: u32, pairs: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let (sources, targets) = pairs.into_iter().unzip();
        let relation = Relation { name: "EDGE".into(), source_type: 0, target_type: 0 };
        Self {
            type_names: vec!["Node".into()],
            type_offsets: vec![0, nodes],
            node_times: None,
            edges: vec![Edges { relation, sources, targets, weights: None, times: None }],
        }
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.type_offsets.last().map_or(0, |&end| end as usize)
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.edges.iter().map(|edges| edges.sources.len()).sum()
    }

    /// The nodes of one type.
    pub fn nodes_of(&self, node_type: usize) -> Range<u32> {
        self.type_offsets[node_type]..self.type_offsets[node_type + 1]
    }

    /// The type of one node.
    pub fn type_of(&self, node: u32) -> usize {
        self.type_offsets.partition_point(|&offset| offset <= node) - 1
    }
}
