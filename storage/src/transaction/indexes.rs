//! Creating and dropping secondary and vector indexes.

use super::Transaction;
use super::tables::Table;
use crate::catalog::{ColumnInfo, IndexInfo};
use crate::error::{Error, Result};
use crate::graph::Layer;
use crate::ids::{ColumnId, NodeTableId};

impl Transaction {
    /// Gives a column that can hold vectors an index, which [`Self::drop_index`] drops. `indexer`
    /// builds it now; from then on the store's own does.
    pub fn create_vector_index(
        &mut self,
        name: &str,
        (table, column): (NodeTableId, ColumnId),
        indexer: &dyn Fn(Layer) -> Result<Vec<u8>>,
    ) -> Result<()> {
        self.rework_catalog(|catalog| {
            let position = catalog.node_tables.iter().position(|it| it.id == table);
            let schema = catalog.schema_mut(Table::Nodes(position.ok_or(Error::Deleted("table"))?));
            let info = schema.column_by_id(column).ok_or(Error::Deleted("column"))?;
            if !info.column_type.can_hold_vectors() {
                let (name, column_type) = (&info.name, &info.column_type);
                return Err(Error::Type(format!("`{name}` is {column_type}, not a vector")));
            }
            schema.indexes.push(IndexInfo { name: name.into(), column });
            Ok(())
        })?;
        self.state_mut().nodes_mut(table)?.compact()?;
        self.state_mut().index_vectors(table, indexer)
    }

    /// Builds a secondary index. An `ANY` column whose values have one type takes that type.
    pub fn create_index(&mut self, name: &str, table: &str, column: &str) -> Result<()> {
        if self.find_index(name).is_ok() {
            return Err(Error::Exists(format!("the index `{name}` already exists")));
        }
        self.settle_type(table, column)?;
        let (position, schema) = self.catalog().find(table)?;
        let ColumnInfo { id, column_type, .. } = schema.known_column(column)?;
        if !column_type.is_indexable() {
            return Err(Error::Type(format!(
                "`{column}` is {column_type} and cannot have an index"
            )));
        }
        let index = IndexInfo { name: name.into(), column: *id };
        self.rework_catalog(|catalog| {
            catalog.schema_mut(position).indexes.push(index);
            Ok(())
        })
    }

    /// Drops a secondary index.
    pub fn drop_index(&mut self, name: &str) -> Result<()> {
        let table = self.find_index(name)?;
        self.rework_catalog(|catalog| {
            catalog.schema_mut(table).indexes.retain(|index| *index.name != *name);
            Ok(())
        })
    }

    fn find_index(&self, name: &str) -> Result<Table> {
        let all = || {
            let schemas = self.catalog().schemas();
            schemas
                .flat_map(|(table, schema)| schema.indexes.iter().map(move |at| (table, &at.name)))
        };
        let found = all().find(|(_, known)| ***known == *name).map(|(table, _)| table);
        found.ok_or_else(|| Error::unknown("index", name, all().map(|(_, known)| known)))
    }
}
