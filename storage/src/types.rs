//! The types of columns, and what each accepts.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::time::micros_to_timestamp;
use crate::value::Value;

/// The type of a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[rkyv(serialize_bounds(__S: rkyv::ser::Writer + rkyv::ser::Allocator))]
#[rkyv(deserialize_bounds(__D::Error: rkyv::rancor::Source))]
#[rkyv(bytecheck(bounds(__C: rkyv::validation::ArchiveContext)))]
pub enum ColumnType {
    /// `BOOL`.
    Bool,
    /// `INT64`.
    Int,
    /// `DOUBLE`.
    Float,
    /// `STRING`.
    String,
    /// `DATE`.
    Date,
    /// `TIMESTAMP`: an instant, to the microsecond.
    Timestamp,
    /// `DURATION`.
    Duration,
    /// A list, such as `STRING[]`.
    List(#[rkyv(omit_bounds)] Box<ColumnType>),
    /// `FLOAT[n]`.
    Vector(u32),
    /// Any value that can be a property.
    Any,
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "BOOL",
            Self::Int => "INT64",
            Self::Float => "DOUBLE",
            Self::String => "STRING",
            Self::Date => "DATE",
            Self::Timestamp => "TIMESTAMP",
            Self::Duration => "DURATION",
            Self::List(element) => return write!(f, "{element}[]"),
            Self::Vector(dim) => return write!(f, "FLOAT[{dim}]"),
            Self::Any => "ANY",
        })
    }
}

impl ColumnType {
    /// Whether a column of this type can give an element its validity.
    pub fn is_time(&self) -> bool {
        matches!(self, Self::Int | Self::Date | Self::Timestamp)
    }

    /// Whether a column of this type can be a key or have an index.
    pub fn is_indexable(&self) -> bool {
        self.is_time() || matches!(self, Self::Bool | Self::Float | Self::String)
    }

    /// Whether a column of this type can hold lists of numbers.
    pub fn can_hold_vectors(&self) -> bool {
        match self {
            Self::List(element) => matches!(**element, Self::Int | Self::Float | Self::Any),
            _ => matches!(self, Self::Vector(_) | Self::Any),
        }
    }

    /// `value` as the column `name` of this type would hold it.
    ///
    /// An integer becomes a `DOUBLE`, a date or a zoneless time a `TIMESTAMP` in UTC, and a list of
    /// numbers a `FLOAT[n]`. Anything else that differs is an error that names the conversion.
    pub fn coerce(&self, name: &str, value: Value) -> Result<Value> {
        self.convert(value).map_err(|found| {
            Error::Type(match self {
                Self::Any => format!("the property `{name}` cannot hold {found}"),
                _ => format!("`{name}` is {self} and cannot hold {found}"),
            })
        })
    }

    /// The error describes the value, and the way out if there is one.
    fn convert(&self, value: Value) -> Result<Value, String> {
        match (self, value) {
            (_, Value::Null) => Ok(Value::Null),
            (Self::Any, value) => check_property(&value, 0).map(|()| value),
            (Self::Bool, value @ Value::Bool(_))
            | (Self::Int, value @ Value::Int(_))
            | (Self::Float, value @ Value::Float(_))
            | (Self::String, value @ Value::String(_))
            | (Self::Date, value @ Value::Date(_))
            | (Self::Duration, value @ Value::Duration(_)) => Ok(value),
            (Self::Float, Value::Int(int)) => Ok(Value::Float(int as f64)),
            (
                Self::Timestamp,
                time @ (Value::Date(_) | Value::LocalDateTime(_) | Value::DateTime(_)),
            ) => Ok(time.as_time().map_or(Value::Null, micros_to_timestamp)),
            (Self::List(element), Value::List(items)) => element.convert_all(items.iter().cloned()),
            (Self::List(element), Value::Vector(numbers)) => {
                element.convert_all(numbers.iter().map(|&number| Value::Float(number.into())))
            }
            (Self::Vector(dim), Value::Vector(numbers)) if numbers.len() == *dim as usize => {
                Ok(Value::Vector(numbers))
            }
            (Self::Vector(dim), Value::List(items)) if items.len() == *dim as usize => {
                items.iter().map(to_f32).collect::<Result<_, _>>().map(Value::Vector)
            }
            (Self::Vector(_), Value::Vector(numbers)) => {
                Err(format!("a list of length {}", numbers.len()))
            }
            (Self::Vector(_), Value::List(items)) => {
                Err(format!("a list of length {}", items.len()))
            }
            (_, value) => Err(match self.conversion_from(&value) {
                Some(call) => {
                    format!("a value of type {}; convert it with {call}", value.type_name())
                }
                None => format!("a value of type {}", value.type_name()),
            }),
        }
    }

    fn convert_all(&self, items: impl Iterator<Item = Value>) -> Result<Value, String> {
        let items = items.map(|item| self.convert(item)).collect::<Result<_, _>>();
        items.map(Value::List).map_err(|found| format!("a list with {found}"))
    }

    /// The call that turns `value` into this type, for error messages.
    pub fn conversion_from(&self, value: &Value) -> Option<&'static str> {
        let is_number = matches!(value, Value::Int(_) | Value::Float(_));
        match self {
            _ if matches!(value, Value::List(_) | Value::Vector(_) | Value::Map(_)) => None,
            Self::Bool => Some("toBoolean()"),
            Self::Int => Some("toInteger()"),
            Self::Float => Some("toFloat()"),
            Self::String => Some("toString()"),
            Self::Date if is_number => Some("date(datetime({epochSeconds: ...}))"),
            Self::Date => Some("date()"),
            Self::Timestamp if is_number => {
                Some("datetime({epochSeconds: ...}) or datetime({epochMillis: ...})")
            }
            Self::Timestamp => Some("datetime()"),
            Self::Duration if is_number => Some("duration({seconds: ...})"),
            Self::Duration => Some("duration()"),
            Self::List(_) | Self::Vector(_) | Self::Any => None,
        }
    }
}

/// How deep the lists of a property may nest. Encoding and decoding recurse.
pub(crate) const MAX_LIST_DEPTH: usize = 64;

fn check_property(value: &Value, depth: usize) -> Result<(), String> {
    match value {
        Value::Map(_) | Value::Node(_) | Value::Edge(_) | Value::Path(_) => {
            let within = if depth == 0 { "" } else { "a list with " };
            Err(format!("{within}a value of type {}", value.type_name()))
        }
        Value::List(_) if depth == MAX_LIST_DEPTH => {
            Err(format!("lists nested more than {MAX_LIST_DEPTH} deep"))
        }
        Value::List(items) => items.iter().try_for_each(|item| check_property(item, depth + 1)),
        _ => Ok(()),
    }
}

fn to_f32(value: &Value) -> Result<f32, String> {
    match *value {
        Value::Int(int) => Ok(int as f32),
        Value::Float(float) if float.is_finite() && (float as f32).is_infinite() => {
            Err(format!("{float:e}, which is too large for 32 bits"))
        }
        Value::Float(float) => Ok(float as f32),
        _ => Err(format!("a list with a value of type {}", value.type_name())),
    }
}
