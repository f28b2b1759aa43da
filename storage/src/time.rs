//! Times as numbers, and which elements a window of time sees.
//!
//! A time is an `i64`: microseconds since the Unix epoch for `DATE` and `TIMESTAMP`, and the
//! user's own unit for `INT64`.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp, civil, tz::TimeZone};

use crate::value::Value;

/// The microseconds in a day.
pub const MICROS_PER_DAY: i64 = 86_400_000_000;

const EPOCH: civil::DateTime = civil::DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// The start of `date` in UTC, in microseconds since the epoch.
pub fn date_to_micros(date: civil::Date) -> i64 {
    date.duration_since(EPOCH.date()).as_secs() * 1_000_000
}

/// The UTC date that holds an instant, or the nearest date that there is.
pub fn micros_to_date(micros: i64) -> civil::Date {
    EPOCH.saturating_add(SignedDuration::from_micros(micros)).date()
}

/// An instant as a `TIMESTAMP` column gives it. A time with a zone cannot lie in the first or last
/// hours of the calendar, so those come without one, which means UTC.
pub fn micros_to_timestamp(micros: i64) -> Value {
    match Timestamp::from_microsecond(micros) {
        Ok(instant) => Value::DateTime(Arc::new(instant.to_zoned_datetime(TimeZone::UTC))),
        Err(_) => {
            let last = date_to_micros(civil::Date::MAX) + MICROS_PER_DAY - 1;
            Value::LocalDateTime(
                EPOCH.saturating_add(SignedDuration::from_micros(micros.min(last))),
            )
        }
    }
}

impl Value {
    /// The time that an integer, a date or a date with a time stands for. No zone means UTC.
    pub fn as_time(&self) -> Option<i64> {
        let micros = |since: SignedDuration| since.as_nanos().div_euclid(1000) as i64;
        match self {
            Self::Int(time) => Some(*time),
            Self::Date(date) => Some(date_to_micros(*date)),
            Self::LocalDateTime(time) => Some(micros(time.duration_since(EPOCH))),
            Self::DateTime(time) => Some(micros(time.timestamp().as_duration())),
            _ => None,
        }
    }
}

/// The part of time that a query looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Window {
    /// One instant. It sees every event up to and including it.
    AsOf(i64),
    /// From the first time up to, and not including, the second.
    During(i64, i64),
}

/// When one element is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Its table has no validity, or its start is null.
    Always,
    /// An event.
    At(i64),
    /// From a start up to, and not including, an end, if it has one.
    From(i64, Option<i64>),
}

impl Lifetime {
    /// The start, unless the element is always there.
    pub fn start(self) -> Option<i64> {
        match self {
            Self::Always => None,
            Self::At(start) | Self::From(start, _) => Some(start),
        }
    }
}

impl Window {
    /// Whether this window sees an element with that lifetime.
    pub fn sees(self, lifetime: Lifetime) -> bool {
        match (self, lifetime) {
            (_, Lifetime::Always) => true,
            (Self::AsOf(time), Lifetime::At(at)) => at <= time,
            (Self::During(from, to), Lifetime::At(at)) => from <= at && at < to,
            (Self::AsOf(time), Lifetime::From(start, end)) => {
                start <= time && end.is_none_or(|end| time < end)
            }
            (Self::During(from, to), Lifetime::From(start, end)) => {
                start.max(from) < end.map_or(to, |end| end.min(to))
            }
        }
    }

    /// The window for event nodes at the ends of a timed edge, which need only have happened.
    pub fn for_event_ends(self) -> Self {
        match self {
            Self::During(_, to) => Self::During(i64::MIN, to),
            as_of => as_of,
        }
    }
}
