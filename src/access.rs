//! One statement's way into the store.

use ballroom_storage::{Snapshot, Store, Transaction};

use crate::error::Result;

/// Reads from a snapshot until the statement first needs to write, and takes the write lock only
/// then, so that training holds up no writer.
///
/// A statement whose writes depend on its reads calls [`Access::writer`] before it reads.
pub(crate) struct Access<'a> {
    store: &'a Store,
    snapshot: Snapshot,
    transaction: &'a mut Option<Transaction>,
}

impl<'a> Access<'a> {
    /// `transaction` is the session's open one, if any; otherwise one that the statement starts
    /// is left there for the session to commit.
    pub fn new(
        store: &'a Store,
        snapshot: Snapshot,
        transaction: &'a mut Option<Transaction>,
    ) -> Self {
        Self { store, snapshot, transaction }
    }

    /// The database as the statement sees it now, its own writes included.
    pub fn snapshot(&self) -> Snapshot {
        self.transaction.as_ref().map_or_else(|| self.snapshot.clone(), Transaction::snapshot)
    }

    /// The transaction to write to. The first call may wait for another writer, and moves
    /// [`Access::snapshot`] on to the latest commit.
    pub fn writer(&mut self) -> Result<&mut Transaction> {
        match self.transaction {
            Some(transaction) => Ok(transaction),
            none => Ok(none.insert(self.store.begin()?)),
        }
    }
}
