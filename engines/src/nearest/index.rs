//! An index as bytes, which are read in place.
//!
//! Vectors are divided into partitions by direction. Each is kept as its length, and as codes for
//! its *offset*: its direction less the partition's centre. So one index serves every metric.
//!
//! In order, as words of four bytes: the [`Header`]; the rows that are left out; the centres, in
//! blocks of 16 and number by number; a [`Summary`] of each partition; and the [`Partition`]s.

use std::ops::Range;

use super::Vectors;
use super::codes::{BIAS, LANES, padded, place};
use super::scan::rows_at_once;
use super::search::normalize;

/// The most numbers that an indexed vector can have.
pub const WIDEST: usize = 1 << 14;

pub(super) type Word = [u8; 4];

#[inline(always)]
pub(super) fn float(word: &Word) -> f32 {
    f32::from_le_bytes(*word)
}

#[inline(always)]
pub(super) fn integer(word: &Word) -> u32 {
    u32::from_le_bytes(*word)
}

/// Where an index is kept.
pub trait Bytes {
    /// Why it cannot be read.
    type Error;

    /// Some of its bytes.
    fn read(&self, range: Range<usize>) -> Result<&[u8], Self::Error>;
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub width: usize,
    pub partitions: usize,
    pub left_out: usize,
    /// The least and the greatest length.
    pub lengths: [f32; 2],
    /// For each metric, how far beyond the nearest partition a search looks.
    pub reach: [f32; 3],
}

impl Header {
    pub const WORDS: usize = 8;

    pub fn to_words(self) -> impl Iterator<Item = Word> {
        let counts = [self.width, self.partitions, self.left_out].map(|count| count as u32);
        let floats = self.lengths.into_iter().chain(self.reach).map(f32::to_le_bytes);
        counts.map(u32::to_le_bytes).into_iter().chain(floats)
    }

    fn from_words(words: &[Word]) -> Self {
        let [width, partitions, left_out] = [0, 1, 2].map(|at| integer(&words[at]) as usize);
        let (lengths, reach) =
            ([3, 4].map(|at| float(&words[at])), [5, 6, 7].map(|at| float(&words[at])));
        Self { width, partitions, left_out, lengths, reach }
    }

    pub fn centres(&self) -> Range<usize> {
        let start = Self::WORDS + self.left_out;
        start..start + self.partitions.next_multiple_of(LANES) * padded(self.width)
    }

    pub fn summaries(&self) -> Range<usize> {
        let start = self.centres().end;
        start..start + self.partitions * Summary::WORDS
    }

    /// The words of the partition with this number.
    pub fn partition(&self, number: usize, summary: &Summary) -> Range<usize> {
        let width = padded(self.width);
        let block = LANES * (Partition::FIELDS + width / 4);
        let start = self.summaries().end + number * width + summary.first_block * block;
        start..start + width + summary.count.div_ceil(LANES) * block
    }
}

/// What a search knows of a partition without reading it.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    /// The blocks of the partitions before it.
    pub first_block: usize,
    pub count: usize,
    /// The least and the greatest length.
    pub lengths: [f32; 2],
    /// The length of the longest offset.
    pub radius: f32,
}

impl Summary {
    pub const WORDS: usize = 5;

    pub fn to_words(self) -> impl Iterator<Item = Word> {
        let counts = [self.first_block, self.count].map(|count| (count as u32).to_le_bytes());
        let [least, greatest] = self.lengths;
        counts.into_iter().chain([least, greatest, self.radius].map(f32::to_le_bytes))
    }

    #[inline(always)]
    pub fn of(summaries: &[Word], partition: usize) -> Self {
        let words = &summaries[partition * Self::WORDS..][..Self::WORDS];
        let [first_block, count] = [0, 1].map(|at| integer(&words[at]) as usize);
        let [least, greatest, radius] = [2, 3, 4].map(|at| float(&words[at]));
        Self { first_block, count, lengths: [least, greatest], radius }
    }
}

