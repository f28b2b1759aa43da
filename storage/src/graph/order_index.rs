//! Rows in the order of one column: the time index, and every secondary index.
//!
//! A range of keys is two binary searches in each run. For intervals a run also keeps each row's
//! end and each block's greatest end, so that blocks which ended before a window are skipped.
//!
//! A run is never edited. A row that changes or is deleted is marked *stale*, and a stale row that
//! a search finds is checked against the columns.

use std::ops::{Bound, Range};

use imbl::OrdSet;
use rkyv::{Archive, Deserialize, Serialize};
use roaring::RoaringBitmap;

use super::row_set::{RowSet, bitmap_of};
use super::{Key, Records, sorted};
use crate::array::{Array, Data, Strings};
use crate::error::Result;
use crate::format::{Encoded, Packed, Piece, Run, RunWriter, Stack, partition_point};
use crate::ids::ColumnId;

const END_BLOCK: usize = 128;
const ENTRIES_AT_ONCE: usize = 4096;
/// The index is rebuilt once more than one live row in this many is stale.
const STALE_SHARE: u32 = 8;

/// The columns that an index is built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Archive, Serialize, Deserialize)]
pub(crate) struct Ordering {
    pub key: ColumnId,
    pub end: Option<ColumnId>,
}

/// The rows whose key is not null, lies within the bounds, and whose end comes after a time.
pub(super) struct Search {
    pub low: Bound<Key>,
    pub high: Bound<Key>,
    /// Asks for intervals, and leaves out the empty ones.
    pub ends_after: Option<i64>,
}

impl Search {
    /// Finds the rows with a null key, which no other search does.
    pub const NULLS: Self = Self {
        low: Bound::Included(Key::Null),
        high: Bound::Included(Key::Null),
        ends_after: None,
    };

    fn is_below(&self, key: &Key) -> bool {
        match &self.low {
            Bound::Included(low) => key < low,
            Bound::Excluded(low) => key <= low,
            Bound::Unbounded => *key == Key::Null,
        }
    }

    fn is_above(&self, key: &Key) -> bool {
        match &self.high {
            Bound::Included(high) => key > high,
            Bound::Excluded(high) => key >= high,
            Bound::Unbounded => false,
        }
    }
}

/// An interval's end as a run keeps it: an open one ends last, and an empty one first.
fn reach(start: i64, end: Option<i64>) -> i64 {
    match end {
        None => i64::MAX,
        Some(end) if end <= start => i64::MIN,
        Some(end) => end,
    }
}

#[derive(Clone, Archive, Serialize, Deserialize)]
pub(super) struct OrderRun {
    /// The rows with a null key, then the others by key.
    rows: Packed,
    nulls: u32,
    /// The keys of the others.
    keys: Encoded,
    /// The reach of each of those, and the greatest in each block.
    ends: Option<(Packed, Packed)>,
}

impl OrderRun {
    fn build(records: &Records, ordering: Ordering, rows: &[u32]) -> Result<Run<Self>> {
        let keys = records.known_column(ordering.key).gather(rows)?;
        let (mut order, keys) = sort_keys(keys);
        let nulls = order.len() - keys.len();
        let mut writer = RunWriter::default();
        let mut ends = None;
        if let (Some(end), Some(starts)) = (ordering.end, keys.as_i64()) {
            let values = records.known_column(end).gather(rows)?.take(&order[nulls..]);
            let (values, valid) = Key::numbers(values);
            let end = |at: usize| valid.as_ref().is_none_or(|valid| valid[at]).then(|| values[at]);
            let all: Vec<i64> = (0..starts.len()).map(|at| reach(starts[at], end(at))).collect();
            let blocks = all.chunks(END_BLOCK).filter_map(|block| block.iter().max().copied());
            let greatest = Packed::write(&mut writer, &blocks.collect::<Vec<_>>(), |end| end);
            ends = Some((Packed::write(&mut writer, &all, |end| end), greatest));
        }
        order.iter_mut().for_each(|index| *index = rows[*index as usize]);
        let rows = Packed::write(&mut writer, &order, i64::from);
        let keys = Encoded::write(&mut writer, &keys.column_type(), [Ok(keys)])?;
        Ok(writer.finish(Self { rows, nulls: nulls as u32, keys, ends }))
    }

