"""What a statement gives back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ballroom import _display, _frames, _graphs, _native

if TYPE_CHECKING:
    import networkx
    import pandas
    import polars
    import pyarrow
    from typing_extensions import Self

Row = tuple[Any, ...]


class Result:
    """The rows of a statement that has ended. They outlive their connection.

    Fetching and iterating go through the rows once. The `to_` methods always give all of them.
    """

    __slots__ = ("_rows",)

    def __init__(self, rows: _native.Rows) -> None:
        self._rows = rows

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._rows.columns()

    @property
    def notices(self) -> list[str]:
        """What the statement had to say besides, such as that a label exists nowhere."""
        return self._rows.notices()

    @property
    def counts(self) -> dict[str, int]:
        """What the statement changed: `nodes_created`, `edges_deleted`, `properties_set`..."""
        return self._rows.counts()

    def fetchall(self) -> list[Row]:
        """The rows that are left."""
        return self._rows.fetch()

    def fetchmany(self, size: int) -> list[Row]:
        """The next `size` rows, or those that are left."""
        return self._rows.fetch(size)

    def fetchone(self) -> Row | None:
        """The next row, if there is one."""
        rows = self._rows.fetch(1)
        return rows[0] if rows else None

    def to_dicts(self) -> list[dict[str, Any]]:
        """A dict for each row."""
        columns = self.columns
        return [dict(zip(columns, row, strict=True)) for row in self._rows.rewound().fetch()]

    def to_arrow(self) -> pyarrow.Table:
        """An Arrow table."""
        return _frames.require("pyarrow").table(self)

    def to_pandas(self) -> pandas.DataFrame:
        """A pandas frame."""
        return _frames.to_pandas(self, self._rows)

    def to_polars(self) -> polars.DataFrame:
        """A Polars frame."""
        frame: polars.DataFrame = _frames.require("polars").DataFrame(self)
        return frame

    def to_networkx(self, *, directed: bool = True, multigraph: bool = True) -> networkx.Graph:
        """The nodes, edges and paths in the rows, and the ends of those edges.

        A node is named by its key or its property `id` if all have different ones, and otherwise
        by its id. Besides their properties, nodes have the attribute `_labels` and edges `_type`.
        """
        return _graphs.to_networkx(self._rows, directed, multigraph)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.arrow_stream()

    def __iter__(self) -> Iterator[Row]:
        while rows := self._rows.fetch(1):
            yield rows[0]

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return _display.as_text(self.columns, self._rows.texts(_display.MOST_ROWS), self._notes())

    def _repr_html_(self) -> str:
        return _display.as_html(self.columns, self._rows.texts(_display.MOST_ROWS), self._notes())

    def _notes(self) -> list[str]:
        shown = f"the first {_display.MOST_ROWS} of " * (len(self) > _display.MOST_ROWS)
        count = f"{shown}{len(self):,} row{'s' * (len(self) != 1)}" * bool(self.columns)
        return [note for note in (count, self._rows.summary(), *self.notices) if note] or ["done"]


class Stream:
    """The rows of a running query, a few thousand at a time. Closing or dropping it stops that."""

    __slots__ = ("__weakref__", "_pending", "_stream", "columns")

    def __init__(self, stream: _native.Stream) -> None:
        self._stream = stream
        self._pending: Iterator[Row] = iter(())
        self.columns: list[str] = stream.columns()

    @property
    def notices(self) -> list[str]:
        """What the query has had to say so far."""
        return self._stream.notices()

    def batches(self, rows: int = 65_536) -> Iterator[Result]:
        """The rows as results of at least `rows` each, but for the last. Use this or iterate."""
        while (batch := self._stream.next_batch(rows)) is not None:
            yield Result(batch)

    def close(self) -> None:
        """Stops the query."""
        self._pending = iter(())
        self._stream.close()

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Row:
        while (row := next(self._pending, None)) is None:
            if (batch := self._stream.next_batch(1)) is None:
                raise StopIteration
            self._pending = iter(batch.fetch())
        return row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
