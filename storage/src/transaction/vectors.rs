//! Creating a vector index.

use super::Transaction;
use super::tables::Table;
use crate::catalog::IndexInfo;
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
        self.state_mut().compact_nodes(table)?;
        self.state_mut().index_vectors(table, indexer)
    }
}
