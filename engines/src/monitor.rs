//! How a long computation reports progress and learns that it should stop.

use crate::{Error, Result};

/// How far a computation has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What it is doing, in a word or two.
    pub phase: &'static str,
    /// The units of work finished in this phase.
    pub done: u64,
    /// The units of work in this phase, at most.
    pub total: u64,
    /// The latest loss, while training.
    pub loss: Option<f32>,
}

/// Watches a computation from any of its threads.
pub trait Monitor: Sync {
    /// Whether the computation should stop. Cheap enough to ask once per chunk of work.
    fn is_cancelled(&self) -> bool;

    /// Hears how far the computation has come.
    fn report(&self, progress: Progress);

    /// Fails with [`Error::Cancelled`] if the computation should stop.
    fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// A monitor that never cancels and hears nothing.
#[derive(Clone, Copy, Debug)]
pub struct Unwatched;

impl Monitor for Unwatched {
    fn is_cancelled(&self) -> bool {
        false
    }

    fn report(&self, _: Progress) {}
}
