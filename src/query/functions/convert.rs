//! Conversions. Text that spells no such value gives null; a value of the wrong type is an error,
//! except to the `OrNull` and `List` forms.

use std::borrow::Cow;

use ballroom_storage::Value;

use super::definition::{Definition, define};
use super::{Types as T, items, number, overflow};
use crate::error::Result;

const TO_BOOL: T = T::BOOL.or(T::INT).or(T::STRING);
const TO_INT: T = T::BOOL.or(T::NUMBER).or(T::STRING);
const TO_FLOAT: T = T::NUMBER.or(T::STRING);
const TO_STRING: T = TO_INT.or(T::TEMPORAL);

pub const FUNCTIONS: &[Definition] = &[
    define("toBoolean", &[TO_BOOL], T::BOOL, |a| Ok(to_boolean(&a[0]))),
    define("toInteger", &[TO_INT], T::INT, |a| to_integer(&a[0])),
    define("toFloat", &[TO_FLOAT], T::FLOAT, |a| Ok(to_float(&a[0]))),
    define("toString", &[TO_STRING], T::STRING, |a| Ok(to_string(&a[0]))),
    define("toBooleanOrNull", &[T::ANY], T::BOOL, |a| Ok(to_boolean(&a[0]))),
    define("toIntegerOrNull", &[T::ANY], T::INT, |a| Ok(to_integer_or_null(&a[0]))),
    define("toFloatOrNull", &[T::ANY], T::FLOAT, |a| Ok(to_float(&a[0]))),
    define("toStringOrNull", &[T::ANY], T::STRING, |a| Ok(to_string(&a[0]))),
    define("toBooleanList", &[T::LIST], T::LIST, |a| Ok(each(&a[0], to_boolean))),
    define("toIntegerList", &[T::LIST], T::LIST, |a| Ok(each(&a[0], to_integer_or_null))),
    define("toFloatList", &[T::LIST], T::LIST, |a| Ok(each(&a[0], to_float))),
    define("toStringList", &[T::LIST], T::LIST, |a| Ok(each(&a[0], to_string))),
];

fn each(list: &Value, convert: fn(&Value) -> Value) -> Value {
    Value::List(items(list).unwrap_or_default().iter().map(convert).collect())
}

fn to_boolean(value: &Value) -> Value {
    match value {
        Value::Bool(_) => value.clone(),
        Value::Int(int) => (*int != 0).into(),
        Value::String(text) => text.trim().to_ascii_lowercase().parse::<bool>().ok().into(),
        _ => Value::Null,
    }
}

fn to_integer(value: &Value) -> Result<Value> {
    const LIMIT: f64 = -(i64::MIN as f64);
    match value {
        Value::Int(_) => Ok(value.clone()),
        Value::Bool(flag) => Ok(Value::Int((*flag).into())),
        Value::Float(float) if float.is_nan() => Ok(Value::Null),
        Value::Float(float) if (-LIMIT..LIMIT).contains(float) => Ok(Value::Int(*float as i64)),
        Value::Float(_) => Err(overflow(value)),
        Value::String(text) => {
            let text = text.trim();
            if let Ok(int) = text.parse() {
                return Ok(Value::Int(int));
            }
            let Value::Float(float) = to_float(value) else { return Ok(Value::Null) };
            // The digits before the point are exact, where a float would round them.
            let whole = text.split_once('.').map_or(text, |(whole, _)| whole);
            let is_plain =
                !text.contains(['e', 'E']) && whole.ends_with(|c: char| c.is_ascii_digit());
            if is_plain {
                whole.parse().map(Value::Int).map_err(|_| overflow(whole))
            } else if float.is_finite() {
                to_integer(&Value::Float(float))
            } else {
                Ok(Value::Null)
            }
        }
        _ => Ok(Value::Null),
    }
}

fn to_integer_or_null(value: &Value) -> Value {
    to_integer(value).unwrap_or_default()
}

fn to_float(value: &Value) -> Value {
    match value {
        Value::String(text) => text.trim().parse::<f64>().ok().into(),
        _ => number(value).into(),
    }
}

fn to_string(value: &Value) -> Value {
    match value {
        Value::String(_) => value.clone(),
        _ => TO_STRING.has(value).then(|| value.to_string()).into(),
    }
}

/// A string as it is, or anything else as its literal.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        _ => Cow::Owned(value.to_string()),
    }
}
