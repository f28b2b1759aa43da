//! Runs plans on batches of typed columns.
//!
//! A [`Reader`] runs what needs only a snapshot, on as many threads as that deserves. A [`Writer`]
//! runs the stages that write or call a procedure, and hands the others to a reader of its latest
//! state.

mod adjacency;
mod batch;
mod calls;
mod column;
mod comparable;
mod count;
mod degree;
mod ends;
mod equalities;
mod evaluate;
mod expand;
mod found;
mod graph;
mod group;
mod in_list;
mod intersect;
mod kernels;
mod lists;
mod members;
mod neighbours;
mod numbering;
mod numbers;
mod ordering;
mod pipeline;
mod reached;
mod route;
mod scan;
mod selector;
mod shortest;
mod sifted;
mod sort;
mod stepper;
mod steps;
mod streaming;
mod subquery;
mod text_kernels;
mod texts;
mod time;
mod unpacked;
mod update;
mod walk;
mod writer;

use std::sync::Arc;

use ballroom_storage::{Records, Snapshot, Value};
use parking_lot::Mutex;

pub use batch::Batch;
pub use column::Column;
pub use evaluate::parameter;
pub use members::{Members, window_start};
pub use selector::{Selector, Share};
pub use writer::Writer;

use self::batch::Packer;
use self::column::Owner;
use super::plan::{Expr, Plan, Slot, Slots, Stage, StageKind};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::profile::Operator;

/// Enough rows to make an operator's overhead small, and few enough to stay in the cache.
const BATCH_ROWS: usize = 2048;

/// Takes the rows of a stage.
pub type Emit<'e> = &'e mut dyn FnMut(Batch) -> Result<()>;

/// Takes the rows of a step, and may ask for no more.
type Push<'p> = &'p mut dyn FnMut(Batch) -> Flow;

type Flow = Result<(), Halt>;

/// Why a pipeline stops before its input does.
enum Halt {
    /// Its sink has all the rows that it wants.
    Enough,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

fn settle(flow: Flow) -> Result<()> {
    match flow {
        Ok(()) | Err(Halt::Enough) => Ok(()),
        Err(Halt::Failed(error)) => Err(error),
    }
}

/// Something that can run the stages of a plan.
pub trait Runner {
    fn stage(&mut self, stage: &Stage, input: Vec<Batch>, emit: Emit) -> Result<()>;

    /// Runs a plan that starts from `row`, a batch of one row.
    fn plan(&mut self, plan: &Plan, row: Batch, emit: Emit) -> Result<()> {
        self.stages(&plan.stages, row, emit)
    }

    fn stages(&mut self, stages: &[Stage], row: Batch, emit: Emit) -> Result<()> {
        let Some((last, earlier)) = stages.split_last() else { return emit(row) };
        let mut input = vec![row.clone()];
        // Grouping loses the variables of an enclosing query, so each stage gets them back.
        for stage in earlier {
            let mut output = Vec::new();
            self.stage(stage, input, &mut |batch| {
                output.push(batch.completed_by(&row, &stage.keep));
                Ok(())
            })?;
            input = output;
        }
        self.stage(last, input, &mut |batch| emit(batch.completed_by(&row, &last.keep)))
    }

    /// Runs [`StageKind::Apply`].
    fn apply(
        &mut self,
        (branches, outputs): (&[Plan], &[Slot]),
        keep: &Slots,
        input: Vec<Batch>,
        emit: Emit,
    ) -> Result<()> {
        let mut packer = Packer::default();
        for row in input.iter().flat_map(Batch::rows) {
            let mut give = |batch: Batch| {
                packer.add(batch.completed_by(&row, keep)).map_or(Ok(()), &mut *emit)
            };
            for branch in branches {
                self.plan(branch, row.clone(), &mut |result| {
                    let mut renamed = Batch::new(result.len);
                    for (output, own) in outputs.iter().zip(&branch.outputs) {
                        renamed.set(*output, result.column(*own).clone());
                    }
                    if outputs.is_empty() { Ok(()) } else { give(renamed) }
                })?;
            }
            if outputs.is_empty() {
                give(Batch::new(1))?;
            }
        }
        packer.finish().map_or(Ok(()), emit)
    }
}

/// One state of the database, as the threads of a statement read it.
pub struct Reader<'a> {
    snapshot: &'a Snapshot,
    context: &'a Context<'a>,
    /// Whether the statement has deleted anything, so that its rows may name what is gone.
    has_deleted: bool,
    subgraphs: Memo<Arc<str>, Members>,
    sets: Memo<Operator, in_list::LastList>,
    unpackings: Memo<adjacency::HopKey, unpacked::Unpacking>,
    siftings: Memo<Slot, sifted::Sifting>,
    hub_counts: Memo<Operator, degree::HubCounts>,
}

impl<'a> Reader<'a> {
    pub fn new(snapshot: &'a Snapshot, context: &'a Context<'a>) -> Self {
        let (subgraphs, sets, unpackings, siftings, hub_counts) = Default::default();
        Self {
            snapshot,
            context,
            has_deleted: false,
            subgraphs,
            sets,
            unpackings,
            siftings,
            hub_counts,
        }
    }

    /// The value of an expression that reads no slot.
    pub fn constant(&self, expr: &Expr) -> Result<Value> {
        Ok(self.evaluate(expr, &Batch::new(1))?.get(0))
    }

    fn run(mut self: &Self, plan: &Plan, row: Batch, emit: Emit) -> Result<()> {
        Runner::plan(&mut self, plan, row, emit)
    }

    fn records(&self, owner: Owner) -> Result<&'a Records> {
        Ok(match owner {
            Owner::Table(table) => self.snapshot.nodes(table)?,
            Owner::Set(set) => self.snapshot.edges(set)?,
        })
    }
}

impl Runner for &Reader<'_> {
    fn stage(&mut self, stage: &Stage, input: Vec<Batch>, emit: Emit) -> Result<()> {
        self.context.check_cancelled()?;
        match &stage.kind {
            StageKind::Pipeline(pipeline) => self.pipeline(pipeline, input, emit),
            StageKind::Apply { branches, outputs } => {
                self.apply((branches, outputs), &stage.keep, input, emit)
            }
            _ => Err(Error::new(ErrorKind::Internal, "a reader was given a stage that writes")),
        }
    }
}

/// Things that are dear to make, kept for the life of a reader.
struct Memo<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq + Clone, V> Memo<K, V> {
    fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    /// Every thread gets the same one.
    fn get_or_default(&self, key: &K) -> Arc<V>
    where
        V: Default,
    {
        let all = &mut *self.0.lock();
        let position = all.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
            all.push((key.clone(), Arc::default()));
            all.len() - 1
        });
        all[position].1.clone()
    }

    /// Two threads may both make it: waiting could deadlock, since `make` may use the pool.
    fn get_or_make(&self, key: &K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        self.0.lock().push((key.clone(), value.clone()));
        Ok(value)
    }
}
