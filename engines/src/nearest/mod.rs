//! The nearest vectors to a query: by an exact scan, or through an index.
//!
//! Both estimate costs cheaply, with a margin, and only to decide which vectors deserve a look. A
//! [`Search`] then measures those in 64 bits, so a score never depends on the way that led to it.

mod build;
mod calibrate;
mod codes;
mod estimate;
mod index;
mod probe;
mod reach;
mod scan;
mod search;
#[cfg(test)]
mod tests;

pub use build::{Vectors, build, can_index};
pub use index::{Bytes, Index, WIDEST};
pub use scan::{divide, rows_at_once, scan};
pub use search::{Metric, Search};
