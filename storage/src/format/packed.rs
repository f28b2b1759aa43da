//! Bit-packed integers with random access.
//!
//! Each block of 128 values keeps its least value and, in as few bits as they need, the
//! differences from it. Differences are divided by the `step` that all of them share, so dates and
//! whole seconds cost no more for being kept in microseconds. A block's header is 16 bytes: the
//! least value, then its bits' offset (56 bits) and width (8 bits).

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};
use smallvec::SmallVec;

use super::unpack::{REACH, Stretch, load, unpack};
use super::{Extent, Piece, RunWriter};
use crate::error::Result;

const BLOCK: usize = 128;
const HEADER: usize = 16;
/// A value is read with one 8-byte load at any bit offset, so wider ones take all 64 bits.
const WIDEST_UNALIGNED: u32 = 56;
/// Lets that load run past the last value.
const PADDING: usize = 8;
/// So many stretches are on their way from memory at once.
const IN_FLIGHT: usize = 32;

#[derive(Clone, Copy, Archive, Serialize, Deserialize)]
pub(crate) struct Packed {
    len: u64,
    step: i64,
    headers: Extent,
    bits: Extent,
}

struct Block {
    least: i64,
    offset: usize,
    width: usize,
}

impl Block {
    #[inline]
    fn parse(header: [u8; HEADER]) -> Self {
        let header = u128::from_le_bytes(header);
        let place = (header >> 64) as u64;
        Self { least: header as i64, offset: (place >> 8) as usize, width: place as u8 as usize }
    }

    #[inline]
    fn mask(&self) -> u64 {
        ((1u128 << self.width) - 1) as u64
    }
}

#[inline(always)]
fn value(least: i64, step: i64, difference: u64) -> i64 {
    least.wrapping_add((difference as i64).wrapping_mul(step))
}

