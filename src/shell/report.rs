//! What goes to standard error: errors with their place, notices and progress.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::{Error, Observer, Piece, Progress, Span};
use parking_lot::Mutex;
use unicode_width::UnicodeWidthStr;

/// How many characters of a long line are shown before a fault, and of the fault and what follows.
const CONTEXT: usize = 70;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[2K";

pub fn say(text: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Text with its control characters escaped, so that it stays text on a terminal.
pub fn printable(text: &str) -> String {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders_text(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// An error that belongs to no statement.
pub fn unplaced(error: &Error) -> String {
    format!("error: {}{}", printable(error.message()), hint(error))
}

/// An error, with the line at fault and a mark beneath the place.
pub fn placed(error: &Error, source: &str, piece: &Piece) -> String {
    let text = &*piece.text;
    let Span { start, end } = error.span().unwrap_or_default();
    let (earlier, rest) = text.split_at(text.floor_char_boundary(start));
    let lines_before = earlier.matches('\n').count();
    let before = earlier.rsplit('\n').next().unwrap_or_default();
    let line = piece.line + lines_before;
    let column = before.chars().count() + if lines_before == 0 { piece.column } else { 1 };

    let rest = rest.lines().next().unwrap_or_default();
    let shown = &rest[..rest.ceil_char_boundary(CONTEXT)];
    let fault = &shown[..shown.floor_char_boundary(end.saturating_sub(start))];
    let lead = &before[before.floor_char_boundary(before.len().saturating_sub(CONTEXT))..];
    let cut = |part: &str, whole: &str| if part.len() < whole.len() { "…" } else { "" };
    let visible = |text: &str| printable(&text.replace('\t', " "));
    let lead = format!("{}{}", cut(lead, before), visible(lead));

    let gutter = " ".repeat(line.to_string().len());
    let mark = " ".repeat(lead.width()) + &"^".repeat(visible(fault).width().max(1));
    format!(
        "error: {}\n{gutter}--> {}:{line}:{column}\n{line} | {lead}{}{}\n{gutter} | {mark}{}",
        printable(error.message()),
        printable(source),
        visible(shown),
        cut(shown, rest),
        hint(error),
    )
}

fn hint(error: &Error) -> String {
    error.hint().map_or(String::new(), |hint| format!("\nhint: {}", printable(hint)))
}

/// Prints notices as they arise and, on a terminal, one line of progress.
pub struct Reporter {
    on_terminal: bool,
    line: Mutex<ProgressLine>,
}

#[derive(Default)]
struct ProgressLine {
    /// When it was last drawn, or first asked for: a quick statement draws none.
    since: Option<Instant>,
    is_drawn: bool,
}

impl Reporter {
    pub fn new() -> Self {
        Self { on_terminal: io::stderr().is_terminal(), line: Mutex::default() }
    }

    pub fn clear_progress(&self) {
        if std::mem::take(&mut *self.line.lock()).is_drawn {
            let _ = write!(io::stderr(), "{ERASE_LINE}");
        }
    }
}

impl Observer for Reporter {
    fn notice(&self, text: &str) {
        self.clear_progress();
        say(&format!("notice: {}", printable(text)));
    }

    fn progress(&self, Progress { phase, done, total, loss }: Progress) {
        let mut line = self.line.lock();
        if !self.on_terminal
            || line.since.get_or_insert_with(Instant::now).elapsed() < PROGRESS_INTERVAL
        {
            return;
        }
        *line = ProgressLine { since: Some(Instant::now()), is_drawn: true };
        let percent = (100.0 * done as f64 / total.max(1) as f64).min(100.0);
        let loss = loss.map_or(String::new(), |loss| format!(", loss {loss:.4}"));
        let _ = write!(io::stderr(), "{ERASE_LINE}{phase}: {percent:.0}%{loss}");
    }
}
