//! Nodes and edges with their contents. A row holds only their ids.

use std::sync::Arc;

use ballroom_storage::{EdgeId, Map, NodeId, Snapshot, Value};

use crate::error::{Error, ErrorKind, Result};

/// The graph as a statement left it. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Elements(pub(crate) Option<Snapshot>);

/// A node with its labels and properties.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Its id.
    pub id: NodeId,
    /// Its table's name, if it has one, then its other labels in sorted order.
    pub labels: Vec<Arc<str>>,
    /// Its properties, without stored results.
    pub properties: Map,
}

/// An edge with its type, ends and properties.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// Its id.
    pub id: EdgeId,
    /// Its type.
    pub kind: Arc<str>,
    /// The node that it leaves.
    pub source: NodeId,
    /// The node that it enters.
    pub target: NodeId,
    /// Its properties.
    pub properties: Map,
}

impl Elements {
    pub(crate) fn of(snapshot: Snapshot) -> Self {
        Self(Some(snapshot))
    }

    /// A node of the result. One that the statement deleted has no labels or properties.
    pub fn node(&self, id: NodeId) -> Result<Node> {
        let nodes = self.snapshot()?.nodes(id.table)?;
        if !nodes.is_live(id.row) {
            return Ok(Node { id, labels: Vec::new(), properties: Map::new() });
        }
        Ok(Node { id, labels: nodes.labels(id.row), properties: nodes.properties(id.row)? })
    }

    /// An edge of the result. One that the statement deleted has no properties.
    pub fn edge(&self, id: EdgeId) -> Result<Edge> {
        let snapshot = self.snapshot()?;
        let edges = snapshot.edges(id.set)?;
        let (source, target) = snapshot.edge_ends(id)?;
        let properties = if edges.is_live(id.row) { edges.properties(id.row)? } else { Map::new() };
        Ok(Edge { id, kind: edges.schema().name.clone(), source, target, properties })
    }

    /// A node's key, if its table has one.
    pub fn key(&self, id: NodeId) -> Result<Option<Value>> {
        let nodes = self.snapshot()?.nodes(id.table)?;
        let column = nodes.schema().key.and_then(|key| nodes.column(key));
        Ok(column.filter(|_| nodes.is_live(id.row)).map(|it| it.get(id.row)).transpose()?)
    }

    fn snapshot(&self) -> Result<&Snapshot> {
        let empty = || Error::new(ErrorKind::EntityNotFound, "this result has no nodes or edges");
        self.0.as_ref().ok_or_else(empty)
    }
}
