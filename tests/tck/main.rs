//! Runs the openCypher conformance scenarios in the feature files under `BALLROOM_TCK`.
//!
//!     cargo test --release --test tck              # all of them
//!     cargo test --release --test tck -- Match4    # those with this in their path or title
//!
//! It fails if a scenario fails that `known_failures.txt` does not list, or a listed one passes.

mod cell;
mod effects;
mod gherkin;
mod procedures;
mod steps;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, panic};

use rayon::prelude::*;

use crate::gherkin::Scenario;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Case {
    file: PathBuf,
    folder: String,
    /// Such as `Match1 [2] Matching all nodes`. The examples of an outline share one.
    name: String,
    scenario: Scenario,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    fn add(&mut self, outcome: &Outcome) {
        *(if outcome.is_ok() { &mut self.passed } else { &mut self.failed }) += 1;
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)
    }
}

fn main() -> Outcome<ExitCode> {
    let Some(root) = env::var_os("BALLROOM_TCK") else {
        println!("skipped: the openCypher scenarios need BALLROOM_TCK");
        return Ok(ExitCode::SUCCESS);
    };
    let root = Path::new(&root).canonicalize().map_err(|why| format!("BALLROOM_TCK: {why}"))?;
    let mut cases = Vec::new();
    collect(&root, &root, &mut cases)?;
    if cases.is_empty() {
        return Err(format!("there are no scenarios under {}", root.display()).into());
    }
    let filters = filters();
    cases.retain(|case| {
        let path = format!("{}/{}", case.folder, case.name);
        filters.is_empty() || filters.iter().any(|filter| path.contains(filter))
    });
    let outcomes: Vec<_> = cases.par_iter().map(run).collect();
    Ok(if report(&cases, &outcomes) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The arguments, less the options that `cargo test` hands to every test binary.
fn filters() -> Vec<String> {
    let (mut arguments, mut filters) = (env::args().skip(1), Vec::new());
    while let Some(argument) = arguments.next() {
        match &*argument {
            "--skip" | "--test-threads" | "--format" | "--color" => drop(arguments.next()),
            option if option.starts_with('-') => {}
            _ => filters.push(argument),
        }
    }
    filters
}

fn collect(root: &Path, path: &Path, cases: &mut Vec<Case>) -> Outcome {
    if path.is_dir() {
        let entries = path.read_dir()?.map(|entry| Ok(entry?.path()));
        let mut entries: Vec<_> = entries.collect::<Outcome<_>>()?;
        entries.sort();
        return entries.iter().try_for_each(|entry| collect(root, entry, cases));
    }
    if path.extension().is_some_and(|extension| extension == "feature") {
        let folder = path.strip_prefix(root)?.parent().unwrap_or(Path::new(""));
        let folder = folder.strip_prefix("features").unwrap_or(folder).to_string_lossy();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        cases.extend(gherkin::scenarios(&fs::read_to_string(path)?).into_iter().map(|scenario| {
            Case {
                file: path.into(),
                folder: if folder.is_empty() { ".".into() } else { folder.to_string() },
                name: format!("{stem} {}", scenario.title),
                scenario,
            }
        }));
    }
    Ok(())
}

fn run(case: &Case) -> Outcome {
    let outcome = panic::catch_unwind(|| steps::run(&case.file, &case.scenario));
    outcome.unwrap_or_else(|_| Err("it panicked".into()))
}

/// Prints the surprises and the counts, and says whether all went as expected.
fn report(cases: &[Case], outcomes: &[Outcome]) -> bool {
    let known: Vec<_> = include_str!("known_failures.txt").lines().collect();
    let (mut folders, mut total) = (BTreeMap::<_, Tally>::new(), Tally::default());
    let mut is_as_expected = true;
    for (case, outcome) in cases.iter().zip(outcomes) {
        folders.entry(&case.folder).or_default().add(outcome);
        total.add(outcome);
        let example = case.scenario.example.map(|number| format!(" (example {number})"));
        let name = format!("{}{}", case.name, example.unwrap_or_default());
        match (outcome, known.contains(&&*name)) {
            (Ok(()), false) | (Err(_), true) => continue,
            (Ok(()), true) => println!("PASSED, so take it off the known failures: {name}\n"),
            (Err(why), false) => {
                let mut steps = case.scenario.steps.iter();
                let query = steps.find(|step| step.text.starts_with("executing query"));
                let query = query.map_or("", |step| &step.block);
                println!("FAILED {}/{name}\n{query}\n-- {why}\n", case.folder);
            }
        }
        is_as_expected = false;
    }
    folders.iter().for_each(|(folder, tally)| println!("{folder:<40} {tally}"));
    println!("{total}");
    is_as_expected
}
