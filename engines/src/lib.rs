//! Ballroom's graph algorithms: arrays in, arrays out.
//!
//! Every engine gives the same result for the same input and seed at any thread count.

mod adjacency;
mod archive;
pub mod boosting;
pub mod classify;
pub mod csadw;
pub mod dynamic;
mod error;
pub mod features;
mod graph;
mod grouped;
pub mod hgt;
pub mod identity;
pub mod kmeans;
pub mod layout;
pub mod linalg;
pub mod links;
pub mod logistic;
mod matrix;
pub mod metrics;
pub mod mgtcom;
pub mod mixture;
pub mod modularity;
mod monitor;
pub mod nearest;
mod offsets;
mod partition;
mod points;
pub mod propagate;
pub mod random;
#[cfg(feature = "sentence-model")]
pub mod sentence;
pub mod skipgram;
pub mod walks;
pub mod workflow;

pub use adjacency::Adjacency;
pub use error::{Error, Result};
pub use graph::{Edges, Graph, Interval, Relation};
pub use matrix::{Matrix, SparseMatrix};
pub use monitor::{Monitor, Progress, Unwatched};
pub use partition::Partition;
