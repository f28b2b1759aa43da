//! Working state that can be rebuilt: numbered pages, written behind the commits to sled.
//!
//! sled survives a killed process but not a power cut, and meets damage by rolling back in silence
//! or by panicking. So nothing that it returns is believed unchecked. A *head* holds the stamp that
//! the pages are right for and the checksum of a directory, which holds the checksum of each page.
//! A write-back removes the head first and puts it back last, so without one the state is dirty.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// sled keeps a larger value in a file of its own, and is slow to give the room back.
const MOST_BYTES_PER_PAGE: usize = 4000;
const PAGES_PER_BATCH: usize = 256;
/// Whoever reads a page keeps it, so sled need not.
const CACHE_BYTES: u64 = 4 << 20;
/// Work that takes longer is taken to hang, and is left to itself.
const PATIENCE: Duration = Duration::from_secs(30);

const HEAD: &[u8] = b"h";
const DIRECTORY: u8 = b'd';
const PAGE: u8 = b'p';
/// A page's number and checksum.
const ENTRY_BYTES: usize = 12;

/// The process in which sled has started its threads, or 0. All its databases share those, and a
/// forked child has none of them, so there even a new one would hang.
static SLED_PROCESS: AtomicU32 = AtomicU32::new(0);

/// Pages to write, each of at most 4,000 bytes. `None` deletes one.
pub type DirtyPages = Vec<(u64, Option<Vec<u8>>)>;

/// The pages in one folder. No failure of it is more than a reason to rebuild them.
pub struct WorkingState {
    shared: Arc<Shared>,
    /// Hears when the write-back that is under way has ended.
    writing: Mutex<Option<Receiver<()>>>,
}

struct Shared {
    folder: PathBuf,
    has_failed: AtomicBool,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    db: Option<sled::Db>,
    checksums: BTreeMap<u64, u32>,
    stamp: Option<u64>,
}

impl WorkingState {
    /// Empty state. Its first write-back replaces whatever the folder holds.
    pub fn new(folder: &Path) -> Self {
        let _ = SLED_PROCESS.compare_exchange(0, std::process::id(), Relaxed, Relaxed);
        let (has_failed, contents) = Default::default();
        let shared = Arc::new(Shared { folder: folder.to_owned(), has_failed, contents });
        Self { shared, writing: Mutex::default() }
    }

    /// The state in a folder, unless it is missing, dirty or damaged.
    pub fn open(folder: &Path) -> Option<Self> {
        let state = folder.is_dir().then(|| Self::new(folder))?;
        state.start(Shared::load);
        state.wait();
        state.stamp().map(|_| state)
    }

    /// What the last whole write-back was stamped with.
    pub fn stamp(&self) -> Option<u64> {
        (!self.has_failed()).then(|| self.shared.contents.lock().stamp)?
    }

    /// Whether it has stopped for good. It then neither reads nor writes.
    pub fn has_failed(&self) -> bool {
        self.shared.has_failed()
    }

    /// The page with this number, if there is one. It must not be among those being written.
    pub fn read(&self, page: u64) -> Result<Option<Vec<u8>>> {
        let bytes = self.shared.guarded(|shared| {
            let contents = shared.contents.lock();
            let Some(&checksum) = contents.checksums.get(&page) else { return Some(None) };
            let db = contents.db.clone()?;
            drop(contents);
            let bytes = db.get(key(PAGE, page)).ok()??;
            (crc32fast::hash(&bytes) == checksum).then(|| Some(bytes.to_vec()))
        });
        bytes.ok_or_else(|| Error::corrupt(&self.shared.folder, "a page cannot be read"))
    }

    /// Whether [`Self::write_behind`] would have to wait.
    pub fn is_writing(&self) -> bool {
        let mut writing = self.writing.lock();
        writing.take_if(|ended| ended.try_recv() != Err(mpsc::TryRecvError::Empty));
        writing.is_some()
    }

