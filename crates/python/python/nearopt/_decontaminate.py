"""Removing the documents that repeat items of test sets."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import DocumentLayout, FilePath, keywords
from ._documents import Documents, Texts, documents
from ._result import Record, Result

#: Between the fields of a test item, as the native module takes it.
_FIELD_MARK = "\n\x1f"


class Decontamination(Result):
    """Which documents stay, and how much of each test set had leaked."""

    _shown: ClassVar[tuple[str, ...]] = ("documents", "kept", "removed", "tests")

    documents: int
    kept: int
    removed: int
    invalid: int
    #: For each set its `name`, and how many of its `items` have `leaked` or are `too_short` to be looked for.
    tests: list[Record]

    def __init__(self, report: _native.Report, places: list[int], removals: list[tuple[Any, str]]) -> None:
        super().__init__(report)
        #: For each document in order, whether it stays.
        self.keep: NDArray[np.bool_] = np.ones(self.documents + self.invalid, np.bool_)
        self.keep[places] = False
        #: Each removed document, and the id of the first test item that it repeats.
        self.removals = removals


def decontaminate(
    texts: Texts,
    tests: Texts | Mapping[str, Texts],
    *,
    ngram: int = 13,
    test_field: str | Sequence[str] | None = None,
    test_format: str | None = None,
    keep_invalid: bool = False,
    output: FilePath | None = None,
    threads: int | None = None,
    **layout: Unpack[DocumentLayout],
) -> Decontamination:
    """Removes each document that shares `ngram` words in a row with a test item, or holds all of a shorter one.

    `tests` is one set of texts, a dict of such sets by name, or a list of `Path`s that are a set each. An item of
    under six words is not looked for. `test_field` is the tests' `text_field`, if that differs from the corpus's;
    several count together and each by itself. Files are streamed, and `output` gets their kept records.
    """
    options, call = keywords(locals()), _native.Call(threads, encoding=layout.get("encoding"))
    sets = read_sets(tests, test_field or layout.get("text_field"))
    native, given = _native.TestSets(call, sets, options, keywords(layout)), documents(texts, layout)
    report, found = native.scan(call, given, output)
    ids = native.ids
    removals = [(given.keys[place] if given.keys else name, ids[item]) for place, name, item in found]
    return Decontamination(report, [place for place, _, _ in found], removals)._announced()


def read_sets(tests: Any, text_field: str | Sequence[str] | None) -> list[tuple[str, Documents]]:
    """Each test set with its name, as the native module takes it."""
    if isinstance(tests, os.PathLike):
        tests = [tests]
    if isinstance(tests, list | tuple) and tests and all(isinstance(path, os.PathLike) for path in tests):
        tests = {os.fspath(path): path for path in tests}
    if not isinstance(tests, Mapping) or all(isinstance(item, str) for item in tests.values()):
        tests = {"tests": tests}
    layout = {"text_field": text_field}
    sets = [(str(name), documents(items, layout, _FIELD_MARK)) for name, items in tests.items()]
    for _, items in sets:
        items.names = items.keys.strings() if items.keys else None
    return sets
