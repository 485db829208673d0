"""From arrays, frames, sparse matrices, Arrow data and paths to the forms that the native module takes."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import (
    MatrixLayout,
    column,
    existing,
    is_arrow,
    is_pandas,
    is_path,
    is_sparse,
    known_options,
    listed,
)
from ._errors import InputError
from ._keys import Keys

#: An array or nested lists, a SciPy sparse matrix, a pandas, Polars or Arrow table, a Hugging Face data set, a column
#: of vectors, or a path.
Matrix: TypeAlias = Any

_CHOICES = ("columns", "exclude", "missing", "transpose")
#: The whole numbers of a column by which the native module tells an id.
_SAMPLE_ROWS = 20
#: By identity, since an equal type may spell out its byte order, which the native module refuses.
_FLOATS = id(np.dtype(np.float32)), id(np.dtype(np.float64))
_MAX_ENTRIES = 2**32 - 1


@dataclass
class Table:
    """A matrix with its labels."""

    numbers: Any
    layout: dict[str, Any] = field(default_factory=dict)
    #: None for files and Arrow data, whose readers find the names.
    rows: Keys | None = None
    columns: Keys | None = None
    #: The columns of a pandas frame that were set aside.
    choice: _native.Choice | None = None

    def parts(self) -> tuple[Any, ...]:
        """What the native module reads."""
        return (
            self.numbers,
            self.layout,
            self.rows and self.rows.strings(),
            self.columns and self.columns.strings(),
            self.choice,
        )


def table(data: Matrix, layout: Mapping[str, Any]) -> Table:
    """Rows of numbers. An array is not copied if it is of `uint8`, `float32` or `float64`, and in C order."""
    if is_path(data):
        return Table(existing(data), known_options(layout, MatrixLayout.__optional_keys__))
    if hasattr(data, "with_format"):
        if isinstance(data, Mapping) or not hasattr(data, "num_rows"):
            raise InputError('give one split of a data set that is not streamed, such as data["train"]')
        # Unlike its `data`, this has the rows that a filter or a shuffle has left, in their order.
        data = data.with_format("arrow")[:]
    if is_arrow(data):
        return Table(data, known_options(layout, _CHOICES))
    if is_pandas(data, "DataFrame"):
        return _of_frame(data, known_options(layout, _CHOICES))
    known_options(layout, ())
    if is_sparse(data):
        rows = compressed(data, "csr")
        _require_entries(rows.shape)
        parts = plain(rows.indptr, np.uintp), indices(rows.indices), plain(real(rows.data), np.float64)
        return Table((rows.shape[1], *parts), {}, Keys(rows.shape[0]), Keys(rows.shape[1]))
    array = real(data)
    has_labels = is_pandas(data, "Series") and array.ndim > 1
    dense = _dense(array)
    return Table(dense, {}, Keys.of_axis(data.index) if has_labels else Keys(dense[1][0]), Keys(dense[1][1]))


def bare(data: Matrix) -> tuple[Any, ...] | None:
    """The quick way for an array of floats that needs no conversion, where one dimension is one row."""
    if (
        type(data) is not np.ndarray
        or id(data.dtype) not in _FLOATS
        or not data.flags.carray
        or not data.size
    ):
        return None
    return (data, data.shape if data.ndim == 2 else (1, data.size), False) if data.ndim in (1, 2) else None


def _of_frame(frame: Any, options: dict[str, Any]) -> Table:
    """The columns are chosen as a Parquet file's are. The index labels the rows."""
    columns, exclude = (listed(options.pop(option, ()), option) for option in ("columns", "exclude"))
    for name in columns + exclude:
        column(frame, name)
    frame = frame[columns] if columns else frame
    frame = frame.drop(columns=exclude, errors="ignore") if exclude else frame
    choice = None
    if not columns and frame.size and any(dtype.kind != "f" for dtype in set(frame.dtypes)):
        choice = _native.Choice([str(name) for name in frame.columns], _kinds(frame))
        frame = frame if len(choice.places) == frame.shape[1] else frame.iloc[:, choice.places]
    values, names = _spread(frame)
    rows = frame.index
    if options.get("transpose"):
        values, rows, names = values.T, names, rows
    if (how := options.get("missing")) not in (None, "drop", "mean"):
        raise InputError(f'missing must be "drop" or "mean", not {how!r}')
    if how == "drop":
        is_complete = np.isfinite(values).all(axis=1)
        values, rows = values[is_complete], rows[is_complete]
    elif how == "mean" and not (is_finite := np.isfinite(values)).all():
        if not is_finite.any(axis=0).all():
            raise InputError(
                f"{names[is_finite.any(axis=0).argmin()]!r} has no values; exclude leaves it out"
            )
        values = np.where(is_finite, values, values.mean(axis=0, where=is_finite, dtype=np.float64))
    return Table(_dense(values), options, Keys.of_axis(rows), Keys.of_axis(names), choice)


