//! A node table: records with a key index and extra labels.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::key_index::KeyIndex;
use super::row_set::RowSet;
use super::state::Visitor;
use super::{Column, ColumnRun, Key, Owner, Part, Records, repeated_key};
use crate::array::{Array, Data};
use crate::error::Result;
use crate::format::Run;
use crate::ids::{ColumnId, NO_ROW, NodeTableId};
use crate::value::Value;

/// The nodes of one table. It dereferences to its [`Records`].
#[derive(Clone)]
pub struct Nodes {
    id: NodeTableId,
    pub(super) records: Records,
    keys: KeyIndex,
    /// The key that would be generated next.
    pub(crate) next_key: i64,
    /// No set here is empty or holds a deleted row.
    pub(super) labels: Arc<BTreeMap<Arc<str>, RowSet>>,
}

impl Deref for Nodes {
    type Target = Records;

    fn deref(&self) -> &Records {
        &self.records
    }
}

impl Nodes {
    /// The table's id.
    pub fn id(&self) -> NodeTableId {
        self.id
    }

    fn key_column(&self) -> Option<&Arc<Column>> {
        self.column(self.schema().key?)
    }

    /// The live row with this key. A value that no key could equal finds nothing.
    pub fn find(&self, key: &Value) -> Result<Option<u32>> {
        let Some(column) = self.key_column() else { return Ok(None) };
        match Key::floor(column.column_type(), key) {
            Some((Key::Number(number), true)) => self.keys.find_number(number, &self.deleted),
            Some((Key::Text(text), true)) => self.keys.find_text(&text, column, &self.deleted),
            _ => Ok(None),
        }
    }

    /// [`Self::find`] for each key, on the calling thread, with [`NO_ROW`] for a missing one.
    pub fn find_all(&self, keys: &Array) -> Result<Vec<u32>> {
        fn fill(keys: &Array, find: impl Fn(usize) -> Result<Option<u32>>) -> Result<Vec<u32>> {
            let mut rows = vec![NO_ROW; keys.len()];
            for (index, row) in rows.iter_mut().enumerate().filter(|(at, _)| !keys.is_null(*at)) {
                *row = find(index)?.unwrap_or(NO_ROW);
            }
            Ok(rows)
        }
        let column = self.key_column().filter(|key| *key.column_type() == keys.column_type());
        match (column, &keys.data) {
            (Some(_), Data::Int(numbers) | Data::Date(numbers) | Data::Timestamp(numbers)) => {
                fill(keys, |index| self.keys.find_number(numbers[index], &self.deleted))
            }
            (Some(column), Data::String(texts)) => {
                fill(keys, |index| self.keys.find_text(texts.get(index), column, &self.deleted))
            }
            _ => fill(keys, |index| self.find(&keys.get(index))),
        }
    }

    fn is_named(&self, label: &str) -> bool {
        self.id != NodeTableId::OPEN && *self.schema().name == *label
    }

    /// A row's labels: the table's name, if it has one, then the others in sorted order.
    pub fn labels(&self, row: u32) -> Vec<Arc<str>> {
        let name = (self.id != NodeTableId::OPEN).then(|| &self.schema().name);
        let extra = self.labels.iter().filter(|(_, rows)| rows.contains(row));
        name.into_iter().chain(extra.map(|(label, _)| label)).cloned().collect()
    }

    /// Whether a row has a label, which may be the table's name.
    pub fn has_label(&self, row: u32, label: &str) -> bool {
        self.is_named(label) || self.labels.get(label).is_some_and(|rows| rows.contains(row))
    }

    /// Clears the flag of each row that lacks a label other than the table's name.
    pub fn require_label(&self, label: &str, rows: &[u32], flags: &mut [bool]) {
        let Some(having) = self.labels.get(label) else { return flags.fill(false) };
        having.expect_tests(rows.len());
        flags.iter_mut().zip(rows).for_each(|(flag, row)| *flag &= having.contains(*row));
    }

    /// How many live rows have a label, which may be the table's name.
    pub fn count_with_label(&self, label: &str) -> u32 {
        if self.is_named(label) {
            self.count()
        } else {
            self.labels.get(label).map_or(0, RowSet::len)
        }
    }

