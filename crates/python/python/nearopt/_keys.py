"""The caller's keys, and the strings that stand for them in reports and files."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

from ._errors import InputError


class Keys:
    """What some things are called. Without `labels` they go by their places from 0, and in reports from 1."""

    def __init__(self, count: int, labels: Sequence[Any] | None = None) -> None:
        self.count, self.labels = count, labels

    @classmethod
    def of(cls, labels: Sequence[Any]) -> Keys:
        return cls(len(labels), labels)

    @classmethod
    def of_axis(cls, index: Any) -> Keys:
        """The labels of a pandas axis. Its default one counts as having none."""
        is_default = getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1
        return cls(len(index), None if is_default else index.tolist())

    def __getitem__(self, place: int) -> Any:
        return place if self.labels is None else self.labels[place]

    def __getstate__(self) -> dict[str, Any]:
        # The names are kept, since those of objects may hold their addresses.
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}

    def all(self) -> Sequence[Any]:
        return range(self.count) if self.labels is None else self.labels

    @cached_property
    def names(self) -> list[str] | None:
        """A different string for each label: its `str` where that will do, as a file would have it."""
        if self.labels is None:
            return None
        for spell in (name_of, _spelling):
            names = _encodable(
                list(map(str if spell is name_of and _are_plain(self.labels) else spell, self.labels))
            )
            if len(set(names)) == self.count:
                return names
        return [f"{name} #{place}" for place, name in enumerate(names)]

    def strings(self) -> list[str] | None:
        """The `str` of each label, where they need not differ."""
        return None if self.labels is None else _encodable(list(map(str, self.labels)))

    def native(self) -> list[str] | int:
        return self.count if self.names is None else self.names

    def find(self, names: Iterable[str]) -> list[Any]:
        """The keys that a report calls by these names."""
        if self.labels is None:
            return [int(name) - 1 for name in names]
        return list(map(self._by_name.__getitem__, names))

    def place(self, key: Hashable, noun: str) -> int:
        if key not in self._places:
            raise InputError(f"there is no {noun} {key!r}")
        return self._places[key]

    def name(self, key: Hashable, noun: str) -> str:
        place = self.place(key, noun)
        return str(place + 1) if self.names is None else self.names[place]

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        return dict(zip(self.names or (), self.all(), strict=True))

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {key: place for place, key in enumerate(self.all())}


class Integers:
    """Keys that are the whole numbers that name them, and so need no table."""

    def find(self, names: Iterable[str]) -> list[Any]:
        return list(map(int, names))


def name_of(key: object) -> str:
    return _spelling(key) if isinstance(key, frozenset | tuple) else str(key)


def sorted_places(keys: Sequence[Any]) -> list[int]:
    """The places of the keys, in an order that is the same in every process."""
    by = keys if _are_plain(keys) else list(map(_spelling, keys))
    return sorted(range(len(keys)), key=by.__getitem__)


def in_order(collection: Any) -> Any:
    """A set as a list in that order. Anything else has its own."""
    if not isinstance(collection, set | frozenset):
        return collection
    members = list(collection)
    return [members[place] for place in sorted_places(members)]


def _are_plain(keys: Sequence[Any]) -> bool:
    return set(map(type, keys)) in ({str}, {int})


def _spelling(key: object) -> str:
    """`repr`, but with no trace of the order in which a set happens to hold its members."""
    if isinstance(key, frozenset):
        return "{" + ", ".join(sorted(map(_spelling, key))) + "}"
    if isinstance(key, tuple):
        return "(" + ", ".join(map(_spelling, key)) + ")"
    return repr(key)


def _encodable(names: list[str]) -> list[str]:
    """With escapes for lone surrogates, which names of files can hold."""
    if all(map(str.isascii, names)):
        return names
    return [name.encode("utf-8", "backslashreplace").decode() for name in names]