def _kinds(frame: Any) -> list[bool | int | list[int]]:
    """For each column its first whole numbers, or the length of its vectors, or else whether it holds numbers."""
    kinds: list[Any] = [dtype.kind in "bf" for dtype in frame.dtypes]
    whole = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind in "iu"]
    sample = frame.iloc[:_SAMPLE_ROWS, whole].fillna(0).to_numpy(dtype=np.int64)
    for place, numbers in zip(whole, sample.T.tolist(), strict=True):
        kinds[place] = numbers
    for place in (place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "O"):
        cells = frame.iloc[:, place].dropna().iloc[:_SAMPLE_ROWS].tolist()
        kinds[place] = _vector_length(cells) or (
            bool(cells) and all(isinstance(cell, Number) for cell in cells)
        )
    return kinds


def _vector_length(cells: list[Any]) -> int:
    """0 unless these are lists of numbers. Whole numbers in lists of many lengths are tokens or tags."""
    if not cells or not all(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return 0
    first = np.asarray(cells[0])
    is_even = len(set(map(len, cells))) == 1
    return first.size if first.dtype.kind == "f" or (first.dtype.kind in "biu" and is_even) else 0


def _spread(frame: Any) -> tuple[NDArray[Any], Any]:
    """The numbers of a frame and the labels of their columns, with a column for each entry of a vector."""
    if all(dtype.kind != "O" for dtype in set(frame.dtypes)):
        return frame_values(frame), frame.columns
    parts, names = [], []
    for name, cells in frame.items():
        is_given = cells.notna().to_numpy()
        try:
            given = real(cells[is_given].tolist()).reshape(is_given.sum(), -1)
        except ValueError as error:
            raise InputError(f"the column {name!r}: {error}") from None
        if is_given.all():
            parts.append(given)
        else:
            parts.append(np.full((len(cells), given.shape[1]), np.nan, np.result_type(given, np.float32)))
            parts[-1][is_given] = given
        names += [name] if given.shape[1] == 1 else [f"{name}[{entry}]" for entry in range(given.shape[1])]
    return (parts[0] if len(parts) == 1 else np.hstack(parts)), sys.modules["pandas"].Index(names)


def frame_values(frame: Any) -> NDArray[Any]:
    """The numbers of a pandas frame, with NaN for what is missing."""
    types = set(frame.dtypes)
    if any(dtype.kind not in "biuf" for dtype in types):
        others = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
        raise InputError(f"the columns {others[:8]} hold no numbers; leave them out, or make one the index")
    if all(isinstance(dtype, np.dtype) for dtype in types):
        return np.asarray(frame.to_numpy(dtype=np.result_type(np.bool_, *types)))
    return np.asarray(frame.to_numpy(dtype=np.float64, na_value=np.nan))


def real(data: Any) -> NDArray[Any]:
    """An array of real numbers, of any type and layout."""
    if hasattr(data, "mask") and isinstance(data, np.ndarray) and np.ma.is_masked(data):
        raise InputError("the array has masked entries; fill or drop them first")
    try:
        array = np.asarray(list(data) if isinstance(data, Iterator | ValuesView) else data)
        if array.dtype == object and array.ndim:
            # A column of vectors, or numbers with None among them.
            array = np.array(array.tolist())
            array = array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"expected numbers, in rows of one length: {error}") from None
    if array.ndim == 0:
        raise TypeError(f"expected an array of numbers, and found {type(data).__name__}")
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected real numbers, and found {array.dtype}")
    return array


def plain(array: Any, dtype: Any) -> NDArray[Any]:
    """The array in this type, aligned, in C order and in the machine's byte order. It is copied only if need be."""
    ordered: NDArray[Any] = np.asarray(array, dtype=dtype, order="C")
    # The view makes a type that spells out its byte order into the plain one.
    return np.asarray((ordered if ordered.flags.aligned else ordered.copy()).view(dtype))


def indices(array: NDArray[Any]) -> NDArray[Any]:
    return plain(array.view(np.uint32) if array.dtype == np.int32 else array, np.uint32)


def compressed(matrix: Any, form: str, *, is_tidy: bool = True) -> Any:
    """A SciPy matrix as `csr` or `csc`; if tidy, sorted and with repeats added up. The caller's is unchanged."""
    if len(matrix.shape) != 2:
        raise InputError(f"a sparse matrix must have two dimensions, not {len(matrix.shape)}")
    if max(*matrix.shape, matrix.nnz) > _MAX_ENTRIES:
        raise InputError(f"a sparse matrix may have {_MAX_ENTRIES} rows, columns and entries at most")
    result = matrix.asformat(form)
    if is_tidy and not result.has_canonical_format:
        result = result.copy() if result is matrix else result
        result.sum_duplicates()
    return result


def _dense(array: NDArray[Any]) -> tuple[NDArray[Any], tuple[int, int], bool]:
    """Types are widened and dimensions joined as for an npy file, so that both give the same answer."""
    _require_entries(array.shape)
    array = array.reshape(len(array), -1)
    if array.dtype.kind in "bu" and array.itemsize == 1:
        dtype: Any = np.uint8
        array = array.view(dtype)
    else:
        dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    is_transposed = array.flags.f_contiguous and not array.flags.c_contiguous
    return plain(array.T if is_transposed else array, dtype), (len(array), array.shape[1]), is_transposed


def _require_entries(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InputError(f"a matrix of shape {shape} holds no numbers")
