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
                self.step(pairs.iter().copied(), 1.0);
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
                    self.step(negatives.iter().map(|&negative| (centre, negative)), 0.0);
                    (owed, served) = (owed - negatives.len(), served + negatives.len());
                }
                shorten(self.simd, row(self.centres, centre, self.stride));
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

    /// One step for each of at most [`GROUP`] pairs, toward `σ(z·y) = label`.
    #[inline(always)]
    fn step(&mut self, pairs: impl Iterator<Item = (u32, u32)> + Clone, label: f32) {
        let simd = self.simd;
        let mut errors = [0.0; GROUP];
        for (error, pair) in errors.iter_mut().zip(pairs.clone()) {
            let (z, y) = self.pair(pair);
            *error = dot(simd, z, y);
        }
        for error in &mut errors {
            *error = label - 1.0 / (1.0 + exp(-error.max(-30.0)));
        }
        for (&error, pair) in errors.iter().zip(pairs) {
            let z_step = simd.splat_f32s(error * self.descent.rate);
            let y_step = simd.splat_f32s(error * self.descent.context_rate);
            let (z, y) = self.pair(pair);
            for (z, y) in S::as_mut_simd_f32s(z).0.iter_mut().zip(S::as_mut_simd_f32s(y).0) {
                (*z, *y) =
                    (simd.mul_add_e_f32s(z_step, *y, *z), simd.mul_add_e_f32s(y_step, *z, *y));
            }
        }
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
