"""What the executors run for `select`. Each function takes the batches of one partition."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from .. import _native
from .._tables import Table
from ._frames import call

#: The JVM holds a whole batch in memory, and a row can be wide.
ROWS_PER_BATCH = 4096

Batches = Iterable[pa.RecordBatch]


@dataclass(frozen=True)
class Run:
    """What every task is told."""

    question: dict[str, Any]
    options: dict[str, Any]
    rows: int
    columns: int

    def pick(self, level: int, batches: Batches) -> Iterator[pa.RecordBatch]:
        """From the rows of whole nodes of a level, in order, to their digests."""
        steps = _native.SelectSteps(self.question, self.options)
        for node, pieces in groupby(_pieces(batches), itemgetter(0)):
            table = pa.Table.from_batches(piece for _, piece in pieces)
            matrix = self._matrix(table["vector"])
            if level == 0:
                places, picks, weights, proof = steps.leaf(call(), self.rows, int(node), matrix)
            else:
                proofs = table["proof"].drop_null().to_pylist()
                children = table["is_pick"].to_pylist(), table["weight"].to_pylist(), proofs
                places, picks, weights, proof = steps.merge(call(), self.rows, level, matrix, children)
            order = np.arange(len(places), dtype=np.int64)
            digest = {name: table[name].take(places) for name in ("key", "vector")}
            digest |= {"child": np.full_like(order, node), "place": order, "is_pick": order < picks}
            digest |= {"weight": weights, "proof": [proof] + [None] * (len(places) - 1)}
            yield from pa.table(digest).to_batches(ROWS_PER_BATCH)

    def value(self, root: pa.Table, batches: Batches) -> Iterator[pa.RecordBatch]:
        """From any rows to what they add to the value and the bound of the root's picks."""
        evaluator = self.evaluator(root)
        for batch in batches:
            if batch.num_rows:
                evaluator.offer(call(), self._matrix(pa.chunked_array([batch["vector"]])))
        yield pa.record_batch({"tally": [evaluator.tally()]})

    def join(self, root: pa.Table, batches: Batches) -> Iterator[pa.RecordBatch]:
        """From tallies to their sum."""
        evaluator = self.evaluator(root)
        for batch in batches:
            for tally in batch["tally"].to_pylist():
                evaluator.join(tally)
        yield pa.record_batch({"tally": [evaluator.tally()]})

    def evaluator(self, root: pa.Table) -> _native.Evaluator:
        """One that has seen no rows."""
        steps = _native.SelectSteps(self.question, self.options)
        return steps.evaluator(call(), self.rows, self._matrix(root["vector"]), root["proof"][0].as_py())

    def _matrix(self, vectors: pa.ChunkedArray) -> Table:
        numbers = vectors
        if pa.types.is_struct(vectors.type):
            indices, values = vectors.combine_chunks().flatten()
            starts = np.asarray(values.offsets, np.uintp)
            indices, values = np.asarray(indices.flatten(), np.uint32), np.asarray(values.flatten())
            numbers = self.columns, starts - starts[0], indices, values
        return Table(numbers)


def _pieces(batches: Batches) -> Iterator[tuple[int, pa.RecordBatch]]:
    """The batches, cut where the node changes."""
    for batch in batches:
        nodes = np.asarray(batch["node"])
        for start, end in pairwise([*np.flatnonzero(np.diff(nodes, prepend=-1)), len(nodes)]):
            yield nodes[start], batch.slice(start, end - start)
