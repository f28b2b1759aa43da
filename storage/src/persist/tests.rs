//! Commits and checkpoints on a disk that fails at each step in turn, and then loses power.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Writer;
use super::disk::{Disk, DiskFile};
use crate::format::Bytes;
use crate::{Data, NodeChunk, NodeTableId, Result, Store, Value};

#[derive(Clone, Default)]
struct Machine {
    /// Each file's contents, and what of them has been synced.
    files: Vec<(Vec<u8>, Vec<u8>)>,
    names: BTreeMap<String, usize>,
    synced_names: BTreeMap<String, usize>,
    steps: usize,
    failing: std::ops::Range<usize>,
}

impl Machine {
    fn step(&mut self) -> io::Result<()> {
        self.steps += 1;
        if self.failing.contains(&(self.steps - 1)) {
            Err(ErrorKind::StorageFull.into())
        } else {
            Ok(())
        }
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        self.names.get(name).copied().ok_or(ErrorKind::NotFound.into())
    }
}

#[derive(Clone, Default)]
struct Simulated(Arc<Mutex<Machine>>);

struct SimulatedFile(Simulated, usize);

impl Simulated {
    /// The disk after a crash that keeps or loses what was not synced.
    fn after_crash(&self, keeps_data: bool, keeps_names: bool) -> Arc<Self> {
        let mut machine = self.0.lock().clone();
        machine.failing = 0..0;
        if !keeps_data {
            machine.files.iter_mut().for_each(|(bytes, synced)| bytes.clone_from(synced));
        }
        if !keeps_names {
            machine.names = machine.synced_names.clone();
        }
        Arc::new(Self(Arc::new(machine.into())))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Machine) -> T) -> io::Result<T> {
        let mut machine = self.0.lock();
        machine.step().map(|()| change(&mut machine))
    }
}

impl Disk for Simulated {
    fn folder(&self) -> &Path {
        Path::new("simulated")
    }

    fn create_folder(&self) -> io::Result<()> {
        self.change(|_| ())
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.change(|machine| machine.synced_names = machine.names.clone())
    }

    fn flush(&self, name: &str) {
        let machine = &mut *self.0.lock();
        match machine.find(name) {
            Ok(file) => machine.files[file].1 = machine.files[file].0.clone(),
            Err(_) => machine.synced_names = machine.names.clone(),
        }
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().names.keys().cloned().collect())
    }

    fn read(&self, name: &str, offset: u64, len: u64) -> io::Result<Vec<u8>> {
        let machine = self.0.lock();
        let bytes = machine.files[machine.find(name)?].0.iter();
        Ok(bytes.skip(offset as usize).take(len as usize).copied().collect())
    }

    fn map(&self, name: &str) -> io::Result<Bytes> {
        self.read(name, 0, u64::MAX).map(Bytes::Heap)
    }

    fn open(&self, name: &str, create: bool) -> io::Result<Box<dyn DiskFile>> {
        let file = self.change(|machine| {
            if create {
                machine.names.insert(name.to_owned(), machine.files.len());
                machine.files.push(Default::default());
            }
            machine.find(name)
        });
        Ok(Box::new(SimulatedFile(self.clone(), file??)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change(|machine| {
            let file = machine.names.remove(from).unwrap();
            machine.names.insert(to.to_owned(), file);
        })
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change(|machine| _ = machine.names.remove(name))
    }

    fn lock(&self, _: &str) -> io::Result<Option<Box<dyn Send>>> {
        Ok(Some(Box::new(())))
    }
}

impl DiskFile for SimulatedFile {
    /// A write that fails is torn.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut machine = self.0.0.lock();
        let outcome = machine.step();
        let bytes = if outcome.is_ok() { bytes } else { &bytes[..(bytes.len() / 2).min(24)] };
        let (file, offset) = (&mut machine.files[self.1].0, offset as usize);
        file.resize(file.len().max(offset + bytes.len()), 0);
        file[offset..][..bytes.len()].copy_from_slice(bytes);
        outcome
    }

    fn truncate(&mut self) -> io::Result<()> {
        self.0.change(|machine| machine.files[self.1].0.clear())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.0.change(|machine| machine.files[self.1].1 = machine.files[self.1].0.clone())
    }
}

