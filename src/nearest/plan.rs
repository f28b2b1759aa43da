//! Which vectors a search reads, and whether through an index or one by one.

use std::borrow::Cow;
use std::sync::Arc;

use ballroom_engines::nearest::{self, Index, Search};
use ballroom_storage::{Column, ColumnType, Layer, NodeId, NodeTableId, Nodes, Snapshot};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::index::{self, Stored};
use super::values::{self, Chunk, Flaw};
use super::{NearestOptions, Query};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::query::subgraph;
use crate::reading::describe;
use crate::results;

/// The queries that share one pass over the vectors that are scanned.
const QUERIES_AT_ONCE: usize = 128;
/// Those that share the reading of an index's partitions.
const PROBES_AT_ONCE: usize = 512;
/// A shortlist is measured in pieces this many times as long as a scan's.
const GATHERS_KEPT: usize = 4;
/// Fewer queries are not worth handing to another thread.
const FEWEST_TO_SHARE: usize = 8;
/// Nor is a scan of fewer numbers.
const SMALLEST_SHARED_SCAN: u64 = 1 << 18;
/// Fewer queries seldom share a partition.
const FEWEST_TO_ORDER: usize = 512;
/// A filter that leaves at most this many of a layer's rows, or one in this many, has them scanned.
const FEW_ROWS: (u64, u64) = (1000, 100);
const THE_QUERY_HAS: &str = "the query has";

/// The property in one table.
pub(super) struct Source<'a> {
    snapshot: &'a Snapshot,
    name: &'a str,
    nodes: &'a Nodes,
    column: &'a Column,
    /// The rows that the filters leave, unless they leave all.
    allowed: Option<RoaringBitmap>,
}

/// Fails unless some table has a property or result of this name.
pub(crate) fn check_property(snapshot: &Snapshot, name: &str) -> Result<()> {
    let catalog = snapshot.catalog();
    let columns = catalog.node_tables().iter().flat_map(|table| &table.columns);
    let known = columns.map(|it| &it.name).chain(catalog.results().iter().map(|it| &it.name));
    if known.clone().any(|known| **known == *name) {
        return Ok(());
    }
    let message = format!("no node has a property or result `{name}`");
    Err(Error::new(ErrorKind::Name, message).suggesting(name, known))
}

/// The tables that have the property, and nodes that pass the filters.
pub(super) fn sources<'a>(
    snapshot: &'a Snapshot,
    name: &'a str,
    options: &NearestOptions,
    context: &Context,
) -> Result<Vec<Source<'a>>> {
    check_property(snapshot, name)?;
    let (catalog, label) = (snapshot.catalog(), options.label.as_deref());
    let labels = catalog.node_tables()[1..].iter().map(|it| &it.name).chain(catalog.labels());
    if let Some(label) = label.filter(|label| !labels.clone().any(|known| **known == **label)) {
        return Err(Error::unknown("label", label, labels).of_option("label"));
    }
    let members = options.subgraph.as_deref().map(|subgraph| {
        let nodes = || Ok(subgraph::members(snapshot, Some(subgraph), context)?.nodes);
        context.cache().get(format!("nodes of {subgraph}"), snapshot, context, nodes)
    });
    let members: Option<Arc<_>> = members.transpose().map_err(|it| it.of_option("subgraph"))?;

    let mut sources = Vec::new();
    for table in catalog.node_tables() {
        let nodes = snapshot.nodes(table.id)?;
        let is_named = table.id != NodeTableId::OPEN && label == Some(&table.name);
        let Some(column) = results::column(snapshot, table.id, name) else {
            if is_named {
                let message = format!("`{}` has no property `{name}`", table.name);
                return Err(Error::new(ErrorKind::Name, message));
            }
            continue;
        };
        let labelled = label.filter(|_| !is_named).map(|label| nodes.with_label(label));
        let inside = members.as_ref().map(|it| it.get(&table.id).cloned().unwrap_or_default());
        let allowed = labelled.into_iter().chain(inside).reduce(|a, b| a & b);
        if allowed.as_ref().is_none_or(|rows| !rows.is_empty()) {
            sources.push(Source { snapshot, name, nodes, column, allowed });
        }
    }
    Ok(sources)
}

