//! One update: booking the changes, and the steps that follow from them.

use std::cell::Cell;
use std::collections::{BTreeSet, VecDeque};
use std::hash::Hash;

use bytemuck::Zeroable;
use foldhash::{HashMap, HashSet};

use super::attributes::EVERYBODY;
use super::state::{LEAST_PART_SLACK, Load, NO_NODE, State, Ties};
use super::{Changes, Method, NONE, Node, Settings, Slot, Source, Update};
use crate::{Error, Monitor, Result};

/// A batch that changes this share of the graph would have every community reviewed anyway.
const LARGE_BATCH: f64 = 0.1;

/// How many edges have their records loaded ahead of their use.
const EDGES_PER_STEP: usize = 256;
/// Asking the monitor takes about as long as reading a short row.
const EDGES_PER_CHECK: usize = 1024;

/// How much of the objective stable ids are worth.
#[derive(Clone, Copy)]
pub(super) struct Thrift {
    /// What changing one node's id must gain, as a share of the mean degree.
    pub price: f64,
    /// The most that a review forgoes to keep ids, as a share of the weight that it covers.
    pub tolerance: f64,
    /// Whether a fresh search is also crossed with the present communities.
    pub crosses: bool,
}

const USUAL_THRIFT: Thrift = Thrift { price: 0.009, tolerance: 0.006, crosses: true };
/// Nothing has drifted just after starting again, which leaves more to spend on ids.
const THRIFT_STARTING_AGAIN: Thrift = Thrift { price: 0.012, tolerance: 0.007, crosses: false };

/// What waits to be looked at, each thing once, in order of arrival.
#[derive(Default)]
pub(super) struct Queue<T> {
    order: VecDeque<T>,
    waiting: HashSet<T>,
}

impl<T: Copy + Eq + Hash> Queue<T> {
    pub fn push(&mut self, item: T) {
        if self.waiting.insert(item) {
            self.order.push_back(item);
        }
    }

    pub fn pop(&mut self) -> Option<T> {
        self.order.pop_front().inspect(|item| _ = self.waiting.remove(item))
    }
}

pub(super) struct Batch<'a> {
    pub state: &'a mut State,
    pub settings: &'a Settings,
    pub source: &'a dyn Source,
    pub monitor: &'a dyn Monitor,
    until_check: Cell<usize>,
    pub thrift: Thrift,
    /// The former slot of each node that came, went or moved.
    pub origins: HashMap<Node, Slot>,
    /// The communities that gained or lost a node.
    pub touched: BTreeSet<Slot>,
    pub due_nodes: Queue<Node>,
    pub due_parts: Queue<u32>,
    pub due_communities: Queue<Slot>,
    /// The nodes that have no place in their community's tree, since they moved.
    pub loose: Vec<Node>,
    /// The nodes whose edge to their support lost weight.
    pub shaken: Vec<Node>,
    /// Far more than settling takes. It only keeps rounding error from cycling for ever.
    pub moves_left: u64,
}

impl<'a> Batch<'a> {
    pub fn new(
        state: &'a mut State,
        settings: &'a Settings,
        source: &'a dyn Source,
        monitor: &'a dyn Monitor,
    ) -> Self {
        Self {
            state,
            settings,
            source,
            monitor,
            until_check: Cell::new(0),
            thrift: USUAL_THRIFT,
            origins: HashMap::default(),
            touched: BTreeSet::new(),
            due_nodes: Queue::default(),
            due_parts: Queue::default(),
            due_communities: Queue::default(),
            loose: Vec::new(),
            shaken: Vec::new(),
            moves_left: 0,
        }
    }

    pub fn run(mut self, changes: &Changes) -> Result<Update> {
        let share = self.weigh(changes)?;
        let starts_again = share >= LARGE_BATCH && self.settings.method != Method::Paper;
        changes.added.iter().try_for_each(|&node| self.add(node))?;
        self.state.header.nodes += changes.added.len() as u64;
        self.moves_left = 100 * self.state.header.nodes;
        for edges in changes.edges.chunks(EDGES_PER_STEP) {
            self.warm(edges)?;
            for &(first, second, change) in edges.iter().filter(|edge| edge.2 != 0.0) {
                if change < 0.0 {
                    self.shake(first, second)?;
                }
                if !starts_again {
                    self.book_edge(first, second, change)?;
                }
            }
        }
        changes.removed.iter().try_for_each(|&node| self.remove(node))?;
        if self.state.has_attributes() {
            BTreeSet::from_iter(&changes.altered).iter().try_for_each(|&&node| self.alter(node))?;
        }

        if self.settings.method == Method::Paper {
            self.follow_links(changes)?;
        } else if starts_again {
            self.thrift = THRIFT_STARTING_AGAIN;
            self.review_all()?;
            self.mend()?;
        } else {
            self.settle()?;
            self.sweep(share)?;
            self.review_worn(changes)?;
        }
        let update = self.name()?;
        self.state.finish()?;
        Ok(update)
    }

