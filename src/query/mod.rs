//! Queries. The binder checks a syntax tree and builds a plan, which the executor runs on batches of
//! typed columns.

mod bind;
mod counts;
mod execute;
pub(crate) mod functions;
mod output;
mod plan;
pub(crate) mod subgraph;

use std::sync::Arc;

use ballroom_grammar::{Span, ast};
use ballroom_storage::{NodeTable, Snapshot, Store, Value};

pub use counts::WriteCounts;
pub(crate) use output::Output;

use self::bind::{Binder, Bound};
use self::execute::{Batch, Reader, Runner, Writer};
use crate::access::Access;
use crate::call::Procedures;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::reading::is_in;

/// A query that can run, any number of times, on any snapshot with the catalog it was prepared for.
pub(crate) struct Prepared {
    bound: Bound,
    /// The names of the node tables, for `EXPLAIN`.
    tables: Vec<NodeTable>,
    span: Span,
}

pub(crate) fn prepare(
    query: &ast::Query,
    snapshot: &Snapshot,
    procedures: &Procedures,
    context: &Context,
) -> Result<Prepared> {
    let reader = Reader::new(snapshot, context);
    let evaluate = |expr: &_| reader.constant(expr);
    let mut binder = Binder::new(snapshot, procedures, &evaluate);
    binder.optimizes = context.optimizes();
    let bound = binder.statement(query)?;
    Ok(Prepared { bound, tables: snapshot.catalog().node_tables().to_vec(), span: query.span })
}

/// The value of an expression outside any query, such as an option. It sees an empty graph.
pub(crate) fn constant(expr: &ast::Expr, context: &Context) -> Result<Value> {
    let snapshot = Store::temporary()?.snapshot();
    let reader = Reader::new(&snapshot, context);
    reader.constant(&Binder::new(&snapshot, &[], &|expr| reader.constant(expr)).constant(expr)?)
}

impl Prepared {
    /// Empty if it returns nothing.
    pub fn columns(&self) -> &[Arc<str>] {
        &self.bound.columns
    }

    /// Whether a clause writes.
    pub fn updates(&self) -> bool {
        self.bound.facts.updates
    }

    /// Whether a clause or a procedure writes.
    pub fn writes(&self) -> bool {
        self.updates() || self.bound.facts.stores
    }

    /// Whether it holds for other values of the parameters.
    pub fn is_cacheable(&self) -> bool {
        !self.bound.facts.uses_parameter_values
    }

    /// A line for each operator.
    pub fn explain(&self) -> Vec<String> {
        self.lines().into_iter().map(|line| line.text).collect()
    }

    fn lines(&self) -> Vec<plan::Line> {
        plan::explain(&self.bound.plan, &self.bound.slots, &self.tables)
    }

    /// Runs it for its writes, and gives each operator's line, rows and milliseconds.
    pub fn profile(&self, access: &mut Access, context: &Context) -> Result<(Output, WriteCounts)> {
        let profile = context.start_profile();
        let counts = self.run(access, context, &mut |_| Ok(()))?;
        let (mut texts, mut rows, mut times) = (Vec::new(), Vec::new(), Vec::new());
        for line in self.lines() {
            let cost = line.operator.map(|operator| profile.cost(operator));
            texts.push(line.text.into());
            rows.push(cost.map(|cost| cost.rows as i64).into());
            times.push(cost.map(|cost| cost.time.as_micros() as f64 / 1000.0).into());
        }
        Ok((Output::of_values(vec![texts, rows, times]), counts))
    }

    /// Hands the result to `sink`. The caller commits the writes, or after an error undoes them.
    pub fn run(
        &self,
        access: &mut Access,
        context: &Context,
        sink: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Result<WriteCounts> {
        self.try_run(access, context, sink).map_err(|error| error.at(self.span))
    }

    fn try_run(
        &self,
        access: &mut Access,
        context: &Context,
        sink: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Result<WriteCounts> {
        let Bound { plan, notices, facts, .. } = &self.bound;
        if facts.updates {
            access.writer()?;
        }
        for (name, span) in &facts.parameters {
            let value = execute::parameter(context, name).map_err(|error| error.at(*span))?;
            if !is_in(access.current(), value) {
                let message = format!("`${name}` holds a node or an edge that does not exist");
                return Err(Error::new(ErrorKind::EntityNotFound, message).at(*span));
            }
        }
        notices.iter().for_each(|notice| context.notice(notice));
        let mut writer = Writer::new(access, context);
        let emit = &mut |batch: Batch| {
            let columns: Vec<_> =
                plan.outputs.iter().map(|slot| batch.column(*slot).clone()).collect();
            if columns.is_empty() { Ok(()) } else { sink(Output { len: batch.len, columns }) }
        };
        match context.is_streamed() {
            true => writer.stream(plan, emit)?,
            false => writer.plan(plan, Batch::new(1), emit)?,
        }
        let counts = writer.counts;
        if facts.updates {
            access.writer()?.validate()?;
        }
        Ok(counts)
    }
}
