//! A database or a transaction, with the calls that both have.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_pyarrow::FromPyArrow;
use ballroom::{Appender, CancelHandle, Database, Limits, Transaction, Value};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arrays::{Arrays, Found, Search};
use crate::errors::{Failure, exception};
use crate::process::{self, Caller, Owned};
use crate::results::{Rows, Stream};
use crate::watcher::{Call, Watcher};
use crate::{arrays, parameters};

/// The rows converted between two looks for Ctrl-C.
const STEP_ROWS: usize = 4096;

type Callback = Option<Py<PyAny>>;

#[pyclass(frozen, weakref, module = "ballroom._native")]
pub struct Handle(Target);

enum Target {
    Database(Connection),
    Transaction(Owned<Transaction>),
}

struct Connection {
    /// Locked only with the GIL, and so never across a fork.
    database: Mutex<Arc<Owned<Database>>>,
    /// What a forked child needs to open a read-only database again.
    reopening: Option<(PathBuf, Limits)>,
}

impl Connection {
    fn owned(&self) -> Arc<Owned<Database>> {
        self.database.lock().clone()
    }

    fn database(&self, caller: Caller) -> Result<Database, Failure> {
        let found = self.database.lock().get(caller);
        match &self.reopening {
            Some((folder, limits)) if found.is_err() && self.owned().is_inherited() => {
                let database = open(caller, Some(folder), true, *limits)?;
                *self.database.lock() = Arc::new(Owned::new("connection", database.clone()));
                Ok(database)
            }
            _ => found,
        }
    }
}

fn open(
    caller: Caller,
    folder: Option<&PathBuf>,
    read_only: bool,
    limits: Limits,
) -> Result<Database, Failure> {
    let mut database = caller.detached(|| {
        Ok(match folder {
            Some(folder) if read_only => Database::open_read_only(folder),
            Some(folder) => Database::open(folder),
            None => Database::temporary(),
        }?)
    })?;
    database.set_limits(limits);
    Ok(database)
}

/// Runs `$work` with `$target` as the database or the transaction, whose methods are alike.
macro_rules! call {
    ($handle:ident, $py:ident, $watcher:expr, $call:expr, |$target:ident| $work:expr) => {{
        let (caller, watcher): (_, &Arc<Watcher>) = (process::enter($py)?, &$watcher);
        match &$handle.0 {
            Target::Database(connection) => {
                let database = connection.database(caller)?;
                watcher.run(caller, $call, || {
                    // Moved in, since it may be the last handle and closing takes time.
                    let mut $target = database;
                    $target.set_observer(watcher.clone());
                    Ok($work?)
                })
            }
            Target::Transaction(transaction) => watcher.run(caller, $call, || {
                let mut $target = transaction.lock()?;
                $target.set_observer(watcher.clone());
                Ok($work?)
            }),
        }
    }};
}

#[pymethods]
impl Handle {
    #[new]
    fn new(py: Python, folder: Option<PathBuf>, read_only: bool) -> PyResult<Self> {
        let limits = Limits::default();
        let database = open(process::enter(py)?, folder.as_ref(), read_only, limits)?;
        let folder = folder.filter(|_| read_only).map(std::path::absolute).transpose()?;
        Ok(Self::of(database, folder.map(|folder| (folder, limits))))
    }

    /// Another connection to the same database, with limits and interruptions of its own.
    fn sibling(
        &self,
        py: Python,
        timeout: Option<Duration>,
        memory: Option<u64>,
    ) -> PyResult<Self> {
        let (connection, limits) = (self.connection()?, Limits { memory, timeout });
        let mut database = connection.database(process::enter(py)?)?;
        database.set_limits(limits);
        database.set_cancel_handle(CancelHandle::default());
        Ok(Self::of(database, connection.reopening.clone().map(|(folder, _)| (folder, limits))))
    }

    fn execute(
        &self,
        py: Python,
        statement: &Bound<PyString>,
        parameters: Option<&Bound<PyAny>>,
        progress: Callback,
    ) -> PyResult<Rows> {
        let (text, parameters) = (statement.to_str()?, parameters::map(parameters)?);
        let call = Call { statement: Some(text), fingerprint: Some(statement.hash()?) };
        call!(self, py, Watcher::new(progress), call, |it| it.query(text, &parameters))
            .map(Rows::from)
    }

    fn stream(
        &self,
        py: Python,
        text: &str,
        parameters: Option<&Bound<PyAny>>,
    ) -> PyResult<Stream> {
        let (watcher, parameters) = (Watcher::new(None), parameters::map(parameters)?);
        let call = Call { statement: Some(text), fingerprint: None };
        let stream = call!(self, py, watcher, call, |it| it.stream(text, &parameters))?;
        Ok(Stream::new(stream, watcher, text))
    }

