//! Candidates that no path leads to: the nodes with the nearest vectors, and the busiest ones.

use std::ops::Range;
use std::sync::Arc;

use super::Candidates;
use super::directions::Directions;
use crate::grouped::Grouped;
use crate::{Result, kmeans};

const NEAREST: usize = 32;
const BUSIEST: usize = 16;
/// A search reads about this many vectors, from the cells with the nearest centres.
const READ: usize = 2048;
const NODES_PER_CELL: usize = 256;
const MOST_CELLS: usize = 512;
const ROWS_AT_ONCE: usize = 1 << 16;

#[derive(Clone)]
pub(super) struct Suggestions {
    pub directions: Directions,
    pools: Arc<[Pool]>,
}

/// The nodes of one type.
struct Pool {
    nodes: Range<u32>,
    busiest: Vec<u32>,
    /// Evenly spaced nodes, and for each the nodes that lie nearest to it.
    centres: Vec<u32>,
    cells: Grouped<u32>,
}

impl Suggestions {
    pub fn new(
        candidates: &Candidates,
        directions: Directions,
        activity: impl Fn(u32) -> f32,
    ) -> Result<Self> {
        let mut pools: Vec<Pool> = Vec::new();
        for nodes in candidates.ends.iter().flat_map(|ends| [&ends.sources, &ends.targets]) {
            if pools.iter().all(|pool| pool.nodes != *nodes) {
                pools.push(Pool::new(nodes.clone(), &directions, &activity)?);
            }
        }
        Ok(Self { directions, pools: pools.into() })
    }

    /// Adds nodes of the type `among` that are no neighbours of `node`: `wanted` or more, if it can.
    pub fn add(
        &self,
        node: u32,
        among: &Range<u32>,
        wanted: usize,
        candidates: &Candidates,
        found: &mut Vec<u32>,
    ) {
        let Some(pool) = self.pools.iter().find(|pool| pool.nodes == *among) else { return };
        let adjacency = &candidates.adjacency;
        let is_new = |&other: &u32| {
            other != node && !adjacency.contains(node, other) && candidates.is_present(other)
        };
        found.extend(pool.busiest.iter().copied().filter(is_new).take(wanted.max(BUSIEST)));
        if self.directions.is_zero(node) {
            return;
        }
        let mut read = Vec::new();
        for cell in self.nearest(node, &pool.centres, 2 * READ / NODES_PER_CELL) {
            let members = pool.cells.group(cell);
            read.extend(members.iter().take(READ - read.len()));
        }
        let nearest =
            self.nearest(node, &read, wanted.clamp(NEAREST, READ) + adjacency.degree(node));
        found.extend(nearest.map(|at| read[at]).filter(is_new).take(wanted.max(NEAREST)));
    }

    /// The positions of the `count` nearest of `others`, the nearest first.
    fn nearest(
        &self,
        node: u32,
        others: &[u32],
        count: usize,
    ) -> impl Iterator<Item = usize> + use<> {
        let mut cosines = vec![0.0; others.len()];
        self.directions.cosines(node, &self.directions, others, &mut cosines);
        greatest(cosines.into_iter().zip(0..).collect(), count).map(|at| at as usize)
    }
}

impl Pool {
    fn new(
        nodes: Range<u32>,
        directions: &Directions,
        activity: impl Fn(u32) -> f32,
    ) -> Result<Self> {
        let busiest = greatest(nodes.clone().map(|node| (activity(node), node)).collect(), READ);
        let members: Vec<u32> = nodes.clone().filter(|&node| !directions.is_zero(node)).collect();
        let spacing = if members.len() <= READ {
            READ
        } else {
            NODES_PER_CELL.max(members.len() / MOST_CELLS)
        };
        let centres: Vec<u32> = members.iter().copied().step_by(spacing).collect();
        let model = kmeans::Model { centres: directions.to_matrix(&centres) };
        let mut labels = Vec::new();
        for members in members.chunks(ROWS_AT_ONCE) {
            labels.extend(model.assign(&directions.to_matrix(members))?);
        }
        let placed = labels.iter().zip(&members).map(|(&cell, &node)| (cell as usize, node));
        let cells = Grouped::new(centres.len(), placed);
        Ok(Self { nodes, busiest: busiest.collect(), centres, cells })
    }
}

/// The `count` items with the greatest values, the greatest first. Ties go to the lower item.
pub(super) fn greatest(mut items: Vec<(f32, u32)>, count: usize) -> impl Iterator<Item = u32> {
    let order = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if count < items.len() {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
    items.sort_unstable_by(order);
    items.into_iter().map(|(_, item)| item)
}
