//! JSON lists, as vectors or as lists of any type.

use ballroom_storage::{ColumnType, Value, micros_to_date, micros_to_timestamp};
use serde_json::Value as Json;

use super::{Reader, scalar};

fn inside(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_suffix(']')
}

/// The length that the text would have as a vector.
pub(super) fn length(text: &str) -> Option<u32> {
    u32::try_from(memchr::memchr_iter(b',', inside(text)?.as_bytes()).count() + 1).ok()
}

impl Reader<'_> {
    /// Appends the numbers of a list to `values`, and gives how many there were.
    pub(super) fn vector(self, text: &str, values: &mut Vec<f32>) -> Option<usize> {
        let before = values.len();
        let mut rest = inside(text)?;
        loop {
            // Most of a bag of words is single digits.
            let (pairs, _) = rest.as_bytes().as_chunks();
            let digits =
                pairs.iter().take_while(|pair| matches!(pair, [b'0'..=b'9', b','])).count();
            values.extend(pairs[..digits].iter().map(|[digit, _]| f32::from(digit - b'0')));
            rest = &rest[2 * digits..];
            let end = rest.bytes().position(|byte| byte == b',');
            values.push(self.component(rest[..end.unwrap_or(rest.len())].trim_ascii())?);
            let Some(end) = end else { return Some(values.len() - before) };
            rest = &rest[end + 1..];
        }
    }

    /// JSON has only strings for the numbers that are not finite.
    fn item_float(self, text: &str) -> Option<f64> {
        let word = || {
            text.strip_prefix('"')?
                .strip_suffix('"')
                .filter(|word| scalar::NOT_FINITE.contains(word))
        };
        self.plain_float(text).or_else(|| word()?.parse().ok())
    }

    fn component(self, text: &str) -> Option<f32> {
        let wide = self.item_float(text)?;
        let narrow = wide as f32;
        // Any six digits survive 32 bits.
        let is_short = || text.len() <= 6 && (wide == 0.0 || narrow.is_normal());
        let prints_unchanged = || is_short() || narrow.to_string().parse() == Ok(wide);
        let fits =
            !wide.is_finite() || narrow.is_finite() && (!self.is_exact || prints_unchanged());
        fits.then_some(narrow)
    }

    pub(super) fn list(self, text: &str, list_type: &ColumnType) -> Option<Value> {
        let items = inside(text)?;
        let numbers = |read: &dyn Fn(&str) -> Option<Value>| {
            let items = items.split(',').map(str::trim_ascii);
            let values =
                items.map(|item| if item == "null" { Some(Value::Null) } else { read(item) });
            values.collect::<Option<_>>().map(Value::List)
        };
        // Numbers are read from their text, because a JSON parser has rounded them already.
        match list_type {
            _ if items.trim_ascii().is_empty() => Some(Vec::<Value>::new().into()),
            ColumnType::List(element) if **element == ColumnType::Int => {
                numbers(&|item| self.integer(item).map(Value::Int))
            }
            ColumnType::List(element) if **element == ColumnType::Float => {
                numbers(&|item| self.item_float(item).map(Value::Float))
            }
            _ => self.json(&serde_json::from_str(text).ok()?, list_type),
        }
    }

    fn json(self, json: &Json, column_type: &ColumnType) -> Option<Value> {
        match (column_type, json) {
            (_, Json::Null) => Some(Value::Null),
            (ColumnType::Bool, _) => json.as_bool().map(Value::Bool),
            (ColumnType::Int, _) => json.as_i64().map(Value::Int),
            (ColumnType::Float, _) => json.as_f64().map(Value::Float),
            (ColumnType::String, _) => json.as_str().map(Value::from),
            (ColumnType::Date, _) => {
                self.date(json.as_str()?).map(|day| micros_to_date(day).into())
            }
            (ColumnType::Timestamp, _) => self.timestamp(json.as_str()?).map(micros_to_timestamp),
            (ColumnType::Duration, _) => scalar::duration(json.as_str()?),
            (ColumnType::List(element), Json::Array(items)) => {
                let values = items.iter().map(|item| self.json(item, element));
                values.collect::<Option<_>>().map(Value::List)
            }
            (ColumnType::Vector(_), _) => {
                let mut values = Vec::new();
                self.vector(&json.to_string(), &mut values).map(|_| values.into())
            }
            _ => None,
        }
    }
}
