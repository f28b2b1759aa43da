//! Pushes a batch through a run of steps.

use ballroom_grammar::Span;
use ballroom_storage::{Data, Value};

use super::found::Found;
use super::{Batch, Column, Flow, Halt, Push, Reader};
use crate::error::Result;
use crate::query::plan::{Expr, Optional, Slot, Slots, Step, StepKind};

impl Reader<'_> {
    /// Steps call one another, and subqueries add their own, so a long query may need more stack.
    pub(super) fn push(&self, steps: &[Step], batch: Batch, sink: Push) -> Flow {
        const STACK_FOR_A_STEP: usize = 512 << 10;
        stacker::maybe_grow(STACK_FOR_A_STEP, 8 * STACK_FOR_A_STEP, || {
            self.step(steps, batch, sink)
        })
    }

    fn step(&self, steps: &[Step], batch: Batch, sink: Push) -> Flow {
        self.context.check_cancelled()?;
        let Some((step @ Step { kind, keep }, rest)) = steps.split_first() else {
            return sink(batch);
        };
        let mut meter = self.context.meter(step);
        let next: Push = &mut |batch| meter.hand_on(batch.len, || self.push(rest, batch, sink));
        match kind {
            StepKind::ScanNodes(scan) => self.scan_nodes(scan, Found::new(&batch, keep, next)),
            StepKind::ScanEdges(scan) => self.scan_edges(scan, Found::new(&batch, keep, next)),
            StepKind::Ends(ends) => at(ends.hop.span, self.ends(ends, batch, keep, next)),
            StepKind::Expand(expand) => {
                at(expand.hop.span, self.expand(expand, &batch, keep, next))
            }
            StepKind::Degree(degree) => {
                at(degree.expand.hop.span, self.degree(degree, &batch, keep, next))
            }
            StepKind::Walk(walk) => at(walk.expand.hop.span, self.walk(walk, &batch, keep, next)),
            StepKind::Filter(predicates) => {
                self.filter(predicates, batch, keep)?.map_or(Ok(()), next)
            }
            StepKind::Project(items) => next(self.project(items, batch)?.keeping(keep)),
            StepKind::Unwind(list, item) => self.unwind(list, *item, &batch, keep, next),
            StepKind::Feed(call) => at(call.span, self.feed(call, &batch, keep, next)),
            StepKind::Optional(optional) => self.optional(optional, &batch, keep, next),
        }
    }

    /// The rows that pass, if any do.
    pub(super) fn filter(
        &self,
        predicates: &[Expr],
        mut batch: Batch,
        keep: &Slots,
    ) -> Result<Option<Batch>> {
        for (position, predicate) in predicates.iter().enumerate() {
            batch = match self.select(predicate, &batch)? {
                None => batch,
                Some(rows) if rows.is_empty() => return Ok(None),
                Some(rows) if position + 1 == predicates.len() => batch.take_keeping(&rows, keep),
                Some(rows) => batch.take(&rows),
            };
        }
        Ok(Some(batch.keeping(keep)))
    }

    fn project(&self, items: &[(Slot, Expr)], mut batch: Batch) -> Result<Batch> {
        for (slot, expr) in items {
            let column = self.evaluate(expr, &batch)?;
            batch.set(*slot, column);
        }
        Ok(batch)
    }

    /// Matches come in the order of their rows, so a gap among those shows a row with no match.
    fn optional(&self, optional: &Optional, batch: &Batch, keep: &Slots, push: Push) -> Flow {
        let wanted = || optional.introduced.iter().filter(|slot| keep.contains(slot));
        let origins = Data::Int((0..batch.len as i64).collect()).into();
        let mut unseen = 0;
        self.push(&optional.steps, batch.clone().with(optional.origin, origins), &mut |found| {
            let (mut parents, mut picks) = (Vec::with_capacity(found.len), Vec::new());
            for row in 0..found.len {
                let Value::Int(origin) = found.column(optional.origin).get(row) else { continue };
                parents.extend(unseen..origin as u32);
                picks.resize(parents.len(), None);
                parents.push(origin as u32);
                picks.push(Some(row));
                unseen = origin as u32 + 1;
            }
            let mut joined = batch.take_keeping(&parents, keep);
            for slot in wanted() {
                let column = found.column(*slot);
                let pick = |row: &Option<usize>| row.map_or(Value::Null, |row| column.get(row));
                let padded = || Column::from_values(picks.iter().map(pick).collect());
                joined.set(*slot, if picks.len() == found.len { column.clone() } else { padded() });
            }
            push(joined)
        })?;
        let rest: Vec<_> = (unseen..batch.len as u32).collect();
        if rest.is_empty() {
            return Ok(());
        }
        push(
            wanted()
                .fold(batch.take_keeping(&rest, keep), |rest, slot| rest.with(*slot, Column::NULL)),
        )
    }
}

/// Gives a place to an error that has none.
fn at(span: Span, flow: Flow) -> Flow {
    flow.map_err(|halt| match halt {
        Halt::Failed(error) => Halt::Failed(error.at(span)),
        enough => enough,
    })
}
