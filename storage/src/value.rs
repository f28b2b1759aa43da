//! The values that properties hold and queries compute.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{ZonedDateTime, civil, tz::Offset};

use crate::ids::{EdgeId, NodeId};

/// The entries of a map value, in key order.
pub type Map = BTreeMap<Arc<str>, Value>;

/// One value. Cloning is cheap.
///
/// `==` is structural; the query language has its own equality and order.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// `BOOL`.
    Bool(bool),
    /// `INT64`.
    Int(i64),
    /// `DOUBLE`.
    Float(f64),
    /// `STRING`.
    String(Arc<str>),
    /// `DATE`.
    Date(civil::Date),
    /// A time of day with no zone.
    LocalTime(civil::Time),
    /// A time of day at an offset from UTC.
    Time(OffsetTime),
    /// A date and time with no zone.
    LocalDateTime(civil::DateTime),
    /// An instant in a zone. A `TIMESTAMP` column reads as one in UTC.
    DateTime(Arc<ZonedDateTime>),
    /// `DURATION`.
    Duration(Arc<Duration>),
    /// A list of any values.
    List(Arc<[Value]>),
    /// `FLOAT[n]`. To the query language it is a list of floats.
    Vector(Arc<[f32]>),
    /// A map. Never a property.
    Map(Arc<Map>),
    /// A node. Never a property.
    Node(NodeId),
    /// An edge. Never a property.
    Edge(EdgeId),
    /// A path. Never a property.
    Path(Arc<Path>),
}

/// A time of day at an offset from UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OffsetTime {
    /// The time on the local clock.
    pub time: civil::Time,
    /// How far that clock is ahead of UTC.
    pub offset: Offset,
}

/// A length of time. Months, days and seconds are kept apart because none is a fixed number of another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Duration {
    /// Calendar months.
    pub months: i64,
    /// Calendar days.
    pub days: i64,
    /// Whole seconds, rounded down.
    pub seconds: i64,
    /// The rest of a second, in `0..1_000_000_000`.
    pub nanos: i32,
}

/// A walk through the graph: `edges[i]` joins `nodes[i]` and `nodes[i + 1]`, in either direction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    /// The nodes in order; one more than there are edges.
    pub nodes: Vec<NodeId>,
    /// The edges in order.
    pub edges: Vec<EdgeId>,
}

impl Value {
    /// Whether this is [`Value::Null`].
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The name of the value's type, as messages show it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Bool(_) => "BOOL",
            Self::Int(_) => "INT64",
            Self::Float(_) => "DOUBLE",
            Self::String(_) => "STRING",
            Self::Date(_) => "DATE",
            Self::LocalTime(_) => "LOCAL TIME",
            Self::Time(_) => "TIME",
            Self::LocalDateTime(_) => "LOCAL DATETIME",
            Self::DateTime(_) => "TIMESTAMP",
            Self::Duration(_) => "DURATION",
            Self::List(_) => "LIST",
            Self::Vector(_) => "VECTOR",
            Self::Map(_) => "MAP",
            Self::Node(_) => "NODE",
            Self::Edge(_) => "EDGE",
            Self::Path(_) => "PATH",
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Bool,
    i32 => Int,
    u32 => Int,
    i64 => Int,
    f64 => Float,
    &str => String,
    String => String,
    Arc<str> => String,
    civil::Date => Date,
    ZonedDateTime => DateTime,
    Duration => Duration,
    Vec<Value> => List,
    Vec<f32> => Vector,
    &[f32] => Vector,
    Map => Map,
    NodeId => Node,
    EdgeId => Edge,
    Path => Path,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
