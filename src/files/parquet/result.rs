//! A result as Arrow's record batches.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    ArrayRef, DurationMicrosecondArray, FixedSizeListArray, LargeListArray, NullArray, RecordBatch,
    RecordBatchOptions, StructArray, Time64NanosecondArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema};
use ballroom_storage::{Array, ColumnType, Data, MICROS_PER_DAY, Map, Value};
use jiff::civil;
use rayon::prelude::*;

use super::to_arrow::{Shape, field, to_arrow};
use crate::elements::Elements;
use crate::error::{Error, ErrorKind, Result};
use crate::files::table::{PART_ROWS, Table};
use crate::query::Output;

/// Maps with more keys than this between them are JSON, since a struct has every key in every row.
const MOST_FIELDS: usize = 256;

/// Arrow's C interface refuses schemas that nest much deeper, so from here on values are JSON too.
const MOST_DEPTH: usize = 16;

/// A result as at least one batch. If it `is_for_loading`, its columns are as in a Parquet file,
/// which gives every property back; otherwise they have the types that Arrow's users expect.
pub(crate) fn to_batches(
    names: &[Arc<str>],
    rows: Vec<Output>,
    graph: &Elements,
    is_for_loading: bool,
) -> Result<Vec<RecordBatch>> {
    let table = &Table::of_result(names, rows, graph.clone(), PART_ROWS);
    let (mut fields, mut parts) = (Vec::new(), vec![Vec::new(); table.parts.max(1)]);
    for (column, name) in names.iter().enumerate() {
        let arrays = match table.parts {
            0 => vec![Array::default()],
            parts => {
                let read = (0..parts).into_par_iter().map(|part| table.read(part, column));
                read.collect::<Result<_>>()?
            }
        };
        let (field, arrays) = Converter { table, is_for_loading, depth: 0 }.column(name, arrays)?;
        fields.push(field);
        parts.iter_mut().zip(arrays).for_each(|(part, array)| part.push(array));
    }
    let schema = Arc::new(Schema::new(fields));
    let batch = |columns: Vec<ArrayRef>| {
        let rows = columns.first().map_or(0, |first| first.len());
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(schema.clone(), columns, &options)
            .map_err(|cause| Error::new(ErrorKind::Internal, cause.to_string()))
    };
    parts.into_iter().map(batch).collect()
}

#[derive(Clone, Copy)]
struct Converter<'t> {
    table: &'t Table<'t>,
    is_for_loading: bool,
    depth: usize,
}

