//! Sets of types, in which functions say what they take and give.

use std::fmt;
use std::ops::BitOr;

use ballroom_storage::Value;

/// A set of the language's types. Null belongs to every type, so no set lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u16);

impl Types {
    pub const NONE: Self = Self(0);
    pub const BOOL: Self = Self(1);
    pub const INT: Self = Self(1 << 1);
    pub const FLOAT: Self = Self(1 << 2);
    pub const STRING: Self = Self(1 << 3);
    pub const LIST: Self = Self(1 << 4);
    pub const MAP: Self = Self(1 << 5);
    pub const NODE: Self = Self(1 << 6);
    pub const EDGE: Self = Self(1 << 7);
    pub const PATH: Self = Self(1 << 8);
    pub const DATE: Self = Self(1 << 9);
    pub const LOCAL_TIME: Self = Self(1 << 10);
    pub const TIME: Self = Self(1 << 11);
    pub const LOCAL_DATETIME: Self = Self(1 << 12);
    pub const DATETIME: Self = Self(1 << 13);
    pub const DURATION: Self = Self(1 << 14);
    pub const ANY: Self = Self((1 << 15) - 1);
    pub const NUMBER: Self = Self::INT.or(Self::FLOAT);
    /// Every temporal type but the duration.
    pub const INSTANT: Self =
        Self::DATE.or(Self::LOCAL_TIME).or(Self::TIME).or(Self::LOCAL_DATETIME).or(Self::DATETIME);
    pub const TEMPORAL: Self = Self::INSTANT.or(Self::DURATION);

    /// A set comes before its members, so that a message takes the shortest way to say it.
    const NAMES: [(Self, &str); 19] = [
        (Self::ANY, "any value"),
        (Self::BOOL, "a boolean"),
        (Self::NUMBER, "a number"),
        (Self::INT, "an integer"),
        (Self::FLOAT, "a float"),
        (Self::STRING, "a string"),
        (Self::LIST, "a list"),
        (Self::MAP, "a map"),
        (Self::NODE, "a node"),
        (Self::EDGE, "an edge"),
        (Self::PATH, "a path"),
        (Self::TEMPORAL, "a temporal value"),
        (Self::INSTANT, "a date or time"),
        (Self::DATE, "a date"),
        (Self::LOCAL_TIME, "a local time"),
        (Self::TIME, "a time"),
        (Self::LOCAL_DATETIME, "a local datetime"),
        (Self::DATETIME, "a datetime"),
        (Self::DURATION, "a duration"),
    ];

    /// The one type of a value, or none for null.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NONE,
            Value::Bool(_) => Self::BOOL,
            Value::Int(_) => Self::INT,
            Value::Float(_) => Self::FLOAT,
            Value::String(_) => Self::STRING,
            Value::List(_) | Value::Vector(_) => Self::LIST,
            Value::Map(_) => Self::MAP,
            Value::Node(_) => Self::NODE,
            Value::Edge(_) => Self::EDGE,
            Value::Path(_) => Self::PATH,
            Value::Date(_) => Self::DATE,
            Value::LocalTime(_) => Self::LOCAL_TIME,
            Value::Time(_) => Self::TIME,
            Value::LocalDateTime(_) => Self::LOCAL_DATETIME,
            Value::DateTime(_) => Self::DATETIME,
            Value::Duration(_) => Self::DURATION,
        }
    }

    /// The union, as `|` gives it outside constants.
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether a value that is not null has one of these types.
    pub fn has(self, value: &Value) -> bool {
        self.intersects(Self::of(value))
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

/// As in `a number, a string or a list`.
impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        let mut names = Vec::new();
        for (Self(bits), name) in Self::NAMES {
            if rest & bits == bits {
                rest &= !bits;
                names.push(name);
            }
        }
        match names.split_last() {
            None => f.write_str("null"),
            Some((only, [])) => f.write_str(only),
            Some((last, others)) => write!(f, "{} or {last}", others.join(", ")),
        }
    }
}
