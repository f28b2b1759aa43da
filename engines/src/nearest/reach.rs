//! Which partitions of an index lie within the reach of a search.
//!
//! Say that the nearest centre is `a` from the query's direction, another is `b` from it, and a
//! vector must lie within `r` to be among the best. The boundary between the two partitions is
//! about `(b² - a²) / b` away, so the second is read if that is at most `reach * r`. A search thus
//! widens by itself for a greater `top`, a filter, deleted vectors or a query unlike the data.

use super::codes::LANES;
use super::index::{Word, float};
use super::search::{Metric, Search, for_each_within};
use crate::linalg::Simd;

impl Search<'_> {
    /// How far a direction can be from the query's, if a vector with a length in this range is to
    /// cost at most `limit`. Not a number if none can.
    #[inline(always)]
    pub(super) fn radius(&self, limit: f32, [least, greatest]: [f32; 2]) -> f32 {
        let own = self.length;
        let squared = match self.metric {
            Metric::Cosine => limit,
            Metric::Dot => 2.0 + 2.0 * limit / (own * if limit < 0.0 { greatest } else { least }),
            Metric::Euclidean => {
                let length = (own * own - limit).max(0.0).sqrt().max(least).min(greatest);
                (limit - (own - length) * (own - length)) / (own * length)
            }
        };
        // Rounding must not put a copy of the query out of reach.
        (squared + if self.metric == Metric::Dot { 1e-6 } else { 1e-12 }).min(4.0).sqrt()
    }
}

/// How much further than the nearest partition another is, from the squared distance of each one's
/// centre and its [`Search::radius`]. Where a partition's lengths suit the query better, its
/// directions can be that much further off.
#[inline(always)]
pub(super) fn excess((nearest, its_radius): (f32, f32), (squared, radius): (f32, f32)) -> f32 {
    squared - nearest - (radius * radius - its_radius.max(0.0).powi(2)).max(0.0)
}

/// The reach that takes a search from the nearest partition to another, as [`excess`] knows them.
#[inline(always)]
pub(super) fn reach_between(nearest: (f32, f32), (squared, radius): (f32, f32)) -> f32 {
    match excess(nearest, (squared, radius)) {
        _ if radius.is_nan() => f32::INFINITY,
        ..=0.0 => 0.0,
        excess => excess / (radius * squared.sqrt()),
    }
}

/// The squared distance of a padded direction from each centre.
#[inline(always)]
pub(super) fn centre_distances<S: Simd>(
    simd: S,
    direction: &[f32],
    centres: &[Word],
    count: usize,
) -> Vec<f32> {
    let mut distances = vec![0.0; count.next_multiple_of(LANES)];
    let blocks = centres.as_chunks::<LANES>().0.chunks_exact(direction.len());
    for (block, out) in blocks.zip(distances.as_chunks_mut::<LANES>().0) {
        // Four sums, so that none waits for another.
        let [mut a, mut b, mut c, mut d] = [[0.0; LANES]; 4];
        for (rows, numbers) in block.as_chunks::<4>().0.iter().zip(direction.as_chunks::<4>().0) {
            add_squares(simd, &mut a, &rows[0], numbers[0]);
            add_squares(simd, &mut b, &rows[1], numbers[1]);
            add_squares(simd, &mut c, &rows[2], numbers[2]);
            add_squares(simd, &mut d, &rows[3], numbers[3]);
        }
        for lane in 0..LANES {
            out[lane] = (a[lane] + b[lane]) + (c[lane] + d[lane]);
        }
    }
    distances.truncate(count);
    distances
}

#[inline(always)]
fn add_squares<S: Simd>(simd: S, sums: &mut [f32; LANES], row: &[Word; LANES], number: f32) {
    let mut floats = [0.0; LANES];
    floats.iter_mut().zip(row).for_each(|(out, word)| *out = float(word));
    for (sum, &centre) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(S::as_simd_f32s(&floats).0) {
        let difference = simd.sub_f32s(centre, simd.splat_f32s(number));
        *sum = simd.mul_add_e_f32s(difference, difference, *sum);
    }
}

/// The position of the least of some numbers that are not negative, unless all are infinite.
#[inline(always)]
pub(super) fn least(numbers: &[f32]) -> Option<usize> {
    let least = numbers.iter().fold(u32::MAX, |least, number| least.min(number.to_bits()));
    let mut first = None;
    for_each_within(numbers, f32::from_bits(least).min(f32::MAX), |at| {
        first = Some(at);
        -1.0
    });
    first
}