impl Converter<'_> {
    /// The parts of one column, all in one type.
    fn column(self, name: &str, parts: Vec<Array>) -> Result<(Field, Vec<ArrayRef>)> {
        let shapes: Vec<_> = parts.par_iter().map(|part| Shape::of_array(part, false)).collect();
        let shape = shapes.into_iter().fold(Shape::Unknown, |a, b| a.join(b, false));
        let named = |array: &ArrayRef| Field::new(name, array.data_type().clone(), true);
        if shape == Shape::Unknown {
            let nulls = |part: &Array| Arc::new(NullArray::new(part.len())) as ArrayRef;
            return Ok((Field::new(name, DataType::Null, true), parts.iter().map(nulls).collect()));
        }
        let (has_json, mut column_type) = (shape.has_json(), shape.column_type());
        if self.is_for_loading && column_type == ColumnType::Float && parts.iter().any(is_rounded) {
            column_type = ColumnType::Any;
        }
        if !self.is_for_loading
            && self.depth < MOST_DEPTH
            && (has_json || is_text_in_parquet(&column_type))
            && let Some(whole) = self.native(parts.iter().flat_map(Array::iter).collect())?
        {
            let mut end = 0;
            let slice = |part: &Array| {
                end += part.len();
                whole.slice(end - part.len(), part.len())
            };
            return Ok((named(&whole), parts.iter().map(slice).collect()));
        }
        let convert = |part| to_arrow(part, &column_type, self.table);
        let arrays: Vec<_> = parts.into_par_iter().map(convert).collect::<Result<_>>()?;
        let ColumnType::Vector(dim) = column_type else {
            return Ok((field(name, &column_type), arrays));
        };
        // A null row has its numbers too, so all the lists have one size.
        let fixed = |array: &ArrayRef| -> ArrayRef {
            let (item, _, numbers, nulls) = array.as_list::<i64>().clone().into_parts();
            Arc::new(FixedSizeListArray::new(item, dim as i32, numbers, nulls))
        };
        let arrays: Vec<_> = arrays.iter().map(fixed).collect();
        Ok((named(&arrays[0]), arrays))
    }

    /// Values that Parquet files hold as text, in a type of Arrow's if they share one.
    fn native(self, values: Vec<Value>) -> Result<Option<ArrayRef>> {
        let nulls: NullBuffer = values.iter().map(|value| !value.is_null()).collect();
        if let Some(micros) = every(&values, exact_micros) {
            return Ok(Some(Arc::new(DurationMicrosecondArray::new(micros.into(), Some(nulls)))));
        }
        if let Some(nanos) = every(&values, nanos_of_day) {
            return Ok(Some(Arc::new(Time64NanosecondArray::new(nanos.into(), Some(nulls)))));
        }
        let values = values.into_iter().map(|value| self.spelt_out(value));
        let values: Vec<_> = values.collect::<Result<_>>()?;
        let inner = |name: &str, values: Vec<Value>| -> Result<(Field, ArrayRef)> {
            let deeper = Self { depth: self.depth + 1, ..self };
            let (field, mut arrays) = deeper.column(name, vec![Data::Values(values).into()])?;
            Ok((field, arrays.swap_remove(0)))
        };
        let list =
            |value: &Value| if let Value::List(it) = value { Some(it.clone()) } else { None };
        if let Some(lists) = every(&values, list) {
            let offsets = OffsetBuffer::from_lengths(lists.iter().map(|list| list.len()));
            let (item, items) = inner("element", lists.concat())?;
            return Ok(Some(Arc::new(LargeListArray::new(
                item.into(),
                offsets,
                items,
                Some(nulls),
            ))));
        }
        let map = |value: &Value| if let Value::Map(it) = value { Some(it.clone()) } else { None };
        let Some(maps) = every(&values, map) else { return Ok(None) };
        let keys: BTreeSet<_> = maps.iter().flat_map(|map| map.keys()).collect();
        if !(1..=MOST_FIELDS).contains(&keys.len()) {
            return Ok(None);
        }
        let member = |key: &Arc<str>| {
            inner(key, maps.iter().map(|map| map.get(key).cloned().unwrap_or_default()).collect())
        };
        let (fields, members): (Vec<_>, _) = keys.into_iter().map(member).collect::<Result<_>>()?;
        Ok(Some(Arc::new(StructArray::new(fields.into(), members, Some(nulls)))))
    }

    /// A node, an edge or a path as the map that JSON shows for it.
    fn spelt_out(self, value: Value) -> Result<Value> {
        let graph = &self.table.graph;
        let map: Map = match value {
            Value::Node(id) => {
                let node = graph.node(id)?;
                let labels = Value::List(node.labels.into_iter().map(Value::String).collect());
                crate::params! {
                    "id" => id.number(), "labels" => labels, "properties" => or_null(node.properties)
                }
            }
            Value::Edge(id) => {
                let edge = graph.edge(id)?;
                crate::params! {
                    "id" => id.number(), "type" => edge.kind,
                    "source" => edge.source.number(), "target" => edge.target.number(),
                    "properties" => or_null(edge.properties)
                }
            }
            Value::Path(path) => crate::params! {
                "nodes" => Value::List(path.nodes.iter().copied().map(Value::Node).collect()),
                "edges" => Value::List(path.edges.iter().copied().map(Value::Edge).collect())
            },
            other => return Ok(other),
        };
        Ok(map.into())
    }
}

/// A struct needs a field.
fn or_null(properties: Map) -> Option<Map> {
    (!properties.is_empty()).then_some(properties)
}

/// Whether it has an integer that no float holds.
fn is_rounded(array: &Array) -> bool {
    let is_huge =
        |value| matches!(value, Value::Int(n) if n.unsigned_abs() > 1 << f64::MANTISSA_DIGITS);
    !matches!(array.data, Data::Float(_)) && array.iter().any(is_huge)
}

fn is_text_in_parquet(column_type: &ColumnType) -> bool {
    match column_type {
        ColumnType::List(item) => is_text_in_parquet(item),
        other => matches!(other, ColumnType::Duration | ColumnType::Any),
    }
}

/// `convert` of each value, and the default for each null, unless it refuses one.
fn every<T: Default>(values: &[Value], convert: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    values.iter().map(|it| if it.is_null() { Some(T::default()) } else { convert(it) }).collect()
}

/// The length of a duration that has no months, with days of 24 hours.
fn exact_micros(value: &Value) -> Option<i64> {
    let Value::Duration(span) = value else { return None };
    let micros = i128::from(span.days) * i128::from(MICROS_PER_DAY)
        + i128::from(span.seconds) * 1_000_000
        + i128::from(span.nanos / 1000);
    micros.try_into().ok().filter(|_| span.months == 0 && span.nanos % 1000 == 0)
}

fn nanos_of_day(value: &Value) -> Option<i64> {
    let Value::LocalTime(time) = value else { return None };
    Some(time.duration_since(civil::Time::midnight()).as_nanos() as i64)
}
