//! Tables with a row for each node, whose copies share all but the rows that they replace.

use std::sync::Arc;

use crate::Adjacency;

const CHUNK: usize = 512;

type Chunk<T> = [Option<Arc<T>>; CHUNK];

/// A value for a few nodes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Patches<T>(Vec<Option<Arc<Chunk<T>>>>);

impl<T> Default for Patches<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Patches<T> {
    #[inline(always)]
    pub fn get(&self, node: u32) -> Option<&T> {
        self.0.get(node as usize / CHUNK)?.as_ref()?[node as usize % CHUNK].as_deref()
    }

    pub fn set(&mut self, node: u32, value: T) {
        let (chunk, at) = (node as usize / CHUNK, node as usize % CHUNK);
        self.0.resize(self.0.len().max(chunk + 1), None);
        let chunk = self.0[chunk].get_or_insert_with(|| Arc::new([const { None }; CHUNK]));
        Arc::make_mut(chunk)[at] = Some(Arc::new(value));
    }
}

/// Rows of one length. A row past the first ones must be set before it is read.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rows<T> {
    first: Arc<Vec<T>>,
    pub width: usize,
    patches: Patches<Vec<T>>,
}

impl<T: Copy> Rows<T> {
    pub fn new(values: Vec<T>, width: usize) -> Self {
        Self { first: Arc::new(values), width, patches: Patches::default() }
    }

    #[inline(always)]
    pub fn row(&self, node: u32) -> &[T] {
        match self.patches.get(node) {
            Some(row) => row,
            None => &self.first[node as usize * self.width..][..self.width],
        }
    }

    /// The only entry of a row.
    #[inline(always)]
    pub fn get(&self, node: u32) -> &T {
        &self.row(node)[0]
    }

    pub fn set(&mut self, node: u32, row: &[T]) {
        let place = node as usize * self.width..(node as usize + 1) * self.width;
        let unshared = Arc::get_mut(&mut self.first).filter(|_| self.patches.get(node).is_none());
        match unshared.and_then(|first| first.get_mut(place)) {
            Some(place) => place.copy_from_slice(row),
            None => self.patches.set(node, row.to_vec()),
        }
    }
}

/// An [`Adjacency`] in which lists can be replaced and added.
#[derive(Clone)]
pub(super) struct Lists {
    /// As it was before any of that.
    pub first: Arc<Adjacency>,
    patches: Patches<List>,
    node_count: usize,
}

#[derive(Clone, Default)]
struct List {
    neighbours: Vec<u32>,
    weights: Vec<f32>,
    strength: f64,
}

impl Lists {
    pub fn new(first: Adjacency) -> Self {
        Self { node_count: first.node_count(), first: Arc::new(first), patches: Patches::default() }
    }

    /// Gives a node these edges, among which a loop comes twice.
    pub fn set(&mut self, node: u32, edges: impl Iterator<Item = (u32, f32)>) {
        let (mut edges, mut list): (Vec<_>, _) = (edges.collect(), List::default());
        edges.sort_unstable_by_key(|&(other, weight)| (other, weight.to_bits()));
        for parallel in edges.chunk_by(|a, b| a.0 == b.0) {
            let weight: f64 = parallel.iter().map(|edge| f64::from(edge.1)).sum();
            list.strength += weight;
            if parallel[0].0 != node {
                list.neighbours.push(parallel[0].0);
                list.weights.push((weight as f32).min(f32::MAX));
            }
        }
        self.patches.set(node, list);
        self.node_count = self.node_count.max(node as usize + 1);
    }

    pub fn node_count(&self) -> usize {
        self.node_count
    }

    #[inline(always)]
    pub fn neighbours(&self, node: u32) -> &[u32] {
        self.patches.get(node).map_or_else(|| self.first.neighbours(node), |list| &list.neighbours)
    }

    /// `None` if all are 1.
    #[inline(always)]
    pub fn weights(&self, node: u32) -> Option<&[f32]> {
        self.patches.get(node).map_or_else(|| self.first.weights(node), |list| Some(&list.weights))
    }

    pub fn strength(&self, node: u32) -> f64 {
        self.patches.get(node).map_or_else(|| self.first.strength(node), |list| list.strength)
    }

    #[inline(always)]
    pub fn degree(&self, node: u32) -> usize {
        self.neighbours(node).len()
    }

    #[inline]
    pub fn contains(&self, node: u32, other: u32) -> bool {
        self.neighbours(node).binary_search(&other).is_ok()
    }

    /// Whether a node is new, or has kept less than half of its neighbours, then or now.
    pub fn has_moved(&self, node: u32) -> bool {
        if node as usize >= self.first.node_count() {
            return true;
        }
        let now = self.neighbours(node);
        let kept = now.iter().filter(|&&other| self.first.contains(node, other)).count();
        2 * kept < now.len().max(self.first.degree(node))
    }
}
