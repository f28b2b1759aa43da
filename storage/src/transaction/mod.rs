//! The one writer. It checks each write against the schema, applies it to its own copy of the
//! state, and keeps what the log will need.

mod bulk;
mod elements;
mod indexes;
mod results;
mod tables;

use std::ops::Range;
use std::sync::Arc;

pub use bulk::{EdgeChunk, NodeChunk};

use crate::catalog::{Catalog, Schema, Validity};
use crate::error::{Error, Result, show};
use crate::graph::{Direction, Operation, Owner, Records, Snapshot, State};
use crate::ids::{ColumnId, EdgeId, EdgeSetId, NodeId, NodeTableId};
use crate::persist::{Commit, Progress};
use crate::store::{Store, Turn};
use crate::time::Lifetime;
use crate::value::Value;

/// About as many as the log holds between two checkpoints.
const MANY_CHANGES: usize = 25_000;

/// One thing that a transaction did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// A node was created.
    NodeCreated(NodeId),
    /// A node was deleted.
    NodeDeleted(NodeId),
    /// A property of a node was set or removed.
    NodeUpdated(NodeId, ColumnId),
    /// A node gained or lost a label.
    NodeRelabelled(NodeId),
    /// Nodes were appended in bulk.
    NodesAppended(NodeTableId, Range<u32>),
    /// An edge was created.
    EdgeCreated(EdgeId),
    /// An edge was deleted.
    EdgeDeleted(EdgeId),
    /// A property of an edge was set or removed.
    EdgeUpdated(EdgeId, ColumnId),
    /// Edges were appended in bulk.
    EdgesAppended(EdgeSetId, Range<u32>),
    /// The table with this name was altered or dropped.
    TableAltered(Arc<str>),
}

/// A state that a transaction can go back to.
pub struct Savepoint {
    state: Snapshot,
    logged: Progress,
    changes: usize,
    validated: usize,
    settled: usize,
}

/// The one writer. Dropping it rolls it back.
///
/// A call that fails may have done part of its work: go back to a savepoint, or drop the
/// transaction.
pub struct Transaction {
    turn: Turn,
    base: Snapshot,
    current: Snapshot,
    commit_time: i64,
    commit: Commit,
    changes: Vec<Change>,
    /// How many of the changes [`Self::validate`] has passed.
    validated: usize,
    /// How many of them [`Self::settle`] has turned into runs.
    settled: usize,
}

impl Store {
    /// Starts a transaction, once the one before it has ended. Fails if that is this thread's own.
    pub fn begin(&self) -> Result<Transaction> {
        self.begin_unless(&|| false)
    }

    /// [`Self::begin`], but it stops waiting once `is_cancelled`.
    pub fn begin_unless(&self, is_cancelled: &dyn Fn() -> bool) -> Result<Transaction> {
        let turn = self.wait_for_turn(is_cancelled)?;
        Ok(Transaction::new(turn, self.snapshot()))
    }
}

impl Transaction {
    fn new(turn: Turn, base: Snapshot) -> Self {
        Self {
            turn,
            current: base.clone(),
            // The clock may be set back, and commits stay in order.
            commit_time: jiff::Timestamp::now().as_microsecond().max(base.commit_time()),
            base,
            commit: Commit::default(),
            changes: Vec::new(),
            validated: 0,
            settled: 0,
        }
    }

    /// The database with the writes so far. The first write after this copies a little, so take
    /// one for each batch of writes and not for each write.
    pub fn snapshot(&self) -> Snapshot {
        self.current.clone()
    }

    /// The same, borrowed, which makes no later write copy anything.
    pub fn current(&self) -> &Snapshot {
        &self.current
    }

    /// The database as it was when the transaction began.
    pub fn base(&self) -> &Snapshot {
        &self.base
    }

    /// The number that the commit will have.
    pub fn commit_number(&self) -> u64 {
        self.base.commit_number() + 1
    }

    /// The time that the commit will have, in microseconds since the epoch.
    pub fn commit_time(&self) -> i64 {
        self.commit_time
    }

    /// What it has done to nodes, edges and tables, in order.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Says that this thread has the transaction now, so that it is the one that may not wait for it.
    pub fn take_over(&self) {
        self.turn.take_over();
    }

    /// Marks the present state.
    pub fn savepoint(&self) -> Savepoint {
        Savepoint {
            state: self.snapshot(),
            logged: self.commit.progress(),
            changes: self.changes.len(),
            validated: self.validated,
            settled: self.settled,
        }
    }

