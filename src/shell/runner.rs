//! Runs statements and prints what comes of them.

use std::fmt::Display;
use std::io::{self, BufRead};
use std::sync::Arc;
use std::time::Instant;

use crate::{Limits, Map, Piece, Session, Splitter};

use super::arguments::{Arguments, Format};
use super::output::{self, Failure};
use super::report::{self, Reporter};

/// Why the shell cannot go on: the whole message for standard error.
pub struct Stop(pub String);

impl Stop {
    pub fn because(what: impl Display, cause: impl Display) -> Self {
        Self(format!("error: {}", report::printable(&format!("{what}: {cause}"))))
    }
}

pub struct Runner {
    pub session: Session,
    reporter: Arc<Reporter>,
    parameters: Map,
    format: Format,
    timing: bool,
}

impl Runner {
    pub fn new(mut session: Session, arguments: &Arguments) -> Self {
        let reporter = Arc::new(Reporter::new());
        session.set_observer(reporter.clone());
        session.set_limits(Limits { memory: arguments.memory_limit, timeout: arguments.timeout });
        let parameters = arguments.parameters.iter().cloned().collect();
        Self { session, reporter, parameters, format: arguments.format, timing: arguments.timing }
    }

    /// Runs each statement as soon as its `;` has arrived, up to the first that fails.
    pub fn run_script(&mut self, source: &str, mut script: impl BufRead) -> Result<(), Stop> {
        let (mut splitter, mut line) = (Splitter::new(), String::new());
        for number in 1.. {
            line.clear();
            let unreadable = |cause| Stop::because(format!("cannot read {source}:{number}"), cause);
            if script.read_line(&mut line).map_err(unreadable)? == 0 {
                break;
            }
            splitter.push(line.strip_prefix('\u{feff}').filter(|_| number == 1).unwrap_or(&line));
            while let Some(piece) = splitter.next_statement() {
                self.run(source, &piece)?;
            }
        }
        splitter.finish().map_or(Ok(()), |piece| self.run(source, &piece))
    }

    fn run(&mut self, source: &str, piece: &Piece) -> Result<(), Stop> {
        let started = Instant::now();
        let outcome = self.session.query(&piece.text, &self.parameters);
        let elapsed = started.elapsed();
        self.reporter.clear_progress();
        let failed = |error| Stop(report::placed(&error, source, piece));
        let rows = outcome.map_err(failed)?;
        let counts = *rows.counts();
        match output::print(rows, self.format) {
            Err(Failure::Database(error)) => return Err(failed(error)),
            // A reader that has seen enough, such as `head`, must not cut a script's writes short.
            Err(Failure::Output(cause)) if cause.kind() != io::ErrorKind::BrokenPipe => {
                return Err(Stop::because("cannot write the rows", cause));
            }
            _ => {}
        }
        if !counts.is_empty() {
            report::say(&counts.to_string());
        }
        if self.timing {
            report::say(&format!("Time: {:.3} ms", elapsed.as_secs_f64() * 1000.0));
        }
        Ok(())
    }
}
