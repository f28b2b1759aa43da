//! Some of the edges at a node, at a cost that does not grow with its degree.

use ballroom_engines::random::Generator;
use ballroom_storage::{Direction, EdgeId, NodeId};
use rand::RngExt;

use super::View;
use super::view::{Set, keep};
use crate::error::Result;

/// The search for edges that are in the subgraph ends once it has looked at this many at once.
const MOST_PROBES: u64 = 4096;
/// A list of up to this many edges for each that is wanted is read whole.
const READ_PER_PLACE: usize = 16;

/// Draws from the edges of one node after another.
pub(crate) struct Sampler<'a> {
    view: &'a View<'a>,
    degrees: Vec<u32>,
    places: Vec<u32>,
    /// The edges in hand, and their far ends.
    rows: Vec<u32>,
    ends: Vec<u32>,
    found: Vec<(EdgeId, NodeId)>,
}

impl<'a> Sampler<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        let (degrees, places, rows, ends, found) = Default::default();
        Self { view, degrees, places, rows, ends, found }
    }

    /// About `count` of the subgraph's edges at a node, each with its far end, or all if there are
    /// fewer. They are evenly spaced from a random start, so one more edge changes few of them.
    pub fn sample(
        &mut self,
        node: NodeId,
        count: usize,
        generator: &mut Generator,
    ) -> Result<&[(EdgeId, NodeId)]> {
        let view = self.view;
        self.degrees.clear();
        for (set, way) in view.ways(node.table) {
            self.degrees.push(set.edges.degree(node.row, way)?);
        }
        let total: u64 = self.degrees.iter().copied().map(u64::from).sum();
        let offset = (generator.random::<f64>() * total as f64) as u64;
        let mut probes = total.min(count as u64);
        loop {
            let mut places = (0..probes).map(|probe| (probe * total + offset) / probes).peekable();
            let mut first = 0;
            self.found.clear();
            for (at, (set, way)) in view.ways(node.table).enumerate() {
                let end = first + u64::from(self.degrees[at]);
                let own = std::iter::from_fn(|| places.next_if(|&place| place < end));
                self.places.clear();
                self.places.extend(own.map(|place| (place - first) as u32));
                first = end;
                if !self.places.is_empty() {
                    self.take(set, node.row, way, self.degrees[at])?;
                }
            }
            if 2 * self.found.len() >= count || probes >= total.min(MOST_PROBES) {
                return Ok(&self.found);
            }
            probes = total.min(4 * probes);
        }
    }

    /// Finds the members among the edges at the places in hand, which ascend.
    fn take(&mut self, set: &Set, node: u32, way: Direction, degree: u32) -> Result<()> {
        let Self { view, places, rows, ends, found, .. } = self;
        let is_outgoing = way == Direction::Out;
        rows.clear();
        ends.clear();
        if degree as usize <= READ_PER_PLACE * places.len() {
            set.edges.incident(node, way, ends, rows)?;
            for list in [&mut *rows, &mut *ends] {
                (0..places.len()).for_each(|at| list[at] = list[places[at] as usize]);
                list.truncate(places.len());
            }
        } else {
            set.edges.incident_at(node, way, places, rows)?;
            for &row in &*rows {
                let (source, target) = set.edges.ends(row)?;
                ends.push(if is_outgoing { target } else { source });
            }
        }
        if !set.is_whole {
            let taken = view.takes(set, rows)?;
            keep(rows, &taken);
            keep(ends, &taken);
        }
        let set = set.edges.set();
        let table = if is_outgoing { set.to } else { set.from };
        let edges = rows.iter().map(|&row| EdgeId { set: set.id, row });
        found.extend(edges.zip(ends.iter().map(|&row| NodeId { table, row })));
        Ok(())
    }
}
