//! The vector index of each layer of a column: building, opening and checking it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use ballroom_engines::nearest::{self, Bytes, Index, Vectors, WIDEST};
use ballroom_engines::{Monitor, Unwatched};
use ballroom_storage::{
    self as storage, ColumnType, Layer, NodeId, NodeTableId, Snapshot, Transaction,
};
use rayon::prelude::*;

use super::values::{self, Chunk, as_vector};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::reading::describe;

/// A layer with fewer vectors is scanned.
const FEWEST_TO_INDEX: usize = 128;

pub(super) struct Stored<'a>(Layer<'a>);

impl Bytes for Stored<'_> {
    type Error = storage::Error;

    #[inline]
    fn read(&self, range: Range<usize>) -> storage::Result<&[u8]> {
        self.0.index_bytes(range)
    }
}

/// The index of a layer, if it has one.
pub(super) fn open(layer: Layer<'_>) -> storage::Result<Option<Index<Stored<'_>>>> {
    layer.is_indexed().then(|| Index::open(Stored(layer))).transpose()
}

/// What the store is told when building fails.
struct Failure(storage::Error);

impl From<storage::Error> for Failure {
    fn from(error: storage::Error) -> Self {
        Self(error)
    }
}

impl From<ballroom_engines::Error> for Failure {
    fn from(error: ballroom_engines::Error) -> Self {
        Self(match error {
            ballroom_engines::Error::Cancelled => storage::Error::Cancelled,
            other => storage::Error::Type(other.to_string()),
        })
    }
}

/// A layer's rows that are not null.
struct Census<'a> {
    layer: Layer<'a>,
    /// The commonest width.
    width: usize,
    /// Those with a vector of that width that an index can hold.
    rows: Vec<u32>,
    /// The others. A search reads them from the column, and so can say what is wrong with them.
    left_out: Vec<u32>,
}

impl<'a> Census<'a> {
    fn of(layer: Layer<'a>, monitor: &dyn Monitor) -> Result<Self, Failure> {
        let all: Vec<u32> = layer.rows()?.iter().collect();
        let widths = all.par_chunks(64).map(|rows| {
            monitor.check()?;
            let mut widths = Vec::with_capacity(rows.len());
            values::each_vector(rows, &layer.gather(rows)?, |row, vector| {
                let vector = vector.filter(|it| it.len() <= WIDEST && nearest::can_index(it));
                widths.push((row, vector.map(|it| it.len() as u32)));
            });
            Ok(widths)
        });
        let widths = widths.collect::<Result<Vec<_>, Failure>>()?.concat();
        let mut counts = BTreeMap::new();
        widths.iter().flat_map(|it| it.1).for_each(|width| *counts.entry(width).or_insert(0) += 1);
        let commonest = counts.into_iter().min_by_key(|&(_, count): &(_, usize)| Reverse(count));
        let width = commonest.map_or(0, |(width, _)| width);
        let rows = |fit: bool| {
            widths.iter().filter(|it| (it.1 == Some(width)) == fit).map(|it| it.0).collect()
        };
        Ok(Self { layer, width: width as usize, rows: rows(true), left_out: rows(false) })
    }

    fn with_vectors<T>(&self, work: impl FnOnce(&Vectors<Failure>) -> T) -> T {
        let read = |rows: &[u32]| Ok(values::numbers(rows, self.layer.gather(rows)?));
        work(&Vectors { width: self.width, rows: &self.rows, read: &read })
    }
}

fn build(layer: Layer, monitor: &dyn Monitor) -> storage::Result<Vec<u8>> {
    if layer.rows()?.len() < FEWEST_TO_INDEX as u64 {
        return Ok(Vec::new());
    }
    let built = Census::of(layer, monitor).and_then(|census| match census.rows.len() {
        ..FEWEST_TO_INDEX => Ok(Vec::new()),
        _ => census.with_vectors(|vectors| nearest::build(vectors, &census.left_out, monitor)),
    });
    built.map_err(|Failure(error)| error)
}

/// The store's [`storage::VectorIndexer`].
pub(crate) fn index_layer(layer: Layer) -> storage::Result<Vec<u8>> {
    build(layer, &Unwatched)
}

/// Runs `CREATE VECTOR INDEX ON label (property)`, which the store will know by `name`.
pub(crate) fn create_index(
    name: &str,
    label: &str,
    property: &str,
    transaction: &mut Transaction,
    context: &Context,
) -> Result<()> {
    let snapshot = transaction.snapshot();
    let table = match snapshot.catalog().node_table(label) {
        Some(table) => table.id,
        None if snapshot.catalog().edge_table(label).is_some() => {
            let message = format!("`{label}` holds edges, and a vector index is for nodes");
            return Err(Error::new(ErrorKind::Semantic, message));
        }
        None => NodeTableId::OPEN,
    };
    let schema = snapshot.nodes(table)?.schema();
    let Some(column) = schema.column(property) else {
        if snapshot.catalog().result(property).is_some() {
            let message = format!("`{property}` is a stored result, and no property");
            return Err(Error::new(ErrorKind::Name, message)
                .with_hint("a large stored embedding is indexed by itself"));
        }
        return Err(Error::unknown("property", property, schema.columns.iter().map(|it| &it.name)));
    };
    let too_wide = |width: usize| {
        let message =
            format!("`{property}` has {width} numbers, and an index takes up to {WIDEST}");
        Error::new(ErrorKind::Limit, message)
    };
    let width = match column.column_type {
        ColumnType::Vector(width) => Some(width as usize),
        ref other if other.can_hold_vectors() => {
            common_width(&snapshot, table, label, property, context)?
        }
        _ => None,
    };
    if let Some(width) = width.filter(|&width| width > WIDEST) {
        return Err(too_wide(width));
    }
    let indexer = |layer: Layer| build(layer, context);
    Ok(transaction.create_vector_index(name, (table, column.id), &indexer)?)
}

/// Fails unless the values of a property are vectors of one width in the nodes with a label.
fn common_width(
    snapshot: &Snapshot,
    table: NodeTableId,
    label: &str,
    property: &str,
    context: &Context,
) -> Result<Option<usize>> {
    let mut width = None;
    for row in snapshot.nodes(table)?.with_label(label) {
        context.check_cancelled()?;
        let value = snapshot.node_property(NodeId { table, row }, property)?;
        width = width.or_else(|| as_vector(&value).map(|vector| vector.len()));
        if let Err((_, flaw)) =
            Chunk::default().push(row, &value, width.unwrap_or(0), "others have")
        {
            let node = describe(snapshot, NodeId { table, row });
            return Err(Error::new(ErrorKind::Argument, format!("`{property}` of {node} {flaw}")));
        }
    }
    Ok(width)
}

/// Verifies each vector index against its layer.
pub(crate) fn check(snapshot: &Snapshot) -> Result<()> {
    let catalog = snapshot.catalog();
    for table in catalog.node_tables() {
        let (nodes, results) = (snapshot.nodes(table.id)?, catalog.results().iter());
        let ids = table.columns.iter().map(|it| it.id).chain(results.map(|it| it.column));
        for layer in ids.filter_map(|id| nodes.column(id)).flat_map(|column| column.layers()) {
            let Some(index) = open(layer)? else { continue };
            let agrees = Census::of(layer, &Unwatched).and_then(|census| {
                let lists_the_rest = index.left_out()?.eq(census.left_out.iter().copied());
                Ok(lists_the_rest && census.with_vectors(|vectors| index.holds(vectors))?)
            });
            if !agrees.map_err(|Failure(error)| error)? {
                return Err(layer.disagreement().into());
            }
        }
    }
    Ok(())
}
