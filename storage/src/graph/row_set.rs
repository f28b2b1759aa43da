//! A set of rows that snapshots share: a change copies one chunk of it, not the whole.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;

use crate::error::Result;
use crate::format::{Extent, Piece, Run, RunWriter, Stored};

/// The words of a chunk's bits.
const WORDS: usize = 1 << 10;

#[derive(Clone, Default)]
pub(super) struct RowSet {
    /// One for each 65,536 rows.
    chunks: Arc<Vec<Arc<Chunk>>>,
    len: u32,
    /// Its run, until it changes.
    stored: Option<Piece>,
}

#[derive(Clone, Default)]
struct Chunk {
    rows: RoaringBitmap,
    /// The same as plain bits, which need no search, once many rows have been asked about.
    bits: OnceLock<Box<[u64; WORDS]>>,
}

impl Chunk {
    fn bits(&self) -> &[u64; WORDS] {
        self.bits.get_or_init(|| {
            let mut bits = Box::new([0; WORDS]);
            self.rows.iter().for_each(|row| bits[word_of(row)] |= bit_of(row));
            bits
        })
    }
}

fn chunk_of(row: u32) -> usize {
    (row >> 16) as usize
}

fn word_of(row: u32) -> usize {
    row as usize / 64 % WORDS
}

fn bit_of(row: u32) -> u64 {
    1 << (row % 64)
}

impl RowSet {
    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn contains(&self, row: u32) -> bool {
        self.chunks.get(chunk_of(row)).is_some_and(|chunk| match chunk.bits.get() {
            Some(bits) => bits[word_of(row)] & bit_of(row) != 0,
            None => chunk.rows.contains(row),
        })
    }

    /// Makes [`Self::contains`] quicker, if it is worth that for so many scattered rows.
    pub fn expect_tests(&self, tests: usize) {
        if 256 * tests > self.len as usize + WORDS * self.chunks.len() {
            self.chunks.iter().filter(|it| !it.rows.is_empty()).for_each(|it| _ = it.bits());
        }
    }

    /// Appends the rows of a range that it lacks.
    pub fn add_absent(&self, Range { mut start, end }: Range<u32>, out: &mut Vec<u32>) {
        while start < end {
            let chunk = self.chunks.get(chunk_of(start)).filter(|chunk| !chunk.rows.is_empty());
            let last = (end - 1).min(start | if chunk.is_some() { 63 } else { 0xffff });
            if let Some(chunk) = chunk {
                let mut absent = !chunk.bits()[word_of(start)] >> (start % 64);
                absent &= u64::MAX >> (63 - (last - start));
                out.extend((0..absent.count_ones()).map(|_| {
                    let row = start + absent.trailing_zeros();
                    absent &= absent - 1;
                    row
                }));
            } else {
                out.extend(start..last + 1);
            }
            start = last + 1;
        }
    }

    pub fn set(&mut self, row: u32, member: bool) {
        if self.contains(row) == member {
            return;
        }
        let chunks = Arc::make_mut(&mut self.chunks);
        chunks.resize_with(chunks.len().max(chunk_of(row) + 1), Arc::default);
        let Chunk { rows, bits } = Arc::make_mut(&mut chunks[chunk_of(row)]);
        if member {
            self.len += u32::from(rows.insert(row));
        } else {
            self.len -= u32::from(rows.remove(row));
        }
        if let Some(bits) = bits.get_mut() {
            bits[word_of(row)] ^= bit_of(row);
        }
        self.stored = None;
    }

    pub fn to_bitmap(&self) -> RoaringBitmap {
        self.chunks.iter().fold(RoaringBitmap::new(), |all, chunk| all | &chunk.rows)
    }
}

impl Stored for RowSet {
    fn pieces(&mut self) -> Vec<Piece> {
        if self.stored.is_none() && !self.is_empty() {
            let mut writer = RunWriter::default();
            let mut write = |chunk: &RoaringBitmap| {
                let mut chunk = chunk.clone();
                chunk.optimize();
                writer.write(|bytes| chunk.serialize_into(bytes).expect("a vector takes any bytes"))
            };
            let chunks: Vec<Extent> = self.chunks.iter().map(|chunk| write(&chunk.rows)).collect();
            self.stored = Some(writer.finish(chunks).piece);
        }
        self.stored.iter().cloned().collect()
    }

    fn load(&mut self, mut pieces: Vec<Piece>) -> Result<()> {
        let Some(piece) = pieces.pop() else { return Ok(()) };
        // With a run already, it is only being told where a checkpoint has put that.
        if self.stored.replace(piece.clone()).is_some() {
            return Ok(());
        }
        let Run { piece, layout } = Run::<Vec<Extent>>::open(piece)?;
        for extent in layout {
            let chunk = RoaringBitmap::deserialize_from(extent.read(&piece)?)
                .map_err(|_| piece.damaged("a bitmap is unreadable"))?;
            self.len += chunk.len() as u32;
            Arc::make_mut(&mut self.chunks)
                .push(Arc::new(Chunk { rows: chunk, bits: OnceLock::new() }));
        }
        Ok(())
    }
}

/// The set of some rows that come in any order, with repeats.
pub(super) fn bitmap_of(mut rows: Vec<u32>) -> RoaringBitmap {
    let bound = rows.iter().max().map_or(0, |&last| last as usize + 1);
    if rows.len() < bound / 256 + 16 {
        rows.sort_unstable();
        return rows.into_iter().collect();
    }
    let mut bits = vec![0u8; bound.div_ceil(8)];
    rows.into_iter().for_each(|row| bits[row as usize / 8] |= 1 << (row % 8));
    RoaringBitmap::from_lsb0_bytes(0, &bits)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::prelude::*;

    use super::*;

    #[test]
    fn agrees_with_a_plain_set() {
        let mut random = StdRng::seed_from_u64(1);
        let (mut set, mut plain) = (RowSet::default(), BTreeSet::new());
        for _ in 0..300 {
            // The second chunk stays empty.
            let mut near =
                || [0, 65_300, 131_072][random.random_range(0..3)] + random.random_range(0..236);
            let (row, [a, b]) = (near(), [near(), near()]);
            let before = (set.clone(), plain.contains(&row));
            set.set(row, plain.insert(row) || !plain.remove(&row));
            let mut absent = Vec::new();
            set.add_absent(a..b, &mut absent);
            assert!(absent.into_iter().eq((a..b).filter(|row| !plain.contains(row))));
            assert_eq!((set.contains(row), before.0.contains(row)), (!before.1, before.1));
        }
        assert!(set.to_bitmap().iter().eq(plain));
    }
}
