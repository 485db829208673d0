"""Nearest neighbours at a given recall, against FAISS and the indexes of rabitqlib."""

import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..case import Answer, Case, Quality, Task
from ..inputs import made, scratch, vectors
from ..measure import Clock
from .common import crate_call, flags, shape, write_json

K = 10
QUERIES = 2000
ADDED = 200
MILLION = 1_000_000
# Recall is judged on as many queries as take this many distances, and on at least 100.
MAX_DISTANCES = 30_000_000
# FAISS's k-means needs 39 rows for each cell; more would only slow its build.
TRAINING_ROWS_PER_CELL = 40
EFFORTS = sorted({round(1.25**step) for step in range(31)})
REFINE_FACTORS = (2, 3, 5, 10, 20)
FAST_SCAN = "IVF{cells},PQ{pairs}x4fs,Refine(SQ8)"
# The peers by the names in the tables: FAISS's recipe, or rabitqlib's class.
PEERS = {
    "FAISS fast scan": FAST_SCAN,
    "FAISS IVF": "IVF{cells},Flat",
    "FAISS HNSW": "HNSW16",
    "FAISS flat": "Flat",
    "RaBitQ IVF": "IvfIndex",
    "SymphonyQG": "SymqgIndex",
}
STRONGEST = ("FAISS fast scan", "RaBitQ IVF", "SymphonyQG")

# Takes queries, and gives the ids of their neighbours.
Search = Callable[[np.ndarray], Any]


@dataclass(frozen=True)
class Use:
    """What is indexed, and how it is asked."""

    action: str = "query"
    kind: str = "unit"
    count: int = 30_000
    width: int = 256
    build: dict[str, Any] = field(default_factory=lambda: {"metric": "cosine"})
    recall: float | None = None
    # One item in so many is allowed.
    step: int = 1
    peers: Sequence[str] = STRONGEST


