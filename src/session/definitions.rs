//! Statements that create, alter and drop tables, indexes, subgraphs and results.

use ballroom_grammar::ast::{self, Alteration, Name, Object};
use ballroom_storage::{
    Catalog, ColumnType, NodeTableId, Schema, Snapshot, TableDefinition, TableKind, Transaction,
    Validity,
};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::{nearest, query, results};

/// The longest vector that a column can be declared to hold.
const LONGEST_VECTOR: u64 = 1 << 20;

/// The names of the types, with the other spellings that Kuzu's users bring.
const TYPES: &[(&str, ColumnType)] = &[
    ("BOOL", ColumnType::Bool),
    ("BOOLEAN", ColumnType::Bool),
    ("INT64", ColumnType::Int),
    ("INT32", ColumnType::Int),
    ("INT16", ColumnType::Int),
    ("INT8", ColumnType::Int),
    ("INT", ColumnType::Int),
    ("INTEGER", ColumnType::Int),
    ("SERIAL", ColumnType::Int),
    ("DOUBLE", ColumnType::Float),
    ("FLOAT", ColumnType::Float),
    ("STRING", ColumnType::String),
    ("DATE", ColumnType::Date),
    ("TIMESTAMP", ColumnType::Timestamp),
    ("DURATION", ColumnType::Duration),
    ("INTERVAL", ColumnType::Duration),
];

pub(super) fn create_table(table: &ast::CreateTable, transaction: &mut Transaction) -> Result<()> {
    let catalog = transaction.current().catalog();
    if table.if_not_exists && catalog.table(&table.name.text).is_some() {
        return Ok(());
    }
    let key = match &table.kind {
        ast::TableKind::Node { key } => key.as_ref(),
        ast::TableKind::Edge { .. } => None,
    };
    let declared = || table.columns.iter().map(|column| &column.name.text);
    for name in key.into_iter().chain(table.validity.iter().flat_map(validity_columns)) {
        if !declared().any(|declared| *declared == name.text) {
            return Err(Error::unknown("property", &name.text, declared()).at(name.span));
        }
    }
    let mut definition = TableDefinition {
        name: table.name.text.clone(),
        kind: TableKind::Declared,
        key: key.map(|key| key.text.clone()),
        validity: table.validity.as_ref().map(validity),
        ..TableDefinition::default()
    };
    for column in &table.columns {
        let is_generated_key = key == Some(&column.name) && is_serial(&column.data_type);
        definition.generate_key |= is_generated_key;
        let data_type =
            if is_generated_key { ColumnType::Int } else { column_type(&column.data_type)? };
        definition.columns.push((column.name.text.clone(), data_type));
    }
    match &table.kind {
        ast::TableKind::Node { .. } => transaction.create_node_table(&definition).map(drop),
        ast::TableKind::Edge { ends } => {
            let resolve = |(from, to): &(Name, Name)| {
                Ok((node_table(catalog, from)?, node_table(catalog, to)?))
            };
            let ends = ends.iter().map(resolve).collect::<Result<Vec<_>>>()?;
            transaction.create_edge_table(&definition, &ends)
        }
    }
    .at(table.name.span)
}

pub(super) fn alter_table(
    table: &Name,
    change: &Alteration,
    transaction: &mut Transaction,
) -> Result<()> {
    let schema = schema(transaction.current().catalog(), table)?;
    let has = |column: &Name| schema.column(&column.text).is_some();
    let table = &*table.text;
    match change {
        Alteration::AddColumn { column, if_not_exists: true } if has(&column.name) => Ok(()),
        Alteration::AddColumn { column: ast::ColumnDefinition { name, data_type }, .. } => {
            transaction
                .add_column(table, &name.text, column_type(data_type)?)
                .map(drop)
                .at(name.span)
        }
        Alteration::DropColumn { name, if_exists: true } if !has(name) => Ok(()),
        Alteration::DropColumn { name, .. } => {
            transaction.drop_column(table, &name.text).at(name.span)
        }
        Alteration::RenameColumn(old, new) => {
            let span = if has(old) { new.span } else { old.span };
            transaction.rename_column(table, &old.text, &new.text).at(span)
        }
        Alteration::RenameTable(name) => {
            let message = "a table cannot be renamed, because its name is the label of its rows";
            Err(Error::new(ErrorKind::Semantic, message).at(name.span))
        }
        Alteration::SetValidity(columns) => {
            let missing = columns.iter().flat_map(validity_columns).find(|name| !has(name));
            let changed = transaction.set_validity(table, columns.as_ref().map(validity));
            match missing {
                Some(name) => changed.at(name.span),
                None => Ok(changed?),
            }
        }
    }
}

