"""Set cover and hitting set."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import (
    FilePath,
    column,
    column_names,
    existing,
    is_arrow,
    is_keyed,
    is_pandas,
    is_path,
    is_sparse,
    known_options,
    listed,
    values_of,
)
from ._errors import Error, InputError
from ._keys import Keys, in_order, sorted_places
from ._result import Answer, solved
from ._tables import compressed, frame_values, indices, plain, real, table

#: A dict or list of collections; a 0/1 array, sparse matrix or frame whose rows are to be covered; or a path.
Sets: TypeAlias = Any


#: The options that make an instance of a table of points.
_SITES = ("radius", "metric", "columns", "exclude", "decimal", "weight_column")


class CoverOptions(TypedDict, total=False):
    """The options of `set_cover` and `hitting_set`."""

    elements: Iterable[Hashable] | None
    require: Iterable[Hashable]
    forbid: Iterable[Hashable]
    times: int | None
    demands: Mapping[Any, int] | FilePath | None
    share: float | None
    partition: bool
    budget: float | None
    weights: Any
    radius: float | None
    metric: Literal["sqeuclidean", "euclidean", "cosine", "haversine", "precomputed"] | None
    columns: Iterable[Hashable]
    exclude: Iterable[Hashable]
    decimal: str | None
    weight_column: Hashable | None
    method: Literal["auto", "greedy", "lp-round", "lp-random", "exact"]
    start: Iterable[Hashable]
    order: bool
    fractional: bool
    duals: bool
    format: str | None
    encoding: str | None
    header: bool | None
    time_limit: float | None
    seed: int
    threads: int | None


class Cover(Answer):
    """The cheapest cover that was found, and a bound below all others."""

    problem: str
    rows: int
    columns: int

    def __init__(
        self,
        report: _native.Report,
        lp: list[float] | None,
        duals: list[float] | None,
        plot: str | None,
        instance: Instance,
    ) -> None:
        super().__init__(report)
        self._lp, self._duals, self._plot = lp, duals, plot
        self._rows, self._columns = instance.rows, instance.columns

    @cached_property
    def selected(self) -> list[Any]:
        """What was chosen, in the input's order; or with `order`, the most coverage for the cost first."""
        return _keys(self._columns, self._field("selected"))

    @cached_property
    def uncovered(self) -> list[Any]:
        """What a cover of a `share`, or within a `budget`, leaves."""
        return _keys(self._rows, self._field("uncovered", []))

    @cached_property
    def require(self) -> list[Any]:
        return _keys(self._columns, self._field("require", []))

    @cached_property
    def forbid(self) -> list[Any]:
        return _keys(self._columns, self._field("forbid", []))

    @cached_property
    def fractional(self) -> dict[Any, float] | None:
        """The LP's value for everything that can be chosen, if that was asked for."""
        if self._lp is None or self._columns is None:
            return None
        return dict(zip(self._columns.all(), self._lp, strict=True))

    @cached_property
    def duals(self) -> dict[Any, float] | None:
        """The price of everything that is to be covered, in the LP without upper bounds, if that was asked for."""
        if self._duals is None or self._rows is None:
            return None
        return dict(zip(self._rows.all(), self._duals, strict=True))

    def plot(self) -> str:
        """An SVG image of what the first choices cover against their cost. It needs `order=True`."""
        if self._plot is None:
            raise InputError("the plot needs order=True")
        return self._plot


def set_cover(sets: Sets, costs: Any = None, **options: Unpack[CoverOptions]) -> Cover:
    """Chooses the cheapest sets that cover every element.

    `sets` is a dict or list of collections, a 0/1 matrix whose rows are to be covered by its columns, or a path.
    `costs` has one for each set: by key, in order, or in a file. By default all are 1.

    `elements` must be covered even if no set has them. `require` and `forbid` list sets. Each element needs
    `times` sets, or as many as `demands` has for it; with `share`, only that part of them does. The answer is no
    worse than the sets in `start`, and `order` lists first those that cover the most for their cost. `fractional`
    and `duals` ask for the LP's solution and its prices too.

    A `partition` has each element exactly once. With a `budget`, the aim is the most `weights` of covered elements
    at no more than that cost. With a `radius`, `sets` is a table of points as `select` takes it, each of which
    covers those that are no further away.
    """
    return _cover(sets, costs, options, is_hitting_set=False)


def hitting_set(sets: Sets, costs: Any = None, **options: Unpack[CoverOptions]) -> Cover:
    """Chooses the cheapest elements so that every set holds one.

    This is `set_cover` with the roles exchanged: `costs[element]`, `require` and `forbid` are of elements, and
    `demands` of sets. In a matrix, the rows are the sets.
    """
    return _cover(sets, costs, options, is_hitting_set=True)


