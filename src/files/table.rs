//! Rows to write, from a query or from the store, as parts that can be read in parallel.

use std::borrow::Cow;
use std::sync::Arc;

use ballroom_engines::{Monitor, Progress};
use ballroom_storage::{
    Array, ColumnType, Data, EdgeSet, NodeTableId, Nodes, Records, Snapshot, Value,
};
use jiff::{SignedDuration, civil};
use rayon::prelude::*;

use crate::context::Context;
use crate::elements::Elements;
use crate::error::Result;
use crate::query::Output;
use crate::render::Cell;

/// The most rows in a part, which is a row group in Parquet.
pub(super) const PART_ROWS: usize = 1 << 17;

/// About the most numbers in a part.
const PART_VALUES: usize = 1 << 22;

/// Gives one column of some rows of a table.
type Gather<'a> = Box<dyn Fn(&[u32]) -> Result<Array> + Sync + 'a>;

pub(super) struct Table<'a> {
    pub names: Vec<Arc<str>>,
    /// `ANY` where only the values can tell.
    pub types: Vec<ColumnType>,
    pub rows: u64,
    pub parts: usize,
    /// Whether the values must read back with the very types that they have.
    pub is_exact: bool,
    pub graph: Elements,
    content: Content<'a>,
}

enum Content<'a> {
    Result(Vec<Vec<Output>>),
    Stored { records: &'a Records, part_rows: u32, columns: Vec<Gather<'a>> },
}

/// A column of a stored table's file that is no property.
type Extra<'a> = (&'static str, ColumnType, Gather<'a>);

impl<'a> Table<'a> {
    /// Each part has about `part_rows`, by [`weight`].
    pub fn of_result(
        names: &[Arc<str>],
        batches: Vec<Output>,
        graph: Elements,
        part_rows: usize,
    ) -> Self {
        let rows = batches.iter().map(|batch| batch.len() as u64).sum();
        let (mut parts, mut room) = (Vec::<Vec<Output>>::new(), 0);
        for batch in batches {
            if room == 0 {
                parts.push(Vec::new());
                room = part_rows;
            }
            room = room.saturating_sub(weight(&batch, names.len()));
            let last = parts.len() - 1;
            parts[last].push(batch);
        }
        Self {
            names: names.to_vec(),
            types: vec![ColumnType::Any; names.len()],
            rows,
            parts: parts.len(),
            is_exact: false,
            graph,
            content: Content::Result(parts),
        }
    }

    /// With `is_whole`, the columns start with an `_id` if the table has no key, and then `_labels`
    /// if any node has one besides the table's name.
    pub fn of_nodes(nodes: &'a Nodes, is_whole: bool) -> Self {
        let mut extras: Vec<Extra> = Vec::new();
        if is_whole && nodes.schema().key.is_none() {
            extras.push(("_id", ColumnType::Int, Box::new(|rows| identities(nodes, rows))));
        }
        if is_whole && nodes.extra_labels().next().is_some() {
            let labels = |&row: &u32| {
                Value::List(nodes.labels(row).into_iter().map(Value::String).collect())
            };
            let gather =
                move |rows: &[u32]| Ok(Data::Values(rows.iter().map(labels).collect()).into());
            extras.push((
                "_labels",
                ColumnType::List(Box::new(ColumnType::String)),
                Box::new(gather),
            ));
        }
        Self::stored(nodes, extras)
    }

