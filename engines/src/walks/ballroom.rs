//! Ballroom walks (Dmitriev, Chekol and Wang, 2022).

use rand::seq::SliceRandom;

use super::Temporal;
use super::timeline::{self, Draw};
use crate::Interval;
use crate::random::Generator;

/// Samples the nodes that are active at about the same time as a query node, whether or not
/// they are connected to it.
#[derive(Clone, Copy)]
pub struct Ballroom<'a> {
    temporal: &'a Temporal,
    window: u64,
}

impl<'a> Ballroom<'a> {
    /// A sampler whose windows are `window` long, in the graph's unit of time.
    pub fn new(temporal: &'a Temporal, window: u64) -> Self {
        Self { temporal, window }
    }

    /// Draws a window centred on one of the query's [times](Temporal::time_of).
    pub fn window_of(&self, query: u32, generator: &mut Generator) -> Option<Interval> {
        let (time, reach) = (self.temporal.time_of(query, generator)?, self.window / 2);
        let start = time.saturating_sub_unsigned(reach);
        Some(Interval { start, end: time.saturating_add_unsigned(reach) })
    }

    /// Fills `contexts` with the shuffled entries of temporal walks of `length`, all within one
    /// window of the query. Any slice of it is then a context of the query.
    ///
    /// Each walk starts at the node of a uniformly drawn event in the window, so a node with no
    /// time is never a root, and a `length` of 1 gives roots alone. Returns `false`, having
    /// written nothing, if no time is found for the query.
    pub fn contexts(
        &self,
        query: u32,
        length: usize,
        generator: &mut Generator,
        contexts: &mut [u32],
    ) -> bool {
        let Some(window) = self.window_of(query, generator) else { return false };
        let (events, mut runs) = (&self.temporal.events, Vec::new());
        timeline::for_each_run(events, window, |run| runs.push(run));
        for walk in contexts.chunks_mut(length.max(1)) {
            let mut root = Draw::default();
            runs.iter().for_each(|run| root.offer(events, run, generator));
            self.temporal.walk(root.node.unwrap_or(query), window, generator, walk);
        }
        contexts.shuffle(generator);
        true
    }
}
