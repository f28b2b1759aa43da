"""Connections and transactions."""

from __future__ import annotations

import contextlib
import datetime
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from ballroom import _folders, _frames, _graphs, _native
from ballroom.errors import ArgumentError
from ballroom.result import Result, Stream
from ballroom.values import Progress

if TYPE_CHECKING:
    import networkx
    import numpy
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self

Parameters = Mapping[str, Any]
OnProgress = Callable[[Progress], object]


def connect(
    path: str | os.PathLike[str] | None = None,
    *,
    read_only: bool = False,
    timeout: float | None = None,
    memory_limit: int | None = None,
) -> Connection:
    """Opens the database in a folder, which is made if it is missing, or else a temporary one.

    With `read_only` it creates nothing, and follows the process that is writing the folder.
    `timeout` is the seconds, and `memory_limit` the bytes, that each statement may take.
    """
    if path == ":memory:":
        path = None
    if path is None and read_only:
        raise ArgumentError("a temporary database cannot be read-only")
    if any(limit is not None and not 0 < limit < 2**63 for limit in (timeout, memory_limit)):
        raise ArgumentError("`timeout` and `memory_limit` must be finite and above 0")
    time = None if timeout is None else datetime.timedelta(seconds=min(timeout, 1e12))
    memory = None if memory_limit is None else int(memory_limit)
    with _folders.lock:
        root = (
            _native.Handle(path, read_only) if path is None or read_only else _folders.writer(path)
        )
        return Connection(root.sibling(time, memory), root)


class _Calls:
    """What connections and transactions have in common."""

    __slots__ = ("__weakref__", "_handle", "_open")

    def __init__(self, handle: _native.Handle, open: weakref.WeakSet[Any]) -> None:
        self._handle = handle
        # The streams and transactions that hold the database open.
        self._open = open

    def execute(
        self,
        statement: str,
        parameters: Parameters | None = None,
        *,
        progress: OnProgress | None = None,
    ) -> Result:
        """Runs one statement. `progress` is called on any thread, and what it raises cancels."""
        return Result(self._handle.execute(statement, parameters, progress))

    def executemany(self, statement: str, each: Iterable[Parameters]) -> None:
        """Runs a statement for each set of parameters, all in one transaction."""
        with self._together() as calls:
            for parameters in each:
                calls.execute(statement, parameters)

    def execute_script(self, script: str, parameters: Parameters | None = None) -> list[Result]:
        """Runs statements with `;` between them, one by one, and stops at the first error."""
        return [self.execute(statement, parameters) for statement in _native.split(script)]

    def stream(self, query: str, parameters: Parameters | None = None) -> Stream:
        """Starts a query that only reads, and gives its rows as they are found."""
        stream = Stream(self._handle.stream(query, parameters))
        self._open.add(stream)
        return stream

    def copy_from(
        self,
        table: str,
        data: Any,
        /,
        *,
        columns: Sequence[str] | None = None,
        progress: OnProgress | None = None,
        **options: Any,
    ) -> Result:
        """Loads data as `COPY table FROM` does, with its options as keywords (`from_` for `from`).

        `data` is a pandas or Polars frame, anything that exports an Arrow stream, a dict of
        columns, an iterable of dicts, an iterable of sequences with `columns`, or a file's path.
        """
        options = {name.removesuffix("_"): value for name, value in options.items()}
        if isinstance(data, str | os.PathLike) and columns is None:
            given = ", ".join(f"{_quoted(it)} = $option{at}" for at, it in enumerate(options))
            values = {f"option{at}": value for at, value in enumerate(options.values())}
            statement = f"COPY {_quoted(table)} FROM $file" + f" ({given})" * bool(given)
            return self.execute(statement, {"file": data, **values}, progress=progress)
        source = _frames.loadable(data, columns)
        if isinstance(source, tuple):
            names, rows = source
            return Result(self._handle.copy_rows(table, names, rows, options, progress))
        return Result(self._handle.copy_arrow(table, source, options, progress))

    def vectors(self, label: str, name: str) -> tuple[NDArray[Any], NDArray[numpy.float32]]:
        """The keys of the nodes with a label and a vector `name`, and a matrix of those vectors."""
        return self._handle.vectors(label, name)

    def communities(self, label: str, name: str) -> tuple[NDArray[Any], NDArray[numpy.int64]]:
        """The keys of the nodes with a label, and their communities in the stored result `name`."""
        return self._handle.communities(label, name)

    def nearest(
        self,
        name: str,
        queries: ArrayLike,
        top: int = 10,
        *,
        metric: Literal["cosine", "dot", "euclidean"] = "cosine",
        label: str | None = None,
        subgraph: str | None = None,
        exact: bool = False,
        effort: float = 1.0,
    ) -> tuple[NDArray[Any], NDArray[numpy.float64]]:
        """`CALL nearest` for each row of a matrix: the keys and the scores, the nearest first.

        Both have a row for each query, of `top` unless fewer nodes have a vector. One vector by
        itself gives flat arrays.
        """
        import numpy

        try:
            matrix = numpy.ascontiguousarray(queries, dtype=numpy.float32)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"the queries are not a matrix of numbers: {error}") from None
        if matrix.ndim > 2:
            raise ArgumentError(f"the queries are a vector or a matrix, not {matrix.shape}")
        options = (top, metric, label, subgraph, exact, effort)
        if matrix.ndim == 2:
            return self._handle.nearest(name, matrix, options)
        keys, scores = self._handle.nearest(name, matrix[None], options)
        return keys[0], scores[0]

    def from_networkx(
        self, graph: networkx.Graph, *, nodes: str = "Node", edges: str = "EDGE", key: str = "id"
    ) -> None:
        """Loads a graph into a node table and an edge table, in one transaction.

        Attributes become properties, and each node's name its `key`. An undirected edge is stored
        once.
        """
        node_rows, edge_rows = _graphs.node_rows(graph, key), _graphs.edge_rows(graph)
        with self._together() as calls:
            if node_rows:
                calls.copy_from(nodes, node_rows, key=key)
            if edge_rows:
                source, target = _graphs.ENDS
                calls.copy_from(
                    edges, edge_rows, from_=nodes, to=nodes, source=source, target=target
                )

    def to_networkx(
        self, subgraph: str | None = None, *, directed: bool = True, multigraph: bool = True
    ) -> networkx.Graph:
        """The whole graph or a subgraph, as `Result.to_networkx` gives it."""
        use = "" if subgraph is None else f"USE {_quoted(subgraph)} "
        result = self.execute(f"{use}MATCH (n) OPTIONAL MATCH (n)-[e]->() RETURN n, collect(e)")
        return result.to_networkx(directed=directed, multigraph=multigraph)

    @contextlib.contextmanager
    def _together(self) -> Iterator[_Calls]:
        """The transaction for calls that belong together."""
        yield self


