//! Refuses to drop or rename what a maintained result is computed from.

use ballroom_storage::{Catalog, Schema, Snapshot};

use super::Needs;
use crate::context::Context;
use crate::error::Result;
use crate::query::subgraph::{self, Filter};
use crate::results::depended_on;

/// Fails if `now` lacks something that the result `name` needs and that `before` had.
pub(super) fn check(
    name: &str,
    filter: &Filter,
    needs: &Needs,
    [before, now]: [&Snapshot; 2],
    context: &Context,
) -> Result<()> {
    let (old, new) = (before.catalog(), now.catalog());
    let nodes = old.node_tables().iter().map(|table| {
        let now = new.node_table_by_id(table.id).map(|table| &*table.schema);
        (&*table.schema, now, &needs.properties[..])
    });
    let of_edges = [needs.weight.as_slice(), &needs.edge_properties].concat();
    let edges = old.edge_tables().iter().map(|table| {
        let is_same = |now: &&ballroom_storage::EdgeTable| {
            table.sets.is_empty() || table.sets.iter().any(|set| now.sets.contains(set))
        };
        let now = new.edge_table(&table.name).filter(is_same).map(|table| &*table.schema);
        (&*table.schema, now, &of_edges[..])
    });
    for (table, now, needed) in nodes.chain(edges) {
        let Some(lost) = loss(
            table,
            now,
            |it| needed.contains(it) || filter.reads(it),
            || filter.is_timed() || needs.times,
        ) else {
            continue;
        };
        if filter.names(&table.name) || has_members(before, old, filter, table, context)? {
            return Err(depended_on(name, &lost));
        }
    }
    Ok(())
}

/// Describes what a table has lost of the things that are needed.
fn loss(
    table: &Schema,
    now: Option<&Schema>,
    needs_column: impl Fn(&std::sync::Arc<str>) -> bool,
    needs_times: impl Fn() -> bool,
) -> Option<String> {
    let Some(now) = now else { return Some(format!("the table `{}`", table.name)) };
    if table.validity.is_some() && now.validity.is_none() && needs_times() {
        return Some(format!("the validity of `{}`", table.name));
    }
    let mut needed = table.columns.iter().filter(|column| needs_column(&column.name));
    let lost = needed.find(|old| now.column(&old.name).is_none_or(|new| new.id != old.id))?;
    Some(format!("the property `{}` of `{}`", lost.name, table.name))
}

fn has_members(
    snapshot: &Snapshot,
    catalog: &Catalog,
    filter: &Filter,
    table: &Schema,
    context: &Context,
) -> Result<bool> {
    let members = subgraph::members(snapshot, filter.name().map(|name| &**name), context)?;
    let is_it = |schema: &Schema| std::ptr::eq(schema, table);
    let mut nodes = catalog.node_tables().iter().filter(|it| is_it(it));
    let mut sets = catalog.edge_sets().filter(|(it, _)| is_it(it));
    Ok(nodes.any(|table| members.nodes.contains_key(&table.id))
        || sets.any(|(_, set)| members.edges.contains_key(&set.id)))
}
