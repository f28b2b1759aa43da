//! Booleans, numbers and times. Each text comes trimmed and is not empty.

use ballroom_storage::{MICROS_PER_DAY, Value, date_to_micros};
use jiff::civil::{Date, Time};
use jiff::fmt::{strtime, temporal::Pieces};
use jiff::tz::Offset;

use super::Reader;
use super::notation::{Notation, clock};
use crate::query::functions::parse_duration;

/// Up to here, a `DOUBLE` holds every whole number.
const LARGEST_EXACT_FLOAT: u64 = 1 << 53;

/// The strings that stand for numbers in JSON.
pub(super) const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// A date, perhaps with a time of day, perhaps with an offset from UTC.
type Moment = (Date, Option<Time>, Option<Offset>);

impl Reader<'_> {
    pub(super) fn boolean(self, text: &str) -> Option<bool> {
        // Unless the user says so, `NO` is as likely to be Norway.
        let words: &[_] = if self.is_exact && self.notation == Notation::YesNo {
            &[("true", "false"), ("yes", "no")]
        } else if self.is_exact {
            &[("true", "false")]
        } else {
            &[("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0")]
        };
        let is = |word| text.eq_ignore_ascii_case(word);
        words.iter().find(|(yes, no)| is(yes) || is(no)).map(|(yes, _)| is(yes))
    }

    #[inline]
    pub(super) fn integer(self, text: &str) -> Option<i64> {
        if self.notation.is_grouped() {
            return self.plain_integer(&self.notation.ungrouped(text)?);
        }
        let is_ambiguous =
            !self.is_exact && self.spelling.decimal_comma && may_be_grouped(text, '.');
        if is_ambiguous { None } else { self.plain_integer(text) }
    }

    #[inline]
    pub(super) fn plain_integer(self, text: &str) -> Option<i64> {
        if self.is_exact {
            return text.parse().ok().filter(|_| !is_code(text) && text != "-0");
        }
        // Tables with gaps in a column of whole numbers are often saved as `3.0`.
        let zeros = text.split_once('.').filter(|(_, rest)| rest.bytes().all(|byte| byte == b'0'));
        zeros.map_or(text, |(whole, _)| whole).parse().ok()
    }

    pub(super) fn float(self, text: &str) -> Option<f64> {
        match self.spelling.decimal_comma {
            _ if self.notation.is_grouped() => self.plain_float(&self.notation.ungrouped(text)?),
            true if text.contains(',') => self.plain_float(&text.replacen(',', ".", 1)),
            true if may_be_grouped(text, '.') => None,
            _ => self.plain_float(text),
        }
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
            [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', _, b'-', ..] | [b'-', ..] => iso_moment(text),
            [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', _, b'/', ..] => {
                iso_moment(&text.replacen('/', "-", 2))
            }
            _ => self
                .notation
                .moment(text)
                .or_else(|| spelt_moment(text))
                .map(|(date, time)| (date, time, None)),
        })
    }
}

/// A date with its month in English, which leaves no doubt about the order, and perhaps a time.
fn spelt_moment(text: &str) -> Option<(Date, Option<Time>)> {
    let clock_start = text.find(':').and_then(|colon| text[..colon].rfind(' '));
    let (date, time) = match clock_start {
        Some(at) => (text[..at].trim_end_matches(','), Some(clock(&text[at..])?)),
        None => (text, None),
    };
    let formats =
        ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"];
    let date = formats.iter().find_map(|format| Date::strptime(format, date).ok());
    date.filter(|date| date.year() >= 1000).map(|date| (date, time))
}

/// Whether `mark` could be separating thousands in this number.
pub(in crate::files) fn may_be_grouped(text: &str, mark: char) -> bool {
    let Some((first, rest)) = text.trim_start_matches('-').split_once(mark) else { return false };
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_first_group =
        matches!(first.len(), 1..=3) && !first.starts_with('0') && is_digits(first);
    is_first_group && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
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
    parse_duration(text).ok().map(Value::from)
}
