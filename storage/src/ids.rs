//! Stable names for tables, nodes and edges. None is ever reused, and none changes at a checkpoint.

use rkyv::{Archive, Deserialize, Serialize};

/// A node table.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize,
)]
pub struct NodeTableId(pub u32);

impl NodeTableId {
    /// The open table, which every database has. It holds the nodes that name no other table.
    pub const OPEN: Self = Self(0);
}

/// A column of a table, or of a stored result. Unique in the database, and kept by a rename.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize,
)]
pub struct ColumnId(pub u32);

/// The edges of one type between one pair of node tables. An edge table has one set per pair.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize,
)]
pub struct EdgeSetId(pub u32);

/// A node: a row of a node table.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize,
)]
pub struct NodeId {
    /// The table that holds the node.
    pub table: NodeTableId,
    /// The node's row in that table.
    pub row: u32,
}

/// An edge: a row of an edge set.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize,
)]
pub struct EdgeId {
    /// The set that holds the edge.
    pub set: EdgeSetId,
    /// The edge's row in that set.
    pub row: u32,
}

/// Stands for a key that was not found. No table has this row.
pub const NO_ROW: u32 = u32::MAX;

impl NodeId {
    /// The id as one integer, as `id()` gives it.
    pub fn number(self) -> i64 {
        i64::from(self.table.0) << 32 | i64::from(self.row)
    }

    /// The id that [`Self::number`] gave.
    pub fn from_number(number: i64) -> Self {
        Self { table: NodeTableId((number >> 32) as u32), row: number as u32 }
    }
}

impl EdgeId {
    /// The id as one integer, as `id()` gives it.
    pub fn number(self) -> i64 {
        i64::from(self.set.0) << 32 | i64::from(self.row)
    }

    /// The id that [`Self::number`] gave.
    pub fn from_number(number: i64) -> Self {
        Self { set: EdgeSetId((number >> 32) as u32), row: number as u32 }
    }
}
