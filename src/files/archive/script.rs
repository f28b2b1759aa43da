//! A catalog as statements.

use std::fmt::Write;

use ballroom_grammar::quote_name;
use ballroom_storage::{
    Catalog, ColumnId, EdgeTable, NodeTableId, Schema, Snapshot, TableKind, Validity, Value,
};

use super::MANIFEST;
use crate::elements::Elements;
use crate::error::Result;
use crate::render::{Style, literal};
use crate::results::Definition;

/// Whether the script defines the table. The manifest defines the others.
pub(super) fn declares(schema: &Schema, edges: Option<&EdgeTable>) -> bool {
    schema.kind == TableKind::Declared && !edges.is_some_and(|table| table.predicted)
}

pub(super) fn schema(snapshot: &Snapshot) -> Result<String> {
    let catalog = snapshot.catalog();
    let nodes = catalog.node_tables()[1..].iter().map(|table| (&*table.schema, None));
    let edges = catalog.edge_tables().iter().map(|table| (&*table.schema, Some(table)));
    let mut script = String::new();
    for (schema, edges) in nodes.chain(edges) {
        let statement = declaration(schema, edges, catalog);
        let _ = match declares(schema, edges) {
            true => writeln!(script, "{statement};"),
            false => writeln!(
                script,
                "// Never declared, so {MANIFEST} defines it. It is much like:\n{};",
                commented(&statement)
            ),
        };
        script += &indexes(schema, &schema.name);
    }
    // Any label of the open table names its indexes.
    let open = snapshot.nodes(NodeTableId::OPEN)?;
    script.extend(open.extra_labels().next().map(|label| indexes(open.schema(), label)));
    for subgraph in catalog.subgraphs() {
        let _ = writeln!(script, "{};", subgraph.definition);
    }
    Ok(script)
}

fn indexes(schema: &Schema, table: &str) -> String {
    let statements = schema.indexes.iter().map(|index| {
        let kind = if schema.has_vector_index(index.column) { "VECTOR INDEX" } else { "INDEX" };
        format!("CREATE {kind} ON {} ({});\n", quote_name(table), name(schema, index.column))
    });
    statements.collect()
}

fn commented(text: &str) -> String {
    format!("// {}", text.replace(['\n', '\r'], " "))
}

fn name(schema: &Schema, id: ColumnId) -> String {
    schema.column_by_id(id).map(|column| quote_name(&column.name).to_string()).unwrap_or_default()
}

fn declaration(schema: &Schema, edges: Option<&EdgeTable>, catalog: &Catalog) -> String {
    let table = |id| {
        catalog.node_table_by_id(id).map(|it| quote_name(&it.name).to_string()).unwrap_or_default()
    };
    let sets = edges.iter().flat_map(|edges| &edges.sets);
    let ends = sets.map(|set| format!("FROM {} TO {}", table(set.from), table(set.to)));
    let columns = schema.columns.iter().map(|column| {
        match (schema.key == Some(column.id), quote_name(&column.name)) {
            (true, name) if schema.generate_key => format!("{name} SERIAL PRIMARY KEY"),
            (true, name) => format!("{name} {} PRIMARY KEY", column.column_type),
            (false, name) => format!("{name} {}", column.column_type),
        }
    });
    let validity = match schema.validity {
        None => String::new(),
        Some(Validity::At(time)) => format!(" VALID AT {}", name(schema, time)),
        Some(Validity::From(start, None)) => format!(" VALID FROM {}", name(schema, start)),
        Some(Validity::From(start, Some(end))) => {
            format!(" VALID FROM {} TO {}", name(schema, start), name(schema, end))
        }
    };
    let kind = if edges.is_some() { "REL" } else { "NODE" };
    let parts: Vec<_> = ends.chain(columns).collect();
    format!("CREATE {kind} TABLE {} ({}){validity}", quote_name(&schema.name), parts.join(", "))
}

/// The calls that made the stored results.
pub(super) fn results(catalog: &Catalog) -> Result<String> {
    let mut script = String::new();
    for result in catalog.results() {
        let Definition { procedure, subgraph, options } = Definition::of(result)?;
        let subgraph =
            subgraph.map(|name| format!("{}, ", Value::String(name))).unwrap_or_default();
        let options = literal(&options.into(), &Elements::default(), Style::default())?;
        let _ = writeln!(script, "CALL {procedure}({subgraph}{options});");
    }
    Ok(script)
}
