//! Dates, times and durations.
//!
//! The five kinds of instant differ only in which of a date, a time of day and a zone they have.
//! So every operation takes a value apart into [`Parts`], works on those, and builds the
//! [`Kind`] that was asked for. UTC stands in wherever a zone is needed and none is given.

mod calendar;
mod civil;
mod components;
mod duration;
mod fields;
mod parse;
mod parts;
mod truncate;

use ballroom_storage::Value;
use jiff::Timestamp;

pub use self::calendar::add;
use self::calendar::{Measure, between};
pub use self::components::component;
pub use self::duration::{divide, multiply, negate, sum, typical_nanos};
use self::fields::Fields;
pub use self::parse::duration as parse_duration;
use self::parts::{Kind, Parts};
pub use self::parts::{is_past_zones, zone_name};
use self::truncate::truncate;
use super::definition::{Arguments, Definition, define};
use super::{Types as T, argument_error, type_error};
use crate::error::{Error, Result};

const ZONE: T = T::STRING.or(T::MAP);
/// Numbers are let in only to be told which conversion they need.
const SOURCE: T = ZONE.or(T::INSTANT).or(T::NUMBER);

/// The constructor, the clocks and the truncation of each kind of instant, then other functions.
macro_rules! functions {
    ($($name:literal: $kind:expr, $result:expr;)* and $($other:expr,)*) => {&[
        $(
            define($name, &[SOURCE], $result, |a| construct($kind, a)).or_now(),
            define(concat!($name, ".statement"), &[ZONE], $result, |a| clock($kind, a, (a.now)()))
                .last_optional()
                .volatile(),
            define(concat!($name, ".transaction"), &[ZONE], $result, |a| clock($kind, a, (a.now)()))
                .last_optional()
                .volatile(),
            define(concat!($name, ".realtime"), &[ZONE], $result, |a| clock($kind, a, Timestamp::now()))
                .last_optional()
                .volatile(),
            define(concat!($name, ".truncate"), &[T::STRING, T::INSTANT, T::MAP], $result, |a| {
                truncate($kind, a)
            })
            .last_optional(),
        )*
        $($other,)*
    ]};
}

pub const FUNCTIONS: &[Definition] = functions! {
    "date": Kind::Date, T::DATE;
    "localtime": Kind::LocalTime, T::LOCAL_TIME;
    "time": Kind::Time, T::TIME;
    "localdatetime": Kind::LocalDateTime, T::LOCAL_DATETIME;
    "datetime": Kind::DateTime, T::DATETIME;
    and
    define("datetime.fromEpoch", &[T::INT; 2], T::DATETIME, |a| {
        from_epoch(i128::from(a.int(0)) * SECOND + i128::from(a.int(1)))
    }),
    define("datetime.fromEpochMillis", &[T::INT], T::DATETIME, |a| {
        from_epoch(i128::from(a.int(0)) * MILLISECOND)
    }),
    define("timestamp", &[], T::INT, |a| Ok((a.now)().as_millisecond().into())).volatile(),
    define("duration", &[T::STRING.or(T::MAP).or(T::DURATION)], T::DURATION, |a| match &a[0] {
        Value::String(text) => parse::duration(text).map(Value::from),
        Value::Map(map) => duration::from_map(map).map(Value::from),
        duration => Ok(duration.clone()),
    }),
    define("duration.between", &[T::INSTANT; 2], T::DURATION, |a| between(a, Measure::All)),
    define("duration.inMonths", &[T::INSTANT; 2], T::DURATION, |a| between(a, Measure::Months)),
    define("duration.inDays", &[T::INSTANT; 2], T::DURATION, |a| between(a, Measure::Days)),
    define("duration.inSeconds", &[T::INSTANT; 2], T::DURATION, |a| between(a, Measure::Seconds)),
};

// In nanoseconds.
const MILLISECOND: i128 = 1_000_000;
const SECOND: i128 = 1000 * MILLISECOND;
const DAY: i128 = 86_400 * SECOND;

fn construct(kind: Kind, arguments: &Arguments) -> Result<Value> {
    let parts = match arguments.get(0) {
        None => return clock(kind, arguments, (arguments.now)()),
        Some(Value::String(text)) => {
            let parts = parse::instant(kind, text)?;
            let is_open_end = kind == Kind::DateTime && parts.is_open_end(arguments.now);
            return parts
                .build(if is_open_end { Kind::LocalDateTime } else { kind }, arguments.now);
        }
        Some(Value::Map(map)) if map.values().any(Value::is_null) => return Ok(Value::Null),
        Some(Value::Map(map)) => return Fields::read(kind, map)?.build(kind, arguments.now),
        Some(Value::Int(_) | Value::Float(_)) => {
            return Err(type_error(format!("a number does not say which {} it is", kind.name()))
                .with_hint("name its unit, as in datetime({epochSeconds: n}) or date({year: n})"));
        }
        Some(instant) => Parts::of(instant),
    };
    parts.build(kind, arguments.now)
}

/// The instant that prints as `text` and has this [`Value::type_name`].
pub fn parse_instant(type_name: &str, text: &str) -> Option<Value> {
    let kind = match type_name {
        "DATE" => Kind::Date,
        "LOCAL TIME" => Kind::LocalTime,
        "TIME" => Kind::Time,
        "LOCAL DATETIME" => Kind::LocalDateTime,
        "TIMESTAMP" => Kind::DateTime,
        _ => return None,
    };
    parse::instant(kind, text).and_then(|parts| parts.build(kind, &Timestamp::now)).ok()
}

/// The present, in the zone that the argument names if there is one.
fn clock(kind: Kind, arguments: &Arguments, now: Timestamp) -> Result<Value> {
    let zone = match arguments.get(0) {
        None => None,
        Some(Value::String(name)) => Some(parse::zone(name)?),
        Some(Value::Map(map)) if map.len() == 1 => Fields::read(kind, map)?.zone,
        Some(_) => None,
    };
    if zone.is_none() && arguments.get(0).is_some() {
        return Err(argument_error("a clock takes only a time zone"));
    }
    Parts::at(now, zone).build(kind, &|| now)
}

fn from_epoch(nanos: i128) -> Result<Value> {
    Parts::at(instant(nanos)?, None).build(Kind::DateTime, &Timestamp::now)
}

/// The instant that many nanoseconds after the start of 1970 in UTC.
fn instant(nanos: i128) -> Result<Timestamp> {
    let seconds = nanos.div_euclid(SECOND).try_into().map_err(out_of_range)?;
    Timestamp::new(seconds, nanos.rem_euclid(SECOND) as i32).map_err(out_of_range)
}

fn out_of_range<E>(_: E) -> Error {
    argument_error("the time is out of range")
        .with_hint("years run from -9999 to 9999, and a time with a zone ends at 9999-12-30T22:00Z")
}
