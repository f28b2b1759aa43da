//! The calls that need no statement. Their writes take the same way as a statement's.

use std::borrow::Borrow;

use arrow_array::RecordBatch;
use ballroom_storage::{Map, Value};

use super::Session;
use crate::appender::Appender;
use crate::convert::FromValue;
use crate::error::{Error, Result};
use crate::files;
use crate::lookup::{self, Communities, Vectors};
use crate::nearest::{self, NearestOptions, Neighbours};
use crate::rows::Rows;

impl Session {
    /// [`Database::copy_from`](crate::Database::copy_from), as this session's next statement.
    pub fn copy_from(
        &mut self,
        table: &str,
        batches: &[RecordBatch],
        options: impl Borrow<Map>,
    ) -> Result<Rows> {
        let loaded = self.atomically(&Map::new(), &|_, access, context| {
            files::copy_batches(table, batches, options.borrow(), access.writer()?, context)
                .map(Rows::of_counts)
        });
        loaded.map_err(Error::unplaced)
    }

    /// [`Database::append`](crate::Database::append), as this session's next statement.
    pub fn append(&mut self, appender: &mut Appender) -> Result<Rows> {
        if appender.is_empty() {
            return Ok(Rows::default());
        }
        let batches = appender.batches()?;
        self.copy_from(&appender.table, &batches, &appender.options).inspect(|_| appender.clear())
    }

    /// [`Database::get`](crate::Database::get), with this session's writes so far.
    pub fn get<T: FromValue>(
        &self,
        table: &str,
        key: impl Into<Value>,
        name: &str,
    ) -> Result<Option<T>> {
        lookup::value(table, key.into(), name, &self.snapshot()?)
    }

    /// [`Database::vectors`](crate::Database::vectors), with this session's writes so far.
    pub fn vectors(&self, label: &str, name: &str) -> Result<Vectors> {
        self.read(|snapshot, context| lookup::vectors(label, name, snapshot, context))
    }

    /// [`Database::communities`](crate::Database::communities), with this session's writes so far.
    pub fn communities(&self, label: &str, name: &str) -> Result<Communities> {
        self.read(|snapshot, context| lookup::communities(label, name, snapshot, context))
    }

    /// [`Database::nearest`](crate::Database::nearest), with this session's writes so far.
    pub fn nearest(
        &self,
        name: &str,
        queries: &[f32],
        dim: usize,
        options: &NearestOptions,
    ) -> Result<Neighbours> {
        self.read(|snapshot, context| {
            nearest::batch(snapshot, name, queries, dim, options, context)
        })
    }
}
