//! The command line.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Parser, ValueEnum, ValueHint};
use clap_complete::Shell;
use serde_json::Value as Json;

use crate::Value;

/// An embedded graph database that finds communities and keeps them current.
///
/// With a terminal and no -c or -f it gives a prompt. Otherwise it runs the statements, with `;`
/// between them, and stops at the first error. `ballroom -c :help` opens the manual.
#[derive(Debug, Parser)]
#[command(name = "ballroom", bin_name = "ballroom", version)]
pub struct Arguments {
    /// The database's folder, created if missing. Without one the database is temporary
    #[arg(value_name = "DB", value_hint = ValueHint::DirPath)]
    pub database: Option<PathBuf>,

    /// Run these statements
    #[arg(short, long, value_name = "TEXT", conflicts_with = "file")]
    pub command: Option<String>,

    /// Run the statements in this file. Its relative paths start at its folder
    #[arg(short, long, value_hint = ValueHint::FilePath)]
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

    /// The memory that one statement may take, such as 512MB or 4GB [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<u64>,

    /// How long one statement may run, such as 30s, 500ms or 2m [default: for ever]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub timeout: Option<Duration>,

    /// Say how long each statement took
    #[arg(long)]
    pub timing: bool,

    /// Print the script that completes these options in your shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<Shell>,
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

impl Format {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    pub fn names() -> Vec<String> {
        Self::value_variants().iter().map(|format| format.name()).collect()
    }
}

/// A number above zero times the worth of the unit that follows it.
fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, worth) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    number.trim().parse::<f64>().ok().filter(|number| *number > 0.0).map(|number| number * worth)
}

fn size(text: &str) -> Result<u64, &'static str> {
    let [mega, giga, tera] = [20, 30, 40].map(|bits| (1u64 << bits) as f64);
    let units = [("M", mega), ("G", giga), ("T", tera)];
    let text = text.trim_end_matches(['B', 'b']).trim_end_matches('i');
    let bytes = quantity(text, &units).filter(|bytes| *bytes >= mega);
    bytes.map(|bytes| bytes as u64).ok_or("write a size of at least 1MB, such as 512MB or 4GB")
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 0.001), ("", 1.0), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let time = quantity(text, &units).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("write a time above zero, such as 30s, 500ms, 2m or 1h")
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

pub fn value(json: Json) -> Result<Value, String> {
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
            entries.into_iter().map(entry).collect::<Result<crate::Map, String>>()?.into()
        }
    })
}