def _cover(sets: Sets, costs: Any, options: CoverOptions, *, is_hitting_set: bool) -> Cover:
    how = known_options(options, CoverOptions.__optional_keys__)
    call = _native.Call(options.get("threads"), options.get("time_limit"), options.get("encoding"))
    layout = {"format": options.get("format"), "header": options.get("header"), "hitting_set": is_hitting_set}
    instance = Instance(call, sets, layout, options.get("elements"), how)
    instance.add(costs, options.get("demands"), options.get("weights"))
    for name in ("require", "forbid", "start"):
        how[name] = instance.column_names(listed(how.get(name, ()), name))
    how["plot"] = how.get("order", False)
    how["constraints"] = how.copy()
    if how.get("duals"):
        instance.row_keys()
    if how.get("fractional"):
        instance.column_keys()
    try:
        return solved(lambda: instance.native.solve(call, how), lambda found: Cover(*found, instance))
    except Error as error:
        if instance.rows and instance.rows.labels is None:
            error.add_note("What has no name goes by its number from 1 in this message.")
        raise


class Instance:
    """A problem in the native module, with the caller's keys. Those of a file are fetched only when needed."""

    def __init__(
        self,
        call: _native.Call,
        sets: Sets,
        layout: dict[str, Any],
        elements: Iterable[Hashable] | None,
        options: Mapping[str, Any],
    ) -> None:
        self.rows: Keys | None = None
        self.columns: Keys | None = None
        self._call = call
        self._is_file, is_hitting_set = is_path(sets), layout["hitting_set"]
        self._noun = "element" if is_hitting_set else "set"
        is_matrix = is_sparse(sets) or is_pandas(sets, "DataFrame") or getattr(sets, "ndim", 1) > 1
        sites = {name: options[name] for name in _SITES if options.get(name) is not None}
        if elements is not None and (self._is_file or is_matrix or sites):
            raise InputError("elements applies only to a dict or list of sets")
        if self._is_file:
            self.native = _native.Instance.read(call, existing(sets), layout, _spelt(sites))
            return
        known_options(layout, ["hitting_set"])
        self._chooses_members = is_hitting_set and not is_matrix
        if sites:
            self._take_points(call, sets, sites)
            return
        if is_matrix:
            lists, is_by_row, self.rows, self.columns = _of_matrix(sets)
        else:
            lists, set_keys, element_keys = _of_sets(sets, elements)
            is_by_row = is_hitting_set
            self.rows, self.columns = (set_keys, element_keys) if is_by_row else (element_keys, set_keys)
        self.native = _native.Instance(
            lists, is_by_row, is_hitting_set, self.rows.native(), self.columns.native()
        )

    def _take_points(self, call: _native.Call, data: Any, sites: dict[str, Any]) -> None:
        if self._noun == "element":
            raise InputError("a table of points is for set_cover")
        name, choices = (
            sites.get("weight_column"),
            {key: listed(sites.get(key, ()), key) for key in ("columns", "exclude")},
        )
        if name is not None and not choices["columns"]:
            choices["exclude"].append(name)
        points = table(data, {key: names for key, names in choices.items() if names})
        self.rows = self.columns = points.rows
        names = points.rows.native() if points.rows else None
        self.native = _native.Instance.of_points(call, points, _spelt(sites), names)
        if name is not None:
            self.native.set_weights(plain(real(values_of(column(data, name))), np.float64))

    def column_keys(self) -> Keys:
        self.columns = self.columns or Keys.of(self.native.names(of_rows=False))
        return self.columns

    def row_keys(self) -> Keys:
        self.rows = self.rows or Keys.of(self.native.names(of_rows=True))
        return self.rows

    def column_names(self, keys: list[Any]) -> list[str]:
        if self._is_file:
            return list(map(str, keys))
        return [self.column_keys().name(key, self._noun) for key in keys]

    def add(self, costs: Any, demands: Any, weights: Any) -> None:
        """Adds costs, demands and weights, from memory or from files."""
        files = [existing(values) if is_path(values) else None for values in (costs, demands, weights)]
        self.native.read_beside(self._call, *files)
        if costs is not None and not is_path(costs):
            self.native.set_costs(plain(self._costs(costs), np.float64))
        if demands is not None and not is_path(demands):
            self.native.set_demands(self._demands(demands))
        if weights is not None and not is_path(weights):
            by_row = self._for_rows(weights, 1.0) if is_keyed(weights) else weights
            self.native.set_weights(plain(real(by_row), np.float64))

    def _costs(self, costs: Any) -> NDArray[Any]:
        columns = self.column_keys()
        if is_keyed(costs):
            costs = self._by_key(costs)
        elif not self._is_file and self._chooses_members:
            costs = dict(enumerate(listed(costs, "costs")))
        if isinstance(costs, dict):
            for key in columns.all():
                if key not in costs:
                    raise InputError(f"the {self._noun} {key!r} has no cost")
            costs = [costs[key] for key in columns.all()]
        array = real(costs)
        if array.shape != (columns.count,):
            raise InputError(
                f"there are {columns.count} {self._noun}s, and the costs have shape {array.shape}"
            )
        for place in np.flatnonzero(~(array >= 0))[:1].tolist():
            raise InputError(f"the cost of {columns[place]!r} is {array[place]}, and must be at least 0")
        return array

    def _demands(self, demands: Any) -> list[Any]:
        if not is_keyed(demands):
            raise TypeError("demands must be a dict, or a path")
        return self._for_rows(demands, None)

    def _for_rows(self, values: Any, usual: Any) -> list[Any]:
        rows = self.row_keys()
        by_row = [usual] * rows.count
        for key, value in self._by_key(values).items():
            by_row[rows.place(key, "set" if self._noun == "element" else "element")] = value
        return by_row

    def _by_key(self, values: Any) -> dict[Any, Any]:
        return {str(key) if self._is_file else key: value for key, value in values.items()}


