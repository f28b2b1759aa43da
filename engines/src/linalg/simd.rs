//! Small kernels, compiled for each instruction set and chosen at run time.

use super::CHUNK;
use crate::Matrix;
pub use pulp::Simd;
use rayon::prelude::*;

/// Adding 1.5 · 2²³ rounds to a whole number, which is left in the low bits.
const ROUND: f32 = 12_582_912.0;

/// `vectorized!(|simd| body)` runs `body` compiled for the widest vectors of this processor.
///
/// Only what is inlined into `body` gains, so wrap a whole loop, inside any rayon closure, and
/// mark what it calls `#[inline(always)]`.
macro_rules! vectorized {
    (|$simd:pat_param| $body:expr) => {
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => $crate::linalg::vectorized!(@on simd, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => $crate::linalg::vectorized!(@on simd, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => $crate::linalg::vectorized!(@on simd, $simd, $body),
            _ => $crate::linalg::vectorized!(@on pulp::Scalar::new(), $simd, $body),
        }
    };
    (@on $token:expr, $simd:pat_param, $body:expr) => {
        pulp::Simd::vectorize(
            $token,
            $crate::linalg::called_once(
                #[inline(always)]
                || {
                    let $simd = $token;
                    $body
                },
            ),
        )
    };
}
pub(crate) use vectorized;

/// Makes a closure `FnOnce` alone. Any other is called through a shim, and if that is too large to
/// be inlined, the body is compiled without the wide vectors.
#[inline(always)]
pub(crate) fn called_once<T, F: FnOnce() -> T>(closure: F) -> F {
    closure
}

/// The inner product of two slices of one length.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (S::as_simd_f32s(a), S::as_simd_f32s(b));
    let mut lanes = simd.splat_f32s(0.0);
    for (&a, &b) in a.iter().zip(b) {
        lanes = simd.mul_add_e_f32s(a, b, lanes);
    }
    if !a_rest.is_empty() {
        let (a, b) = (simd.partial_load_f32s(a_rest), simd.partial_load_f32s(b_rest));
        lanes = simd.mul_add_e_f32s(a, b, lanes);
    }
    simd.reduce_sum_f32s(lanes)
}

/// `out += scale * x`, for slices of one length.
#[inline(always)]
pub fn axpy<S: Simd>(simd: S, out: &mut [f32], scale: f32, x: &[f32]) {
    let ((out, out_rest), (x, x_rest)) = (S::as_mut_simd_f32s(out), S::as_simd_f32s(x));
    let scale = simd.splat_f32s(scale);
    for (out, &x) in out.iter_mut().zip(x) {
        *out = simd.mul_add_e_f32s(scale, x, *out);
    }
    if !x_rest.is_empty() {
        let (x, sum) = (simd.partial_load_f32s(x_rest), simd.partial_load_f32s(out_rest));
        simd.partial_store_f32s(out_rest, simd.mul_add_e_f32s(scale, x, sum));
    }
}

/// Overwrites `out` with the sum of some rows of its length, each times its scale.
///
/// It gives what [`axpy`] would, but keeps the sum in registers.
#[inline(always)]
pub fn weighted_sum<'a, S: Simd>(
    simd: S,
    out: &mut [f32],
    terms: impl Iterator<Item = (f32, &'a [f32])> + Clone,
) {
    if out.len() < S::F32_LANES {
        out.fill(0.0);
        for (scale, row) in terms {
            axpy(simd, out, scale, row);
        }
        return;
    }
    let mut start = 0;
    while start < out.len() {
        start = match (out.len() - start).div_ceil(S::F32_LANES) {
            1 => sum_registers::<S, 1>(simd, out, start, terms.clone()),
            2 => sum_registers::<S, 2>(simd, out, start, terms.clone()),
            3..8 => sum_registers::<S, 4>(simd, out, start, terms.clone()),
            _ => sum_registers::<S, 8>(simd, out, start, terms.clone()),
        };
    }
}

