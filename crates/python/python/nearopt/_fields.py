"""Fields of records and tables in memory, by the rules for files: any letter case, and paths such as `a[].b`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import InputError

#: A key, the place of an item, or None for every item.
Step = str | int | None

_PART = re.compile(r"([^\[]*)((?:\[(?:\d*|\*)\])*)")


def locate(name: Any, names: Iterable[Any]) -> tuple[Any, list[Step]] | None:
    """The column or key that a field starts at, and the steps from there. A whole name goes before a path."""
    names = list(names)
    for first, *steps in ([name], _steps(name)):
        folded = [known for known in names if str(known).lower() == str(first).lower()]
        if folded:
            return first if first in names else folded[0], steps
    return None


def _steps(name: Any) -> list[Step]:
    steps: list[Step] = []
    for part in str(name).removeprefix(".").split("."):
        if (parsed := _PART.fullmatch(part)) is None:
            return [name]
        places = re.findall(r"\[(.*?)\]", parsed[2])
        steps += [parsed[1], *(int(place) if place.isdigit() else None for place in places)]
    return steps


def follow(value: Any, steps: Sequence[Step]) -> Iterator[Any]:
    """The values that the steps lead to. A null or an empty list on the way gives None, and a missing key nothing."""
    if value is None or not steps:
        yield value
    elif isinstance(steps[0], str):
        if isinstance(value, Mapping) and (found := locate(steps[0], value)):
            yield from follow(value[found[0]], steps[1:])
    elif isinstance(value, list | tuple | np.ndarray):
        for item in (value if steps[0] is None else value[steps[0] : steps[0] + 1]) if len(value) else [None]:
            yield from follow(item, steps[1:])


def joined(name: Any, values: Iterable[Any], steps: Sequence[Step]) -> list[list[Any]]:
    """For each of the `values`, what the steps lead to. Fails if they never lead anywhere."""
    parts = [list(follow(value, steps)) for value in values]
    if not all(parts) and not any(part is not None for some in parts for part in some):
        raise InputError(f"there is no field {name!r}")
    return parts


def text_of(parts: Iterable[Any], joint: str = "\n") -> Any:
    """The parts of one record with `joint` between them, or None if it has none."""
    present = [part for part in parts if part is not None and not (isinstance(part, float) and part != part)]
    texts = [_decoded(part) if isinstance(part, bytes) else part for part in present]
    if any(isinstance(text, Mapping | list | np.ndarray) for text in texts):
        raise InputError("a text is nested; give text_field a path such as meta.body or messages[].content")
    # What is no string is refused later, with its place.
    other = [text for text in texts if not isinstance(text, str)]
    return other[0] if other else joint.join(texts) if texts else None


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise InputError(f"a text is bytes that are not UTF-8: {error}") from None
