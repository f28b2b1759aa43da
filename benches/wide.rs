//! Runs the statements that `wide.py` sends, as `wide_sides.py` describes.

use std::time::Instant;

use ballroom::{Database, Map, Session};
use serde_json::{Value as Json, json};

use crate::Result;
use crate::queries::to_json;

pub fn run(_: &[String]) -> Result {
    let mut session = None;
    for line in std::io::stdin().lines() {
        let reply = answer(&serde_json::from_str(&line?)?, &mut session);
        println!("{}", reply.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
    Ok(())
}

fn answer(request: &Json, session: &mut Option<Session>) -> Result<Json> {
    if let Some(folder) = request["open"].as_str() {
        *session = Some(Database::open(folder)?.session());
    }
    let session = session.as_mut().ok_or("no database is open")?;
    let start = Instant::now();
    let rows: Vec<_> =
        session.query(request["run"].as_str().unwrap_or("RETURN 1"), &Map::new())?.collect();
    let seconds = start.elapsed().as_secs_f64();
    let rows = rows.iter().map(|row| row.values().iter().map(to_json).collect::<Json>());
    Ok(json!({"seconds": seconds, "rows": rows.collect::<Json>()}))
}
