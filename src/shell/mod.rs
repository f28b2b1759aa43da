//! The shell: statements from the command line, a file, a pipe or a prompt. It uses only the
//! library's public interface.

mod arguments;
mod output;
mod repl;
mod report;
mod runner;
mod table;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, IsTerminal};

use crate::Database;
use clap::Parser;

use self::arguments::Arguments;
use self::runner::{Runner, Stop};

/// Runs the command and gives its exit status. The first of `arguments` is the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        // Also the way of `--help` and `--version`.
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    match run(arguments) {
        Ok(()) => 0,
        Err(Stop(message)) => {
            report::say(&message);
            1
        }
    }
}

/// Sizes both of the process's pools: rayon's, and the one in which candle adds large tensors.
#[allow(unsafe_code, reason = "only the environment can size candle's pool")]
fn limit_threads(threads: usize) -> Result<(), Stop> {
    // SAFETY: the program has started no other thread yet.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", threads.to_string()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    pool.build_global().map_err(|cause| Stop::because("cannot start the threads", cause))
}

fn run(arguments: Arguments) -> Result<(), Stop> {
    if let Some(threads) = arguments.threads {
        limit_threads(threads.into())?;
    }
    // Opened first, so that a mistyped script creates no database.
    let open = |path| match File::open(path) {
        Ok(file) => Ok((path, BufReader::new(file))),
        Err(cause) => Err(Stop::because(format!("cannot read {path:?}"), cause)),
    };
    let script = arguments.file.as_ref().map(open).transpose()?;
    let database = match &arguments.database {
        Some(folder) if arguments.read_only => Database::open_read_only(folder),
        Some(folder) => Database::open(folder),
        None => Database::temporary(),
    };
    let database = database.map_err(|error| Stop(report::unplaced(&error)))?;
    let mut runner = Runner::new(database.session(), &arguments);

    if let Some(text) = &arguments.command {
        runner.run_script("<command>", text.as_bytes())?;
    } else if let Some((path, file)) = script {
        runner.session.set_folder(path.parent().unwrap_or(path));
        runner.run_script(&path.display().to_string(), file)?;
    } else if io::stdin().is_terminal() {
        repl::run(&mut runner, arguments.database.is_none())?;
    } else {
        runner.run_script("<stdin>", io::stdin().lock())?;
    }
    if runner.session.in_transaction() {
        let message = "error: the input ended inside a transaction, which was rolled back";
        return Err(Stop(message.into()));
    }
    Ok(())
}
