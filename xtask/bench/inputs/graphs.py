"""Graphs in Gset's layout, and submodular functions in JSON."""

from pathlib import Path

import numpy as np
import orjson

from . import made


def _write(path: Path, vertices: int, u: np.ndarray, v: np.ndarray, weights: np.ndarray) -> None:
    edges = np.column_stack([u + 1, v + 1, weights])[u != v]
    path.write_text(f"{vertices} {len(edges)}\n" + "%d %d %d\n" * len(edges) % tuple(edges.ravel().tolist()))


def read(path: Path) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """The number of vertices, and each edge's ends from 0 and weight."""
    numbers = np.fromfile(path, np.int64, sep=" ")
    u, v, weights = numbers[2:].reshape(-1, 3).T
    return int(numbers[0]), u - 1, v - 1, weights


@made(".gset")
def social(path: Path, vertices: int) -> None:
    """Power-law degrees with a mean of ten, and weights from 1 to 9."""
    random = np.random.default_rng(14)
    u, v = (vertices * random.random((2, 5 * vertices)) ** 2).astype(int)
    _write(path, vertices, u, v, random.integers(1, 10, len(u)))


@made(".gset")
def dense(path: Path, vertices: int) -> None:
    """Half of all pairs, with normal weights."""
    random = np.random.default_rng(15)
    u, v = np.nonzero(np.triu(random.random((vertices, vertices)) < 0.5, 1))
    _write(path, vertices, u, v, np.rint(random.normal(0, 100, len(u))).astype(int))


@made(".gset")
def lattice(path: Path, side: int, axes: int) -> None:
    """A spin glass on a torus, with weights of ±1."""
    cube = np.arange(side**axes).reshape([side] * axes)
    v = np.concatenate([np.roll(cube, 1, axis).ravel() for axis in range(axes)])
    _write(path, cube.size, np.tile(cube.ravel(), axes), v, np.random.default_rng(16).choice([-1, 1], len(v)))


def _write_sum(path: Path, weights: np.ndarray, other: dict[str, object]) -> None:
    function = {"sum": [{"modular": {"weights": weights.tolist()}}, other]}
    path.write_bytes(orjson.dumps({"items": len(weights), "function": function}))


@made(".json")
def segmentation(path: Path, side: int) -> None:
    """A noisy image of blobs: each pixel leans one way, and like neighbours pay for parting."""
    random = np.random.default_rng(17)
    y, x = np.mgrid[:side, :side] / 25
    image = (np.sign(np.sin(x + np.cos(0.7 * y)) * np.cos(y) - 0.2) + random.normal(0, 1.2, x.shape)).ravel()
    pixels = np.arange(side * side).reshape(side, side)
    u, v = np.append(pixels[:, :-1], pixels[:-1]), np.append(pixels[:, 1:], pixels[1:])
    weights = np.round(0.3 + 1.5 * np.exp(-((image[u] - image[v]) ** 2) / 4), 3)
    edges = list(zip(u.tolist(), v.tolist(), weights.tolist(), strict=True))
    _write_sum(path, np.round(-image, 3), {"cut": {"edges": edges}})


def _needs(random: np.random.Generator, items: int) -> list[list[int]]:
    return [
        np.unique((2 * items * random.random(size) ** 2).astype(int)).tolist()
        for size in random.integers(2, 12, items)
    ]


@made(".json")
def projects(path: Path, items: int) -> None:
    """Projects that earn, less one unit for each machine that any of them needs."""
    random = np.random.default_rng(18)
    _write_sum(
        path, -np.round(random.uniform(0, 3.5, items), 3), {"coverage": {"sets": _needs(random, items)}}
    )


@made(".json")
def sensors(path: Path, items: int) -> None:
    """Sensors that cover places, less a small cost for each."""
    random = np.random.default_rng(19)
    _write_sum(path, -np.round(random.random(items), 3), {"coverage": {"sets": _needs(random, items)}})
