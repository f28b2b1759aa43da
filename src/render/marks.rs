//! The mark by which CSV that we write holds what plain CSV cannot, and which a load takes off.
//!
//! It stands before text that a spreadsheet would run as a formula, in the first cell of a row that
//! would look empty, and before each zero byte. It looks like the apostrophe that spreadsheets use
//! for text, but is a letter, so that other programs' files have no reason to hold it in those places.

pub(crate) const MARK: &str = "\u{2BC}";
const MARKED_ZERO: &str = "\u{2BC}\0";

/// Whether a cell's text takes a mark in front. The marks that it starts with make no difference,
/// so a load can tell an added one by the same test. `is_alone` says that it is the first cell of a
/// row that has nothing else.
pub(super) fn needs_mark(text: &str, is_alone: bool) -> bool {
    let rest = text.trim_start_matches(MARK);
    rest.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || is_alone && rest.is_empty()
}

/// The text of a cell as it was before any mark was put in front.
pub(crate) fn unmarked(text: &str, is_alone: bool) -> &str {
    text.strip_prefix(MARK).filter(|rest| needs_mark(rest, is_alone)).unwrap_or(text)
}

pub(crate) fn unmark_zeros(text: &str) -> String {
    text.replace(MARKED_ZERO, "\0")
}

/// The place of the first zero byte that has no mark.
pub(crate) fn bare_zero(text: &str) -> Option<usize> {
    memchr::memchr_iter(0, text.as_bytes()).find(|&at| !text[..at].ends_with(MARK))
}

/// Whether a line starts as a comment does, and not as `#hashtag` or a column called `#` does.
pub(crate) fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b'%'] | [b'#' | b'%', b' ' | b'#' | b'%' | b'\n' | b'\r', ..])
}
