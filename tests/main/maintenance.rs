//! Maintained communities under random writes, restarts, kills and damage.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ballroom::{Database, FromValue, params};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::support::shell;

const NODES: u32 = 60;

const SCHEMA: &str = "
    CREATE NODE TABLE P (id INT64 PRIMARY KEY, age INT64, x DOUBLE);
    CREATE NODE TABLE Q (id INT64 PRIMARY KEY, s INT64, e INT64) VALID FROM s TO e;
    CREATE REL TABLE K (FROM P TO P, w DOUBLE, t INT64) VALID AT t;
    CREATE REL TABLE L (FROM P TO Q, s INT64, e INT64) VALID FROM s TO e;
    UNWIND range(0, 59) AS i CREATE (:P {id: i, age: i * 7 % 60, x: toFloat(i / 10)});
    UNWIND range(0, 5) AS i CREATE (:Q {id: i, s: i * 10, e: i * 30 + 20});
    UNWIND range(0, 149) AS i MATCH (a:P {id: i % 60}), (b:P {id: i % 60 / 10 * 10 + i * i % 7})
        CREATE (a)-[:K {w: 1.0 + i % 3, t: i % 20}]->(b);
    CREATE SUBGRAPH everything AS (), ()-[]->();
    CREATE SUBGRAPH chosen AS (a:P WHERE a.age > 15)-[k:K WHERE k.w > 1]->(), (:Vip);
    CREATE SUBGRAPH live AS (p:P WHERE p.age < 50)-[:K|L]-(), (:Q) DURING LAST 15;
    CREATE SUBGRAPH lately AS (:P)-[:K]->(:P) DURING LAST 12;
    CREATE SUBGRAPH early AS (:P)-[:K]->(:P), (:P)-[:L]->(:Q) DURING 5 TO 40";

/// Each result's name, its subgraph, and its options.
const RESULTS: [(&str, &str, &str); 7] = [
    ("whole", "everything", "weight: 'w'"),
    ("mixed", "chosen", "features: ['x'], weight: 'w'"),
    ("recent", "live", "resolution: 1.5"),
    ("sliding", "lately", "weight: 'w'"),
    ("fixed", "early", "seed: 3"),
    ("louvain", "live", "method: 'louvain', features: ['x']"),
    ("paper", "everything", "method: 'louvain', preset: 'paper'"),
];

fn run(db: &Database, text: &str) {
    for piece in ballroom::split(text) {
        db.query(&piece.text, params! {}).unwrap_or_else(|error| panic!("{}: {error}", piece.text));
    }
}

fn pairs<A: FromValue, B: FromValue>(db: &Database, text: &str) -> Vec<(A, B)> {
    let rows = db.query(text, params! {}).unwrap_or_else(|error| panic!("{text}: {error}"));
    rows.into_iter().map(|row| (row.get(0).unwrap(), row.get(1).unwrap())).collect()
}

fn set_up(db: Database) -> Database {
    run(&db, SCHEMA);
    for (name, subgraph, options) in RESULTS {
        // The whole graph is followed by other code than a subgraph that takes everything.
        let on = if name == "whole" { String::new() } else { format!("'{subgraph}', ") };
        run(&db, &format!("CALL communities({on}{{store: '{name}', maintain: true, {options}}})"));
    }
    db
}

