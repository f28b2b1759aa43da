//! Opening and committing. The first argument names the job, and the second the database.

use std::time::Instant;

use ballroom::{Database, params};
use ballroom_storage::{Array, Data, EdgeChunk, NodeChunk, Store};
use serde_json::json;

use crate::{Result, time};

const POINT: &str = "MATCH (a:P {id: $i})-[:K]->(b:P) RETURN count(b)";
const COMMIT: &str = "MATCH (a:P {id: $s}), (b:P {id: $d}) CREATE (a)-[:K {ts: $ts}]->(b)";
const CHUNK: u64 = 1 << 16;

pub fn run(arguments: &[String]) -> Result {
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match words[..] {
        ["run", folder, ref statements @ ..] => {
            let database = Database::open(folder)?;
            Ok(statements.iter().try_for_each(|text| database.query(text, params! {}).map(drop))?)
        }
        ["fill", folder, nodes, edges] => fill(folder, nodes.parse()?, edges.parse()?),
        ["open", folder] => {
            let (seconds, answer) = open(|| Database::open(folder))?;
            println!("{}", json!({"seconds": seconds, "answer": answer}));
            Ok(())
        }
        ["commit", folder, nodes, rounds, commits] => {
            commit(folder, nodes.parse()?, rounds.parse()?, commits.parse()?)
        }
        _ => Err("expected run, fill, open or commit, as store.py gives them".into()),
    }
}

/// A number below `bound` that looks unrelated to `seed`.
fn scatter(seed: u64, bound: u64) -> u64 {
    let mixed = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 20) % bound
}

/// Fills the empty tables with random edges, without the files that COPY would need.
fn fill(folder: &str, nodes: u64, edges: u64) -> Result {
    let store = Store::open(folder)?;
    let mut transaction = store.begin()?;
    let set = store.snapshot().catalog().edge_sets().next().ok_or("no edge table")?.1;
    let ids = vec![Array::from(Data::Int((0..nodes as i64).collect()))];
    transaction.append_nodes(
        set.from,
        &["id"],
        vec![NodeChunk { len: nodes as usize, columns: ids }],
    )?;
    let chunk = |first: u64| {
        let draw = |lane, bound| {
            (first..edges.min(first + CHUNK)).map(move |edge| scatter(3 * edge + lane, bound))
        };
        let [sources, targets] = [0, 1].map(|end| draw(end, nodes).map(|row| row as u32).collect());
        let times = Data::Int(draw(2, 1 << 28).map(|time| time as i64).collect());
        EdgeChunk { sources, targets, columns: vec![times.into()] }
    };
    let chunks = (0..edges).step_by(CHUNK as usize).map(chunk).collect();
    transaction.append_edges(set.id, &["ts"], chunks)?;
    Ok(transaction.commit()?)
}

/// The seconds to open a database and answer a point query, and the answer.
fn open(open: impl Fn() -> ballroom::Result<Database>) -> Result<(f64, i64)> {
    let start = Instant::now();
    let database = open()?;
    let row = database.query(POINT, params! { "i" => 7 })?.next().ok_or("no row")?;
    Ok((start.elapsed().as_secs_f64(), row.get(0)?))
}

/// Commits one edge at a time, and reopens the database after each round.
fn commit(folder: &str, nodes: u64, rounds: usize, commits: usize) -> Result {
    let mut drawn = 0;
    for _ in 0..rounds {
        let database = Database::open(folder)?;
        let mut seconds = time(commits, || {
            drawn += 3;
            let [s, d, ts] = [0, 1, 2].map(|lane| scatter(drawn + lane, nodes) as i64);
            Ok(database.query(COMMIT, params! { "s" => s, "d" => d, "ts" => ts }).map(drop)?)
        })?;
        seconds.sort_by(f64::total_cmp);
        // A reader replays the log, as the first open after a crash does.
        let (replay, _) = open(|| Database::open_read_only(folder))?;
        drop(database);
        let (reopen, _) = open(|| Database::open(folder))?;
        let [median, p99, worst] =
            [commits / 2, commits * 99 / 100, commits - 1].map(|rank| seconds[rank]);
        let figures = json!({
            "median": median, "p99": p99, "worst": worst, "replay": replay, "reopen": reopen
        });
        println!("{figures}");
    }
    Ok(())
}
