//! Runs the queries that `queries.py` lists: `queries DATABASE SCRIPT.json`.

use std::time::Instant;

use ballroom::{Database, Map, Value};
use serde_json::{Value as Json, json};

use crate::Result;

pub fn run(arguments: &[String]) -> Result {
    let [folder, script] = arguments else { return Err("give a database and a script".into()) };
    let script: Json = serde_json::from_slice(&std::fs::read(script)?)?;
    let list = |json: &Json| json.as_array().cloned().ok_or("the script is malformed");
    let text = |json: &Json| json.as_str().map(str::to_owned).ok_or("the script is malformed");
    for statement in list(&script["setup"])? {
        Database::open(folder)?.query(&text(&statement)?, Map::new())?;
    }
    let database = Database::open(folder)?;
    for query in list(&script["queries"])? {
        let (text, mut seconds, mut answers) = (text(&query["text"])?, Vec::new(), Vec::new());
        for parameters in list(&query["runs"])? {
            let parameters = map(&parameters);
            let start = Instant::now();
            let rows: Vec<_> = database.query(&text, parameters)?.collect();
            seconds.push(start.elapsed().as_secs_f64());
            let rows = rows.iter().map(|row| row.values().iter().map(to_json).collect::<Json>());
            answers.push(rows.collect::<Json>());
        }
        println!("{}", json!({"name": query["name"], "seconds": seconds, "answers": answers}));
    }
    Ok(())
}

/// Parameters are integers, or lists of maps of them.
fn map(json: &Json) -> Map {
    let value = |json: &Json| match json.as_array() {
        Some(items) => Value::List(items.iter().map(|item| map(item).into()).collect()),
        None => json.as_i64().into(),
    };
    let entries = json.as_object().into_iter().flatten();
    entries.map(|(key, json)| (key.as_str().into(), value(json))).collect()
}

pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Int(number) => json!(number),
        Value::Float(number) => json!(number),
        Value::String(text) => json!(**text),
        _ => Json::Null,
    }
}
