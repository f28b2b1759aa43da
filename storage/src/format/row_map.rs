//! Which rows a run holds, and where each lies in its arrays.

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};

use super::{Packed, Piece, RunWriter};
use crate::error::Result;

#[derive(Clone, Copy, Archive, Serialize, Deserialize)]
pub(crate) struct RowMap {
    pub first: u32,
    pub end: u32,
    /// The rows in order, unless it holds every row of its range.
    listed: Option<Packed>,
}

impl RowMap {
    pub fn whole(rows: Range<u32>) -> Self {
        Self { first: rows.start, end: rows.end, listed: None }
    }

    /// `rows` ascend.
    pub fn write(writer: &mut RunWriter, rows: &[u32]) -> Self {
        let span = Self::span(rows);
        let listed = (span.len() > rows.len()).then(|| Packed::write(writer, rows, i64::from));
        Self { listed, ..Self::whole(span) }
    }

    /// The range that ascending rows lie in.
    pub fn span(rows: &[u32]) -> Range<u32> {
        rows.first().map_or(0, |&first| first)..rows.last().map_or(0, |&last| last + 1)
    }

    /// Ascending rows with their gaps filled if those are the lesser part, since a range needs
    /// no search.
    pub fn fill_gaps(rows: &[u32]) -> Vec<u32> {
        let span = Self::span(rows);
        if span.len() <= 2 * rows.len() { span.collect() } else { rows.to_vec() }
    }

    /// Whether it holds every row of a range, each at `row - first`.
    pub fn holds_all(&self, rows: &Range<u32>) -> bool {
        self.listed.is_none() && self.first <= rows.start && rows.end <= self.end
    }

    #[inline(always)]
    pub fn position(&self, piece: &Piece, row: u32) -> Result<Option<usize>> {
        if row < self.first || row >= self.end {
            return Ok(None);
        }
        let Some(listed) = &self.listed else { return Ok(Some((row - self.first) as usize)) };
        let position = self.rank(piece, row)?;
        Ok((listed.get(piece, position)? == i64::from(row)).then_some(position))
    }

    /// The positions of the rows that it holds of a range.
    pub fn positions(&self, piece: &Piece, rows: Range<u32>) -> Result<Range<usize>> {
        Ok(self.rank(piece, rows.start)?..self.rank(piece, rows.end.max(rows.start))?)
    }

    /// How many of its rows come before `row`.
    fn rank(&self, piece: &Piece, row: u32) -> Result<usize> {
        match &self.listed {
            None => Ok((row.clamp(self.first, self.end) - self.first) as usize),
            Some(listed) => {
                super::partition_point(listed.len(), |at| Ok(listed.get(piece, at)? < row.into()))
            }
        }
    }

    /// The rows at a range of positions.
    pub fn rows(&self, piece: &Piece, positions: Range<usize>) -> Result<Vec<u32>> {
        let Some(listed) = &self.listed else {
            return Ok(positions.map(|position| self.first + position as u32).collect());
        };
        let mut rows = Vec::new();
        listed.scan(piece, positions, &mut rows, |row| row as u32)?;
        Ok(rows)
    }

    pub fn all_rows(&self, piece: &Piece) -> Result<Vec<u32>> {
        self.rows(piece, self.positions(piece, self.first..self.end)?)
    }
}
