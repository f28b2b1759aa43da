//! Booleans, numbers and times. Each text comes trimmed and is not empty.

use ballroom_storage::{Duration, MICROS_PER_DAY, Value, date_to_micros};
use jiff::civil::{Date, Time};
use jiff::fmt::{strtime, temporal::Pieces};
use jiff::tz::Offset;

use super::Reader;

/// Up to here, a `DOUBLE` holds every whole number.
const LARGEST_EXACT_FLOAT: u64 = 1 << 53;

/// A date, perhaps with a time of day, perhaps with an offset from UTC.
type Moment = (Date, Option<Time>, Option<Offset>);

impl Reader<'_> {
    pub(super) fn boolean(self, text: &str) -> Option<bool> {
        // Unless the user says so, `NO` is as likely to be Norway.
        let words: &[_] = if self.is_exact {
            &[("true", "false")]
        } else {
            &[("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0")]
        };
        let is = |word| text.eq_ignore_ascii_case(word);
        words.iter().find(|(yes, no)| is(yes) || is(no)).map(|(yes, _)| is(yes))
    }

    #[inline]
    pub(super) fn integer(self, text: &str) -> Option<i64> {
        if self.is_exact {
            return text.parse().ok().filter(|_| !is_code(text) && text != "-0");
        }
        // Tables with gaps in a column of whole numbers are often saved as `3.0`.
        let zeros = text.split_once('.').filter(|(_, rest)| rest.bytes().all(|byte| byte == b'0'));
        zeros.map_or(text, |(whole, _)| whole).parse().ok()
    }

    pub(super) fn float(self, text: &str) -> Option<f64> {
        if self.spelling.decimal_comma && text.contains(',') {
            return self.plain_float(&text.replacen(',', ".", 1));
        }
        self.plain_float(text)
    }

    pub(super) fn plain_float(self, text: &str) -> Option<f64> {
        let number: f64 = text.parse().ok()?;
        if !number.is_finite() {
            // Not `Nan`, who is a person, nor `1e999`, which is a code or too large.
            let word = text.trim_start_matches('-');
            return matches!(word, "NaN" | "nan" | "inf" | "Inf" | "Infinity").then_some(number);
        }
        let is_rounded = || {
            number.abs() >= LARGEST_EXACT_FLOAT as f64
                && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
        };
        (!self.is_exact || !is_code(text) && !is_rounded()).then_some(number)
    }

    pub(super) fn date(self, text: &str) -> Option<i64> {
        match self.moment(text)? {
            (date, None, _) => Some(date_to_micros(date)),
            // A spreadsheet adds a midnight to its dates.
            _ if !self.is_exact => self.timestamp(text).filter(|time| time % MICROS_PER_DAY == 0),
            _ => None,
        }
    }

    pub(super) fn timestamp(self, text: &str) -> Option<i64> {
        let (date, time, offset) = self.moment(text)?;
        let time = time.unwrap_or_default();
        let seconds = (i64::from(time.hour()) * 60 + i64::from(time.minute())) * 60
            + i64::from(time.second())
            - i64::from(offset.map_or(0, Offset::seconds));
        let nanos = i64::from(time.subsec_nanosecond());
        let micros = date_to_micros(date) + seconds * 1_000_000 + nanos / 1000;
        (!self.is_exact || nanos % 1000 == 0).then_some(micros)
    }

    fn moment(self, text: &str) -> Option<Moment> {
        let formatted = || {
            let parts = strtime::parse(self.spelling.date_format.as_deref()?, text).ok()?;
            if let Some(instant) = parts.timestamp() {
                let utc = Offset::UTC.to_datetime(instant);
                return Some((utc.date(), Some(utc.time()), None));
            }
            Some((parts.to_date().ok()?, parts.to_time().ok(), parts.offset()))
        };
        formatted().or_else(|| match text.as_bytes() {
            [_, _, _, _, b'-', ..] => iso_moment(text),
            [_, _, _, _, b'/', ..] => iso_moment(&text.replacen('/', "-", 2)),
            _ => None,
        })
    }
}

fn iso_moment(text: &str) -> Option<Moment> {
    let pieces = Pieces::parse(text.strip_suffix(" UTC").unwrap_or(text)).ok()?;
    let offset = pieces.to_numeric_offset();
    let needs_zone_rules = offset.is_none() && pieces.time_zone_annotation().is_some();
    (!needs_zone_rules).then_some((pieces.date(), pieces.time(), offset))
}

/// Whether reading it as a number would lose a character, as of a postcode or a phone number.
#[inline]
fn is_code(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    matches!(digits.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..])
}

pub(super) fn duration(text: &str) -> Option<Value> {
    let span: jiff::Span = text.parse().ok()?;
    let seconds = (i64::from(span.get_hours()) * 60 + span.get_minutes()) * 60 + span.get_seconds();
    let micros = i128::from(span.get_milliseconds()) * 1000 + i128::from(span.get_microseconds());
    let nanos = micros * 1000 + i128::from(span.get_nanoseconds());
    Some(Value::from(Duration {
        months: i64::from(span.get_years()) * 12 + i64::from(span.get_months()),
        days: i64::from(span.get_weeks()) * 7 + i64::from(span.get_days()),
        seconds: seconds + nanos.div_euclid(1_000_000_000) as i64,
        nanos: nanos.rem_euclid(1_000_000_000) as i32,
    }))
}
