//! Many values of one type, as scans give them and bulk appends take them.

use std::sync::Arc;

use jiff::tz::{Offset, TimeZone};

use crate::error::Result;
use crate::time::{date_to_micros, micros_to_date, micros_to_timestamp};
use crate::types::ColumnType;
use crate::value::Value;

/// A typed vector of values, any of which may be null.
#[derive(Clone, Debug, Default)]
pub struct Array {
    /// The values. The slot of a null holds an arbitrary valid value.
    pub data: Data,
    /// `false` where the value is null; `None` if none is. [`Data::Values`] may also hold nulls.
    pub valid: Option<Vec<bool>>,
}

/// The values of an [`Array`].
#[derive(Clone, Debug)]
pub enum Data {
    /// `BOOL`.
    Bool(Vec<bool>),
    /// `INT64`.
    Int(Vec<i64>),
    /// `DOUBLE`.
    Float(Vec<f64>),
    /// `DATE`, as the microseconds from the epoch to its midnight in UTC.
    Date(Vec<i64>),
    /// `TIMESTAMP`, as microseconds since the epoch.
    Timestamp(Vec<i64>),
    /// `STRING`.
    String(Strings),
    /// `FLOAT[dim]`, one row after another.
    Vector {
        /// The length of each vector; at least 1.
        dim: usize,
        /// `dim` numbers for each row, null rows included.
        values: Vec<f32>,
    },
    /// Anything else, or a mixture.
    Values(Vec<Value>),
}

impl Default for Data {
    fn default() -> Self {
        Self::Values(Vec::new())
    }
}

/// Strings as codes into a dictionary.
///
/// Equal codes mean equal strings, but a dictionary may hold a string twice. Batches of a column
/// with few distinct strings share one dictionary, so work done per entry can be kept for as long
/// as `Arc::ptr_eq` holds.
#[derive(Clone, Debug, Default)]
pub struct Strings {
    /// Each row's entry in the dictionary. That of a null row is in range too.
    pub codes: Vec<u32>,
    /// The strings.
    pub dictionary: Arc<Dictionary>,
}

/// A list of strings in one allocation.
#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    text: String,
    ends: Vec<usize>,
}

impl Dictionary {
    /// The entries that end at these places of a text; `None` unless each is UTF-8.
    pub(crate) fn of_bytes(text: Vec<u8>, ends: Vec<usize>) -> Option<Self> {
        let text = String::from_utf8(text).ok()?;
        ends.iter().all(|end| text.is_char_boundary(*end)).then_some(Self { text, ends })
    }

    /// The length of all its entries together.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The entry with this code.
    #[inline]
    pub fn get(&self, code: u32) -> &str {
        let code = code as usize;
        let start = if code == 0 { 0 } else { self.ends[code - 1] };
        &self.text[start..self.ends[code]]
    }

    /// Adds an entry, without looking for an equal one, and gives its code.
    #[inline]
    pub fn push(&mut self, text: &str) -> u32 {
        self.push_parts([text])
    }

    /// [`Self::push`] for the string that some parts make.
    #[inline]
    pub fn push_parts<const N: usize>(&mut self, parts: [&str; N]) -> u32 {
        self.text.extend(parts);
        self.ends.push(self.text.len());
        self.ends.len() as u32 - 1
    }

    /// The entries in the order of their codes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|code| self.get(code))
    }
}

impl Strings {
    /// The string of one row.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        self.dictionary.get(self.codes[index])
    }

    /// Adds a row with an entry of its own.
    pub fn push(&mut self, text: &str) {
        self.codes.push(Arc::make_mut(&mut self.dictionary).push(text));
    }
}

impl<S: AsRef<str>> FromIterator<S> for Strings {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut dictionary = Dictionary::default();
        let codes = texts.into_iter().map(|text| dictionary.push(text.as_ref())).collect();
        Self { codes, dictionary: Arc::new(dictionary) }
    }
}

impl From<Data> for Array {
    fn from(data: Data) -> Self {
        Self { data, valid: None }
    }
}

impl Array {
    /// An empty array in the form that a column of this type has.
    pub fn new(column_type: &ColumnType) -> Self {
        Self::from(match column_type {
            ColumnType::Bool => Data::Bool(Vec::new()),
            ColumnType::Int => Data::Int(Vec::new()),
            ColumnType::Float => Data::Float(Vec::new()),
            ColumnType::Date => Data::Date(Vec::new()),
            ColumnType::Timestamp => Data::Timestamp(Vec::new()),
            ColumnType::String => Data::String(Strings::default()),
            ColumnType::Vector(dim) => Data::Vector { dim: *dim as usize, values: Vec::new() },
            ColumnType::Duration | ColumnType::List(_) | ColumnType::Any => Data::default(),
        })
    }

    /// `len` nulls in the form that a column of this type has.
    pub fn nulls(column_type: &ColumnType, len: usize) -> Self {
        let mut array = Self::new(column_type);
        array.push_nulls(len);
        array
    }

