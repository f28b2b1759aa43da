//! Searching an index: reading partitions, and choosing which of their vectors to measure.
//!
//! Most searches read a few partitions, but one that is far from everything reads hundreds, and
//! would wait for memory all the while. So after its nearest few, a search takes its partitions in
//! *waves* of growing distance, and those of a wave in order of number. A batch then fetches a
//! partition once for all its searches, and none of them depends on the others.

use super::codes::{self, BIAS, LANES, QUERY_LEVELS, padded};
use super::estimate::Estimator;
use super::index::{Bytes, Index, Partition, Summary, Word, float, integer};
use super::reach::{centre_distances, excess, least, reach_between};
use super::search::{Cheapest, Metric, Search, for_each_within, normalize};
use crate::linalg::{Simd, quantize, vectorized};

/// The partitions within reach that a search reads by itself, and how much longer each wave is.
const BEFORE_WAVES: usize = 4;
const WAVE_GROWTH: usize = 6;
/// This many centres are enough to tell which queries will read much the same.
const LANDMARKS: usize = 64;

impl<B: Bytes> Index<B> {
    /// A key that sorts queries of its width, so that those which read much the same come together.
    pub fn locality(&self, query: &[f32]) -> Result<(usize, u32), B::Error> {
        let (centres, count) =
            (self.words(self.header.centres())?, self.header.partitions.min(LANDMARKS));
        let mut direction = vec![0.0; padded(query.len())];
        direction[..query.len()].copy_from_slice(query);
        Ok(vectorized!(|simd| {
            normalize(&mut direction);
            let distances = centre_distances(simd, &direction, centres, count);
            least(&distances).map_or((0, 0), |at| (at, distances[at].to_bits()))
        }))
    }

    /// For each search of its width, the rows that it accepts and should be offered. `effort`
    /// scales the reach, and `check` is asked often whether to go on.
    pub fn shortlists<E: From<B::Error>>(
        &self,
        searches: &[Search],
        effort: f32,
        accepts: impl Fn(&Search, u32) -> bool,
        check: impl Fn() -> Result<(), E>,
    ) -> Result<Vec<Vec<u32>>, E> {
        let (width, summaries) = (padded(self.header.width), self.words(self.header.summaries())?);
        let (offset, codes) = (vec![0.0; width], vec![0; width]);
        let reader =
            &mut Reader { accepts, offset, codes, products: Vec::new(), floors: Vec::new() };
        let mut probes = Vec::with_capacity(searches.len());
        for search in searches {
            check()?;
            let mut probe =
                Probe::new(search, width, self.header.reach[search.metric as usize] * effort);
            vectorized!(|simd| probe.start(simd, self, reader))?;
            probes.push(probe);
        }
        let (mut first, mut visits) = (BEFORE_WAVES, Vec::new());
        while probes.iter().any(|probe| probe.others.len() > first) {
            visits.clear();
            for (at, probe) in probes.iter().enumerate() {
                let wave = probe.others.iter().take(WAVE_GROWTH * first).skip(first);
                let wanted = wave.filter(|other| probe.wants(**other, summaries));
                visits.extend(wanted.map(|&other| (other, at)));
            }
            visits.sort_unstable_by_key(|(other, _)| other.number);
            for visits in visits.chunk_by(|a, b| a.0.number == b.0.number) {
                check()?;
                let number = visits[0].0.number as usize;
                let partition = self.partition(number, &Summary::of(summaries, number))?;
                vectorized!(|_| {
                    for &(other, at) in visits {
                        if probes[at].wants(other, summaries) {
                            reader.read(&mut probes[at], &partition, other.squared);
                        }
                    }
                });
            }
            first *= WAVE_GROWTH;
        }
        Ok(probes.into_iter().map(Probe::finish).collect())
    }
}

/// A partition, and the squared distance of its centre from a query.
#[derive(Clone, Copy)]
struct Other {
    number: u32,
    squared: f32,
}

/// One search's way through one index.
struct Probe<'a> {
    search: &'a Search<'a>,
    direction: Vec<f32>,
    reach: f32,
    /// The squared distance and the lengths of the "nearest" partition: the one at which enough
    /// accepted vectors have been met.
    nearest: (f32, [f32; 2]),
    /// The partitions beyond that which may be within reach, the nearest first.
    others: Vec<Other>,
    /// The most that the best vectors so far can cost.
    ceilings: Cheapest,
    /// Rows, each with the least that it can cost.
    candidates: Vec<(u32, f32)>,
}

impl<'a> Probe<'a> {
    fn new(search: &'a Search, width: usize, reach: f32) -> Self {
        let mut direction = search.direction.clone();
        direction.resize(width, 0.0);
        Self {
            search,
            direction,
            reach,
            nearest: (0.0, [0.0; 2]),
            others: Vec::new(),
            ceilings: Cheapest::new(search.top(), search.limit().into()),
            candidates: Vec::with_capacity(128),
        }
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        self.ceilings.limit as f32
    }

    /// The nearest partition, as [`reach_between`] takes it.
    #[inline(always)]
    fn nearest(&self) -> (f32, f32) {
        (self.nearest.0, self.search.radius(self.limit(), self.nearest.1))
    }

