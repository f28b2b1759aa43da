//! The four ways in which the language relates two values.
//!
//! | | Used by | null | NaN | Different types |
//! |---|---|---|---|---|
//! | [`equals`] | `=`, `IN` | unknown | equals nothing | unequal |
//! | [`compare`] | `<`, `>=` | unknown | neither less nor more | unknown |
//! | [`order`] | `ORDER BY`, `min` | last | after all numbers | a fixed order |
//! | [`equivalent`] | `DISTINCT`, grouping | itself | itself | distinct |
//!
//! Integers and floats are one type to all four, and are compared exactly.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use ballroom_storage::{Duration, EdgeId, NodeId, OffsetTime, Path, Value};
use jiff::{SignedDuration, ZonedDateTime, civil};

use super::lists::items;
use super::temporal;

/// What `<` and its kin find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Ordered(Ordering),
    /// A NaN met a number: every such test is false.
    Unordered,
    /// Every such test is null.
    Unknown,
}

/// `a = b`, where `None` is null.
pub fn equals(a: &Value, b: &Value) -> Option<bool> {
    match (a, b) {
        (Value::Null, _) | (_, Value::Null) => None,
        (Value::Int(a), Value::Int(b)) => Some(a == b),
        (Value::String(a), Value::String(b)) => Some(a == b),
        (Value::Float(number), _) if number.is_nan() => Some(false),
        (Value::Vector(a), Value::Vector(b)) => Some(a == b),
        (Value::Map(a), Value::Map(b)) if a.keys().eq(b.keys()) => {
            all_equal(a.values().zip(b.values()))
        }
        (Value::Map(_), _) => Some(false),
        (Value::List(_) | Value::Vector(_), _) => match (items(a), items(b)) {
            (Some(a), Some(b)) if a.len() == b.len() => all_equal(a.iter().zip(b.iter())),
            _ => Some(false),
        },
        _ => Some(equivalent(a, b)),
    }
}

fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<bool> {
    let mut result = Some(true);
    for (a, b) in pairs {
        match equals(a, b) {
            Some(true) => {}
            Some(false) => return Some(false),
            None => result = None,
        }
    }
    result
}

pub fn compare(a: &Value, b: &Value) -> Comparison {
    let numbers =
        |found: Option<Ordering>| found.map_or(Comparison::Unordered, Comparison::Ordered);
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Comparison::Ordered(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => numbers(a.partial_cmp(b)),
        (Value::Int(a), Value::Float(b)) => numbers(compare_int_float(*a, *b)),
        (Value::Float(a), Value::Int(b)) => {
            numbers(compare_int_float(*b, *a).map(Ordering::reverse))
        }
        (Value::Bool(_), Value::Bool(_))
        | (Value::String(_), Value::String(_))
        | (Value::Date(_), Value::Date(_))
        | (Value::LocalTime(_), Value::LocalTime(_))
        | (Value::Time(_), Value::Time(_))
        | (Value::LocalDateTime(_), Value::LocalDateTime(_))
        | (Value::DateTime(_), Value::DateTime(_)) => Comparison::Ordered(order(a, b)),
        (Value::LocalDateTime(end), Value::DateTime(_))
        | (Value::DateTime(_), Value::LocalDateTime(end))
            if super::temporal::is_past_zones(*end) =>
        {
            Comparison::Ordered(order(a, b))
        }
        _ => match (items(a), items(b)) {
            (Some(a), Some(b)) => std::iter::zip(&*a, &*b)
                .map(|(a, b)| compare(a, b))
                .find(|found| *found != Comparison::Ordered(Ordering::Equal))
                .unwrap_or(Comparison::Ordered(a.len().cmp(&b.len()))),
            _ => Comparison::Unknown,
        },
    }
}

/// Exact, where converting either to the other's type would round. `None` for a NaN.
#[inline]
pub fn compare_int_float(int: i64, float: f64) -> Option<Ordering> {
    // Rounding keeps order, so only a tie needs a closer look, and then the float is whole.
    let rough = (int as f64).partial_cmp(&float)?;
    Some(rough.then_with(|| i128::from(int).cmp(&(float as i128))))
}

/// [`order`] for two floats.
#[inline]
pub fn order_floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

/// The ascending order of `ORDER BY`, which is total.
pub fn order(a: &Value, b: &Value) -> Ordering {
    let int_float = |int, float| compare_int_float(int, float).unwrap_or(Ordering::Less);
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => order_floats(*a, *b),
        (Value::Int(a), Value::Float(b)) => int_float(*a, *b),
        (Value::Float(a), Value::Int(b)) => int_float(*b, *a).reverse(),
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Node(a), Value::Node(b)) => a.cmp(b),
        (Value::Edge(a), Value::Edge(b)) => a.cmp(b),
        (Value::Date(a), Value::Date(b)) => a.cmp(b),
        (Value::LocalTime(a), Value::LocalTime(b)) => a.cmp(b),
        (Value::LocalDateTime(a), Value::LocalDateTime(b)) => a.cmp(b),
        (Value::Time(a), Value::Time(b)) => time_key(a).cmp(&time_key(b)),
        (Value::DateTime(a), Value::DateTime(b)) => datetime_key(a).cmp(&datetime_key(b)),
        (Value::Duration(a), Value::Duration(b)) => duration_key(a).cmp(&duration_key(b)),
        (Value::Path(a), Value::Path(b)) => path_key(a).cmp(path_key(b)),
        (Value::Map(a), Value::Map(b)) => (a.len().cmp(&b.len()))
            .then_with(|| a.keys().cmp(b.keys()))
            .then_with(|| first_difference(a.values().zip(b.values()))),
        _ => rank(a).cmp(&rank(b)).then_with(|| match (items(a), items(b)) {
            (Some(a), Some(b)) => {
                first_difference(a.iter().zip(b.iter())).then(a.len().cmp(&b.len()))
            }
            _ => Ordering::Equal,
        }),
    }
}

