//! What a running statement knows of its caller: parameters, limits, cancellation and who is watching.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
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
}

/// Stops a session's running statement from another thread. The statement then changes nothing.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<AtomicBool>);

impl CancelHandle {
    /// Cancels the statement that is running. Later statements are not affected.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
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
    cache: Arc<Cache>,
    link_score: ResultFunction,
}

impl Settings {
    pub fn new(cache: Arc<Cache>, link_score: ResultFunction) -> Self {
        let (cancel, observer, folder, limits) = Default::default();
        Self { cancel, observer, folder, limits, is_literal: false, cache, link_score }
    }
}

/// The surroundings of one statement.
pub(crate) struct Context<'a> {
    pub parameters: &'a Map,
    settings: &'a Settings,
    notices: Mutex<Vec<String>>,
    now: OnceLock<Timestamp>,
    watch: Watch,
    profile: OnceLock<Profile>,
}

impl<'a> Context<'a> {
    pub fn new(settings: &'a Settings, parameters: &'a Map) -> Self {
        let (notices, now, profile) = Default::default();
        Self { parameters, settings, notices, now, watch: Watch::new(settings.limits), profile }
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
        self.settings.cancel.is_cancelled() || self.watch.is_breached()
    }

    fn report(&self, progress: Progress) {
        if let Some(observer) = &self.settings.observer {
            observer.progress(progress);
        }
    }
}
