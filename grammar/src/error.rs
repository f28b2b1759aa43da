//! Why a statement could not be parsed.

use crate::Span;

/// A statement that is malformed, or past one of the parser's limits.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The cause.
    pub message: String,
    /// The bytes at fault. Empty if the statement ended too soon.
    pub span: Span,
    /// What to do about it.
    pub hint: Option<String>,
    /// Whether the statement is too big or too deep, and not otherwise wrong.
    pub is_limit: bool,
}

impl SyntaxError {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, hint: None, is_limit: false }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// `text` in backticks for a message: its first line, cut short if it is long.
pub(crate) fn excerpt(text: &str) -> String {
    let shown: String = text.chars().take_while(|c| !c.is_control()).take(40).collect();
    match text.chars().next() {
        Some(first) if shown.is_empty() => format!("`{}`", first.escape_default()),
        _ if shown.len() < text.len() => format!("`{shown}...`"),
        _ => format!("`{shown}`"),
    }
}
