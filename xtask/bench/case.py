"""What an area says about its benchmarks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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

    def matches(self, other: "Quality") -> bool:
        """Whether it is as good as `other`, but for the rounding of single precision."""
        return self.score >= other.score - 1e-6 * abs(other.score)


@dataclass(frozen=True)
class Case:
    """One task on one input."""

    input: str
    command: Sequence[object] | None
    judge: Callable[[Answer], Quality] | None = None
    peers: Mapping[str, Contestant] = field(default_factory=dict)
    # The arguments of crates/jobs/examples/bench.
    crate: Sequence[object] | None = None
    python: Contestant | None = None
    # The peer is a heuristic, so nearopt is timed until it has as good an answer.
    race: bool = False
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


def public_task(name: str, case: Callable[[Path], Case], path: Path) -> Task:
    """A job on a file of the user's, which has one size."""
    return Task(name, lambda _: case(path), ["public"])
