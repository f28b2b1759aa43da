//! Keeps the outcome of an analysis under a name, and computes it again on demand.

use std::sync::Arc;
use std::time::Instant;

use ballroom_grammar::Span;
use ballroom_storage::{NodeId, Snapshot, Transaction, Value};

use super::ANALYSES;
use super::analysis::{Analysis, Call, Fitted, SUMMARY};
use super::arguments::{Arguments, signature_columns, to_columns};
use super::succession::Succession;
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::maintain::{self, Keeper, Maintainer, Origin};
use crate::results::{self, Definition, Summary};

/// An analysis as one database calls it.
pub(super) struct Installed(pub &'static Analysis, pub Arc<Keeper>);

impl Procedure for Installed {
    fn name(&self) -> &str {
        self.0.name
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        let Arguments { name, options } =
            Arguments::read(&self.0.usage(), arguments.iter().flatten())?;
        let is_settled = arguments.iter().all(Option::is_some)
            && options.iter().all(|option| !option.value.is_null());
        let options = self.0.accept(options)?;
        let writes = options.has("store");
        if is_settled {
            Call::new(self.0, name, options)?;
        }
        let columns = match writes {
            true => [SUMMARY, self.0.summary].into_iter().flat_map(signature_columns).collect(),
            false => signature_columns(self.0.columns),
        };
        Ok(Signature { columns, writes, reads_whole_graph: true })
    }

    fn call(
        &self,
        arguments: &[Argument],
        signature: &Signature,
        access: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        let call = Call::of_statement(self.0, arguments, signature)?;
        match &call.store {
            None => {
                let rows = call.job.rows(&call.scope(access.current(), context));
                rows.map_err(|error| call.options.locate(error))
            }
            Some(name) => {
                let summary = store(&call, name, &self.1, access, context)?;
                Ok(to_columns(summary.len(), [summary]))
            }
        }
    }
}

/// Runs a call on a snapshot, stores its outcome, refits what depends on it, and gives its row.
pub(super) fn store(
    call: &Call,
    name: &Arc<str>,
    keeper: &Keeper,
    access: &mut Access,
    context: &Context,
) -> Result<Vec<Value>> {
    let started = Instant::now();
    let definition = call.definition();
    let definition_bytes = definition.to_bytes()?;
    let blame = |error| call.options.blame("store", error);
    let snapshot = access.snapshot();
    check_name(&snapshot, name, &definition).map_err(blame)?;
    if call.maintain && call.job.maintainer(&snapshot)?.is_none() {
        return Err(cannot_maintain(call));
    }

    let scope = call.scope(&snapshot, context);
    let locate = |error| call.options.locate(error);
    let mut fitted = call.job.fit(&scope).map_err(locate)?;
    let mut succession = Succession::of(&mut fitted, &snapshot, name, &definition)?;
    let mut maintainer = None;
    if call.maintain {
        maintainer = call.job.start(&scope, &mut fitted, succession.next_id).map_err(locate)?;
    }
    let latest = maintain::latest_start(&snapshot, definition.subgraph.as_deref(), context)?;
    context.check_cancelled()?;

    // Other writers have carried on meanwhile.
    let transaction = access.writer()?;
    let current = transaction.snapshot();
    check_name(&current, name, &definition).map_err(blame)?;
    if let Some((subgraph, span)) = &call.subgraph {
        let text = |it: &Snapshot| it.catalog().subgraph(subgraph).map(|s| s.definition.clone());
        if text(&current) != text(&snapshot) {
            let message = format!("the subgraph `{subgraph}` was dropped while this call ran");
            return Err(Error::new(ErrorKind::Transaction, message).at(*span));
        }
    }
    let is_current = transaction.base().commit_number() == snapshot.commit_number();
    if !is_current && succession.catch_up(&mut fitted, &current, name, &definition)? {
        // Its working state has the ids of before; a new maintainer reads the stored ones.
        maintainer = maintainer.and(call.job.maintainer(&current)?);
    }
    let dependents = results::dependents(current.catalog(), name)?;
    let summary = Summary {
        nodes: fitted.projection.graph.node_count() as u64,
        edges: fitted.projection.graph.edge_count() as u64,
        commit: if is_current { transaction.commit_number() } else { snapshot.commit_number() },
        is_maintained: call.maintain,
        fit: rand::random(),
        stale: 0,
        next_id: succession.next_id,
        latest,
    };
    write(transaction, name, definition_bytes, &fitted)?;
    summary.write(transaction, name)?;
    succession.write(transaction, &current, name, &definition, latest)?;
    if let Some(maintainer) = maintainer {
        let origin = if is_current {
            let (snapshot, changes) = (transaction.snapshot(), Some(transaction.changes().len()));
            Origin { snapshot, changes, departed: Default::default() }
        } else {
            let is_live =
                |node: NodeId| current.nodes(node.table).is_ok_and(|it| it.is_live(node.row));
            let nodes =
                fitted.projection.nodes.ids().enumerate().filter(|&(_, node)| !is_live(node));
            let departed = nodes.map(|(at, node)| (node, fitted.values.get(at))).collect();
            Origin { snapshot: snapshot.clone(), changes: None, departed }
        };
        keeper.adopt(summary.fit, &definition, maintainer, origin);
    }

    for dependent in dependents {
        refresh(&dependent, call.options.span(), keeper, access, context)?;
    }
    let seconds = started.elapsed().as_millis() as f64 / 1000.0;
    let (nodes, edges) = (summary.nodes as i64, summary.edges as i64);
    let row = [name.clone().into(), nodes.into(), edges.into(), seconds.into()];
    Ok(row.into_iter().chain(fitted.summary).collect())
}

fn cannot_maintain(call: &Call) -> Error {
    call.options
        .refuse("maintain", "the result of this method cannot be maintained")
        .with_hint("store it without `maintain`, and CALL refresh when it has grown stale")
}

/// Fails unless the result of `definition` may take this name.
fn check_name(snapshot: &Snapshot, name: &str, definition: &Definition) -> Result<()> {
    let catalog = snapshot.catalog();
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
            if Summary::of(snapshot, name)?.is_maintained {
                let message =
                    format!("the result `{name}` is maintained, so no other call can replace it");
                return Err(Error::new(ErrorKind::Constraint, message).with_hint(format!(
                    "DROP RESULT {} first",
                    ballroom_grammar::quote_name(name)
                )));
            }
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
        // Another writer may have dropped it.
        let Ok(nodes) = transaction.current().nodes(table) else { continue };
        members.retain(|&(row, _)| nodes.is_live(row));
        let (rows, positions): (Vec<u32>, Vec<u32>) = members.into_iter().unzip();
        transaction.set_result_values(name, table, &rows, fitted.values.take(&positions))?;
    }
    for (blob, bytes) in &fitted.blobs {
        transaction.set_result_blob(name, blob, bytes)?;
    }
    Ok(())
}

