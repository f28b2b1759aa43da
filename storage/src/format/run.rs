//! A run is some arrays followed by an rkyv archive, its *layout*, that says where they are.

use std::ops::Deref;
use std::sync::Arc;

use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use rkyv::{Archive, Deserialize, Serialize, rancor::Failure};

use super::Piece;
use crate::error::Result;

/// What rkyv can write and, with validation, read back.
pub(crate) trait Layout:
    Sized
    + for<'a> Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, Failure>>
    + Archive<
        Archived: for<'a> CheckBytes<HighValidator<'a, Failure>>
                      + Deserialize<Self, HighDeserializer<Failure>>,
    >
{
}

impl<T> Layout for T where
    T: for<'a> Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, Failure>>
        + Archive<
            Archived: for<'a> CheckBytes<HighValidator<'a, Failure>>
                          + Deserialize<T, HighDeserializer<Failure>>,
        >
{
}

pub(crate) fn to_archive(value: &impl Layout) -> AlignedVec {
    rkyv::to_bytes(value).expect("a layout or catalog is far smaller than rkyv's limit")
}

pub(crate) fn from_archive<T: Layout>(bytes: &[u8]) -> Option<T> {
    let mut aligned = AlignedVec::<16>::with_capacity(bytes.len());
    aligned.extend_from_slice(bytes);
    rkyv::from_bytes(&aligned).ok()
}

/// Some bytes of a run.
#[derive(Clone, Copy, Archive, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub offset: u64,
    pub len: u64,
}

impl Extent {
    #[inline]
    pub fn read(self, piece: &Piece) -> Result<&[u8]> {
        piece.bytes(self.offset as usize, self.len as usize)
    }
}

#[derive(Default)]
pub(crate) struct RunWriter {
    pub bytes: Vec<u8>,
}

impl RunWriter {
    /// Where the bytes that `write` appends went.
    pub fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Extent {
        let offset = self.bytes.len();
        write(&mut self.bytes);
        Extent { offset: offset as u64, len: (self.bytes.len() - offset) as u64 }
    }

    pub fn finish<L: Layout>(mut self, layout: L) -> Run<L> {
        let archive = to_archive(&layout);
        self.bytes.extend_from_slice(&archive);
        self.bytes.extend((archive.len() as u32).to_le_bytes());
        Run { piece: Piece::in_memory(self.bytes), layout }
    }
}

#[derive(Clone)]
pub(crate) struct Run<L> {
    pub piece: Piece,
    pub layout: L,
}

impl<L: Layout> Run<L> {
    pub fn open(piece: Piece) -> Result<Self> {
        let len = u32::from_le_bytes(piece.array(piece.len - 4)?) as usize;
        let layout = from_archive(piece.bytes(piece.len - 4 - len, len)?);
        Ok(Self { layout: layout.ok_or_else(|| piece.damaged("a run is unreadable"))?, piece })
    }
}

/// What a checkpoint saves and an open restores.
pub(crate) trait Stored {
    fn pieces(&mut self) -> Vec<Piece>;
    fn load(&mut self, pieces: Vec<Piece>) -> Result<()>;

    /// The size of the runs that are [due](Stack::due).
    fn bytes_to_merge(&self, _everything: bool) -> usize {
        0
    }
}

/// Runs from the oldest to the newest.
#[derive(Clone)]
pub(crate) struct Stack<L>(Arc<Vec<Run<L>>>);

/// A run is merged with all newer ones once it is at most this many times their size. Sizes then
/// fall geometrically, which bounds both the number of runs and how often a row is rewritten.
const TIER_RATIO: usize = 4;
/// Runs smaller than this count as this large, so that tiny ones do not pile up.
const SMALLEST_TIER: usize = 1024;

impl<L: Clone> Stack<L> {
    pub fn push(&mut self, run: Run<L>) {
        Arc::make_mut(&mut self.0).push(run);
    }

    /// The first of the runs that are due to be merged into one; all of them if `everything`.
    pub fn due(&self, everything: bool) -> Option<usize> {
        if everything {
            return (!self.is_empty()).then_some(0);
        }
        let (mut first, mut newer) = (None, 0);
        for (index, run) in self.iter().enumerate().rev() {
            if run.piece.len <= TIER_RATIO * newer {
                first = Some(index);
            }
            newer += run.piece.len.max(SMALLEST_TIER);
        }
        first
    }

    pub fn replace_from(&mut self, first: usize, merged: Option<Run<L>>) {
        self.0 = Arc::new(self[..first].iter().cloned().chain(merged).collect());
    }
}

impl<L> Default for Stack<L> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<L> Deref for Stack<L> {
    type Target = [Run<L>];

    #[inline]
    fn deref(&self) -> &[Run<L>] {
        &self.0
    }
}

impl<L: Layout + Clone> Stored for Stack<L> {
    fn pieces(&mut self) -> Vec<Piece> {
        self.iter().map(|run| run.piece.clone()).collect()
    }

    fn load(&mut self, pieces: Vec<Piece>) -> Result<()> {
        self.0 = Arc::new(pieces.into_iter().map(Run::open).collect::<Result<_>>()?);
        Ok(())
    }

    fn bytes_to_merge(&self, everything: bool) -> usize {
        self.due(everything).map_or(0, |first| self[first..].iter().map(|run| run.piece.len).sum())
    }
}
