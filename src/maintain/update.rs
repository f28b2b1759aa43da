//! What a maintainer is given, and what it gives back.

use std::path::Path;

use ballroom_engines::identity::Event;
use ballroom_storage::{Array, NodeId, ResultInfo, Transaction, Value};
use foldhash::HashMap;

use super::{Changes, View};
use crate::context::Context;
use crate::error::Result;
use crate::options::Options;

/// Once one row of a table in this many changes, writing the whole column is cheaper.
const BULK_SHARE: usize = 8;
const FEWEST_FOR_BULK: usize = 20_000;

/// One commit as one maintained result sees it. What it writes takes effect once it has finished.
pub(crate) struct Update<'a> {
    /// The result's name.
    pub name: &'a str,
    pub changes: &'a Changes,
    /// The subgraph that the result is right for.
    pub before: &'a View<'a>,
    /// The subgraph as this commit leaves it, with the results that this one depends on.
    pub now: &'a View<'a>,
    pub context: &'a Context<'a>,
    /// Empty, as no statement spells them out.
    pub options: &'a Options,
    /// As in [`super::Maintainer::committed`].
    pub folder: Option<&'a Path>,
    /// The number of edges in the subgraph now.
    pub edge_count: u64,
    /// How many nodes have a value that `refresh` would improve.
    pub stale: u64,
    /// The least community id that has never been used.
    pub next_id: u64,
    /// What became of communities.
    pub events: Vec<Event>,
    /// As in [`super::Origin`].
    pub(super) departed: Option<&'a HashMap<NodeId, Value>>,
    pub(super) writes: Writes,
}

#[derive(Default)]
pub(super) struct Writes {
    values: Vec<(NodeId, Value)>,
    /// Each with whether it is appended.
    blobs: Vec<(&'static str, Vec<u8>, bool)>,
}

impl Update<'_> {
    /// A node's value before this commit.
    pub fn value(&self, node: NodeId) -> Result<Value> {
        if let Some(value) = self.departed.and_then(|departed| departed.get(&node)) {
            return Ok(value.clone());
        }
        let is_live = self.now.is_live(node);
        let snapshot = if is_live { self.now.snapshot } else { self.before.snapshot };
        Ok(snapshot.node_property(node, self.name)?)
    }

    /// Gives a node of the subgraph a value, or null. A node that has left loses its own anyway.
    pub fn set(&mut self, node: NodeId, value: Value) {
        self.writes.values.push((node, value));
    }

    /// A blob of the result as it was before this commit.
    pub fn blob(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.now.snapshot.result_blob(self.name, name)?)
    }

    pub fn set_blob(&mut self, name: &'static str, bytes: Vec<u8>) {
        self.writes.blobs.push((name, bytes, false));
    }

    pub fn append_blob(&mut self, name: &'static str, bytes: Vec<u8>) {
        self.writes.blobs.push((name, bytes, true));
    }
}

impl Writes {
    /// Writes it all, and gives the nodes whose value is new, in order. The nodes that `left` have
    /// none any more.
    pub fn apply(
        mut self,
        transaction: &mut Transaction,
        result: &ResultInfo,
        left: &[NodeId],
    ) -> Result<Vec<(NodeId, Value)>> {
        for (name, bytes, appends) in &self.blobs {
            match appends {
                true => transaction.append_result_blob(&result.name, name, bytes)?,
                false => transaction.set_result_blob(&result.name, name, bytes)?,
            }
        }
        self.values.extend(left.iter().map(|&node| (node, Value::Null)));
        // Of several values for one node, the last counts.
        self.values.reverse();
        self.values.sort_by_key(|(node, _)| *node);
        self.values.dedup_by_key(|(node, _)| *node);

        let mut changed = Vec::new();
        for values in self.values.chunk_by(|a, b| a.0.table == b.0.table) {
            let table = values[0].0.table;
            let Ok(nodes) = transaction.current().nodes(table) else { continue };
            let Some(column) = nodes.column(result.column) else { continue };
            let rows: Vec<u32> = values.iter().map(|(node, _)| node.row).collect();
            let (old, first) = (column.gather(&rows)?, changed.len());
            let is_new =
                |(node, new): &(NodeId, Value), old| !nodes.is_live(node.row) || *new != old;
            let pairs = values.iter().zip(old.iter());
            changed.extend(pairs.filter_map(|(new, old)| is_new(new, old).then(|| new.clone())));
            let live = changed[first..].iter().filter(|(node, _)| nodes.is_live(node.row));
            let live: Vec<_> = live.cloned().collect();
            if live.len() < FEWEST_FOR_BULK.max(nodes.count() as usize / BULK_SHARE) {
                for (node, value) in live {
                    transaction.set_result_value(&result.name, node, value)?;
                }
                continue;
            }
            let rows: Vec<u32> = nodes.live().iter().collect();
            let mut all: Vec<Value> = column.gather(&rows)?.iter().collect();
            for (node, value) in live {
                all[rows.partition_point(|&row| row < node.row)] = value;
            }
            transaction.set_result_values(&result.name, table, &rows, Array::from_values(all))?;
        }
        Ok(changed)
    }
}
