//! Verifying a snapshot: its checksums, and each index against the rows that it indexes.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use super::order_index::Search;
use super::{Direction, Edges, Nodes, Records, Snapshot, State};
use crate::error::{Error, Result};

impl Snapshot {
    /// Verifies every checksum and index.
    pub fn check(&self) -> Result<()> {
        let mut segments = BTreeMap::new();
        State::clone(&self.0).visit(&mut |_, stored| {
            let pieces = stored.pieces().into_iter();
            segments.extend(pieces.map(|piece| (Arc::as_ptr(&piece.segment), piece.segment)));
            Ok(())
        })?;
        segments.values().try_for_each(|segment| segment.verify_all())?;
        self.0.nodes.iter().flatten().try_for_each(|nodes| check_nodes(nodes))?;
        self.0.edges.iter().flatten().try_for_each(|edges| check_edges(self, edges))
    }
}

fn require(holds: bool, records: &Records, detail: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::corrupt(Path::new(&*records.schema().name), detail)) }
}

fn check_indexes(records: &Records) -> Result<()> {
    let any = Search { low: Bound::Unbounded, high: Bound::Unbounded, ends_after: None };
    for index in &records.indexes {
        let rows = index.find(records, &any)? | index.find(records, &Search::NULLS)?;
        let agrees = rows == records.live() && index.agrees_with(records)?;
        require(agrees, records, "an index disagrees with its column")?;
    }
    Ok(())
}

fn check_nodes(nodes: &Nodes) -> Result<()> {
    if let Some(key) = nodes.schema().key {
        let rows = nodes.live_from(0);
        let found = nodes.find_all(&nodes.known_column(key).gather(&rows)?)?;
        require(found == rows, nodes, "the key index disagrees with the keys")?;
    }
    check_indexes(nodes)
}

fn check_edges(snapshot: &Snapshot, edges: &Edges) -> Result<()> {
    for (direction, table) in [(Direction::Out, edges.set().from), (Direction::In, edges.set().to)]
    {
        let (mut neighbours, mut rows, mut listed) = (Vec::new(), Vec::new(), 0);
        for node in snapshot.nodes(table)?.live() {
            edges.incident(node, direction, &mut neighbours, &mut rows)?;
            require(neighbours.is_sorted(), edges, "an adjacency list is out of order")?;
            listed += rows.len();
            for (other, row) in neighbours.drain(..).zip(rows.drain(..)) {
                let ends = if direction == Direction::Out { (node, other) } else { (other, node) };
                require(edges.ends(row)? == ends, edges, "an edge is listed at the wrong node")?;
            }
        }
        require(listed == edges.count() as usize, edges, "an edge is listed at no live node")?;
    }
    check_indexes(edges)
}
