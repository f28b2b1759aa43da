//! A column run by run, for vector search.
//!
//! A run never changes, so its vector index never does either. A search passes over the entries
//! that a newer run or a recent change has replaced, and a merge of runs drops their indexes.

use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::{Column, ColumnRun};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::format::{Extent, Run, RunWriter};
use crate::value::Value;

/// Makes the vector index of a layer, or no bytes if it deserves none. The store does not read them.
pub type VectorIndexer = fn(Layer) -> Result<Vec<u8>>;

/// One run of a column.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    column: &'a Column,
    at: usize,
}

impl Column {
    /// Its runs, the oldest first.
    pub fn layers(&self) -> impl Iterator<Item = Layer<'_>> {
        (0..self.runs.len()).map(|at| Layer { column: self, at })
    }

    /// The values that no layer has yet, in order of row. Some may be null, or of deleted rows.
    pub fn recent(&self) -> impl ExactSizeIterator<Item = (u32, &Value)> {
        self.recent.iter().map(|(row, value)| (*row, value))
    }

    /// How many of its runs an indexer has seen.
    pub(in crate::graph) fn indexed_runs(&self) -> usize {
        self.vector_indexes.len()
    }

    /// Shows the other runs to an indexer.
    pub(in crate::graph) fn index_vectors(
        &mut self,
        indexer: &dyn Fn(Layer) -> Result<Vec<u8>>,
    ) -> Result<()> {
        for at in self.indexed_runs()..self.runs.len() {
            let bytes = indexer(Layer { column: self, at })?;
            let all = Extent { offset: 0, len: bytes.len() as u64 };
            self.vector_indexes.push(RunWriter { bytes }.finish(all));
        }
        Ok(())
    }
}

impl<'a> Layer<'a> {
    fn run(self) -> &'a Run<ColumnRun> {
        &self.column.runs[self.at]
    }

    /// The rows that it has a value or a null for.
    pub fn rows(self) -> Result<&'a RoaringBitmap> {
        let Run { piece, layout } = self.run();
        if let Some(held) = layout.held.get() {
            return Ok(held);
        }
        let (span, mut held) = (layout.rows.first..layout.rows.end, RoaringBitmap::new());
        if layout.rows.holds_all(&span) {
            held.insert_range(span);
        } else {
            held.extend(layout.rows.all_rows(piece)?);
        }
        Ok(layout.held.get_or_init(|| Arc::new(held)))
    }

    /// The values that it has for some of its rows, whether or not they are current.
    pub fn gather(self, rows: &[u32]) -> Result<Array> {
        let Run { piece, layout } = self.run();
        let position = |&row: &u32| match layout.rows.position(piece, row)? {
            Some(position) => Ok(position as u32),
            None => Err(self.disagreement()),
        };
        let mut positions = Vec::with_capacity(rows.len());
        for row in rows {
            positions.push(position(row)?);
        }
        layout.values.gather(piece, &positions)
    }

    /// Tells whether nothing newer has replaced its value for one of its rows.
    pub fn currency(self) -> Result<impl Fn(u32) -> bool + Sync + 'a> {
        let newer = self.column.layers().skip(self.at + 1).map(Layer::rows);
        let newer: Vec<_> = newer.collect::<Result<_>>()?;
        let Column { recent, overwritten, .. } = self.column;
        Ok(move |row| {
            !(newer.iter().any(|rows| rows.contains(row))
                || overwritten.may_contain(row) && recent.contains_key(&row))
        })
    }

    /// Whether it has a vector index.
    pub fn is_indexed(self) -> bool {
        self.column.vector_indexes.get(self.at).is_some_and(|index| index.layout.len > 0)
    }

    /// Some bytes of the vector index that it has.
    #[inline]
    pub fn index_bytes(self, range: Range<usize>) -> Result<&'a [u8]> {
        let index = self.column.vector_indexes.get(self.at);
        let index = index.filter(|index| range.end as u64 <= index.layout.len);
        index.ok_or_else(|| self.disagreement())?.piece.bytes(range.start, range.len())
    }

    /// The error for a vector index that does not match it.
    #[cold]
    pub fn disagreement(self) -> Error {
        self.run().piece.damaged("a vector index disagrees with its column")
    }
}
