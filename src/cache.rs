//! What takes long to make from a database, kept for as long as the data stays the same, or for
//! as long as it can be revised from the writes since.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ballroom_engines::Monitor;
use ballroom_storage::{Change, Snapshot, Transaction};
use parking_lot::{Mutex, MutexGuard};

use crate::error::{Error, ErrorKind, Result};

/// Beyond this many, the entry that was used longest ago goes.
const MOST_ENTRIES: usize = 8;
const MOST_WRITES_KEPT: usize = 1 << 16;
const BETWEEN_CHECKS: Duration = Duration::from_millis(50);

/// Brings a value from its own snapshot to the one in hand, given the writes between them if
/// this process made them. Both are committed and have one catalog, and either may be the later.
/// `None` has it made afresh.
pub(crate) type Revise<'a, T> = &'a dyn Fn(&T, &Snapshot, Option<&[Change]>) -> Result<Option<T>>;

/// The cache of one database.
#[derive(Default)]
pub(crate) struct Cache {
    /// The most recently used last.
    entries: Mutex<Vec<Arc<Entry>>>,
    trail: Mutex<Trail>,
}

struct Entry {
    /// What a transaction makes of its own writes does not replace what others use.
    key: (String, bool),
    /// Locked while it is made, so that others wait and do not make it too.
    made: Mutex<Option<Made>>,
}

#[derive(Clone)]
struct Made {
    value: Arc<dyn Any + Send + Sync>,
    snapshot: Snapshot,
    is_revised: bool,
}

/// The writes of this process's last commits.
#[derive(Default)]
struct Trail {
    /// It is whole from after the first of these commits up to the second.
    span: Option<(u64, u64)>,
    /// Each with the number of its commit.
    writes: VecDeque<(u64, Change)>,
}

impl Cache {
    /// What `make` gives for `key` in this state of the database.
    pub fn get<T: Any + Send + Sync>(
        &self,
        key: String,
        snapshot: &Snapshot,
        monitor: &dyn Monitor,
        make: impl FnOnce() -> Result<T> + Send,
    ) -> Result<Arc<T>> {
        self.follow(key, snapshot, monitor, None, make)
    }

    /// [`Cache::get`] or, with `revise`, what that makes of the value for another commit.
    pub fn follow<T: Any + Send + Sync>(
        &self,
        key: String,
        snapshot: &Snapshot,
        monitor: &dyn Monitor,
        revise: Option<Revise<T>>,
        make: impl FnOnce() -> Result<T> + Send,
    ) -> Result<Arc<T>> {
        let entry = self.entry((key, snapshot.is_committed()));
        let made = |value: &Arc<T>, is_revised| {
            Some(Made { value: value.clone(), snapshot: snapshot.clone(), is_revised })
        };
        let mut place = entry.lock(monitor)?;
        while let Some(old) = place.clone().filter(|old| revise.is_some() || !old.is_revised)
            && let Ok(value) = old.value.clone().downcast::<T>()
        {
            if is_same(&old.snapshot, snapshot) {
                return Ok(value);
            }
            let is_alike = snapshot.is_committed()
                && old.snapshot.catalog_version() == snapshot.catalog_version();
            let Some(revise) = revise.filter(|_| is_alike) else { break };
            let writes = self.trail.lock().between(&old.snapshot, snapshot);
            // Unlocked, as its parallel work may take up a task that waits for this entry.
            drop(place);
            let revised = revise(&value, &old.snapshot, writes.as_deref())?.map(Arc::new);
            place = entry.lock(monitor)?;
            let is_replaced = place.as_ref().is_some_and(|it| !Arc::ptr_eq(&it.value, &old.value));
            match revised {
                Some(revised) if is_replaced => return Ok(revised),
                Some(revised) => {
                    *place = made(&revised, true);
                    return Ok(revised);
                }
                None if is_replaced => {}
                None => break,
            }
        }
        *place = None;
        let value = Arc::new(on_own_threads(make)?);
        *place = made(&value, false);
        Ok(value)
    }

