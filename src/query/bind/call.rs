//! Binds `CALL procedure(...) YIELD ...`.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, ClauseKind, ExprKind};
use ballroom_storage::{Map, Value};

use super::scope::{Type, Variable};
use super::{Binder, syntax};
use crate::call::{Argument, LOAD_CSV, Procedure, Signature, Yield};
use crate::error::{Error, ErrorKind, Result};
use crate::query::plan::{Builder, Call, CallArgument, Expr, Op, StageKind};

impl Binder<'_> {
    /// Gives the variables that it yields. A last clause with no `YIELD` yields every column.
    pub(super) fn call(
        &mut self,
        call: &ast::Call,
        before: &[ast::Clause],
        is_last: bool,
        span: Span,
        builder: &mut Builder,
    ) -> Result<Vec<Variable>> {
        let procedure = self.procedure(&call.procedure)?;
        let parameter = |name: &Arc<str>| ast::Expr {
            kind: ExprKind::Parameter(name.to_string()),
            span: call.procedure.span,
        };
        let is_alone = before.is_empty() && is_last;
        let implicit = procedure.implicit_arguments().iter().filter(|_| is_alone);
        let implicit: Vec<_> = implicit.map(parameter).collect();
        let arguments = call.arguments.as_ref().unwrap_or(&implicit);
        let arguments = arguments.iter().map(|argument| self.argument(argument));
        let arguments: Vec<_> = arguments.collect::<Result<_>>()?;
        let known = arguments.iter().map(|argument| {
            let has_parameter = argument.value.contains(|op| matches!(op, Op::Parameter(_)));
            if has_parameter && procedure.as_lookup().is_some() {
                return Ok(None);
            }
            self.known_argument(argument)
        });
        let known: Vec<_> = known.collect::<Result<_>>()?;
        let signature = procedure.bind(&known).map_err(|error| error.at(span))?;
        self.facts.stores |= signature.writes;
        self.names.writes_any_property |= signature.writes;

        let is_per_row = arguments.iter().any(|argument| !is_fixed(&argument.value));
        let follows_match = before.iter().any(|clause| matches!(clause.kind, ClauseKind::Match(_)));
        if signature.reads_whole_graph && follows_match && !is_per_row {
            self.names.remarks.push(format!(
                "`{}` runs once, and the MATCH before it does not limit its graph; \
                 to limit it, pass the name of a subgraph made by CREATE SUBGRAPH",
                procedure.name()
            ));
        }

        let first_new = self.scope.variables.len();
        let mut yields = Vec::new();
        for (position, name) in yielded(call, &signature, is_last)? {
            yields.push((position, self.declare(&name, type_of(signature.columns[position].1))?));
        }
        let call_stage = Call { procedure, signature, arguments, is_per_row, yields, span };
        builder.stage(StageKind::Call(call_stage));
        if let Some(filter) = &call.filter {
            builder.filter(self.predicate(filter)?);
        }
        Ok(self.scope.variables[first_new..].to_vec())
    }

    pub(super) fn load_csv(
        &mut self,
        load: &ast::LoadCsv,
        span: Span,
        builder: &mut Builder,
    ) -> Result<()> {
        let name = |text: &str| ast::Name { text: text.to_owned(), span };
        let row = ast::YieldItem { column: name("row"), alias: Some(load.variable.clone()) };
        let call = ast::Call {
            procedure: name(LOAD_CSV[usize::from(load.with_headers)]),
            arguments: Some([&load.file].into_iter().chain(&load.delimiter).cloned().collect()),
            yields: Some(ast::Yield::Items(vec![row])),
            filter: None,
        };
        self.call(&call, &[], false, span, builder).map(drop)
    }

    fn procedure(&self, name: &ast::Name) -> Result<Arc<dyn Procedure>> {
        let found = self.procedures.iter().find(|p| p.name().eq_ignore_ascii_case(&name.text));
        found.cloned().ok_or_else(|| {
            Error::new(ErrorKind::Name, format!("there is no procedure `{name}`"))
                .at(name.span)
                .with_hint("CALL show_procedures() lists them")
                .suggesting(&name.text, self.procedures.iter().map(|procedure| procedure.name()))
        })
    }

    fn argument(&mut self, argument: &ast::Expr) -> Result<CallArgument> {
        let entries = match &argument.kind {
            ExprKind::Map(entries) => &entries[..],
            _ => &[],
        };
        let entries =
            entries.iter().map(|(key, value)| (key.text.as_str().into(), key.span, value.span));
        Ok(CallArgument { value: self.expr(argument)?.expr, entries: entries.collect() })
    }

    /// As much of an argument as is known before any row is.
    fn known_argument(&mut self, argument: &CallArgument) -> Result<Option<Argument>> {
        let expr = &argument.value;
        let value = match (self.known_value(expr)?, &expr.op) {
            (Some(value), _) => value,
            (None, Op::Map(keys)) => {
                let entries = keys.iter().zip(&expr.args).map(|(key, value)| {
                    Ok((key.clone(), self.known_value(value)?.unwrap_or_default()))
                });
                entries.collect::<Result<Map>>()?.into()
            }
            (None, _) => return Ok(None),
        };
        Ok(Some(Argument { value, span: expr.span, entries: argument.entries.clone() }))
    }

    fn known_value(&mut self, expr: &Expr) -> Result<Option<Value>> {
        if !is_fixed(expr) || expr.contains(|op| matches!(op, Op::Subquery(..))) {
            return Ok(None);
        }
        self.facts.uses_parameter_values |= expr.contains(|op| matches!(op, Op::Parameter(_)));
        (self.evaluate)(expr).map(Some)
    }
}

/// Whether it is the same for every row.
fn is_fixed(expr: &Expr) -> bool {
    expr.inputs().is_empty() && expr.is_deterministic()
}

/// The position of each column that the call takes, and its name in the query.
fn yielded(
    call: &ast::Call,
    signature: &Signature,
    is_last: bool,
) -> Result<Vec<(usize, ast::Name)>> {
    let names = || signature.columns.iter().map(|(name, _)| &**name);
    let all =
        |span| names().map(|name| ast::Name { text: name.into(), span }).enumerate().collect();
    let named = |item: &ast::YieldItem| {
        let position = names().position(|name| name == item.column.text).ok_or_else(|| {
            syntax(format!("this call does not yield `{}`", item.column), item.column.span)
                .with_hint(format!("it yields {}", names().collect::<Vec<_>>().join(", ")))
        })?;
        Ok((position, item.alias.as_ref().unwrap_or(&item.column).clone()))
    };
    match &call.yields {
        Some(ast::Yield::Items(items)) => items.iter().map(named).collect(),
        Some(ast::Yield::All(span)) if is_last => Ok(all(*span)),
        Some(ast::Yield::All(span)) => {
            Err(syntax("YIELD * can only end a query: name the columns that you need", *span))
        }
        None if is_last => Ok(all(call.procedure.span)),
        None => Ok(Vec::new()),
    }
}

fn type_of(column: Yield) -> Type {
    match column {
        Yield::Node => Type::Node(None),
        Yield::Int => Type::Int,
        Yield::Float => Type::Float,
        Yield::String => Type::String,
        Yield::List => Type::list_of(Type::Any),
        Yield::Any => Type::Any,
    }
}
