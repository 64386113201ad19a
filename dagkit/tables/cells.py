"""Columns as Arrow arrays of three sorts: numbers, times and text."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dagkit.errors import InputError
from dagkit_estimators.core.rows import Array
from dagkit_estimators.core.threads import in_order

Column = Any  # an Arrow array, whole or in chunks
K = TypeVar("K")
T = TypeVar("T")

# More than a usual partition has, whose worker keeps its cores busy by other means.
_FEWEST_FOR_THREADS = 600_000
_DAY = 86_400e6  # microseconds

# What programs write for "no value". Nobody calls a plan or a region by these.
MISSING = ("", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "\\N", "#N/A", "#NV", "#NULL!")
# A gap among numbers, dates or yes/no answers, and a label anywhere else. In lower case.
MAYBE_MISSING = (
    *("na", "n/a", "n.a.", "n.a", "#n/a", "nan", "none", "null", "(null)", "(blank)", "missing", "k.a."),
    *(".", "-", "--", "–", "—", "?"),
)


def plain(column: Column, name: str) -> Column:
    """The column in one piece, as numbers, timestamps or text, whatever type it was stored in.

    Text comes as a dictionary, so that each different cell is looked at once.
    """
    kind = column.type
    if is_text(column):
        return _encoded(column)
    if pa.types.is_dictionary(kind):
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        decoded = [pc.take(plain(chunk.dictionary, name), chunk.indices) for chunk in chunks]
        return plain(pa.chunked_array(decoded or [strings([])]), name)
    column = whole(column)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column
    if pa.types.is_decimal(kind):
        return pc.cast(column, pa.float64())
    if pa.types.is_duration(kind):
        microseconds = pc.cast(pc.cast(column, pa.duration("us"), safe=False), pa.int64())
        return pa.array(floats(microseconds) / _DAY)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        local = pc.local_timestamp(column) if getattr(kind, "tz", None) else column
        return pc.cast(local, pa.timestamp("us"), safe=False)
    try:
        return _encoded(pc.cast(column, pa.large_string()))
    except pa.ArrowException as error:
        message = f"column `{name}` holds values of type {kind}, not numbers, dates or labels"
        raise InputError.of("bad-cell", message, "give each row one plain value") from error


def from_values(values: list[Any]) -> Column:
    """A column of Python values, as a sheet or a JSON file holds them: numbers if all are, else text."""
    kinds = set(map(type, values))
    blanks = kinds & {str, type(None)}
    if kinds - blanks <= {int, float} and not (str in kinds and any(type(v) is str and v for v in values)):
        gaps = np.array([value is None or value == "" for value in values]) if blanks else None
        numbers = [value or 0 for value in values] if blanks else values
        # Whole numbers too long to be held exactly are identifiers.
        limit = 2**53 if float in kinds else 2**63
        if int not in kinds or all(abs(number) < limit for number in numbers if type(number) is int):
            return pa.array(np.array(numbers, float if float in kinds else np.int64), mask=gaps)
    return strings(map(_spelt, values))


def from_series(series: Any) -> Column:
    """A pandas column, without a copy where the layout allows."""
    if series.dtype.kind in "fiu" and isinstance(series.dtype, np.dtype):
        kind = float if series.dtype.kind == "f" else series.dtype.newbyteorder("=")
        return pa.array(series.to_numpy(kind))
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    if series.dtype.name == "category" and series.cat.categories.dtype.name.startswith("interval"):
        series = series.cat.rename_categories(str)
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # values of several types
        return from_values(series.astype(object).where(series.notna(), None).tolist())


def _spelt(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        text = str(value).removesuffix(".0")
        # A stored 1.234 is certain, so it must not look like text that might mean 1234.
        return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text
    if isinstance(value, date | datetime):
        return value.isoformat()
    return str(value).encode(errors="replace").decode()


def is_text(column: Column) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_time(column: Column) -> bool:
    return bool(pa.types.is_timestamp(column.type))


def as_text(column: Column) -> Column:
    """Each different value is spelt once."""
    if is_text(column):
        return column
    if pa.types.is_floating(column.type):
        values = floats(column)
        gap = np.isnan(values)
        if not (gap | ((np.abs(values) < 2**62) & (values == np.rint(values)))).all():
            return pc.cast(column, pa.large_string())
        column = pa.array(np.where(gap, 0, values).astype(np.int64), mask=gap)  # a long key, in full
    encoded = whole(pc.dictionary_encode(column))
    text = pc.cast(encoded.dictionary, pa.large_string())
    if is_time(column):
        text = pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "")
    return pa.DictionaryArray.from_arrays(encoded.indices, text)


def trimmed(text: Column) -> Column:
    """Text in one Unicode form, without the spaces or the guard around it."""
    if pc.string_is_ascii(text).false_count:
        text = pc.replace_substring_regex(text, "[\u200b\u200e\u200f\u2060\ufeff]", "")
        text = pc.replace_substring_regex(text, "[\u00a0\u2009\u202f]", " ")
        text = pc.utf8_normalize(text, "NFC")
    if pc.starts_with(text, '="').true_count:  # how an export keeps a spreadsheet from changing a cell
        text = pc.replace_substring_regex(text, '^="(.*)"$', r"\1")
    return pc.utf8_trim_whitespace(pc.ascii_rtrim(text, "\0"))


def strings(texts: Iterable[str]) -> Column:
    return pa.array(list(texts), pa.large_string())


def whole(column: Column) -> Column:
    """The column in one piece, copied only if it has several."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def emptied(column: Column, missing: Array) -> Column:
    """The column with no value where the mask is true."""
    return pc.if_else(missing, None, column)


