//! A runaway statement fails, changes nothing, and leaves the database working.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use ballroom::{Database, ErrorKind, Limits, Session, params};
use tempfile::TempDir;

use crate::support::shell;

const CLIQUE: &str = "UNWIND range(1, 40) AS i CREATE (:N {i: i})
                      WITH count(*) AS n MATCH (a:N), (b:N) WHERE a.i < b.i CREATE (a)-[:K]->(b)";

/// None of them ends, and none needs much memory.
const ENDLESS: [&str; 7] = [
    "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN count(a * b)",
    "MATCH (a), (b), (c), (d), (e), (f), (g), (h) RETURN count(*)",
    "MATCH (a)-[*]-(b) RETURN count(*)",
    "MATCH (a)--()--()--()--()--()--()--()--()--(a) RETURN count(*)",
    "MATCH (a) WHERE COUNT { (a)-[*]-() } = 0 RETURN a",
    "WITH range(1, 200000) AS l RETURN size([x IN l WHERE -x IN l + [0.5]])",
    "CREATE (:Lost) WITH 1 AS x MATCH (a:N)-[*]-(b) RETURN count(*)",
];

fn clique() -> Database {
    let db = Database::temporary().unwrap();
    db.query(CLIQUE, params! {}).unwrap();
    db
}

fn assert_unharmed(session: &mut Session) {
    session.set_limits(Limits::default());
    let mut rows = session.query("MATCH (n) RETURN count(*)", &params! {}).unwrap();
    assert_eq!(rows.next().unwrap().get::<i64>(0).unwrap(), 40);
    session.query("CREATE (n:Kept) DELETE n", &params! {}).unwrap();
}

#[test]
fn a_timeout_stops_queries_and_procedures() {
    let mut db = clique();
    db.set_limits(Limits { timeout: Some(Duration::from_millis(30)), ..Limits::default() });
    for text in ENDLESS.into_iter().chain(["CALL embed({method: 'node2vec', epochs: 1000})"]) {
        let error = db.query(text, params! {}).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{text}: {error}");
        assert_eq!(error.message(), "the statement ran past its timeout of 30ms");
        assert_unharmed(&mut db.session());
    }
}

#[test]
fn another_thread_cancels_a_statement_and_its_transaction_stays_open() {
    let mut session = clique().session();
    session.query("BEGIN", &params! {}).unwrap();
    for text in ENDLESS {
        let (handle, has_ended) = (session.cancel_handle(), AtomicBool::new(false));
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                while !has_ended.load(Ordering::Relaxed) {
                    thread::sleep(Duration::from_millis(20));
                    handle.cancel();
                }
            });
            let outcome = session.query(text, &params! {});
            has_ended.store(true, Ordering::Relaxed);
            outcome
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled, "{text}");
        assert_unharmed(&mut session);
    }
    session.query("COMMIT", &params! {}).unwrap();
}

/// Each runs in a process of its own, since the limit is on the growth of the process.
#[cfg(target_os = "linux")]
#[test]
fn the_memory_limit_stops_whatever_grows() {
    let folder = TempDir::new().unwrap();
    let run =
        |text| shell(folder.path(), &["db", "--memory-limit", "24MB", "--format", "csv"], text);
    run(CLIQUE).ok();
    let product = "MATCH (a), (b), (c), (d), (e), (f), (g)";
    let texts = [
        format!("{product} RETURN a, g"),
        format!("{product} RETURN a.i ORDER BY g.i"),
        format!("{product} RETURN collect(g.i)"),
        format!("{product} RETURN DISTINCT a, b, c, d, e, f, g"),
        format!("{product} CREATE (:Lost)"),
        "MATCH p = (a)-[*]-(b) RETURN p".into(),
        "UNWIND range(1, 2000) AS i RETURN range(i, 200000)".into(),
        "UNWIND range(1, 2000) AS i UNWIND range(1, 500) AS j CREATE (:Lost {a: i, b: j})".into(),
    ];
    for text in &texts {
        let failed = run(text);
        assert_eq!(failed.status, Some(1), "{text}");
        assert!(failed.err.contains("needs more than its 24 MiB"), "{text}: {}", failed.err);
    }
    assert_eq!(run("MATCH (n) RETURN count(*) AS n").ok(), "n\n40\n");
    let early = format!("{product} RETURN 1 AS n LIMIT 1");
    assert_eq!(run(&early).ok(), "n\n1\n");
}

#[test]
fn the_shell_takes_a_timeout_and_refuses_a_meaningless_limit() {
    let folder = TempDir::new().unwrap();
    let late = shell(folder.path(), &["--timeout", "0.05s"], ENDLESS[0]);
    assert_eq!(late.status, Some(1));
    assert!(late.err.contains("timeout of 50ms"), "{}", late.err);
    for arguments in [["--timeout", "0"], ["--timeout", "soon"], ["--memory-limit", "512"]] {
        assert_eq!(shell(folder.path(), &arguments, "").status, Some(2), "{arguments:?}");
    }
}
