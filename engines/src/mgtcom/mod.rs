//! MGTCOM (Dmitriev, Chekol and Wang, 2022): embeddings of typed, timed graphs with features.
//!
//! A [heterogeneous graph transformer](crate::hgt) is trained so that each node lies closer to its
//! contexts than to random nodes. The contexts of the topology task are node2vec walks, and those
//! of the time task are ballroom walks. With both tasks, each sees the embedding through a gate.
//!
//! [`Preset::Paper`] is the published method. The tuned one departs from it in four ways. The input
//! is the [propagated](crate::propagate) features, so that training starts from a good embedding.
//! With a time task every node has a learned row, which starts from ballroom contexts; without
//! one, none has. A further loss keeps the output from drifting far from the input. And closeness
//! is the cosine, so that the margin cannot be met by scaling up. A vector's length is set
//! afterwards, from its node's degree.

mod contexts;
mod eras;
mod gate;
mod input;
mod learned;
mod margin;
mod model;
mod network;
mod options;
mod output;
mod pull;
mod schedule;
mod setup;
#[cfg(test)]
mod tests;
mod trainer;
mod training;

pub use model::Model;
pub use options::{Options, Preset, Tasks};
pub use output::keep_directions;
pub use training::{Start, Trained, retrain, train, train_clustered};
