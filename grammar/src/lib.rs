//! Ballroom's query language: text to a syntax tree with spans.

pub mod ast;
mod span;

pub use span::Span;
