//! Which rows a run holds, and where each lies in its arrays.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rkyv::{Archive, Deserialize, Serialize};

use super::{Packed, Piece, RunWriter};
use crate::error::Result;

/// The most listed rows for which a sieve is made, since its first reader waits for that.
const MOST_SIEVED: usize = 1 << 16;
/// Ranks are made if at least one row in this many of the range is listed.
const RANKED_SHARE: usize = 64;
/// Making the ranks of so many rows costs about as much as one search.
const RANKED_PER_SEARCH: usize = 128;

#[derive(Clone, Archive, Serialize, Deserialize)]
pub(crate) struct RowMap {
    pub first: u32,
    pub end: u32,
    /// The rows in order, unless it holds every row of its range.
    listed: Option<Packed>,
    /// A bit for each listed row, by its low bits, which spares most searches for the others.
    #[rkyv(with = rkyv::with::Skip)]
    sieve: OnceLock<Arc<[u32]>>,
    /// For each 32 rows of the range, a bit for each listed one and how many are listed before them.
    /// They end all searches, and are made once there have been enough to pay for them.
    #[rkyv(with = rkyv::with::Skip)]
    ranks: OnceLock<Arc<[(u32, u32)]>>,
    #[rkyv(with = rkyv::with::Skip)]
    searches: Arc<AtomicUsize>,
}

impl RowMap {
    pub fn whole(rows: Range<u32>) -> Self {
        let (sieve, ranks, searches) = Default::default();
        Self { first: rows.start, end: rows.end, listed: None, sieve, ranks, searches }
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
        if let Some(ranks) = self.ranks.get() {
            let at = row - self.first;
            let ((bits, before), bit) = (ranks[at as usize / 32], 1 << (at % 32));
            return Ok(
                (bits & bit != 0).then(|| (before + (bits & (bit - 1)).count_ones()) as usize)
            );
        }
        match self.sieve.get() {
            Some(words) if words[word_of(row, words.len())] & 1 << (row % 32) == 0 => Ok(None),
            _ => self.search(piece, listed, row),
        }
    }

    fn search(&self, piece: &Piece, listed: &Packed, row: u32) -> Result<Option<usize>> {
        let span = (self.end - self.first) as usize;
        if span <= RANKED_SHARE * listed.len()
            && self.searches.fetch_add(1, Relaxed) > listed.len() / RANKED_PER_SEARCH
        {
            let mut ranks = vec![(0, 0); span.div_ceil(32)];
            for (position, row) in self.all_rows(piece)?.into_iter().enumerate().rev() {
                let (at, word) = (row - self.first, (row - self.first) as usize / 32);
                ranks[word] = (ranks[word].0 | 1 << (at % 32), position as u32);
            }
            self.ranks.get_or_init(|| ranks.into());
        } else if self.sieve.get().is_none() && listed.len() <= MOST_SIEVED {
            let len = listed.len().next_power_of_two();
            let mut words = vec![0; len];
            for row in self.all_rows(piece)? {
                words[word_of(row, len)] |= 1 << (row % 32);
            }
            self.sieve.get_or_init(|| words.into());
        }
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

/// A row's place among some words, whose number is a power of two.
#[inline(always)]
fn word_of(row: u32, words: usize) -> usize {
    (row as usize / 32) & (words - 1)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn positions_are_those_of_a_plain_list_with_any_aid() {
        let mut random = StdRng::seed_from_u64(1);
        for (share, is_ranked) in [(0.9, true), (0.1, true), (0.005, false)] {
            let rows: Vec<u32> = (77..9000).filter(|_| random.random_bool(share)).collect();
            let mut writer = RunWriter::default();
            let map = RowMap::write(&mut writer, &rows);
            let run = writer.finish(map);
            for row in (0..9100).chain(0..9100) {
                let found = run.layout.position(&run.piece, row).unwrap();
                assert_eq!(found, rows.binary_search(&row).ok());
            }
            assert_eq!(run.layout.ranks.get().is_some(), is_ranked);
        }
    }
}
