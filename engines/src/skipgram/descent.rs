//! The gradient steps of one cell of the grid.

use super::rows::Part;
use super::samples::Cell;
use crate::linalg::{Simd, dot, exp, vectorized};

/// Samples are scored this many at a time, so that their loads overlap and their sigmoids fill a
/// vector register.
const GROUP: usize = 16;
/// Negatives come from a pool that fits in the first-level cache...
const POOL: usize = 4 * GROUP;
/// ...and is drawn afresh once it has served this many.
const POOL_LIFE: usize = 4 * POOL;
/// Vectors are cut back to this length. A hub's would otherwise grow with its degree, until every
/// step against it overshoots and training diverges.
const LONGEST: f32 = 7.0;

/// The settings of a step.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    pub rate: f32,
    pub context_rate: f32,
    pub negatives: usize,
}

impl Descent {
    /// Steps through the samples of a cell, given the rows of its two parts.
    pub fn run<'a>(
        self,
        centres: &mut Part,
        contexts: &mut Part,
        samples: impl Iterator<Item = &'a Cell>,
        draw_negative: impl FnMut() -> u32,
    ) {
        let stride = centres.stride;
        let (centres, contexts) = (centres.values_mut(), contexts.values_mut());
        vectorized!(|simd| {
            let rows = Rows { simd, descent: self, stride, centres, contexts };
            // With a constant length the compiler unrolls each loop over a row.
            match stride {
                64 => Rows { stride: 64, ..rows }.learn(samples, draw_negative),
                128 => Rows { stride: 128, ..rows }.learn(samples, draw_negative),
                _ => rows.learn(samples, draw_negative),
            }
        });
    }
}

struct Rows<'a, S> {
    simd: S,
    descent: Descent,
    stride: usize,
    centres: &'a mut [f32],
    contexts: &'a mut [f32],
}

impl<S: Simd> Rows<'_, S> {
    #[inline(always)]
    fn learn<'a>(
        mut self,
        samples: impl Iterator<Item = &'a Cell>,
        mut draw_negative: impl FnMut() -> u32,
    ) {
        let (mut pool, mut served) = ([0; POOL], POOL_LIFE);
        for cell in samples {
            for pairs in cell.attracted.chunks(GROUP) {
                self.attract(pairs);
            }
            // A loop of its own also fetches these rows together, and not one miss at a time.
            for &(centre, _) in &cell.repelled {
                shorten(self.simd, row(self.centres, centre, self.stride));
            }
            for &(centre, contexts) in &cell.repelled {
                let mut owed = contexts as usize * self.descent.negatives;
                while owed > 0 {
                    if served == POOL_LIFE {
                        pool.fill_with(&mut draw_negative);
                        self.shorten_contexts(&pool);
                        served = 0;
                    }
                    let unused = &pool[served % POOL..];
                    let negatives = &unused[..unused.len().min(owed).min(GROUP)];
                    self.repel(centre, negatives);
                    (owed, served) = (owed - negatives.len(), served + negatives.len());
                }
            }
        }
    }

    #[inline(always)]
    fn shorten_contexts(&mut self, contexts: &[u32]) {
        if self.descent.context_rate > 0.0 {
            for &context in contexts {
                shorten(self.simd, row(self.contexts, context, self.stride));
            }
        }
    }

    #[inline(always)]
    fn attract(&mut self, pairs: &[(u32, u32)]) {
        let (simd, (z_steps, y_steps)) = (self.simd, self.steps(pairs.iter().copied(), 1.0));
        for ((&pair, &z_step), &y_step) in pairs.iter().zip(&z_steps).zip(&y_steps) {
            let (z_step, y_step) = (simd.splat_f32s(z_step), simd.splat_f32s(y_step));
            let (z, y) = self.pair(pair);
            for (z, y) in S::as_mut_simd_f32s(z).0.iter_mut().zip(S::as_mut_simd_f32s(y).0) {
                (*z, *y) =
                    (simd.mul_add_e_f32s(z_step, *y, *z), simd.mul_add_e_f32s(y_step, *z, *y));
            }
        }
    }

    /// Goes through the centre a register at a time, so that no step waits for the last one's store.
    #[inline(always)]
    fn repel(&mut self, centre: u32, negatives: &[u32]) {
        let pairs = negatives.iter().map(|&negative| (centre, negative));
        let (simd, (z_steps, y_steps)) = (self.simd, self.steps(pairs, 0.0));
        let z = S::as_mut_simd_f32s(row(self.centres, centre, self.stride)).0;
        let (contexts, width) = (S::as_mut_simd_f32s(self.contexts).0, z.len());
        for (at, z) in z.iter_mut().enumerate() {
            let (before, mut after) = (*z, *z);
            for ((&negative, &z_step), &y_step) in negatives.iter().zip(&z_steps).zip(&y_steps) {
                let y = &mut contexts[negative as usize * width + at];
                after = simd.mul_add_e_f32s(simd.splat_f32s(z_step), *y, after);
                *y = simd.mul_add_e_f32s(simd.splat_f32s(y_step), before, *y);
            }
            *z = after;
        }
    }

    /// How far z and y move toward `σ(z·y) = label`, for each of at most [`GROUP`] pairs.
    #[inline(always)]
    fn steps(
        &mut self,
        pairs: impl Iterator<Item = (u32, u32)>,
        label: f32,
    ) -> ([f32; GROUP], [f32; GROUP]) {
        let (simd, mut scores) = (self.simd, [0.0; GROUP]);
        for (score, pair) in scores.iter_mut().zip(pairs) {
            let (z, y) = self.pair(pair);
            *score = dot(simd, z, y);
        }
        let (mut z_steps, mut y_steps) = ([0.0; GROUP], [0.0; GROUP]);
        for at in 0..GROUP {
            // The floor keeps the steps clear of the slow subnormal numbers.
            let error = label - 1.0 / (1.0 + exp(-scores[at].max(-30.0)));
            z_steps[at] = error * self.descent.rate;
            y_steps[at] = error * self.descent.context_rate;
        }
        (z_steps, y_steps)
    }

    #[inline(always)]
    fn pair(&mut self, (centre, context): (u32, u32)) -> (&mut [f32], &mut [f32]) {
        (row(self.centres, centre, self.stride), row(self.contexts, context, self.stride))
    }
}

#[inline(always)]
fn row(values: &mut [f32], row: u32, stride: usize) -> &mut [f32] {
    &mut values[row as usize * stride..][..stride]
}

#[inline(always)]
fn shorten<S: Simd>(simd: S, row: &mut [f32]) {
    let square = dot(simd, row, row);
    if square > LONGEST * LONGEST {
        let scale = LONGEST / square.sqrt();
        row.iter_mut().for_each(|value| *value *= scale);
    }
}
