//! An embedded graph database that finds communities and keeps them current.

mod context;
mod error;
mod options;

pub use ballroom_engines::Progress;
pub use ballroom_grammar::Span;
pub use ballroom_storage::{Map, Value};
pub use context::{CancelHandle, Observer};
pub use error::{Error, ErrorKind, Result};
