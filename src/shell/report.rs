//! Errors with their place, on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use nu_ansi_term::Color;
use unicode_width::UnicodeWidthStr;

use super::terminal::{Screen, bytes_within, printable};
use crate::{Error, ErrorKind, Piece, Span};

/// The most columns that are shown of a line at fault.
const EXCERPT_WIDTH: usize = 140;

pub fn say(text: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn notice(text: &str) {
    say(&format!("{} {}", Screen::Err.paint(Color::Yellow.normal(), "notice:"), printable(text)));
}

/// Why a script cannot go on: the whole message for standard error.
pub struct Stop(pub String);

impl Stop {
    pub fn new(message: &str) -> Self {
        Self(format!("{} {}", Screen::Err.paint(Color::Red.bold(), "error:"), printable(message)))
    }

    pub fn because(what: impl Display, cause: impl Display) -> Self {
        Self::new(&format!("{what}: {cause}"))
    }

    pub fn with_hint(self, hint: Option<&str>) -> Self {
        let Some(hint) = hint else { return self };
        let label = Screen::Err.paint(Color::Cyan.normal(), "hint:");
        Self(format!("{}\n{label} {}", self.0, printable(hint)))
    }

    /// An error, with the line at fault and a mark beneath the place. The prompt has no `source`.
    pub fn placed(error: Error, source: Option<&str>, piece: &Piece) -> Self {
        if error.kind() == ErrorKind::Cancelled {
            return Self::new("the statement was cancelled, and changed nothing");
        }
        let text = &*piece.text;
        let Span { start, end } = error.span().unwrap_or_default();
        let (earlier, rest) = text.split_at(text.floor_char_boundary(start));
        let lines_before = earlier.matches('\n').count();
        let before = earlier.rsplit('\n').next().unwrap_or_default();
        let line = piece.line + lines_before;
        let column = before.chars().count() + if lines_before == 0 { piece.column } else { 1 };

        let gutter = " ".repeat(line.to_string().len());
        let place = source.map(|name| format!("\n{gutter}--> {}:{line}:{column}", printable(name)));
        let width = Screen::Err.width().unwrap_or(EXCERPT_WIDTH).min(EXCERPT_WIDTH);
        let room = width.saturating_sub(gutter.len() + " | ".len());
        let rest = rest.lines().next().unwrap_or_default();
        let (shown, mark) = excerpt(before, rest, end.saturating_sub(start), room);
        Self(format!(
            "{}{}\n{line} | {shown}\n{gutter} | {mark}",
            Self::new(error.message()).0,
            place.unwrap_or_default(),
        ))
        .with_hint(error.hint())
    }
}

/// An error that belongs to no statement of the user's.
impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::new(error.message()).with_hint(error.hint())
    }
}

/// As much of a line as there is room for, and the marks for the first `length` bytes of `rest`.
fn excerpt(before: &str, rest: &str, length: usize, room: usize) -> (String, String) {
    let visible = |text: &str| printable(&text.replace('\t', " "));
    let fault = visible(&rest[..rest.floor_char_boundary(length)]);
    let (before, rest) = (visible(before), visible(rest));

    let lead_room = room.saturating_sub(rest.width().max(1)).max(room / 2);
    let lead = if before.width() <= lead_room {
        before
    } else {
        let kept = bytes_within(before.chars().rev(), lead_room.saturating_sub(1));
        format!("…{}", &before[before.len() - kept..])
    };
    let room = room.saturating_sub(lead.width());
    let shown = if rest.width() <= room {
        rest
    } else {
        format!("{}…", &rest[..bytes_within(rest.chars(), room.saturating_sub(1))])
    };
    let carets = "^".repeat(fault.width().min(shown.width()).max(1));
    let mark = " ".repeat(lead.width()) + &Screen::Err.paint(Color::Red.bold(), &carets);
    (lead + &shown, mark)
}
