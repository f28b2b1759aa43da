//! Vectors as a byte for each number, and their products with a query's bytes.
//!
//! A block holds 16 vectors: the first four bytes of each, then the next four of each, and so on.
//! That is the shape that the processors' instructions for sums of byte products take.

/// The vectors of a block.
pub(super) const LANES: usize = 16;
/// The bytes of one vector that lie together.
pub(super) const GROUP: usize = 4;
/// A stored byte is a signed code plus this.
pub(super) const BIAS: u8 = 128;
/// The greatest code of a stored vector.
pub(super) const STORED_LEVELS: f32 = 127.0;
/// The greatest code of a query. With more, AVX2's sums of two products would not fit 16 bits.
pub(super) const QUERY_LEVELS: f32 = 63.0;

/// The width with zeros added, to make whole pairs of groups.
pub(super) fn padded(width: usize) -> usize {
    width.next_multiple_of(2 * GROUP)
}

/// Where the byte for one number of a vector lies among blocks of a padded width.
pub(super) fn place(vector: usize, number: usize, width: usize) -> usize {
    let group = vector / LANES * (width / GROUP) + number / GROUP;
    (group * LANES + vector % LANES) * GROUP + number % GROUP
}

/// Overwrites `out` with the product of each vector's unsigned bytes and the query's signed ones.
#[allow(unsafe_code, reason = "the kernels need instructions that are looked for at run time")]
pub(super) fn products(blocks: &[u8], query: &[u8], out: &mut [[i32; LANES]]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vnni") {
        // SAFETY: the processor has just been found to have the instructions.
        return unsafe { x86::with_vnni(blocks, query, out) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: likewise.
        return unsafe { x86::with_avx2(blocks, query, out) };
    }
    portably(blocks, query, out);
}

fn portably(blocks: &[u8], query: &[u8], out: &mut [[i32; LANES]]) {
    for (block, out) in blocks.chunks_exact(LANES * query.len()).zip(out) {
        let mut sums = [0; LANES * GROUP];
        let groups = block.as_chunks::<{ LANES * GROUP }>().0.iter();
        for (group, query) in groups.zip(query.as_chunks::<GROUP>().0) {
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum += i32::from(i16::from(group[at]) * i16::from(query[at % GROUP] as i8));
            }
        }
        *out = std::array::from_fn(|lane| sums[lane * GROUP..][..GROUP].iter().sum());
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "loads and stores of 512 bits take pointers")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{GROUP, LANES};

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub fn with_vnni(blocks: &[u8], query: &[u8], out: &mut [[i32; LANES]]) {
        let pairs = query.as_chunks::<GROUP>().0.as_chunks::<2>().0;
        for (block, out) in blocks.chunks_exact(LANES * query.len()).zip(out) {
            // Two sums, so that neither waits for the other.
            let mut sums = [_mm512_setzero_si512(); 2];
            for (groups, pair) in block.as_chunks::<64>().0.as_chunks::<2>().0.iter().zip(pairs) {
                for side in 0..2 {
                    // SAFETY: a group is 64 bytes, and the load needs no alignment.
                    let group = unsafe { _mm512_loadu_si512(groups[side].as_ptr().cast()) };
                    let query = _mm512_set1_epi32(i32::from_le_bytes(pair[side]));
                    sums[side] = _mm512_dpbusd_epi32(sums[side], group, query);
                }
            }
            let sum = _mm512_add_epi32(sums[0], sums[1]);
            // SAFETY: `out` is 64 bytes, and the store needs no alignment.
            unsafe { _mm512_storeu_si512(out.as_mut_ptr().cast(), sum) };
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn with_avx2(blocks: &[u8], query: &[u8], out: &mut [[i32; LANES]]) {
        let ones = _mm256_set1_epi16(1);
        for (block, out) in blocks.chunks_exact(LANES * query.len()).zip(out) {
            let mut sums = [_mm256_setzero_si256(); 2];
            let groups = block.as_chunks::<32>().0.as_chunks::<2>().0.iter();
            for (halves, query) in groups.zip(query.as_chunks::<GROUP>().0) {
                let query = _mm256_set1_epi32(i32::from_le_bytes(*query));
                for (sum, half) in sums.iter_mut().zip(halves) {
                    let pairs = _mm256_maddubs_epi16(bytemuck::cast(*half), query);
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pairs, ones));
                }
            }
            *out = bytemuck::cast(sums);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    #[allow(unsafe_code, reason = "AVX2 is tested where a better kernel would hide it")]
    fn every_kernel_matches_the_definition() {
        let generator = &mut crate::random::stream(1, &[]);
        for width in [8, 24, 64, 136] {
            let mut blocks: Vec<u8> = (0..2 * LANES * width).map(|_| generator.random()).collect();
            let mut query: Vec<u8> =
                (0..width).map(|_| generator.random_range(-63..=63i8) as u8).collect();
            blocks[..GROUP].fill(u8::MAX);
            query[..GROUP].fill(63);
            let term = |vector, at: usize| {
                i32::from(blocks[place(vector, at, width)]) * i32::from(query[at] as i8)
            };
            let product = |vector| (0..width).map(|at| term(vector, at)).sum();
            let expected: Vec<i32> = (0..2 * LANES).map(product).collect();
            let agrees = |kernel: fn(&[u8], &[u8], &mut [[i32; LANES]])| {
                let mut out = [[0; LANES]; 2];
                kernel(&blocks, &query, &mut out);
                assert_eq!(out.as_flattened(), expected);
            };
            agrees(products);
            agrees(portably);
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                // SAFETY: the processor has just been found to have the instructions.
                agrees(|blocks, query, out| unsafe { x86::with_avx2(blocks, query, out) });
            }
        }
    }
}
