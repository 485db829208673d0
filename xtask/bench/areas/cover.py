"""Set cover: proofs against HiGHS, and good covers against OR-Tools."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import set_systems, unpacked
from ..measure import Clock
from .common import named, require, valued

# OR-Tools searches for each of these numbers of steps, until one search takes this long.
SEARCH_STEPS = (0, 10_000, 40_000, 160_000, 640_000)
SEARCH_SECONDS = 0.25


def highs(path: Path, layout: str, clock: Clock) -> Answer:
    """The integer programme, solved to a proof."""
    import highspy

    with clock.reading():
        matrix, costs = set_systems.read(path, layout)
    with clock.solving():
        (rows, columns), solver = matrix.shape, highspy.Highs()
        solver.silent()
        solver.setOptionValue("mip_rel_gap", 0.0)
        solver.addRows(rows, np.ones(rows), np.full(rows, np.inf), 0, [], [], [])
        lower, upper = np.zeros(columns), np.ones(columns)
        solver.addCols(
            columns, costs, lower, upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        )
        solver.changeColsIntegrality(columns, np.arange(columns), np.ones(columns, np.uint8))
        solver.run()
    return {"selected": np.flatnonzero(np.array(solver.getSolution().col_value) > 0.5)}


@cache
def _silence_or_tools() -> None:
    """Until this is called, once, it logs to standard error."""
    from ortools.init.python.init import CppBridge

    CppBridge.init_logging("bench")


def or_tools(path: Path, layout: str, clock: Clock) -> Answer:
    """Greedy, descent and guided local search, timed by the shortest search that has its best cost."""
    from ortools.set_cover.python import set_cover

    _silence_or_tools()
    with clock.reading():
        model = getattr(set_cover, f"read_orlib_{layout}")(str(path))
    results = []
    for steps in SEARCH_STEPS:
        clock.solve = 0
        with clock.solving():
            state = set_cover.SetCoverInvariant(model)
            set_cover.GreedySolutionGenerator(state).next_solution()
            set_cover.SteepestSearch(state).next_solution()
            if steps:
                search = set_cover.GuidedLocalSearch(state)
                search.set_max_iterations(steps)
                search.initialize()
                search.next_solution()
        results.append((state.cost(), clock.solve, list(state.export_solution_as_proto().subset)))
        if clock.solve > SEARCH_SECONDS:
            break
    _, clock.solve, selected = min(results)
    return {"selected": selected}


def python(path: Path, layout: str, call: str, clock: Clock, **options: object) -> Answer:
    """`set_cover` or `hitting_set`, which take the same matrix."""
    import nearopt

    with clock.reading():
        matrix, costs = set_systems.read(path, layout)
    with clock.solving():
        result = getattr(nearopt, call)(matrix, costs=costs, **options)
        return {"selected": result.selected, "bound": result.bound}


def case(
    path: Path, layout: str = "rail", method: str = "auto", race: bool = False, call: str = "set_cover"
) -> Case:
    """A race against OR-Tools, or else a proof against HiGHS."""
    instance = cache(partial(set_systems.read, path, layout))

    def judge(answer: Answer) -> Quality:
        matrix, costs = instance()
        # The command line names the sets by their numbers from 1.
        chosen = [int(name) - 1 if isinstance(name, str) else name for name in answer["selected"]]
        require(matrix[:, chosen].sum(axis=1).all(), "an element is not covered")
        return valued(costs[chosen].sum(), -1, answer)

    with path.open() as file:
        rows, columns = map(int, file.read(50).split()[:2])
    name, peer = ("OR-Tools", or_tools) if race else ("HiGHS", highs)
    return Case(
        f"{rows:,} × {columns:,}",
        ["cover", path, "--method", method],
        judge,
        {name: partial(peer, path, layout)},
        crate=["cover", path, method],
        python=partial(python, path, layout, call, method=method),
        race=race,
    )


def crews(scale: float) -> Path:
    """Both the trips and the duties of a timetable grow."""
    return set_systems.crews(int(1000 * scale**0.5), int(100_000 * scale))


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are OR-Library's `scp*` and `rail*`."""
    yield Task(
        "Proof, random sets",
        lambda s: case(set_systems.scattered(int(600 * s**0.5), int(6000 * s)), method="exact"),
        ["small", "large"],
    )
    yield Task("Proof, test suite", lambda s: case(set_systems.suite(int(2000 * s))))
    yield Task("Crews", lambda s: case(crews(s), race=True))
    yield Task(
        "Dominating set", lambda s: case(set_systems.masts(int(20_000 * s)), race=True, call="hitting_set")
    )
    for layout in ("scp", "rail"):
        for path in named(files, f"{layout}*"):
            yield public_task(path.name, lambda p, layout=layout: case(unpacked(p), layout, race=True), path)