    /// Reads the partitions that come before the waves, and lists the others.
    #[inline(always)]
    fn start<B: Bytes>(
        &mut self,
        simd: impl Simd,
        index: &Index<B>,
        reader: &mut Reader<impl Fn(&Search, u32) -> bool>,
    ) -> Result<(), B::Error> {
        let header = &index.header;
        let (centres, summaries) =
            (index.words(header.centres())?, index.words(header.summaries())?);
        let mut distances = centre_distances(simd, &self.direction, centres, header.partitions);
        let mut wanted = self.search.top();
        while wanted > 0 {
            let Some(number) = least(&distances) else { return Ok(()) };
            let summary = Summary::of(summaries, number);
            let squared = std::mem::replace(&mut distances[number], f32::INFINITY);
            self.nearest = (squared, summary.lengths);
            let partition = index.partition(number, &summary)?;
            let accepted =
                partition.rows.iter().filter(|row| (reader.accepts)(self.search, integer(row)));
            let met = accepted.take(wanted).count();
            if met > 0 {
                wanted -= met;
                reader.read(self, &partition, squared);
            }
        }

        // No partition has a greater radius than the whole index.
        let radius = self.search.radius(self.limit(), header.lengths);
        let (slack, free) = (self.reach * radius, -excess(self.nearest(), (0.0, radius)));
        let furthest = (0.5 * (slack + (slack * slack + 4.0 * free).sqrt())).powi(2);
        if furthest.is_nan() {
            return Ok(());
        }
        for_each_within(&distances, furthest, |number| {
            self.others.push(Other { number: number as u32, squared: distances[number] });
            furthest
        });
        // The bits of numbers that are not negative sort as the numbers do.
        self.others.sort_unstable_by_key(|it| {
            u64::from(it.squared.to_bits()) << 32 | u64::from(it.number)
        });
        for at in 0..self.others.len().min(BEFORE_WAVES) {
            let (other, number) = (self.others[at], self.others[at].number as usize);
            if self.wants(other, summaries) {
                let partition = index.partition(number, &Summary::of(summaries, number))?;
                reader.read(self, &partition, other.squared);
            }
        }
        Ok(())
    }

    /// Whether a partition is within reach, given the best vectors so far.
    #[inline(always)]
    fn wants(&self, Other { number, squared }: Other, summaries: &[Word]) -> bool {
        let summary = Summary::of(summaries, number as usize);
        let radius = self.search.radius(self.limit(), summary.lengths);
        reach_between(self.nearest(), (squared, radius)) <= self.reach
            && squared.sqrt() <= radius + summary.radius
    }

    fn finish(self) -> Vec<u32> {
        let limit = self.limit();
        let may_be_best =
            self.candidates.iter().filter(|(_, floor)| floor.is_nan() || *floor <= limit);
        may_be_best.map(|(row, _)| *row).collect()
    }
}

/// What the searches of a batch share to read a partition.
struct Reader<F> {
    accepts: F,
    offset: Vec<f32>,
    codes: Vec<u8>,
    products: Vec<[i32; LANES]>,
    floors: Vec<f32>,
}

impl<F: Fn(&Search, u32) -> bool> Reader<F> {
    /// Takes the candidates of a partition, whose centre is at this squared distance.
    #[inline(always)]
    fn read(&mut self, probe: &mut Probe, partition: &Partition, squared: f32) {
        let centred = probe.direction.iter().zip(partition.centre);
        for (offset, (number, centre)) in self.offset.iter_mut().zip(centred) {
            *offset = number - float(centre);
        }
        let own_step = quantize(&self.offset, QUERY_LEVELS, &mut self.codes);
        let bias = i32::from(BIAS) * self.codes.iter().map(|&it| i32::from(it as i8)).sum::<i32>();
        let count = partition.rows.len();
        self.products.resize(count.div_ceil(LANES), [0; LANES]);
        codes::products(partition.codes, &self.codes, &mut self.products);

        let estimator =
            Estimator::new(probe.search.length, squared, own_step, bias, self.codes.len());
        let products = &self.products.as_flattened()[..count];
        self.floors.resize(count, 0.0);
        let (floors, metric) = (&mut self.floors[..count], probe.search.metric);
        // Each metric gets a loop of its own.
        match metric {
            Metric::Cosine => estimator.floors(Metric::Cosine, partition, products, floors),
            Metric::Dot => estimator.floors(Metric::Dot, partition, products, floors),
            Metric::Euclidean => estimator.floors(Metric::Euclidean, partition, products, floors),
        }
        for_each_within(
            floors,
            probe.limit(),
            #[inline(always)]
            |at| {
                let (row, length) = (integer(&partition.rows[at]), &partition.lengths[at]);
                if (metric != Metric::Cosine || float(length) > 0.0)
                    && (self.accepts)(probe.search, row)
                {
                    probe.candidates.push((row, floors[at]));
                    let words = [length, &partition.offsets[at], &partition.steps[at]];
                    let ceiling = estimator.cost(metric, 1.0, products[at], words);
                    if ceiling < probe.limit() {
                        probe.ceilings.offer(ceiling.into(), 0);
                    }
                }
                probe.limit()
            },
        );
    }
}
