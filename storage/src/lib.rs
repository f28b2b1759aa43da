//! Ballroom's store: values, catalog, commit log, segments and snapshots.
#![allow(dead_code)]

mod api;
mod array;
mod catalog;
mod display;
mod error;
mod ids;
mod time;
mod types;
mod value;

pub use api::*;
pub use array::{Array, Data, Dictionary, Strings};
pub use catalog::{
    Catalog, ColumnInfo, EdgeSet, EdgeTable, IndexInfo, NodeTable, ResultInfo, Schema,
    SubgraphInfo, TableDefinition, TableKind, Validity,
};
pub use display::offset_text;
pub use error::{Error, Result};
pub use ids::{ColumnId, EdgeId, EdgeSetId, NodeId, NodeTableId};
pub use time::{
    Lifetime, MICROS_PER_DAY, Window, date_to_micros, micros_to_date, micros_to_timestamp,
};
pub use types::ColumnType;
pub use value::{Duration, Map, OffsetTime, Path, Value};