@made(".npy")
def nearest(path: Path, items: Path, queries: Path, metric: str, step: int) -> None:
    """The true neighbours of the first queries, by brute force."""
    rows = np.load(items)[::step].astype(np.float32)
    asked = np.load(queries)[: max(100, MAX_DISTANCES // len(rows))].astype(np.float32)
    if metric == "l1":
        distances = np.hstack([cdist(asked, part, "cityblock") for part in np.array_split(rows, 100)])
    else:
        distances = (metric != "dot") * np.einsum("ij,ij->i", rows, rows) - 2 * asked @ rows.T
    np.save(path, step * np.argpartition(distances, K)[:, :K])


@made(".txt")
def allowed(path: Path, count: int, step: int) -> None:
    """An id on each line."""
    np.savetxt(path, np.arange(0, count, step), "%d")


def _recall(truth: np.ndarray, found: Any) -> float:
    return (
        sum(len(set(true) & set(ids)) for true, ids in zip(truth.tolist(), found, strict=False)) / truth.size
    )


@dataclass(frozen=True)
class Peer:
    """One kind of index on one input. Vectors for the cosine have length 1, so their distance is Euclidean."""

    recipe: str
    items: Path
    metric: str
    saved: Path

    def is_faiss(self) -> bool:
        """Whether it is FAISS's, and not rabitqlib's."""
        return not self.recipe.endswith("Index")

    def library(self) -> Any:
        """Imports it."""
        return importlib.import_module("faiss" if self.is_faiss() else "rabitqlib")

    def build(self, clock: Clock) -> Answer:
        """Training on a sample, and adding."""
        library = self.library()
        with clock.reading():
            rows = np.load(self.items).astype(np.float32, copy=False)
        width, cells = rows.shape[1], 1 << round(np.log2(len(rows)) / 2)
        with clock.solving():
            if self.is_faiss():
                metric = {"l1": "METRIC_L1", "dot": "METRIC_INNER_PRODUCT"}.get(self.metric, "METRIC_L2")
                recipe = self.recipe.format(cells=cells, pairs=width // 2)
                index = library.index_factory(width, recipe, getattr(library, metric))
            else:
                shaping = {"num_clusters": cells} if self.recipe == "IvfIndex" else {"ef_construction": 100}
                index = getattr(library, self.recipe)(
                    width, metric="ip" if self.metric == "dot" else "l2", seed=0, **shaping
                )
            index.train(rows[: TRAINING_ROWS_PER_CELL * cells])
            index.add(rows, **({"fast_quantization": True} if self.recipe == "IvfIndex" else {}))
        with clock.reading():
            library.write_index(index, str(self.saved)) if self.is_faiss() else index.save(self.saved)
        return {}

    def load(self, clock: Clock) -> Any:
        """What `build` saves."""
        library = self.library()
        if not self.saved.exists():
            # With no cap, or a peer that is slow to build would drop out of the queries.
            self.build(Clock(0))
        with clock.reading():
            return (library.read_index if self.is_faiss() else getattr(library, self.recipe).load)(
                str(self.saved)
            )

    def search(self, index: Any, effort: int, factor: int, step: int) -> Search:
        """With these settings."""
        if not self.is_faiss():
            return lambda queries: index.search(queries, K, effort)[0]
        faiss = self.library()
        if self.recipe == "Flat":
            # Brute force on the allowed rows alone.
            rows = np.arange(0, index.ntotal, step)
            return lambda queries: rows[faiss.knn(queries, index.reconstruct_batch(rows), K)[1]]
        only = {} if step == 1 else {"sel": faiss.IDSelectorBatch(np.arange(0, index.ntotal, step))}
        if "HNSW" in self.recipe:
            settings = faiss.SearchParametersHNSW(efSearch=effort, **only)
        else:
            settings = faiss.SearchParametersIVF(nprobe=effort, **only)
        if self.recipe == FAST_SCAN:
            settings = faiss.IndexRefineSearchParameters(k_factor=factor, base_index_params=settings)
        return lambda queries: index.search(queries, K, params=settings)[1]

    def query(self, use: Use, queries: Path, truth: Path, clock: Clock) -> Answer:
        """In one batch, or one at a time."""
        index = self.load(clock)
        with clock.reading():
            asked = np.load(queries).astype(np.float32, copy=False)
        search = self.search(index, *_tuned(self, queries, truth, use.recall or 0.9, use.step), use.step)
        rows = list(asked[:, None])
        with clock.solving():
            found = [search(row) for row in rows] if use.action == "single" else [search(asked)]
        write_json(clock, ids := np.vstack(found))
        return {"ids": ids.tolist()}

    def add(self, queries: Path, clock: Clock) -> Answer:
        """One at a time."""
        index, rows = self.load(clock), list(np.load(queries)[:ADDED, None])
        with clock.solving():
            for row in rows:
                index.add(row)
        return {}


@cache
def _tuned(peer: Peer, queries: Path, truth_file: Path, wanted: float, step: int) -> tuple[int, int]:
    """The quickest settings that reach the recall, on the very queries that judge them."""
    index, truth, results = peer.load(Clock(0)), np.load(truth_file), []
    asked = np.load(queries)[: len(truth)].astype(np.float32)
    for factor in REFINE_FACTORS if peer.recipe == FAST_SCAN else [1]:
        recall = 0.0
        for effort in (effort for effort in EFFORTS if effort >= K or peer.recipe != "SymqgIndex"):
            search, start = peer.search(index, effort, factor, step), time.perf_counter()
            found = search(asked)
            seconds, before, recall = time.perf_counter() - start, recall, _recall(truth, found.tolist())
            if recall >= wanted or (effort > K and recall < before + 3e-4):
                break
        results.append((-min(recall, wanted), seconds, effort, factor))
    return min(results)[2:]


def python_build(items: Path, clock: Clock, **options: Any) -> Answer:
    """From an array."""
    import nearopt

    with clock.reading():
        rows = np.load(items)
    with clock.solving():
        nearopt.Index(rows, **options)
    return {}


def python_use(action: str, saved: Path, queries: Path, clock: Clock, **options: Any) -> Answer:
    """With the command line's index. A first query maps and checks it, which counts as reading."""
    import nearopt

    with clock.reading():
        index, asked = nearopt.Index.load(saved), np.load(queries)
        options |= {"allow": np.loadtxt(options["allow"], int)} if "allow" in options else {}
        index.query(asked, **options)
    rows, added = list(asked), list(asked[:ADDED, None])
    with clock.solving():
        if action == "add":
            for row in added:
                index.add(row)
            return {}
        found = (
            [index.query(row, K).ids for row in rows]
            if action == "single"
            else [index.query(asked, **options).ids]
        )
    return {"ids": np.vstack(found).astype(int).tolist()}


def case(use: Use, scale: float) -> Case:
    """The number of queries is the same at every size."""
    count, metric = int(use.count * scale), use.build["metric"]
    items, queries = (vectors.points(use.kind, n, use.width, draw) for draw, n in enumerate([count, QUERIES]))
    saved = scratch("-".join([items.stem, *use.build.values()]) + ".idx")
    build = ["index", "build", items, "-o", saved, *flags(use.build)]
    peers = {
        name: Peer(PEERS[name], items, metric, scratch(f"{items.stem}-{metric}-{name}")) for name in use.peers
    }
    if use.action == "build":
        builders = {name: peer.build for name, peer in peers.items()}
        python = partial(python_build, items, **use.build)
        return Case(shape(items), build, None, builders, crate_call("build", use.build, items), python)
    options: dict[str, Any] = {"k": K} | ({"recall": use.recall} if use.recall else {})
    options |= {"allow": allowed(count, use.step)} if use.step > 1 else {}
    truth = nearest(items, queries, metric, use.step)

    def judge(answer: Answer) -> Quality:
        found = answer.get("ids") or [[int(hit["id"]) for hit in hits] for hits in answer["neighbours"]]
        recall = _recall(np.load(truth), found)
        return Quality(min(recall, use.recall or 0.9), f"{recall:.3f}")

    return Case(
        shape(items),
        ["index", "query", saved, queries, *flags(options)] if use.action == "query" else None,
        None if use.action == "add" else judge,
        {
            name: partial(peer.add, queries)
            if use.action == "add"
            else partial(peer.query, use, queries, truth)
            for name, peer in peers.items()
        },
        crate=crate_call(use.action, {**use.build, **options}, items, queries),
        python=partial(python_use, use.action, saved, queries, **options),
        needs=(saved, build),
    )


USES = {
    "Build": Use("build"),
    "Batch": Use(),
    "Singly": Use("single"),
    "A million": Use(count=MILLION),
    "A million, singly": Use("single", count=MILLION),
    "Recall 0.99": Use(recall=0.99),
    "A twentieth allowed": Use(step=20, peers=["FAISS fast scan", "FAISS flat"]),
    "Stored as `i8`": Use(
        build={"metric": "cosine", "values": "i8"}, peers=["FAISS fast scan", "RaBitQ IVF"]
    ),
    "Adding singly": Use("add", peers=["FAISS fast scan", "RaBitQ IVF"]),
    "Dot, flat spectrum": Use(kind="flat", width=128, build={"metric": "dot"}),
    "ℓ1, bytes": Use(kind="bytes", width=128, build={"metric": "l1"}, peers=["FAISS HNSW", "FAISS IVF"]),
}
HEADLINES = {"Batch": "Nearest neighbours", "Singly": "The same, singly"}


def tasks(_: Sequence[Path]) -> Iterator[Task]:
    """There are no public files. At ten times the size only commands run."""
    for name, use in USES.items():
        sizes = ["small", "large"] + ["tenfold"] * (use.action in ("build", "query"))
        sizes = ["large"] if use.count == MILLION else sizes
        yield Task(name, partial(case, use), sizes, HEADLINES.get(name))
