//! Bulk appends. They build runs at once and commit by a checkpoint, so the log never sees them.

use std::ops::Range;

use rayon::prelude::*;

use super::elements::next_rows;
use super::{Change, Transaction, ends_before_start};
use crate::array::{Array, Data};
use crate::catalog::{Schema, Validity};
use crate::error::{Error, Result};
use crate::format::Run;
use crate::graph::{ColumnRun, Entry, Owner, Records, missing_key, sorted};
use crate::ids::{ColumnId, EdgeSetId, NodeTableId};
use crate::types::ColumnType;

/// Rows for a bulk append of nodes.
#[derive(Clone, Debug, Default)]
pub struct NodeChunk {
    /// The number of nodes.
    pub len: usize,
    /// One array for each of the columns named in the call.
    pub columns: Vec<Array>,
}

/// Rows for a bulk append of edges.
#[derive(Clone, Debug, Default)]
pub struct EdgeChunk {
    /// Each edge's source, as a row of the set's `from` table.
    pub sources: Vec<u32>,
    /// Each edge's target, as a row of the set's `to` table.
    pub targets: Vec<u32>,
    /// One array for each of the columns named in the call.
    pub columns: Vec<Array>,
}

/// The values of one column of an append, as that column holds them.
struct Loaded {
    id: ColumnId,
    column_type: ColumnType,
    chunks: Vec<Array>,
}

impl Loaded {
    fn whole(&mut self) -> &mut Array {
        if self.chunks.len() != 1 {
            let mut whole = Array::new(&self.column_type);
            self.chunks.drain(..).for_each(|chunk| whole.append(chunk));
            self.chunks.push(whole);
        }
        &mut self.chunks[0]
    }

    fn into_run(self, rows: &Range<u32>) -> Result<(ColumnId, Run<ColumnRun>)> {
        Ok((self.id, ColumnRun::of_range(&self.column_type, rows.clone(), self.chunks)?))
    }
}

impl Transaction {
    /// Appends nodes in order, bypassing the log, and gives their rows. A load too large for
    /// memory can call this many times. A bad row gives [`Error::Row`].
    pub fn append_nodes(
        &mut self,
        table: NodeTableId,
        columns: &[impl AsRef<str>],
        chunks: Vec<NodeChunk>,
    ) -> Result<Range<u32>> {
        let (rows, mut loaded) = self.accept_chunks(Owner::Nodes(table), columns, chunks)?;
        if rows.is_empty() {
            return Ok(rows);
        }
        let nodes = self.current.nodes(table)?;
        if let Some(id) = nodes.schema().key {
            if loaded.iter().all(|column| column.id != id) {
                if !nodes.schema().generate_key {
                    return Err(missing_key(&nodes.schema().name).in_row(0));
                }
                let chunks = vec![Array::nulls(&ColumnType::Int, rows.len())];
                loaded.push(Loaded { id, column_type: ColumnType::Int, chunks });
            }
            let generated = |column: &&mut Loaded| nodes.schema().generate_key && column.id == id;
            if let Some(keys) = loaded.iter_mut().find(generated) {
                generate_keys(keys.whole(), nodes.next_key);
            }
        }
        let runs = loaded.into_par_iter().map(|column| column.into_run(&rows));
        let runs = runs.collect::<Result<_>>()?;
        self.commit.require_checkpoint();
        self.state_mut().nodes_mut(table)?.append(rows.len() as u32, runs)?;
        self.changes.push(Change::NodesAppended(table, rows.clone()));
        Ok(rows)
    }

    /// Appends edges, bypassing the log, and gives their rows, which are in order of source and
    /// target and not of the input. Few large calls are best. A bad row gives [`Error::Row`].
    pub fn append_edges(
        &mut self,
        set: EdgeSetId,
        columns: &[impl AsRef<str>],
        mut chunks: Vec<EdgeChunk>,
    ) -> Result<Range<u32>> {
        let ends = self.current.edges(set)?.set();
        let (from, to) = (self.current.nodes(ends.from)?, self.current.nodes(ends.to)?);
        check_ends(&chunks, from, to)?;
        let values = chunks.iter_mut().map(|chunk| NodeChunk {
            len: chunk.sources.len(),
            columns: std::mem::take(&mut chunk.columns),
        });
        let (rows, loaded) = self.accept_chunks(Owner::Edges(set), columns, values.collect())?;
        if rows.is_empty() {
            return Ok(rows);
        }
        let [sources, targets, order] = sort_edges(chunks, rows.len());
        let runs = loaded.into_par_iter().map(|mut column| {
            column.chunks = vec![column.whole().take(&order)];
            column.into_run(&rows)
        });
        let runs = runs.collect::<Result<_>>()?;
        drop(order);
        self.commit.require_checkpoint();
        self.state_mut().edges_mut(set)?.append(&sources, &targets, runs)?;
        self.changes.push(Change::EdgesAppended(set, rows.clone()));
        Ok(rows)
    }

