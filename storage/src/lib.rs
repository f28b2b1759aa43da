//! Ballroom's store: values, catalog, commit log, segments and snapshots.
//!
//! A [`Snapshot`] is the whole database at one moment. Everything in it (a column, an index, an
//! adjacency) is a short stack of immutable *runs* under a small persistent map of recent changes.
//! A [`Transaction`] changes a copy of those maps and commits by appending to a log. A checkpoint
//! turns the maps into runs, merges runs of like size and writes the new ones to a segment file.
//!
//! The layers depend one way: `format` (runs as bytes), `graph` (what runs add up to), `persist`
//! (files), and then the store and its transactions.
//!
//! ```
//! use ballroom_storage::{Store, Value};
//!
//! let store = Store::temporary()?;
//! let mut transaction = store.begin()?;
//! let ada = transaction.create_node(&["Person"], &[("name", Value::from("Ada"))])?;
//! transaction.commit()?;
//! assert_eq!(store.snapshot().node_property(ada, "name")?, Value::from("Ada"));
//! # Ok::<(), ballroom_storage::Error>(())
//! ```

mod array;
mod catalog;
mod display;
mod error;
mod format;
mod graph;
mod ids;
mod persist;
mod queue;
mod store;
mod time;
mod transaction;
mod types;
mod value;
mod working_state;

pub use array::{Array, Data, Dictionary, Strings};
pub use catalog::{
    Catalog, ColumnInfo, EdgeSet, EdgeTable, IndexInfo, NodeTable, ResultInfo, Schema,
    SubgraphInfo, TableDefinition, TableKind, Validity,
};
pub use display::offset_text;
pub use error::{Error, Result};
pub use graph::{
    Column, Direction, Edges, HashValue, Layer, Nodes, Records, Snapshot, VectorIndexer, sorted,
};
pub use ids::{ColumnId, EdgeId, EdgeSetId, NO_ROW, NodeId, NodeTableId};
pub use store::Store;
pub use time::{
    Lifetime, MICROS_PER_DAY, Window, date_to_micros, micros_to_date, micros_to_timestamp,
};
pub use transaction::{Change, EdgeChunk, NodeChunk, Savepoint, Transaction};
pub use types::ColumnType;
pub use value::{Duration, Map, OffsetTime, Path, Value};
pub use working_state::{DirtyPages, WorkingState};
