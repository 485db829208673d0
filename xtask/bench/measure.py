"""Time and peak memory, each from a process of its own."""

import gc
import json
import multiprocessing
import resource
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path

from .case import Answer, Contestant, Quality
from .inputs import scratch

# A time is the best of at most this many runs.
MAX_RUNS = 5
# A contestant that takes this many times the cap is taken to hang. Building a graph on a million vectors takes minutes.
PATIENCE = 30
# The unit of `ru_maxrss`, in megabytes.
RSS_UNIT = 1e-6 if sys.platform == "darwin" else 1024e-6

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([f"{__package__}.areas"])


class FailureError(Exception):
    """A contestant gave no answer."""


@dataclass(frozen=True)
class Timing:
    """One contestant on one case. If it is `capped`, the true times are longer."""

    whole: float
    solve: float
    megabytes: float | None = None
    capped: bool = False
    quality: Quality | None = None


Run = tuple[Timing, Answer | None]


class Clock:
    """A contestant marks its reading and its solving. Imports and tuning stay outside both."""

    def __init__(self, cap: float) -> None:
        self.cap = cap
        self.read = self.solve = 0.0
        self.first_peak: int | None = None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Counts the time as reading or writing files."""
        start = self._start()
        yield
        self.read += time.perf_counter() - start

    @contextmanager
    def solving(self) -> Iterator[None]:
        """Counts the time as solving. The alarm ends the process at the cap, even inside foreign code."""
        signal.setitimer(signal.ITIMER_REAL, self.cap)
        start = self._start()
        yield
        self.solve += time.perf_counter() - start
        signal.alarm(0)

    def _start(self) -> float:
        self.first_peak = self.first_peak or _peak()
        return time.perf_counter()


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _best(once: Callable[[], Run], enough: float) -> Run:
    """The least times of the runs that start within `enough` seconds, with the first's memory and answer."""
    start = time.perf_counter()
    best, answer = once()
    for _ in range(MAX_RUNS - 1):
        if time.perf_counter() - start > enough:
            break
        later, _ = once()
        best = replace(best, whole=min(best.whole, later.whole), solve=min(best.solve, later.solve))
    return best, answer


def process(command: Sequence[object], cap: float, enough: float) -> Run:
    """Runs a program that prints a report."""
    output = scratch("report.json")
    launch = [sys.executable, "-IS", Path(__file__).with_name("launch.py"), cap, output, *command]

    def once() -> Run:
        done = subprocess.run(list(map(str, launch)), capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise FailureError(done.stderr.strip())
        seconds, peak, code = map(float, done.stdout.split())
        if code == -signal.SIGALRM:
            return Timing(cap, cap, capped=True), None
        if code != 0:
            raise FailureError(f"exit code {code:g}: {done.stderr.strip()}")
        report = json.loads(output.read_bytes())
        return Timing(seconds, report["seconds"]["solve"], peak * RSS_UNIT), report

    return _best(once, enough)


def call(contestant: Contestant, cap: float, enough: float) -> Run:
    """Calls a function in a new process. Its memory is counted from where the imports left it."""
    receiver, sender = _processes.Pipe(duplex=False)
    child = _processes.Process(target=_serve, args=(contestant, cap, enough, sender))
    child.start()
    sender.close()
    if not receiver.poll(PATIENCE * cap):
        child.kill()
    try:
        result: Run | FailureError | None = receiver.recv()
    except EOFError:
        result = None
    child.join()
    if child.exitcode == -signal.SIGALRM:
        return Timing(cap, cap, capped=True), None
    if result is None or isinstance(result, FailureError):
        raise result or FailureError(f"exit code {child.exitcode}")
    return result


def _serve(contestant: Contestant, cap: float, enough: float, sender: Connection) -> None:
    def once() -> Run:
        clock = Clock(cap)
        answer = contestant(clock)
        grown = _peak() - (clock.first_peak or 0)
        return Timing(clock.read + clock.solve, clock.solve, grown * RSS_UNIT), answer

    # Collections would slow the peers that make many Python objects.
    gc.disable()
    warnings.simplefilter("ignore")
    try:
        sender.send(_best(once, enough))
    except Exception as error:
        sender.send(FailureError(repr(error)))
