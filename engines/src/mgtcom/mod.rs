//! MGTCOM (Dmitriev, Chekol and Wang, 2022): embeddings of typed, timed graphs with features.
//!
//! A [heterogeneous graph transformer](crate::hgt) is trained so that each node lies closer to its
//! contexts than to random nodes. The contexts of the topology task are node2vec walks, and those
//! of the time task are ballroom walks. With both tasks, each sees the embedding through a gate.
//!
//! It departs from the paper in three ways. The input is the [propagated](crate::propagate)
//! features, so that training starts from a good embedding. A further loss keeps the topology task
//! from drifting far from them. And closeness is the cosine, so that the margin cannot be met by
//! scaling up, and the vectors have length 1.

mod clock;
mod contexts;
mod drift;
mod gate;
mod input;
mod margin;
mod model;
mod network;
mod offsets;
mod options;
#[cfg(test)]
mod tests;
mod training;

pub use model::Model;
pub use options::{Options, Tasks};
pub use training::{Trained, train};
