//! The distribution of negatives.

use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use super::rows::PARTS;
use super::{Options, Stream};
use crate::random::Generator;
use crate::walks::{Alias, Node2Vec};
use crate::{Monitor, Result};

const WALKS_PER_CHUNK: usize = 256;

/// Draws a node in two steps: its part, then its row there.
#[derive(Clone, Debug)]
pub(super) struct Noise {
    weights: Vec<f32>,
    /// Empty if no node has any weight.
    parts: Vec<Alias>,
    rows: Vec<Vec<Alias>>,
}

impl Noise {
    pub fn new(weights: Vec<f32>) -> Self {
        let of_part = |part| {
            let weights: Vec<f32> = weights.iter().copied().skip(part).step_by(PARTS).collect();
            (Alias::table(&weights), weights.iter().sum::<f32>())
        };
        let (rows, totals): (Vec<_>, Vec<_>) = (0..PARTS).map(of_part).unzip();
        let is_empty = totals.iter().all(|&total| total == 0.0);
        Self { weights, parts: if is_empty { Vec::new() } else { Alias::table(&totals) }, rows }
    }

    /// Weighs each node by its visits in one walk from every start, to the power 0.75.
    pub fn from_walks(
        walker: &Node2Vec,
        starts: &[u32],
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let visits: Vec<_> =
            (0..walker.adjacency().node_count()).map(|_| AtomicU32::new(0)).collect();
        starts.par_chunks(WALKS_PER_CHUNK).enumerate().try_for_each(|(chunk, starts)| {
            let mut generator = Stream::Count.open(options.seed, 0, chunk);
            let mut walks = vec![0; starts.len() * options.walk_length];
            walker.walks(starts, &mut generator, &mut walks);
            for node in walks {
                visits[node as usize].fetch_add(1, Ordering::Relaxed);
            }
            monitor.check()
        })?;
        Ok(Self::new(
            visits.into_iter().map(|count| (count.into_inner() as f32).powf(0.75)).collect(),
        ))
    }

    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    #[inline]
    pub fn draw_part(&self, generator: &mut Generator) -> usize {
        Alias::draw(&self.parts, generator)
    }

    /// Draws a node.
    #[inline]
    pub fn draw(&self, generator: &mut Generator) -> u32 {
        let part = self.draw_part(generator);
        (Alias::draw(&self.rows[part], generator) * PARTS + part) as u32
    }

    /// Draws rows of one part.
    pub fn within(&self, part: usize, mut generator: Generator) -> impl FnMut() -> u32 {
        let rows = &self.rows[part][..];
        move || Alias::draw(rows, &mut generator) as u32
    }
}
