"""Set cover instances in OR-Library's `rail` layout."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from . import made


def _write(path: Path, rows: np.ndarray, columns: np.ndarray, costs: np.ndarray) -> None:
    """Rows that no column covers are left out."""
    rows = np.cumsum(np.bincount(rows) > 0)[rows] - 1
    matrix = sp.csc_array((np.ones(len(rows), bool), (rows, columns)), shape=(rows.max() + 1, len(costs)))
    names, starts = (
        np.arange(1, matrix.shape[0] + 1).astype(str).astype(object)[matrix.indices],
        matrix.indptr.tolist(),
    )
    lines = (
        f"{cost} {end - start} {' '.join(names[start:end].tolist())}\n"
        for cost, start, end in zip(costs.tolist(), starts, starts[1:], strict=False)
    )
    path.write_text(f"{matrix.shape[0]} {len(costs)}\n" + "".join(lines))


def read(path: Path, layout: str) -> tuple[sp.csc_array, np.ndarray]:
    """The matrix and the costs of a `rail` or `scp` file."""
    numbers = np.fromfile(path, np.int32, sep=" ")
    rows, columns = map(int, numbers[:2])
    # Each list is its length and its entries, and in a `rail` file has a cost before it.
    place, lists, costed = (2, columns, 1) if layout == "rail" else (2 + columns, rows, 0)
    is_entry, heads, view = np.arange(len(numbers)) >= place, np.empty(lists, int), numbers.data
    for i in range(lists):
        heads[i] = place + costed
        place += costed + 1 + view[place + costed]
    is_entry[heads] = is_entry[heads - costed] = False
    parts = np.ones(is_entry.sum()), numbers[is_entry] - 1, np.append(0, np.cumsum(numbers[heads]))
    if layout == "rail":
        return sp.csc_array(parts, shape=(rows, columns)), numbers[heads - 1].astype(float)
    return sp.csr_array(parts, shape=(rows, columns)).tocsc(), numbers[2 : 2 + columns].astype(float)


@made(".rail")
def scattered(path: Path, elements: int, sets: int) -> None:
    """Sets of about a dozen random elements, at random costs."""
    random = np.random.default_rng(10)
    columns = np.repeat(np.arange(sets), 1 + random.poisson(11, sets))
    _write(path, random.integers(elements, size=len(columns)), columns, random.integers(1, 101, sets))


@made(".rail")
def suite(path: Path, tests: int) -> None:
    """Tests that call functions of skewed popularity, and get some way into each."""
    random, functions, statements = np.random.default_rng(11), tests // 2, 12
    callers = np.repeat(np.arange(tests), 2 + random.geometric(1 / 25, tests))
    called = (functions * random.random(len(callers)) ** 3).astype(int)
    depths = np.minimum(random.geometric(0.2, len(callers)), statements)
    steps = np.arange(depths.sum()) - np.repeat(np.cumsum(depths) - depths, depths)
    seconds = 1 + (np.bincount(callers) * random.lognormal(0, 0.5, tests)).astype(int)
    _write(path, np.repeat(called * statements, depths) + steps, np.repeat(callers, depths), seconds)


@made(".rail")
def crews(path: Path, trips: int, duties: int) -> None:
    """Duties that chain trips which are close in time, and cost 2 or, if long, 3."""
    random = np.random.default_rng(12)
    lengths = random.integers(4, 13, duties)
    chains = (
        random.integers(trips, size=(duties, 1)) + np.cumsum(random.geometric(0.1, (duties, 12)), 1)
    ) % trips
    columns, places = np.nonzero(np.arange(12) < lengths[:, None])
    _write(path, chains[columns, places], columns, 2 + (lengths + random.integers(4, size=duties) > 10))


@made(".rail")
def rosters(path: Path, trips: int, duties: int) -> None:
    """Duties of one to four trips that follow each other closely, at costs that grow with their span."""
    random = np.random.default_rng(25)
    chains = random.integers(trips, size=(duties, 1)) + np.cumsum(random.geometric(0.3, (duties, 4)), 1)
    lengths = random.integers(1, 5, duties)
    columns, places = np.nonzero(np.arange(4) < lengths[:, None])
    spans = chains[np.arange(duties), lengths - 1] - chains[:, 0]
    _write(
        path, chains[columns, places] % trips, columns, 100 + 10 * spans + random.integers(60, size=duties)
    )


@made(".npy")
def sites(path: Path, count: int) -> None:
    """Points in a square, with about ten within a radius of 1 of each."""
    np.save(path, np.random.default_rng(13).random((count, 2)) * np.sqrt(count / 3))


@made(".rail")
def masts(path: Path, points: Path) -> None:
    """The same as a dominating set: a mast serves the sites around it."""
    places = np.load(points)
    (u, v), own = KDTree(places).query_pairs(1, output_type="ndarray").T, np.arange(len(places))
    _write(path, np.concatenate([u, v, own]), np.concatenate([v, u, own]), np.ones(len(own), int))
