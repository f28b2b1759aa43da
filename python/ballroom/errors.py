"""Everything that Ballroom raises is an `Error`. A statement that fails changes nothing."""

from ballroom import _display


class Error(Exception):
    """A failure, with its cause and, where known, a way out and its place in the statement."""

    def __init__(
        self, message: str, hint: str | None = None, place: tuple[str, int] | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        # Counted from 1, and None if the error has no place.
        self.line: int | None = None
        self.column: int | None = None
        self._excerpt = ""
        if place is not None:
            statement, offset = place
            self.line = statement.count("\n", 0, offset) + 1
            self.column = offset - statement.rfind("\n", 0, offset)
            self._excerpt = _display.excerpt(statement, offset)

    def __str__(self) -> str:
        text = _display.printable(self.message + (f" ({self.hint})" if self.hint else ""))
        if self.line is None:
            return text
        return f"{text}\nat line {self.line}, column {self.column}:\n{self._excerpt}"


class QueryError(Error):
    """The statement cannot run as it is written."""


class QuerySyntaxError(QueryError):
    """The statement is malformed, or could never run whatever the data."""


class SemanticError(QueryError):
    """The statement is well formed but asks for something meaningless."""


class CatalogError(QueryError):
    """A table, subgraph, result or procedure does not exist, or exists already."""


class ParameterError(QueryError):
    """A parameter was not given."""


class DataError(Error):
    """A value is at fault."""


class DataTypeError(DataError, TypeError):
    """A value has the wrong type."""


class ArgumentError(DataError, ValueError):
    """An argument or option has the right type and an unusable value."""


class CalculationError(DataError, ArithmeticError):
    """An overflow or a division by zero."""


class DeletedError(DataError):
    """A deleted node or edge was used."""


class ConstraintError(DataError):
    """A write would break a rule of the schema."""


class TransactionError(Error):
    """A write met a read-only database or transaction, or would wait for its own thread."""


class FileError(Error):
    """A file to load cannot be found or understood."""


class StorageError(Error):
    """The database's own files cannot be opened, read or written."""


class LimitError(Error):
    """A stated limit on size, memory or time was passed."""


class CancelledError(Error):
    """The statement was interrupted."""


class InterfaceError(Error):
    """A connection, transaction or stream is closed, is busy, or belongs to another process."""


class InternalError(Error):
    """A fault in Ballroom. Bad input never causes one."""
