//! Writes to single nodes and edges.

use std::sync::Arc;

use super::{Change, Transaction, ends_before_start};
use crate::catalog::{ColumnInfo, TableKind, Validity};
use crate::error::{Error, Result};
use crate::graph::{Key, Operation, Owner, Records, Values, missing_key, repeated_key};
use crate::ids::{ColumnId, EdgeId, NO_ROW, NodeId, NodeTableId};
use crate::types::ColumnType;
use crate::value::Value;

impl Transaction {
    /// Creates a node in the table that one of its labels names, or else in the open table.
    pub fn create_node(
        &mut self,
        labels: &[impl AsRef<str>],
        properties: &[(impl AsRef<str>, Value)],
    ) -> Result<NodeId> {
        let table = self.table_for(labels)?;
        let mut values = self.accept(Owner::Nodes(table), properties)?;
        let nodes = self.current.nodes(table)?;
        let (schema, row) = (nodes.schema(), next_rows(nodes, 1)?);
        if let Some(key) = schema.key {
            if schema.generate_key && value_in(&values, key).is_null() {
                values.push((key, Value::Int(nodes.next_key)));
            }
            let value = value_in(&values, key);
            if Key::of(value) == Key::Null {
                return Err(missing_key(&schema.name));
            }
            if nodes.find(value)?.is_some() {
                return Err(repeated_key(&schema.name, value));
            }
        }
        let node = NodeId { table, row };
        self.apply(Operation::CreateNode { table, values })?;
        self.changes.push(Change::NodeCreated(node));
        for label in labels.iter().map(AsRef::as_ref) {
            self.put_label(node, label, true)?;
        }
        Ok(node)
    }

    fn table_for(&self, labels: &[impl AsRef<str>]) -> Result<NodeTableId> {
        let mut tables =
            labels.iter().filter_map(|label| self.catalog().node_table(label.as_ref()));
        let Some(table) = tables.next() else { return Ok(NodeTableId::OPEN) };
        match tables.find(|other| other.id != table.id) {
            None => Ok(table.id),
            Some(other) => Err(Error::Constraint(format!(
                "a node cannot be in both the tables `{}` and `{}`",
                table.name, other.name
            ))),
        }
    }

    /// Creates an edge, and an open table for its type if there is none.
    pub fn create_edge(
        &mut self,
        edge_type: &str,
        source: NodeId,
        target: NodeId,
        properties: &[(impl AsRef<str>, Value)],
    ) -> Result<EdgeId> {
        self.require_live(Owner::Nodes(source.table), source.row)?;
        self.require_live(Owner::Nodes(target.table), target.row)?;
        let set = self.edge_set(edge_type, source.table, target.table)?;
        let values = self.accept(Owner::Edges(set), properties)?;
        let edge = EdgeId { set, row: next_rows(self.current.edges(set)?, 1)? };
        self.apply(Operation::CreateEdge { set, source: source.row, target: target.row, values })?;
        self.changes.push(Change::EdgeCreated(edge));
        Ok(edge)
    }

    /// The properties of a new row as its columns hold them. The last of a repeated name counts.
    fn accept(&mut self, owner: Owner, properties: &[(impl AsRef<str>, Value)]) -> Result<Values> {
        let mut values = Values::new();
        for (name, value) in properties {
            if let Some((column, value)) = self.accept_one(owner, name.as_ref(), value.clone())? {
                values.retain(|(earlier, _)| *earlier != column);
                values.extend((!value.is_null()).then_some((column, value)));
            }
        }
        let schema = self.records(owner)?.schema();
        if let Some(Validity::From(start, Some(end))) = schema.validity {
            let (start, end) = (value_in(&values, start), value_in(&values, end));
            if start.as_time().zip(end.as_time()).is_some_and(|(start, end)| end < start) {
                return Err(ends_before_start(schema, start, end));
            }
        }
        Ok(values)
    }

    /// `None` for a null in a column that does not exist and need not.
    fn accept_one(
        &mut self,
        owner: Owner,
        name: &str,
        value: Value,
    ) -> Result<Option<(ColumnId, Value)>> {
        let schema = self.records(owner)?.schema();
        if let Some(ColumnInfo { id, column_type, .. }) = schema.column(name) {
            return Ok(Some((*id, column_type.coerce(name, value)?)));
        }
        if value.is_null() && schema.kind != TableKind::Declared {
            self.require_no_result(owner, name)?;
            return Ok(None);
        }
        let column = self.column_on_demand(owner, name)?;
        Ok(Some((column, ColumnType::Any.coerce(name, value)?)))
    }

    pub(super) fn require_live(&self, owner: Owner, row: u32) -> Result<()> {
        match owner {
            _ if self.records(owner)?.is_live(row) => Ok(()),
            Owner::Nodes(_) => Err(Error::Deleted("node")),
            Owner::Edges(_) => Err(Error::Deleted("edge")),
        }
    }

