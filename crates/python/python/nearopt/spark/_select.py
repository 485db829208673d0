"""Subset selection on a cluster."""

from __future__ import annotations

import time
from functools import partial
from typing import Any, Literal

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, FloatType, NumericType, StructType

from .. import _native
from .._errors import InputError
from .._result import Answer, Record
from ._frames import call, column, first_key, join_on_key, survey
from ._select_tasks import Run

#: The solvers refuse a larger entry, whose square could overflow a sum.
LARGEST_ENTRY = 1e100
#: What `type` is in a sparse vector of MLlib.
SPARSE = 0
#: The columns of a digest after the key and the vector.
DIGEST = {"child": "long", "place": "long", "is_pick": "boolean", "weight": "double", "proof": "string"}


class Selection(Answer):
    """The report of `select`, with the picked rows."""

    rows: int
    columns: int
    parts: int
    picks: list[Record]
    #: For facility location, a bound from a random sample, and the least chance that it holds.
    likely_bound: float
    confidence: float

    def __init__(self, report: _native.Report, selected: list[Any], selected_rows: DataFrame) -> None:
        super().__init__(report)
        #: The keys of the picks, with the more useful first.
        self.selected = selected
        #: Their rows, with all columns and in no order.
        self.selected_rows = selected_rows


def select(
    df: DataFrame,
    k: int,
    *,
    key: str = "id",
    features: str = "features",
    objective: Literal["facility-location", "coverage", "features", "budget-additive"] = "facility-location",
    metric: Literal["sqeuclidean", "euclidean", "cosine"] | None = None,
    cap: float | None = None,
    seed: int = 0,
) -> Selection:
    """Picks the `k` rows whose `features` best stand for, or cover, those of all rows.

    `features` names a column of equally long arrays of numbers, or of MLlib vectors. Keys must differ and
    not be null. The picks depend on the rows and the seed, and not on how `df` is partitioned. It is read
    several times, and must give the same rows each time.
    """
    start = time.perf_counter()
    question, options = {"objective": objective, "metric": metric, "k": k, "cap": cap}, {"seed": seed}
    steps, keys = _native.SelectSteps(question, options), column(df, key, "key")
    rows = df.select(keys.alias("key"), column(df, features, "features").alias("vector"))
    rows, count, columns = _vectors(rows, 0.0 - LARGEST_ENTRY * steps.allows_negative)
    surveyed, run = time.perf_counter(), Run(question, options, count, columns)
    root = _root(rows, run, steps.nodes(count))
    picks, digest = root.select(["key"]).slice(0, k), root.select(["vector", "proof"])
    tallies = rows.select("vector").mapInArrow(partial(run.value, digest), "tally string")
    # Sorted, so that sums are made in one order whichever task ends first.
    total = (
        tallies.repartition(1)
        .sortWithinPartitions("tally")
        .mapInArrow(partial(run.join, digest), "tally string")
    )
    evaluator, selected = run.evaluator(digest), picks["key"].to_pylist()
    evaluator.join(total.collect()[0].tally)
    report = evaluator.report(
        call(), list(map(str, selected)), surveyed - start, time.perf_counter() - surveyed
    )
    picked = df.sparkSession.createDataFrame(picks, rows.select("key").schema)
    return Selection(report, selected, join_on_key(df, keys, picked, "left_semi"))


def _root(rows: DataFrame, run: Run, nodes: list[int]) -> pa.Table:
    """The digest of the root: the picks in order, any rows that are held out, and its proof."""
    schema = StructType(list(rows.schema.fields))
    for name, kind in DIGEST.items():
        schema.add(name, kind)
    source, order = F.xxhash64("key", F.lit(str(run.options["seed"]))), ["key"]
    for level, count in enumerate(nodes):
        dealt = rows.withColumn("node", F.pmod(source, F.lit(count))).repartition("node")
        rows = dealt.sortWithinPartitions("node", *order).mapInArrow(partial(run.pick, level), schema)
        source, order = F.col("child"), ["child", "place"]
    return rows.select("key", "vector", "proof").toArrow()


def _vectors(rows: DataFrame, least: float) -> tuple[DataFrame, int, int]:
    """The rows with arrays of floats or with indices and values, their number, and their length."""
    values, length, indices = _parts(rows)
    # Null if an entry is.
    has_nan = F.array_contains(values, F.lit(float("nan")).cast("float"))
    is_outside = (F.array_min(values) < least) | (F.array_max(values) > LARGEST_ENTRY)
    is_bad = F.coalesce(has_nan | F.coalesce(is_outside, F.lit(False)), F.lit(True))
    found = survey(
        rows, bad=F.count_if(is_bad), shortest=F.min(length), longest=F.max(length), sparse=F.count(indices)
    )
    if found["bad"]:
        raise InputError(
            f"the features of the row with the key {first_key(rows, is_bad)} must all be numbers "
            f"from {least:g} to {LARGEST_ENTRY:g}"
        )
    shortest, longest = found["shortest"], found["longest"]
    if shortest != longest:
        short, long = (first_key(rows, length == extreme) for extreme in (shortest, longest))
        raise InputError(
            f"the row with the key {short} has {shortest} features, and that with {long} has {longest}"
        )
    if not longest:
        raise InputError("the matrix is empty")
    if found["sparse"]:
        every_index = F.sequence(F.lit(0), F.lit(longest - 1))
        values = F.struct(F.coalesce(indices, every_index).alias("indices"), values.alias("values"))
    return rows.select("key", values.alias("vector")), found["rows"], longest


def _parts(rows: DataFrame) -> tuple[Column, Column, Column]:
    """The stored entries of a vector, its length, and their indices, which are null unless it is sparse."""
    kind, vector = rows.schema["vector"].dataType, F.col("vector")
    if kind.simpleString() == "vector":
        parts = F.unwrap_udt(vector)
        is_sparse = parts["type"] == SPARSE
        length = F.when(is_sparse, parts["size"]).otherwise(F.size(parts["values"]))
        return parts["values"], length, F.when(is_sparse, parts["indices"])
    if not (isinstance(kind, ArrayType) and isinstance(kind.elementType, NumericType)):
        raise InputError(
            f"the features must be arrays of numbers or MLlib vectors, not {kind.simpleString()}"
        )
    values = vector if isinstance(kind.elementType, FloatType) else vector.cast("array<double>")
    return values, F.size(vector), F.lit(None)