    /// Books the change in the total weight, and returns the share of the graph that changes.
    fn weigh(&mut self, changes: &Changes) -> Result<f64> {
        let has_attributes = self.state.has_attributes();
        let header = &mut self.state.header;
        let (mut net, mut changed) = (0.0, 0.0);
        for &(_, _, change) in &changes.edges {
            (net, changed) = (net + change, changed + change.abs());
        }
        let (before, after) = (header.total_weight, header.total_weight + net);
        crate::modularity::validate_weight(after)?;
        header.total_weight = after.max(0.0);
        let of_edges = if changed > 0.0 { changed / before.max(after).max(changed) } else { 0.0 };
        if !has_attributes {
            return Ok(of_edges);
        }
        let nodes = changes.added.len() + changes.removed.len() + changes.altered.len();
        Ok(of_edges.max(nodes as f64 / header.nodes.max(1) as f64))
    }

    /// Reads the records at some edges in short loops, whose waits for memory overlap.
    fn warm(&mut self, edges: &[(Node, Node, f64)]) -> Result<()> {
        let mut parts = Vec::with_capacity(2 * edges.len());
        for node in edges.iter().flat_map(|edge| [edge.0, edge.1]) {
            std::hint::black_box(self.state.labels.get(node)?);
            parts.push(self.state.loads.get(node)?.part);
        }
        parts.into_iter().try_for_each(|part| {
            self.state.parts.get(part).map(|it| _ = std::hint::black_box(it.slack))
        })
    }

    /// The slot of a node that must exist.
    #[inline]
    pub fn slot_of(&mut self, node: Node) -> Result<Slot> {
        match self.state.labels.get(node)? {
            NONE => Err(Error::Input(format!("node {node} is unknown to the communities"))),
            slot => Ok(slot),
        }
    }

    fn add(&mut self, node: Node) -> Result<()> {
        if node == NO_NODE || self.state.labels.get(node)? != NONE {
            return Err(Error::Input(format!("node {node} cannot be added to the communities")));
        }
        let slot = self.state.open_community()?;
        self.relabel(node, slot)?;
        self.state.enlist(node, slot, NONE)?;
        if let Some(row) = self.state.attributes(self.source, node)? {
            self.state.inertia.add(EVERYBODY, &row, 1.0)?;
        }
        Ok(())
    }

    fn remove(&mut self, node: Node) -> Result<()> {
        let slot = self.slot_of(node)?;
        if self.state.has_attributes() {
            let is_new = self.origins.contains_key(&node);
            let read = if is_new { Source::attributes } else { Source::former_attributes };
            if let Some(row) = read(self.source, node)? {
                self.state.inertia.add(slot, &row, -1.0)?;
                self.state.inertia.add(EVERYBODY, &row, -1.0)?;
            }
        }
        self.state.delist(node)?;
        self.relabel(node, NONE)?;
        *self.state.loads.edit(node)? = Load::zeroed();
        *self.state.ties.edit(node)? = Ties::zeroed();
        self.state.header.nodes -= 1;
        Ok(())
    }

    fn alter(&mut self, node: Node) -> Result<()> {
        if self.origins.contains_key(&node) {
            return Ok(());
        }
        let slot = self.slot_of(node)?;
        let former = self.source.former_attributes(node)?;
        for (row, sign) in [(former, -1.0), (self.state.attributes(self.source, node)?, 1.0)] {
            let Some(row) = row else { continue };
            self.state.inertia.add(slot, &row, sign)?;
            self.state.inertia.add(EVERYBODY, &row, sign)?;
        }
        let Load { degree, part, .. } = self.state.loads.get(node)?;
        self.due_nodes.push(node);
        self.wear_part(part, degree)?;
        self.wear_community(slot, degree, 0.0)
    }

