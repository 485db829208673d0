"""Removing near-duplicates."""

from __future__ import annotations

import os
import tempfile
from contextlib import ExitStack
from functools import cached_property
from typing import Any, ClassVar, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import DocumentLayout, FilePath, existing, keywords
from ._documents import Texts, documents
from ._index import Index
from ._keys import Keys
from ._result import Result


class Deduplication(Result):
    """Which documents stay."""

    _shown: ClassVar[tuple[str, ...]] = ("documents", "kept", "removed", "threshold")

    documents: int
    kept: int
    removed: int
    threshold: float
    miss_probability: float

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
    texts: Texts,
    threshold: float = 0.8,
    *,
    ngram: int | None = None,
    characters: bool = False,
    miss_probability: float | None = None,
    pairs: bool = False,
    against: Index | FilePath | None = None,
    keep_invalid: bool = False,
    output: FilePath | None = None,
    memory: int | None = None,
    temp_dir: FilePath | None = None,
    seed: int = 0,
    threads: int | None = None,
    **layout: Unpack[DocumentLayout],
) -> Deduplication:
    """Removes each document whose Jaccard similarity to an earlier kept one reaches the `threshold`.

    Shingles are `ngram` words, 5 by default, or `characters`. `pairs` asks for all similar pairs. What a jaccard
    index holds counts as kept already if it is given as `against`. A missing text is an error, unless
    `keep_invalid`. Files are streamed within `memory` bytes, and `output` gets their kept records.
    """
    options, call, given = keywords(locals()), _native.Call(threads), documents(texts, layout)
    folder = None if temp_dir is None else str(existing(temp_dir))
    with ExitStack() as cleanup:
        path = None if isinstance(against, Index) else against
        if isinstance(against, Index):
            # The index is read in parts that are mapped one at a time, which takes a file.
            path = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory(dir=folder)), "index")
            against.save(path, threads=threads)
        options |= {"against": path and str(existing(path)), "temp_dir": folder}
        report, arrays, ids = _native.dedup(call, given, options, output)
    if isinstance(against, Index):
        ids |= {place: against._ids.key(name) for place, name in ids.items() if place >= len(arrays[0])}
    return Deduplication(report, arrays, ids, given.keys)._announced()
