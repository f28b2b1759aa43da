//! `date.truncate(unit, instant, fields)` and its kin.

use ballroom_storage::Value;
use jiff::civil;

use super::calendar::{add_days, first_of_quarter};
use super::fields::Fields;
use super::parts::{Kind, Parts};
use super::{MILLISECOND, SECOND, out_of_range};
use crate::error::Result;
use crate::query::functions::argument_error;
use crate::query::functions::definition::Arguments;

type StartOf = fn(civil::Date) -> Result<civil::Date>;

const DATE_UNITS: [(&str, StartOf); 9] = [
    ("millennium", |date| start_of_years(date, 1000)),
    ("century", |date| start_of_years(date, 100)),
    ("decade", |date| start_of_years(date, 10)),
    ("year", |date| Ok(date.first_of_year())),
    ("weekYear", |date| Ok(date.iso_week_date().first_of_year().map_err(out_of_range)?.date())),
    ("quarter", first_of_quarter),
    ("month", |date| Ok(date.first_of_month())),
    ("week", |date| add_days(date, -i64::from(date.weekday().to_monday_zero_offset()))),
    ("day", Ok),
];

/// With their lengths in nanoseconds.
const TIME_UNITS: [(&str, i128); 6] = [
    ("day", super::DAY),
    ("hour", 3600 * SECOND),
    ("minute", 60 * SECOND),
    ("second", SECOND),
    ("millisecond", MILLISECOND),
    ("microsecond", 1000),
];

fn start_of_years(date: civil::Date, years: i16) -> Result<civil::Date> {
    civil::Date::new(date.year().div_euclid(years) * years, 1, 1).map_err(out_of_range)
}

pub fn truncate(kind: Kind, arguments: &Arguments) -> Result<Value> {
    let unit = arguments.text(0);
    let date_units = DATE_UNITS.into_iter().filter(|_| kind.has_date());
    let time_units = TIME_UNITS.into_iter().filter(|_| kind.has_time());
    let mut fields = match arguments.get(2) {
        Some(Value::Map(map)) => Fields::read(kind, map)?,
        _ => Fields::default(),
    };
    let mut parts = Parts::of(&arguments[1]);
    let midnight = civil::Time::midnight();
    if kind.has_date() && parts.date.is_none() {
        return Err(argument_error(format!("a {} needs a date", kind.name())));
    }
    if let Some((_, start_of)) =
        date_units.clone().find(|(name, _)| name.eq_ignore_ascii_case(unit))
    {
        parts.date = parts.date.map(start_of).transpose()?;
        parts.time = Some(midnight);
    } else if let Some((_, size)) =
        time_units.clone().find(|(name, _)| name.eq_ignore_ascii_case(unit))
    {
        let nanos = parts.time.unwrap_or(midnight).duration_since(midnight).as_nanos();
        let time =
            midnight.wrapping_add(jiff::SignedDuration::from_nanos((nanos - nanos % size) as i64));
        parts.time = Some(time);
        // Finer fields add to the fraction that is kept, and do not replace it.
        if size <= MILLISECOND {
            fields.time.millisecond.get_or_insert(time.millisecond().into());
        }
        if size < MILLISECOND {
            fields.time.microsecond.get_or_insert(time.microsecond().into());
        }
    } else {
        let known = date_units.map(|(name, _)| name).chain(time_units.map(|(name, _)| name));
        let message = format!("a {} cannot be truncated to {}", kind.name(), arguments[0]);
        return Err(argument_error(message).suggesting(unit, known));
    }
    // Here a zone replaces the old one and leaves the clock as it is.
    if fields.zone.is_some() {
        (parts.zone, parts.offset) = (None, None);
    }
    fields.base = parts;
    fields.build(kind, arguments.now)
}
