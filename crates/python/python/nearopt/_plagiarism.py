"""Finding copied passages."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias, Unpack

from . import _native
from ._arguments import DocumentLayout, FilePath, keywords
from ._documents import Documents, Texts, documents
from ._index import Index
from ._result import Record, Result

_KeyOf: TypeAlias = Callable[[str], Any]


class Overlap(Result):
    """What submissions share with sources or with each other. Places are those of Python's strings."""

    method: str

    def __init__(self, report: _native.Report, submissions: _KeyOf, sources: _KeyOf) -> None:
        super().__init__(report)
        self._submissions, self._sources = submissions, sources

    @cached_property
    def matches(self) -> list[Record]:
        """The pairs worth inspecting: `document`, `source`, `coverage`, `angle` and `passages`."""
        return self._keyed(self._field("matches"))

    @cached_property
    def documents(self) -> list[Record]:
        """The submissions, most overlap first: `id`, `words`, `coverage`, `unmarked_coverage`, `status` and `flags`."""
        return self._keyed(self._field("documents"))

    @cached_property
    def groups(self) -> list[Record]:
        """The long passages that many submissions share: `text`, `source` and `members`."""
        return self._keyed_groups("groups")

    @cached_property
    def clusters(self) -> list[list[Any]]:
        """The submissions that are linked by other passages, directly or through one another."""
        return [[self._submissions(name) for name in cluster] for cluster in self._field("clusters")]

    @cached_property
    def common(self) -> list[Record]:
        """The short passages that do not count because many sources hold them: `text` and `members`."""
        return self._keyed_groups("common")

    @cached_property
    def not_checked(self) -> list[Record]:
        """What gave no text: `id`, `role` and `cause`."""
        return self._keyed(self._field("not_checked"))

    def __repr__(self) -> str:
        counts = (f"{name}={len(getattr(self, name))}" for name in ("documents", "matches", "not_checked"))
        return f"Overlap({', '.join(counts)})"

    def _name_sources(self) -> None:
        """Lets go of an index, which may change and is too large to be pickled with this."""
        for field in ("matches", "documents", "groups", "common", "not_checked"):
            getattr(self, field)
        self._sources = str

    def _keyed_groups(self, field: str) -> list[Record]:
        groups = self._keyed(self._field(field))
        for group in groups:
            self._keyed(group.members)
        return groups

    def _keyed(self, records: list[Record]) -> list[Record]:
        for record in records:
            own = self._sources if record.get("role") == "source" else self._submissions
            for field, key_of in (
                ("id", own),
                ("document", own),
                ("source", self._sources),
                ("own_entry", self._sources),
            ):
                if record.get(field) is not None:
                    record[field] = key_of(record[field])
        return records


def plagiarism(
    submissions: Texts,
    sources: Texts | Index | None = None,
    *,
    template: Texts | None = None,
    per_folder: bool = False,
    method: Literal["passages", "angle"] = "passages",
    min_words: int | None = None,
    many: int | None = None,
    near: float | None = None,
    far: float | None = None,
    miss: float | None = None,
    output: FilePath | None = None,
    html: FilePath | None = None,
    student_pages: FilePath | None = None,
    seed: int = 0,
    threads: int | None = None,
    **layout: Unpack[DocumentLayout],
) -> Overlap:
    """Finds the passages that `submissions` share with `sources`, or without those, with each other.

    `sources` may be an index of passages. What the documents of `template` hold does not count. `min_words` and
    `many` are for the method passages; `near`, `far` and `miss` for angle. With `per_folder`, each folder at the
    top of a path is one submission. `output` gets a CSV or TSV table for a gradebook, `html` a page, and the folder
    `student_pages` a page for each student.
    """
    options, call = keywords(locals()), _native.Call(threads, encoding=layout.get("encoding"))
    checked, submission_keys = _named(submissions, layout, "submissions")
    archive = sources if isinstance(sources, Index) else None
    source_keys: _KeyOf
    if archive is not None:
        compared, source_keys = None, archive._key
    elif sources is None:
        compared, source_keys = None, submission_keys
    else:
        compared, source_keys = _named(sources, layout, "sources")
    ignored = None if template is None else _named(template, layout, "template")[0]
    native = None if archive is None else archive._opened
    outputs = (output, html, student_pages)
    report = _native.plagiarism(call, (checked, compared, ignored), native, options, per_folder, outputs)
    overlap = Overlap(report, submission_keys, source_keys)
    if archive is not None:
        overlap._name_sources()
    return overlap._announced()


def _named(texts: Texts, layout: Mapping[str, Any], role: str) -> tuple[Documents, _KeyOf]:
    """The documents with their ids, and the way from an id back to its key."""
    given = documents(texts, layout)
    if given.keys is None:
        return given, str
    # A source with a submission's id is taken for its own entry, which must not happen to two numbered lists.
    # So what is not a string goes by `role[key]`, and the native module names places in the same way.
    if given.keys.labels is None or given.keys.names is None:
        return given, _place_in
    pairs = zip(given.keys.labels, given.keys.names, strict=True)
    given.names = [name if isinstance(key, str) else f"{role}[{name}]" for key, name in pairs]
    return given, dict(zip(given.names, given.keys.labels, strict=True)).__getitem__


def _place_in(name: str) -> int:
    return int(name[name.index("[") + 1 : -1])
