//! What a running statement knows of its caller: parameters, cancellation and who is watching.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ballroom_engines::{Monitor, Progress};
use ballroom_storage::{Map, Snapshot, Value};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::cache::Cache;
use crate::error::{Error, Result};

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
    cache: Arc<Cache>,
    link_score: ResultFunction,
}

impl Settings {
    pub fn new(cache: Arc<Cache>, link_score: ResultFunction) -> Self {
        let (cancel, observer, folder) = Default::default();
        Self { cancel, observer, folder, cache, link_score }
    }
}

/// The surroundings of one statement.
pub(crate) struct Context<'a> {
    pub parameters: &'a Map,
    settings: &'a Settings,
    notices: Mutex<Vec<String>>,
    now: OnceLock<Timestamp>,
}

impl<'a> Context<'a> {
    pub fn new(settings: &'a Settings, parameters: &'a Map) -> Self {
        Self { parameters, settings, notices: Mutex::default(), now: OnceLock::new() }
    }

    /// Fails if the statement should stop. Every long loop calls this.
    pub fn check_cancelled(&self) -> Result<()> {
        self.check().map_err(Error::from)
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
    fn is_cancelled(&self) -> bool {
        self.settings.cancel.0.load(Ordering::Relaxed)
    }

    fn report(&self, progress: Progress) {
        if let Some(observer) = &self.settings.observer {
            observer.progress(progress);
        }
    }
}
