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

/// Merging a group costs about as much as adding this many rows to one.
const ROWS_PER_GROUP: usize = 64;

/// With this many groups a task's rows seldom share one, and grouping them twice is wasted.
const TOO_MANY_GROUPS: usize = 8 * BATCH_ROWS;

/// A task that makes more rows than this groups them all the same, to bound its memory.
const MAX_UNGROUPED_ROWS: usize = 64 * BATCH_ROWS;

/// What a sink has made of the rows so far.
enum State<'p> {
    /// With the number of rows taken, those already handed on included.
    Rows(Vec<Batch>, usize),
    Groups(Groups<'p>),
    Sorted(Sorter<'p>),
}

struct Partial<'p> {
    sink: &'p Sink,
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
        Self { sink, state, wanted }
    }

    /// An empty one for later rows, which knows which of those cannot matter.
    fn sequel(&self) -> Self {
        let mut sequel = Self::new(self.sink, self.wanted);
        if let (State::Sorted(own), State::Sorted(later)) = (&self.state, &mut sequel.state) {
            later.cutoff.clone_from(&own.cutoff);
        }
        sequel
    }

    fn add(&mut self, reader: &Reader, batch: Batch) -> Flow {
        let _meter = reader.context.meter(self.sink);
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
            (State::Groups(groups), State::Groups(later)) => {
                reader.context.check_cancelled()?;
                let _meter = reader.context.meter(self.sink);
                groups.merge(later)?;
            }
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

    fn finish(mut self, reader: &Reader, emit: Emit) -> Result<()> {
        let mut meter = reader.context.meter(self.sink);
        let emit: Emit = &mut |batch| meter.hand_on(batch.len, || emit(batch));
        match self.state {
            State::Rows(..) => self.drain(emit),
            State::Groups(groups) => groups.finish(emit),
            State::Sorted(sorter) => sorter.finish(reader.context, emit),
        }
    }

    /// The entries of its hash table, if it has one.
    fn size(&self) -> usize {
        if let State::Groups(groups) = &self.state { groups.size() } else { 0 }
    }
}

struct Scheduler<'s> {
    reader: &'s Reader<'s>,
    steps: &'s [Step],
    total: Partial<'s>,
    emit: Emit<'s>,
    rows_done_alone: usize,
    /// The rows that those gave the sink.
    rows_made_alone: usize,
    waves_done: usize,
    wave: Vec<Batch>,
}

impl Scheduler<'_> {
    fn offer(&mut self, batch: Batch) -> Flow {
        // A wave holds all the rows that it makes, and nothing bounds their number.
        let is_streamed =
            self.reader.context.is_streamed() && matches!(self.total.sink, Sink::Collect);
        if self.rows_done_alone < BATCH_ROWS || is_streamed {
            self.rows_done_alone += batch.len;
            return self.reader.push(self.steps, batch, &mut |batch| {
                self.rows_made_alone += batch.len;
                self.total.add(self.reader, batch)?;
                Ok(self.total.drain(self.emit)?)
            });
        }
        self.wave.push(batch);
        let (tasks, batches) = self.shape();
        if self.wave.len() >= tasks * batches { self.run_wave() } else { Ok(()) }
    }

    /// The tasks of the next wave, and the batches in each.
    fn shape(&self) -> (usize, usize) {
        let (tasks, batches) = WAVES[self.waves_done.min(WAVES.len() - 1)];
        let rows_per_batch = self.rows_made_alone.max(1);
        let batches = match self.total.size() {
            TOO_MANY_GROUPS.. => (MAX_UNGROUPED_ROWS / 2 / rows_per_batch).clamp(1, batches),
            groups => (ROWS_PER_GROUP * groups / rows_per_batch).clamp(batches, ROWS_PER_GROUP / 2),
        };
        (tasks, batches)
    }

    fn run_wave(&mut self) -> Flow {
        if self.wave.is_empty() {
            return Ok(());
        }
        let (reader, steps, total) = (self.reader, self.steps, &self.total);
        let task_size = match self.shape() {
            // A last, short wave is cut finer, though not so far that merging outweighs it.
            (_, batches) if batches > WAVES[3].1 => batches.min(self.wave.len().div_ceil(4)),
            (tasks, _) => self.wave.len().div_ceil(tasks),
        };
        self.waves_done += 1;
        let defers = self.total.size() >= TOO_MANY_GROUPS;
        let tasks = self.wave.par_drain(..).chunks(task_size).with_max_len(1).map(|batches| {
            let mut partial = match defers {
                true => Partial::new(&Sink::Collect, usize::MAX),
                false => total.sequel(),
            };
            let mut add = |batch| {
                if defers
                    && matches!(partial.state, State::Rows(_, len) if len >= MAX_UNGROUPED_ROWS)
                {
                    let rows = std::mem::replace(&mut partial, total.sequel());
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
        StepKind::ScanEdges(_) | StepKind::Unwind(..) | StepKind::Feed(_) => true,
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
            let batch = match rows.len() {
                0 => return Ok(()),
                len if len == batch.len => batch,
                _ => batch.take(&rows.map(|row| row as u32).collect::<Vec<_>>()),
            };
            self.context.meter(page).hand_on(batch.len, || emit(batch))
        };

        let optimizes = self.context.optimizes();
        let mut total = Partial::new(sink, if optimizes { wanted } else { usize::MAX });
        if let (Sink::Group { keys, aggregates }, [row @ Batch { len: 1, .. }]) = (sink, &input[..])
            && optimizes
            && keys.is_empty()
            && aggregates.iter().all(|aggregate| aggregate.args.is_empty())
            && let Some(count) = self.count_at_once(steps, row)?
        {
            if count > 0 {
                let rows = Batch::new(count as usize);
                let add = || settle(total.add(self, rows));
                self.context.meter(&steps[0]).hand_on(count as usize, add)?;
            }
            return total.finish(self, emit);
        }

        let source = steps.iter().position(is_source).filter(|_| input.len() == 1);
        let (head, steps) = steps.split_at(source.map_or(0, |position| position + 1));
        let mut scheduler = Scheduler {
            reader: self,
            steps,
            total,
            emit,
            rows_done_alone: 0,
            rows_made_alone: 0,
            waves_done: 0,
            wave: Vec::new(),
        };
        let feed = |batch| self.push(head, batch, &mut |batch| scheduler.offer(batch));
        settle(input.into_iter().try_for_each(feed).and_then(|()| scheduler.run_wave()))?;
        scheduler.total.finish(self, scheduler.emit)
    }
}
