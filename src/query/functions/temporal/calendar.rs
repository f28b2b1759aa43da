//! Moving instants by durations, and the durations between instants.
//!
//! Months and days move the calendar and leave the clock; seconds are time that really passes. So
//! across a change of daylight saving, `P1D` and `PT24H` end an hour apart.

use ballroom_storage::{Duration, OffsetTime, Value};
use jiff::{SignedDuration, Span, ZonedDateTime, civil};

use super::duration::{clock_nanos, duration, sum};
use super::parts::Parts;
use super::{DAY, instant, out_of_range};
use crate::error::Result;
use crate::query::functions::definition::Arguments;
use crate::query::functions::{Types, mismatch};

/// A day that the new month lacks becomes its last.
pub fn add_months(date: civil::Date, months: i64) -> Result<civil::Date> {
    if months == 0 {
        return Ok(date);
    }
    Span::new().try_months(months).and_then(|span| date.checked_add(span)).map_err(out_of_range)
}

pub fn add_days(date: civil::Date, days: i64) -> Result<civil::Date> {
    Span::new().try_days(days).and_then(|span| date.checked_add(span)).map_err(out_of_range)
}

pub fn quarter(date: civil::Date) -> i64 {
    (i64::from(date.month()) + 2) / 3
}

pub fn first_of_quarter(date: civil::Date) -> Result<civil::Date> {
    add_months(date.first_of_year(), 3 * (quarter(date) - 1))
}

/// `value + by`. A date takes only the whole days of the seconds, and a time of day wraps around.
pub fn add(value: &Value, by: &Duration) -> Result<Value> {
    let moved = |date| add_days(add_months(date, by.months)?, by.days);
    let within_day = SignedDuration::from_nanos((clock_nanos(by) % DAY) as i64);
    let whole_days = (clock_nanos(by) / DAY) as i64;
    Ok(match value {
        Value::Duration(other) => sum(other, by)?.into(),
        Value::Date(date) => Value::Date(add_days(moved(*date)?, whole_days)?),
        Value::LocalTime(time) => Value::LocalTime(time.wrapping_add(within_day)),
        Value::Time(time) => {
            Value::Time(OffsetTime { time: time.time.wrapping_add(within_day), ..*time })
        }
        Value::LocalDateTime(time) => {
            let local = add_days(moved(time.date())?, whole_days)?.to_datetime(time.time());
            Value::LocalDateTime(local.checked_add(within_day).map_err(out_of_range)?)
        }
        Value::DateTime(time) => {
            let start = Parts::of(value).zoned_on(moved(time.date())?)?.timestamp();
            let end = instant(start.as_nanosecond() + clock_nanos(by))?;
            end.to_zoned_datetime(time.time_zone().clone()).into()
        }
        _ => return Err(mismatch("what a duration is added to", Types::TEMPORAL, value)),
    })
}

/// What a duration between two instants is counted in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// Whole months, then whole days, then the rest.
    All,
    Months,
    Days,
    Seconds,
}

/// From the first argument to the second. Each borrows the date or the zone that it lacks.
pub fn between(arguments: &Arguments, measure: Measure) -> Result<Value> {
    let (from, to) = (Parts::of(&arguments[0]), Parts::of(&arguments[1]));
    let on_calendar = from.date.is_some() && to.date.is_some();
    let complete = |own: &Parts, other: &Parts| {
        let parts = Parts { zone: own.zone.clone().or_else(|| other.zone.clone()), ..*own };
        parts.zoned_on(own.date.or(other.date).unwrap_or_default())
    };
    let (mut start, end) = (complete(&from, &to)?, complete(&to, &from)?);
    let end = end.with_time_zone(start.time_zone().clone());
    let on = |start: ZonedDateTime, date| Parts::of(&start.into()).zoned_on(date);

    let (mut months, mut days, mut nanos) = (0, 0, 0);
    if on_calendar && matches!(measure, Measure::All | Measure::Months) {
        months = whole_months(start.datetime(), end.datetime());
        let date = add_months(start.date(), months)?;
        start = on(start, date)?;
    }
    if on_calendar && matches!(measure, Measure::All | Measure::Days) {
        days = (end.datetime().duration_since(start.datetime()).as_nanos() / DAY) as i64;
        let date = add_days(start.date(), days)?;
        start = on(start, date)?;
    }
    if matches!(measure, Measure::All | Measure::Seconds) {
        nanos = end.duration_since(&start).as_nanos();
    }
    duration(months.into(), days.into(), nanos).map(Value::from)
}

fn whole_months(from: civil::DateTime, to: civil::DateTime) -> i64 {
    let month = |time: civil::DateTime| 12 * i64::from(time.year()) + i64::from(time.month());
    let months = month(to) - month(from);
    let rest = (to.day(), to.time()).cmp(&(from.day(), from.time())) as i64;
    if months * rest < 0 { months + rest } else { months }
}
