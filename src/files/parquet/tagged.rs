//! Any property as JSON that keeps its type, for columns that Parquet has no one type for.
//!
//! Booleans, numbers, strings and lists are plain JSON. Anything else is an object with the name of
//! its type for a key: `{"DATE":"2020-01-31"}`.

use ballroom_storage::Value;
use serde_json::Value as Json;

use crate::files::json::{items, read_members, string};
use crate::query::functions::{parse_duration, parse_instant};

/// As deep as a property may nest.
const MOST_DEPTH: usize = 64;

pub(super) fn encode(value: &Value) -> Json {
    let tagged = |content: Json| Json::from_iter([(value.type_name(), content)]);
    match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) if number.is_finite() => (*number).into(),
        Value::String(text) => (**text).into(),
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Vector(numbers) => {
            tagged(numbers.iter().map(|&number| encode(&Value::Float(number.into()))).collect())
        }
        other => tagged(other.to_string().into()),
    }
}

pub(super) fn decode(text: &str) -> Option<Value> {
    decode_within(text, 0)
}

fn decode_within(text: &str, depth: usize) -> Option<Value> {
    let inner = |text| decode_within(text, depth + 1);
    match text.as_bytes().first().filter(|_| depth <= MOST_DEPTH + 2)? {
        b'"' => string(text).map(|text| Value::from(&*text)),
        b'[' => items(text)?.into_iter().map(inner).collect::<Option<_>>().map(Value::List),
        b'{' => {
            let mut members = Vec::new();
            read_members(text, &mut members)?;
            let [(tag, content)] = &members[..] else { return None };
            match (&**tag, inner(content)?) {
                ("VECTOR", Value::List(items)) => {
                    let narrow = |item: &Value| match item {
                        Value::Float(number) => Some(*number as f32),
                        _ => None,
                    };
                    items.iter().map(narrow).collect::<Option<_>>().map(Value::Vector)
                }
                ("DOUBLE", Value::String(text)) => text.parse().ok().map(Value::Float),
                ("DURATION", Value::String(text)) => parse_duration(&text).ok().map(Value::from),
                (kind, Value::String(text)) => parse_instant(kind, &text),
                _ => None,
            }
        }
        _ if text == "null" => Some(Value::Null),
        b't' | b'f' => text.parse().ok().map(Value::Bool),
        _ => text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float)).ok(),
    }
}
