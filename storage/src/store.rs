//! An open database: its latest snapshot, and the queue for its one writer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::{Condvar, Mutex};

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::graph::{Snapshot, State};
use crate::persist::{self, Commit, Disk, Folder, Follower, Writer};
use crate::transaction::Transaction;

/// An open database. Clones share it; it closes when the last clone and transaction are dropped.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    latest: ArcSwap<State>,
    folder: Option<PathBuf>,
    role: Role,
    /// Writers are served in the order of their tickets, so that none starves.
    tickets: Mutex<Tickets>,
    turn_ended: Condvar,
}

enum Role {
    Writer(Mutex<Writer>),
    Follower(Mutex<Follower>),
}

#[derive(Default)]
struct Tickets {
    issued: u64,
    served: u64,
}

impl Store {
    /// Opens the database in a folder for reading and writing, and creates it if need be.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(Arc::new(Folder::new(folder.as_ref())?))
    }

    pub(crate) fn open_on(disk: Arc<dyn Disk>) -> Result<Self> {
        let (writer, state) = Writer::open(disk.clone())?;
        Ok(Self::new(state, Some(disk.folder()), Role::Writer(writer.into())))
    }

    /// Opens a database without writing or creating anything. Another process may be writing it.
    pub fn open_read_only(folder: impl AsRef<Path>) -> Result<Self> {
        let disk = Arc::new(Folder::new(folder.as_ref())?);
        let (follower, state) = Follower::open(disk.clone())?;
        Ok(Self::new(state, Some(disk.folder()), Role::Follower(follower.into())))
    }

    /// A new database that lives in memory and ends with its last handle.
    pub fn temporary() -> Result<Self> {
        Ok(Self::new(State::new(Catalog::default())?, None, Role::Writer(Writer::Memory(0).into())))
    }

    fn new(state: State, folder: Option<&Path>, role: Role) -> Self {
        let (latest, folder) = (ArcSwap::from_pointee(state), folder.map(Path::to_owned));
        let (tickets, turn_ended) = Default::default();
        Self(Arc::new(Shared { latest, folder, role, tickets, turn_ended }))
    }

    /// The latest commit that this handle knows of. Takes no lock.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.0.latest.load_full())
    }

    /// Catches a read-only store up with its writer. Does nothing on any other.
    pub fn refresh(&self) -> Result<()> {
        let Role::Follower(follower) = &self.0.role else { return Ok(()) };
        let mut follower = follower.lock();
        if let Some(state) = follower.catch_up(&self.snapshot().0)? {
            self.0.latest.store(Arc::new(state));
        }
        Ok(())
    }

    /// Starts a transaction, once the one before it has ended. A thread that calls this while it
    /// holds a transaction waits for itself.
    pub fn begin(&self) -> Result<Transaction> {
        let turn = self.wait_for_turn()?;
        Ok(Transaction::new(turn, self.snapshot()))
    }

    /// Moves the log's commits into segments. Waits its turn as a writer.
    pub fn checkpoint(&self) -> Result<()> {
        let _turn = self.wait_for_turn()?;
        let mut writer = self.writer()?.lock();
        if writer.is_dirty() {
            self.0.latest.store(writer.checkpoint(&self.snapshot().0)?);
        }
        Ok(())
    }

    /// Whether it was opened read-only.
    pub fn is_read_only(&self) -> bool {
        self.writer().is_err()
    }

    /// Its folder, unless it is temporary.
    pub fn folder(&self) -> Option<&Path> {
        self.0.folder.as_deref()
    }

    fn writer(&self) -> Result<&Mutex<Writer>> {
        match &self.0.role {
            Role::Writer(writer) => Ok(writer),
            Role::Follower(_) => Err(Error::ReadOnly),
        }
    }

    fn wait_for_turn(&self) -> Result<Turn> {
        self.writer()?;
        let mut tickets = self.0.tickets.lock();
        let ticket = tickets.issued;
        tickets.issued += 1;
        self.0.turn_ended.wait_while(&mut tickets, |tickets| tickets.served < ticket);
        Ok(Turn(self.clone()))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Role::Writer(writer) = &mut self.role {
            writer.get_mut().close(&self.latest.load());
        }
    }
}

/// The right to write, until it is dropped.
pub(crate) struct Turn(Store);

impl Turn {
    pub fn commit(self, commit: &Commit, state: Arc<State>) -> Result<()> {
        let state = self.0.writer()?.lock().commit(commit, state)?;
        self.0.0.latest.store(state);
        Ok(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.0.tickets.lock().served += 1;
        self.0.0.turn_ended.notify_all();
    }
}

impl Snapshot {
    /// Writes this state, as a database of its own, to a new or empty folder.
    pub fn backup(&self, folder: impl AsRef<Path>) -> Result<()> {
        persist::backup(&Folder::new(folder.as_ref())?, &self.0)
    }
}
