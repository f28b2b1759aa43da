//! Cuts text into rows and cells, without copying it.
//!
//! This is RFC 4180, and not the `csv` crate's reading of it, which takes the rest of the file for
//! one cell after a stray quote and cannot tell `""` from an empty cell.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr2, memchr3};

use crate::files::text::Text;
use crate::render::marks::{is_comment, unmarked};

/// The delimiter that stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// How a file marks its cells.
#[derive(Clone, Copy, Debug)]
pub(in crate::files) struct Dialect {
    pub delimiter: u8,
    /// Whether `"` encloses a cell.
    pub has_quotes: bool,
    /// Whether the spaces around a cell are only there for the eye.
    pub is_padded: bool,
    /// Whether a line may be a comment.
    pub has_comments: bool,
    /// Whether a row of blanks counts if one of them is in quotes.
    pub keeps_quoted_blanks: bool,
}

/// The place of a cell's text, inside any quotes.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    start: u32,
    end: u32,
    is_quoted: bool,
    has_escapes: bool,
}

impl Cell {
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn is_quoted(&self) -> bool {
        self.is_quoted
    }

    pub fn unmark(&mut self, block: &str, is_alone: bool) {
        let raw = &block[self.start as usize..self.end as usize];
        self.start = self.end - unmarked(raw, is_alone).len() as u32;
    }

    #[inline]
    pub fn text<'a>(&self, block: &'a str) -> Text<'a> {
        let raw = &block[self.start as usize..self.end as usize];
        let text = if self.has_escapes { raw.replace("\"\"", "\"").into() } else { Cow::from(raw) };
        Text { text, is_quoted: self.is_quoted }
    }
}

/// What can be wrong with a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    UnclosedQuote,
    TextAfterQuote,
}

/// Where a row starts.
#[derive(Clone, Copy, Debug)]
pub(in crate::files) struct Place {
    pub offset: usize,
    pub line: u64,
}

impl Place {
    pub const START: Self = Self { offset: 0, line: 1 };
}

pub(super) struct Rows<'a> {
    bytes: &'a [u8],
    dialect: Dialect,
    /// Where the next row starts.
    pub next: Place,
}

impl<'a> Rows<'a> {
    pub fn new(bytes: &'a [u8], start: Place, dialect: Dialect) -> Self {
        Self { bytes, dialect, next: start }
    }

    /// Appends the cells of the next row that is not empty, and gives its place.
    #[inline]
    pub fn read(&mut self, cells: &mut Vec<Cell>) -> Result<Option<Place>, (Place, Flaw)> {
        let before = cells.len();
        while self.next.offset < self.bytes.len() {
            let place = self.next;
            if self.dialect.has_comments && is_comment(&self.bytes[place.offset..]) {
                self.skip_line();
                continue;
            }
            self.row(cells).map_err(|flaw| (place, flaw))?;
            let is_blank = |cell: &Cell| {
                self.bytes[cell.start as usize..cell.end as usize].trim_ascii_start().is_empty()
                    && !(cell.is_quoted && self.dialect.keeps_quoted_blanks)
            };
            if !cells[before..].iter().all(is_blank) {
                return Ok(Some(place));
            }
            cells.truncate(before);
        }
        Ok(None)
    }

