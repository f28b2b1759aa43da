//! One statement's way into the store.

use ballroom_engines::Monitor;
use ballroom_storage::{Snapshot, Store, Transaction};

use crate::error::{Error, ErrorKind, Result};

/// Reads from a snapshot until the statement first needs to write, and takes the write lock only
/// then, so that training holds up no writer.
///
/// A statement whose writes depend on its reads calls [`Access::writer`] before it reads.
pub(crate) struct Access<'a>(State<'a>);

enum State<'a> {
    /// The store is absent if the statement may not write.
    Reading(Snapshot, Option<(&'a Store, &'a dyn Monitor)>),
    Started(Transaction),
    Within(&'a mut Transaction),
}

impl<'a> Access<'a> {
    /// For a statement of a read-only transaction.
    pub fn reading(snapshot: Snapshot) -> Self {
        Self(State::Reading(snapshot, None))
    }

    /// For a statement that starts a transaction of its own if it writes.
    pub fn on_demand(store: &'a Store, snapshot: Snapshot, monitor: &'a dyn Monitor) -> Self {
        Self(State::Reading(snapshot, Some((store, monitor))))
    }

    /// For a statement of an open transaction.
    pub fn within(transaction: &'a mut Transaction) -> Self {
        Self(State::Within(transaction))
    }

    /// The database as the statement sees it now, its own writes included.
    pub fn snapshot(&self) -> Snapshot {
        self.current().clone()
    }

    /// [`Access::snapshot`], borrowed.
    pub fn current(&self) -> &Snapshot {
        match &self.0 {
            State::Reading(snapshot, _) => snapshot,
            State::Started(transaction) => transaction.current(),
            State::Within(transaction) => transaction.current(),
        }
    }

    /// The last commit that the statement sees, without the writes of its transaction.
    pub fn committed(&self) -> &Snapshot {
        match &self.0 {
            State::Reading(snapshot, _) => snapshot,
            State::Started(transaction) => transaction.base(),
            State::Within(transaction) => transaction.base(),
        }
    }

    /// Fails if [`Access::writer`] is bound to, so that long work need not be done first.
    pub fn check_writable(&self) -> Result<()> {
        match self.0 {
            State::Reading(_, None) => Err(read_only_transaction()),
            State::Reading(_, Some((store, _))) if store.is_read_only() => {
                Err(ballroom_storage::Error::ReadOnly.into())
            }
            _ => Ok(()),
        }
    }

    /// The transaction to write to. The first call may wait for another writer, and moves
    /// [`Access::snapshot`] on to the latest commit.
    pub fn writer(&mut self) -> Result<&mut Transaction> {
        if let State::Reading(_, Some((store, monitor))) = self.0 {
            self.0 = State::Started(store.begin_unless(&|| monitor.is_cancelled())?);
        }
        match &mut self.0 {
            State::Reading(..) => Err(read_only_transaction()),
            State::Started(transaction) => Ok(transaction),
            State::Within(transaction) => Ok(transaction),
        }
    }

    /// The transaction that the statement started, if it did.
    pub fn into_transaction(self) -> Option<Transaction> {
        match self.0 {
            State::Started(transaction) => Some(transaction),
            State::Reading(..) | State::Within(_) => None,
        }
    }
}

fn read_only_transaction() -> Error {
    Error::new(ErrorKind::Transaction, "a read-only transaction cannot write")
}
