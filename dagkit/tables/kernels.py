"""Arrow's compute functions, called by name.

Importing `pyarrow.compute` writes a wrapper and a manual page for each of some 300 functions, which takes
longer than reading most tables. An array's methods, such as `cast` and `take`, import it too. So the names
that it exports are taken from the module in which they are defined.
"""

from typing import Any

import pyarrow as pa
from pyarrow import _compute

_OPTIONS = {
    "ascii_ltrim": _compute.TrimOptions,
    "ascii_rtrim": _compute.TrimOptions,
    "ends_with": _compute.MatchSubstringOptions,
    "extract_regex": _compute.ExtractRegexOptions,
    "index_in": _compute.SetLookupOptions,
    "is_in": _compute.SetLookupOptions,
    "match_substring": _compute.MatchSubstringOptions,
    "match_substring_regex": _compute.MatchSubstringOptions,
    "replace_substring": _compute.ReplaceSubstringOptions,
    "replace_substring_regex": _compute.ReplaceSubstringOptions,
    "starts_with": _compute.MatchSubstringOptions,
    "struct_field": _compute.StructFieldOptions,
    "utf8_ltrim": _compute.TrimOptions,
    "utf8_normalize": _compute.Utf8NormalizeOptions,
    "utf8_slice_codeunits": _compute.SliceOptions,
}


def call(name: str, column: Any, *more: Any) -> Any:
    """As `pyarrow.compute.NAME(column, *more)`. A function with options must be listed above."""
    if options := _OPTIONS.get(name):
        return _compute.call_function(name, [column], options(*more))
    return _compute.call_function(name, [column, *more])


def cast(column: Any, kind: pa.DataType, *, safe: bool = True) -> Any:
    if column.type == kind:
        return column
    options = _compute.CastOptions.safe(kind) if safe else _compute.CastOptions.unsafe(kind)
    return _compute.call_function("cast", [column], options)
