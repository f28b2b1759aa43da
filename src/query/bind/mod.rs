//! Resolves the names of a query, checks all that can be checked without data, and builds its plan.

mod call;
mod expression;
mod function;
mod matching;
mod names;
mod projection;
mod scope;
mod shortest;
mod subgraph;
mod subquery;
mod update;

use std::collections::BTreeMap;
use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, ClauseKind};
use ballroom_storage::{Snapshot, Value};

use self::names::Names;
use self::scope::{Scope, Type, Variable};
use super::plan::{
    Builder, Expr, Plan, Shared, Sink, Slot, SlotNames, StageKind, StepKind, Subgraph,
};
use crate::call::Procedures;
use crate::error::{Error, ErrorKind, Result};

/// A query that is ready to run, with what the binder learnt of it.
pub struct Bound {
    pub plan: Plan,
    pub columns: Vec<Arc<str>>,
    pub slots: SlotNames,
    pub notices: Vec<String>,
    pub facts: Facts,
}

#[derive(Default)]
pub struct Facts {
    /// A clause writes.
    pub updates: bool,
    /// A procedure writes.
    pub stores: bool,
    /// The plan holds only for the present values of the parameters.
    pub uses_parameter_values: bool,
    /// Each parameter and its first use. All must be given, whether or not a row reaches them.
    pub parameters: BTreeMap<Arc<str>, Span>,
}

/// Gives the value of an expression that reads no slot.
pub type Evaluate<'a> = &'a dyn Fn(&Expr) -> Result<Value>;

pub struct Binder<'a> {
    snapshot: &'a Snapshot,
    procedures: &'a Procedures,
    evaluate: Evaluate<'a>,
    slots: SlotNames,
    scope: Scope,
    view: View,
    /// Whether the expression being bound may hold an aggregate.
    allows_aggregates: bool,
    /// Whether this is a subgraph's definition, whose filters must always give the same answer.
    is_definition: bool,
    names: Names,
    facts: Facts,
    /// Whether patterns are matched in the best way found, or else as they are written.
    pub optimizes: bool,
}

/// The part of the graph that patterns see.
#[derive(Clone, Default)]
struct View {
    subgraph: Option<Shared<Subgraph>>,
    /// Nothing, an instant, or two bounds.
    window: Vec<Expr>,
}

fn syntax(message: impl Into<String>, span: Span) -> Error {
    Error::new(ErrorKind::Syntax, message).at(span)
}

impl<'a> Binder<'a> {
    pub fn new(snapshot: &'a Snapshot, procedures: &'a Procedures, evaluate: Evaluate<'a>) -> Self {
        Self {
            snapshot,
            procedures,
            evaluate,
            slots: SlotNames::default(),
            scope: Scope::default(),
            view: View::default(),
            allows_aggregates: false,
            is_definition: false,
            names: Names::default(),
            facts: Facts::default(),
            optimizes: true,
        }
    }

    pub fn statement(mut self, query: &ast::Query) -> Result<Bound> {
        let (mut builder, columns) = self.query(query, true)?;
        builder.feed_from_first_call();
        Ok(Bound {
            plan: builder.finish(slots_of(&columns)).0,
            columns: columns.iter().map(|column| column.name.as_str().into()).collect(),
            notices: self.notices(),
            slots: self.slots,
            facts: self.facts,
        })
    }

    /// An expression outside any query.
    pub fn constant(&mut self, expr: &ast::Expr) -> Result<Expr> {
        Ok(self.expr(expr)?.expr)
    }

    /// What the user should know about the names met so far.
    pub fn notices(&self) -> Vec<String> {
        self.names.notices(self.snapshot.catalog())
    }

    /// Binds a query in the present scope, which it leaves as it was, and gives its columns.
    fn query(&mut self, query: &ast::Query, must_end: bool) -> Result<(Builder, Vec<Variable>)> {
        let (scope, view) = (self.scope.clone(), self.view.clone());
        let mut branches = Vec::new();
        for branch in &query.branches {
            branches.push(self.branch(branch, must_end)?);
            (self.scope, self.view) = (scope.clone(), view.clone());
        }
        if branches.len() == 1 { Ok(branches.swap_remove(0)) } else { self.union(branches, query) }
    }

    fn union(
        &mut self,
        branches: Vec<(Builder, Vec<Variable>)>,
        query: &ast::Query,
    ) -> Result<(Builder, Vec<Variable>)> {
        let mut columns = branches[0].1.clone();
        let mut plans = Vec::new();
        for ((builder, own), branch) in branches.into_iter().zip(&query.branches) {
            let mut outputs = Vec::new();
            for column in &mut columns {
                let Some(same) = own.iter().find(|own| own.name == column.name) else { break };
                column.kind = Type::common([column.kind.clone(), same.kind.clone()]);
                outputs.push(same.slot);
            }
            if outputs.len() != columns.len() || own.len() != columns.len() {
                let message = "every part of a UNION must return the same column names";
                return Err(syntax(message, branch.span));
            }
            plans.push(builder.finish(outputs).0);
        }
        columns.iter_mut().for_each(|column| column.slot = self.slots.add(Some(&column.name)));
        let mut builder = Builder::default();
        builder.stage(StageKind::Apply { branches: plans, outputs: slots_of(&columns) });
        if !query.union_all {
            builder.sink(Sink::Group { keys: slots_of(&columns), aggregates: Vec::new() });
        }
        Ok((builder, columns))
    }

