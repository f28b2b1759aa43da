//! Times one row of the benchmarks and prints each measurement as a line of JSON.
//!
//! The Python drivers beside this file make the input, run this program and the peer in turn, and
//! compare them. By hand: `cargo bench --bench main -- ROW ARGUMENT...`.

mod communities;
mod hgt;
mod nearest;
mod queries;
mod store;
mod wide;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
type Row = fn(&[String]) -> Result;

/// Each row's name, and the function that takes the arguments after it.
const ROWS: &[(&str, Row)] = &[
    ("communities", communities::run),
    ("hgt", hgt::run),
    ("nearest", nearest::run),
    ("queries", queries::run),
    ("store", store::run),
    ("wide", wide::run),
];

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let Some((_, run)) =
        ROWS.iter().find(|row| arguments.first().is_some_and(|name| name == row.0))
    else {
        let names: Vec<_> = ROWS.iter().map(|row| row.0).collect();
        eprintln!("Name a row: {}. See docs/benchmarks.md.", names.join(", "));
        return if arguments.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(2) };
    };
    if let Err(error) = run(&arguments[1..]) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// The seconds that each of `repeats` calls takes.
fn time(repeats: usize, mut work: impl FnMut() -> Result) -> Result<Vec<f64>> {
    let once = |_| {
        let start = Instant::now();
        work()?;
        Ok(start.elapsed().as_secs_f64())
    };
    (0..repeats).map(once).collect()
}
