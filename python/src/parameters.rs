//! Python's objects as the library's values.

use std::sync::Arc;

use ballroom::jiff::civil;
use ballroom::jiff::tz::{Offset, TimeZone};
use ballroom::{Duration, EdgeId, Map, NodeId, OffsetTime, Path, Value};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyInt, PyList, PyString, PyTime, PyTuple,
};

use crate::errors::exception;
use crate::values::Classes;

/// As deep as the library's values nest. It also ends a list that holds itself.
const MOST_DEPTH: usize = 200;
const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// A statement's parameters, or a call's options.
pub fn map(given: Option<&Bound<PyAny>>) -> PyResult<Map> {
    let Some(given) = given else { return Ok(Map::new()) };
    if let Ok(given) = given.cast::<PyDict>() {
        return Reader::default().map(given, 0);
    }
    match Reader::default().value(given, 0)? {
        Value::Map(map) => Ok(Arc::unwrap_or_clone(map)),
        _ => Err(mistyped(given, "parameters are a dict of names, not")),
    }
}

#[derive(Default)]
pub struct Reader<'py> {
    /// The keys of the last map, which the maps of a list tend to share.
    keys: Vec<(Bound<'py, PyAny>, Arc<str>)>,
}

impl<'py> Reader<'py> {
    pub fn value(&mut self, object: &Bound<'py, PyAny>, depth: usize) -> PyResult<Value> {
        if let Ok(number) = object.cast_exact::<PyInt>() {
            let overflow = |_| refused(object, "an integer does not fit in 64 bits");
            number.extract().map(Value::Int).map_err(overflow)
        } else if let Ok(text) = object.cast_exact::<PyString>() {
            let broken = |_| refused(object, "a string has a lone surrogate, which is no text");
            text.to_str().map(Value::from).map_err(broken)
        } else if let Ok(number) = object.cast_exact::<PyFloat>() {
            Ok(Value::Float(number.value()))
        } else if object.is_none() {
            Ok(Value::Null)
        } else if let Ok(flag) = object.cast_exact::<PyBool>() {
            Ok(Value::Bool(flag.is_true()))
        } else if depth == MOST_DEPTH {
            let message = format!("a value nests more than {MOST_DEPTH} levels deep");
            Err(exception(object.py(), "LimitError", &message))
        } else if let Ok(map) = object.cast::<PyDict>() {
            Ok(self.map(map, depth + 1)?.into())
        } else if let Ok(list) = object.cast::<PyList>() {
            self.items(list.iter(), depth + 1).map(Value::from)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            self.items(tuple.iter(), depth + 1).map(Value::from)
        } else if let Some(value) = temporal(object)? {
            Ok(value)
        } else if let Some(value) = vector(object)? {
            Ok(value)
        } else if let Some(value) = own(object)? {
            Ok(value)
        } else {
            let simpler = Classes::get(object.py())?.simplify.bind(object.py()).call1((object,))?;
            self.value(&simpler, depth + 1)
        }
    }

    fn items(
        &mut self,
        items: impl Iterator<Item = Bound<'py, PyAny>>,
        depth: usize,
    ) -> PyResult<Vec<Value>> {
        items.map(|item| self.value(&item, depth)).collect()
    }

    fn map(&mut self, given: &Bound<'py, PyDict>, depth: usize) -> PyResult<Map> {
        let mut map = Map::new();
        for (position, (key, value)) in given.iter().enumerate() {
            let name = match self.keys.get(position).filter(|(known, _)| known.is(&key)) {
                Some((_, name)) => name.clone(),
                None => {
                    let text = key.cast::<PyString>();
                    let text = text.map_err(|_| mistyped(&key, "a map's keys are strings, not"))?;
                    let name = Arc::<str>::from(text.to_str()?);
                    if depth > 0 {
                        self.keys.truncate(position);
                        self.keys.push((key, name.clone()));
                    }
                    name
                }
            };
            map.insert(name, self.value(&value, depth)?);
        }
        Ok(map)
    }
}

fn vector(object: &Bound<PyAny>) -> PyResult<Option<Value>> {
    // Asking the numpy crate would import NumPy.
    if object.get_type().name()? != "ndarray" {
        return Ok(None);
    }
    let Ok(array) = object.cast::<PyArray1<f32>>() else { return Ok(None) };
    Ok(array.try_readonly()?.as_slice().ok().map(Value::from))
}

