"""An embedded graph database that finds communities and keeps them current.

Start with `connect`.
"""

from ballroom._native import VERSION as __version__
from ballroom.connection import Connection, Transaction, connect
from ballroom.errors import (
    ArgumentError,
    CalculationError,
    CancelledError,
    CatalogError,
    ConstraintError,
    DataError,
    DataTypeError,
    DeletedError,
    Error,
    FileError,
    InterfaceError,
    InternalError,
    LimitError,
    ParameterError,
    QueryError,
    QuerySyntaxError,
    SemanticError,
    StorageError,
    TransactionError,
)
from ballroom.result import Result, Stream
from ballroom.values import Duration, Edge, Node, Path, Progress

__all__ = [
    "ArgumentError",
    "CalculationError",
    "CancelledError",
    "CatalogError",
    "Connection",
    "ConstraintError",
    "DataError",
    "DataTypeError",
    "DeletedError",
    "Duration",
    "Edge",
    "Error",
    "FileError",
    "InterfaceError",
    "InternalError",
    "LimitError",
    "Node",
    "ParameterError",
    "Path",
    "Progress",
    "QueryError",
    "QuerySyntaxError",
    "Result",
    "SemanticError",
    "StorageError",
    "Stream",
    "Transaction",
    "TransactionError",
    "__version__",
    "connect",
]
