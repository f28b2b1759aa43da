//! Our arrays as Arrow's, in the types that a Parquet file has for them.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float32Array, Float64Array, Int64Array, LargeListArray,
    LargeStringArray, TimestampMicrosecondArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, TimeUnit};
use ballroom_storage::{Array, ColumnType, Data, MICROS_PER_DAY, Value};
use rayon::prelude::*;

use super::{TYPE_KEY, tagged};
use crate::error::{Error, ErrorKind, Result};
use crate::files::table::Table;
use crate::render::plain_text;

/// What some values have in common.
#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    /// There are only nulls.
    Unknown,
    Scalar(ColumnType),
    List(Box<Shape>),
    /// Some are maps or graph elements, which are written as in CSV.
    Json,
}

impl Shape {
    const MIXED: Self = Self::Scalar(ColumnType::Any);

    /// Unless `is_exact`, any date with a time is a `TIMESTAMP` and integers mix with floats.
    fn of(value: &Value, is_exact: bool) -> Self {
        Self::Scalar(match value {
            Value::Null => return Self::Unknown,
            Value::List(items) => return Self::List(Box::new(Self::of_all(items, is_exact))),
            Value::Map(_) | Value::Node(_) | Value::Edge(_) | Value::Path(_) => return Self::Json,
            Value::Duration(_) => ColumnType::Duration,
            Value::DateTime(_) | Value::LocalDateTime(_) if !is_exact => ColumnType::Timestamp,
            Value::String(_) => ColumnType::String,
            Value::Vector(numbers) if !numbers.is_empty() => {
                ColumnType::Vector(numbers.len() as u32)
            }
            other => Array::from_values(vec![other.clone()]).column_type(),
        })
    }

    fn of_all(values: &[Value], is_exact: bool) -> Self {
        values
            .iter()
            .fold(Self::Unknown, |shape, value| shape.join(Self::of(value, is_exact), is_exact))
    }

    pub fn of_array(array: &Array, is_exact: bool) -> Self {
        match &array.data {
            Data::Values(_) => Self::of_all(&array.iter().collect::<Vec<_>>(), is_exact),
            _ => Self::Scalar(array.column_type()),
        }
    }

    pub fn of_column(table: &Table, column: usize) -> Result<Self> {
        if table.types[column] != ColumnType::Any {
            return Ok(Self::Scalar(table.types[column].clone()));
        }
        let shape = |part| Ok(Self::of_array(&table.read(part, column)?, table.is_exact));
        let shapes: Vec<_> = (0..table.parts).into_par_iter().map(shape).collect::<Result<_>>()?;
        Ok(shapes.into_iter().fold(Self::Unknown, |a, b| a.join(b, table.is_exact)))
    }

    pub fn join(self, other: Self, is_exact: bool) -> Self {
        use ColumnType::{Float, Int};
        match (self, other) {
            (Self::Unknown, shape) | (shape, Self::Unknown) => shape,
            (Self::List(a), Self::List(b)) => Self::List(Box::new(a.join(*b, is_exact))),
            (a, b) if a == b => a,
            (Self::Scalar(Int | Float), Self::Scalar(Int | Float)) if !is_exact => {
                Self::Scalar(Float)
            }
            (a, b) if a.has_json() || b.has_json() => Self::Json,
            _ => Self::MIXED,
        }
    }

    pub fn has_json(&self) -> bool {
        matches!(self, Self::Json) || matches!(self, Self::List(item) if item.has_json())
    }

    pub fn column_type(self) -> ColumnType {
        match self {
            Self::Unknown | Self::Json => ColumnType::String,
            Self::Scalar(column_type) => column_type,
            Self::List(item) => ColumnType::List(Box::new(item.column_type())),
        }
    }
}

