//! Rows on their way to Python: whole results, and streams of them.

use std::sync::Arc;

use arrow_array::RecordBatchIterator;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use ballroom::render::{Style, literal};
use ballroom::{NodeId, Value};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyList};

use crate::errors::Failure;
use crate::process::{self, Owned};
use crate::values::Writer;
use crate::watcher::{Call, Watcher};

/// The rows converted between two looks for Ctrl-C.
const STEP_ROWS: usize = 4096;

/// A statement's result, and how far it has been fetched.
#[pyclass(module = "ballroom._native")]
pub struct Rows {
    all: ballroom::Rows,
    unfetched: Option<ballroom::Rows>,
}

impl From<ballroom::Rows> for Rows {
    fn from(all: ballroom::Rows) -> Self {
        Self { all, unfetched: None }
    }
}

#[pymethods]
impl Rows {
    fn __len__(&self) -> usize {
        self.all.len()
    }

    fn columns(&self) -> Vec<&str> {
        self.all.columns().iter().map(|name| &**name).collect()
    }

    fn notices(&self) -> &[String] {
        self.all.notices()
    }

    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (counts, dict) = (self.all.counts(), PyDict::new(py));
        macro_rules! set {
            ($($name:ident),*) => { $(dict.set_item(stringify!($name), counts.$name)?;)* };
        }
        set!(nodes_created, nodes_deleted, edges_created, edges_deleted);
        set!(properties_set, properties_removed, labels_added, labels_removed);
        Ok(dict)
    }

    /// The counts that are not zero, in words.
    fn summary(&self) -> String {
        self.all.counts().to_string()
    }

    /// The same rows, with none fetched.
    fn rewound(&self) -> Self {
        self.all.clone().into()
    }

    #[pyo3(signature = (most = usize::MAX))]
    fn fetch<'py>(&mut self, py: Python<'py>, most: usize) -> PyResult<Bound<'py, PyList>> {
        let (writer, list) = (Writer { py, graph: self.all.graph() }, PyList::empty(py));
        let rows = self.unfetched.get_or_insert_with(|| self.all.clone());
        for (done, row) in rows.take(most).enumerate() {
            if done % STEP_ROWS == STEP_ROWS - 1 {
                py.check_signals()?;
            }
            list.append(writer.row(row.values())?)?;
        }
        Ok(list)
    }

    /// One column of every row.
    fn column<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let writer = Writer { py, graph: self.all.graph() };
        let value = |row: ballroom::Row| writer.value(&row.get(position).map_err(Failure::from)?);
        self.all.clone().map(value).collect()
    }

    /// The node with this id, as the statement left it.
    fn node<'py>(&self, py: Python<'py>, id: i64) -> PyResult<Bound<'py, PyAny>> {
        Writer { py, graph: self.all.graph() }.node(NodeId::from_number(id))
    }

    /// The first rows as the shell shows them, with `None` for null.
    fn texts(&self, most: usize) -> Result<Vec<Vec<Option<String>>>, Failure> {
        let style = Style { most_items: Some(8), digits: Some(6) };
        let text = |value: &Value| match value {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.to_string())),
            other => literal(other, self.all.graph(), style).map(Some),
        };
        let rows = self.all.clone().take(most).map(|row| row.values().iter().map(text).collect());
        Ok(rows.collect::<ballroom::Result<_>>()?)
    }

    /// Every row, as the capsule of Arrow's C stream interface.
    fn arrow_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let batches = process::enter(py)?.detached(|| Ok(self.all.to_arrow()?))?;
        let schema = batches[0].schema();
        let reader = RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
        let stream = FFI_ArrowArrayStream::new(Box::new(reader));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}

/// A running query.
#[pyclass(frozen, module = "ballroom._native")]
pub struct Stream {
    stream: Owned<ballroom::Stream>,
    /// The stream's observer.
    watcher: Arc<Watcher>,
    text: String,
}

impl Stream {
    pub fn new(stream: ballroom::Stream, watcher: Arc<Watcher>, text: &str) -> Self {
        Self { stream: Owned::new("stream", stream), watcher, text: text.to_owned() }
    }
}

#[pymethods]
impl Stream {
    fn columns(&self) -> Result<Vec<String>, Failure> {
        Ok(self.stream.lock()?.columns().iter().map(|name| name.to_string()).collect())
    }

    fn notices(&self) -> Result<Vec<String>, Failure> {
        Ok(self.stream.lock()?.notices())
    }

    fn next_batch(&self, py: Python, at_least: usize) -> PyResult<Option<Rows>> {
        let call = Call { statement: Some(&self.text), fingerprint: None };
        let next = || Ok(self.stream.lock()?.next_batch(at_least)?);
        Ok(self.watcher.run(process::enter(py)?, call, next)?.map(Rows::from))
    }

    fn close(&self, py: Python) {
        self.stream.close(py);
    }
}
