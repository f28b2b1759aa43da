//! The syntax tree.
//!
//! The tree says what was written, not what it means: names are unresolved, and the order of
//! clauses is unchecked. Keywords are case-insensitive; names keep their case and lose their
//! backticks. Spans are byte ranges of the text given to the parser.
//!
//! The parser bounds the depth of the tree, so a pass over it may recurse freely.

mod clause;
mod expression;
mod pattern;
mod statement;

pub use clause::*;
pub use expression::*;
pub use pattern::*;
pub use statement::*;

use crate::Span;

/// A variable, label, key or other name, with its place. Equality ignores the place.
#[derive(Clone, Debug)]
pub struct Name {
    /// The name, without backticks. The parts of a qualified name are joined by `.`.
    pub text: String,
    /// Where it was written.
    pub span: Span,
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
