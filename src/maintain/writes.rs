//! What was written between two snapshots, for a reader that did not see it happen.

use std::sync::Arc;

use ballroom_storage::{
    Array, Change, Column, ColumnId, Data, EdgeId, NodeId, Nodes, Records, Snapshot,
};
use roaring::RoaringBitmap;

use super::Needs;
use crate::error::Result;
use crate::query::subgraph::Filter;

/// Few enough that wide vectors take little room.
const ROWS_AT_ONCE: usize = 512;

/// The writes that lead from one committed snapshot to another with the same catalog, as far as a
/// filter and a result read them. `None` if there are more than `most`.
///
/// It reads each column that they read and that the two do not share.
pub(crate) fn writes_between(
    snapshots: [&Snapshot; 2],
    filter: &Filter,
    needs: &Needs,
    most: usize,
) -> Result<Option<Vec<Change>>> {
    let ([before, now], mut writes) = (snapshots, Vec::new());
    let catalog = now.catalog();
    let results = catalog.results().iter().filter(|it| needs.properties.contains(&it.name));
    let of_edges = [needs.weight.as_slice(), &needs.edge_properties].concat();
    let read = |records: &Records, needed: &[Arc<str>]| -> Vec<ColumnId> {
        let schema = records.schema();
        let named =
            schema.columns.iter().filter(|it| needed.contains(&it.name) || filter.reads(&it.name));
        let times = schema.validity.into_iter().flat_map(|it| [Some(it.start()), it.end()]);
        named.map(|it| it.id).chain(times.flatten()).collect()
    };
    let mut add = |rows: RoaringBitmap, write: &dyn Fn(u32) -> Change| {
        writes.extend(rows.iter().take(most + 1).map(write));
    };
    for table in catalog.node_tables() {
        let (old, new) = (before.nodes(table.id)?, now.nodes(table.id)?);
        let node = |row| NodeId { table: table.id, row };
        add(new.live() - old.live(), &|row| Change::NodeCreated(node(row)));
        add(old.live() - new.live(), &|row| Change::NodeDeleted(node(row)));
        add(relabelled([old, new]), &|row| Change::NodeRelabelled(node(row)));
        for id in
            read(new, &needs.properties).into_iter().chain(results.clone().map(|it| it.column))
        {
            add(updated([old, new], id)?, &|row| Change::NodeUpdated(node(row), id));
        }
    }
    for (_, set) in catalog.edge_sets() {
        let (old, new) = (before.edges(set.id)?, now.edges(set.id)?);
        let edge = |row| EdgeId { set: set.id, row };
        add(new.live() - old.live(), &|row| Change::EdgeCreated(edge(row)));
        add(old.live() - new.live(), &|row| Change::EdgeDeleted(edge(row)));
        for id in read(new, &of_edges) {
            add(updated([old, new], id)?, &|row| Change::EdgeUpdated(edge(row), id));
        }
    }
    Ok((writes.len() <= most).then_some(writes))
}

/// The nodes that are in both states of a table, with other labels.
pub(super) fn relabelled([old, new]: [&Nodes; 2]) -> RoaringBitmap {
    let mut rows = RoaringBitmap::new();
    for label in old.extra_labels().chain(new.extra_labels()) {
        rows |= old.with_label(label) ^ new.with_label(label);
    }
    rows & old.live() & new.live()
}

/// The rows that are in both states of a table, with another value in a column.
fn updated(records: [&Records; 2], id: ColumnId) -> Result<RoaringBitmap> {
    differing(records.map(|it| it.column(id)), &(records[0].live() & records[1].live()))
}

/// The rows whose value differs between two columns. A missing column is all null.
pub(super) fn differing(
    columns: [Option<&Arc<Column>>; 2],
    rows: &RoaringBitmap,
) -> Result<RoaringBitmap> {
    let mut found = RoaringBitmap::new();
    if columns[0].map(Arc::as_ptr) == columns[1].map(Arc::as_ptr) {
        return Ok(found);
    }
    let (mut rows, mut buffer) = (rows.iter(), [0; ROWS_AT_ONCE]);
    while let rows @ [_, ..] = &*rows.next_many(&mut buffer) {
        let [old, new] = columns.map(|column| column.map(|it| it.gather(rows)).transpose());
        let (old, new) = (old?, new?);
        if old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| are_plainly_equal(old, new)) {
            continue;
        }
        let value = |array: &Option<Array>, at| {
            array.as_ref().map(|array| array.get(at)).filter(|value| !value.is_null())
        };
        let differs = |&at: &usize| value(&old, at) != value(&new, at);
        found.extend((0..rows.len()).filter(differs).map(|at| rows[at]));
    }
    Ok(found)
}

/// Whether two arrays hold the same numbers, which takes no look at each value.
fn are_plainly_equal(old: &Array, new: &Array) -> bool {
    old.valid == new.valid
        && match (&old.data, &new.data) {
            (Data::Int(old), Data::Int(new))
            | (Data::Date(old), Data::Date(new))
            | (Data::Timestamp(old), Data::Timestamp(new)) => old == new,
            (Data::Float(old), Data::Float(new)) => old == new,
            (Data::Vector { dim, values }, Data::Vector { dim: other, values: others }) => {
                dim == other && values == others
            }
            _ => false,
        }
}
