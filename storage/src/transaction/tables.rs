//! Creating, altering and dropping tables and their columns.

use std::sync::Arc;

use super::bulk::find_reversed;
use super::{Change, Transaction};
use crate::array::Array;
use crate::catalog::{
    Catalog, ColumnInfo, EdgeSet, EdgeTable, NodeTable, Schema, TableDefinition, TableKind,
    Validity,
};
use crate::error::{Error, Result};
use crate::graph::Owner;
use crate::ids::{ColumnId, EdgeSetId, NodeTableId};
use crate::types::ColumnType;

/// The longest vector that a column can hold.
const MAX_DIMENSION: u32 = 1 << 20;

/// A table's position in the catalog.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Nodes(usize),
    Edges(usize),
}

impl Catalog {
    pub(super) fn schemas(&self) -> impl Iterator<Item = (Table, &Schema)> {
        let nodes = self.node_tables.iter().map(|table| &*table.schema).enumerate();
        let edges = self.edge_tables.iter().map(|table| &*table.schema).enumerate();
        let nodes = nodes.map(|(index, schema)| (Table::Nodes(index), schema));
        nodes.chain(edges.map(|(index, schema)| (Table::Edges(index), schema)))
    }

    pub(super) fn find(&self, name: &str) -> Result<(Table, &Schema)> {
        let named = || self.schemas().skip(1);
        let found = named().find(|(_, schema)| *schema.name == *name);
        found.ok_or_else(|| Error::unknown("table", name, named().map(|(_, schema)| &schema.name)))
    }

    pub(super) fn schema_mut(&mut self, table: Table) -> &mut Schema {
        Arc::make_mut(match table {
            Table::Nodes(index) => &mut self.node_tables[index].schema,
            Table::Edges(index) => &mut self.edge_tables[index].schema,
        })
    }

    fn owners(&self, table: Table) -> Vec<Owner> {
        match table {
            Table::Nodes(index) => vec![Owner::Nodes(self.node_tables[index].id)],
            Table::Edges(index) => {
                self.edge_tables[index].sets.iter().map(|set| Owner::Edges(set.id)).collect()
            }
        }
    }

    pub(super) fn new_column_id(&mut self) -> ColumnId {
        self.next_column += 1;
        ColumnId(self.next_column - 1)
    }

    fn require_free_name(&mut self, table: Table, name: &str) -> Result<()> {
        if matches!(table, Table::Nodes(_)) && self.result(name).is_some() {
            return Err(is_a_result(name));
        }
        let schema = self.schema_mut(table);
        match schema.column(name) {
            Some(_) => {
                Err(Error::Exists(format!("`{}` already has a column `{name}`", schema.name)))
            }
            None => Ok(()),
        }
    }

    fn add_column(
        &mut self,
        table: Table,
        name: &str,
        column_type: ColumnType,
    ) -> Result<ColumnId> {
        self.require_free_name(table, name)?;
        check_type(name, &column_type)?;
        let id = self.new_column_id();
        self.schema_mut(table).columns.push(ColumnInfo { id, name: name.into(), column_type });
        Ok(id)
    }

    /// Fills in the schema of a table that has just been pushed.
    fn define(&mut self, table: Table, definition: &TableDefinition) -> Result<()> {
        let TableDefinition { name, kind, columns, key, generate_key, validity } = definition;
        if name.is_empty() {
            return Err(Error::Constraint("a table's name cannot be empty".to_owned()));
        }
        if self.table(name).is_some() {
            return Err(Error::Exists(format!("the table `{name}` already exists")));
        }
        *self.schema_mut(table) =
            Schema { name: name[..].into(), kind: *kind, ..Schema::default() };
        for (name, column_type) in columns {
            self.add_column(table, name, column_type.clone())?;
        }
        let schema = self.schema_mut(table);
        if let Some(key) = key {
            let ColumnInfo { id, column_type, .. } = schema.known_column(key)?;
            if matches!(table, Table::Edges(_)) {
                return Err(Error::Constraint("an edge table cannot have a key".to_owned()));
            }
            if !column_type.is_indexable() || *generate_key && *column_type != ColumnType::Int {
                let what = if *generate_key { "a generated key" } else { "a key" };
                return Err(Error::Type(format!("`{key}` is {column_type} and cannot be {what}")));
            }
            (schema.key, schema.generate_key) = (Some(*id), *generate_key);
        }
        schema.validity = validity.as_ref().map(|names| schema.resolve(names)).transpose()?;
        Ok(())
    }

