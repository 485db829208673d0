"""`nearopt verify`, against checkers in NumPy that follow the manual. Those ignore rounding."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ..case import Answer, Case, Contestant, Task
from ..inputs import scratch, set_systems
from ..measure import Clock
from . import cover, selection

# Rows of the distance matrix at a time: enough for a fast product, and few enough to stay in the cache.
BLOCK_ROWS = 256


def dual_bound(report: Path, path: Path, clock: Clock) -> Answer:
    """The cover's feasibility and cost, and the Lagrangian bound."""
    with clock.reading():
        claims, (matrix, costs) = orjson.loads(report.read_bytes()), set_systems.read(path, "rail")
    with clock.solving():
        chosen, dual = np.array(claims["selected"], int) - 1, np.array(claims["certificate"]["dual"])
        bound = dual.sum() + np.minimum(costs - matrix.T @ dual, 0).sum()
        return {"covers": matrix[:, chosen].sum(axis=1).all(), "value": costs[chosen].sum(), "bound": bound}


def facility_bound(report: Path, path: Path, clock: Clock) -> Answer:
    """The bound from the multipliers, in single precision."""
    with clock.reading():
        claims, rows = orjson.loads(report.read_bytes()), np.load(path)
    with clock.solving():
        multipliers, scores = np.array(claims["certificate"]["multipliers"], np.float32), np.zeros(len(rows))
        for start in range(0, len(rows), BLOCK_ROWS):
            part = slice(start, start + BLOCK_ROWS)
            savings = selection.squared_distances(rows[part], rows)
            np.subtract(multipliers[part, None], savings, out=savings)
            scores += np.maximum(savings, 0, out=savings).sum(axis=0)
        return {"bound": multipliers.sum() - np.sort(scores)[-selection.K :].sum()}


def python(report: Path, path: Path, clock: Clock) -> Answer:
    """Against the input in memory."""
    import nearopt

    with clock.reading():
        data, costs = (np.load(path), None) if path.suffix == ".npy" else set_systems.read(path, "rail")
        further: dict[str, Any] = {} if costs is None else {"costs": costs}
        claims = report.read_text()
    with clock.solving():
        nearopt.verify(claims, data, **further)
    return {}


def case(
    solve: Callable[[Path], Case], path: Path, checker: Contestant | None = None, *options: object
) -> Case:
    """Checks the report of another case. The command exits with 1, and so fails, if it refuses the report."""
    solved, report = solve(path), scratch(f"{path.stem}.report")
    return Case(
        solved.input,
        ["verify", report, path],
        peers={"NumPy": partial(checker, report, path)} if checker else {},
        python=partial(python, report, path),
        needs=(report, [*(solved.command or []), *options]),
    )


def tasks(_: Sequence[Path]) -> Iterator[Task]:
    """A check takes about as long after a short search as after a long one, so the searches are short."""
    yield Task("Cover's bound", lambda s: case(cover.case, cover.crews(s), dual_bound, "--time-limit", 0.3))
    yield Task(
        "Cover's proof", lambda s: case(cover.case, cover.scattered(s), None, "--method", "exact"), ["large"]
    )
    yield Task(
        "Facility location",
        lambda s: case(selection.case, selection.points("clustered", s), facility_bound),
        ["small", "large"],
    )
