//! Runs a call of the library that Ctrl-C can stop, and passes its progress to Python.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ballroom::{Observer, Progress};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::Failure;
use crate::interrupt::Listener;
use crate::process::Caller;

/// Listening costs more than a point query. So a call that ended within this time when it was last
/// made starts to listen only once it has run this long.
const QUICK: Duration = Duration::from_millis(1);
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);
const BETWEEN_REPORTS: Duration = Duration::from_millis(100);
const NEVER: u64 = u64::MAX;

thread_local! {
    /// The fingerprints of some calls that were quick.
    static QUICK_CALLS: [Cell<isize>; 127] = const { [const { Cell::new(0) }; 127] };
    /// Whether this is the main thread, in a call that is not listening yet.
    static SHOULD_LISTEN: Cell<bool> = const { Cell::new(false) };
}

/// What a call is, besides its work.
#[derive(Clone, Copy, Default)]
pub struct Call<'a> {
    /// The text that errors point into.
    pub statement: Option<&'a str>,
    /// The same for calls that tend to take the same time. Such a call has a new watcher.
    pub fingerprint: Option<isize>,
}

pub struct Watcher {
    made: Instant,
    /// In nanoseconds from `made`.
    next_look: AtomicU64,
    is_stopped: AtomicBool,
    listener: Mutex<Option<Listener>>,
    on_progress: Option<Py<PyAny>>,
    last_report: Mutex<Option<(&'static str, Instant)>>,
    /// What `on_progress` raised.
    raised: Mutex<Option<PyErr>>,
}

impl Watcher {
    pub fn new(on_progress: Option<Py<PyAny>>) -> Arc<Self> {
        let (is_stopped, listener, last_report, raised) = Default::default();
        let (made, next_look) = (Instant::now(), NEVER.into());
        Arc::new(Self { made, next_look, is_stopped, listener, on_progress, last_report, raised })
    }

    /// Runs `work` without the GIL. It must make this watcher the observer of what it calls.
    pub fn run<T: Send>(
        &self,
        caller: Caller,
        call: Call,
        work: impl FnOnce() -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        let py = caller.py;
        let outcome = match caller.is_main {
            true => self.run_on_main_thread(caller, call.fingerprint, work)?,
            false => caller.detached(work),
        };
        if let Some(raised) = self.raised.lock().take() {
            return Err(raised);
        }
        outcome.map_err(|failure| {
            py.check_signals().err().unwrap_or_else(|| failure.into_exception(py, call.statement))
        })
    }

    fn run_on_main_thread<T: Send>(
        &self,
        caller: Caller,
        fingerprint: Option<isize>,
        work: impl FnOnce() -> Result<T, Failure> + Send,
    ) -> PyResult<Result<T, Failure>> {
        let slot = |calls: &[Cell<isize>; 127], print: isize| print.unsigned_abs() % calls.len();
        let was_quick = |print| QUICK_CALLS.with(|calls| calls[slot(calls, print)].get() == print);
        self.look_again(QUICK);
        if fingerprint.is_some_and(was_quick) {
            SHOULD_LISTEN.set(true);
        } else {
            self.listen(caller.py);
        }
        let outcome = caller.detached(work);
        SHOULD_LISTEN.set(false);
        self.next_look.store(NEVER, Relaxed);
        if let Some(print) = fingerprint {
            let is_quick = self.made.elapsed() < QUICK;
            QUICK_CALLS.with(|calls| calls[slot(calls, print)].set(print * isize::from(is_quick)));
        }
        let listener = self.listener.lock().take();
        listener.map(|listener| listener.stop(caller.py)).transpose()?;
        Ok(outcome)
    }

    fn listen(&self, py: Python) {
        let listener = Listener::start(py);
        *self.listener.lock() = listener;
    }

    fn look_again(&self, at: Duration) {
        self.next_look.store(at.as_nanos() as u64, Relaxed);
    }

    #[cold]
    fn look(&self, now: Duration) {
        if SHOULD_LISTEN.replace(false) {
            Python::attach(|py| self.listen(py));
        }
        if let Some(listener) = &mut *self.listener.lock() {
            self.look_again(now + BETWEEN_LOOKS);
            self.is_stopped.fetch_or(listener.has_heard_ctrl_c(), Relaxed);
        }
    }

    fn is_due(&self, progress: Progress) -> bool {
        let mut last = self.last_report.lock();
        let is_recent = |(phase, at): (&str, Instant)| {
            phase == progress.phase && at.elapsed() < BETWEEN_REPORTS
        };
        let is_due = progress.done == progress.total || !last.is_some_and(is_recent);
        if is_due {
            *last = Some((progress.phase, Instant::now()));
        }
        is_due
    }
}

impl Observer for Watcher {
    fn progress(&self, progress: Progress) {
        let Some(callback) = &self.on_progress else { return };
        if self.is_stopped.load(Relaxed) || !self.is_due(progress) {
            return;
        }
        let Progress { phase, done, total, loss } = progress;
        Python::try_attach(|py| {
            let class = py.import("ballroom.values").and_then(|it| it.getattr("Progress"));
            let report = class.and_then(|class| class.call1((phase, done, total, loss)));
            if let Err(raised) = report.and_then(|report| callback.call1(py, (report,))) {
                self.raised.lock().get_or_insert(raised);
                self.is_stopped.store(true, Relaxed);
            }
        });
    }

    fn is_cancelled(&self) -> bool {
        let next_look = self.next_look.load(Relaxed);
        if next_look != NEVER {
            let now = self.made.elapsed();
            if now.as_nanos() as u64 >= next_look {
                self.look(now);
            }
        }
        self.is_stopped.load(Relaxed)
    }
}