    fn add_edge_set(
        &mut self,
        table: usize,
        from: NodeTableId,
        to: NodeTableId,
    ) -> Result<EdgeSetId> {
        self.node_table_by_id(from)
            .and(self.node_table_by_id(to))
            .ok_or(Error::Deleted("table"))?;
        if let Some(id) = self.edge_tables[table].set(from, to) {
            return Ok(id);
        }
        let id = EdgeSetId(self.next_edge_set);
        self.next_edge_set += 1;
        self.edge_tables[table].sets.push(EdgeSet { id, from, to });
        Ok(id)
    }

    fn push_edge_table(&mut self, schema: Schema) -> usize {
        let schema = Arc::new(schema);
        self.edge_tables.push(EdgeTable { schema, sets: Vec::new(), predicted: false });
        self.edge_tables.len() - 1
    }

    fn describe(&self, table: NodeTableId) -> String {
        match self.node_table_by_id(table).filter(|_| table != NodeTableId::OPEN) {
            Some(table) => format!("`{}`", table.name),
            None => "a node of no table".to_owned(),
        }
    }
}

impl Schema {
    pub(super) fn known_column(&self, name: &str) -> Result<&ColumnInfo> {
        let known = self.columns.iter().map(|column| &column.name);
        self.column(name).ok_or_else(|| Error::unknown("property", name, known))
    }

    fn resolve(&self, validity: &Validity<String>) -> Result<Validity> {
        let time_column = |name: &String| match self.known_column(name)? {
            column if column.column_type.is_time() => Ok(column),
            ColumnInfo { column_type, .. } => Err(Error::Type(format!(
                "`{name}` is {column_type}, and a time column must be DATE, TIMESTAMP or INT64"
            ))),
        };
        let (start, end) = match validity {
            Validity::At(start) => return Ok(Validity::At(time_column(start)?.id)),
            Validity::From(start, end) => {
                (time_column(start)?, end.as_ref().map(time_column).transpose()?)
            }
        };
        let is_int = |column: &ColumnInfo| column.column_type == ColumnType::Int;
        if let Some(end) = end.filter(|end| is_int(end) != is_int(start)) {
            return Err(Error::Type(format!(
                "an interval cannot start with `{}`, which is {}, and end with `{}`, which is {}",
                start.name, start.column_type, end.name, end.column_type
            )));
        }
        Ok(Validity::From(start.id, end.map(|end| end.id)))
    }
}

pub(super) fn check_type(name: &str, column_type: &ColumnType) -> Result<()> {
    match column_type {
        ColumnType::Vector(dim) if !(1..=MAX_DIMENSION).contains(dim) => Err(Error::Type(format!(
            "`{name}` cannot be {column_type}: a vector has from 1 to {MAX_DIMENSION} numbers"
        ))),
        ColumnType::List(element) => check_type(name, element),
        _ => Ok(()),
    }
}

fn is_a_result(name: &str) -> Error {
    Error::Constraint(format!("`{name}` is a stored result, which is read-only and no property"))
}

impl Transaction {
    /// Creates a node table.
    pub fn create_node_table(&mut self, definition: &TableDefinition) -> Result<NodeTableId> {
        let name = &definition.name;
        for table in self.catalog().node_tables() {
            if self.current.nodes(table.id)?.extra_labels().any(|label| **label == **name) {
                return Err(Error::Exists(format!(
                    "nodes already have the label `{name}`, so it cannot name a new table"
                )));
            }
        }
        self.extend_catalog(|catalog| {
            let id = NodeTableId(catalog.next_node_table);
            catalog.next_node_table += 1;
            catalog.labels.retain(|label| **label != **name);
            catalog.node_tables.push(NodeTable { id, schema: Arc::default() });
            catalog.define(Table::Nodes(catalog.node_tables.len() - 1), definition)?;
            Ok(id)
        })
    }

    /// Creates an edge table with a set for each pair of (from, to) tables.
    pub fn create_edge_table(
        &mut self,
        definition: &TableDefinition,
        ends: &[(NodeTableId, NodeTableId)],
    ) -> Result<()> {
        self.extend_catalog(|catalog| {
            let table = catalog.push_edge_table(Schema::default());
            catalog.define(Table::Edges(table), definition)?;
            ends.iter().try_for_each(|&(from, to)| catalog.add_edge_set(table, from, to).map(drop))
        })
    }