impl Source<'_> {
    #[inline]
    fn allows(&self, row: u32) -> bool {
        self.allowed.as_ref().map_or_else(|| self.nodes.is_live(row), |rows| rows.contains(row))
    }

    #[inline]
    fn id(&self, row: u32) -> u64 {
        NodeId { table: self.nodes.id(), row }.number() as u64
    }

    fn check_type(&self, width: usize) -> Result<()> {
        let Self { name, nodes, snapshot, .. } = self;
        let subject = || match snapshot.catalog().result(name) {
            Some(_) => format!("`{name}`"),
            None => format!("`{name}` of `{}`", nodes.schema().name),
        };
        match self.column.column_type() {
            &ColumnType::Vector(own) if own as usize != width => {
                let message =
                    format!("{} has {own} numbers, but {THE_QUERY_HAS} {width}", subject());
                Err(Error::new(ErrorKind::Argument, message))
            }
            other if !other.can_hold_vectors() => {
                Err(Error::new(ErrorKind::Type, format!("{} is {other}, not a vector", subject())))
            }
            _ => Ok(()),
        }
    }

    fn refuse(&self, (row, flaw): Flaw) -> Error {
        let node = describe(self.snapshot, NodeId { table: self.nodes.id(), row });
        Error::new(ErrorKind::Argument, format!("`{}` of {node} {flaw}", self.name))
    }

    fn scan(&self, searches: &mut [Search], chunk: &Chunk) {
        let ids: Vec<u64> = chunk.rows.iter().map(|&row| self.id(row)).collect();
        nearest::scan(searches, &ids, &chunk.numbers);
    }
}

/// How one layer of one source is searched.
struct Step<'a> {
    source: &'a Source<'a>,
    layer: Layer<'a>,
    is_current: Box<dyn Fn(u32) -> bool + Sync + 'a>,
    index: Option<Index<Stored<'a>>>,
    /// The rows to scan, of those that it accepts.
    scanned: Cow<'a, RoaringBitmap>,
}

impl<'a> Step<'a> {
    fn new(source: &'a Source, layer: Layer<'a>, width: usize, is_exact: bool) -> Result<Self> {
        let (rows, allowed) = (layer.rows()?, source.allowed.as_ref());
        let few = FEW_ROWS.0.max(rows.len() / FEW_ROWS.1);
        let is_scanned = is_exact || allowed.is_some_and(|it| it.intersection_len(rows) <= few);
        let index = index::open(layer)?.filter(|index| !is_scanned && index.width() == width);
        let scanned = match (&index, allowed) {
            (Some(index), _) => Cow::Owned(index.left_out()?.collect()),
            (None, Some(allowed)) => Cow::Owned(allowed & rows),
            (None, None) => Cow::Borrowed(rows),
        };
        Ok(Self { source, layer, is_current: Box::new(layer.currency()?), index, scanned })
    }

    #[inline]
    fn accepts(&self, row: u32) -> bool {
        self.source.allows(row) && (self.is_current)(row)
    }

    fn probe(&self, searches: &mut [Search], effort: f32, context: &Context) -> Result<()> {
        let Some(index) = &self.index else { return Ok(()) };
        let accepts = |search: &Search, row| {
            self.accepts(row) && search.excluded().is_none_or(|id| id != self.source.id(row))
        };
        let shortlists =
            index.shortlists(searches, effort, accepts, || context.check_cancelled())?;
        // Queries among near copies of one vector come together, and have the same long shortlist.
        let (mut gathered, mut ids, mut numbers): (&[u32], _, _) = (&[], Vec::new(), Vec::new());
        for (search, rows) in searches.iter_mut().zip(&shortlists) {
            for rows in rows.chunks(GATHERS_KEPT * nearest::rows_at_once(index.width())) {
                if rows != gathered {
                    context.check_cancelled()?;
                    (gathered, numbers) = (rows, values::numbers(rows, self.layer.gather(rows)?));
                    ids.clear();
                    ids.extend(rows.iter().map(|&row| self.source.id(row)));
                }
                search.offer_all(ids.iter().copied(), &numbers);
            }
        }
        Ok(())
    }
}

