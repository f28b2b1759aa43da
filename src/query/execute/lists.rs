//! `UNWIND`, comprehensions, quantifiers and `reduce`: a row for each item of a list.

use ballroom_grammar::ast::Quantifier;
use ballroom_storage::Value;

use super::column::mismatch;
use super::{BATCH_ROWS, Batch, Column, Flow, Push, Reader, kernels};
use crate::error::{Error, Result};
use crate::query::functions;
use crate::query::plan::{Expr, Slot, Slots};

/// `UNWIND` aims to hold the lists of no more items than this.
const ITEMS_AT_ONCE: usize = 32 * BATCH_ROWS;
/// How many times more rows it takes than the last time, if their lists were short.
const GROWTH: usize = 8;

/// Hands on the items of every row's list in batches, each item with the row that it came from.
/// A null has no items, and any other value that is no list is its own one item.
fn spread<E: From<Error>>(
    lists: &Column,
    len: usize,
    mut take: impl FnMut(&[u32], Column) -> Result<(), E>,
) -> Result<(), E> {
    let (mut parents, mut pending) = (Vec::new(), Vec::new());
    for row in (0..len).filter(|&row| !lists.is_null(row)) {
        let list = lists.get(row);
        let items = functions::items_or_itself(&list);
        for chunk in items.chunks(BATCH_ROWS) {
            pending.extend_from_slice(chunk);
            parents.resize(pending.len(), row as u32);
            if pending.len() >= BATCH_ROWS {
                take(&parents, Column::from_values(std::mem::take(&mut pending)))?;
                parents.clear();
            }
        }
    }
    if pending.is_empty() { Ok(()) } else { take(&parents, Column::from_values(pending)) }
}

impl Reader<'_> {
    pub(super) fn unwind(
        &self,
        list: &Expr,
        item: Slot,
        batch: &Batch,
        keep: &Slots,
        push: Push,
    ) -> Flow {
        // Lists may be of any length, so they are computed for one row, and then for as many more as
        // the last ones suggest.
        let is_computed = !list.args.is_empty() && !list.inputs().is_empty();
        let (mut start, mut count) = (0, if is_computed { 1 } else { batch.len });
        while start < batch.len {
            let rows: Vec<_> = (start as u32..batch.len as u32).take(count).collect();
            let mut made = 0;
            spread(&self.evaluate_rows(list, batch, &rows)?, rows.len(), |parents, items| {
                let parents: Vec<_> = parents.iter().map(|row| row + start as u32).collect();
                made += parents.len();
                push(batch.take_keeping(&parents, keep).with(item, items).keeping(keep))
            })?;
            start += rows.len();
            count = (count * ITEMS_AT_ONCE / made.max(1)).clamp(1, count * GROWTH);
        }
        Ok(())
    }

    fn lists(&self, expr: &Expr, batch: &Batch) -> Result<Column> {
        let lists = self.evaluate(expr, batch)?;
        let is_list =
            |value: &Value| matches!(value, Value::Null | Value::List(_) | Value::Vector(_));
        match (0..batch.len).map(|row| lists.get(row)).find(|value| !is_list(value)) {
            Some(other) => Err(mismatch("a list", &other).at(expr.span)),
            None => Ok(lists),
        }
    }

    /// Evaluates the list `args[0]` and gives it, having shown `visit` its items with whatever the
    /// other arguments read.
    fn each_item(
        &self,
        item: Slot,
        args: &[Expr],
        batch: &Batch,
        mut visit: impl FnMut(&[u32], Batch) -> Result<()>,
    ) -> Result<Column> {
        let lists = self.lists(&args[0], batch)?;
        let inputs = args[1..].iter().flat_map(Expr::inputs).collect();
        spread(&lists, batch.len, |parents, items| {
            self.context.check_cancelled()?;
            visit(parents, batch.take_keeping(parents, &inputs).with(item, items))
        })?;
        Ok(lists)
    }

    pub(super) fn comprehension(&self, item: Slot, args: &[Expr], batch: &Batch) -> Result<Column> {
        let mut results = vec![Vec::new(); batch.len];
        let lists = self.each_item(item, args, batch, |parents, items| {
            let rows =
                self.select(&args[1], &items)?.unwrap_or_else(|| (0..items.len as u32).collect());
            if !rows.is_empty() {
                let values = self.evaluate_rows(&args[2], &items, &rows)?;
                for (position, row) in rows.into_iter().enumerate() {
                    results[parents[row as usize] as usize].push(values.get(position));
                }
            }
            Ok(())
        })?;
        let results = results.into_iter().enumerate().map(|(row, items)| {
            if lists.is_null(row) { Ok(Value::Null) } else { functions::list_from(items) }
        });
        Ok(Column::from_values(results.collect::<Result<_>>()?))
    }

    pub(super) fn quantified(
        &self,
        quantifier: Quantifier,
        item: Slot,
        args: &[Expr],
        batch: &Batch,
    ) -> Result<Column> {
        #[derive(Clone, Default)]
        struct Tally {
            trues: usize,
            has_false: bool,
            has_null: bool,
        }
        let mut tallies = vec![Tally::default(); batch.len];
        let lists = self.each_item(item, args, batch, |parents, items| {
            let truths = kernels::truths(&self.evaluate(&args[1], &items)?, items.len)?;
            for (parent, truth) in parents.iter().zip(truths) {
                let tally = &mut tallies[*parent as usize];
                tally.trues += usize::from(truth == Some(true));
                tally.has_false |= truth == Some(false);
                tally.has_null |= truth.is_none();
            }
            Ok(())
        })?;
        let answer = |(row, tally): (usize, Tally)| match quantifier {
            Quantifier::All if tally.has_false => Some(false),
            Quantifier::Any if tally.trues > 0 => Some(true),
            Quantifier::None if tally.trues > 0 => Some(false),
            Quantifier::Single if tally.trues > 1 => Some(false),
            _ if tally.has_null || lists.is_null(row) => None,
            Quantifier::All | Quantifier::None => Some(true),
            Quantifier::Any | Quantifier::Single => Some(tally.trues == 1),
        };
        Ok(kernels::from_truths(tallies.into_iter().enumerate().map(answer).collect()))
    }

    pub(super) fn reduce(
        &self,
        accumulator: Slot,
        item: Slot,
        args: &[Expr],
        batch: &Batch,
    ) -> Result<Column> {
        let (initial, lists) = (self.evaluate(&args[0], batch)?, self.lists(&args[1], batch)?);
        let inputs = args[2].inputs();
        let results = (0..batch.len).map(|row| {
            let list = lists.get(row);
            let Some(items) = functions::items(&list) else { return Ok(Value::Null) };
            let mut scope = batch.take_keeping(&[row as u32], &inputs);
            items.iter().try_fold(initial.get(row), |so_far, next| {
                self.context.check_cancelled()?;
                scope.set(accumulator, Column::Constant(so_far));
                scope.set(item, Column::Constant(next.clone()));
                Ok(self.evaluate(&args[2], &scope)?.get(0))
            })
        });
        Ok(Column::from_values(results.collect::<Result<_>>()?))
    }
}
