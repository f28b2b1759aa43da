//! A query that runs beside its reader, a few batches ahead.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use ballroom_engines::Progress;
use ballroom_grammar::ast::StatementKind;
use ballroom_storage::{Map, Snapshot};
use parking_lot::Mutex;

use super::Session;
use super::plans::Parsed;
use crate::access::Access;
use crate::context::{Context, Observer, Settings};
use crate::elements::Elements;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::query::{Output, WriteCounts};
use crate::rows::{Row, Rows};

/// How many batches may wait for the reader.
const BATCHES_AHEAD: usize = 4;

/// The rows of a running query, all from the state in which it began. Dropping it stops the query.
///
/// It holds a few thousand rows at a time, besides what the query needs to sort or group. An error
/// is its last item. The time that it waits for its reader counts toward a timeout.
pub struct Stream {
    columns: Arc<[Arc<str>]>,
    current: Rows,
    snapshot: Snapshot,
    graph: Elements,
    relay: Arc<Relay>,
    running: Option<(Receiver<Output>, JoinHandle<Result<()>>)>,
    /// Kept back until the rows before it have been read.
    failure: Option<Error>,
}

/// Stands between the query and the session's observer, to stop the query with the stream.
struct Relay {
    settings: Arc<Settings>,
    earlier_cancels: u64,
    is_dropped: AtomicBool,
    notices: Mutex<Vec<String>>,
}

impl Observer for Relay {
    fn notice(&self, text: &str) {
        self.notices.lock().push(text.to_owned());
        self.settings.observer.iter().for_each(|observer| observer.notice(text));
    }

    fn progress(&self, progress: Progress) {
        self.settings.observer.iter().for_each(|observer| observer.progress(progress));
    }

    fn is_cancelled(&self) -> bool {
        self.is_dropped.load(Relaxed)
            || self.settings.cancel.count() != self.earlier_cancels
            || self.settings.observer.as_ref().is_some_and(|observer| observer.is_cancelled())
    }
}

impl Stream {
    pub(super) fn start(session: &Session, parsed: &Parsed, parameters: Map) -> Result<Self> {
        let span = parsed.statement.span;
        let refusal =
            || Error::new(ErrorKind::Semantic, "only a query that reads can be streamed").at(span);
        let StatementKind::Query(query) = &parsed.statement.kind else { return Err(refusal()) };
        let relay = Arc::new(Relay {
            settings: session.settings.clone(),
            earlier_cancels: session.settings.cancel.count(),
            is_dropped: AtomicBool::new(false),
            notices: Mutex::default(),
        });
        let mut settings = Settings::clone(&session.settings);
        settings.observer = Some(relay.clone());
        settings.is_streamed = true;
        let (shared, snapshot) = (session.shared.clone(), session.snapshot()?);
        let context = Context::new(&settings, &parameters);
        let plan = parsed.plan(query, &snapshot, &shared.procedures, &context).at(span)?;
        if plan.writes() {
            return Err(refusal());
        }

        let (columns, state) = (plan.columns().into(), snapshot.clone());
        let (sender, receiver) = mpsc::sync_channel(BATCHES_AHEAD);
        // Threads of its own, since all those of the reader's pool may be waiting for streams.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool = pool.build().map_err(no_threads)?;
        let run = move || {
            let outcome = pool.install(move || {
                let context = Context::new(&settings, &parameters);
                let unread = |_| ballroom_engines::Error::Cancelled.into();
                let send = &mut |batch| sender.send(batch).map_err(unread);
                let outcome = plan.run(&mut Access::reading(state), &context, send);
                outcome.map(drop).map_err(|error| context.name_limit(error))
            });
            // The plan's procedures must not outlive their database.
            drop(shared);
            outcome
        };
        let thread = thread::Builder::new().name("ballroom-stream".into()).spawn(run);
        Ok(Self {
            columns,
            current: Rows::default(),
            graph: Elements::of(snapshot.clone()),
            snapshot,
            relay,
            running: Some((receiver, thread.map_err(no_threads)?)),
            failure: None,
        })
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[Arc<str>] {
        &self.columns
    }

    /// What the query has had to say so far.
    pub fn notices(&self) -> Vec<String> {
        self.relay.notices.lock().clone()
    }

    /// The labels and properties of the nodes and edges in the rows.
    pub fn graph(&self) -> &Elements {
        &self.graph
    }

    /// The next rows at once, such as for [`Rows::to_arrow`]: `at_least` so many unless they are
    /// the last, or `None` at the end.
    pub fn next_batch(&mut self, at_least: usize) -> Result<Option<Rows>> {
        let mut len = self.current.len();
        let mut batches = std::mem::take(&mut self.current).unread();
        while len < at_least.max(1)
            && let Some((receiver, _)) = &self.running
        {
            match receiver.recv() {
                Ok(batch) => {
                    len += batch.len();
                    batches.push(batch);
                }
                Err(_) => {
                    let outcome = self.stop();
                    self.failure = outcome.unwrap_or_else(|it| std::panic::resume_unwind(it)).err();
                }
            }
        }
        if len == 0 {
            return self.failure.take().map_or(Ok(None), Err);
        }
        let (columns, snapshot) = (self.columns.clone(), Some(self.snapshot.clone()));
        Ok(Some(Rows::of_batches(columns, batches, snapshot, WriteCounts::default())))
    }

    /// Waits for the query to end, which it does as soon as it has a batch that nobody takes.
    fn stop(&mut self) -> thread::Result<Result<()>> {
        let Some((receiver, thread)) = self.running.take() else { return Ok(Ok(())) };
        drop(receiver);
        thread.join()
    }
}

fn no_threads(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Limit, format!("cannot start a stream's threads: {cause}"))
}

impl Iterator for Stream {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        if self.current.len() == 0 {
            match self.next_batch(1).transpose()? {
                Ok(rows) => self.current = rows,
                Err(error) => return Some(Err(error)),
            }
        }
        self.current.next().map(Ok)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.relay.is_dropped.store(true, Relaxed);
        let _ = self.stop();
    }
}
