//! Seeded randomness that does not depend on the thread count.
//!
//! Each unit of parallel work draws from a stream of its own, named by what the work is
//! (an epoch and a node, say) and never by the thread that runs it.

use rand::SeedableRng;

/// The generator that every engine uses.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream that `name` picks out of those of `seed`.
pub fn stream(seed: u64, name: &[u64]) -> Generator {
    Generator::seed_from_u64(name.iter().fold(mix(seed), |state, &part| mix(state ^ part)))
}

/// One step of SplitMix64: a bijection that scatters nearby inputs.
pub fn mix(input: u64) -> u64 {
    let mut x = input.wrapping_add(0x9e37_79b9_7f4a_7c15);
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
