//! Hands each kind of statement to the code that carries it out.

use std::sync::Arc;

use ballroom_grammar::ast::{CopySource, CopyTo, Expr, Name, Query, StatementKind};
use ballroom_storage::Value;

use super::plans::Parsed;
use super::{Shared, definitions};
use crate::access::Access;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::files;
use crate::options::{Given, Options};
use crate::query;
use crate::rows::Rows;

/// Runs any statement but `CHECKPOINT` and those that begin or end a transaction.
pub(super) fn run(
    parsed: &Parsed,
    shared: &Shared,
    access: &mut Access,
    context: &Context,
) -> Result<Rows> {
    let statement = &parsed.statement;
    match &statement.kind {
        StatementKind::Query(query) | StatementKind::Profile(query) => {
            return run_query(query, parsed, shared, access, context);
        }
        StatementKind::Explain(query) => {
            let plan = parsed.plan(query, access.current(), &shared.procedures, context)?;
            return Ok(Rows::of_column("plan", plan.explain().into_iter().map(Value::from)));
        }
        StatementKind::CreateTable(table) => definitions::create_table(table, access.writer()?)?,
        StatementKind::AlterTable(table, change) => {
            definitions::alter_table(table, change, access.writer()?)?;
        }
        StatementKind::CreateIndex { index, if_not_exists } => {
            definitions::create_index(index, *if_not_exists, access.writer()?, context)?;
        }
        StatementKind::DropIndex { index, if_exists } => {
            definitions::drop_index(index, *if_exists, access.writer()?)?;
        }
        StatementKind::CreateSubgraph(subgraph) => {
            let text = &parsed.text[statement.span.start..statement.span.end];
            definitions::create_subgraph(subgraph, text, access.writer()?, context)?;
        }
        StatementKind::Drop { object, name, if_exists } => {
            definitions::drop_object(*object, name, *if_exists, access.writer()?)?;
        }
        StatementKind::CopyFrom(copy) => {
            let mut options = options("COPY", files::COPY_FROM_OPTIONS, &copy.options, context)?;
            let path = path(&copy.file, context)?;
            let counts =
                files::copy_from(&copy.table, &path, &mut options, access.writer()?, context);
            return counts.map(Rows::of_counts).at(copy.file.span);
        }
        StatementKind::CopyTo(copy) => copy_to(copy, parsed, shared, access, context)?,
        StatementKind::ExportDatabase(folder, given) => {
            options("EXPORT DATABASE", &[], given, context)?;
            files::export_database(&path(folder, context)?, access.current(), context)
                .at(folder.span)?;
        }
        StatementKind::ImportDatabase(folder) => {
            let define = |text: &str, transaction: &mut _| {
                let parsed = shared.plans.parse(text)?;
                run(&parsed, shared, &mut Access::within(transaction), context).map(drop)
            };
            let counts =
                files::import_database(&path(folder, context)?, &define, access.writer()?, context);
            return counts.map(Rows::of_counts).at(folder.span);
        }
        StatementKind::Backup(folder) => {
            let path = context.resolve_path(&*path(folder, context)?);
            access.committed().backup(path).at(folder.span)?;
        }
        StatementKind::Begin { .. }
        | StatementKind::Commit
        | StatementKind::Rollback
        | StatementKind::Checkpoint => {
            return Err(Error::new(ErrorKind::Internal, "only a session runs this statement"));
        }
    }
    Ok(Rows::default())
}

fn run_query(
    query: &Query,
    parsed: &Parsed,
    shared: &Shared,
    access: &mut Access,
    context: &Context,
) -> Result<Rows> {
    let version = access.current().catalog_version();
    let mut plan = parsed.plan(query, access.current(), &shared.procedures, context)?;
    if plan.writes() {
        access.check_writable()?;
    }
    // The writer before us may have changed the catalog while we waited for it.
    if plan.updates() && access.writer()?.current().catalog_version() != version {
        plan = parsed.plan(query, access.current(), &shared.procedures, context)?;
    }
    if let StatementKind::Profile(_) = parsed.statement.kind {
        let (table, counts) = plan.profile(access, context)?;
        let columns = ["operator", "rows", "milliseconds"].map(Arc::from);
        return Ok(Rows::of_batches(columns.into(), vec![table], None, counts));
    }
    let mut batches = Vec::new();
    let counts = plan.run(access, context, &mut |batch| {
        batches.push(batch);
        Ok(())
    })?;
    let snapshot = (!batches.is_empty()).then(|| access.snapshot());
    Ok(Rows::of_batches(plan.columns().into(), batches, snapshot, counts))
}

fn copy_to(
    copy: &CopyTo,
    parsed: &Parsed,
    shared: &Shared,
    access: &mut Access,
    context: &Context,
) -> Result<()> {
    let mut options = options("COPY TO", files::COPY_TO_OPTIONS, &copy.options, context)?;
    let path = path(&copy.file, context)?;
    let file = files::Destination::new(&path, &mut options).at(copy.file.span)?;
    let query = match &copy.source {
        CopySource::Query(query) => query,
        CopySource::Table(name) => {
            return file
                .write_table(name, &mut options, access.current(), context)
                .at(copy.file.span);
        }
    };
    options.finish("to a query in this format")?;
    let plan = parsed.plan(query, access.current(), &shared.procedures, context)?;
    if plan.writes() {
        let message =
            "the query of a COPY TO cannot write, as no rollback could take back the file";
        return Err(Error::new(ErrorKind::Semantic, message).at(query.span));
    }
    let snapshot = access.snapshot();
    let run = |sink: &mut dyn FnMut(_) -> _| plan.run(access, context, sink).map(drop);
    file.write_result(plan.columns(), run, &snapshot, context).at(copy.file.span)
}

fn options(
    owner: &str,
    known: &[&str],
    options: &[(Name, Expr)],
    context: &Context,
) -> Result<Options> {
    let evaluate = |(name, value): &(Name, Expr)| {
        Ok(Given {
            name: name.text.as_str().into(),
            name_span: name.span,
            value: query::constant(value, context)?,
            value_span: value.span,
        })
    };
    Options::new(owner, known, options.iter().map(evaluate).collect::<Result<_>>()?)
}

fn path(expression: &Expr, context: &Context) -> Result<Arc<str>> {
    match query::constant(expression, context)? {
        Value::String(path) => Ok(path),
        other => {
            let message = format!("a path must be a string, not {}", other.type_name());
            Err(Error::new(ErrorKind::Type, message).at(expression.span))
        }
    }
}
