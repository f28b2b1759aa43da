//! The folder: locks, damage, space, and readers beside a writer.

use std::fs;
use std::path::Path;

use ballroom_storage::*;
use rand::prelude::*;

use crate::{NO_LABELS, NO_PROPERTIES, commit, copy_folder, definition};

fn add_node(store: &Store) {
    commit(store, |transaction| transaction.create_node(&["A"], &[("x", "text".into())]).unwrap());
}

/// So many nodes `P`, and a table `K` of edges between them that are valid at `at`.
fn timed_tables(
    transaction: &mut Transaction,
    nodes: u32,
    time: ColumnType,
) -> (NodeTableId, EdgeSetId) {
    let table = transaction.create_node_table(&definition("P", &[], None)).unwrap();
    let nodes = NodeChunk { len: nodes as usize, columns: Vec::new() };
    transaction.append_nodes(table, NO_LABELS, vec![nodes]).unwrap();
    let mut edges = definition("K", &[("at", time)], None);
    edges.validity = Some(Validity::At("at".into()));
    transaction.create_edge_table(&edges, &[(table, table)]).unwrap();
    (table, transaction.edge_set("K", table, table).unwrap())
}

fn count(store: &Store) -> u32 {
    store.snapshot().nodes(NodeTableId::OPEN).unwrap().count()
}

fn size(folder: impl AsRef<Path>) -> u64 {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn there_is_one_writer_and_a_reader_creates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Store::open_read_only(folder.path().join("missing")).is_err());
    assert!(matches!(Store::open_read_only(&folder), Err(Error::Format { .. })));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    let store = Store::open(&folder).unwrap();
    assert!(matches!(Store::open(&folder), Err(Error::Locked(_))));
    assert!(matches!(Store::open_read_only(&folder).unwrap().begin(), Err(Error::ReadOnly)));
    drop(store);
    Store::open(&folder).unwrap();
}

#[test]
fn a_foreign_folder_or_a_newer_format_is_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    assert!(matches!(Store::open(&folder), Err(Error::Format { .. })));
    assert!(matches!(Store::open(folder.path().join("notes.txt")), Err(Error::Format { .. })));
    fs::write(folder.path().join("manifest"), [&b"BALLROOM\x02"[..], &[0; 40]].concat()).unwrap();
    assert!(Store::open(&folder).err().unwrap().to_string().contains("format 2"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn damage_to_a_closed_database_is_an_error_that_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder).unwrap();
    (0..3).for_each(|_| add_node(&store));
    drop(store);
    for name in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()) {
        let (copy, bytes) =
            (copy_folder(folder.path()), fs::read(folder.path().join(&name)).unwrap());
        let flipped = (0..bytes.len()).map(|at| {
            let mut bytes = bytes.clone();
            bytes[at] ^= 0x10;
            Some(bytes)
        });
        let cut = (0..bytes.len()).step_by(37).map(|len| Some(bytes[..len].to_vec()));
        for damaged in flipped.chain(cut).chain([None]) {
            let path = copy.path().join(&name);
            damaged
                .map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
                .unwrap();
            match Store::open(&copy).and_then(|store| store.snapshot().check().map(|()| store)) {
                Ok(store) => assert!(name == "lock" && count(&store) == 3),
                Err(error) => {
                    assert!(error.to_string().contains(name.to_str().unwrap()), "{error}")
                }
            }
        }
    }
}

#[test]
fn a_torn_last_commit_is_dropped_and_a_damaged_earlier_one_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder).unwrap();
    (0..4).for_each(|_| add_node(&store));
    let log = fs::read(folder.path().join("log")).unwrap();
    let end = log.iter().rposition(|&byte| byte != 0).unwrap();
    let crashed_with_flip = |at: usize| {
        let (copy, mut log) = (copy_folder(folder.path()), log.clone());
        log[at] ^= 1;
        fs::write(copy.path().join("log"), log).unwrap();
        copy
    };
    assert!(matches!(Store::open(crashed_with_flip(9)), Err(Error::Corrupt { .. })));
    let torn = crashed_with_flip(end);
    let recovered = Store::open(&torn).unwrap();
    assert_eq!(count(&recovered), 3);
    let large = Value::from("x".repeat(1 << 20));
    let node = commit(&recovered, |to| to.create_node(NO_LABELS, &[("x", large.clone())]).unwrap());
    let again = Store::open(copy_folder(torn.path())).unwrap();
    assert!(count(&again) == 4 && again.snapshot().node_property(node, "x").unwrap() == large);
}

