"""From the many ways to hold texts to the forms that the native module takes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ._arguments import DocumentLayout, column_names, existing, is_arrow, is_pandas, known_options, values_of
from ._errors import InputError
from ._fields import Step, follow, joined, locate, text_of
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
    #: The table or the records that the texts are a field of.
    fields: Fields | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"fields": None}


def documents(data: Texts, layout: Mapping[str, Any], joint: str = "\n") -> Documents:
    """Texts are copied here only to join nested fields, or several with `joint` between them."""
    options = known_options(layout, DocumentLayout.__optional_keys__)
    if isinstance(data, str | bytes):
        raise TypeError("one string could be a text or a path: give a list of texts, or a pathlib.Path")
    data = whole_table(data)
    if column_names(data) is not None:
        return Fields(data).documents(options, joint)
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
        return Fields(items).documents(options, joint)
    if items and all(isinstance(item, str) and _is_file(item) for item in items):
        raise InputError(
            f"every string is the path of a file, such as {items[0]!r}; give each as a pathlib.Path"
        )
    return Documents(items, Keys(len(items)))


def whole_table(data: Any) -> Any:
    """Arrow's readers and data sets, and those of Hugging Face, as a table. Anything else is as it is."""
    if hasattr(data, "with_format"):
        if isinstance(data, Mapping):
            raise InputError(f"choose one of the data set's splits {list(data)}")
        # One that streams has no length, and gives records.
        return data.with_format("arrow")[:] if hasattr(data, "__len__") else tuple(data)
    for method in ("read_all", "to_table"):
        if hasattr(data, method) and hasattr(data, "schema"):
            return getattr(data, method)()
    return data


def _is_file(text: str) -> bool:
    # Dots and slashes alone are more likely text.
    return bool(text.strip("./")) and os.path.exists(text)


@dataclass
class Fields:
    """A table, or a tuple of records."""

    data: Any

    def documents(self, options: Mapping[str, Any], joint: str) -> Documents:
        names = options.get("text_field", "text")
        names = list(names) if isinstance(names, list | tuple) else [names]
        found = [self._column(name, "text_field") for name in names]
        if len(found) == 1 and not found[0][1] and _holds_strings(texts := _texts_of(found[0][0])):
            return Documents(texts, self._keys(options.get("id_field"), len(texts)), fields=self)
        parts = (
            joined(name, _objects(values), steps) for name, (values, steps) in zip(names, found, strict=True)
        )
        texts = tuple(text_of(map(text_of, record), joint) for record in zip(*parts, strict=True))
        return Documents(texts, self._keys(options.get("id_field"), len(texts)), fields=self)

    def values(self, name: Any, keyword: str) -> list[Any]:
        """One value of each record, or None."""
        values, steps = self._column(name, keyword)
        return (
            [next(follow(value, steps), None) for value in _objects(values)] if steps else values_of(values)
        )

    def _keys(self, id_field: Any, count: int) -> Keys:
        is_records = isinstance(self.data, tuple)
        found = locate(id_field or "id", self.data[0] if is_records else column_names(self.data) or ())
        if id_field is None and found is None:
            return Keys.of_axis(self.data.index) if is_pandas(self.data, "DataFrame") else Keys(count)
        name = found[0] if found else id_field
        for place, record in enumerate(self.data if is_records else ()):
            if name not in record:
                raise InputError(f"record {place} has no field {name!r}")
        return Keys.of(self.values(id_field or "id", "id_field"))

    def _column(self, name: Any, keyword: str) -> tuple[Any, list[Step]]:
        """The values at which a field starts, and the steps from there."""
        if isinstance(self.data, tuple):
            found = next(filter(None, (locate(name, record) for record in self.data)), None)
            if found is None:
                raise InputError(f"the records have no field {name!r}; name one with {keyword}")
            return tuple(record.get(found[0]) for record in self.data), found[1]
        names = column_names(self.data) or []
        if (found := locate(name, names)) is None:
            raise InputError(f"there is no column {name!r} among {names[:12]}; name one with {keyword}")
        if names.count(found[0]) > 1:
            raise InputError(f"several columns are called {found[0]!r}")
        return self.data[found[0]], found[1]


def _objects(values: Any) -> list[Any]:
    return (
        list(_texts_of(values))
        if is_pandas(values, "Series") and values.dtype == object
        else values_of(values)
    )


def _holds_strings(texts: Any) -> bool:
    """False for bytes and nested values, by the first that is there."""
    values = (
        texts if isinstance(texts, tuple) else values_of(texts[:100]) if hasattr(texts, "__getitem__") else ()
    )
    first = next((value for value in values if value is not None), None)
    return not isinstance(first, bytes | Mapping | list | np.ndarray)


def _texts_of(series: Any) -> Any:
    if not is_pandas(series, "Series"):
        return series if is_arrow(series) else tuple(series)
    if getattr(series.dtype, "storage", None) == "pyarrow":
        return series.array.__arrow_array__()
    return tuple(series.to_numpy(dtype=object, na_value=None).tolist())
