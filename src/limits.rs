//! How much time and memory a statement may take.
//!
//! Memory is measured, not counted: the system knows of every allocation, whether an operator, a
//! function, a transaction or an engine made it.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::error::{Error, ErrorKind};

/// A statement that ends sooner never asks the system anything.
const FIRST_LOOK: Duration = Duration::from_millis(1);
const BETWEEN_LOOKS: Duration = Duration::from_millis(4);
/// The default limit is worked out only for a statement that has taken this much.
const ALWAYS_AFFORDABLE: u64 = 32 << 20;

/// What one statement may take. Past that it fails with [`ErrorKind::Limit`] and changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The bytes by which the process may grow while the statement runs, mapped files aside. The
    /// default is half of the machine's memory, or three quarters of what is free if that is less.
    /// It is enforced on Linux only.
    pub memory: Option<u64>,
    /// How long the statement may run. The default is for ever.
    pub timeout: Option<Duration>,
}

/// Holds one statement to its limits.
pub(crate) struct Watch {
    limits: Limits,
    started: Instant,
    /// In nanoseconds from the start.
    next_look: AtomicU64,
    memory_at_start: OnceLock<u64>,
    default_memory: OnceLock<u64>,
    breach: OnceLock<Error>,
}

impl Watch {
    pub fn new(limits: Limits) -> Self {
        let (memory_at_start, default_memory, breach) = Default::default();
        let (started, next_look) = (Instant::now(), (FIRST_LOOK.as_nanos() as u64).into());
        Self { limits, started, next_look, memory_at_start, default_memory, breach }
    }

    /// The limit that the statement was found to have passed.
    pub fn breach(&self) -> Option<&Error> {
        self.breach.get()
    }

    /// Whether it has passed one by now. Most calls only read the clock.
    #[inline]
    pub fn is_breached(&self) -> bool {
        if self.started.elapsed().as_nanos() as u64 >= self.next_look.load(Relaxed) {
            self.look(0);
        }
        self.breach.get().is_some()
    }

    /// Measures the statement as if it had taken `extra` more bytes already.
    #[cold]
    pub fn look(&self, extra: u64) {
        let elapsed = self.started.elapsed();
        self.next_look.store((elapsed + BETWEEN_LOOKS).as_nanos() as u64, Relaxed);
        let (message, hint) = match self.limits.timeout {
            Some(timeout) if elapsed > timeout => (
                format!("the statement ran past its timeout of {timeout:?}"),
                "narrow it, or raise the timeout",
            ),
            _ => match self.passed_memory_limit(extra) {
                Some(limit) => (
                    format!("the statement needs more than its {} MiB of memory", limit >> 20),
                    "narrow it, add a LIMIT, or raise the memory limit",
                ),
                None => return,
            },
        };
        self.breach.get_or_init(|| Error::new(ErrorKind::Limit, message).with_hint(hint));
    }

    fn passed_memory_limit(&self, extra: u64) -> Option<u64> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let held = bytes(&status, "RssAnon:")? + bytes(&status, "VmSwap:").unwrap_or(0);
        let at_start = *self.memory_at_start.get_or_init(|| held);
        let taken = held.saturating_sub(at_start);
        let limit = match self.limits.memory {
            Some(limit) => limit,
            None if taken + extra < ALWAYS_AFFORDABLE => return None,
            None => *self
                .default_memory
                .get_or_init(|| share_of_machine(at_start, taken).unwrap_or(u64::MAX)),
        };
        (taken + extra > limit).then_some(limit)
    }
}

/// A field of a file in `/proc`, where sizes are in KiB.
fn bytes(text: &str, field: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

fn share_of_machine(at_start: u64, taken: u64) -> Option<u64> {
    let machine = fs::read_to_string("/proc/meminfo").ok()?;
    let total = bytes(&machine, "MemTotal:")?.min(container_memory().unwrap_or(u64::MAX));
    let free = (bytes(&machine, "MemAvailable:")? + taken).min(total.saturating_sub(at_start));
    Some((total / 2).min(free / 4 * 3))
}

/// The least limit among the control groups that hold the process, in either version of those.
fn container_memory() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let limits = groups.lines().filter_map(|line| {
        let (controller, group) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controller {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let limit = |group: &Path| {
            let path = Path::new("/sys/fs/cgroup").join(controller).join(group).join(file);
            fs::read_to_string(path).ok()?.trim().parse::<u64>().ok()
        };
        Path::new(group).ancestors().filter_map(limit).min()
    });
    limits.min()
}