    /// The live rows that have a label, which may be the table's name.
    pub fn with_label(&self, label: &str) -> RoaringBitmap {
        if self.is_named(label) {
            return self.live();
        }
        self.labels.get(label).map(RowSet::to_bitmap).unwrap_or_default()
    }

    /// The labels besides the table's name that some live row has, in sorted order.
    pub fn extra_labels(&self) -> impl Iterator<Item = &Arc<str>> {
        self.labels.keys()
    }
}

impl Nodes {
    pub(super) fn new(id: NodeTableId) -> Self {
        let (records, keys, next_key, labels) = Default::default();
        Self { id, records, keys, next_key, labels }
    }

    pub(super) fn create(&mut self, values: &[(ColumnId, Value)]) {
        let row = self.records.create(values);
        if let Some((_, key)) = values.iter().find(|(id, _)| Some(*id) == self.schema().key) {
            let key = Key::of(key);
            self.pass_key(key.number());
            self.keys.recent.insert(key, row);
        }
    }

    fn pass_key(&mut self, used: Option<i64>) {
        self.next_key = self.next_key.max(used.map_or(0, |key| key.saturating_add(1)));
    }

    pub(super) fn set_label(&mut self, row: u32, label: &Arc<str>, present: bool) {
        let labels = Arc::make_mut(&mut self.labels);
        let rows = labels.entry(label.clone()).or_default();
        rows.set(row, present);
        if rows.is_empty() {
            labels.remove(label);
        }
    }

    pub(super) fn delete(&mut self, row: u32) -> Result<()> {
        if let Some(key) = self.schema().key {
            self.keys.recent.remove(&self.records.key_of(key, row)?);
        }
        let held = self.labels.iter().filter(|(_, rows)| rows.contains(row));
        for label in held.map(|(label, _)| label.clone()).collect::<Vec<_>>() {
            self.set_label(row, &label, false);
        }
        self.records.delete(row)
    }

    /// Adds rows whose values are in runs already. A bad key is an [`Error::Row`](crate::Error).
    pub(crate) fn append(&mut self, len: u32, runs: Vec<(ColumnId, Run<ColumnRun>)>) -> Result<()> {
        self.seal()?;
        let first = self.bound;
        self.records.append(len, runs)?;
        let Some(column) = self.key_column() else { return Ok(()) };
        let keys = column.scan(first..self.bound)?;
        if let Some(index) = self.find_all(&keys)?.iter().position(|&row| row != NO_ROW) {
            return Err(repeated_key(&self.schema().name, &keys.get(index)).in_row(index));
        }
        self.pass_key(keys.as_i64().and_then(|keys| keys.iter().copied().max()));
        self.index_keys(self.keys.runs.len(), first)
    }

    /// Replaces the key runs from `first_run` on with one for the rows from `first_row` on.
    fn index_keys(&mut self, first_run: usize, first_row: u32) -> Result<()> {
        let Self { records, keys, .. } = self;
        let Some(key) = records.schema().key else { return Ok(()) };
        let rows = records.live_from(first_row);
        keys.rewrite_from(first_run, &records.schema().name, &rows, records.known_column(key))
    }

    pub(super) fn seal(&mut self) -> Result<()> {
        self.records.seal()?;
        let first_row = std::mem::take(&mut self.keys.recent).values().copied().min();
        first_row.map_or(Ok(()), |row| self.index_keys(self.keys.runs.len(), row))
    }

    pub(crate) fn compact(&mut self) -> Result<()> {
        self.seal()?;
        let everything = self.records.merge()?;
        let due = self.keys.runs.due(everything);
        due.map_or(Ok(()), |first| self.index_keys(first, self.keys.first_row(first)))
    }

    pub(super) fn visit(&mut self, visit: Visitor) -> Result<()> {
        self.records.visit(Owner::Nodes(self.id), visit)?;
        for (label, rows) in Arc::make_mut(&mut self.labels) {
            visit(Part::Label(self.id, label.clone()), rows)?;
        }
        visit(Part::Keys(self.id), &mut self.keys.runs)
    }
}
