//! Durations: building them from amounts of units, and their arithmetic.
//!
//! A duration counts months, days and seconds apart. Only a fraction moves from one to the next,
//! at the average length of a month and at 24 hours a day.

use ballroom_storage::{Duration, Map, Value};

use super::{DAY, MILLISECOND, SECOND};
use crate::error::{Error, ErrorKind, Result};
use crate::query::functions::division_by_zero;
use crate::query::functions::{Types, argument_error, mismatch, number};

/// A twelfth of the Gregorian year, in nanoseconds.
const AVERAGE_MONTH: i128 = 2_629_746 * SECOND;

const MONTHS: usize = 0;
const DAYS: usize = 1;
const NANOS: usize = 2;

/// So many months, days or nanoseconds.
#[derive(Clone, Copy)]
pub struct Unit {
    measure: usize,
    size: i128,
}

impl Unit {
    pub const YEAR: Self = Self { measure: MONTHS, size: 12 };
    pub const MONTH: Self = Self { measure: MONTHS, size: 1 };
    pub const WEEK: Self = Self { measure: DAYS, size: 7 };
    pub const DAY: Self = Self { measure: DAYS, size: 1 };
    pub const HOUR: Self = Self { measure: NANOS, size: 3600 * SECOND };
    pub const MINUTE: Self = Self { measure: NANOS, size: 60 * SECOND };
    pub const SECOND: Self = Self { measure: NANOS, size: SECOND };
    pub const NANOSECOND: Self = Self { measure: NANOS, size: 1 };

    const BY_NAME: [(&str, Self); 11] = [
        ("years", Self::YEAR),
        ("quarters", Self { measure: MONTHS, size: 3 }),
        ("months", Self::MONTH),
        ("weeks", Self::WEEK),
        ("days", Self::DAY),
        ("hours", Self::HOUR),
        ("minutes", Self::MINUTE),
        ("seconds", Self::SECOND),
        ("milliseconds", Self { measure: NANOS, size: MILLISECOND }),
        ("microseconds", Self { measure: NANOS, size: 1000 }),
        ("nanoseconds", Self::NANOSECOND),
    ];
}

/// A duration being added up. Whole amounts stay exact, however large.
#[derive(Default)]
pub struct Tally {
    wholes: [i128; 3],
    fractions: [f64; 3],
    overflowed: bool,
}

impl Tally {
    pub fn add_whole(&mut self, unit: Unit, amount: i128) {
        let whole = &mut self.wholes[unit.measure];
        match amount.checked_mul(unit.size).and_then(|amount| whole.checked_add(amount)) {
            Some(sum) => *whole = sum,
            None => self.overflowed = true,
        }
    }

    pub fn add_float(&mut self, unit: Unit, amount: f64) {
        self.overflowed |= !amount.is_finite();
        self.add_whole(unit, amount as i128);
        self.fractions[unit.measure] += amount.fract() * unit.size as f64;
    }

    pub fn finish(self) -> Result<Duration> {
        const LARGEST: u128 = i64::MAX as u128 * DAY as u128;
        let [months, days, nanos] = self.wholes;
        if self.overflowed || self.wholes.iter().any(|whole| whole.unsigned_abs() > LARGEST) {
            return Err(too_long());
        }
        // Each measure keeps what is whole, toward zero, and hands the rest down in nanoseconds.
        let settle = |whole: i128, fraction: f64, handed: i128, size: i128| {
            let total =
                whole.saturating_mul(size).saturating_add(handed + nearest(fraction * size as f64));
            (total / size, total % size)
        };
        let (months, rest) = settle(months, self.fractions[MONTHS], 0, AVERAGE_MONTH);
        let (days, rest) = settle(days, self.fractions[DAYS], rest, DAY);
        duration(months, days, settle(nanos, self.fractions[NANOS], rest, 1).0)
    }
}

/// The nearest integer, a half going toward zero.
fn nearest(amount: f64) -> i128 {
    let rounded = if amount.fract().abs() == 0.5 { amount.trunc() } else { amount.round() };
    rounded as i128
}

pub fn duration(months: i128, days: i128, nanos: i128) -> Result<Duration> {
    let narrow = |amount: i128| i64::try_from(amount).map_err(|_| too_long());
    Ok(Duration {
        months: narrow(months)?,
        days: narrow(days)?,
        seconds: narrow(nanos.div_euclid(SECOND))?,
        nanos: nanos.rem_euclid(SECOND) as i32,
    })
}

fn too_long() -> Error {
    Error::new(ErrorKind::Arithmetic, "the duration overflows")
}

/// Null if any amount is.
pub fn from_map(map: &Map) -> Result<Option<Duration>> {
    let mut tally = Tally::default();
    for (key, amount) in map {
        let found = Unit::BY_NAME.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        let (_, unit) = found.ok_or_else(|| {
            argument_error(format!("a duration has no field `{key}`"))
                .suggesting(key, Unit::BY_NAME.map(|(name, _)| name))
        })?;
        match amount {
            Value::Null => return Ok(None),
            Value::Int(amount) => tally.add_whole(unit, (*amount).into()),
            Value::Float(amount) => tally.add_float(unit, *amount),
            _ => return Err(mismatch(format_args!("`{key}`"), Types::NUMBER, amount)),
        }
    }
    tally.finish().map(Some)
}

/// The part of a duration that is neither months nor days, in nanoseconds.
pub fn clock_nanos(duration: &Duration) -> i128 {
    i128::from(duration.seconds) * SECOND + i128::from(duration.nanos)
}

/// Its length with average months and days, by which durations are sorted.
pub fn typical_nanos(duration: &Duration) -> i128 {
    let calendar = i128::from(duration.months) * AVERAGE_MONTH + i128::from(duration.days) * DAY;
    calendar + clock_nanos(duration)
}

pub fn sum(a: &Duration, b: &Duration) -> Result<Duration> {
    let add = |a: i64, b: i64| i128::from(a) + i128::from(b);
    duration(add(a.months, b.months), add(a.days, b.days), clock_nanos(a) + clock_nanos(b))
}

pub fn negate(of: &Duration) -> Result<Duration> {
    duration(-i128::from(of.months), -i128::from(of.days), -clock_nanos(of))
}

pub fn multiply(duration: &Duration, factor: &Value) -> Result<Duration> {
    scale(duration, |tally, unit, amount| match factor {
        Value::Int(factor) => tally.add_whole(unit, amount * i128::from(*factor)),
        _ => tally.add_float(unit, amount as f64 * number(factor).unwrap_or(f64::NAN)),
    })
}

pub fn divide(duration: &Duration, divisor: &Value) -> Result<Duration> {
    let float = number(divisor).filter(|float| *float != 0.0).ok_or_else(division_by_zero)?;
    scale(duration, |tally, unit, amount| match divisor {
        Value::Int(divisor) => {
            tally.add_whole(unit, amount / i128::from(*divisor));
            tally.add_float(unit, (amount % i128::from(*divisor)) as f64 / float);
        }
        _ => tally.add_float(unit, amount as f64 / float),
    })
}

fn scale(duration: &Duration, add_scaled: impl Fn(&mut Tally, Unit, i128)) -> Result<Duration> {
    let mut tally = Tally::default();
    add_scaled(&mut tally, Unit::MONTH, duration.months.into());
    add_scaled(&mut tally, Unit::DAY, duration.days.into());
    add_scaled(&mut tally, Unit::SECOND, duration.seconds.into());
    add_scaled(&mut tally, Unit::NANOSECOND, duration.nanos.into());
    tally.finish()
}
