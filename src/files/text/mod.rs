//! Reads cells of text as typed columns, and finds the narrowest type that loses nothing.

mod list;
mod notation;
mod scalar;

use std::borrow::Cow;

use ballroom_storage::{Array, ColumnType, Data, Dictionary, Strings, Value};

pub(super) use self::notation::{Notation, Survey};
pub(super) use self::scalar::may_be_grouped;

/// Where a field's type comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Typing {
    /// From this source, and it may yet widen.
    Guessed,
    /// From an earlier load. A cell fits only if the type would give it back unchanged.
    Inferred,
    /// From the user, who thereby accepts `007` as 7 and the rounding of a vector.
    Declared,
}

/// What a field is for, which limits the types that may be guessed for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    Key,
    Time,
}

/// How a file writes its values.
#[derive(Clone, Debug, Default)]
pub(super) struct Spelling {
    /// Texts that stand for null, besides the empty one.
    pub nulls: Vec<std::sync::Arc<str>>,
    /// Whether `1,5` is a number. If so `1.500` is none, for it may mean 1500.
    pub decimal_comma: bool,
    /// Whether the user chose the decimal mark.
    pub is_decimal_given: bool,
    /// Whether a quoted cell is a string, as in JSON, and so is never guessed to be a number.
    pub has_strings: bool,
    /// Whether `""` is an empty string, and not null, in a column of strings.
    pub keeps_empty_strings: bool,
    /// A `strptime` format for dates and times that are not in ISO 8601.
    pub date_format: Option<std::sync::Arc<str>>,
}

impl Spelling {
    /// The same for a format that tells strings from other values.
    pub fn typed(&self) -> Self {
        Self { has_strings: true, keeps_empty_strings: true, decimal_comma: false, ..self.clone() }
    }
}

/// The text of a cell, without any quotes.
#[derive(Clone)]
pub(super) struct Text<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

/// Reads the cells of one column. An error is the position of the first cell that does not fit.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    spelling: &'a Spelling,
    /// Whether a value must be exactly what its text says.
    is_exact: bool,
    is_guess: bool,
    forgives: bool,
    notation: Notation,
}

impl<'a> Reader<'a> {
    pub fn new(spelling: &'a Spelling, typing: Typing, forgives: bool) -> Self {
        let (is_exact, is_guess) = (typing != Typing::Declared, typing == Typing::Guessed);
        Self { spelling, is_exact, is_guess, forgives, notation: Notation::Plain }
    }

    pub fn with(self, notation: Option<Notation>) -> Self {
        Self { notation: notation.unwrap_or_default(), ..self }
    }

    /// The same, but a cell that does not fit is null.
    pub fn forgiving(self) -> Self {
        Self { forgives: true, ..self }
    }

    pub fn may_round(self) -> bool {
        !self.is_exact
    }

    pub fn has_null_words(self) -> bool {
        !self.spelling.nulls.is_empty()
    }

    pub fn has_date_format(self) -> bool {
        self.spelling.date_format.is_some()
    }

    /// Whether a cell is a string that no guess may turn into this type.
    fn stays_string(self, cell: &Text, column_type: &ColumnType) -> bool {
        cell.is_quoted
            && !self.is_null_word(&cell.text)
            && match column_type {
                ColumnType::String => false,
                ColumnType::Date | ColumnType::Timestamp => cell.text.trim_ascii().is_empty(),
                ColumnType::Float => !scalar::NOT_FINITE.contains(&&*cell.text),
                _ => true,
            }
    }

