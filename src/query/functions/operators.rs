//! The operators, on values of any type.

use std::cmp::Ordering;

use ballroom_grammar::ast::{BinaryOp, UnaryOp};
use ballroom_storage::Value;

use super::arithmetic::{arithmetic, negate};
use super::{Comparison, Types, compare, equals, lists, mismatch, strings, temporal, type_error};
use crate::error::Result;

/// A predicate's value, where `None` is null.
#[inline]
pub fn truth(value: &Value) -> Result<Option<bool>> {
    match value {
        Value::Bool(flag) => Ok(Some(*flag)),
        Value::Null => Ok(None),
        _ => Err(mismatch("a condition", Types::BOOL, value)),
    }
}

pub fn unary(op: UnaryOp, value: &Value) -> Result<Value> {
    match op {
        UnaryOp::Not => Ok(truth(value)?.map(|flag| !flag).into()),
        UnaryOp::IsNull => Ok(value.is_null().into()),
        UnaryOp::IsNotNull => Ok((!value.is_null()).into()),
        UnaryOp::Plus if (Types::NUMBER | Types::DURATION).has(value) => Ok(value.clone()),
        // All that is left of `+` is null or an error, as it is for `-`.
        UnaryOp::Negate | UnaryOp::Plus => negate(value),
    }
}

pub fn binary(op: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
    let ordered = |test: fn(Ordering) -> bool| match compare(a, b) {
        Comparison::Ordered(ordering) => Some(test(ordering)),
        Comparison::Unordered => Some(false),
        Comparison::Unknown => None,
    };
    let texts = match (a, b) {
        (Value::String(a), Value::String(b)) => Some((&**a, &**b)),
        _ => None,
    };
    let holds = match op {
        BinaryOp::And => connect(truth(a)?, truth(b)?, false),
        BinaryOp::Or => connect(truth(a)?, truth(b)?, true),
        BinaryOp::Xor => truth(a)?.zip(truth(b)?).map(|(a, b)| a != b),
        BinaryOp::Equal => equals(a, b),
        BinaryOp::NotEqual => equals(a, b).map(|equal| !equal),
        BinaryOp::Less => ordered(Ordering::is_lt),
        BinaryOp::LessOrEqual => ordered(Ordering::is_le),
        BinaryOp::Greater => ordered(Ordering::is_gt),
        BinaryOp::GreaterOrEqual => ordered(Ordering::is_ge),
        BinaryOp::In => lists::contains(b, a)?,
        BinaryOp::StartsWith => texts.map(|(text, part)| text.starts_with(part)),
        BinaryOp::EndsWith => texts.map(|(text, part)| text.ends_with(part)),
        BinaryOp::Contains => texts.map(|(text, part)| text.contains(part)),
        BinaryOp::Matches => texts
            .map(|(text, pattern)| strings::with_regex(pattern, |it| it.is_match(text)))
            .transpose()?,
        BinaryOp::Add
        | BinaryOp::Subtract
        | BinaryOp::Multiply
        | BinaryOp::Divide
        | BinaryOp::Modulo
        | BinaryOp::Power => return arithmetic(op, a, b),
    };
    Ok(holds.into())
}

/// `AND` or `OR`: the `decisive` value wins even over null.
fn connect(a: Option<bool>, b: Option<bool>, decisive: bool) -> Option<bool> {
    if a == Some(decisive) || b == Some(decisive) { Some(decisive) } else { a.and(b) }
}

/// `subject.key` for anything but a node or an edge.
pub fn property(subject: &Value, key: &str) -> Result<Value> {
    match subject {
        Value::Null => Ok(Value::Null),
        Value::Map(map) => Ok(map.get(key).cloned().unwrap_or_default()),
        _ if Types::TEMPORAL.has(subject) => temporal::component(subject, key),
        _ => Err(type_error(format!("{} has no property `{key}`", Types::of(subject)))),
    }
}

/// `subject[index]` for anything but a node or an edge.
pub fn index(subject: &Value, index: &Value) -> Result<Value> {
    match (subject, index) {
        (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
        (Value::List(_) | Value::Vector(_), Value::Int(position)) => {
            Ok(lists::item(subject, *position))
        }
        (Value::List(_) | Value::Vector(_), _) => {
            Err(mismatch("a list's index", Types::INT, index))
        }
        (Value::Map(_), Value::String(key)) => property(subject, key),
        (Value::Map(_), _) => Err(mismatch("a map's key", Types::STRING, index)),
        _ => Err(mismatch("what is indexed", Types::LIST | Types::MAP, subject)),
    }
}
