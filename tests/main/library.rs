//! The library's calls besides `query`: prepared statements, streams, bulk loads and direct reads.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use ballroom::arrow_array::cast::AsArray;
use ballroom::arrow_array::types::Int64Type;
use ballroom::{
    Appender, Database, ErrorKind, Limits, NearestOptions, Observer, Progress, Rows, Value, params,
};
use tempfile::TempDir;

#[path = "../../examples/recommender.rs"]
mod recommender;

const ENDLESS: &str = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b";

fn run(db: &Database, text: &str) -> Rows {
    db.query(text, params! {}).unwrap()
}

fn values(rows: Rows) -> Vec<Vec<Value>> {
    rows.map(|row| row.values().to_vec()).collect()
}

fn number(mut rows: Rows) -> i64 {
    rows.next().unwrap().get(0).unwrap()
}

/// The edges of a clique of five people, from `first` on.
fn clique(first: i64) -> Appender {
    let options = params! { "from" => "P", "to" => "P", "missing" => "create" };
    let mut edges = Appender::new("K", ["source", "target"]).with_options(options);
    for a in first..first + 5 {
        (first..a).for_each(|b| edges.push([a, b]).unwrap());
    }
    edges
}

#[test]
fn the_recommender_runs() {
    recommender::main().unwrap();
}

#[test]
fn a_prepared_statement_follows_the_tables() {
    let (db, other) = (Database::temporary().unwrap(), Database::temporary().unwrap());
    assert_eq!(db.prepare("RETRUN 1").err().unwrap().kind(), ErrorKind::Syntax);
    let count = db.prepare("MATCH (p:P) WHERE p.id >= $least RETURN count(*)").unwrap();
    assert_eq!(number(db.execute(&count, params! { "least" => 0 }).unwrap()), 0);
    let mut tx = db.begin().unwrap();
    tx.append(&mut clique(0)).unwrap();
    assert_eq!(number(tx.execute(&count, params! { "least" => 2 }).unwrap()), 3);
    tx.rollback();
    assert_eq!(number(db.execute(&count, params! { "least" => 2 }).unwrap()), 0);
    other.append(&mut clique(0)).unwrap();
    assert_eq!(number(other.execute(&count, params! { "least" => 1 }).unwrap()), 4);
}

#[test]
fn a_stream_gives_the_rows_of_its_snapshot() {
    let db = Database::temporary().unwrap();
    run(&db, "UNWIND range(1, 20000) AS i CREATE (:N {i: i})");
    let text = "MATCH (n:N) WHERE n.i % 3 <> 0 RETURN n.i, n";
    let (expected, mut stream) = (values(run(&db, text)), db.stream(text, params! {}).unwrap());
    let mut found = vec![stream.next().unwrap().unwrap().values().to_vec()];
    run(&db, "MATCH (n:N) DELETE n");
    found.extend(values(stream.next_batch(5000).unwrap().unwrap()));
    found.extend(stream.map(|row| row.unwrap().values().to_vec()));
    assert_eq!(found, expected);
}

#[test]
fn a_stream_holds_few_rows_and_stops_when_dropped() {
    let folder = TempDir::new().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let mut stream =
        db.stream("UNWIND range(1, 9000) AS a RETURN 1 / (9000 - a)", params! {}).unwrap();
    assert!(stream.next_batch(usize::MAX).unwrap().unwrap().len() > 5000);
    assert_eq!(stream.next().unwrap().unwrap_err().kind(), ErrorKind::Arithmetic);
    assert!(stream.next().is_none());
    // Its rows begin after the first batch of `a`, where a query would gather billions in a wave.
    let late = "UNWIND range(1, 100000) AS a WITH a WHERE a >= 3000 UNWIND range(1, 1000000) AS b
        CALL { WITH a RETURN a AS c } RETURN c";
    let mut rows = db.stream(late, params! {}).unwrap();
    assert_eq!(rows.next().unwrap().unwrap().values(), [Value::Int(3000)]);
    let staged = "UNWIND range(1, 5000) AS a WITH a ORDER BY -a SKIP 1
        CALL { WITH a UNWIND [a, -a] AS b RETURN max(b) + count(*) AS c } UNWIND [1, 2] AS d RETURN c, d";
    let found = db.stream(staged, params! {}).unwrap().map(|row| row.unwrap().values().to_vec());
    assert!(found.eq(values(run(&db, staged))));
    let silent = db.stream(&format!("{ENDLESS} RETURN sum(a % b)"), params! {}).unwrap();
    assert_eq!(db.stream("CREATE ()", params! {}).err().unwrap().kind(), ErrorKind::Semantic);
    drop((db, stream, rows, silent));
    Database::open(folder.path()).unwrap();
}

