//! Ballroom's query language: text to a syntax tree with spans.

mod span;

pub use span::Span;
