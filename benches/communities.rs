//! Communities from scratch, and what maintaining them adds to a commit, through the library.
//!
//! `communities STEP DATABASE PAIRS`, where PAIRS holds the edges as little-endian 32-bit ids. The
//! last edges are held back from the load, and each step commits some of its own.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use ballroom::{Database, Rows, Value, params};
use serde_json::json;

use crate::{Result, time};

const BATCH: usize = 1_000;
const BATCHES: usize = 20;
const SINGLES: usize = 2_000;
const REOPENINGS: usize = 100;
/// What `plain` and `maintained` each commit.
const PER_STEP: usize = BATCH * BATCHES + SINGLES;
const HELD_BACK: usize = 2 * PER_STEP + REOPENINGS;

const ADD_ONE: &str = "MATCH (a:P {id: $a}), (b:P {id: $b}) CREATE (a)-[:K]->(b)";
const ADD_MANY: &str =
    "UNWIND $rows AS r MATCH (a:P {id: r[0]}), (b:P {id: r[1]}) CREATE (a)-[:K]->(b)";

pub fn run(arguments: &[String]) -> Result {
    let [step, folder, pairs] = arguments else {
        return Err("usage: communities load|plain|scratch|maintained|reopen DATABASE PAIRS".into());
    };
    let bytes = std::fs::read(pairs)?;
    let words = bytes.as_chunks().0.as_chunks().0;
    let (loaded, held) = words.split_at(words.len().checked_sub(HELD_BACK).ok_or("too few edges")?);
    let held: Vec<_> = held.iter().map(|pair| pair.map(u32::from_le_bytes)).collect();
    if step == "load" {
        return load(Path::new(folder), loaded, words);
    }
    drop(bytes);
    let figures = match step.as_str() {
        "plain" => commits(&Database::open(folder)?, &held[..PER_STEP])?,
        "scratch" => scratch(&Database::open(folder)?)?,
        "maintained" => maintained(&Database::open(folder)?, &held[PER_STEP..][..PER_STEP])?,
        "reopen" => reopen(folder, &held[2 * PER_STEP..])?,
        _ => return Err(format!("there is no step `{step}`").into()),
    };
    println!("{figures}");
    Ok(())
}

type Pair = [[u8; 4]; 2];

fn load(folder: &Path, loaded: &[Pair], all: &[Pair]) -> Result {
    let files = tempfile::tempdir()?;
    let [nodes, edges] = ["nodes.csv", "edges.csv"].map(|name| files.path().join(name));
    let last = all.iter().flatten().map(|id| u32::from_le_bytes(*id)).max().unwrap_or(0);
    let mut file = BufWriter::new(File::create(&nodes)?);
    writeln!(file, "id")?;
    (0..=last).try_for_each(|id| writeln!(file, "{id}"))?;
    file.flush()?;
    let mut file = BufWriter::new(File::create(&edges)?);
    writeln!(file, "source,target")?;
    for [source, target] in loaded.iter().map(|pair| pair.map(u32::from_le_bytes)) {
        writeln!(file, "{source},{target}")?;
    }
    file.flush()?;
    let db = Database::open(folder)?;
    let path = |path: &Path| params! { "file" => path.to_string_lossy().as_ref() };
    db.query("COPY P FROM $file", path(&nodes))?;
    db.query("COPY K FROM $file (from = 'P', to = 'P')", path(&edges))?;
    Ok(())
}

fn number(db: &Database, query: &str) -> Result<f64> {
    Ok(db.query(query, params! {})?.next().ok_or("no row")?.get(0)?)
}

fn scratch(db: &Database) -> Result<serde_json::Value> {
    let count = "CALL communities() YIELD community RETURN max(community) + 1";
    let seconds = time(3, || number(db, count).map(drop))?;
    let modularity =
        number(db, "CALL communities({store: 'c'}) YIELD modularity RETURN modularity")?;
    db.query("DROP RESULT c", params! {})?;
    Ok(json!({ "seconds": seconds, "modularity": modularity }))
}

fn maintained(db: &Database, edges: &[[u32; 2]]) -> Result<serde_json::Value> {
    let start = "CALL communities({store: 'c', maintain: true}) YIELD seconds RETURN seconds";
    let start = number(db, start)?;
    let mut figures = commits(db, edges)?;
    let score = "CALL evaluate_communities({community: 'c'}) YIELD modularity RETURN modularity";
    (figures["start"], figures["modularity"]) = (start.into(), number(db, score)?.into());
    Ok(figures)
}

fn commits(db: &Database, edges: &[[u32; 2]]) -> Result<serde_json::Value> {
    let (batched, singles) = edges.split_at(BATCH * BATCHES);
    let pair = |pair: &[u32; 2]| Value::from(pair.map(Value::from).to_vec());
    let rows = |batch: &[[u32; 2]]| Value::from(batch.iter().map(pair).collect::<Vec<_>>());
    let (mut batches, mut singles) =
        (batched.chunks(BATCH).map(rows).collect::<Vec<_>>(), singles.iter());
    let batch_seconds = time(BATCHES, || {
        created(&db.query(ADD_MANY, params! { "rows" => batches.pop() })?, BATCH)
    })?;
    let single_seconds = time(SINGLES, || add_one(db, singles.next()))?;
    Ok(json!({ "batch": batch_seconds, "single": single_seconds }))
}

fn add_one(db: &Database, edge: Option<&[u32; 2]>) -> Result {
    let &[a, b] = edge.ok_or("no edge is left")?;
    created(&db.query(ADD_ONE, params! { "a" => a, "b" => b })?, 1)
}

fn created(rows: &Rows, edges: usize) -> Result {
    let is_right = rows.counts().edges_created == edges as u64;
    is_right.then_some(()).ok_or_else(|| "a commit did not create its edges".into())
}

/// The driver runs this in several processes, and each takes another edge.
fn reopen(folder: &str, edges: &[[u32; 2]]) -> Result<serde_json::Value> {
    let edge = edges.get(std::process::id() as usize % edges.len());
    Ok(json!({ "seconds": time(1, || add_one(&Database::open(folder)?, edge))? }))
}
