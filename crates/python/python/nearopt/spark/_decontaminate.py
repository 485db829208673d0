"""Decontamination on a cluster. Every task holds the tests, so no text is shuffled."""

from __future__ import annotations

import time
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, LongType, StringType, StructType

from .. import _native
from .._decontaminate import read_sets
from .._errors import InputError
from .._result import Record
from ._decontaminate_tasks import scan
from ._frames import Filtered, call, column, join_on_key, survey
from ._groups import keyed_texts, refuse_invalid, valid_text


class Decontamination(Filtered):
    """The report of `decontaminate`. Its `removals` have the key of each `removed` row, and the id of the first `test`
    item that it repeats.
    """

    _shown = ("documents", "kept", "removed", "tests")

    tests: list[Record]


def decontaminate(
    df: DataFrame,
    tests: Any,
    *,
    key: str = "id",
    text: str = "text",
    ngram: int = 13,
    test_field: str | None = None,
    keep_invalid: bool = False,
) -> Decontamination:
    """Removes each row whose `text` shares `ngram` words in a row with a test item, or holds all of a shorter one.

    The kept rows are exactly those that `nearopt decontaminate` keeps. `tests` is one set of texts in memory or a
    DataFrame, or a dict of such by name; tables have them in `test_field`, by default that of `text`. They are sent
    to every task. Keys must differ and not be null.
    """
    start, settings = time.perf_counter(), {"ngram": ngram}
    keys = column(df, key, "key")
    documents = keyed_texts(df, keys, text)
    collected = (
        {name: _collected(items) for name, items in tests.items()} if isinstance(tests, dict) else None
    )
    sets = read_sets(_collected(tests) if collected is None else collected, test_field or text)
    if any(items.paths for _, items in sets):
        raise InputError(
            "the executors cannot read the driver's files; give the tests as texts or as a DataFrame"
        )
    native = _native.TestSets(call(), sets, settings, {})
    rows, surveyed = survey(documents)["rows"], time.perf_counter()
    schema = StructType().add("key", documents.schema["key"].dataType).add("test", StringType())
    schema = schema.add("leaked", ArrayType(LongType())).add("invalid", LongType())
    texts = documents.select("key", valid_text().alias("text"))
    found = texts.mapInArrow(lambda batches: scan(call(), sets, settings, batches), schema).persist()
    try:
        removed, invalid = found.agg(F.count("test"), F.coalesce(F.sum("invalid"), F.lit(0))).collect()[0]
        if invalid and (not keep_invalid or invalid == rows):
            refuse_invalid(documents)
        leaked = [row[0] for row in found.select(F.explode("leaked")).distinct().collect()]
    except BaseException:
        found.unpersist()
        raise
    report = native.report([rows, invalid, removed], leaked, surveyed - start, time.perf_counter() - surveyed)
    removals = found.where(F.col("test").isNotNull()).select(F.col("key").alias("removed"), "test")
    kept_rows = join_on_key(df, keys, removals.select("removed"), "left_anti")
    return Decontamination(report, kept_rows, removals, found)


def _collected(items: Any) -> Any:
    return items.toArrow() if isinstance(items, DataFrame) else items
