"""Maximum cut, against D-Wave's simulated annealing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import graphs
from ..measure import Clock
from .common import crate_call, named, optimiser, valued

# Ten times the annealer's default, which it finishes before its cuts are good.
SWEEPS = 10_000


def annealer(path: Path, clock: Clock) -> Answer:
    """One read of the Ising model."""
    from dimod import BinaryQuadraticModel
    from dwave.samplers import SimulatedAnnealingSampler

    with clock.reading():
        vertices, *edges = graphs.read(path)
    with clock.solving():
        model = BinaryQuadraticModel.from_numpy_vectors(np.zeros(vertices), edges, 0, "SPIN")
        spins = SimulatedAnnealingSampler().sample(model, num_sweeps=SWEEPS, seed=0).first.sample
    return {"selected": [vertex + 1 for vertex, spin in spins.items() if spin > 0]}


def _edge_array(path: Path) -> np.ndarray:
    _, u, v, weights = graphs.read(path)
    return np.column_stack([u + 1, v + 1, weights])


def case(path: Path) -> Case:
    """Answers number the vertices from 1, as the file does."""
    vertices, u, v, weights = graphs.read(path)

    def judge(answer: Answer) -> Quality:
        side = np.zeros(vertices, bool)
        side[[int(name) - 1 for name in answer["selected"]]] = True
        return valued(int(weights[side[u] != side[v]].sum()), 1, answer)

    return Case(
        f"{vertices:,} × {len(u):,}",
        ["cut", path],
        judge,
        {"D-Wave": partial(annealer, path)},
        crate=crate_call("cut", {}, path),
        python=partial(optimiser, "max_cut", partial(_edge_array, path)),
        race=True,
    )


def proof_case(_: float) -> Case:
    """The annealer proves nothing, so there is no peer."""
    return replace(case(graphs.lattice(30, 2)), peers={}, race=False, time_limit=5)


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are Gset's."""
    yield Task("Power-law graph", lambda s: case(graphs.social(int(5000 * s))), headline="A good maximum cut")
    yield Task("Dense graph", lambda s: case(graphs.dense(int(800 * s**0.5))))
    yield Task("Spin glass", lambda s: case(graphs.lattice(round(17 * s ** (1 / 3)), 3)))
    yield Task("Proof, flat torus", proof_case, ["large"])
    for path in named(files, "G[0-9]*"):
        yield public_task(path, case)