    /// With `must_end`, the last clause has to return rows or write.
    fn branch(&mut self, branch: &ast::Branch, must_end: bool) -> Result<(Builder, Vec<Variable>)> {
        if let Some(name) = &branch.subgraph {
            let subgraph = self.stored_subgraph(&name.text).map_err(|error| error.at(name.span))?;
            self.view.subgraph = Some(Shared(Arc::new(subgraph)));
        }
        let (mut builder, mut columns) = (Builder::default(), Vec::new());
        for (position, clause) in branch.clauses.iter().enumerate() {
            let (before, after) = (&branch.clauses[..position], branch.clauses.get(position + 1));
            let mut can_end = true;
            match &clause.kind {
                ClauseKind::Return(projection) => {
                    if let Some(after) = after {
                        let error = syntax("nothing can follow RETURN", after.span);
                        return Err(error.with_hint("use WITH, or put `;` between two statements"));
                    }
                    columns = self.returning(projection, &mut builder)?;
                }
                ClauseKind::Call(call) => {
                    let yielded =
                        self.call(call, before, after.is_none(), clause.span, &mut builder)?;
                    columns = if after.is_none() { yielded } else { Vec::new() };
                }
                ClauseKind::Subquery(imports, query) => {
                    can_end = !self.call_subquery(imports, query, &mut builder)?;
                }
                _ => can_end = self.plain_clause(clause, &mut builder)?,
            }
            if must_end && after.is_none() && !can_end {
                let error = syntax("a query cannot end with this clause", clause.span);
                return Err(error.with_hint("add a RETURN"));
            }
        }
        Ok((builder, columns))
    }

    /// Binds a clause that returns nothing, and says whether it writes.
    fn plain_clause(&mut self, clause: &ast::Clause, builder: &mut Builder) -> Result<bool> {
        let stage = match &clause.kind {
            ClauseKind::Create(paths) => StageKind::Update(self.create(paths)?),
            ClauseKind::Merge(merge) => StageKind::Merge(Box::new(self.merge(merge)?)),
            ClauseKind::Set(items) => StageKind::Update(self.set(items)?),
            ClauseKind::Remove(items) => StageKind::Update(self.remove(items)?),
            ClauseKind::Delete { detach, targets } => {
                StageKind::Update(self.delete(targets, *detach)?)
            }
            ClauseKind::Foreach(name, list, clauses) => self.foreach(name, list, clauses)?,
            ClauseKind::Match(matching) => return self.matching(matching, builder).map(|()| false),
            ClauseKind::With(projection) => return self.with(projection, builder).map(|()| false),
            ClauseKind::Unwind(list, name) => {
                let list = self.expr(list)?;
                let item = self.declare(name, list.kind.item())?;
                builder.step(StepKind::Unwind(list.expr, item));
                return Ok(false);
            }
            ClauseKind::LoadCsv(load) => {
                return self.load_csv(load, clause.span, builder).map(|()| false);
            }
            _ => return Err(syntax("this clause cannot stand here", clause.span)),
        };
        self.facts.updates = true;
        builder.stage(stage);
        Ok(true)
    }

    /// Adds a variable whose name must be new.
    fn declare(&mut self, name: &ast::Name, kind: Type) -> Result<Slot> {
        if self.scope.get(&name.text).is_some() {
            return Err(syntax(format!("the variable `{name}` is already defined"), name.span));
        }
        Ok(self.shadow(name, kind))
    }

    /// Adds a variable, which hides any other of that name.
    fn shadow(&mut self, name: &ast::Name, kind: Type) -> Slot {
        let slot = self.slots.add(Some(&name.text));
        self.scope.variables.push(Variable { name: name.text.clone(), slot, kind });
        slot
    }

    /// A slot for an element of a pattern, which may have no name.
    fn declare_element(&mut self, name: Option<&ast::Name>, kind: Type) -> Result<Slot> {
        match name {
            Some(name) => self.declare(name, kind),
            None => Ok(self.slots.add(None)),
        }
    }
}

fn slots_of(variables: &[Variable]) -> Vec<Slot> {
    variables.iter().map(|variable| variable.slot).collect()
}

fn texts(names: &[ast::Name]) -> Vec<Arc<str>> {
    names.iter().map(|name| name.text.as_str().into()).collect()
}
