//! The commit log: one checksummed record for each commit since the last checkpoint.
//!
//! A checkpoint starts the log again from its first byte and leaves the old bytes, because syncing
//! blocks that a file has already is far cheaper than growing it. Old records cannot pass for new
//! ones: a checksum is seeded with the checkpoint's generation.

use super::disk::{Disk, DiskFile, InFile};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::format::codec::{Reader, put_bytes, put_int};
use crate::format::{from_archive, to_archive};
use crate::graph::{Operation, State};

pub(super) const LOG: &str = "log";
/// The commit's number (8 bytes), the length of the body (4) and the checksum (4).
const HEADER: usize = 16;
/// The file grows by its own length, within these limits.
const GROWTH: (usize, usize) = (1 << 12, 1 << 20);
/// What replaying an operation costs beyond reading it, in bytes' worth.
const OPERATION_WEIGHT: usize = 64;
/// The weight of commits at which a checkpoint is due: some 25,000 small operations.
pub(super) const CHECKPOINT_WEIGHT: usize = 2 << 20;

/// What a transaction has to log.
#[derive(Default)]
pub(crate) struct Commit {
    operations: Vec<u8>,
    progress: Progress,
}

/// How far a [`Commit`] has got.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    len: usize,
    weight: usize,
    changes_catalog: bool,
    needs_checkpoint: bool,
}

impl Commit {
    pub fn record(&mut self, operation: &Operation) {
        if !self.progress.needs_checkpoint {
            operation.encode(&mut self.operations);
            let len = std::mem::replace(&mut self.progress.len, self.operations.len());
            self.progress.weight += self.operations.len() - len + OPERATION_WEIGHT;
            self.progress.needs_checkpoint = self.progress.weight >= CHECKPOINT_WEIGHT;
        }
    }

    /// Replay installs the final catalog ahead of the operations, so a change that drops or
    /// rebuilds anything also needs [`Self::require_checkpoint`].
    pub fn record_catalog(&mut self) {
        self.progress.changes_catalog = true;
        self.progress.weight += OPERATION_WEIGHT;
    }

    /// For a change that the log cannot, or should not, carry.
    pub fn require_checkpoint(&mut self) {
        self.progress.needs_checkpoint = true;
    }

    pub fn needs_checkpoint(&self) -> bool {
        self.progress.needs_checkpoint
    }

    pub fn is_empty(&self) -> bool {
        self.progress.weight == 0 && !self.progress.needs_checkpoint
    }

    pub fn weight(&self) -> usize {
        self.progress.weight
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    pub fn rewind(&mut self, progress: Progress) {
        self.operations.truncate(progress.len);
        self.progress = progress;
    }
}

fn checksum(generation: u64, number_and_len: &[u8], body: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    [&generation.to_le_bytes(), number_and_len, body].iter().for_each(|part| hasher.update(part));
    hasher.finalize().to_le_bytes()
}

fn commit_number(bytes: &[u8]) -> Option<u64> {
    bytes.first_chunk().copied().map(u64::from_le_bytes)
}

/// The body of the whole record that `bytes` start with, if they do.
fn body(generation: u64, bytes: &[u8]) -> Option<&[u8]> {
    let (header, rest) = bytes.split_first_chunk::<HEADER>()?;
    let body = rest.get(..u32::from_le_bytes(*header[8..].first_chunk()?) as usize)?;
    (checksum(generation, &header[..12], body) == header[12..]).then_some(body)
}

/// The end of the commits that have been read or written.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub generation: u64,
    pub offset: usize,
    pub weight: usize,
    /// Where the last record that was replayed starts, and its header.
    last: Option<(usize, [u8; HEADER])>,
}

impl Position {
    pub fn start_of(generation: u64) -> Self {
        Self { generation, ..Self::default() }
    }

    /// Whether the log seems to go on with the commit after `state`.
    pub fn has_more(&self, disk: &dyn Disk, state: &State) -> Result<bool> {
        // The first commit is a checkpoint, so until then there need be no log.
        if self.generation == 0 {
            return Ok(false);
        }
        let bytes = disk.read(LOG, self.offset as u64, 8).in_file(disk, LOG)?;
        Ok(commit_number(&bytes) == Some(state.commit_number + 1))
    }

    /// Whether the writer has taken back the last commit that was replayed, as it does if its sync
    /// fails.
    pub fn is_retracted(&self, disk: &dyn Disk) -> Result<bool> {
        let Some((offset, header)) = self.last else { return Ok(false) };
        Ok(disk.read(LOG, offset as u64, HEADER as u64).in_file(disk, LOG)? != header)
    }

