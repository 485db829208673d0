"""Times `nearopt.spark.dedup` beside MLlib's MinHashLSH on one local cluster, and counts the bytes shuffled.

Run it as `python -P xtask/bench/spark_dedup.py`, with `nearopt[spark]` installed.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.ml.feature import HashingTF, MinHashLSH, NGram, Tokenizer
from pyspark.sql import DataFrame

from nearopt.spark import dedup
from nearopt.spark._groups import Limits

sys.path.append(str(Path(__file__).parents[2] / "crates/python/tests/spark"))
import cluster

THRESHOLD = 0.8
NGRAM = 5
VOCABULARY = 50_000
#: The share of the documents that are edited copies of an earlier one.
COPIES = 0.3
#: Under MinHashLSH's prime, and so many that shingles seldom share a feature.
FEATURES = 1 << 30
WARM_UP = 2000

Pairs = set[tuple[int, int]]


def corpus(count: int, length: int) -> tuple[pa.Table, Pairs]:
    """Texts of Zipf-distributed words, and all pairs at the threshold. Only relatives are alike."""
    rng = np.random.default_rng(0)
    letters = rng.integers(ord("a"), ord("z") + 1, (VOCABULARY, 8), np.uint8)
    spelling = np.array([row[: rng.integers(2, 9)].tobytes().decode() for row in letters], object)
    shares = np.cumsum(1 / np.arange(1, VOCABULARY + 1))

    def draw(size: int) -> np.ndarray:
        return spelling[np.searchsorted(shares, shares[-1] * rng.random(size))]

    documents: list[np.ndarray] = []
    originals: list[int] = []
    families: dict[int, list[int]] = {}
    for number in range(count):
        source = int(rng.integers(number)) if number and rng.random() < COPIES else number
        if source == number:
            words = draw(int(rng.integers(length // 2, 3 * length // 2)))
        else:
            words = documents[source].copy()
            edits = rng.integers(len(words), size=rng.integers(len(words) // 30 + 1))
            words[edits] = draw(len(edits))
        documents.append(words)
        originals.append(number if source == number else originals[source])
        families.setdefault(originals[-1], []).append(number)
    pairs = {pair for family in families.values() if family[1:] for pair in similar(family, documents)}
    return pa.table({"id": range(count), "text": [" ".join(words) for words in documents]}), pairs


def similar(family: list[int], documents: list[np.ndarray]) -> Pairs:
    sets = {id: set(zip(*(documents[id][start:] for start in range(NGRAM)), strict=False)) for id in family}
    return {
        (a, b)
        for a, b in combinations(family, 2)
        if len(sets[a] & sets[b]) / len(sets[a] | sets[b]) >= THRESHOLD
    }


def ours(df: DataFrame) -> Pairs:
    with dedup(df, threshold=THRESHOLD, ngram=NGRAM) as result:
        return collect(result.removals.select("kept", "removed"))


def mllib(df: DataFrame, tables: int) -> Pairs:
    """Only the pairs: which documents to keep is left open. Features and hashes are made once, and cached."""
    words = Tokenizer(inputCol="text", outputCol="words").transform(df)
    shingles = NGram(n=NGRAM, inputCol="words", outputCol="shingles").transform(words)
    hashing = HashingTF(inputCol="shingles", outputCol="features", numFeatures=FEATURES, binary=True)
    features = hashing.transform(shingles).select("id", "features")
    model = MinHashLSH(inputCol="features", outputCol="hashes", numHashTables=tables, seed=0).fit(features)
    hashed = model.transform(features).persist()
    # Otherwise the two sides of the join race to fill the cache, and each makes it all.
    hashed.count()
    joined = model.approxSimilarityJoin(hashed, hashed, 1 - THRESHOLD + 1e-9)
    pairs = collect(joined.selectExpr("datasetA.id AS a", "datasetB.id AS b").where("a < b"))
    hashed.unpersist()
    return pairs


def collect(pairs: DataFrame) -> Pairs:
    return set(zip(*(side.to_pylist() for side in pairs.toArrow().columns), strict=True))


def removals(pairs: Pairs) -> Pairs:
    """The pairs that remove a document, each for the earliest kept one."""
    kept_for: dict[int, int] = {}
    for first, second in sorted(pairs):
        if first not in kept_for:
            kept_for.setdefault(second, first)
    return {(first, second) for second, first in kept_for.items()}


def measure(name: str, run: Callable[[DataFrame], Pairs], df: DataFrame, count: int, exact: Pairs) -> float:
    with cluster.meter(df.sparkSession) as moved:
        start = time.perf_counter()
        pairs = run(df)
        seconds = time.perf_counter() - start
    wanted = removals(exact)
    print(
        f"{name}: {seconds:.1f} s in {len(moved.stages)} stages, "
        f"{moved.shuffled / count:.0f} bytes shuffled for each document, "
        f"{len(removals(pairs) & wanted)} of {len(wanted)} removals, {len(pairs - exact)} false pairs",
        flush=True,
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--words", type=int, default=300, help="the mean length of a document")
    parser.add_argument("--tables", type=int, default=3, help="MLlib's hash tables")
    parser.add_argument("--as-if-huge", action="store_true", help="take the steps of a billion documents")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    table, exact = corpus(options.documents, options.words)
    print(f"{table.num_rows} documents of {table['text'].nbytes / table.num_rows:.0f} bytes", flush=True)
    runs: dict[str, Callable[[DataFrame], Pairs]] = {"nearopt": ours}
    if not options.no_peer:
        runs["MLlib"] = lambda df: mllib(df, options.tables)
    with tempfile.TemporaryDirectory() as folder, cluster.start(folder) as spark:
        small, df = (cluster.load(spark, rows, Path(folder), 4) for rows in (table[:WARM_UP], table))
        for run in runs.values():
            run(small)
        if options.as_if_huge:
            # No broadcast, a partition for each band and more, and links that are too many for one task.
            limits = Limits(pairs=table.num_rows // 2, group=table.num_rows // 2, least=1, broadcast=0)
            Limits.of = lambda _: limits  # type: ignore[assignment, method-assign]
        seconds = [measure(name, run, df, table.num_rows, exact) for name, run in runs.items()]
    if not options.no_peer:
        print(f"nearopt is {seconds[1] / seconds[0]:.1f} times as fast")


if __name__ == "__main__":
    main()
