//! What a database holds: its tables, labels, subgraphs and stored results.

use std::ops::Deref;
use std::sync::Arc;

use rkyv::{Archive, Deserialize, Serialize};

use crate::ids::{ColumnId, EdgeSetId, NodeTableId};
use crate::types::ColumnType;

/// How a table came to be, which decides what it accepts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum TableKind {
    /// Closed: an unknown property, or an edge between tables that it does not list, is an error.
    #[default]
    Declared,
    /// Made by a load. Its key and types are enforced; a new property becomes an `ANY` column.
    Inferred,
    /// Never declared. Every column is `ANY`.
    Open,
}

/// The columns that say when an element is valid, by name in a definition and by id in a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Validity<C = ColumnId> {
    /// An event.
    At(C),
    /// An interval, with a start and perhaps an end.
    From(C, Option<C>),
}

impl<C: Copy> Validity<C> {
    /// The column of the event's time or the interval's start.
    pub fn start(self) -> C {
        match self {
            Self::At(start) | Self::From(start, _) => start,
        }
    }

    /// The column of the interval's end.
    pub fn end(self) -> Option<C> {
        match self {
            Self::At(_) => None,
            Self::From(_, end) => end,
        }
    }
}

/// A table to create.
#[derive(Clone, Debug, Default)]
pub struct TableDefinition {
    /// The label of its nodes, or the type of its edges.
    pub name: String,
    /// `Declared` or `Inferred`.
    pub kind: TableKind,
    /// Its columns, the key among them.
    pub columns: Vec<(String, ColumnType)>,
    /// The key column. Only a node table can have one.
    pub key: Option<String>,
    /// Whether a node that comes without its `INT64` key gets the next unused one, from 0.
    pub generate_key: bool,
    /// Its validity.
    pub validity: Option<Validity<String>>,
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct ColumnInfo {
    /// Its id.
    pub id: ColumnId,
    /// The property's name.
    pub name: Arc<str>,
    /// Its type.
    pub column_type: ColumnType,
}

/// A secondary index.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct IndexInfo {
    /// Its name, unique in the database.
    pub name: Arc<str>,
    /// The column that it orders or, if that holds vectors or may, searches for the nearest.
    pub column: ColumnId,
}

/// What node tables and edge tables have in common.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct Schema {
    /// The label or edge type. Empty for the open node table.
    pub name: Arc<str>,
    /// What the table accepts.
    pub kind: TableKind,
    /// The columns, in the order in which they were added.
    pub columns: Vec<ColumnInfo>,
    /// The key: unique, never null, and never changed.
    pub key: Option<ColumnId>,
    /// Whether a missing key is generated.
    pub generate_key: bool,
    /// When the elements are valid.
    pub validity: Option<Validity>,
    /// The secondary indexes.
    pub indexes: Vec<IndexInfo>,
}

impl Schema {
    /// The column with this name.
    pub fn column(&self, name: &str) -> Option<&ColumnInfo> {
        self.columns.iter().find(|column| *column.name == *name)
    }

    /// The column with this id.
    pub fn column_by_id(&self, id: ColumnId) -> Option<&ColumnInfo> {
        self.columns.iter().find(|column| column.id == id)
    }

    /// The key column.
    pub fn key_column(&self) -> Option<&ColumnInfo> {
        self.column_by_id(self.key?)
    }

    /// The type of the column that starts an element's validity.
    pub fn time_type(&self) -> Option<&ColumnType> {
        self.column_by_id(self.validity?.start()).map(|column| &column.column_type)
    }

    /// Whether a column has a secondary index, or is ordered by the time index.
    pub fn is_indexed(&self, column: ColumnId) -> bool {
        self.ordered_indexes().any(|index| index.column == column)
            || self.validity.is_some_and(|validity| validity.start() == column)
    }

    /// Whether a column has been given a vector index.
    pub fn has_vector_index(&self, column: ColumnId) -> bool {
        self.indexes.iter().any(|index| index.column == column && !self.is_ordered(index))
    }

    pub(crate) fn ordered_indexes(&self) -> impl Iterator<Item = &IndexInfo> {
        self.indexes.iter().filter(|index| self.is_ordered(index))
    }

    fn is_ordered(&self, index: &IndexInfo) -> bool {
        self.column_by_id(index.column).is_some_and(|column| column.column_type.is_indexable())
    }
}

/// A node table. It dereferences to its [`Schema`].
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct NodeTable {
    /// Its id.
    pub id: NodeTableId,
    /// Its name and columns.
    pub schema: Arc<Schema>,
}

