//! Searching an index: which partitions to read, and which of their vectors to measure.
//!
//! Say that the nearest centre is `a` from the query's direction, another is `b` from it, and a
//! vector must lie within `r` to be among the best. The boundary between the two partitions is
//! about `(b² - a²) / b` away, so the second is read if that is at most `reach * r`. A search thus
//! widens by itself for a greater `top`, a filter, deleted vectors or a query unlike the data.

use super::codes::{self, BIAS, LANES, QUERY_LEVELS, padded};
use super::index::{Bytes, Index, Partition, Summary, Word, float, integer};
use super::search::{Cheapest, Metric, Search, for_each_within};
use crate::linalg::vectorized;

/// Three standard deviations of twice an error that is uniform within one step.
const MARGIN: f32 = 1.75;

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

/// The squared distance of a padded direction from each centre.
#[inline(always)]
pub(super) fn centre_distances(direction: &[f32], centres: &[Word], count: usize) -> Vec<f32> {
    let mut distances = vec![0.0; count.next_multiple_of(LANES)];
    let blocks = centres.as_chunks::<LANES>().0.chunks_exact(direction.len());
    for (block, out) in blocks.zip(distances.as_chunks_mut::<LANES>().0) {
        let mut sums = [[0.0; LANES]; 4];
        for (rows, numbers) in block.as_chunks::<4>().0.iter().zip(direction.as_chunks::<4>().0) {
            for at in 0..4 {
                for lane in 0..LANES {
                    let difference = float(&rows[at][lane]) - numbers[at];
                    sums[at][lane] += difference * difference;
                }
            }
        }
        for lane in 0..LANES {
            out[lane] = (sums[0][lane] + sums[1][lane]) + (sums[2][lane] + sums[3][lane]);
        }
    }
    distances.truncate(count);
    distances
}

/// The position of the least of some numbers that are not negative, unless all are infinite.
#[inline(always)]
fn least(numbers: &[f32]) -> Option<usize> {
    let least = numbers.iter().fold(u32::MAX, |least, number| least.min(number.to_bits()));
    numbers.iter().position(|number| number.to_bits() == least && number.is_finite())
}

/// One search's way through one index.
struct Probe<'a, F> {
    search: &'a Search<'a>,
    accepts: F,
    direction: Vec<f32>,
    /// The most that the best vectors so far can cost.
    ceilings: Cheapest,
    /// Rows, each with the least that it can cost.
    candidates: Vec<(u32, f32)>,
    offset: Vec<f32>,
    codes: Vec<u8>,
    products: Vec<[i32; LANES]>,
    floors: Vec<f32>,
}

impl<B: Bytes> Index<B> {
    /// The accepted rows that a search of its width should be offered. `effort` scales the reach.
    pub fn shortlist(
        &self,
        search: &Search,
        effort: f32,
        accepts: impl Fn(u32) -> bool,
    ) -> Result<Vec<u32>, B::Error> {
        let width = padded(self.header.width);
        let mut probe = Probe {
            search,
            accepts,
            direction: search.direction.clone(),
            ceilings: Cheapest::new(search.top(), search.limit().into()),
            candidates: Vec::with_capacity(256),
            offset: vec![0.0; width],
            codes: vec![0; width],
            products: Vec::new(),
            floors: Vec::new(),
        };
        probe.direction.resize(width, 0.0);
        vectorized!(|_| probe.run(self, effort))?;
        let limit = probe.limit();
        let mut candidates = probe.candidates;
        candidates.retain(|(_, floor)| floor.is_nan() || *floor <= limit);
        Ok(candidates.into_iter().map(|(row, _)| row).collect())
    }
}

