//! Centres the node types on one another.
//!
//! Each type has weights of its own, so its vectors share a shift that says nothing about any one
//! node. Left in, it makes clusters of types instead of communities.

use crate::linalg::normalize_rows;
use crate::{Graph, Matrix, points};

/// A type counts as having this many more nodes, at the overall mean: the mean of a few nodes is
/// mostly what those nodes are about.
const PRIOR_NODES: f32 = 8.0;

/// How far each node type's mean lies from that of all nodes, by the type's name.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Offsets(Vec<(String, Vec<f32>)>);

impl Offsets {
    pub fn fit(graph: &Graph, embedding: &Matrix) -> Self {
        let overall = points::mean(embedding, 0..embedding.rows);
        let types = graph.type_names.iter().enumerate();
        let offsets = types.filter(|&(node_type, _)| !graph.nodes_of(node_type).is_empty()).map(
            |(node_type, name)| {
                let nodes = graph.nodes_of(node_type);
                let share = nodes.len() as f32 / (nodes.len() as f32 + PRIOR_NODES);
                let mean = points::mean(embedding, nodes.map(|node| node as usize));
                (
                    name.clone(),
                    mean.iter().zip(&overall).map(|(own, all)| share * (own - all)).collect(),
                )
            },
        );
        Self(offsets.collect())
    }

    /// Subtracts each known type's offset from its nodes, and restores their length.
    pub fn remove(&self, graph: &Graph, embedding: &mut Matrix) {
        for (name, offset) in &self.0 {
            let node_type = graph.type_names.iter().position(|known| known == name);
            for node in node_type.into_iter().flat_map(|node_type| graph.nodes_of(node_type)) {
                let row = embedding.row_mut(node as usize);
                row.iter_mut().zip(offset).for_each(|(value, offset)| *value -= offset);
            }
        }
        normalize_rows(embedding);
    }
}
