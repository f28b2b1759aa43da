//! Sorting for index builds and queries: two rounds of radix sort, then a comparison sort of what is left.

use rayon::prelude::*;

/// Fewer items than this are not worth waking the thread pool for.
const PARALLEL_FROM: usize = 1 << 16;
/// Few enough buckets that the first round's write positions stay in cache.
const FIRST_ROUND_BITS: u32 = 10;

/// Runs two jobs over `size` items, at once if they are large.
pub(crate) fn join<A: Send, B: Send>(
    size: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if size < PARALLEL_FROM { (first(), second()) } else { rayon::join(first, second) }
}

/// The items in order. `rank` must never fall as items rise.
pub fn sorted<T: Ord + Copy + Default + Send>(
    items: impl Iterator<Item = T> + Clone,
    len: usize,
    rank: impl Fn(&T) -> i64 + Sync,
) -> Vec<T> {
    if len < PARALLEL_FROM {
        let mut items: Vec<T> = items.collect();
        items.sort_unstable();
        return items;
    }
    let mut sorted = vec![T::default(); len];
    let buckets: Vec<_> = distribute(items, &mut sorted, FIRST_ROUND_BITS, &rank).collect();
    buckets.into_par_iter().for_each_init(Vec::new, |scratch, bucket| {
        scratch.clear();
        scratch.extend_from_slice(bucket);
        let bits = bucket.len().ilog2().min(16);
        distribute(scratch.iter().copied(), bucket, bits, &rank).for_each(<[T]>::sort_unstable);
    });
    sorted
}

/// Spreads the items over `out` in up to `2^bits` buckets of rising rank, and gives those that
/// hold more than one.
fn distribute<T: Copy>(
    items: impl Iterator<Item = T> + Clone,
    mut out: &mut [T],
    bits: u32,
    rank: impl Fn(&T) -> i64,
) -> impl Iterator<Item = &mut [T]> {
    let bounds = |(least, most): (i64, i64), rank: i64| (least.min(rank), most.max(rank));
    let (least, most) = items.clone().map(|item| rank(&item)).fold((i64::MAX, i64::MIN), bounds);
    let spread = most.abs_diff(least);
    let shift = (u64::BITS - spread.leading_zeros()).saturating_sub(bits);
    let bucket = |item: &T| (rank(item).abs_diff(least) >> shift) as usize;

    let mut sizes = vec![0u32; (spread >> shift) as usize + 1];
    items.clone().for_each(|item| sizes[bucket(&item)] += 1);
    let start = |total: &mut u32, size| Some(std::mem::replace(total, *total + size));
    let mut next: Vec<u32> = sizes.iter().scan(0, start).collect();
    items.for_each(|item| {
        let slot = &mut next[bucket(&item)];
        out[*slot as usize] = item;
        *slot += 1;
    });
    let buckets = sizes.into_iter().filter_map(move |size| out.split_off_mut(..size as usize));
    buckets.filter(|bucket| bucket.len() > 1)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn agrees_with_a_comparison_sort() {
        let mut random = StdRng::seed_from_u64(2);
        for shift in [0, 30, 50, 63] {
            let mut items: Vec<(i64, u8)> = (0..PARALLEL_FROM + 99)
                .map(|_| (random.random::<i64>() >> shift, random.random()))
                .collect();
            let found = sorted(items.iter().copied(), items.len(), |item| item.0);
            items.sort();
            assert!(found == items);
        }
    }
}
