//! A changing graph kept in the plainest way, with maintained communities beside it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ballroom_engines::dynamic::{
    Attributes, Changes, Maintained, MemoryGraph, Node, Pages, Settings, Start, Update,
};
use ballroom_engines::features::Features;
use ballroom_engines::random::Generator;
use ballroom_engines::{Adjacency, Graph, Result, SparseMatrix, Unwatched, modularity};
use rand::RngExt;
use rand::seq::IndexedRandom;

const COLUMNS: usize = 14;

#[derive(Default)]
pub struct Shelf {
    pub pages: Mutex<HashMap<u64, Vec<u8>>>,
    pub reads: AtomicUsize,
}

impl Shelf {
    pub fn save(&self, maintained: &mut Maintained) {
        let (count, dirty) = (maintained.dirty_count(), maintained.take_dirty());
        assert_eq!(count, dirty.len());
        let mut pages = self.pages.lock().unwrap();
        for (key, page) in dirty {
            pages.remove(&key);
            pages.extend(page.inspect(|page| assert!(page.len() <= 4000)).map(|page| (key, page)));
        }
    }
}

impl Pages for Shelf {
    fn read(&self, key: u64) -> Result<Option<Vec<u8>>> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        Ok(self.pages.lock().unwrap().get(&key).cloned())
    }
}

#[derive(Clone, Default)]
pub struct World {
    pub nodes: BTreeMap<Node, Option<Attributes>>,
    pub edges: Vec<(Node, Node, f32)>,
    pub has_attributes: bool,
    pub source: MemoryGraph,
    pub ids: BTreeMap<Node, u64>,
}

impl World {
    /// A world of the nodes that `pairs` name.
    pub fn of(pairs: impl IntoIterator<Item = (Node, Node)>) -> Self {
        let mut world = Self::default();
        world.link(pairs, 1.0);
        world
    }

    /// Adds edges, with any ends that are new, or deletes them if `weight` is negative.
    pub fn link(&mut self, pairs: impl IntoIterator<Item = (Node, Node)>, weight: f32) -> Changes {
        let mut changes = Changes::default();
        for (a, b) in pairs {
            for node in [a, b] {
                self.nodes.entry(node).or_insert_with(|| {
                    changes.added.push(node);
                    None
                });
            }
            if weight > 0.0 {
                self.edges.push((a, b, weight));
            } else {
                let at = self.edges.iter().position(|&edge| edge == (a, b, -weight));
                self.edges.swap_remove(at.unwrap());
            }
            changes.edges.push((a, b, weight.into()));
        }
        self.source.apply(&changes);
        changes
    }

    pub fn graph(&self) -> Adjacency {
        let places: HashMap<Node, u32> = self.nodes.keys().copied().zip(0..).collect();
        let pairs = self.edges.iter().map(|(a, b, _)| (places[a], places[b]));
        let mut graph = Graph::from_pairs(places.len() as u32, pairs);
        graph.edges[0].weights = Some(self.edges.iter().map(|edge| edge.2).collect());
        Adjacency::new(&graph)
    }

    pub fn features(&self) -> Option<Features> {
        let mut values = SparseMatrix::new(COLUMNS);
        self.nodes.values().for_each(|row| values.push_row(row.iter().flatten().copied()));
        let present = self.nodes.values().map(Option::is_some).collect();
        self.has_attributes.then_some(Features { values, present })
    }

    pub fn labels(&self) -> Vec<u32> {
        self.ids.values().map(|&id| id as u32).collect()
    }

    /// Finds communities from scratch, and maintains them.
    pub fn fit(&mut self, settings: Settings) -> Maintained {
        let (graph, features) = (self.graph(), self.features());
        let found = modularity::detect(&graph, features.as_ref(), &settings.options(), &Unwatched);
        let ids = found.unwrap().partition.labels.into_iter().map(u64::from);
        self.ids = self.nodes.keys().copied().zip(ids).collect();
        self.rebuild(settings, 0)
    }

    pub fn rebuild(&self, settings: Settings, next_id: u64) -> Maintained {
        let (nodes, communities): (Vec<Node>, Vec<u64>) = self.ids.iter().unzip();
        let (nodes, communities) = (&nodes, &communities);
        let (graph, features) = (&self.graph(), self.features());
        let start = Start { nodes, graph, attributes: features.as_ref(), communities, next_id };
        Maintained::new(settings, &start, &Unwatched).unwrap()
    }

    pub fn follow(&mut self, maintained: &mut Maintained, changes: &Changes) -> Update {
        let update = maintained.update(changes, &self.source, &Unwatched).unwrap();
        for &(node, id) in &update.memberships {
            let former = match id {
                Some(id) => self.ids.insert(node, id),
                None => self.ids.remove(&node),
            };
            assert_ne!(former, id, "only changes are reported");
        }
        update
    }

    pub fn reopen(settings: Settings, old: &mut Maintained, shelf: &Arc<Shelf>) -> Maintained {
        shelf.save(old);
        Maintained::open(settings, shelf.clone()).unwrap()
    }

    /// Makes `count` changes of all kinds, among at most `room` nodes with scattered numbers.
    /// Most edges and attributes follow four hidden groups.
    pub fn stir(&mut self, count: usize, room: u64, generator: &mut Generator) -> Changes {
        let mut changes = Changes::default();
        for _ in 0..count {
            let number = generator.random_range(0..room);
            let node = (number % 4) << 60 | (number * 37);
            let is_present = self.nodes.contains_key(&node);
            match generator.random_range(0..20) {
                _ if changes.removed.contains(&node) => {}
                _ if !is_present => {
                    self.describe(node, generator);
                    changes.added.push(node);
                }
                0 if !changes.added.contains(&node) => {
                    let edges = self.edges.extract_if(.., |edge| edge.0 == node || edge.1 == node);
                    changes.edges.extend(edges.map(|(a, b, weight)| (a, b, -f64::from(weight))));
                    self.nodes.remove(&node);
                    changes.removed.push(node);
                }
                1 | 2 => {
                    self.describe(node, generator);
                    changes.altered.push(node);
                }
                3..8 if !self.edges.is_empty() => {
                    let at = generator.random_range(0..self.edges.len());
                    let (a, b, weight) = self.edges.swap_remove(at);
                    changes.edges.push((a, b, -f64::from(weight)));
                }
                kind => {
                    let fits = |other: &Node| kind < 11 || other >> 60 == node >> 60;
                    let others: Vec<Node> = self.nodes.keys().copied().filter(fits).collect();
                    let other = *others.choose(generator).unwrap();
                    let weight = generator.random_range(0..6) as f32 / 4.0;
                    self.edges.push((node, other, weight));
                    changes.edges.push((node, other, weight.into()));
                }
            }
        }
        self.source.apply(&changes);
        changes
    }

    fn describe(&mut self, node: Node, generator: &mut Generator) {
        let noise = (generator.random_range(4..COLUMNS as u32), generator.random());
        let row = generator.random_bool(0.9).then(|| vec![((node >> 60) as u32, 1.0), noise]);
        self.source.set_attributes(node, row.clone());
        self.nodes.insert(node, row);
    }
}
