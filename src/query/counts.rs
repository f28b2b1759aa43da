//! What a statement changed, in numbers.

use std::fmt;
use std::ops::AddAssign;

/// How many things a statement created, changed and deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteCounts {
    /// Nodes created.
    pub nodes_created: u64,
    /// Nodes deleted.
    pub nodes_deleted: u64,
    /// Edges created.
    pub edges_created: u64,
    /// Edges deleted.
    pub edges_deleted: u64,
    /// Properties given a value, those of new nodes and edges included.
    pub properties_set: u64,
    /// Properties removed, or set to null.
    pub properties_removed: u64,
    /// Labels added to nodes that were already there.
    pub labels_added: u64,
    /// Labels removed.
    pub labels_removed: u64,
}

impl WriteCounts {
    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for WriteCounts {
    fn add_assign(&mut self, other: Self) {
        self.nodes_created += other.nodes_created;
        self.nodes_deleted += other.nodes_deleted;
        self.edges_created += other.edges_created;
        self.edges_deleted += other.edges_deleted;
        self.properties_set += other.properties_set;
        self.properties_removed += other.properties_removed;
        self.labels_added += other.labels_added;
        self.labels_removed += other.labels_removed;
    }
}

/// The counts that are not zero, such as `2 nodes created, 1 property set`.
impl fmt::Display for WriteCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.nodes_created, "node", "nodes", "created"),
            (self.nodes_deleted, "node", "nodes", "deleted"),
            (self.edges_created, "edge", "edges", "created"),
            (self.edges_deleted, "edge", "edges", "deleted"),
            (self.properties_set, "property", "properties", "set"),
            (self.properties_removed, "property", "properties", "removed"),
            (self.labels_added, "label", "labels", "added"),
            (self.labels_removed, "label", "labels", "removed"),
        ];
        let mut separator = "";
        for (count, one, many, verb) in parts.into_iter().filter(|part| part.0 > 0) {
            write!(f, "{separator}{count} {} {verb}", if count == 1 { one } else { many })?;
            separator = ", ";
        }
        Ok(())
    }
}