def mask(answers: Column) -> Array:
    """Arrow's truth values as NumPy's, with false for a missing one."""
    return np.asarray(answers.fill_null(False) if answers.null_count else answers)


def floats(column: Column) -> Array:
    """Numbers with NaN for a gap. A time counts in days from 1970."""
    if is_time(column):
        return floats(pc.cast(column, pa.int64())) / _DAY
    return np.asarray(whole(column).cast(pa.float64(), safe=False))


def matches(text: Column, pattern: str) -> Array:
    """Which cells are, whole, of this pattern."""
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def among(text: Column, words: tuple[str, ...]) -> Array:
    return mask(pc.is_in(text, pc.cast(strings(words), text.type)))


def distinct(text: Column) -> tuple[Column, Array]:
    """The different cells, of which some may be unused, and which of them each row holds."""
    encoded = _encoded(text)
    return encoded.dictionary, encoded.indices.to_numpy()


def rows_where(text: Column, test: Callable[[Column], Array]) -> Array:
    different, which = distinct(text)
    passed = test(different)
    return passed.take(which) if passed.any() else np.zeros(len(which), bool)


def _encoded(text: Column) -> Column:
    """One dictionary array, in which a gap is the empty string."""
    encoded = whole(text if pa.types.is_dictionary(text.type) else pc.dictionary_encode(text))
    if not (encoded.null_count or encoded.dictionary.null_count):
        return encoded
    different = pa.concat_arrays([encoded.dictionary.cast(pa.large_string()).fill_null(""), strings([""])])
    which = encoded.indices.cast(pa.int32()).fill_null(len(different) - 1)
    return pa.DictionaryArray.from_arrays(which, different)


def per_column(work: Callable[[K], T], keys: Iterable[K], rows: int) -> dict[K, T]:
    """The work done for each column. Arrow and NumPy let long columns use a core each."""
    keys = list(keys)
    if rows < _FEWEST_FOR_THREADS:
        return {key: work(key) for key in keys}
    with in_order(work, keys) as results:
        return dict(zip(keys, results, strict=True))


def is_flat(column: Column) -> bool:
    """Whether a column, as it was stored, holds strings or numbers."""
    return is_text(column) or column.type in (pa.int64(), pa.float64())