pub(super) fn create_index(
    index: &ast::Index,
    if_not_exists: bool,
    transaction: &mut Transaction,
    context: &Context,
) -> Result<()> {
    let ast::Index { table, column, .. } = index;
    let snapshot = transaction.snapshot();
    if index_name(&snapshot, index)?.is_some() {
        let message = format!("`{}` already has an index on `{}`", table.text, column.text);
        let exists = Error::new(ErrorKind::Name, message).at(column.span);
        return if if_not_exists { Ok(()) } else { Err(exists) };
    }
    let schema = indexed_schema(&snapshot, index)?;
    let info = schema.column(&column.text);
    // The column's id keeps the name unique when columns are renamed.
    let name = format!("{}({})#{}", schema.name, column.text, info.map_or(0, |it| it.id.0));
    if index.vector {
        return nearest::create_index(&name, &table.text, &column.text, transaction, context)
            .at(column.span);
    }
    let holds_vectors = info.is_some_and(|it| matches!(it.column_type, ColumnType::Vector(_)));
    transaction.create_index(&name, &table.text, &column.text).at(column.span).map_err(|error| {
        if holds_vectors { error.with_hint("write CREATE VECTOR INDEX") } else { error }
    })
}

pub(super) fn drop_index(
    index: &ast::Index,
    if_exists: bool,
    transaction: &mut Transaction,
) -> Result<()> {
    match index_name(transaction.current(), index)? {
        Some(name) => Ok(transaction.drop_index(&name)?),
        None if if_exists => Ok(()),
        None => {
            let kind = if index.vector { "vector index" } else { "index" };
            let message =
                format!("`{}` has no {kind} on `{}`", index.table.text, index.column.text);
            Err(Error::new(ErrorKind::Name, message).at(index.column.span))
        }
    }
}

pub(super) fn create_subgraph(
    subgraph: &ast::CreateSubgraph,
    text: &str,
    transaction: &mut Transaction,
    context: &Context,
) -> Result<()> {
    let name = &subgraph.name;
    if subgraph.if_not_exists && transaction.current().catalog().subgraph(&name.text).is_some() {
        return Ok(());
    }
    query::subgraph::check(subgraph, transaction.current(), context)?;
    transaction.create_subgraph(&name.text, text).at(name.span)
}

pub(super) fn drop_object(
    object: Object,
    name: &Name,
    if_exists: bool,
    transaction: &mut Transaction,
) -> Result<()> {
    let catalog = transaction.current().catalog();
    let Name { text: name, span } = name;
    match object {
        Object::Table if if_exists && catalog.table(name).is_none() => Ok(()),
        Object::Subgraph if if_exists && catalog.subgraph(name).is_none() => Ok(()),
        Object::Result if if_exists && catalog.result(name).is_none() => Ok(()),
        Object::Table => transaction.drop_table(name).at(*span),
        Object::Subgraph => {
            results::check_subgraph_unused(catalog, name).at(*span)?;
            transaction.drop_subgraph(name).at(*span)
        }
        Object::Result => {
            results::check_result_unused(catalog, name).at(*span)?;
            transaction.drop_result(name).at(*span)
        }
    }
}

