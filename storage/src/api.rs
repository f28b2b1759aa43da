//! Signatures whose bodies are on their way.
#![allow(unused_variables, dead_code)]

use std::ops::{Bound, Deref, Range};
use std::path::Path;
use std::sync::Arc;

use roaring::RoaringBitmap;

use crate::*;

/// An open database. Clones share it; it closes when the last clone and transaction are dropped.
#[derive(Clone)]
pub struct Store(());

impl Store {
    /// Opens the database in a folder for reading and writing, and creates it if need be.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        todo!()
    }
    /// Opens a database without writing or creating anything. Another process may be writing it.
    pub fn open_read_only(folder: impl AsRef<Path>) -> Result<Self> {
        todo!()
    }
    /// A new database that lives in memory and ends with its last handle.
    pub fn temporary() -> Result<Self> {
        todo!()
    }
    /// The latest commit that this handle knows of. Takes no lock.
    pub fn snapshot(&self) -> Snapshot {
        todo!()
    }
    /// Catches a read-only store up with its writer. Does nothing on any other.
    pub fn refresh(&self) -> Result<()> {
        todo!()
    }
    /// Starts a transaction, once the one before it has ended.
    pub fn begin(&self) -> Result<Transaction> {
        todo!()
    }
    /// Moves the log's commits into segments. Waits its turn as a writer.
    pub fn checkpoint(&self) -> Result<()> {
        todo!()
    }
    /// Whether it was opened read-only.
    pub fn is_read_only(&self) -> bool {
        todo!()
    }
    /// Its folder, unless it is temporary.
    pub fn folder(&self) -> Option<&Path> {
        todo!()
    }
}

/// The whole database at one moment. Cheap to clone, and never changes.
#[derive(Clone)]
pub struct Snapshot(());

impl Snapshot {
    /// The definitions.
    pub fn catalog(&self) -> &Catalog {
        todo!()
    }
    /// Differs between any two different catalogs in this process, rolled-back ones included.
    pub fn catalog_version(&self) -> u64 {
        todo!()
    }
    /// The number of the last commit in it; 0 in a new database.
    pub fn commit_number(&self) -> u64 {
        todo!()
    }
    /// When that commit's transaction began, in microseconds since the epoch.
    pub fn commit_time(&self) -> i64 {
        todo!()
    }
    /// The nodes of a table. Fails only if the table has been dropped.
    pub fn nodes(&self, table: NodeTableId) -> Result<&Arc<Nodes>> {
        todo!()
    }
    /// The edges of a set. Fails only if the set has been dropped.
    pub fn edges(&self, set: EdgeSetId) -> Result<&Arc<Edges>> {
        todo!()
    }
    /// A node's property, or its value in the stored result of that name; null if it has neither.
    pub fn node_property(&self, node: NodeId, name: &str) -> Result<Value> {
        todo!()
    }
    /// An edge's property, or null.
    pub fn edge_property(&self, edge: EdgeId, name: &str) -> Result<Value> {
        todo!()
    }
    /// An edge's source and target.
    pub fn edge_ends(&self, edge: EdgeId) -> Result<(NodeId, NodeId)> {
        todo!()
    }
    /// A blob of a stored result.
    pub fn result_blob(&self, result: &str, blob: &str) -> Result<Option<Vec<u8>>> {
        todo!()
    }
    /// Verifies every checksum and index.
    pub fn check(&self) -> Result<()> {
        todo!()
    }
    /// Writes this state, as a database of its own, to a new or empty folder.
    pub fn backup(&self, folder: impl AsRef<Path>) -> Result<()> {
        todo!()
    }
}

/// The rows of a node table or an edge set: which are live, their columns and their times.
pub struct Records(());

