//! Which columns have a vector index.

use super::{Layer, State};
use crate::error::Result;
use crate::ids::NodeTableId;
use crate::types::ColumnType;

/// A stored embedding is indexed unasked in a table with this many nodes.
const LARGE_TABLE: u32 = 10_000;

impl State {
    /// [`Self::index_vectors`] for every table, with the state's own indexer.
    pub fn index_all_vectors(&mut self) -> Result<()> {
        let Some(indexer) = self.vector_indexer else { return Ok(()) };
        let catalog = self.catalog.clone();
        catalog.node_tables().iter().try_for_each(|table| self.index_vectors(table.id, &indexer))
    }

    /// Indexes the new runs of a table's columns that have a vector index, and drops the indexes
    /// of those that no longer do.
    pub fn index_vectors(
        &mut self,
        table: NodeTableId,
        indexer: &dyn Fn(Layer) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let nodes = self.nodes(table)?;
        let (schema, is_large) = (nodes.schema(), nodes.count() >= LARGE_TABLE);
        let properties = schema.columns.iter().map(|it| (it.id, schema.has_vector_index(it.id)));
        let results = self.catalog.results().iter();
        let embeddings = results.filter(|it| matches!(it.value_type, ColumnType::Vector(_)));
        let mut columns: Vec<_> =
            properties.chain(embeddings.map(|it| (it.column, is_large))).collect();
        columns.retain(|&(id, is_wanted)| is_wanted || nodes.known_column(id).indexed_runs() > 0);
        for (id, is_wanted) in columns {
            let column = self.nodes_mut(table)?.records.column_mut(id);
            if is_wanted {
                column.index_vectors(indexer)?;
            } else {
                column.vector_indexes = Default::default();
            }
        }
        Ok(())
    }
}
