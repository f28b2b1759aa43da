//! The scalar functions: what each takes and gives, and how a call reaches it.
//!
//! Each family declares its functions in a table beside their code. [`Function::call`] handles
//! what they all share, so a body sees no null and no argument of an undeclared type.

use std::cell::Cell;
use std::fmt;

use ballroom_storage::Value;
use jiff::Timestamp;

use super::definition::{Arguments, Body, Definition, OnText};
use super::{Types, convert, lists, math, mismatch, strings, temporal};
use crate::error::{Error, ErrorKind, Result};

const FAMILIES: [&[Definition]; 5] = [
    convert::FUNCTIONS,
    lists::FUNCTIONS,
    math::FUNCTIONS,
    strings::FUNCTIONS,
    temporal::FUNCTIONS,
];

/// A scalar function.
#[derive(Clone, Copy)]
pub struct Function(&'static Definition, Clock);

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    Allowed,
    Refused,
}

impl Function {
    fn all() -> impl Iterator<Item = Self> {
        FAMILIES.into_iter().flatten().map(|definition| Self(definition, Clock::Allowed))
    }

    /// The function of that name, in any case.
    pub fn find(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name().eq_ignore_ascii_case(name))
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::all().map(Self::name)
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn check_arity(self, count: usize) -> Result<()> {
        let (least, most) = (self.0.required, self.0.parameters.len());
        let takes = match (least, most) {
            _ if (least..=most).contains(&count) => return Ok(()),
            (0, 0) => "no arguments".to_owned(),
            (1, 1) => "1 argument".to_owned(),
            _ if least == most => format!("{most} arguments"),
            _ => format!("{least} or {most} arguments"),
        };
        Err(Error::new(ErrorKind::Syntax, format!("{}() takes {takes}, not {count}", self.name())))
    }

    /// What the argument in that position may be, besides null.
    pub fn parameter(self, position: usize) -> Types {
        self.0.parameters.get(position).copied().unwrap_or(Types::NONE)
    }

    pub fn result(self) -> Types {
        self.0.result
    }

    /// Whether the same arguments always give the same value.
    ///
    /// One case shows only in the value: `datetime({timezone: ...})` and its kin tell the time. So
    /// whoever keeps a result must also use [`Self::without_clock`].
    pub fn is_deterministic(self, argument_count: usize) -> bool {
        argument_count >= self.0.deterministic_from
    }

    /// Whether a map of only a time zone makes it tell the time.
    pub fn has_clock(self) -> bool {
        self.0.deterministic_from == 1
    }

    /// The same function, for a subgraph's definition: a call that reads the clock fails.
    pub fn without_clock(self) -> Self {
        Self(self.0, Clock::Refused)
    }

    /// Its body, if it makes a float of one number.
    pub fn on_reals(self) -> Option<fn(f64) -> f64> {
        if let Body::Real(body) = self.0.body { Some(body) } else { None }
    }

    /// Its body, if it makes a string of a string and of these further arguments.
    pub fn on_texts(self, others: &[Value]) -> Option<OnText> {
        let Body::Text(body) = self.0.body else { return None };
        others.iter().zip(1..).all(|(value, at)| self.parameter(at).has(value)).then_some(body)
    }

    /// The result, which is null if any argument is. `now` reads the statement's clock.
    pub fn call(self, values: &[Value], now: &dyn Fn() -> Timestamp) -> Result<Value> {
        self.check_arity(values.len())?;
        if values.iter().any(Value::is_null) {
            return Ok(Value::Null);
        }
        for (position, (value, &wanted)) in values.iter().zip(self.0.parameters).enumerate() {
            if !wanted.has(value) {
                return Err(match values.len() {
                    1 => mismatch(format_args!("the argument of {self:?}"), wanted, value),
                    _ => mismatch(
                        format_args!("argument {} of {self:?}", position + 1),
                        wanted,
                        value,
                    ),
                });
            }
        }
        if self.1 == Clock::Allowed {
            return self.0.body.run(&Arguments { values, now });
        }
        let was_read = Cell::new(false);
        let now = &|| {
            was_read.set(true);
            now()
        };
        let result = self.0.body.run(&Arguments { values, now })?;
        let message = "a subgraph's definition cannot use the clock";
        if was_read.get() { Err(Error::new(ErrorKind::Semantic, message)) } else { Ok(result) }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}()", self.name())
    }
}

