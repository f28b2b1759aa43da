//! How a family of scalar functions declares each of them.

use std::borrow::Cow;
use std::ops::Index;

use ballroom_storage::Value;
use jiff::Timestamp;

use super::{Types, number};
use crate::error::Result;

/// Takes the first argument, and the others.
pub type OnText = for<'t> fn(&'t str, &[Value]) -> Result<Cow<'t, str>>;

/// The last two forms can also run over a column, without making a value for each row.
#[derive(Clone, Copy)]
pub enum Body {
    Values(fn(&Arguments) -> Result<Value>),
    Real(fn(f64) -> f64),
    Text(OnText),
}

impl Body {
    pub fn run(self, arguments: &Arguments) -> Result<Value> {
        match self {
            Self::Values(body) => body(arguments),
            Self::Real(body) => Ok(body(arguments.float(0)).into()),
            Self::Text(body) => Ok((&*body(arguments.text(0), &arguments.values[1..])?).into()),
        }
    }
}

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
    body: fn(&Arguments) -> Result<Value>,
) -> Definition {
    Definition::new(name, parameters, result, Body::Values(body))
}

/// A function from one number to a float.
pub const fn real(name: &'static str, body: fn(f64) -> f64) -> Definition {
    Definition::new(name, &[Types::NUMBER], Types::FLOAT, Body::Real(body))
}

/// A function from a string, and perhaps more, to a string.
pub const fn textual(name: &'static str, parameters: &'static [Types], body: OnText) -> Definition {
    Definition::new(name, parameters, Types::STRING, Body::Text(body))
}

impl Definition {
    const fn new(
        name: &'static str,
        parameters: &'static [Types],
        result: Types,
        body: Body,
    ) -> Self {
        Self { name, parameters, required: parameters.len(), result, deterministic_from: 0, body }
    }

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

pub fn string(argument: &Value) -> &str {
    let Value::String(text) = argument else {
        unreachable!("the parameter is declared as a string")
    };
    text
}

pub fn int(argument: &Value) -> i64 {
    let Value::Int(int) = argument else { unreachable!("the parameter is declared as an integer") };
    *int
}

impl Arguments<'_> {
    pub fn get(&self, position: usize) -> Option<&Value> {
        self.values.get(position)
    }

    pub fn text(&self, position: usize) -> &str {
        string(&self[position])
    }

    pub fn int(&self, position: usize) -> i64 {
        int(&self[position])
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
