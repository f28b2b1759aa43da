//! Searching an index: which partitions to read, and which of their vectors to measure.
//!
//! Say that the nearest centre is `a` from the query's direction, another is `b` from it, and a
//! vector must lie within `r` to be among the best. The boundary between the two partitions is
//! about `(b² - a²) / b` away, so the second is read if that is at most `reach * r`. A search thus
//! widens by itself for a greater `top`, a filter, deleted vectors or a query unlike the data.

use super::codes::{self, BIAS, LANES, QUERY_LEVELS, padded};
use super::index::{Bytes, Index, Partition, Summary, Word, float, integer};
use super::search::{Cheapest, Metric, Search, for_each_within, normalize};
use crate::linalg::{Simd, vectorized};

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

/// How much further than the nearest partition another is, from the squared distance of each one's
/// centre and its [`Search::radius`]. Where a partition's lengths suit the query better, its
/// directions can be that much further off.
#[inline(always)]
fn excess((nearest, its_radius): (f32, f32), (squared, radius): (f32, f32)) -> f32 {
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
    /// The partition nearest to a query of its width. Queries that share one read much the same.
    pub fn home(&self, query: &[f32]) -> Result<usize, B::Error> {
        let (centres, count) = (self.words(self.header.centres())?, self.header.partitions);
        let mut direction = vec![0.0; padded(query.len())];
        direction[..query.len()].copy_from_slice(query);
        Ok(vectorized!(|simd| {
            normalize(&mut direction);
            least(&centre_distances(simd, &direction, centres, count)).unwrap_or(0)
        }))
    }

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
        vectorized!(|simd| probe.run(simd, self, effort))?;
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
    fn run<B: Bytes>(
        &mut self,
        simd: impl Simd,
        index: &Index<B>,
        effort: f32,
    ) -> Result<(), B::Error> {
        let header = &index.header;
        let (centres, summaries) =
            (index.words(header.centres())?, index.words(header.summaries())?);
        let mut distances = centre_distances(simd, &self.direction, centres, header.partitions);

        // The "nearest" partition is the one at which enough accepted vectors have been met.
        let (mut wanted, mut nearest, mut lengths) = (self.search.top(), 0.0, header.lengths);
        while wanted > 0 {
            let Some(number) = least(&distances) else { return Ok(()) };
            nearest = std::mem::replace(&mut distances[number], f32::INFINITY);
            let summary = Summary::of(summaries, number);
            lengths = summary.lengths;
            let partition = index.partition(number, &summary)?;
            let accepted = partition.rows.iter().filter(|row| (self.accepts)(integer(row)));
            let met = accepted.take(wanted).count();
            if met > 0 {
                wanted -= met;
                self.read(&partition, nearest);
            }
        }

        let reach = header.reach[self.search.metric as usize] * effort;
        let nearest = |probe: &Self| (nearest, probe.search.radius(probe.limit(), lengths));
        // No partition has a greater radius than the whole index.
        let radius = self.search.radius(self.limit(), header.lengths);
        let (slack, free) = (reach * radius, -excess(nearest(self), (0.0, radius)));
        let furthest = (0.5 * (slack + (slack * slack + 4.0 * free).sqrt())).powi(2);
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
            if reach_between(nearest(self), (squared, radius)) <= reach
                && distance <= radius + summary.radius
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

        let estimator =
            Estimator::new(self.search.length, squared, own_step, bias, self.codes.len());
        let products = &self.products.as_flattened()[..count];
        self.floors.resize(count, 0.0);
        let (floors, metric) = (&mut self.floors[..count], self.search.metric);
        // Each metric gets a loop of its own.
        match metric {
            Metric::Cosine => estimator.floors(Metric::Cosine, partition, products, floors),
            Metric::Dot => estimator.floors(Metric::Dot, partition, products, floors),
            Metric::Euclidean => estimator.floors(Metric::Euclidean, partition, products, floors),
        }
        for_each_within(
            floors,
            self.ceilings.limit as f32,
            #[inline(always)]
            |at| {
                let (row, length) = (integer(&partition.rows[at]), &partition.lengths[at]);
                if (metric != Metric::Cosine || float(length) > 0.0) && (self.accepts)(row) {
                    self.candidates.push((row, floors[at]));
                    let words = [length, &partition.offsets[at], &partition.steps[at]];
                    let ceiling = estimator.cost(metric, 1.0, products[at], words);
                    if ceiling < self.ceilings.limit as f32 {
                        self.ceilings.offer(ceiling.into(), 0);
                    }
                }
                self.ceilings.limit as f32
            },
        );
    }
}

/// Turns the products of a query's codes with those of one partition into costs.
#[derive(Clone, Copy)]
struct Estimator {
    own_length: f32,
    /// The squared length of the query's offset.
    squared: f32,
    own_step: f32,
    /// What [`BIAS`] adds to each product.
    bias: i32,
    /// The margin for each unit of a vector's step.
    per_step: f32,
}

impl Estimator {
    #[inline(always)]
    fn new(own_length: f32, squared: f32, own_step: f32, bias: i32, width: usize) -> Self {
        // The last term allows for the errors of many small numbers that all round one way.
        let per_step = MARGIN * squared.sqrt() + own_step * width as f32 / 3.0;
        Self { own_length, squared, own_step, bias, per_step }
    }

    /// The least that a vector can cost if `side` is -1, and the most if it is 1.
    #[inline(always)]
    fn cost(self, metric: Metric, side: f32, product: i32, words: [&Word; 3]) -> f32 {
        let (length, offset, step) = (float(words[0]), float(words[1]), float(words[2]));
        let (own, product) =
            (self.own_length, (product - self.bias) as f32 * (2.0 * self.own_step));
        // The squared distance between the directions.
        let gap = self.squared * (1.0 + side * 1e-6)
            + offset * (offset + side * MARGIN * self.own_step)
            + step * (side * self.per_step - product);
        match metric {
            Metric::Cosine => gap,
            Metric::Dot => own * length * (0.5 * gap - 1.0),
            Metric::Euclidean => (own - length) * (own - length) + own * length * gap,
        }
    }

    #[inline(always)]
    fn floors(self, metric: Metric, partition: &Partition, products: &[i32], out: &mut [f32]) {
        let words = partition.lengths.iter().zip(partition.offsets).zip(partition.steps);
        for ((out, &product), ((length, offset), step)) in out.iter_mut().zip(products).zip(words) {
            *out = self.cost(metric, -1.0, product, [length, offset, step]);
        }
    }
}
