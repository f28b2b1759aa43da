//! `EXISTS`, `COUNT` and `COLLECT` subqueries, and patterns inside expressions.

use ballroom_grammar::ast::SubqueryKind;
use ballroom_storage::Value;

use super::{Batch, Column, Reader, kernels, settle};
use crate::error::Result;
use crate::query::functions;
use crate::query::plan::{Expr, Plan, Slot};

impl Reader<'_> {
    pub(super) fn subquery(
        &self,
        kind: SubqueryKind,
        plan: &Plan,
        expr: &Expr,
        batch: &Batch,
    ) -> Result<Column> {
        let inputs = expr.inputs();
        let lists = if kind == SubqueryKind::Collect { batch.len } else { 0 };
        let (mut counts, mut lists) = (vec![0; batch.len], vec![Vec::new(); lists]);
        let mut add = |origin: usize, result: &Batch, rows: std::ops::Range<usize>| {
            let Some(output) = plan.outputs.first() else {
                counts[origin] += rows.len() as i64;
                return;
            };
            for value in rows.map(|row| result.column(*output).get(row)) {
                match value {
                    Value::Int(count) if kind != SubqueryKind::Collect => counts[origin] += count,
                    item => lists[origin].push(item),
                }
            }
        };
        match plan.steps_for_many_rows(kind).filter(|_| batch.len > 1 && self.context.optimizes()) {
            Some(steps) => {
                let origins = Column::integers((0..batch.len as i64).collect());
                let rows = batch.clone().keeping(&inputs).with(Slot::ORIGIN, origins);
                settle(self.push(steps, rows, &mut |result| {
                    let mut start = 0;
                    for run in result.column(Slot::ORIGIN).positions(result.len).chunk_by(u32::eq) {
                        add(run[0] as usize, &result, start..start + run.len());
                        start += run.len();
                    }
                    Ok(())
                }))?;
            }
            None => (0..batch.len).try_for_each(|row| {
                self.run(plan, batch.take_keeping(&[row as u32], &inputs), &mut |result| {
                    add(row, &result, 0..result.len);
                    Ok(())
                })
            })?,
        }
        Ok(match kind {
            SubqueryKind::Count => Column::integers(counts),
            SubqueryKind::Exists => {
                kernels::from_truths(counts.iter().map(|count| Some(*count > 0)).collect())
            }
            SubqueryKind::Collect => Column::from_values(
                lists.into_iter().map(functions::list_from).collect::<Result<_>>()?,
            ),
        })
    }
}
