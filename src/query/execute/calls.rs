//! The part of a call that needs only a snapshot.

use std::sync::Arc;

use super::{BATCH_ROWS, Batch, Column, Flow, Push, Reader};
use crate::call::{Argument, Cells};
use crate::error::Result;
use crate::query::plan::{Call, Slots};

impl Reader<'_> {
    /// The arguments of each row.
    pub(super) fn arguments(&self, call: &Call, batch: &Batch) -> Result<Vec<Vec<Argument>>> {
        let mut rows = vec![Vec::new(); batch.len];
        for argument in &call.arguments {
            let values = self.evaluate(&argument.value, batch)?;
            for (at, row) in rows.iter_mut().enumerate() {
                let (span, entries) = (argument.value.span, argument.entries.clone());
                row.push(Argument { value: values.get(at), span, entries });
            }
        }
        Ok(rows)
    }

    /// `row` is the one row that a statement starts with.
    pub(super) fn feed(&self, call: &Call, row: &Batch, keep: &Slots, push: Push) -> Flow {
        let feed = call.procedure.as_feed().expect("only such a call becomes a step");
        let mut flow = Ok(());
        feed.feed(&self.arguments(call, row)?[0], self.context, &mut |cells: Cells| {
            let rows: Vec<_> = (0..cells.columns[0].len() as u32).collect();
            let column = match cells.names {
                Some(names) => {
                    let columns = cells.columns.into_iter().map(Column::from);
                    Column::Maps(Arc::new(names.iter().cloned().zip(columns).collect()))
                }
                None => Column::from_values(cells.rows().collect()),
            };
            flow = rows.chunks(BATCH_ROWS).try_for_each(|rows| {
                push(Batch::new(rows.len()).with(call.yields[0].1, column.take(rows)).keeping(keep))
            });
            flow.is_ok()
        })?;
        flow
    }
}
