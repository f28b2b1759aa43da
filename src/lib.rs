//! An embedded graph database that finds communities and keeps them current.
//!
//! Open a [`Database`] and give it statements; each gives back [`Rows`], or a [`Stream`] of them.
//! A [`Transaction`] joins several. An [`Appender`] loads many rows at once, and
//! [`Database::vectors`] and its like read without a query. Everything fails with one [`Error`].
//!
//! The library prints nothing, and sets no allocator. Parallel work runs on the caller's rayon pool.

mod access;
mod appender;
mod cache;
mod call;
mod context;
mod convert;
mod database;
mod elements;
mod error;
mod files;
mod limits;
mod lookup;
mod maintain;
mod nearest;
mod options;
mod procedures;
mod profile;
mod query;
mod reading;
pub mod render;
mod results;
mod rows;
mod session;
#[cfg(feature = "shell")]
#[doc(hidden)]
pub mod shell;

pub use appender::Appender;
pub use ballroom_engines::Progress;
pub use ballroom_engines::nearest::Metric;
pub use ballroom_grammar::{KEYWORDS, Piece, Span, Splitter, quote_name, split};
pub use ballroom_storage::{Duration, EdgeId, Map, NodeId, OffsetTime, Path, Value};
pub use context::{CancelHandle, Observer};
pub use convert::FromValue;
pub use database::{Database, Transaction};
pub use elements::{Edge, Elements, Node};
pub use error::{Error, ErrorKind, Result};
pub use limits::Limits;
pub use lookup::{Communities, Vectors};
pub use nearest::{NearestOptions, Neighbours};
pub use procedures::CustomProcedure;
pub use query::WriteCounts;
pub use rows::{ColumnIndex, Row, Rows};
pub use session::{Session, Statement, Stream};
/// The version of this crate that the interface uses.
pub use {arrow_array, jiff};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
