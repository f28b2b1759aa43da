//! Numbers a subgraph's nodes from 0, one type after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use ballroom_storage::{NO_ROW, NodeId, NodeTableId, Nodes, Snapshot};
use roaring::RoaringBitmap;

use crate::error::{Error, ErrorKind, Result};

const NODES_BLOB: &str = "nodes";

/// The nodes of a table or, in the open table, those that share their first label.
pub(crate) struct NodeType {
    pub name: Arc<str>,
    pub table: NodeTableId,
    /// In ascending order.
    pub rows: Vec<u32>,
}

/// The way between the store's node ids and an engine's indices.
pub(crate) struct NodeIndex {
    types: Vec<NodeType>,
    offsets: Vec<u32>,
    /// For each table, the index of each row, or `NO_ROW`.
    indices: BTreeMap<NodeTableId, Vec<u32>>,
}

impl NodeIndex {
    pub fn new(
        snapshot: &Snapshot,
        members: &BTreeMap<NodeTableId, RoaringBitmap>,
    ) -> Result<Self> {
        if members.values().map(RoaringBitmap::len).sum::<u64>() >= NO_ROW.into() {
            let message = format!("a procedure can work on at most {} nodes", NO_ROW - 1);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let mut index = Self { types: Vec::new(), offsets: vec![0], indices: BTreeMap::new() };
        for (&table, rows) in members {
            let mut indices = vec![NO_ROW; rows.max().map_or(0, |last| last as usize + 1)];
            for (name, rows) in types_of(snapshot.nodes(table)?, rows.clone()) {
                let rows: Vec<u32> = rows.iter().collect();
                let first = index.len() as u32;
                rows.iter().zip(first..).for_each(|(&row, index)| indices[row as usize] = index);
                index.offsets.push(first + rows.len() as u32);
                index.types.push(NodeType { name, table, rows });
            }
            index.indices.insert(table, indices);
        }
        Ok(index)
    }

    pub fn len(&self) -> usize {
        self.offsets[self.types.len()] as usize
    }

    pub fn types(&self) -> &[NodeType] {
        &self.types
    }

    /// The first index of each type, and then the number of nodes.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    pub fn type_of(&self, index: u32) -> usize {
        self.offsets.partition_point(|&offset| offset <= index) - 1
    }

    pub fn id(&self, index: u32) -> NodeId {
        let node_type = self.type_of(index);
        let NodeType { table, rows, .. } = &self.types[node_type];
        NodeId { table: *table, row: rows[(index - self.offsets[node_type]) as usize] }
    }

    /// Every node, in the order of their indices.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> {
        let types = self.types.iter();
        types.flat_map(|it| it.rows.iter().map(|&row| NodeId { table: it.table, row }))
    }

    /// A node's index, if it is in the subgraph.
    pub fn index(&self, node: NodeId) -> Option<u32> {
        self.indices_of(node.table).get(node.row as usize).copied().filter(|&it| it != NO_ROW)
    }

    /// The index of each row of a table, up to its last member.
    pub fn indices_of(&self, table: NodeTableId) -> &[u32] {
        self.indices.get(&table).map_or(&[], Vec::as_slice)
    }

    /// The nodes in order, to store beside a model that knows them by index.
    pub fn to_blob(&self) -> (&'static str, Vec<u8>) {
        let numbers = self.ids().flat_map(|node| [node.table.0, node.row]);
        (NODES_BLOB, numbers.flat_map(u32::to_le_bytes).collect())
    }

    /// The index that each node had when a stored result was fitted, if it was there.
    pub fn in_result(&self, snapshot: &Snapshot, result: &str) -> Result<Vec<Option<u32>>> {
        let bytes = snapshot.result_blob(result, NODES_BLOB)?.unwrap_or_default();
        let mut known = vec![None; self.len()];
        for (then, numbers) in (0..).zip(bytes.as_chunks().0.as_chunks().0) {
            let [table, row] = numbers.map(u32::from_le_bytes);
            if let Some(now) = self.index(NodeId { table: NodeTableId(table), row }) {
                known[now as usize] = Some(then);
            }
        }
        Ok(known)
    }

    /// Each table with the row and index of its members, in ascending order of row.
    pub fn by_table(&self) -> impl Iterator<Item = (NodeTableId, Vec<(u32, u32)>)> {
        self.indices.iter().map(|(&table, indices)| {
            let members = (0..).zip(indices.iter().copied()).filter(|&(_, index)| index != NO_ROW);
            (table, members.collect())
        })
    }
}

fn types_of(nodes: &Nodes, mut rows: RoaringBitmap) -> Vec<(Arc<str>, RoaringBitmap)> {
    let mut types = Vec::new();
    if nodes.id() == NodeTableId::OPEN {
        for label in nodes.extra_labels() {
            let labelled = nodes.with_label(label) & &rows;
            rows -= &labelled;
            types.push((label.clone(), labelled));
        }
    }
    types.push((nodes.schema().name.clone(), rows));
    types.retain(|(_, rows)| !rows.is_empty());
    types
}
