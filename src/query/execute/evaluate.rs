//! The expression evaluator. It takes a batch at a time, and tries a typed kernel before it falls
//! back on values.

use std::sync::Arc;

use ballroom_grammar::ast::{BinaryOp, UnaryOp};
use ballroom_storage::{Map, Value};
use smallvec::SmallVec;

use super::column::{map_each_row, map_rows, mismatch};
use super::{Batch, Column, Reader, comparable, kernels};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::query::functions;
use crate::query::plan::{Expr, Op};

pub fn parameter<'c>(context: &Context<'c>, name: &str) -> Result<&'c Value> {
    context.parameters.get(name).ok_or_else(|| {
        let message = format!("the parameter `${name}` was not given");
        Error::new(ErrorKind::ParameterMissing, message).suggesting(name, context.parameters.keys())
    })
}

fn nested(value: Value) -> Result<Value> {
    functions::check_depth(&value).map(|()| value)
}

impl Reader<'_> {
    pub(super) fn evaluate(&self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let args = &expr.args[..];
        let column = match &expr.op {
            Op::Constant(value) => return Ok(Column::Constant(value.clone())),
            Op::Slot(slot) => return Ok(batch.column(*slot).clone()),
            Op::Parameter(name) => parameter(self.context, name).cloned().map(Column::Constant),
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)) => self.connective(*op, args, batch),
            Op::Binary(BinaryOp::In) => self.is_in(args, batch),
            Op::Case => self.case(args, batch),
            Op::Coalesce => self.coalesce(args, batch),
            Op::Let(slot) => self
                .evaluate(&args[0], batch)
                .and_then(|value| self.evaluate(&args[1], &batch.clone().with(*slot, value))),
            Op::Comprehension(item) => self.comprehension(*item, args, batch),
            Op::Quantified(quantifier, item) => self.quantified(*quantifier, *item, args, batch),
            Op::Reduce { accumulator, item } => self.reduce(*accumulator, *item, args, batch),
            Op::Subquery(kind, plan) => self.subquery(*kind, &plan.0, expr, batch),
            _ => self.strict(expr, batch),
        };
        column.map_err(|error| error.at(expr.span))
    }

    pub(super) fn evaluate_all(
        &self,
        exprs: &[Expr],
        batch: &Batch,
    ) -> Result<SmallVec<[Column; 2]>> {
        exprs.iter().map(|expr| self.evaluate(expr, batch)).collect()
    }

    /// The rows where a predicate is true, or `None` if that is all of them.
    pub(super) fn select(&self, predicate: &Expr, batch: &Batch) -> Result<Option<Vec<u32>>> {
        let column = self.evaluate(predicate, batch)?;
        let rows =
            kernels::selection(&column, batch.len).map_err(|error| error.at(predicate.span))?;
        Ok(rows.filter(|rows| rows.len() < batch.len))
    }

    /// Evaluates for some rows only, given in ascending order: at least one.
    pub(super) fn evaluate_rows(&self, expr: &Expr, batch: &Batch, rows: &[u32]) -> Result<Column> {
        if rows.len() == batch.len {
            return self.evaluate(expr, batch);
        }
        self.evaluate(expr, &batch.take_keeping(rows, &expr.inputs()))
    }

    /// An operation that needs all its arguments in every row.
    fn strict(&self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let (args, len) = (self.evaluate_all(&expr.args, batch)?, batch.len);
        let args = &args[..];
        match &expr.op {
            Op::List => map_rows(args, len, |items| functions::list_from(items.to_vec())),
            Op::Map(keys) => map_rows(args, len, |values| {
                nested(keys.iter().cloned().zip(values.iter().cloned()).collect::<Map>().into())
            }),
            Op::MapProjection => map_rows(args, len, |values| Ok(project(values))),
            Op::Property(key) => self.property(&args[0], key, len),
            Op::Index => map_rows(args, len, |values| match values {
                [element @ (Value::Node(_) | Value::Edge(_)), key] => match key {
                    Value::String(key) => self.property_of(element, key),
                    Value::Null => Ok(Value::Null),
                    other => Err(mismatch("the name of a property", other)),
                },
                _ => functions::index(&values[0], &values[1]),
            }),
            Op::Slice => map_rows(args, len, self.paced(|v| functions::slice(&v[0], &v[1], &v[2]))),
            Op::HasLabels(labels) => self.has_labels(&args[0], labels, len),
            Op::Unary(op @ (UnaryOp::IsNull | UnaryOp::IsNotNull)) => {
                Ok(kernels::is_null(&args[0], *op == UnaryOp::IsNull, len))
            }
            Op::Unary(UnaryOp::Not) if let Some(column) = kernels::not(&args[0]) => Ok(column),
            Op::Unary(op) => map_rows(args, len, |values| functions::unary(*op, &values[0])),
            Op::Binary(op) => match kernels::binary(*op, &args[0], &args[1], len)? {
                Some(column) => Ok(column),
                None => map_rows(args, len, self.paced(|v| functions::binary(*op, &v[0], &v[1]))),
            },
            Op::Comparable(column) => comparable::column(column, &args[0], len),
            Op::AllComparable(column) => map_rows(args, len, |v| comparable::list(column, &v[0])),
            Op::Function(function) if let Some(column) = kernels::call(*function, args) => {
                Ok(column)
            }
            Op::Function(function) => {
                let call = self.paced(|values| function.call(values, &|| self.context.now()));
                if expr.is_volatile() {
                    map_each_row(args, len, call)
                } else {
                    map_rows(args, len, call)
                }
            }
            Op::Graph(function) => map_rows(args, len, |v| self.graph_function(*function, &v[0])),
            Op::Path => map_rows(args, len, |parts| self.path(parts)),
            Op::Disjoint => kernels::disjoint(args, len),
            Op::Visible => self.visible(args, len, Self::sees_elements),
            Op::EndsVisible => self.visible(args, len, Self::sees_ends),
            Op::InSubgraph(subgraph) => self.in_subgraph(&subgraph.0, &args[0], len),
            _ => Err(Error::new(ErrorKind::Internal, "this expression was not planned")),
        }
    }

    /// Checks the statement's limits after each row with a large value, since one batch of those
    /// may take any time and memory.
    fn paced(&self, f: impl Fn(&[Value]) -> Result<Value>) -> impl Fn(&[Value]) -> Result<Value> {
        let is_large = |value: &Value| match value {
            Value::String(text) => text.len() > 256,
            other => matches!(other, Value::List(_) | Value::Vector(_) | Value::Map(_)),
        };
        move |values| {
            let result = f(values)?;
            if values.iter().chain([&result]).any(is_large) {
                self.context.check_cancelled()?;
            }
            Ok(result)
        }
    }

    fn is_in(&self, args: &[Expr], batch: &Batch) -> Result<Column> {
        let left = self.evaluate(&args[0], batch)?;
        if let Some(column) = self.in_hashed_list(&left, &args[1], batch)? {
            return Ok(column);
        }
        let test = self.paced(|v| functions::binary(BinaryOp::In, &v[0], &v[1]));
        map_rows(&[left, self.evaluate(&args[1], batch)?], batch.len, test)
    }

    /// `AND` or `OR`. The right side sees only the rows that the left does not decide.
    fn connective(&self, op: BinaryOp, args: &[Expr], batch: &Batch) -> Result<Column> {
        let decisive = Some(op == BinaryOp::Or);
        let truths_of = |expr: &Expr, column: Column, len| {
            kernels::truths(&column, len).map_err(|error| error.at(expr.span))
        };
        let mut results = truths_of(&args[0], self.evaluate(&args[0], batch)?, batch.len)?;
        let open: Vec<_> =
            (0..batch.len as u32).filter(|&r| results[r as usize] != decisive).collect();
        if !open.is_empty() {
            let right =
                truths_of(&args[1], self.evaluate_rows(&args[1], batch, &open)?, open.len())?;
            for (row, right) in open.into_iter().zip(right) {
                let left = &mut results[row as usize];
                *left = if right == decisive { right } else { left.and(right) };
            }
        }
        Ok(kernels::from_truths(results))
    }

    fn case(&self, args: &[Expr], batch: &Batch) -> Result<Column> {
        let mut parts = Vec::new();
        let mut open: Vec<u32> = (0..batch.len as u32).collect();
        for branch in args.chunks(2) {
            let (taken, result) = match branch {
                [condition, result] => {
                    let column = self.evaluate_rows(condition, batch, &open)?;
                    let truths = kernels::truths(&column, open.len())?;
                    (take_out(&mut open, |at| truths[at] == Some(true)), result)
                }
                _ => (std::mem::take(&mut open), &branch[0]),
            };
            if !taken.is_empty() {
                let column = self.evaluate_rows(result, batch, &taken)?;
                parts.push((taken, column));
            }
            if open.is_empty() {
                break;
            }
        }
        Ok(Column::scatter(parts, batch.len))
    }

    fn coalesce(&self, args: &[Expr], batch: &Batch) -> Result<Column> {
        let mut parts = Vec::new();
        let mut open: Vec<u32> = (0..batch.len as u32).collect();
        for arg in args {
            let column = self.evaluate_rows(arg, batch, &open)?;
            if column.has_no_nulls() {
                parts.push((open, column));
                break;
            }
            let known = (0..open.len() as u32).filter(|at| !column.is_null(*at as usize));
            let known: Vec<_> = known.collect();
            if !known.is_empty() {
                parts.push((take_out(&mut open, |at| !column.is_null(at)), column.take(&known)));
            }
            if open.is_empty() {
                break;
            }
        }
        Ok(Column::scatter(parts, batch.len))
    }
}

/// Removes and gives the rows whose position passes a test. It has no branch to mispredict.
fn take_out(rows: &mut Vec<u32>, test: impl Fn(usize) -> bool) -> Vec<u32> {
    let (mut taken, mut count) = (vec![0; rows.len()], 0);
    for at in 0..rows.len() {
        (taken[count], rows[at - count]) = (rows[at], rows[at]);
        count += usize::from(test(at));
    }
    rows.truncate(rows.len() - count);
    taken.truncate(count);
    taken
}

fn project(values: &[Value]) -> Value {
    match values {
        [Value::Null, ..] => Value::Null,
        [_, Value::Map(entries), Value::Map(rest)] => {
            let all = rest.iter().chain(entries.iter());
            Value::Map(Arc::new(all.map(|(key, value)| (key.clone(), value.clone())).collect()))
        }
        _ => values[1].clone(),
    }
}
