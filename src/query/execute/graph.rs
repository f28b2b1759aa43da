//! The parts of expressions that read nodes and edges.

use std::sync::Arc;

use ballroom_storage::{Data, Map, Nodes, Path, Records, Value};

use super::column::mismatch;
use super::{Column, Owner, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::query::functions;
use crate::query::plan::GraphFunction;

/// Applies `elements` to the rows of each owner in a column, and `other`, which must keep a null,
/// to every other value.
pub fn by_owner(
    column: &Column,
    len: usize,
    other: impl Fn(&Value) -> Result<Value>,
    elements: impl Fn(Owner, &[u32]) -> Result<Column>,
) -> Result<Column> {
    match column {
        Column::Elements(owner, rows) => elements(*owner, rows),
        Column::Constant(value) => Ok(Column::Constant(match Owner::of(value) {
            Some((owner, row)) => elements(owner, &[row])?.get(0),
            None => other(value)?,
        })),
        _ => {
            let mut parts = Vec::new();
            for (owner, (positions, rows)) in column.owners(len) {
                parts.push((positions, elements(owner, &rows)?));
            }
            let rest = (0..len).map(|row| (row as u32, column.get(row)));
            let rest = rest.filter(|(_, value)| !value.is_null() && Owner::of(value).is_none());
            let rest = rest.map(|(position, value)| Ok((position, other(&value)?)));
            let (positions, values): (Vec<_>, Vec<_>) = rest.collect::<Result<_>>()?;
            if !positions.is_empty() {
                parts.push((positions, Column::from_values(values)));
            }
            Ok(Column::scatter(parts, len))
        }
    }
}

/// For [`by_owner`], where nothing but null may stand in for an element.
pub fn only_null(value: &Value) -> Result<Value> {
    if value.is_null() { Ok(Value::Null) } else { Err(mismatch("a node or an edge", value)) }
}

/// Whether every live node of a table has a label.
pub fn all_have(nodes: &Nodes, label: &Arc<str>) -> bool {
    *label == nodes.schema().name || nodes.count_with_label(label) == nodes.count()
}

impl<'a> Reader<'a> {
    /// The owner's records, unless one of these rows has been deleted.
    fn live_records(&self, owner: Owner, rows: &[u32]) -> Result<&'a Records> {
        let records = self.records(owner)?;
        if self.has_deleted && !rows.iter().all(|&row| records.is_live(row)) {
            let what = if matches!(owner, Owner::Table(_)) { "node" } else { "edge" };
            return Err(Error::new(
                ErrorKind::EntityNotFound,
                format!("the {what} has been deleted"),
            ));
        }
        Ok(records)
    }

    /// The column of a property, or of a stored result.
    pub(super) fn stored_column(
        &self,
        records: &'a Records,
        key: &str,
    ) -> Option<&'a Arc<ballroom_storage::Column>> {
        let property = records.schema().column(key).map(|column| column.id);
        records.column(property.or_else(|| Some(self.snapshot.catalog().result(key)?.column))?)
    }

    pub(super) fn property(&self, subject: &Column, key: &str, len: usize) -> Result<Column> {
        if let Column::Maps(entries) = subject {
            let entry = entries.iter().find(|(name, _)| **name == *key);
            return Ok(entry.map_or(Column::NULL, |(_, column)| column.clone()));
        }
        let gather = |owner, rows: &[u32]| {
            Ok(match (self.stored_column(self.live_records(owner, rows)?, key), rows) {
                (None, _) => Column::NULL,
                (Some(column), [row]) => Column::Constant(column.get(*row)?),
                (Some(column), _) => column.gather(rows)?.into(),
            })
        };
        by_owner(subject, len, |value| functions::property(value, key), gather)
    }

    pub(super) fn property_of(&self, subject: &Value, key: &str) -> Result<Value> {
        Ok(self.property(&Column::Constant(subject.clone()), key, 1)?.get(0))
    }

    /// The entries of a map, or the properties of a node or an edge.
    pub(super) fn properties(&self, subject: &Value) -> Result<Arc<Map>> {
        match (subject, Owner::of(subject)) {
            (Value::Map(map), _) => Ok(map.clone()),
            (_, Some((owner, row))) => {
                Ok(Arc::new(self.live_records(owner, &[row])?.properties(row)?))
            }
            _ => Err(mismatch("a node, an edge or a map", subject)),
        }
    }

    /// A node that the statement has deleted matches no pattern, not even one without labels.
    pub(super) fn has_labels(
        &self,
        subject: &Column,
        labels: &[Arc<str>],
        len: usize,
    ) -> Result<Column> {
        by_owner(subject, len, only_null, |owner, rows| {
            let Owner::Table(table) = owner else {
                let name = &self.records(owner)?.schema().name;
                return Ok(Column::Constant(labels.iter().all(|label| label == name).into()));
            };
            let nodes = self.snapshot.nodes(table)?;
            let others: Vec<_> = labels.iter().filter(|label| !all_have(nodes, label)).collect();
            if others.is_empty() && !self.has_deleted {
                return Ok(Column::Constant(true.into()));
            }
            let mut flags: Vec<_> =
                rows.iter().map(|row| !self.has_deleted || nodes.is_live(*row)).collect();
            others.iter().for_each(|label| nodes.require_label(label, rows, &mut flags));
            Ok(Data::Bool(flags).into())
        })
    }

    pub(super) fn graph_function(&self, function: GraphFunction, subject: &Value) -> Result<Value> {
        use GraphFunction as F;
        fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
            Value::List(items.into_iter().map(Into::into).collect())
        }
        Ok(match (function, subject) {
            (_, Value::Null) => Value::Null,
            (F::Id, Value::Node(node)) => node.number().into(),
            (F::Id, Value::Edge(edge)) => edge.number().into(),
            (F::ElementId, Value::Node(node)) => format!("n:{}:{}", node.table.0, node.row).into(),
            (F::ElementId, Value::Edge(edge)) => format!("e:{}:{}", edge.set.0, edge.row).into(),
            (F::Labels, Value::Node(node)) => {
                self.live_records(Owner::Table(node.table), &[node.row])?;
                list(self.snapshot.nodes(node.table)?.labels(node.row))
            }
            (F::Type, Value::Edge(edge)) => {
                self.snapshot.edges(edge.set)?.schema().name.clone().into()
            }
            (F::Keys, _) => list(self.properties(subject)?.keys().cloned()),
            (F::Properties, _) => Value::Map(self.properties(subject)?),
            (F::StartNode, Value::Edge(edge)) => self.snapshot.edge_ends(*edge)?.0.into(),
            (F::EndNode, Value::Edge(edge)) => self.snapshot.edge_ends(*edge)?.1.into(),
            (F::Nodes, Value::Path(path)) => list(path.nodes.iter().copied()),
            (F::Relationships, Value::Path(path)) => list(path.edges.iter().copied()),
            (F::LinkScore, Value::List(all)) => self.context.link_score(all, self.snapshot)?,
            _ => return Err(mismatch(function.takes(), subject)),
        })
    }

    /// The path through a node, an edge or a list of edges, a node, and so on.
    pub(super) fn path(&self, parts: &[Value]) -> Result<Value> {
        let Value::Node(mut last) = parts[0] else { return Ok(Value::Null) };
        let mut path = Path { nodes: vec![last], edges: Vec::new() };
        for step in parts[1..].chunks(2) {
            let edges = if let Value::List(edges) = &step[0] { &edges[..] } else { &step[..1] };
            for (position, edge) in edges.iter().enumerate() {
                let Value::Edge(edge) = *edge else { return Ok(Value::Null) };
                last = match step[1] {
                    Value::Node(end) if position + 1 == edges.len() => end,
                    _ => {
                        let (source, target) = self.snapshot.edge_ends(edge)?;
                        if source == last { target } else { source }
                    }
                };
                path.edges.push(edge);
                path.nodes.push(last);
            }
        }
        Ok(path.into())
    }
}
