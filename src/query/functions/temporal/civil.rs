//! A date or a time of day from whichever of its fields are given.

use std::ops::RangeInclusive;

use jiff::civil::{self, ISOWeekDate, Weekday};

use super::calendar::{add_days, add_months, first_of_quarter, quarter};
use super::{SECOND, out_of_range};
use crate::error::Result;
use crate::query::functions::argument_error;

#[derive(Default, PartialEq)]
pub struct DateFields {
    pub year: Option<i64>,
    pub month: Option<i64>,
    pub day: Option<i64>,
    pub week: Option<i64>,
    pub day_of_week: Option<i64>,
    pub quarter: Option<i64>,
    pub day_of_quarter: Option<i64>,
    pub ordinal_day: Option<i64>,
}

#[derive(Default, PartialEq)]
pub struct TimeFields {
    pub hour: Option<i64>,
    pub minute: Option<i64>,
    pub second: Option<i64>,
    pub millisecond: Option<i64>,
    pub microsecond: Option<i64>,
    pub nanosecond: Option<i64>,
}

impl DateFields {
    pub fn resolve(&self, base: Option<civil::Date>) -> Result<civil::Date> {
        let by_month = self.month.or(self.day).is_some();
        let by_week = self.week.or(self.day_of_week).is_some();
        let by_quarter = self.quarter.or(self.day_of_quarter).is_some();
        let ways = [by_month, by_week, by_quarter, self.ordinal_day.is_some()];
        if ways.into_iter().filter(|&used| used).count() > 1 {
            return Err(argument_error(
                "a date is given by month, week, quarter or ordinal day, not by several",
            ));
        }
        if base.is_none() {
            self.year.ok_or_else(|| argument_error("a date needs a `year`"))?;
            needs(("day", self.day), ("month", self.month))?;
            needs(("dayOfWeek", self.day_of_week), ("week", self.week))?;
            needs(("dayOfQuarter", self.day_of_quarter), ("quarter", self.quarter))?;
        }
        let year = within("the year", self.year, -9999..=9999)?;
        if by_week {
            return self.by_week(year, base.map(civil::Date::iso_week_date));
        }
        let base = base.unwrap_or(civil::date(0, 1, 1));
        let months = match within("the quarter", self.quarter, 1..=4)? {
            Some(wanted) => 3 * (wanted - quarter(base)),
            None => within("the month", self.month, 1..=12)?
                .map_or(0, |month| month - i64::from(base.month())),
        };
        let date =
            add_months(base, 12 * year.map_or(0, |year| year - i64::from(base.year())) + months)?;
        let (what, day, first, last) = if by_quarter {
            let first = first_of_quarter(date)?;
            (
                "the day of that quarter",
                self.day_of_quarter,
                first,
                add_months(first, 2)?.last_of_month(),
            )
        } else if self.ordinal_day.is_some() {
            ("the day of that year", self.ordinal_day, date.first_of_year(), date.last_of_year())
        } else {
            ("the day of that month", self.day, date.first_of_month(), date.last_of_month())
        };
        let length = last.day_of_year() - first.day_of_year() + 1;
        within(what, day, 1..=length.into())?.map_or(Ok(date), |day| add_days(first, day - 1))
    }

    /// Here the year is the one that ISO 8601 counts the week in.
    fn by_week(&self, year: Option<i64>, base: Option<ISOWeekDate>) -> Result<civil::Date> {
        let year = year.map(|year| year as i16).or(base.map(ISOWeekDate::year)).unwrap_or_default();
        let first = ISOWeekDate::new(year, 1, Weekday::Monday).map_err(out_of_range)?;
        let week = self.week.or(base.map(|base| base.week().into()));
        let week = within("the week of that year", week, 1..=first.weeks_in_year().into())?;
        let day =
            self.day_of_week.or(base.map(|base| base.weekday().to_monday_one_offset().into()));
        let day = within("the day of the week", day, 1..=7)?;
        add_days(first.date(), 7 * (week.unwrap_or(1) - 1) + day.unwrap_or(1) - 1)
    }
}

impl TimeFields {
    /// The time of day, if the fields or the base give one.
    pub fn resolve(&self, base: Option<civil::Time>) -> Result<Option<civil::Time>> {
        if *self == Self::default() {
            return Ok(base);
        }
        let nanos = self.subsecond()?;
        if base.is_none() {
            needs(("minute", self.minute), ("hour", self.hour))?;
            needs(("second", self.second), ("minute", self.minute))?;
            needs(("fraction of a second", nanos), ("second", self.second))?;
        }
        let base = base.unwrap_or(civil::Time::midnight());
        let hour = within("the hour", self.hour, 0..=23)?.map_or(base.hour(), |hour| hour as i8);
        let minute =
            within("the minute", self.minute, 0..=59)?.map_or(base.minute(), |minute| minute as i8);
        let second =
            within("the second", self.second, 0..=59)?.map_or(base.second(), |second| second as i8);
        let nanos = nanos.map_or(base.subsec_nanosecond(), |nanos| nanos as i32);
        civil::Time::new(hour, minute, second, nanos).map(Some).map_err(out_of_range)
    }

    /// In nanoseconds. Each field may fill what the larger ones leave.
    fn subsecond(&self) -> Result<Option<i64>> {
        let (mut total, mut room) = (None, SECOND as i64);
        for (what, field, unit) in [
            ("the millisecond", self.millisecond, 1_000_000),
            ("the microsecond", self.microsecond, 1000),
            ("the nanosecond", self.nanosecond, 1),
        ] {
            if let Some(amount) = within(what, field, 0..=room / unit - 1)? {
                *total.get_or_insert(0) += amount * unit;
                room = unit;
            }
        }
        Ok(total)
    }
}

fn within(what: &str, field: Option<i64>, range: RangeInclusive<i64>) -> Result<Option<i64>> {
    match field {
        Some(given) if !range.contains(&given) => {
            let (least, most) = range.into_inner();
            Err(argument_error(format!("{what} must be from {least} to {most}, not {given}")))
        }
        _ => Ok(field),
    }
}

fn needs(smaller: (&str, Option<i64>), larger: (&str, Option<i64>)) -> Result<()> {
    match (smaller, larger) {
        ((smaller, Some(_)), (larger, None)) => {
            Err(argument_error(format!("the {smaller} is given without `{larger}`")))
        }
        _ => Ok(()),
    }
}