impl Records {
    /// The table's name, columns and validity.
    pub fn schema(&self) -> &Schema {
        todo!()
    }
    /// One more than the greatest row ever used.
    pub fn bound(&self) -> u32 {
        todo!()
    }
    /// The number of live rows. If it equals the bound, none is deleted.
    pub fn count(&self) -> u32 {
        todo!()
    }
    /// Whether a row exists and is not deleted.
    pub fn is_live(&self, row: u32) -> bool {
        todo!()
    }
    /// The live rows.
    pub fn live(&self) -> RoaringBitmap {
        todo!()
    }
    /// Appends the live rows of a range to `out`, in order.
    pub fn live_in(&self, rows: Range<u32>, out: &mut Vec<u32>) {
        todo!()
    }
    /// A column of the schema or, in a node table, of a stored result.
    pub fn column(&self, id: ColumnId) -> Option<&Arc<Column>> {
        todo!()
    }
    /// A row's properties that are not null. Stored results are not among them.
    pub fn properties(&self, row: u32) -> Result<Map> {
        todo!()
    }
    /// The live rows whose value in an indexed column lies in a range; `None` without an index.
    pub fn lookup(
        &self,
        column: ColumnId,
        low: Bound<&Value>,
        high: Bound<&Value>,
    ) -> Result<Option<RoaringBitmap>> {
        todo!()
    }
    /// When a row is valid.
    pub fn lifetime(&self, row: u32) -> Result<Lifetime> {
        todo!()
    }
    /// Whether a window sees a row. The ends of an edge are not looked at, here or below.
    pub fn is_visible(&self, row: u32, window: Window) -> Result<bool> {
        todo!()
    }
    /// The live rows that a window sees.
    pub fn visible(&self, window: Window) -> Result<RoaringBitmap> {
        todo!()
    }
    /// The number of live rows that a window sees.
    pub fn count_visible(&self, window: Window) -> Result<u64> {
        todo!()
    }
    /// The number of live rows that every window sees: those with a null start, or with no validity.
    pub fn count_timeless(&self) -> Result<u64> {
        todo!()
    }
    /// The greatest start among the live rows.
    pub fn latest_start(&self) -> Result<Option<i64>> {
        todo!()
    }
}

/// One property of every row. Reading a deleted row gives null or the value that it had.
///
/// A typed column always gives the [`Data`] form of its type; an `ANY` column may give any form.
pub struct Column(());

impl Column {
    /// Its type.
    pub fn column_type(&self) -> &ColumnType {
        todo!()
    }
    /// One row's value.
    pub fn get(&self, row: u32) -> Result<Value> {
        todo!()
    }
    /// The values of some rows, in any order and with repeats. A row past the bound gives null.
    pub fn gather(&self, rows: &[u32]) -> Result<Array> {
        todo!()
    }
    /// The values of a range of rows, deleted ones included.
    pub fn scan(&self, rows: Range<u32>) -> Result<Array> {
        todo!()
    }
}

/// The nodes of one table. It dereferences to its [`Records`].
pub struct Nodes(Records);

impl Deref for Nodes {
    type Target = Records;
    fn deref(&self) -> &Records {
        &self.0
    }
}

impl Nodes {
    /// The table's id.
    pub fn id(&self) -> NodeTableId {
        todo!()
    }
    /// The live row with this key. A value that no key could equal finds nothing.
    pub fn find(&self, key: &Value) -> Result<Option<u32>> {
        todo!()
    }
    /// [`Self::find`] for each key, on the calling thread, with [`NO_ROW`] for a missing one.
    pub fn find_all(&self, keys: &Array) -> Result<Vec<u32>> {
        todo!()
    }
    /// A row's labels: the table's name, if it has one, then the others in sorted order.
    pub fn labels(&self, row: u32) -> Vec<Arc<str>> {
        todo!()
    }
    /// Whether a row has a label, which may be the table's name.
    pub fn has_label(&self, row: u32, label: &str) -> bool {
        todo!()
    }
    /// The live rows that have a label, which may be the table's name.
    pub fn with_label(&self, label: &str) -> RoaringBitmap {
        todo!()
    }
    /// The labels besides the table's name that some live row has, in sorted order.
    pub fn extra_labels(&self) -> impl Iterator<Item = &Arc<str>> {
        std::iter::empty()
    }
}

/// Stands for a key that was not found. No table has this row.
pub const NO_ROW: u32 = u32::MAX;

/// Which way to follow edges from a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From source to target.
    Out,
    /// From target to source.
    In,
}

/// The edges of one set. It dereferences to its [`Records`], whose schema names the edge type.
pub struct Edges(Records);

impl Deref for Edges {
    type Target = Records;
    fn deref(&self) -> &Records {
        &self.0
    }
}

impl Edges {
    /// The set's id and end tables.
    pub fn set(&self) -> EdgeSet {
        todo!()
    }
    /// The number of live edges at a node.
    pub fn degree(&self, node: u32, direction: Direction) -> Result<u32> {
        todo!()
    }
    /// Appends the far end of each live edge at a node to `nodes`, in ascending order.
    pub fn neighbours(&self, node: u32, direction: Direction, nodes: &mut Vec<u32>) -> Result<()> {
        todo!()
    }
    /// [`Self::neighbours`], and the row of each edge to `edges`.
    pub fn incident(
        &self,
        node: u32,
        direction: Direction,
        nodes: &mut Vec<u32>,
        edges: &mut Vec<u32>,
    ) -> Result<()> {
        todo!()
    }
    /// Appends the source and target of each live edge in a range: the rows of [`Records::live_in`].
    pub fn scan_ends(
        &self,
        rows: Range<u32>,
        sources: &mut Vec<u32>,
        targets: &mut Vec<u32>,
    ) -> Result<()> {
        todo!()
    }
    /// Appends the source and target of each of these edges.
    pub fn gather_ends(
        &self,
        rows: &[u32],
        sources: &mut Vec<u32>,
        targets: &mut Vec<u32>,
    ) -> Result<()> {
        todo!()
    }
    /// The source and target rows of one edge.
    pub fn ends(&self, row: u32) -> Result<(u32, u32)> {
        todo!()
    }
}