#[test]
fn an_appender_keeps_every_type_and_names_a_bad_row() {
    let db = Database::temporary().unwrap();
    let text = "UNWIND range(1, 5000) AS id RETURN id, id / 2.0 AS half, toString(id) AS text,
        date('2020-01-31') AS day, datetime('2020-01-31T10:00:00.5Z') AS time,
        duration({months: id}) AS span, [id, null] AS list, localtime('10:00') AS clock,
        CASE id % 3 WHEN 0 THEN 'x' WHEN 1 THEN id END AS mixed, $vector AS vector";
    let rows = db.query(text, params! { "vector" => vec![0.5f32, 2.0] }).unwrap();
    let mut appender = Appender::new("T", rows.columns().to_vec());
    values(rows.clone()).into_iter().for_each(|row| appender.push(row).unwrap());
    assert_eq!(appender.push([1]).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(db.append(&mut appender).unwrap().counts().nodes_created, 5000);
    assert!(appender.is_empty());
    let columns: Vec<_> = rows.columns().iter().map(|name| format!("t.{name}")).collect();
    let read = run(&db, &format!("MATCH (t:T) RETURN {} ORDER BY t.id", columns.join(", ")));
    assert_eq!(values(read), values(rows));

    let mut repeated = Appender::new("T", ["id"]);
    [5001, 7].into_iter().for_each(|id| repeated.push([id]).unwrap());
    let error = db.append(&mut repeated).unwrap_err();
    assert!(error.message().starts_with("the data, row 2:") && error.span().is_none(), "{error}");
    assert_eq!((repeated.len(), db.get::<i64>("T", 5001, "id").unwrap()), (2, None));
}

#[test]
fn arrow_has_the_unread_rows() {
    let db = Database::temporary().unwrap();
    let mut rows = run(&db, "UNWIND range(0, 199999) AS n RETURN n");
    rows.next();
    let batches = rows.to_arrow().unwrap();
    let numbers = batches.iter().flat_map(|it| it.column(0).as_primitive::<Int64Type>().values());
    assert!(numbers.copied().eq(1..200_000));
    let none = run(&db, "UNWIND [] AS n RETURN n").to_arrow().unwrap();
    assert_eq!((none.len(), none[0].num_rows(), none[0].num_columns()), (1, 0, 1));
}

#[test]
fn direct_writes_are_durable_and_maintained() {
    let (folder, crashed) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let db = Database::open(folder.path()).unwrap();
    db.append(&mut clique(0)).unwrap();
    run(&db, "CALL communities({store: 'c', maintain: true})");
    db.append(&mut clique(5)).unwrap();
    let mut tx = db.begin().unwrap();
    tx.append(&mut clique(10)).unwrap();
    tx.commit().unwrap();
    run(&db, "MATCH (p:P {id: 7}) DETACH DELETE p");
    db.begin().unwrap().append(&mut clique(15)).unwrap();

    // The files of a database that is never closed.
    for file in fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
        if file.is_file() {
            fs::copy(&file, crashed.path().join(file.file_name().unwrap())).unwrap();
        }
    }
    let found = Database::open(crashed.path()).unwrap().communities("P", "c").unwrap();
    assert_eq!(found, db.communities("P", "c").unwrap());
    assert_eq!(found.keys.len(), 14);
    let members = || found.keys.iter().map(|key| key.as_time().unwrap()).zip(&found.ids);
    assert!(members().all(|(a, x)| members().all(|(b, y)| (a / 5 == b / 5) == (x == y))));
}

