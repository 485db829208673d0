"""What several calls take: paths, and the options for reading files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, TypeGuard

import numpy as np

from ._errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


class MatrixLayout(TypedDict, total=False):
    """How a file of a matrix is read. From `columns` on, these apply to frames and Arrow data too."""

    format: str
    encoding: str
    header: bool
    decimal: str
    sheet: str
    columns: Sequence[Any]
    exclude: Sequence[Any]
    missing: Literal["drop", "mean"]
    transpose: bool


class DocumentLayout(TypedDict, total=False):
    """How files of documents are read. The two fields also name the columns of a frame or the keys of records."""

    format: str
    encoding: str
    text_field: str | Sequence[str]
    id_field: str


class Layout(MatrixLayout, total=False):
    """For the calls that take either a matrix or documents."""

    text_field: str | Sequence[str]
    id_field: str


def is_path(data: object) -> TypeGuard[FilePath]:
    return isinstance(data, str | os.PathLike)


def existing(path: FilePath) -> Path:
    """The path of an input. One that is not there raises Python's own `FileNotFoundError`."""
    os.stat(path)
    return Path(path)


def known_options(layout: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The options that are set, which must all be among `known`."""
    given = keywords(layout)
    for name in given.keys() - known:
        if name in Layout.__optional_keys__:
            raise InputError(f"{name} does not apply to this kind of input")
        raise TypeError(f"unexpected keyword argument {name!r}")
    return given


def listed(values: Iterable[Any], name: str) -> list[Any]:
    """A list of the values, unless they are one string, which would fall into characters."""
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be a list, such as [{values!r}], and not one string")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def keywords(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A call's `locals()` for the native module, whose structs of options each take the ones that they declare.

    What is None is left out, and so gets its default there.
    """
    return {name: value for name, value in arguments.items() if value is not None}


def is_pandas(data: object, kind: str) -> bool:
    """Whether `data` is a pandas `kind`. If pandas was never imported it cannot be, so it is not imported here."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, getattr(pandas, kind))


def is_keyed(data: object) -> bool:
    """Whether `data` has values by key."""
    return isinstance(data, Mapping) or is_pandas(data, "Series")


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocsr")


def is_arrow(data: object) -> bool:
    """Whether `data` is best taken as Arrow's. pandas offers that too, but needs pyarrow for it and may copy."""
    if isinstance(data, np.ndarray) or is_pandas(data, "Series") or is_pandas(data, "DataFrame"):
        return False
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def column_names(data: Any) -> list[Any] | None:
    """The columns of a pandas, Polars or Arrow table, or None for anything else."""
    names = getattr(data, "column_names", None)
    names = getattr(data, "columns", None) if names is None else names
    return None if names is None else list(names)


def column(data: Any, name: Any) -> Any:
    names = column_names(data) or []
    if name not in names:
        raise InputError(f"there is no column {name!r} among {names[:12]}")
    return data[name]


def values_of(series: Any) -> list[Any]:
    """The entries of a list, an array or a column of any library, as Python's own objects."""
    for method in ("to_pylist", "to_list"):
        if hasattr(series, method):
            return list(getattr(series, method)())
    return listed(series, "a column")
