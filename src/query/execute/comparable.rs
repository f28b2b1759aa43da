//! What may be compared with a typed column.

use ballroom_storage::{Array, ColumnType, Data, Value, micros_to_timestamp};

use super::Column;
use super::column::map_rows;
use crate::error::{Error, ErrorKind, Result};
use crate::query::plan::TypedColumn;

/// [`value`] for every row.
pub fn column(typed: &TypedColumn, column: &Column, len: usize) -> Result<Column> {
    use ColumnType as T;
    if let Column::Array(array) = column {
        match (&typed.column_type, &array.data) {
            (T::Date | T::Timestamp, Data::Date(micros)) => {
                let (data, valid) = (Data::Timestamp(micros.clone()), array.valid.clone());
                return Ok(Array { data, valid }.into());
            }
            (T::Date | T::Timestamp, Data::Timestamp(_))
            | (T::Int | T::Float, Data::Int(_) | Data::Float(_))
            | (T::String, Data::String(_)) => return Ok(column.clone()),
            _ => {}
        }
    }
    map_rows(std::slice::from_ref(column), len, |values| value(typed, &values[0]))
}

/// [`value`] for every item, if this is a list.
pub fn list(typed: &TypedColumn, list: &Value) -> Result<Value> {
    let Value::List(items) = list else { return Ok(list.clone()) };
    // Only times and vectors change, so for other types the list need not be copied.
    if !matches!(
        typed.column_type,
        ColumnType::Date | ColumnType::Timestamp | ColumnType::Vector(_)
    ) {
        return items
            .iter()
            .try_for_each(|item| value(typed, item).map(drop))
            .map(|()| list.clone());
    }
    items.iter().map(|item| value(typed, item)).collect::<Result<_>>().map(Value::List)
}

/// The value as the comparison sees it, with a date or a time as an instant in UTC.
fn value(typed: &TypedColumn, value: &Value) -> Result<Value> {
    use ColumnType as T;
    let TypedColumn { name, column_type } = typed;
    match (column_type, value) {
        (T::Date | T::Timestamp, Value::Date(_) | Value::LocalDateTime(_) | Value::DateTime(_)) => {
            Ok(value.as_time().map_or(Value::Null, micros_to_timestamp))
        }
        // What was written as `[0.1]` is stored in 32 bits, and must still equal `[0.1]`.
        (T::Vector(_), Value::List(items)) => {
            let numbers = items.iter().map(|item| match *item {
                Value::Float(number) => Some(number as f32),
                Value::Int(number) => Some(number as f32),
                _ => None,
            });
            Ok(numbers.collect::<Option<_>>().map_or_else(|| value.clone(), Value::Vector))
        }
        (_, Value::Null)
        | (T::Any, _)
        | (T::Bool, Value::Bool(_))
        | (T::Int | T::Float, Value::Int(_) | Value::Float(_))
        | (T::String, Value::String(_))
        | (T::Duration, Value::Duration(_))
        | (T::List(_) | T::Vector(_), Value::List(_) | Value::Vector(_)) => Ok(value.clone()),
        _ => {
            let found = value.type_name();
            let message = format!(
                "`{name}` is {column_type} and cannot be compared with a value of type {found}"
            );
            let error = Error::new(ErrorKind::Type, message);
            Err(match column_type.conversion_from(value) {
                Some(call) => error.with_hint(format!("convert the value with {call}")),
                None => error,
            })
        }
    }
}

/// The value of a column's own type that equals `value`, if there is one.
pub fn as_stored(column_type: &ColumnType, value: Value) -> Option<Value> {
    use ballroom_storage::{MICROS_PER_DAY, micros_to_date};
    let equal = |stored: Value| {
        (crate::query::functions::equals(&stored, &value) == Some(true)).then_some(stored)
    };
    match (column_type, &value) {
        (ColumnType::Int, Value::Float(float)) => equal(Value::Int(*float as i64)),
        (ColumnType::Float, Value::Int(int)) => equal(Value::Float(*int as f64)),
        (ColumnType::Float, Value::Float(float)) if float.is_nan() => None,
        (ColumnType::Date, Value::DateTime(_)) => (value.as_time())
            .filter(|micros| micros % MICROS_PER_DAY == 0)
            .map(|micros| micros_to_date(micros).into()),
        (ColumnType::Bool, Value::Bool(_))
        | (ColumnType::Int, Value::Int(_))
        | (ColumnType::Float, Value::Float(_))
        | (ColumnType::String, Value::String(_))
        | (ColumnType::Date, Value::Date(_))
        | (ColumnType::Timestamp, Value::DateTime(_)) => Some(value),
        _ => None,
    }
}
