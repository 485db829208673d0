"""Runs one case: the peers, and then nearopt through each interface."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from . import measure
from .case import Case, Quality, WrongAnswerError
from .measure import FailureError, Run, Timing

INTERFACES = ("command", "crate", "python")
# Runs are repeated for this long, and three times as long at ten times the size. Longer gives less noise.
ENOUGH_SECONDS = 1.5
# A race starts at this share of the peer's time, and each further limit is longer by the step. Finer steps
# give truer ratios and take longer. It is lost at twice the peer's time, or at the patience if that is later.
RACE_START, RACE_STEP, RACE_PATIENCE = 0.005, 1.4, 0.3


@dataclass
class Row:
    """All that was measured on a case."""

    area: str
    task: str
    size: str
    headline: str | None
    input: str = "unknown"
    race: bool = False
    peer: str | None = None
    # By interface. `peer` is the peer's, and `default` is the command with no time limit.
    timings: dict[str, Timing] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, saved: dict[str, Any]) -> "Row":
        """From its form in JSON."""
        timings = {
            name: Timing(**{**timing, "quality": timing["quality"] and Quality(**timing["quality"])})
            for name, timing in saved["timings"].items()
        }
        return cls(**{**saved, "timings": timings})

    def ratio(self, interface: str) -> float | None:
        """How many times as fast as the peer. Commands count reading on both sides, and calls on neither."""
        ours, theirs = self.timings.get(interface), self.timings.get("peer")
        if not ours or not theirs:
            return None
        return theirs.whole / ours.whole if interface == "command" else theirs.solve / ours.solve


class Contest:
    """Fills a row from a case."""

    def __init__(self, case: Case, row: Row, options: Namespace) -> None:
        self.case, self.row, self.options = case, row, options
        self.enough = ENOUGH_SECONDS * (3 if row.size == "tenfold" else 1)
        # Where the next interface's race starts, so that it need not repeat every failure of the first.
        self.first_limit = 0.0

    def run(self) -> None:
        """At ten times the usual size only the command runs, since most peers would take minutes."""
        case, timings = self.case, self.row.timings
        offered = {"command": case.command, "crate": case.crate, "python": case.python}
        wanted = {name for name in self.options.interface if offered[name]}
        if wanted:
            self._attempt("setup", self._provide)
        if self.row.size != "tenfold" and not self.options.no_peers:
            self._run_peers()
        racing = case.race and "peer" in timings and not timings["peer"].capped
        if "command" in wanted and (not racing or self.row.size == "large"):
            self._record("default", self._command)
        if self.row.size == "tenfold":
            return
        if racing and "command" in wanted:
            self._record("command", partial(self._race, self._command))
        elif "default" in timings:
            timings["command"] = timings["default"]
        for name, run in (("crate", self._crate), ("python", self._python)):
            if name in wanted:
                self._record(name, partial(self._race, run) if racing else run)

    def _attempt(self, name: str, work: Callable[[], Timing | None]) -> Timing | None:
        try:
            return work()
        except (FailureError, WrongAnswerError) as error:
            self.row.failures.append(f"{name}: {error}")
            return None

    def _record(self, name: str, work: Callable[[], Timing]) -> None:
        if timing := self._attempt(name, work):
            self.row.timings[name] = timing

    def _provide(self) -> None:
        if self.case.needs and not self.case.needs[0].exists():
            path, command = self.case.needs
            _, report = measure.process([self.options.binary, *command, "--json"], 10 * self.options.cap, 0)
            if not path.exists():
                path.write_text(json.dumps(report))

    def _run_peers(self) -> None:
        """Keeps the fastest of the peers that have the best quality."""

        def run(name: str) -> Timing:
            return self._judged(measure.call(self.case.peers[name], self.options.cap, self.enough))

        done = {
            name: timing for name in self.case.peers if (timing := self._attempt(name, partial(run, name)))
        }
        qualities = [timing.quality for timing in done.values() if timing.quality]

        def rank(name: str) -> tuple[bool, float]:
            quality = done[name].quality
            return not all(quality and quality.matches(other) for other in qualities), done[name].solve

        if done:
            self.row.peer = min(done, key=rank)
            self.row.timings["peer"] = done[self.row.peer]

    def _race(self, run: Callable[[float], Timing]) -> Timing:
        """The first run, under growing time limits, that is as good as the peer's."""
        peer = self.row.timings["peer"]
        limit = self.first_limit or RACE_START * peer.solve
        while True:
            timing = run(limit)
            is_equal = timing.quality and peer.quality and timing.quality.matches(peer.quality)
            # The first answer is finished past any limit, so a limit under its time would only repeat it.
            later = RACE_STEP * max(limit, timing.solve)
            if is_equal or later > max(2 * peer.solve, RACE_PATIENCE):
                self.first_limit = self.first_limit or limit / RACE_STEP
                return timing if is_equal else replace(timing, capped=True)
            limit = later

    def _judged(self, run: Run) -> Timing:
        timing, answer = run
        return replace(timing, quality=self.case.judge(answer)) if answer and self.case.judge else timing

    def _process(self, command: Sequence[object], limit: float | None) -> Run:
        limit = limit or self.case.time_limit
        command = [*command, "--threads", self.options.threads, *(["--time-limit", limit] if limit else [])]
        return measure.process(command, self.options.cap, 0 if limit else self.enough)

    def _command(self, limit: float | None = None) -> Timing:
        command = [self.options.binary, *(self.case.command or []), "--json"]
        timing, report = self._process(command, limit)
        return self._judged((timing, self.case.written() if report and self.case.written else report))

    def _crate(self, limit: float | None = None) -> Timing:
        return self._judged(self._process([self.options.runner, *(self.case.crate or [])], limit))

    def _python(self, limit: float | None = None) -> Timing:
        assert self.case.python
        limit = limit or self.case.time_limit
        contestant = partial(self.case.python, time_limit=limit) if limit else self.case.python
        return self._judged(measure.call(contestant, self.options.cap, 0 if limit else self.enough))
