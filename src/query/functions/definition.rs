//! How a family of scalar functions declares each of them.

use std::ops::Index;

use ballroom_storage::Value;
use jiff::Timestamp;

use super::{Types, number};
use crate::error::Result;

type Body = fn(&Arguments) -> Result<Value>;

pub struct Definition {
    pub name: &'static str,
    pub parameters: &'static [Types],
    pub required: usize,
    pub result: Types,
    /// A call with fewer arguments than this reads the clock or draws a random number.
    pub deterministic_from: usize,
    pub body: Body,
}

pub const fn define(
    name: &'static str,
    parameters: &'static [Types],
    result: Types,
    body: Body,
) -> Definition {
    Definition { name, parameters, required: parameters.len(), result, deterministic_from: 0, body }
}

impl Definition {
    /// The last parameter may be left out.
    pub const fn last_optional(self) -> Self {
        Self { required: self.required - 1, ..self }
    }

    /// The same arguments may give another value next time.
    pub const fn volatile(self) -> Self {
        Self { deterministic_from: usize::MAX, ..self }
    }

    /// Without its one argument it tells the time.
    pub const fn or_now(self) -> Self {
        Self { required: 0, deterministic_from: 1, ..self }
    }
}

/// The arguments of a call, which have their declared types, and the statement's clock.
pub struct Arguments<'a> {
    pub values: &'a [Value],
    pub now: &'a dyn Fn() -> Timestamp,
}

impl Arguments<'_> {
    pub fn get(&self, position: usize) -> Option<&Value> {
        self.values.get(position)
    }

    pub fn text(&self, position: usize) -> &str {
        match &self[position] {
            Value::String(text) => text,
            _ => unreachable!("the parameter is declared as a string"),
        }
    }

    pub fn int(&self, position: usize) -> i64 {
        match self[position] {
            Value::Int(int) => int,
            _ => unreachable!("the parameter is declared as an integer"),
        }
    }

    pub fn float(&self, position: usize) -> f64 {
        number(&self[position]).expect("the parameter is declared as a number")
    }
}

impl Index<usize> for Arguments<'_> {
    type Output = Value;

    fn index(&self, position: usize) -> &Value {
        &self.values[position]
    }
}
