"""Splits a corpus into groups that no match crosses, so that each can be decided on alone.

A document's `name` is a hash of its key. A link joins a `name` to a `leader`, and every leader is a name too.
"""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from .._errors import InputError
from . import _dedup_tasks as run
from ._frames import column, first_key

#: Spark places shards by a hash, so it takes several to a partition to fill them evenly.
SHARDS_PER_TASK = 16


@dataclass(frozen=True)
class Limits:
    """What one task takes on."""

    #: Postings or links that it holds at once.
    pairs: int
    #: A group with more documents is split, if its documents merely collide.
    group: int
    #: With fewer documents or links, starting a task takes longer than its work.
    least: int
    #: Up to so many links, their names are broadcast, which spares a shuffle of all texts.
    broadcast: int

    @classmethod
    def of(cls, memory: int) -> Limits:
        """For tasks with so many bytes. A pair has 16, and is held with copies or in a hash table."""
        return cls(pairs=memory // 64, group=1_000_000, least=50_000, broadcast=500_000)


@dataclass(frozen=True)
class Grouping:
    """The steps from documents to groups. What they cache is freed when `cache` closes."""

    documents: DataFrame
    settings: dict[str, Any]
    limits: Limits
    cache: ExitStack

    def bucket_links(self, count: int, bands: int) -> tuple[DataFrame, dict[str, int]]:
        """The links within the buckets of so many documents; the numbers of `links`, `invalid` and `empty`."""
        partitions = max(self._tasks(count), count * bands // self.limits.pairs + 1)
        post = partial(run.post, self.settings, SHARDS_PER_TASK * partitions)
        blocks = _texts(self.documents, "name").mapInArrow(post, run.COUNTED_BLOCKS)
        rows = blocks.repartition(partitions, "shard").mapInArrow(run.link_buckets, run.COUNTED_LINKS)
        sums = (F.coalesce(F.sum(name), F.lit(0)).alias(name) for name in ("invalid", "empty"))
        counts = self._persisted(rows).agg(F.count("name").alias("links"), *sums).collect()[0]
        return rows.select("name", "leader").dropna(), counts.asDict()

    def shares(self, links: DataFrame, size: int) -> DataFrame:
        """The keys, ranks and texts that have one of the `size` links, in order, with each group in one partition."""
        groups, shards = self._components(links, size), SHARDS_PER_TASK * self._tasks(size)
        if size > self.limits.group:
            sizes = self._persisted(groups).groupBy("leader").count()
            large, count = self._cached(sizes.where(F.col("count") > self.limits.group).select("leader"))
            groups = self._split(groups, large, links, size) if count else groups
        routes = groups.select("name", F.pmod("leader", F.lit(shards)).alias("shard"))
        return _texts(self._sent(routes, size), "key", *{"rank"}.intersection(self.documents.columns))

    def _components(self, links: DataFrame, size: int) -> DataFrame:
        """One link for each name, to its connected component.

        While the links are too many for one task, each name is merged into the least of itself and its
        neighbours, as in Łącki, Mirrokni and Włodarczyk (2018). Names are random, so that halves a chain.
        """
        renamings: list[DataFrame] = []
        while size > self.limits.pairs:
            both_ways = links.select(F.inline(F.array(_link("name", "leader"), _link("leader", "name"))))
            least, salt = F.min(F.least("name", "leader")), F.lit(len(renamings))
            renamings.append(both_ways.groupBy("name").agg(F.xxhash64(least, salt).alias("leader")))
            ends = (F.xxhash64(least.over(Window.partitionBy(end)), salt) for end in ("name", "leader"))
            merged = both_ways.distinct().select(*ends).toDF("name", "leader")
            links, size = self._cached(merged.where(F.col("name") < F.col("leader")).distinct())
        groups, *later = *renamings, links.coalesce(1).mapInArrow(run.link_components, run.LINKS)
        for renaming in later:
            # The hint forbids a broadcast, which would take pairs through the driver.
            followed = groups.join(renaming.toDF("leader", "next").hint("merge"), "leader", "left")
            groups = followed.select("name", F.coalesce("next", "leader").alias("leader"))
        return groups

    def _split(self, groups: DataFrame, large: DataFrame, links: DataFrame, size: int) -> DataFrame:
        """Replaces the large groups by the components of their matches, which are found bucket by bucket."""
        within = links.join(groups.join(large, "leader", "left_semi").select("name"), "name", "left_semi")
        # One shard to a partition, so that no partition gets a text from each of its buckets.
        routes = within.select("name", F.pmod("leader", F.lit(self._tasks(size))).alias("shard")).distinct()
        buckets = _texts(self._sent(routes, size), "name")
        matches = buckets.mapInArrow(partial(run.link_matches, self.settings), run.LINKS)
        return groups.join(large, "leader", "left_anti").unionByName(self._components(*self._cached(matches)))

    def _sent(self, routes: DataFrame, size: int) -> DataFrame:
        """Each document in the partitions of its shards, in order. The routes come from so many links.

        Left to itself Spark might broadcast the texts, through the driver. Routes hold no text and no pairs.
        """
        is_few = size <= self.limits.broadcast and self._setting("autoBroadcastJoinThreshold") != "-1"
        routed = self.documents.join(routes.hint("broadcast" if is_few else "merge"), "name")
        return routed.repartition(self._tasks(size), "shard").sortWithinPartitions("key")

    def _tasks(self, rows: int) -> int:
        return max(1, min(math.ceil(rows / self.limits.least), int(self._setting("shuffle.partitions"))))

    def _setting(self, name: str) -> str:
        return str(self.documents.sparkSession.conf.get(f"spark.sql.{name}"))

    def _persisted(self, df: DataFrame) -> DataFrame:
        self.cache.callback(df.persist().unpersist)
        return df

    def _cached(self, df: DataFrame) -> tuple[DataFrame, int]:
        return df, self._persisted(df).count()


def keyed_texts(df: DataFrame, keys: Column, text: str, *others: Column) -> DataFrame:
    """The columns `key` and `text`, and any others."""
    documents = df.select(keys.alias("key"), column(df, text, "text").alias("text"), *others)
    if not isinstance(text_type := documents.schema["text"].dataType, StringType):
        raise InputError(f"the texts must be strings, not {text_type.simpleString()}")
    return documents


def refuse_invalid(documents: DataFrame) -> NoReturn:
    raise InputError(
        f"the text of the row with the key {first_key(documents, valid_text().isNull())} is null or "
        "not UTF-8; keep_invalid passes such rows through, unless all are"
    )


def valid_text() -> Column:
    """A Spark string can hold any bytes, and the kernels rely on UTF-8. What is not becomes null."""
    return F.try_validate_utf8("text")


def _texts(documents: DataFrame, *beside: str) -> DataFrame:
    return documents.select(*beside, valid_text().alias("text"))


def _link(name: str, leader: str) -> Column:
    return F.struct(F.col(name).alias("name"), F.col(leader).alias("leader"))
