//! Times for programs, as RFC 3339 has them: always with seconds, and with no name of a zone.

use ballroom_storage::{Value, offset_text};
use jiff::tz::Offset;

/// The text of a value that is no string and no container.
pub(super) fn scalar_text(value: &Value) -> String {
    match value {
        Value::Date(date) => date.to_string(),
        Value::LocalTime(time) => time.to_string(),
        Value::Time(time) => format!("{}{}", time.time, offset_text(time.offset)),
        Value::LocalDateTime(time) => time.to_string(),
        // An offset has no seconds there, and local mean times do.
        Value::DateTime(time) if time.offset().seconds() % 60 != 0 => {
            format!("{}Z", Offset::UTC.to_datetime(time.timestamp()))
        }
        Value::DateTime(time) => format!("{}{}", time.datetime(), offset_text(time.offset())),
        other => other.to_string(),
    }
}
