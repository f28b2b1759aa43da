//! An instant taken apart, and put together again.

use ballroom_storage::{OffsetTime, Value};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime, civil};

use super::out_of_range;
use crate::error::Result;
use crate::query::functions::argument_error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Date,
    LocalTime,
    Time,
    LocalDateTime,
    DateTime,
}

impl Kind {
    /// The name of its constructor.
    pub fn name(self) -> &'static str {
        match self {
            Self::Date => "date",
            Self::LocalTime => "localtime",
            Self::Time => "time",
            Self::LocalDateTime => "localdatetime",
            Self::DateTime => "datetime",
        }
    }

    pub fn has_date(self) -> bool {
        !matches!(self, Self::LocalTime | Self::Time)
    }

    pub fn has_time(self) -> bool {
        self != Self::Date
    }

    pub fn has_zone(self) -> bool {
        matches!(self, Self::Time | Self::DateTime)
    }
}

#[derive(Clone, Default)]
pub struct Parts {
    pub date: Option<civil::Date>,
    pub time: Option<civil::Time>,
    pub zone: Option<TimeZone>,
    /// The zone's offset at that time, if known. It settles the hour that a zone has twice.
    pub offset: Option<Offset>,
}

impl Parts {
    /// The parts that a value has.
    pub fn of(value: &Value) -> Self {
        let none = Self::default();
        match value {
            Value::Date(date) => Self { date: Some(*date), ..none },
            Value::LocalTime(time) => Self { time: Some(*time), ..none },
            Value::Time(OffsetTime { time, offset }) => Self {
                time: Some(*time),
                zone: Some(offset.to_time_zone()),
                offset: Some(*offset),
                ..none
            },
            Value::LocalDateTime(time) => {
                Self { date: Some(time.date()), time: Some(time.time()), ..none }
            }
            Value::DateTime(time) => Self::at(time.timestamp(), Some(time.time_zone().clone())),
            _ => none,
        }
    }

    /// What the clocks of a zone show at an instant.
    pub fn at(instant: Timestamp, zone: Option<TimeZone>) -> Self {
        let zone = zone.unwrap_or(TimeZone::UTC);
        let offset = zone.to_offset(instant);
        let local = offset.to_datetime(instant);
        Self {
            date: Some(local.date()),
            time: Some(local.time()),
            zone: Some(zone),
            offset: Some(offset),
        }
    }

    /// A value of that kind, without the parts that it has no room for.
    pub fn build(&self, kind: Kind, now: &dyn Fn() -> Timestamp) -> Result<Value> {
        let lacks = |part| argument_error(format!("a {} needs {part}", kind.name()));
        let date = || self.date.ok_or_else(|| lacks("a date"));
        let time = || self.time.ok_or_else(|| lacks("a time of day"));
        Ok(match kind {
            Kind::Date => Value::Date(date()?),
            Kind::LocalTime => Value::LocalTime(time()?),
            Kind::Time => Value::Time(OffsetTime { time: time()?, offset: self.fixed_offset(now) }),
            Kind::LocalDateTime => Value::LocalDateTime(self.local_on(date()?)),
            Kind::DateTime => self.zoned_on(date()?)?.into(),
        })
    }

    /// The offset for a time without a date, to which a named zone lends its present one.
    pub fn fixed_offset(&self, now: &dyn Fn() -> Timestamp) -> Offset {
        let of_zone =
            |zone: &TimeZone| zone.to_fixed_offset().unwrap_or_else(|_| zone.to_offset(now()));
        self.offset.or_else(|| self.zone.as_ref().map(of_zone)).unwrap_or(Offset::UTC)
    }

    /// Whether it is a time in UTC that is too late to have a zone, as `9999-12-31T23:59:59Z` is.
    pub fn is_open_end(&self, now: &dyn Fn() -> Timestamp) -> bool {
        self.date.is_some_and(|date| is_past_zones(self.local_on(date)))
            && self.fixed_offset(now) == Offset::UTC
    }

    fn local_on(&self, date: civil::Date) -> civil::DateTime {
        date.to_datetime(self.time.unwrap_or(civil::Time::midnight()))
    }

    /// This time of day in this zone on a date. One that the zone skips moves later.
    pub fn zoned_on(&self, date: civil::Date) -> Result<ZonedDateTime> {
        let (local, zone) = (self.local_on(date), self.zone.clone().unwrap_or(TimeZone::UTC));
        if let Some(offset) = self.offset
            && let Ok(instant) = offset.to_timestamp(local)
            && zone.to_offset(instant) == offset
        {
            return Ok(instant.to_zoned_datetime(zone));
        }
        zone.to_zoned_datetime(local).map_err(out_of_range)
    }
}

/// Whether a time, read as UTC, is later than every time with a zone.
pub fn is_past_zones(time: civil::DateTime) -> bool {
    time.year() > 0 && Offset::UTC.to_timestamp(time).is_err()
}

/// The name of a zone that is more than an offset.
pub fn zone_name(zone: &TimeZone) -> Option<&str> {
    zone.iana_name().filter(|name| *name != "UTC")
}
