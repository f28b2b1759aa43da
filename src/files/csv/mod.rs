//! CSV and its kin: text with a row on each line.

mod blocks;
mod layout;
mod rows;

use ballroom_engines::Monitor;
use ballroom_storage::{ColumnType, Value};

use super::source::{
    Batch, Clues, Extent, Field, Lines, Part, Parts, Role, Setback, Source, Typing, line_error,
    next_wave,
};
use super::text::{Reader, Spelling, Text, rank};
use super::{counted, shown};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use blocks::{Block, Input};
use layout::{Layout, Sample};
use rows::{Cell, Flaw, Place, Rows};

/// What the user has said of a file. The rest is worked out.
pub(super) struct Format {
    has_header: Option<bool>,
    delimiter: Option<u8>,
    has_quotes: bool,
    skip: u32,
    decimal_comma: Option<bool>,
    spelling: Spelling,
}

impl Format {
    pub fn from_options(options: &mut Options) -> Result<Self> {
        let delimiter = |value: &Value| match value {
            Value::String(text) => match text.as_bytes() {
                &[byte] if !b"\"\n\r".contains(&byte) => Some(byte),
                _ => None,
            },
            _ => None,
        };
        Ok(Self {
            has_header: options.boolean("header")?,
            delimiter: options.read(
                "delimiter",
                "one ASCII character, such as ';' or '\\t'",
                delimiter,
            )?,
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

pub(super) struct CsvFile<'a> {
    input: Input,
    layout: Layout,
    context: &'a Context<'a>,
}

/// The cells of a block, row after row.
struct Grid<'a> {
    text: &'a str,
    cells: Vec<Cell>,
    width: usize,
    lines: Lines,
}

impl Grid<'_> {
    fn column(&self, position: usize) -> impl ExactSizeIterator<Item = Text<'_>> + Clone {
        self.cells.chunks_exact(self.width).map(move |row| row[position].text(self.text))
    }
}

impl<'a> CsvFile<'a> {
    pub fn open(
        path: &str,
        format: Format,
        clues: &Clues,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let lowered = path.to_lowercase();
        let extension = lowered.trim_end_matches(".gz").rsplit_once('.').map(|(_, last)| last);
        if let Some(other @ ("json" | "jsonl" | "ndjson" | "parquet" | "xls" | "xlsx" | "zip")) =
            extension
        {
            let message = format!("cannot read {path}: COPY does not read .{other} files");
            return Err(Error::new(ErrorKind::File, message).with_hint("save it as CSV"));
        }
        let input = Input::open(path, context)?;
        let first = input.blocks(Place { offset: 0, line: 1 }, None)?.next().transpose()?;
        let text = first.as_ref().map_or(Ok(""), |block| block.text(path))?;
        let layout = Sample { file: path, text, format: &format, clues }.layout()?;
        if let Some(line) = layout.below_titles {
            context.notice(format!(
                "{path}: the header is on line {line}; what is above it was left out"
            ));
        }
        Ok(Self { input, layout, context })
    }

