//! Immutable runs of data as bytes, which are read in place whether mapped or in memory.

pub(crate) mod codec;
mod encoded;
mod packed;
mod row_map;
mod run;
mod segment;
mod unpack;

pub(crate) use encoded::Encoded;
pub(crate) use packed::Packed;
pub(crate) use row_map::RowMap;
pub(crate) use run::{Extent, Run, RunWriter, Stack, Stored, from_archive, to_archive};
pub(crate) use segment::{Bytes, Checksums, Piece, Segment};

use crate::error::Result;

/// The first of `0..len` that is not `before`, as [`slice::partition_point`] finds it.
pub(crate) fn partition_point(len: usize, before: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        if before(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}
