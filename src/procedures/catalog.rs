//! The procedures that describe the database.

use ballroom_storage::{
    Catalog, ColumnId, NodeTableId, Schema, Snapshot, TableKind, Validity, Value,
};

use super::arguments::{Columns, signature_columns, to_columns};
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::results::{Definition, Summary};

type Row = Vec<Value>;

/// A procedure without arguments.
pub(super) struct Listing {
    pub name: &'static str,
    pub purpose: &'static str,
    pub columns: Columns,
    rows: fn(&Snapshot) -> Result<Vec<Row>>,
}

pub(super) static LISTINGS: [Listing; 6] = [
    Listing {
        name: "show_tables",
        purpose: "lists the node and edge tables",
        columns: &[
            ("name", Yield::String),
            ("kind", Yield::String),
            ("rows", Yield::Int),
            ("columns", Yield::List),
            ("ends", Yield::List),
            ("validity", Yield::String),
        ],
        rows: tables,
    },
    Listing {
        name: "show_columns",
        purpose: "lists the properties of each table",
        columns: &[
            ("table", Yield::String),
            ("element", Yield::String),
            ("name", Yield::String),
            ("type", Yield::String),
            ("role", Yield::String),
        ],
        rows: columns,
    },
    Listing {
        name: "show_labels",
        purpose: "lists the labels of nodes",
        columns: &[("label", Yield::String)],
        rows: labels,
    },
    Listing {
        name: "show_subgraphs",
        purpose: "lists the subgraphs",
        columns: &[("name", Yield::String), ("definition", Yield::String)],
        rows: subgraphs,
    },
    Listing {
        name: "show_results",
        purpose: "lists the stored results, and how stale each is",
        columns: &[
            ("name", Yield::String),
            ("procedure", Yield::String),
            ("subgraph", Yield::String),
            ("options", Yield::Any),
            ("nodes", Yield::Int),
            ("edges", Yield::Int),
            ("commits_since", Yield::Int),
            ("maintained", Yield::Any),
            ("stale", Yield::Int),
        ],
        rows: results,
    },
    Listing {
        name: "check",
        purpose: "verifies every checksum and index",
        columns: &[("status", Yield::String)],
        rows: |snapshot| {
            snapshot.check()?;
            crate::nearest::check(snapshot).map(|()| vec![vec!["ok".into()]])
        },
    },
];

impl Procedure for &'static Listing {
    fn name(&self) -> &str {
        self.name
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        bind_listing(self.name, self.columns, arguments)
    }

    fn call(
        &self,
        _: &[Argument],
        _: &Signature,
        access: &mut Access,
        _: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        Ok(to_columns(self.columns.len(), (self.rows)(access.current())?))
    }
}

pub(super) fn bind_listing(
    name: &str,
    columns: Columns,
    arguments: &[Option<Argument>],
) -> Result<Signature> {
    if !arguments.is_empty() {
        return Err(Error::new(ErrorKind::Argument, format!("`{name}` takes no arguments")));
    }
    Ok(Signature { columns: signature_columns(columns), writes: false, reads_whole_graph: false })
}

fn tables(snapshot: &Snapshot) -> Result<Vec<Row>> {
    let catalog = snapshot.catalog();
    let mut rows = Vec::new();
    for table in catalog.node_tables() {
        let count = snapshot.nodes(table.id)?.count();
        if count > 0 || table.id != NodeTableId::OPEN {
            rows.push(table_row(table, "node", count.into(), Value::Null));
        }
    }
    for table in catalog.edge_tables() {
        let (mut count, mut ends) = (0, Vec::new());
        for set in &table.sets {
            count += i64::from(snapshot.edges(set.id)?.count());
            ends.push(format!("{}->{}", end(catalog, set.from), end(catalog, set.to)).into());
        }
        rows.push(table_row(table, "edge", count, Value::List(ends.into())));
    }
    Ok(rows)
}

fn end(catalog: &Catalog, table: NodeTableId) -> String {
    match catalog.node_table_by_id(table) {
        Some(table) if !table.name.is_empty() => format!("(:{})", table.name),
        _ => "()".into(),
    }
}

fn table_row(schema: &Schema, element: &str, count: i64, ends: Value) -> Row {
    let origin = match schema.kind {
        TableKind::Declared => "declared",
        TableKind::Inferred => "inferred",
        TableKind::Open => "open",
    };
    let columns = schema.columns.iter().map(|column| {
        let role = role(schema, column.id).map(|role| format!(" {role}")).unwrap_or_default();
        format!("{} {}{role}", column.name, column.column_type).into()
    });
    let name = |id: ColumnId| schema.column_by_id(id).map_or("", |column| &column.name);
    let validity = schema.validity.map(|validity| match validity {
        Validity::At(at) => format!("AT {}", name(at)),
        Validity::From(start, None) => format!("FROM {}", name(start)),
        Validity::From(start, Some(end)) => format!("FROM {} TO {}", name(start), name(end)),
    });
    vec![
        table_name(schema),
        format!("{origin} {element}").into(),
        count.into(),
        Value::List(columns.collect()),
        ends,
        validity.into(),
    ]
}

/// Null for the open table.
fn table_name(schema: &Schema) -> Value {
    Some(schema.name.clone()).filter(|name| !name.is_empty()).into()
}

fn role(schema: &Schema, column: ColumnId) -> Option<&'static str> {
    match column {
        id if schema.key == Some(id) => Some("PRIMARY KEY"),
        id if schema.is_indexed(id) => Some("INDEXED"),
        id if schema.has_vector_index(id) => Some("VECTOR INDEXED"),
        _ => None,
    }
}

fn columns(snapshot: &Snapshot) -> Result<Vec<Row>> {
    let catalog = snapshot.catalog();
    let nodes = catalog.node_tables().iter().map(|table| (&table.schema, "node"));
    let edges = catalog.edge_tables().iter().map(|table| (&table.schema, "edge"));
    let mut rows = Vec::new();
    for (schema, element) in nodes.chain(edges) {
        rows.extend(schema.columns.iter().map(|column| {
            let (name, of_type) =
                (column.name.clone().into(), column.column_type.to_string().into());
            vec![table_name(schema), element.into(), name, of_type, role(schema, column.id).into()]
        }));
    }
    Ok(rows)
}

fn labels(snapshot: &Snapshot) -> Result<Vec<Row>> {
    let catalog = snapshot.catalog();
    let tables = catalog.node_tables().iter().map(|table| &table.schema.name);
    let labels = tables.filter(|name| !name.is_empty()).chain(catalog.labels());
    Ok(labels.map(|label| vec![label.clone().into()]).collect())
}

fn subgraphs(snapshot: &Snapshot) -> Result<Vec<Row>> {
    let subgraphs = snapshot.catalog().subgraphs().iter();
    Ok(subgraphs.map(|s| vec![s.name.clone().into(), s.definition.clone().into()]).collect())
}

fn results(snapshot: &Snapshot) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for result in snapshot.catalog().results() {
        let Definition { procedure, subgraph, mut options } = Definition::of(result)?;
        options.remove("store");
        let Summary { nodes, edges, commit, is_maintained, stale, .. } =
            Summary::of(snapshot, &result.name)?;
        let missed =
            if is_maintained { 0 } else { snapshot.commit_number().saturating_sub(commit) };
        let call = [result.name.clone().into(), procedure.into(), subgraph.into(), options.into()];
        let counts = [nodes, edges, missed].map(|count| Value::Int(count as i64));
        let upkeep = [is_maintained.into(), is_maintained.then_some(stale as i64).into()];
        rows.push([&call[..], &counts, &upkeep].concat());
    }
    Ok(rows)
}
