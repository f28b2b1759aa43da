//! Rows gathered in memory, to be loaded at once.

use std::sync::Arc;

use arrow_array::RecordBatch;
use ballroom_storage::{Map, Value};

use crate::elements::Elements;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::query::Output;

/// Rows are packed into typed columns this many at a time.
const BATCH_ROWS: usize = 4096;

/// Gathers nodes or edges for [`Database::append`](crate::Database::append), which loads them as
/// `COPY` would. Until then it takes no lock and writes nothing.
///
/// ```
/// use ballroom::{Appender, Database, params};
///
/// let db = Database::temporary()?;
/// let mut knows = Appender::new("KNOWS", ["source", "target"])
///     .with_options(params! { "from" => "Person", "to" => "Person" });
/// for person in 0..100 {
///     knows.push([person, (person + 1) % 100])?;
/// }
/// assert_eq!(db.append(&mut knows)?.counts().edges_created, 100);
/// # Ok::<(), ballroom::Error>(())
/// ```
pub struct Appender {
    pub(crate) table: String,
    pub(crate) options: Map,
    columns: Vec<Arc<str>>,
    packed: Vec<Output>,
    /// The latest rows, column by column.
    loose: Vec<Vec<Value>>,
    len: usize,
}

impl Appender {
    /// An appender for these columns of a table, which is made if need be.
    pub fn new(table: &str, columns: impl IntoIterator<Item = impl Into<Arc<str>>>) -> Self {
        let columns: Vec<_> = columns.into_iter().map(Into::into).collect();
        let (table, loose) = (table.to_owned(), vec![Vec::new(); columns.len()]);
        Self { table, options: Map::new(), columns, packed: Vec::new(), loose, len: 0 }
    }

    /// Sets the options of `COPY`, such as `key`, or `from` and `to`.
    pub fn with_options(self, options: Map) -> Self {
        Self { options, ..self }
    }

    /// Adds a row, with a value for each column. Types and keys are checked by the load.
    pub fn push(&mut self, row: impl IntoIterator<Item = impl Into<Value>>) -> Result<()> {
        let mut given = 0;
        for value in row {
            if let Some(column) = self.loose.get_mut(given) {
                column.push(value.into());
            }
            given += 1;
        }
        if given != self.columns.len() {
            self.loose.iter_mut().take(given).for_each(|column| drop(column.pop()));
            let (row, names) = (self.len + 1, self.columns.join(", "));
            let message = format!("row {row} has {given} values for the columns {names}");
            return Err(Error::new(ErrorKind::Argument, message));
        }
        self.len += 1;
        if self.len.is_multiple_of(BATCH_ROWS) {
            self.pack();
        }
        Ok(())
    }

    /// The number of rows that it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Drops its rows.
    pub fn clear(&mut self) {
        self.packed.clear();
        self.loose.iter_mut().for_each(Vec::clear);
        self.len = 0;
    }

    pub(crate) fn batches(&mut self) -> Result<Vec<RecordBatch>> {
        self.pack();
        files::to_batches(&self.columns, self.packed.clone(), &Elements::default(), true)
    }

    fn pack(&mut self) {
        let batch = Output::of_values(self.loose.iter_mut().map(std::mem::take).collect());
        self.packed.extend((batch.len() > 0).then_some(batch));
    }
}
