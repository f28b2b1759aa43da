//! From walks to the grid of training samples.

use rand::RngExt;

use super::Options;
use super::noise::Noise;
use super::rows::{PARTS, locate};
use crate::random::Generator;
use crate::walks::Node2Vec;

/// The samples whose centres lie in one part and whose contexts lie in one part, by row.
#[derive(Clone, Default)]
pub(super) struct Cell {
    /// Centres, each with a context.
    pub attracted: Vec<(u32, u32)>,
    /// Centres, each with the number of contexts for which it is owed negatives.
    pub repelled: Vec<(u32, u32)>,
}

/// The samples of some walks.
pub(super) struct Samples {
    cells: Vec<Cell>,
    walks: Vec<u32>,
}

impl Samples {
    pub fn new() -> Self {
        Self { cells: vec![Cell::default(); PARTS * PARTS], walks: Vec::new() }
    }

    pub fn cell(&self, cell: usize) -> &Cell {
        &self.cells[cell]
    }

    /// Replaces the samples by those of one walk from each start.
    pub fn draw(
        &mut self,
        walker: &Node2Vec,
        starts: &[u32],
        only: Option<&[u32]>,
        noise: &Noise,
        options: &Options,
        generator: &mut Generator,
    ) {
        for cell in &mut self.cells {
            cell.attracted.clear();
            cell.repelled.clear();
        }
        self.walks.resize(starts.len() * options.walk_length, 0);
        walker.walks(starts, generator, &mut self.walks);
        for walk in self.walks.chunks_exact(options.walk_length) {
            for (at, &node) in walk.iter().enumerate() {
                if only.is_some_and(|only| only.binary_search(&node).is_err()) {
                    continue;
                }
                let (part, centre) = locate(node);
                let cells = &mut self.cells[part * PARTS..][..PARTS];
                let reach = generator.random_range(1..=options.window as u32) as usize;
                let before = &walk[at.saturating_sub(reach)..at];
                let after = &walk[at + 1..walk.len().min(at + 1 + reach)];
                before.iter().chain(after).for_each(|&context| {
                    let (part, context) = locate(context);
                    cells[part].attracted.push((centre, context));
                });
                // Negatives get a cell of their own: those of the context's part would be biased.
                let owed = (before.len() + after.len()) as u32;
                cells[noise.draw_part(generator)].repelled.push((centre, owed));
            }
        }
    }
}
