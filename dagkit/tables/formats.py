"""Which reader a table goes to. A file is known by its first bytes, whatever its name."""

import io
import os
import re
import struct
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from dagkit.decoding import in_utf8
from dagkit.errors import InputError
from dagkit.findings import did_you_mean
from dagkit.tables import compression, frames, stored
from dagkit.tables.cells import Column
from dagkit.tables.cluster import require_dask
from dagkit.tables.delimited import from_delimited
from dagkit.tables.options import ReadOptions
from dagkit.tables.profile import Want
from dagkit.tables.readings import short
from dagkit.tables.source import Partitioned, Source

_OLD_EXCEL, _PARQUET = b"\xd0\xcf\x11\xe0", b"PAR1"
_MARKUP = re.compile(rb"(?i)<(?:html|head|table|!doctype|\?xml)\b")
_FORMATS = "CSV, TSV, Excel, Parquet, Stata or JSON Lines"
# How the readers say that a file is damaged.
_DAMAGE = (OSError, EOFError, ValueError, LookupError, RecursionError, struct.error, pa.ArrowException)


def open_source(data: Any, expected: Sequence[str], options: ReadOptions) -> Source | Partitioned:
    if isinstance(data, str | os.PathLike):
        return _from_path(os.fspath(data), expected, options)
    # Subclasses count, and no library is imported only to ask.
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    if ("pandas", "DataFrame") in kinds:
        return frames.from_pandas(data)
    if kinds & {("polars", "DataFrame"), ("polars", "LazyFrame")}:
        return frames.from_polars(data)
    if ("dask", "DataFrame") in kinds:
        from dagkit.tables.partitions import from_dask

        return from_dask(data)
    if isinstance(data, pa.Table):
        return frames.from_arrow(data)
    message = f"the data cannot be of type `{type(data).__name__}`"
    raise InputError.of("bad-file", message, "give a pandas, Polars or Dask frame, or the path of a file")


def _from_path(path: str, expected: Sequence[str], options: ReadOptions) -> Source | Partitioned:
    title = "standard input" if path == "-" else f"`{path if len(path) < 300 else short(path)}`"
    path = os.path.expanduser(path)
    with _reading(title):
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError.of("empty-table", "standard input is empty", "pipe a table into the command")
            source = _from_bytes(compression.whole(sys.stdin.buffer, title), title, "", expected, options)
        elif os.path.isdir(path):
            require_dask("a folder of Parquet files")
            from dagkit.tables.partitions import from_folder

            return from_folder(path, title)
        elif not os.path.exists(path):
            folder, name = os.path.split(path)
            near = did_you_mean(name, os.listdir(folder or ".")) if os.path.isdir(folder or ".") else None
            raise InputError.of("bad-file", f"there is no file {title}", near)
        else:
            source = _from_file(Path(path), title, expected, options)

    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        with _reading(title):
            return source.read(wanted)

    return replace(source, read=read)


def _from_file(path: Path, title: str, expected: Sequence[str], options: ReadOptions) -> Source:
    if not path.is_file():  # a pipe, which can be read only once
        with path.open("rb") as stream:
            return _from_bytes(compression.whole(stream, title), title, path.name, expected, options)
    with path.open("rb") as stream:
        if stream.read(4) == _PARQUET and path.suffix.lower() != ".csv":
            return stored.from_parquet(str(path), title)
    compression.check_size(path.stat().st_size, title)
    return _from_bytes(path.read_bytes(), title, path.name, expected, options)


def _from_bytes(
    content: bytes, title: str, name: str, expected: Sequence[str], options: ReadOptions
) -> Source:
    content = compression.unpacked(content, title)
    if content.startswith((compression.ZIP, _OLD_EXCEL)):
        return stored.from_workbook(io.BytesIO(content), title, expected, options.sheet)
    if options.sheet is not None:
        raise InputError.of("bad-option", f"{title} is not a workbook, so it has no sheet `{options.sheet}`")
    if content.startswith(_PARQUET) and content.endswith(_PARQUET):
        return stored.from_parquet(pa.BufferReader(content), title)
    if content.startswith(b"<stata_dta>") or ".dta" in Path(name.lower()).suffixes:
        return stored.from_stata(content, title)
    text = in_utf8(content)
    if text is None or b"\0" in text[:16]:
        advice = f"save it as {_FORMATS}, with text in UTF-8"
        raise InputError.of("bad-file", f"{title} is not a table that dagkit can read", advice)
    content, start = text, text[:1000].lstrip()
    if not content or content.isspace():
        raise InputError.of("empty-table", f"{title} is empty")
    if _MARKUP.match(start):  # what several CRMs hand out under the name .xls
        advice = "open it in a spreadsheet, and save it as `.xlsx` or CSV"
        raise InputError.of("bad-file", f"{title} is a web page or XML, whatever its name says", advice)
    listed = start.startswith(b"[") and start[1:].lstrip().startswith(b"{")
    if listed or start.startswith(b'{"') or {".json", ".jsonl", ".ndjson"} & {*Path(name.lower()).suffixes}:
        return stored.from_json(content, title)
    return from_delimited(content, title, expected, options.decimal)


@contextmanager
def _reading(title: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, *compression.DAMAGE) as error:
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0][:200]
        advice = (
            None if getattr(error, "errno", None) else "the file may be damaged or cut short; save it again"
        )
        raise InputError.of("bad-file", f"cannot read {title}: {reason}", advice) from error
