"""NetworkX graphs, in and out."""

from collections.abc import Iterable
from typing import Any

from ballroom import _frames, _native
from ballroom.errors import ArgumentError
from ballroom.values import Edge, Node, Path

LABELS, TYPE = "_labels", "_type"
ENDS = "_source", "_target"


def to_networkx(rows: _native.Rows, directed: bool, multigraph: bool) -> Any:
    nodes: dict[int, Node] = {}
    edges: dict[int, Edge] = {}

    def gather(values: Iterable[Any]) -> None:
        for value in values:
            if isinstance(value, Node):
                nodes[value.id] = value
            elif isinstance(value, Edge):
                edges[value.id] = value
            elif isinstance(value, Path):
                gather(value.nodes + value.edges)
            elif isinstance(value, list | tuple | dict):
                gather(value.values() if isinstance(value, dict) else value)

    gather(rows.rewound().fetch())
    ends = {end for edge in edges.values() for end in (edge.source, edge.target)}
    nodes.update((end, rows.node(end)) for end in sorted(ends - nodes.keys()))
    names = {node.id: key_of(node) for node in nodes.values()}
    if len(set(names.values()) - {None}) < len(nodes):
        names = {node: node for node in nodes}

    kind = "Multi" * multigraph + "Di" * directed + "Graph"
    graph = getattr(_frames.require("networkx"), kind)()
    graph.add_nodes_from(
        (names[node.id], {**node.properties, LABELS: list(node.labels)}) for node in nodes.values()
    )
    graph.add_edges_from(
        (names[edge.source], names[edge.target], {**edge.properties, TYPE: edge.type})
        for edge in edges.values()
    )
    return graph


def key_of(node: Node) -> Any:
    key = node.properties.get("id") if node.key is None else node.key
    return None if isinstance(key, list) else key


def node_rows(graph: Any, key: str) -> list[dict[str, Any]]:
    kinds = {type(node) for node in graph}
    if any(issubclass(kind, tuple | frozenset) for kind in kinds) or (
        len({issubclass(kind, str) for kind in kinds}) > 1
    ):
        raise ArgumentError(
            "a graph's nodes must be keys of one type, such as integers or strings",
            "use networkx.relabel_nodes(graph, str)",
        )
    rows = [{key: node, **data} for node, data in graph.nodes(data=True)]
    for node, row in zip(graph, rows, strict=True):
        row.pop(LABELS, None)
        if row[key] != node:
            raise ArgumentError(f"the nodes have an attribute `{key}`", "choose another `key`")
    return rows


def edge_rows(graph: Any) -> list[dict[str, Any]]:
    rows = [{ENDS[0]: a, ENDS[1]: b, **data} for a, b, data in graph.edges(data=True)]
    for row in rows:
        row.pop(TYPE, None)
    return rows
