"""Maximum cut."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import (
    column_names,
    existing,
    is_pandas,
    is_path,
    is_sparse,
    keywords,
    known_options,
    values_of,
)
from ._errors import InputError
from ._keys import Integers, Keys, in_order
from ._result import Answer, solved
from ._tables import compressed, frame_values, plain, real

#: Edges in a list, dict, array or table; an adjacency matrix; a NetworkX graph; or a path.
Graph: TypeAlias = Any

#: Whole numbers below this name vertices with no string for each, as they do in files.
_SMALL = 10**7
_BOTH_SIDES = (
    "the matrix is not symmetric, so each entry is an edge, and those on both sides of the diagonal add up"
)


class Cut(Answer):
    """The heaviest cut that was found, and a bound above all others."""

    directed: bool
    vertices: int
    edges: int
    guarantee: float | None

    def __init__(self, report: _native.Report, vertices: Keys | Integers | None) -> None:
        super().__init__(report)
        self._vertices = vertices

    @cached_property
    def selected(self) -> list[Any]:
        """The vertices on one side. In a directed graph, the arcs that leave them count."""
        names: list[str] = self._field("selected")
        return names if self._vertices is None else self._vertices.find(names)


def max_cut(
    graph: Graph,
    *,
    directed: bool | None = None,
    method: Literal[
        "auto", "random-half", "double-greedy", "deterministic-double-greedy", "hyperplane"
    ] = "auto",
    repeats: int | None = None,
    format: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Cut:
    """Splits a graph so that the most weight crosses.

    `graph` is edges `(u, v)` or `(u, v, weight)` in a list, array or table; a dict from `(u, v)` to a weight; a
    square adjacency matrix; a NetworkX graph; or a path. It is `directed` by default only if NetworkX says so.
    A classical `method` keeps the best of `repeats` draws.
    """
    call = _native.Call(threads, time_limit, encoding)
    if directed is None:
        directed = hasattr(graph, "is_directed") and graph.is_directed()
    layout = known_options(
        {"format": format, "header": header}, ("format", "header") if is_path(graph) else ()
    )
    options = keywords(locals())
    edges, vertices = network(graph, directed=directed)
    return solved(lambda: _native.cut(call, edges, options), lambda report: Cut(report, vertices))


def network(graph: Graph, *, directed: bool) -> tuple[Any, Keys | Integers | None]:
    """The graph as the native module takes it, and its vertices unless it is a file."""
    if is_path(graph):
        return existing(graph), None
    if is_sparse(graph):
        return _of_adjacency(compressed(graph, "csr"), Keys(graph.shape[0]), directed)
    if is_pandas(graph, "DataFrame") and graph.index.equals(graph.columns) and _is_adjacency(graph):
        return _of_adjacency(frame_values(graph), Keys.of_axis(graph.index), directed)
    if isinstance(graph, np.ndarray):
        if _is_adjacency(graph):
            return _of_adjacency(real(graph), Keys(len(graph)), directed)
        return _of_array(graph)
    if hasattr(graph, "is_directed"):
        edges = list(graph.edges(data="weight", default=1))
        arcs_back = [(v, u, weight) for u, v, weight in edges] if directed and not graph.is_directed() else []
        return _of_edges(edges + arcs_back, graph.nodes)
    if (columns := column_names(graph)) is not None:
        return _of_edges(zip(*(values_of(graph[name]) for name in columns), strict=True), ())
    if isinstance(graph, Mapping) and callable(view := getattr(graph, "data", None)):
        # The edges of a NetworkX graph.
        return _of_edges(view("weight", default=1), ())
    if isinstance(graph, Mapping):
        if not all(isinstance(ends, tuple | frozenset) and len(ends) == 2 for ends in graph):
            raise InputError("a dict must give the weight of each edge (u, v)")
        return _of_edges(((*in_order(ends), weight) for ends, weight in graph.items()), ())
    return _of_edges(map(_pair_in_order, in_order(graph)), ())


def _pair_in_order(edge: Any) -> Any:
    return in_order(edge) if isinstance(edge, set | frozenset) and len(edge) == 2 else edge


def _is_adjacency(matrix: Any) -> bool:
    """Whether a dense matrix is an adjacency matrix, and not a list of edges."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        return False
    if len(matrix) not in (2, 3):
        return True
    array = np.asarray(matrix)
    if array.dtype.kind not in "biuf":
        return False
    if np.array_equal(array, array.T) and not array.diagonal().any():
        return True
    raise InputError(
        "so small a square could be edges or an adjacency matrix: give a list, or a sparse matrix"
    )


def _of_array(edges: NDArray[Any]) -> tuple[Any, Keys | Integers]:
    """Edges in an array. Whole numbers stay whole beside weights that are not."""
    if edges.ndim != 2 or edges.shape[1] not in (2, 3):
        raise InputError(f"an array of shape {edges.shape} is neither square nor a list of edges")
    ends = edges[:, :2]
    if ends.dtype.kind == "f" and ((ends == np.floor(ends)) & (abs(ends) < 2.0**53)).all():
        ends = ends.astype(np.int64)
    if ends.dtype.kind not in "iu" or ends.min(initial=0) < 0 or ends.max(initial=0) >= _SMALL:
        return _of_edges(zip(*ends.T.tolist(), *edges[:, 2:].T.tolist(), strict=True), ())
    numbers, names = (
        np.frombuffer(part, np.uint32) for part in _native.number_integers(plain(ends, np.uint32))
    )
    weights = plain(edges[:, 2], np.float64) if edges.shape[1] == 3 else np.ones(len(edges))
    return (names, numbers, weights, []), Integers()


def _of_edges(edges: Any, first: Any) -> tuple[Any, Keys]:
    ends, weights, labels = _native.number_edges(edges, first)
    keys = Keys.of(labels)
    return (keys.native(), np.frombuffer(ends, np.uint32), np.frombuffer(weights, np.float64), []), keys


def _of_adjacency(matrix: Any, vertices: Keys, directed: bool) -> tuple[Any, Keys]:
    """Of an undirected, symmetric matrix each edge counts once, as in a symmetric MatrixMarket file."""
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"a graph needs a square matrix, not one of shape {matrix.shape}")
    if is_sparse(matrix):
        entries = matrix.tocoo()
        rows, columns, weights = entries.row, entries.col, real(entries.data)
    else:
        rows, columns = np.nonzero(matrix)
        weights = matrix[rows, columns]
    notices = []
    if not directed and (rows < columns).any() and (rows > columns).any():
        if (matrix != matrix.T).sum():
            notices.append(_BOTH_SIDES)
        else:
            lower = rows >= columns
            rows, columns, weights = rows[lower], columns[lower], weights[lower]
    ends = plain(np.column_stack([rows, columns]), np.uint32)
    return (vertices.native(), ends, plain(weights, np.float64), notices), vertices
