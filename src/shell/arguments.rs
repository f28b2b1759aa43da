//! The command line.

use std::path::PathBuf;
use std::sync::Arc;

use ballroom::Value;
use clap::{Parser, ValueEnum};
use serde_json::Value as Json;

/// An embedded graph database that finds communities and keeps them current.
///
/// With a terminal and no -c or -f it gives a prompt. Otherwise it runs the statements, with `;`
/// between them, and stops at the first error.
#[derive(Debug, Parser)]
#[command(name = "ballroom", version)]
pub struct Arguments {
    /// The database's folder, created if missing. Without one the database is temporary
    #[arg(value_name = "DB")]
    pub database: Option<PathBuf>,

    /// Run these statements
    #[arg(short, long, value_name = "TEXT", conflicts_with = "file")]
    pub command: Option<String>,

    /// Run the statements in this file. Its relative paths start at its folder
    #[arg(short, long)]
    pub file: Option<PathBuf>,

    /// How to print rows
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,

    /// Give $NAME a value
    #[arg(long = "param", value_name = "NAME=JSON", value_parser = parameter)]
    pub parameters: Vec<(Arc<str>, Value)>,

    /// Write and create nothing. Another process may be writing the database
    #[arg(long, requires = "database")]
    pub read_only: bool,

    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,

    /// Say how long each statement took
    #[arg(long)]
    pub timing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Aligned, for people
    Table,
    /// A header line, then a line for each row
    Csv,
    /// An array of objects for each statement
    Json,
    /// An object on each line
    Jsonl,
}

fn parameter(text: &str) -> Result<(Arc<str>, Value), String> {
    let Some((name, json)) = text.split_once('=').filter(|(name, _)| !name.is_empty()) else {
        return Err("write NAME=JSON, as in top=10".into());
    };
    let json = serde_json::from_str(json).map_err(|cause| {
        format!("the value is not JSON: {cause}. A string needs quotes, as in {name}='\"text\"'")
    })?;
    Ok((name.trim_start_matches('$').into(), value(json)?))
}

fn value(json: Json) -> Result<Value, String> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => integer.into(),
            None if number.is_u64() => return Err(format!("{number} is too large for INT64")),
            None => number.as_f64().into(),
        },
        Json::String(text) => text.into(),
        Json::Array(items) => Value::List(items.into_iter().map(value).collect::<Result<_, _>>()?),
        Json::Object(entries) => {
            let entry = |(key, json): (String, Json)| Ok((key.into(), value(json)?));
            entries.into_iter().map(entry).collect::<Result<ballroom::Map, String>>()?.into()
        }
    })
}
