//! Subgraph definitions and stored results.

use super::Transaction;
use super::bulk::uneven;
use super::tables::{Table, check_type};
use crate::array::Array;
use crate::catalog::{ResultInfo, SubgraphInfo};
use crate::error::{Error, Result};
use crate::graph::{Operation, Owner};
use crate::ids::{NodeId, NodeTableId};
use crate::types::ColumnType;
use crate::value::Value;

impl Transaction {
    /// Stores a subgraph's definition.
    pub fn create_subgraph(&mut self, name: &str, definition: &str) -> Result<()> {
        self.extend_catalog(|catalog| {
            if catalog.subgraph(name).is_some() {
                return Err(Error::Exists(format!("the subgraph `{name}` already exists")));
            }
            catalog
                .subgraphs
                .push(SubgraphInfo { name: name.into(), definition: definition.into() });
            Ok(())
        })
    }

    /// Drops a subgraph's definition.
    pub fn drop_subgraph(&mut self, name: &str) -> Result<()> {
        self.extend_catalog(|catalog| {
            let known = catalog.subgraphs.iter().map(|subgraph| &subgraph.name);
            catalog.subgraph(name).ok_or_else(|| Error::unknown("subgraph", name, known))?;
            catalog.subgraphs.retain(|subgraph| *subgraph.name != *name);
            Ok(())
        })
    }

    /// Creates a result with no values or blobs. To replace one, drop it first.
    pub fn create_result(
        &mut self,
        name: &str,
        definition: Vec<u8>,
        value_type: ColumnType,
    ) -> Result<()> {
        check_type(name, &value_type)?;
        if self.catalog().result(name).is_some() {
            return Err(Error::Exists(format!("the result `{name}` already exists")));
        }
        // No statement drops a column of the open table, so one that nothing uses gives way.
        let open = Owner::Nodes(NodeTableId::OPEN);
        if let Some(id) = self.records(open)?.schema().column(name).map(|column| column.id)
            && self.live_values(open, id)?.iter().all(|value| value.is_null())
        {
            self.remove_column(Table::Nodes(0), id)?;
        }
        self.extend_catalog(|catalog| {
            if catalog.node_tables().iter().any(|table| table.column(name).is_some()) {
                return Err(Error::Exists(format!(
                    "nodes have a property `{name}`, and a result cannot share its name"
                )));
            }
            let column = catalog.new_column_id();
            catalog.results.push(ResultInfo { name: name.into(), definition, value_type, column });
            Ok(())
        })
    }

    fn result(&self, name: &str) -> Result<&ResultInfo> {
        let known = self.catalog().results().iter().map(|result| &result.name);
        self.catalog().result(name).ok_or_else(|| Error::unknown("result", name, known))
    }

    /// Drops a result with its values and blobs.
    pub fn drop_result(&mut self, name: &str) -> Result<()> {
        let column = self.result(name)?.column;
        self.rework_catalog(|catalog| {
            catalog.results.retain(|result| result.column != column);
            Ok(())
        })
    }

    /// Replaces all of a result's values in one table: `values[i]` for `rows[i]`, else null.
    pub fn set_result_values(
        &mut self,
        name: &str,
        table: NodeTableId,
        rows: &[u32],
        values: Array,
    ) -> Result<()> {
        if rows.len() != values.len() {
            return Err(uneven());
        }
        let bound = self.current.nodes(table)?.bound();
        if let Some(index) = rows.iter().position(|&row| row >= bound) {
            return Err(Error::Deleted("node").in_row(index));
        }
        let ResultInfo { column, value_type, .. } = self.result(name)?;
        let (column, values) = (*column, value_type.coerce_array(name, values, 0)?);
        self.commit.require_checkpoint();
        self.state_mut().records_mut(Owner::Nodes(table))?.column_mut(column).replace(rows, values)
    }

    /// Sets one node's value in a result.
    pub fn set_result_value(&mut self, name: &str, node: NodeId, value: Value) -> Result<()> {
        let (owner, row) = (Owner::Nodes(node.table), node.row);
        self.require_live(owner, row)?;
        let ResultInfo { column, value_type, .. } = self.result(name)?;
        let (column, value) = (*column, value_type.coerce(name, value)?);
        self.apply(Operation::Set { owner, row, column, value })
    }

    /// Sets a blob of a result. A small one is cheap enough for every commit.
    pub fn set_result_blob(&mut self, name: &str, blob: &str, bytes: &[u8]) -> Result<()> {
        self.write_blob(name, blob, bytes, false)
    }

    /// Adds to the end of a blob, at a cost that follows what is added.
    pub fn append_result_blob(&mut self, name: &str, blob: &str, bytes: &[u8]) -> Result<()> {
        self.write_blob(name, blob, bytes, true)
    }

    fn write_blob(&mut self, name: &str, blob: &str, bytes: &[u8], appends: bool) -> Result<()> {
        let result = self.result(name)?.column;
        self.apply(Operation::Blob { result, name: blob.into(), bytes: bytes.into(), appends })
    }
}