/// How to search for queries of one width.
pub(super) struct Plan<'a> {
    sources: &'a [Source<'a>],
    steps: Vec<Step<'a>>,
    width: usize,
    options: &'a NearestOptions,
    context: &'a Context<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(
        sources: &'a [Source<'a>],
        width: usize,
        options: &'a NearestOptions,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let mut steps = Vec::new();
        for source in sources {
            source.check_type(width)?;
            for layer in source.column.layers() {
                steps.push(Step::new(source, layer, width, options.exact)?);
            }
        }
        Ok(Self { sources, steps, width, options, context })
    }

    /// Each query's nodes and their scores.
    pub fn run(&self, queries: &[Query]) -> Result<Vec<Vec<(NodeId, f64)>>> {
        let scanned: u64 = self.steps.iter().map(|step| step.scanned.len()).sum();
        let is_long = scanned * self.width as u64 >= SMALLEST_SHARED_SCAN;
        if queries.len() <= if is_long { QUERIES_AT_ONCE } else { FEWEST_TO_SHARE } {
            return self.run_block(queries, if is_long { rayon::current_num_threads() } else { 1 });
        }
        let order = self.order(queries)?;
        let is_indexed = self.steps.iter().any(|step| step.index.is_some());
        let most = if is_indexed { PROBES_AT_ONCE } else { QUERIES_AT_ONCE };
        let size = queries.len().div_ceil(rayon::current_num_threads()).min(most);
        let block = |positions: &[usize]| {
            self.run_block(&positions.iter().map(|&at| queries[at]).collect::<Vec<_>>(), 1)
        };
        let blocks =
            order.par_chunks(size).with_max_len(1).map(block).collect::<Result<Vec<_>>>()?;
        let mut found = vec![Vec::new(); queries.len()];
        order.into_iter().zip(blocks.into_iter().flatten()).for_each(|(at, it)| found[at] = it);
        Ok(found)
    }

    /// The queries' positions, with those together that will find each other's reads in the cache.
    fn order(&self, queries: &[Query]) -> Result<Vec<usize>> {
        let mut order: Vec<usize> = (0..queries.len()).collect();
        let indexed = self.steps.iter().filter(|step| step.index.is_some());
        let largest = indexed.max_by_key(|step| step.layer.rows().map_or(0, RoaringBitmap::len));
        if let Some(index) = largest.and_then(|step| step.index.as_ref())
            && queries.len() >= FEWEST_TO_ORDER
        {
            let key = |(vector, _): &Query| {
                self.context.check_cancelled()?;
                Ok(index.locality(vector)?)
            };
            let keys: Vec<_> = queries.par_iter().map(key).collect::<Result<_>>()?;
            order.par_sort_by_key(|&at| keys[at]);
        }
        Ok(order)
    }

    /// Answers some queries, with their scan in so many parts.
    fn run_block(&self, queries: &[Query], parts: usize) -> Result<Vec<Vec<(NodeId, f64)>>> {
        let &NearestOptions { metric, top, effort, .. } = self.options;
        let mut searches = Vec::with_capacity(queries.len());
        for (vector, node) in queries {
            searches.push(Search::new(vector, metric, top, node.map(|it| it.number() as u64)));
        }
        // The indexes come first, so that what they find does not depend on the queries beside it.
        self.steps.iter().try_for_each(|step| step.probe(&mut searches, effort, self.context))?;
        for searches in searches.chunks_mut(QUERIES_AT_ONCE) {
            for step in self.steps.iter().filter(|step| !step.scanned.is_empty()) {
                let parts = parts.min(step.scanned.len().div_ceil(256) as usize);
                nearest::divide(searches, parts, |part, searches| {
                    self.scan_part(step, (part, parts), searches)
                })?;
            }
            self.sources.iter().try_for_each(|source| self.scan_recent(source, searches))?;
        }
        let node = |id: u64| NodeId::from_number(id as i64);
        let finish = |search: Search| search.finish().map(|(id, it)| (node(id), it)).collect();
        Ok(searches.into_iter().map(finish).collect())
    }

    fn scan_part(
        &self,
        step: &Step,
        (part, parts): (usize, usize),
        searches: &mut [Search],
    ) -> Result<()> {
        let share = (step.scanned.len() as usize).div_ceil(parts);
        let rows = step.scanned.iter().skip(part * share).take(share);
        let mut rows = rows.filter(|&row| step.accepts(row));
        loop {
            self.context.check_cancelled()?;
            let some: Vec<u32> = rows.by_ref().take(nearest::rows_at_once(self.width)).collect();
            if some.is_empty() {
                return Ok(());
            }
            let values = step.layer.gather(&some)?;
            let chunk = Chunk::of(some, values, self.width, THE_QUERY_HAS);
            step.source.scan(searches, &chunk.map_err(|flaw| step.source.refuse(flaw))?);
        }
    }

    fn scan_recent(&self, source: &Source, searches: &mut [Search]) -> Result<()> {
        let mut chunk = Chunk::default();
        for (row, value) in source.column.recent().filter(|(row, _)| source.allows(*row)) {
            chunk.push(row, value, self.width, THE_QUERY_HAS).map_err(|it| source.refuse(it))?;
            if chunk.rows.len() == nearest::rows_at_once(self.width) {
                self.context.check_cancelled()?;
                source.scan(searches, &chunk);
                chunk.rows.clear();
                chunk.numbers.clear();
            }
        }
        source.scan(searches, &chunk);
        Ok(())
    }
}
