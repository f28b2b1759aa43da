//! A segment: runs laid end to end, then a CRC-32 for each block of them.
//!
//! A block is verified the first time that it is read, so opening a segment reads none of it.

use std::ops::{Deref, Range};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Result};

const BLOCK: usize = 1 << 16;

/// The contents of a file, or of a run that is not in one yet.
pub(crate) enum Bytes {
    Heap(Vec<u8>),
    Mapped(memmap2::Mmap),
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }
}

pub(crate) struct Segment {
    /// `None` for one that is only in memory.
    id: Option<u64>,
    path: PathBuf,
    bytes: Bytes,
    /// The length without the checksums.
    len: usize,
    verified: Box<[AtomicBool]>,
}

impl Segment {
    pub fn open(id: u64, path: PathBuf, bytes: Bytes, len: usize) -> Result<Self> {
        if bytes.len() != len + 4 * len.div_ceil(BLOCK) {
            return Err(Error::corrupt(&path, "it has the wrong length"));
        }
        Ok(Self { id: Some(id), path, bytes, len, verified: flags(len, false) })
    }

    pub fn id(&self) -> Option<u64> {
        self.id
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn read(&self, range: Range<usize>) -> Result<&[u8]> {
        let block = range.start / BLOCK;
        if range.end / BLOCK != block
            || !self.verified.get(block).is_some_and(|is| is.load(Relaxed))
        {
            self.verify_range(range.clone())?;
        }
        Ok(&self.bytes[range])
    }

    #[cold]
    fn verify_range(&self, range: Range<usize>) -> Result<()> {
        for block in range.start / BLOCK..range.end.div_ceil(BLOCK) {
            if !self.verified[block].load(Relaxed) {
                self.verify(block)?;
            }
        }
        Ok(())
    }

    fn verify(&self, block: usize) -> Result<()> {
        let Some(id) = self.id else { return Ok(()) };
        let mut hasher = block_hasher(id, block);
        hasher.update(&self.bytes[block * BLOCK..self.len.min((block + 1) * BLOCK)]);
        if hasher.finalize().to_le_bytes() != self.bytes[self.len + 4 * block..][..4] {
            return Err(Error::corrupt(&self.path, "a block fails its checksum"));
        }
        self.verified[block].store(true, Relaxed);
        Ok(())
    }

    /// Verifies every block afresh.
    pub fn verify_all(&self) -> Result<()> {
        (0..self.verified.len()).try_for_each(|block| self.verify(block))
    }
}

fn flags(len: usize, value: bool) -> Box<[AtomicBool]> {
    (0..len.div_ceil(BLOCK)).map(|_| AtomicBool::new(value)).collect()
}

/// The seed ties a block to its place, so that a misplaced block or file does not pass.
fn block_hasher(id: u64, block: usize) -> crc32fast::Hasher {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&id.to_le_bytes());
    hasher.update(&(block as u64).to_le_bytes());
    hasher
}

/// The checksums of a segment that is being written.
pub(crate) struct Checksums {
    id: u64,
    len: usize,
    block: crc32fast::Hasher,
    table: Vec<u8>,
}

impl Checksums {
    pub fn new(id: u64) -> Self {
        Self { id, len: 0, block: block_hasher(id, 0), table: Vec::new() }
    }

    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(BLOCK - self.len % BLOCK));
            self.block.update(now);
            self.len += now.len();
            if self.len.is_multiple_of(BLOCK) {
                let next = block_hasher(self.id, self.len / BLOCK);
                let full = std::mem::replace(&mut self.block, next);
                self.table.extend(full.finalize().to_le_bytes());
            }
            bytes = later;
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        if !self.len.is_multiple_of(BLOCK) {
            self.table.extend(self.block.finalize().to_le_bytes());
        }
        self.table
    }
}

/// The bytes of one run. They hold no absolute offset, so a copy elsewhere is the same run.
#[derive(Clone)]
pub(crate) struct Piece {
    pub segment: Arc<Segment>,
    pub start: usize,
    pub len: usize,
}

impl Piece {
    pub fn in_memory(mut bytes: Vec<u8>) -> Self {
        bytes.shrink_to_fit();
        let (len, bytes) = (bytes.len(), Bytes::Heap(bytes));
        let verified = flags(len, true);
        let segment = Segment { id: None, path: PathBuf::new(), bytes, len, verified };
        Self { segment: Arc::new(segment), start: 0, len }
    }

    #[inline(always)]
    pub fn bytes(&self, offset: usize, len: usize) -> Result<&[u8]> {
        debug_assert!(offset + len <= self.len);
        self.segment.read(self.start + offset..self.start + offset + len)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&self, offset: usize) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(offset, N)?);
        Ok(array)
    }

    /// Whether so many scattered reads in `len` bytes would touch most of their blocks anyway.
    pub fn worth_reading_whole(reads: usize, len: usize) -> bool {
        reads > 2 * (len / BLOCK)
    }

    pub fn damaged(&self, detail: &'static str) -> Error {
        Error::corrupt(&self.segment.path, detail)
    }
}
