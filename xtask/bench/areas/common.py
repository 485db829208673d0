"""What several areas share."""

import json
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import scipy.io
import scipy.sparse as sp

from ..case import Answer, Quality, WrongAnswerError
from ..inputs import texts
from ..measure import Clock


def named(files: Sequence[Path], *patterns: str) -> Iterator[Path]:
    """The files that fit a pattern, with or without `.gz`."""
    return (path for path in files if any(path.match(p) or path.match(f"{p}.gz") for p in patterns))


def matrix(path: Path) -> Any:
    """An npy or MatrixMarket file."""
    return (
        np.load(path)
        if path.suffix == ".npy"
        else sp.csr_array(scipy.io.mmread(path, spmatrix=False), dtype=float)
    )


def shape(path: Path) -> str:
    """The size of such a file's matrix."""
    rows, columns = np.load(path, mmap_mode="r").shape if path.suffix == ".npy" else scipy.io.mminfo(path)[:2]
    return f"{rows:,} × {columns:,}"


def megabytes(*paths: Path) -> str:
    """The size of files together."""
    total = sum(path.stat().st_size for path in paths) / 1e6
    return f"{total:,.{0 if total >= 10 else 1}f} MB"


def flags(options: Mapping[str, object]) -> list[object]:
    """Python's keywords as the command line spells them."""
    words: list[object] = []
    for name, value in options.items():
        words.append("-k" if name == "k" else f"--{name.replace('_', '-')}")
        words += [] if value is True else [value]
    return words


def crate_call(task: str, options: Mapping[str, object], *files: Path) -> list[object]:
    """The same for the program that calls the crates."""
    return [task, json.dumps(options, default=str), *files]


def write_json(clock: Clock, arrays: object) -> None:
    """Charges a peer for spelling out a long answer, as a command must."""
    with clock.reading():
        orjson.dumps(arrays, option=orjson.OPT_SERIALIZE_NUMPY)


def require(condition: object, fault: str) -> None:
    """Refuses an answer that is not feasible."""
    if not condition:
        raise WrongAnswerError(fault)


def valued(value: float, sense: int, answer: Answer, slack: float = 1e-6) -> Quality:
    """An objective that is maximised if `sense` is 1, with the gap if the answer has a bound."""
    text = f"{value:,.0f}" if value == round(value) or abs(value) >= 1e5 else f"{value:,.5g}"
    if (bound := answer.get("bound")) is not None:
        gap = sense * (bound - value) / (max(abs(bound), abs(value)) or 1)
        require(gap > -1e-6, f"the value {value} beats the bound {bound}")
        text += ", optimal" if gap <= 1e-6 else f", gap {gap:.1%}"
    return Quality(float(sense * value), text, slack)


def pickled_index(build: Callable[[list[str]], object], path: Path, saved: Path, clock: Clock) -> Answer:
    """A peer's index of documents, where it has no format of its own. The empty one does its imports."""
    build([])
    with clock.reading():
        documents = texts.read_texts(path)
    with clock.solving():
        index = build(documents)
    with clock.reading():
        saved.write_bytes(pickle.dumps(index))
    return {}


def optimiser(name: str, read: Callable[[], Any], clock: Clock, **options: object) -> Answer:
    """Calls an optimiser of the Python package on what `read` gives."""
    import nearopt

    with clock.reading():
        data = read()
    with clock.solving():
        result = getattr(nearopt, name)(data, **options)
        return {"selected": result.selected, "bound": result.bound}
