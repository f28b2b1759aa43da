//! Keeps the outcome of an analysis under a name, and computes it again on demand.

use std::sync::Arc;
use std::time::Instant;

use ballroom_grammar::Span;
use ballroom_storage::{Catalog, Snapshot, Transaction, Value};

use super::ANALYSES;
use super::analysis::{Call, Fitted, SUMMARY};
use super::arguments::{Arguments, options_at, signature_columns, to_columns};
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::results::{self, Definition};

const SUMMARY_BLOB: &str = "summary";

/// How large a result's subgraph was, and when.
pub(super) struct Summary {
    pub nodes: u64,
    pub edges: u64,
    /// The last commit that the computation saw, or its own if no other came between.
    pub commit: u64,
}

impl Summary {
    pub fn of(snapshot: &Snapshot, name: &str) -> Result<Self> {
        let bytes = snapshot.result_blob(name, SUMMARY_BLOB)?.unwrap_or_default();
        match *bytes.as_chunks().0 {
            [nodes, edges, commit] => {
                let [nodes, edges, commit] = [nodes, edges, commit].map(u64::from_le_bytes);
                Ok(Self { nodes, edges, commit })
            }
            _ => {
                let message = format!("the summary of the result `{name}` is damaged");
                Err(Error::new(ErrorKind::Storage, message))
            }
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        [self.nodes, self.edges, self.commit].map(u64::to_le_bytes).concat()
    }
}

/// Runs a call on a snapshot, stores its outcome, refits what depends on it, and gives its row.
pub(super) fn store(
    call: &Call,
    name: &Arc<str>,
    access: &mut Access,
    context: &Context,
) -> Result<Vec<Value>> {
    let started = Instant::now();
    let definition = call.definition();
    let definition_bytes = definition.to_bytes()?;
    let blame = |error| call.options.blame("store", error);
    let snapshot = access.snapshot();
    check_name(snapshot.catalog(), name, &definition).map_err(blame)?;

    let fitted = call.job.fit(&call.scope(&snapshot, context));
    let mut fitted = fitted.map_err(|error| call.options.locate(error))?;
    context.check_cancelled()?;

    // Other writers have carried on meanwhile.
    let transaction = access.writer()?;
    let catalog = transaction.current().catalog();
    check_name(catalog, name, &definition).map_err(blame)?;
    if let Some((subgraph, span)) = &call.subgraph {
        let text = |catalog: &Catalog| catalog.subgraph(subgraph).map(|s| s.definition.clone());
        if text(catalog) != text(snapshot.catalog()) {
            let message = format!("the subgraph `{subgraph}` was dropped while this call ran");
            return Err(Error::new(ErrorKind::Transaction, message).at(*span));
        }
    }
    let dependents = results::dependents(catalog, name)?;
    let is_current = transaction.base().commit_number() == snapshot.commit_number();
    let summary = Summary {
        nodes: fitted.projection.graph.node_count() as u64,
        edges: fitted.projection.graph.edge_count() as u64,
        commit: if is_current { transaction.commit_number() } else { snapshot.commit_number() },
    };
    fitted.blobs.push((SUMMARY_BLOB, summary.to_bytes()));
    write(transaction, name, definition_bytes, &fitted)?;

    for dependent in dependents {
        refresh(&dependent, call.options.span(), access, context)?;
    }
    let seconds = started.elapsed().as_millis() as f64 / 1000.0;
    let (nodes, edges) = (summary.nodes as i64, summary.edges as i64);
    let row = [name.clone().into(), nodes.into(), edges.into(), seconds.into()];
    Ok(row.into_iter().chain(fitted.summary).collect())
}

/// Fails unless the result of `definition` may take this name.
fn check_name(catalog: &Catalog, name: &str, definition: &Definition) -> Result<()> {
    if let Some(table) = catalog.node_tables().iter().find(|table| table.column(name).is_some()) {
        let owner =
            if table.name.is_empty() { "some nodes".into() } else { format!("`{}`", table.name) };
        let message = format!("`{name}` is a property of {owner}, so no result can have that name");
        return Err(Error::new(ErrorKind::Name, message));
    }
    if definition.uses_result(name) {
        let message = format!("the result `{name}` cannot be computed from itself");
        return Err(Error::new(ErrorKind::Argument, message));
    }
    match catalog.result(name) {
        Some(old) if Definition::of(old)? != *definition => {
            results::check_result_unused(catalog, name)
        }
        _ => Ok(()),
    }
}

fn write(
    transaction: &mut Transaction,
    name: &str,
    definition: Vec<u8>,
    fitted: &Fitted,
) -> Result<()> {
    if transaction.current().catalog().result(name).is_some() {
        transaction.drop_result(name)?;
    }
    transaction.create_result(name, definition, fitted.value_type.clone())?;
    for (table, mut members) in fitted.projection.nodes.by_table() {
        let nodes = transaction.current().nodes(table)?;
        members.retain(|&(row, _)| nodes.is_live(row));
        let (rows, positions): (Vec<u32>, Vec<u32>) = members.into_iter().unzip();
        transaction.set_result_values(name, table, &rows, fitted.values.take(&positions))?;
    }
    for (blob, bytes) in &fitted.blobs {
        transaction.set_result_blob(name, blob, bytes)?;
    }
    Ok(())
}

/// Repeats the call that made a result. Its errors point at `span`.
fn refresh(
    name: &Arc<str>,
    span: Span,
    access: &mut Access,
    context: &Context,
) -> Result<Vec<Value>> {
    let Definition { procedure, subgraph, options } =
        Definition::named(access.current().catalog(), name).at(span)?;
    let Some(analysis) = ANALYSES.into_iter().find(|analysis| *analysis.name == *procedure) else {
        let message = format!("the result `{name}` was made by `{procedure}`, which is unknown");
        return Err(Error::new(ErrorKind::Storage, message));
    };
    let options = options_at(&analysis.title(), analysis.options, &options, span)?;
    let call = Call::new(analysis, subgraph.map(|subgraph| (subgraph, span)), options)?;
    store(&call, name, access, context)
}

/// `CALL refresh('name')`
pub(super) struct Refresh;

impl Refresh {
    pub const USAGE: &str = "refresh('result')";
    pub const PURPOSE: &str = "computes a stored result again from the present graph";
}

impl Procedure for Refresh {
    fn name(&self) -> &str {
        "refresh"
    }

    fn bind(&self, _: &[Option<Argument>]) -> Result<Signature> {
        Ok(Signature {
            columns: signature_columns(SUMMARY),
            writes: true,
            reads_whole_graph: false,
        })
    }

    fn call(
        &self,
        arguments: &[Argument],
        _: &Signature,
        access: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        match Arguments::read(Self::USAGE, arguments)? {
            Arguments { name: Some((name, span)), options } if options.is_empty() => {
                Ok(to_columns(SUMMARY.len(), [refresh(&name, span, access, context)?]))
            }
            _ => Err(Error::new(ErrorKind::Argument, "`refresh` takes the name of a result")
                .with_hint(format!("write {}", Self::USAGE))),
        }
    }
}