/// The edges of one type. It dereferences to its [`Schema`].
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct EdgeTable {
    /// Its name and columns, which its sets share.
    pub schema: Arc<Schema>,
    /// One set for each pair of end tables.
    pub sets: Vec<EdgeSet>,
    /// Whether its edges were predicted, not observed.
    pub predicted: bool,
}

/// The edges of one type from one node table to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct EdgeSet {
    /// Its id.
    pub id: EdgeSetId,
    /// The table of its sources.
    pub from: NodeTableId,
    /// The table of its targets.
    pub to: NodeTableId,
}

impl Deref for NodeTable {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        &self.schema
    }
}

impl Deref for EdgeTable {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        &self.schema
    }
}

impl EdgeTable {
    /// The set between two node tables.
    pub fn set(&self, from: NodeTableId, to: NodeTableId) -> Option<EdgeSetId> {
        self.sets.iter().find(|set| (set.from, set.to) == (from, to)).map(|set| set.id)
    }
}

/// A stored subgraph definition.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct SubgraphInfo {
    /// Its name.
    pub name: Arc<str>,
    /// Its text, which the store does not read.
    pub definition: Arc<str>,
}

/// A stored result: a read-only value for any node, and named blobs for its model and summary.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct ResultInfo {
    /// Its name, which no node property shares.
    pub name: Arc<str>,
    /// How it was made. The store does not read this.
    pub definition: Vec<u8>,
    /// The type of its values.
    pub value_type: ColumnType,
    /// Its column in every node table. No [`Schema`] lists it.
    pub column: ColumnId,
}

/// The definitions in one snapshot. Every list is in order of creation.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct Catalog {
    pub(crate) node_tables: Vec<NodeTable>,
    pub(crate) edge_tables: Vec<EdgeTable>,
    pub(crate) labels: Vec<Arc<str>>,
    pub(crate) subgraphs: Vec<SubgraphInfo>,
    pub(crate) results: Vec<ResultInfo>,
    pub(crate) next_node_table: u32,
    pub(crate) next_edge_set: u32,
    pub(crate) next_column: u32,
}

impl Default for Catalog {
    fn default() -> Self {
        let schema = Arc::new(Schema { kind: TableKind::Open, ..Schema::default() });
        Self {
            node_tables: vec![NodeTable { id: NodeTableId::OPEN, schema }],
            edge_tables: Vec::new(),
            labels: Vec::new(),
            subgraphs: Vec::new(),
            results: Vec::new(),
            next_node_table: 1,
            next_edge_set: 0,
            next_column: 0,
        }
    }
}

impl Catalog {
    /// The node tables, the open one first.
    pub fn node_tables(&self) -> &[NodeTable] {
        &self.node_tables
    }

    /// The declared or inferred node table with this name.
    pub fn node_table(&self, name: &str) -> Option<&NodeTable> {
        self.node_tables[1..].iter().find(|table| *table.name == *name)
    }

    /// The node table with this id.
    pub fn node_table_by_id(&self, id: NodeTableId) -> Option<&NodeTable> {
        self.node_tables.iter().find(|table| table.id == id)
    }

    /// The edge tables.
    pub fn edge_tables(&self) -> &[EdgeTable] {
        &self.edge_tables
    }

    /// The table of this edge type.
    pub fn edge_table(&self, name: &str) -> Option<&EdgeTable> {
        self.edge_tables.iter().find(|table| *table.name == *name)
    }

    /// Every edge set, with its table.
    pub fn edge_sets(&self) -> impl Iterator<Item = (&EdgeTable, EdgeSet)> {
        self.edge_tables.iter().flat_map(|table| table.sets.iter().map(move |set| (table, *set)))
    }

    /// The schema of the node table, or else the edge table, with this name.
    pub fn table(&self, name: &str) -> Option<&Schema> {
        let nodes = self.node_table(name).map(|table| &*table.schema);
        nodes.or_else(|| self.edge_table(name).map(|table| &*table.schema))
    }

    /// The labels that are no table's name and that some node has or once had.
    pub fn labels(&self) -> &[Arc<str>] {
        &self.labels
    }

    /// The subgraphs.
    pub fn subgraphs(&self) -> &[SubgraphInfo] {
        &self.subgraphs
    }

    /// The subgraph with this name.
    pub fn subgraph(&self, name: &str) -> Option<&SubgraphInfo> {
        self.subgraphs.iter().find(|subgraph| *subgraph.name == *name)
    }

    /// The stored results.
    pub fn results(&self) -> &[ResultInfo] {
        &self.results
    }

    /// The stored result with this name.
    pub fn result(&self, name: &str) -> Option<&ResultInfo> {
        self.results.iter().find(|result| *result.name == *name)
    }
}
