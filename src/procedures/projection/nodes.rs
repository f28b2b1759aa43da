//! Numbers a subgraph's nodes from 0, one type after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use ballroom_storage::{NO_ROW, NodeId, NodeTableId, Nodes, Snapshot};
use roaring::RoaringBitmap;

use crate::error::{Error, ErrorKind, Result};

const NODES_BLOB: &str = "nodes";
/// With more rows than this to each member of a table, the members are searched for.
const ROWS_PER_MEMBER: usize = 256;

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
    indices: BTreeMap<NodeTableId, Indices>,
}

/// The indices of one table's members.
pub(super) enum Indices {
    /// That of each row up to the last member, or `NO_ROW`.
    ByRow(Vec<u32>),
    /// The row and index of each member, in order, where they are few and far between.
    Listed(Vec<(u32, u32)>),
}

impl Indices {
    fn new(members: impl Iterator<Item = (u32, u32)>, rows: &RoaringBitmap) -> Self {
        let span = rows.max().map_or(0, |last| last as usize + 1);
        if span > ROWS_PER_MEMBER * rows.len() as usize {
            let mut members: Vec<_> = members.collect();
            members.sort_unstable();
            return Self::Listed(members);
        }
        let mut indices = vec![NO_ROW; span];
        members.for_each(|(row, index)| indices[row as usize] = index);
        Self::ByRow(indices)
    }

    /// A row's index, or `NO_ROW`.
    #[inline]
    pub fn get(&self, row: u32) -> u32 {
        match self {
            Self::ByRow(indices) => indices.get(row as usize).copied().unwrap_or(NO_ROW),
            Self::Listed(members) => {
                members.binary_search_by_key(&row, |it| it.0).map_or(NO_ROW, |at| members[at].1)
            }
        }
    }

    fn members(&self) -> Vec<(u32, u32)> {
        match self {
            Self::ByRow(indices) => {
                (0..).zip(indices.iter().copied()).filter(|it| it.1 != NO_ROW).collect()
            }
            Self::Listed(members) => members.clone(),
        }
    }
}

/// The nodes that a stored result was fitted to, in order, each with the index that it had.
pub(crate) struct FittedNodes(Vec<(NodeId, u32)>);

impl FittedNodes {
    pub fn load(snapshot: &Snapshot, result: &str) -> Result<Self> {
        let bytes = snapshot.result_blob(result, NODES_BLOB)?.unwrap_or_default();
        let nodes = bytes.as_chunks().0.as_chunks().0.iter().map(|numbers: &[_; 2]| {
            let [table, row] = numbers.map(u32::from_le_bytes);
            NodeId { table: NodeTableId(table), row }
        });
        let mut nodes: Vec<_> = nodes.zip(0..).collect();
        nodes.sort_unstable();
        Ok(Self(nodes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn index(&self, node: NodeId) -> Option<u32> {
        self.0.binary_search_by_key(&node, |it| it.0).ok().map(|at| self.0[at].1)
    }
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
            let (first_type, first) = (index.types.len(), index.len() as u32);
            for (name, rows) in types_of(snapshot.nodes(table)?, rows.clone()) {
                index.offsets.push(index.len() as u32 + rows.len() as u32);
                index.types.push(NodeType { name, table, rows: rows.iter().collect() });
            }
            let in_order = index.types[first_type..].iter().flat_map(|it| it.rows.iter().copied());
            index.indices.insert(table, Indices::new(in_order.zip(first..), rows));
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
        Some(self.indices_of(node.table).get(node.row)).filter(|&it| it != NO_ROW)
    }

    pub(super) fn indices_of(&self, table: NodeTableId) -> &Indices {
        static NONE: Indices = Indices::ByRow(Vec::new());
        self.indices.get(&table).unwrap_or(&NONE)
    }

    /// The nodes in order, to store beside a model that knows them by index.
    pub fn to_blob(&self) -> (&'static str, Vec<u8>) {
        let numbers = self.ids().flat_map(|node| [node.table.0, node.row]);
        (NODES_BLOB, numbers.flat_map(u32::to_le_bytes).collect())
    }

    /// The index that each node had when a stored result was fitted, if it was there.
    pub fn in_result(&self, snapshot: &Snapshot, result: &str) -> Result<Vec<Option<u32>>> {
        let fitted = FittedNodes::load(snapshot, result)?;
        Ok(self.ids().map(|node| fitted.index(node)).collect())
    }

    /// Each table with the row and index of its members, in ascending order of row.
    pub fn by_table(&self) -> impl Iterator<Item = (NodeTableId, Vec<(u32, u32)>)> {
        self.indices.iter().map(|(&table, indices)| (table, indices.members()))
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
