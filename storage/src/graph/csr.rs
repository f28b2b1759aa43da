//! A run of edges: their ends by row, and a compressed sparse row (CSR) list in each direction.
//!
//! Edges whose rows are in order of source and target, as a bulk append makes them, need no
//! outgoing list of their own: the targets by row are that list, and a position in it is a row.

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};

use super::{join, sorted};
use crate::error::Result;
use crate::format::{Packed, Piece, RowMap, Run, RunWriter, partition_point};

/// Offsets are kept for a whole range of nodes if one in this many has an edge.
const DENSE_SHARE: usize = 16;

/// Which way to follow edges from a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From source to target.
    Out,
    /// From target to source.
    In,
}

#[derive(Clone, Archive, Serialize, Deserialize)]
pub(crate) struct EdgeRun {
    pub(super) rows: RowMap,
    /// A gap in the rows, left by a deleted edge, repeats the ends before it.
    pub(super) sources: Packed,
    pub(super) targets: Packed,
    lists: [Csr; 2],
}

#[derive(Clone, Archive, Serialize, Deserialize)]
struct Csr {
    nodes: RowMap,
    offsets: Packed,
    neighbours: Packed,
    /// Each entry's row, unless that is the run's first row plus its position.
    edges: Option<Packed>,
}

/// An edge in a node's list. Entries order by node, neighbour and edge.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub(crate) struct Entry {
    /// The node and then the neighbour, so that one comparison covers both.
    ends: u64,
    edge: u32,
}

impl Entry {
    pub fn new(node: u32, neighbour: u32, edge: u32) -> Self {
        Self { ends: u64::from(node) << 32 | u64::from(neighbour), edge }
    }

    pub fn node(&self) -> u32 {
        (self.ends >> 32) as u32
    }

    pub fn neighbour(&self) -> u32 {
        self.ends as u32
    }

    pub fn edge(&self) -> u32 {
        self.edge
    }

    /// For [`sorted`].
    pub fn rank(&self) -> i64 {
        (self.ends >> 1) as i64
    }
}

impl Csr {
    fn write(writer: &mut RunWriter, entries: &[Entry]) -> Self {
        let (nodes, offsets) = write_offsets(writer, entries, Entry::node);
        let neighbours = Packed::write(writer, entries, |entry| entry.neighbour().into());
        let edges = Some(Packed::write(writer, entries, |entry| entry.edge().into()));
        Self { nodes, offsets, neighbours, edges }
    }
}

fn write_offsets<T>(
    writer: &mut RunWriter,
    entries: &[T],
    node: impl Fn(&T) -> u32,
) -> (RowMap, Packed) {
    let (mut nodes, mut offsets) = (Vec::new(), vec![0u32]);
    for list in entries.chunk_by(|a, b| node(a) == node(b)) {
        nodes.push(node(&list[0]));
        offsets.push(offsets[offsets.len() - 1] + list.len() as u32);
    }
    let span = RowMap::span(&nodes);
    if span.len() > DENSE_SHARE * nodes.len() {
        return (RowMap::write(writer, &nodes), Packed::write(writer, &offsets, i64::from));
    }
    let mut dense = Vec::with_capacity(span.len() + 1);
    for (&node, &offset) in nodes.iter().zip(&offsets) {
        dense.resize((node - span.start) as usize + 1, offset);
    }
    dense.push(entries.len() as u32);
    (RowMap::whole(span), Packed::write(writer, &dense, i64::from))
}

impl EdgeRun {
    /// A run of at least one edge. `rows` ascend.
    pub fn build(rows: &[u32], sources: &[u32], targets: &[u32]) -> Run<Self> {
        let list = |nodes: &[u32], neighbours: &[u32]| {
            let entries = nodes.iter().zip(neighbours).zip(rows);
            let entries =
                entries.map(|((&node, &neighbour), &row)| Entry::new(node, neighbour, row));
            sorted(entries, rows.len(), Entry::rank)
        };
        let is_implicit =
            RowMap::span(rows).len() == rows.len() && sources.iter().zip(targets).is_sorted();
        let write_forward = || {
            let mut writer = RunWriter::default();
            let by_row = write_by_row(&mut writer, rows, [sources, targets]);
            let outgoing = if is_implicit {
                let (nodes, offsets) = write_offsets(&mut writer, sources, |&source| source);
                Csr { nodes, offsets, neighbours: by_row.1[1], edges: None }
            } else {
                Csr::write(&mut writer, &list(sources, targets))
            };
            (writer, by_row, outgoing)
        };
        let ((mut writer, (rows, [sources, targets]), outgoing), incoming) =
            join(rows.len(), write_forward, || list(targets, sources));
        let lists = [outgoing, Csr::write(&mut writer, &incoming)];
        writer.finish(Self { rows, sources, targets, lists })
    }

    /// Where a node's entries lie in the list of one direction.
    #[inline(always)]
    pub(super) fn entries(&self, piece: &Piece, node: u32, way: Direction) -> Result<Range<usize>> {
        let list = &self.lists[way as usize];
        match list.nodes.position(piece, node)? {
            Some(position) => list.offsets.span(piece, position),
            None => Ok(0..0),
        }
    }

    #[inline(always)]
    pub(super) fn read_neighbours(
        &self,
        piece: &Piece,
        entries: &[Range<usize>],
        way: Direction,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        self.lists[way as usize].neighbours.scan_rows(piece, entries, out)
    }

    /// Those of a node's entries that lead to one neighbour.
    pub(super) fn entries_to(
        &self,
        piece: &Piece,
        entries: Range<usize>,
        way: Direction,
        neighbour: u32,
    ) -> Result<Range<usize>> {
        let start = self.seek(piece, entries.clone(), way, neighbour)?;
        let neighbours = &self.lists[way as usize].neighbours;
        if start == entries.end || neighbours.get(piece, start)? != i64::from(neighbour) {
            return Ok(start..start);
        }
        Ok(start..self.seek(piece, start + 1..entries.end, way, neighbour.saturating_add(1))?)
    }

    /// The first of some entries whose neighbour is at least `least`, or their end.
    pub(super) fn seek(
        &self,
        piece: &Piece,
        entries: Range<usize>,
        way: Direction,
        least: u32,
    ) -> Result<usize> {
        let neighbours = &self.lists[way as usize].neighbours;
        let is_below = |at| Ok(neighbours.get(piece, entries.start + at)? < i64::from(least));
        Ok(entries.start + partition_point(entries.len(), is_below)?)
    }

    #[inline(always)]
    pub(super) fn read_rows(
        &self,
        piece: &Piece,
        entries: &[Range<usize>],
        way: Direction,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let Some(edges) = &self.lists[way as usize].edges else {
            for Range { start, end } in entries {
                out.extend(self.rows.first + *start as u32..self.rows.first + *end as u32);
            }
            return Ok(());
        };
        edges.scan_rows(piece, entries, out)
    }
}

fn write_by_row(writer: &mut RunWriter, rows: &[u32], ends: [&[u32]; 2]) -> (RowMap, [Packed; 2]) {
    let held = RowMap::fill_gaps(rows);
    let ends = ends.map(|ends| {
        if held.len() == rows.len() {
            return Packed::write(writer, ends, i64::from);
        }
        let mut filled = Vec::with_capacity(held.len());
        for (&next_row, &end) in rows[1..].iter().zip(ends) {
            filled.resize((next_row - rows[0]) as usize, end);
        }
        filled.extend(ends.last());
        Packed::write(writer, &filled, i64::from)
    });
    (RowMap::write(writer, &held), ends)
}
