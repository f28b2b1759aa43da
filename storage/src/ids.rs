//! Stable names for tables, nodes and edges. None is ever reused, and none changes at a checkpoint.

/// A node table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeTableId(pub u32);

/// The edges of one type between one pair of node tables. An edge table has one set per pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeSetId(pub u32);

/// A node: a row of a node table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    /// The table that holds the node.
    pub table: NodeTableId,
    /// The node's row in that table.
    pub row: u32,
}

/// An edge: a row of an edge set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeId {
    /// The set that holds the edge.
    pub set: EdgeSetId,
    /// The edge's row in that set.
    pub row: u32,
}
