"""Near-duplicates, the Jaccard index and MinHash sketches, against rensa."""

import pickle
import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import scratch, texts, unpacked
from ..measure import Clock
from .common import megabytes, named, pickled_index
from .index import python_build, python_query

THRESHOLD = 0.8
NGRAM = 5
HASHES = 128
BANDS = 16
# The judge measures an evenly spaced sample of the pairs, about this many.
PAIRS_CHECKED = 300
# Lower case, with blanks for punctuation. It knows only ASCII, which favours the peer.
FOLDING = bytes.maketrans(
    (string.ascii_uppercase + string.punctuation).encode(), f"{string.ascii_lowercase:58}".encode()
)


def _runs(words: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*(words[start:] for start in range(NGRAM)), strict=False)


def _sketches(documents: Sequence[str]) -> list[Any]:
    from rensa import RMinHash

    split = (document.encode().translate(FOLDING).split() for document in documents)
    return RMinHash.from_token_sets(
        (list(map(b" ".join, _runs(words))) or words for words in split), HASHES, 0
    )


def _indexed(documents: Sequence[str]) -> tuple[Any, list[Any]]:
    from rensa import RMinHashLSH

    tables, sketches = RMinHashLSH(THRESHOLD, HASHES, BANDS), _sketches(documents)
    tables.insert_many(sketches)
    return tables, sketches


def rensa_dedup(path: Path, clock: Clock) -> Answer:
    """It goes by the sketches' estimate, and verifies nothing."""
    _indexed([])
    with clock.reading():
        documents = texts.read_texts(path)
    with clock.solving():
        (tables, sketches), removed = _indexed(documents), {}
        for i, candidates in enumerate(tables.query_all(sketches)):
            for j in candidates:
                if j < i and j not in removed and sketches[i].jaccard(sketches[j]) >= THRESHOLD:
                    removed[i] = j
                    break
    return {"pairs": list(removed.items())}


def rensa_query(path: Path, saved: Path, queries: Path, clock: Clock) -> Answer:
    """Against what `pickled_index` saves."""
    _indexed([])
    if not saved.exists():
        pickled_index(_indexed, path, saved, Clock(clock.cap))
    with clock.reading():
        (tables, held), documents = pickle.loads(saved.read_bytes()), texts.read_texts(queries)
    with clock.solving():
        asked = _sketches(documents)
        found = ((i, j) for i, candidates in enumerate(tables.query_all(asked)) for j in candidates)
        return {"pairs": [(i, j) for i, j in found if asked[i].jaccard(held[j]) >= THRESHOLD]}


def rensa_sketch(path: Path, clock: Clock) -> Answer:
    """From rows of tokens that are hashed already."""
    from rensa import RMinHash

    with clock.reading():
        sets = np.load(path).astype(np.uint64)
    starts = np.arange(0, sets.size + 1, sets.shape[1], dtype=np.uint64)
    with clock.solving():
        RMinHash.digest_matrix_from_flat_token_hashes(sets.ravel(), starts, HASHES, 0)
    return {}


def python_sketch(path: Path, clock: Clock) -> Answer:
    """From the same rows."""
    import nearopt

    with clock.reading():
        sets = np.load(path).astype(np.uint64)
    with clock.solving():
        nearopt.MinHash.of_sets(sets, hashes=HASHES)
    return {}


def python_dedup(path: Path, clock: Clock) -> Answer:
    """From a list of strings."""
    import nearopt

    with clock.reading():
        documents = texts.read_texts(path)
    with clock.solving():
        result = nearopt.dedup(documents, threshold=THRESHOLD)
    return {"pairs": [(removed, kept) for removed, kept, _ in result.removals]}


def _shingles(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())
    return set(_runs(words)) or {tuple(words)}


def _judge(left: Sequence[str], right: Sequence[str], answer: Answer) -> Quality:
    """How many pairs there are, and the share that is in truth under the threshold."""
    pairs = answer.get("pairs") or [
        (i, int(hit["id"])) for i, hits in enumerate(answer.get("neighbours", [])) for hit in hits
    ]
    sample = [(_shingles(left[i]), _shingles(right[j])) for i, j in pairs[:: 1 + len(pairs) // PAIRS_CHECKED]]
    false = sum(len(a & b) < THRESHOLD * len(a | b) - 1e-9 for a, b in sample) / max(1, len(sample))
    return Quality(len(pairs) * (1 - false), f"{len(pairs):,} found, {false:.0%} false")


def dedup_case(path: Path) -> Case:
    """Both sides list the documents to remove."""
    records, removed = texts.read(path), scratch("removed.tsv")
    number = {str(record["id"]): i for i, record in enumerate(records)}
    documents = [record["text"] for record in records]

    def written() -> Answer:
        lines = (line.split("\t") for line in removed.read_text(encoding="utf-8").splitlines()[1:])
        return {"pairs": [(number[gone], number[kept]) for gone, kept, _ in lines]}

    return Case(
        f"{len(records):,} documents, {megabytes(path)}",
        ["dedup", path, "--removed", removed],
        partial(_judge, documents, documents),
        {"rensa": partial(rensa_dedup, path)},
        crate=["dedup", path],
        python=partial(python_dedup, path),
        written=written,
    )


def index_case(action: str, count: int) -> Case:
    """Building or querying an index of pages."""
    path = texts.crawl(count, 300, 20)
    ours, theirs = scratch(f"{path.stem}.idx"), scratch(f"{path.stem}.rensa")
    build, size = (
        ["index", "build", path, "-o", ours, "--metric", "jaccard"],
        f"{count:,} documents, {megabytes(path)}",
    )
    if action == "build":
        peers = {"rensa": partial(pickled_index, _indexed, path, theirs)}
        return Case(size, build, peers=peers, python=partial(python_build, path, "jaccard"))
    queries, documents = texts.revisions(path, count // 5), cache(texts.read_texts)
    return Case(
        f"{count // 5:,} queries, {size}",
        ["index", "query", ours, queries, "--radius", f"{1 - THRESHOLD:g}"],
        lambda answer: _judge(documents(queries), documents(path), answer),
        {"rensa": partial(rensa_query, path, theirs, queries)},
        python=partial(python_query, ours, queries, radius=round(1 - THRESHOLD, 9)),
        needs=(ours, build),
    )


def sketch_case(count: int, length: int) -> Case:
    """No command does only this."""
    path = texts.tokens(count, length)
    return Case(
        f"{count:,} sets of {length:,}",
        None,
        peers={"rensa": partial(rensa_sketch, path)},
        crate=["minhash", path, HASHES],
        python=partial(python_sketch, path),
    )


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are JSON Lines with `id` and `text`."""
    yield Task("Web pages", lambda s: dedup_case(texts.crawl(int(10_000 * s), 300, 20)))
    yield Task("Short posts", lambda s: dedup_case(texts.crawl(int(50_000 * s), 20, 1)))
    yield Task("Long texts", lambda s: dedup_case(texts.crawl(int(300 * s), 10_000, 20)))
    yield Task("Mostly boilerplate", lambda s: dedup_case(texts.crawl(int(5000 * s), 40, 300)))
    for action in ("build", "query"):
        yield Task(f"Jaccard index, {action}", lambda s, action=action: index_case(action, int(10_000 * s)))
    for length in (50, 1000):
        yield Task(f"Sketches of {length:,}", lambda _, n=length: sketch_case(4_000_000 // n, n), ["large"])
    for path in named(files, "*.jsonl"):
        yield public_task(path.name, lambda p: dedup_case(unpacked(p)), path)
