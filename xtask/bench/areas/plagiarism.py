"""Copied passages, against copydetect's winnowing."""

import io
import pickle
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, product
from pathlib import Path
from typing import Any

from ..case import Answer, Case, Quality, Task
from ..inputs import scratch, texts
from ..measure import Clock
from .common import crate_call, megabytes, pickled_index

# In characters. A wide window is copydetect's fastest way that still finds the planted passages.
NOISE, WINDOW, LEAST_OVERLAP = 40, 40, 120
SOURCE_WORDS = 1500

Numbered = tuple[int, Any]


def _fingerprints(documents: Sequence[str]) -> list[Any]:
    from copydetect import CodeFingerprint

    return [
        CodeFingerprint("", NOISE, WINDOW, filter=False, fp=io.StringIO(text.lower())) for text in documents
    ]


def _matches(pairs: Iterable[tuple[Numbered, Numbered]]) -> Answer:
    from copydetect import compare_files

    # Ruling pairs out by their sets of hashes is several times faster than asking copydetect.
    close = (
        (i, j)
        for (i, a), (j, b) in pairs
        if not a.hashes.isdisjoint(b.hashes) and compare_files(a, b)[0] >= LEAST_OVERLAP
    )
    return {"matches": [{"document": i, "source": j} for i, j in close]}


def copydetect_all(sources: Path, essays: Path, clock: Clock) -> Answer:
    """Every document with every other."""
    _fingerprints([])
    with clock.reading():
        documents = texts.read_texts(sources) + texts.read_texts(essays)
    with clock.solving():
        return _matches(combinations(enumerate(_fingerprints(documents)), 2))


def copydetect_query(sources: Path, saved: Path, essays: Path, clock: Clock) -> Answer:
    """Against what `pickled_index` saves."""
    _fingerprints([])
    if not saved.exists():
        pickled_index(_fingerprints, sources, saved, Clock(clock.cap))
    with clock.reading():
        held, documents = pickle.loads(saved.read_bytes()), texts.read_texts(essays)
    with clock.solving():
        return _matches(product(enumerate(_fingerprints(documents), len(held)), enumerate(held)))


def python(sources: Path, essays: Path, clock: Clock) -> Answer:
    """From a list of strings."""
    import nearopt

    with clock.reading():
        documents = texts.read_texts(sources) + texts.read_texts(essays)
    with clock.solving():
        result = nearopt.plagiarism(documents)
    return {"matches": [{side: match[side] for side in ("document", "source")} for match in result.matches]}


def _judge(essays: Path, answer: Answer) -> Quality:
    """Two essays that copy one source also match each other, so only pairs with a source count."""
    records = texts.read(essays)
    planted = {(record["source"], int(record["id"])) for record in records if "source" in record}
    pairs = (sorted((int(match["document"]), int(match["source"]))) for match in answer["matches"])
    found = {(i, j) for i, j in pairs if i < int(records[0]["id"])}
    right, false = len(found & planted), len(found - planted)
    return Quality(right - false, f"{right:,} of {len(planted):,}" + f", {false:,} false" * (false > 0))


def class_case(scale: float) -> Case:
    """Submissions with each other."""
    count = int(150 * scale)
    sources = texts.articles(count, SOURCE_WORDS)
    essays = texts.essays(sources, count)
    return Case(
        f"{2 * count:,}, {megabytes(sources, essays)}",
        ["plagiarism", sources, essays],
        partial(_judge, essays),
        {"copydetect": partial(copydetect_all, sources, essays)},
        crate=crate_call("plagiarism", {}, sources, essays),
        python=partial(python, sources, essays),
    )


def archive_case(scale: float) -> Case:
    """Essays against a saved archive."""
    count = int(400 * scale)
    sources = texts.articles(count, SOURCE_WORDS)
    ours, theirs = scratch(f"{sources.stem}.idx"), scratch(f"{sources.stem}.pickle")
    essays = texts.essays(sources, count // 10)
    return Case(
        f"{count // 10:,} in {count:,}",
        ["plagiarism", essays, "--sources", ours],
        partial(_judge, essays),
        {"copydetect": partial(copydetect_query, sources, theirs, essays)},
        needs=(ours, ["index", "build", sources, "-o", ours, "--metric", "passages"]),
    )


def tasks(_: Sequence[Path]) -> Iterator[Task]:
    """There are no public files."""
    yield Task("With each other", class_case, headline="Copied passages")
    yield Task("Against an index", archive_case)
