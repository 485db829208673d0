"""What an area says about its benchmarks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .inputs import unpacked

# The fields of a nearopt report that hold the answer. Peers answer in the same form, so one judge serves all.
Answer = dict[str, Any]
# A peer or a Python call. It takes a `Clock`, and nearopt's side of a race takes `time_limit` too.
Contestant = Callable[..., Answer]

SCALES = {"small": 0.1, "large": 1.0, "tenfold": 10.0}


class WrongAnswerError(Exception):
    """An answer is not feasible, so its time means nothing."""


@dataclass(frozen=True)
class Quality:
    """An answer's worth, recomputed from the input. A higher score is better."""

    score: float
    text: str
    # The share by which a score may be lower and still count as equal; by default, single precision's rounding.
    slack: float = 1e-6

    def matches(self, other: "Quality") -> bool:
        """Whether it is as good as `other`."""
        return self.score >= other.score - self.slack * abs(other.score)


@dataclass(frozen=True)
class Case:
    """One task on one input."""

    input: str
    command: Sequence[object] | None
    judge: Callable[[Answer], Quality] | None = None
    peers: Mapping[str, Contestant] = field(default_factory=dict)
    # The arguments of crates/jobs/examples/bench: a task, its options and its files.
    crate: Sequence[object] | None = None
    python: Contestant | None = None
    # The peer is a heuristic, so nearopt is timed until it has as good an answer.
    race: bool = False
    # nearopt tries its costlier proofs only under a time limit, and stops when one succeeds.
    time_limit: float | None = None
    # A file that the command reads, and the command that writes it or prints it.
    needs: tuple[Path, Sequence[object]] | None = None
    # Reads the answer of a command that writes it to a file.
    written: Callable[[], Answer] | None = None


@dataclass(frozen=True)
class Task:
    """A job whose input can be made at any scale, where 1 is the usual size."""

    name: str
    case: Callable[[float], Case]
    sizes: Sequence[str] = tuple(SCALES)
    # Its name in the README's table, if it has a row there.
    headline: str | None = None


def public_task(path: Path, case: Callable[[Path], Case]) -> Task:
    """A job on a file of the user's, which has one size."""
    return Task(path.name, lambda _: case(unpacked(path)), ["public"])
