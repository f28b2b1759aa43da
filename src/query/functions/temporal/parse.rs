//! ISO 8601 text, in all the forms that openCypher takes: with or without separators, cut short,
//! or by week, quarter or ordinal day. A space may stand for the `T`.

use ballroom_storage::{Duration, Value};
use jiff::tz::{Offset, TimeZone};

use super::civil::{DateFields, TimeFields};
use super::duration::{Tally, Unit};
use super::parts::{Kind, Parts};
use crate::error::{Error, Result};
use crate::query::functions::argument_error;

const MAX_OFFSET_SECONDS: i64 = 18 * 3600;

pub fn instant(kind: Kind, text: &str) -> Result<Parts> {
    let written = Cursor(text.trim()).instant(kind).ok_or_else(|| {
        let example = match kind {
            Kind::Date => "2015-06-01",
            Kind::LocalTime => "12:30:15.5",
            Kind::Time => "12:30:15+01:00",
            Kind::LocalDateTime => "2015-06-01T12:30:15",
            Kind::DateTime => "2015-06-01T12:30:15+01:00",
        };
        malformed(text, kind.name(), example)
    })?;
    written.resolve().map_err(|cause| {
        argument_error(format!("{} is not a {}: {}", excerpt(text), kind.name(), cause.message()))
    })
}

/// An offset such as `+01:00`, or a name such as `Europe/Oslo`.
pub fn zone(text: &str) -> Result<TimeZone> {
    let mut cursor = Cursor(text);
    match cursor.offset() {
        Some(offset) if cursor.0.is_empty() => Ok(offset.to_time_zone()),
        _ => TimeZone::get(text).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
            argument_error(format!("there is no time zone {}", excerpt(text)))
                .with_hint("give a name such as 'Europe/Oslo' or an offset such as '+01:00'")
        }),
    }
}

pub fn duration(text: &str) -> Result<Duration> {
    let tally = Cursor(text.trim()).duration();
    tally.ok_or_else(|| malformed(text, "duration", "P1Y2M3DT4H5M6.5S"))?.finish()
}

fn malformed(text: &str, what: &str, example: &str) -> Error {
    argument_error(format!("{} is not a {what}", excerpt(text)))
        .with_hint(format!("write it in ISO 8601, as in '{example}'"))
}

fn excerpt(text: &str) -> Value {
    match text.char_indices().nth(80) {
        Some((cut, _)) => format!("{}…", &text[..cut]).into(),
        None => text.into(),
    }
}

/// An instant that is well formed, but may not exist.
#[derive(Default)]
struct Written<'a> {
    date: Option<DateFields>,
    time: TimeFields,
    offset: Option<Offset>,
    zone: Option<&'a str>,
}

impl Written<'_> {
    fn resolve(self) -> Result<Parts> {
        let parts = Parts {
            date: self.date.map(|date| date.resolve(None)).transpose()?,
            time: self.time.resolve(None)?,
            zone: self.zone.map(zone).transpose()?.or(self.offset.map(Offset::to_time_zone)),
            offset: self.offset,
        };
        if let (Some(date), Some(offset), Some(zone)) = (parts.date, self.offset, self.zone)
            && parts.zoned_on(date)?.offset() != offset
        {
            return Err(argument_error(format!("{zone} has another offset at that time")));
        }
        Ok(parts)
    }
}

