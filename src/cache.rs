//! What takes long to make from a database, kept for as long as the data stays the same.

use std::any::Any;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ballroom_engines::Monitor;
use ballroom_storage::Snapshot;
use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};

/// Beyond this many, the entry that was used longest ago goes.
const MOST_ENTRIES: usize = 8;
const BETWEEN_CHECKS: Duration = Duration::from_millis(50);

type Kept = Arc<dyn Any + Send + Sync>;

/// The cache of one database.
#[derive(Default)]
pub(crate) struct Cache {
    /// The most recently used last.
    entries: Mutex<Vec<Arc<Entry>>>,
}

struct Entry {
    key: String,
    catalog_version: u64,
    /// A write moves a table to another address, and a weak pointer keeps the old one from being
    /// used again without keeping the data.
    tables: Vec<Weak<dyn Any + Send + Sync>>,
    /// Locked while it is made, so that others wait and do not make it too.
    value: Mutex<Option<Kept>>,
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
        let entry = self.entry(Entry::new(key, snapshot)?);
        let mut value = loop {
            match entry.value.try_lock_for(BETWEEN_CHECKS) {
                Some(value) => break value,
                None => monitor.check()?,
            }
        };
        if let Some(Ok(kept)) = value.clone().map(Arc::downcast) {
            return Ok(kept);
        }
        let made = Arc::new(on_own_threads(make)?);
        *value = Some(made.clone());
        Ok(made)
    }

    fn entry(&self, wanted: Entry) -> Arc<Entry> {
        let mut entries = self.entries.lock();
        let found = entries.extract_if(.., |entry| entry.is(&wanted)).next();
        let entry = found.unwrap_or_else(|| {
            let is_alive = |entry: &Entry| entry.tables.iter().all(|it| it.strong_count() > 0);
            entries.retain(|entry| entry.key != wanted.key && is_alive(entry));
            Arc::new(wanted)
        });
        if entries.len() == MOST_ENTRIES {
            entries.remove(0);
        }
        entries.push(entry.clone());
        entry
    }
}

impl Entry {
    fn new(key: String, snapshot: &Snapshot) -> Result<Self> {
        let mut tables: Vec<Weak<dyn Any + Send + Sync>> = Vec::new();
        for table in snapshot.catalog().node_tables() {
            tables.push(Arc::downgrade(snapshot.nodes(table.id)?) as _);
        }
        for (_, set) in snapshot.catalog().edge_sets() {
            tables.push(Arc::downgrade(snapshot.edges(set.id)?) as _);
        }
        Ok(Self {
            key,
            catalog_version: snapshot.catalog_version(),
            tables,
            value: Mutex::default(),
        })
    }

    fn is(&self, other: &Self) -> bool {
        (&self.key, self.catalog_version) == (&other.key, other.catalog_version)
            && self.tables.iter().zip(&other.tables).all(|(a, b)| a.ptr_eq(b))
    }
}

/// Runs parallel work where it cannot get stuck. The threads of the shared pool may all be waiting
/// for it, and one that waits for its own pieces takes up other tasks, which could wait for it too.
fn on_own_threads<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
    let pool = pool.map_err(|error| Error::new(ErrorKind::Limit, error.to_string()))?;
    let outcome = std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