    /// These values in the one typed form that holds them all unchanged, if there is one.
    pub fn from_values(values: Vec<Value>) -> Self {
        let mut types = values.iter().filter(|value| !value.is_null()).map(exact_type);
        let first = types.next().unwrap_or(ColumnType::Any);
        if first == ColumnType::Any || types.any(|other| other != first) {
            return Data::Values(values).into();
        }
        let mut array = Self::new(&first);
        values.into_iter().for_each(|value| array.push(value));
        array
    }

    /// The type that the array's form stands for; `Any` for [`Data::Values`].
    pub fn column_type(&self) -> ColumnType {
        match &self.data {
            Data::Bool(_) => ColumnType::Bool,
            Data::Int(_) => ColumnType::Int,
            Data::Float(_) => ColumnType::Float,
            Data::Date(_) => ColumnType::Date,
            Data::Timestamp(_) => ColumnType::Timestamp,
            Data::String(_) => ColumnType::String,
            Data::Vector { dim, .. } => ColumnType::Vector(*dim as u32),
            Data::Values(_) => ColumnType::Any,
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.data {
            Data::Bool(values) => values.len(),
            Data::Int(values) | Data::Date(values) | Data::Timestamp(values) => values.len(),
            Data::Float(values) => values.len(),
            Data::String(strings) => strings.codes.len(),
            Data::Vector { dim, values } => values.len().checked_div(*dim).unwrap_or(0),
            Data::Values(values) => values.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a row is null.
    #[inline]
    pub fn is_null(&self, index: usize) -> bool {
        self.valid.as_ref().is_some_and(|valid| !valid[index])
            || matches!(&self.data, Data::Values(values) if values[index].is_null())
    }

    /// The numbers of an array of integers, dates or timestamps.
    pub fn as_i64(&self) -> Option<&[i64]> {
        match &self.data {
            Data::Int(values) | Data::Date(values) | Data::Timestamp(values) => Some(values),
            _ => None,
        }
    }

    /// The value of one row.
    pub fn get(&self, index: usize) -> Value {
        if self.is_null(index) {
            return Value::Null;
        }
        match &self.data {
            Data::Bool(values) => Value::Bool(values[index]),
            Data::Int(values) => Value::Int(values[index]),
            Data::Float(values) => Value::Float(values[index]),
            Data::Date(values) => Value::Date(micros_to_date(values[index])),
            Data::Timestamp(values) => micros_to_timestamp(values[index]),
            Data::String(strings) => strings.get(index).into(),
            Data::Vector { dim, values } => values[index * dim..][..*dim].into(),
            Data::Values(values) => values[index].clone(),
        }
    }

    /// The values in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Adds a row. If the array's form cannot hold it, the array becomes [`Data::Values`].
    pub fn push(&mut self, value: Value) {
        match (&mut self.data, value) {
            (_, Value::Null) => return self.push_nulls(1),
            (Data::Values(values), value) => values.push(value),
            (Data::Bool(values), Value::Bool(value)) => values.push(value),
            (Data::Int(values), Value::Int(value)) => values.push(value),
            (Data::Float(values), Value::Float(value)) => values.push(value),
            (Data::Date(values), Value::Date(date)) => values.push(date_to_micros(date)),
            (Data::Timestamp(values), time) if exact_type(&time) == ColumnType::Timestamp => {
                values.extend(time.as_time());
            }
            (Data::String(strings), Value::String(text)) => strings.push(&text),
            (Data::Vector { dim, values }, Value::Vector(vector)) if vector.len() == *dim => {
                values.extend_from_slice(&vector);
            }
            (_, value) => *self = Data::Values(self.iter().chain([value]).collect()).into(),
        }
        if let Some(valid) = &mut self.valid {
            valid.push(true);
        }
    }

    /// Adds `count` null rows.
    pub fn push_nulls(&mut self, count: usize) {
        if count == 0 {
            return;
        }
        let before = self.len();
        let len = before + count;
        self.valid.get_or_insert_with(|| vec![true; before]).resize(len, false);
        match &mut self.data {
            Data::Bool(values) => values.resize(len, false),
            Data::Int(values) | Data::Date(values) | Data::Timestamp(values) => {
                values.resize(len, 0);
            }
            Data::Float(values) => values.resize(len, 0.0),
            Data::String(strings) => {
                if strings.dictionary.is_empty() {
                    Arc::make_mut(&mut strings.dictionary).push("");
                }
                strings.codes.resize(len, 0);
            }
            Data::Vector { dim, values } => values.resize(len * *dim, 0.0),
            Data::Values(values) => values.resize(len, Value::Null),
        }
    }

    /// Adds the rows of `other`. If the two forms differ, the array becomes [`Data::Values`].
    pub fn append(&mut self, other: Self) {
        let (before, added) = (self.len(), other.len());
        if before == 0 {
            *self = other;
            return;
        }
        if self.column_type() != other.column_type() {
            return other.iter().for_each(|value| self.push(value));
        }
        if self.valid.is_some() || other.valid.is_some() {
            let valid = self.valid.get_or_insert_with(|| vec![true; before]);
            valid.extend(other.valid.unwrap_or_else(|| vec![true; added]));
        }
        match (&mut self.data, other.data) {
            (Data::Bool(values), Data::Bool(more)) => values.extend(more),
            (Data::Int(values), Data::Int(more))
            | (Data::Date(values), Data::Date(more))
            | (Data::Timestamp(values), Data::Timestamp(more)) => values.extend(more),
            (Data::Float(values), Data::Float(more)) => values.extend(more),
            (Data::String(strings), Data::String(more)) => strings.append(&more),
            (Data::Vector { values, .. }, Data::Vector { values: more, .. }) => values.extend(more),
            (Data::Values(values), Data::Values(more)) => values.extend(more),
            _ => unreachable!("the two forms are the same"),
        }
    }

    /// The rows at these positions, in that order.
    pub fn take(&self, indices: &[u32]) -> Self {
        fn pick<T: Clone>(values: &[T], indices: &[u32]) -> Vec<T> {
            indices.iter().map(|&index| values[index as usize].clone()).collect()
        }
        let data = match &self.data {
            Data::Bool(values) => Data::Bool(pick(values, indices)),
            Data::Int(values) => Data::Int(pick(values, indices)),
            Data::Float(values) => Data::Float(pick(values, indices)),
            Data::Date(values) => Data::Date(pick(values, indices)),
            Data::Timestamp(values) => Data::Timestamp(pick(values, indices)),
            Data::String(Strings { codes, dictionary }) => Data::String(Strings {
                codes: pick(codes, indices),
                dictionary: dictionary.clone(),
            }),
            Data::Vector { dim, values } => {
                let mut taken = Vec::with_capacity(indices.len() * dim);
                for &index in indices {
                    taken.extend_from_slice(&values[index as usize * dim..][..*dim]);
                }
                Data::Vector { dim: *dim, values: taken }
            }
            Data::Values(values) => Data::Values(pick(values, indices)),
        };
        Self { data, valid: self.valid.as_ref().map(|valid| pick(valid, indices)) }
    }
}

impl ColumnType {
    /// [`Self::coerce`] for every row. The error is an [`Error::Row`], counted from `first`.
    pub(crate) fn coerce_array(&self, name: &str, array: Array, first: usize) -> Result<Array> {
        let Array { data, valid } = array;
        let data = match (self, data) {
            (Self::Float, Data::Int(ints)) => {
                Data::Float(ints.into_iter().map(|int| int as f64).collect())
            }
            (Self::Timestamp, Data::Date(micros)) => Data::Timestamp(micros),
            (_, data) => data,
        };
        let array = Array { data, valid };
        let form = array.column_type();
        if form != Self::Any && (form == *self || *self == Self::Any) {
            return Ok(array);
        }
        let mut coerced = Array::new(self);
        for (index, value) in array.iter().enumerate() {
            coerced.push(self.coerce(name, value).map_err(|error| error.in_row(first + index))?);
        }
        Ok(coerced)
    }
}

impl Strings {
    /// Adds the rows of `other`, copying no more entries than it has rows.
    fn append(&mut self, other: &Self) {
        if Arc::ptr_eq(&self.dictionary, &other.dictionary) {
            return self.codes.extend_from_slice(&other.codes);
        }
        let dictionary = Arc::make_mut(&mut self.dictionary);
        if other.dictionary.len() > other.codes.len() {
            let texts = other.codes.iter().map(|&code| other.dictionary.get(code));
            return self.codes.extend(texts.map(|text| dictionary.push(text)));
        }
        let (first, offset) = (dictionary.len() as u32, dictionary.text.len());
        dictionary.text.push_str(&other.dictionary.text);
        dictionary.ends.extend(other.dictionary.ends.iter().map(|end| end + offset));
        self.codes.extend(other.codes.iter().map(|code| code + first));
    }
}

/// The typed form that would give `value` back unchanged, or `Any`.
fn exact_type(value: &Value) -> ColumnType {
    match value {
        Value::Bool(_) => ColumnType::Bool,
        Value::Int(_) => ColumnType::Int,
        Value::Float(_) => ColumnType::Float,
        Value::String(_) => ColumnType::String,
        Value::Date(_) => ColumnType::Date,
        Value::DateTime(time) if *time.time_zone() == TimeZone::UTC && time.nanosecond() == 0 => {
            ColumnType::Timestamp
        }
        Value::LocalDateTime(time)
            if time.nanosecond() == 0 && Offset::UTC.to_timestamp(*time).is_err() =>
        {
            ColumnType::Timestamp
        }
        Value::Vector(vector) if !vector.is_empty() => ColumnType::Vector(vector.len() as u32),
        _ => ColumnType::Any,
    }
}
