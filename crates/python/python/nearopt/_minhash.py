"""MinHash sketches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import is_arrow, values_of
from ._documents import Texts, documents
from ._tables import plain

#: A string stands for the same element as its UTF-8 bytes, and a negative number for its 64 bits.
Element: TypeAlias = str | bytes | int


class MinHash:
    """A small sketch of a set, from which its Jaccard similarity to another is estimated.

    Only sketches with the same `hashes` and `seed` can be compared. They are the same in every process, on every
    machine and in every release.
    """

    __slots__ = ("_sketch",)

    def __init__(self, elements: Iterable[Element] = (), *, hashes: int = 128, seed: int = 0) -> None:
        self._sketch = _native.Sketch.of_set((hashes, seed), elements)

    @staticmethod
    def of_sets(
        sets: Iterable[Iterable[Element]], *, hashes: int = 128, seed: int = 0, threads: int | None = None
    ) -> MinHashes:
        """The sketch of each set, or of each row of an array of integers, on all threads."""
        call, shape = _native.Call(threads), (hashes, seed)
        if isinstance(sets, np.ndarray) and sets.ndim == 2 and sets.dtype.kind in "iu" and sets.size:
            rows = plain(sets, np.int64 if sets.dtype.kind == "i" else np.uint64).ravel()
            return MinHashes(_native.Sketches.of_rows(call, shape, rows, sets.shape[1]), hashes)
        sets = sets.values() if isinstance(sets, Mapping) else values_of(sets) if is_arrow(sets) else sets
        return MinHashes(_native.Sketches.of_sets(call, shape, sets), hashes)

    @staticmethod
    def of_texts(
        texts: Texts,
        *,
        ngram: int | None = None,
        characters: bool = False,
        hashes: int = 128,
        seed: int = 0,
        threads: int | None = None,
    ) -> MinHashes:
        """The sketch of each text's shingles: those of `dedup(words_only=True)`, so stored ones stay valid."""
        call, given = _native.Call(threads), documents(texts, {})
        if given.texts is None:
            raise TypeError("the texts must be in memory")
        return MinHashes(
            _native.Sketches.of_texts(call, (hashes, seed), given.texts, (ngram, characters)), hashes
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Reads what `to_bytes` gave."""
        return cls._of(_native.Sketch(bytes(data)))

    def to_bytes(self) -> bytes:
        return self._sketch.to_bytes()

    def update(self, elements: Iterable[Element]) -> None:
        """Adds elements to the set. As with `set.update`, this takes a collection of them."""
        added = _native.Sketch.of_set(self._sketch.shape, elements)
        self._sketch = self._sketch.merged(added)

    def jaccard(self, other: MinHash) -> float:
        """The unbiased estimate of the two sets' similarity."""
        return self._sketch.similarity(other._sketch)

    def interval(self, other: MinHash, confidence: float = 0.95) -> tuple[float, float]:
        """A range that holds the true similarity with at least this chance."""
        return self._sketch.interval(other._sketch, confidence)

    @property
    def hashes(self) -> int:
        return self._sketch.shape[0]

    @property
    def seed(self) -> int:
        return self._sketch.shape[1]

    @property
    def values(self) -> NDArray[np.uint32]:
        """A copy of the least value under each hash."""
        return np.frombuffer(self._sketch.values(), np.uint32)

    def __or__(self, other: MinHash) -> Self:
        """The sketch of the union."""
        return self._of(self._sketch.merged(other._sketch)) if isinstance(other, MinHash) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return self._sketch == other._sketch if isinstance(other, MinHash) else NotImplemented

    def __repr__(self) -> str:
        return f"MinHash(hashes={self.hashes}, seed={self.seed})"

    @classmethod
    def _of(cls, sketch: _native.Sketch) -> Self:
        wrapped = cls.__new__(cls)
        wrapped._sketch = sketch
        return wrapped


class MinHashes(Sequence[MinHash]):
    """Many sketches. Each that is taken out is a copy."""

    def __init__(self, sketches: _native.Sketches, hashes: int) -> None:
        self._sketches, self._hashes = sketches, hashes

    @cached_property
    def values(self) -> NDArray[np.uint32]:
        """A row of `MinHash.values` for each."""
        return np.frombuffer(self._sketches.values(), np.uint32).reshape(-1, self._hashes)

    @overload
    def __getitem__(self, place: int) -> MinHash: ...
    @overload
    def __getitem__(self, place: slice) -> list[MinHash]: ...
    def __getitem__(self, place: int | slice) -> MinHash | list[MinHash]:
        chosen = range(len(self))[place]
        return (
            MinHash._of(self._sketches.get(chosen)) if isinstance(chosen, int) else [self[n] for n in chosen]
        )

    def __len__(self) -> int:
        return len(self._sketches)

    def __repr__(self) -> str:
        return f"MinHashes(count={len(self)}, hashes={self._hashes})"
