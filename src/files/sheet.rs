//! What a file format gives: rows whose cells can be read as one type or another.

use ballroom_storage::{Array, ColumnType};

use super::skip::Skipped;
use super::source::{Field, Lines, Parts};
use super::text::{Reader, Spelling, Survey, Text};
use crate::error::Result;

/// What is known of a file once it is open.
pub(super) struct Heading {
    /// The path as the user wrote it.
    pub name: String,
    /// The names of its columns, made up if it has no header.
    pub columns: Vec<String>,
    pub has_header: bool,
    pub spelling: Spelling,
    /// What its rows are counted in: `line` or `row`.
    pub unit: &'static str,
}

/// One file, which can be read more than once.
pub(super) trait TableFile: Sync {
    fn heading(&self) -> &Heading;

    /// Its rows, in order. Progress is reported as `phase`.
    fn sheets(&self, phase: &'static str) -> Result<Parts<'_, Page>>;
}

/// Consecutive rows of a file.
pub(super) struct Page {
    pub sheet: Box<dyn Sheet>,
    pub lines: Lines,
    /// The rows that are malformed, which the sheet lacks.
    pub flawed: Skipped,
}

/// The type that went furthest in a column, and the row that stopped it.
pub(super) type Misfit = (ColumnType, usize);

/// The cells of a page. A format with types of its own overrides `read` and `infer`.
pub(super) trait Sheet {
    fn rows(&self) -> usize;

    fn cell(&self, row: usize, column: usize) -> Text<'_>;

    /// The error is the first row that does not fit.
    fn read(&self, column: usize, reader: Reader, wanted: &ColumnType) -> Result<Array, usize> {
        reader.read(cells(self, column), wanted)
    }

    /// The field's type, widened to fit the column.
    fn infer(&self, column: usize, reader: Reader, field: &Field) -> Result<ColumnType, Misfit> {
        reader.infer(cells(self, column), &field.column_type, field.role)
    }

    fn survey(&self, column: usize, reader: Reader) -> Survey {
        reader.survey(cells(self, column))
    }

    /// The rows of a column that a type cannot hold.
    fn misfits(&self, column: usize, reader: Reader, wanted: &ColumnType) -> Vec<usize> {
        let fits = |row| reader.read(std::iter::once(self.cell(row, column)), wanted).is_ok();
        (0..self.rows()).filter(|&row| !fits(row)).collect()
    }
}

pub(super) fn cells<S: Sheet + ?Sized>(
    sheet: &S,
    column: usize,
) -> impl ExactSizeIterator<Item = Text<'_>> + Clone {
    (0..sheet.rows()).map(move |row| sheet.cell(row, column))
}
