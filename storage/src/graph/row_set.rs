//! A set of rows that snapshots share: a change copies one chunk of it, not the whole.

use std::sync::Arc;

use roaring::RoaringBitmap;

use crate::error::Result;
use crate::format::{Extent, Piece, Run, RunWriter, Stored};

#[derive(Clone, Default)]
pub(super) struct RowSet {
    /// One bitmap for each 65,536 rows.
    chunks: Arc<Vec<Arc<RoaringBitmap>>>,
    len: u32,
    /// Its run, until it changes.
    stored: Option<Piece>,
}

fn chunk_of(row: u32) -> usize {
    (row >> 16) as usize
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
        self.chunks.get(chunk_of(row)).is_some_and(|chunk| chunk.contains(row))
    }

    pub fn set(&mut self, row: u32, member: bool) {
        if self.contains(row) == member {
            return;
        }
        let chunks = Arc::make_mut(&mut self.chunks);
        chunks.resize_with(chunks.len().max(chunk_of(row) + 1), Arc::default);
        let chunk = Arc::make_mut(&mut chunks[chunk_of(row)]);
        if member {
            self.len += u32::from(chunk.insert(row));
        } else {
            self.len -= u32::from(chunk.remove(row));
        }
        self.stored = None;
    }

    pub fn to_bitmap(&self) -> RoaringBitmap {
        self.chunks.iter().fold(RoaringBitmap::new(), |all, chunk| all | &**chunk)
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
            let chunks: Vec<Extent> = self.chunks.iter().map(|chunk| write(chunk)).collect();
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
            Arc::make_mut(&mut self.chunks).push(Arc::new(chunk));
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
