//! Making commits durable: by the log if they are small, and otherwise by a checkpoint.

use std::sync::Arc;

use super::disk::{Disk, InFile};
use super::log::{CHECKPOINT_WEIGHT, Commit, LOG, Log, Position};
use super::manifest::{MANIFEST, Manifest, NEW_MANIFEST, discard, not_ours, segment_id};
use super::merge::Merge;
use super::tenure::{LOCK, Tenure};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::graph::State;

/// Merging so many bytes of runs takes longer than replaying a whole log.
const LARGE_MERGE: usize = 2 << 20;

pub(crate) enum Writer {
    /// A temporary database, with the weight of the commits since it was last compacted.
    Memory(usize),
    Folder(Box<Files>),
}

pub(crate) struct Files {
    tenure: Tenure,
    log: Log,
    /// The greatest generation that a manifest on the disk may have.
    last_generation: u64,
    /// Set when a failure leaves it unknown what the disk holds. Only a checkpoint settles that.
    is_in_doubt: bool,
    /// [`CHECKPOINT_WEIGHT`] and [`LARGE_MERGE`], which tests lower.
    pub(super) checkpoint_weight: usize,
    pub(super) large_merge: usize,
    /// What the last checkpoint left to be merged. It is dropped before the lock.
    merge: Option<Merge>,
    _lock: Box<dyn Send>,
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
        let files = Files {
            tenure: Tenure::new(disk)?,
            log,
            last_generation: manifest.generation,
            is_in_doubt: false,
            checkpoint_weight: CHECKPOINT_WEIGHT,
            large_merge: LARGE_MERGE,
            merge: None,
            _lock,
        };
        Ok((Self::Folder(files.into()), state))
    }

    /// Makes the commit that led to `state` durable, and gives the state to show.
    pub fn commit(&mut self, commit: &Commit, state: Arc<State>) -> Result<Arc<State>> {
        let checkpoint = match self {
            _ if commit.needs_checkpoint() => return self.checkpoint(&state),
            Self::Memory(weight) => {
                *weight += commit.weight();
                (*weight >= CHECKPOINT_WEIGHT).then(|| self.checkpoint(&state))
            }
            Self::Folder(files) if files.is_in_doubt || files.log.position.generation == 0 => {
                return self.checkpoint(&state);
            }
            Self::Folder(files) => {
                let appended = files.log.append(files.tenure.require()?, commit, &state);
                files.is_in_doubt = appended.is_err();
                appended?;
                let is_due = files.log.position.weight >= files.checkpoint_weight;
                is_due.then(|| files.checkpoint(&state, files.large_merge))
            }
        };
        // The commit is durable, so a checkpoint that fails is only put off.
        Ok(checkpoint.and_then(Result::ok).unwrap_or(state))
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
            Self::Folder(files) => {
                files.is_in_doubt || files.log.position.offset > 0 || files.merge.is_some()
            }
        }
    }

    /// Gives the same state with no recent changes, and durable without the log.
    pub fn checkpoint(&mut self, state: &State) -> Result<Arc<State>> {
        match self {
            Self::Memory(weight) => {
                let mut state = state.clone();
                state.compact()?;
                *weight = 0;
                Ok(Arc::new(state))
            }
            Self::Folder(files) => files.checkpoint(state, usize::MAX),
        }
    }

    /// Leaves the log empty, so that the next open has nothing to replay and nothing in a closed
    /// database can pass for a torn write. If that fails, the log still has every commit.
    pub fn close(&mut self, state: &State) {
        if matches!(self, Self::Folder(files) if files.tenure.require().is_ok())
            && (!self.is_dirty() || self.checkpoint(state).is_ok())
            && let Self::Folder(files) = self
        {
            files.log.release();
        }
    }
}

impl Files {
    /// Saves a state. If more than `most_merged` bytes are due to be merged, it only starts that.
    fn checkpoint(&mut self, state: &State, most_merged: usize) -> Result<Arc<State>> {
        self.tenure.require()?;
        let merged = self.take_merged(state);
        // A merge's segment has the number that its checkpoint would have had.
        let first = self.last_generation + 1;
        let generation = first + u64::from(merged.is_some());
        let mut state = merged.unwrap_or_else(|| state.clone());
        state.seal()?;
        let is_put_off = state.bytes_to_merge()? > most_merged;
        if is_put_off {
            state.index_all_vectors()?
        } else {
            state.compact()?
        }

        let disk = self.tenure.require()?;
        let manifest = Manifest::save(disk, &mut state, generation, false)
            .and_then(|manifest| manifest.stage(disk).map(|()| manifest))
            .inspect_err(|_| (first..=generation).for_each(|segment| discard(disk, segment)))?;
        (self.last_generation, self.is_in_doubt) = (generation, true);
        Manifest::install(disk)?;
        self.log.restart(generation);
        self.is_in_doubt = false;
        manifest.remove_unlisted(disk);
        if is_put_off {
            self.merge = Merge::start(&self.tenure, state.clone(), generation + 1);
        }
        Ok(Arc::new(state))
    }

    /// Ends the merge that is under way, and gives `state` with its runs, unless that has more than
    /// the log does.
    fn take_merged(&mut self, state: &State) -> Option<State> {
        // A log in doubt may hold a failed commit, under the number of the next.
        let mut merged = self.merge.take()?.finish().filter(|_| !self.is_in_doubt)?;
        let mut position = Position::start_of(self.log.position.generation);
        position.replay(self.tenure.require().ok()?, &mut merged).ok()?;
        if merged.commit_number != state.commit_number {
            return None;
        }
        merged.keep_aids_of(state).ok().map(|()| merged)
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
