//! Stored values as vectors.

use std::borrow::Cow;

use ballroom_storage::{Array, Data, Value};

use crate::convert::FromValue;

pub(super) const NOT_FINITE: &str = "has a number that is not finite in 32 bits";

pub(super) fn is_finite(numbers: &[f32]) -> bool {
    // Without a way out early, the loop is vectorised.
    numbers.iter().fold(true, |all, number| all & number.is_finite())
}

/// The numbers of a vector, or of a list that has some and nothing else.
pub(crate) fn as_vector(value: &Value) -> Option<Cow<'_, [f32]>> {
    match value {
        Value::Vector(numbers) => Some(Cow::Borrowed(&numbers[..])),
        list => Vec::from_value(list).map(Cow::Owned),
    }
    .filter(|numbers| !numbers.is_empty())
}

/// What a value is that [`as_vector`] refuses, to follow its name in a message.
pub(crate) fn not_a_vector(value: &Value) -> String {
    let what = match value {
        Value::List(items) => match items.iter().find(|item| f32::from_value(item).is_none()) {
            Some(item) => format!("a list that holds {item}"),
            None => "an empty list".into(),
        },
        other => format!("of type {}", other.type_name()),
    };
    format!("is {what}, not a vector")
}

/// Calls `visit` with each row and its vector, or with `None` if it has some other value.
pub(super) fn each_vector(
    rows: &[u32],
    values: &Array,
    mut visit: impl FnMut(u32, Option<&[f32]>),
) {
    for (at, &row) in rows.iter().enumerate().filter(|(at, _)| !values.is_null(*at)) {
        match &values.data {
            Data::Vector { dim, values } => visit(row, Some(&values[at * dim..][..*dim])),
            _ => visit(row, as_vector(&values.get(at)).as_deref()),
        }
    }
}

/// The numbers of values that are all known to be vectors.
pub(super) fn numbers(rows: &[u32], values: Array) -> Vec<f32> {
    if let Data::Vector { values, .. } = values.data {
        return values;
    }
    let mut numbers = Vec::new();
    each_vector(rows, &values, |_, vector| numbers.extend(vector.unwrap_or_default()));
    numbers
}

/// Finite vectors of one width, and their rows.
#[derive(Default)]
pub(super) struct Chunk {
    pub rows: Vec<u32>,
    pub numbers: Vec<f32>,
}

/// A row, and what is wrong with its value.
pub(super) type Flaw = (u32, String);

impl Chunk {
    /// The values of some rows, less the nulls. `wanted` says who has `width` numbers.
    pub fn of(rows: Vec<u32>, values: Array, width: usize, wanted: &str) -> Result<Self, Flaw> {
        let values = match values {
            Array { data: Data::Vector { dim, values: numbers }, valid: None }
                if dim == width && is_finite(&numbers) =>
            {
                return Ok(Self { rows, numbers });
            }
            values => values,
        };
        let mut chunk = Self::default();
        for (row, value) in rows.into_iter().zip(values.iter()) {
            chunk.push(row, &value, width, wanted)?;
        }
        Ok(chunk)
    }

    pub fn push(
        &mut self,
        row: u32,
        value: &Value,
        width: usize,
        wanted: &str,
    ) -> Result<(), Flaw> {
        let flaw = match as_vector(value) {
            None if value.is_null() => return Ok(()),
            None => not_a_vector(value),
            Some(vector) if vector.len() != width => {
                format!("has {} numbers, but {wanted} {width}", vector.len())
            }
            Some(vector) if !is_finite(&vector) => NOT_FINITE.into(),
            Some(vector) => {
                self.rows.push(row);
                self.numbers.extend_from_slice(&vector);
                return Ok(());
            }
        };
        Err((row, flaw))
    }
}
