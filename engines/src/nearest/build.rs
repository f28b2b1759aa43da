//! Making an index: spherical k-means on a sample, then codes for every vector.

use rayon::prelude::*;

use super::calibrate::{QUERIES, Shape, Trial, Truth};
use super::codes::{BIAS, GROUP, LANES, STORED_LEVELS, padded, place};
use super::index::{Header, Partition, Summary, Word};
use super::scan::rows_at_once;
use super::search::{TAME, normalize, sum};
use crate::kmeans::Model;
use crate::linalg::{normalize_rows, quantize, vectorized};
use crate::{Error, Matrix, Monitor, Progress, partition, points, random};

/// Fewer vectors share one partition, so that every search reads them all.
const FEWEST_TO_DIVIDE: usize = 4096;
const PARTITIONS_PER_ROOT: f64 = 1.5;
/// This many times the partitions are tried too, if a search reads more vectors than
/// [`WASTEFUL`] allows. That pays where there are more clusters than partitions.
const FINER: usize = 4;
/// A number of vectors, and one in how many.
const WASTEFUL: (usize, usize) = (16_000, 10);
const SAMPLE_PER_PARTITION: usize = 60;
const ITERATIONS: usize = 6;

type Read<'a, E> = dyn Fn(&[u32]) -> Result<Vec<f32>, E> + Sync + 'a;

/// The vectors of an index. They are read a few at a time, since together they may not fit in memory.
pub struct Vectors<'a, E> {
    /// The numbers of each.
    pub width: usize,
    /// Their rows, in order.
    pub rows: &'a [u32],
    /// Gives the vectors of some rows, each of which passes [`can_index`].
    pub read: &'a Read<'a, E>,
}

impl<E> Vectors<'_, E> {
    /// Those at some positions.
    fn at(&self, positions: &[usize]) -> Result<Matrix, E> {
        let rows: Vec<u32> = positions.iter().map(|&at| self.rows[at]).collect();
        Ok(Matrix { rows: rows.len(), columns: self.width, values: (self.read)(&rows)? })
    }
}

/// Whether a vector is finite, and neither huge nor tiny.
pub fn can_index(vector: &[f32]) -> bool {
    let length = sum(vector, vector, |a, b| a * b).sqrt();
    length == 0.0 || TAME.contains(&length)
}

/// Some vectors in their stored form.
struct Encoded {
    partitions: Vec<u32>,
    /// The length, the offset's length and the step of each.
    measures: Vec<[f32; 3]>,
    codes: Vec<u8>,
}

/// The bytes of an index, which also lists the rows that are `left_out`.
pub fn build<E: From<Error> + Send>(
    vectors: &Vectors<E>,
    left_out: &[u32],
    monitor: &dyn Monitor,
) -> Result<Vec<u8>, E> {
    let count = vectors.rows.len();
    let (partitions, tests) = match count {
        ..FEWEST_TO_DIVIDE => (1, 0),
        _ => ((PARTITIONS_PER_ROOT * (count as f64).sqrt()) as usize, QUERIES),
    };
    let drawn = count.min(tests + FINER * partitions * SAMPLE_PER_PARTITION);
    let drawn = rand::seq::index::sample(&mut random::stream(0, &[]), count, drawn).into_vec();
    // The centres have not seen the test queries, as they will not have seen the real ones.
    let (tests, sample) = drawn.split_at(tests);
    let queries = vectors.at(tests)?;

    let mut best = Division::new(vectors, sample, partitions, monitor)?;
    let truth = Truth::new(vectors, (tests, &queries), best.lengths(), monitor)?;
    let mut trial = truth.try_out(&best.shape);
    if trial.vectors_read > WASTEFUL.0.max(count / WASTEFUL.1) {
        let finer = Division::new(vectors, sample, FINER * partitions, monitor)?;
        let other = truth.try_out(&finer.shape);
        if other.work < trial.work {
            (best, trial) = (finer, other);
        }
    }
    Ok(best.to_bytes(vectors.rows, left_out, &trial))
}

