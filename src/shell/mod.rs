//! The shell: statements from the command line, a file, a pipe or a prompt. It uses only the
//! library's public interface.

mod arguments;
mod catalog;
mod commands;
mod help;
mod output;
mod prompt;
mod report;
mod runner;
mod schema;
mod table;
mod terminal;
mod watcher;

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use clap::{CommandFactory, Parser};

use self::arguments::Arguments;
use self::report::Stop;
use self::runner::{Runner, Script};
use crate::Database;

/// Runs the command and gives its exit status. The first of `arguments` is the program's name.
///
/// Only the environment can size the pool in which candle adds large tensors. So `--threads` has
/// `set_variable` called with a name and a value, before anything is read or written.
pub fn main(arguments: impl IntoIterator<Item = OsString>, set_variable: fn(&str, &str)) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        // Also the way of `--help` and `--version`.
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    if let Some(threads) = arguments.threads {
        set_variable("CANDLE_NUM_THREADS", &threads.to_string());
    }
    match run(arguments) {
        Ok(()) => 0,
        Err(Stop(message)) => {
            report::say(&message);
            1
        }
    }
}

fn run(arguments: Arguments) -> Result<(), Stop> {
    if let Some(shell) = arguments.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Arguments::command(), "ballroom", &mut script);
        return output::show(&String::from_utf8_lossy(&script));
    }
    if let Some(threads) = arguments.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
        pool.build_global().map_err(|cause| Stop::because("cannot start the threads", cause))?;
    }
    // Opened first, so that a mistyped script creates no database.
    let script = arguments.file.clone().map(Script::open).transpose()?;
    let database = match &arguments.database {
        Some(folder) if arguments.read_only => Database::open_read_only(folder),
        Some(folder) => Database::open(folder),
        None => Database::temporary(),
    }?;
    let mut runner = Runner::new(database.session(), &arguments);

    if let Some(text) = &arguments.command {
        runner.run_text(Some("<command>"), text.as_bytes())?;
    } else if let Some(script) = script {
        runner.run_script(script)?;
    } else if io::stdin().is_terminal() {
        prompt::run(&mut runner, arguments.database.is_none())?;
    } else {
        runner.run_text(Some("<stdin>"), io::stdin().lock())?;
    }
    if runner.session.in_transaction() {
        return Err(Stop::new("the input ended inside a transaction, which was rolled back"));
    }
    Ok(())
}