/// A write of any kind, at a time near `step`. It may match nothing.
fn write(random: &mut StdRng, step: u32) -> String {
    let a = random.random_range(0..NODES);
    let near = a / 10 * 10 + random.random_range(0..10);
    let b = if random.random_bool(0.7) { near } else { random.random_range(0..NODES) };
    let (n, t) = (random.random_range(0..60), 15 + step / 2 + random.random_range(0..8));
    let (node, q, w) = (format!("MATCH (a:P {{id: {a}}})"), n % 6, f64::from(1 + n % 6) / 2.0);
    match random.random_range(0..20) {
        0..6 => format!("{node}, (b:P {{id: {b}}}) CREATE (a)-[:K {{w: {w:?}, t: {t}}}]->(b)"),
        6 => format!("{node} CREATE (a)-[:K {{w: 2.0}}]->(a)"),
        7 => format!(
            "{node}, (q:Q {{id: {q}}}) CREATE (a)-[:L {{s: {t} - 9, e: {t} + {n} / 3}}]->(q)"
        ),
        8 => format!("{node}-[k]->() WITH k ORDER BY id(k) LIMIT 2 DELETE k"),
        9 => "MATCH ()-[k:K]->() WHERE k.t > 0 WITH k ORDER BY k.t DESC, id(k) LIMIT 3 DELETE k"
            .into(),
        10 => format!("{node} DETACH DELETE a"),
        11 | 12 => format!("MERGE (a:P {{id: {a}}}) SET a.age = {n}"),
        13 => format!("{node} SET a.x = CASE WHEN {n} < 10 THEN null ELSE {w:?} END"),
        14 => format!("{node}-[k:K]-() SET k.w = {w:?}"),
        15 => format!("{node}-[k:K]->() SET k.t = {t} - {n} / 2"),
        16 => format!("{node} {} a:Vip", if n < 35 { "SET" } else { "REMOVE" }),
        17 => format!("MATCH (q:Q {{id: {q}}}) SET q.s = {t} - {n} / 2, q.e = {t} + {n} / 4"),
        18 => format!("{node} CREATE (a)-[:OTHER]->(:Vip {{x: {w:?}}})"),
        _ => format!("{node} CREATE (a)-[:K {{w: 1.5, t: {t} + {n}}}]->(a)"),
    }
}

type Memberships = BTreeMap<i64, i64>;

fn memberships(db: &Database, name: &str) -> Memberships {
    let query = format!("MATCH (n) WHERE n.{name} IS NOT NULL RETURN id(n), n.{name}");
    pairs(db, &query).into_iter().collect()
}

fn all_memberships(db: &Database) -> [Memberships; 7] {
    RESULTS.map(|(name, ..)| memberships(db, name))
}

/// Holds every result against its subgraph, as a query lists that from scratch.
fn check(db: &Database, after: &str) {
    for (name, subgraph, options) in RESULTS {
        let (found, place) = (memberships(db, name), format!("`{name}` after {after}"));
        let nodes = pairs::<i64, i64>(db, &format!("USE {subgraph} MATCH (n) RETURN id(n), 0"));
        let nodes: BTreeSet<_> = nodes.into_iter().map(|(node, _)| node).collect();
        assert_eq!(found.keys().copied().collect::<BTreeSet<_>>(), nodes, "{place}");

        let edges: Vec<(i64, i64)> =
            pairs(db, &format!("USE {subgraph} MATCH (a)-->(b) RETURN id(a), id(b)"));
        let listed = format!("CALL show_results() YIELD name, nodes, edges WHERE name = '{name}'");
        let listed = pairs(db, &format!("{listed} RETURN nodes, edges"));
        assert_eq!(listed, [(nodes.len(), edges.len())], "{place}");

        let ids: BTreeSet<i64> = found.values().copied().collect();
        if !options.contains("louvain") {
            assert_eq!(pieces(&found, &edges), ids.len(), "a community is cut in two: {place}");
        }
        assert_eq!(alive(db, name), ids, "{place}");
    }
}

/// The number of connected pieces that the communities are in.
fn pieces(found: &Memberships, edges: &[(i64, i64)]) -> usize {
    let mut piece: BTreeMap<i64, i64> = found.keys().map(|&node| (node, node)).collect();
    for (a, b) in edges.iter().filter(|(a, b)| found[a] == found[b]) {
        let (from, to) = (piece[a], piece[b]);
        piece.values_mut().filter(|it| **it == from).for_each(|it| *it = to);
    }
    piece.values().collect::<BTreeSet<_>>().len()
}

/// The communities that have begun and not ended. None may begin twice.
fn alive(db: &Database, name: &str) -> BTreeSet<i64> {
    let (mut used, mut alive) = (BTreeSet::new(), BTreeSet::new());
    let events =
        format!("CALL community_events('{name}') YIELD kind, community RETURN kind, community");
    for (kind, id) in pairs::<String, i64>(db, &events) {
        let is_right = match &*kind {
            "birth" | "split" => used.insert(id) && alive.insert(id),
            _ => alive.remove(&id),
        };
        assert!(is_right, "{kind} of {id} in `{name}`");
    }
    alive
}

