//! What became of a subgraph in one commit.

use ballroom_storage::{EdgeId, NodeId};

/// What one commit did to a subgraph. Each list is in order of id.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Changes {
    pub entered: Vec<NodeId>,
    pub left: Vec<NodeId>,
    /// Nodes that stayed, and whose labels or something that the result needs may have changed.
    pub altered: Vec<NodeId>,
    pub edges: Vec<EdgeChange>,
}

/// An edge that entered or left, or whose weight or something else that is needed changed.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct EdgeChange {
    pub edge: EdgeId,
    pub source: NodeId,
    pub target: NodeId,
    /// Its weight before, if it was in the subgraph.
    pub before: Option<f32>,
    /// Its weight now, if it is in the subgraph.
    pub now: Option<f32>,
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        let Self { entered, left, altered, edges } = self;
        entered.is_empty() && left.is_empty() && altered.is_empty() && edges.is_empty()
    }
}
