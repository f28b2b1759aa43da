//! Numbers distinct integers in order of first appearance.

use foldhash::HashMap;

/// How sparse integers may be for an array of their numbers to pay.
const INTEGERS_PER_NUMBER: usize = 16;
/// An array of this length costs next to nothing.
const ALWAYS_DENSE: usize = 128;
/// So many more must be hashed before it looks whether they are dense.
const FEW_HASHED: usize = 1024;
const UNKNOWN: u32 = u32::MAX;

/// Integers start out hashed, and move to an array as soon as they are dense enough. That costs one
/// cache miss each where hashing costs two or three, and never has to be rehashed.
#[derive(Default)]
pub struct Numbers {
    len: u32,
    /// The number of each integer below its length.
    small: Vec<u32>,
    others: HashMap<i64, u32>,
    hashed_at_last_look: usize,
}

impl Numbers {
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Prepares for so many more, which may be of any size.
    pub fn reserve(&mut self, more: usize) {
        if self.small.len() <= ALWAYS_DENSE {
            self.others.reserve(more);
        }
    }

    #[inline]
    pub fn get(&self, integer: i64) -> Option<u32> {
        match self.small.get(integer as usize) {
            Some(&number) => (number != UNKNOWN).then_some(number),
            None => self.others.get(&integer).copied(),
        }
    }

    /// Its number, and whether that is new.
    #[inline]
    pub fn add(&mut self, integer: i64) -> (u32, bool) {
        let place = integer as usize;
        if place >= self.small.len() && place < ALWAYS_DENSE {
            self.small.resize(ALWAYS_DENSE, UNKNOWN);
        }
        let number = match self.small.get_mut(place) {
            Some(number) => number,
            None => self.others.entry(integer).or_insert(UNKNOWN),
        };
        if *number != UNKNOWN {
            return (*number, false);
        }
        (*number, self.len) = (self.len, self.len + 1);
        if (self.small.len()..INTEGERS_PER_NUMBER * self.len()).contains(&place)
            && self.others.len() >= FEW_HASHED + 2 * self.hashed_at_last_look
        {
            self.grow_if_dense();
        }
        (self.len - 1, true)
    }

    /// Moves the hashed integers that are small enough to the array, if they are the greater part.
    #[cold]
    fn grow_if_dense(&mut self) {
        let places = self.others.keys().map(|integer| *integer as usize);
        let places = places.filter(|place| *place < INTEGERS_PER_NUMBER * self.len());
        let (count, last) =
            places.fold((0, 0), |(count, last), place| (count + 1, place.max(last)));
        if 2 * count > self.others.len() {
            let len = (last + 1).next_power_of_two();
            self.small.resize(len, UNKNOWN);
            for (integer, number) in self.others.extract_if(|integer, _| (*integer as usize) < len)
            {
                self.small[integer as usize] = number;
            }
        }
        self.hashed_at_last_look = self.others.len();
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn agrees_with_a_hash_table_however_dense_the_integers() {
        let mut random = StdRng::seed_from_u64(0);
        for most in [10, 3_000, 100_000, i64::MAX] {
            let (mut numbers, mut plain) = (Numbers::default(), HashMap::default());
            for _ in 0..20_000 {
                let (integer, next) = (random.random_range(-most / 8..most), plain.len() as u32);
                assert_eq!(numbers.get(integer), plain.get(&integer).copied());
                let number = *plain.entry(integer).or_insert(next);
                assert_eq!(numbers.add(integer), (number, number == next));
            }
        }
    }
}