    fn key(&self, piece: &Piece, position: usize) -> Result<Key> {
        let Some(position) = position.checked_sub(self.nulls as usize) else {
            return Ok(Key::Null);
        };
        self.keys.get(piece, position).map(|value| Key::of(&value))
    }

    fn positions(&self, piece: &Piece, search: &Search) -> Result<Range<usize>> {
        let len = self.rows.len();
        let start = partition_point(len, |at| Ok(search.is_below(&self.key(piece, at)?)))?;
        let end = partition_point(len, |at| Ok(!search.is_above(&self.key(piece, at)?)))?;
        Ok(start..end.max(start))
    }

    fn find(&self, piece: &Piece, search: &Search, out: &mut Vec<u32>) -> Result<()> {
        let positions = self.positions(piece, search)?;
        let (Some(time), Some((ends, greatest))) = (search.ends_after, &self.ends) else {
            return self.rows.scan_rows(piece, std::slice::from_ref(&positions), out);
        };
        let nulls = self.nulls as usize;
        let (start, end) = (positions.start - nulls, positions.end - nulls);
        let (mut rows, mut lasts) = (Vec::new(), Vec::new());
        for block in start / END_BLOCK..end.div_ceil(END_BLOCK) {
            if lasts_beyond(greatest.get(piece, block)?, time) {
                let part = start.max(block * END_BLOCK)..end.min((block + 1) * END_BLOCK);
                self.rows
                    .scan(piece, part.start + nulls..part.end + nulls, &mut rows, |row| row)?;
                ends.scan(piece, part, &mut lasts, |end| lasts_beyond(end, time))?;
                let kept = rows.drain(..).zip(lasts.drain(..)).filter(|(_, lasts)| *lasts);
                out.extend(kept.map(|(row, _)| row as u32));
            }
        }
        Ok(())
    }
}

fn lasts_beyond(reach: i64, time: i64) -> bool {
    reach > time || reach == i64::MAX
}

/// The indices of the null keys and then of the others in order, and those keys in that order.
fn sort_keys(keys: Array) -> (Vec<u32>, Array) {
    let indices = 0..keys.len() as u32;
    if let Data::String(texts) = &keys.data {
        let (mut order, rest): (Vec<u32>, Vec<u32>) =
            indices.partition(|&index| keys.is_null(index as usize));
        let rest = sort_texts(texts, &rest);
        order.extend(&rest);
        return (order, keys.take(&rest));
    }
    let (mut numbers, valid) = Key::numbers(keys);
    let is_valid = |&index: &u32| valid.as_ref().is_none_or(|valid| valid[index as usize]);
    let mut order: Vec<u32> = indices.clone().filter(|index| !is_valid(index)).collect();
    let entries = indices.filter(is_valid).map(|index| (numbers[index as usize], index));
    let entries = sorted(entries, numbers.len() - order.len(), |entry| entry.0);
    order.extend(entries.iter().map(|entry| entry.1));
    numbers.clear();
    numbers.extend(entries.iter().map(|entry| entry.0));
    (order, Data::Int(numbers).into())
}

/// Some indices in the order of their strings. Most comparisons need only eight bytes of each,
/// from where the strings start to differ.
fn sort_texts(texts: &Strings, indices: &[u32]) -> Vec<u32> {
    let text = |index: u32| texts.get(index as usize).as_bytes();
    let first = indices.first().map_or(&[][..], |&index| text(index));
    let shared = indices.iter().fold(first.len(), |shared, &index| {
        first[..shared].iter().zip(text(index)).take_while(|(a, b)| a == b).count()
    });
    let entry = |&index: &u32| {
        let mut word = [0; 8];
        word.iter_mut().zip(&text(index)[shared..]).for_each(|(slot, byte)| *slot = *byte);
        (i64::from_be_bytes(word) ^ i64::MIN, index)
    };
    let entries: Vec<_> = indices.iter().map(entry).collect();
    let mut entries = sorted(entries.iter().copied(), entries.len(), |entry| entry.0);
    for alike in entries.chunk_by_mut(|a, b| a.0 == b.0) {
        alike.sort_by_key(|entry| text(entry.1));
    }
    entries.into_iter().map(|entry| entry.1).collect()
}

