//! Link prediction: which pairs of nodes are likeliest to gain an edge of one type.
//!
//! [`Candidates`] lists the pairs worth a look, one source at a time. A [`Scorer`], such as
//! [`Model`] or a [`blend`], rates them. [`best`] and [`best_for`] stream the one through the other
//! into bounded heaps, so the pairs are never all in memory.

pub mod blend;
mod candidates;
mod directions;
mod dynamic;
mod evaluation;
mod examples;
mod model;
mod patched;
mod ranking;
mod revision;
mod search;
mod split;
mod suggestions;
#[cfg(test)]
mod tests;

pub use candidates::{Candidates, Rules, Task, share};
pub use dynamic::Dynamic;
pub use evaluation::{Separation, separation};
pub use model::{Model, Options};
pub use ranking::{Link, Ranking, Scorer, best, best_for};
pub use revision::{Contact, Revision};
pub use split::{HeldOut, Split, restrict};
