"""Indexes for similarity search."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import FilePath, Layout, existing, is_arrow, is_sparse, keywords, listed
from ._documents import Documents, Texts, documents
from ._errors import InputError
from ._keys import Keys
from ._result import Record, Result, announce
from ._tables import Matrix, Table, bare, table


@dataclass(frozen=True)
class _Ids:
    """The way from an index's ids to the caller's keys. A file holds only numbers or strings."""

    are_named: bool
    #: The keys that are not strings, by their ids.
    keys: dict[str, Any]

    def key(self, name: Any) -> Any:
        return self.keys.get(name, name) if self.are_named else int(name)


class Neighbours(Result):
    """The nearest items to each query, nearest first, with exact distances."""

    metric: str
    k: int | None
    radius: float | None

    def __init__(self, report: _native.Report, hits: tuple[Any, ...], ids: _Ids) -> None:
        super().__init__(report)
        self._shape, self._counts, self._distances, found = hits
        self._found = list(map(ids.key, found)) if ids.keys else found

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of neighbours of each query."""
        return np.frombuffer(self._counts, np.int64)

    @property
    def ids(self) -> NDArray[Any]:
        """A row for each query. One with fewer neighbours than another is filled with -1, or among names None."""
        if isinstance(self._found, list):
            return self._named_ids
        return self._rows("ids", np.frombuffer(self._found, np.int64), -1)

    @property
    def distances(self) -> NDArray[np.float64]:
        """The distance of each entry of `ids`, and infinity where that is filled."""
        return self._rows("distances", np.frombuffer(self._distances), np.inf)

    @cached_property
    def neighbours(self) -> list[list[Record]]:
        """For each query, a list of `id` and `distance`."""
        found = (
            self._found if isinstance(self._found, list) else np.frombuffer(self._found, np.int64).tolist()
        )
        pairs = zip(found, np.frombuffer(self._distances).tolist(), strict=True)
        hits = [Record(id=key, distance=distance) for key, distance in pairs]
        ends = self.counts.cumsum().tolist()
        return [hits[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def __repr__(self) -> str:
        return f"Neighbours(queries={self._shape[0]}, found={self.counts.sum()}, metric={self.metric!r})"

    @cached_property
    def _named_ids(self) -> NDArray[Any]:
        return self._rows("ids", np.fromiter(self._found, object, len(self._found)), None)

    def _rows(self, name: str, values: NDArray[Any], filling: Any) -> NDArray[Any]:
        """A view where all rows are full, which costs less than caching it would."""
        if values.size == self._shape[0] * self._shape[1]:
            return values.reshape(self._shape)
        filled: dict[str, NDArray[Any]] = self.__dict__.setdefault("_filled", {})
        if name not in filled:
            filled[name] = np.full(self._shape, filling, values.dtype)
            filled[name][np.arange(self._shape[1]) < self.counts[:, None]] = values
        return filled[name]


class Description(Result):
    """The settings and guarantees of an index."""

    _shown: ClassVar[tuple[str, ...]] = ("metric", "items", "structure", "recall", "bytes")

    metric: str
    items: int


class Index:
    """An index of vectors or documents, which keeps its own copy of them.

    Items go by the keys that they came with, or else by their numbers from 0, which are never given twice. Any
    number of threads may query it, also while another changes it.
    """

    _state: tuple[_native.Index, _Ids]
    _changing: threading.Lock

    def __init__(
        self,
        data: Matrix | Texts,
        metric: Literal["cosine", "l1", "l2", "jaccard", "passages"],
        *,
        ids: Iterable[Hashable] | None = None,
        method: Literal["auto", "tables", "exact"] = "auto",
        recall: float | None = None,
        radius: float | None = None,
        threshold: float | None = None,
        ngram: int | None = None,
        characters: bool = False,
        words_only: bool = False,
        skip_invalid: bool = False,
        seed: int = 0,
        threads: int | None = None,
        **layout: Unpack[Layout],
    ) -> None:
        """Indexes the rows of a matrix under cosine, l1 or l2, or documents under jaccard or passages.

        `recall` is the least share of true neighbours to find. Tables serve a `radius` or a `threshold`.
        `skip_invalid` passes over files and records that give no text.
        """
        options, call = keywords(locals()), _native.Call(threads, encoding=layout.get("encoding"))
        items = _items(data, metric, layout, skip_invalid)
        keys = _name(items, ids, None)
        native, notices = _native.Index.build(call, items, options)
        self.__setstate__((native, keys))
        announce(notices)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Opens what `save` or `nearopt index build` wrote. The file is mapped, and read as queries need it."""
        index = cls.__new__(cls)
        index.__setstate__((_native.Index.load(_native.Call(), existing(path)), {}))
        return index

    def save(self, path: FilePath, *, threads: int | None = None) -> None:
        """Writes the index atomically. In the file, keys are strings."""
        self._opened.save(_native.Call(threads), path)

    def query(
        self,
        queries: Matrix | Texts,
        k: int | None = None,
        *,
        radius: float | None = None,
        skip_invalid: bool = False,
        threads: int | None = None,
        **layout: Unpack[Layout],
    ) -> Neighbours:
        """The `k` nearest items to each query: by default 10, or all within `radius`. One vector is one query."""
        call, (native, ids) = _native.Call(threads, encoding=layout.get("encoding")), self._state
        items: Any = None if layout or skip_invalid else bare(queries)
        if items is None:
            items = _items(_as_rows(queries), native.metric, layout, skip_invalid)
            if isinstance(items, Documents) and items.keys:
                items.names = items.keys.strings()
        return Neighbours(*native.query(call, items, k, radius), ids)._announced()

    def add(
        self,
        data: Matrix | Texts,
        *,
        ids: Iterable[Hashable] | None = None,
        skip_invalid: bool = False,
        threads: int | None = None,
        **layout: Unpack[Layout],
    ) -> None:
        """Appends items. That takes time for the whole index, so add many at once. If it fails, nothing changes."""
        call = _native.Call(threads, encoding=layout.get("encoding"))
        items = _items(_as_rows(data), self.metric, layout, skip_invalid)
        with self._changing:
            keys = _name(items, ids, self._opened.next_number)
            native, notices = self._opened.add(call, items)
            self._state = native, _Ids(native.next_number is None, self._ids.keys | keys)
        announce(notices)

    def remove(self, ids: Iterable[Hashable], *, threads: int | None = None) -> None:
        """Drops the items with these ids, which must all be there."""
        call, names = _native.Call(threads), Keys.of(listed(ids, "ids")).strings() or []
        with self._changing:
            native, _ = self._opened.remove(call, names)
            gone = set(names)
            keys = {name: key for name, key in self._ids.keys.items() if name not in gone}
            self._state = native, _Ids(native.next_number is None, keys)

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

    def __getstate__(self) -> tuple[_native.Index, dict[str, Any]]:
        native, ids = self._state
        return native, ids.keys

    def __setstate__(self, state: tuple[_native.Index, dict[str, Any]]) -> None:
        # One attribute, so that a query never sees half of a change.
        self._state = state[0], _Ids(state[0].next_number is None, state[1])
        self._changing = threading.Lock()

    @property
    def _opened(self) -> _native.Index:
        return self._state[0]

    @property
    def _ids(self) -> _Ids:
        return self._state[1]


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


def _name(
    items: Table | Documents, ids: Iterable[Hashable] | None, next_number: int | None
) -> dict[str, Any]:
    """Gives the items these ids or their own. Returns the keys among them that are not strings."""
    keys = items.rows if isinstance(items, Table) else items.keys
    if ids is not None:
        given = Keys.of(listed(ids, "ids"))
        if keys is not None and keys.count != given.count:
            raise InputError(f"there are {given.count} ids for {keys.count} items")
        if keys is None and (isinstance(items, Documents) or not is_arrow(items.numbers)):
            raise InputError("the items of a file have their own ids")
        keys = given
    if keys and next_number is not None and keys.labels == list(range(next_number, next_number + keys.count)):
        # Such as the second half of a frame whose first half had no labels but its places.
        keys = Keys(keys.count)
    names = keys.strings() if keys else None
    if isinstance(items, Table):
        items.rows = keys
    else:
        items.names = names
    pairs = zip(names, keys.all(), strict=True) if keys and names else ()
    return {name: key for name, key in pairs if name != key}