    /// Checks the values of new rows against the schema, and gives those rows.
    fn accept_chunks(
        &mut self,
        owner: Owner,
        names: &[impl AsRef<str>],
        chunks: Vec<NodeChunk>,
    ) -> Result<(Range<u32>, Vec<Loaded>)> {
        let mut loaded: Vec<Loaded> = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let id = self.column_on_demand(owner, name)?;
            if loaded.iter().any(|column| column.id == id) {
                return Err(Error::Exists(format!("the column `{name}` is given twice")));
            }
            let column_type = self.records(owner)?.known_column(id).column_type().clone();
            loaded.push(Loaded { id, column_type, chunks: Vec::new() });
        }
        let mut len = 0;
        for chunk in chunks.into_iter().filter(|chunk| chunk.len > 0) {
            let is_even = chunk.columns.iter().all(|array| array.len() == chunk.len);
            if !is_even || chunk.columns.len() != names.len() {
                return Err(uneven());
            }
            for ((column, name), array) in loaded.iter_mut().zip(names).zip(chunk.columns) {
                column.chunks.push(column.column_type.coerce_array(name.as_ref(), array, len)?);
            }
            len += chunk.len;
        }
        let records = self.records(owner)?;
        if let Some(Validity::From(start, Some(end))) = records.schema().validity {
            let chunks = |id| loaded.iter().filter(move |at| at.id == id).flat_map(|at| &at.chunks);
            let mut first = 0;
            for (starts, ends) in chunks(start).zip(chunks(end)) {
                if let Some((index, error)) = find_reversed(records.schema(), starts, ends) {
                    return Err(error.in_row(first + index));
                }
                first += starts.len();
            }
        }
        let first = next_rows(records, len)?;
        Ok((first..first + len as u32, loaded))
    }
}

pub(super) fn uneven() -> Error {
    Error::Constraint("the arrays of a bulk write differ in number or in length".to_owned())
}

/// The first interval that ends before it starts.
pub(super) fn find_reversed(
    schema: &Schema,
    starts: &Array,
    ends: &Array,
) -> Option<(usize, Error)> {
    let (from, to) = starts.as_i64().zip(ends.as_i64())?;
    let is_reversed = |&at: &usize| to[at] < from[at] && !starts.is_null(at) && !ends.is_null(at);
    let index = (0..from.len()).find(is_reversed)?;
    Some((index, ends_before_start(schema, &starts.get(index), &ends.get(index))))
}

/// Gives each null a key greater than every one that is in use or given.
fn generate_keys(array: &mut Array, mut next: i64) {
    let (Data::Int(keys), Some(valid)) = (&mut array.data, array.valid.take()) else { return };
    for (key, _) in keys.iter().zip(&valid).filter(|(_, valid)| **valid) {
        next = next.max(key.saturating_add(1));
    }
    for (key, _) in keys.iter_mut().zip(&valid).filter(|(_, valid)| !**valid) {
        *key = next;
        next = next.saturating_add(1);
    }
}

fn check_ends(chunks: &[EdgeChunk], from: &Records, to: &Records) -> Result<()> {
    if chunks.iter().any(|chunk| chunk.sources.len() != chunk.targets.len()) {
        return Err(uneven());
    }
    let mut edges = chunks.iter().flat_map(|chunk| chunk.sources.iter().zip(&chunk.targets));
    match edges.position(|(&source, &target)| !from.is_live(source) || !to.is_live(target)) {
        Some(index) => Err(Error::Deleted("node").in_row(index)),
        None => Ok(()),
    }
}

/// The sources and targets in order, and where each of those edges was in the input.
fn sort_edges(chunks: Vec<EdgeChunk>, len: usize) -> [Vec<u32>; 3] {
    let firsts = chunks.iter().scan(0, |next, chunk| {
        Some((chunk, std::mem::replace(next, *next + chunk.sources.len() as u32)))
    });
    let entries = firsts.flat_map(|(chunk, first)| {
        let ends = chunk.sources.iter().zip(&chunk.targets).enumerate();
        ends.map(move |(index, (&source, &target))| {
            Entry::new(source, target, first + index as u32)
        })
    });
    let entries = sorted(entries, len, Entry::rank);
    drop(chunks);
    [
        entries.iter().map(Entry::node).collect(),
        entries.iter().map(Entry::neighbour).collect(),
        entries.iter().map(Entry::edge).collect(),
    ]
}