    /// [`Self::create_edge_table`] for edges that are predicted, not observed.
    pub fn create_predicted_table(
        &mut self,
        definition: &TableDefinition,
        ends: &[(NodeTableId, NodeTableId)],
    ) -> Result<()> {
        self.create_edge_table(definition, ends)?;
        self.extend_catalog(|catalog| {
            catalog.edge_tables.last_mut().into_iter().for_each(|table| table.predicted = true);
            Ok(())
        })
    }

    /// The set of an edge type between two tables, made on demand unless the type is declared.
    pub fn edge_set(
        &mut self,
        edge_type: &str,
        from: NodeTableId,
        to: NodeTableId,
    ) -> Result<EdgeSetId> {
        let catalog = self.catalog();
        let index = catalog.edge_tables.iter().position(|table| *table.name == *edge_type);
        if let Some(table) = index.map(|index| &catalog.edge_tables[index]) {
            if let Some(set) = table.set(from, to) {
                return Ok(set);
            }
            if table.kind == TableKind::Declared {
                let (from, to) = (catalog.describe(from), catalog.describe(to));
                let message = format!("`{edge_type}` is not declared to go from {from} to {to}");
                return Err(Error::Constraint(message));
            }
        }
        self.extend_catalog(|catalog| {
            let open =
                Schema { name: edge_type.into(), kind: TableKind::Open, ..Schema::default() };
            let table = index.unwrap_or_else(|| catalog.push_edge_table(open));
            catalog.add_edge_set(table, from, to)
        })
    }

    /// Drops a table and its rows. A node table is refused while edges or a declaration use it.
    pub fn drop_table(&mut self, table: &str) -> Result<()> {
        match self.catalog().find(table)?.0 {
            Table::Edges(index) => self.rework_catalog(|catalog| {
                catalog.edge_tables.remove(index);
                Ok(())
            })?,
            Table::Nodes(index) => {
                let id = self.catalog().node_tables[index].id;
                let uses = |set: &EdgeSet| set.from == id || set.to == id;
                for (edges, set) in self.catalog().edge_sets().filter(|(_, set)| uses(set)) {
                    if edges.kind == TableKind::Declared || self.current.edges(set.id)?.count() > 0
                    {
                        return Err(Error::Constraint(format!(
                            "cannot drop `{table}` while the edge table `{}` uses it",
                            edges.name
                        )));
                    }
                }
                self.rework_catalog(|catalog| {
                    catalog.node_tables.remove(index);
                    catalog
                        .edge_tables
                        .iter_mut()
                        .for_each(|edges| edges.sets.retain(|set| !uses(set)));
                    Ok(())
                })?;
            }
        }
        self.changes.push(Change::TableAltered(table.into()));
        Ok(())
    }

    /// Adds a column, null in every row.
    pub fn add_column(
        &mut self,
        table: &str,
        name: &str,
        column_type: ColumnType,
    ) -> Result<ColumnId> {
        let position = self.catalog().find(table)?.0;
        let id = self.extend_catalog(|catalog| catalog.add_column(position, name, column_type))?;
        self.changes.push(Change::TableAltered(table.into()));
        Ok(id)
    }

    pub(super) fn require_no_result(&self, owner: Owner, name: &str) -> Result<()> {
        match (owner, self.catalog().result(name)) {
            (Owner::Nodes(_), Some(_)) => Err(is_a_result(name)),
            _ => Ok(()),
        }
    }

    /// The column of a property, added as an `ANY` column if the table allows that.
    pub(super) fn column_on_demand(&mut self, owner: Owner, name: &str) -> Result<ColumnId> {
        self.require_no_result(owner, name)?;
        let schema = self.records(owner)?.schema();
        if schema.kind == TableKind::Declared || schema.column(name).is_some() {
            return schema.known_column(name).map(|column| column.id);
        }
        let found = self.catalog().schemas().find(|(_, other)| std::ptr::eq(*other, schema));
        let (table, _) = found.expect("records share their schema with the catalog");
        self.extend_catalog(|catalog| catalog.add_column(table, name, ColumnType::Any))
    }

