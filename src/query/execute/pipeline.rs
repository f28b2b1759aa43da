//! Runs a pipeline, in parallel once it proves large.
//!
//! The steps up to the first scan run on the calling thread, and do little but list rows. The
//! batches that they give are the units of work. The first go straight through the remaining steps,
//! so a small query never wakes the pool. Later ones gather in waves of tasks; each task fills a
//! sink of its own, and those are merged in order. Waves grow by a fixed schedule, so that neither
//! the order of rows nor the rounding of sums depends on the number of threads, and a `LIMIT` wastes
//! at most one wave.

use rayon::prelude::*;

use super::group::Groups;
use super::sort::Sorter;
use super::{BATCH_ROWS, Batch, Emit, Flow, Halt, Reader, settle};
use crate::error::Result;
use crate::query::plan::{Expr, Pipeline, Sink, Step, StepKind, row_count};

/// The tasks in each wave, and the batches in each of them. The last entry repeats.
const WAVES: [(usize, usize); 4] = [(4, 1), (16, 2), (32, 4), (32, 8)];

/// With this many groups a task's rows seldom share one, and grouping them twice is wasted.
const TOO_MANY_GROUPS: usize = 8 * BATCH_ROWS;

/// A task that makes more rows than this groups them all the same, to bound its memory.
const MAX_UNGROUPED_ROWS: usize = 32 * BATCH_ROWS;

/// What a sink has made of the rows so far.
enum State<'p> {
    /// With the number of rows taken, those already handed on included.
    Rows(Vec<Batch>, usize),
    Groups(Groups<'p>),
    Sorted(Sorter<'p>),
}

struct Partial<'p> {
    state: State<'p>,
    /// How many rows of the result matter.
    wanted: usize,
}

impl<'p> Partial<'p> {
    fn new(sink: &'p Sink, wanted: usize) -> Self {
        let state = match sink {
            Sink::Collect => State::Rows(Vec::new(), 0),
            Sink::Group { keys, aggregates } => State::Groups(Groups::new(keys, aggregates)),
            Sink::Sort(keys) => State::Sorted(Sorter::new(keys, wanted)),
        };
        Self { state, wanted }
    }

    fn add(&mut self, reader: &Reader, batch: Batch) -> Flow {
        match &mut self.state {
            State::Rows(batches, len) => {
                *len += batch.len;
                batches.push(batch);
            }
            State::Groups(groups) => groups.add(reader, &batch)?,
            State::Sorted(sorter) => sorter.add(batch),
        }
        self.check_enough()
    }

    fn merge(&mut self, reader: &Reader, later: Self) -> Flow {
        match (&mut self.state, later.state) {
            (State::Groups(groups), State::Groups(later)) => groups.merge(later)?,
            (_, State::Rows(batches, _) | State::Sorted(Sorter { batches, .. })) => {
                batches.into_iter().try_for_each(|batch| self.add(reader, batch))?;
            }
            (_, State::Groups(_)) => unreachable!("both come from one sink"),
        }
        self.check_enough()
    }

    fn check_enough(&self) -> Flow {
        let settled = match &self.state {
            State::Rows(_, len) => *len,
            State::Groups(groups) => groups.settled(),
            State::Sorted(_) => 0,
        };
        if settled >= self.wanted { Err(Halt::Enough) } else { Ok(()) }
    }

    /// Hands on the rows that nothing later can change.
    fn drain(&mut self, emit: Emit) -> Result<()> {
        match &mut self.state {
            State::Rows(batches, _) => batches.drain(..).try_for_each(emit),
            _ => Ok(()),
        }
    }

    fn finish(mut self, emit: Emit) -> Result<()> {
        match self.state {
            State::Rows(..) => self.drain(emit),
            State::Groups(groups) => groups.finish(emit),
            State::Sorted(sorter) => sorter.finish(emit),
        }
    }
}

struct Scheduler<'s> {
    reader: &'s Reader<'s>,
    steps: &'s [Step],
    sink: &'s Sink,
    total: Partial<'s>,
    emit: Emit<'s>,
    rows_done_alone: usize,
    waves_done: usize,
    wave: Vec<Batch>,
}

