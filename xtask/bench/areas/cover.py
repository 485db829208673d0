"""Set cover: proofs against HiGHS, and good covers against OR-Tools and CFT."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from ..case import Answer, Case, Contestant, Quality, Task, public_task
from ..inputs import set_systems
from ..measure import Clock
from .common import crate_call, flags, named, optimiser, require, valued

# A heuristic searches for each of these steps or seconds, until one search takes long enough.
OR_TOOLS_STEPS = (0, 10_000, 40_000, 160_000, 640_000)
CFT_SECONDS = (0.05, 0.25, 1.0)
LONG_ENOUGH = 0.4


def highs(path: Path, layout: str, options: Mapping[str, Any], clock: Clock) -> Answer:
    """The integer programme, solved to a proof. Under a budget each element has a variable too."""
    import highspy

    with clock.reading():
        matrix, costs = set_systems.read(path, layout)
    with clock.solving():
        (rows, columns), solver = matrix.shape, highspy.Highs()
        least, most = np.ones(rows), np.full(rows, 1 if options.get("partition") else np.inf)
        if "budget" in options:
            matrix = sp.block_array(
                [[matrix, -sp.eye_array(rows)], [sp.csr_array([costs]), None]], format="csc"
            )
            least, most = np.zeros(rows + 1), np.append(most, options["budget"])
            costs = np.append(np.zeros(columns), -np.ones(rows))
        solver.silent()
        solver.setOptionValue("mip_rel_gap", 0.0)
        solver.addRows(len(least), least, most, 0, [], [], [])
        limits = np.zeros(len(costs)), np.ones(len(costs))
        solver.addCols(
            len(costs), costs, *limits, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        )
        solver.changeColsIntegrality(columns, np.arange(columns), np.ones(columns, np.uint8))
        solver.run()
    return {"selected": np.flatnonzero(np.array(solver.getSolution().col_value[:columns]) > 0.5)}


def _shortest_best(
    search: Callable[[Any], tuple[float, list[int]]], efforts: Iterable[float], clock: Clock
) -> Answer:
    """Times a heuristic by the shortest search that has its best cost. `search` marks its own solving."""
    results = []
    for effort in efforts:
        clock.solve = 0
        cost, selected = search(effort)
        results.append((cost, clock.solve, selected))
        if clock.solve > LONG_ENOUGH:
            break
    _, clock.solve, selected = min(results)
    return {"selected": selected}


@cache
def _silence_or_tools() -> None:
    """Until this is called, once, it logs to standard error."""
    from ortools.init.python.init import CppBridge

    CppBridge.init_logging("bench")


def or_tools(path: Path, layout: str, clock: Clock) -> Answer:
    """Greedy, descent and guided local search."""
    from ortools.set_cover.python import set_cover

    _silence_or_tools()
    with clock.reading():
        model = getattr(set_cover, f"read_orlib_{layout}")(str(path))

    def search(steps: int) -> tuple[float, list[int]]:
        with clock.solving():
            state = set_cover.SetCoverInvariant(model)
            set_cover.GreedySolutionGenerator(state).next_solution()
            set_cover.SteepestSearch(state).next_solution()
            if steps:
                guided = set_cover.GuidedLocalSearch(state)
                guided.set_max_iterations(steps)
                guided.initialize()
                guided.next_solution()
        return state.cost(), list(state.export_solution_as_proto().subset)

    return _shortest_best(search, OR_TOOLS_STEPS, clock)


def cft(path: Path, layout: str, clock: Clock) -> Answer:
    """Caprara, Fischetti and Toth's heuristic, through its bindings: the wrapper adds sets in quadratic time."""
    from pycft import _bindings as bindings

    with clock.reading():
        settings = bindings.Environment()
        settings.inst_path, settings.parser, settings.verbose = str(path), layout.upper(), 0
        instance = bindings.parse_inst_and_initsol(settings).inst

    def search(seconds: float) -> tuple[float, list[int]]:
        settings = bindings.Environment()
        settings.time_limit, settings.verbose = seconds, 0
        with clock.solving():
            found = bindings.run(settings, instance, bindings.Solution()).sol
        return found.cost, list(found.idxs)

    return _shortest_best(search, CFT_SECONDS, clock)


