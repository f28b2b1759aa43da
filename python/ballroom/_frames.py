"""Tables of other libraries, none of which is needed until it is used."""

import importlib
import importlib.util
import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

from ballroom import _native
from ballroom.errors import ArgumentError, DataTypeError

# Names of columns, and rows of values.
Rows = tuple[list[str], Iterable[Sequence[Any]]]


def require(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(f"this needs {name}: pip install {name}", name=name) from None


def optional(name: str) -> Any:
    return require(name) if importlib.util.find_spec(name) else None


def to_pandas(result: object, rows: _native.Rows) -> Any:
    pandas, pyarrow = require("pandas"), optional("pyarrow")
    if pyarrow is None:
        return pandas.DataFrame(rows.rewound().fetch(), columns=rows.columns())
    table = pyarrow.table(result)
    frame = table.to_pandas()
    for position, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if pyarrow.types.is_integer(field.type) and column.null_count:
            # As floats, large keys would be rounded.
            frame[field.name] = column.to_pandas(types_mapper=lambda _: pandas.Int64Dtype())
        elif field.metadata or "struct<" in str(field.type):
            # Arrow holds these as text or structs, and pandas can hold the values themselves.
            frame[field.name] = pandas.Series(rows.column(position), dtype=object)
    return frame


def loadable(data: Any, columns: Sequence[str] | None) -> Any:
    """`data` as `Rows`, or as something with `__arrow_c_stream__`."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
        data = from_polars(data.lazy(), polars)
    is_frame = pandas is not None and isinstance(data, pandas.DataFrame)
    is_table = is_frame or hasattr(data, "__arrow_c_stream__") or isinstance(data, Mapping)
    if columns is not None:
        if is_table:
            raise ArgumentError("`columns` is for rows that have no names of their own")
        return list(columns), data
    if is_frame:
        return from_pandas(data)
    if isinstance(data, Mapping):
        return from_columns(data)
    if is_table:
        return data
    if not isinstance(data, Iterable):
        raise DataTypeError(f"a {type(data).__name__} is not a table, a path or rows")
    return from_dicts(list(data))


def from_pandas(frame: Any) -> Any:
    if named := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(named)
    frame = frame.rename(columns=str)
    if (pyarrow := optional("pyarrow")) and frame.columns.is_unique:
        try:
            return pyarrow.Table.from_pandas(frame, preserve_index=False)
        except (pyarrow.ArrowException, OverflowError):
            pass  # A column mixes types, which rows may do.
    values = frame.astype(object).where(frame.notna(), None)
    return list(frame.columns), values.itertuples(index=False, name=None)


def from_polars(frame: Any, polars: Any) -> Any:
    """Without the type Null, which Polars exports in a form that Arrow's reader refuses."""
    frame = frame.select(polars.exclude(polars.Null))
    return frame.cast({polars.List(polars.Null): polars.List(polars.String)}).collect()


def from_columns(columns: Mapping[str, Any]) -> Rows:
    for name, column in columns.items():
        if not isinstance(name, str) or isinstance(column, str) or not isinstance(column, Sized):
            raise DataTypeError(f"{name!r} is not the name of a sequence of values")
    if len({len(column) for column in columns.values()}) > 1:
        raise ArgumentError("the columns differ in length")
    # A list is read far sooner than NumPy's scalars are.
    plain = (it.tolist() if is_numbers(it) else it for it in columns.values())
    return list(columns), zip(*plain, strict=True)


def is_numbers(column: Any) -> bool:
    kind = getattr(getattr(column, "dtype", None), "kind", None)
    return kind in ("b", "i", "u", "f") and column.ndim == 1


def from_dicts(rows: Sequence[Any]) -> Rows:
    if not all(isinstance(row, Mapping) for row in rows):
        raise ArgumentError("rows that are not dicts need `columns`")
    names = list({name: None for row in rows for name in row})
    if not all(isinstance(name, str) for name in names):
        raise DataTypeError("the names of columns must be strings")
    return names, ([row.get(name) for name in names] for row in rows)
