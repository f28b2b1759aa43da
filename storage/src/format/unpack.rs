//! Unpacks bit-packed rows, eight at a time where the processor can.

/// The bytes that may be read past the start of the last value.
pub(super) const REACH: usize = 32;

/// Consecutive values of one block, each of which fits 32 bits.
pub(super) struct Stretch<'a> {
    /// From the first value's byte to [`REACH`] past the last one's.
    pub bytes: &'a [u8],
    pub first_bit: u32,
    pub width: u32,
    pub least: u32,
    pub count: u32,
}

impl Stretch<'_> {
    /// Starts to bring it into the cache.
    #[inline(always)]
    pub fn prefetch(&self) {
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(self.bytes.as_ptr().cast());
        }
    }

    #[inline]
    fn unpack_each(&self, step: u32, out: &mut Vec<u32>) {
        let mask = (1u64 << self.width) - 1;
        out.extend((0..self.count).map(|slot| {
            let bits = load(self.bytes, (self.first_bit + slot * self.width) as usize);
            self.least + (bits & mask) as u32 * step
        }));
    }
}

/// Appends the values of each stretch.
#[inline]
pub(super) fn unpack(stretches: &[Stretch], step: u32, out: &mut Vec<u32>) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[allow(unsafe_code)]
        // SAFETY: the processor has AVX2.
        return unsafe { unpack_avx2(stretches, step, out) };
    }
    stretches.iter().for_each(|stretch| stretch.unpack_each(step, out));
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[allow(unsafe_code)]
fn unpack_avx2(stretches: &[Stretch], step: u32, out: &mut Vec<u32>) {
    use std::arch::x86_64::*;

    let splat = |value: u32| _mm256_set1_epi32(value as i32);
    let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for stretch in stretches {
        let &Stretch { bytes, first_bit, width, least, count } = stretch;
        // Eight values of 32 bits that start inside a byte would not fit one register.
        if width >= 32 {
            stretch.unpack_each(step, out);
            continue;
        }
        // Eight values take `width` whole bytes, so every eight lie alike in their register.
        let starts = _mm256_add_epi32(_mm256_mullo_epi32(lanes, splat(width)), splat(first_bit));
        let (words, shifts) = (_mm256_srli_epi32::<5>(starts), _mm256_and_si256(starts, splat(31)));
        let (next_words, carries) =
            (_mm256_add_epi32(words, splat(1)), _mm256_sub_epi32(splat(32), shifts));
        let end = out.len() + count as usize;
        for eight in 0..count.div_ceil(8) as usize {
            let bytes = &bytes[eight * width as usize..][..REACH];
            // SAFETY: `bytes` is as long as a register, and the load needs no alignment.
            let packed = unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) };
            let low = _mm256_srlv_epi32(_mm256_permutevar8x32_epi32(packed, words), shifts);
            let high = _mm256_sllv_epi32(_mm256_permutevar8x32_epi32(packed, next_words), carries);
            let bits = _mm256_and_si256(_mm256_or_si256(low, high), splat((1 << width) - 1));
            let values = _mm256_add_epi32(_mm256_mullo_epi32(bits, splat(step)), splat(least));
            // SAFETY: both are 32 bytes, and any bits are a valid `u32`.
            out.extend_from_slice(&unsafe { std::mem::transmute::<__m256i, [u32; 8]>(values) });
        }
        out.truncate(end);
    }
}

/// At least 57 bits, from this one on.
#[inline(always)]
pub(super) fn load(bytes: &[u8], bit: usize) -> u64 {
    let mut word = [0; 8];
    word.copy_from_slice(&bytes[bit / 8..bit / 8 + 8]);
    u64::from_le_bytes(word) >> (bit % 8)
}
