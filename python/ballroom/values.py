"""The values that Python has no class of its own for."""

import datetime
import decimal
import enum
import numbers
import os
import sys
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ballroom.errors import DataTypeError


# Not frozen, which would make each several times slower to build.
@dataclass(slots=True, unsafe_hash=True)
class Node:
    """A node as a statement left it. `node["title"]` is a property. Equal ids make equal nodes."""

    id: int
    labels: tuple[str, ...] = field(compare=False)
    properties: dict[str, Any] = field(compare=False)
    # None in a table that has no key.
    key: Any = field(compare=False, default=None, repr=False)

    def __getitem__(self, name: str) -> Any:
        return self.properties[name]


@dataclass(slots=True, unsafe_hash=True)
class Edge:
    """An edge as a statement left it. `source` and `target` are the ids of nodes."""

    id: int
    type: str = field(compare=False)
    source: int = field(compare=False)
    target: int = field(compare=False)
    properties: dict[str, Any] = field(compare=False)

    def __getitem__(self, name: str) -> Any:
        return self.properties[name]


@dataclass(frozen=True, slots=True)
class Path:
    """A walk, in which `edges[i]` joins `nodes[i]` and `nodes[i + 1]` in either direction."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


@dataclass(frozen=True, slots=True)
class Duration:
    """A length of time that a `timedelta` cannot hold, since it has months or nanoseconds."""

    months: int = 0
    days: int = 0
    seconds: int = 0
    nanoseconds: int = 0


class Progress(NamedTuple):
    """How far a load or a procedure has come. `loss` is the latest, while training."""

    phase: str
    done: int
    total: int
    loss: float | None


def _simplify(value: Any) -> Any:
    """Something nearer to the exact built-in types, which the native module reads by itself."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        return _from_numpy(value, numpy)
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    match value:
        case enum.Enum():
            return value.value
        case str():
            return str.__str__(value)
        case numbers.Integral():
            return int(value)
        case numbers.Real() | decimal.Decimal():
            return float(value)
        case datetime.datetime():
            return datetime.datetime.combine(value.date(), value.timetz())
        case datetime.date():
            return datetime.date(value.year, value.month, value.day)
        case datetime.timedelta():
            return datetime.timedelta(value.days, value.seconds, value.microseconds)
        case uuid.UUID():
            return str(value)
        case os.PathLike():
            return os.fspath(value)
        case Mapping():
            return dict(value)
        case bytes() | bytearray() | memoryview():
            raise DataTypeError("bytes are not a value", "decode them, or use `.hex()`")
        case Sequence() | set() | frozenset():
            return list(value)
    # Series of pandas and Polars, Arrow's arrays and scalars, and tensors.
    for method in ("to_pylist", "as_py", "to_list", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise DataTypeError(f"a {type(value).__name__} is not a value that Ballroom has")


def _from_numpy(value: Any, numpy: Any) -> Any:
    if value.dtype.kind in "mM" and numpy.datetime_data(value.dtype)[0] in ("ns", "ps", "fs", "as"):
        # Anything finer would become a bare integer.
        return value.astype(f"{value.dtype.kind}8[us]").tolist()
    if value.dtype.kind == "f" and value.ndim == 0:
        return float(value)
    if value.dtype.kind == "f" and value.dtype.itemsize <= 4 and value.ndim > 0:
        if value.ndim > 1:
            return list(value)
        if not numpy.ma.is_masked(value):
            return numpy.array(value, dtype=numpy.float32, order="C")
    return value.tolist()