/// The classes of `ballroom.values`.
fn own(object: &Bound<PyAny>) -> PyResult<Option<Value>> {
    let (py, classes) = (object.py(), Classes::get(object.py())?);
    let id = |element: &Bound<PyAny>| element.getattr(intern!(py, "id"))?.extract::<i64>();
    Ok(Some(if object.is_instance(classes.node.bind(py))? {
        NodeId::from_number(id(object)?).into()
    } else if object.is_instance(classes.edge.bind(py))? {
        EdgeId::from_number(id(object)?).into()
    } else if object.is_instance(classes.path.bind(py))? {
        let ids = |name| -> PyResult<Vec<i64>> {
            object.getattr(name)?.try_iter()?.map(|element| id(&element?)).collect()
        };
        let nodes: Vec<_> = ids("nodes")?.into_iter().map(NodeId::from_number).collect();
        let edges: Vec<_> = ids("edges")?.into_iter().map(EdgeId::from_number).collect();
        if nodes.len() != edges.len() + 1 {
            return Err(refused(object, "a path has one more node than it has edges"));
        }
        Path { nodes, edges }.into()
    } else if object.is_instance(classes.duration.bind(py))? {
        let part = |name| object.getattr(name)?.extract::<i64>();
        let nanos = i128::from(part("seconds")?) * SECOND + i128::from(part("nanoseconds")?);
        duration(part("months")?, part("days")?, nanos).into()
    } else {
        return Ok(None);
    }))
}

/// The exact classes of `datetime`. Their subclasses are simplified first.
fn temporal(object: &Bound<PyAny>) -> PyResult<Option<Value>> {
    let py = object.py();
    let part = |name: &Bound<PyString>| object.getattr(name)?.extract::<i32>();
    let date = || -> PyResult<_> {
        let (year, month) = (part(intern!(py, "year"))?, part(intern!(py, "month"))?);
        Ok(civil::date(year as i16, month as i8, part(intern!(py, "day"))? as i8))
    };
    let time = || -> PyResult<_> {
        let (hour, minute) = (part(intern!(py, "hour"))?, part(intern!(py, "minute"))?);
        let (second, micros) = (part(intern!(py, "second"))?, part(intern!(py, "microsecond"))?);
        Ok(civil::time(hour as i8, minute as i8, second as i8, micros * 1000))
    };
    let offset = || -> PyResult<_> {
        let offset = object.call_method0(intern!(py, "utcoffset"))?;
        let length = (!offset.is_none()).then(|| nanos(&offset)).transpose()?;
        // Python keeps an offset within a day, which jiff accepts.
        Ok(length.and_then(|nanos| Offset::from_seconds((nanos / SECOND) as i32).ok()))
    };
    Ok(Some(if object.is_exact_instance_of::<PyDateTime>() {
        let local = date()?.to_datetime(time()?);
        match offset()? {
            Some(offset) => instant(object, local, offset)?,
            None => Value::LocalDateTime(local),
        }
    } else if object.is_exact_instance_of::<PyDate>() {
        Value::Date(date()?)
    } else if object.is_exact_instance_of::<PyTime>() {
        let time = time()?;
        offset()?.map_or(Value::LocalTime(time), |offset| Value::Time(OffsetTime { time, offset }))
    } else if object.is_exact_instance_of::<PyDelta>() {
        // Python writes an hour ago as -1 day and 23 hours.
        let nanos = nanos(object)?;
        duration(0, (nanos / DAY) as i64, nanos % DAY).into()
    } else {
        return Ok(None);
    }))
}

fn instant(object: &Bound<PyAny>, local: civil::DateTime, offset: Offset) -> PyResult<Value> {
    let instant = match offset.to_timestamp(local) {
        Ok(instant) => instant,
        // As in the query language, the last hours of 9999 in UTC do without their zone.
        Err(_) if offset == Offset::UTC => return Ok(Value::LocalDateTime(local)),
        Err(_) => return Err(refused(object, "a time this late must be in UTC")),
    };
    let name = object.getattr("tzinfo")?.getattr_opt(intern!(object.py(), "key"))?;
    let name = name.and_then(|name| name.extract::<String>().ok()).filter(|name| name != "UTC");
    let zone = name.and_then(|name| TimeZone::get(&name).ok());
    let zone = zone.filter(|zone| zone.to_offset(instant) == offset);
    Ok(instant.to_zoned_datetime(zone.unwrap_or(TimeZone::fixed(offset))).into())
}

/// The length of a `timedelta`.
fn nanos(delta: &Bound<PyAny>) -> PyResult<i128> {
    let part = |name| PyResult::Ok(i128::from(delta.getattr(name)?.extract::<i32>()?));
    Ok(part("days")? * DAY + part("seconds")? * SECOND + part("microseconds")? * 1000)
}

fn duration(months: i64, days: i64, nanos: i128) -> Duration {
    let (seconds, nanos) = (nanos.div_euclid(SECOND) as i64, nanos.rem_euclid(SECOND) as i32);
    Duration { months, days, seconds, nanos }
}

fn refused(object: &Bound<PyAny>, message: &str) -> PyErr {
    exception(object.py(), "ArgumentError", message)
}

fn mistyped(object: &Bound<PyAny>, message: &str) -> PyErr {
    let class = object.get_type().name().map_or(String::new(), |name| name.to_string());
    exception(object.py(), "DataTypeError", &format!("{message} {class}"))
}
