//! Finds the files that a path names, and opens each in its format.

use std::path::Path;

use arrow_array::RecordBatch;

use super::csv::{self, CsvFile, Input};
use super::json::JsonFile;
use super::parquet::{Batches, ParquetFile};
use super::sheet::TableFile;
use super::source::Clues;
use super::typing::Files;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

const CSV_OPTIONS: [&str; 4] = ["header", "delimiter", "quote", "skip"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Csv,
    JsonLines,
    Parquet,
}

impl Format {
    /// The one that the `format` option names, if it was given.
    pub fn from_options(options: &mut Options) -> Result<Option<Self>> {
        let formats = [("csv", Self::Csv), ("jsonl", Self::JsonLines), ("parquet", Self::Parquet)];
        options.choice("format", &formats)
    }

    pub fn of(path: &str) -> Result<Self> {
        match &*extension(path) {
            "json" | "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "parquet" | "pq" => Ok(Self::Parquet),
            other @ ("xls" | "xlsx" | "ods" | "zip" | "zst" | "bz2" | "xz" | "arrow"
            | "feather") => {
                let message = format!("{path}: .{other} files are not supported");
                Err(Error::new(ErrorKind::File, message)
                    .with_hint("use CSV or JSON Lines, plain or gzipped, or Parquet"))
            }
            _ => Ok(Self::Csv),
        }
    }
}

/// In lower case, and less any `.gz`.
pub(super) fn extension(path: &str) -> String {
    let lowered = path.to_lowercase();
    lowered.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, last)| last).to_owned()
}

/// Files to load, and what the user has said of them.
pub(super) struct Request<'a> {
    pattern: &'a str,
    files: Vec<(String, Format)>,
    text: csv::Settings,
    encoding: Option<&'static encoding_rs::Encoding>,
    skips: bool,
}

impl<'a> Request<'a> {
    pub fn new(pattern: &'a str, options: &mut Options, context: &Context) -> Result<Self> {
        let given = Format::from_options(options)?;
        let mut files = Vec::new();
        for path in expand(pattern, context)? {
            let format = given.map_or_else(|| Format::of(&path), Ok)?;
            let misplaced = CSV_OPTIONS.into_iter().find(|option| options.has(option));
            if let Some(option) = misplaced.filter(|_| format != Format::Csv) {
                return Err(options.refuse(option, format!("`{option}` is only for CSV")));
            }
            files.push((path, format));
        }
        let expected = "the name of an encoding, such as 'windows-1252' or 'utf-16'";
        let encoding = options.read("encoding", expected, |value| match value {
            ballroom_storage::Value::String(label) => {
                let label = if label.eq_ignore_ascii_case("latin-1") { "latin1" } else { label };
                encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            }
            _ => None,
        })?;
        Ok(Self {
            pattern,
            files,
            text: csv::Settings::from_options(options)?,
            encoding: encoding.filter(|encoding| *encoding != encoding_rs::UTF_8),
            skips: skips_bad_rows(options)?,
        })
    }

    pub fn open<'c>(&self, clues: &Clues, context: &'c Context<'c>) -> Result<Files<'c>> {
        let open = |(path, format): &(String, Format)| -> Result<Box<dyn TableFile + 'c>> {
            let input = Input::open(path, self.encoding, context)?;
            let spelling = self.text.spelling.typed();
            Ok(match format {
                Format::Csv => Box::new(CsvFile::open(input, &self.text, clues)?),
                Format::JsonLines => Box::new(JsonFile::open(input, spelling)?),
                Format::Parquet => Box::new(ParquetFile::open(input, spelling)?),
            })
        };
        Files::new(self.pattern, self.files.iter().map(open).collect::<Result<_>>()?, self.skips)
    }
}

/// Record batches as a source, like a Parquet file.
pub(super) fn in_memory<'c>(
    batches: &[RecordBatch],
    options: &mut Options,
    context: &'c Context<'c>,
) -> Result<Files<'c>> {
    if let Some(option) = CSV_OPTIONS.iter().chain(&["encoding", "format"]).find(|o| options.has(o))
    {
        return Err(options.refuse(option, format!("`{option}` is only for files")));
    }
    let spelling = csv::Settings::from_options(options)?.spelling.typed();
    let batches = Box::new(Batches::new(batches, spelling, context)?);
    Files::new(Batches::NAME, vec![batches], skips_bad_rows(options)?)
}

fn skips_bad_rows(options: &mut Options) -> Result<bool> {
    Ok(options.choice("on_error", &[("fail", false), ("skip", true)])? == Some(true))
}

/// The files that a pattern matches, in order of name. A path that exists is no pattern.
fn expand(pattern: &str, context: &Context) -> Result<Vec<String>> {
    if !pattern.contains(['*', '?', '[']) || context.resolve_path(pattern).exists() {
        return Ok(vec![pattern.to_owned()]);
    }
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::File, format!("cannot read {pattern}: {cause}"))
    };
    let folder = std::path::absolute(context.resolve_path(".")).map_err(|cause| refuse(&cause))?;
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths = Vec::new();
    for path in glob::glob_with(&whole.to_string_lossy(), options).map_err(|e| refuse(&e.msg))? {
        context.check_cancelled()?;
        let path = path.map_err(|cause| refuse(&cause))?;
        if !path.is_dir() {
            paths.push(path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy().into_owned());
        }
    }
    if paths.is_empty() { Err(refuse(&"no file matches")) } else { Ok(paths) }
}
