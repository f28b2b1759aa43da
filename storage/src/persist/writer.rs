//! Making commits durable: by the log if they are small, and otherwise by a checkpoint.

use std::io;
use std::sync::Arc;

use super::disk::{Disk, InFile};
use super::log::{Commit, LOG, Log, is_checkpoint_due};
use super::manifest::{MANIFEST, Manifest, NEW_MANIFEST, discard, not_ours, segment_id};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::graph::State;

const LOCK: &str = "lock";

pub(crate) enum Writer {
    /// A temporary database, with the weight of the commits since it was last compacted.
    Memory(usize),
    Folder(Files),
}

pub(crate) struct Files {
    disk: Arc<dyn Disk>,
    log: Log,
    /// The greatest generation that a manifest on the disk may have.
    last_generation: u64,
    /// Set when a failure leaves it unknown what the disk holds. Only a checkpoint settles that.
    is_in_doubt: bool,
    /// A forked child shares the lock, and must not write.
    process: u32,
    _lock: Box<dyn Send>,
    /// The locked file. If its name leads to another, so does the folder's.
    identity: (u64, u64),
}

impl Writer {
    /// Opens or creates the database, and gives its latest state.
    pub fn open(disk: Arc<dyn Disk>) -> Result<(Self, State)> {
        let folder = &*disk;
        // Nothing is written, not even the lock, to a folder that is not ours.
        if Manifest::read(folder)?.is_none() {
            folder.create_folder().in_file(folder, "")?;
            require_unused(folder)
                .or_else(|error| Manifest::read(folder)?.map(drop).ok_or(error))?;
        }
        let lock = folder.lock(LOCK).in_file(folder, LOCK)?;
        let _lock = lock.ok_or_else(|| Error::Locked(folder.folder().to_owned()))?;
        let manifest = match Manifest::read(folder)? {
            Some(manifest) => manifest,
            None => write_whole(folder, State::new(Catalog::default())?, 0)?,
        };
        let mut state = manifest.load(folder)?;
        let log = Log::open(folder, manifest.generation, &mut state)?;
        // The last writer may have died between renaming the manifest and syncing that.
        folder.sync_folder().in_file(folder, "")?;
        manifest.remove_unlisted(folder);
        let (last_generation, process) = (manifest.generation, std::process::id());
        let identity = folder.identity(LOCK).in_file(folder, LOCK)?;
        let files =
            Files { disk, log, last_generation, is_in_doubt: false, process, _lock, identity };
        Ok((Self::Folder(files), state))
    }

    /// Makes the commit that led to `state` durable, and gives the state to show.
    pub fn commit(&mut self, commit: &Commit, state: Arc<State>) -> Result<Arc<State>> {
        let weight = match self {
            _ if commit.needs_checkpoint() => return self.checkpoint(&state),
            Self::Memory(weight) => {
                *weight += commit.weight();
                *weight
            }
            Self::Folder(files) if files.is_in_doubt || files.log.position.generation == 0 => {
                return self.checkpoint(&state);
            }
            Self::Folder(files) => {
                files.require_lock()?;
                let appended = files.log.append(&*files.disk, commit, &state);
                files.is_in_doubt = appended.is_err();
                appended?;
                files.log.position.weight
            }
        };
        // The commit is durable, so a checkpoint that fails is only put off.
        Ok(if is_checkpoint_due(weight) { self.checkpoint(&state).unwrap_or(state) } else { state })
    }

    /// Whether reopening might find a commit that has failed.
    pub fn may_hold_failed_commit(&self) -> bool {
        matches!(self, Self::Folder(files) if files.log.may_hold_failed_commit
            || files.last_generation != files.log.position.generation)
    }

    /// Whether a checkpoint would have anything to do.
    pub fn is_dirty(&self) -> bool {
        match self {
            Self::Memory(weight) => *weight > 0,
            Self::Folder(files) => files.is_in_doubt || files.log.position.offset > 0,
        }
    }