    pub fn read<'t>(
        self,
        cells: impl ExactSizeIterator<Item = Text<'t>> + Clone,
        column_type: &ColumnType,
    ) -> Result<Array, usize> {
        if self.is_guess
            && self.spelling.has_strings
            && !self.forgives
            && let Some(row) = cells.clone().position(|cell| self.stays_string(&cell, column_type))
        {
            return Err(row);
        }
        match column_type {
            ColumnType::Bool => self.fixed(cells, Data::Bool, |text| self.boolean(text)),
            ColumnType::Int => self.fixed(cells, Data::Int, |text| self.integer(text)),
            ColumnType::Float => self.fixed(cells, Data::Float, |text| self.float(text)),
            ColumnType::Date => self.fixed(cells, Data::Date, |text| self.date(text)),
            ColumnType::Timestamp => {
                self.fixed(cells, Data::Timestamp, |text| self.timestamp(text))
            }
            ColumnType::Duration => self.fixed(cells, Data::Values, scalar::duration),
            ColumnType::List(_) => {
                self.fixed(cells, Data::Values, |text| self.list(text, column_type))
            }
            ColumnType::Any => self.fixed(cells, Data::Values, |_| None::<Value>),
            ColumnType::Vector(dim) => self.vectors(cells, *dim as usize),
            ColumnType::String => Ok(self.strings(cells)),
        }
    }

    /// The first type that fits every cell, from `narrowest` on, among those that suit `role`.
    ///
    /// If there is none, the error gives the type that went furthest and the cell that stopped it.
    pub fn infer<'t>(
        self,
        cells: impl ExactSizeIterator<Item = Text<'t>> + Clone,
        narrowest: &ColumnType,
        role: Role,
    ) -> Result<ColumnType, (ColumnType, usize)> {
        let first = cells.clone().find(|cell| self.trimmed(cell).is_some());
        let dim = first.and_then(|cell| list::length(cell.text.trim_ascii()));
        let wider = (ladder(dim.unwrap_or(1)).into_iter().skip(rank(narrowest) + 1))
            .filter(|candidate| self.suits(candidate, role));
        let mut furthest = (ColumnType::Timestamp, 0);
        for candidate in std::iter::once(narrowest.clone()).chain(wider) {
            match self.read(cells.clone(), &candidate) {
                Ok(_) => return Ok(candidate),
                Err(row) if candidate != ColumnType::Any && row > furthest.1 => {
                    furthest = (candidate, row);
                }
                Err(_) => {}
            }
        }
        let first_value = cells.take_while(|cell| self.trimmed(cell).is_none()).count();
        Err(if furthest.1 > first_value { furthest } else { (ColumnType::Timestamp, first_value) })
    }

    fn suits(self, candidate: &ColumnType, role: Role) -> bool {
        match (role, candidate) {
            (Role::Time, ColumnType::Int) => self.spelling.date_format.is_none(),
            (Role::Time, _) => candidate.is_time(),
            (Role::Key, _) => matches!(candidate, ColumnType::Int | ColumnType::String),
            (Role::Value, _) => true,
        }
    }

    /// Whether a text is plainly a number, a time or a list, and so no column's name.
    pub fn is_data(self, text: &str) -> bool {
        let (lenient, text) = (Self { is_exact: false, ..self }, text.trim_ascii());
        lenient.float(text).is_some_and(f64::is_finite)
            || lenient.timestamp(text).is_some()
            || list::length(text).is_some()
    }

    /// The text without the blanks around it, unless it stands for null.
    #[inline]
    fn trimmed<'t>(self, cell: &'t Text) -> Option<&'t str> {
        Some(cell.text.trim_ascii()).filter(|text| !text.is_empty() && !self.is_null_word(text))
    }

    #[inline]
    fn is_null_word(self, text: &str) -> bool {
        self.spelling.nulls.iter().any(|null| **null == *text)
    }

    fn fixed<'t, T: Default>(
        self,
        cells: impl ExactSizeIterator<Item = Text<'t>>,
        wrap: fn(Vec<T>) -> Data,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Array, usize> {
        let mut nulls = Nulls::new(cells.len());
        let mut values = Vec::with_capacity(cells.len());
        for (row, cell) in cells.enumerate() {
            values.push(match self.trimmed(&cell).map(&parse) {
                Some(Some(value)) => value,
                Some(None) if !self.forgives => return Err(row),
                _ => {
                    nulls.mark(row);
                    T::default()
                }
            });
        }
        Ok(nulls.over(wrap(values)))
    }

    fn vectors<'t>(
        self,
        cells: impl ExactSizeIterator<Item = Text<'t>> + Clone,
        dim: usize,
    ) -> Result<Array, usize> {
        // Packed vectors take room in null rows too.
        if self.forgives || cells.clone().any(|cell| self.trimmed(&cell).is_none()) {
            return self.fixed(cells, Data::Values, |text| {
                let mut values = Vec::new();
                (self.vector(text, &mut values)? == dim).then(|| values.into())
            });
        }
        let mut values = Vec::new();
        for (row, cell) in cells.enumerate() {
            self.vector(cell.text.trim_ascii(), &mut values)
                .filter(|len| *len == dim)
                .ok_or(row)?;
        }
        values.shrink_to_fit();
        Ok(Data::Vector { dim, values }.into())
    }

    fn strings<'t>(self, cells: impl ExactSizeIterator<Item = Text<'t>>) -> Array {
        let mut nulls = Nulls::new(cells.len());
        let mut dictionary = Dictionary::default();
        let codes = cells.enumerate().map(|(row, Text { text, is_quoted })| {
            let is_text = is_quoted && self.spelling.keeps_empty_strings;
            if text.is_empty() && !is_text || self.is_null_word(&text) {
                nulls.mark(row);
            }
            dictionary.push(&text)
        });
        let codes = codes.collect();
        nulls.over(Data::String(Strings { codes, dictionary: dictionary.into() }))
    }
}

/// The types that may be guessed, in the order in which they are tried.
fn ladder(dim: u32) -> [ColumnType; 12] {
    use ColumnType::*;
    let list = |element| List(Box::new(element));
    let [ints, floats, bools, strings] = [Int, Float, Bool, String].map(list);
    [Any, Bool, Int, Float, Date, Timestamp, Vector(dim), ints, floats, bools, strings, String]
}

/// A type's place in that order.
pub(super) fn rank(column_type: &ColumnType) -> usize {
    let dim = if let ColumnType::Vector(dim) = column_type { *dim } else { 1 };
    ladder(dim).iter().position(|step| step == column_type).unwrap_or(0)
}

/// The mask of an array, which takes no memory until a row is null.
struct Nulls {
    rows: usize,
    valid: Option<Vec<bool>>,
}

impl Nulls {
    fn new(rows: usize) -> Self {
        Self { rows, valid: None }
    }

    fn mark(&mut self, row: usize) {
        self.valid.get_or_insert_with(|| vec![true; self.rows])[row] = false;
    }

    fn over(self, data: Data) -> Array {
        Array { data, valid: self.valid }
    }
}
