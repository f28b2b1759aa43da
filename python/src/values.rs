//! The library's values as Python's objects.

use ballroom::jiff::civil;
use ballroom::jiff::tz::Offset;
use ballroom::{Duration, EdgeId, Elements, Map, NodeId, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDate, PyDateTime, PyDelta, PyDict, PyList, PyTime, PyTuple, PyTzInfo};

use crate::errors::{Failure, exception};

/// What the module `ballroom.values` defines.
pub struct Classes {
    pub node: Py<PyAny>,
    pub edge: Py<PyAny>,
    pub path: Py<PyAny>,
    pub duration: Py<PyAny>,
    pub simplify: Py<PyAny>,
}

impl Classes {
    pub fn get(py: Python<'_>) -> PyResult<&'static Self> {
        static CLASSES: PyOnceLock<Classes> = PyOnceLock::new();
        CLASSES.get_or_try_init(py, || {
            let module = py.import("ballroom.values")?;
            let get = |name| module.getattr(name).map(Bound::unbind);
            Ok(Self {
                node: get("Node")?,
                edge: get("Edge")?,
                path: get("Path")?,
                duration: get("Duration")?,
                simplify: get("_simplify")?,
            })
        })
    }
}

#[derive(Clone, Copy)]
pub struct Writer<'a, 'py> {
    pub py: Python<'py>,
    pub graph: &'a Elements,
}

impl<'py> Writer<'_, 'py> {
    pub fn row(self, values: &[Value]) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(self.py, values.iter().map(|value| Pending(self, value)))
    }

    pub fn value(self, value: &Value) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match value {
            Value::Null => Ok(py.None().into_bound(py)),
            Value::Bool(flag) => flag.into_bound_py_any(py),
            Value::Int(number) => number.into_bound_py_any(py),
            Value::Float(number) => number.into_bound_py_any(py),
            Value::String(text) => (**text).into_bound_py_any(py),
            Value::List(items) => {
                Ok(PyList::new(py, items.iter().map(|item| Pending(self, item)))?.into_any())
            }
            Value::Vector(numbers) => Ok(PyList::new(py, numbers.iter())?.into_any()),
            Value::Map(map) => Ok(self.map(map)?.into_any()),
            Value::Node(node) => self.node(*node),
            Value::Edge(edge) => self.edge(*edge),
            Value::Path(path) => {
                let nodes: PyResult<Vec<_>> = path.nodes.iter().map(|it| self.node(*it)).collect();
                let edges: PyResult<Vec<_>> = path.edges.iter().map(|it| self.edge(*it)).collect();
                let parts = (PyTuple::new(py, nodes?)?, PyTuple::new(py, edges?)?);
                Classes::get(py)?.path.bind(py).call1(parts)
            }
            Value::Date(date) => {
                let (year, month, day) = self.date(*date)?;
                Ok(PyDate::new(py, year, month, day)?.into_any())
            }
            Value::LocalTime(time) => self.time(*time, None),
            Value::Time(time) => self.time(time.time, Some(&self.offset(time.offset)?)),
            Value::LocalDateTime(time) => self.datetime(*time, None),
            Value::DateTime(time) => {
                let fixed = self.datetime(time.datetime(), Some(&self.offset(time.offset())?))?;
                let name = time.time_zone().iana_name().filter(|name| *name != "UTC");
                match name.and_then(|name| PyTzInfo::timezone(py, name).ok()) {
                    Some(zone) => fixed.call_method1("astimezone", (zone,)),
                    None => Ok(fixed),
                }
            }
            Value::Duration(duration) => self.duration(**duration),
        }
    }

    pub fn node(self, id: NodeId) -> PyResult<Bound<'py, PyAny>> {
        let node = self.graph.node(id).map_err(Failure::from)?;
        let key = self.graph.key(id).map_err(Failure::from)?.unwrap_or_default();
        let labels = PyTuple::new(self.py, node.labels.iter().map(|label| &**label))?;
        let parts = (id.number(), labels, self.map(&node.properties)?, self.value(&key)?);
        Classes::get(self.py)?.node.bind(self.py).call1(parts)
    }

    fn edge(self, id: EdgeId) -> PyResult<Bound<'py, PyAny>> {
        let edge = self.graph.edge(id).map_err(Failure::from)?;
        let (source, target) = (edge.source.number(), edge.target.number());
        let parts = (id.number(), &*edge.kind, source, target, self.map(&edge.properties)?);
        Classes::get(self.py)?.edge.bind(self.py).call1(parts)
    }

    fn map(self, map: &Map) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(self.py);
        map.iter().try_for_each(|(key, value)| dict.set_item(&**key, self.value(value)?))?;
        Ok(dict)
    }

    fn date(self, date: civil::Date) -> PyResult<(i32, u8, u8)> {
        if date.year() < 1 {
            let message = format!("Python has no date as early as {date}; return its toString()");
            return Err(exception(self.py, "ArgumentError", &message));
        }
        Ok((date.year().into(), date.month() as u8, date.day() as u8))
    }

    fn time(
        self,
        time: civil::Time,
        zone: Option<&Bound<'py, PyTzInfo>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (hour, minute, second, micros) = clock(time);
        Ok(PyTime::new(self.py, hour, minute, second, micros, zone)?.into_any())
    }

    fn datetime(
        self,
        time: civil::DateTime,
        zone: Option<&Bound<'py, PyTzInfo>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let ((year, month, day), (hour, minute, second, micros)) =
            (self.date(time.date())?, clock(time.time()));
        let time = PyDateTime::new(self.py, year, month, day, hour, minute, second, micros, zone);
        Ok(time?.into_any())
    }

    fn offset(self, offset: Offset) -> PyResult<Bound<'py, PyTzInfo>> {
        match offset.seconds() {
            0 => Ok(PyTzInfo::utc(self.py)?.to_owned()),
            seconds => PyTzInfo::fixed_offset(self.py, PyDelta::new(self.py, 0, seconds, 0, true)?),
        }
    }

    /// A `timedelta`, unless that would lose something.
    fn duration(self, duration: Duration) -> PyResult<Bound<'py, PyAny>> {
        let Duration { months, days, seconds, nanos } = duration;
        let delta = || {
            let days = days.checked_add(seconds.div_euclid(86_400))?.try_into().ok()?;
            PyDelta::new(self.py, days, seconds.rem_euclid(86_400) as i32, nanos / 1000, true).ok()
        };
        match (months == 0 && nanos % 1000 == 0).then(delta).flatten() {
            Some(delta) => Ok(delta.into_any()),
            None => {
                Classes::get(self.py)?.duration.bind(self.py).call1((months, days, seconds, nanos))
            }
        }
    }
}

fn clock(time: civil::Time) -> (u8, u8, u8, u32) {
    let micros = time.subsec_nanosecond() as u32 / 1000;
    (time.hour() as u8, time.minute() as u8, time.second() as u8, micros)
}

/// A value that converts itself as a tuple or list takes it, so that none is gathered first.
struct Pending<'a, 'py>(Writer<'a, 'py>, &'a Value);

impl<'py> IntoPyObject<'py> for Pending<'_, 'py> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, _: Python<'py>) -> PyResult<Self::Output> {
        self.0.value(self.1)
    }
}