class Connection(_Calls):
    """An open database, from `connect`. Threads may share it. Each statement commits by itself."""

    __slots__ = ("_root",)

    def __init__(self, handle: _native.Handle, root: _native.Handle) -> None:
        super().__init__(handle, weakref.WeakSet())
        # Kept so that other connections to the folder can find it.
        self._root: _native.Handle | None = root

    def transaction(self, *, read_only: bool = False) -> Transaction:
        """Starts a transaction, once any other that writes has ended.

        One that is `read_only` waits for nobody, and sees the present state until it ends.
        """
        transaction = Transaction(self._handle.begin(read_only), self._open)
        self._open.add(transaction)
        return transaction

    def interrupt(self) -> None:
        """Makes the calls that other threads are running raise `CancelledError`."""
        self._handle.interrupt()

    def close(self) -> None:
        """Stops its streams, rolls back its transactions, and lets go of the folder."""
        for holder in list(self._open):
            holder.close()
        with _folders.lock:
            self._handle.close()
            self._root = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _together(self) -> Iterator[_Calls]:
        with self.transaction() as transaction:
            yield transaction


class Transaction(_Calls):
    """Calls that take effect together or not at all. A call that fails undoes only itself.

    A `with` block commits it, or after an exception rolls it back.
    """

    __slots__ = ("_has_ended",)

    def __init__(self, handle: _native.Handle, open: weakref.WeakSet[Any]) -> None:
        super().__init__(handle, open)
        self._has_ended = False

    def commit(self) -> None:
        """Makes the writes durable, then visible to others."""
        self._has_ended = True
        self._handle.commit()

    def rollback(self) -> None:
        """Undoes the writes, as dropping the transaction does."""
        self._has_ended = True
        self.close()

    def close(self) -> None:
        """Rolls back, so that a `with` block that has not ended fails to commit."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None and not self._has_ended:
                self.commit()
        finally:
            self.close()


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
