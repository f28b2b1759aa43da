//! Runs a plan for a stream. A stage usually gets all of its input at once; here the last ones take
//! it batch by batch, as far back as each row's fate depends on no other row.

use super::{Batch, Emit, Reader, Runner, Writer};
use crate::error::Result;
use crate::query::plan::{Pipeline, Plan, Sink, Stage, StageKind};

/// Each takes room on the stack.
const MOST_CHAINED: usize = 16;

impl Writer<'_, '_> {
    /// [`Runner::plan`] for a whole statement that only reads.
    pub fn stream(&mut self, plan: &Plan, emit: Emit) -> Result<()> {
        let chained = plan.stages.iter().skip(1).rev().take_while(|it| is_row_by_row(it));
        let chained = chained.take(MOST_CHAINED).count();
        let (whole, chained) = plan.stages.split_at(plan.stages.len() - chained);
        let snapshot = self.access.snapshot();
        let reader = Reader::new(&snapshot, self.context);
        self.stages(whole, Batch::new(1), &mut |batch| pass(&reader, chained, batch, emit))
    }
}

fn is_row_by_row(stage: &Stage) -> bool {
    match &stage.kind {
        StageKind::Pipeline(Pipeline { sink, page, .. }) => {
            matches!(sink, Sink::Collect) && page.is_whole()
        }
        _ => stage.only_reads(),
    }
}

fn pass(reader: &Reader, stages: &[Stage], batch: Batch, emit: Emit) -> Result<()> {
    let Some((stage, later)) = stages.split_first() else { return emit(batch) };
    { reader }.stage(stage, vec![batch], &mut |batch| pass(reader, later, batch, emit))
}