    /// Sets a node's property, or with null removes it. Gives the value that it had.
    pub fn set_node_property(&mut self, node: NodeId, name: &str, value: Value) -> Result<Value> {
        let change = |column| Change::NodeUpdated(node, column);
        self.set_property(Owner::Nodes(node.table), node.row, name, value, change)
    }

    /// Sets an edge's property, or with null removes it. Gives the value that it had.
    pub fn set_edge_property(&mut self, edge: EdgeId, name: &str, value: Value) -> Result<Value> {
        let change = |column| Change::EdgeUpdated(edge, column);
        self.set_property(Owner::Edges(edge.set), edge.row, name, value, change)
    }

    fn set_property(
        &mut self,
        owner: Owner,
        row: u32,
        name: &str,
        value: Value,
        change: impl FnOnce(ColumnId) -> Change,
    ) -> Result<Value> {
        self.require_live(owner, row)?;
        let Some((column, value)) = self.accept_one(owner, name, value)? else {
            return Ok(Value::Null);
        };
        let records = self.records(owner)?;
        let old = records.known_column(column).get(row)?;
        if records.schema().key == Some(column) {
            let table = &records.schema().name;
            return (old == value).then_some(old).ok_or_else(|| {
                Error::Constraint(format!("`{name}` is the key of `{table}` and cannot be changed"))
            });
        }
        if !old.is_null() || !value.is_null() {
            self.apply(Operation::Set { owner, row, column, value })?;
            self.changes.push(change(column));
        }
        Ok(old)
    }

    /// Adds a label, and says whether the node lacked it.
    pub fn add_label(&mut self, node: NodeId, label: &str) -> Result<bool> {
        self.relabel(node, label, true)
    }

    /// Removes a label, and says whether the node had it.
    pub fn remove_label(&mut self, node: NodeId, label: &str) -> Result<bool> {
        self.relabel(node, label, false)
    }

    fn relabel(&mut self, node: NodeId, label: &str, present: bool) -> Result<bool> {
        self.require_live(Owner::Nodes(node.table), node.row)?;
        let changed = self.put_label(node, label, present)?;
        self.changes.extend(changed.then_some(Change::NodeRelabelled(node)));
        Ok(changed)
    }

    fn put_label(&mut self, node: NodeId, label: &str, present: bool) -> Result<bool> {
        if self.current.nodes(node.table)?.has_label(node.row, label) == present {
            return Ok(false);
        }
        if self.catalog().node_table(label).is_some() {
            return Err(Error::Constraint(format!(
                "the label `{label}` names a table, and cannot be set or removed once a node exists"
            )));
        }
        let label = match self.catalog().labels().iter().find(|known| ***known == *label) {
            Some(known) => known.clone(),
            None => self.extend_catalog(|catalog| {
                catalog.labels.push(label.into());
                Ok(Arc::from(label))
            })?,
        };
        self.apply(Operation::Label { node, label, present })?;
        Ok(true)
    }

    /// Deletes a node, and says whether it was live. Its edges must go before [`Self::validate`].
    pub fn delete_node(&mut self, node: NodeId) -> Result<bool> {
        self.delete(Owner::Nodes(node.table), node.row, Change::NodeDeleted(node))
    }

    /// Deletes an edge, and says whether it was live.
    pub fn delete_edge(&mut self, edge: EdgeId) -> Result<bool> {
        self.delete(Owner::Edges(edge.set), edge.row, Change::EdgeDeleted(edge))
    }

    fn delete(&mut self, owner: Owner, row: u32, change: Change) -> Result<bool> {
        let is_live = self.records(owner)?.is_live(row);
        if is_live {
            self.apply(Operation::Delete { owner, row })?;
            self.changes.push(change);
        }
        Ok(is_live)
    }

    /// Deletes every edge at a node, and gives their number.
    pub fn detach_node(&mut self, node: NodeId) -> Result<usize> {
        let mut count = 0;
        for (set, direction) in self.sets_at(node.table).collect::<Vec<_>>() {
            let mut rows = Vec::new();
            self.current.edges(set)?.incident(node.row, direction, &mut Vec::new(), &mut rows)?;
            count += rows.len();
            rows.into_iter().try_for_each(|row| self.delete_edge(EdgeId { set, row }).map(drop))?;
        }
        Ok(count)
    }
}

fn value_in(values: &Values, column: ColumnId) -> &Value {
    values.iter().find(|(id, _)| *id == column).map_or(&Value::Null, |(_, value)| value)
}

/// The first of `count` new rows, if there is room for them.
pub(super) fn next_rows(records: &Records, count: usize) -> Result<u32> {
    if count < (NO_ROW - records.bound()) as usize {
        return Ok(records.bound());
    }
    let (table, most) = (&records.schema().name, NO_ROW - 1);
    Err(Error::Constraint(format!(
        "`{table}` cannot have more than {most} rows, deleted ones included"
    )))
}
