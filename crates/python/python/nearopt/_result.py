"""What every call returns."""

from __future__ import annotations

import json
import os
import reprlib
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

from . import _native
from ._errors import Interrupted, Notice

_PACKAGE = os.path.dirname(__file__) + os.sep
_BRIEF = reprlib.Repr()
_BRIEF.maxlist, _BRIEF.maxlevel, _BRIEF.maxstring, _BRIEF.maxother = 8, 2, 60, 100
brief = _BRIEF.repr


class Record(dict[str, Any]):
    """A part of a report: a dict whose entries are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Result:
    """A report. Its fields are attributes, which name things by the caller's own keys.

    `to_dict`, `to_json` and `summary` give the report as the command line does, with strings for names.
    """

    #: The attributes that `repr` shows.
    _shown: ClassVar[tuple[str, ...]] = ()

    schema: int
    command: str
    seconds: Record

    def __init__(self, report: _native.Report) -> None:
        self._report = report
        self.notices: list[str] = report.notices

    def _field(self, name: str, default: Any = None) -> Any:
        text = self._report.field(name)
        return default if text is None else json.loads(text, object_hook=Record)

    # Hidden from type checkers, which would otherwise accept any misspelt attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or name not in self._report.names():
                raise AttributeError(f"this {type(self).__name__} has no field {name!r}")
            return self.__dict__.setdefault(name, self._field(name))

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._report.names()})

    def __repr__(self) -> str:
        shown = (f"{name}={brief(getattr(self, name))}" for name in self._shown if hasattr(self, name))
        return f"{type(self).__name__}({', '.join(shown)})"

    def summary(self) -> str:
        """What the command line prints for a person."""
        return self._report.summary()

    def to_json(self) -> str:
        """What the command line prints with --json."""
        return self._report.json().decode()

    def to_dict(self) -> dict[str, Any]:
        """`to_json`, parsed."""
        fields: dict[str, Any] = json.loads(self._report.json())
        return fields

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `to_json` to a file, atomically, for `nearopt verify`."""
        _native.write_file(path, self._report.json() + b"\n")

    def _announced(self) -> Self:
        if self.notices:
            announce(self.notices)
        return self


class Answer(Result):
    """The report of an optimiser."""

    _shown: ClassVar[tuple[str, ...]] = ("selected", "value", "bound", "gap", "status")

    sense: Literal["min", "max"]
    value: float
    bound: float
    certified_bound: float
    gap: float
    status: Literal["optimal", "feasible"]
    stopped: Literal["proved", "finished", "time-limit", "interrupted"]
    certificate: Any
    method: str


_Found = TypeVar("_Found")
_Wrapped = TypeVar("_Wrapped", bound=Result)


def solved(solve: Callable[[], _Found], wrap: Callable[[_Found], _Wrapped]) -> _Wrapped:
    """The result of what an optimiser finds. After Ctrl-C, the exception gets it."""
    try:
        found = solve()
    except Interrupted as stop:
        if stop.result is not None and not isinstance(stop.result, Result):
            stop.result = wrap(stop.result)
        raise
    return wrap(found)._announced()


def announce(notices: list[str]) -> None:
    """Warns of each notice, at the first line outside this package."""
    for notice in notices:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
            frame, level = frame.f_back, level + 1
        warnings.warn(notice, Notice, stacklevel=level)
