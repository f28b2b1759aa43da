//! Values as text: a literal of the query language, with times in ISO 8601.

use std::fmt::{self, Display, Formatter, Write};

use jiff::civil;
use jiff::tz::Offset;

use crate::value::{Duration, Value};

/// Strings are quoted and escaped. Times are bare, in their shortest form: `2015-06-01T12:30Z`.
/// Nodes and edges show only their ids.
impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Float(number) => write_float(f, *number),
            Self::String(text) => write_quoted(f, text),
            Self::Date(date) => write_date(f, *date),
            Self::LocalTime(time) => write_time(f, *time),
            Self::Time(time) => {
                write_time(f, time.time)?;
                write!(f, "{}", offset_text(time.offset))
            }
            Self::LocalDateTime(time) => write_date_time(f, *time),
            Self::DateTime(time) => {
                write_date_time(f, time.datetime())?;
                write!(f, "{}", offset_text(time.offset()))?;
                match time.time_zone().iana_name() {
                    None | Some("UTC") => Ok(()),
                    Some(name) => write!(f, "[{name}]"),
                }
            }
            Self::Duration(duration) => write!(f, "{duration}"),
            Self::List(items) => write_all(f, ['[', ']'], &**items, |f, item| write!(f, "{item}")),
            Self::Vector(numbers) => {
                write_all(f, ['[', ']'], &**numbers, |f, number| write_float(f, *number))
            }
            Self::Map(map) => {
                write_all(f, ['{', '}'], &**map, |f, (key, value)| write!(f, "{key}: {value}"))
            }
            Self::Node(node) => write!(f, "(#{}:{})", node.table.0, node.row),
            Self::Edge(edge) => write!(f, "[#{}:{}]", edge.set.0, edge.row),
            Self::Path(path) => {
                for (position, node) in path.nodes.iter().enumerate() {
                    write!(f, "{}", Self::Node(*node))?;
                    if let Some(edge) = path.edges.get(position) {
                        write!(f, "-{}-", Self::Edge(*edge))?;
                    }
                }
                Ok(())
            }
        }
    }
}

/// ISO 8601, with a sign on each negative part: `P1Y2M-3DT4H5M6.5S`.
impl Display for Duration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const SECOND: i128 = 1_000_000_000;
        let part = |f: &mut Formatter<'_>, amount: i128, unit: char| match amount {
            0 => Ok(()),
            _ => write!(f, "{amount}{unit}"),
        };
        if *self == Self::default() {
            return f.write_str("PT0S");
        }
        f.write_char('P')?;
        part(f, (self.months / 12).into(), 'Y')?;
        part(f, (self.months % 12).into(), 'M')?;
        part(f, self.days.into(), 'D')?;
        let nanos = i128::from(self.seconds) * SECOND + i128::from(self.nanos);
        if nanos == 0 {
            return Ok(());
        }
        f.write_char('T')?;
        part(f, nanos / (3600 * SECOND), 'H')?;
        part(f, nanos / (60 * SECOND) % 60, 'M')?;
        let rest = nanos % (60 * SECOND);
        if rest % SECOND == 0 {
            return part(f, rest / SECOND, 'S');
        }
        let sign = if rest < 0 { "-" } else { "" };
        let fraction = format!("{:09}", rest.abs() % SECOND);
        write!(f, "{sign}{}.{}S", rest.abs() / SECOND, fraction.trim_end_matches('0'))
    }
}

/// An offset from UTC as ISO 8601 writes it: `Z`, `+01:00` or `-02:05:07`.
pub fn offset_text(offset: Offset) -> impl Display {
    fmt::from_fn(move |f| {
        if offset.is_zero() {
            return f.write_char('Z');
        }
        let sign = if offset.is_negative() { '-' } else { '+' };
        let seconds = offset.seconds().abs();
        write!(f, "{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?;
        if seconds % 60 == 0 { Ok(()) } else { write!(f, ":{:02}", seconds % 60) }
    })
}

/// The fewest digits that read back as the same number of that width, never looking like an integer.
fn write_float(f: &mut Formatter<'_>, number: impl Into<f64> + fmt::Debug + Copy) -> fmt::Result {
    match number.into() {
        f64::INFINITY => f.write_str("Infinity"),
        f64::NEG_INFINITY => f.write_str("-Infinity"),
        _ => write!(f, "{number:?}"),
    }
}

fn write_quoted(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('\'')?;
    for character in text.chars() {
        match character {
            '\'' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", character.escape_default())?,
            _ if character.is_control() => write!(f, "\\u{:04x}", u32::from(character))?,
            _ => f.write_char(character)?,
        }
    }
    f.write_char('\'')
}

fn write_date(f: &mut Formatter<'_>, date: civil::Date) -> fmt::Result {
    let sign = if date.year() < 0 { "-" } else { "" };
    write!(f, "{sign}{:04}-{:02}-{:02}", date.year().abs(), date.month(), date.day())
}

fn write_time(f: &mut Formatter<'_>, time: civil::Time) -> fmt::Result {
    write!(f, "{:02}:{:02}", time.hour(), time.minute())?;
    match (time.second(), time.subsec_nanosecond()) {
        (0, 0) => Ok(()),
        (second, 0) => write!(f, ":{second:02}"),
        (second, nanos) if nanos % 1_000_000 == 0 => {
            write!(f, ":{second:02}.{:03}", nanos / 1_000_000)
        }
        (second, nanos) if nanos % 1000 == 0 => write!(f, ":{second:02}.{:06}", nanos / 1000),
        (second, nanos) => write!(f, ":{second:02}.{nanos:09}"),
    }
}

fn write_date_time(f: &mut Formatter<'_>, time: civil::DateTime) -> fmt::Result {
    write_date(f, time.date())?;
    f.write_char('T')?;
    write_time(f, time.time())
}

fn write_all<T>(
    f: &mut Formatter<'_>,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    write_item: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_char(open)?;
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            f.write_str(", ")?;
        }
        write_item(f, item)?;
    }
    f.write_char(close)
}