    /// Loads an object that has `__arrow_c_stream__`.
    fn copy_arrow(
        &self,
        py: Python,
        table: &str,
        data: &Bound<PyAny>,
        options: &Bound<PyAny>,
        progress: Callback,
    ) -> PyResult<Rows> {
        let options = parameters::map(Some(options))?;
        let unreadable = |cause: &dyn Display| {
            exception(py, "ArgumentError", &format!("cannot read the data as a table: {cause}"))
        };
        let reader = RecordBatchStreamReader::from_pyarrow_bound(data);
        let is_ours = |error: &PyErr| error.is_instance_of::<PyValueError>(py);
        let mut reader = reader.map_err(|it| if is_ours(&it) { unreadable(&it) } else { it })?;
        let mut batches = Vec::new();
        while let Some(batch) = py.detach(|| reader.next()) {
            py.check_signals()?;
            batches.push(batch.map_err(|cause| unreadable(&cause))?);
        }
        if batches.is_empty() {
            batches.push(RecordBatch::new_empty(reader.schema()));
        }
        let watcher = Watcher::new(progress);
        call!(self, py, watcher, Call::default(), |it| it.copy_from(table, &batches, &options))
            .map(Rows::from)
    }

    /// Loads an iterable of sequences.
    fn copy_rows(
        &self,
        py: Python,
        table: &str,
        columns: Vec<String>,
        rows: &Bound<PyAny>,
        options: &Bound<PyAny>,
        progress: Callback,
    ) -> PyResult<Rows> {
        let options = parameters::map(Some(options))?;
        let mut appender = Appender::new(table, columns).with_options(options);
        let mut reader = parameters::Reader::default();
        for row in rows.try_iter()? {
            if appender.len().is_multiple_of(STEP_ROWS) {
                py.check_signals()?;
            }
            let Value::List(values) = reader.value(&row?, 0)? else {
                let message = format!("row {} is not a sequence", appender.len() + 1);
                return Err(exception(py, "DataTypeError", &message));
            };
            appender.push(values.iter().cloned()).map_err(Failure::from)?;
        }
        call!(self, py, Watcher::new(progress), Call::default(), |it| it.append(&mut appender))
            .map(Rows::from)
    }

    fn vectors<'py>(&self, py: Python<'py>, label: &str, name: &str) -> PyResult<Arrays<'py>> {
        let found =
            call!(self, py, Watcher::new(None), Call::default(), |it| it.vectors(label, name))?;
        let matrix = PyArray1::from_vec(py, found.values).reshape([found.keys.len(), found.dim])?;
        Ok((arrays::keys(py, &found.keys)?, matrix.into_any()))
    }

    fn communities<'py>(&self, py: Python<'py>, label: &str, name: &str) -> PyResult<Arrays<'py>> {
        let found =
            call!(self, py, Watcher::new(None), Call::default(), |it| it.communities(label, name))?;
        Ok((arrays::keys(py, &found.keys)?, PyArray1::from_vec(py, found.ids).into_any()))
    }

    fn nearest<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        queries: PyReadonlyArray2<f32>,
        options: Search,
    ) -> PyResult<Arrays<'py>> {
        // Copied, since another thread may write to the array once the GIL is released.
        let (dim, queries, options) = (queries.shape()[1], queries.to_vec()?, options.checked(py)?);
        let call = Call { statement: None, fingerprint: Some(queries.len() as isize + 1) };
        let found = call!(self, py, Watcher::new(None), call, |it| it
            .nearest(name, &queries, dim, &options)
            .and_then(|found| Found::of(&found)))?;
        found.into_arrays(py)
    }

    fn begin(&self, py: Python, read_only: bool) -> PyResult<Self> {
        let caller = process::enter(py)?;
        let (mut database, watcher) = (self.connection()?.database(caller)?, Watcher::new(None));
        database.set_observer(watcher.clone());
        let begin =
            move || Ok(if read_only { database.begin_read_only() } else { database.begin() }?);
        let transaction = watcher.run(caller, Call::default(), begin)?;
        Ok(Self(Target::Transaction(Owned::new("transaction", transaction))))
    }

    fn commit(&self, py: Python) -> PyResult<()> {
        let Target::Transaction(transaction) = &self.0 else { return Ok(()) };
        let watcher = Watcher::new(None);
        watcher.run(process::enter(py)?, Call::default(), || {
            let mut transaction = transaction.take()?;
            transaction.set_observer(watcher.clone());
            Ok(transaction.commit()?)
        })
    }

    fn interrupt(&self, py: Python) -> PyResult<()> {
        self.connection()?.database(process::enter(py)?)?.cancel_handle().cancel();
        Ok(())
    }

    /// Closes a database, or rolls a transaction back.
    fn close(&self, py: Python) {
        match &self.0 {
            Target::Database(connection) => connection.owned().close(py),
            Target::Transaction(transaction) => transaction.close(py),
        }
    }
}

impl Handle {
    fn of(database: Database, reopening: Option<(PathBuf, Limits)>) -> Self {
        let database = Mutex::new(Owned::new("connection", database).into());
        Self(Target::Database(Connection { database, reopening }))
    }

    fn connection(&self) -> Result<&Connection, Failure> {
        match &self.0 {
            Target::Database(connection) => Ok(connection),
            Target::Transaction(_) => Err(Failure::Misuse("this is a transaction".into())),
        }
    }
}
