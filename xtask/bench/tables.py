"""The results as Markdown."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .contest import INTERFACES, Row
from .measure import Timing

NOTHING = "–"
STEEPEST_SHOWN = 4
COLUMNS = ("Task", "Input", "Peer", "Command", "Crate", "Python", "Small", "Growth", "MB", "Quality / peer's")

# One task's rows, by size.
Sizes = Mapping[str, Row]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"


def _time(timing: Timing, part: str) -> str:
    seconds = getattr(timing, part)
    text = f"{_number(seconds)} s" if seconds >= 1 else f"{_number(1000 * seconds)} ms"
    return ">" * timing.capped + text


def _ratio(row: Row, interface: str) -> str | None:
    ratio = row.ratio(interface)
    if not ratio or (row.timings[interface].capped and row.timings["peer"].capped):
        return None
    return f"{'<' * row.timings[interface].capped}{'>' * row.timings['peer'].capped}{_number(ratio)}×"


def _cell(row: Row, interface: str) -> str:
    """The command's time and ratio. A call has only its ratio, unless there is none."""
    ours, ratio = row.timings.get(interface), _ratio(row, interface)
    if not ours:
        return "failed" if any(failure.startswith(interface) for failure in row.failures) else NOTHING
    if interface == "command":
        return _time(ours, "whole") + (f", {ratio}" if ratio else "")
    # The table gives the command's quality, so another interface's must show if it is worse.
    usual = row.timings.get("command", ours).quality
    is_worse = not row.race and ours.quality and usual and not ours.quality.matches(usual)
    return (ratio or _time(ours, "solve")) + (f" ({ours.quality.text})" if ours.quality and is_worse else "")


def _exponent(sizes: Sizes) -> float | None:
    usual, tenfold = (
        sizes[size].timings.get("default") if size in sizes else None for size in ("large", "tenfold")
    )
    return math.log10(tenfold.whole / usual.whole) if usual and tenfold else None


def _growth(sizes: Sizes) -> str:
    exponent = _exponent(sizes)
    return (
        NOTHING if exponent is None else ">" * sizes["tenfold"].timings["default"].capped + f"{exponent:.1f}"
    )


def _usual(sizes: Sizes) -> Row:
    return sizes.get("large") or next(iter(sizes.values()))


def _line(sizes: Sizes) -> list[str]:
    row = _usual(sizes)
    ours = next((row.timings[name] for name in ("default", *INTERFACES) if name in row.timings), None)
    peer = row.timings.get("peer")
    small = (_ratio(sizes["small"], name) for name in reversed(INTERFACES) if "small" in sizes)
    qualities = [side.quality.text if side and side.quality else NOTHING for side in (ours, peer)]
    if row.race and "default" in row.timings:
        qualities[0] += f" in {_time(row.timings['default'], 'whole')}"
    return [
        row.task + "†" * row.race,
        row.input.replace(" × ", "×"),
        f"{row.peer}, {_time(peer, 'solve')}" if peer else NOTHING,
        *(_cell(row, name) for name in INTERFACES),
        next(filter(None, small), NOTHING),
        _growth(sizes),
        "/".join(f"{side.megabytes:,.0f}" if side and side.megabytes else NOTHING for side in (ours, peer)),
        NOTHING if qualities == [NOTHING, NOTHING] else " / ".join(qualities),
    ]


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(line)} |" for line in [header, *lines])
    return "\n".join([first, "|---" * len(header) + "|", *others])


def _ranked(row: Row) -> list[str]:
    """The interfaces that have a ratio, from the lowest."""
    return sorted((name for name in INTERFACES if _ratio(row, name)), key=lambda name: row.ratio(name) or 0)


def _range(row: Row) -> str:
    names = _ranked(row)
    return "–".join(dict.fromkeys(_ratio(row, name) or "" for name in names[:1] + names[-1:]))


def _is_lost(row: Row) -> bool:
    return any((row.ratio(name) or 1) < 0.995 for name in _ranked(row))


def _losses(rows: Iterable[Row]) -> str:
    lost = sorted(filter(_is_lost, rows), key=lambda row: row.ratio(_ranked(row)[0]) or 0)
    lines = ([f"`{row.area}`: {row.task}", _range(row)] for row in lost)
    return _table(["Task", "Ratios"], lines)


def _steepest(tasks: Iterable[Sizes]) -> str:
    grown = sorted(filter(_exponent, tasks), key=lambda sizes: -(_exponent(sizes) or 0))[:STEEPEST_SHOWN]
    named = (f"`{_usual(sizes).area}`: {_usual(sizes).task} ({_growth(sizes)})" for sizes in grown)
    return f"The steepest growth is that of {'; '.join(named)}." if grown else ""


def _headlines(rows: Sequence[Row]) -> str:
    compared = [row for row in rows if _ranked(row)]
    lines = ([row.headline, str(row.peer), _range(row)] for row in compared if row.headline)
    lost = list(filter(_is_lost, compared))
    areas = ", ".join(dict.fromkeys(f"`{row.area}`" for row in lost))
    wins = f"A peer beats at least one interface in {len(lost)} of all {len(compared)} tasks: in {areas}."
    return _table(["Job", "Strongest peer", "nearopt's speed"], lines) + f"\n\n{wins}" * bool(lost)


def sections(rows: Iterable[Row], machine: str) -> dict[str, str]:
    """A table for each area, those of losses and of headlines, and the sentence on the machine."""
    tasks: dict[tuple[str, str], dict[str, Row]] = {}
    for row in rows:
        tasks.setdefault((row.area, row.task), {})[row.size] = row
    usual = [_usual(sizes) for sizes in tasks.values()]
    return {
        **{
            area: _table(COLUMNS, (_line(sizes) for key, sizes in tasks.items() if key[0] == area))
            for area, _ in tasks
        },
        "worst": f"{_losses(usual)}\n\n{_steepest(tasks.values())}".strip(),
        "headlines": _headlines(usual),
        "machine": machine,
    }


def update(path: Path, sections: Mapping[str, str]) -> None:
    """Puts each section between its markers, where a Markdown file has them."""

    def filled(found: re.Match[str]) -> str:
        return (
            f"<!-- bench {found[1]} -->\n{sections[found[1]]}\n<!-- end -->"
            if found[1] in sections
            else found[0]
        )

    page = path.read_text(encoding="utf-8")
    path.write_text(re.sub(r"(?s)<!-- bench (\w+) -->.*?<!-- end -->", filled, page), encoding="utf-8")
