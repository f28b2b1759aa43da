//! The properties of temporal values, such as `d.year`.

use ballroom_storage::{Duration, Value, offset_text};
use jiff::civil;

use super::calendar::{first_of_quarter, quarter};
use super::duration::clock_nanos;
use super::parts::{Parts, zone_name};
use super::{MILLISECOND, SECOND};
use crate::error::Result;
use crate::query::functions::overflow;
use crate::query::functions::{Types, type_error};

type Components<T, R> = &'static [(&'static str, fn(&T) -> R)];

const OF_DATE: Components<civil::Date, i64> = &[
    ("year", |date| date.year().into()),
    ("month", |date| date.month().into()),
    ("day", |date| date.day().into()),
    ("quarter", |date| quarter(*date)),
    ("week", |date| date.iso_week_date().week().into()),
    ("weekYear", |date| date.iso_week_date().year().into()),
    ("ordinalDay", |date| date.day_of_year().into()),
    ("dayOfWeek", day_of_week),
    ("weekDay", day_of_week),
    ("dayOfQuarter", day_of_quarter),
    ("quarterDay", day_of_quarter),
];

const OF_TIME: Components<civil::Time, i64> = &[
    ("hour", |time| time.hour().into()),
    ("minute", |time| time.minute().into()),
    ("second", |time| time.second().into()),
    ("millisecond", |time| time.millisecond().into()),
    ("microsecond", |time| (time.subsec_nanosecond() / 1000).into()),
    ("nanosecond", |time| time.subsec_nanosecond().into()),
];

const OF_ZONE: Components<Parts, Value> = &[
    ("timezone", |parts| {
        parts.zone.as_ref().and_then(zone_name).map_or_else(|| offset(parts), Value::from)
    }),
    ("offset", offset),
    ("offsetMinutes", |parts| parts.offset.map(|offset| offset.seconds() / 60).into()),
    ("offsetSeconds", |parts| parts.offset.map(|offset| offset.seconds()).into()),
];

/// Of the nanoseconds since 1970.
const OF_EPOCH: Components<i128, i64> = &[
    ("epochSeconds", |nanos| nanos.div_euclid(SECOND) as i64),
    ("epochMillis", |nanos| nanos.div_euclid(MILLISECOND) as i64),
];

const OF_DURATION: Components<Duration, i128> = &[
    ("years", |d| (d.months / 12).into()),
    ("quarters", |d| (d.months / 3).into()),
    ("months", |d| d.months.into()),
    ("weeks", |d| (d.days / 7).into()),
    ("days", |d| d.days.into()),
    ("hours", |d| (d.seconds / 3600).into()),
    ("minutes", |d| (d.seconds / 60).into()),
    ("seconds", |d| d.seconds.into()),
    ("milliseconds", |d| clock_nanos(d).div_euclid(MILLISECOND)),
    ("microseconds", |d| clock_nanos(d).div_euclid(1000)),
    ("nanoseconds", clock_nanos),
    ("quartersOfYear", |d| (d.months / 3 % 4).into()),
    ("monthsOfQuarter", |d| (d.months % 3).into()),
    ("monthsOfYear", |d| (d.months % 12).into()),
    ("daysOfWeek", |d| (d.days % 7).into()),
    ("minutesOfHour", |d| (d.seconds / 60 % 60).into()),
    ("secondsOfMinute", |d| (d.seconds % 60).into()),
    ("millisecondsOfSecond", |d| (d.nanos / 1_000_000).into()),
    ("microsecondsOfSecond", |d| (d.nanos / 1000).into()),
    ("nanosecondsOfSecond", |d| d.nanos.into()),
];

fn day_of_week(date: &civil::Date) -> i64 {
    date.weekday().to_monday_one_offset().into()
}

fn day_of_quarter(date: &civil::Date) -> i64 {
    first_of_quarter(*date).map_or(0, |first| date.day_of_year() - first.day_of_year() + 1).into()
}

fn offset(parts: &Parts) -> Value {
    parts.offset.map(|offset| offset_text(offset).to_string()).into()
}

/// `value.key`, in any case.
pub fn component(value: &Value, key: &str) -> Result<Value> {
    let parts = Parts::of(value);
    let (date, time, zoned) =
        (parts.date.as_ref(), parts.time.as_ref(), parts.offset.map(|_| &parts));
    let (epoch, duration) = match value {
        Value::DateTime(time) => (Some(time.timestamp().as_nanosecond()), None),
        Value::Duration(duration) => (None, Some(&**duration)),
        _ => (None, None),
    };
    if let Some(amount) = read(OF_DURATION, duration, key) {
        return amount.try_into().map(Value::Int).map_err(|_| overflow(format_args!("`{key}`")));
    }
    let number = read(OF_DATE, date, key)
        .or_else(|| read(OF_TIME, time, key))
        .or_else(|| read(OF_EPOCH, epoch.as_ref(), key));
    number.map(Value::Int).or_else(|| read(OF_ZONE, zoned, key)).ok_or_else(|| {
        let known = [
            names(OF_DATE, date),
            names(OF_TIME, time),
            names(OF_ZONE, zoned),
            names(OF_EPOCH, epoch.as_ref()),
            names(OF_DURATION, duration),
        ];
        type_error(format!("{} has no property `{key}`", Types::of(value)))
            .suggesting(key, known.concat())
    })
}

fn read<T, R>(components: Components<T, R>, part: Option<&T>, key: &str) -> Option<R> {
    let part = part?;
    components.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, get)| get(part))
}

fn names<T, R>(components: Components<T, R>, part: Option<&T>) -> Vec<&'static str> {
    components.iter().filter(|_| part.is_some()).map(|(name, _)| *name).collect()
}
