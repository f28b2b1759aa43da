//! Random walks, which say what each node's embedding should resemble.
//!
//! Walks ignore the direction of edges and never take a loop. Every sampler is built once, is
//! shared between threads, and writes into the caller's buffer from the caller's generator.

mod alias;
mod ballroom;
mod node2vec;
mod temporal;
#[cfg(test)]
mod tests;
mod timeline;

pub(crate) use alias::Alias;
pub use ballroom::Ballroom;
pub use node2vec::Node2Vec;
pub use temporal::Temporal;
