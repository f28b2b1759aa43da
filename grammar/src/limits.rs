//! The limits that keep parsing quick and every pass over the tree within a small stack.

use crate::scan::{Class, Scanner};
use crate::{Span, SyntaxError};

/// The longest statement. Larger data belongs in parameters or files.
pub const MAX_STATEMENT_BYTES: usize = 16 << 20;

/// The deepest nesting of brackets, expressions and subqueries. Each operator of a chain such as
/// `a + b + c` is a level, except for `AND`, `OR` and `XOR`.
pub const MAX_DEPTH: usize = 100;

/// The most clauses in a statement. A run of `CREATE` clauses counts as one.
pub const MAX_CLAUSES: usize = 1000;

pub(crate) fn past_limit(span: Span, message: String, hint: &str) -> SyntaxError {
    SyntaxError { is_limit: true, ..SyntaxError::new(span, message).with_hint(hint) }
}

pub(crate) fn too_deep(span: Span) -> SyntaxError {
    let message = format!("this is nested more than {MAX_DEPTH} levels deep");
    past_limit(span, message, "compute a part of it first, and name that with WITH")
}

/// Refuses, in one quick pass, text that is too long or too deep or that ends inside quotes.
pub(crate) fn check_outline(text: &str) -> Result<(), SyntaxError> {
    if text.len() > MAX_STATEMENT_BYTES {
        let message = format!("the statement is longer than {} MiB", MAX_STATEMENT_BYTES >> 20);
        return Err(past_limit(Span::default(), message, "pass data as parameters, or use COPY"));
    }
    let mut scanner = Scanner::default();
    let mut depth = 0_usize;
    let mut opening = Span::default();
    for (start, c) in text.char_indices() {
        let here = Span { start, end: start + 1 };
        match (scanner.feed(c), c) {
            (Class::Code, '(' | '[' | '{') if depth == MAX_DEPTH => return Err(too_deep(here)),
            (Class::Code, '(' | '[' | '{') => depth += 1,
            (Class::Code, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (Class::Code, '\'' | '"' | '`') => opening = here,
            (Class::CommentOpener, _) => opening = Span { start: start - 1, ..here },
            _ => {}
        }
    }
    match scanner.unclosed() {
        Some(what) => Err(SyntaxError::new(opening, format!("this {what} is never closed"))),
        None => Ok(()),
    }
}
