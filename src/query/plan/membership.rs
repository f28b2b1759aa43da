//! A part of a subgraph as a test of single elements, for those who cannot afford to list them all.

use std::sync::Arc;

use ballroom_storage::EdgeTable;

use super::{Expr, Hop, Pattern, Slot};

/// A lone node, or an edge with its ends.
pub struct MemberTest {
    /// Each node and its labels. An edge has its left end first, and only that if it is a loop.
    pub nodes: Vec<(Slot, Vec<Arc<str>>)>,
    pub hop: Option<Hop>,
    pub predicates: Vec<Expr>,
}

impl MemberTest {
    pub fn of(pattern: &Pattern) -> Self {
        Self {
            nodes: pattern.nodes.iter().map(|node| (node.slot, node.labels.clone())).collect(),
            hop: pattern.edges.first().map(|edge| edge.hop.clone()),
            predicates: pattern.predicates.clone(),
        }
    }
}

/// Whether the whole graph takes the edges of this type.
pub fn is_observed(table: &EdgeTable) -> bool {
    !table.predicted
}
