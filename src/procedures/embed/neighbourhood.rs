//! A bounded sample of the graph around some nodes.
//!
//! It grows where a random walk from those nodes is likeliest to go, which is where their vectors
//! mostly come from.

use std::collections::BinaryHeap;

use ballroom_engines::random;
use ballroom_storage::NodeId;
use foldhash::HashMap;

use crate::context::Context;
use crate::error::Result;
use crate::maintain::{Sampler, View};
use crate::query::subgraph::Members;

/// The sample stops growing at this many nodes for each target, and these besides. So a small
/// commit, which is quick anyway, gets the more faithful vectors.
const NODES_PER_TARGET: usize = 96;
const SPARE_NODES: usize = 640;
/// It also stops at this many edges for each of those.
const EDGES_PER_NODE: usize = 4;
/// The most edges that are taken at a target. A node that gets a smaller share of the walks has fewer.
const MOST_EDGES: usize = 64;
const FEWEST_EDGES: usize = 8;
/// The walks that start at each target, as a fixed-point number.
const WALKS: u64 = 1 << 30;
/// Stands for the walks at a target, so that every target comes before any other node.
const TARGET: u64 = u64::MAX;

/// The targets, which must be in the view, and some of its nodes and edges near them.
pub(super) fn sample(
    view: &View,
    targets: &[NodeId],
    seed: u64,
    context: &Context,
) -> Result<Members> {
    // The walks that have reached each node, or `None` once they have gone on from it.
    let mut arrived: HashMap<NodeId, Option<u64>> =
        targets.iter().map(|&it| (it, Some(TARGET))).collect();
    let mut queue: BinaryHeap<(u64, NodeId)> = targets.iter().map(|&it| (TARGET, it)).collect();
    let (mut edges, mut sampler) = (Vec::new(), Sampler::new(view));
    let most_nodes = NODES_PER_TARGET * targets.len() + SPARE_NODES;
    while let Some((walks, node)) = queue.pop() {
        let is_full = arrived.len() >= most_nodes || edges.len() >= EDGES_PER_NODE * most_nodes;
        if is_full && walks != TARGET {
            break;
        }
        let Some(walks) = arrived.insert(node, None).flatten().map(|it| it.min(WALKS)) else {
            continue;
        };
        context.check_cancelled()?;
        let share = (walks * 4 * MOST_EDGES as u64 / WALKS) as usize;
        let generator = &mut random::stream(seed, &[node.number() as u64]);
        let incident = sampler.sample(node, share.clamp(FEWEST_EDGES, MOST_EDGES), generator)?;
        for &(edge, neighbour) in incident {
            edges.push(edge);
            if let Some(sum) = arrived.entry(neighbour).or_insert(Some(0))
                && *sum != TARGET
            {
                *sum += walks / incident.len() as u64;
                queue.push((*sum, neighbour));
            }
        }
    }

    // A bitmap takes ascending rows much faster than others.
    let (mut part, mut nodes) = (Members::default(), Vec::from_iter(arrived.into_keys()));
    nodes.sort_unstable();
    edges.sort_unstable();
    for same in nodes.chunk_by(|a, b| a.table == b.table) {
        part.nodes.insert(same[0].table, same.iter().map(|node| node.row).collect());
    }
    for same in edges.chunk_by(|a, b| a.set == b.set) {
        part.edges.insert(same[0].set, same.iter().map(|edge| edge.row).collect());
    }
    Ok(part)
}
