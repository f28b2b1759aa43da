//! What `PROFILE` measures: the rows that each operator gives, and the time that it takes.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;

/// Names a part of a plan by where it lies. Its size tells it from a first field of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Operator(usize, usize);

impl Operator {
    pub fn of<T>(part: &T) -> Self {
        Self(std::ptr::from_ref(part).addr(), size_of::<T>())
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub rows: usize,
    /// Added up over all threads.
    pub time: Duration,
}

#[derive(Default)]
pub(crate) struct Profile(Mutex<HashMap<Operator, Cost>>);

impl Profile {
    pub fn cost(&self, operator: Operator) -> Cost {
        self.0.lock().get(&operator).copied().unwrap_or_default()
    }
}

/// Times an operator until it is dropped. It does nothing unless there is a profile.
pub(crate) struct Meter<'p>(Option<(&'p Profile, Operator, Instant, Cost)>);

impl<'p> Meter<'p> {
    #[inline]
    pub fn new(profile: Option<&'p Profile>, operator: Operator) -> Self {
        Self(profile.map(|profile| (profile, operator, Instant::now(), Cost::default())))
    }

    /// Counts rows that the operator gives, and stops the clock while `next` takes them.
    #[inline]
    pub fn hand_on<T>(&mut self, rows: usize, next: impl FnOnce() -> T) -> T {
        if let Some((_, _, since, cost)) = &mut self.0 {
            (cost.rows, cost.time) = (cost.rows + rows, cost.time + since.elapsed());
        }
        let result = next();
        if let Some((_, _, since, _)) = &mut self.0 {
            *since = Instant::now();
        }
        result
    }
}

impl Drop for Meter<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some((profile, operator, since, cost)) = &self.0 {
            let mut costs = profile.0.lock();
            let total = costs.entry(*operator).or_default();
            total.rows += cost.rows;
            total.time += cost.time + since.elapsed();
        }
    }
}
