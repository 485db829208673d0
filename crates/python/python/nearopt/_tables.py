"""From arrays, frames, sparse matrices, Arrow data and paths to the forms that the native module takes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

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

#: An array or nested lists, a SciPy sparse matrix, a pandas, Polars or Arrow table, a column of vectors, or a path.
Matrix: TypeAlias = Any

_CHOICES = ("columns", "exclude")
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

    def parts(self) -> tuple[Any, ...]:
        """What the native module reads."""
        return (
            self.numbers,
            self.layout,
            self.rows and self.rows.strings(),
            self.columns and self.columns.strings(),
        )


def table(data: Matrix, layout: Mapping[str, Any]) -> Table:
    """Rows of numbers. An array is not copied if it is of `uint8`, `float32` or `float64`, and in C order."""
    if is_path(data):
        return Table(existing(data), known_options(layout, MatrixLayout.__optional_keys__))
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


def _of_frame(frame: Any, choices: dict[str, Any]) -> Table:
    for option, names in choices.items():
        names = listed(names, option)
        for name in names:
            column(frame, name)
        if names:
            frame = frame[names] if option == "columns" else frame.drop(columns=names)
    return Table(_dense(frame_values(frame)), {}, Keys.of_axis(frame.index), Keys.of_axis(frame.columns))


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