    /// Starts to write the pages that have changed, after which all are right for `stamp`.
    pub fn write_behind(&self, stamp: u64, pages: DirtyPages) {
        self.wait();
        self.start(move |shared| shared.write(stamp, pages));
    }

    /// Waits for the write-back that is under way.
    pub fn wait(&self) {
        if let Some(ended) = self.writing.lock().take()
            && (self.has_failed() || ended.recv_timeout(PATIENCE).is_err())
        {
            self.shared.has_failed.store(true, Relaxed);
        }
    }

    fn start(&self, work: impl FnOnce(&Shared) -> Option<()> + Send + 'static) {
        let (shared, (end, ended)) = (self.shared.clone(), mpsc::channel());
        // If no thread can be had, `end` is dropped, and waiting finds that.
        let _ = std::thread::Builder::new().name("ballroom-state".into()).spawn(move || {
            shared.guarded(work);
            drop(shared);
            let _ = end.send(());
        });
        *self.writing.lock() = Some(ended);
    }
}

impl Drop for WorkingState {
    fn drop(&mut self) {
        self.wait();
        if !self.has_failed() {
            self.start(|shared| {
                let db = shared.contents.lock().db.take();
                drop(db);
                Some(())
            });
            self.wait();
        }
    }
}

impl Drop for Shared {
    /// Closing sled after it has failed, or in a forked child, would hang.
    fn drop(&mut self) {
        std::mem::forget(self.contents.get_mut().db.take());
    }
}

impl Shared {
    fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed) || SLED_PROCESS.load(Relaxed) != std::process::id()
    }

    /// Runs work that uses sled, unless some has failed before.
    fn guarded<T>(&self, work: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        let attempt = || catch_unwind(AssertUnwindSafe(|| work(self))).ok().flatten();
        let outcome = (!self.has_failed()).then(attempt).flatten();
        self.has_failed.fetch_or(outcome.is_none(), Relaxed);
        outcome
    }

    fn open_sled(&self) -> Option<sled::Db> {
        let config = sled::Config::new().path(&self.folder).cache_capacity(CACHE_BYTES);
        let config = config.flush_every_ms(None);
        // A handle that was closed in this process holds its lock until sled's threads let go.
        for pause in (0..8).map(|attempt| Duration::from_millis(1 << attempt)) {
            match config.open() {
                Ok(db) => return Some(self.contents.lock().db.insert(db).clone()),
                Err(sled::Error::Io(error)) if error.to_string().contains("lock") => {}
                Err(_) => break,
            }
            std::thread::sleep(pause);
        }
        None
    }

    /// A dirty state is no failure of sled, which can then still be closed.
    fn load(&self) -> Option<()> {
        let db = self.open_sled()?;
        let Some(head) = db.get(HEAD).ok()? else { return Some(()) };
        let [stamp, parts, checksum] = *head.as_chunks().0 else { return Some(()) };
        let mut directory = Vec::new();
        for part in 0..u64::from_le_bytes(parts) {
            directory.extend_from_slice(&db.get(key(DIRECTORY, part)).ok()??);
        }
        if head_of(u64::from_le_bytes(stamp), &directory)[16..] == checksum {
            let entry = |entry: &[u8; ENTRY_BYTES]| {
                let (page, checksum) = (entry.first_chunk()?, entry.last_chunk()?);
                Some((u64::from_le_bytes(*page), u32::from_le_bytes(*checksum)))
            };
            let checksums = directory.as_chunks().0.iter().filter_map(entry).collect();
            let mut contents = self.contents.lock();
            (contents.checksums, contents.stamp) = (checksums, Some(u64::from_le_bytes(stamp)));
        }
        Some(())
    }

    fn write(&self, stamp: u64, pages: DirtyPages) -> Option<()> {
        let known = self.contents.lock().db.clone();
        let db = known.or_else(|| {
            let _ = std::fs::remove_dir_all(&self.folder);
            self.open_sled()
        })?;
        db.remove(HEAD).ok()?;
        let before = self.directory();
        for pages in pages.chunks(PAGES_PER_BATCH) {
            for (page, bytes) in pages {
                let (key, checksum) = (key(PAGE, *page), bytes.as_deref().map(crc32fast::hash));
                match bytes {
                    Some(bytes) => db.insert(key, &bytes[..]).ok()?,
                    None => db.remove(key).ok()?,
                };
                let checksums = &mut self.contents.lock().checksums;
                match checksum {
                    Some(checksum) => checksums.insert(*page, checksum),
                    None => checksums.remove(page),
                };
            }
            // This bounds what sled holds in memory, and lets it reuse the room of old pages.
            db.flush().ok()?;
            #[cfg(test)]
            tests::after_batch();
        }
        let (directory, mut old) = (self.directory(), before.chunks(MOST_BYTES_PER_PAGE));
        for (part, bytes) in (0..).zip(directory.chunks(MOST_BYTES_PER_PAGE)) {
            if old.next() != Some(bytes) {
                db.insert(key(DIRECTORY, part), bytes).ok()?;
            }
        }
        db.insert(HEAD, head_of(stamp, &directory)).ok()?;
        db.flush().ok()?;
        self.contents.lock().stamp = Some(stamp);
        Some(())
    }

    fn directory(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (page, checksum) in &self.contents.lock().checksums {
            bytes.extend(page.to_le_bytes());
            bytes.extend(checksum.to_le_bytes());
        }
        bytes
    }
}