/// The vectors, divided into partitions and encoded.
struct Division {
    centres: Matrix,
    /// Each but the last has `chunk` vectors.
    encoded: Vec<Encoded>,
    chunk: usize,
    shape: Shape,
}

impl Division {
    /// `sample` has the positions of vectors to learn from, in random order.
    fn new<E: From<Error> + Send>(
        vectors: &Vectors<E>,
        sample: &[usize],
        partitions: usize,
        monitor: &dyn Monitor,
    ) -> Result<Self, E> {
        let Vectors { width, rows, read } = *vectors;
        let sample = &sample[..sample.len().min(partitions * SAMPLE_PER_PARTITION)];
        let model = fit_centres(vectors.at(sample)?, partitions, monitor)?;
        let chunk = 8 * rows_at_once(width);
        let encode_chunk = |(at, some): (usize, &[u32])| {
            monitor.check()?;
            let (done, total) = ((at * chunk) as u64, rows.len() as u64);
            monitor.report(Progress { phase: "indexing", done, total, loss: None });
            Ok(encode(Matrix { rows: some.len(), columns: width, values: read(some)? }, &model)?)
        };
        let encoded = rows.par_chunks(chunk).enumerate().map(encode_chunk);
        let encoded = encoded.collect::<Result<Vec<Encoded>, E>>()?;

        let of: Vec<u32> = encoded.iter().flat_map(|it| &it.partitions).copied().collect();
        let empty = Summary { first_block: 0, count: 0, lengths: NO_LENGTHS, radius: 0.0 };
        let mut summaries = vec![empty; model.centres.rows];
        let measures = encoded.iter().flat_map(|it| &it.measures);
        for (&number, &[length, offset, _]) in of.iter().zip(measures) {
            let summary = &mut summaries[number as usize];
            summary.count += 1;
            summary.lengths = widened(summary.lengths, [length; 2]);
            summary.radius = summary.radius.max(offset);
        }
        let mut blocks = 0;
        for summary in &mut summaries {
            summary.first_block = blocks;
            blocks += summary.count.div_ceil(LANES);
        }
        let shape = Shape { centres: transposed(&model.centres), summaries, of };
        Ok(Self { centres: model.centres, encoded, chunk, shape })
    }

    fn lengths(&self) -> [f32; 2] {
        self.shape.summaries.iter().map(|it| it.lengths).fold(NO_LENGTHS, widened)
    }

    fn to_bytes(&self, rows: &[u32], left_out: &[u32], trial: &Trial) -> Vec<u8> {
        let (Shape { centres, summaries, of }, width) = (&self.shape, self.centres.columns);
        let header = Header {
            width,
            partitions: summaries.len(),
            left_out: left_out.len(),
            lengths: self.lengths(),
            reach: trial.reach,
        };
        let entry = |&at: &u32| {
            let (encoded, slot) =
                (&self.encoded[at as usize / self.chunk], at as usize % self.chunk);
            let codes = &encoded.codes[slot * padded(width)..][..padded(width)];
            (rows[at as usize], encoded.measures[slot], codes)
        };
        let (members, last) = (partition::members(of, summaries.len()), summaries.len() - 1);
        let mut words: Vec<Word> = Vec::with_capacity(header.partition(last, &summaries[last]).end);
        words.extend(header.to_words().chain(left_out.iter().map(|row| row.to_le_bytes())));
        words.extend(centres.iter().copied().chain(summaries.iter().flat_map(|it| it.to_words())));
        for (number, summary) in summaries.iter().enumerate() {
            let range = header.partition(number, summary);
            words.resize(range.end, [0; 4]);
            let entries = members.group(number).iter().map(entry);
            write_partition(&mut words[range], self.centres.row(number), entries);
        }
        words.into_flattened()
    }
}

