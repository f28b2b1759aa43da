//! Centres each node type.
//!
//! Each type has features and weights of its own, so its vectors share a shift that says nothing
//! about any one node. Left in, it makes clusters of types instead of communities.

use crate::{Graph, Matrix, points};

/// A type counts as having this many more nodes, at the overall mean: the mean of a few nodes is
/// mostly what those nodes are about.
const PRIOR_NODES: f32 = 8.0;

/// The mean of all nodes, and that of each node type, by its name.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Offsets {
    overall: Vec<f32>,
    of_types: Vec<(String, Vec<f32>)>,
}

impl Offsets {
    /// The means of the rows of the nodes that count.
    pub fn fit(graph: &Graph, rows: &Matrix, counts: impl Fn(usize) -> bool) -> Self {
        let all: Vec<usize> = (0..rows.rows).filter(|&node| counts(node)).collect();
        let overall = points::mean(rows, all.iter().copied());
        let of_type = |(node_type, name): (usize, &String)| {
            let before = |end: u32| all.partition_point(|&node| node < end as usize);
            let range = graph.nodes_of(node_type);
            let nodes = &all[before(range.start)..before(range.end)];
            let share = nodes.len() as f32 / (nodes.len() as f32 + PRIOR_NODES);
            let mean = points::mean(rows, nodes.iter().copied());
            let shrunk = mean.iter().zip(&overall).map(|(own, all)| all + share * (own - all));
            (name.clone(), shrunk.collect())
        };
        Self { of_types: graph.type_names.iter().enumerate().map(of_type).collect(), overall }
    }

    /// Subtracts its type's mean from each node that counts.
    pub fn remove(&self, graph: &Graph, rows: &mut Matrix, counts: impl Fn(usize) -> bool) {
        for (node_type, name) in graph.type_names.iter().enumerate() {
            let known = self.of_types.iter().find(|(known, _)| known == name);
            let offset = known.map_or(&self.overall, |(_, offset)| offset);
            for node in graph.nodes_of(node_type).filter(|&node| counts(node as usize)) {
                let row = rows.row_mut(node as usize);
                row.iter_mut().zip(offset).for_each(|(value, offset)| *value -= offset);
            }
        }
    }
}
