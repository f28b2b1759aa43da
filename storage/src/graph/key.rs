//! Values as indexes order and compare them.

use std::sync::Arc;

use crate::array::{Array, Data};
use crate::types::ColumnType;
use crate::value::Value;

/// A value of an indexable type. Within one column, keys order as their values do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    /// Null or NaN, which equal nothing and lie in no range.
    Null,
    Number(i64),
    Text(Arc<str>),
}

/// An integer that orders as the float does.
fn float_key(float: f64) -> Option<i64> {
    // Adding zero turns -0.0 into 0.0.
    let bits = (float + 0.0).to_bits() as i64;
    (!float.is_nan()).then_some(if bits < 0 { bits ^ i64::MAX } else { bits })
}

impl Key {
    /// The key of a value that a column holds.
    pub fn of(value: &Value) -> Self {
        let number = match value {
            Value::String(text) => return Self::Text(text.clone()),
            Value::Bool(value) => Some(i64::from(*value)),
            Value::Float(float) => float_key(*float),
            other => other.as_time(),
        };
        number.map_or(Self::Null, Self::Number)
    }

    /// The greatest key of a column of this type that is not above `value`, and whether it equals
    /// `value`. `None` if the two cannot be compared.
    pub fn floor(column_type: &ColumnType, value: &Value) -> Option<(Self, bool)> {
        use ColumnType as Type;
        let exact = match (column_type, value) {
            (_, Value::Float(float)) if float.is_nan() => return None,
            (Type::Int, &Value::Float(float)) => {
                let floor = float.floor() as i128;
                let key = i64::try_from(floor.min(i64::MAX.into()));
                let exact = float.fract() == 0.0 && i64::try_from(floor).is_ok();
                return Some((key.map_or(Self::Null, Self::Number), exact));
            }
            (Type::Float, &Value::Int(int)) => {
                let near = int as f64;
                let floor = if near as i128 > i128::from(int) { near.next_down() } else { near };
                return Some((Self::of(&Value::Float(floor)), floor as i128 == i128::from(int)));
            }
            (Type::Date | Type::Timestamp, Value::LocalDateTime(time)) => time.nanosecond() == 0,
            (Type::Date | Type::Timestamp, Value::DateTime(time)) => time.nanosecond() == 0,
            (Type::Date | Type::Timestamp, Value::Date(_))
            | (Type::Bool, Value::Bool(_))
            | (Type::Int, Value::Int(_))
            | (Type::Float, Value::Float(_))
            | (Type::String, Value::String(_)) => true,
            _ => return None,
        };
        Some((Self::of(value), exact))
    }

    pub fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Null | Self::Text(_) => None,
        }
    }

    /// The numbers of the keys of an array of anything but strings, and which of them are valid.
    pub fn numbers(Array { data, mut valid }: Array) -> (Vec<i64>, Option<Vec<bool>>) {
        let numbers = match data {
            Data::Int(numbers) | Data::Date(numbers) | Data::Timestamp(numbers) => numbers,
            Data::Bool(values) => values.into_iter().map(i64::from).collect(),
            Data::Float(floats) => {
                let valid = valid.get_or_insert_with(|| vec![true; floats.len()]);
                valid.iter_mut().zip(&floats).for_each(|(valid, float)| *valid &= !float.is_nan());
                floats.into_iter().map(|float| float_key(float).unwrap_or(0)).collect()
            }
            _ => unreachable!("only a column of an indexable type has keys"),
        };
        (numbers, valid)
    }
}
