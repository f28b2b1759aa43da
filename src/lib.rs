//! An embedded graph database that finds communities and keeps them current.

mod error;

pub use ballroom_grammar::Span;
pub use ballroom_storage::Value;
pub use error::{Error, ErrorKind, Result};
