"""From the many ways to hold texts to the forms that the native module takes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from ._arguments import (
    DocumentLayout,
    column,
    column_names,
    existing,
    is_arrow,
    is_pandas,
    known_options,
    values_of,
)
from ._errors import InputError
from ._keys import Keys, in_order

#: Strings in any iterable, dict or column; a table or records with a text field; or `Path`s of files and folders.
Texts: TypeAlias = Any


@dataclass
class Documents:
    """Texts in memory with their keys, or else files."""

    #: A tuple of strings, or an Arrow column.
    texts: Any = None
    keys: Keys | None = None
    #: The ids that the native module gets, where a command needs any.
    names: list[str] | None = None
    paths: list[Path] = field(default_factory=list)
    layout: Mapping[str, Any] = field(default_factory=dict)
    skip_invalid: bool = False


def documents(data: Texts, layout: Mapping[str, Any]) -> Documents:
    """Texts are never copied here."""
    options = known_options(layout, DocumentLayout.__optional_keys__)
    if isinstance(data, str | bytes):
        raise TypeError("one string could be a text or a path: give a list of texts, or a pathlib.Path")
    if column_names(data) is not None:
        return _of_table(data, options.get("text_field", "text"), options.get("id_field"))
    if isinstance(data, Mapping):
        return Documents(tuple(data.values()), Keys.of(list(data)))
    if is_pandas(data, "Series"):
        return Documents(_texts_of(data), Keys.of_axis(data.index))
    if is_arrow(data):
        return Documents(data, Keys(len(data)))
    items = (data,) if isinstance(data, os.PathLike) else tuple(in_order(data))
    if items and all(isinstance(item, os.PathLike) for item in items):
        return Documents(paths=[existing(path) for path in items], layout=options)
    if items and isinstance(items[0], Mapping):
        return _of_records(items, options.get("text_field", "text"), options.get("id_field"))
    return Documents(items, Keys(len(items)))


def _of_table(data: Any, text_field: str, id_field: str | None) -> Documents:
    texts = column(data, text_field)
    if column_names(texts) is not None:
        raise InputError(f"several columns are called {text_field!r}")
    if id_field is not None or "id" in (column_names(data) or ()):
        keys = Keys.of(values_of(column(data, id_field or "id")))
    else:
        keys = Keys.of_axis(data.index) if is_pandas(data, "DataFrame") else Keys(len(texts))
    return Documents(_texts_of(texts), keys)


def _of_records(records: tuple[Any, ...], text_field: str, id_field: str | None) -> Documents:
    if not any(text_field in record for record in records):
        raise InputError(f"the records have no field {text_field!r}; name one with text_field")
    texts, name = tuple(record.get(text_field) for record in records), id_field or "id"
    if id_field is None and name not in records[0]:
        return Documents(texts, Keys(len(texts)))
    for place, record in enumerate(records):
        if name not in record:
            raise InputError(f"record {place} has no field {name!r}")
    return Documents(texts, Keys.of([record[name] for record in records]))


def _texts_of(series: Any) -> Any:
    if not is_pandas(series, "Series"):
        return series if is_arrow(series) else tuple(series)
    if getattr(series.dtype, "storage", None) == "pyarrow":
        return series.array.__arrow_array__()
    return tuple(series.to_numpy(dtype=object, na_value=None).tolist())