impl Packed {
    pub fn write<T: Copy>(writer: &mut RunWriter, items: &[T], value: impl Fn(T) -> i64) -> Self {
        let step = common_step(items.iter().map(|&item| value(item)));
        let mut headers = Vec::with_capacity(items.len().div_ceil(BLOCK) * HEADER);
        let bits = writer.write(|bytes| {
            let origin = bytes.len();
            let mut values = [0; BLOCK];
            for block in items.chunks(BLOCK) {
                let values = &mut values[..block.len()];
                values.iter_mut().zip(block).for_each(|(slot, &item)| *slot = value(item));
                let offset = (bytes.len() - origin) as u64;
                let (least, width) = pack(values, step, bytes);
                headers.extend(least.to_le_bytes());
                headers.extend((offset << 8 | u64::from(width)).to_le_bytes());
            }
            bytes.extend([0; PADDING]);
        });
        let headers = writer.write(|bytes| bytes.extend_from_slice(&headers));
        Self { len: items.len() as u64, step: step.value as i64, headers, bits }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    fn block(&self, piece: &Piece, index: usize) -> Result<Block> {
        piece.array(self.headers.offset as usize + index * HEADER).map(Block::parse)
    }

    #[inline]
    pub fn get(&self, piece: &Piece, index: usize) -> Result<i64> {
        let block = self.block(piece, index / BLOCK)?;
        let bit = index % BLOCK * block.width;
        let bytes = piece.bytes(self.bits.offset as usize + block.offset + bit / 8, 8)?;
        Ok(value(block.least, self.step, load(bytes, bit % 8) & block.mask()))
    }

    /// The range between entries `index` and `index + 1`.
    #[inline(always)]
    pub fn span(&self, piece: &Piece, index: usize) -> Result<Range<usize>> {
        if index % BLOCK == BLOCK - 1 {
            return Ok(self.get(piece, index)? as usize..self.get(piece, index + 1)? as usize);
        }
        let block = self.block(piece, index / BLOCK)?;
        let bit = index % BLOCK * block.width;
        let (first, second) = (bit % 8, bit % 8 + block.width);
        let bytes =
            piece.bytes(self.bits.offset as usize + block.offset + bit / 8, second / 8 + 8)?;
        let entry = |bit| value(block.least, self.step, load(bytes, bit) & block.mask()) as usize;
        Ok(entry(first)..entry(second))
    }

    /// Appends the values of a range.
    #[inline(always)]
    pub fn scan<T>(
        &self,
        piece: &Piece,
        Range { mut start, end }: Range<usize>,
        out: &mut Vec<T>,
        convert: impl Fn(i64) -> T,
    ) -> Result<()> {
        out.reserve(end.saturating_sub(start));
        while start < end {
            let block = self.block(piece, start / BLOCK)?;
            let (first, count) = (start % BLOCK, (end - start).min(BLOCK - start % BLOCK));
            let (width, mask, least, step) = (block.width, block.mask(), block.least, self.step);
            let len = (first + count - 1) * width / 8 + 8;
            let bytes = piece.bytes(self.bits.offset as usize + block.offset, len)?;
            let differences =
                (first..first + count).map(move |slot| load(bytes, slot * width) & mask);
            out.extend(
                differences.map(move |difference| value(least, step, difference)).map(&convert),
            );
            start += count;
        }
        Ok(())
    }

    /// Appends the values of each range, which are rows.
    #[inline]
    pub fn scan_rows(
        &self,
        piece: &Piece,
        ranges: &[Range<usize>],
        out: &mut Vec<u32>,
    ) -> Result<()> {
        // Unpacking writes whole eights.
        out.reserve(ranges.iter().map(Range::len).sum::<usize>() + 7);
        let mut stretches = SmallVec::<[Stretch; IN_FLIGHT]>::new();
        for &Range { mut start, end } in ranges {
            while start < end {
                let block = self.block(piece, start / BLOCK)?;
                let (first, count) = (start % BLOCK, (end - start).min(BLOCK - start % BLOCK));
                let (from, last) = (first * block.width, (first + count - 1) * block.width);
                // The headers and the layout follow the bits, so the reach stays inside the run.
                let offset = self.bits.offset as usize + block.offset + from / 8;
                let stretch = Stretch {
                    bytes: piece.bytes(offset, last / 8 - from / 8 + REACH)?,
                    first_bit: (from % 8) as u32,
                    width: block.width as u32,
                    least: block.least as u32,
                    count: count as u32,
                };
                stretch.prefetch();
                stretches.push(stretch);
                if stretches.len() == IN_FLIGHT {
                    unpack(&stretches, self.step as u32, out);
                    stretches.clear();
                }
                start += count;
            }
        }
        unpack(&stretches, self.step as u32, out);
        Ok(())
    }

    /// Appends the values at some positions.
    pub fn gather<T>(
        &self,
        piece: &Piece,
        positions: &[u32],
        out: &mut Vec<T>,
        convert: impl Fn(i64) -> T,
    ) -> Result<()> {
        if !Piece::worth_reading_whole(positions.len(), self.bits.len as usize) {
            for &position in positions {
                out.push(convert(self.get(piece, position as usize)?));
            }
            return Ok(());
        }
        let (headers, bits) = (self.headers.read(piece)?.as_chunks().0, self.bits.read(piece)?);
        out.extend(positions.iter().map(|&position| {
            let block = Block::parse(headers[position as usize / BLOCK]);
            let bit = 8 * block.offset + position as usize % BLOCK * block.width;
            convert(value(block.least, self.step, load(bits, bit) & block.mask()))
        }));
        Ok(())
    }
}

/// Appends one block's bits, and gives its least value and their width.
fn pack(values: &[i64], step: Step, bytes: &mut Vec<u8>) -> (i64, u32) {
    let bounds = |(least, most): (i64, i64), &value: &i64| (least.min(value), most.max(value));
    let (least, most) = values.iter().fold((i64::MAX, i64::MIN), bounds);
    let width = match u64::BITS - step.divide(most.abs_diff(least)).leading_zeros() {
        width if width > WIDEST_UNALIGNED => u64::BITS,
        width => width,
    };
    let mut packed = [0; BLOCK * 8 + PADDING];
    let (mut pending, mut filled, mut len) = (0u64, 0, 0);
    for &value in values {
        pending |= step.divide(value.abs_diff(least)) << filled;
        filled += width;
        packed[len..len + 8].copy_from_slice(&pending.to_le_bytes());
        len += filled as usize / 8;
        pending = pending.unbounded_shr(filled & !7);
        filled %= 8;
    }
    bytes.extend_from_slice(&packed[..len + usize::from(filled > 0)]);
    (least, width)
}

/// A divisor, prepared so that dividing its multiples is a multiplication.
#[derive(Clone, Copy)]
struct Step {
    value: u64,
    inverse: u64,
    largest_quotient: u64,
}

impl Step {
    fn new(value: u64) -> Self {
        let odd = value >> value.trailing_zeros();
        // Each round of Newton's method doubles the correct bits of the inverse modulo 2^64.
        let refine = |x: u64, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x)));
        Self { value, inverse: (0..5).fold(odd, refine), largest_quotient: u64::MAX / value }
    }

    /// The quotient of a multiple; of any other number, more than the largest quotient.
    #[inline]
    fn divide(self, number: u64) -> u64 {
        number.wrapping_mul(self.inverse).rotate_right(self.value.trailing_zeros())
    }
}

