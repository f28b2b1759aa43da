//! A reader's view of the database.

use std::sync::Arc;

use super::{Edges, Nodes, State};
use crate::catalog::Catalog;
use crate::error::Result;
use crate::ids::{EdgeId, EdgeSetId, NodeId, NodeTableId};
use crate::value::Value;

/// The whole database at one moment. Cheap to clone, and never changes.
#[derive(Clone)]
pub struct Snapshot(pub(crate) Arc<State>);

impl Snapshot {
    /// The definitions.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Differs between any two different catalogs in this process, rolled-back ones included.
    pub fn catalog_version(&self) -> u64 {
        self.0.catalog_version
    }

    /// The number of the last commit in it; 0 in a new database.
    pub fn commit_number(&self) -> u64 {
        self.0.commit_number
    }

    /// When that commit's transaction began, in microseconds since the epoch.
    pub fn commit_time(&self) -> i64 {
        self.0.commit_time
    }

    /// Whether it holds that commit and no write of an open transaction.
    pub fn is_committed(&self) -> bool {
        !self.0.is_draft
    }

    /// The nodes of a table. Fails only if the table has been dropped.
    #[inline]
    pub fn nodes(&self, table: NodeTableId) -> Result<&Arc<Nodes>> {
        self.0.nodes(table)
    }

    /// The edges of a set. Fails only if the set has been dropped.
    #[inline]
    pub fn edges(&self, set: EdgeSetId) -> Result<&Arc<Edges>> {
        self.0.edges(set)
    }

    /// A node's property, or its value in the stored result of that name; null if it has neither.
    pub fn node_property(&self, node: NodeId, name: &str) -> Result<Value> {
        let nodes = self.nodes(node.table)?;
        let property = nodes.schema().column(name).map(|column| column.id);
        let column = property.or_else(|| self.catalog().result(name).map(|result| result.column));
        column.map_or(Ok(Value::Null), |column| nodes.known_column(column).get(node.row))
    }

    /// An edge's property, or null.
    pub fn edge_property(&self, edge: EdgeId, name: &str) -> Result<Value> {
        let edges = self.edges(edge.set)?;
        let column = edges.schema().column(name);
        column.map_or(Ok(Value::Null), |column| edges.known_column(column.id).get(edge.row))
    }

    /// An edge's source and target.
    pub fn edge_ends(&self, edge: EdgeId) -> Result<(NodeId, NodeId)> {
        let edges = self.edges(edge.set)?;
        let (set, (source, target)) = (edges.set(), edges.ends(edge.row)?);
        Ok((NodeId { table: set.from, row: source }, NodeId { table: set.to, row: target }))
    }

    /// A blob of a stored result.
    pub fn result_blob(&self, result: &str, blob: &str) -> Result<Option<Vec<u8>>> {
        let Some(result) = self.catalog().result(result) else { return Ok(None) };
        self.0.blobs.get(&(result.column, blob.into())).map(|blob| blob.read()).transpose()
    }
}
