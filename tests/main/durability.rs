//! Real processes on real files: killed, crowded, short of space and short of permission.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::Duration;

use ballroom::{Database, params};
use tempfile::TempDir;

use crate::support::shell;

const SHELL: &str = env!("CARGO_BIN_EXE_ballroom");
const TABLES: &str = "CREATE NODE TABLE N (id INT64 PRIMARY KEY, text STRING);
    CREATE REL TABLE R (FROM N TO N, at INT64) VALID AT at";

/// A shell that is writing `db`, and is killed when dropped.
struct Writer(Child, BufReader<ChildStdout>);

impl Writer {
    fn start(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(SHELL);
        command.current_dir(folder).args(["db", "--format", "jsonl"]).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let out = BufReader::new(child.stdout.take().unwrap());
        Self(child, out)
    }

    /// The next number that it has printed whole.
    fn acknowledged(&mut self) -> Option<i64> {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str::<serde_json::Value>(&line).ok()?["n"].as_i64()
    }

    fn run(&mut self, statement: &str) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{statement}; RETURN 0 AS n;").unwrap();
        assert_eq!(self.acknowledged(), Some(0));
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn number(db: &Database, text: &str) -> i64 {
    db.query(text, params! {}).unwrap().next().unwrap().get(0).unwrap()
}

fn with_tables() -> TempDir {
    let folder = TempDir::new().unwrap();
    shell(folder.path(), &["db"], TABLES).ok();
    folder
}

/// Writes `steps.cypher`. Step n commits two nodes and an edge, in one of three ways, and prints n.
fn write_steps(folder: &Path, steps: std::ops::Range<i64>) {
    let step = |n: i64| {
        let (a, b) = (2 * n, 2 * n + 1);
        let pair = format!("CREATE (:N {{id: {a}}})-[:R {{at: {n}}}]->(:N {{id: {b}}})");
        let write = match n % 4 {
            0 => {
                fs::write(folder.join(format!("{n}.csv")), format!("id\n{a}\n{b}\n")).unwrap();
                format!(
                    "BEGIN; COPY N FROM '{n}.csv'; MATCH (a:N {{id: {a}}}), (b:N {{id: {b}}})
                    CREATE (a)-[:R {{at: {n}}}]->(b); COMMIT"
                )
            }
            3 => format!("{pair}; CHECKPOINT"),
            _ => pair,
        };
        format!("{write}; RETURN {n} AS n;\n")
    };
    fs::write(folder.join("steps.cypher"), steps.map(step).collect::<String>()).unwrap();
}

/// The number of steps in a database, each of which must be whole, with none left out.
fn steps_in(db: &Database) -> i64 {
    let text = "MATCH (n:N) WITH count(n) AS nodes, coalesce(max(n.id), -1) AS last
        OPTIONAL MATCH ()-[r:R]->() RETURN nodes, last, count(r)";
    let row = db.query(text, params! {}).unwrap().next().unwrap();
    let [nodes, last, edges] = [0, 1, 2].map(|column| row.get::<i64>(column).unwrap());
    assert_eq!((nodes, last), (2 * edges, 2 * edges - 1));
    edges
}

#[test]
fn killing_the_writer_loses_no_acknowledged_commit_and_splits_none() {
    let (folder, mut steps) = (with_tables(), 0);
    for round in 0..40 {
        write_steps(folder.path(), steps..steps + 60);
        let mut writer = Writer::start(folder.path(), &["-f", "steps.cypher"]);
        let mut last = (0..round % 6).filter_map(|_| writer.acknowledged()).last();
        thread::sleep(Duration::from_micros(round * 173));
        writer.0.kill().unwrap();
        last = std::iter::from_fn(|| writer.acknowledged()).last().or(last);
        drop(writer);

        // Mostly a reader looks, so that the next writer starts from the crash itself.
        let path = folder.path().join("db");
        let db = if round % 5 == 0 { Database::open(path) } else { Database::open_read_only(path) };
        let (db, acknowledged) = (db.unwrap(), last.map_or(steps, |last| last + 1));
        steps = steps_in(&db);
        assert!((acknowledged..=acknowledged + 1).contains(&steps), "{steps} of {acknowledged}");
        db.query("CALL check()", params! {}).unwrap();
    }
    assert!(steps >= 80);
}

#[test]
fn a_large_property_and_a_torn_log_survive_two_crashes() {
    let folder = with_tables();
    let large = "x".repeat(1 << 20);
    let mut writer = Writer::start(folder.path(), &[]);
    writer.run(&format!("CREATE (:N {{id: 1, text: '{large}'}})"));
    writer.run("CREATE (:N {id: 20, text: 'this commit is cut short'})");
    drop(writer);
    let log = folder.path().join("db/log");
    let bytes = fs::read(&log).unwrap();
    fs::write(&log, &bytes[..bytes.iter().rposition(|&byte| byte != 0).unwrap() - 5]).unwrap();

    Writer::start(folder.path(), &[]).run("CREATE (:N {id: 300})");
    let db = Database::open(folder.path().join("db")).unwrap();
    assert_eq!(number(&db, "MATCH (n:N) RETURN sum(n.id)"), 301);
    assert_eq!(number(&db, "MATCH (n:N {id: 1}) RETURN size(n.text)"), 1 << 20);
}

#[test]
fn a_second_process_reads_and_cannot_write() {
    let folder = with_tables();
    let mut writer = Writer::start(folder.path(), &[]);
    writer.run("CREATE (:N {id: 1}); BEGIN; CREATE (:N {id: 2})");
    let second = shell(folder.path(), &["db"], "CREATE (:N {id: 3})");
    assert!(second.status == Some(1) && second.err.contains("already open"), "{second:?}");
    let read = |text| shell(folder.path(), &["db", "--read-only", "--format", "csv"], text);
    assert_eq!(read("MATCH (n:N) RETURN n.id").ok(), "n.id\n1\n");
    assert!(read("CREATE (:N {id: 3})").err.contains("read-only"));
}

#[test]
fn readers_follow_a_writing_process_through_its_checkpoints() {
    let folder = with_tables();
    write_steps(folder.path(), 0..120);
    let readers = [0, 1].map(|_| Database::open_read_only(folder.path().join("db")).unwrap());
    let mut writer = Writer::start(folder.path(), &["-f", "steps.cypher"]);
    while let Some(step) = writer.acknowledged() {
        assert!(steps_in(&readers[usize::from(step % 7 == 0)]) > step);
    }
    assert_eq!(readers.each_ref().map(steps_in), [120, 120]);
}

#[test]
fn a_folder_that_may_not_be_written_opens() {
    let folder = with_tables();
    Writer::start(folder.path(), &[]).run("CREATE (:N {id: 1})");
    let db = folder.path().join("db");
    let allow =
        |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    db.read_dir().unwrap().for_each(|file| allow(&file.unwrap().path(), 0o444));
    allow(&db, 0o555);
    allow(folder.path(), 0o755);

    // Permissions do not bind root, so then the shell runs as nobody, from where nobody can reach.
    let is_root = db.metadata().unwrap().uid() == 0;
    let program = if is_root { folder.path().join("ballroom") } else { SHELL.into() };
    if is_root && fs::hard_link(SHELL, &program).is_err() {
        assert!(Command::new("cp").arg(SHELL).arg(&program).status().unwrap().success());
    }
    let run = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        if is_root {
            command.uid(65534);
        }
        command.arg(&db).args(["--format", "csv"]).args(arguments).output().unwrap()
    };
    let query = "MATCH (n:N) RETURN n.id";
    assert_eq!(run(&["-c", query]).stdout, b"n.id\n1\n");
    assert_eq!(run(&["-c", query, "--read-only"]).stdout, b"n.id\n1\n");
    assert!(String::from_utf8_lossy(&run(&["-c", "CREATE ()"]).stderr).contains("read-only"));
    allow(&db, 0o755);
}

#[test]
fn running_out_of_room_fails_the_statement_and_loses_nothing() {
    let folder = with_tables();
    // The first is too large for the log to take, and the second for a segment.
    for (id, last) in [(1, 9_000), (2, 60_000)] {
        let large = format!("UNWIND range(9, {last}) AS i CREATE (:N {{id: i, text: 'n' + i}})");
        let text = format!("CREATE (:N {{id: {id}}}); {large}");
        // A limit on the size of files stands in for a full disk.
        let limited = r#"trap '' XFSZ; ulimit -f 64; exec "$0" db -c "$1""#;
        let mut command = Command::new("sh");
        let run =
            command.current_dir(&folder).args(["-c", limited, SHELL, &text]).output().unwrap();
        let message = String::from_utf8_lossy(&run.stderr);
        assert!(run.status.code() == Some(1) && message.contains("cannot use"), "{message}");

        let db = Database::open(folder.path().join("db")).unwrap();
        assert_eq!(number(&db, "MATCH (n:N) RETURN count(n)"), id);
        db.query(&large, params! {}).unwrap();
        db.query("MATCH (n:N) WHERE n.id >= 9 DELETE n", params! {}).unwrap();
    }
}
