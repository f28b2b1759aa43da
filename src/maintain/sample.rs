//! Some of the edges at a node, at a cost that does not grow with its degree.

use ballroom_engines::random::Generator;
use ballroom_storage::{Direction, EdgeId, NodeId};
use rand::RngExt;

use super::View;
use crate::error::Result;

/// The search for edges that are in the subgraph ends once it has looked at this many at once.
const MOST_PROBES: u64 = 4096;

impl View<'_> {
    /// About `count` of the subgraph's edges at a node, each with its far end, or all if there are
    /// fewer. They are evenly spaced from a random start, so one more edge changes few of them.
    pub fn sample(
        &self,
        node: NodeId,
        count: usize,
        generator: &mut Generator,
    ) -> Result<Vec<(EdgeId, NodeId)>> {
        let degrees = self.ways(node.table).map(|(set, way)| set.edges.degree(node.row, way));
        let degrees: Vec<u32> = degrees.collect::<Result<_, _>>()?;
        let total: u64 = degrees.iter().copied().map(u64::from).sum();
        let offset = (generator.random::<f64>() * total as f64) as u64;
        let mut probes = total.min(count as u64);
        loop {
            let mut places = (0..probes).map(|probe| (probe * total + offset) / probes).peekable();
            let (mut found, mut first) = (Vec::new(), 0);
            for ((set, way), &degree) in self.ways(node.table).zip(&degrees) {
                let end = first + u64::from(degree);
                let own = std::iter::from_fn(|| places.next_if(|&place| place < end));
                let (own, mut rows): (Vec<_>, _) =
                    (own.map(|place| (place - first) as u32).collect(), Vec::new());
                first = end;
                if own.is_empty() {
                    continue;
                }
                set.edges.incident_at(node.row, way, &own, &mut rows)?;
                for row in self.members_among(set, rows)? {
                    let edge = EdgeId { set: set.edges.set().id, row };
                    let (source, target) = self.snapshot.edge_ends(edge)?;
                    found.push((edge, if way == Direction::Out { target } else { source }));
                }
            }
            if 2 * found.len() >= count || probes >= total.min(MOST_PROBES) {
                return Ok(found);
            }
            probes = total.min(4 * probes);
        }
    }
}