#[derive(Clone)]
pub(super) struct OrderIndex {
    pub ordering: Ordering,
    pub runs: Stack<OrderRun>,
    pub stale: RowSet,
    /// The present keys of the live rows that have changed since the last seal.
    recent: OrdSet<(Key, u32)>,
}

impl OrderIndex {
    pub fn new(ordering: Ordering) -> Self {
        let (runs, stale, recent) = Default::default();
        Self { ordering, runs, stale, recent }
    }

    pub fn insert(&mut self, key: Key, row: u32) {
        self.recent.insert((key, row));
    }

    pub fn remove(&mut self, key: Key, row: u32) {
        if self.recent.remove(&(key, row)).is_none() {
            self.stale.set(row, true);
        }
    }

    fn recent_in<'a>(&'a self, search: &'a Search) -> impl Iterator<Item = &'a (Key, u32)> {
        let from = match &search.low {
            Bound::Included(low) => (low.clone(), 0),
            Bound::Excluded(low) => (low.clone(), u32::MAX),
            Bound::Unbounded => (Key::Null, u32::MAX),
        };
        self.recent.range(from..).take_while(|(key, _)| !search.is_above(key))
    }

    fn ends_in_time(
        &self,
        records: &Records,
        search: &Search,
        key: &Key,
        row: u32,
    ) -> Result<bool> {
        let (Some(time), Some(end), Some(start)) =
            (search.ends_after, self.ordering.end, key.number())
        else {
            return Ok(true);
        };
        Ok(lasts_beyond(reach(start, records.known_column(end).get(row)?.as_time()), time))
    }

    pub fn find(&self, records: &Records, search: &Search) -> Result<RoaringBitmap> {
        let mut rows = Vec::new();
        for Run { piece, layout } in self.runs.iter() {
            layout.find(piece, search, &mut rows)?;
        }
        let mut suspects = Vec::new();
        if !self.stale.is_empty() {
            self.stale.expect_tests(rows.len());
            suspects.extend(rows.extract_if(.., |row| self.stale.contains(*row)));
        }
        self.add_changed(records, search, suspects, &mut rows)?;
        Ok(bitmap_of(rows))
    }

    /// Appends the recent rows that a search finds, and those of some stale ones that it still does.
    fn add_changed(
        &self,
        records: &Records,
        search: &Search,
        suspects: Vec<u32>,
        rows: &mut Vec<u32>,
    ) -> Result<()> {
        records.deleted.expect_tests(suspects.len());
        for row in suspects.into_iter().filter(|&row| records.is_live(row)) {
            let key = records.key_of(self.ordering.key, row)?;
            let in_range = !search.is_below(&key) && !search.is_above(&key);
            if in_range && self.ends_in_time(records, search, &key, row)? {
                rows.push(row);
            }
        }
        for (key, row) in self.recent_in(search) {
            if self.ends_in_time(records, search, key, *row)? {
                rows.push(*row);
            }
        }
        Ok(())
    }

