//! The stored hierarchy: its records, and the lists that tie nodes to parts and communities.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::attributes::Inertia;
use super::table::{Paged, Table, damaged};
use super::{NONE, Node, Pages, Slot};
use crate::Result;

/// Changes with the layout of any record. State of another format is rebuilt.
const FORMAT: u64 = 2;
/// Bounds what it costs to look at a part.
const MOST_NODES_PER_PART: u32 = 128;
/// A node is not looked at again before this share of its degree has changed, however close the
/// decision was. Otherwise every edge at a hub would cost a pass over all of them.
pub(super) const LEAST_NODE_SLACK: f64 = 1.0 / 64.0;
pub(super) const LEAST_PART_SLACK: f64 = 0.1;

pub(super) const NO_NODE: Node = u64::MAX;
/// The id of a community that began in this update.
pub(super) const NO_ID: u64 = u64::MAX;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    format: u64,
    pub next_id: u64,
    pub nodes: u64,
    /// The reviews so far, which names the random stream of the next.
    pub reviews: u64,
    pub total_weight: f64,
    pub attribute_weight: f64,
    /// The number of attribute columns, or 0 if inertia does not count.
    pub columns: u64,
    /// The share of the graph that has changed, and that which the sweep's next step waits for.
    pub sweep_credit: f64,
    pub sweep_step: f64,
    /// The sweep's lap, and the slot that it passed last.
    pub lap: u32,
    pub swept: Slot,
    /// The highest slot and part ever used, and the first of each that is free.
    pub last_slot: Slot,
    last_part: u32,
    free_slot: Slot,
    free_part: u32,
}

/// What every change to a node's edges touches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Load {
    pub degree: f64,
    /// The weight that may change against its community before the node is looked at again.
    pub slack: f32,
    pub part: u32,
}