fn is_serial(data_type: &ast::TypeName) -> bool {
    data_type.dimensions.is_empty() && data_type.base.text.eq_ignore_ascii_case("SERIAL")
}

fn column_type(data_type: &ast::TypeName) -> Result<ColumnType> {
    let refuse = |message: String| Error::new(ErrorKind::Type, message).at(data_type.span);
    let base = &data_type.base;
    let Some((name, element)) = TYPES.iter().find(|(name, _)| base.text.eq_ignore_ascii_case(name))
    else {
        let known = TYPES.iter().map(|(name, _)| name);
        return Err(Error::unknown("type", &base.text, known).at(base.span));
    };
    match (*name, &data_type.dimensions[..]) {
        ("SERIAL", _) => Err(refuse("only a table's key can be SERIAL".into())),
        (_, []) => Ok(element.clone()),
        (_, [None]) => Ok(ColumnType::List(Box::new(element.clone()))),
        ("FLOAT", &[Some(length @ 1..=LONGEST_VECTOR)]) => Ok(ColumnType::Vector(length as u32)),
        ("FLOAT", [Some(_)]) => Err(refuse(format!("a vector has 1 to {LONGEST_VECTOR} numbers"))),
        (_, [Some(length)]) => Err(refuse("only FLOAT lists can have a fixed length".into())
            .with_hint(format!("write FLOAT[{length}] or {name}[]"))),
        _ => Err(refuse("a property cannot hold lists of lists".into())),
    }
}

fn validity(columns: &ast::Validity) -> Validity<String> {
    let text = |name: &Name| name.text.clone();
    match columns {
        ast::Validity::At(at) => Validity::At(text(at)),
        ast::Validity::From(start, end) => Validity::From(text(start), end.as_ref().map(text)),
    }
}

fn validity_columns(validity: &ast::Validity) -> impl Iterator<Item = &Name> {
    let (start, end) = match validity {
        ast::Validity::At(at) => (at, None),
        ast::Validity::From(start, end) => (start, end.as_ref()),
    };
    std::iter::once(start).chain(end)
}

fn node_table(catalog: &Catalog, name: &Name) -> Result<NodeTableId> {
    let known = catalog.node_tables().iter().map(|table| &table.name);
    let table = catalog.node_table(&name.text).map(|table| table.id);
    table.ok_or_else(|| Error::unknown("node table", &name.text, known).at(name.span))
}

fn schema<'a>(catalog: &'a Catalog, name: &Name) -> Result<&'a Schema> {
    catalog.table(&name.text).ok_or_else(|| {
        let nodes = catalog.node_tables().iter().map(|table| &table.name);
        let edges = catalog.edge_tables().iter().map(|table| &table.name);
        Error::unknown("table", &name.text, nodes.chain(edges)).at(name.span)
    })
}

/// The table that an index is on. A vector index may name a label of the open table.
fn indexed_schema<'a>(snapshot: &'a Snapshot, index: &ast::Index) -> Result<&'a Schema> {
    let (catalog, open) = (snapshot.catalog(), snapshot.nodes(NodeTableId::OPEN)?);
    let is_label = catalog.labels().iter().any(|label| **label == *index.table.text);
    let column = open.schema().column(&index.column.text);
    if is_label && (index.vector || column.is_some_and(|it| open.schema().has_vector_index(it.id)))
    {
        return Ok(open.schema());
    }
    schema(catalog, &index.table)
}

/// The store's name for the index on a column, if it has one. `VECTOR` takes only a vector index.
fn index_name(snapshot: &Snapshot, index: &ast::Index) -> Result<Option<String>> {
    let schema = indexed_schema(snapshot, index)?;
    let column = schema.column(&index.column.text).map(|column| column.id);
    let column = column.filter(|&id| !index.vector || schema.has_vector_index(id));
    let found = schema.indexes.iter().find(|index| Some(index.column) == column);
    Ok(found.map(|index| index.name.to_string()))
}
