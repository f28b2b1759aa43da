//! Functions and operators on lists. A part of a vector is a vector still.

use std::borrow::Cow;

use ballroom_storage::Value;

use super::definition::{Arguments, Definition, define};
use super::limits::check_list_length;
use super::{Types as T, argument_error, equals, mismatch};
use crate::error::Result;

const SEQUENCE: T = T::STRING.or(T::LIST);

pub const FUNCTIONS: &[Definition] = &[
    define("size", &[SEQUENCE], T::INT, |a| Ok(Value::Int(size(&a[0]) as i64))),
    define("length", &[T::PATH], T::INT, |a| Ok(Value::Int(size(&a[0]) as i64))),
    define("isEmpty", &[SEQUENCE.or(T::MAP)], T::BOOL, |a| Ok((size(&a[0]) == 0).into())),
    define("head", &[T::LIST], T::ANY, |a| Ok(item(&a[0], 0))),
    define("last", &[T::LIST], T::ANY, |a| Ok(item(&a[0], -1))),
    define("tail", &[T::LIST], T::LIST, |a| slice(&a[0], &Value::Int(1), &Value::Int(i64::MAX))),
    define("reverse", &[SEQUENCE], SEQUENCE, |a| Ok(reverse(&a[0]))),
    // openCypher makes a wrong type here an argument error, raised when the call runs.
    define("range", &[T::ANY; 3], T::LIST, range).last_optional(),
];

/// The items of a list or a vector.
pub fn items(value: &Value) -> Option<Cow<'_, [Value]>> {
    match value {
        Value::List(items) => Some(Cow::Borrowed(items)),
        Value::Vector(numbers) => {
            Some(numbers.iter().map(|&number| Value::Float(number.into())).collect())
        }
        _ => None,
    }
}

/// The items of a value that, if it is no list, counts as a list of itself.
pub fn items_or_itself(value: &Value) -> Cow<'_, [Value]> {
    items(value).unwrap_or(Cow::Borrowed(std::slice::from_ref(value)))
}

fn size(value: &Value) -> usize {
    match value {
        Value::List(items) => items.len(),
        Value::Vector(numbers) => numbers.len(),
        Value::String(text) => text.chars().count(),
        Value::Map(map) => map.len(),
        Value::Path(path) => path.edges.len(),
        _ => 1,
    }
}

/// The item at a position, counted from the end if negative, or null if there is none.
pub fn item(list: &Value, position: i64) -> Value {
    let position = if position < 0 { position + size(list) as i64 } else { position };
    let found = usize::try_from(position).ok().and_then(|position| match list {
        Value::List(items) => items.get(position).cloned(),
        Value::Vector(numbers) => numbers.get(position).map(|&number| Value::Float(number.into())),
        _ => None,
    });
    found.unwrap_or_default()
}

/// `list[from..to]`. Bounds count from the end if negative, and may lie outside the list.
pub fn slice(list: &Value, from: &Value, to: &Value) -> Result<Value> {
    if list.is_null() || from.is_null() || to.is_null() {
        return Ok(Value::Null);
    }
    let length = size(list) as i64;
    let position = |bound: &Value| match *bound {
        Value::Int(bound) if bound < 0 => Ok((bound + length).max(0) as usize),
        Value::Int(bound) => Ok(bound.min(length) as usize),
        _ => Err(mismatch("a slice's bound", T::INT, bound)),
    };
    let from = position(from)?;
    let part = from..position(to)?.max(from);
    match list {
        Value::List(items) => Ok(Value::List(items[part].into())),
        Value::Vector(numbers) => Ok(Value::Vector(numbers[part].into())),
        Value::String(_) => {
            Err(mismatch("what is sliced", T::LIST, list).with_hint("use substring()"))
        }
        _ => Err(mismatch("what is sliced", T::LIST, list)),
    }
}

/// `wanted IN list`, where `None` is null.
pub fn contains(list: &Value, wanted: &Value) -> Result<Option<bool>> {
    if list.is_null() {
        return Ok(None);
    }
    let items = items(list).ok_or_else(|| mismatch("the right side of IN", T::LIST, list))?;
    let mut result = Some(false);
    for item in items.iter() {
        match equals(wanted, item) {
            Some(true) => return Ok(Some(true)),
            Some(false) => {}
            None => result = None,
        }
    }
    Ok(result)
}

/// `a + b`, where one that is no list counts as a list of itself.
pub fn concatenate(a: &Value, b: &Value) -> Result<Value> {
    let [a, b] = [a, b].map(items_or_itself);
    check_list_length(a.len() + b.len())?;
    Ok(Value::List(a.iter().chain(b.iter()).cloned().collect()))
}

fn reverse(value: &Value) -> Value {
    match value {
        Value::String(text) => text.chars().rev().collect::<String>().into(),
        Value::Vector(numbers) => Value::Vector(numbers.iter().rev().copied().collect()),
        _ => Value::List(items(value).unwrap_or_default().iter().rev().cloned().collect()),
    }
}

fn range(arguments: &Arguments) -> Result<Value> {
    let integer = |position| match arguments.get(position) {
        None => Ok(1),
        Some(Value::Int(int)) => Ok(i128::from(*int)),
        Some(other) => Err(argument_error(format!("range() takes integers, not {}", T::of(other)))),
    };
    let (start, end, step) = (integer(0)?, integer(1)?, integer(2)?);
    if step == 0 {
        return Err(argument_error("the step of range() cannot be 0"));
    }
    let is_empty = (end - start).signum() == -step.signum();
    let length = if is_empty { 0 } else { (end - start) / step + 1 };
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    check_list_length(length)?;
    Ok(Value::List((0..length).map(|n| Value::Int((start + n as i128 * step) as i64)).collect()))
}