/// Sums `N` registers' worth of columns from `start` on, and gives where they end. A register that
/// would pass the end of the row overlaps the one before it.
#[inline(always)]
fn sum_registers<'a, S: Simd, const N: usize>(
    simd: S,
    out: &mut [f32],
    start: usize,
    terms: impl Iterator<Item = (f32, &'a [f32])>,
) -> usize {
    let (lanes, length) = (S::F32_LANES, out.len());
    let firsts: [usize; N] = std::array::from_fn(|at| (start + at * lanes).min(length - lanes));
    let mut sums = [simd.splat_f32s(0.0); N];
    for (scale, row) in terms {
        let (scale, row) = (simd.splat_f32s(scale), &row[..length]);
        for at in 0..N {
            let part = S::as_simd_f32s(&row[firsts[at]..][..lanes]).0[0];
            sums[at] = simd.mul_add_e_f32s(scale, part, sums[at]);
        }
    }
    for at in 0..N {
        S::as_mut_simd_f32s(&mut out[firsts[at]..][..lanes]).0[0] = sums[at];
    }
    start + N * lanes
}

/// Writes each number as a signed byte of at most `levels`, and gives the size of their step.
#[inline(always)]
pub(crate) fn quantize(numbers: &[f32], levels: f32, codes: &mut [u8]) -> f32 {
    // The bits of floats that are not negative order as the floats do.
    let greatest = numbers.iter().fold(0, |most, number| most.max(number.abs().to_bits()));
    let step = f32::from_bits(greatest).max(1e-18) / levels;
    let scale = step.recip();
    for (code, number) in codes.iter_mut().zip(numbers) {
        *code = (number * scale + ROUND).to_bits() as u8;
    }
    step
}

/// Asks for `values` to be brought into the cache, ahead of their use.
#[inline(always)]
#[allow(unsafe_code, unused_variables, reason = "only an intrinsic of x86 gives this hint")]
pub(crate) fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks((64 / size_of::<T>()).max(1)) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it changes no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) };
    }
}

/// eˣ to within 4 parts in a million, in a form that the compiler vectorises.
///
/// It stays at e⁻⁶⁰ below that, which keeps products clear of the slow subnormal numbers.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let x = x.clamp(-60.0, 88.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUND;
    let r = x - (shifted - ROUND) * std::f32::consts::LN_2;
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let power_of_two = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    (1.0 + r * (1.0 + r * (0.5 + r * tail))) * power_of_two
}

/// Scales each row to length 1. A row of zeros stays as it is.
pub fn normalize_rows(matrix: &mut Matrix) {
    let columns = matrix.columns.max(1);
    matrix.values.par_chunks_mut(CHUNK * columns).for_each(|rows| {
        vectorized!(|simd| {
            for row in rows.chunks_exact_mut(columns) {
                let scale = dot(simd, row, row).sqrt().max(1e-15).recip();
                row.iter_mut().for_each(|value| *value *= scale);
            }
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_match_plain_loops_at_every_length() {
        for length in 0..300 {
            let a: Vec<f32> = (0..length).map(|i| (i % 7) as f32 - 3.0).collect();
            let mut b: Vec<f32> = (0..length).map(|i| (i % 5) as f32).collect();
            let product: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            let sum: Vec<f32> = a.iter().zip(&b).map(|(a, b)| b + 2.0 * a).collect();
            assert_eq!(vectorized!(|simd| dot(simd, &a, &b)), product);
            let (mut out, terms) = (vec![9.0; length], [(1.0, &b[..]), (2.0, &a[..])]);
            vectorized!(|simd| weighted_sum(simd, &mut out, terms.into_iter()));
            assert_eq!(out, sum);
            vectorized!(|simd| axpy(simd, &mut b, 2.0, &a));
            assert_eq!(b, sum);
        }
    }

    #[test]
    fn exp_is_accurate() {
        for x in (-600..600).map(|i| i as f32 / 10.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 4e-6, "{x}");
        }
    }
}