#[test]
fn direct_reads_agree_with_queries() {
    let db = Database::temporary().unwrap();
    run(&db, "CREATE NODE TABLE V (id STRING PRIMARY KEY, v FLOAT[2], n INT64)");
    assert_eq!(db.vectors("V", "v").unwrap().dim, 2);
    run(
        &db,
        "CREATE (:V {id: 'a', v: [1, 2], n: 1}), (:V {id: 'b'}), (:V:Odd {id: 'c', v: [3, 4]})",
    );
    let open = number(run(&db, "CREATE (o:Odd {v: [5, 6.5]}) RETURN id(o)"));
    let found = db.vectors("V", "v").unwrap();
    assert_eq!((found.keys, found.values), (vec!["a".into(), "c".into()], vec![1., 2., 3., 4.]));
    let found = db.vectors("Odd", "v").unwrap();
    assert_eq!((found.keys, found.values), (vec![open.into(), "c".into()], vec![5., 6.5, 3., 4.]));
    let near = db.nearest("v", &[1., 2., 5., 6.5], 2, &NearestOptions::default()).unwrap();
    assert_eq!(near.keys(0).unwrap(), ["a".into(), "c".into(), open.into()]);
    assert_eq!(near.keys(1).unwrap(), [open.into(), "c".into(), "a".into()]);
    assert_eq!(db.get::<Option<i64>>("V", "b", "n").unwrap(), Some(None));

    assert_eq!(db.vectors("V", "n").unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(db.vectors("V", "w").unwrap_err().kind(), ErrorKind::Name);
    assert_eq!(db.vectors("Od", "v").unwrap_err().hint(), Some("did you mean `Odd`?"));
    assert_eq!(db.get::<i64>("V", 7, "n").unwrap_err().kind(), ErrorKind::Type);
}

#[test]
fn a_database_reports_progress_and_can_be_cancelled() {
    struct Counter(AtomicUsize);
    impl Observer for Counter {
        fn progress(&self, _: Progress) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    let (mut db, counter) = (Database::temporary().unwrap(), Arc::new(Counter(0.into())));
    db.set_observer(counter.clone());
    db.append(&mut clique(0)).unwrap();
    assert!(counter.0.load(Relaxed) > 0);

    let endless = || db.query(&format!("{ENDLESS} RETURN sum(a % b)"), params! {}).unwrap_err();
    thread::scope(|scope| {
        let threads = [scope.spawn(endless), scope.spawn(endless)];
        while !threads.iter().all(|thread| thread.is_finished()) {
            db.cancel_handle().cancel();
            thread::sleep(std::time::Duration::from_millis(5));
        }
        assert_eq!(threads.map(|thread| thread.join().unwrap().kind()), [ErrorKind::Cancelled; 2]);
    });
    assert_eq!(number(run(&db, "RETURN 1")), 1);
}

#[test]
fn threads_that_read_write_and_train_agree() {
    let folder = TempDir::new().unwrap();
    let mut db = Database::open(folder.path()).unwrap();
    // A deadlock ends as a failure.
    db.set_limits(Limits { timeout: Some(std::time::Duration::from_secs(300)), memory: None });
    db.append(&mut clique(0)).unwrap();
    run(&db, "CALL communities({store: 'c', maintain: true})");
    let (db, is_done) = (&db, &AtomicBool::new(false));

    let write = |first: i64| {
        for round in 0..15 {
            let mut tx = db.begin().unwrap();
            tx.append(&mut clique(first + 5 * round)).unwrap();
            if round % 3 != 0 {
                tx.commit().unwrap();
            }
        }
        run(db, "CHECKPOINT");
    };
    let read = || loop {
        let mut tx = db.begin_read_only().unwrap();
        let people = number(tx.query("MATCH (p:P) RETURN count(*)", params! {}).unwrap()) as usize;
        let edges = tx.stream("MATCH (a)-[:K]->(b) RETURN a.c = b.c", params! {}).unwrap();
        let inside = edges.filter(|row| row.as_ref().unwrap().get(0).unwrap()).count();
        let mut ids = tx.communities("P", "c").unwrap().ids;
        ids.sort_unstable();
        ids.dedup();
        assert_eq!((inside, 5 * ids.len()), (2 * people, people));
        if is_done.load(Relaxed) {
            break;
        }
    };
    let train = || loop {
        let call = "CALL embed({method: 'node2vec', dim: 8, epochs: 1, store: 'z'}) YIELD nodes";
        let nodes = number(run(db, &format!("{call} RETURN nodes")));
        assert_eq!((nodes % 5, db.vectors("P", "z").unwrap().keys.len()), (0, nodes as usize));
        if is_done.load(Relaxed) {
            break;
        }
    };
    thread::scope(|scope| {
        let writers = [1000, 2000].map(|first| scope.spawn(move || write(first)));
        let _others = (scope.spawn(read), scope.spawn(read), scope.spawn(train));
        let outcomes = writers.map(|writer| writer.join());
        is_done.store(true, Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    assert_eq!(db.communities("P", "c").unwrap().keys.len(), 5 + 2 * 10 * 5);
    run(db, "CALL check()");
}
