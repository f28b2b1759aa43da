//! CSV and its kin: text with a row on each line.

mod blocks;
mod layout;
mod rows;

use ballroom_storage::Value;

pub(super) use self::blocks::Input;
use self::layout::{Layout, Sample};
pub(super) use self::rows::Place;
use self::rows::{Cell, Dialect, Flaw, Rows};
use super::sheet::{Heading, Page, Sheet, TableFile};
use super::skip::Skipped;
use super::source::{Clues, Lines, Parts, line_error};
use super::text::{Spelling, Text};
use super::{counted, shown};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::render::marks;

/// What the user has said of a file. The rest is worked out.
pub(super) struct Settings {
    has_header: Option<bool>,
    delimiter: Option<u8>,
    has_quotes: bool,
    skip: u32,
    decimal_comma: Option<bool>,
    pub spelling: Spelling,
}

impl Settings {
    pub fn from_options(options: &mut Options) -> Result<Self> {
        Ok(Self {
            has_header: options.boolean("header")?,
            delimiter: read_delimiter(options)?,
            has_quotes: options.boolean("quote")?.unwrap_or(true),
            skip: options.integer("skip", 0..=1000)?.unwrap_or(0),
            decimal_comma: options.choice("decimal", &[(".", false), (",", true)])?,
            spelling: Spelling {
                nulls: options.strings("null")?.unwrap_or_default(),
                date_format: options.string("date_format")?,
                ..Spelling::default()
            },
        })
    }
}

pub(super) fn read_delimiter(options: &mut Options) -> Result<Option<u8>> {
    options.read("delimiter", "one ASCII character, such as ';' or '\\t'", |value| match value {
        Value::String(text) => match text.as_bytes() {
            &[byte] if !b"\"\n\r".contains(&byte) => Some(byte),
            _ => None,
        },
        _ => None,
    })
}

pub(super) struct CsvFile<'a> {
    input: Input<'a>,
    heading: Heading,
    dialect: Dialect,
    /// Where the rows of data start.
    start: Place,
}

/// The cells of a block, row after row.
struct Grid {
    text: String,
    cells: Vec<Cell>,
    width: usize,
}

impl Sheet for Grid {
    fn rows(&self) -> usize {
        self.cells.len() / self.width
    }

    #[inline]
    fn cell(&self, row: usize, column: usize) -> Text<'_> {
        self.cells[row * self.width + column].text(&self.text)
    }
}

impl<'a> CsvFile<'a> {
    pub fn open(input: Input<'a>, format: &Settings, clues: &Clues) -> Result<Self> {
        let name = input.name.clone();
        let Layout { dialect, spelling, columns, has_header, start, below_titles } =
            Sample { file: &name, text: &input.sample()?, format, clues }.layout()?;
        if let Some(line) = below_titles {
            input.context.notice(format!(
                "{name}: the header is on line {line}; what is above it was left out"
            ));
        }
        let heading = Heading { name, columns, has_header, spelling, unit: "line" };
        Ok(Self { input, heading, dialect, start })
    }

    fn page(&self, mut text: String, line: u64) -> Result<Page> {
        let has_marks = memchr::memmem::find(text.as_bytes(), marks::MARK.as_bytes()).is_some();
        if has_marks {
            text = marks::unmark_zeros(&text);
        }
        let (name, width) = (&self.heading.name, self.heading.columns.len());
        let mut rows = Rows::new(text.as_bytes(), Place { offset: 0, line }, self.dialect);
        let (mut cells, mut lines) = (Vec::with_capacity(text.len() / 8), Lines::default());
        let mut flawed = Skipped::default();
        while let Some(place) = rows.read(&mut cells).map_err(|flaw| flaw_error(name, flaw))? {
            let row = &cells[lines.rows() * width..];
            if row.get(width..).is_some_and(|extra| extra.iter().all(Cell::is_empty)) {
                lines.push(place.line);
            } else {
                flawed.add(|| {
                    let found = counted(row.len() as u64, "cell");
                    let line = shown(text[place.offset..rows.next.offset].trim_end());
                    let cause = format!("the row has {found} and the first row has {width}: {line}");
                    line_error(ErrorKind::File, name, place.line, cause).with_hint(
                        "put a cell that holds the delimiter in quotes, or set `delimiter` or `skip`",
                    )
                });
            }
            cells.truncate(lines.rows() * width);
        }
        for row in cells.chunks_mut(width).filter(|_| has_marks) {
            let is_alone = row[1..].iter().all(|cell| cell.is_empty() && !cell.is_quoted());
            for (position, cell) in row.iter_mut().enumerate() {
                cell.unmark(&text, is_alone && position == 0);
            }
        }
        Ok(Page { sheet: Box::new(Grid { text, cells, width }), lines, flawed })
    }
}

impl TableFile for CsvFile<'_> {
    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn sheets(&self, phase: &'static str) -> Result<Parts<'_, Page>> {
        self.input.parts(phase, self.start, Some(self.dialect), |text, line| self.page(text, line))
    }
}

fn flaw_error(file: &str, (row, flaw): (Place, Flaw)) -> Error {
    let cause = match flaw {
        Flaw::UnclosedQuote => "a quote is never closed",
        Flaw::TextAfterQuote => "there is text after a cell's closing quote",
    };
    line_error(ErrorKind::File, file, row.line, cause)
        .with_hint("write a quote inside quotes as \"\", or add `quote = false`")
}