impl Scheduler<'_> {
    fn offer(&mut self, batch: Batch) -> Flow {
        if self.rows_done_alone < BATCH_ROWS {
            self.rows_done_alone += batch.len;
            return self.reader.push(self.steps, batch, &mut |batch| {
                self.total.add(self.reader, batch)?;
                Ok(self.total.drain(self.emit)?)
            });
        }
        self.wave.push(batch);
        let (tasks, batches) = self.shape();
        if self.wave.len() == tasks * batches { self.run_wave() } else { Ok(()) }
    }

    fn shape(&self) -> (usize, usize) {
        WAVES[self.waves_done.min(WAVES.len() - 1)]
    }

    fn run_wave(&mut self) -> Flow {
        if self.wave.is_empty() {
            return Ok(());
        }
        let Self { reader, steps, sink, total: Partial { wanted, .. }, .. } = *self;
        let task_size = self.wave.len().div_ceil(self.shape().0);
        self.waves_done += 1;
        let defers = matches!(&self.total.state, State::Groups(g) if g.len() >= TOO_MANY_GROUPS);
        let tasks = self.wave.par_drain(..).chunks(task_size).with_max_len(1).map(|batches| {
            let mut partial = match defers {
                true => Partial::new(&Sink::Collect, usize::MAX),
                false => Partial::new(sink, wanted),
            };
            let mut add = |batch| {
                if defers
                    && matches!(partial.state, State::Rows(_, len) if len >= MAX_UNGROUPED_ROWS)
                {
                    let rows = std::mem::replace(&mut partial, Partial::new(sink, wanted));
                    partial.merge(reader, rows)?;
                }
                partial.add(reader, batch)
            };
            let run = |batch| reader.push(steps, batch, &mut add);
            (settle(batches.into_iter().try_for_each(run)), partial)
        });
        for (outcome, partial) in tasks.collect::<Vec<_>>() {
            // The rows before a failure may be all that is wanted.
            self.total.merge(reader, partial)?;
            outcome?;
            self.total.drain(self.emit)?;
        }
        Ok(())
    }
}

/// Whether a step can turn one row into very many by itself.
fn is_source(step: &Step) -> bool {
    match &step.kind {
        StepKind::ScanNodes(scan) => scan.seek.is_none() || !scan.narrowing.hints.is_empty(),
        StepKind::ScanEdges(_) | StepKind::Unwind(..) => true,
        _ => false,
    }
}

impl Reader<'_> {
    pub(super) fn pipeline(
        &self,
        pipeline: &Pipeline,
        input: Vec<Batch>,
        emit: Emit,
    ) -> Result<()> {
        let Pipeline { steps, sink, page } = pipeline;
        let count = |expr: &Option<Expr>, clause| {
            expr.as_ref()
                .map(|expr| row_count(&self.constant(expr)?, clause, expr.span))
                .transpose()
        };
        let skip = count(&page.skip, "SKIP")?.unwrap_or(0);
        let wanted =
            count(&page.limit, "LIMIT")?.map_or(usize::MAX, |limit| skip.saturating_add(limit));
        if wanted == skip {
            return Ok(());
        }
        let mut seen = 0;
        let emit: Emit = &mut |batch| {
            self.context.check_cancelled()?;
            let rows = skip.saturating_sub(seen)..batch.len.min(wanted.saturating_sub(seen));
            seen += batch.len;
            match rows.len() {
                0 => Ok(()),
                len if len == batch.len => emit(batch),
                _ => emit(batch.take(&rows.map(|row| row as u32).collect::<Vec<_>>())),
            }
        };

        let source = steps.iter().position(is_source).filter(|_| input.len() == 1);
        let (head, steps) = steps.split_at(source.map_or(0, |position| position + 1));
        let mut scheduler = Scheduler {
            reader: self,
            steps,
            sink,
            total: Partial::new(sink, wanted),
            emit,
            rows_done_alone: 0,
            waves_done: 0,
            wave: Vec::new(),
        };
        let feed = |batch| self.push(head, batch, &mut |batch| scheduler.offer(batch));
        settle(input.into_iter().try_for_each(feed).and_then(|()| scheduler.run_wave()))?;
        scheduler.total.finish(scheduler.emit)
    }
}
