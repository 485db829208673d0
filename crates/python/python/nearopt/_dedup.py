"""Removing near-duplicates."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, ClassVar, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import DocumentLayout, FilePath, column, existing, keywords, known_options, values_of
from ._documents import Documents, Texts, documents
from ._errors import InputError
from ._index import Index
from ._keys import Keys
from ._result import Record, Result
from ._tables import Matrix, plain, table


class Deduplication(Result):
    """Which documents stay."""

    _shown: ClassVar[tuple[str, ...]] = ("documents", "kept", "removed", "threshold")

    documents: int
    kept: int
    removed: int
    threshold: float
    #: For documents.
    miss_probability: float
    #: For vectors, as measured on a sample.
    recall: float | None
    largest_groups: list[Record]

    def __init__(
        self, report: _native.Report, arrays: list[bytearray], ids: dict[int, Any], keys: Keys | None
    ) -> None:
        super().__init__(report)
        #: For each document in order, whether it stays.
        self.keep: NDArray[np.bool_] = np.frombuffer(arrays[0], np.bool_)
        self._places = np.frombuffer(arrays[1], np.uint32).reshape(-1, 2)
        self._similarities = np.frombuffer(arrays[2], np.float64)
        self._removes = np.frombuffer(arrays[3], np.bool_)
        self._ids, self._keys = ids, keys

    @cached_property
    def removals(self) -> list[tuple[Any, Any, float]]:
        """Each removed document, the kept one that it resembles, and their similarity."""
        return self._named(self._places[self._removes, ::-1], self._similarities[self._removes])

    @cached_property
    def similar_pairs(self) -> list[tuple[Any, Any, float]] | None:
        """With `pairs`, every pair at or above the threshold: the earlier, the later, and their similarity."""
        return None if self._field("pairs") is None else self._named(self._places, self._similarities)

    def _named(self, places: NDArray[Any], similarities: NDArray[Any]) -> list[tuple[Any, Any, float]]:
        ids, own = self._ids, self._keys.all() if self._keys else ()
        left, right = (
            [ids[place] if place in ids else own[place] for place in side] for side in places.T.tolist()
        )
        return list(zip(left, right, similarities.tolist(), strict=True))


def dedup(
    texts: Texts | Matrix,
    threshold: float | None = None,
    *,
    metric: Literal["jaccard", "cosine"] = "jaccard",
    columns: Sequence[Any] | None = None,
    keep_by: Any = None,
    template: Texts | None = None,
    ngram: int | None = None,
    characters: bool = False,
    words_only: bool = False,
    miss_probability: float | None = None,
    pairs: bool = False,
    against: Index | FilePath | Sequence[Index | FilePath] | None = None,
    keep_invalid: bool = False,
    output: FilePath | None = None,
    html: FilePath | None = None,
    memory: int | None = None,
    temp_dir: FilePath | None = None,
    seed: int = 0,
    threads: int | None = None,
    **layout: Unpack[DocumentLayout],
) -> Deduplication:
    """Removes each document whose similarity to an earlier kept one reaches the `threshold`: 0.8, or 0.95 for cosine.

    Shingles are `ngram` words, 5 by default, or `characters`; with `words_only`, signs and emoji do not count, and
    those of a `template` never do. With `keep_by`, a field, "length" or a number for each, the highest copy stays.
    `pairs` asks for all similar pairs. What jaccard indexes hold counts as kept already if they are given as
    `against`. A missing text is an error, unless `keep_invalid`. Files are streamed within `memory` bytes, and
    `output` gets their kept records. `html` is where to write a page. Under cosine, `texts` is a matrix of vectors.
    """
    options, call = keywords(locals()), _native.Call(threads, encoding=layout.get("encoding"))
    indexes = list(against) if isinstance(against, list | tuple) else [] if against is None else [against]
    shared = documents([template] if isinstance(template, str) else () if template is None else template, {})
    folder = None if temp_dir is None else str(existing(temp_dir))
    options |= {
        "temp_dir": folder,
        "template": list(map(str, shared.paths)),
        "template_texts": [] if shared.paths else values_of(shared.texts),
        "keep_by": keep_by if keep_by is None or isinstance(keep_by, str) else "keep_by",
        "columns": [],
    }
    with ExitStack() as cleanup:
        options["against"] = [_saved(index, folder, threads, cleanup) for index in indexes]
        if metric == "cosine" and not isinstance(texts, str | os.PathLike):
            if output is not None or known_options(layout, ()):
                raise InputError("output is for files; choose rows in memory by the result's keep")
            is_column = isinstance(keep_by, str)
            rows = table(
                texts, {"columns": columns, "exclude": [keep_by] if is_column and not columns else None}
            )
            ranks = _numbers(column(texts, keep_by) if is_column else keep_by)
            report, arrays, ids = _native.dedup_vectors(call, rows, ranks, options, html)
            return Deduplication(report, arrays, ids, rows.rows or Keys(len(arrays[0])))._announced()
        given = documents(existing(texts) if metric == "cosine" else texts, layout)
        given.names = given.keys.strings() if given.keys else None
        options["columns"] = list(map(str, columns or ()))
        report, arrays, ids = _native.dedup(call, given, _ranks(given, keep_by), options, (output, html))
    ids |= {place: _key(name, indexes) for place, name in ids.items() if place >= len(arrays[0])}
    return Deduplication(report, arrays, ids, given.keys)._announced()


def _saved(index: Any, folder: str | None, threads: int | None, cleanup: ExitStack) -> str:
    """An index is read in parts that are mapped one at a time, which takes a file."""
    if not isinstance(index, Index):
        return str(existing(index))
    path = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory(dir=folder)), "index")
    index.save(path, threads=threads)
    return path


def _key(name: str, indexes: list[Any]) -> Any:
    """The caller's key for an id in one of the indexes."""
    keys = (index._key(name) for index in indexes if isinstance(index, Index))
    return next((key for key in keys if key is not None), name)


def _ranks(given: Documents, keep_by: Any) -> NDArray[np.float64] | None:
    """The numbers of `keep_by`, unless the native module finds them itself."""
    if not isinstance(keep_by, str):
        if given.paths and keep_by is not None:
            raise InputError("for files, keep_by is the name of a field")
        return _numbers(keep_by)
    if given.paths or keep_by == "length":
        return None
    if given.fields is None:
        raise InputError(f"these texts have no field {keep_by!r}; give keep_by a number for each")
    return _numbers(given.fields.values(keep_by, "keep_by"))


def _numbers(values: Any) -> NDArray[np.float64] | None:
    try:
        return None if values is None else plain(values_of(values), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"keep_by needs numbers: {error}") from None
