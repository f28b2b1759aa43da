//! The one error type of the library.

use std::fmt;

use ballroom_grammar::Span;

/// The result of anything in this library that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The statement is malformed, or could never run whatever the data.
    Syntax,
    /// The statement is well formed but asks for something meaningless.
    Semantic,
    /// A table, subgraph, result or procedure does not exist, or exists already.
    Name,
    /// A parameter was not given.
    ParameterMissing,
    /// A value has the wrong type.
    Type,
    /// An argument or option has the right type and an unusable value.
    Argument,
    /// An overflow or a division by zero.
    Arithmetic,
    /// A deleted node or edge was used.
    EntityNotFound,
    /// A write would break a rule of the schema.
    Constraint,
    /// A transaction statement came at the wrong time, or a write met a read-only database.
    Transaction,
    /// A file to load cannot be found or understood.
    File,
    /// The database's own files cannot be opened, read or written.
    Storage,
    /// A stated limit on size, memory or time was passed.
    Limit,
    /// The statement was cancelled.
    Cancelled,
    /// A fault in Ballroom. Bad input never causes one.
    Internal,
}

/// A failure: its kind, its cause and, where known, its place in the statement and a way out.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    hint: Option<String>,
    /// The option at fault, for whoever knows its place.
    option: Option<&'static str>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            span: None,
            hint: None,
            option: None,
        }))
    }

    /// Points at `span`, unless the error has a place already: the innermost one is the most exact.
    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// For a direct call, which has no text to point into.
    pub(crate) fn unplaced(mut self) -> Self {
        self.0.span = None;
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Lays the fault on an option, for whoever knows its place.
    pub(crate) fn of_option(mut self, name: &'static str) -> Self {
        self.0.option = Some(name);
        self
    }

    /// Says that there is no `what` called `name`, and which of the `known` may have been meant.
    pub(crate) fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::new(ErrorKind::Name, format!("there is no {what} `{name}`")).suggesting(name, known)
    }

    /// Hints at the known name nearest to a misspelt one, if any is near.
    pub(crate) fn suggesting<S: AsRef<str>>(
        self,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        match nearest_name(name, known) {
            Some(nearest) => self.with_hint(format!("did you mean `{}`?", nearest.as_ref())),
            None => self,
        }
    }

    pub(crate) fn option(&self) -> Option<&'static str> {
        self.0.option
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The bytes of the statement's text that are at fault.
    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

/// Gives a failure of any layer its place in the statement.
pub(crate) trait Locate<T> {
    fn at(self, span: Span) -> Result<T>;
}

impl<T, E: Into<Error>> Locate<T> for Result<T, E> {
    fn at(self, span: Span) -> Result<T> {
        self.map_err(|error| error.into().at(span))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Error {}

impl From<ballroom_engines::Error> for Error {
    fn from(error: ballroom_engines::Error) -> Self {
        use ballroom_engines::Error as Engine;
        let kind = match error {
            Engine::Option { name, message } => {
                return Self::new(ErrorKind::Argument, message).of_option(name);
            }
            Engine::Cancelled => ErrorKind::Cancelled,
            Engine::Input(_) | Engine::Node { .. } => ErrorKind::Argument,
            Engine::Tensor(_) => ErrorKind::Internal,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<ballroom_grammar::SyntaxError> for Error {
    fn from(error: ballroom_grammar::SyntaxError) -> Self {
        let kind = if error.is_limit { ErrorKind::Limit } else { ErrorKind::Syntax };
        let (message, span, hint) = (error.message, Some(error.span), error.hint);
        Self(Box::new(Details { kind, message, span, hint, option: None }))
    }
}

impl From<ballroom_storage::Error> for Error {
    fn from(error: ballroom_storage::Error) -> Self {
        use ballroom_storage::Error as Store;
        let message = error.to_string();
        let kind = match error {
            Store::Row { cause, .. } => return Self::from(*cause),
            Store::Unknown { name, known, .. } => {
                return Self::new(ErrorKind::Name, message).suggesting(&name, known);
            }
            Store::Constraint(_) | Store::Connected(_) => ErrorKind::Constraint,
            Store::Type(_) => ErrorKind::Type,
            Store::Exists(_) => ErrorKind::Name,
            Store::Deleted(_) => ErrorKind::EntityNotFound,
            Store::ReadOnly | Store::Deadlock => ErrorKind::Transaction,
            Store::Cancelled => ErrorKind::Cancelled,
            Store::Io { .. } | Store::Corrupt { .. } | Store::Format { .. } | Store::Locked(_) => {
                ErrorKind::Storage
            }
        };
        Self::new(kind, message)
    }
}

/// The known name that `name` most likely misspells.
pub(crate) fn nearest_name<S: AsRef<str>>(
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> Option<S> {
    let name = name.to_lowercase();
    let most_edits = name.chars().count().div_ceil(3);
    known
        .into_iter()
        // The open table has no name.
        .filter(|known| !known.as_ref().is_empty())
        .map(|known| (strsim::osa_distance(&name, &known.as_ref().to_lowercase()), known))
        .filter(|(edits, _)| *edits <= most_edits)
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, nearest)| nearest)
}
