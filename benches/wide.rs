//! Runs the statements that `wide.py` sends, as `wide_sides.py` describes.

use std::time::Instant;

use ballroom::{Database, Map, Session, Value};
use serde_json::{Value as Json, json};

use crate::Result;
use crate::queries::to_json;

pub fn run(_: &[String]) -> Result {
    let (mut session, mut parameters) = (None, Map::new());
    for line in std::io::stdin().lines() {
        let reply = answer(&serde_json::from_str(&line?)?, &mut session, &mut parameters);
        println!("{}", reply.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
    Ok(())
}

fn answer(request: &Json, session: &mut Option<Session>, parameters: &mut Map) -> Result<Json> {
    if let Some(folder) = request["open"].as_str() {
        *session = Some(Database::open(folder)?.session());
    }
    if let Some(rows) = request.get("rows") {
        parameters.insert("rows".into(), from_json(rows));
    }
    let session = session.as_mut().ok_or("no database is open")?;
    let start = Instant::now();
    let rows: Vec<_> =
        session.query(request["run"].as_str().unwrap_or("RETURN 1"), parameters)?.collect();
    let seconds = start.elapsed().as_secs_f64();
    let rows = rows.iter().map(|row| row.values().iter().map(to_json).collect::<Json>());
    Ok(json!({"seconds": seconds, "rows": rows.collect::<Json>()}))
}

fn from_json(json: &Json) -> Value {
    match json {
        Json::Array(items) => items.iter().map(from_json).collect::<Vec<_>>().into(),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(name, it)| (name.as_str().into(), from_json(it)));
            entries.collect::<Map>().into()
        }
        Json::String(text) => text.as_str().into(),
        other => other.as_i64().into(),
    }
}