/// Its parts lie in this order. Those with an entry for each vector are padded to whole blocks.
pub(super) struct Partition<'a> {
    pub centre: &'a [Word],
    pub rows: &'a [Word],
    pub lengths: &'a [Word],
    /// The length of each offset.
    pub offsets: &'a [Word],
    /// What one unit of each vector's codes stands for.
    pub steps: &'a [Word],
    pub codes: &'a [u8],
}

impl Partition<'_> {
    /// The words that a vector has besides its codes.
    pub const FIELDS: usize = 4;
}

/// An index of vectors, each known by a row number.
pub struct Index<B> {
    bytes: B,
    pub(super) header: Header,
}

impl<B: Bytes> Index<B> {
    /// Reads the start of what [`build`](super::build()) made.
    pub fn open(bytes: B) -> Result<Self, B::Error> {
        let header = Header::from_words(bytes.read(0..4 * Header::WORDS)?.as_chunks().0);
        Ok(Self { bytes, header })
    }

    /// The numbers of each vector.
    pub fn width(&self) -> usize {
        self.header.width
    }

    /// The rows that it was told it cannot hold, in order.
    pub fn left_out(&self) -> Result<impl Iterator<Item = u32>, B::Error> {
        Ok(self.words(Header::WORDS..self.header.centres().start)?.iter().map(integer))
    }

    #[inline(always)]
    pub(super) fn words(&self, words: Range<usize>) -> Result<&[Word], B::Error> {
        Ok(self.bytes.read(4 * words.start..4 * words.end)?.as_chunks().0)
    }

    #[inline(always)]
    pub(super) fn partition(
        &self,
        number: usize,
        summary: &Summary,
    ) -> Result<Partition<'_>, B::Error> {
        let words = self.words(self.header.partition(number, summary))?;
        let (centre, rest) = words.split_at(padded(self.header.width));
        let slots = summary.count.next_multiple_of(LANES);
        let field = |at: usize| &rest[at * slots..][..summary.count];
        let (rows, lengths, offsets, steps) = (field(0), field(1), field(2), field(3));
        let codes = rest[Partition::FIELDS * slots..].as_flattened();
        Ok(Partition { centre, rows, lengths, offsets, steps, codes })
    }

    /// Whether it holds exactly these vectors.
    pub fn holds<E: From<B::Error>>(&self, vectors: &Vectors<E>) -> Result<bool, E> {
        let (width, mut held) = (self.header.width, Vec::<u32>::new());
        let summaries = self.words(self.header.summaries())?;
        for number in 0..self.header.partitions {
            let partition = self.partition(number, &Summary::of(summaries, number))?;
            let rows: Vec<u32> = partition.rows.iter().map(integer).collect();
            if width != vectors.width
                || rows.iter().any(|it| vectors.rows.binary_search(it).is_err())
            {
                return Ok(false);
            }
            let mut slots = 0..;
            for rows in rows.chunks(rows_at_once(width)) {
                let mut values = (vectors.read)(rows)?;
                let mut pairs = values.chunks_exact_mut(width).zip(&mut slots);
                if !pairs.all(|(vector, slot)| partition.holds(slot, vector)) {
                    return Ok(false);
                }
            }
            held.extend(rows);
        }
        held.sort_unstable();
        Ok(held == vectors.rows)
    }
}

impl Partition<'_> {
    fn holds(&self, slot: usize, vector: &mut [f32]) -> bool {
        let (length, step) = (normalize(vector).sqrt() as f32, float(&self.steps[slot]));
        let is_near = |(at, number): (usize, &f32)| {
            let code = f32::from(self.codes[place(slot, at, self.centre.len())]) - f32::from(BIAS);
            (number - float(&self.centre[at]) - code * step).abs() <= step
        };
        length == float(&self.lengths[slot]) && vector.iter().enumerate().all(is_near)
    }
}