impl<F: Fn(u32) -> bool> Probe<'_, F> {
    #[inline(always)]
    fn limit(&self) -> f32 {
        self.ceilings.limit as f32
    }

    #[inline(always)]
    fn run<B: Bytes>(&mut self, index: &Index<B>, effort: f32) -> Result<(), B::Error> {
        let header = &index.header;
        let (centres, summaries) =
            (index.words(header.centres())?, index.words(header.summaries())?);
        let mut distances = centre_distances(&self.direction, centres, header.partitions);

        // The "nearest" partition is the one at which enough accepted vectors have been met.
        let (mut wanted, mut nearest) = (self.search.top(), 0.0);
        while wanted > 0 {
            let Some(number) = least(&distances) else { return Ok(()) };
            nearest = std::mem::replace(&mut distances[number], f32::INFINITY);
            let summary = Summary::of(summaries, number);
            let partition = index.partition(number, &summary)?;
            let accepted = partition.rows.iter().filter(|row| (self.accepts)(integer(row)));
            let met = accepted.take(wanted).count();
            if met > 0 {
                wanted -= met;
                self.read(&partition, nearest);
            }
        }

        let reach = header.reach[self.search.metric as usize] * effort;
        let slack = reach * self.search.radius(self.limit(), header.lengths);
        let furthest = (0.5 * (slack + (slack * slack + 4.0 * nearest).sqrt())).powi(2);
        if furthest.is_nan() {
            return Ok(());
        }
        // The bits of numbers that are not negative sort as the numbers do.
        let mut others: Vec<u64> = Vec::with_capacity(64);
        for_each_within(&distances, furthest, |number| {
            others.push(u64::from(distances[number].to_bits()) << 32 | number as u64);
            furthest
        });
        others.sort_unstable();
        for other in others {
            let (squared, number) = (f32::from_bits((other >> 32) as u32), other as u32 as usize);
            let (summary, distance) = (Summary::of(summaries, number), squared.sqrt());
            let radius = self.search.radius(self.limit(), summary.lengths);
            if squared - nearest <= reach * radius * distance && distance <= radius + summary.radius
            {
                self.read(&index.partition(number, &summary)?, squared);
            }
        }
        Ok(())
    }

    /// Takes the candidates of a partition, whose centre is at this squared distance.
    #[inline(always)]
    fn read(&mut self, partition: &Partition, squared: f32) {
        let centred = self.direction.iter().zip(partition.centre);
        for (offset, (number, centre)) in self.offset.iter_mut().zip(centred) {
            *offset = number - float(centre);
        }
        let own_step = codes::quantize(&self.offset, QUERY_LEVELS, &mut self.codes);
        let bias = i32::from(BIAS) * self.codes.iter().map(|&it| i32::from(it as i8)).sum::<i32>();
        let count = partition.rows.len();
        self.products.resize(count.div_ceil(LANES), [0; LANES]);
        codes::products(partition.codes, &self.codes, &mut self.products);

        // The last term allows for the errors of many small numbers that all round one way.
        let per_offset = MARGIN * own_step;
        let per_step = MARGIN * squared.sqrt() + own_step * self.codes.len() as f32 / 3.0;
        let products = &self.products.as_flattened()[..count];
        let (offsets, steps) = (&partition.offsets[..count], &partition.steps[..count]);
        let lengths = &partition.lengths[..count];
        // The squared distance between the directions, off by as much as it can be to one side.
        let gap = |at: usize, side: f32| {
            let (offset, step) = (float(&offsets[at]), float(&steps[at]));
            let product = (products[at] - bias) as f32 * (2.0 * own_step);
            squared * (1.0 + side * 1e-6)
                + offset * (offset + side * per_offset)
                + step * (side * per_step - product)
        };
        let (own, metric) = (self.search.length, self.search.metric);
        let cost = |metric, at: usize, gap: f32| {
            let length = float(&lengths[at]);
            match metric {
                Metric::Cosine => gap,
                Metric::Dot => own * length * (0.5 * gap - 1.0),
                Metric::Euclidean => (own - length) * (own - length) + own * length * gap,
            }
        };
        self.floors.resize(count, 0.0);
        let floors = &mut self.floors[..count];
        macro_rules! fill {
            ($metric:expr) => {
                for at in 0..count {
                    floors[at] = cost($metric, at, gap(at, -1.0));
                }
            };
        }
        match metric {
            Metric::Cosine => fill!(Metric::Cosine),
            Metric::Dot => fill!(Metric::Dot),
            Metric::Euclidean => fill!(Metric::Euclidean),
        }

        for_each_within(floors, self.ceilings.limit as f32, |at| {
            let row = integer(&partition.rows[at]);
            if (metric != Metric::Cosine || float(&lengths[at]) > 0.0) && (self.accepts)(row) {
                self.candidates.push((row, floors[at]));
                let ceiling = cost(metric, at, gap(at, 1.0));
                if ceiling < self.ceilings.limit as f32 {
                    self.ceilings.offer(ceiling.into(), 0);
                }
            }
            self.ceilings.limit as f32
        });
    }
}