fn first_difference<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Ordering {
    pairs.map(|(a, b)| order(a, b)).find(|found| found.is_ne()).unwrap_or(Ordering::Equal)
}

fn rank(value: &Value) -> u8 {
    match value {
        Value::Map(_) => 0,
        Value::Node(_) => 1,
        Value::Edge(_) => 2,
        Value::List(_) | Value::Vector(_) => 3,
        Value::Path(_) => 4,
        Value::DateTime(_) => 5,
        Value::LocalDateTime(_) => 6,
        Value::Date(_) => 7,
        Value::Time(_) => 8,
        Value::LocalTime(_) => 9,
        Value::Duration(_) => 10,
        Value::String(_) => 11,
        Value::Bool(_) => 12,
        Value::Int(_) | Value::Float(_) => 13,
        Value::Null => 14,
    }
}

/// One instant in two zones is two values, ordered from west to east.
fn time_key(time: &OffsetTime) -> (SignedDuration, SignedDuration) {
    let offset = SignedDuration::from_secs(time.offset.seconds().into());
    (time.time.duration_since(civil::Time::midnight()) - offset, offset)
}

fn datetime_key(time: &ZonedDateTime) -> (jiff::Timestamp, i32, Option<&str>) {
    (time.timestamp(), time.offset().seconds(), temporal::zone_name(time.time_zone()))
}

fn duration_key(duration: &Duration) -> (i128, i64, i64) {
    (temporal::typical_nanos(duration), duration.months, duration.days)
}

fn path_key(path: &Path) -> impl Iterator<Item = (NodeId, Option<EdgeId>)> {
    path.nodes.iter().enumerate().map(|(step, node)| (*node, path.edges.get(step).copied()))
}

/// Whether `DISTINCT` and grouping take two values for one.
pub fn equivalent(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a == b,
        _ => order(a, b).is_eq(),
    }
}

/// Equivalent values hash alike.
pub fn hash_value(value: &Value, state: &mut impl Hasher) {
    match value {
        Value::Null => state.write_u8(2),
        Value::Bool(flag) => flag.hash(state),
        Value::Int(number) => number.hash(state),
        Value::Float(number) => hash_float(*number, state),
        Value::String(text) => text.hash(state),
        Value::Date(date) => date.hash(state),
        Value::LocalTime(time) => time.hash(state),
        Value::Time(time) => time.hash(state),
        Value::LocalDateTime(time) => time.hash(state),
        Value::DateTime(time) => time.timestamp().hash(state),
        Value::Duration(duration) => duration.hash(state),
        Value::Node(node) => node.hash(state),
        Value::Edge(edge) => edge.hash(state),
        Value::Path(path) => path.hash(state),
        Value::List(items) => {
            items.len().hash(state);
            items.iter().for_each(|item| hash_value(item, state));
        }
        Value::Vector(numbers) => {
            numbers.len().hash(state);
            numbers.iter().for_each(|&number| hash_float(number.into(), state));
        }
        Value::Map(map) => {
            for (key, value) in map.iter() {
                key.hash(state);
                hash_value(value, state);
            }
        }
    }
}

fn hash_float(number: f64, state: &mut impl Hasher) {
    match compare_int_float(number as i64, number) {
        Some(Ordering::Equal) => (number as i64).hash(state),
        Some(_) => number.to_bits().hash(state),
        None => f64::NAN.to_bits().hash(state),
    }
}

/// A value as the key of a hash table, equal to those that are [`equivalent`].
#[derive(Clone, Debug)]
pub struct Key(pub Value);

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        equivalent(&self.0, &other.0)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_value(&self.0, state);
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, RandomState};

    use super::*;

    fn awkward_values() -> Vec<Value> {
        let ints = [0, 1, -1, 1 << 53, (1 << 53) + 1, i64::MAX, i64::MIN].map(Value::Int);
        let floats = [0.0, -0.0, 1.0, 0.5, 2f64.powi(53), 2f64.powi(63), -(2f64.powi(63))];
        let specials = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        let mut values = vec![Value::Null, true.into(), "1".into(), Duration::default().into()];
        values.extend(ints);
        values.extend(floats.into_iter().chain(specials).map(Value::Float));
        for value in values.clone() {
            values.push(crate::params! { "k" => value.clone() }.into());
            values.push(vec![value].into());
        }
        values.extend([0.5, 1.0, f32::NAN].map(|number| Value::from(vec![number])));
        values
    }

    #[test]
    fn the_order_is_total_and_the_other_relations_agree_with_it() {
        let (values, hasher) = (awkward_values(), RandomState::new());
        let hash = |value: &Value| hasher.hash_one(Key(value.clone()));
        for a in &values {
            for b in &values {
                let found = order(a, b);
                assert_eq!(found, order(b, a).reverse(), "{a} and {b}");
                assert_eq!(equals(a, b), equals(b, a), "{a} and {b}");
                assert!(found.is_ne() || hash(a) == hash(b), "{a} and {b}");
                assert!(found.is_eq() || equals(a, b) != Some(true), "{a} and {b}");
                if let Comparison::Ordered(compared) = compare(a, b) {
                    assert_eq!(compared, found, "{a} and {b}");
                }
                for c in values.iter().filter(|c| order(b, c) == found) {
                    assert_eq!(order(a, c), found, "{a}, {b} and {c}");
                }
            }
        }
    }
}
