"""Principal components, and groups of documents on them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import (
    DocumentLayout,
    FilePath,
    Layout,
    MatrixLayout,
    column,
    column_names,
    existing,
    is_pandas,
    is_path,
    is_sparse,
    keywords,
    known_options,
    listed,
    values_of,
)
from ._documents import Documents, Texts, documents, whole_table
from ._errors import InputError
from ._fields import locate
from ._keys import Keys
from ._result import Answer, Record, Result, brief, solved
from ._tables import Matrix, Table, table


class Components(Answer):
    """Principal components. Only sparse ones have `value` and the bounds: the first one's, or a joint fit's."""

    _shown: ClassVar[tuple[str, ...]] = ("explained", "value", "bound", "gap", "status")

    variables: int
    total_variance: float

    def __init__(self, report: _native.Report, columns: Keys | None) -> None:
        super().__init__(report)
        self._columns = columns

    @cached_property
    def components(self) -> list[Record]:
        """Each has `variance`, `adjusted_variance`, `explained`, and the `indices`, `names` and `loadings`."""
        components: list[Record] = self._field("components")
        if self._columns:
            keys = self._columns.all()
            for component in components:
                component["names"] = [keys[place] for place in component.indices]
        return components

    @cached_property
    def explained(self) -> list[float]:
        """The share of the variance that each component adds."""
        return [share for _, share in _native.variances(self._report)]

    @cached_property
    def adjusted_variances(self) -> list[float]:
        """The variance that each component adds to those before it."""
        return [variance for variance, _ in _native.variances(self._report)]

    @cached_property
    def loadings(self) -> NDArray[np.float64]:
        """A row for each component and a column for each variable. For many, this is far quicker than `components`."""
        return np.frombuffer(_native.loadings(self._report)).reshape(-1, self.variables)

    def transform(
        self, data: Matrix, *, threads: int | None = None, **layout: Unpack[MatrixLayout]
    ) -> NDArray[np.float64]:
        """The scores of these records. Columns are matched by name where both have names."""
        scores, rows = _native.scores(
            _native.Call(threads, encoding=layout.get("encoding")), self._report, table(data, layout)
        )
        return np.frombuffer(scores, np.float64).reshape(rows, -1)

    def plot(self) -> str:
        """An SVG image of the variance explained and the loadings."""
        return _native.pca_plot(self._report)

    def plot_scores(
        self,
        data: Matrix,
        labels: str | Iterable[Any] | None = None,
        *,
        threads: int | None = None,
        **layout: Unpack[MatrixLayout],
    ) -> str:
        """An SVG image of these records on the first two components.

        `labels` colours them. It names a column of `data`, or has a label for each record.
        """
        rows = table(data, layout)
        if isinstance(labels, str) and rows.columns is None:
            rows.layout["side_columns"], labels = [labels], None
        elif isinstance(labels, str):
            if not is_pandas(data, "DataFrame"):
                raise InputError("an array has no named columns; give a label for each record")
            labels = column(data, labels)
        texts = None if labels is None else [str(label) for label in values_of(labels)]
        call = _native.Call(threads, encoding=layout.get("encoding"))
        return _native.scores_plot(call, self._report, rows, texts)


def pca(
    data: Matrix,
    k: int | Sequence[int] | None = None,
    *,
    components: int | None = None,
    covariance: bool = False,
    scale: bool = False,
    tfidf: bool = False,
    center: bool = True,
    method: Literal["auto", "heuristic", "sdp-round", "l1-round"] | None = None,
    deflation: Literal["schur", "disjoint", "joint"] | None = None,
    curve: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    **layout: Unpack[MatrixLayout],
) -> Components:
    """Finds principal components of the rows, with at most `k` non-zeros each if that is given.

    `k` may list a number for each component. `covariance` says that `data` is that matrix already, `scale`
    analyses the correlation, and `tfidf` first weighs counts. `curve` also finds the first component for smaller `k`.
    """
    options, call = keywords(locals()), _native.Call(threads, time_limit, encoding=layout.get("encoding"))
    options["k"] = [] if k is None else list(k) if isinstance(k, Iterable) else [k]
    options["no_center"] = not center
    if not options["k"] and time_limit is not None:
        raise InputError("time_limit needs k")
    rows = table(data, layout)
    return solved(lambda: _native.pca(call, rows, options), lambda report: Components(report, rows.columns))


class Topics(Result):
    """Groups of documents, each named by a few words."""

    documents: int
    #: How well the groups are separated; higher is better.
    score: float
    #: The groups, largest first, each with its `size`, its `words` and the places of `typical` documents.
    groups: list[Record]
    #: Each document's group, from 0.
    assignments: list[int]

    def __init__(self, report: _native.Report, keys: Keys | None) -> None:
        super().__init__(report)
        self._keys = keys

    @cached_property
    def ids(self) -> list[Any]:
        """Each document's key."""
        return list(self._field("ids") if self._keys is None else self._keys.all())

    def __repr__(self) -> str:
        return f"Topics(documents={self.documents}, groups={brief([' '.join(one.words[:3]) for one in self.groups])})"


def topics(
    data: Texts | Matrix,
    groups: int | None = None,
    *,
    k: int | None = None,
    components: int | None = None,
    words: int = 8,
    stop_words: FilePath | None = None,
    all_words: bool = False,
    names: Iterable[str] | FilePath | None = None,
    html: FilePath | None = None,
    output: FilePath | None = None,
    seed: int = 0,
    threads: int | None = None,
    **layout: Unpack[Layout],
) -> Topics:
    """Sorts documents, or the rows of a matrix of word counts, into `groups`, by default as many as suit them.

    `names` has the word of each column of counts. With `k`, the groups rest on sparse components. `all_words`
    keeps function words and rare ones, and `stop_words` is a file of more to leave out. `html` is where to write a
    page, and `output` each document's group.
    """
    options, call = keywords(locals()), _native.Call(threads, encoding=layout.get("encoding"))
    options["stop_words"] = None if stop_words is None else os.fspath(stop_words)
    texts, counts = _library(data, known_options(layout, Layout.__optional_keys__))
    if names is not None and (counts is None or not (is_path(names) or counts.columns)):
        raise InputError("names is for counts: a list for an array, and a path for a file")
    if counts and counts.columns and isinstance(names, Iterable) and not is_path(names):
        vocabulary = Keys.of(listed(names, "names"))
        if vocabulary.count != counts.columns.count:
            raise InputError(f"there are {vocabulary.count} names for {counts.columns.count} columns")
        counts.columns = vocabulary
    library = (texts, counts, existing(names) if is_path(names) else None)
    report = _native.topics(call, library, options, (html, output))
    return Topics(report, texts.keys if texts else counts.rows if counts else None)._announced()


def _library(data: Any, layout: dict[str, Any]) -> tuple[Documents | None, Table | None]:
    """Documents or counts. A file may hold either, and is given as both."""
    data = whole_table(data)
    columns = column_names(data)
    has_numbers = is_sparse(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "biuf")
    has_numbers |= isinstance(data, list) and bool(data) and isinstance(data[0], list)
    if has_numbers or (
        columns is not None and locate("text", columns) is None and "text_field" not in layout
    ):
        return None, table(data, layout)
    if not is_path(data):
        texts = documents(data, layout)
        texts.names = texts.keys.strings() if texts.keys else None
        return texts, None
    is_of_texts = layout.get("format") in ("jsonl", "lines", "text") or layout.keys() & {
        "text_field",
        "id_field",
    }
    own = {name: layout.pop(name) for name in DocumentLayout.__optional_keys__ & layout.keys() if is_of_texts}
    return documents(existing(data), own), table(data, layout)
