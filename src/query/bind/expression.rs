//! Binds expressions, and refuses those whose types could never fit.

use std::collections::BTreeMap;
use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, BinaryOp, ExprKind, MapProjectionItem, UnaryOp};
use ballroom_storage::{ColumnType, Map, Value};

use super::names::Sort;
use super::scope::{Type, Typed};
use super::{Binder, syntax, texts};
use crate::error::{Error, ErrorKind, Result};
use crate::query::plan::{AggregateFunction, Expr, GraphFunction, Op, TypedColumn};

pub fn typed(op: Op, args: impl Into<Vec<Expr>>, kind: Type, span: Span) -> Typed {
    Typed { expr: Expr::new(op, args, span), kind }
}

fn literal(value: Value, span: Span) -> Typed {
    Typed { kind: Type::of(&value), expr: Expr::constant(value, span) }
}

/// The values of these expressions, if all are constants.
pub fn constants(exprs: &[Expr]) -> Option<Vec<Value>> {
    let value = |expr: &Expr| match &expr.op {
        Op::Constant(value) => Some(value.clone()),
        _ => None,
    };
    exprs.iter().map(value).collect()
}

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Null => Ok(literal(Value::Null, span)),
            ExprKind::Bool(value) => Ok(literal((*value).into(), span)),
            ExprKind::Integer(value) => Ok(literal((*value).into(), span)),
            ExprKind::Float(value) => Ok(literal((*value).into(), span)),
            ExprKind::String(text) => Ok(literal(text.as_str().into(), span)),
            ExprKind::Parameter(name) => {
                self.refuse_in_definition("a parameter", span)?;
                let name = Arc::<str>::from(name.as_str());
                self.facts.parameters.entry(name.clone()).or_insert(span);
                Ok(typed(Op::Parameter(name), [], Type::Any, span))
            }
            ExprKind::Variable(name) => Ok(self.scope.resolve(name, span)?.read(span)),
            ExprKind::List(items) => self.list(items, span),
            ExprKind::Map(entries) => self.map(entries, span),
            ExprKind::Property(subject, key) => {
                let subject = self.expr(subject)?;
                self.property(subject, &key.text, span)
            }
            ExprKind::Index(subject, index) => self.index(subject, index, span),
            ExprKind::Slice { list, from, to } => {
                self.slice(list, from.as_deref(), to.as_deref(), span)
            }
            ExprKind::HasLabels(subject, labels) => self.has_labels(subject, labels, span),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, span),
            ExprKind::Function { name, distinct, arguments } => {
                self.function(name, *distinct, arguments, span)
            }
            ExprKind::CountStar => self.aggregate(AggregateFunction::Count, false, &[], span),
            ExprKind::Case(case) => self.case(case, span),
            ExprKind::ListComprehension(iteration, projection) => {
                self.comprehension(iteration, projection.as_deref(), span)
            }
            ExprKind::Quantified(quantifier, iteration) => {
                self.quantified(*quantifier, iteration, span)
            }
            ExprKind::Reduce(reduce) => self.reduce(reduce, span),
            ExprKind::MapProjection(subject, items) => self.map_projection(subject, items, span),
            ExprKind::PatternComprehension(comprehension) => {
                self.pattern_comprehension(comprehension, span)
            }
            ExprKind::Pattern(path) => self.pattern_value(path, span),
            ExprKind::Subquery(kind, query) => self.subquery(*kind, query, span),
        }
    }

    /// An expression that must be true, false or null, where a bare pattern asks if it has a match.
    pub(super) fn predicate(&mut self, expr: &ast::Expr) -> Result<Expr> {
        if let ExprKind::Pattern(path) = &expr.kind {
            return self.pattern_predicate(path, expr.span);
        }
        Ok(self.expr(expr)?.require("true or false", |kind| *kind == Type::Bool)?.expr)
    }

    /// Runs `bind` with aggregates allowed or refused.
    pub(super) fn with_aggregates<T>(
        &mut self,
        allowed: bool,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = std::mem::replace(&mut self.allows_aggregates, allowed);
        let bound = bind(self);
        self.allows_aggregates = before;
        bound
    }

    /// Runs `bind` for the inside of an expression, whose variables end with it.
    fn locally<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let variables = self.scope.variables.len();
        let bound = self.with_aggregates(false, bind);
        self.scope.variables.truncate(variables);
        bound
    }

    pub(super) fn refuse_in_definition(&self, what: &str, span: Span) -> Result<()> {
        if !self.is_definition {
            return Ok(());
        }
        let message = format!("a subgraph's definition cannot use {what}");
        Err(Error::new(ErrorKind::Semantic, message)
            .at(span)
            .with_hint("its filters must depend only on the nodes and edges that they test"))
    }

    fn list(&mut self, items: &[ast::Expr], span: Span) -> Result<Typed> {
        let items = items.iter().map(|item| self.expr(item).map(|item| (item.expr, item.kind)));
        let (items, kinds): (Vec<_>, Vec<_>) = items.collect::<Result<_>>()?;
        let expr = match constants(&items) {
            Some(values) => Expr::constant(values, span),
            None => Expr::new(Op::List, items, span),
        };
        Ok(Typed { expr, kind: Type::list_of(Type::common(kinds)) })
    }

    /// Of two entries with one key, the later counts.
    fn map(&mut self, entries: &[(ast::Name, ast::Expr)], span: Span) -> Result<Typed> {
        let entries = entries
            .iter()
            .map(|(key, value)| Ok((Arc::from(key.text.as_str()), self.expr(value)?.expr)));
        let entries: BTreeMap<_, _> = entries.collect::<Result<_>>()?;
        let (keys, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let expr = match constants(&values) {
            Some(values) => Expr::constant(keys.into_iter().zip(values).collect::<Map>(), span),
            None => Expr::new(Op::Map(keys), values, span),
        };
        Ok(Typed { expr, kind: Type::Map })
    }

    pub(super) fn property(&mut self, subject: Typed, key: &str, span: Span) -> Result<Typed> {
        let (key, catalog) = (Arc::<str>::from(key), self.snapshot.catalog());
        match &subject.kind {
            Type::Node(_) | Type::Edge(_) => self.names.read(Sort::Property, [&key]),
            Type::Any | Type::Stored(_) | Type::Map => {}
            other => {
                let kind = if *other == Type::Path { ErrorKind::Syntax } else { ErrorKind::Type };
                let message = format!("{other} has no property `{key}`");
                return Err(Error::new(kind, message).at(span));
            }
        }
        if !matches!(subject.kind, Type::Edge(_) | Type::Map) && catalog.result(&key).is_some() {
            self.refuse_in_definition(&format!("the stored result `{key}`"), span)?;
        }
        let column = self.names.typed_column(&subject.kind, &key, catalog);
        Ok(typed(Op::Property(key), [subject.expr], column.map_or(Type::Any, Type::Stored), span))
    }

    fn index(&mut self, subject: &ast::Expr, index: &ast::Expr, span: Span) -> Result<Typed> {
        let subject = self.expr(subject)?;
        if let Type::Node(_) | Type::Edge(_) = subject.kind {
            if let ExprKind::String(key) = &index.kind {
                return self.property(subject, key, span);
            }
            self.refuse_in_definition("a computed property name", span)?;
        }
        let kind = subject.kind.item();
        Ok(typed(Op::Index, [subject.expr, self.expr(index)?.expr], kind, span))
    }

    fn slice(
        &mut self,
        list: &ast::Expr,
        from: Option<&ast::Expr>,
        to: Option<&ast::Expr>,
        span: Span,
    ) -> Result<Typed> {
        let list = self.expr(list)?;
        let mut bound = |bound: Option<&ast::Expr>, default: i64| match bound {
            Some(bound) => self.expr(bound).map(|bound| bound.expr),
            None => Ok(Expr::constant(default, span)),
        };
        let args = [list.expr, bound(from, 0)?, bound(to, i64::MAX)?];
        Ok(typed(Op::Slice, args, Type::list_of(list.kind.item()), span))
    }

    fn has_labels(
        &mut self,
        subject: &ast::Expr,
        labels: &[ast::Name],
        span: Span,
    ) -> Result<Typed> {
        let subject = (self.expr(subject)?)
            .require("a node or an edge", |kind| matches!(kind, Type::Node(_) | Type::Edge(_)))?;
        let labels = texts(labels);
        self.names.read(Sort::LabelOrType, &labels);
        Ok(typed(Op::HasLabels(labels), [subject.expr], Type::Bool, span))
    }

    fn unary(&mut self, op: UnaryOp, operand: &ast::Expr, span: Span) -> Result<Typed> {
        let (operand, kind) = match op {
            UnaryOp::Not => (self.predicate(operand)?, Type::Bool),
            UnaryOp::IsNull | UnaryOp::IsNotNull => (self.expr(operand)?.expr, Type::Bool),
            UnaryOp::Negate | UnaryOp::Plus => (self.number(operand)?.expr, Type::Any),
        };
        Ok(typed(Op::Unary(op), [operand], kind, span))
    }

    /// An operand of arithmetic. Dates and durations have no type here, so they pass.
    fn number(&mut self, expr: &ast::Expr) -> Result<Typed> {
        self.expr(expr)?.require("a number", |kind| matches!(kind, Type::Int | Type::Float))
    }

    /// An operand of `CONTAINS` and its kin, which no row of another typed column could satisfy.
    fn text(&mut self, expr: &ast::Expr) -> Result<Expr> {
        match self.expr(expr)? {
            Typed { kind: Type::Stored(column), .. }
                if column.column_type != ColumnType::String =>
            {
                let TypedColumn { name, column_type } = &*column;
                let error =
                    Error::new(ErrorKind::Type, format!("`{name}` is {column_type}, not text"));
                Err(error.at(expr.span).with_hint(match column_type {
                    ColumnType::List(_) | ColumnType::Vector(_) => "to look in a list, use IN",
                    _ => "convert it with toString()",
                }))
            }
            text => Ok(text.expr),
        }
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Result<Typed> {
        use BinaryOp::*;
        let (args, kind) = match op {
            And => {
                let (left, right) = (self.predicate(left)?, self.predicate(right)?);
                return Ok(Typed { expr: self.conjunction(left, right, span), kind: Type::Bool });
            }
            Or | Xor => ([self.predicate(left)?, self.predicate(right)?], Type::Bool),
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | In => {
                let (mut left, mut right) = (self.expr(left)?, self.expr(right)?);
                if op == In {
                    if let Some(item) = plain_items(&right.kind) {
                        left.expr = left.expr.wrap(Op::Comparable(item));
                    }
                    right = right.require("a list", |kind| matches!(kind, Type::List(_)))?;
                }
                let expr = Expr { span, ..self.compare(op, left, right)? };
                return Ok(Typed { expr, kind: Type::Bool });
            }
            StartsWith | EndsWith | Contains | Matches => {
                ([self.text(left)?, self.text(right)?], Type::Bool)
            }
            Add | Subtract | Multiply | Divide | Modulo | Power => {
                let operand = if op == Add { Self::expr } else { Self::number };
                let (left, right) = (operand(self, left)?, operand(self, right)?);
                let kind = match (&left.kind, &right.kind) {
                    (Type::Int, Type::Int) if op != Power => Type::Int,
                    (Type::Int | Type::Float, Type::Int | Type::Float) => Type::Float,
                    (Type::List(_), _) | (_, Type::List(_)) => Type::list_of(Type::Any),
                    _ => Type::Any,
                };
                ([left.expr, right.expr], kind)
            }
        };
        Ok(typed(Op::Binary(op), args, kind, span))
    }

    /// `a < rand() < b` arrives as two comparisons that share the text of an operand. They must share
    /// its value too.
    fn conjunction(&mut self, mut left: Expr, mut right: Expr, span: Span) -> Expr {
        let (last, first) = (outer_operand(&mut left, 1), outer_operand(&mut right, 0));
        if last.span != first.span || last.is_deterministic() {
            return Expr::new(Op::Binary(BinaryOp::And), [left, right], span);
        }
        let slot = self.slots.add(None);
        *first = Expr::slot(slot, first.span);
        let shared = std::mem::replace(last, first.clone());
        let both = Expr::new(Op::Binary(BinaryOp::And), [left, right], span);
        Expr::new(Op::Let(slot), [shared, both], span)
    }

    /// A comparison, in which a typed column holds the other side to its type.
    pub(super) fn compare(&self, op: BinaryOp, left: Typed, right: Typed) -> Result<Expr> {
        let (column, is_left) = match (&left.kind, &right.kind) {
            // Both are checked, as a lookup evaluates only one side.
            (Type::Stored(first), Type::Stored(second)) if op != BinaryOp::In => {
                let left = left.expr.wrap(Op::Comparable(second.clone()));
                return Ok(Expr::binary(op, left, right.expr.wrap(Op::Comparable(first.clone()))));
            }
            (Type::Stored(column), _) => (column.clone(), true),
            (_, Type::Stored(column)) if op != BinaryOp::In => (column.clone(), false),
            _ => return Ok(Expr::binary(op, left.expr, right.expr)),
        };
        let (mut own, other) =
            if is_left { (left.expr, right.expr) } else { (right.expr, left.expr) };
        if matches!(column.column_type, ColumnType::Date | ColumnType::Timestamp) {
            own = own.wrap(Op::Comparable(column.clone()));
        }
        let is_literal = matches!(other.op, Op::Constant(_));
        let check = if op == BinaryOp::In { Op::AllComparable } else { Op::Comparable };
        let mut other = other.wrap(check(column));
        if is_literal {
            other = Expr::constant((self.evaluate)(&other)?, other.span);
        }
        Ok(if is_left { Expr::binary(op, own, other) } else { Expr::binary(op, other, own) })
    }

    fn case(&mut self, case: &ast::Case, span: Span) -> Result<Typed> {
        let subject = case.subject.as_ref().map(|subject| self.expr(subject)).transpose()?;
        let slot = self.slots.add(None);
        let (mut args, mut kinds) = (Vec::new(), Vec::new());
        for (when, then) in &case.branches {
            args.push(match &subject {
                Some(Typed { expr, kind }) => {
                    let subject = Typed { expr: Expr::slot(slot, expr.span), kind: kind.clone() };
                    let when = self.expr(when)?;
                    self.compare(BinaryOp::Equal, subject, when)?
                }
                None => self.predicate(when)?,
            });
            let then = self.expr(then)?;
            args.push(then.expr);
            kinds.push(then.kind);
        }
        match case.otherwise.as_ref().map(|otherwise| self.expr(otherwise)).transpose()? {
            Some(otherwise) => {
                args.push(otherwise.expr);
                kinds.push(otherwise.kind);
            }
            None => args.push(Expr::constant(Value::Null, span)),
        }
        let (choice, kind) = (Expr::new(Op::Case, args, span), Type::common(kinds));
        Ok(match subject {
            Some(subject) => typed(Op::Let(slot), [subject.expr, choice], kind, span),
            None => Typed { expr: choice, kind },
        })
    }

    pub(super) fn items(&mut self, list: &ast::Expr) -> Result<Typed> {
        self.expr(list)?.require("a list", |kind| matches!(kind, Type::List(_)))
    }

    fn comprehension(
        &mut self,
        iteration: &ast::Iteration,
        projection: Option<&ast::Expr>,
        span: Span,
    ) -> Result<Typed> {
        let list = self.items(&iteration.list)?;
        self.locally(|binder| {
            let item = binder.shadow(&iteration.variable, list.kind.item());
            let filter = match &iteration.filter {
                Some(filter) => binder.predicate(filter)?,
                None => Expr::constant(true, span),
            };
            let result = match projection {
                Some(projection) => binder.expr(projection)?,
                None => Typed { expr: Expr::slot(item, span), kind: list.kind.item() },
            };
            let args = [list.expr, filter, result.expr];
            Ok(typed(Op::Comprehension(item), args, Type::list_of(result.kind), span))
        })
    }

    fn quantified(
        &mut self,
        quantifier: ast::Quantifier,
        iteration: &ast::Iteration,
        span: Span,
    ) -> Result<Typed> {
        let list = self.items(&iteration.list)?;
        let filter = iteration.filter.as_ref().ok_or_else(|| syntax("this needs a WHERE", span))?;
        self.locally(|binder| {
            let item = binder.shadow(&iteration.variable, list.kind.item());
            let args = [list.expr, binder.predicate(filter)?];
            Ok(typed(Op::Quantified(quantifier, item), args, Type::Bool, span))
        })
    }

    fn reduce(&mut self, reduce: &ast::Reduce, span: Span) -> Result<Typed> {
        let (initial, list) = (self.expr(&reduce.initial)?, self.items(&reduce.list)?);
        self.locally(|binder| {
            let accumulator = binder.shadow(&reduce.accumulator, Type::Any);
            let item = binder.shadow(&reduce.variable, list.kind.item());
            let args = [initial.expr, list.expr, binder.expr(&reduce.step)?.expr];
            Ok(typed(Op::Reduce { accumulator, item }, args, Type::Any, span))
        })
    }

    fn map_projection(
        &mut self,
        subject: &ast::Expr,
        items: &[MapProjectionItem],
        span: Span,
    ) -> Result<Typed> {
        let subject = self.expr(subject)?.require("a node, an edge or a map", has_properties)?;
        let (mut keys, mut values, mut rest) = (Vec::new(), Vec::new(), None);
        for item in items {
            let (key, value) = match item {
                MapProjectionItem::AllProperties => {
                    rest = Some(subject.expr.clone().wrap(Op::Graph(GraphFunction::Properties)));
                    continue;
                }
                MapProjectionItem::Property(key) => {
                    (key, self.property(subject.clone(), &key.text, key.span)?)
                }
                MapProjectionItem::Entry(key, value) => (key, self.expr(value)?),
            };
            keys.push(key.text.as_str().into());
            values.push(value.expr);
        }
        let args = [subject.expr, Expr::new(Op::Map(keys), values, span)].into_iter().chain(rest);
        Ok(typed(Op::MapProjection, args.collect::<Vec<_>>(), Type::Map, span))
    }
}

/// The first (0) or last (1) operand of some comparisons that `AND` joins.
fn outer_operand(mut expr: &mut Expr, side: usize) -> &mut Expr {
    while let Op::Binary(BinaryOp::And) | Op::Let(_) = expr.op {
        let next = if let Op::Let(_) = expr.op { 1 } else { side };
        expr = &mut expr.args[next];
    }
    if let Op::Binary(_) = expr.op {
        expr = &mut expr.args[side];
    }
    if let Op::Comparable(_) = expr.op { &mut expr.args[0] } else { expr }
}

/// The items of a typed list column, if they compare as they are stored.
fn plain_items(list: &Type) -> Option<Arc<TypedColumn>> {
    use ColumnType::{Bool, Float, Int, List, String};
    let Type::Stored(column) = list else { return None };
    let List(item) = &column.column_type else { return None };
    let (name, column_type) = (format!("{}[i]", column.name), (**item).clone());
    matches!(column_type, Bool | Int | Float | String)
        .then(|| Arc::new(TypedColumn { name, column_type }))
}

pub fn has_properties(kind: &Type) -> bool {
    matches!(kind, Type::Node(_) | Type::Edge(_) | Type::Map)
}