fn key(kind: u8, number: u64) -> [u8; 9] {
    let mut key = [kind; 9];
    key[1..].copy_from_slice(&number.to_be_bytes());
    key
}

/// The stamp, the number of parts of the directory, and a checksum of the stamp and those parts.
fn head_of(stamp: u64, directory: &[u8]) -> Vec<u8> {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&stamp.to_le_bytes());
    checksum.update(directory);
    let parts = directory.len().div_ceil(MOST_BYTES_PER_PAGE) as u64;
    [stamp, parts, checksum.finalize().into()].map(u64::to_le_bytes).concat()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, ExitStatus};

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Names the folder in which a child process is killed as it writes.
    const DOOMED: &str = "BALLROOM_DOOMED_STATE";
    const PAGES: u64 = 600;

    pub fn after_batch() {
        if std::env::var_os(DOOMED).is_some() {
            std::process::abort();
        }
    }

    fn page(number: u64, stamp: u64) -> Vec<u8> {
        (number * stamp).to_le_bytes().repeat(1 + number as usize % 200)
    }

    fn write_all(state: &WorkingState, stamp: u64) {
        state.write_behind(stamp, (0..PAGES).map(|it| (it, Some(page(it, stamp)))).collect());
    }

    #[test]
    fn pages_come_back_with_their_stamp() {
        let folder = tempfile::tempdir().unwrap();
        write_all(&WorkingState::new(folder.path()), 7);
        let state = WorkingState::open(folder.path()).unwrap();
        assert_eq!((state.stamp(), state.read(5).unwrap()), (Some(7), Some(page(5, 7))));
        state.write_behind(8, vec![(5, None), (u64::MAX, Some(vec![1]))]);
        drop(state);
        let state = WorkingState::open(folder.path()).unwrap();
        let pages = [5, 6, u64::MAX].map(|page| state.read(page).unwrap());
        assert_eq!((state.stamp(), pages), (Some(8), [None, Some(page(6, 7)), Some(vec![1])]));
    }

    #[test]
    fn a_kill_between_two_batches_leaves_it_dirty() {
        if let Some(folder) = std::env::var_os(DOOMED) {
            return write_all(&WorkingState::open(Path::new(&folder)).unwrap(), 2);
        }
        let folder = tempfile::tempdir().unwrap();
        write_all(&WorkingState::new(folder.path()), 1);
        let status = in_child("a_kill_between_two_batches", DOOMED, folder.path(), "");
        assert!(!status.success() && status.code() != Some(101), "{status}");
        assert!(WorkingState::open(folder.path()).is_none());

        write_all(&WorkingState::new(folder.path()), 3);
        assert_eq!(WorkingState::open(folder.path()).unwrap().stamp(), Some(3));
    }

    /// Runs one of these tests again in a child process, where `variable` names a folder.
    fn in_child(test: &str, variable: &str, folder: &Path, setup: &str) -> ExitStatus {
        let mut child = Command::new("sh");
        child.args(["-c", &format!(r#"{setup} exec "$0" {test}"#)]);
        child.arg(std::env::current_exe().unwrap()).env(variable, folder).output().unwrap().status
    }

    #[test]
    fn a_full_disk_stops_it_and_hangs_nothing() {
        const CRAMPED: &str = "BALLROOM_CRAMPED_STATE";
        if let Some(folder) = std::env::var_os(CRAMPED) {
            let state = WorkingState::open(Path::new(&folder)).unwrap();
            let pages = (0..4 * PAGES).map(|it| (it, Some(vec![2; MOST_BYTES_PER_PAGE])));
            state.write_behind(2, pages.collect());
            state.wait();
            assert!(state.has_failed() && state.stamp().is_none() && state.read(0).is_err());
            return write_all(&state, 3);
        }
        let folder = tempfile::tempdir().unwrap();
        write_all(&WorkingState::new(folder.path()), 1);
        // A limit on the size of files stands in for a full disk.
        let setup = "trap '' XFSZ; ulimit -f 4096;";
        assert!(in_child("a_full_disk_stops_it", CRAMPED, folder.path(), setup).success());
        assert!(WorkingState::open(folder.path()).is_none());

        write_all(&WorkingState::new(folder.path()), 4);
        assert_eq!(WorkingState::open(folder.path()).unwrap().read(9).unwrap(), Some(page(9, 4)));
    }

    #[test]
    fn a_forked_child_leaves_sled_alone() {
        const INHERITED: &str = "BALLROOM_INHERITED_STATE";
        if let Some(folder) = std::env::var_os(INHERITED) {
            let state = WorkingState::open(Path::new(&folder)).unwrap();
            // This is all that the state can tell of a fork.
            SLED_PROCESS.fetch_add(1, Relaxed);
            assert!(state.has_failed() && state.read(0).is_err());
            write_all(&state, 2);
            return write_all(&WorkingState::new(Path::new(&folder)), 3);
        }
        let folder = tempfile::tempdir().unwrap();
        write_all(&WorkingState::new(folder.path()), 1);
        assert!(in_child("a_forked_child_leaves", INHERITED, folder.path(), "").success());
        assert_eq!(WorkingState::open(folder.path()).unwrap().stamp(), Some(1));
    }

    #[test]
    fn damage_never_gives_a_wrong_page() {
        let mut random = StdRng::seed_from_u64(1);
        let mut noticed = 0;
        for round in 0..24 {
            let folder = tempfile::tempdir().unwrap();
            write_all(&WorkingState::new(folder.path()), 1);
            write_all(&WorkingState::open(folder.path()).unwrap(), 2);
            let entries = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
            let mut files: Vec<_> = entries.filter(|path| path.is_file()).collect();
            files.sort_by_key(|path| std::cmp::Reverse(path.metadata().unwrap().len()));
            let file = &files[if round % 3 == 0 { round / 3 % files.len() } else { 0 }];
            let mut bytes = std::fs::read(file).unwrap();
            let at = random.random_range(0..bytes.len());
            if round % 4 == 3 {
                bytes.truncate(at)
            } else {
                bytes[at] ^= 1 << (round % 8)
            }
            std::fs::write(file, bytes).unwrap();

            let state = WorkingState::open(folder.path());
            let is_whole = state.is_some_and(|state| {
                let stamp = state.stamp().unwrap();
                let pages = (0..PAGES).map_while(|it| Some((it, state.read(it).ok()?)));
                let right = pages.inspect(|(it, bytes)| assert_eq!(*bytes, Some(page(*it, stamp))));
                right.count() as u64 == PAGES && stamp == 2
            });
            noticed += usize::from(!is_whole);
        }
        assert!(noticed > 0);
    }
}