fn check_history(db: &Database) {
    for (name, ..) in RESULTS {
        let last = format!(
            "MATCH (n) CALL community_history('{name}', n) YIELD community \
             WITH n, last(collect([community]))[0] AS last WHERE last IS NOT NULL RETURN id(n), last"
        );
        assert_eq!(pairs(db, &last).into_iter().collect::<Memberships>(), memberships(db, name));
    }
}

/// The working state of each result.
fn state_folders(database: &Path) -> Vec<PathBuf> {
    database.join("state").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { _ = fs::copy(from, to).unwrap() }
    }
}

#[test]
fn results_follow_random_writes_and_neither_restarts_nor_failures_show() {
    for seed in 0..3 {
        let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(seed));
        let mut db = set_up(Database::open(folder.path()).unwrap());
        let undisturbed = set_up(Database::temporary().unwrap());
        for step in 0..120 {
            let count = if step % 4 == 0 { random.random_range(1..8) } else { 1 };
            let mut writes: Vec<_> = (0..count).map(|_| write(&mut random, step)).collect();
            if step % 20 == 8 {
                let name = RESULTS[random.random_range(0..RESULTS.len())].0;
                writes.insert(count / 2, format!("CALL refresh('{name}')"));
            }
            if step % 7 == 0 {
                // The results before `mixed` have followed this by the time it refuses.
                let bad = "CREATE (a:P:Vip {id: 99, x: 0.0 / 0.0}) WITH a MATCH (b:P) WHERE b.id < 20 \
                           CREATE (a)-[:K {w: 3.0, t: 20}]->(b)";
                let error = db.query(bad, params! {}).err().unwrap();
                assert!(error.message().contains("cannot accept this write"), "{error}");
            }
            for db in [&db, &undisturbed] {
                let mut transaction = db.begin().unwrap();
                writes.iter().for_each(|text| _ = transaction.query(text, params! {}).unwrap());
                transaction.commit().unwrap();
            }
            if step % 25 == 24 {
                drop(db);
                db = Database::open(folder.path()).unwrap();
            }
            let after = format!("step {step} of seed {seed}: {writes:?}");
            check(&db, &after);
            assert_eq!(all_memberships(&db), all_memberships(&undisturbed), "{after}");
        }
        check_history(&db);
    }
}

#[test]
fn state_that_is_behind_is_caught_up_to_the_very_same() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(7));
    let [original, crashed] = ["original", "crashed"].map(|name| folder.path().join(name));
    drop(set_up(Database::open(&original).unwrap()));
    // A rebuild empties the folder.
    let marks: Vec<_> = state_folders(&original).iter().map(|it| it.join("mark")).collect();
    marks.iter().for_each(|mark| fs::write(mark, "").unwrap());
    let db = Database::open(&original).unwrap();
    (0..30).for_each(|step| run(&db, &write(&mut random, step)));
    copy_folder(&original, &crashed);

    let recovered = Database::open(&crashed).unwrap();
    for step in 30..45 {
        let text = write(&mut random, step);
        [&db, &recovered].into_iter().for_each(|db| run(db, &text));
        assert_eq!(all_memberships(&db), all_memberships(&recovered), "{text}");
    }
    drop((db, recovered));
    let kept =
        |database| state_folders(database).iter().filter(|it| it.join("mark").exists()).count();
    assert_eq!(kept(&crashed), kept(&original));
    assert!(kept(&original) >= 4);
}