/// One thing that a transaction did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// A node was created.
    NodeCreated(NodeId),
    /// A node was deleted.
    NodeDeleted(NodeId),
    /// A property of a node was set or removed.
    NodeUpdated(NodeId, ColumnId),
    /// A node gained or lost a label.
    NodeRelabelled(NodeId),
    /// Nodes were appended in bulk.
    NodesAppended(NodeTableId, Range<u32>),
    /// An edge was created.
    EdgeCreated(EdgeId),
    /// An edge was deleted.
    EdgeDeleted(EdgeId),
    /// A property of an edge was set or removed.
    EdgeUpdated(EdgeId, ColumnId),
    /// Edges were appended in bulk.
    EdgesAppended(EdgeSetId, Range<u32>),
    /// The table with this name was altered or dropped.
    TableAltered(Arc<str>),
}

/// Rows for a bulk append of nodes.
#[derive(Clone, Debug, Default)]
pub struct NodeChunk {
    /// The number of nodes.
    pub len: usize,
    /// One array for each of the columns named in the call.
    pub columns: Vec<Array>,
}

/// Rows for a bulk append of edges.
#[derive(Clone, Debug, Default)]
pub struct EdgeChunk {
    /// Each edge's source, as a row of the set's `from` table.
    pub sources: Vec<u32>,
    /// Each edge's target, as a row of the set's `to` table.
    pub targets: Vec<u32>,
    /// One array for each of the columns named in the call.
    pub columns: Vec<Array>,
}

/// A state that a transaction can go back to.
pub struct Savepoint(());

/// The one writer. Dropping it rolls it back.
///
/// A call that fails may have done part of its work: go back to a savepoint, or drop the transaction.
pub struct Transaction(());

impl Transaction {
    /// The database with the writes so far. The first write after this copies a little, so take
    /// one for each batch of writes and not for each write.
    pub fn snapshot(&self) -> Snapshot {
        todo!()
    }
    /// The same, borrowed, which makes no later write copy anything.
    pub fn current(&self) -> &Snapshot {
        todo!()
    }
    /// The database as it was when the transaction began.
    pub fn base(&self) -> &Snapshot {
        todo!()
    }
    /// The number that the commit will have.
    pub fn commit_number(&self) -> u64 {
        todo!()
    }
    /// The time that the commit will have, in microseconds since the epoch.
    pub fn commit_time(&self) -> i64 {
        todo!()
    }
    /// What it has done to nodes, edges and tables, in order.
    pub fn changes(&self) -> &[Change] {
        todo!()
    }
    /// Marks the present state.
    pub fn savepoint(&self) -> Savepoint {
        todo!()
    }
    /// Undoes everything since a savepoint of this transaction.
    pub fn rollback_to(&mut self, savepoint: Savepoint) {
        todo!()
    }
    /// Checks the rules that may be broken midway through a statement: a deleted node has no edges,
    /// and no interval ends before it starts. Call it as each statement ends; a commit does too.
    pub fn validate(&mut self) -> Result<()> {
        todo!()
    }
    /// Makes the writes durable, then visible. If it fails, the transaction is rolled back.
    pub fn commit(self) -> Result<()> {
        todo!()
    }

    /// Creates a node in the table that one of its labels names, or else in the open table.
    pub fn create_node(
        &mut self,
        labels: &[impl AsRef<str>],
        properties: &[(impl AsRef<str>, Value)],
    ) -> Result<NodeId> {
        todo!()
    }
    /// Creates an edge, and an open table for its type if there is none.
    pub fn create_edge(
        &mut self,
        edge_type: &str,
        source: NodeId,
        target: NodeId,
        properties: &[(impl AsRef<str>, Value)],
    ) -> Result<EdgeId> {
        todo!()
    }
    /// Sets a node's property, or with null removes it. Gives the value that it had.
    pub fn set_node_property(&mut self, node: NodeId, name: &str, value: Value) -> Result<Value> {
        todo!()
    }
    /// Sets an edge's property, or with null removes it. Gives the value that it had.
    pub fn set_edge_property(&mut self, edge: EdgeId, name: &str, value: Value) -> Result<Value> {
        todo!()
    }
    /// Adds a label, and says whether the node lacked it.
    pub fn add_label(&mut self, node: NodeId, label: &str) -> Result<bool> {
        todo!()
    }
    /// Removes a label, and says whether the node had it.
    pub fn remove_label(&mut self, node: NodeId, label: &str) -> Result<bool> {
        todo!()
    }
    /// Deletes a node, and says whether it was live. Its edges must go before [`Self::validate`].
    pub fn delete_node(&mut self, node: NodeId) -> Result<bool> {
        todo!()
    }
    /// Deletes every edge at a node, and gives their number.
    pub fn detach_node(&mut self, node: NodeId) -> Result<usize> {
        todo!()
    }
    /// Deletes an edge, and says whether it was live.
    pub fn delete_edge(&mut self, edge: EdgeId) -> Result<bool> {
        todo!()
    }

