"""Picking rows, against FasterPAM and greedy methods in NumPy."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import texts, unpacked, vectors
from ..measure import Clock
from .common import matrix, named, optimiser, require, shape, valued

K = 100
SPARSE_K = 1000

Concave = Callable[[np.ndarray], np.ndarray]


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """With no temporary of the result's size."""
    result = left @ right.T
    result *= -2
    result += np.einsum("ij,ij->i", left, left)[:, None]
    result += np.einsum("ij,ij->i", right, right)
    return result


def lazy_greedy(
    gains: np.ndarray, k: int, gain: Callable[[int], float], add: Callable[[int], object]
) -> list[int]:
    """Minoux's method, from upper bounds on the gains."""
    queue, picks = [(-bound, item) for item, bound in enumerate(gains.tolist())], []
    heapq.heapify(queue)
    while len(picks) < k:
        item = heapq.heappop(queue)[1]
        while (best := heapq.heappushpop(queue, (-gain(item), item))[1]) != item:
            item = best
        picks.append(item)
        add(item)
    return picks


def _fasterpam(rows: np.ndarray, k: int) -> list[int]:
    from kmedoids import fasterpam
    from threadpoolctl import threadpool_info

    threads = threadpool_info()[0]["num_threads"]
    # The matrix is symmetric, and FasterPAM reads it by columns.
    return fasterpam(squared_distances(rows, rows).T, k, random_state=0, n_cpu=threads).medoids.tolist()


def _greedy_facilities(rows: np.ndarray, k: int) -> list[int]:
    distances = squared_distances(rows, rows)
    first = int(distances.sum(axis=1).argmin())
    nearest, spare = distances[first].copy(), np.empty(len(rows), rows.dtype)

    def gain(item: int) -> float:
        return float(np.maximum(np.subtract(nearest, distances[item], out=spare), 0, out=spare).sum())

    unknown = np.full(len(rows), np.inf)
    return [
        first,
        *lazy_greedy(unknown, k - 1, gain, lambda item: np.minimum(nearest, distances[item], out=nearest)),
    ]


def _greedy_columns(concave: Concave, rows: Any, k: int) -> list[int]:
    totals, starts = np.zeros(rows.shape[1]), rows.indptr.tolist()

    def gain(item: int) -> float:
        part = slice(starts[item], starts[item + 1])
        held = totals[rows.indices[part]]
        return float((concave(held + rows.data[part]) - concave(held)).sum())

    def add(item: int) -> None:
        part = slice(starts[item], starts[item + 1])
        totals[rows.indices[part]] += rows.data[part]

    alone = sp.csr_array((concave(rows.data), rows.indices, rows.indptr)).sum(axis=1)
    return lazy_greedy(alone, k, gain, add)


def _bandwidth(rows: np.ndarray) -> float:
    """The mean squared distance."""
    return float(2 * rows.var(axis=0, dtype=float).sum())


def _greedy_log_det(rows: np.ndarray, k: int) -> list[int]:
    """Incremental Cholesky (Chen, Zhang and Zhou 2018), which needs only k rows of the kernel."""
    squares, width = np.einsum("ij,ij->i", rows, rows), _bandwidth(rows)
    factor, pivots, picks = np.zeros((k, len(rows)), rows.dtype), np.full(len(rows), 2.0), []
    for step in range(k):
        picks.append(item := int(pivots.argmax()))
        kernel = np.exp((2 * (rows @ rows[item]) - squares - squares[item]) / width)
        factor[step] = (kernel - factor[:step, item] @ factor[:step]) / np.sqrt(pivots[item])
        pivots -= factor[step] ** 2
        pivots[item] = -np.inf
    return picks


def _facility_cost(rows: np.ndarray, picks: list[int]) -> float:
    parts = np.array_split(rows, 1 + len(rows) // 4096)
    return sum(
        squared_distances(part.astype(float), rows[picks].astype(float)).min(axis=1).sum() for part in parts
    )


def _log_det(rows: np.ndarray, picks: list[int]) -> float:
    picked = rows[picks].astype(float)
    return np.linalg.slogdet(
        np.eye(len(picks)) + np.exp(-squared_distances(picked, picked) / _bandwidth(rows))
    )[1]


VALUES: dict[str, Callable[[Any, list[int]], float]] = {
    "facility-location": _facility_cost,
    "log-det": _log_det,
    "coverage": lambda rows, picks: np.count_nonzero(rows[picks].sum(axis=0)),
    "features": lambda rows, picks: np.sqrt(rows[picks].sum(axis=0)).sum(),
}
GREEDY: dict[str, Callable[[Any, int], list[int]]] = {
    "facility-location": _greedy_facilities,
    "log-det": _greedy_log_det,
    "coverage": partial(_greedy_columns, np.sign),
    "features": partial(_greedy_columns, np.sqrt),
}


def peer(path: Path, pick: Callable[[Any, int], list[int]], k: int, clock: Clock) -> Answer:
    """One of the methods above."""
    if pick is _fasterpam:
        import kmedoids  # noqa: F401
    with clock.reading():
        rows = matrix(path)
        rows = rows.astype(np.float32) if rows.dtype.kind != "f" else rows
    with clock.solving():
        return {"selected": pick(rows, k)}


def case(path: Path, objective: str = "facility-location", method: str = "auto", k: int = K) -> Case:
    """The peers give no bound, and nearopt's times include its own."""
    rows, is_cost = cache(partial(matrix, path)), objective == "facility-location"

    def judge(answer: Answer) -> Quality:
        require(len(set(answer["selected"])) == k, f"there are not {k} picks")
        return valued(VALUES[objective](rows(), answer["selected"]), -1 if is_cost else 1, answer)

    name, pick = (
        ("FasterPAM", _fasterpam) if is_cost and method == "auto" else ("NumPy's greedy", GREEDY[objective])
    )
    return Case(
        f"{k:,} of {shape(path)}",
        ["select", path, "-k", k, "--objective", objective, "--method", method],
        judge,
        {name: partial(peer, path, pick, k)},
        crate=["select", path, k, objective, method],
        python=partial(optimiser, "select", partial(matrix, path), k=k, objective=objective, method=method),
        race=method == "auto" and not is_cost,
    )


def points(kind: str, scale: float) -> Path:
    """Few enough that the peers can hold all distances."""
    return vectors.points(kind, int(5000 * scale), 384, 0)


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are dense arrays in NumPy's format."""

    def words(objective: str, method: str, scale: float) -> Case:
        return case(texts.counts(int(50_000 * scale), 40), objective, method, int(SPARSE_K * min(scale, 1)))

    yield Task("Facility location", lambda s: case(points("clustered", s)))
    yield Task("Facility location, flat spectrum", lambda s: case(points("flat", s)))
    yield Task("Facility location, greedy", lambda s: case(points("clustered", s), method="greedy"))
    yield Task("Log-det", lambda s: case(points("clustered", s), "log-det"))
    yield Task("Coverage", partial(words, "coverage", "auto"))
    yield Task("Features, greedy", partial(words, "features", "greedy"))
    for path in named(files, "*.npy"):
        yield public_task(path.name, lambda p: case(unpacked(p)), path)