/// The call that made a result. Its errors point at `span`.
fn recall(Definition { procedure, subgraph, options }: &Definition, span: Span) -> Result<Call> {
    let Some(analysis) = ANALYSES.into_iter().find(|analysis| *analysis.name == **procedure) else {
        let message = format!("a result was made by `{procedure}`, which is unknown");
        return Err(Error::new(ErrorKind::Storage, message));
    };
    let options = analysis.recall(options, span)?;
    Call::new(analysis, subgraph.clone().map(|subgraph| (subgraph, span)), options)
}

/// A new maintainer for a stored result.
pub(crate) fn revive(definition: &Definition, snapshot: &Snapshot) -> Result<Box<dyn Maintainer>> {
    let call = recall(definition, Span::default())?;
    call.job.maintainer(snapshot)?.ok_or_else(|| cannot_maintain(&call))
}

/// Repeats the call that made a result. Its errors point at `span`.
fn refresh(
    name: &Arc<str>,
    span: Span,
    keeper: &Keeper,
    access: &mut Access,
    context: &Context,
) -> Result<Vec<Value>> {
    let definition = Definition::named(access.current().catalog(), name).at(span)?;
    store(&recall(&definition, span)?, name, keeper, access, context)
}

/// `CALL refresh('name')`
pub(super) struct Refresh(pub Arc<Keeper>);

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
                Ok(to_columns(SUMMARY.len(), [refresh(&name, span, &self.0, access, context)?]))
            }
            _ => Err(Error::new(ErrorKind::Argument, "`refresh` takes the name of a result")
                .with_hint(format!("write {}", Self::USAGE))),
        }
    }
}
