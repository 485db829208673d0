"""The exceptions and the warning. The native module raises them by name."""

from __future__ import annotations

from typing import Any


class Error(Exception):
    """The base of nearopt's exceptions."""


class InputError(Error, ValueError):
    """The data or the options make no problem that can be solved."""


class FileError(Error, OSError):
    """A file could not be read or written, or what it holds cannot be used."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(f"{file}: {cause}" if line is None else f"{file}, line {line}: {cause}")
        self.file, self.line, self.cause = file, line, cause

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file, self.line, self.cause)


class InfeasibleError(Error):
    """The problem is well formed and has no answer."""


class VerificationError(Error):
    """A report makes a claim that is false, or that its certificate does not show."""


class UnprovedError(VerificationError):
    """Nothing is refuted, but the bound rests on a search that was not written down. See `verdict`."""

    def __init__(self, message: str, verdict: Any = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class InternalError(Error, RuntimeError):
    """A fault in nearopt itself."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a call. `result` is an optimiser's best answer so far, with a valid bound, or None."""

    def __init__(self, result: Any = None) -> None:
        super().__init__()
        self.result = result


class Notice(UserWarning):
    """Something was set aside or assumed, which the result lists under `notices` too, or a run will be long."""


# Tracebacks then show the names that users import.
for _kind in (Error, *Error.__subclasses__(), UnprovedError, Interrupted, Notice):
    _kind.__module__ = "nearopt"
