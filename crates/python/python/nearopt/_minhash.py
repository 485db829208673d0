"""MinHash sketches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import is_arrow, values_of
from ._documents import Texts, documents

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

    @classmethod
    def of_sets(
        cls,
        sets: Iterable[Iterable[Element]],
        *,
        hashes: int = 128,
        seed: int = 0,
        threads: int | None = None,
    ) -> list[Self]:
        """The sketch of each set, on all threads."""
        sets = sets.values() if isinstance(sets, Mapping) else values_of(sets) if is_arrow(sets) else sets
        return list(map(cls._of, _native.Sketch.of_sets(_native.Call(threads), (hashes, seed), sets)))

    @classmethod
    def of_texts(
        cls,
        texts: Texts,
        *,
        ngram: int | None = None,
        characters: bool = False,
        hashes: int = 128,
        seed: int = 0,
        threads: int | None = None,
    ) -> list[Self]:
        """The sketch of each text's shingles, which are those of `dedup`."""
        call, given = _native.Call(threads), documents(texts, {})
        if given.texts is None:
            raise TypeError("the texts must be in memory")
        return list(
            map(cls._of, _native.Sketch.of_texts(call, (hashes, seed), given.texts, (ngram, characters)))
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
