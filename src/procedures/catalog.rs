//! The procedures that describe the database.

use ballroom_storage::{
    Catalog, ColumnId, NodeTableId, Schema, Snapshot, TableKind, Validity, Value,
};

use super::ANALYSES;
use super::arguments::{Columns, signature_columns, to_columns};
use super::describe::Describe;
use super::history::PASTS;
use super::nearest::Nearest;
use super::storing::Refresh;
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::results::{Definition, Summary};

type Row = Vec<Value>;

/// A procedure without arguments.
pub(super) struct Listing {
    name: &'static str,
    purpose: &'static str,
    columns: Columns,
    rows: fn(&Snapshot) -> Result<Vec<Row>>,
}

pub(super) static LISTINGS: [Listing; 5] = [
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
        name: "show_procedures",
        purpose: "lists the procedures",
        columns: &[("usage", Yield::String), ("purpose", Yield::String), ("options", Yield::List)],
        rows: procedures,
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
        if !arguments.is_empty() {
            let message = format!("`{}` takes no arguments", self.name);
            return Err(Error::new(ErrorKind::Argument, message));
        }
        let columns = signature_columns(self.columns);
        Ok(Signature { columns, writes: false, reads_whole_graph: false })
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
        let role = match column.id {
            id if schema.key == Some(id) => " PRIMARY KEY",
            id if schema.is_indexed(id) => " INDEXED",
            id if schema.has_vector_index(id) => " VECTOR INDEXED",
            _ => "",
        };
        format!("{} {}{role}", column.name, column.column_type).into()
    });
    let name = |id: ColumnId| schema.column_by_id(id).map_or("", |column| &column.name);
    let validity = schema.validity.map(|validity| match validity {
        Validity::At(at) => format!("AT {}", name(at)),
        Validity::From(start, None) => format!("FROM {}", name(start)),
        Validity::From(start, Some(end)) => format!("FROM {} TO {}", name(start), name(end)),
    });
    vec![
        Some(schema.name.clone()).filter(|name| !name.is_empty()).into(),
        format!("{origin} {element}").into(),
        count.into(),
        Value::List(columns.collect()),
        ends,
        validity.into(),
    ]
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

fn procedures(_: &Snapshot) -> Result<Vec<Row>> {
    let row = |usage: String, purpose: &str, options: &[&str]| {
        let options = options.iter().map(|&option| option.into()).collect();
        vec![usage.into(), purpose.into(), Value::List(options)]
    };
    let analyses =
        ANALYSES.map(|analysis| row(analysis.usage(), analysis.purpose, &analysis.option_names()));
    let refresh = row(Refresh::USAGE.into(), Refresh::PURPOSE, &[]);
    let nearest = row(Nearest::USAGE.into(), Nearest::PURPOSE, Nearest::OPTIONS);
    let describe = row(Describe::USAGE.into(), Describe::PURPOSE, Describe::OPTIONS);
    let pasts = PASTS.iter().map(|it| row(it.usage.into(), it.purpose, &[]));
    let listings = LISTINGS.iter().map(|it| row(format!("{}()", it.name), it.purpose, &[]));
    Ok(analyses
        .into_iter()
        .chain([describe, nearest, refresh])
        .chain(pasts)
        .chain(listings)
        .collect())
}