pub(super) fn field(name: &str, column_type: &ColumnType) -> Field {
    let plain = |data_type| Field::new(name, data_type, true);
    match column_type {
        ColumnType::Bool => plain(DataType::Boolean),
        ColumnType::Int => plain(DataType::Int64),
        ColumnType::Float => plain(DataType::Float64),
        ColumnType::String => plain(DataType::LargeUtf8),
        ColumnType::Date => plain(DataType::Date32),
        ColumnType::Timestamp => {
            plain(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
        }
        // Parquet's own intervals have no sign and stop at the millisecond.
        ColumnType::Duration | ColumnType::Any => {
            plain(DataType::LargeUtf8).with_metadata([(TYPE_KEY, column_type.to_string())])
        }
        ColumnType::List(item) => plain(DataType::LargeList(Arc::new(field("element", item)))),
        // Not a list of fixed size, which some readers cannot make null.
        ColumnType::Vector(_) => plain(DataType::LargeList(vector_item())),
    }
}

fn vector_item() -> Arc<Field> {
    Arc::new(Field::new("element", DataType::Float32, true))
}

pub(super) fn to_arrow(
    mut array: Array,
    column_type: &ColumnType,
    table: &Table,
) -> Result<ArrayRef> {
    if array.column_type() != *column_type || *column_type == ColumnType::Any {
        let values = array.iter();
        let text = |value: Value| match column_type {
            _ if value.is_null() => Ok(None),
            ColumnType::Any => Ok(Some(tagged::encode(&value).to_string())),
            _ => plain_text(&value, &table.graph).map(Some),
        };
        match column_type {
            ColumnType::String | ColumnType::Duration | ColumnType::Any => {
                return Ok(Arc::new(values.map(text).collect::<Result<LargeStringArray>>()?));
            }
            ColumnType::List(item) => {
                let (mut lengths, mut items) = (Vec::new(), Vec::new());
                for value in values {
                    let list = if let Value::List(list) = &value { &list[..] } else { &[] };
                    lengths.push(list.len());
                    items.extend_from_slice(list);
                }
                let items = to_arrow(Data::Values(items).into(), item, table)?;
                let (field, offsets) =
                    (Arc::new(field("element", item)), OffsetBuffer::from_lengths(lengths));
                let nulls = (0..array.len()).map(|row| !array.is_null(row)).collect();
                return Ok(Arc::new(LargeListArray::new(field, offsets, items, Some(nulls))));
            }
            _ => {
                let mut typed = Array::new(column_type);
                for value in values {
                    typed.push(column_type.coerce("the column", value)?);
                }
                array = typed;
            }
        }
    }
    let nulls = array.valid.as_deref().map(NullBuffer::from);
    let is_valid = |row: usize| array.valid.as_ref().is_none_or(|valid| valid[row]);
    Ok(match array.data {
        Data::Bool(values) => Arc::new(BooleanArray::new(values.into(), nulls)),
        Data::Int(values) => Arc::new(Int64Array::new(values.into(), nulls)),
        Data::Float(values) => Arc::new(Float64Array::new(values.into(), nulls)),
        Data::Date(values) => {
            let days = values.iter().map(|micros| (micros / MICROS_PER_DAY) as i32);
            Arc::new(Date32Array::new(days.collect(), nulls))
        }
        Data::Timestamp(values) => {
            Arc::new(TimestampMicrosecondArray::new(values.into(), nulls).with_timezone("UTC"))
        }
        Data::String(strings) => {
            let texts = (0..strings.codes.len()).map(|row| is_valid(row).then(|| strings.get(row)));
            Arc::new(texts.collect::<LargeStringArray>())
        }
        Data::Vector { dim, values } => {
            let offsets = OffsetBuffer::from_lengths(std::iter::repeat_n(dim, values.len() / dim));
            Arc::new(LargeListArray::new(
                vector_item(),
                offsets,
                Arc::new(Float32Array::from(values)),
                nulls,
            ))
        }
        Data::Values(_) => {
            return Err(Error::new(
                ErrorKind::Internal,
                format!("a {column_type} column has other values"),
            ));
        }
    })
}
