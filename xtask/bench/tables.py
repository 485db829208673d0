"""The results as Markdown."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .contest import Row
from .measure import Timing

NOTHING = "–"
WORST_SHOWN = 5
COMPARED = ("command", "crate", "python")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"


def _time(timing: Timing | None, part: str = "whole") -> str:
    if not timing:
        return NOTHING
    seconds = getattr(timing, part)
    return "> " * timing.capped + (
        f"{_number(seconds)} s" if seconds >= 1 else f"{_number(1000 * seconds)} ms"
    )


def _memory(timing: Timing | None) -> str:
    return f"{timing.megabytes:,.0f}" if timing and timing.megabytes is not None else NOTHING


def _quality(timing: Timing | None) -> str:
    return timing.quality.text if timing and timing.quality else NOTHING


def _against_peer(row: Row, interface: str) -> str:
    ours, ratio = row.timings.get(interface), row.ratio(interface)
    cell = _time(ours, "whole" if interface == "command" else "solve")
    if not ours or ratio is None or (ours.capped and row.timings["peer"].capped):
        return cell
    cell += f", **{'< ' * ours.capped}{'> ' * row.timings['peer'].capped}{_number(ratio)}×**"
    # The table gives the command's quality, so another interface's must show if it is worse.
    usual = row.timings.get("command", ours).quality
    if not row.race and ours.quality and usual and not ours.quality.matches(usual):
        cell += f" ({ours.quality.text})"
    return cell


def _table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return (
        "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])
        if lines
        else ""
    )


def _comparison(row: Row) -> list[str]:
    peer = row.timings.get("peer")
    ours = next((row.timings[name] for name in COMPARED if name in row.timings), None)
    return [
        row.task + ", to equal quality" * (row.race and peer is not None),
        row.input,
        f"{row.peer}: {_time(peer)} ({_time(peer, 'solve')})" if peer else NOTHING,
        *(_against_peer(row, name) for name in COMPARED),
        f"{_quality(ours)} / {_quality(peer)}",
        f"{' '.join(_memory(row.timings.get(name)) for name in COMPARED)} / {_memory(peer)}",
    ]


def _grown(rows: Sequence[Row]) -> Iterator[tuple[Row, Row | None]]:
    """Each task at the usual size, and at ten times that."""
    tenfold = {
        (row.area, row.task): row for row in rows if row.size == "tenfold" and "default" in row.timings
    }
    for row in rows:
        if row.size == "large" and "default" in row.timings:
            yield row, tenfold.get((row.area, row.task))


def _exponent(usual: Row, tenfold: Row) -> float:
    return math.log10(tenfold.timings["default"].whole / usual.timings["default"].whole)


def _growth_cell(usual: Row, tenfold: Row) -> str:
    return "> " * tenfold.timings["default"].capped + f"{_exponent(usual, tenfold):.2f}"


def _growth(usual: Row, tenfold: Row | None) -> list[str]:
    default, narrow = usual.timings["default"], usual.timings.get("avx2")
    cells = [usual.task, _time(default), f"{narrow.whole / default.whole:.2f}" if narrow else NOTHING]
    if not tenfold:
        return cells + [NOTHING] * 5
    large = tenfold.timings["default"]
    return [
        *cells,
        tenfold.input,
        _time(large),
        _growth_cell(usual, tenfold),
        _quality(large),
        _memory(large),
    ]


def of_area(rows: Sequence[Row]) -> str:
    """The table against the peers, and that of AVX2 and growth."""
    comparisons = _table(
        [
            "Task",
            "Input",
            "Peer (without files)",
            "Command",
            "Crate",
            "Python",
            "Quality / peer's",
            "MB / peer's",
        ],
        [_comparison(row) for row in rows if row.size != "tenfold"],
    )
    growth = _table(
        ["Task", "Usual size", "AVX2 takes", "Ten times the size", "Time", "Growth", "Quality", "MB"],
        [_growth(*pair) for pair in _grown(rows)],
    )
    return "\n\n".join(filter(None, [comparisons, growth]))


def _lowest_ratios(rows: Sequence[Row]) -> str:
    """Each case once, by its slowest interface: all that the peer wins, and at least a few."""
    lowest = []
    for row in rows:
        if ratios := [(ratio, name) for name in COMPARED if (ratio := row.ratio(name))]:
            lowest.append((*min(ratios), row))
    lowest.sort(key=lambda entry: entry[0])
    lines = [
        [f"{row.area}: {row.task}", row.input, str(row.peer), name, _against_peer(row, name)]
        for place, (ratio, name, row) in enumerate(lowest)
        if ratio < 1 or place < WORST_SHOWN
    ]
    return _table(["Lowest ratios", "Input", "Peer", "Interface", "nearopt"], lines)


def worst(rows: Sequence[Row]) -> str:
    """The lowest ratios beyond the small size, where fixed costs decide, and the steepest growth."""
    grown = sorted(((a, b) for a, b in _grown(rows) if b), key=lambda pair: -_exponent(*pair))
    steepest = [[f"{a.area}: {a.task}", _growth_cell(a, b)] for a, b in grown[:WORST_SHOWN]]
    ratios = _lowest_ratios([row for row in rows if row.size != "small"])
    return "\n\n".join(filter(None, [ratios, _table(["Steepest growth", "Exponent"], steepest)]))


def update(path: Path, sections: dict[str, str]) -> None:
    """Puts each section between its markers in a Markdown file, or else at the end."""
    page = path.read_text(encoding="utf-8") if path.exists() else ""
    for name, tables in sections.items():
        start, end = f"<!-- bench {name} -->", "<!-- end -->"
        marked = f"{start}\n{tables}\n{end}"
        found = re.search(f"{start}.*?{end}", page, re.DOTALL)
        page = (
            page[: found.start()] + marked + page[found.end() :]
            if found
            else f"{page}\n## {name}\n\n{marked}\n"
        )
    path.write_text(page, encoding="utf-8")
