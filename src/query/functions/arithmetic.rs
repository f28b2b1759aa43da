//! `+`, `-`, `*`, `/`, `%` and `^`. Integers never wrap; floats follow IEEE 754.

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::Value;

use super::{
    Types, convert, division_by_zero, limits, lists, mismatch, number, overflow, temporal,
    type_error,
};
use crate::error::{Error, Result};

/// One of `+ - * / %` on integers. Division rounds toward zero.
#[inline]
pub fn integer_arithmetic(op: BinaryOp, a: i64, b: i64) -> Result<i64> {
    let result = match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Subtract => a.checked_sub(b),
        BinaryOp::Multiply => a.checked_mul(b),
        BinaryOp::Divide => a.checked_div(b),
        _ => (b != 0).then(|| a.wrapping_rem(b)),
    };
    result.ok_or_else(|| integer_failure(op, a, b))
}

#[cold]
fn integer_failure(op: BinaryOp, a: i64, b: i64) -> Error {
    if b == 0 { division_by_zero() } else { overflow(format_args!("{a} {op} {b}")) }
}

/// One of `+ - * / % ^` on floats.
#[inline]
pub fn float_arithmetic(op: BinaryOp, a: f64, b: f64) -> f64 {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Modulo => a % b,
        _ => a.powf(b),
    }
}

pub fn arithmetic(op: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
    use BinaryOp::{Add, Divide, Multiply, Power, Subtract};
    if let (Value::Int(a), Value::Int(b)) = (a, b)
        && op != Power
    {
        return integer_arithmetic(op, *a, *b).map(Value::Int);
    }
    if let (Some(a), Some(b)) = (number(a), number(b)) {
        return Ok(Value::Float(float_arithmetic(op, a, b)));
    }
    let joins_text = |other| (Types::STRING | Types::NUMBER).has(other);
    match (op, a, b) {
        (_, Value::Null, _) | (_, _, Value::Null) => Ok(Value::Null),
        (Add, ..) if Types::LIST.has(a) || Types::LIST.has(b) => lists::concatenate(a, b),
        (Add, ..) if joins_text(a) && joins_text(b) => {
            let (a, b) = (convert::text(a), convert::text(b));
            limits::check_string_length(a.len() + b.len())?;
            Ok([a, b].concat().into())
        }
        (Add, other, Value::Duration(duration)) | (Add, Value::Duration(duration), other)
            if Types::TEMPORAL.has(other) =>
        {
            temporal::add(other, duration)
        }
        (Subtract, _, Value::Duration(duration)) if Types::TEMPORAL.has(a) => {
            temporal::add(a, &temporal::negate(duration)?)
        }
        (Multiply, other, Value::Duration(duration))
        | (Multiply, Value::Duration(duration), other)
            if Types::NUMBER.has(other) =>
        {
            temporal::multiply(duration, other).map(Value::from)
        }
        (Divide, Value::Duration(duration), _) if Types::NUMBER.has(b) => {
            temporal::divide(duration, b).map(Value::from)
        }
        _ => Err(unsuited(op, a, b)),
    }
}

fn unsuited(op: BinaryOp, a: &Value, b: &Value) -> Error {
    let (left, right) = (Types::of(a), Types::of(b));
    let error = type_error(format!("`{op}` cannot be applied to {left} and {right}"));
    match op {
        BinaryOp::Subtract if Types::INSTANT.has(a) && Types::INSTANT.has(b) => {
            error.with_hint("use duration.between(start, end)")
        }
        BinaryOp::Add if (left | right).intersects(Types::STRING) => {
            error.with_hint("convert it with toString()")
        }
        BinaryOp::Add | BinaryOp::Subtract if Types::INSTANT.has(a) && Types::NUMBER.has(b) => {
            error.with_hint("give the number a unit, as in duration({days: 1})")
        }
        _ => error,
    }
}

pub fn negate(value: &Value) -> Result<Value> {
    match value {
        Value::Null => Ok(Value::Null),
        Value::Int(int) => {
            int.checked_neg().map(Value::Int).ok_or_else(|| overflow(format_args!("-({int})")))
        }
        Value::Float(float) => Ok(Value::Float(-float)),
        Value::Duration(duration) => temporal::negate(duration).map(Value::from),
        _ => Err(mismatch("the operand of a sign", Types::NUMBER | Types::DURATION, value)),
    }
}
