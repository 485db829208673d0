"""What both commands need of a DataFrame: its columns, a first look at its rows, and a task's threads."""

from __future__ import annotations

from typing import Any, Self

from pyspark import TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from .. import _native
from .._errors import InputError
from .._result import Result


class Filtered(Result):
    """A report with the rows that stay and go. A `with` block ends in `unpersist`."""

    documents: int
    kept: int
    removed: int
    invalid: int

    def __init__(
        self, report: _native.Report, kept_rows: DataFrame, removals: DataFrame, cached: DataFrame
    ) -> None:
        super().__init__(report)
        #: The rows that stay, with all their columns and in no order.
        self.kept_rows = kept_rows
        self.removals, self._cached = removals, cached

    def unpersist(self) -> None:
        """Frees the cache of `removals`. Both frames still work, by running the whole job again."""
        self._cached.unpersist()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()


def column(df: DataFrame, name: str, keyword: str) -> Column:
    """The column of this very name, in which a dot is only a dot."""
    if not isinstance(df, DataFrame):
        raise TypeError(f"expected a Spark DataFrame, and found {type(df).__name__}")
    if not isinstance(name, str):
        raise TypeError(f"{keyword} must be the name of a column, not {type(name).__name__}")
    quoted = F.col("`" + name.replace("`", "``") + "`")
    try:
        _ = df.select(quoted).schema
    except AnalysisException as error:
        known = ", ".join(df.columns)
        raise InputError(f"{keyword}={name!r} does not name exactly one of the columns {known}") from error
    return quoted


def survey(rows: DataFrame, **figures: Column) -> dict[str, Any]:
    """These aggregates and the number of `rows`, in one pass that also checks the column `key`."""
    try:
        _ = rows.sort("key").schema
    except AnalysisException as error:
        kind = rows.schema["key"].dataType.simpleString()
        raise InputError(f"the key must be of a type that sorts, not {kind}") from error
    figures |= {"rows": F.count("*"), "keys": F.count("key"), "different": F.count_distinct("key")}
    found = rows.agg(*(figure.alias(name) for name, figure in figures.items())).collect()[0].asDict()
    if found["keys"] < found["rows"]:
        raise InputError(f"every row needs a key, and it is null in {found['rows'] - found['keys']} of them")
    if found["different"] < found["rows"]:
        repeated = first_key(rows.groupBy("key").count(), F.col("count") > 1)
        raise InputError(f"every row needs a key of its own, and several have the key {repeated}")
    return found


def first_key(rows: DataFrame, condition: Column) -> str:
    """The least key among the rows that meet the condition, for a message."""
    return repr(rows.where(condition).agg(F.min("key")).collect()[0][0])


def join_on_key(df: DataFrame, key: Column, keys: DataFrame, how: str) -> DataFrame:
    """Joins the caller's frame with one column of keys."""
    unused_name = "_" * (1 + max(map(len, df.columns)))
    return df.join(keys.toDF(unused_name), key == F.col(unused_name), how)


def call() -> _native.Call:
    """A call with the threads that `spark.task.cpus` gives this task. The driver takes one."""
    task = TaskContext.get()
    return _native.Call(task.cpus() if task else 1)
