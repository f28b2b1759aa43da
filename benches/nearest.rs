//! Times a vector index: `nearest FOLDER WIDTH [--cpu-time]`.
//!
//! The folder has `vectors`, `queries` and `replacements` (for the even rows), as 32-bit floats.

use std::path::Path;
use std::time::Instant;

use ballroom::{Appender, Database, NearestOptions, Value, params};
use serde_json::json;

use crate::{Result, time};

/// The queries whose answers are printed, and that the slower ways of asking get.
const CHECKED: usize = 1000;
const LIGHTER_EFFORT: f32 = 0.75;
const REPLACED_AT_ONCE: usize = 1000;

pub fn run(arguments: &[String]) -> Result {
    let [folder, width, flags @ ..] = arguments else {
        return Err("give a folder and a width".into());
    };
    let (folder, width): (_, usize) = (Path::new(folder), width.parse()?);
    let read = |name: &str| -> Result<Vec<f32>> {
        let bytes = std::fs::read(folder.join(name))?;
        Ok(bytes.as_chunks().0.iter().map(|word| f32::from_le_bytes(*word)).collect())
    };
    let measure = |name: &str, repeats: usize, work: &dyn Fn() -> Result| -> Result {
        let started = cpu_seconds();
        let mut seconds = time(repeats, work)?;
        if let Some((start, end)) = started.zip(cpu_seconds()).filter(|_| !flags.is_empty()) {
            seconds = vec![(end - start) / repeats as f64];
        }
        println!("{}", json!({"name": name, "seconds": seconds}));
        Ok(())
    };

    let db = Database::open(folder.join("database"))?;
    let run = |text: &str| -> Result { Ok(db.query(text, params! {}).map(drop)?) };
    run(&format!("CREATE NODE TABLE P (id INT64 PRIMARY KEY, v FLOAT[{width}])"))?;
    let mut rows = Appender::new("P", ["id", "v"]);
    for (id, vector) in (0i64..).zip(read("vectors")?.chunks(width)) {
        rows.push([Value::from(id), vector.into()])?;
    }
    db.append(&mut rows)?;
    measure("build", 1, &|| run("CREATE VECTOR INDEX ON P (v)"))?;

    let queries = read("queries")?;
    let checked = &queries[..queries.len().min(CHECKED * width)];
    let ask = |name: &str, effort: f32| -> Result {
        let options = NearestOptions { effort, ..NearestOptions::default() };
        let found = db.nearest("v", checked, width, &options)?;
        // The rows were loaded in the order of their keys.
        let rows = (0..found.len()).map(|at| found.nodes(at).iter().map(|it| it.row).collect());
        println!(
            "{}",
            json!({"name": format!("{name} found"), "rows": rows.collect::<Vec<Vec<_>>>()})
        );
        measure(name, 5, &|| Ok(db.nearest("v", &queries, width, &options).map(drop)?))
    };
    ask("queries", 1.0)?;
    ask("lighter", LIGHTER_EFFORT)?;
    let exact = NearestOptions { exact: true, ..NearestOptions::default() };
    measure("exact", 1, &|| Ok(db.nearest("v", checked, width, &exact).map(drop)?))?;
    measure("statements", 5, &|| {
        for query in checked.chunks(width) {
            let text = "CALL nearest('v', $query) YIELD node, score RETURN node.id, score";
            db.query(text, params! { "query" => query })?.for_each(drop);
        }
        Ok(())
    })?;
    measure("rows", 5, &|| {
        run(&format!(
            "MATCH (p:P) WHERE p.id < {CHECKED} CALL nearest('v', p) YIELD score RETURN avg(score)"
        ))
    })?;

    let (replacements, mut commits) = (read("replacements")?, Vec::new());
    let mut ids = (0i64..).step_by(2);
    for some in replacements.chunks(REPLACED_AT_ONCE * width) {
        let row = |(vector, id): (&[f32], i64)| params! { "id" => id, "v" => vector }.into();
        let rows: Vec<Value> = some.chunks(width).zip(&mut ids).map(row).collect();
        let (text, start) =
            ("UNWIND $rows AS row MATCH (p:P {id: row.id}) SET p.v = row.v", Instant::now());
        db.query(text, params! { "rows" => rows })?;
        commits.push(start.elapsed().as_secs_f64());
    }
    println!("{}", json!({"name": "commits", "seconds": commits}));
    ask("replaced", 1.0)
}

/// The processor time of all threads so far, where Linux tells it.
fn cpu_seconds() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    let ticks = status.rsplit(')').next()?.split_whitespace().skip(11).take(2);
    Some(ticks.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / 100.0)
}
