//! Reads of properties and stored results that need no query.

use ballroom_storage::{Array, Column, ColumnType, Data, NodeId, Nodes, Snapshot, Value};

use crate::context::Context;
use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result};
use crate::nearest::Neighbours;
use crate::reading::describe;

/// The rows read between two checks for cancellation.
const STEP_ROWS: usize = 4096;

/// A matrix with a row for each node, from [`Database::vectors`](crate::Database::vectors).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Vectors {
    /// Each node's key. Failing that it is its property `id`, or else its `id()`.
    pub keys: Vec<Value>,
    /// The length of a vector.
    pub dim: usize,
    /// The vectors, one after another.
    pub values: Vec<f32>,
}

impl Vectors {
    /// Each key with its vector.
    pub fn iter(&self) -> impl Iterator<Item = (&Value, &[f32])> {
        self.keys.iter().zip(self.values.chunks(self.dim.max(1)))
    }
}

/// Who is in which community, from [`Database::communities`](crate::Database::communities).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Communities {
    /// Each node's key. Failing that it is its property `id`, or else its `id()`.
    pub keys: Vec<Value>,
    /// Each node's community.
    pub ids: Vec<i64>,
}

impl Neighbours {
    /// The keys of a query's [nodes](Self::nodes), as in [`Vectors::keys`].
    pub fn keys(&self, query: usize) -> Result<Vec<Value>> {
        let mut keys = Vec::with_capacity(self.nodes(query).len());
        for same in self.nodes(query).chunk_by(|a, b| a.table == b.table) {
            let rows: Vec<_> = same.iter().map(|node| node.row).collect();
            add_keys(self.snapshot.nodes(same[0].table)?, &rows, &mut keys)?;
        }
        Ok(keys)
    }
}

fn add_keys(nodes: &Nodes, rows: &[u32], keys: &mut Vec<Value>) -> Result<()> {
    let key = nodes.schema().key.or_else(|| Some(nodes.schema().column("id")?.id));
    let given = key.and_then(|key| nodes.column(key)).map(|key| key.gather(rows)).transpose()?;
    keys.extend(rows.iter().enumerate().map(|(at, &row)| {
        let key = given.as_ref().map(|given| given.get(at)).filter(|key| !key.is_null());
        key.unwrap_or_else(|| Value::Int(NodeId { table: nodes.id(), row }.number()))
    }));
    Ok(())
}

pub(crate) fn value<T: FromValue>(
    table: &str,
    key: Value,
    name: &str,
    snapshot: &Snapshot,
) -> Result<Option<T>> {
    let nodes = match snapshot.catalog().node_table(table) {
        Some(table) => snapshot.nodes(table.id)?,
        None => {
            let known = snapshot.catalog().node_tables().iter().map(|table| &table.name);
            return Err(Error::unknown("node table", table, known));
        }
    };
    let keyless = || Error::new(ErrorKind::Constraint, format!("`{table}` has no key"));
    let key_column = nodes.schema().key_column().ok_or_else(keyless)?;
    let column = column(nodes, name, snapshot).ok_or_else(|| missing(name, &[nodes], snapshot))?;
    let Some(row) = nodes.find(&key_column.column_type.coerce(&key_column.name, key)?)? else {
        return Ok(None);
    };
    crate::convert::typed(&column.get(row)?, name).map(Some)
}

pub(crate) fn vectors(
    label: &str,
    name: &str,
    snapshot: &Snapshot,
    context: &Context,
) -> Result<Vectors> {
    let (mut dim, mut values) = (0, Vec::new());
    let keys = scan(label, name, snapshot, context, "a vector like the others", |array| {
        if let Data::Vector { dim: own, values: more } = &array.data
            && (dim == 0 || dim == *own)
        {
            dim = *own;
            values.extend_from_slice(more);
            return Ok(());
        }
        array.iter().enumerate().try_for_each(|(row, value)| {
            let fits = |vector: &Vec<f32>| !vector.is_empty() && [0, vector.len()].contains(&dim);
            let vector = Vec::from_value(&value).filter(fits).ok_or(row)?;
            dim = vector.len();
            values.extend(vector);
            Ok(())
        })
    })?;
    Ok(Vectors { keys, dim, values })
}

pub(crate) fn communities(
    label: &str,
    name: &str,
    snapshot: &Snapshot,
    context: &Context,
) -> Result<Communities> {
    let mut ids = Vec::new();
    let keys = scan(label, name, snapshot, context, "a community", |array| {
        array.iter().enumerate().try_for_each(|(row, value)| {
            ids.push(i64::from_value(&value).ok_or(row)?);
            Ok(())
        })
    })?;
    Ok(Communities { keys, ids })
}

/// Gives `take` the values that are not null, and returns the keys of their nodes. Its error is the
/// position of a value that is not what is `wanted`.
fn scan(
    label: &str,
    name: &str,
    snapshot: &Snapshot,
    context: &Context,
    wanted: &str,
    mut take: impl FnMut(&Array) -> Result<(), usize>,
) -> Result<Vec<Value>> {
    let (tables, mut keys, mut is_known) = (tables_with(label, snapshot)?, Vec::new(), false);
    for nodes in &tables {
        let Some(column) = column(nodes, name, snapshot) else { continue };
        is_known = true;
        // So that even a table with no rows tells the length of its vectors.
        if let ColumnType::Vector(_) = column.column_type() {
            let _ = take(&Array::new(column.column_type()));
        }
        let labelled: Vec<_> = nodes.with_label(label).into_iter().collect();
        for rows in labelled.chunks(STEP_ROWS) {
            context.check_cancelled()?;
            let mut array = column.gather(rows)?;
            let present = (0..rows.len() as u32).filter(|at| !array.is_null(*at as usize));
            let present: Vec<_> = present.collect();
            if present.len() < rows.len() {
                array = array.take(&present);
            }
            let rows: Vec<_> = present.iter().map(|at| rows[*at as usize]).collect();
            take(&array).map_err(|at| {
                let node = describe(snapshot, NodeId { table: nodes.id(), row: rows[at] });
                Error::new(ErrorKind::Type, format!("`{name}` of {node} is not {wanted}"))
            })?;
            add_keys(nodes, &rows, &mut keys)?;
        }
    }
    if is_known { Ok(keys) } else { Err(missing(name, &tables, snapshot)) }
}

fn tables_with<'s>(label: &str, snapshot: &'s Snapshot) -> Result<Vec<&'s Nodes>> {
    let (catalog, mut tables) = (snapshot.catalog(), Vec::new());
    for table in catalog.node_tables() {
        let nodes = &**snapshot.nodes(table.id)?;
        if nodes.extra_labels().chain([&table.name]).any(|known| **known == *label) {
            tables.push(nodes);
        }
    }
    if tables.is_empty() {
        let known = catalog.node_tables().iter().map(|table| &table.name).chain(catalog.labels());
        return Err(Error::unknown("label", label, known.filter(|known| ***known != *label)));
    }
    Ok(tables)
}

fn column<'s>(nodes: &'s Nodes, name: &str, snapshot: &Snapshot) -> Option<&'s Column> {
    let property = nodes.schema().column(name).map(|column| column.id);
    let id = property.or_else(|| Some(snapshot.catalog().result(name)?.column))?;
    nodes.column(id).map(|column| &**column)
}

fn missing(name: &str, tables: &[&Nodes], snapshot: &Snapshot) -> Error {
    let properties = tables.iter().flat_map(|nodes| &nodes.schema().columns).map(|it| &it.name);
    let results = snapshot.catalog().results().iter().map(|result| &result.name);
    Error::unknown("property or result", name, properties.chain(results))
}
