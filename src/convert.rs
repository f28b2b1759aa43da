//! From values to Rust's types.

use std::sync::Arc;

use ballroom_storage::{Duration, EdgeId, Map, NodeId, Path, Value};
use jiff::{Timestamp, ZonedDateTime, civil};

use crate::error::{Error, ErrorKind, Result};

/// A type that [`Row::get`](crate::Row::get) can give.
pub trait FromValue: Sized {
    /// The value as this type, unless it is something else or does not fit.
    fn from_value(value: &Value) -> Option<Self>;
}

/// The value of the column `name` as a `T`.
pub(crate) fn typed<T: FromValue>(value: &Value, name: &str) -> Result<T> {
    T::from_value(value).ok_or_else(|| {
        let (found, wanted) = (value.type_name(), std::any::type_name::<T>());
        Error::new(ErrorKind::Type, format!("column `{name}` holds {found}, not a {wanted}"))
    })
}

macro_rules! from_value {
    ($($target:ty { $($pattern:pat => $converted:expr),+ $(,)? })*) => {$(
        impl FromValue for $target {
            fn from_value(value: &Value) -> Option<Self> {
                match value {
                    $($pattern => $converted,)+
                    _ => None,
                }
            }
        }
    )*};
}

from_value! {
    bool { Value::Bool(flag) => Some(*flag) }
    i64 { Value::Int(number) => Some(*number) }
    i32 { Value::Int(number) => (*number).try_into().ok() }
    u32 { Value::Int(number) => (*number).try_into().ok() }
    u64 { Value::Int(number) => (*number).try_into().ok() }
    usize { Value::Int(number) => (*number).try_into().ok() }
    f64 { Value::Float(number) => Some(*number), Value::Int(number) => Some(*number as f64) }
    f32 { Value::Float(number) => Some(*number as f32), Value::Int(number) => Some(*number as f32) }
    String { Value::String(text) => Some(text.to_string()) }
    Arc<str> { Value::String(text) => Some(text.clone()) }
    civil::Date { Value::Date(date) => Some(*date) }
    Timestamp { Value::DateTime(time) => Some(time.timestamp()) }
    ZonedDateTime { Value::DateTime(time) => Some(ZonedDateTime::clone(time)) }
    civil::DateTime { Value::LocalDateTime(time) => Some(*time) }
    civil::Time { Value::LocalTime(time) => Some(*time) }
    Duration { Value::Duration(duration) => Some(**duration) }
    Path { Value::Path(path) => Some(Path::clone(path)) }
    Map { Value::Map(map) => Some(Map::clone(map)) }
    NodeId { Value::Node(node) => Some(*node) }
    EdgeId { Value::Edge(edge) => Some(*edge) }
}

impl FromValue for Value {
    fn from_value(value: &Value) -> Option<Self> {
        Some(value.clone())
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::List(items) => items.iter().map(T::from_value).collect(),
            Value::Vector(numbers) => {
                numbers.iter().map(|&number| T::from_value(&Value::Float(number.into()))).collect()
            }
            _ => None,
        }
    }
}