/// The least and the greatest length of no vectors.
const NO_LENGTHS: [f32; 2] = [f32::MAX, 0.0];

fn widened(first: [f32; 2], second: [f32; 2]) -> [f32; 2] {
    [first[0].min(second[0]), first[1].max(second[1])]
}

/// At least one centre and at most `count`. Starting from random points, and not from spread-out
/// ones, gives dense regions more centres, which evens the partitions.
fn fit_centres(mut sample: Matrix, count: usize, monitor: &dyn Monitor) -> Result<Model, Error> {
    sample.values.chunks_exact_mut(sample.columns).for_each(|vector| _ = normalize(vector));
    let mut model = Model { centres: points::select(&sample, 0..count.min(sample.rows)) };
    for done in 0..ITERATIONS as u64 {
        monitor.check()?;
        let total = ITERATIONS as u64;
        monitor.report(Progress { phase: "partitioning", done, total, loss: None });
        let means = points::group_means(&sample, &model.assign(&sample)?, model.centres.rows);
        let is_used = |row: &usize| means.row(*row).iter().any(|&number| number != 0.0);
        let used: Vec<usize> = (0..means.rows).filter(is_used).collect();
        if used.is_empty() {
            return Ok(Model { centres: Matrix::zeros(1, sample.columns) });
        }
        model.centres = points::select(&means, used.into_iter());
        normalize_rows(&mut model.centres);
    }
    Ok(model)
}

fn encode(mut vectors: Matrix, model: &Model) -> Result<Encoded, Error> {
    let width = vectors.columns;
    let mut measures = vec![[0.0; 3]; vectors.rows];
    vectorized!(|_| {
        for (vector, [length, ..]) in vectors.values.chunks_exact_mut(width).zip(&mut measures) {
            *length = normalize(vector).sqrt() as f32;
        }
    });
    let partitions = model.assign(&vectors)?;
    let mut codes = vec![0; vectors.rows * padded(width)];
    vectorized!(|_| {
        for (at, codes) in codes.chunks_exact_mut(padded(width)).enumerate() {
            let (offset, centre) =
                (vectors.row_mut(at), model.centres.row(partitions[at] as usize));
            offset.iter_mut().zip(centre).for_each(|(number, centre)| *number -= centre);
            measures[at][1] = sum(offset, offset, |a, b| a * b).sqrt() as f32;
            measures[at][2] = quantize(offset, STORED_LEVELS, codes);
            codes.iter_mut().for_each(|code| *code = code.wrapping_add(BIAS));
        }
    });
    Ok(Encoded { partitions, measures, codes })
}

fn transposed(centres: &Matrix) -> Vec<Word> {
    let width = padded(centres.columns);
    let mut words = vec![[0; 4]; centres.rows.next_multiple_of(LANES) * width];
    for row in 0..centres.rows {
        for (at, number) in centres.row(row).iter().enumerate() {
            words[(row / LANES * width + at) * LANES + row % LANES] = number.to_le_bytes();
        }
    }
    words
}

/// Lays out a [`Partition`] in words that are zero.
fn write_partition<'a>(
    words: &mut [Word],
    centre: &[f32],
    entries: impl ExactSizeIterator<Item = (u32, [f32; 3], &'a [u8])>,
) {
    let (width, slots) = (padded(centre.len()), entries.len().next_multiple_of(LANES));
    words.iter_mut().zip(centre).for_each(|(word, number)| *word = number.to_le_bytes());
    let (fields, blocks) = words[width..].split_at_mut(Partition::FIELDS * slots);
    for (slot, (row, measures, codes)) in entries.enumerate() {
        fields[slot] = row.to_le_bytes();
        for (field, measure) in (1..).zip(measures) {
            fields[field * slots + slot] = measure.to_le_bytes();
        }
        for (group, codes) in codes.as_chunks::<GROUP>().0.iter().enumerate() {
            blocks[place(slot, group * GROUP, width) / GROUP] = *codes;
        }
    }
}