    /// Undoes everything since a savepoint of this transaction. Later savepoints become unusable.
    pub fn rollback_to(&mut self, savepoint: Savepoint) {
        self.current = savepoint.state;
        self.commit.rewind(savepoint.logged);
        self.changes.truncate(savepoint.changes);
        (self.validated, self.settled) = (savepoint.validated, savepoint.settled);
    }

    /// Checks the rules that may be broken midway through a statement: a deleted node has no edges,
    /// and no interval ends before it starts. Call it as each statement ends; a commit does too.
    pub fn validate(&mut self) -> Result<()> {
        for change in &self.changes[self.validated..] {
            match *change {
                Change::NodeDeleted(node) => self.require_no_edges(node)?,
                Change::NodeUpdated(node, column) => {
                    self.require_order(Owner::Nodes(node.table), node.row, column)?;
                }
                Change::EdgeUpdated(edge, column) => {
                    self.require_order(Owner::Edges(edge.set), edge.row, column)?;
                }
                _ => {}
            }
        }
        self.validated = self.changes.len();
        Ok(())
    }

    /// Packs the writes so far if they are many, as the commit would, so that they take less memory
    /// and read as quickly as stored ones. Call it between statements: it forgets deleted rows.
    pub fn settle(&mut self) -> Result<()> {
        if self.commit.needs_checkpoint() && self.changes.len() - self.settled >= MANY_CHANGES {
            self.state_mut().merge()?;
            self.settled = self.changes.len();
        }
        Ok(())
    }

    /// Makes the writes durable, then visible. If it fails, the transaction is rolled back.
    pub fn commit(mut self) -> Result<()> {
        if self.commit.is_empty() {
            return Ok(());
        }
        self.validate()?;
        let stamp = (self.commit_number(), self.commit_time);
        let state = self.state_mut();
        ((state.commit_number, state.commit_time), state.is_draft) = (stamp, false);
        self.turn.commit(&self.commit, self.current.0)
    }

    /// The edge sets that can have an edge at a node of this table, and which way each leaves it.
    fn sets_at(&self, table: NodeTableId) -> impl Iterator<Item = (EdgeSetId, Direction)> {
        self.catalog().edge_sets().flat_map(move |(_, set)| {
            let outgoing = (set.from == table).then_some((set.id, Direction::Out));
            outgoing.into_iter().chain((set.to == table).then_some((set.id, Direction::In)))
        })
    }

    fn require_no_edges(&self, node: NodeId) -> Result<()> {
        for (set, direction) in self.sets_at(node.table) {
            if self.current.edges(set)?.degree(node.row, direction)? > 0 {
                return Err(Error::Connected(node));
            }
        }
        Ok(())
    }

    fn require_order(&self, owner: Owner, row: u32, changed: ColumnId) -> Result<()> {
        let Ok(records) = self.records(owner) else { return Ok(()) };
        if let Some(Validity::From(start, Some(end))) = records.schema().validity
            && (changed == start || changed == end)
            && records.is_live(row)
            && matches!(records.lifetime(row)?, Lifetime::From(from, Some(to)) if to < from)
        {
            let value = |column| records.known_column(column).get(row);
            return Err(ends_before_start(records.schema(), &value(start)?, &value(end)?));
        }
        Ok(())
    }

    fn catalog(&self) -> &Catalog {
        self.current.catalog()
    }

    fn records(&self, owner: Owner) -> Result<&Records> {
        self.current.0.records(owner)
    }

    fn state_mut(&mut self) -> &mut State {
        let state = Arc::make_mut(&mut self.current.0);
        state.is_draft = true;
        state
    }

    fn apply(&mut self, operation: Operation) -> Result<()> {
        self.commit.record(&operation);
        operation.apply(self.state_mut())
    }

    /// Changes the catalog in a way that only adds or renames.
    fn extend_catalog<T>(&mut self, edit: impl FnOnce(&mut Catalog) -> Result<T>) -> Result<T> {
        let mut catalog = self.catalog().clone();
        let outcome = edit(&mut catalog)?;
        self.commit.record_catalog();
        self.state_mut().set_catalog(catalog)?;
        Ok(outcome)
    }

    /// Changes the catalog in a way that drops or rebuilds stored data.
    fn rework_catalog(&mut self, edit: impl FnOnce(&mut Catalog) -> Result<()>) -> Result<()> {
        self.extend_catalog(edit)?;
        self.commit.require_checkpoint();
        Ok(())
    }
}

fn ends_before_start(schema: &Schema, start: &Value, end: &Value) -> Error {
    let (table, start, end) = (&schema.name, show(start), show(end));
    Error::Constraint(format!(
        "an interval of `{table}` ends at {end}, before its start at {start}"
    ))
}