_Lists: TypeAlias = tuple[NDArray[Any], NDArray[Any]]


def _spelt(sites: dict[str, Any]) -> dict[str, Any]:
    """The options of a table of points, with strings for the labels of its columns."""
    lists = {key: list(map(str, listed(sites[key], key))) for key in ("columns", "exclude") if key in sites}
    return sites | lists | {key: str(sites[key]) for key in ("weight_column",) if key in sites}


def _of_sets(sets: Any, elements: Iterable[Hashable] | None) -> tuple[_Lists, Keys, Keys]:
    labels = Keys.of_axis(sets.index).labels if is_pandas(sets, "Series") else None
    if column_names(sets) is not None:
        raise TypeError("a table is not a list of sets; give its column of sets, or its numbers as an array")
    if is_arrow(sets):
        sets = values_of(sets)
    elif isinstance(sets, Mapping):
        labels, sets = list(sets), sets.values()
    elif isinstance(sets, set | frozenset):
        # Sets in a set have no places, and are their own keys.
        labels = sets = in_order(sets)
    # All the elements are numbered as the members of one more set, in front, which is then dropped.
    every_set = itertools.chain([() if elements is None else elements], sets)
    start_bytes, member_bytes, keys = _native.number_sets(every_set, sorted_places)
    starts, members = np.frombuffer(start_bytes, np.uint32)[1:], np.frombuffer(member_bytes, np.uint32)
    return (starts - starts[0], members[starts[0] :]), Keys(len(starts) - 1, labels), Keys.of(keys)


def _of_matrix(matrix: Any) -> tuple[_Lists, bool, Keys, Keys]:
    if is_sparse(matrix):
        is_by_row = matrix.format != "csc"
        # Neither order nor repeats within a row change anything, so the usual matrix is taken as it is.
        lists = compressed(matrix, "csr" if is_by_row else "csc", is_tidy=not is_by_row)
        if not (lists.data == 1).all():
            lists = compressed(lists.copy(), lists.format)
            # An entry that is listed twice arrives as 2.
            _require_counts(real(lists.data))
            lists.eliminate_zeros()
        return (
            (indices(lists.indptr), indices(lists.indices)),
            is_by_row,
            Keys(lists.shape[0]),
            Keys(lists.shape[1]),
        )
    is_frame = is_pandas(matrix, "DataFrame")
    array = frame_values(matrix) if is_frame else real(matrix)
    if array.ndim != 2:
        raise InputError(f"a matrix must have two dimensions, not {array.ndim}")
    _require_counts(array)
    starts = np.concatenate([[0], np.count_nonzero(array, axis=1).cumsum()])
    rows, columns = map(Keys.of_axis, matrix.axes) if is_frame else map(Keys, array.shape)
    return (indices(starts), indices(np.nonzero(array)[1])), True, rows, columns


def _require_counts(values: NDArray[Any]) -> None:
    if values.dtype.kind in "bu":
        return
    for value in values[~(np.isfinite(values) & (values >= 0) & (values == np.floor(values)))][:1]:
        raise InputError(f"the matrix holds {value}, and a cover needs one of 0 and 1")


def _keys(keys: Keys | None, names: list[str]) -> list[Any]:
    return names if keys is None else keys.find(names)
