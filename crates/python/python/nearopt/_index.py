"""Indexes for similarity search."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import FilePath, Layout, existing, is_arrow, is_sparse, keywords, listed
from ._documents import Documents, Texts, documents
from ._errors import InputError
from ._keys import Keys
from ._result import Record, Result, announce
from ._tables import Matrix, Table, bare, plain, table

_INT64 = np.dtype(np.int64)
#: Looked up once, for the sake of single queries.
_Array, _new = np.ndarray, object.__new__
_INTEGERS = range(-(2**63), 2**63)


class Neighbours(Result):
    """The nearest items to each query, nearest first, with exact distances."""

    metric: str
    k: int | None
    radius: float | None

    _hits: _native.Hits
    #: The caller's keys that are neither strings nor integers, by their ids.
    _keys: Mapping[Any, Any] = MappingProxyType({})

    def __init__(self, hits: _native.Hits, keys: Mapping[Any, Any]) -> None:
        self._hits, self._keys, self.notices = hits, keys, hits.notices()
        self._announced()

    # A single query skips `__init__`, and so these are made when they are asked for.
    if not TYPE_CHECKING:
        _report = cached_property(lambda self: self._hits.report())
        notices = cached_property(lambda self: self._hits.notices())

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of neighbours of each query."""
        return np.frombuffer(self._flat[1], np.int64)

    @cached_property
    def ids(self) -> NDArray[Any]:
        """A row for each query. One with fewer neighbours than another is filled with -1, or among names None."""
        if isinstance(found := self._flat[3], list):
            return self._rows(np.fromiter(found, object, len(found)), None)
        return self._rows(np.frombuffer(found, np.int64), -1)

    @cached_property
    def distances(self) -> NDArray[np.float64]:
        """The distance of each entry of `ids`, and infinity where that is filled."""
        return self._rows(np.frombuffer(self._flat[2]), np.inf)

    @cached_property
    def neighbours(self) -> list[list[Record]]:
        """For each query, a list of `id` and `distance`."""
        *_, distances, found = self._flat
        found = found if isinstance(found, list) else np.frombuffer(found, np.int64).tolist()
        pairs = zip(found, np.frombuffer(distances).tolist(), strict=True)
        hits = [Record(id=key, distance=distance) for key, distance in pairs]
        ends = self.counts.cumsum().tolist()
        return [hits[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def __repr__(self) -> str:
        return f"Neighbours(queries={len(self.counts)}, found={self.counts.sum()}, metric={self.metric!r})"

    def __getstate__(self) -> dict[str, Any]:
        made = {"_report": self._report, "_flat": self._flat, "notices": self.notices}
        return {name: value for name, value in vars(self).items() if name not in ("_hits", "_keys")} | made

    @cached_property
    def _flat(self) -> tuple[tuple[int, int], bytearray, bytearray, Any]:
        shape, counts, distances, found = self._hits.flat()
        if self._keys and isinstance(found, list):
            found = [self._keys.get(name, name) for name in found]
        return shape, counts, distances, found

    def _rows(self, values: NDArray[Any], filling: Any) -> NDArray[Any]:
        shape = self._flat[0]
        if values.size == shape[0] * shape[1]:
            return values.reshape(shape)
        filled = np.full(shape, filling, values.dtype)
        filled[np.arange(shape[1]) < self.counts[:, None]] = values
        return filled


class Description(Result):
    """The settings and guarantees of an index."""

    _shown: ClassVar[tuple[str, ...]] = ("metric", "items", "structure", "recall", "bytes")

    metric: str
    items: int


class Index:
    """An index of vectors or documents, which keeps its own copy of them.

    Items go by the keys that they came with, or else by their numbers from 0, which are never given twice. Any
    number of threads may query it at once. A change waits for them, and they for it.
    """

    _opened: _native.Index
    #: The keys that are neither strings nor 64-bit integers, by the strings that stand for them.
    _keys: dict[Any, Any]
    #: The entries of `_keys` whose items were removed. A query that is under way may still need them.
    _removed: set[Any]
    _changing: threading.Lock

    def __init__(
        self,
        data: Matrix | Texts | None,
        metric: Literal["cosine", "l1", "l2", "jaccard", "passages", "dot"],
        *,
        ids: Iterable[Hashable] | None = None,
        method: Literal["auto", "tables", "exact"] = "auto",
        recall: float | None = None,
        radius: float | None = None,
        values: Literal["f16", "i8"] | None = None,
        threshold: float | None = None,
        ngram: int | None = None,
        characters: bool = False,
        words_only: bool = False,
        skip_invalid: bool = False,
        seed: int = 0,
        threads: int | None = None,
        **layout: Unpack[Layout],
    ) -> None:
        """Indexes the rows of a matrix under cosine, dot, l1 or l2, or documents under jaccard or passages.

        With None as `data` it starts empty. `recall` is the least share of true neighbours to find. Tables serve a
        `radius` or a `threshold`. `values` rounds the vectors. `skip_invalid` passes over files and records
        that give no text.
        """
        options, call = keywords(locals()), _native.Call(threads, encoding=layout.get("encoding"))
        items = _no_items(data, metric) if _is_empty(data) else _items(data, metric, layout, skip_invalid)
        given, keys = _take_ids(items, ids)
        native, notices = _native.Index.build(call, items, given, options)
        self.__setstate__((native, keys))
        announce(notices)

    @classmethod
    def load(cls, path: FilePath, *, mmap: bool = False) -> Self:
        """Reads what `save` or `nearopt index build` wrote.

        With `mmap` the file is read only as queries need it, and no other program may write into it meanwhile.
        """
        index = cls.__new__(cls)
        index.__setstate__((_native.Index.load(_native.Call(), existing(path), mmap), {}))
        return index

    def save(self, path: FilePath, *, threads: int | None = None) -> None:
        """Writes the index atomically. Keys other than 64-bit integers are saved as strings."""
        self._opened.save(_native.Call(threads), path)

    def query(
        self,
        queries: Matrix | Texts,
        k: int | None = None,
        *,
        radius: float | None = None,
        recall: float | None = None,
        allow: Iterable[Hashable] | None = None,
        skip_invalid: bool = False,
        threads: int | None = None,
        **layout: Unpack[Layout],
    ) -> Neighbours:
        """The `k` nearest items to each query: by default 10, or all within `radius`. One vector is one query.

        Among vectors, `recall` takes the place of the index's own, and only the ids in `allow` are found.
        """
        keys, allowed = self._keys, None if allow is None else _ids_of(allow, "allow")
        items: Any = None
        if type(queries) is _Array and not (layout or skip_invalid):
            if answer := self._opened.query_one(queries, k, radius, recall, allowed, threads):
                hits, numbers = answer
                if not numbers:
                    return Neighbours(hits, keys)
                found = _new(Neighbours)
                found._hits, found.ids = hits, _Array((1, len(numbers) // 8), _INT64, numbers)
                return found
            items = bare(queries)
        call = _native.Call(threads, encoding=layout.get("encoding"))
        if items is None:
            items = _items(_as_rows(queries), self.metric, layout, skip_invalid)
            if isinstance(items, Documents) and items.keys:
                items.names = items.keys.strings()
        query = keywords({"k": k, "radius": radius, "recall": recall})
        return Neighbours(self._opened.query(call, items, query, allowed), keys)

    def neighbours(
        self,
        k: int | None = None,
        *,
        radius: float | None = None,
        recall: float | None = None,
        allow: Iterable[Hashable] | None = None,
        threads: int | None = None,
    ) -> Neighbours:
        """As `query`, for each vector in the index and without that vector itself. `queries` has their ids."""
        query, keys = keywords({"k": k, "radius": radius, "recall": recall}), self._keys
        allowed = None if allow is None else _ids_of(allow, "allow")
        found = Neighbours(self._opened.query(_native.Call(threads), None, query, allowed), keys)
        if keys:
            found.__dict__["queries"] = [keys.get(name, name) for name in found._field("queries")]
        return found

    def add(
        self,
        data: Matrix | Texts,
        *,
        ids: Iterable[Hashable] | None = None,
        replace: bool = False,
        skip_invalid: bool = False,
        threads: int | None = None,
        **layout: Unpack[Layout],
    ) -> None:
        """Appends items. With `replace`, each takes the place of any with its id. If it fails, nothing changes.

        Vectors take time only for themselves. Documents take time for the whole index, so add many at once.
        """
        call = _native.Call(threads, encoding=layout.get("encoding"))
        if data is not None and _is_empty(data) and (ids is None or not listed(ids, "ids")):
            return
        items = _items(_as_rows(data), self.metric, layout, skip_invalid)
        given, keys = _take_ids(items, ids)
        with self._changing:
            # A query on another thread may find the items at once, so their keys come first.
            self._keys.update({name: key for name, key in keys.items() if self._opened.find(name) is None})
            try:
                notices = self._opened.add(call, items, given, replace)
            except BaseException:
                self._removed.update(name for name in keys if self._opened.find(name) is None)
                raise
            for name in given if isinstance(given, list) and self._keys else ():
                self._removed.discard(name)
                if name not in keys:
                    self._keys.pop(name, None)
            self._keys.update(keys)
        announce(notices)

    def remove(self, ids: Iterable[Hashable], *, threads: int | None = None) -> None:
        """Drops the items with these ids, which must all be there."""
        call, given = _native.Call(threads), _ids_of(ids, "ids")
        with self._changing:
            self._opened.remove(call, given)
            self._removed.update(name for name in (given if self._keys else ()) if name in self._keys)
            if 2 * len(self._removed) > len(self._keys):
                self._keys, self._removed = self._live_keys(), set()

    def info(self, *, check: bool = False) -> Description:
        """Describes the index. With `check`, every block is read and checked."""
        return Description(self._opened.info(_native.Call(), check))

    @property
    def metric(self) -> str:
        return self._opened.metric

    def __len__(self) -> int:
        return len(self._opened)

    def __repr__(self) -> str:
        return f"Index(metric={self.metric!r}, items={len(self)})"

    def __copy__(self) -> Self:
        index = type(self).__new__(type(self))
        index.__setstate__((_native.Index(*self._opened.__getnewargs__()), self._live_keys()))
        return index

    def __getstate__(self) -> tuple[_native.Index, dict[Any, Any]]:
        return self._opened, self._live_keys()

    def __setstate__(self, state: tuple[_native.Index, dict[Any, Any]]) -> None:
        self._opened, self._keys = state
        self._removed, self._changing = set(), threading.Lock()

    def _live_keys(self) -> dict[Any, Any]:
        return {name: key for name, key in self._keys.copy().items() if name not in self._removed}

    def _key(self, name: str) -> Any:
        """The caller's key for the id that a report spells so, or None."""
        found = self._opened.find(name)
        return self._keys.get(found, found)


def _is_empty(data: Any) -> bool:
    is_listed = isinstance(data, list | tuple) and not data
    return data is None or is_listed or tuple(getattr(data, "shape", ()))[:1] == (0,)


def _no_items(data: Any, metric: str) -> Table | Documents:
    """An array with no rows can still give the dimension."""
    if _native.Index.takes_documents(metric):
        return documents([], {})
    shape = (0, data.shape[1] if isinstance(data, np.ndarray) and data.ndim == 2 else 0)
    return Table((np.zeros(shape, np.float32), shape, False), rows=Keys(0))


def _as_rows(data: Any) -> Any:
    """One vector as one row. A matrix with one dimension is otherwise a column."""
    is_vector = getattr(data, "ndim", 0) == 1 and data.dtype.kind in "biuf"
    return data if not is_vector else data.reshape(1, -1) if is_sparse(data) else np.asanyarray(data)[None]


def _items(data: Any, metric: str, layout: Mapping[str, Any], skip_invalid: bool) -> Table | Documents:
    if not _native.Index.takes_documents(metric):
        items: Table | Documents = table(data, layout)
    else:
        items = documents(data, layout)
        items.skip_invalid = skip_invalid
    if skip_invalid and not (isinstance(items, Documents) and items.paths):
        raise InputError("skip_invalid applies only to documents in files")
    return items


def _id_of(key: Any) -> int | str:
    is_integer = isinstance(key, int | np.integer) and not isinstance(key, bool) and int(key) in _INTEGERS
    return int(key) if is_integer else str(key).encode("utf-8", "backslashreplace").decode()


def _ids_of(keys: Any, name: str) -> NDArray[np.int64] | list[int | str]:
    """The ids that stand for these keys."""
    kind = getattr(getattr(keys, "dtype", None), "kind", None)
    if kind == "b":
        raise InputError(f"{name} takes ids, and not a mask; numpy.flatnonzero gives the places in one")
    if isinstance(keys, np.ndarray) and keys.ndim == 1 and np.can_cast(keys.dtype, _INT64):
        return plain(keys, _INT64)
    labels = listed(keys, name)
    types = set(map(type, labels))
    if types == {int} and min(labels) in _INTEGERS and max(labels) in _INTEGERS:
        return labels
    return labels if types == {str} and all(map(str.isascii, labels)) else list(map(_id_of, labels))


def _take_ids(items: Table | Documents, ids: Iterable[Hashable] | None) -> tuple[Any, dict[Any, Any]]:
    """These ids or the items' own, if there are any; and the keys that their ids do not give back."""
    keys = items.rows if isinstance(items, Table) else items.keys
    if ids is not None and keys is None and (isinstance(items, Documents) or not is_arrow(items.numbers)):
        raise InputError("the items of a file have their own ids")
    if isinstance(items, Table):
        items.rows = None
    labels = listed(ids, "ids") if ids is not None else keys.labels if keys else None
    if labels is None:
        return None, {}
    given = _ids_of(labels, "ids")
    return given, {
        name: key for name, key in zip(given, labels, strict=True) if type(name) is str and name != key
    }