#[test]
fn writers_take_turns_and_a_follower_sees_each_commit_whole() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder).unwrap();
    let follower = Store::open_read_only(&folder).unwrap();
    let write = || {
        for round in 0..40 {
            commit(&store, |to| [0, 1].map(|_| to.create_node(NO_LABELS, NO_PROPERTIES).unwrap()));
            if round % 7 == 0 {
                store.checkpoint().unwrap();
            }
        }
    };
    std::thread::scope(|scope| {
        let writers = [scope.spawn(write), scope.spawn(write)];
        while writers.iter().any(|writer| !writer.is_finished()) {
            let acknowledged = count(&store);
            follower.refresh().unwrap();
            assert!(count(&follower) >= acknowledged);
            assert_eq!(u64::from(count(&follower)), 2 * follower.snapshot().commit_number());
        }
    });
    assert_eq!(count(&store), 160);
}

#[test]
fn edges_are_small_checkpoints_follow_the_change_and_space_comes_back() {
    const NODES: u32 = 20_000;
    const EDGES: u32 = 200_000;
    let (folder, mut random) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(4));
    let store = Store::open(&folder).unwrap();
    let (table, set) = commit(&store, |transaction| {
        let (table, set) = timed_tables(transaction, NODES, ColumnType::Timestamp);
        let [sources, targets] =
            [0, 1].map(|_| (0..EDGES).map(|_| random.random_range(0..NODES)).collect());
        let times = Data::Timestamp((0..EDGES).map(|_| random.random_range(0..1 << 48)).collect());
        let chunk = EdgeChunk { sources, targets, columns: vec![times.into()] };
        transaction.append_edges(set, &["at"], vec![chunk]).unwrap();
        (table, set)
    });
    store.snapshot().check().unwrap();
    let loaded = size(&folder);
    assert!(loaded < 22 * u64::from(EDGES), "{loaded} bytes");

    let node = NodeId { table, row: 0 };
    for _ in 0..20 {
        commit(&store, |transaction| {
            transaction.create_edge("K", node, node, NO_PROPERTIES).unwrap()
        });
        store.checkpoint().unwrap();
    }
    assert!(folder.path().join("segment-00000001").exists());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 5);
    assert!(size(&folder) < loaded + 20_000);

    commit(&store, |transaction| {
        for row in (0..EDGES).filter(|row| row % 10 != 0) {
            transaction.delete_edge(EdgeId { set, row }).unwrap();
        }
    });
    store.snapshot().check().unwrap();
    assert!(size(&folder) < loaded / 6, "{} of {loaded} bytes", size(&folder));
}

#[test]
fn commits_made_beside_a_large_merge_are_all_kept() {
    const NODES: u32 = 1000;
    let (folder, mut random) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(5));
    let store = Store::open(&folder).unwrap();
    let follower = Store::open_read_only(&folder).unwrap();
    let (table, set) =
        commit(&store, |transaction| timed_tables(transaction, NODES, ColumnType::Int));
    // Each edge's ends and time, unless it is deleted.
    let mut model: Vec<Option<((u32, u32), i64)>> = Vec::new();
    let agrees = |store: &Store, model: &[Option<((u32, u32), i64)>]| {
        let snapshot = store.snapshot();
        let edges = snapshot.edges(set).unwrap();
        let edge = |row| (edges.ends(row).unwrap(), edges.lifetime(row).unwrap().start().unwrap());
        let found = (0..edges.bound()).map(|row| edges.is_live(row).then(|| edge(row)));
        assert!(found.eq(model.iter().copied()));
        let early = model.iter().flatten().filter(|edge| edge.1 <= 0).count() as u64;
        assert_eq!(edges.count_visible(Window::AsOf(0)).unwrap(), early);
        snapshot.check().unwrap();
    };
    let generation = || {
        let manifest = fs::read(folder.path().join("manifest")).unwrap();
        u64::from_le_bytes(manifest[16..24].try_into().unwrap())
    };
    let mut merges = 0;
    for round in 0..50 {
        let before = generation();
        commit(&store, |to| {
            to.add_label(NodeId { table, row: round }, &format!("L{round}")).unwrap();
            for _ in 0..5000 {
                let (row, time) = (random.random_range(0..=model.len()), random.random::<i64>());
                let edge = EdgeId { set, row: row as u32 };
                match (random.random_range(0..10), model.get_mut(row)) {
                    (0, Some(old)) => _ = old.take().map(|_| to.delete_edge(edge).unwrap()),
                    (1, Some(Some(old))) => {
                        old.1 = time;
                        to.set_edge_property(edge, "at", time.into()).unwrap();
                    }
                    _ => {
                        let [a, b] =
                            [0, 1].map(|_| NodeId { table, row: random.random_range(0..NODES) });
                        to.create_edge("K", a, b, &[("at", time.into())]).unwrap();
                        model.push(Some(((a.row, b.row), time)));
                    }
                }
            }
        });
        // A merge takes a number of its own.
        if generation() == before + 2 {
            merges += 1;
            follower.refresh().unwrap();
            [&store, &follower].into_iter().for_each(|store| agrees(store, &model));
        }
    }
    assert!(merges >= 2, "{merges}");
    drop(store);
    agrees(&Store::open(&folder).unwrap(), &model);
}
