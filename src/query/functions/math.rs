//! Functions on numbers and vectors.

use std::borrow::Cow;
use std::f64::consts;

use ballroom_storage::Value;

use super::arithmetic::negate;
use super::definition::{Arguments, Definition, define, real};
use super::{Types as T, argument_error, items, mismatch, number};
use crate::error::Result;

pub const FUNCTIONS: &[Definition] = &[
    define("abs", &[T::NUMBER], T::NUMBER, |a| {
        if a.float(0).is_sign_negative() { negate(&a[0]) } else { Ok(a[0].clone()) }
    }),
    define("sign", &[T::NUMBER], T::INT, |a| {
        Ok(Value::Int(a.float(0).partial_cmp(&0.0).map_or(0, |ordering| ordering as i64)))
    }),
    define("round", &[T::NUMBER, T::INT], T::FLOAT, |a| {
        Ok(round(a.float(0), a.get(1).map_or(0, |_| a.int(1))).into())
    })
    .last_optional(),
    real("ceil", f64::ceil),
    real("floor", f64::floor),
    real("sqrt", f64::sqrt),
    real("exp", f64::exp),
    real("log", f64::ln),
    real("log10", f64::log10),
    real("sin", f64::sin),
    real("cos", f64::cos),
    real("tan", f64::tan),
    real("cot", |x: f64| x.tan().recip()),
    real("asin", f64::asin),
    real("acos", f64::acos),
    real("atan", f64::atan),
    real("haversin", |x: f64| (1.0 - x.cos()) / 2.0),
    real("degrees", f64::to_degrees),
    real("radians", f64::to_radians),
    define("atan2", &[T::NUMBER; 2], T::FLOAT, |a| Ok(a.float(0).atan2(a.float(1)).into())),
    define("isNaN", &[T::NUMBER], T::BOOL, |a| Ok(a.float(0).is_nan().into())),
    define("e", &[], T::FLOAT, |_| Ok(consts::E.into())),
    define("pi", &[], T::FLOAT, |_| Ok(consts::PI.into())),
    define("rand", &[], T::FLOAT, |_| Ok(rand::random::<f64>().into())).volatile(),
    define("cosine", &[T::LIST; 2], T::FLOAT, cosine),
];

/// A tie goes up when rounding to a whole number, and otherwise away from zero.
fn round(x: f64, places: i64) -> f64 {
    if places == 0 {
        return if x - x.floor() >= 0.5 { x.floor() + 1.0 } else { x.floor() };
    }
    // Moving the point in the text rounds 1.005 as it was written, not as its nearest float.
    let shift = |x: f64, places: i64| format!("{x}e{places}").parse().unwrap_or(f64::NAN);
    let places = places.clamp(-400, 400);
    let shifted: f64 = shift(x, places);
    if shifted.abs() < 2f64.powi(52) { shift(shifted.round(), -places) } else { x }
}

fn cosine(arguments: &Arguments) -> Result<Value> {
    match (&arguments[0], &arguments[1]) {
        (Value::Vector(a), Value::Vector(b)) => cosine_of(a, b),
        (Value::Vector(a), b) => cosine_of(a, &floats(b)?),
        (a, Value::Vector(b)) => cosine_of(&floats(a)?, b),
        (a, b) => cosine_of(&floats(a)?, &floats(b)?),
    }
}

fn floats(list: &Value) -> Result<Vec<f64>> {
    let float = |item| number(item).ok_or_else(|| mismatch("a vector's item", T::NUMBER, item));
    let items: Cow<[Value]> = items(list).unwrap_or_default();
    items.iter().map(float).collect()
}

/// Null if either vector is zero, and so has no direction.
fn cosine_of(a: &[impl Into<f64> + Copy], b: &[impl Into<f64> + Copy]) -> Result<Value> {
    if a.len() != b.len() {
        let lengths = format!("{} and {}", a.len(), b.len());
        return Err(argument_error(format!("cosine() needs vectors of one length, not {lengths}")));
    }
    let (mut product, mut a_squared, mut b_squared) = (0.0, 0.0, 0.0);
    for (&a, &b) in a.iter().zip(b) {
        let (a, b): (f64, f64) = (a.into(), b.into());
        product += a * b;
        a_squared += a * a;
        b_squared += b * b;
    }
    let norms = f64::sqrt(a_squared * b_squared);
    Ok((norms != 0.0).then(|| (product / norms).clamp(-1.0, 1.0)).into())
}
