//! Keeping communities current while the graph changes, at a cost that follows the change.
//!
//! The stored hierarchy has three levels: nodes, *parts* of a few dozen nodes that belong
//! together, and communities. Each keeps account of how much its edges have changed since it was
//! last looked at, and is looked at again once that could matter:
//!
//! 1. A node or a part moves to a better community when its lead over the next best is used up.
//! 2. A community that has changed by a few percent is *reviewed*: the static search runs on its
//!    members, with each community around them as one node. That splits, merges and regroups.
//! 3. A slow sweep reviews every community together with its neighbours, which repairs drift.
//! 4. A batch that changes a tenth of the graph starts again, and reviews all of them at once.
//!
//! Looking costs the edges of what is looked at, and waits for a share of those to change. So
//! the mean cost of a change does not grow with the graph, and the longest pause is the review of
//! the largest community. The edges between parts are added up when needed and never stored: they
//! would be nearly as many as the graph's own, and every change would have to rewrite some.
//!
//! A spanning forest shows at once whether a deletion or a move has cut a community in two.
//! Changing a node's id has a small price, so ids do not flicker between equally good partitions.
//!
//! ```
//! use ballroom_engines::dynamic::{Changes, Maintained, MemoryGraph, Settings, Start};
//! use ballroom_engines::{Adjacency, Graph, Unwatched};
//!
//! let graph = Adjacency::new(&Graph::from_pairs(4, [(0, 1), (2, 3)]));
//! let (nodes, communities) = (&[0, 1, 2, 3], &[0, 0, 1, 1]);
//! let start = Start { nodes, graph: &graph, attributes: None, communities, next_id: 2 };
//! let mut maintained = Maintained::new(Settings::default(), &start, &Unwatched)?;
//!
//! let changes = Changes { added: vec![9], edges: vec![(9, 3, 1.0)], ..Changes::default() };
//! let mut source = MemoryGraph::new(&graph, None);
//! source.apply(&changes);
//! assert_eq!(maintained.update(&changes, &source, &Unwatched)?.memberships, [(9, Some(1))]);
//! # Ok::<(), ballroom_engines::Error>(())
//! ```

mod attributes;
mod batch;
mod forest;
mod install;
mod memory;
mod moves;
mod naming;
mod paper;
mod region;
mod review;
mod schedule;
mod state;
mod sums;
mod table;

use std::sync::Arc;

pub use memory::MemoryGraph;

use crate::features::Features;
use crate::identity::Event;
use crate::{Adjacency, Monitor, Result, modularity};
use batch::Batch;
use state::State;

/// A node's number, which never changes. Any but `u64::MAX` serves, and runs of consecutive
/// numbers take the least room.
pub type Node = u64;

/// A community's place in its table, which unlike its id is reused.
type Slot = u32;
/// In place of a slot or a part.
const NONE: u32 = 0;

/// The columns in which a node's attributes are not zero, ascending, and their values.
pub type Attributes = Vec<(u32, f32)>;

/// How communities follow the graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Nodes and parts move, and reviews refine. Every community stays connected.
    #[default]
    Leiden,
    /// Nodes move, and reviews run I-Louvain afresh.
    Louvain,
    /// Dynamic I-Louvain as published: only new links move nodes, and nothing repairs drift.
    Paper,
}

/// What is maximised, and how.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How communities follow the graph.
    pub method: Method,
    /// Higher values give more and smaller communities.
    pub resolution: f64,
    /// What inertia counts for beside modularity. `None` derives it from the attributes.
    pub attribute_weight: Option<f64>,
    /// Decides the order in which reviews visit nodes.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { method: Method::Leiden, resolution: 1.0, attribute_weight: None, seed: 0 }
    }
}

impl Settings {
    /// The options of the static search for the same kind of communities.
    pub fn options(&self) -> modularity::Options<'static> {
        let &Self { method, resolution, attribute_weight, seed } = self;
        let refine = method == Method::Leiden;
        modularity::Options { refine, resolution, attribute_weight, seed, start: None }
    }
}