#[test]
fn damaged_state_is_rebuilt() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(8));
    drop(set_up(Database::open(folder.path()).unwrap()));
    for round in 0..8_u32 {
        let before = all_memberships(&Database::open_read_only(folder.path()).unwrap());
        for state in state_folders(folder.path()) {
            let Ok(mut bytes) = fs::read(state.join("db")) else { continue };
            let at = random.random_range(0..=bytes.iter().rposition(|&it| it != 0).unwrap_or(0));
            match round % 4 {
                0 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 0x10),
                1 => bytes.truncate(at),
                2 => bytes.iter_mut().skip(at).for_each(|byte| *byte = random.random()),
                _ => fs::write(state.join("conf"), "nonsense").unwrap(),
            }
            fs::write(state.join("db"), bytes).unwrap();
        }
        if round == 5 {
            fs::remove_dir_all(folder.path().join("state")).unwrap();
            fs::write(folder.path().join("state"), "not a folder").unwrap();
        }
        let db = Database::open(folder.path()).unwrap();
        assert_eq!(all_memberships(&db), before);
        (0..10).for_each(|step| run(&db, &write(&mut random, round * 10 + step)));
        check(&db, &format!("damage {round}"));
        drop(db);
        if round == 5 {
            fs::remove_file(folder.path().join("state")).unwrap();
            fs::create_dir(folder.path().join("state")).unwrap();
        }
    }
}

#[test]
fn a_killed_writer_leaves_results_that_agree_with_the_graph() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(9));
    let (database, script) = (folder.path().join("db"), folder.path().join("writes.cypher"));
    drop(set_up(Database::open(&database).unwrap()));
    for round in 0..8_u32 {
        // A refresh starts a write-back of the whole state, for the kill to fall into.
        let statement = |step: u32| match step % 5 {
            3 if round % 2 == 0 => "CALL refresh('whole') YIELD name RETURN name;".into(),
            _ => format!("{} RETURN count(*);", write(&mut random, round * 10 + step)),
        };
        fs::write(&script, (0..200).map(statement).collect::<String>()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_ballroom"));
        command.arg(&database).args(["--format", "jsonl", "-f"]).arg(&script);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.nth(3 + round as usize * 2).is_some());
        child.kill().unwrap();
        child.wait().unwrap();
        check(&Database::open_read_only(&database).unwrap(), &format!("kill {round}"));
    }
    let db = Database::open(&database).unwrap();
    (0..10).for_each(|step| run(&db, &write(&mut random, 80 + step)));
    check(&db, "the last kill");
    check_history(&db);
    drop(db);
    assert_eq!(state_folders(&database).len(), RESULTS.len());
}

#[test]
fn a_refresh_catches_up_with_the_writers_that_overtook_it() {
    /// Commits some writes the first time that Leiden reports progress.
    struct Overtaker(std::sync::Mutex<Option<(Database, Vec<String>)>>);

    impl ballroom::Observer for Overtaker {
        fn progress(&self, _: ballroom::Progress) {
            if let Some((db, writes)) = self.0.lock().unwrap().take() {
                let writer = move || writes.iter().for_each(|text| run(&db, text));
                std::thread::spawn(writer).join().unwrap();
            }
        }
    }

    let (db, mut random) = (set_up(Database::temporary().unwrap()), StdRng::seed_from_u64(10));
    let leiden = RESULTS.into_iter().filter(|(.., options)| !options.contains("louvain"));
    for (round, (name, ..)) in (0..12).zip(leiden.cycle()) {
        let writes = (0..20).map(|step| write(&mut random, round * 10 + step)).collect();
        let overtaker = std::sync::Arc::new(Overtaker(Some((db.clone(), writes)).into()));
        let mut session = db.session();
        session.set_observer(overtaker.clone());
        session.query(&format!("CALL refresh('{name}')"), &params! {}).unwrap();
        assert!(overtaker.0.lock().unwrap().is_none());
        check(&db, name);
    }
    check_history(&db);
}

