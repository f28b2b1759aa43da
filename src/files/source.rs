//! What a load reads, and how its parts are read in parallel.

use std::fmt::Display;

use ballroom_storage::{Array, ColumnType};
use rayon::prelude::*;

use super::skip::Skipped;
use super::text::Notation;
pub(super) use super::text::{Role, Typing};
use crate::error::{Error, ErrorKind, Result};

/// Rows with named columns, which can be read more than once.
pub(super) trait Source: Sync {
    /// What messages call it.
    fn name(&self) -> &str;

    /// The names of its columns, made up if it has no header.
    fn columns(&self) -> &[String];

    fn has_header(&self) -> bool;

    /// Whether a bad row is left out, and does not fail the load.
    fn skips_bad_rows(&self) -> bool;

    /// The file that has one of the [`Lines`], and the place in it, such as `line 3`.
    fn place(&self, line: u64) -> (&str, String);

    fn error(&self, kind: ErrorKind, line: u64, cause: &dyn Display) -> Error {
        let (file, place) = self.place(line);
        Error::new(kind, format!("{file}, {place}: {cause}"))
    }

    /// Widens the type of each guessed field until it fits the rows in `extent`.
    ///
    /// Each call on the whole source widens some field or fails, unless every cell fits already.
    fn infer(&self, fields: &mut [Field], extent: Extent) -> Result<(), Setback>;

    /// Its rows, as `fields`, which has one entry for each column.
    fn parts<'a>(&'a self, fields: &'a [Field]) -> Parts<'a, Batch>;
}

/// How much of a source to look at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Start,
    Whole,
}

/// What the database knows that helps to tell a header from a first row of data.
pub(super) struct Clues<'a> {
    /// Names that the table or the options lead one to expect.
    pub names: Vec<String>,
    /// Set for a list of edges.
    pub ends: Option<EndClues<'a>>,
}

pub(super) struct EndClues<'a> {
    /// Whether unknown keys make new nodes.
    pub are_new: bool,
    /// Whether a text is the key of a source (0) or of a target (1).
    pub is_key: &'a dyn Fn(usize, &str) -> bool,
}

/// How to read one column.
#[derive(Clone, Debug)]
pub(super) struct Field {
    /// The name of its property.
    pub name: String,
    /// `ANY` stands for a column in which no value has been seen.
    pub column_type: ColumnType,
    pub typing: Typing,
    pub role: Role,
    /// Whether a cell of another type reads as null, and not as an error.
    pub forgives: bool,
    /// `None` until its cells have given a reason to look.
    pub notation: Option<Notation>,
}

/// Consecutive rows of a source.
pub(super) struct Batch {
    pub columns: Vec<Array>,
    pub lines: Lines,
    pub skipped: Skipped,
}

/// The line on which each row of a batch starts.
#[derive(Default)]
pub(super) struct Lines {
    rows: usize,
    /// Each row that is not on the line after the row before it, with its line.
    jumps: Vec<(usize, u64)>,
}

impl Lines {
    pub fn consecutive(first: u64, rows: usize) -> Self {
        Self { rows, jumps: vec![(0, first)] }
    }

    pub fn shifted(mut self, by: u64) -> Self {
        self.jumps.iter_mut().for_each(|(_, line)| *line += by);
        self
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let mut taken = Self::default();
        rows.iter().for_each(|&row| taken.push(self.of(row as usize)));
        taken
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push(&mut self, line: u64) {
        if self.jumps.last().is_none_or(|&(row, start)| start + (self.rows - row) as u64 != line) {
            self.jumps.push((self.rows, line));
        }
        self.rows += 1;
    }

    pub fn append(&mut self, other: &Self) {
        self.jumps.extend(other.jumps.iter().map(|&(row, line)| (self.rows + row, line)));
        self.rows += other.rows;
    }

    pub fn of(&self, row: usize) -> u64 {
        let earlier = &self.jumps[..self.jumps.partition_point(|&(start, _)| start <= row)];
        earlier.last().map_or(0, |&(start, line)| line + (row - start) as u64)
    }
}

/// An error on one line of a file.
pub(super) fn line_error(kind: ErrorKind, file: &str, line: u64, cause: impl Display) -> Error {
    Error::new(kind, format!("{file}, line {line}: {cause}"))
}

/// Why an attempt at a load stopped.
pub(super) enum Setback {
    /// A cell does not fit the type that was guessed for its column.
    WrongGuess,
    /// The first column was taken for the key, and is not unique or has a null.
    WrongKey,
    Failure(Error),
}

impl Setback {
    /// The error of work that guesses nothing.
    pub fn into_error(self) -> Error {
        match self {
            Self::Failure(error) => error,
            _ => Error::new(ErrorKind::Internal, "a guess failed where none was made"),
        }
    }
}

impl<E: Into<Error>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Failure(error.into())
    }
}

/// Work on one part of a source. Making it is serial and quick; running it takes the time.
pub(super) type Part<'a, T> = Box<dyn FnOnce() -> Result<T, Setback> + Send + 'a>;

pub(super) type Parts<'a, T> = Box<dyn Iterator<Item = Part<'a, T>> + Send + 'a>;

/// Runs the next few parts in parallel, each followed by `then`, and gives their results in order.
///
/// One wave is in memory at a time. It is empty at the end of the source.
pub(super) fn next_wave<T, U: Send>(
    parts: &mut Parts<T>,
    then: impl Fn(T) -> Result<U, Setback> + Sync,
) -> Result<Vec<U>, Setback> {
    // Not a multiple of the number of threads, so that any number of them stores the same graph.
    const PARTS: usize = 64;
    let mut results: Vec<_> = (parts.take(PARTS).enumerate().par_bridge())
        .map(|(position, part)| (position, part().and_then(&then)))
        .collect();
    results.sort_unstable_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
