//! Binds `WITH` and `RETURN`.
//!
//! A projection that groups is split in three: its keys are computed, a sink computes its
//! aggregates, and all else is rewritten to read only those two.

use ballroom_grammar::ast::{self, ExprKind};

use super::scope::{Typed, Variable};
use super::{Binder, syntax};
use crate::error::Result;
use crate::query::plan::{
    Aggregation, Builder, Expr, Op, Page, Sink, Slot, Slots, SortKey, row_count,
};

/// One column.
struct Item<'p> {
    variable: Variable,
    expr: Expr,
    /// Absent for those of `*`.
    written: Option<&'p ast::Expr>,
}

/// What can be read after grouping.
#[derive(Default)]
struct Groups {
    keys: Vec<(Slot, Expr)>,
    aggregates: Vec<(Slot, Expr)>,
    readable: Slots,
}

fn is_aggregate(op: &Op) -> bool {
    matches!(op, Op::Aggregate { .. })
}

impl Binder<'_> {
    pub(super) fn with(
        &mut self,
        projection: &ast::Projection,
        builder: &mut Builder,
    ) -> Result<()> {
        self.projection(projection, builder)?;
        let is_unnamed = |item: &&ast::ProjectionItem| {
            item.alias.is_none() && !matches!(item.expr.kind, ExprKind::Variable(_))
        };
        match projection.items.iter().find(is_unnamed) {
            Some(item) => Err(syntax("an expression in WITH needs a name: add AS", item.expr.span)),
            None => Ok(()),
        }
    }

    pub(super) fn returning(
        &mut self,
        projection: &ast::Projection,
        builder: &mut Builder,
    ) -> Result<Vec<Variable>> {
        if let Some(star) = projection.star.filter(|_| self.scope.all().next().is_none()) {
            return Err(syntax("RETURN * needs a variable to return, and there is none", star));
        }
        self.projection(projection, builder)?;
        Ok(self.scope.variables.to_vec())
    }

    fn projection(&mut self, projection: &ast::Projection, builder: &mut Builder) -> Result<()> {
        let mut items = self.columns(projection)?;
        let has_aggregates = items.iter().any(|item| item.expr.contains(is_aggregate));
        let groups = if has_aggregates || projection.distinct {
            Some(self.group(&mut items, builder)?)
        } else {
            None
        };
        builder.project(computed(items.iter().map(|item| (item.variable.slot, &item.expr))));

        // ORDER BY and WHERE see the new names in front of the old.
        self.scope.variables.extend(items.iter().map(|item| item.variable.clone()));
        let (mut keys, mut sort) = (Vec::new(), Vec::new());
        for key in &projection.order {
            let is_same = |item: &&Item| {
                item.written == Some(&key.expr) && !matches!(key.expr.kind, ExprKind::Variable(_))
            };
            let expr = match items.iter().find(is_same).filter(|_| groups.is_some()) {
                Some(item) => Expr::slot(item.variable.slot, key.expr.span),
                None => {
                    let expr =
                        self.with_aggregates(has_aggregates, |binder| binder.expr(&key.expr))?;
                    self.after_grouping(expr.expr, groups.as_ref())?
                }
            };
            let slot = expr.as_slot().unwrap_or_else(|| self.slots.add(None));
            sort.push(SortKey { slot, descending: key.descending });
            keys.push((slot, expr));
        }
        if !sort.is_empty() {
            builder.project(computed(keys.iter().map(|(slot, expr)| (*slot, expr))));
            builder.sink(Sink::Sort(sort));
        }
        let skip = self.row_count(projection.skip.as_ref(), "SKIP")?;
        builder.page(Page { skip, limit: self.row_count(projection.limit.as_ref(), "LIMIT")? });
        if let Some(filter) = &projection.filter {
            let filter = self.with_aggregates(has_aggregates, |binder| binder.predicate(filter))?;
            builder.filter(self.after_grouping(filter, groups.as_ref())?);
            if self.optimizes {
                builder.narrow_scans();
            }
        }
        self.scope.variables = items.into_iter().map(|item| item.variable).collect();
        Ok(())
    }

    fn columns<'p>(&mut self, projection: &'p ast::Projection) -> Result<Vec<Item<'p>>> {
        let mut items = Vec::new();
        if let Some(star) = projection.star {
            let mut variables = self.scope.variables.to_vec();
            variables.sort_by(|a, b| a.name.cmp(&b.name));
            items.extend(variables.into_iter().map(|variable| Item {
                expr: variable.read(star).expr,
                variable,
                written: None,
            }));
        }
        for item in &projection.items {
            let Typed { expr, kind } =
                self.with_aggregates(true, |binder| binder.expr(&item.expr))?;
            let name = item.column.clone();
            if let Some(same) = items.iter().position(|earlier| earlier.variable.name == name) {
                if items[same].written.is_some() {
                    let span = item.alias.as_ref().map_or(item.expr.span, |alias| alias.span);
                    return Err(syntax(format!("two columns are named `{name}`"), span));
                }
                items.remove(same);
            }
            let slot = expr.as_slot().unwrap_or_else(|| self.slots.add(Some(&name)));
            items.push(Item {
                variable: Variable { name, slot, kind },
                expr,
                written: Some(&item.expr),
            });
        }
        Ok(items)
    }

    /// Adds the sink that groups, and leaves each item reading its result.
    fn group(&mut self, items: &mut [Item], builder: &mut Builder) -> Result<Groups> {
        let mut groups = Groups::default();
        for item in items.iter() {
            if item.expr.contains(is_aggregate) {
                self.collect_aggregates(&item.expr, &mut groups.aggregates);
            } else if groups.keys.iter().all(|(slot, _)| *slot != item.variable.slot) {
                groups.keys.push((item.variable.slot, item.expr.clone()));
            }
        }
        groups.readable = (groups.keys.iter().chain(&groups.aggregates).map(|(slot, _)| *slot))
            .chain(self.scope.outer.iter().map(|variable| variable.slot))
            .collect();
        for item in items.iter_mut() {
            item.expr = match item.expr.contains(is_aggregate) {
                true => self.after_grouping(item.expr.clone(), Some(&groups))?,
                false => Expr::slot(item.variable.slot, item.expr.span),
            };
        }
        groups.readable.extend(items.iter().map(|item| item.variable.slot));

        builder.project(computed(groups.keys.iter().map(|(slot, expr)| (*slot, expr))));
        let aggregates = groups.aggregates.iter().filter_map(|(slot, expr)| {
            let Op::Aggregate { function, distinct } = expr.op else { return None };
            Some(Aggregation {
                slot: *slot,
                function,
                distinct,
                args: expr.args.clone(),
                span: expr.span,
            })
        });
        let keys = groups.keys.iter().map(|(slot, _)| *slot).collect();
        builder.sink(Sink::Group { keys, aggregates: aggregates.collect() });
        Ok(groups)
    }

    fn collect_aggregates(&mut self, expr: &Expr, aggregates: &mut Vec<(Slot, Expr)>) {
        if !is_aggregate(&expr.op) {
            expr.args.iter().for_each(|arg| self.collect_aggregates(arg, aggregates));
        } else if aggregates.iter().all(|(_, known)| known != expr) {
            aggregates.push((self.slots.add(None), expr.clone()));
        }
    }

    /// Rewrites an expression to read the keys and aggregates, and fails if it needs more.
    fn after_grouping(&self, mut expr: Expr, groups: Option<&Groups>) -> Result<Expr> {
        let Some(groups) = groups else { return Ok(expr) };
        let has_aggregate = expr.contains(is_aggregate);
        groups.substitute(&mut expr, has_aggregate);
        if let Some(aggregate) = expr.find(&|part| is_aggregate(&part.op)) {
            let error = syntax("this aggregate is not one of the columns", aggregate.span);
            return Err(error.with_hint("add it as a column, and use its name here"));
        }
        let Some(&lost) = expr.inputs().difference(&groups.readable).next() else {
            return Ok(expr);
        };
        let span =
            expr.find(&|part| part.as_slot() == Some(lost)).map_or(expr.span, |part| part.span);
        let message =
            format!("`{}` has no single value once rows are grouped", self.slots.name(lost));
        Err(syntax(message, span).with_hint("make what is read from it a column of its own"))
    }

    fn row_count(&mut self, expr: Option<&ast::Expr>, clause: &str) -> Result<Option<Expr>> {
        let Some(expr) = expr else { return Ok(None) };
        let expr = self.expr(expr)?.expr;
        if !expr.inputs().is_empty() {
            return Err(syntax(format!("{clause} cannot depend on a variable"), expr.span));
        }
        if let Op::Constant(value) = &expr.op {
            row_count(value, clause, expr.span)?;
        }
        Ok(Some(expr))
    }
}

impl Groups {
    /// Beside an aggregate, only keys that are variables or their properties are recognised.
    fn substitute(&self, expr: &mut Expr, is_beside_aggregate: bool) {
        fn is_simple(expr: &Expr) -> bool {
            match expr.op {
                Op::Property(_) => is_simple(&expr.args[0]),
                _ => expr.as_slot().is_some(),
            }
        }
        let keys = self.keys.iter().filter(|(_, key)| !is_beside_aggregate || is_simple(key));
        match keys.chain(&self.aggregates).find(|(_, known)| known == expr) {
            Some((slot, _)) => *expr = Expr::slot(*slot, expr.span),
            None if is_aggregate(&expr.op) => {}
            None => expr.args.iter_mut().for_each(|arg| self.substitute(arg, is_beside_aggregate)),
        }
    }
}

/// The items that are more than a slot's own value.
fn computed<'e>(items: impl Iterator<Item = (Slot, &'e Expr)>) -> Vec<(Slot, Expr)> {
    let items = items.filter(|(slot, expr)| expr.as_slot() != Some(*slot));
    items.map(|(slot, expr)| (slot, expr.clone())).collect()
}
