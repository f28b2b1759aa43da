//! `ballroom._native`: the library's calls and values, for the Python package to wrap.

mod arrays;
mod errors;
mod handle;
mod interrupt;
mod parameters;
mod process;
mod results;
mod values;
mod watcher;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::handle::Handle;
    #[pymodule_export]
    use super::results::{Rows, Stream};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The statements of a script.
    #[pyfunction]
    fn split(script: &str) -> Vec<String> {
        ballroom::split(script).into_iter().map(|piece| piece.text).collect()
    }

    /// Runs the `ballroom` command, and gives its exit status.
    #[pyfunction]
    fn shell(py: Python, arguments: Vec<OsString>) -> u8 {
        let set_variable = |name: &str, value: &str| {
            // The command works without the variable too.
            let _ = Python::attach(|py| py.import("os")?.getattr("environ")?.set_item(name, value));
        };
        py.detach(|| ballroom::shell::main(arguments, set_variable))
    }
}
