//! Runs the stages that need more than a snapshot.

use std::sync::Arc;

use ballroom_storage::Value;

use super::batch::Packer;
use super::{BATCH_ROWS, Batch, Column, Emit, Reader, Runner};
use crate::access::Access;
use crate::call::Lookup;
use crate::context::Context;
use crate::error::Result;
use crate::query::WriteCounts;
use crate::query::plan::{Call, Merge, Slots, Stage, StageKind};

pub struct Writer<'a, 'b> {
    pub(super) access: &'a mut Access<'b>,
    pub(super) context: &'a Context<'a>,
    pub counts: WriteCounts,
    /// What each call that runs once has yielded.
    yielded: Vec<(*const Call, Arc<[Batch]>)>,
}

impl<'a, 'b> Writer<'a, 'b> {
    pub fn new(access: &'a mut Access<'b>, context: &'a Context<'a>) -> Self {
        Self { access, context, counts: WriteCounts::default(), yielded: Vec::new() }
    }

    /// Reads the database with the writes so far. Letting go of it at once keeps the next write
    /// from copying anything.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let snapshot = self.access.snapshot();
        let has_deleted = self.counts.nodes_deleted + self.counts.edges_deleted > 0;
        read(&Reader { has_deleted, ..Reader::new(&snapshot, self.context) })
    }

    /// Each row sees what those before it created.
    fn merge(&mut self, merge: &Merge, input: Vec<Batch>, keep: &Slots, emit: Emit) -> Result<()> {
        let mut packer = Packer::default();
        for mut row in input.iter().flat_map(Batch::rows) {
            let mut rows = Vec::new();
            self.read(|reader| {
                reader.pipeline(&merge.matcher, vec![row.clone()], &mut |batch| {
                    rows.push(batch);
                    Ok(())
                })
            })?;
            let updates = if rows.is_empty() {
                row = self.update(&merge.create, row, true)?;
                rows.push(row);
                &merge.on_create
            } else {
                &merge.on_match
            };
            for batch in rows {
                packer
                    .add(self.update(updates, batch, false)?.keeping(keep))
                    .map_or(Ok(()), &mut *emit)?;
            }
        }
        packer.finish().map_or(Ok(()), emit)
    }

    fn call(&mut self, call: &Call, input: Vec<Batch>, keep: &Slots, emit: Emit) -> Result<()> {
        if let Some(lookup) = call.procedure.as_lookup()
            && call.is_per_row
            && !call.yields.is_empty()
        {
            return input
                .iter()
                .try_for_each(|batch| self.look_up(lookup, call, batch, keep, emit));
        }
        let mut packer = Packer::default();
        for row in input.iter().flat_map(Batch::rows) {
            self.context.check_cancelled()?;
            let known = self.yielded.iter().find(|(known, _)| std::ptr::eq(*known, call));
            let batches = match known {
                Some((_, batches)) => batches.clone(),
                None => self.invoke(call, &row).map_err(|error| error.at(call.span))?,
            };
            for batch in batches.iter() {
                packer.add(batch.clone().completed_by(&row, keep)).map_or(Ok(()), &mut *emit)?;
            }
        }
        packer.finish().map_or(Ok(()), emit)
    }

    fn look_up(
        &self,
        lookup: &dyn Lookup,
        call: &Call,
        batch: &Batch,
        keep: &Slots,
        emit: Emit,
    ) -> Result<()> {
        let yielded = self
            .read(|reader| reader.arguments(call, batch))
            .and_then(|rows| lookup.call_rows(&rows, self.access.current(), self.context));
        let (origins, columns) = yielded.map_err(|error| error.at(call.span))?;
        for (yielded, origins) in yielded_batches(call, &columns).zip(origins.chunks(BATCH_ROWS)) {
            emit(yielded.completed_by(&batch.take_keeping(origins, keep), keep))?;
        }
        Ok(())
    }

    fn invoke(&mut self, call: &Call, row: &Batch) -> Result<Arc<[Batch]>> {
        let arguments = self.read(|reader| reader.arguments(call, row))?.swap_remove(0);
        let columns =
            call.procedure.call(&arguments, &call.signature, self.access, self.context)?;
        let batches: Arc<[Batch]> = match &call.yields[..] {
            [] => [Batch::new(1)].into(),
            _ => yielded_batches(call, &columns).collect(),
        };
        if !call.is_per_row {
            self.yielded.push((call, batches.clone()));
        }
        Ok(batches)
    }
}

fn yielded_batches(call: &Call, columns: &[Vec<Value>]) -> impl Iterator<Item = Batch> {
    let len = columns.first().map_or(0, Vec::len);
    (0..len).step_by(BATCH_ROWS).map(move |start| {
        let rows = start..len.min(start + BATCH_ROWS);
        call.yields.iter().fold(Batch::new(rows.len()), |batch, (position, slot)| {
            batch.with(*slot, Column::from_values(columns[*position][rows.clone()].to_vec()))
        })
    })
}

impl Runner for Writer<'_, '_> {
    fn stage(&mut self, stage: &Stage, input: Vec<Batch>, emit: Emit) -> Result<()> {
        let (keep, mut meter) = (&stage.keep, self.context.meter(stage));
        let emit: Emit = &mut |batch| meter.hand_on(batch.len, || emit(batch));
        match &stage.kind {
            StageKind::Update(updates) => {
                let mut update = |batch| emit(self.update(updates, batch, false)?.keeping(keep));
                input.into_iter().try_for_each(&mut update)
            }
            StageKind::Merge(merge) => self.merge(merge, input, keep, emit),
            StageKind::Call(call) => self.call(call, input, keep, emit),
            StageKind::Apply { branches, outputs } if !stage.only_reads() => {
                self.apply((branches, outputs), keep, input, emit)
            }
            _ => self.read(|mut reader| reader.stage(stage, input, emit)),
        }
    }
}
