//! The graph in one snapshot. Each structure is a stack of runs under its recent changes, and can
//! `seal` those into a run and `merge` its runs. Nothing here touches a file.

mod blob;
mod check;
mod column;
mod csr;
mod edges;
mod key;
mod key_index;
mod lookup;
mod nodes;
mod operation;
mod order_index;
mod records;
mod row_set;
mod sieve;
mod snapshot;
mod sort;
mod state;
mod vectors;

pub(crate) use column::ColumnRun;
pub use column::{Column, Layer, VectorIndexer};
pub use csr::Direction;
pub(crate) use csr::Entry;
pub use edges::Edges;
pub(crate) use key::Key;
pub(crate) use key_index::{missing_key, repeated_key};
pub use lookup::HashValue;
pub use nodes::Nodes;
pub(crate) use operation::{Operation, Values};
pub use records::Records;
pub use snapshot::Snapshot;
pub(crate) use sort::join;
pub use sort::sorted;
pub(crate) use state::{Counters, Owner, Part, State};
