"""What the executors run for `dedup`. Each function takes the batches of one partition."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import _native
from ._frames import call

#: A task deals out its postings when they take this many bytes. More make fewer and longer rows to shuffle.
HELD_POSTINGS = 32 << 20
#: The JVM holds a whole batch in memory.
ROWS_PER_BATCH = 1 << 16

LINKS = "name long, leader long"
#: Counts of texts reach the driver in rows of their own, in which the other columns are null. Unlike an
#: accumulator, they count once however often a task is run.
_COUNTS = "invalid long, empty long"
COUNTED_BLOCKS = f"shard int, postings binary, {_COUNTS}"
COUNTED_LINKS = f"{LINKS}, {_COUNTS}"

Batches = Iterable[pa.RecordBatch]


def post(settings: dict[str, Any], shards: int, documents: Batches) -> Iterator[pa.RecordBatch]:
    """From names and texts to counted blocks of postings."""
    steps, held, counts = _native.DedupSteps(settings), bytearray(), Counter[str]()
    for batch in documents:
        postings, empty = steps.postings(call(), _unsigned(batch["name"]), batch["text"])
        counts.update(invalid=batch["text"].null_count, empty=empty)
        held += postings
        if len(held) >= HELD_POSTINGS:
            yield from _counted(_blocks(held, shards), counts)
            held, counts = bytearray(), Counter()
    yield from _counted(_blocks(held, shards), counts)


def link_buckets(blocks: Batches) -> Iterator[pa.RecordBatch]:
    """From all counted blocks of some shards to counted links."""
    postings, counts = bytearray(), Counter[str]()
    for batch in blocks:
        postings += b"".join(batch["postings"].drop_null().to_pylist())
        counts.update({name: sum(batch[name].drop_null().to_pylist()) for name in ("invalid", "empty")})
    yield from _counted(_links(_native.DedupSteps.links(call(), np.frombuffer(postings, np.uint64))), counts)


def link_components(links: Batches) -> Iterator[pa.RecordBatch]:
    """From all links to one link for each name."""
    components = _native.Components()
    for batch in links:
        components.extend(np.column_stack([_unsigned(batch["name"]), _unsigned(batch["leader"])]))
    yield from _links(components.links(call())).to_batches(ROWS_PER_BATCH)


def link_matches(settings: dict[str, Any], documents: Batches) -> Iterator[pa.RecordBatch]:
    """From the documents of whole buckets to links that leave out those which merely collide."""
    share, (names,) = _read(settings, documents, "name")
    if names:
        yield from _links(share.links(call(), _unsigned(pa.chunked_array(names)))).to_batches(ROWS_PER_BATCH)


def decide(settings: dict[str, Any], documents: Batches) -> Iterator[pa.RecordBatch]:
    """From the documents of whole groups, in the order of their keys, to removals."""
    share, (chunks, *ranked) = _read(settings, documents, "key", *["rank"] * bool(settings.get("keep_by")))
    if chunks:
        # A null becomes NaN, which comes last.
        ranks = np.array(pa.chunked_array(ranked[0]), np.float64) if ranked else None
        keys, (numbers, similarities) = pa.chunked_array(chunks), share.removals(call(), ranks)
        removed, kept = (keys.take(side) for side in _sides(numbers))
        table = pa.table({"removed": removed, "kept": kept, "similarity": np.frombuffer(similarities)})
        yield from table.to_batches(ROWS_PER_BATCH)


def _read(
    settings: dict[str, Any], documents: Batches, *beside: str
) -> tuple[_native.Share, list[list[pa.Array]]]:
    """The texts in a share, and the chunks of each other column."""
    spill_folder = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
    share = _native.DedupSteps(settings | {"temp_dir": spill_folder}).share()
    columns: list[list[pa.Array]] = [[] for _ in beside]
    for batch in documents:
        share.extend(call(), batch["text"])
        # A copy, since the column shares one buffer with the texts of its batch.
        for chunks, name in zip(columns, beside, strict=True):
            chunks.append(pa.concat_arrays([batch[name]]))
    return share, columns


def _blocks(postings: bytearray, shards: int) -> pa.Table:
    dealt = _native.DedupSteps.deal(np.frombuffer(postings, np.uint64), shards)
    used = [shard for shard, block in enumerate(dealt) if block]
    blocks = pa.array((dealt[shard] for shard in used), pa.binary())
    return pa.table({"shard": pa.array(used, pa.int32()), "postings": blocks})


def _links(pairs: bytearray) -> pa.Table:
    names, leaders = _sides(pairs)
    return pa.table({"name": names, "leader": leaders})


def _counted(rows: pa.Table, counts: Counter[str]) -> list[pa.RecordBatch]:
    last = pa.table({"invalid": [counts["invalid"]], "empty": [counts["empty"]]})
    return list(pa.concat_tables([rows, last], promote_options="default").to_batches(ROWS_PER_BATCH))


def _sides(pairs: bytearray) -> NDArray[np.int64]:
    return np.frombuffer(pairs, np.int64).reshape(-1, 2).T


def _unsigned(names: pa.Array | pa.ChunkedArray) -> NDArray[np.uint64]:
    return np.asarray(names).view(np.uint64)