HEURISTICS = {"OR-Tools": or_tools, "CFT": cft}


def python(path: Path, layout: str, clock: Clock, **options: Any) -> Answer:
    """From a sparse matrix."""
    import nearopt

    with clock.reading():
        matrix, costs = set_systems.read(path, layout)
    with clock.solving():
        result = nearopt.set_cover(matrix, costs=costs, **options)
        return {"selected": result.selected, "bound": result.bound}


def case(path: Path, rivals: Iterable[str] = (), layout: str = "rail", **options: Any) -> Case:
    """A race against these heuristics, or else a proof against HiGHS."""
    instance = cache(partial(set_systems.read, path, layout))

    def judge(answer: Answer) -> Quality:
        matrix, costs = instance()
        # The command line names the sets by their numbers from 1.
        chosen = [int(name) - 1 if isinstance(name, str) else name for name in answer["selected"]]
        counts, cost = matrix[:, chosen].sum(axis=1), costs[chosen].sum()
        if "budget" in options:
            require(cost <= options["budget"], "the budget is exceeded")
            return valued(int(np.count_nonzero(counts)), 1, answer)
        require(counts.all(), "an element is not covered")
        require(not options.get("partition") or counts.max() == 1, "an element is covered twice")
        return valued(cost, -1, answer)

    with path.open() as file:
        rows, columns = map(int, file.read(50).split()[:2])
    peers = {name: partial(HEURISTICS[name], path, layout) for name in rivals}
    return Case(
        f"{rows:,} × {columns:,}",
        ["cover", path, *flags(options)],
        judge,
        peers or {"HiGHS": partial(highs, path, layout, options)},
        crate=crate_call("cover", options, path),
        python=partial(python, path, layout, **options),
        race=bool(peers),
    )


def after_tree(points: Path, heuristic: Contestant, clock: Clock) -> Answer:
    """Charges a peer, which reads the sets from a file, for finding them with SciPy's k-d tree."""
    answer, places = heuristic(clock), np.load(points)
    with clock.solving():
        KDTree(places).query_pairs(1, output_type="ndarray")
    return answer


def sites_case(count: int) -> Case:
    """From a table of points."""
    points = set_systems.sites(count)
    of_sets = case(set_systems.masts(points), HEURISTICS)
    return replace(
        of_sets,
        input=f"{count:,} points",
        command=["cover", points, "--radius", 1],
        peers={name: partial(after_tree, points, peer) for name, peer in of_sets.peers.items()},
        crate=crate_call("sites", {"radius": 1}, points),
        python=partial(optimiser, "set_cover", partial(np.load, points), radius=1),
    )


def crews(scale: float) -> Path:
    """Both the trips and the duties of a timetable grow."""
    return set_systems.crews(int(1000 * scale**0.5), int(100_000 * scale))


def scattered(scale: float) -> Path:
    """Small enough for a proof."""
    return set_systems.scattered(int(500 * scale**0.5), int(5000 * scale))


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are OR-Library's `scp*` and `rail*`."""
    suite, rosters, bounded = set_systems.suite, set_systems.rosters, ["small", "large"]
    yield Task(
        "Proof, random sets", lambda s: case(scattered(s), method="exact"), bounded, "A proved set cover"
    )
    yield Task("Proof, test suite", lambda s: case(suite(int(2000 * s))))
    yield Task(
        "Proof, budget", lambda s: case(suite(int(300 * s)), method="exact", budget=int(300 * s)), bounded
    )
    yield Task(
        "Proof, partition",
        lambda s: case(rosters(int(80 * s**0.5), int(1600 * s)), method="exact", partition=True),
        bounded,
    )
    yield Task("Crews", lambda s: case(crews(s), HEURISTICS), headline="A good crew schedule")
    yield Task("Sites", lambda s: sites_case(int(20_000 * s)))
    for layout in ("scp", "rail"):
        for path in named(files, f"{layout}*"):
            yield public_task(path, partial(case, rivals=HEURISTICS, layout=layout))