    /// Applies the commits from here on, and gives the length of the file.
    pub fn replay(&mut self, disk: &dyn Disk, state: &mut State) -> Result<usize> {
        if self.generation == 0 {
            return Ok(0);
        }
        let bytes = disk.read(LOG, self.offset as u64, u64::MAX).in_file(disk, LOG)?;
        let damaged = |detail| Error::corrupt(&disk.path(LOG), detail);
        let (file_len, mut rest) = (self.offset + bytes.len(), &bytes[..]);
        while commit_number(rest) == Some(state.commit_number + 1)
            && let Some(body) = body(self.generation, rest)
        {
            let operations =
                apply(body, state).ok_or_else(|| damaged("a commit is unreadable"))??;
            self.last = rest.first_chunk().map(|header| (self.offset, *header));
            self.offset += HEADER + body.len();
            self.weight += body.len() + operations * OPERATION_WEIGHT;
            rest = &rest[HEADER + body.len()..];
        }
        // A crash tears only the last record, so a whole one further on means damage.
        let later = state.commit_number + 1..state.commit_number + CHECKPOINT_WEIGHT as u64;
        let is_later = |bytes: &[u8]| {
            commit_number(bytes).is_some_and(|number| later.contains(&number))
                && body(self.generation, bytes).is_some()
        };
        if (0..rest.len()).any(|skipped| is_later(&rest[skipped..])) {
            return Err(damaged("a commit in the middle of it fails its checksum"));
        }
        Ok(file_len)
    }
}

/// Applies one commit and counts its operations; `None` if it cannot be read.
fn apply(body: &[u8], state: &mut State) -> Option<Result<usize>> {
    let mut input = Reader(body);
    state.commit_number += 1;
    state.commit_time = input.int()?;
    let (catalog, mut count) = (input.bytes()?, 0);
    let mut outcome = Ok(());
    if !catalog.is_empty() {
        outcome = state.set_catalog(from_archive::<Catalog>(catalog)?);
    }
    while outcome.is_ok() && !input.0.is_empty() {
        outcome = Operation::decode(&mut input)?.apply(state);
        count += 1;
    }
    Some(outcome.map(|()| count))
}

/// The log, open for appending.
pub(super) struct Log {
    pub position: Position,
    /// Set when an append has failed and so has erasing its record.
    pub may_hold_failed_commit: bool,
    file: Box<dyn DiskFile>,
    file_len: usize,
}

impl Log {
    /// Opens the log and applies its commits to the state of the checkpoint.
    pub fn open(disk: &dyn Disk, generation: u64, state: &mut State) -> Result<Self> {
        let mut position = Position::start_of(generation);
        let file_len = position.replay(disk, state)?;
        let mut file = disk.open(LOG, generation == 0).in_file(disk, LOG)?;
        // The last writer may have died before it synced a commit that is about to be shown.
        if position.offset > 0 {
            file.sync().in_file(disk, LOG)?;
        }
        Ok(Self { position, may_hold_failed_commit: false, file, file_len })
    }

    /// Starts again, after a checkpoint.
    pub fn restart(&mut self, generation: u64) {
        (self.position, self.may_hold_failed_commit) = (Position::start_of(generation), false);
    }

    /// Makes the commit that led to `state` durable.
    pub fn append(&mut self, disk: &dyn Disk, commit: &Commit, state: &State) -> Result<()> {
        let mut record = Vec::with_capacity(HEADER + 16 + commit.operations.len());
        record.extend(state.commit_number.to_le_bytes());
        record.resize(HEADER, 0);
        put_int(&mut record, state.commit_time);
        let catalog = commit.progress.changes_catalog.then(|| to_archive(&*state.catalog));
        let catalog = catalog.as_deref().unwrap_or_default();
        put_bytes(&mut record, catalog);
        record.extend_from_slice(&commit.operations);
        let (header, body) = record.split_at_mut(HEADER);
        header[8..12].copy_from_slice(&(body.len() as u32).to_le_bytes());
        let checksum = checksum(self.position.generation, &header[..12], body);
        header[12..].copy_from_slice(&checksum);

        let (offset, len) = (self.position.offset, record.len());
        if offset + len > self.file_len {
            record.resize(len + self.file_len.clamp(GROWTH.0, GROWTH.1), 0);
        }
        let written = self.file.write_at(offset as u64, &record).and_then(|()| self.file.sync());
        if written.is_err() {
            // The record may be whole, and a commit that failed should not come back.
            let erased = self.file.write_at(offset as u64, &[0; HEADER]);
            self.may_hold_failed_commit = erased.and_then(|()| self.file.sync()).is_err();
        }
        written.in_file(disk, LOG)?;
        self.file_len = self.file_len.max(offset + record.len());
        self.position.offset += len;
        self.position.weight += commit.weight() + catalog.len();
        Ok(())
    }

    /// Gives back the space of a log that holds no commit.
    pub fn release(&mut self) {
        if self.file_len > 0 && self.file.truncate().is_ok() {
            self.file_len = 0;
        }
    }
}
