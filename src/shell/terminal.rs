//! What a terminal can show, and text made fit for one.

use std::env;
use std::io::{self, IsTerminal};

use comfy_table::Table;
use nu_ansi_term::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Prose is wrapped at this width even where there is more room.
const PROSE_WIDTH: usize = 100;

#[derive(Clone, Copy)]
pub enum Screen {
    Out,
    Err,
}

impl Screen {
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        }
    }

    /// The columns of the window, if this is one and it knows its size.
    pub fn width(self) -> Option<usize> {
        let mut table = Table::new();
        if let Self::Err = self {
            table.use_stderr();
        }
        table.width().map(usize::from).filter(|&width| width > 0)
    }

    pub fn has_colour(self) -> bool {
        self.is_terminal()
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && env::var_os("TERM").is_none_or(|name| name != "dumb")
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        if self.has_colour() { style.paint(text).to_string() } else { text.into() }
    }
}

/// Text with its control characters escaped, so that it stays text on a terminal.
pub fn printable(text: &str) -> String {
    let moves_text = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || moves_text(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// How many bytes of `characters` fit in so many columns.
pub fn bytes_within(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// `lead`, then `text` broken into lines that start beneath its first word.
pub fn wrapped(lead: &str, text: &str) -> String {
    let width = Screen::Out.width().unwrap_or(PROSE_WIDTH).min(PROSE_WIDTH);
    let indent = lead.width();
    let (mut lines, mut used) = (lead.to_owned(), indent);
    for word in text.split_whitespace() {
        if used > indent && used + 1 + word.width() > width {
            lines += &format!("\n{:indent$}", "");
            used = indent;
        } else if used > indent {
            lines.push(' ');
            used += 1;
        }
        lines += word;
        used += word.width();
    }
    lines.trim_end().to_owned() + "\n"
}

/// Terms with their meanings beside them, or beneath those that are too long.
pub fn glossary(entries: &[(String, String)]) -> String {
    let most = Screen::Out.width().unwrap_or(PROSE_WIDTH).min(PROSE_WIDTH) * 3 / 10;
    let widths = entries.iter().map(|(term, _)| term.width());
    let column = widths.filter(|&width| width <= most).max().unwrap_or(2);
    let entry = |(term, meaning): &(String, String)| match column.checked_sub(term.width()) {
        Some(gap) => wrapped(&format!("  {term}{:gap$}  ", ""), meaning),
        None if meaning.is_empty() => wrapped("  ", term),
        None => wrapped("  ", term) + &wrapped(&" ".repeat(column + 4), meaning),
    };
    entries.iter().map(entry).collect()
}

/// A title on a line of its own, after an empty one.
pub fn heading(title: &str) -> String {
    format!("\n{}\n", Screen::Out.paint(Style::new().bold(), title))
}

/// Such as `1 row` or `3 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