    /// The columns start with the key, or else the `_id`, of each end.
    pub fn of_edges(set: EdgeSet, snapshot: &'a Snapshot) -> Result<Self> {
        let edges = &**snapshot.edges(set.id)?;
        let end = |name, table: NodeTableId, end: usize| -> Result<Extra<'a>> {
            let nodes = &**snapshot.nodes(table)?;
            let key =
                nodes.schema().key_column().map_or(ColumnType::Int, |key| key.column_type.clone());
            let gather = move |rows: &[u32]| {
                let (mut sources, mut targets) = (Vec::new(), Vec::new());
                edges.gather_ends(rows, &mut sources, &mut targets)?;
                identities(nodes, [&sources, &targets][end])
            };
            Ok((name, key, Box::new(gather)))
        };
        Ok(Self::stored(edges, vec![end("source", set.from, 0)?, end("target", set.to, 1)?]))
    }

    fn stored(records: &'a Records, extras: Vec<Extra<'a>>) -> Self {
        let schema = records.schema();
        let (mut names, mut types, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for (name, column_type, gather) in extras {
            let mut name = name.to_owned();
            while schema.columns.iter().any(|column| column.name.eq_ignore_ascii_case(&name)) {
                name.insert(0, '_');
            }
            names.push(name.into());
            types.push(column_type);
            columns.push(gather);
        }
        for info in &schema.columns {
            names.push(info.name.clone());
            types.push(info.column_type.clone());
            columns.push(Box::new(move |rows: &[u32]| match records.column(info.id) {
                Some(column) => Ok(column.gather(rows)?),
                None => Ok(Array::nulls(&info.column_type, rows.len())),
            }));
        }
        let width =
            |it: &ColumnType| if let ColumnType::Vector(dim) = it { *dim as usize } else { 1 };
        let part_rows = (PART_VALUES / types.iter().map(width).sum::<usize>().max(1))
            .clamp(1, PART_ROWS) as u32;
        Self {
            names,
            types,
            rows: records.count().into(),
            parts: records.bound().div_ceil(part_rows) as usize,
            is_exact: true,
            graph: Elements::default(),
            content: Content::Stored { records, part_rows, columns },
        }
    }

    pub fn read(&self, part: usize, column: usize) -> Result<Array> {
        match &self.content {
            Content::Result(parts) => {
                let mut whole = Array::default();
                parts[part].iter().for_each(|batch| whole.append(batch.array(column)));
                Ok(whole)
            }
            Content::Stored { records, part_rows, columns } => {
                let (first, mut rows) = (part as u32 * part_rows, Vec::new());
                records.live_in(
                    first..records.bound().min(first.saturating_add(*part_rows)),
                    &mut rows,
                );
                columns[column](&rows)
            }
        }
    }

    /// Encodes the parts a few at a time, in parallel, and hands them to `write` in order.
    pub fn each_part<T: Send>(
        &self,
        context: &Context,
        encode: impl Fn(usize) -> Result<T> + Sync,
        mut write: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let wave = 2 * rayon::current_num_threads();
        for first in (0..self.parts).step_by(wave) {
            context.check_cancelled()?;
            context.report(Progress {
                phase: "writing",
                done: first as u64,
                total: self.parts as u64,
                loss: None,
            });
            let parts = (first..self.parts.min(first + wave)).into_par_iter().map(&encode);
            parts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(&mut write)?;
        }
        Ok(())
    }
}

/// How many ordinary rows a batch counts as, going by the size of its first.
pub(super) fn weight(batch: &Output, columns: usize) -> usize {
    const ORDINARY_BYTES: usize = 4 * PART_VALUES / PART_ROWS;
    let bytes = |column| match batch.value(0, column) {
        Value::String(text) => text.len(),
        Value::Vector(numbers) => size_of_val(&*numbers),
        Value::List(items) => size_of_val(&*items),
        _ => 8,
    };
    match batch.len() {
        0 => 0,
        rows => rows * ((0..columns).map(bytes).sum::<usize>() / ORDINARY_BYTES).max(1),
    }
}

/// The keys of some nodes or, in a table without one, their rows.
fn identities(nodes: &Nodes, rows: &[u32]) -> Result<Array> {
    match nodes.schema().key.and_then(|key| nodes.column(key)) {
        Some(keys) => Ok(keys.gather(rows)?),
        None => Ok(Data::Int(rows.iter().map(|&row| row.into()).collect()).into()),
    }
}

/// A row's value. A `TIMESTAMP` comes as its text, because a value cannot hold the last day of 9999.
pub(super) fn printable(array: &Array, row: usize) -> Value {
    match &array.data {
        Data::Timestamp(micros) if !array.is_null(row) => timestamp_text(micros[row]).into(),
        _ => array.get(row),
    }
}

/// [`printable`] for CSV.
#[inline]
pub(super) fn cell(array: &Array, row: usize) -> Cell<'_> {
    match &array.data {
        _ if array.is_null(row) => Cell::Null,
        Data::Int(numbers) => Cell::Int(numbers[row]),
        Data::String(strings) => Cell::Text(strings.get(row)),
        Data::Timestamp(micros) => Cell::Own(timestamp_text(micros[row]).into()),
        Data::Values(values) => Cell::of(&values[row]),
        _ => Cell::Other(Cow::Owned(array.get(row))),
    }
}

fn timestamp_text(micros: i64) -> String {
    let epoch = civil::date(1970, 1, 1).at(0, 0, 0, 0);
    format!("{}Z", epoch.saturating_add(SignedDuration::from_micros(micros)))
}
