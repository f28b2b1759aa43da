//! Runs statements and commands, and prints what comes of them.

mod commands;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::arguments::{Arguments, Format};
use super::catalog::Catalog;
use super::output::{self, Failure};
use super::report::{self, Stop};
use super::terminal::Screen;
use super::watcher::{self, Watcher};
use crate::{Limits, Map, Piece, Session, Splitter};

/// How deep scripts may `:read` one another.
const MOST_NESTED_SCRIPTS: usize = 32;

/// A file of statements, open and not yet read.
pub struct Script {
    path: PathBuf,
    file: BufReader<File>,
}

impl Script {
    pub fn open(path: PathBuf) -> Result<Self, Stop> {
        match File::open(&path) {
            Ok(file) => Ok(Self { path, file: BufReader::new(file) }),
            Err(cause) => Err(Stop::because(format!("cannot read {path:?}"), cause)),
        }
    }
}

pub struct Runner {
    pub session: Session,
    parameters: Map,
    format: Format,
    timing: bool,
    pub has_quit: bool,
    /// Where relative paths start.
    folder: PathBuf,
    nested_scripts: usize,
    may_stream: bool,
    watcher: Arc<Watcher>,
}

/// The command on a line that starts with `:` between two statements.
pub fn command_on<'a>(line: &'a str, splitter: &Splitter) -> Option<&'a str> {
    line.trim().strip_prefix(':').filter(|_| !splitter.is_incomplete())
}

impl Runner {
    pub fn new(mut session: Session, arguments: &Arguments) -> Self {
        let watcher = Arc::new(Watcher::new());
        session.set_observer(watcher.clone());
        session.set_limits(Limits { memory: arguments.memory_limit, timeout: arguments.timeout });
        Self {
            session,
            parameters: arguments.parameters.iter().cloned().collect(),
            format: arguments.format,
            timing: arguments.timing,
            has_quit: false,
            folder: PathBuf::new(),
            nested_scripts: 0,
            // A stream starts threads, which a script of many small queries would feel, and a slow
            // reader would use up its time.
            may_stream: arguments.command.is_some()
                && arguments.timeout.is_none()
                && !Screen::Out.is_terminal(),
            watcher,
        }
    }

    pub fn catalog(&mut self) -> crate::Result<Catalog> {
        Catalog::of(&mut self.session, &self.parameters)
    }

    /// Runs a script, with relative paths starting at its folder.
    pub fn run_script(&mut self, Script { path, file }: Script) -> Result<(), Stop> {
        if self.nested_scripts == MOST_NESTED_SCRIPTS {
            let cause = format!("scripts read one another more than {MOST_NESTED_SCRIPTS} deep");
            return Err(Stop::because(format!("cannot read {path:?}"), cause));
        }
        let outer = self.move_to(path.parent().unwrap_or(Path::new("")).into());
        let may_stream = mem::take(&mut self.may_stream);
        self.nested_scripts += 1;
        let outcome = self.run_text(Some(&path.display().to_string()), file);
        self.nested_scripts -= 1;
        self.may_stream = may_stream;
        self.move_to(outer);
        outcome
    }

    fn move_to(&mut self, folder: PathBuf) -> PathBuf {
        self.session.set_folder(&folder);
        mem::replace(&mut self.folder, folder)
    }

    /// Runs each statement as soon as its `;` has arrived, up to the first that fails. What is
    /// typed at the prompt has no `source`.
    pub fn run_text(&mut self, source: Option<&str>, mut text: impl BufRead) -> Result<(), Stop> {
        let (mut splitter, mut line) = (Splitter::new(), String::new());
        for number in 1.. {
            line.clear();
            let unreadable = |cause| {
                Stop::because(format!("cannot read {}:{number}", source.unwrap_or("")), cause)
            };
            if text.read_line(&mut line).map_err(unreadable)? == 0 {
                break;
            }
            let line = line.strip_prefix('\u{feff}').filter(|_| number == 1).unwrap_or(&line);
            if let Some(command) = command_on(line, &splitter) {
                commands::run(self, command, source.map(|source| (source, number)))?;
                if self.has_quit {
                    return Ok(());
                }
                splitter.push("\n");
                continue;
            }
            splitter.push(line);
            while let Some(piece) = splitter.next_statement() {
                self.run(source, &piece)?;
            }
        }
        splitter.finish().map_or(Ok(()), |piece| self.run(source, &piece))
    }

    fn run(&mut self, source: Option<&str>, piece: &Piece) -> Result<(), Stop> {
        if watcher::is_interrupted() {
            return Err(Stop::new("cancelled; the remaining statements did not run"));
        }
        self.watcher.start_statement();
        let failed = |error| Stop::placed(error, source, piece);
        let unprinted = |failure| match failure {
            Failure::Database(error) => Err(failed(error)),
            failure => failure.forgive_closed_pipe(),
        };
        // What cannot start as a stream runs in the plain way, which also finds its errors.
        if self.may_stream
            && !self.timing
            && matches!(self.format, Format::Csv | Format::Jsonl)
            && let Ok(rows) = self.session.stream(&piece.text, &self.parameters)
        {
            let printed = output::print_stream(rows, self.format);
            self.watcher.clear_progress();
            return printed.or_else(unprinted);
        }

        let started = Instant::now();
        let outcome = self.session.query(&piece.text, &self.parameters);
        let elapsed = started.elapsed();
        self.watcher.clear_progress();
        let rows = outcome.map_err(failed)?;
        let counts = *rows.counts();
        let printed = output::print(rows, self.format);
        if !counts.is_empty() {
            report::say(&counts.to_string());
        }
        if self.timing {
            report::say(&format!("Time: {:.3} ms", elapsed.as_secs_f64() * 1000.0));
        }
        printed.or_else(unprinted)
    }
}
