//! The edges at one node in a small hash table, by their far end.

use std::ops::Range;

use ballroom_storage::{EdgeId, NodeId};

use super::adjacency::Adjacency;
use super::route::{ENTRIES_PER_SEARCH, Lists};

/// Searching a stored list costs about as much as hashing so many of its entries.
pub const HASHED_PER_SEARCH: usize = ENTRIES_PER_SEARCH / 8;
/// The table has this many buckets for each neighbour, so that few strangers land in a full one.
const SPARSENESS: usize = 64;
const MOST_BUCKETS: usize = 1 << 22;

struct Entry {
    node: NodeId,
    edge: Option<EdgeId>,
    /// One more than the position of the next entry in its bucket; 0 for none.
    next: u32,
}

#[derive(Default)]
pub struct Neighbours {
    entries: Vec<Entry>,
    /// As [`Entry::next`], for the first entry of each. Only those up to `mask` are in use.
    buckets: Vec<u32>,
    mask: usize,
}

impl Neighbours {
    /// Replaces its entries with these.
    pub fn load(&mut self, hop: &Adjacency, lists: &Lists, list: Range<usize>, wants_edges: bool) {
        for entry in self.entries.drain(..) {
            self.buckets[entry.node.row as usize & self.mask] = 0;
        }
        self.mask = (list.len() * SPARSENESS).next_power_of_two().min(MOST_BUCKETS) - 1;
        self.buckets.resize(self.buckets.len().max(self.mask + 1), 0);
        // Backwards, so that parallel edges are found in the order of the list.
        self.entries.extend(list.rev().zip(1..).map(|(at, link)| {
            let node = hop.node(lists, at);
            let next = std::mem::replace(&mut self.buckets[node.row as usize & self.mask], link);
            Entry { node, edge: wants_edges.then(|| hop.edge(lists, at)), next }
        }));
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().map(|entry| entry.node.row)
    }

    /// An item for each edge to a node, which is that edge if they were wanted.
    #[inline]
    pub fn edges_to(&self, node: NodeId) -> impl Iterator<Item = Option<EdgeId>> {
        let mut link = self.buckets[node.row as usize & self.mask];
        let bucket = std::iter::from_fn(move || {
            let entry = &self.entries[link.checked_sub(1)? as usize];
            link = entry.next;
            Some(entry)
        });
        bucket.filter(move |entry| entry.node == node).map(|entry| entry.edge)
    }

    /// A bit for each of up to 64 rows, set if its bucket is full. It neither branches nor stores.
    #[inline]
    pub fn suspects(&self, rows: &[u32]) -> u64 {
        let buckets = &self.buckets[..=self.mask];
        let is_full = |row: &u32| u64::from(buckets[*row as usize & self.mask] != 0);
        rows.iter().rev().fold(0, |bits, row| bits << 1 | is_full(row))
    }
}
