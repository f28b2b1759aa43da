//! The queue for the right to write. Writers are served in order, so that none starves.

use std::collections::VecDeque;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};

/// How often a waiting writer asks whether it is still wanted.
const POLL: Duration = Duration::from_millis(20);
/// How long a thread waits behind its own transaction, which it may just have handed to another.
const HANDOVER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Queue {
    line: Mutex<Line>,
    moved: Condvar,
}

#[derive(Default)]
struct Line {
    issued: u64,
    /// Each writer's ticket and the thread that it was last seen on. The first has its turn.
    writers: VecDeque<(u64, ThreadId)>,
}

impl Queue {
    /// Waits for a turn, which [`Self::leave`] must end.
    pub fn enter(&self, is_cancelled: &dyn Fn() -> bool) -> Result<()> {
        let (mut line, thread) = (self.line.lock(), thread::current().id());
        line.issued += 1;
        let (ticket, mut blocked_since) = (line.issued, None);
        line.writers.push_back((ticket, thread));
        while line.writers[0].0 != ticket {
            let is_deadlocked = line.writers[0].1 == thread
                && blocked_since.get_or_insert_with(Instant::now).elapsed() > HANDOVER;
            if is_deadlocked || is_cancelled() {
                line.writers.retain(|writer| writer.0 != ticket);
                return Err(if is_deadlocked { Error::Deadlock } else { Error::Cancelled });
            }
            self.moved.wait_for(&mut line, POLL);
        }
        Ok(())
    }

    /// Notes that the turn is now in this thread's hands.
    pub fn take_over(&self) {
        self.line.lock().writers[0].1 = thread::current().id();
    }

    pub fn leave(&self) {
        self.line.lock().writers.pop_front();
        self.moved.notify_all();
    }
}
