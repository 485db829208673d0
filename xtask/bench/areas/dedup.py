"""Near-duplicates, the Jaccard index and MinHash sketches against rensa; vectors against FAISS; leaked tests."""

import pickle
import re
import string
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..case import Answer, Case, Quality, Task, public_task
from ..inputs import scratch, texts, vectors
from ..measure import Clock
from .common import crate_call, megabytes, named, pickled_index, shape

THRESHOLD = 0.8
NGRAM = 5
HASHES = 128
BANDS = 16
COSINE = 0.95
LEAKED_WORDS = 13
# The judge measures an evenly spaced sample of the pairs, about this many.
PAIRS_CHECKED = 300
# Lower case, with blanks for punctuation. It knows only ASCII, which favours the peer.
FOLDING = bytes.maketrans(
    (string.ascii_uppercase + string.punctuation).encode(), f"{string.ascii_lowercase:58}".encode()
)


def _runs(words: Sequence[Any], length: int = NGRAM) -> Iterator[tuple[Any, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _split(documents: Sequence[str]) -> Iterator[list[bytes]]:
    return (document.encode().translate(FOLDING).split() for document in documents)


def _sketches(documents: Sequence[str]) -> list[Any]:
    from rensa import RMinHash

    return RMinHash.from_token_sets(
        (list(map(b" ".join, _runs(words))) or words for words in _split(documents)), HASHES, 0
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


def python_dedup(read: Callable[[Path], Any], path: Path, clock: Clock, **options: Any) -> Answer:
    """From a list of strings, or an array."""
    import nearopt

    with clock.reading():
        data = read(path)
    with clock.solving():
        result = nearopt.dedup(data, **options)
    return {"pairs": [(removed, kept) for removed, kept, _ in result.removals]}


def python_query(saved: Path, queries: Path, clock: Clock) -> Answer:
    """Against the command line's index. A first query maps and checks it, which counts as reading."""
    import nearopt

    with clock.reading():
        index, asked = nearopt.Index.load(saved), texts.read_texts(queries)
        index.query(asked, radius=round(1 - THRESHOLD, 9))
    with clock.solving():
        found = index.query(asked, radius=round(1 - THRESHOLD, 9)).ids
    return {"pairs": [(i, int(name)) for i, ids in enumerate(found) for name in ids if name is not None]}


def _shingles(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())
    return set(_runs(words)) or {tuple(words)}


def _are_alike(left: Sequence[str], right: Sequence[str], i: int, j: int) -> bool:
    a, b = _shingles(left[i]), _shingles(right[j])
    return len(a & b) >= THRESHOLD * len(a | b) - 1e-9


def _judge(are_alike: Callable[[int, int], bool], answer: Answer) -> Quality:
    """How many pairs there are, and the share that is in truth under the threshold."""
    pairs = answer.get("pairs") or [
        (i, int(hit["id"])) for i, hits in enumerate(answer.get("neighbours", [])) for hit in hits
    ]
    sample = pairs[:: 1 + len(pairs) // PAIRS_CHECKED]
    false = sum(not are_alike(i, j) for i, j in sample) / max(1, len(sample))
    return Quality(len(pairs) * (1 - false), f"{len(pairs):,}" + f", {false:.0%} false" * (false > 0))


def _removals(path: Path, number: Callable[[str], int]) -> Answer:
    lines = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:])
    return {"pairs": [(number(gone), number(kept)) for gone, kept, _ in lines]}


def dedup_case(path: Path) -> Case:
    """Both sides list the documents to remove."""
    records, removed = texts.read(path), scratch("removed.tsv")
    number = {str(record["id"]): i for i, record in enumerate(records)}
    documents = [record["text"] for record in records]
    return Case(
        f"{len(records):,}, {megabytes(path)}",
        ["dedup", path, "--removed", removed],
        partial(_judge, partial(_are_alike, documents, documents)),
        {"rensa": partial(rensa_dedup, path)},
        crate=crate_call("dedup", {}, path),
        python=partial(python_dedup, texts.read_texts, path),
        written=partial(_removals, removed, number.__getitem__),
    )


def faiss_dedup(path: Path, clock: Clock) -> Answer:
    """A search by radius in the two nearest cells of k-means, which finds nearly every pair."""
    import faiss

    with clock.reading():
        rows = np.load(path)
    with clock.solving():
        cells, removed = int(len(rows) ** 0.5), {}
        index = faiss.index_factory(rows.shape[1], f"IVF{cells},Flat", faiss.METRIC_INNER_PRODUCT)
        index.train(rows[: 40 * cells])
        index.add(rows)
        index.nprobe = 2
        ends, _, others = index.range_search(rows, COSINE)
        own = np.repeat(np.arange(len(rows)), np.diff(ends.astype(int)))
        for i, j in zip(own[others < own].tolist(), others[others < own].tolist(), strict=True):
            if j not in removed:
                removed[i] = j
    return {"pairs": list(removed.items())}


def vectors_case(count: int) -> Case:
    """Embeddings that are nearly the same."""
    path, removed = vectors.near_copies(count, 256), scratch("removed.tsv")
    rows = np.load(path, mmap_mode="r")
    return Case(
        shape(path),
        ["dedup", path, "--metric", "cosine", "--removed", removed],
        partial(_judge, lambda i, j: rows[i] @ rows[j] >= COSINE - 1e-5),
        {"FAISS": partial(faiss_dedup, path)},
        crate=crate_call("near-copies", {"threshold": COSINE}, path),
        python=partial(python_dedup, np.load, path, metric="cosine"),
        written=partial(_removals, removed, int),
    )


def leaks(is_ours: bool, path: Path, tests: Path, clock: Clock) -> Answer:
    """nearopt's call, or a Python set of all the tests' runs of words."""
    if is_ours:
        import nearopt
    with clock.reading():
        documents, items = texts.read_texts(path), texts.read_texts(tests)
    with clock.solving():
        if is_ours:
            return {"removed": len(nearopt.decontaminate(documents, items).removals)}
        known = {run for words in _split(items) for run in _runs(words, LEAKED_WORDS)}
        return {
            "removed": sum(not known.isdisjoint(_runs(words, LEAKED_WORDS)) for words in _split(documents))
        }


def leaks_case(count: int) -> Case:
    """`decontaminate`, with a test item for every five pages."""
    path = texts.crawl(count, 300, 20)
    tests = texts.questions(path, count // 5)
    return Case(
        f"{count:,}, {megabytes(path)}",
        ["decontaminate", path, "--tests", tests],
        lambda answer: Quality(answer["removed"], f"{answer['removed']:,}"),
        {"Python's sets": partial(leaks, False, path, tests)},
        crate=crate_call("decontaminate", {"k": LEAKED_WORDS}, path, tests),
        python=partial(leaks, True, path, tests),
    )


def index_case(count: int) -> Case:
    """Querying an index of pages, with a revision of one in five."""
    path = texts.crawl(count, 300, 20)
    ours, theirs = scratch(f"{path.stem}.idx"), scratch(f"{path.stem}.rensa")
    queries, documents = texts.revisions(path, count // 5), cache(texts.read_texts)
    return Case(
        f"{count // 5:,} in {count:,}",
        ["index", "query", ours, queries, "--radius", f"{1 - THRESHOLD:g}"],
        partial(_judge, lambda i, j: _are_alike(documents(queries), documents(path), i, j)),
        {"rensa": partial(rensa_query, path, theirs, queries)},
        python=partial(python_query, ours, queries),
        needs=(ours, ["index", "build", path, "-o", ours, "--metric", "jaccard"]),
    )


def sketch_case(count: int, length: int) -> Case:
    """No command does only this."""
    path = texts.tokens(count, length)
    return Case(
        f"{count:,} × {length:,}",
        None,
        peers={"rensa": partial(rensa_sketch, path)},
        crate=crate_call("minhash", {"k": HASHES}, path),
        python=partial(python_sketch, path),
    )


def tasks(files: Sequence[Path]) -> Iterator[Task]:
    """Public files are JSON Lines with `id` and `text`."""
    yield Task(
        "Web pages", lambda s: dedup_case(texts.crawl(int(10_000 * s), 300, 20)), headline="Near-duplicates"
    )
    yield Task("Short posts", lambda s: dedup_case(texts.crawl(int(50_000 * s), 20, 1)))
    yield Task("Form letters", lambda s: dedup_case(texts.forms(int(3000 * s))))
    yield Task("Vectors", lambda s: vectors_case(int(30_000 * s)))
    yield Task("Decontaminate", lambda s: leaks_case(int(10_000 * s)))
    yield Task("Jaccard queries", lambda s: index_case(int(10_000 * s)))
    yield Task("Sketches", lambda _: sketch_case(4000, 1000), ["large"])
    for path in named(files, "*.jsonl"):
        yield public_task(path, dedup_case)
