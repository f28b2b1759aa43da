//! Transactions and threads, through the library.

use std::thread;
use std::time::Duration;

use ballroom::{Database, ErrorKind, Result, Rows, params};
use tempfile::TempDir;

const COUNT: &str = "MATCH (n) RETURN count(n)";

fn number(rows: Result<Rows>) -> i64 {
    rows.unwrap().next().unwrap().get(0).unwrap()
}

#[test]
fn a_transaction_reads_its_writes_and_others_read_snapshots() {
    let db = Database::temporary().unwrap();
    let mut reader = db.session();
    reader.query("BEGIN READ ONLY", &params! {}).unwrap();
    let mut transaction = db.begin().unwrap();
    transaction.query("CREATE (), ()", params! {}).unwrap();
    assert!(transaction.query("UNWIND [1, 0] AS i CREATE ({x: 1 / i})", params! {}).is_err());
    assert_eq!(number(transaction.query(COUNT, params! {})), 2);
    assert_eq!(number(db.query(COUNT, params! {})), 0);
    transaction.commit().unwrap();
    assert_eq!(number(reader.query(COUNT, &params! {})), 0);

    db.begin().unwrap().query("MATCH (n) DELETE n", params! {}).unwrap();
    assert_eq!(number(db.query(COUNT, params! {})), 2);
}

#[test]
fn threads_take_turns_and_lose_no_update() {
    let folder = TempDir::new().unwrap();
    let db = Database::open(&folder).unwrap();
    let add = "MERGE (c:Counter) SET c.n = coalesce(c.n, 0) + 1";
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..50).for_each(|_| drop(db.query(add, params! {}).unwrap())));
        }
    });
    drop(db);
    let db = Database::open(&folder).unwrap();
    assert_eq!(number(db.query("MATCH (c:Counter) RETURN c.n", params! {})), 200);
}

#[test]
fn a_thread_cannot_wait_for_its_own_transaction() {
    let db = Database::temporary().unwrap();
    let mut transaction = db.begin().unwrap();
    let error = db.query("CREATE ()", params! {}).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Transaction);
    assert!(error.message().contains("this thread has a transaction open"));

    // Once another thread has it, this one waits as long as that takes.
    let other = thread::spawn(move || {
        transaction.query("CREATE ()", params! {}).unwrap();
        thread::sleep(Duration::from_millis(1500));
        transaction.commit().unwrap();
    });
    db.query("CREATE ()", params! {}).unwrap();
    other.join().unwrap();
    assert_eq!(number(db.query(COUNT, params! {})), 2);
}

#[test]
fn waiting_for_the_writer_can_be_cancelled() {
    let db = Database::temporary().unwrap();
    let transaction = db.begin().unwrap();
    for text in ["CREATE ()", "BEGIN", "CHECKPOINT"] {
        let mut session = db.session();
        let handle = session.cancel_handle();
        let waiting = thread::spawn(move || session.query(text, &params! {}).err().unwrap().kind());
        while !waiting.is_finished() {
            handle.cancel();
            thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(waiting.join().unwrap(), ErrorKind::Cancelled);
    }
    drop(transaction);
    assert_eq!(number(db.query("CREATE (n) RETURN count(n)", params! {})), 1);
}

#[test]
fn a_backup_holds_whole_commits_while_writes_go_on() {
    let folder = TempDir::new().unwrap();
    let db = Database::open(folder.path().join("db")).unwrap();
    let copy = |name: &str| params! { "to" => folder.path().join(name).to_str().unwrap() };
    let count_in = |name: &str| {
        let backup = Database::open(folder.path().join(name)).unwrap();
        backup.query("CALL check()", params! {}).unwrap();
        number(backup.query(COUNT, params! {}))
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            for text in ["CREATE ()-[:R]->()", "CREATE (), ()", "CHECKPOINT"].repeat(40) {
                db.query(text, params! {}).unwrap();
            }
        });
        for name in ["a", "b", "c", "d", "e"] {
            let before = number(db.query(COUNT, params! {}));
            db.query("BACKUP TO $to", copy(name)).unwrap();
            let found = count_in(name);
            assert!(found >= before && found % 2 == 0);
        }
    });
    let mut transaction = db.begin().unwrap();
    transaction.query("CREATE ()", params! {}).unwrap();
    transaction.query("BACKUP TO $to", copy("inside")).unwrap();
    assert_eq!(count_in("inside"), 160);
    assert!(transaction.query("BACKUP TO $to", copy("inside")).is_err());
}

#[test]
fn a_large_transaction_reads_undoes_and_maintains_as_a_small_one_does() {
    let folder = TempDir::new().unwrap();
    let db = Database::open(&folder).unwrap();
    for text in [
        "CREATE NODE TABLE P (id INT64 PRIMARY KEY)",
        "CREATE REL TABLE K (FROM P TO P, at INT64) VALID AT at",
        "UNWIND range(0, 999) AS i CREATE (:P {id: i})",
        "CALL communities({store: 'c', maintain: true})",
    ] {
        db.query(text, params! {}).unwrap();
    }
    let link = "UNWIND range(0, 39999) AS i MATCH (a:P {id: i % 1000}), (b:P {id: i % 10})
        CREATE (a)-[:K {at: i + 0 / (i - $bad)}]->(b)";
    let early = "MATCH ()-[e:K]->() DURING 0 TO 35000 RETURN count(e)";
    let mut transaction = db.begin().unwrap();
    transaction.query(link, params! { "bad" => -1 }).unwrap();
    assert!(transaction.query(link, params! { "bad" => 39_999 }).is_err());
    assert_eq!(number(transaction.query(early, params! {})), 35_000);
    let unlink = "MATCH ()-[e:K]->() WHERE e.at < 30000 DELETE e RETURN e";
    let mut deleted = transaction.query(unlink, params! {}).unwrap();
    let edge = deleted.next().unwrap().get(0).unwrap();
    assert_eq!(&*deleted.graph().edge(edge).unwrap().kind, "K");
    transaction.commit().unwrap();
    drop((deleted, db));

    let db = Database::open(&folder).unwrap();
    db.query("CALL check()", params! {}).unwrap();
    assert_eq!(number(db.query(early, params! {})), 5000);
    assert_eq!(number(db.query("MATCH (p:P) RETURN count(DISTINCT p.c)", params! {})), 10);
}
