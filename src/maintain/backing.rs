//! Keeps the pages of the communities' working state on disk, some commits behind.

use std::path::Path;
use std::sync::Arc;

use ballroom_engines::dynamic::{Maintained, Pages};
use ballroom_storage::WorkingState;

use super::Update;
use super::journal::{self, Batch};
use crate::error::Result;

const STAMP_BLOB: &str = "stamp";
const JOURNAL_BLOB: &str = "journal";

/// Pages are written back once one edge in this many has changed. Catching up after a crash then
/// costs less than a rebuild, and the writing a small share of the commits.
const WRITE_BACK_SHARE: u64 = 64;
const FEWEST_CHANGES_TO_WRITE_BACK: u64 = 16_000;
/// What replaying any commit costs, in changes.
const COST_OF_A_COMMIT: u64 = 8;

/// Where the state on disk stands against the one in memory.
///
/// Each update gives the state a new random stamp, which is logged with the commit. So pages from
/// any other history, such as those of a copy of the database, are never taken for this one's.
#[derive(Default)]
pub(crate) struct Backing {
    /// Absent until the state in memory has been resumed from it or is first written.
    disk: Option<Arc<WorkingState>>,
    committed: Progress,
    /// What the update in hand has made of that.
    pending: Option<Progress>,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// That of the state in memory. A result's first is 0.
    stamp: u64,
    /// The stamp at which the journal is known to start.
    journal_start: Option<u64>,
    /// The changes since the last write-back began.
    behind: u64,
    is_due: bool,
}

struct OnDisk(Arc<WorkingState>);

impl Pages for OnDisk {
    fn read(&self, key: u64) -> ballroom_engines::Result<Option<Vec<u8>>> {
        self.0.read(key).map_err(|error| ballroom_engines::Error::Input(error.to_string()))
    }
}

impl Backing {
    /// For state that has just been built in memory, and is right for the last commit.
    pub fn unwritten(update: &Update) -> Result<Self> {
        let stamp = update.blob(STAMP_BLOB)?.and_then(|bytes| bytes.try_into().ok());
        let committed =
            Progress { stamp: stamp.map_or(0, u64::from_le_bytes), ..Progress::default() };
        Ok(Self { committed, ..Self::default() })
    }

    /// The pages on disk and the batches that they have missed, unless they are of no use.
    #[expect(clippy::type_complexity, reason = "its one caller takes it apart at once")]
    pub fn resume(update: &Update) -> Result<Option<(Self, Arc<dyn Pages>, Vec<Batch>)>> {
        let mut backing = Self::unwritten(update)?;
        let Some(disk) = update.folder.and_then(WorkingState::open) else { return Ok(None) };
        let missed = match disk.stamp() {
            Some(stamp) if stamp == backing.committed.stamp => Some(Vec::new()),
            Some(stamp) => {
                let records = update.blob(JOURNAL_BLOB)?.unwrap_or_default();
                journal::between(&records, stamp, backing.committed.stamp)
            }
            None => None,
        };
        Ok(missed.map(|missed| {
            backing.committed.behind = missed.iter().map(cost).sum();
            let pages = OnDisk(backing.disk.insert(Arc::new(disk)).clone());
            (backing, Arc::new(pages) as _, missed)
        }))
    }

    /// Logs the batch that the state has just followed, or with `None` that it started again.
    pub fn log(&mut self, update: &mut Update, batch: Option<&Batch>) -> Result<()> {
        let mut next = Progress { stamp: rand::random(), ..self.committed };
        update.set_blob(STAMP_BLOB, next.stamp.to_le_bytes().into());
        let has_failed = self.disk.as_ref().is_some_and(|disk| disk.has_failed());
        if let Some(batch) = batch.filter(|_| update.folder.is_some() && !has_failed) {
            let written = self.disk.as_ref().and_then(|disk| disk.stamp());
            if let Some(stamp) = written.filter(|_| written != next.journal_start) {
                let records = match stamp == self.committed.stamp {
                    true => Vec::new(),
                    false => update.blob(JOURNAL_BLOB)?.unwrap_or_default(),
                };
                update.set_blob(JOURNAL_BLOB, journal::since(&records, stamp).to_vec());
                next.journal_start = written;
            }
            update.append_blob(JOURNAL_BLOB, batch.to_record(self.committed.stamp, next.stamp));
        }
        next.behind += batch.map_or(0, cost);
        next.is_due =
            next.behind >= FEWEST_CHANGES_TO_WRITE_BACK.max(update.edge_count / WRITE_BACK_SHARE);
        self.pending = Some(next);
        Ok(())
    }

    /// Says whether there was an update to forget.
    pub fn roll_back(&mut self) -> bool {
        self.pending.take().is_some()
    }

    /// Starts a write-back if one is due, and never waits for one.
    pub fn committed(&mut self, engine: &mut Maintained, folder: Option<&Path>) {
        self.committed = self.pending.take().unwrap_or(self.committed);
        match (&self.disk, folder) {
            (None, Some(folder)) => self.disk = Some(Arc::new(WorkingState::new(folder))),
            (disk, _)
                if self.committed.is_due && !disk.as_ref().is_some_and(|it| it.is_writing()) => {}
            _ => return,
        }
        self.write_back(engine);
    }

    /// Without a disk the pages are taken all the same, so that blank ones leave memory.
    pub fn write_back(&mut self, engine: &mut Maintained) {
        if engine.dirty_count() > 0 {
            let pages = engine.take_dirty();
            if let Some(disk) = &self.disk {
                disk.write_behind(self.committed.stamp, pages);
            }
            (self.committed.behind, self.committed.is_due) = (0, false);
        }
    }
}

fn cost(Batch { changes, .. }: &Batch) -> u64 {
    let nodes = changes.entered.len() + changes.left.len() + changes.altered.len();
    COST_OF_A_COMMIT + (nodes + changes.edges.len()) as u64
}