    /// Gives the same state with no recent changes, and durable without the log.
    pub fn checkpoint(&mut self, state: &State) -> Result<Arc<State>> {
        let mut state = state.clone();
        state.compact()?;
        match self {
            Self::Memory(weight) => *weight = 0,
            Self::Folder(files) => files.save(&mut state)?,
        }
        Ok(Arc::new(state))
    }

    /// Leaves the log empty, so that the next open has nothing to replay and nothing in a closed
    /// database can pass for a torn write. If that fails, the log still has every commit.
    pub fn close(&mut self, state: &State) {
        if matches!(self, Self::Folder(files) if files.require_lock().is_ok())
            && (!self.is_dirty() || self.checkpoint(state).is_ok())
            && let Self::Folder(files) = self
        {
            files.log.release();
        }
    }
}

impl Files {
    fn require_lock(&self) -> Result<()> {
        if self.process != std::process::id() {
            return Err(Error::Locked(self.disk.folder().to_owned()));
        }
        match self.disk.identity(LOCK) {
            Ok(identity) if identity == self.identity => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(error).in_file(&*self.disk, LOCK)
            }
            _ => {
                let cause = "it was removed or moved while the database was open";
                Err(io::Error::other(cause)).in_file(&*self.disk, LOCK)
            }
        }
    }

    fn save(&mut self, state: &mut State) -> Result<()> {
        self.require_lock()?;
        let (disk, generation) = (&*self.disk, self.last_generation + 1);
        let manifest = Manifest::save(disk, state, generation, false)
            .and_then(|manifest| manifest.stage(disk).map(|()| manifest))
            .inspect_err(|_| discard(disk, generation))?;
        (self.last_generation, self.is_in_doubt) = (generation, true);
        Manifest::install(disk)?;
        self.log.restart(generation);
        self.is_in_doubt = false;
        manifest.remove_unlisted(disk);
        Ok(())
    }
}

/// Refuses a folder that has no manifest and more than an unfinished creation leaves.
fn require_unused(disk: &dyn Disk) -> Result<()> {
    let mut names = disk.list().in_file(disk, "")?;
    names.retain(|name| !name.starts_with('.') && name != LOCK && name != NEW_MANIFEST);
    if names.is_empty() { Ok(()) } else { Err(no_manifest(disk)) }
}

/// Why a folder without a manifest cannot be opened.
pub(super) fn no_manifest(disk: &dyn Disk) -> Error {
    match disk.list() {
        Err(error) => Error::io(disk.folder(), error),
        Ok(names) if names.is_empty() => not_ours(disk, "it holds no database"),
        Ok(names)
            if names.iter().any(|name| segment_id(name).is_some())
                || [LOG, LOCK].iter().all(|ours| names.iter().any(|name| name == ours)) =>
        {
            Error::corrupt(&disk.path(MANIFEST), "it is missing")
        }
        Ok(_) => not_ours(disk, "it holds other files, and no Ballroom database"),
    }
}

fn write_whole(disk: &dyn Disk, mut state: State, generation: u64) -> Result<Manifest> {
    state.compact()?;
    let manifest = Manifest::save(disk, &mut state, generation, true)?;
    manifest.stage(disk)?;
    Manifest::install(disk)?;
    Ok(manifest)
}

/// Writes a state as a closed database of its own.
pub(crate) fn backup(disk: &dyn Disk, state: &State) -> Result<()> {
    disk.create_folder().in_file(disk, "")?;
    if disk.list().in_file(disk, "")?.iter().any(|name| !name.starts_with('.')) {
        let folder = disk.folder().display();
        return Err(Error::Exists(format!("a backup needs an empty folder, and {folder} is not")));
    }
    let log = disk.open(LOG, true).in_file(disk, LOG).map(drop);
    log.and_then(|()| write_whole(disk, state.clone(), 1).map(drop)).inspect_err(|_| {
        let _ = disk.remove(MANIFEST);
        discard(disk, 1);
        let _ = disk.remove(LOG);
    })
}