/// Commits two nodes that hold `number`.
fn commit(store: &Store, number: i64) -> Result<()> {
    let mut transaction = store.begin()?;
    transaction.create_node(&["A"], &[("x", Value::Int(number))])?;
    if [3, 7].contains(&number) {
        let chunk = NodeChunk { len: 1, columns: vec![Data::Int(vec![number]).into()] };
        transaction.append_nodes(NodeTableId::OPEN, &["x"], vec![chunk])?;
    } else {
        transaction.create_node(&["A"], &[("x", Value::Int(number))])?;
    }
    transaction.commit()
}

fn commits_in(store: &Store) -> Vec<i64> {
    let snapshot = store.snapshot();
    snapshot.check().unwrap();
    let nodes = snapshot.nodes(NodeTableId::OPEN).unwrap();
    let number = |row| nodes.properties(row).unwrap()["x"].as_time().unwrap();
    let numbers: Vec<i64> = nodes.live().iter().map(number).collect();
    assert!(numbers.chunks(2).all(|pair| pair == [pair[0]; 2]), "a partial commit: {numbers:?}");
    numbers.into_iter().step_by(2).collect()
}

/// A commit that failed may be found whole, if its error said so.
fn check_crashes(disk: &Simulated, acknowledged: &[i64], failed: &[i64]) {
    for (keeps_data, keeps_names) in [(true, true), (true, false), (false, true), (false, false)] {
        let disk = disk.after_crash(keeps_data, keeps_names);
        let store = Store::open_on(disk.clone()).unwrap();
        let mut found = commits_in(&store);
        let extra = found.strip_prefix(acknowledged).expect("an acknowledged commit was lost");
        assert!(extra.len() <= 1 && extra.iter().all(|number| failed.contains(number)));
        commit(&store, 100).unwrap();
        found.push(100);
        assert_eq!(commits_in(&Store::open_on(disk.after_crash(false, false)).unwrap()), found);
    }
}

/// Gives the number of steps that the disk was asked for. With `merges`, every second logged commit
/// is followed by a checkpoint, which leaves its merges to run beside the next ones.
fn run(failing: std::ops::Range<usize>, merges: bool) -> usize {
    let disk = Simulated::default();
    disk.0.lock().failing = failing;
    let (mut acknowledged, mut failed, mut failures) = (Vec::new(), Vec::new(), 0);
    if let Ok(store) = Store::open_on(Arc::new(disk.clone())) {
        if merges && let Writer::Folder(files) = &mut *store.writer().unwrap().lock() {
            (files.checkpoint_weight, files.large_merge) = (400, 0);
        }
        for number in 0..if merges { 15 } else { 10 } {
            match commit(&store, number) {
                Ok(()) => acknowledged.push(number),
                Err(error) => {
                    failures += 1;
                    failed.extend(error.to_string().contains("after reopening").then_some(number));
                }
            }
            if number == 5 {
                let _ = store.checkpoint();
            }
            assert_eq!(commits_in(&store), acknowledged);
            check_crashes(&disk, &acknowledged, &failed);
        }
        let outage = disk.0.lock().failing.len();
        assert!(failures <= outage, "it did not recover");
        assert!(outage > 1 || failed.is_empty(), "one failure left a commit in doubt");
    }
    check_crashes(&disk, &acknowledged, &failed);
    disk.0.lock().steps
}

#[test]
fn no_failure_or_power_cut_loses_or_splits_a_commit() {
    for merges in [false, true] {
        for step in 0..run(0..0, merges) {
            for len in [1, 3, 10_000] {
                run(step..step + len, merges);
            }
        }
    }
}

#[test]
fn a_reader_shows_only_what_is_durable_and_forgets_what_is_taken_back() {
    let disk = Simulated::default();
    let store = Store::open_on(Arc::new(disk.clone())).unwrap();
    commit(&store, 0).unwrap();
    let before = disk.0.lock().clone();
    commit(&store, 1).unwrap();
    // The moment between the second commit's write and its sync.
    let log = before.find("log").unwrap();
    disk.0.lock().files[log].1.clear();
    let reader = Store::follow_on(Arc::new(disk.clone())).unwrap();
    assert_eq!(commits_in(&reader), [0, 1]);
    assert_eq!(commits_in(&Store::open_on(disk.after_crash(false, false)).unwrap()), [0, 1]);

    // The sync fails, the record is erased, and a new writer puts others in its place.
    *disk.0.lock() = before;
    let next = Store::open_on(Arc::new(disk.clone())).unwrap();
    commit(&next, 2).and_then(|()| commit(&next, 4)).unwrap();
    reader.refresh().unwrap();
    assert_eq!(commits_in(&reader), [0, 2, 4]);
}