    fn book_edge(&mut self, first: Node, second: Node, change: f64) -> Result<()> {
        let slots = [self.slot_of(first)?, self.slot_of(second)?];
        let is_adverse = first == second || (slots[0] == slots[1]) == (change < 0.0);
        for (node, slot) in [first, second].into_iter().zip(slots) {
            let load = self.state.loads.edit(node)?;
            load.degree += change;
            let part = load.part;
            if is_adverse {
                load.slack -= change.abs() as f32;
                if load.slack < 0.0 {
                    self.due_nodes.push(node);
                }
            }
            self.wear_part(part, change.abs())?;
            self.wear_community(slot, change.abs(), change)?;
        }
        Ok(())
    }

    pub fn wear_node(&mut self, node: Node, weight: f32) -> Result<()> {
        let load = self.state.loads.edit(node)?;
        load.slack -= weight;
        if load.slack < 0.0 {
            self.due_nodes.push(node);
        }
        Ok(())
    }

    pub fn wear_part(&mut self, part: u32, weight: f64) -> Result<()> {
        if self.settings.method == Method::Leiden {
            let record = self.state.parts.edit(part)?;
            record.slack -= weight;
            if record.slack < 0.0 {
                self.due_parts.push(part);
            }
        }
        Ok(())
    }

    /// Also adds `growth` to the community's degree.
    pub fn wear_community(&mut self, slot: Slot, weight: f64, growth: f64) -> Result<()> {
        let community = self.state.communities.edit(slot)?;
        community.degree += growth;
        community.wear += weight;
        if community.urgency(self.state.header.total_weight) >= 1.0 {
            self.due_communities.push(slot);
        }
        Ok(())
    }

    /// Counts a node out of its community and into `target`, either of which may be [`NONE`].
    fn relabel(&mut self, node: Node, target: Slot) -> Result<()> {
        let former = std::mem::replace(self.state.labels.edit(node)?, target);
        self.origins.entry(node).or_insert(former);
        self.loose.push(node);
        let degree = self.state.loads.get(node)?.degree;
        for (slot, sign) in [(former, -1), (target, 1)] {
            if slot != NONE {
                let community = self.state.communities.edit(slot)?;
                community.size = community.size.saturating_add_signed(sign);
                community.degree += sign as f64 * degree;
                self.touched.insert(slot);
                self.state.inertia.outdate(slot);
            }
        }
        Ok(())
    }

    /// Moves a node into `part` of `target`, or a new one, and returns the part.
    pub fn relocate(&mut self, node: Node, target: Slot, part: u32) -> Result<u32> {
        let former = self.slot_of(node)?;
        self.state.delist(node)?;
        if former != target {
            self.relabel(node, target)?;
            if let Some(row) = self.state.attributes(self.source, node)? {
                self.state.inertia.add(former, &row, -1.0)?;
                self.state.inertia.add(target, &row, 1.0)?;
            }
        }
        self.state.enlist(node, target, part)
    }

    /// Moves nodes into `target`, where they form a new part, or several if they are many.
    pub fn regroup(&mut self, nodes: &[Node], target: Slot) -> Result<()> {
        let mut part = NONE;
        for &node in nodes {
            part = self.relocate(node, target, part)?;
            let degree = self.state.loads.get(node)?.degree;
            self.state.parts.edit(part)?.slack += LEAST_PART_SLACK * degree;
        }
        Ok(())
    }

    /// Counts so many edges as read, and asks the monitor now and then.
    pub fn heed_monitor(&self, edges: usize) -> Result<()> {
        let left = self.until_check.get().checked_sub(edges);
        self.until_check.set(left.unwrap_or(EDGES_PER_CHECK));
        if left.is_none() { self.monitor.check() } else { Ok(()) }
    }

    /// Replaces `row` by a node's edges of positive weight, less its loops, in an order that does
    /// not depend on the source's. Returns the weight of the loops.
    pub fn read_row(&self, node: Node, row: &mut Vec<(Node, f32)>) -> Result<f64> {
        row.clear();
        self.source.neighbours(node, row)?;
        self.heed_monitor(1 + row.len())?;
        row.sort_unstable_by_key(|&(other, weight)| (other, weight.to_bits()));
        let mut loops = 0.0;
        row.retain(|&(other, weight)| {
            if other == node {
                loops += f64::from(weight);
            }
            other != node && weight > 0.0
        });
        Ok(loops)
    }
}
