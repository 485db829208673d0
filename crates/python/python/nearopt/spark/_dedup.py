"""Near-duplicate removal on a cluster."""

from __future__ import annotations

import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DoubleType, NumericType, StructType

from .. import _native
from .._errors import InputError
from ._dedup_tasks import decide
from ._frames import Filtered, column, join_on_key, survey
from ._groups import Grouping, Limits, keyed_texts, refuse_invalid

#: With less, a task's own code and buffers would take most of it.
MIN_MEMORY = 32 << 20


class Deduplication(Filtered):
    """The report of `dedup`. Its `removals` have the keys of each `removed` row and of the earliest `kept` match, and
    their `similarity`.
    """

    _shown = ("documents", "kept", "removed", "miss_probability")

    empty: int
    miss_probability: float


def dedup(
    df: DataFrame,
    *,
    key: str = "id",
    text: str = "text",
    threshold: float = 0.8,
    ngram: int | None = None,
    characters: bool = False,
    words_only: bool = False,
    keep_by: str | None = None,
    miss_probability: float = 1e-4,
    keep_invalid: bool = False,
    memory: int = 512 << 20,
    seed: int = 0,
) -> Deduplication:
    """Removes each row whose `text` is a near-duplicate of that of a kept row with a lower `key`.

    The kept rows are exactly those that `nearopt dedup` keeps, with the same options, of the rows in the
    order of their keys. Keys must differ and not be null. A null text is an error, or with `keep_invalid`
    stays. Each task keeps to about `memory` bytes outside the JVM. `df` is read several times, and must give
    the same rows each time. With `keep_by`, a column of numbers or "length", the highest copy stays.
    """
    start = time.perf_counter()
    settings: dict[str, Any] = {"threshold": threshold, "ngram": ngram, "characters": characters}
    settings |= {"miss_probability": miss_probability, "memory": memory, "seed": seed}
    settings |= {"words_only": words_only, "keep_by": keep_by}
    steps, keys = _native.DedupSteps(settings), column(df, key, "key")
    if memory < MIN_MEMORY:
        raise InputError(f"memory is a number of bytes, and must be at least {MIN_MEMORY} on a cluster")
    documents = keyed_texts(df, keys, text, *([] if keep_by is None else [_rank(df, keep_by, text)]))
    key_type = documents.schema["key"].dataType
    rows, surveyed = survey(documents)["rows"], time.perf_counter()
    with ExitStack() as cache:
        named = documents.withColumn("name", F.xxhash64("key"))
        grouping = Grouping(named, settings, Limits.of(memory), cache)
        links, counts = grouping.bucket_links(rows, steps.bands)
        if counts["invalid"] and (not keep_invalid or counts["invalid"] == rows):
            refuse_invalid(documents)
        removals, removed = _removals(grouping.shares(links, counts.pop("links")), key_type, settings)
    counts |= {"documents": rows - counts["invalid"], "removed": removed}
    report = steps.report(counts, surveyed - start, time.perf_counter() - surveyed)
    kept_rows = join_on_key(df, keys, removals.select("removed"), "left_anti")
    return Deduplication(report, kept_rows, removals, removals)._announced()


def _rank(df: DataFrame, keep_by: str, text: str) -> Column:
    rank = F.length(column(df, text, "text")) if keep_by == "length" else column(df, keep_by, "keep_by")
    if not isinstance(kind := df.select(rank).schema[0].dataType, NumericType):
        raise InputError(f"keep_by needs a column of numbers, not {kind.simpleString()}")
    return rank.cast("double").alias("rank")


def _removals(shares: DataFrame, key: DataType, settings: dict[str, Any]) -> tuple[DataFrame, int]:
    """The removals, cached, and their number."""
    schema = StructType().add("removed", key).add("kept", key).add("similarity", DoubleType())
    removals = shares.mapInArrow(partial(decide, settings), schema).persist()
    try:
        return removals, removals.count()
    except BaseException:
        removals.unpersist()
        raise
