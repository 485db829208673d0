"""Submodular functions: Python callables, and those composed from the built-in ones."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, SupportsFloat, TypeAlias

from . import _native
from ._arguments import FilePath, existing, is_keyed, is_path, keywords, listed
from ._errors import InputError
from ._keys import Keys, in_order
from ._result import Answer, Record, Result, solved

#: A callable that takes a frozenset of items; a description as in the command line's JSON; or the path of one.
SetFunction: TypeAlias = Callable[[frozenset[Any]], SupportsFloat] | Mapping[str, Any] | FilePath
#: The items, or their number if they are 0, 1, 2 and so on.
Items: TypeAlias = int | Iterable[Hashable]


class Function:
    """A function in the native module, and the way from its items' names back to the caller's keys."""

    def __init__(self, call: _native.Call, function: SetFunction, items: Items | None, check: bool) -> None:
        self.items = _Items(None, are_numbers=False)
        if is_path(function):
            if items is not None:
                raise InputError("a file lists its own items")
            self.native = _native.Function.read(call, existing(function))
        elif isinstance(function, Mapping):
            self._describe(call, function, items)
        elif not callable(function):
            raise TypeError(
                f"expected a callable, a description or a path, and found {type(function).__name__}"
            )
        elif items is None:
            raise TypeError("a callable needs its items: a list of them, or their number")
        else:
            keys = _keys_of(items if isinstance(items, Iterable) else _numbers(items))
            self.items = _Items(keys, are_numbers=False)
            self.native = _native.Function.calling(call, function, list(keys.all()), keys.names or [], check)

    def _describe(self, call: _native.Call, function: Mapping[str, Any], items: Items | None) -> None:
        if items is not None and "function" in function:
            raise InputError("the description lists its own items")
        description: dict[str, Any] = (
            dict(function) if items is None else {"items": items, "function": function}
        )
        if isinstance(description.get("items"), Iterable):
            keys = _keys_of(description["items"])
            self.items, description["items"] = _Items(keys, are_numbers=False), keys.names
        else:
            self.items = _Items(None, are_numbers=True)
        self.native = _native.Function.described(call, description)


class _Items:
    """Items have keys; or they are numbers from 0; or they are a file's, and stay strings."""

    def __init__(self, keys: Keys | None, *, are_numbers: bool) -> None:
        self._keys, self.are_numbers = keys, are_numbers

    def find(self, names: list[str]) -> list[Any]:
        return self._keys.find(names) if self._keys else list(map(int, names)) if self.are_numbers else names

    def name(self, key: Hashable) -> str:
        return self._keys.name(key, "item") if self._keys else str(key)


def _numbers(count: int) -> range:
    if count < 0:
        raise InputError(f"the number of items is {count}")
    return range(count)


def _keys_of(items: Iterable[Hashable]) -> Keys:
    labels = listed(in_order(items), "items")
    if len(set(labels)) < len(labels):
        raise InputError("an item is listed twice")
    return Keys.of(labels)


class _OfItems(Result):
    action: str

    def __init__(self, report: _native.Report, items: _Items) -> None:
        super().__init__(report)
        self._items = items


class Optimum(_OfItems, Answer):
    """The best set that was found, and a bound on all others."""

    items: int

    @cached_property
    def selected(self) -> list[Any]:
        """The items in the set."""
        if self._items.are_numbers:
            # The pixels of an image would take as long to become strings as to be found.
            numbers: list[int] = json.loads((self._report.field("selected") or "").replace('"', ""))
            return numbers
        return self._items.find(self._field("selected"))


class Extension(_OfItems):
    """The Lovász extension at a point."""

    _shown: ClassVar[tuple[str, ...]] = ("value", "subgradient", "rounded", "rounded_value")

    value: float
    point: list[float]
    subgradient: list[float]
    rounded_value: float

    @cached_property
    def rounded(self) -> list[Any]:
        """The set of least value among those that a threshold on the point gives."""
        return self._items.find(self._field("rounded"))


class Check(_OfItems):
    """A check of diminishing returns."""

    _shown: ClassVar[tuple[str, ...]] = ("outcome", "counterexample")

    outcome: Literal["submodular", "not-refuted", "refuted"]
    samples: int

    @cached_property
    def counterexample(self) -> Record | None:
        """An `item` that adds `gain_before` to a `set`, and the greater `gain_after` once `extra` has joined."""
        found: Record | None = self._field("counterexample")
        if found is not None:
            found["extra"], found["item"], *found["set"] = self._items.find(
                [found.extra, found.item, *found.set]
            )
        return found


def minimize(
    function: SetFunction,
    items: Items | None = None,
    *,
    method: Literal["auto", "minimum-norm", "max-flow"] = "auto",
    check: bool = True,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Optimum:
    """Finds a set of least value, and proves it.

    `function` is a callable that takes a frozenset of `items`, a description, or the path of one. The bound holds
    only for a submodular function, so unless `check` is false, a callable is first tried on about 256 sets and
    refused if they show that it is not.
    """
    call = _native.Call(threads, time_limit)
    given = Function(call, function, items, check)
    return solved(lambda: given.native.minimize(call, method), lambda report: Optimum(report, given.items))


def maximize(
    function: SetFunction,
    items: Items | None = None,
    *,
    k: int | None = None,
    method: Literal["auto", "random-half", "double-greedy", "deterministic-double-greedy"] = "auto",
    repeats: int | None = None,
    check: bool = True,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Optimum:
    """Finds a set of high value with at most `k` items, and a bound on the highest. See `minimize`."""
    options, call = keywords(locals()), _native.Call(threads, time_limit)
    given = Function(call, function, items, check)
    return solved(lambda: given.native.maximize(call, options), lambda report: Optimum(report, given.items))


def lovasz(
    function: SetFunction,
    items: Items | None = None,
    *,
    point: Sequence[float] | Mapping[Any, float] | None = None,
) -> Extension:
    """Evaluates the Lovász extension at a `point`: a number from 0 to 1 for each item, or a dict for some."""
    call = _native.Call()
    given = Function(call, function, items, check=False)
    by_key: Any = point if is_keyed(point) else None
    named = None if by_key is None else [(given.items.name(key), x) for key, x in by_key.items()]
    return Extension(given.native.lovasz(call, point if by_key is None else None, named), given.items)


def check_submodular(
    function: SetFunction, items: Items | None = None, *, samples: int | None = None, seed: int = 0
) -> Check:
    """Looks for an item whose gain rises as the set grows: on all sets of up to 16 items, or else on `samples`."""
    call = _native.Call()
    given = Function(call, function, items, check=False)
    return Check(given.native.check(call, samples, seed), given.items)
