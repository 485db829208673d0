"""Seeded inputs. They are kept between runs, so delete their folder after changing a generator."""

import gzip
import shutil
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec

Arguments = ParamSpec("Arguments")

_folders: dict[str, Path] = {}


def use(kept: Path, temporary: Path) -> None:
    """Sets the folders of `made` and of `scratch`."""
    _folders.update(kept=kept, temporary=temporary)


def scratch(name: str) -> Path:
    """A path for what a contestant writes."""
    return _folders["temporary"] / name


def made(suffix: str) -> Callable[[Callable[Concatenate[Path, Arguments], None]], Callable[Arguments, Path]]:
    """Turns a function that writes a file into one that returns the file, and writes it only once."""

    def decorate(write: Callable[Concatenate[Path, Arguments], None]) -> Callable[Arguments, Path]:
        @wraps(write)
        def path_of(*arguments: Arguments.args, **named: Arguments.kwargs) -> Path:
            parts = [
                part.stem if isinstance(part, Path) else str(part) for part in (*arguments, *named.values())
            ]
            path = _folders["kept"] / ("-".join([write.__name__, *parts]) + suffix)
            if not path.exists():
                write(scratch(path.name), *arguments, **named)
                scratch(path.name).rename(path)
            return path

        return path_of

    return decorate


def unpacked(path: Path) -> Path:
    """A public file without its gzip layer, which some peers cannot read."""
    if path.suffix != ".gz":
        return path
    with gzip.open(path) as packed, scratch(path.stem).open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return scratch(path.stem)