    /// `work` on the cells of each block.
    fn each_grid<'s, T>(
        &'s self,
        phase: &'static str,
        work: impl Fn(Grid) -> Result<T, Setback> + Copy + Send + 's,
    ) -> Result<Parts<'s, T>> {
        let mut blocks = self.input.blocks(self.layout.start, Some(self.layout.dialect))?;
        Ok(Box::new(std::iter::from_fn(move || {
            let block = blocks.next()?;
            self.context.report(blocks.progress(phase));
            let part: Part<T> = Box::new(move || {
                self.context.check_cancelled()?;
                work(self.grid(&block?)?)
            });
            Some(part)
        })))
    }

    fn grid<'b>(&self, block: &'b Block) -> Result<Grid<'b>> {
        let (text, width) = (block.text(self.name())?, self.layout.columns.len());
        let start = Place { offset: 0, line: block.line };
        let mut rows = Rows::new(text.as_bytes(), start, self.layout.dialect);
        let (mut cells, mut lines) = (Vec::with_capacity(text.len() / 8), Lines::default());
        while let Some(place) =
            rows.read(&mut cells).map_err(|flaw| flaw_error(self.name(), flaw))?
        {
            let row = &cells[lines.rows() * width..];
            if row.get(width..).is_none_or(|extra| !extra.iter().all(Cell::is_empty)) {
                let found = counted(row.len() as u64, "cell");
                let line = shown(text[place.offset..rows.next.offset].trim_end());
                let cause = format!("the row has {found} and the first row has {width}: {line}");
                return Err(line_error(ErrorKind::File, self.name(), place.line, cause).with_hint(
                    "put a cell that holds the delimiter in quotes, or set `delimiter` or `skip`",
                ));
            }
            lines.push(place.line);
            cells.truncate(lines.rows() * width);
        }
        Ok(Grid { text, cells, width, lines })
    }

    fn reader(&self, field: &Field) -> Reader<'_> {
        Reader::new(&self.layout.spelling, field.typing, field.forgives)
    }

    fn types(&self, grid: &Grid, fields: &[Field]) -> Result<Vec<ColumnType>> {
        let types = fields.iter().enumerate().map(|(position, field)| match field.typing {
            Typing::Guessed => (self.reader(field))
                .infer(grid.column(position), &field.column_type, field.role)
                .map_err(|(tried, row)| self.misfit(grid, position, row, field, &tried)),
            _ => Ok(field.column_type.clone()),
        });
        types.collect()
    }

    fn batch(&self, grid: Grid, fields: &[Field]) -> Result<Batch, Setback> {
        let columns = fields.iter().enumerate().map(|(position, field)| {
            let array = self.reader(field).read(grid.column(position), &field.column_type);
            array.map_err(|row| match field.typing {
                Typing::Guessed => Setback::WrongGuess,
                _ => self.misfit(&grid, position, row, field, &field.column_type).into(),
            })
        });
        Ok(Batch { columns: columns.collect::<Result<_, _>>()?, lines: grid.lines })
    }

    fn misfit(
        &self,
        grid: &Grid,
        position: usize,
        row: usize,
        field: &Field,
        tried: &ColumnType,
    ) -> Error {
        let text = grid.cells[row * grid.width + position].text(grid.text).text;
        let column = &self.layout.columns[position];
        let cause = format!("column `{column}` is {tried} and cannot hold {}", shown(&text));
        let error = line_error(ErrorKind::Type, self.name(), grid.lines.of(row), cause);
        let is_absent = ["na", "n/a", "null", "none", "nan", "-", "?", "\\n", "#n/a"];
        let is_time = matches!(tried, ColumnType::Date | ColumnType::Timestamp);
        if is_absent.contains(&text.trim().to_lowercase().as_str()) {
            error.with_hint(format!("if it means no value, add `null = {}`", shown(text.trim())))
        } else if is_time {
            error.with_hint(
                "write times in ISO 8601, or give a `date_format` such as '%d/%m/%Y' or '%s'",
            )
        } else if field.typing == Typing::Inferred && field.role != Role::Key {
            error.with_hint(
                "the type comes from the first load; declare the table to choose another",
            )
        } else {
            error
        }
    }
}

impl Source for CsvFile<'_> {
    fn name(&self) -> &str {
        &self.input.name
    }

    fn columns(&self) -> &[String] {
        &self.layout.columns
    }

    fn has_header(&self) -> bool {
        self.layout.has_header
    }

    fn infer(&self, fields: &mut [Field], extent: Extent) -> Result<(), Setback> {
        let narrowest = &fields.to_vec();
        let mut parts =
            self.each_grid("inferring types", |grid| Ok(self.types(&grid, narrowest)?))?;
        if extent == Extent::Start {
            parts = Box::new(parts.take(1));
        }
        while let wave @ [_, ..] = &next_wave(&mut parts, Ok)?[..] {
            for (position, found) in wave.iter().flat_map(|types| types.iter().enumerate()) {
                if rank(found) > rank(&fields[position].column_type) {
                    fields[position].column_type = found.clone();
                }
            }
        }
        Ok(())
    }

    fn parts<'s>(&'s self, fields: &'s [Field]) -> Result<Parts<'s, Batch>> {
        self.each_grid("loading", move |grid| self.batch(grid, fields))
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
