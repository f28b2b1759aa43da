//! Everything in the language that is a pure function of values: comparisons, operators, scalar
//! functions and aggregates. Nothing here reads the graph, and errors get their places from the
//! caller.
//!
//! A [`Value::Vector`] is a list of floats to all of it.

mod aggregate;
mod arithmetic;
mod compare;
mod convert;
mod definition;
mod limits;
mod lists;
mod math;
mod operators;
mod registry;
mod strings;
mod temporal;
mod types;

use ballroom_storage::Value;

pub(crate) use aggregate::{Accumulator, Aggregate};
pub(crate) use arithmetic::{float_arithmetic, integer_arithmetic};
pub(crate) use compare::{
    Comparison, Key, compare, compare_int_float, equals, equivalent, hash_value, order,
    order_floats,
};
pub(crate) use limits::{check_depth, list_from};
pub(crate) use lists::{items, items_or_itself, slice};
pub(crate) use operators::{binary, index, property, truth, unary};
pub(crate) use registry::Function;
pub(crate) use strings::with_regex;
pub(crate) use temporal::{parse_duration, parse_instant};
pub(crate) use types::Types;

use crate::error::{Error, ErrorKind};

fn type_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Type, message)
}

fn argument_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Argument, message)
}

fn overflow(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Arithmetic, format!("{what} overflows a 64-bit integer"))
}

fn division_by_zero() -> Error {
    Error::new(ErrorKind::Arithmetic, "division by zero")
}

/// Says that `what` must be one of `wanted`, which `found` is not.
fn mismatch(what: impl std::fmt::Display, wanted: Types, found: &Value) -> Error {
    type_error(format!("{what} must be {wanted}, not {}", Types::of(found)))
}

/// The value of an integer or a float.
fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}