    pub fn skip_line(&mut self) {
        let rest = &self.bytes[self.next.offset..];
        self.end_line(self.next.offset + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
    }

    #[inline]
    fn end_line(&mut self, at: usize) {
        let width = 1 + usize::from(self.bytes[at..].starts_with(b"\r\n"));
        self.next = Place { offset: self.bytes.len().min(at + width), line: self.next.line + 1 };
    }

    #[inline]
    fn row(&mut self, cells: &mut Vec<Cell>) -> Result<(), Flaw> {
        let Dialect { delimiter, has_quotes, is_padded, .. } = self.dialect;
        let mut at = self.next.offset;
        loop {
            if is_padded || delimiter == BLANKS {
                at = self.past_padding(at);
            }
            let cell;
            (cell, at) = match self.bytes.get(at) {
                Some(b'"') if has_quotes => self.quoted(at + 1)?,
                _ => self.bare(at),
            };
            cells.push(cell);
            match self.bytes.get(at) {
                Some(&byte) if byte == delimiter && delimiter != BLANKS => at += 1,
                None | Some(b'\n' | b'\r') => break,
                _ if delimiter == BLANKS && matches!(self.bytes[at - 1], b' ' | b'\t') => {}
                _ => return Err(Flaw::TextAfterQuote),
            }
        }
        self.end_line(at);
        Ok(())
    }

    fn past_padding(&self, at: usize) -> usize {
        let is_padding = |byte| byte == b' ' || byte == b'\t' && self.dialect.delimiter != b'\t';
        at + self.bytes[at..].iter().take_while(|&&byte| is_padding(byte)).count()
    }

    /// A cell without quotes, and where whatever follows it starts.
    #[inline]
    fn bare(&self, start: usize) -> (Cell, usize) {
        let rest = &self.bytes[start..];
        let cell = |len| Cell {
            start: start as u32,
            end: (start + len) as u32,
            is_quoted: false,
            has_escapes: false,
        };
        if self.dialect.delimiter == BLANKS {
            let len = rest.iter().take_while(|byte| !b" \t\n\r".contains(byte)).count();
            return (cell(len), self.past_padding(start + len));
        }
        let len = memchr3(self.dialect.delimiter, b'\n', b'\r', rest).unwrap_or(rest.len());
        let kept = if self.dialect.is_padded { rest[..len].trim_ascii_end().len() } else { len };
        (cell(kept), start + len)
    }

    fn quoted(&mut self, start: usize) -> Result<(Cell, usize), Flaw> {
        let (mut end, mut has_escapes) = (start, false);
        loop {
            end += memchr(b'"', &self.bytes[end..]).ok_or(Flaw::UnclosedQuote)?;
            if self.bytes.get(end + 1) != Some(&b'"') {
                break;
            }
            (end, has_escapes) = (end + 2, true);
        }
        self.next.line += count_lines(&self.bytes[start..end]);
        let cell = Cell { start: start as u32, end: end as u32, is_quoted: true, has_escapes };
        Ok((cell, self.past_padding(end + 1)))
    }
}

/// The number of line ends, which are `\r` only where there is no `\n`.
pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    let count = |end| memchr_iter(end, bytes).count() as u64;
    Some(count(b'\n')).filter(|lines| *lines > 0).unwrap_or_else(|| count(b'\r'))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn what_the_csv_crate_writes_reads_back() {
        let mut random = StdRng::seed_from_u64(0);
        let letters = ["a", "é", " ", ",", "\"", "\n", "\r", ";"];
        for case in 0..500 {
            let mut cell = |start: &str| {
                let rest =
                    (0..random.random_range(0..5)).map(|_| *letters.choose(&mut random).unwrap());
                [start].into_iter().chain(rest).collect::<String>()
            };
            let table: Vec<_> = (0..4).map(|_| [cell(""), cell("x"), cell("")]).collect();
            let ends = [b'\n', b'\r'].map(csv::Terminator::Any);
            let end = [ends[0], ends[1], csv::Terminator::CRLF][case % 3];
            let mut writer = csv::WriterBuilder::new().terminator(end).from_writer(Vec::new());
            table.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();

            let dialect = Dialect {
                delimiter: b',',
                has_quotes: true,
                is_padded: false,
                has_comments: false,
                keeps_quoted_blanks: false,
            };
            let mut rows = Rows::new(text.as_bytes(), Place { offset: 0, line: 1 }, dialect);
            let mut cells = Vec::new();
            while rows.read(&mut cells).unwrap().is_some() {}
            let read: Vec<_> = cells.iter().map(|cell| cell.text(&text).text).collect();
            assert_eq!(read, table.concat(), "{text:?}");
        }
    }
}
