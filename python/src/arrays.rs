//! The arguments and results of direct reads, as NumPy arrays.

use ballroom::{Elements, Metric, NearestOptions, Neighbours, Value};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::values::Writer;

/// Keys, and what belongs to each.
pub type Arrays<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

/// `top`, `metric`, `label`, `subgraph`, `exact` and `effort`.
#[derive(FromPyObject)]
pub struct Search(isize, String, Option<String>, Option<String>, bool, f32);

impl Search {
    pub fn checked(self, py: Python) -> PyResult<NearestOptions> {
        let Self(top, metric, label, subgraph, exact, effort) = self;
        let Some((_, metric)) = Metric::NAMES.into_iter().find(|(name, _)| *name == metric) else {
            let names = Metric::NAMES.map(|(name, _)| name).join("', '");
            let message = format!("`metric` is one of '{names}', not '{metric}'");
            return Err(exception(py, "ArgumentError", &message));
        };
        Ok(NearestOptions { top: top.max(0) as usize, metric, label, subgraph, exact, effort })
    }
}

/// Neighbours as two matrices, in which a short row ends with nulls and NaNs.
pub struct Found {
    shape: [usize; 2],
    keys: Vec<Value>,
    scores: Vec<f64>,
}

impl Found {
    pub fn of(found: &Neighbours) -> ballroom::Result<Self> {
        let width = (0..found.len()).map(|query| found.nodes(query).len()).max().unwrap_or(0);
        let (mut keys, mut scores) = (Vec::new(), Vec::new());
        for query in 0..found.len() {
            keys.extend(found.keys(query)?);
            scores.extend(found.scores(query));
            keys.resize((query + 1) * width, Value::Null);
            scores.resize((query + 1) * width, f64::NAN);
        }
        Ok(Self { shape: [found.len(), width], keys, scores })
    }

    pub fn into_arrays(self, py: Python<'_>) -> PyResult<Arrays<'_>> {
        let keys = keys(py, &self.keys)?.call_method1("reshape", (self.shape,))?;
        Ok((keys, PyArray1::from_vec(py, self.scores).reshape(self.shape)?.into_any()))
    }
}

/// An array of `int64` if all the keys are integers, and of objects otherwise.
pub fn keys<'py>(py: Python<'py>, keys: &[Value]) -> PyResult<Bound<'py, PyAny>> {
    let integer = |key: &Value| if let Value::Int(key) = key { Some(*key) } else { None };
    if let Some(integers) = keys.iter().map(integer).collect() {
        return Ok(PyArray1::<i64>::from_vec(py, integers).into_any());
    }
    let writer = Writer { py, graph: &Elements::default() };
    let objects = keys.iter().map(|key| writer.value(key).map(Bound::unbind));
    Ok(PyArray1::from_vec(py, objects.collect::<PyResult<_>>()?).into_any())
}
