//! Single values as bytes, for the log and for columns of mixed type: a tag, then the fields.

use std::sync::Arc;

use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};

use crate::value::{Duration, OffsetTime, Value};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const STRING: u8 = 5;
const DATE: u8 = 6;
const LOCAL_TIME: u8 = 7;
const TIME: u8 = 8;
const LOCAL_DATE_TIME: u8 = 9;
const DATE_TIME: u8 = 10;
const DURATION: u8 = 11;
const LIST: u8 = 12;
const VECTOR: u8 = 13;

/// Appends a zigzag LEB128 number.
pub(crate) fn put_int(out: &mut Vec<u8>, number: impl Into<i64>) {
    let number: i64 = number.into();
    let mut rest = ((number << 1) ^ (number >> 63)) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_int(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

fn put_date(out: &mut Vec<u8>, date: civil::Date) {
    put_int(out, date.year());
    out.extend([date.month() as u8, date.day() as u8]);
}

fn put_time(out: &mut Vec<u8>, time: civil::Time) {
    out.extend([time.hour() as u8, time.minute() as u8, time.second() as u8]);
    put_int(out, time.subsec_nanosecond());
}

/// Appends a value that can be a property.
pub(crate) fn put_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.push(NULL),
        Value::Bool(value) => out.push(if *value { TRUE } else { FALSE }),
        Value::Int(value) => {
            out.push(INT);
            put_int(out, *value);
        }
        Value::Float(value) => {
            out.push(FLOAT);
            out.extend(value.to_le_bytes());
        }
        Value::String(text) => {
            out.push(STRING);
            put_bytes(out, text.as_bytes());
        }
        Value::Date(date) => {
            out.push(DATE);
            put_date(out, *date);
        }
        Value::LocalTime(time) => {
            out.push(LOCAL_TIME);
            put_time(out, *time);
        }
        Value::Time(OffsetTime { time, offset }) => {
            out.push(TIME);
            put_time(out, *time);
            put_int(out, offset.seconds());
        }
        Value::LocalDateTime(time) => {
            out.push(LOCAL_DATE_TIME);
            put_date(out, time.date());
            put_time(out, time.time());
        }
        Value::DateTime(time) => {
            out.push(DATE_TIME);
            put_int(out, time.timestamp().as_second());
            put_int(out, time.timestamp().subsec_nanosecond());
            put_int(out, time.offset().seconds());
            let zone = time.time_zone();
            let name = zone.iana_name().filter(|_| *zone != TimeZone::UTC);
            put_bytes(out, name.unwrap_or_default().as_bytes());
        }
        Value::Duration(duration) => {
            out.push(DURATION);
            let Duration { months, days, seconds, nanos } = **duration;
            [months, days, seconds, nanos.into()].into_iter().for_each(|part| put_int(out, part));
        }
        Value::List(items) => {
            out.push(LIST);
            put_int(out, items.len() as i64);
            items.iter().for_each(|item| put_value(out, item));
        }
        Value::Vector(numbers) => {
            out.push(VECTOR);
            put_int(out, 4 * numbers.len() as i64);
            out.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        }
        Value::Map(_) | Value::Node(_) | Value::Edge(_) | Value::Path(_) => {
            unreachable!("no column type accepts a {}", value.type_name())
        }
    }
}

/// Reads what the `put` functions wrote. Anything else gives `None`.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn int<T: TryFrom<i64>>(&mut self) -> Option<T> {
        let mut zigzag = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return ((zigzag >> 1) as i64 ^ -(zigzag as i64 & 1)).try_into().ok();
            }
        }
        None
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.int()?;
        self.0.split_off(..len)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    fn date(&mut self) -> Option<civil::Date> {
        civil::Date::new(self.int()?, self.byte()? as i8, self.byte()? as i8).ok()
    }

    fn time(&mut self) -> Option<civil::Time> {
        let (hour, minute, second) = (self.byte()? as i8, self.byte()? as i8, self.byte()? as i8);
        civil::Time::new(hour, minute, second, self.int()?).ok()
    }

    fn offset(&mut self) -> Option<Offset> {
        Offset::from_seconds(self.int()?).ok()
    }

    pub fn value(&mut self) -> Option<Value> {
        Some(match self.byte()? {
            NULL => Value::Null,
            FALSE => Value::Bool(false),
            TRUE => Value::Bool(true),
            INT => Value::Int(self.int()?),
            FLOAT => Value::Float(f64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?)),
            STRING => self.text()?.into(),
            DATE => Value::Date(self.date()?),
            LOCAL_TIME => Value::LocalTime(self.time()?),
            TIME => Value::Time(OffsetTime { time: self.time()?, offset: self.offset()? }),
            LOCAL_DATE_TIME => {
                Value::LocalDateTime(civil::DateTime::from_parts(self.date()?, self.time()?))
            }
            DATE_TIME => {
                let instant = Timestamp::new(self.int()?, self.int()?).ok()?;
                let (offset, name) = (self.offset()?, self.text()?);
                // A machine that does not know the zone still gets the instant and the local time.
                let named = if name.is_empty() { None } else { TimeZone::get(name).ok() };
                instant.to_zoned_datetime(named.unwrap_or(TimeZone::fixed(offset))).into()
            }
            DURATION => Value::Duration(Arc::new(Duration {
                months: self.int()?,
                days: self.int()?,
                seconds: self.int()?,
                nanos: self.int()?,
            })),
            LIST => {
                let len: usize = self.int()?;
                Value::List((0..len).map(|_| self.value()).collect::<Option<_>>()?)
            }
            VECTOR => {
                let numbers = self.bytes()?.as_chunks().0;
                Value::Vector(numbers.iter().map(|&number| f32::from_le_bytes(number)).collect())
            }
            _ => return None,
        })
    }
}