/// The graph as it is after a batch of changes.
pub trait Source {
    /// Appends the far end and the weight of each edge at `node`, whatever its direction, in any
    /// order. Parallel edges may come apart or summed. A loop comes once.
    fn neighbours(&self, node: Node, edges: &mut Vec<(Node, f32)>) -> Result<()>;

    /// A node's attributes, if it has any.
    fn attributes(&self, _node: Node) -> Result<Option<Attributes>> {
        Ok(None)
    }

    /// The attributes that a removed or altered node had before the batch.
    fn former_attributes(&self, _node: Node) -> Result<Option<Attributes>> {
        Ok(None)
    }
}

/// Where the pages from [`Maintained::take_dirty`] were put.
pub trait Pages: Send + Sync {
    /// The page with this key, if there is one. A damaged page must be an error.
    fn read(&self, key: u64) -> Result<Option<Vec<u8>>>;
}

/// What one commit did to the graph.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    /// The weight that pairs gained or lost, including the edges of added and removed nodes.
    pub edges: Vec<(Node, Node, f64)>,
    /// The nodes that are new, and so were not there before.
    pub added: Vec<Node>,
    /// The nodes that are gone.
    pub removed: Vec<Node>,
    /// The nodes whose attributes changed.
    pub altered: Vec<Node>,
}

/// What a batch of changes did to the communities.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Update {
    /// Each node whose community's id changed, ascending, with `None` if it was removed.
    pub memberships: Vec<(Node, Option<u64>)>,
    /// The communities that began or ended.
    pub events: Vec<Event>,
}

/// A graph and its communities, to be maintained from here on.
#[derive(Clone, Copy, Debug)]
pub struct Start<'a> {
    /// The number of each of the graph's nodes.
    pub nodes: &'a [Node],
    /// The edges.
    pub graph: &'a Adjacency,
    /// The attributes, if inertia counts.
    pub attributes: Option<&'a Features>,
    /// The id of each node's community.
    pub communities: &'a [u64],
    /// The lowest id above all that were ever used.
    pub next_id: u64,
}

/// Communities, and the working state that keeps them current.
pub struct Maintained {
    settings: Settings,
    state: State,
}

impl Maintained {
    /// Builds the working state around communities, which stay as they are. All pages are dirty.
    pub fn new(settings: Settings, start: &Start, monitor: &dyn Monitor) -> Result<Self> {
        Ok(Self { settings, state: install::install(&settings, start, monitor)? })
    }

    /// Resumes from stored pages, each of which is read when first needed.
    pub fn open(settings: Settings, pages: Arc<dyn Pages>) -> Result<Self> {
        Ok(Self { settings, state: State::open(pages)? })
    }

    /// Follows a batch of changes. If that fails, nothing has changed.
    pub fn update(
        &mut self,
        changes: &Changes,
        source: &dyn Source,
        monitor: &dyn Monitor,
    ) -> Result<Update> {
        self.state.begin();
        let batch = Batch::new(&mut self.state, &self.settings, source, monitor);
        batch.run(changes).inspect_err(|_| self.undo())
    }

    /// Takes back the last update.
    pub fn undo(&mut self) {
        self.state.undo();
    }

    /// The pages that changed since the last call, of at most 4,000 bytes each, by key. `None`
    /// stands for a page to delete. Those of the last call must be stored by now: the ones to
    /// delete leave memory.
    pub fn take_dirty(&mut self) -> Vec<(u64, Option<Vec<u8>>)> {
        self.state.take_dirty()
    }

    /// How many pages [`take_dirty`](Self::take_dirty) would give.
    pub fn dirty_count(&self) -> usize {
        self.state.dirty_count()
    }

    /// The id of a node's community, or `None` if there is no such node.
    pub fn community(&mut self, node: Node) -> Result<Option<u64>> {
        let slot = self.state.labels.get(node)?;
        self.state.id(slot)
    }

    /// The id that the next new community will get.
    pub fn next_id(&self) -> u64 {
        self.state.header.next_id
    }

    /// The number of nodes.
    pub fn node_count(&self) -> u64 {
        self.state.header.nodes
    }
}
