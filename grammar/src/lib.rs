//! Ballroom's query language: text to a syntax tree with spans.
//!
//! [`Splitter`] cuts a script into statements, and [`parse`] turns one into an [`ast::Statement`].
//!
//! ```
//! use ballroom_grammar::{parse, split};
//!
//! let pieces = split("MATCH (n) RETURN n; RETURN size([1, 2] AS n");
//! assert!(parse(&pieces[0].text).is_ok());
//! let error = parse(&pieces[1].text).unwrap_err();
//! assert_eq!(error.message, "expected `)` or `,`, found `AS`");
//! ```

pub mod ast;
mod build;
mod diagnose;
mod error;
mod limits;
mod rules;
mod scan;
mod span;
mod split;

pub use error::SyntaxError;
pub use limits::{MAX_CLAUSES, MAX_DEPTH, MAX_STATEMENT_BYTES};
pub use rules::{KEYWORDS, quote_name};
pub use span::Span;
pub use split::{Piece, Splitter, split};

/// Parses one statement, with or without its `;`, in time linear in its length.
pub fn parse(text: &str) -> Result<ast::Statement, SyntaxError> {
    limits::check_outline(text)?;
    let pairs = rules::recognize(text).map_err(|error| diagnose::explain(text, &error))?;
    build::statement(pairs)
}