#[cfg(test)]
mod tests {
    use ballroom_grammar::ast::BinaryOp;
    use ballroom_storage::Duration;
    use jiff::{civil, tz::TimeZone};

    use super::*;
    use crate::query::functions::{Aggregate, binary, slice};

    fn extreme_values() -> Vec<Value> {
        let mut values = vec![Value::Null, true.into(), vec![0.5f32].into()];
        values.extend([0, -1, 3, i64::MAX, i64::MIN].map(Value::Int));
        values.extend([0.0, 1.5, 1e300, f64::NAN, f64::NEG_INFINITY].map(Value::Float));
        values.extend(["", "é-ü", "week", "millennium", "weekYear", "P", "-9999"].map(Value::from));
        values.extend([civil::Date::MIN, civil::Date::MAX].map(Value::Date));
        values.extend([civil::DateTime::MIN, civil::DateTime::MAX].map(Value::LocalDateTime));
        values.push(Value::LocalTime(civil::Time::MAX));
        for instant in [Timestamp::MIN, Timestamp::MAX] {
            values.push(instant.to_zoned_datetime(TimeZone::UTC).into());
        }
        for size in [i64::MIN, i64::MAX, 1] {
            values.push(Duration { months: size, days: size, seconds: size, nanos: 1 }.into());
            values.push(Duration { seconds: size, ..Duration::default() }.into());
            for key in ["year", "week", "quarter", "hour", "days", "epochSeconds", "nanosecond"] {
                values.push(crate::params! { key => size }.into());
            }
        }
        values.extend([Value::List([].into()), vec![Value::Null, "a".into()].into()]);
        values
    }

    fn check_calls(function: Function, arguments: &mut Vec<Value>, values: &[Value]) {
        if let Ok(result) = function.call(arguments, &|| Timestamp::UNIX_EPOCH) {
            assert!(result.is_null() || function.result().has(&result), "{function:?}: {result}");
        }
        let wanted = function.parameter(arguments.len());
        for value in values.iter().filter(|value| wanted.has(value)) {
            arguments.push(value.clone());
            check_calls(function, arguments, values);
            arguments.pop();
        }
    }

    #[test]
    fn the_manual_names_every_function() {
        let manual = include_str!("../../../docs/functions.md");
        for name in Function::names().chain(Aggregate::names()) {
            // Clocks and truncation are described once, for dates.
            let for_dates =
                name.split_once('.').map_or(name.into(), |(_, end)| format!("date.{end}"));
            let mentions = |name: &str| manual.contains(&format!("`{name}("));
            assert!(mentions(name) || mentions(&for_dates), "{name}");
        }
    }

    #[test]
    fn extreme_arguments_give_the_declared_type_or_an_error() {
        let values = extreme_values();
        Function::all().for_each(|function| check_calls(function, &mut Vec::new(), &values));
    }

    #[test]
    fn extreme_operands_give_a_value_or_an_error_of_the_users_making() {
        use BinaryOp::{Add, Divide, In, Less, Matches, Modulo, Multiply, Power, Subtract};
        let values = extreme_values();
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            let results = [Add, Subtract, Multiply, Divide, Modulo, Power, In, Less, Matches]
                .map(|op| binary(op, a, b));
            for result in results.into_iter().chain([slice(&vec![0.5f32].into(), a, b)]) {
                assert_ne!(result.err().map(|error| error.kind()), Some(ErrorKind::Internal));
            }
        }
    }
}