/// A node's place in its part's list and in its community's spanning tree.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Ties {
    previous: Node,
    next: Node,
    /// A neighbour in the same community and of lower rank, unless the node is a root.
    pub support: Node,
    pub rank: u64,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Part {
    first: Node,
    /// As a node's.
    pub slack: f64,
    pub size: u32,
    pub slot: Slot,
    previous: u32,
    /// The next part of the community, or the next free one.
    next: u32,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Community {
    pub id: u64,
    pub size: u64,
    pub degree: f64,
    /// The weight that has changed at its members since its last review.
    pub wear: f64,
    /// How many times the usual wear it may take, as a power of two.
    pub patience: i16,
    /// The last lap in which the sweep reviewed it.
    pub lap: u16,
    /// Its first part, or the next free slot.
    first: u32,
}

pub(super) struct State {
    pub header: Header,
    header_before: Header,
    headers: Table<Header>,
    /// Each node's slot. They are read for every neighbour, so they lie close together.
    pub labels: Table<Slot>,
    pub loads: Table<Load>,
    pub ties: Table<Ties>,
    pub parts: Table<Part>,
    pub communities: Table<Community>,
    pub inertia: Inertia,
}

impl State {
    pub fn new(store: Option<Arc<dyn Pages>>) -> Self {
        let header = Header { format: FORMAT, ..Header::default() };
        Self {
            header,
            header_before: header,
            headers: Table::new(0, &store),
            labels: Table::new(1, &store),
            loads: Table::new(2, &store),
            ties: Table::new(3, &store),
            parts: Table::new(4, &store),
            communities: Table::new(5, &store),
            inertia: Inertia::new(Table::new(6, &store), Table::new(7, &store)),
        }
    }

    pub fn open(store: Arc<dyn Pages>) -> Result<Self> {
        let mut state = Self::new(Some(store));
        state.header = state.headers.get(0_u64)?;
        state.begin();
        if state.header.format == FORMAT { Ok(state) } else { Err(damaged()) }
    }

    fn tables(&mut self) -> [&mut dyn Paged; 7] {
        let Self { headers, labels, loads, ties, parts, communities, inertia, .. } = self;
        [headers, labels, loads, ties, parts, communities, inertia]
    }

    pub fn begin(&mut self) {
        self.header_before = self.header;
        self.tables().into_iter().for_each(Paged::begin);
    }

    /// Puts into the tables what an update kept beside them.
    pub fn finish(&mut self) -> Result<()> {
        *self.headers.edit(0_u64)? = self.header;
        self.inertia.write_back()
    }

    pub fn undo(&mut self) {
        self.header = self.header_before;
        self.tables().into_iter().for_each(Paged::undo);
    }

    pub fn take_dirty(&mut self) -> Vec<(u64, Option<Vec<u8>>)> {
        let mut pages = Vec::new();
        self.tables().into_iter().for_each(|table| table.take_dirty(&mut pages));
        pages.sort_unstable_by_key(|page| page.0);
        pages
    }

    pub fn dirty_count(&self) -> usize {
        self.headers.dirty_count()
            + self.labels.dirty_count()
            + self.loads.dirty_count()
            + self.ties.dirty_count()
            + self.parts.dirty_count()
            + self.communities.dirty_count()
            + self.inertia.dirty_count()
    }

    pub fn id(&mut self, slot: Slot) -> Result<Option<u64>> {
        Ok(if slot == NONE { None } else { Some(self.communities.get(slot)?.id) })
    }

    /// A community with no members yet.
    pub fn open_community(&mut self) -> Result<Slot> {
        let mut slot = self.header.free_slot;
        if slot == NONE {
            self.header.last_slot += 1;
            slot = self.header.last_slot;
        }
        let fresh = Community { id: NO_ID, ..Community::default() };
        self.header.free_slot = std::mem::replace(self.communities.edit(slot)?, fresh).first;
        Ok(slot)
    }

    /// Frees the slot of a community that has no members left.
    pub fn close_community(&mut self, slot: Slot) -> Result<()> {
        let first = std::mem::replace(&mut self.header.free_slot, slot);
        *self.communities.edit(slot)? = Community { first, ..Community::default() };
        self.inertia.forget(slot)
    }

    fn open_part(&mut self, slot: Slot) -> Result<u32> {
        let mut part = self.header.free_part;
        if part == NONE {
            self.header.last_part += 1;
            part = self.header.last_part;
        }
        let next = std::mem::replace(&mut self.communities.edit(slot)?.first, part);
        if next != NONE {
            self.parts.edit(next)?.previous = part;
        }
        let fresh = Part { first: NO_NODE, slot, next, ..Part::default() };
        self.header.free_part = std::mem::replace(self.parts.edit(part)?, fresh).next;
        Ok(part)
    }

    fn close_part(&mut self, part: u32) -> Result<()> {
        let next = std::mem::replace(&mut self.header.free_part, part);
        let free = Part { next, ..Part::default() };
        let Part { slot, previous, next, .. } = std::mem::replace(self.parts.edit(part)?, free);
        match previous {
            NONE => self.communities.edit(slot)?.first = next,
            _ => self.parts.edit(previous)?.next = next,
        }
        if next != NONE {
            self.parts.edit(next)?.previous = previous;
        }
        Ok(())
    }

    /// Puts a node that is in no part into `part` of `slot`, or into a new one if that is
    /// [`NONE`] or full. Returns the part.
    pub fn enlist(&mut self, node: Node, slot: Slot, mut part: u32) -> Result<u32> {
        if part == NONE || self.parts.get(part)?.size == MOST_NODES_PER_PART {
            part = self.open_part(slot)?;
        }
        let record = self.parts.edit(part)?;
        record.size += 1;
        let next = std::mem::replace(&mut record.first, node);
        if next != NO_NODE {
            self.ties.edit(next)?.previous = node;
        }
        let ties = self.ties.edit(node)?;
        (ties.previous, ties.next) = (NO_NODE, next);
        self.loads.edit(node)?.part = part;
        Ok(part)
    }

    /// Takes a node out of its part.
    pub fn delist(&mut self, node: Node) -> Result<()> {
        let part = self.loads.get(node)?.part;
        let Ties { previous, next, .. } = self.ties.get(node)?;
        if next != NO_NODE {
            self.ties.edit(next)?.previous = previous;
        }
        let record = self.parts.edit(part)?;
        record.size = record.size.checked_sub(1).ok_or_else(damaged)?;
        if previous != NO_NODE {
            self.ties.edit(previous)?.next = next;
        } else if record.size > 0 {
            record.first = next;
        } else {
            self.close_part(part)?;
        }
        Ok(())
    }

    /// Appends the nodes of a part.
    pub fn list_part(&mut self, part: u32, nodes: &mut Vec<Node>) -> Result<()> {
        let Part { first: mut node, size, .. } = self.parts.get(part)?;
        for _ in 0..size {
            nodes.push(node);
            node = self.ties.get(node)?.next;
        }
        Ok(())
    }

    /// The nodes of a community, part after part.
    pub fn members(&mut self, slot: Slot) -> Result<Vec<Node>> {
        let Community { first: mut part, size, .. } = self.communities.get(slot)?;
        let mut nodes = Vec::new();
        while (nodes.len() as u64) < size {
            let record = self.parts.get(part)?;
            if record.size == 0 {
                return Err(damaged());
            }
            self.list_part(part, &mut nodes)?;
            part = record.next;
        }
        Ok(nodes)
    }
}