    /// Drops a column and its index. The key and the validity columns are refused.
    pub fn drop_column(&mut self, table: &str, name: &str) -> Result<()> {
        let (position, schema) = self.catalog().find(table)?;
        let id = schema.known_column(name)?.id;
        let is_time =
            schema.validity.is_some_and(|time| time.start() == id || time.end() == Some(id));
        if is_time || schema.key == Some(id) {
            let role = if is_time { "gives the validity of" } else { "is the key of" };
            return Err(Error::Constraint(format!("cannot drop `{name}`: it {role} `{table}`")));
        }
        self.remove_column(position, id)?;
        self.changes.push(Change::TableAltered(table.into()));
        Ok(())
    }

    pub(super) fn remove_column(&mut self, table: Table, id: ColumnId) -> Result<()> {
        self.rework_catalog(|catalog| {
            let schema = catalog.schema_mut(table);
            schema.columns.retain(|column| column.id != id);
            schema.indexes.retain(|index| index.column != id);
            Ok(())
        })
    }

    /// Renames a column.
    pub fn rename_column(&mut self, table: &str, name: &str, new_name: &str) -> Result<()> {
        let (position, schema) = self.catalog().find(table)?;
        let id = schema.known_column(name)?.id;
        self.extend_catalog(|catalog| {
            catalog.require_free_name(position, new_name)?;
            let columns = catalog.schema_mut(position).columns.iter_mut();
            columns
                .filter(|column| column.id == id)
                .for_each(|column| column.name = new_name.into());
            Ok(())
        })?;
        self.changes.push(Change::TableAltered(table.into()));
        Ok(())
    }

    /// Sets or removes a table's validity, and builds its time index. An `ANY` column whose values
    /// have one type takes that type.
    pub fn set_validity(&mut self, table: &str, validity: Option<Validity<String>>) -> Result<()> {
        if let Some(Validity::At(name) | Validity::From(name, _)) = &validity {
            self.settle_type(table, name)?;
        }
        if let Some(Validity::From(_, Some(name))) = &validity {
            self.settle_type(table, name)?;
        }
        let (position, schema) = self.catalog().find(table)?;
        let validity = validity.map(|names| schema.resolve(&names)).transpose()?;
        if let Some(Validity::From(start, Some(end))) = validity {
            for owner in self.catalog().owners(position) {
                let (starts, ends) =
                    (self.live_values(owner, start)?, self.live_values(owner, end)?);
                find_reversed(schema, &starts, &ends).map_or(Ok(()), |(_, error)| Err(error))?;
            }
        }
        self.rework_catalog(|catalog| {
            catalog.schema_mut(position).validity = validity;
            Ok(())
        })?;
        self.changes.push(Change::TableAltered(table.into()));
        Ok(())
    }

    pub(super) fn live_values(&self, owner: Owner, column: ColumnId) -> Result<Array> {
        let records = self.records(owner)?;
        records.known_column(column).gather(&records.live_from(0))
    }

    /// Gives an `ANY` column the indexable type that all its values have, if they do.
    pub(super) fn settle_type(&mut self, table: &str, name: &str) -> Result<()> {
        let (position, schema) = self.catalog().find(table)?;
        let &ColumnInfo { id, column_type: ColumnType::Any, .. } = schema.known_column(name)?
        else {
            return Ok(());
        };
        let mut filled = Vec::new();
        for owner in self.catalog().owners(position) {
            let values: Vec<_> = self.live_values(owner, id)?.iter().collect();
            if values.iter().any(|value| !value.is_null()) {
                filled.push((owner, Array::from_values(values)));
            }
        }
        let mut types = filled.iter().map(|(_, values)| values.column_type());
        let Some(settled) = types.next().filter(ColumnType::is_indexable) else { return Ok(()) };
        if types.any(|other| other != settled) {
            return Ok(());
        }
        self.rework_catalog(|catalog| {
            let schema = catalog.schema_mut(position);
            let columns = schema.columns.iter_mut().filter(|column| column.id == id);
            columns.for_each(|column| column.column_type = settled.clone());
            if schema.kind == TableKind::Open {
                schema.kind = TableKind::Inferred;
            }
            Ok(())
        })?;
        for (owner, values) in filled {
            let records = self.state_mut().records_mut(owner)?;
            let rows = records.live_from(0);
            records.column_mut(id).replace(&rows, values)?;
        }
        Ok(())
    }
}
