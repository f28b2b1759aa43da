//! Leaves the GIL for the library, in a way that survives a fork.
//!
//! A forked child has only the thread that forked. rayon's global pool would wait for ever there,
//! and so might any lock inside a handle that the child inherited.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use pyo3::prelude::*;

use crate::errors::Failure;

/// The first process to call the library, which rayon's global pool belongs to.
static FIRST_PROCESS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

/// What is known of the calling thread, in one process.
#[derive(Default)]
struct Thread {
    process: u32,
    is_main: bool,
    /// In a forked child, the pool that the thread has joined. It can never leave it.
    pool: Option<rayon::ThreadPool>,
}

impl Drop for Thread {
    fn drop(&mut self) {
        if self.process != process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}

/// A thread that is ready to call the library.
#[derive(Clone, Copy)]
pub struct Caller<'py> {
    pub py: Python<'py>,
    pub is_main: bool,
    process: u32,
}

/// Readies this thread for the library.
pub fn enter(py: Python<'_>) -> PyResult<Caller<'_>> {
    let process = process::id();
    let (known, is_main, has_pool) =
        THREAD.with_borrow(|it| (it.process, it.is_main, it.pool.is_some()));
    if known == process {
        return Ok(Caller { py, is_main, process });
    }
    if has_pool {
        let message = "this process was forked from a forked one that had used Ballroom; start it with \
                       multiprocessing's 'spawn' method";
        return Err(Failure::Misuse(message.into()).into());
    }
    let threading = py.import("threading")?;
    let main = threading.call_method0("main_thread")?.getattr("ident")?;
    let is_main = main.eq(threading.call_method0("get_ident")?)?;
    let is_forked = FIRST_PROCESS
        .compare_exchange(0, process, Relaxed, Relaxed)
        .is_err_and(|first| first != process);
    // A pool cannot be shared among threads that join it, so only one gets helpers.
    let builder = rayon::ThreadPoolBuilder::new().num_threads(usize::from(!is_main));
    let pool = is_forked.then(|| builder.use_current_thread().build()).transpose();
    let pool = pool.map_err(|cause| Failure::Misuse(format!("cannot start threads: {cause}")))?;
    THREAD.set(Thread { process, is_main, pool });
    Ok(Caller { py, is_main, process })
}

impl Caller<'_> {
    /// Runs `work` without the GIL.
    pub fn detached<T: Send>(
        self,
        work: impl FnOnce() -> Result<T, Failure> + Send,
    ) -> Result<T, Failure> {
        self.py.detach(|| catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or_else(|| panic.downcast_ref().copied()).unwrap_or("a panic");
            Err(Failure::Panic(message.into()))
        })
    }
}

/// Something of the library's that can be closed, and that only its own process may touch.
pub struct Owned<T: Send> {
    /// What messages call it.
    noun: &'static str,
    process: u32,
    value: Mutex<Option<T>>,
}

impl<T: Send> Owned<T> {
    pub fn new(noun: &'static str, value: T) -> Self {
        Self { noun, process: process::id(), value: Mutex::new(Some(value)) }
    }

    pub fn is_inherited(&self) -> bool {
        self.process != process::id()
    }

    /// A clone, as [`Self::lock`] would allow it, without asking the system for the process again.
    pub fn get(&self, caller: Caller) -> Result<T, Failure>
    where
        T: Clone,
    {
        let slot = (self.process == caller.process).then(|| self.value.try_lock()).flatten();
        slot.and_then(|slot| slot.clone()).map_or_else(|| Ok(self.lock()?.clone()), Ok)
    }

    /// Never waits, since the holder may be further up this thread's stack.
    pub fn lock(&self) -> Result<MappedMutexGuard<'_, T>, Failure> {
        MutexGuard::try_map(self.slot()?, Option::as_mut).map_err(|_| self.misuse("is closed"))
    }

    pub fn take(&self) -> Result<T, Failure> {
        self.slot()?.take().ok_or_else(|| self.misuse("is closed"))
    }

    /// Drops the value, unless it is busy or inherited. That may wait for threads that want the GIL.
    pub fn close(&self, py: Python) {
        if let Ok(value) = self.take() {
            // Python may be dropping us on the way out of an exception.
            let passing = PyErr::take(py);
            // This fails only where the thread could not have made the value.
            let _ = enter(py);
            py.detach(|| drop(value));
            passing.into_iter().for_each(|passing| passing.restore(py));
        }
    }

    fn slot(&self) -> Result<MutexGuard<'_, Option<T>>, Failure> {
        if self.is_inherited() {
            return Err(self.misuse(
                "belongs to the process that forked this one; connect again here, with \
                 `read_only=True` if that process keeps the database open",
            ));
        }
        self.value.try_lock().ok_or_else(|| self.misuse("is busy with another call"))
    }

    fn misuse(&self, cause: &str) -> Failure {
        Failure::Misuse(format!("the {} {cause}", self.noun))
    }
}

impl<T: Send> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.value.get_mut().take());
        } else if self.value.get_mut().is_some() {
            Python::try_attach(|py| self.close(py));
        }
    }
}
