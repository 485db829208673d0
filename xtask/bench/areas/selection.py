"""Picking rows, against FasterPAM, k-means and greedy methods in NumPy."""

import heapq
import importlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import texts, vectors
from ..measure import Clock
from .common import crate_call, flags, matrix, named, optimiser, require, shape, valued

K = 100
SPARSE_K = 1000

EARTH_RADIUS = 6371.0088

Pick = Callable[[Any, int], Sequence[int]]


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
    picks: list[int] = []
    queue = [(-bound, item) for item, bound in enumerate(gains.tolist())]
    heapq.heapify(queue)
    while len(picks) < k:
        item = heapq.heappop(queue)[1]
        while (best := heapq.heappushpop(queue, (-gain(item), item))[1]) != item:
            item = best
        picks.append(item)
        add(item)
    return picks


def _threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


def _fasterpam(distances: Callable[[Any, Any], np.ndarray], rows: np.ndarray, k: int) -> list[int]:
    from kmedoids import fasterpam

    # FasterPAM reads each candidate's distances as a column.
    return fasterpam(distances(rows, rows).T, k, random_state=0, n_cpu=_threads()).medoids.tolist()


def _person_kilometres(weights: Path, sites: np.ndarray, towns: np.ndarray) -> np.ndarray:
    def on_globe(degrees: np.ndarray) -> np.ndarray:
        north, east = np.radians(degrees).T
        return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])

    angles = on_globe(sites) @ on_globe(towns).T
    np.arccos(np.minimum(angles, 1, out=angles), out=angles)
    return np.multiply(angles, EARTH_RADIUS * np.loadtxt(weights), out=angles)


def _nearest_centres(labels: np.ndarray, distances: np.ndarray, k: int) -> list[int]:
    """Each cluster's row that is nearest its centre, and for empty clusters the rows that are furthest."""
    order = np.lexsort((distances, labels))
    picks = order[np.diff(labels[order].astype(int), prepend=-1) > 0]
    distances[picks] = -np.inf
    return [*picks.tolist(), *np.argpartition(-distances, k - len(picks))[: k - len(picks)].tolist()]


def _rabitq_means(rows: np.ndarray, k: int) -> list[int]:
    from rabitqlib import RaBitQKMeans

    means = RaBitQKMeans(rows.shape[1], k, niter=10, spherical=True, num_threads=_threads())
    means.train(rows)
    return _nearest_centres(means.assignments, means.distances.copy(), k)


def _super_means(rows: np.ndarray, k: int) -> list[int]:
    from superkmeans import SuperKMeans

    means = SuperKMeans(
        k, rows.shape[1], hierarchical=True, sampling_fraction=1.0, n_threads=_threads(), angular=True
    )
    centres = means.train(rows)
    labels = means.assign_training_points(rows, centres).ravel()
    return _nearest_centres(labels, -np.einsum("ij,ij->i", rows, centres[labels]), k)


def _greedy_coverage(rows: Any, k: int) -> list[int]:
    is_open, starts = np.ones(rows.shape[1], bool), rows.indptr.tolist()

    def columns(item: int) -> np.ndarray:
        return rows.indices[starts[item] : starts[item + 1]]

    def gain(item: int) -> int:
        return int(np.count_nonzero(is_open.take(columns(item))))

    return lazy_greedy(np.diff(rows.indptr), k, gain, lambda item: is_open.put(columns(item), False))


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


def _log_det(rows: np.ndarray, picks: list[int]) -> float:
    picked = rows[picks].astype(float)
    return np.linalg.slogdet(
        np.eye(len(picks)) + np.exp(-squared_distances(picked, picked) / _bandwidth(rows))
    )[1]


