//! A graph that changes in memory, for maintaining communities without a database.

use foldhash::HashMap;

use super::{Attributes, Changes, Node, Source};
use crate::features::Features;
use crate::{Adjacency, Result};

/// A pair whose weight falls to this share of what it was has only rounding error left.
const ROUNDING: f32 = 1e-6;

/// Neighbour lists and attributes by node number.
#[derive(Clone, Debug, Default)]
pub struct MemoryGraph {
    /// Each in ascending order.
    rows: HashMap<Node, Vec<(Node, f32)>>,
    attributes: HashMap<Node, Attributes>,
    /// The attributes for the next batch, and those that the last one replaced.
    staged: HashMap<Node, Option<Attributes>>,
    former: HashMap<Node, Attributes>,
}

impl MemoryGraph {
    /// A copy of a graph, whose nodes are numbered from 0.
    pub fn new(graph: &Adjacency, attributes: Option<&Features>) -> Self {
        let mut copy = Self::default();
        for node in 0..graph.node_count() as u32 {
            let row = graph.edges(node).map(|(other, weight)| (other.into(), weight));
            copy.rows.insert(node.into(), row.collect());
            copy.add_weight(node.into(), node.into(), graph.loop_weight(node));
            if let Some(features) = attributes.filter(|known| known.present[node as usize]) {
                let (columns, values) = features.values.row(node as usize);
                let row = columns.iter().copied().zip(values.iter().copied());
                copy.attributes.insert(node.into(), row.collect());
            }
        }
        copy
    }

    /// Gives the attributes of a node that the next batch adds or alters.
    pub fn set_attributes(&mut self, node: Node, attributes: Option<Attributes>) {
        self.staged.insert(node, attributes);
    }

    /// Makes a batch of changes.
    pub fn apply(&mut self, changes: &Changes) {
        for &(first, second, change) in &changes.edges {
            self.add_weight(first, second, change as f32);
            if first != second {
                self.add_weight(second, first, change as f32);
            }
        }
        self.former.clear();
        for &node in &changes.removed {
            self.rows.remove(&node);
            self.staged.insert(node, None);
        }
        for (node, attributes) in self.staged.drain() {
            self.former.extend(self.attributes.remove_entry(&node));
            self.attributes.extend(attributes.map(|attributes| (node, attributes)));
        }
    }

    fn add_weight(&mut self, node: Node, other: Node, change: f32) {
        let row = self.rows.entry(node).or_default();
        match row.binary_search_by_key(&other, |edge| edge.0) {
            Ok(at) if row[at].1 + change <= ROUNDING * row[at].1 => _ = row.remove(at),
            Ok(at) => row[at].1 += change,
            Err(at) if change > 0.0 => row.insert(at, (other, change)),
            Err(_) => {}
        }
    }
}

impl Source for MemoryGraph {
    fn neighbours(&self, node: Node, edges: &mut Vec<(Node, f32)>) -> Result<()> {
        edges.extend_from_slice(self.rows.get(&node).map_or(&[], Vec::as_slice));
        Ok(())
    }

    fn attributes(&self, node: Node) -> Result<Option<Attributes>> {
        Ok(self.attributes.get(&node).cloned())
    }

    fn former_attributes(&self, node: Node) -> Result<Option<Attributes>> {
        Ok(self.former.get(&node).cloned())
    }
}
