//! Ballroom's store: values, catalog, commit log, segments and snapshots.

mod ids;
mod value;

pub use ids::{EdgeId, EdgeSetId, NodeId, NodeTableId};
pub use value::{Duration, Map, OffsetTime, Path, Value};
