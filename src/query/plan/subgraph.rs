//! A subgraph's definition: as plans that list its members, and as tests of single elements for
//! those who cannot afford to list them all.

use std::sync::Arc;

use ballroom_storage::{EdgeTable, Value};

use super::{Expr, Hop, Pattern, Plan, Slot};
use crate::error::{Error, ErrorKind};

/// A subgraph's definition.
pub struct Subgraph {
    pub name: Arc<str>,
    /// One for each lone node and each edge of its patterns. Their results are its members.
    pub parts: Vec<Plan>,
    /// The same parts, as tests.
    pub tests: Vec<MemberTest>,
    /// With `DURING LAST`, `parts` ignore time and serve only to find the latest start.
    pub sliding: Option<Sliding>,
}

pub struct Sliding {
    /// An integer or a duration.
    pub length: Value,
    /// The same parts, under the window whose bounds their first row holds in `bounds`.
    pub parts: Vec<Plan>,
    pub tests: Vec<MemberTest>,
    pub bounds: [Slot; 2],
}

impl Subgraph {
    /// An error from a stored definition, without its place in that text.
    pub fn blame(name: &str, error: &Error) -> Error {
        match error.kind() {
            ErrorKind::Cancelled => Error::new(error.kind(), error.message()),
            kind => Error::new(kind, format!("in the subgraph `{name}`: {error}")),
        }
    }
}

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
