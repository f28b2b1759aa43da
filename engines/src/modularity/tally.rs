//! Adding up edges by the group at their far end.
//!
//! Looking up the groups is a cache miss per edge on a large graph, so that comes first, in a
//! loop with no branch to keep the misses from overlapping. The adding is then done in a hash
//! table small enough to stay in the cache.

/// A node's neighbours and, unless all are 1, their weights.
pub(super) type Row<'a> = (&'a [u32], Option<&'a [f32]>);

/// A table this empty almost never has a collision, each of which costs a mispredicted branch.
const SLOTS_PER_GROUP: usize = 4;
const FEWEST_SLOTS: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The group plus 1, or 0 if the slot is free.
    key: u32,
    weight: f64,
}

/// The weight toward each of a few groups out of many.
pub(super) struct Tally {
    groups: usize,
    /// Only `..len` is in use. The spare room lets `gather` write without a branch.
    edges: Vec<(u32, f32)>,
    len: usize,
    slots: Vec<Slot>,
}

impl Tally {
    /// A tally of at most so many groups.
    pub fn new(groups: usize) -> Self {
        Self { groups, edges: Vec::new(), len: 0, slots: Vec::new() }
    }

    /// Notes each edge of a row under its neighbour's group, except for the edges into `apart`.
    /// Returns the weight of those, and of the others.
    #[inline]
    pub fn add(&mut self, row: Row, apart: u32, group_of: impl Fn(u32) -> u32) -> (f64, f64) {
        let groups = row.0.iter().map(|&neighbour| group_of(neighbour));
        let Some(weights) = row.1 else {
            let noted = self.gather(groups.map(|group| (group, 1.0)), apart).len();
            return ((row.0.len() - noted) as f64, noted as f64);
        };
        let noted = self.gather(groups.zip(weights.iter().copied()), apart);
        let others: f64 = noted.iter().map(|&(_, weight)| f64::from(weight)).sum();
        (weights.iter().copied().map(f64::from).sum::<f64>() - others, others)
    }

    #[inline]
    fn gather(
        &mut self,
        edges: impl ExactSizeIterator<Item = (u32, f32)>,
        apart: u32,
    ) -> &[(u32, f32)] {
        if self.edges.len() < self.len + edges.len() {
            self.edges.resize(self.len + edges.len(), (0, 0.0));
        }
        let (room, mut noted) = (&mut self.edges[self.len..], 0);
        for edge in edges {
            room[noted] = edge;
            noted += usize::from(edge.0 != apart);
        }
        self.len += noted;
        &room[..noted]
    }

    /// Forgets the noted edges.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Empties the tally, visiting each group of positive weight in the order first seen.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, f64)) {
        let edges = &mut self.edges[..std::mem::take(&mut self.len)];
        let size = (SLOTS_PER_GROUP * edges.len().min(self.groups)).max(FEWEST_SLOTS);
        let size = size.next_power_of_two();
        if self.slots.len() < size {
            self.slots.resize(size, Slot::default());
        }
        let (slots, shift) = (&mut self.slots[..size], 64 - size.ilog2());

        // The edges that have been read make room for the list of slots in use.
        let mut used = 0;
        for next in 0..edges.len() {
            let (key, weight) = (edges[next].0 + 1, edges[next].1);
            let mut at = (u64::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize;
            // One test for "neither free nor ours", since which of the two it is can't be guessed.
            while slots[at].key.min(slots[at].key ^ key) != 0 {
                at = (at + 1) & (size - 1);
            }
            let slot = &mut slots[at];
            edges[used].0 = at as u32;
            used += usize::from(slot.key == 0);
            *slot = Slot { key, weight: slot.weight + f64::from(weight) };
        }
        for &(at, _) in &edges[..used] {
            let Slot { key, weight } = std::mem::take(&mut slots[at as usize]);
            if weight > 0.0 {
                visit(key - 1, weight);
            }
        }
    }
}