    pub fn count(&self, records: &Records, search: &Search) -> Result<u64> {
        if search.ends_after.is_some() && self.ordering.end.is_some() {
            return Ok(self.find(records, search)?.len());
        }
        let found = self.runs.iter().map(|run| run.layout.positions(&run.piece, search));
        let found: Vec<_> = found.collect::<Result<_>>()?;
        let entries: usize = found.iter().map(Range::len).sum();
        if self.stale.is_empty() {
            return Ok((entries + self.recent_in(search).count()) as u64);
        }
        // A row that is not stale has one entry, and that is right.
        self.stale.expect_tests(entries);
        let (mut rows, mut suspects) = (Vec::new(), Vec::new());
        for (Run { piece, layout }, positions) in self.runs.iter().zip(found) {
            for start in positions.clone().step_by(ENTRIES_AT_ONCE) {
                let part = start..positions.end.min(start + ENTRIES_AT_ONCE);
                layout.rows.scan_rows(piece, std::slice::from_ref(&part), &mut rows)?;
                suspects.extend(rows.drain(..).filter(|&row| self.stale.contains(row)));
            }
        }
        let plain = entries - suspects.len();
        self.add_changed(records, search, suspects, &mut rows)?;
        Ok(plain as u64 + bitmap_of(rows).len())
    }

    /// The greatest key of a live row.
    pub fn greatest(&self, records: &Records) -> Result<Key> {
        let mut greatest = self.recent.get_max().map_or(Key::Null, |(key, _)| key.clone());
        for Run { piece, layout } in self.runs.iter() {
            for position in (0..layout.rows.len()).rev() {
                let key = layout.key(piece, position)?;
                if key <= greatest {
                    break;
                }
                let row = layout.rows.get(piece, position)? as u32;
                if records.is_live(row) && records.key_of(self.ordering.key, row)? == key {
                    greatest = key;
                }
            }
        }
        Ok(greatest)
    }

    /// Whether every entry of a run that is not marked stale has its row's key.
    pub fn agrees_with(&self, records: &Records) -> Result<bool> {
        for Run { piece, layout } in self.runs.iter() {
            for position in 0..layout.rows.len() {
                let row = layout.rows.get(piece, position)? as u32;
                if !self.stale.contains(row)
                    && records.key_of(self.ordering.key, row)? != layout.key(piece, position)?
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Adds a run for ascending live rows.
    pub fn add_run(&mut self, records: &Records, rows: &[u32]) -> Result<()> {
        if !rows.is_empty() {
            self.runs.push(OrderRun::build(records, self.ordering, rows)?);
        }
        Ok(())
    }

    pub fn seal(&mut self, records: &Records) -> Result<()> {
        let recent = std::mem::take(&mut self.recent);
        let mut rows: Vec<u32> = recent.iter().map(|entry| entry.1).collect();
        rows.sort_unstable();
        self.add_run(records, &rows)
    }

    pub fn is_worn(&self, records: &Records) -> bool {
        self.stale.len() > records.count() / STALE_SHARE
    }

    /// Must follow [`Self::seal`].
    pub fn merge(&mut self, records: &Records, everything: bool) -> Result<()> {
        let Some(first) = self.runs.due(everything || self.is_worn(records)) else { return Ok(()) };
        let mut rows = Vec::new();
        for Run { piece, layout } in &self.runs[first..] {
            layout.rows.scan(piece, 0..layout.rows.len(), &mut rows, |row| row as u32)?;
        }
        let rows: Vec<u32> = bitmap_of(rows).iter().filter(|&row| records.is_live(row)).collect();
        self.runs.replace_from(first, None);
        if first == 0 {
            self.stale = RowSet::default();
        }
        self.add_run(records, &rows)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn texts_sort_as_they_compare() {
        let mut random = StdRng::seed_from_u64(3);
        for start in ["", "né", "https://example.org/"] {
            let mut text = |_| {
                let letters = (0..random.random_range(0..14)).map(|_| random.random_range(0..3));
                start.chars().chain(letters.map(|letter| ['\0', 'é', 'ê'][letter])).collect()
            };
            let texts: Strings = (0..3000).map::<String, _>(&mut text).collect();
            let mut indices: Vec<u32> = (0..3000).step_by(2).collect();
            let found = sort_texts(&texts, &indices);
            indices.sort_by_key(|&index| texts.get(index as usize));
            assert_eq!(found, indices);
        }
    }
}
