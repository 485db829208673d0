"""What the executors run for `decontaminate`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from .. import _native
from .._documents import Documents


def scan(
    call: _native.Call,
    sets: list[tuple[str, Documents]],
    settings: dict[str, Any],
    rows: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """From the keys and texts of one partition to the key and `test` of each removal.

    A last row with no key has the items that `leaked`, and the number of `invalid` texts.
    """
    tests, invalid, schema = _native.TestSets(call, sets, settings, {}), 0, None
    ids = tests.ids
    for batch in rows:
        key = ("key", batch["key"].type)
        schema = pa.schema(
            [key, ("test", pa.string()), ("leaked", pa.list_(pa.int64())), ("invalid", pa.int64())]
        )
        found, invalid = tests.removals(call, batch["text"]), invalid + batch["text"].null_count
        keys = batch["key"].take(pa.array([place for place, _, _ in found], pa.int64()))
        nulls = [None] * len(found)
        yield pa.record_batch([keys, [ids[item] for _, _, item in found], nulls, nulls], schema=schema)
    if schema is not None:
        yield pa.RecordBatch.from_pylist([{"leaked": tests.leaked(), "invalid": invalid}], schema)
