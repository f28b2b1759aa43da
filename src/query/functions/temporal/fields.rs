//! Instants from named fields, as in `date({year: 1984, week: 10})`.
//!
//! Fields may amend another instant, as in `datetime({date: d, hour: 9})`. Without one, a field
//! needs the next larger one and the smaller ones start at their least.

use ballroom_storage::{Map, Value};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::civil::{DateFields, TimeFields};
use super::parts::{Kind, Parts};
use super::{MILLISECOND, SECOND, instant, parse};
use crate::error::Result;
use crate::query::functions::{Types, argument_error, mismatch};

const DATE_KEYS: [&str; 9] =
    ["date", "year", "month", "day", "week", "dayOfWeek", "quarter", "dayOfQuarter", "ordinalDay"];
const TIME_KEYS: [&str; 7] =
    ["time", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond"];
const EPOCH_KEYS: [&str; 2] = ["epochSeconds", "epochMillis"];

#[derive(Default)]
pub struct Fields {
    /// What the other fields amend.
    pub base: Parts,
    pub zone: Option<TimeZone>,
    pub date: DateFields,
    pub time: TimeFields,
    epoch_nanos: Option<i128>,
}

impl Fields {
    /// Reads the keys that suit a kind, in any case.
    pub fn read(kind: Kind, map: &Map) -> Result<Self> {
        let known = (DATE_KEYS.iter().filter(|_| kind.has_date()))
            .chain(TIME_KEYS.iter().filter(|_| kind.has_time()))
            .chain(EPOCH_KEYS.iter().filter(|_| kind == Kind::DateTime))
            .chain(&["datetime", "timezone"]);
        let mut fields = Self::default();
        for (given, value) in map {
            let key =
                known.clone().find(|key| key.eq_ignore_ascii_case(given)).ok_or_else(|| {
                    argument_error(format!("a {} has no field `{given}`", kind.name()))
                        .suggesting(given, known.clone())
                })?;
            fields.set(key, value)?;
        }
        Ok(fields)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        let unsuited = |wanted| mismatch(format_args!("`{key}`"), wanted, value);
        match (key, value) {
            ("timezone", Value::String(name)) => self.zone = Some(parse::zone(name)?),
            ("timezone", _) => return Err(unsuited(Types::STRING)),
            ("date" | "time" | "datetime", _) => {
                let parts = Parts::of(value);
                if key != "time" {
                    self.base.date =
                        Some(parts.date.ok_or_else(|| unsuited(Types::DATE | Types::DATETIME))?);
                }
                if key != "date" {
                    parts.time.ok_or_else(|| unsuited(Types::TIME | Types::DATETIME))?;
                    self.base = Parts { date: self.base.date, ..parts };
                }
            }
            ("epochSeconds", Value::Int(int)) => self.epoch_nanos = Some(i128::from(*int) * SECOND),
            ("epochMillis", Value::Int(int)) => {
                self.epoch_nanos = Some(i128::from(*int) * MILLISECOND);
            }
            (_, Value::Int(int)) => *self.number(key) = Some(*int),
            _ => return Err(unsuited(Types::INT)),
        }
        Ok(())
    }

    fn number(&mut self, key: &str) -> &mut Option<i64> {
        match key {
            "year" => &mut self.date.year,
            "month" => &mut self.date.month,
            "day" => &mut self.date.day,
            "week" => &mut self.date.week,
            "dayOfWeek" => &mut self.date.day_of_week,
            "quarter" => &mut self.date.quarter,
            "dayOfQuarter" => &mut self.date.day_of_quarter,
            "ordinalDay" => &mut self.date.ordinal_day,
            "hour" => &mut self.time.hour,
            "minute" => &mut self.time.minute,
            "second" => &mut self.time.second,
            "millisecond" => &mut self.time.millisecond,
            "microsecond" => &mut self.time.microsecond,
            _ => &mut self.time.nanosecond,
        }
    }

    pub fn build(mut self, kind: Kind, now: &dyn Fn() -> Timestamp) -> Result<Value> {
        let says_nothing = (self.base.date, self.base.time) == (None, None)
            && self.date == DateFields::default()
            && self.time == TimeFields::default();
        if let Some(nanos) = self.epoch_nanos {
            self.base = Parts::at(instant(nanos)?, self.zone.take());
        } else if says_nothing && self.zone.is_some() {
            self.base = Parts::at(now(), self.zone.take());
        }
        let mut parts = Parts {
            date: kind.has_date().then(|| self.date.resolve(self.base.date)).transpose()?,
            time: self.time.resolve(self.base.time)?,
            ..self.base
        };
        let Some(zone) = self.zone else { return parts.build(kind, now) };
        if !kind.has_zone() {
            return Err(argument_error(format!("a {} has no time zone", kind.name())));
        }
        // A time that has a zone already keeps its instant; one that has none keeps its clock.
        parts = match (parts.date, &parts.zone) {
            (_, None) => Parts { zone: Some(zone), ..parts },
            (Some(date), Some(_)) => Parts::at(parts.zoned_on(date)?.timestamp(), Some(zone)),
            (None, Some(_)) => {
                let offset = Parts { zone: Some(zone), ..Parts::default() }.fixed_offset(now);
                let shift: SignedDuration = offset.duration_since(parts.fixed_offset(now));
                let time = parts.time.map(|time| time.wrapping_add(shift));
                Parts { time, offset: Some(offset), ..parts }
            }
        };
        parts.build(kind, now)
    }
}
