//! Lets any thread see Ctrl-C while Python's main thread is inside the library.
//!
//! Only the main thread can ask Python about signals, and it may be waiting for rayon. But Python's
//! handler also writes each signal's number to a wakeup socket, which we lend it for the call.

use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;

const SIGINT: u8 = 2;

/// `signal.set_wakeup_fd`. It is written in C, so calling it runs no pending handler.
static SET_WAKEUP: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

pub struct Listener {
    reader: UnixStream,
    _writer: UnixStream,
    heard: Vec<u8>,
    /// The socket that Python had before, such as asyncio's, or -1.
    previous: i32,
}

impl Listener {
    /// For the main thread only. With no socket to spare, Ctrl-C waits for the end of the call.
    pub fn start(py: Python) -> Option<Self> {
        let (reader, writer) = UnixStream::pair().ok()?;
        reader.set_nonblocking(true).and(writer.set_nonblocking(true)).ok()?;
        let previous = set_wakeup(py, writer.as_raw_fd()).ok()?;
        Some(Self { reader, _writer: writer, heard: Vec::new(), previous })
    }

    pub fn has_heard_ctrl_c(&mut self) -> bool {
        // It ends with `WouldBlock`, and keeps what it has read.
        let _ = self.reader.read_to_end(&mut self.heard);
        self.heard.contains(&SIGINT)
    }

    /// Gives the earlier socket back, with the signals that it missed.
    pub fn stop(mut self, py: Python) -> PyResult<()> {
        set_wakeup(py, self.previous).or_else(|_| set_wakeup(py, -1))?;
        if self.previous >= 0 {
            self.has_heard_ctrl_c();
            if !self.heard.is_empty() {
                let missed = PyBytes::new(py, &self.heard);
                py.import("os")?.call_method1("write", (self.previous, missed))?;
            }
        }
        Ok(())
    }
}

fn set_wakeup(py: Python, socket: i32) -> PyResult<i32> {
    SET_WAKEUP.import(py, "_signal", "set_wakeup_fd")?.call1((socket,))?.extract()
}
