"""Choosing rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Unpack

import numpy as np

from . import _native
from ._arguments import (
    FilePath,
    MatrixLayout,
    column,
    column_names,
    existing,
    is_keyed,
    is_pandas,
    is_path,
    keywords,
    listed,
    values_of,
)
from ._errors import InputError
from ._keys import Keys
from ._result import Answer, Record, solved
from ._tables import Matrix, Table, plain, real, table


class Selection(Answer):
    """The best rows that were found, and a bound on all others."""

    objective: str
    rows: int
    columns: int
    #: The places of the picked rows, from 0.
    selected: list[int]

    def __init__(self, report: _native.Report, rows: Keys | None) -> None:
        super().__init__(report)
        self._labels = None if rows is None else [rows[row] for row in self.selected]

    @cached_property
    def picks(self) -> list[Record]:
        """Each one's `row`, `gain` and `value`, and where they apply `name`, `represents`, `cost` and `group`."""
        picks: list[Record] = self._field("picks")
        for pick, label in zip(picks, self._labels or (), strict=False):
            if "name" in pick:
                pick["name"] = label
        return picks

    @cached_property
    def labels(self) -> list[Any]:
        """The picked rows by the frame's index or the file's names, or else by their places."""
        return [pick.get("name", pick.row) for pick in self.picks] if self._labels is None else self._labels

    def plot(self) -> str:
        """An SVG image of the value of the first k picks against k."""
        return _native.select_plot(self._report)


def select(
    data: Matrix,
    k: int | None = None,
    *,
    objective: Literal[
        "facility-location",
        "coverage",
        "features",
        "budget-additive",
        "saturated-coverage",
        "graph-cut",
        "log-det",
    ] = "facility-location",
    metric: Literal["sqeuclidean", "euclidean", "cosine", "haversine", "precomputed"] | None = None,
    target: Matrix | None = None,
    weights: Any = None,
    weight_column: Hashable | None = None,
    penalties: Any = None,
    penalty_column: Hashable | None = None,
    assignments: FilePath | None = None,
    cap: float | None = None,
    saturation: float | None = None,
    redundancy: float | None = None,
    bandwidth: float | None = None,
    reach: float | None = None,
    keep: Iterable[Hashable] = (),
    budget: float | None = None,
    costs: Any = None,
    cost_column: Hashable | None = None,
    quota: int | None = None,
    quotas: Mapping[Any, int] | None = None,
    groups: Any = None,
    group_column: Hashable | None = None,
    method: Literal["auto", "greedy", "stochastic", "fast", "stream"] = "auto",
    epsilon: float | None = None,
    memory: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    **layout: Unpack[MatrixLayout],
) -> Selection:
    """Chooses `k` rows that stand for, cover or diversify the rest.

    In place of `k`, `reach` asks for the fewest rows with that value. A `budget` needs `costs` or a
    `cost_column`. `quota` limits the picks from every group and `quotas` from some, and both need `groups` or a
    `group_column`. `keep` lists rows that are chosen already, by label or else by place. With a `target`, the picks
    stand for its rows. For facility location, `weights` say how many times each row to stand for counts,
    `penalties` what picking a row adds to the cost, and the CSV file `assignments` gets each row's nearest pick.
    """
    options, call = keywords(locals()), _native.Call(threads, time_limit, layout.get("encoding"))
    sides = (
        (costs, cost_column),
        (groups, group_column),
        (penalties, penalty_column),
        (weights, weight_column),
    )
    native, rows = pool(data, layout, sides, target, metric)
    options["quotas"] = {str(group): most for group, most in (quotas or {}).items()}
    kept = list(map(str, listed(options.pop("keep", ()), "keep")))
    return solved(
        lambda: _native.select(call, native, options, kept, options, assignments),
        lambda found: Selection(found, rows),
    )


#: What can come with each row, in the native module's order: the noun, and its plural.
SIDES = {"cost": "costs", "group": "groups", "penalty": "penalties", "weight": "weights"}


def pool(
    data: Matrix,
    layout: Mapping[str, Any],
    sides: Sequence[tuple[Any, Any]],
    target: Matrix | None,
    metric: str | None,
) -> tuple[tuple[Any, ...], Keys | None]:
    """All the data as the native module takes it, and the rows' keys. Each of the `SIDES` is values or a column."""
    values, columns = {}, []
    for (noun, plural), (given, name) in zip(SIDES.items(), sides, strict=True):
        if given is not None and name is not None:
            raise InputError(f"give {plural} or {noun}_column, and not both")
        source = target if noun == "weight" and target is not None else data
        if name is not None and not is_path(source):
            given = values_of(column(source, name))
            columns += [name] if source is data else []
        values[noun] = given
    rows, names = table(data, _without(layout, columns)), [_string(name) for _, name in sides]
    paths = [existing(given) if is_path(given) else None for given in (*values.values(), target)]
    native_target = None
    if target is not None and not is_path(target):
        # The weights are out of it already. Places may spell their coordinates otherwise, and have other columns.
        weight_columns = [] if sides[-1][1] is None else [sides[-1][1]]
        own = (metric == "haversine" and not layout.get("columns")) or column_names(data) is None
        native_target = table(target, _without({}, weight_columns)) if own else _like(rows, data, target)
    weighed = rows if native_target is None else native_target
    lists = {noun: _for_each_row(values[noun], weighed if noun == "weight" else rows, noun) for noun in SIDES}
    groups = lists.pop("group")
    amounts = [None if given is None else plain(real(given), np.float64) for given in lists.values()]
    native_groups = None if groups is None else Keys.of(values_of(groups)).strings()
    return (rows, names, paths, amounts, native_groups, native_target), rows.rows


def _without(layout: Mapping[str, Any], columns: list[Hashable]) -> Mapping[str, Any]:
    if not columns:
        return layout
    if layout.get("columns"):
        return {**layout, "columns": [name for name in layout["columns"] if name not in columns]}
    return {**layout, "exclude": list(dict.fromkeys([*layout.get("exclude", ()), *columns]))}


def _string(name: Hashable | None) -> str | None:
    return None if name is None else str(name)


def _for_each_row(values: Any, rows: Table, noun: str) -> Any:
    """Values in the order of the rows. A series that has labels is matched to a frame's by them."""
    if values is None or is_path(values):
        return None
    if is_pandas(values, "Series"):
        own = Keys.of_axis(values.index).labels
        if own is None or rows.rows is None or rows.rows.labels in (None, own):
            return values
    elif not is_keyed(values):
        return values
    if rows.rows is None:
        raise TypeError(f"for a file or Arrow data, the {SIDES[noun]} must be a list or an array")
    by_key = dict(values.items())
    for key in rows.rows.all():
        if key not in by_key:
            raise InputError(f"the row {key!r} has no {noun}")
    return [by_key[key] for key in rows.rows.all()]


def _like(rows: Table, data: Matrix, target: Matrix) -> Table:
    """The target, with its columns matched by name where both have names."""
    present = column_names(target)
    names = rows.columns.labels if rows.columns else None
    if present is not None and rows.columns is None:
        # Arrow's reader has yet to set aside what holds no numbers, so the target need not have every column.
        chosen = rows.layout.get("columns") or column_names(data) or ()
        names = [name for name in chosen if name in present and name not in rows.layout.get("exclude", ())]
    return table(target, {"columns": names} if names and present is not None else {})