def _cost(rows: np.ndarray, picks: list[int], options: Mapping[str, Any]) -> float:
    if "weights" in options:
        return _person_kilometres(options["weights"], rows[picks], rows).min(axis=0).sum()
    # Between unit vectors, the cosine distance is half the squared one.
    share, picked = (0.5, rows[picks]) if "metric" in options else (1, rows[picks].astype(float))
    parts = np.array_split(rows, 1 + len(rows) // 4096)
    return share * sum(
        squared_distances(part.astype(picked.dtype), picked).min(axis=1).sum(dtype=float) for part in parts
    )


# Each objective that is maximised: its value, and its greedy method.
GREEDY: dict[str, tuple[Callable[[Any, list[int]], float], Pick]] = {
    "log-det": (_log_det, _greedy_log_det),
    "coverage": (lambda rows, picks: int(np.count_nonzero(rows[picks].sum(axis=0))), _greedy_coverage),
}


def _peers(options: Mapping[str, Any]) -> dict[str, tuple[str, Pick]]:
    """Each with its library."""
    if "objective" in options:
        return {"NumPy's greedy": ("numpy", GREEDY[options["objective"]][1])}
    if options.get("method") == "fast":
        # The first is the quicker for few picks, and the second for many.
        few, many = (
            {"RaBitQKMeans": ("rabitqlib", _rabitq_means)},
            {"SuperKMeans": ("superkmeans", _super_means)},
        )
        return {**(few if options["k"] <= 1000 else many)}
    distances = partial(_person_kilometres, options["weights"]) if "weights" in options else squared_distances
    return {"FasterPAM": ("kmedoids", partial(_fasterpam, distances))}


def peer(path: Path, library: str, pick: Pick, k: int, clock: Clock) -> Answer:
    """One of the methods above."""
    importlib.import_module(library)
    with clock.reading():
        rows = matrix(path)
        rows = rows.astype(np.float32) if rows.dtype.kind != "f" else rows
    with clock.solving():
        return {"selected": pick(rows, k)}


def case(path: Path, k: int = K, **options: Any) -> Case:
    """The peers give no bound, and nearopt's times include its own."""
    rows, options["k"] = cache(partial(matrix, path)), k

    def judge(answer: Answer) -> Quality:
        require(len(set(picks := list(answer["selected"]))) == k, f"there are not {k} picks")
        if "objective" in options:
            return valued(GREEDY[options["objective"]][0](rows(), picks), 1, answer)
        # `fast` has a likely bound, and next to no certified one.
        return valued(_cost(rows(), picks, options), -1, {} if options.get("method") == "fast" else answer)

    return Case(
        f"{k:,} of {shape(path)}",
        ["select", path, *flags(options)],
        judge,
        {name: partial(peer, path, *method, k) for name, method in _peers(options).items()},
        crate=crate_call("select", options, path),
        python=partial(optimiser, "select", partial(matrix, path), **options),
        race="objective" in options,
    )


def points(kind: str, scale: float) -> Path:
    """Few enough that the peers can hold all distances."""
    return vectors.points(kind, int(5000 * scale), 384, 0)


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are dense arrays in NumPy's format."""

    def fast(k: int, scale: float) -> Case:
        rows = vectors.points("unit", int(30_000 * scale), 256, 0)
        return case(rows, int(k * min(scale, 1)), metric="cosine", method="fast")

    def depots(count: int) -> Case:
        return case(vectors.towns(count), 20, metric="haversine", weights=vectors.populations(count))

    def words(scale: float) -> Case:
        return case(
            texts.counts(int(50_000 * scale), 40), int(SPARSE_K * min(scale, 1)), objective="coverage"
        )

    yield Task("Facility location", lambda s: case(points("clustered", s)), headline="Certified medoids")
    yield Task("Weighted depots", lambda s: depots(int(2000 * s)))
    yield Task("Fast, few", partial(fast, 300), headline="Quick picks of training data")
    yield Task("Fast, many", partial(fast, 3000))
    yield Task("Log-det", lambda s: case(points("clustered", s), objective="log-det"))
    yield Task("Coverage", words)
    for path in named(files, "*.npy"):
        yield public_task(path, case)
