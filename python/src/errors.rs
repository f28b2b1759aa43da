//! Failures as the exceptions of `ballroom.errors`.

use ballroom::ErrorKind;
use pyo3::prelude::*;

/// What can go wrong while the GIL is released.
pub enum Failure {
    Library(ballroom::Error),
    /// A handle was closed, busy or inherited.
    Misuse(String),
    Panic(String),
}

impl From<ballroom::Error> for Failure {
    fn from(error: ballroom::Error) -> Self {
        Self::Library(error)
    }
}

impl Failure {
    /// The exception, with its place in `statement` if it has one.
    pub fn into_exception(self, py: Python, statement: Option<&str>) -> PyErr {
        match self {
            Self::Library(error) => {
                let start = error.span().map(|span| span.start);
                let place = statement
                    .zip(start)
                    .and_then(|(text, start)| Some((text, text.get(..start)?.chars().count())));
                build(py, class_of(error.kind()), error.message(), error.hint(), place)
            }
            Self::Misuse(message) => exception(py, "InterfaceError", &message),
            Self::Panic(message) => exception(py, "InternalError", &message),
        }
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| failure.into_exception(py, None))
    }
}

/// An exception of the class with this name.
pub fn exception(py: Python, class: &str, message: &str) -> PyErr {
    build(py, class, message, None, None)
}

fn build(
    py: Python,
    class: &str,
    message: &str,
    hint: Option<&str>,
    place: Option<(&str, usize)>,
) -> PyErr {
    let class = py.import("ballroom.errors").and_then(|errors| errors.getattr(class));
    let made = class.and_then(|class| class.call1((message, hint, place)));
    made.map_or_else(|error| error, PyErr::from_value)
}

fn class_of(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::Syntax => "QuerySyntaxError",
        ErrorKind::Semantic => "SemanticError",
        ErrorKind::Name => "CatalogError",
        ErrorKind::ParameterMissing => "ParameterError",
        ErrorKind::Type => "DataTypeError",
        ErrorKind::Argument => "ArgumentError",
        ErrorKind::Arithmetic => "CalculationError",
        ErrorKind::EntityNotFound => "DeletedError",
        ErrorKind::Constraint => "ConstraintError",
        ErrorKind::Transaction => "TransactionError",
        ErrorKind::File => "FileError",
        ErrorKind::Storage => "StorageError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::Cancelled => "CancelledError",
        _ => "InternalError",
    }
}
