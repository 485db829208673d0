"""Choosing rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, Unpack

import numpy as np

from . import _native
from ._arguments import (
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
    metric: Literal["sqeuclidean", "euclidean", "cosine", "precomputed"] | None = None,
    target: Matrix | None = None,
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
    method: Literal["auto", "greedy", "stochastic", "stream"] = "auto",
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
    stand for its rows.
    """
    options, call = keywords(locals()), _native.Call(threads, time_limit)
    native, rows = pool(data, layout, (costs, cost_column), (groups, group_column), target)
    options["quotas"] = {str(group): most for group, most in (quotas or {}).items()}
    kept = list(map(str, listed(options.pop("keep", ()), "keep")))
    return solved(
        lambda: _native.select(call, native, options, kept, options), lambda found: Selection(found, rows)
    )


def pool(
    data: Matrix,
    layout: Mapping[str, Any],
    costs: tuple[Any, Any],
    groups: tuple[Any, Any],
    target: Matrix | None,
) -> tuple[tuple[Any, ...], Keys | None]:
    """All the data as the native module takes it, and the rows' keys. Costs and groups are values or a column."""
    values, columns = [], []
    for option, (given, name) in {"cost": costs, "group": groups}.items():
        if given is not None and name is not None:
            raise InputError(f"give {option}s or {option}_column, and not both")
        if name is not None and not is_path(data):
            given = values_of(column(data, name))
            columns.append(name)
        values.append(given)
    rows, names = table(data, _without(layout, columns)), (_string(costs[1]), _string(groups[1]))
    paths = [existing(given) if is_path(given) else None for given in (*values, target)]
    cost_list, group_list = _for_each_row(values[0], rows, "cost"), _for_each_row(values[1], rows, "group")
    native_costs = None if cost_list is None else plain(real(cost_list), np.float64)
    native_groups = None if group_list is None else Keys.of(values_of(group_list)).strings()
    native_target = None if target is None or is_path(target) else _like(rows, data, target)
    return (rows, names, paths, native_costs, native_groups, native_target), rows.rows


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
        raise TypeError(f"for a file or Arrow data, the {noun}s must be a list or an array")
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
