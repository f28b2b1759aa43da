//! What can go wrong in the store.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::ids::NodeId;
use crate::value::Value;

/// The result of anything in the store that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its text is a whole message for the user.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A write would break a rule of the schema.
    #[error("{0}")]
    Constraint(String),
    /// A node was deleted and its edges were not.
    #[error("cannot delete a node that still has edges; delete them too, or use DETACH DELETE")]
    Connected(NodeId),
    /// A value does not fit its column.
    #[error("{0}")]
    Type(String),
    /// Nothing has this name.
    #[error("there is no {what} `{name}`")]
    Unknown {
        /// What was looked for: "table", "property", "subgraph" and so on.
        what: &'static str,
        /// The name given.
        name: String,
        /// The names that there are, to suggest one from.
        known: Box<[Arc<str>]>,
    },
    /// A name is taken.
    #[error("{0}")]
    Exists(String),
    /// A deleted node or edge was used.
    #[error("the {0} has been deleted")]
    Deleted(&'static str),
    /// One row of a bulk append is at fault.
    #[error("{cause}")]
    Row {
        /// The row's position among all the rows of the call, from 0.
        index: usize,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// A file of the database cannot be read or written.
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// A file of the database is damaged.
    #[error("{} is damaged: {detail}", path.display())]
    Corrupt {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        detail: &'static str,
    },
    /// The folder holds something else, or a database in a newer format.
    #[error("cannot open {}: {detail}", path.display())]
    Format {
        /// The folder.
        path: PathBuf,
        /// Why not.
        detail: String,
    },
    /// The database is open for writing elsewhere.
    #[error("{} is already open for writing; close it there, or open it read-only", .0.display())]
    Locked(PathBuf),
    /// A write met a database that was opened read-only.
    #[error("the database is open read-only")]
    ReadOnly,
    /// A thread would have waited for its own transaction.
    #[error("this thread has a transaction open; write through that one, or end it first")]
    Deadlock,
    /// The wait for another writer was given up.
    #[error("the statement was cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        Self::Io { path: path.to_owned(), cause: Arc::new(cause) }
    }

    /// The failure of a commit that could not be taken back either.
    pub(crate) fn in_doubt(self) -> Self {
        let Self::Io { path, cause } = self else { return self };
        let text = format!("{cause}; after reopening, check whether this commit took effect");
        Self::io(&path, io::Error::new(cause.kind(), text))
    }

    pub(crate) fn corrupt(path: &Path, detail: &'static str) -> Self {
        Self::Corrupt { path: path.to_owned(), detail }
    }

    pub(crate) fn unknown<'a>(
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a Arc<str>>,
    ) -> Self {
        Self::Unknown { what, name: name.to_owned(), known: known.into_iter().cloned().collect() }
    }

    pub(crate) fn in_row(self, index: usize) -> Self {
        Self::Row { index, cause: Box::new(self) }
    }
}

/// A key or a time as a message shows it.
pub(crate) fn show(value: &Value) -> String {
    match value {
        Value::Bool(value) => value.to_string(),
        Value::Int(value) => value.to_string(),
        Value::Float(value) => value.to_string(),
        Value::String(text) => format!("'{}'", text.escape_debug()),
        Value::Date(date) => date.to_string(),
        Value::DateTime(time) => time.timestamp().to_string(),
        other => other.type_name().to_owned(),
    }
}
