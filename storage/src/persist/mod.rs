//! A database as a folder: a manifest, a log and segments. `docs/storage.md` has the format.

mod disk;
mod follower;
mod log;
mod manifest;
mod merge;
mod tenure;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use disk::{Disk, Folder};
pub(crate) use follower::Follower;
pub(crate) use log::{Commit, Progress};
pub(crate) use writer::{Writer, backup};