/// The greatest common divisor of the differences between the values.
fn common_step(mut values: impl Iterator<Item = i64>) -> Step {
    let first = values.next().unwrap_or(0);
    let mut differences = values.map(|value| value.abs_diff(first));
    let mut step = Step::new(differences.find(|&difference| difference != 0).unwrap_or(1));
    while step.value > 1
        && let Some(mut a) = differences.find(|&next| step.divide(next) > step.largest_quotient)
    {
        let mut b = step.value;
        while b != 0 {
            (a, b) = (b, a % b);
        }
        step = Step::new(a);
    }
    step
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn every_width_step_and_length_reads_back() {
        let mut random = StdRng::seed_from_u64(1);
        for case in 0..1300u32 {
            let step = *[1, 2, 7, 1_000_000, 86_400_000_000].choose(&mut random).unwrap();
            let origin: i64 = random.random();
            let values: Vec<i64> = (0..random.random_range(0..400))
                .map(|_| random.random::<u64>().unbounded_shr(case % 65) as i64)
                .map(|value| value.wrapping_mul(step).wrapping_add(origin))
                .collect();
            let mut writer = RunWriter::default();
            let packed = Packed::write(&mut writer, &values, |value| value);
            let piece = writer.finish(packed).piece;

            let start = random.random_range(0..=values.len());
            let range = start..random.random_range(start..=values.len());
            let (mut scanned, mut gathered) = (Vec::new(), Vec::new());
            packed.scan(&piece, range.clone(), &mut scanned, |value| value).unwrap();
            assert_eq!(scanned, values[range]);
            let all: Vec<u32> = (0..values.len() as u32).collect();
            packed.gather(&piece, &all, &mut gathered, |value| value).unwrap();
            assert_eq!(gathered, values);
            assert!((0..values.len()).all(|at| packed.get(&piece, at).unwrap() == values[at]));
        }
    }

    #[test]
    fn rows_of_every_width_unpack_from_any_ranges() {
        let mut random = StdRng::seed_from_u64(2);
        for case in 0..660u32 {
            let step = *[1, 1, 6].choose(&mut random).unwrap();
            let rows: Vec<u32> = (0..random.random_range(0..400))
                .map(|_| !(random.random::<u32>().unbounded_shr(case % 33) / step * step))
                .collect();
            let mut writer = RunWriter::default();
            let packed = Packed::write(&mut writer, &rows, i64::from);
            let piece = writer.finish(packed).piece;

            let mut ranges = Vec::new();
            for _ in 0..40 {
                let start = random.random_range(0..=rows.len());
                ranges.push(start..random.random_range(start..=rows.len()));
            }
            let mut scanned = Vec::new();
            packed.scan_rows(&piece, &ranges, &mut scanned).unwrap();
            assert!(scanned.iter().eq(ranges.into_iter().flat_map(|range| &rows[range])));
        }
    }

    #[test]
    fn a_shared_step_costs_no_bits() {
        let days: Vec<i64> = (0..1280).map(|index| (19_000 + index * 7 % 256) * 86_400).collect();
        let packed = Packed::write(&mut RunWriter::default(), &days, |day| day);
        assert_eq!(packed.bits.len as usize, days.len() + PADDING);
    }
}
