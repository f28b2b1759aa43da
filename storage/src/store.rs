//! An open database: its latest snapshot, and the queue for its one writer.

use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::graph::{Snapshot, State, VectorIndexer};
use crate::persist::{self, Commit, Disk, Folder, Follower, Writer};
use crate::queue::Queue;

/// An open database. Clones share it; it closes when the last clone and transaction are dropped.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    latest: ArcSwap<State>,
    folder: Option<PathBuf>,
    role: Role,
    queue: Queue,
}

enum Role {
    Writer(Mutex<Writer>),
    Follower(Mutex<Follower>),
}

impl Store {
    /// Opens the database in a folder, and creates it if need be. One that may not be written is
    /// opened read-only.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        Self::open_on(Arc::new(Folder::new(folder)?)).or_else(|error| match &error {
            Error::Io { cause, .. }
                if matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem) =>
            {
                Self::open_read_only(folder).map_err(|_| error)
            }
            _ => Err(error),
        })
    }

    pub(crate) fn open_on(disk: Arc<dyn Disk>) -> Result<Self> {
        let (writer, state) = Writer::open(disk.clone())?;
        Ok(Self::new(state, Some(disk.folder()), Role::Writer(writer.into())))
    }

    /// Opens a database without writing or creating anything. Another process may be writing it.
    pub fn open_read_only(folder: impl AsRef<Path>) -> Result<Self> {
        Self::follow_on(Arc::new(Folder::new(folder.as_ref())?))
    }

    pub(crate) fn follow_on(disk: Arc<dyn Disk>) -> Result<Self> {
        let (follower, state) = Follower::open(disk.clone())?;
        Ok(Self::new(state, Some(disk.folder()), Role::Follower(follower.into())))
    }

    /// A new database that lives in memory and ends with its last handle.
    pub fn temporary() -> Result<Self> {
        Ok(Self::new(State::new(Catalog::default())?, None, Role::Writer(Writer::Memory(0).into())))
    }

    fn new(state: State, folder: Option<&Path>, role: Role) -> Self {
        let (latest, folder) = (ArcSwap::from_pointee(state), folder.map(Path::to_owned));
        Self(Arc::new(Shared { latest, folder, role, queue: Queue::default() }))
    }

    /// Has each checkpoint index its new runs of vectors. Call it before any transaction.
    pub fn set_vector_indexer(&self, indexer: VectorIndexer) {
        let mut state = State::clone(&self.snapshot().0);
        state.vector_indexer = Some(indexer);
        self.0.latest.store(Arc::new(state));
    }

    /// The latest commit that this handle knows of. Takes no lock.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.0.latest.load_full())
    }

    /// Catches a read-only store up with its writer. Does nothing on any other.
    pub fn refresh(&self) -> Result<()> {
        let Role::Follower(follower) = &self.0.role else { return Ok(()) };
        let mut follower = follower.lock();
        let known = self.snapshot().0;
        if let Some(mut state) = follower.catch_up(&known)? {
            // A backup is a checkpoint too.
            state.vector_indexer = known.vector_indexer;
            self.0.latest.store(Arc::new(state));
        }
        Ok(())
    }

    /// Moves the log's commits into segments. Waits its turn as a writer.
    pub fn checkpoint(&self) -> Result<()> {
        self.checkpoint_unless(&|| false)
    }

    /// [`Self::checkpoint`], but it stops waiting once `is_cancelled`.
    pub fn checkpoint_unless(&self, is_cancelled: &dyn Fn() -> bool) -> Result<()> {
        let _turn = self.wait_for_turn(is_cancelled)?;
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

    pub(crate) fn writer(&self) -> Result<&Mutex<Writer>> {
        match &self.0.role {
            Role::Writer(writer) => Ok(writer),
            Role::Follower(_) => Err(Error::ReadOnly),
        }
    }

    pub(crate) fn wait_for_turn(&self, is_cancelled: &dyn Fn() -> bool) -> Result<Turn> {
        self.writer()?;
        self.0.queue.enter(is_cancelled)?;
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
        let (mut writer, latest) = (self.0.writer()?.lock(), &self.0.0.latest);
        match writer.commit(commit, state) {
            Ok(state) => latest.store(state),
            Err(error) if writer.may_hold_failed_commit() => {
                let restored = writer.checkpoint(&latest.load_full());
                latest.store(restored.map_err(|_| error.clone().in_doubt())?);
                return Err(error);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn take_over(&self) {
        self.0.0.queue.take_over();
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.0.queue.leave();
    }
}

impl Snapshot {
    /// Writes this state, as a database of its own, to a new or empty folder.
    pub fn backup(&self, folder: impl AsRef<Path>) -> Result<()> {
        persist::backup(&Folder::new(folder.as_ref())?, &self.0)
    }
}
