"""Nearest neighbours at a recall of 0.9, against FAISS."""

import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..case import Answer, Case, Quality, Task
from ..inputs import made, scratch, texts, vectors
from ..measure import Clock
from .common import shape, write_json

K = 10
RECALL = 0.9
QUERIES = 2000
# Recall is judged on as many queries as take this many distances, and on at least 100.
MOST_DISTANCES = 15_000_000
# FAISS's k-means needs 39 rows for each cell; more would only slow its build.
TRAINING_ROWS_PER_CELL = 40
EFFORTS = sorted({round(1.3**step) for step in range(27)})
REFINE_FACTORS = (2, 3, 5, 10, 20)


@made(".npy")
def nearest(path: Path, items: Path, queries: Path, metric: str) -> None:
    """The true neighbours of the first queries, by brute force."""
    rows = _prepared(np.load(items), metric)
    asked = _prepared(np.load(queries), metric)[: max(100, MOST_DISTANCES // len(rows))]
    if metric == "l1":
        distances = np.hstack(
            [cdist(asked, part, "cityblock") for part in np.array_split(rows, 1 + len(rows) // 500)]
        )
    else:
        distances = np.einsum("ij,ij->i", rows, rows) - 2 * asked @ rows.T
    np.save(path, np.argpartition(distances, K)[:, :K])


def _prepared(rows: np.ndarray, metric: str) -> np.ndarray:
    rows = rows.astype(np.float32, copy=False)
    if metric == "cosine":
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def _recall(truth: np.ndarray, found: Sequence[Sequence[int]]) -> float:
    return (
        sum(len(set(true) & set(ids)) for true, ids in zip(truth.tolist(), found, strict=False)) / truth.size
    )


def faiss_build(items: Path, metric: str, recipe: str, saved: Path, clock: Clock) -> Answer:
    """Training on a sample, and adding."""
    import faiss

    with clock.reading():
        rows = np.load(items)
    with clock.solving():
        rows = _prepared(rows, metric)
        index = faiss.index_factory(
            rows.shape[1], recipe, faiss.METRIC_L1 if metric == "l1" else faiss.METRIC_L2
        )
        index.train(rows[: TRAINING_ROWS_PER_CELL * _cells(len(rows))])
        index.add(rows)
    with clock.reading():
        faiss.write_index(index, str(saved))
    return {}


@cache
def _tuned(saved: Path, queries: Path, metric: str, truth_file: Path) -> str:
    """The quickest settings that reach the recall, on the very queries that judge them."""
    import faiss

    index, truth = faiss.read_index(str(saved)), np.load(truth_file)
    asked, results = _prepared(np.load(queries), metric)[: len(truth)], []
    if isinstance(index, faiss.IndexRefine):
        ladders = [f"nprobe={{}},k_factor_rf={factor}" for factor in REFINE_FACTORS]
    else:
        ladders = ["efSearch={}" if isinstance(index, faiss.IndexHNSW) else "nprobe={}"]
    for ladder in ladders:
        recall = 0.0
        for effort in EFFORTS:
            faiss.ParameterSpace().set_index_parameters(index, ladder.format(effort))
            start = time.perf_counter()
            found = index.search(asked, K)[1]
            seconds, before, recall = time.perf_counter() - start, recall, _recall(truth, found.tolist())
            if recall >= RECALL or (effort > 2 * K and recall < before + 1e-3):
                break
        results.append((-min(recall, RECALL), seconds, ladder.format(effort)))
    return min(results)[-1]


def faiss_query(build: partial[Answer], queries: Path, truth: Path, clock: Clock) -> Answer:
    """One batch, against what `build` saves."""
    import faiss

    _, metric, _, saved = build.args
    if not saved.exists():
        build(Clock(clock.cap))
    with clock.reading():
        index, asked = faiss.read_index(str(saved)), np.load(queries)
    faiss.ParameterSpace().set_index_parameters(index, _tuned(saved, queries, metric, truth))
    with clock.solving():
        distances, found = index.search(_prepared(asked, metric), K)
    write_json(clock, [found, distances])
    return {"ids": found.tolist()}


def _items(path: Path) -> Any:
    return np.load(path) if path.suffix == ".npy" else texts.read_texts(path)


def python_build(items: Path, metric: str, clock: Clock) -> Answer:
    """From an array or a list of strings."""
    import nearopt

    with clock.reading():
        data = _items(items)
    with clock.solving():
        nearopt.Index(data, metric=metric)
    return {}


def python_query(saved: Path, queries: Path, clock: Clock, **options: object) -> Answer:
    """Against the command line's index. A first query maps and checks it, which counts as reading."""
    import nearopt

    with clock.reading():
        index, asked = nearopt.Index.load(saved), _items(queries)
        index.query(asked, **options)
    with clock.solving():
        found = index.query(asked, **options).ids
    return {
        "neighbours": [[{"id": name} for name in ids if name is not None and int(name) >= 0] for ids in found]
    }


def _cells(count: int) -> int:
    return 1 << round(np.log2(count) / 2)


def _recipes(metric: str, count: int, width: int) -> list[str]:
    """FAISS's quickest to query at the usual size, and one that can win on less data."""
    cells = f"IVF{_cells(count)}"
    return (
        ["HNSW16", f"{cells},Flat"]
        if metric == "l1"
        else [f"{cells},PQ{width // 2}x4fs,Refine(SQ8)", f"{cells},SQ8"]
    )


def case(action: str, kind: str, metric: str, width: int, scale: float) -> Case:
    """Building or querying. The number of queries is the same at every size."""
    count = int(30_000 * scale)
    items, queries = vectors.points(kind, count, width, 0), vectors.points(kind, QUERIES, width, 1)
    saved = scratch(f"{items.stem}-{metric}.idx")
    build = ["index", "build", items, "-o", saved, "--metric", metric]
    peers = {
        f"FAISS `{recipe}`": partial(
            faiss_build, items, metric, recipe, scratch(f"{saved.stem}-{recipe}.faiss")
        )
        for recipe in _recipes(metric, count, width)
    }
    if action == "build":
        first = dict([next(iter(peers.items()))])
        return Case(
            shape(items), build, None, first, ["build", items, metric], partial(python_build, items, metric)
        )
    truth = nearest(items, queries, metric)

    def judge(answer: Answer) -> Quality:
        found = answer.get("ids") or [[int(hit["id"]) for hit in hits] for hits in answer["neighbours"]]
        recall = _recall(np.load(truth), found)
        return Quality(min(recall, RECALL), f"recall {recall:.3f}")

    return Case(
        shape(items),
        ["index", "query", saved, queries, "-k", K],
        judge,
        {name: partial(faiss_query, peer, queries, truth) for name, peer in peers.items()},
        crate=["query", items, metric, queries, K],
        python=partial(python_query, saved, queries, k=K),
        needs=(saved, build),
    )


def tasks(_: Sequence[Path]) -> Iterator[Task]:
    """There are no public files."""
    for name, kind, metric, width in (
        ("Cosine", "clustered", "cosine", 256),
        ("Euclidean, flat spectrum", "flat", "l2", 128),
        ("ℓ1, bytes", "bytes", "l1", 128),
    ):
        for action in ("build", "query"):
            yield Task(f"{name}, {action}", partial(case, action, kind, metric, width))
