//! Queries and patterns inside expressions, and `CALL { ... }`.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, ClauseKind, Imports, SubqueryKind};

use super::expression::typed;
use super::scope::{Scope, Type, Typed, Variable};
use super::{Binder, slots_of, syntax};
use crate::error::Result;
use crate::query::plan::{Builder, Expr, Op, Page, Shared, Slot, StageKind, StepKind};

impl Binder<'_> {
    /// `EXISTS { ... }`, `COUNT { ... }` or `COLLECT { ... }`.
    pub(super) fn subquery(
        &mut self,
        kind: SubqueryKind,
        query: &ast::Query,
        span: Span,
    ) -> Result<Typed> {
        self.nested(kind, span, |binder| {
            let (builder, columns) = binder.query(query, false)?;
            match (kind, &columns[..]) {
                (SubqueryKind::Collect, [column]) => {
                    Ok((builder, Some((column.slot, column.kind.clone()))))
                }
                (SubqueryKind::Collect, _) => Err(syntax("COLLECT must RETURN one column", span)),
                _ => Ok((builder, None)),
            }
        })
    }

    pub(super) fn pattern_predicate(
        &mut self,
        path: &ast::PathPattern,
        span: Span,
    ) -> Result<Expr> {
        let steps = path.steps.iter().flat_map(|(edge, node)| [&edge.variable, &node.variable]);
        for name in steps.chain([&path.start.variable]).flatten() {
            self.scope.resolve(&name.text, name.span).map_err(|error| match error.hint() {
                Some(_) => error,
                None => error.with_hint("only EXISTS { ... } can introduce a variable here"),
            })?;
        }
        let exists = |binder: &mut Self| Ok((binder.lone_path(path, None, None)?, None));
        Ok(self.nested(SubqueryKind::Exists, span, exists)?.expr)
    }

    pub(super) fn pattern_comprehension(
        &mut self,
        comprehension: &ast::PatternComprehension,
        span: Span,
    ) -> Result<Typed> {
        self.nested(SubqueryKind::Collect, span, |binder| {
            let ast::PatternComprehension { path, time, filter, projection } = comprehension;
            let mut builder = binder.lone_path(path, time.as_ref(), filter.as_ref())?;
            let Typed { expr, kind } = binder.expr(projection)?;
            let slot = binder.slots.add(None);
            builder.project(vec![(slot, expr)]);
            Ok((builder, Some((slot, kind))))
        })
    }

    /// `shortestPath(...)` or `allShortestPaths(...)`: no other pattern is a value.
    pub(super) fn pattern_value(&mut self, path: &ast::PathPattern, span: Span) -> Result<Typed> {
        let Some(shortest) = path.shortest else {
            let error = syntax("a pattern is not a value", span);
            return Err(error.with_hint("use EXISTS { ... }, COUNT { ... } or [pattern | value]"));
        };
        // No written name is empty.
        let name = ast::Name { text: String::new(), span };
        let named = ast::PathPattern { variable: Some(name), ..path.clone() };
        let paths = self.nested(SubqueryKind::Collect, span, |binder| {
            let builder = binder.lone_path(&named, None, None)?;
            Ok((builder, Some((binder.scope.resolve("", span)?.slot, Type::Path))))
        })?;
        Ok(match shortest {
            ast::Shortest::All => paths,
            ast::Shortest::One => {
                typed(Op::Index, [paths.expr, Expr::constant(0, span)], Type::Path, span)
            }
        })
    }

    fn lone_path(
        &mut self,
        path: &ast::PathPattern,
        time: Option<&ast::TimeClause>,
        filter: Option<&ast::Expr>,
    ) -> Result<Builder> {
        let pattern = self.timed_pattern(std::slice::from_ref(path), time, filter)?;
        let mut builder = Builder::default();
        self.join(pattern)?.into_iter().for_each(|step| builder.step(step));
        Ok(builder)
    }

    /// A plan that runs for each row. `bind` gives it, and the column to collect.
    fn nested(
        &mut self,
        kind: SubqueryKind,
        span: Span,
        bind: impl FnOnce(&mut Self) -> Result<(Builder, Option<(Slot, Type)>)>,
    ) -> Result<Typed> {
        self.refuse_in_definition("a pattern inside a filter", span)?;
        let nested = self.scope.nested();
        let outer = std::mem::replace(&mut self.scope, nested);
        let (mut builder, column) = self.with_aggregates(false, bind)?;
        self.scope = outer;
        let (outputs, result) = match column {
            Some((slot, item)) => (vec![slot], Type::list_of(item)),
            None if kind == SubqueryKind::Count => (Vec::new(), Type::Int),
            None => {
                builder.page(Page { skip: None, limit: Some(Expr::constant(1, span)) });
                (Vec::new(), Type::Bool)
            }
        };
        let (mut plan, inputs) = builder.finish(outputs);
        plan.count_last_hop(kind);
        plan.carry_origin();
        if !plan.only_reads() {
            let message = "a subquery inside an expression cannot write or call a procedure";
            return Err(syntax(message, span));
        }
        let inputs: Vec<_> = inputs.into_iter().map(|slot| Expr::slot(slot, span)).collect();
        Ok(typed(Op::Subquery(kind, Shared(Arc::new(plan))), inputs, result, span))
    }

    /// Every clause is done with one item before the next item starts.
    pub(super) fn foreach(
        &mut self,
        name: &ast::Name,
        list: &ast::Expr,
        clauses: &[ast::Clause],
    ) -> Result<StageKind> {
        let for_each_row = |body: Builder| StageKind::Apply {
            branches: vec![body.finish(Vec::new()).0],
            outputs: Vec::new(),
        };
        let (list, variables) = (self.items(list)?, self.scope.variables.len());
        let (mut each_item, mut body) = (Builder::default(), Builder::default());
        each_item.step(StepKind::Unwind(list.expr, self.shadow(name, list.kind.item())));
        for clause in clauses {
            self.plain_clause(clause, &mut body)?;
        }
        self.scope.variables.truncate(variables);
        each_item.stage(for_each_row(body));
        Ok(for_each_row(each_item))
    }

    /// Binds `CALL { ... }`, and says whether it returns anything.
    pub(super) fn call_subquery(
        &mut self,
        imports: &Imports,
        query: &ast::Query,
        builder: &mut Builder,
    ) -> Result<bool> {
        let starts_with =
            |branch: &ast::Branch| matches!(branch.clauses[0].kind, ClauseKind::With(_));
        let inner = match imports {
            Imports::All => self.scope.nested(),
            Imports::Named(names) => {
                let named =
                    names.iter().map(|name| self.scope.resolve(&name.text, name.span).cloned());
                Scope { outer: named.collect::<Result<_>>()?, ..Scope::default() }
            }
            Imports::ByWith if query.branches.iter().any(starts_with) => {
                Scope { variables: self.scope.all().cloned().collect(), ..Scope::default() }
            }
            Imports::ByWith => Scope::default(),
        };
        let outer = std::mem::replace(&mut self.scope, inner);
        let (body, columns) = self.query(query, true)?;
        self.scope = outer;
        let declare = |column: &Variable| {
            let name = ast::Name { text: column.name.clone(), span: query.span };
            self.declare(&name, column.kind.clone())
        };
        let outputs = columns.iter().map(declare).collect::<Result<_>>()?;
        builder
            .stage(StageKind::Apply { branches: vec![body.finish(slots_of(&columns)).0], outputs });
        Ok(!columns.is_empty())
    }
}
