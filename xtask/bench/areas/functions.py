"""`nearopt submodular`: minima against PyMaxflow, and maxima against greedy in Python."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ..case import Answer, Case, Quality, Task
from ..inputs import graphs
from ..measure import Clock
from .common import flags, optimiser, require, valued
from .selection import lazy_greedy

K = 100


def _terms(path: Path) -> tuple[np.ndarray, str, Any]:
    """The modular weights, and the other term's kind and data: an array of edges, or lists of elements."""
    modular, other = orjson.loads(path.read_bytes())["function"]["sum"]
    weights = np.array(modular["modular"]["weights"])
    if "coverage" in other:
        return weights, "coverage", other["coverage"]["sets"]
    return weights, "cut", np.fromiter(chain.from_iterable(other["cut"]["edges"]), float).reshape(-1, 3)


def _description(path: Path) -> dict[str, Any]:
    weights, kind, data = _terms(path)
    other = {kind: {"edges" if kind == "cut" else "sets": data}}
    return {"items": len(weights), "function": {"sum": [{"modular": {"weights": weights}}, other]}}


def max_flow(path: Path, clock: Clock) -> Answer:
    """Boykov and Kolmogorov's algorithm. Coverage becomes a closure, with a vertex for each element."""
    import maxflow

    with clock.reading():
        weights, kind, data = _terms(path)
    with clock.solving():
        items = len(weights)
        if kind == "cut":
            u, v, forward = data[:, 0].astype(np.int32), data[:, 1].astype(np.int32), data[:, 2]
            backward = forward
        else:
            u, v = (
                np.repeat(np.arange(items), list(map(len, data))),
                items + np.fromiter(chain.from_iterable(data), int),
            )
            forward, backward = np.full(len(u), 1e9), np.zeros(len(u))
            weights = np.append(weights, np.ones(v.max() + 1 - items))
        graph = maxflow.Graph[float](len(weights), len(u))
        nodes = graph.add_nodes(len(weights))
        graph.add_edges(u, v, forward, backward)
        graph.add_grid_tedges(nodes, np.maximum(-weights, 0), np.maximum(weights, 0))
        graph.maxflow()
        return {"selected": np.flatnonzero(~graph.get_grid_segments(nodes[:items]))}


def greedy(path: Path, clock: Clock) -> Answer:
    """Lazy greedy on Python's sets."""
    with clock.reading():
        weights, _, lists = _terms(path)
    with clock.solving():
        covered: set[int] = set()
        sets, own = list(map(set, lists)), weights.tolist()
        first = weights + list(map(len, sets))
        return {
            "selected": lazy_greedy(
                first, K, lambda i: own[i] + len(sets[i] - covered), lambda i: covered.update(sets[i])
            )
        }


def case(path: Path, items: int, action: str = "minimize") -> Case:
    """A minimum, or a maximum with at most `K` items."""
    terms, is_minimum = cache(partial(_terms, path)), action == "minimize"
    options: dict[str, Any] = {} if is_minimum else {"k": K}

    def judge(answer: Answer) -> Quality:
        (weights, kind, data), inside = terms(), np.zeros(items, bool)
        inside[[int(name) for name in answer["selected"]]] = True
        require(is_minimum or inside.sum() <= K, "there are too many items")
        if kind == "cut":
            other = data[inside[data[:, 0].astype(int)] != inside[data[:, 1].astype(int)], 2].sum()
        else:
            other = len({element for item in np.flatnonzero(inside) for element in data[item]})
        return valued(weights[inside].sum() + other, -1 if is_minimum else 1, answer)

    return Case(
        f"{items:,} items",
        ["submodular", action, path, *flags(options)],
        judge,
        {"PyMaxflow": partial(max_flow, path)} if is_minimum else {"Lazy greedy": partial(greedy, path)},
        python=partial(optimiser, action, partial(_description, path), **options),
        race=not is_minimum,
    )


def tasks(_: Sequence[Path]) -> Iterator[Task]:
    """There are no public files."""
    yield Task(
        "Minimise, segmentation", lambda s: case(graphs.segmentation(side := int(400 * s**0.5)), side**2)
    )
    yield Task("Minimise, coverage", lambda s: case(graphs.projects(items := int(2000 * s)), items))
    yield Task("Maximise, sensors", lambda s: case(graphs.sensors(items := int(5000 * s)), items, "maximize"))
