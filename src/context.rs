//! What a running statement knows of its caller: parameters, limits, cancellation and who is watching.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use ballroom_engines::{Monitor, Progress};
use ballroom_storage::{Map, Snapshot, Value};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::cache::Cache;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::{Limits, Watch};
use crate::profile::{Meter, Operator, Profile};

/// Hears from a statement while it runs, on any of its threads.
pub trait Observer: Send + Sync {
    /// Something the user should know that is no error. The statement's result lists it too.
    fn notice(&self, _text: &str) {}

    /// How far a load or a procedure has come.
    fn progress(&self, _progress: Progress) {}

    /// Cancels the statement by answering `true`. It is asked very often, so it must be cheap.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Stops running statements from another thread. Those then change nothing.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<AtomicU64>);

impl CancelHandle {
    /// Cancels the statements that are running. Later ones are not affected.
    pub fn cancel(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    /// A statement is cancelled once this is no longer what it was at the start.
    pub(crate) fn count(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// A function of a stored result, which the procedures provide and queries call.
pub(crate) type ResultFunction = fn(&[Value], &Snapshot, &Context) -> Result<Value>;

/// What stays the same from one statement of a session to the next.
#[derive(Clone)]
pub(crate) struct Settings {
    pub cancel: CancelHandle,
    pub observer: Option<Arc<dyn Observer>>,
    /// Where relative paths start; empty for the working directory.
    pub folder: PathBuf,
    pub limits: Limits,
    /// Whether queries run as they are written, with the optimiser off.
    pub is_literal: bool,
    /// Whether rows are taken as they come, so that few may be made ahead.
    pub is_streamed: bool,
    cache: Arc<Cache>,
    link_score: ResultFunction,
}

impl Settings {
    pub fn new(cache: Arc<Cache>, link_score: ResultFunction) -> Self {
        let (cancel, observer, folder, limits) = Default::default();
        Self {
            cancel,
            observer,
            folder,
            limits,
            is_literal: false,
            is_streamed: false,
            cache,
            link_score,
        }
    }
}

/// The surroundings of one statement.
pub(crate) struct Context<'a> {
    pub parameters: &'a Map,
    settings: &'a Settings,
    earlier_cancels: u64,
    notices: Mutex<Vec<String>>,
    now: OnceLock<Timestamp>,
    watch: Watch,
    profile: OnceLock<Profile>,
}

impl<'a> Context<'a> {
    pub fn new(settings: &'a Settings, parameters: &'a Map) -> Self {
        let (notices, now, profile) = Default::default();
        let (earlier_cancels, watch) = (settings.cancel.count(), Watch::new(settings.limits));
        Self { parameters, settings, earlier_cancels, notices, now, watch, profile }
    }

    /// Fails if the statement is cancelled or past a limit. Every long loop calls this.
    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        self.check().map_err(|error| self.name_limit(error.into()))
    }

    /// Fails unless the statement may take so much more memory in one go.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        self.watch.look(bytes as u64);
        self.check_cancelled()
    }

    /// To an engine a limit looks like a cancellation. This gives the true cause.
    pub fn name_limit(&self, error: Error) -> Error {
        match self.watch.breach() {
            Some(breach) if error.kind() == ErrorKind::Cancelled => breach.clone(),
            _ => error,
        }
    }

    pub fn optimizes(&self) -> bool {
        !self.settings.is_literal
    }

    pub fn is_streamed(&self) -> bool {
        self.settings.is_streamed
    }

    /// Measures operators from now on.
    pub fn start_profile(&self) -> &Profile {
        self.profile.get_or_init(Profile::default)
    }

    /// Starts to time a part of the plan, if the statement is being profiled.
    #[inline]
    pub fn meter<T>(&self, part: &T) -> Meter<'_> {
        Meter::new(self.profile.get(), Operator::of(part))
    }

    /// Tells the user something, once however often it is said.
    pub fn notice(&self, text: impl Into<String>) {
        let text = text.into();
        let mut notices = self.notices.lock();
        if !notices.contains(&text) {
            if let Some(observer) = &self.settings.observer {
                observer.notice(&text);
            }
            notices.push(text);
        }
    }

    pub fn into_notices(self) -> Vec<String> {
        self.notices.into_inner()
    }

    /// The statement's clock, which stands still once it has been read.
    pub fn now(&self) -> Timestamp {
        *self.now.get_or_init(Timestamp::now)
    }

    /// The cache of the statement's database.
    pub fn cache(&self) -> &Cache {
        &self.settings.cache
    }

    /// `link_score('name', a, b)`
    pub fn link_score(&self, arguments: &[Value], snapshot: &Snapshot) -> Result<Value> {
        (self.settings.link_score)(arguments, snapshot, self)
    }

    /// The file that a path in the statement names.
    pub fn resolve_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.settings.folder.join(path)
    }
}

impl Monitor for Context<'_> {
    #[inline]
    fn is_cancelled(&self) -> bool {
        self.settings.cancel.count() != self.earlier_cancels
            || self.watch.is_breached()
            || self.settings.observer.as_ref().is_some_and(|observer| observer.is_cancelled())
    }

    fn report(&self, progress: Progress) {
        if let Some(observer) = &self.settings.observer {
            observer.progress(progress);
        }
    }
}