#[test]
fn a_large_load_starts_again_and_keeps_the_ids() {
    let folder = TempDir::new().unwrap();
    let db = Database::open(folder.path().join("db")).unwrap();
    let cliques = |groups: std::ops::Range<u32>| {
        let ends =
            groups.flat_map(|it| (0..100).map(move |n| (it * 10 + n / 10, it * 10 + n % 10)));
        let lines: String =
            ends.filter(|(a, b)| a < b).map(|(a, b)| format!("{a},{b}\n")).collect();
        let file = folder.path().join("edges.csv");
        fs::write(&file, format!("source,target\n{lines}")).unwrap();
        let copy = "COPY K FROM $file (from = 'P', to = 'P', missing = 'create')";
        db.query(copy, params! { "file" => file.to_str().unwrap() }).unwrap();
    };
    cliques(0..5);
    run(&db, "CALL communities({store: 'c', maintain: true})");
    let before = memberships(&db, "c");
    cliques(5..2500);
    run(&db, "MATCH (a:P {id: 24999}) CREATE (a)-[:K]->(:P {id: 25000})");
    let now = memberships(&db, "c");
    assert!(before.iter().all(|(node, id)| now[node] == *id));
    let groups = "MATCH (n:P) WITH n.c AS c, count(*) AS size RETURN size, count(*) ORDER BY size";
    assert_eq!(pairs(&db, groups), [(10, 2499), (11, 1)]);
    assert_eq!(alive(&db, "c").len(), 2500);
}

#[test]
fn old_communities_are_forgotten_with_the_history() {
    let db = Database::temporary().unwrap();
    run(
        &db,
        "CREATE (:P)-[:K]->(:P); CALL communities({store: 'c', maintain: true, keep_history: 5})",
    );
    let first = alive(&db, "c");
    for _ in 0..520 {
        run(
            &db,
            "OPTIONAL MATCH (q:Q) DELETE q WITH count(*) AS n UNWIND range(1, 10) AS i CREATE (:Q)",
        );
    }
    let ids = BTreeSet::from_iter(memberships(&db, "c").into_values());
    assert!(alive(&db, "c") == ids && first.is_subset(&ids));
    let events = "CALL community_events('c') YIELD community RETURN count(*), max(community)";
    let (count, last) = pairs::<i64, i64>(&db, events)[0];
    assert!((2_000..5_000).contains(&count) && last == 5_200, "{count} events up to {last}");
}

#[cfg(unix)]
#[test]
fn commits_go_on_when_the_state_finds_no_room() {
    let folder = TempDir::new().unwrap();
    let db = Database::open(folder.path()).unwrap();
    run(&db, "CREATE NODE TABLE P (id INT64 PRIMARY KEY)");
    run(&db, "UNWIND range(0, 19999) AS i CREATE (:P {id: 2 * i})-[:K]->(:P {id: 2 * i + 1})");
    drop(db);
    let link = |id| format!("MATCH (a:P {{id: {id}}}) CREATE (a)-[:K]->(:P {{id: -{id}}})");
    let call = "CALL communities({store: 'c', maintain: true, keep_history: false})";
    // The state takes some megabytes, and no other file more than one.
    let limited = r#"trap '' XFSZ; ulimit -f 4096; exec "$0" "$1" -c "$2""#;
    for text in [format!("{call}; {}", link(1)), [3, 5].map(link).join(";")] {
        let mut command = Command::new("sh");
        command.args(["-c", limited, env!("CARGO_BIN_EXE_ballroom")]).arg(folder.path()).arg(text);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(ballroom_storage::WorkingState::open(&state_folders(folder.path())[0]).is_none());
    }
    let db = Database::open(folder.path()).unwrap();
    run(&db, &link(7));
    let joined = "MATCH (a)-->(b) WHERE b.id < 0 RETURN a.c = b.c, count(*)";
    assert_eq!(pairs(&db, joined), [(true, 4)]);
}

#[test]
fn a_ring_has_the_same_communities_on_one_thread_and_on_eight() {
    let script = "UNWIND range(0, 11) AS i CREATE (:N {i: i});
        CALL communities({store: 'kept', maintain: true}) YIELD name RETURN name;
        MATCH (a), (b) WHERE b.i = (a.i + 1) % 12 CREATE (a)-[:R]->(b);
        CALL communities() YIELD node, community RETURN community, node.kept ORDER BY node.i";
    let folder = TempDir::new().unwrap();
    let [one, eight] = ["1", "8"].map(|threads| {
        shell(folder.path(), &["--threads", threads, "--format", "jsonl", "-c", script], "").rows()
    });
    assert_eq!((one.len(), &one), (13, &eight));
}
