//! Weighted draws in constant time, by Walker's alias method.

use rand::Rng;

use crate::random::Generator;

/// One slot of a table that has a slot per outcome.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Alias {
    /// The chance that a draw of this slot keeps it, out of 2³².
    keep: u32,
    /// The outcome otherwise.
    other: u32,
}

impl Alias {
    /// A new table for `weights`.
    pub fn table(weights: &[f32]) -> Vec<Self> {
        let mut table = vec![Self::default(); weights.len()];
        Self::fill(&mut table, weights);
        table
    }

    /// Fills `table` so that draws follow `weights`, or are uniform if those are all 0.
    pub fn fill(table: &mut [Self], weights: &[f32]) {
        for (other, slot) in (0..).zip(&mut *table) {
            *slot = Self { keep: 0, other };
        }
        let total: f64 = weights.iter().map(|&weight| f64::from(weight)).sum();
        let scale = weights.len() as f64 / total;
        let share = |at: usize| f64::from(weights[at]) * scale;
        let mut light = (0..weights.len()).filter(|&at| share(at) < 1.0);
        let mut heavy = (0..weights.len()).filter(|&at| share(at) >= 1.0);
        let Some(mut donor) = heavy.next() else { return };
        let mut left = share(donor);
        loop {
            // A donor that has given too much is topped up by the next one.
            let (taker, kept) = if left < 1.0 {
                let Some(next) = heavy.next() else { return };
                (std::mem::replace(&mut donor, next), std::mem::replace(&mut left, share(next)))
            } else {
                let Some(next) = light.next() else { return };
                (next, share(next))
            };
            table[taker] = Self { keep: (kept * 4_294_967_296.0) as u32, other: donor as u32 };
            left -= 1.0 - kept;
        }
    }

    /// Draws an outcome from a table that is not empty.
    #[inline]
    pub fn draw(table: &[Self], generator: &mut Generator) -> usize {
        // The high half of the product is the slot, and the low half is uniform within it.
        let product = u128::from(generator.next_u64()) * table.len() as u128;
        let (at, chance) = ((product >> 64) as usize, (product >> 32) as u32);
        let slot = table[at];
        std::hint::select_unpredictable(chance < slot.keep, at, slot.other as usize)
    }
}