/// The text that is still to be read. Its readers give `None` for what is malformed.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, any_of: &str) -> bool {
        let rest = self.0.strip_prefix(|next: char| any_of.contains(next.to_ascii_uppercase()));
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    /// -1 or 1, if a sign comes next.
    fn sign(&mut self) -> Option<i64> {
        if self.eat("-") { Some(-1) } else { self.eat("+").then_some(1) }
    }

    fn digits_ahead(&self) -> usize {
        self.0.bytes().take_while(u8::is_ascii_digit).count()
    }

    fn number(&mut self, digits: usize) -> Option<i64> {
        if self.digits_ahead() < digits {
            return None;
        }
        let (number, rest) = self.0.split_at(digits);
        self.0 = rest;
        number.parse().ok()
    }

    /// A number that may be left out, with a separator before it that may be too.
    fn further(&mut self, separator: &str, digits: usize) -> Option<Option<i64>> {
        if self.eat(separator) || self.digits_ahead() > 0 {
            self.number(digits).map(Some)
        } else {
            Some(None)
        }
    }

    /// The billionths after a decimal point or comma, if one comes next.
    fn fraction(&mut self) -> Option<Option<i64>> {
        if !self.eat(".,") {
            return Some(None);
        }
        let digits = self.digits_ahead();
        let scale = 10i64.pow(9usize.checked_sub(digits)? as u32);
        Some(Some(self.number(digits)? * scale))
    }

    fn instant(mut self, kind: Kind) -> Option<Written<'a>> {
        let mut written = Written::default();
        if kind.has_date() {
            written.date = Some(self.date()?);
        }
        if kind.has_time() && (self.eat("T ") || !kind.has_date()) {
            written.time = self.time()?;
            if kind.has_zone() && !self.0.is_empty() && !self.0.starts_with('[') {
                self.eat(" ");
                written.offset = Some(self.offset()?);
            }
        }
        if kind == Kind::DateTime && self.eat("[") {
            written.zone = Some(std::mem::take(&mut self.0).strip_suffix(']')?);
        }
        self.0.is_empty().then_some(written)
    }

    fn date(&mut self) -> Option<DateFields> {
        let year = match self.sign() {
            Some(sign) => sign * self.number(self.digits_ahead().max(4))?,
            None => self.number(4)?,
        };
        let mut date = DateFields { year: Some(year), ..DateFields::default() };
        let is_separated = self.eat("-");
        if self.eat("W") {
            (date.week, date.day_of_week) = (Some(self.number(2)?), self.further("-", 1)?);
        } else if self.eat("Q") {
            (date.quarter, date.day_of_quarter) = (Some(self.number(1)?), self.further("-", 2)?);
        } else if self.digits_ahead() == 3 {
            date.ordinal_day = self.number(3);
        } else if is_separated || self.digits_ahead() > 0 {
            (date.month, date.day) = (Some(self.number(2)?), self.further("-", 2)?);
        }
        Some(date)
    }

    fn time(&mut self) -> Option<TimeFields> {
        Some(TimeFields {
            hour: Some(self.number(2)?),
            minute: self.further(":", 2)?,
            second: self.further(":", 2)?,
            nanosecond: self.fraction()?,
            ..TimeFields::default()
        })
    }

    fn offset(&mut self) -> Option<Offset> {
        if self.eat("Z") {
            return Some(Offset::UTC);
        }
        let (sign, mut seconds) = (self.sign()?, self.number(2)? * 3600);
        for unit in [60, 1] {
            seconds += unit * Some(self.further(":", 2)?.unwrap_or(0)).filter(|&part| part < 60)?;
        }
        Offset::from_seconds((sign * seconds) as i32).ok().filter(|_| seconds <= MAX_OFFSET_SECONDS)
    }

    fn duration(mut self) -> Option<Tally> {
        let sign = self.sign().unwrap_or(1);
        if !self.eat("P") || self.0.is_empty() {
            return None;
        }
        let mut tally = Tally::default();
        let after_digits = self.0[self.digits_ahead()..].chars().next();
        if self.digits_ahead() >= 4 && matches!(after_digits, None | Some('-' | 'T')) {
            self.duration_as_date(sign, &mut tally)?;
        } else {
            let date_units =
                [("Y", Unit::YEAR), ("M", Unit::MONTH), ("W", Unit::WEEK), ("D", Unit::DAY)];
            self.amounts(sign, &date_units, &mut tally)?;
            if self.eat("T") {
                self.0.chars().next()?;
                let time_units = [("H", Unit::HOUR), ("M", Unit::MINUTE), ("S", Unit::SECOND)];
                self.amounts(sign, &time_units, &mut tally)?;
            }
        }
        self.0.is_empty().then_some(tally)
    }

    /// As in `1Y-2.5M`: each unit at most once, and in order.
    fn amounts(&mut self, sign: i64, units: &[(&str, Unit)], tally: &mut Tally) -> Option<()> {
        let mut units = units.iter();
        while !self.0.is_empty() && !self.0.starts_with(['T', 't']) {
            let sign = sign * self.sign().unwrap_or(1);
            let (whole, billionths) = (self.number(self.digits_ahead())?, self.fraction()?);
            let (_, unit) = units.find(|(letter, _)| self.eat(letter))?;
            tally.add_whole(*unit, (sign * whole).into());
            tally.add_float(*unit, (sign * billionths.unwrap_or(0)) as f64 / 1e9);
        }
        Some(())
    }

    /// As in `0001-02-03T04:05:06`.
    fn duration_as_date(&mut self, sign: i64, tally: &mut Tally) -> Option<()> {
        let date = [Some(self.number(4)?), self.further("-", 2)?, self.further("-", 2)?];
        let time = if self.eat("T") { self.time()? } else { TimeFields::default() };
        let amounts =
            date.into_iter().chain([time.hour, time.minute, time.second, time.nanosecond]);
        let units = [
            Unit::YEAR,
            Unit::MONTH,
            Unit::DAY,
            Unit::HOUR,
            Unit::MINUTE,
            Unit::SECOND,
            Unit::NANOSECOND,
        ];
        for (amount, unit) in amounts.zip(units) {
            tally.add_whole(unit, (sign * amount.unwrap_or(0)).into());
        }
        Some(())
    }
}