    /// Notes the writes of a transaction that is about to commit, with those of its results, and
    /// lets go of what can no longer be revised.
    pub fn note(&self, transaction: &Transaction, rewritten: &[Change]) {
        let (base, mut trail) = (transaction.base(), self.trail.lock());
        trail.add(transaction.commit_number(), [transaction.changes(), rewritten]);
        let first = trail.span.map_or(u64::MAX, |(first, _)| first);
        drop(trail);
        let is_lost = |Made { snapshot, .. }: &Made| {
            !snapshot.is_committed()
                || snapshot.catalog_version() != base.catalog_version()
                || snapshot.commit_number() < first
        };
        let entries = &mut self.entries.lock();
        entries.retain(|it| !it.made.try_lock().is_some_and(|it| it.as_ref().is_some_and(is_lost)));
    }

    fn entry(&self, key: (String, bool)) -> Arc<Entry> {
        let mut entries = self.entries.lock();
        let found = entries.extract_if(.., |entry| entry.key == key).next();
        let entry = found.unwrap_or_else(|| Arc::new(Entry { key, made: Mutex::default() }));
        if entries.len() == MOST_ENTRIES {
            entries.remove(0);
        }
        entries.push(entry.clone());
        entry
    }
}

impl Entry {
    fn lock(&self, monitor: &dyn Monitor) -> Result<MutexGuard<'_, Option<Made>>> {
        loop {
            match self.made.try_lock_for(BETWEEN_CHECKS) {
                Some(made) => return Ok(made),
                None => monitor.check()?,
            }
        }
    }
}

impl Trail {
    fn add(&mut self, commit: u64, writes: [&[Change]; 2]) {
        // A commit that failed or was empty leaves its number to the next.
        self.writes.truncate(self.writes.partition_point(|it| it.0 < commit));
        let known = self.span.filter(|&(_, last)| last + 1 >= commit);
        let mut first = known.map_or(commit - 1, |(first, _)| first.min(commit - 1));
        let count = writes[0].len() + writes[1].len();
        if count > MOST_WRITES_KEPT {
            (first, self.writes) = (commit, VecDeque::new());
        } else {
            let excess = (self.writes.len() + count).saturating_sub(MOST_WRITES_KEPT);
            first = self.writes.drain(..excess).fold(first, |first, it| first.max(it.0));
            self.writes.extend(writes.into_iter().flatten().map(|it| (commit, it.clone())));
        }
        self.span = Some((first, commit));
    }

    fn between(&self, a: &Snapshot, b: &Snapshot) -> Option<Vec<Change>> {
        let ((first, last), numbers) = (self.span?, [a, b].map(Snapshot::commit_number));
        let (from, to) = (numbers[0].min(numbers[1]), numbers[0].max(numbers[1]));
        let after = |commit| self.writes.partition_point(|it| it.0 <= commit);
        let writes = self.writes.range(after(from)..after(to)).map(|it| it.1.clone());
        (first <= from && to <= last).then(|| writes.collect())
    }
}

/// Whether two snapshots, both committed or neither, hold the same data.
fn is_same(a: &Snapshot, b: &Snapshot) -> bool {
    let stamp = |it: &Snapshot| (it.catalog_version(), it.commit_number(), it.commit_time());
    // A write moves a table that another snapshot holds to another address.
    let addresses = |it: &Snapshot| {
        let (tables, sets) = (it.catalog().node_tables().iter(), it.catalog().edge_sets());
        let nodes = tables.map(|table| it.nodes(table.id).ok().map(|it| Arc::as_ptr(it).addr()));
        let edges = sets.map(|(_, set)| it.edges(set.id).ok().map(|it| Arc::as_ptr(it).addr()));
        nodes.chain(edges).collect::<Vec<_>>()
    };
    stamp(a) == stamp(b) && (a.is_committed() || addresses(a) == addresses(b))
}

/// Runs parallel work where it cannot get stuck. The threads of the shared pool may all be waiting
/// for it, and one that waits for its own pieces takes up other tasks, which could wait for it too.
fn on_own_threads<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
    let pool = pool.map_err(|error| Error::new(ErrorKind::Limit, error.to_string()))?;
    let outcome = std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
