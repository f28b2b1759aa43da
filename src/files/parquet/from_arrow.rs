//! Arrow's arrays as ours.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array as _, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use ballroom_storage::{Array, ColumnType, Data, Duration, MICROS_PER_DAY, Map, Value};
use jiff::{SignedDuration, civil};

use super::{TYPE_KEY, tagged};
use crate::elements::Elements;
use crate::query::functions::parse_duration;
use crate::render::plain_text;

/// The microseconds of the years -9999 to 9999.
const TIMES: Range<i128> = -377_705_116_800_000_000..253_402_300_800_000_000;

const SECOND: i128 = 1_000_000_000;

/// An array and its type. Without a type, it holds texts from which one is to be inferred.
type Column = (Option<ColumnType>, Array);

/// The error says what the column holds that cannot be read.
pub(super) fn column(field: &Field, array: &ArrayRef) -> Result<Column, String> {
    let (own, mut converted) = convert(field, array)?;
    if let Some(nulls) = array.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        converted.valid = Some(nulls.iter().collect());
    }
    Ok((own, converted))
}

fn convert(field: &Field, array: &ArrayRef) -> Result<Column, String> {
    let typed = |data: Data| {
        let array = Array::from(data);
        Ok((Some(array.column_type()), array))
    };
    let untyped = |texts: Vec<String>| Ok((None, Data::String(texts.iter().collect()).into()));
    let values = |own, values: Vec<Value>| Ok((Some(own), Data::Values(values).into()));
    match array.data_type() {
        DataType::Null => Ok((None, Array::nulls(&ColumnType::String, array.len()))),
        DataType::Boolean => typed(Data::Bool(array.as_boolean().values().iter().collect())),
        DataType::Int8 => typed(Data::Int(each::<Int8Type, _>(array, i64::from))),
        DataType::Int16 => typed(Data::Int(each::<Int16Type, _>(array, i64::from))),
        DataType::Int32 => typed(Data::Int(each::<Int32Type, _>(array, i64::from))),
        DataType::Int64 => typed(Data::Int(each::<Int64Type, _>(array, i64::from))),
        DataType::UInt8 => typed(Data::Int(each::<UInt8Type, _>(array, i64::from))),
        DataType::UInt16 => typed(Data::Int(each::<UInt16Type, _>(array, i64::from))),
        DataType::UInt32 => typed(Data::Int(each::<UInt32Type, _>(array, i64::from))),
        DataType::UInt64 => {
            match each::<UInt64Type, _>(array, |n| i64::try_from(n).ok()).into_iter().collect() {
                Some(numbers) => typed(Data::Int(numbers)),
                None => untyped(each::<UInt64Type, _>(array, |n| n.to_string())),
            }
        }
        DataType::Float16 => typed(Data::Float(each::<Float16Type, _>(array, |n| n.to_f64()))),
        DataType::Float32 => typed(Data::Float(each::<Float32Type, _>(array, f64::from))),
        DataType::Float64 => typed(Data::Float(each::<Float64Type, _>(array, f64::from))),
        DataType::Decimal32(..) => untyped(decimals::<Decimal32Type>(array)),
        DataType::Decimal64(..) => untyped(decimals::<Decimal64Type>(array)),
        DataType::Decimal128(..) => untyped(decimals::<Decimal128Type>(array)),
        DataType::Decimal256(..) => untyped(decimals::<Decimal256Type>(array)),
        DataType::Utf8 => strings(field, array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => strings(field, array.as_string::<i64>().iter()),
        DataType::Utf8View => strings(field, array.as_string_view().iter()),
        DataType::Binary => {
            let texts =
                array.as_binary::<i32>().iter().map(|bytes| bytes.map(str::from_utf8).transpose());
            let texts: Vec<_> =
                texts.collect::<Result<_, _>>().map_err(|_| "bytes that are not text")?;
            strings(field, texts.into_iter())
        }
        DataType::FixedSizeBinary(16) => {
            let ids = array.as_fixed_size_binary().iter();
            typed(Data::String(ids.map(|bytes| uuid(bytes.unwrap_or_default())).collect()))
        }
        DataType::Date32 | DataType::Date64 => {
            let days = micros(&nanos(array))?
                .into_iter()
                .map(|time| time - time.rem_euclid(MICROS_PER_DAY));
            typed(Data::Date(days.collect()))
        }
        DataType::Timestamp(..) => {
            let nanos = nanos(array);
            if nanos.iter().all(|time| time % 1000 == 0) {
                return typed(Data::Timestamp(micros(&nanos)?));
            }
            let epoch = civil::date(1970, 1, 1).at(0, 0, 0, 0);
            untyped(
                nanos
                    .iter()
                    .map(|&time| format!("{}Z", epoch.saturating_add(span(time))))
                    .collect(),
            )
        }
        DataType::Time32(_) | DataType::Time64(_) => {
            let time =
                |nanos| Value::LocalTime(civil::Time::midnight().saturating_add(span(nanos)));
            values(ColumnType::Any, nanos(array).into_iter().map(time).collect())
        }
        DataType::Duration(_) => {
            let duration = |nanos: i128| {
                let (seconds, nanos) =
                    (nanos.div_euclid(SECOND) as i64, nanos.rem_euclid(SECOND) as i32);
                Duration { seconds, nanos, ..Duration::default() }.into()
            };
            values(ColumnType::Duration, nanos(array).into_iter().map(duration).collect())
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (own, entries) = column(field, dictionary.values())?;
            if entries.is_empty() {
                return Ok((own, Array::nulls(&entries.column_type(), array.len())));
            }
            let codes: Vec<_> =
                dictionary.normalized_keys().into_iter().map(|key| key as u32).collect();
            Ok((own, entries.take(&codes)))
        }
        DataType::List(item) => {
            let lists = array.as_list::<i32>();
            list(array, item, lists.values(), |row| lists.value_offsets()[row] as usize)
        }
        DataType::LargeList(item) => {
            let lists = array.as_list::<i64>();
            list(array, item, lists.values(), |row| lists.value_offsets()[row] as usize)
        }
        DataType::FixedSizeList(item, size) => {
            list(array, item, array.as_fixed_size_list().values(), |row| row * *size as usize)
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            let members = members.map(|(field, array)| Ok((field.name(), column(field, array)?.1)));
            let members: Vec<_> = members.collect::<Result<_, String>>()?;
            let object = |row| {
                let map: Map = members
                    .iter()
                    .map(|(key, values)| (key.as_str().into(), values.get(row)))
                    .collect();
                plain_text(&map.into(), &Elements::default()).unwrap_or_default()
            };
            typed(Data::String((0..array.len()).map(object).collect()))
        }
        DataType::Interval(IntervalUnit::DayTime) => {
            Err("Parquet intervals, which cannot be read; save them as ISO 8601 text".to_owned())
        }
        other => Err(format!("values of the type {other}, which cannot be read")),
    }
}

/// `convert` of each number, and of zero for each null, whose slot may hold anything.
fn each<T: ArrowPrimitiveType, U>(array: &ArrayRef, convert: impl Fn(T::Native) -> U) -> Vec<U> {
    let numbers = array.as_primitive::<T>();
    match numbers.null_count() {
        0 => numbers.values().iter().copied().map(convert).collect(),
        _ => numbers.iter().map(|number| convert(number.unwrap_or_default())).collect(),
    }
}

fn uuid(bytes: &[u8]) -> String {
    let hex = format!("{:032x}", bytes.try_into().map_or(0, u128::from_be_bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn decimals<T: DecimalType>(array: &ArrayRef) -> Vec<String> {
    (0..array.len()).map(|row| array.as_primitive::<T>().value_as_string(row)).collect()
}

/// The nanoseconds of an array of dates, times or durations.
fn nanos(array: &ArrayRef) -> Vec<i128> {
    let scale = match array.data_type() {
        DataType::Timestamp(unit, _)
        | DataType::Time32(unit)
        | DataType::Time64(unit)
        | DataType::Duration(unit) => match unit {
            TimeUnit::Second => SECOND,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        },
        DataType::Date32 => 86_400 * SECOND,
        _ => 1_000_000,
    };
    let data = array.to_data();
    let is_narrow = array.data_type().primitive_width() == Some(4);
    let count = |row: usize| match is_narrow {
        true => i128::from(data.buffer::<i32>(0)[row]),
        false => i128::from(data.buffer::<i64>(0)[row]),
    };
    (0..array.len()).map(|row| if data.is_null(row) { 0 } else { count(row) * scale }).collect()
}

fn micros(nanos: &[i128]) -> Result<Vec<i64>, String> {
    let times = nanos.iter().map(|time| Some(time / 1000).filter(|time| TIMES.contains(time)));
    let times = times.map(|time| time.map(|time| time as i64)).collect::<Option<_>>();
    times.ok_or_else(|| "a time outside the years -9999 to 9999".to_owned())
}

fn span(nanos: i128) -> SignedDuration {
    SignedDuration::new((nanos / SECOND) as i64, (nanos % SECOND) as i32)
}

fn strings<'a>(
    field: &Field,
    texts: impl Iterator<Item = Option<&'a str>>,
) -> Result<Column, String> {
    let (own, parse): (_, fn(&str) -> Option<Value>) =
        match field.metadata().get(TYPE_KEY).map(String::as_str) {
            Some("DURATION") => {
                (ColumnType::Duration, |text| parse_duration(text).ok().map(Value::from))
            }
            Some("ANY") => (ColumnType::Any, tagged::decode),
            _ => {
                let strings = Data::String(texts.map(Option::unwrap_or_default).collect());
                return Ok((Some(ColumnType::String), strings.into()));
            }
        };
    let values = texts.map(|text| match text {
        Some(text) => {
            parse(text).ok_or_else(|| format!("{}, which is no {own}", crate::files::shown(text)))
        }
        None => Ok(Value::Null),
    });
    let values = values.collect::<Result<_, _>>()?;
    Ok((Some(own), Data::Values(values).into()))
}

/// Lists whose items start at `offset(row)`. Those of 32-bit floats and one length are vectors.
fn list(
    lists: &ArrayRef,
    item: &Field,
    items: &ArrayRef,
    offset: impl Fn(usize) -> usize,
) -> Result<Column, String> {
    // A slice of some lists still has the items of all.
    let (first, end) = (offset(0), offset(lists.len()));
    let items = &items.slice(first, end - first);
    let range = |row| lists.is_valid(row).then(|| offset(row) - first..offset(row + 1) - first);
    let ranges = || (0..lists.len()).map(range);
    if let Some(numbers) = items.as_primitive_opt::<Float32Type>() {
        let Some(dim) = ranges().flatten().next().map(|first| first.len()) else {
            return Ok((None, Array::nulls(&ColumnType::String, lists.len())));
        };
        let is_whole = |mut range: Range<usize>| {
            numbers.null_count() == 0 || range.all(|at| numbers.is_valid(at))
        };
        if dim > 0 && ranges().flatten().all(|range| range.len() == dim && is_whole(range)) {
            let vectors = ranges().map(|range| range.map(|range| &numbers.values()[range]).into());
            return Ok((
                Some(ColumnType::Vector(dim as u32)),
                Data::Values(vectors.collect()).into(),
            ));
        }
    }
    let (own, items) = column(item, items)?;
    let list = |range: Range<usize>| Value::List(range.map(|at| items.get(at)).collect());
    let own = match own {
        Some(ColumnType::List(_) | ColumnType::Vector(_) | ColumnType::Any) => ColumnType::Any,
        own => ColumnType::List(Box::new(own.unwrap_or(ColumnType::String))),
    };
    Ok((Some(own), Data::Values(ranges().map(|range| range.map(list).into()).collect()).into()))
}
