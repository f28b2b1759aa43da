//! Labels, edge types and properties: which are typed, and which exist nowhere.

use std::collections::BTreeSet;
use std::sync::Arc;

use ballroom_storage::{Catalog, ColumnType, NodeTableId, Schema};

use super::scope::Type;
use crate::error::nearest_name;
use crate::query::plan::TypedColumn;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Label,
    EdgeType,
    /// What follows the colon of `x:Name`, when `x` may be a node or an edge.
    LabelOrType,
    Property,
}

/// The names that a statement reads and writes.
#[derive(Default)]
pub struct Names {
    read: BTreeSet<(Sort, Arc<str>)>,
    written: BTreeSet<Arc<str>>,
    /// Whether it may write properties whose names are not in its text.
    pub writes_any_property: bool,
    pub has_time_clause: bool,
    /// Notices that depend on nothing later in the statement.
    pub remarks: Vec<String>,
}

impl Names {
    pub fn read<'n>(&mut self, sort: Sort, names: impl IntoIterator<Item = &'n Arc<str>>) {
        self.read.extend(names.into_iter().map(|name| (sort, name.clone())));
    }

    pub fn write<'n>(&mut self, names: impl IntoIterator<Item = &'n Arc<str>>) {
        self.written.extend(names.into_iter().cloned());
    }

    pub fn notices(&self, catalog: &Catalog) -> Vec<String> {
        let mut notices = self.remarks.clone();
        for (sort, name) in &self.read {
            let is_property = *sort == Sort::Property;
            if is_property && self.has_time_clause && catalog.result(name).is_some() {
                notices.push(format!(
                    "`{name}` is the stored result as it is now, whatever the time clause; \
                     CALL community_history gives a node's past communities"
                ));
            }
            let known = known_names(*sort, catalog);
            if known.contains(&name)
                || self.written.contains(name)
                || is_property && self.writes_any_property
            {
                continue;
            }
            let fact = match sort {
                Sort::Label | Sort::LabelOrType => format!("no node has the label `{name}`"),
                Sort::EdgeType => format!("no edge has the type `{name}`"),
                Sort::Property => format!("nothing has the property `{name}`"),
            };
            notices.push(match nearest_name(name, known) {
                Some(nearest) => format!("{fact}; did you mean `{nearest}`?"),
                None => fact,
            });
        }
        notices
    }

    /// The one type that `key` has in every table where `element` could have it, if there is one.
    pub fn typed_column(
        &self,
        element: &Type,
        key: &str,
        catalog: &Catalog,
    ) -> Option<Arc<TypedColumn>> {
        let schemas: Vec<&Schema> = match element {
            Type::Node(tables) => {
                if let Some(result) = catalog.result(key) {
                    // A procedure in this statement may replace it by one of another type.
                    return typed(key.to_owned(), &result.value_type)
                        .filter(|_| !self.writes_any_property);
                }
                let could_be = |id: NodeTableId| tables.as_ref().is_none_or(|t| t.contains(&id));
                let tables = catalog.node_tables().iter().filter(|table| could_be(table.id));
                tables.map(|table| &*table.schema).collect()
            }
            Type::Edge(sets) => (catalog.edge_sets())
                .filter(|(_, set)| sets.as_ref().is_none_or(|sets| sets.contains(set)))
                .map(|(table, _)| &*table.schema)
                .collect(),
            _ => return None,
        };
        let may_be_new = self.writes_any_property || self.written.contains(key);
        if may_be_new && schemas.iter().any(|schema| schema.column(key).is_none()) {
            return None;
        }
        let mut columns = schemas.iter().filter_map(|schema| Some((schema, schema.column(key)?)));
        let (schema, first) = columns.next()?;
        if columns.any(|(_, other)| other.column_type != first.column_type) {
            return None;
        }
        typed(format!("{}.{key}", schema.name), &first.column_type)
    }
}

fn typed(name: String, column_type: &ColumnType) -> Option<Arc<TypedColumn>> {
    let column_type = Some(column_type.clone()).filter(|known| *known != ColumnType::Any)?;
    Some(Arc::new(TypedColumn { name, column_type }))
}

fn known_names(sort: Sort, catalog: &Catalog) -> Vec<&Arc<str>> {
    let nodes = catalog.node_tables().iter().map(|table| &*table.schema);
    let edges = catalog.edge_tables().iter().map(|table| &*table.schema);
    let tables = nodes.clone().map(|schema| &schema.name).filter(|name| !name.is_empty());
    let labels = tables.chain(catalog.labels());
    let types = edges.clone().map(|schema| &schema.name);
    match sort {
        Sort::Label => labels.collect(),
        Sort::EdgeType => types.collect(),
        Sort::LabelOrType => labels.chain(types).collect(),
        Sort::Property => (nodes.chain(edges))
            .flat_map(|schema| schema.columns.iter().map(|column| &column.name))
            .chain(catalog.results().iter().map(|result| &result.name))
            .collect(),
    }
}
