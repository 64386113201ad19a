"""Between Arrow arrays and NumPy or Python values, through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than reading most tables. So does
any Arrow function that is handed a Python or NumPy value. Files are read with these instead.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from dagkit.tables.kernels import call, cast
from dagkit_estimators.core.rows import Array

Column = Any  # an Arrow array, whole or in chunks


def from_numpy(values: Array, gaps: Array | None = None) -> Column:
    """Numbers, which are not copied, or truth values."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    present = None if gaps is None else _bits(~gaps)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [present, data])


def to_numpy(column: Column, gap: float = 0) -> Array:
    """Numbers, read-only."""
    column = whole(column)
    if column.null_count:
        column = call("coalesce", column, cast(from_numpy(np.array([gap])), column.type)[0])
    return np.from_dlpack(column)


def mask(answers: Column) -> Array:
    """Truth values, in which a gap is false."""
    return np.asarray(to_numpy(cast(answers, pa.int8())) != 0)


def strings(texts: Iterable[str]) -> Column:
    pieces = list(map(str.encode, texts))
    offsets = np.array([0, *map(len, pieces)], np.int64).cumsum()
    return pa.LargeStringArray.from_buffers(
        len(pieces), pa.py_buffer(offsets), pa.py_buffer(b"".join(pieces))
    )


def picked(column: Column, which: Array) -> Column:
    """The rows at these positions, or where this mask is true."""
    return call("filter" if which.dtype == bool else "take", column, from_numpy(which))


def emptied(column: Column, gaps: Array) -> Column:
    """The column with no value where the mask is true."""
    return call("take", column, from_numpy(np.arange(len(column)), gaps))


def whole(column: Column) -> Column:
    """The column in one piece."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if not column.num_chunks:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _bits(values: Array) -> Any:
    return pa.py_buffer(np.packbits(values, bitorder="little"))