    /// Appends nodes in order, bypassing the log, and gives their rows. A load too large for
    /// memory can call this many times. A bad row gives [`Error::Row`].
    pub fn append_nodes(
        &mut self,
        table: NodeTableId,
        columns: &[impl AsRef<str>],
        chunks: Vec<NodeChunk>,
    ) -> Result<Range<u32>> {
        todo!()
    }
    /// Appends edges, bypassing the log, and gives their rows, which are in order of source and
    /// target and not of the input. Few large calls are best. A bad row gives [`Error::Row`].
    pub fn append_edges(
        &mut self,
        set: EdgeSetId,
        columns: &[impl AsRef<str>],
        chunks: Vec<EdgeChunk>,
    ) -> Result<Range<u32>> {
        todo!()
    }

    /// Creates a node table.
    pub fn create_node_table(&mut self, definition: &TableDefinition) -> Result<NodeTableId> {
        todo!()
    }
    /// Creates an edge table with a set for each pair of (from, to) tables.
    pub fn create_edge_table(
        &mut self,
        definition: &TableDefinition,
        ends: &[(NodeTableId, NodeTableId)],
    ) -> Result<()> {
        todo!()
    }
    /// The set of an edge type between two tables, made on demand unless the type is declared.
    pub fn edge_set(
        &mut self,
        edge_type: &str,
        from: NodeTableId,
        to: NodeTableId,
    ) -> Result<EdgeSetId> {
        todo!()
    }
    /// Drops a table and its rows. A node table is refused while edges or a declaration use it.
    pub fn drop_table(&mut self, table: &str) -> Result<()> {
        todo!()
    }
    /// Adds a column, null in every row.
    pub fn add_column(
        &mut self,
        table: &str,
        name: &str,
        column_type: ColumnType,
    ) -> Result<ColumnId> {
        todo!()
    }
    /// Drops a column and its index. The key and the validity columns are refused.
    pub fn drop_column(&mut self, table: &str, name: &str) -> Result<()> {
        todo!()
    }
    /// Renames a column.
    pub fn rename_column(&mut self, table: &str, name: &str, new_name: &str) -> Result<()> {
        todo!()
    }
    /// Sets or removes a table's validity, and builds its time index.
    pub fn set_validity(&mut self, table: &str, validity: Option<Validity<String>>) -> Result<()> {
        todo!()
    }
    /// Builds a secondary index on a typed column.
    pub fn create_index(&mut self, name: &str, table: &str, column: &str) -> Result<()> {
        todo!()
    }
    /// Drops a secondary index.
    pub fn drop_index(&mut self, name: &str) -> Result<()> {
        todo!()
    }
    /// Stores a subgraph's definition.
    pub fn create_subgraph(&mut self, name: &str, definition: &str) -> Result<()> {
        todo!()
    }
    /// Drops a subgraph's definition.
    pub fn drop_subgraph(&mut self, name: &str) -> Result<()> {
        todo!()
    }

    /// Creates a result with no values or blobs. To replace one, drop it first.
    pub fn create_result(
        &mut self,
        name: &str,
        definition: Vec<u8>,
        value_type: ColumnType,
    ) -> Result<()> {
        todo!()
    }
    /// Drops a result with its values and blobs.
    pub fn drop_result(&mut self, name: &str) -> Result<()> {
        todo!()
    }
    /// Replaces all of a result's values in one table: `values[i]` for `rows[i]`, else null.
    pub fn set_result_values(
        &mut self,
        name: &str,
        table: NodeTableId,
        rows: &[u32],
        values: Array,
    ) -> Result<()> {
        todo!()
    }
    /// Sets one node's value in a result.
    pub fn set_result_value(&mut self, name: &str, node: NodeId, value: Value) -> Result<()> {
        todo!()
    }
    /// Sets a blob of a result. A small one is cheap enough for every commit.
    pub fn set_result_blob(&mut self, name: &str, blob: &str, bytes: &[u8]) -> Result<()> {
        todo!()
    }
    /// Adds to the end of a blob, at a cost that follows what is added.
    pub fn append_result_blob(&mut self, name: &str, blob: &str, bytes: &[u8]) -> Result<()> {
        todo!()
    }
}
