"""Writing tables, whole or not at all, so that a spreadsheet shows their text and never runs it."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagkit.errors import InputError
from dagkit.files import StrPath, replacing
from dagkit.findings import ticked

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}
_PACKED = (".gz", ".bz2", ".xz")
ENDINGS = (".csv", ".tsv", ".csv.gz", ".parquet", ".jsonl", ".xlsx", ".dta")
_SHEET_ROWS = 1_048_575
# A sign starts a formula too, unless all that follows is a number.
_FORMULA = re.compile(r"\s*(?:[=@＝＠＋－]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?%?\Z))|[\t\r]")


def write_table(frame: "pd.DataFrame", path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Write the frame, without its index, in the format of the ending. `-` is CSV on standard output."""
    if path == "-":
        _inert(frame).to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    name = Path(Path(path).name.lower())
    packed = name.suffix in _PACKED
    ending = Path(name.stem).suffix if packed else name.suffix
    if ending not in _SEPARATORS and (packed or ending not in ENDINGS):
        message = f"cannot tell from its name how to write `{path}`"
        raise InputError.of("bad-file", message, f"end the name in {ticked(ENDINGS, last='or')}")
    with replacing(path, inputs) as scratch:
        if ending in _SEPARATORS:
            # With both line ends as the terminator, the writer quotes a cell that holds either.
            ends = "\r\n" if _holds(frame, "\r") else "\n"
            _inert(frame).to_csv(scratch, sep=_SEPARATORS[ending], index=False, lineterminator=ends)
        elif ending == ".parquet":
            frame.to_parquet(scratch, index=False)
        elif ending == ".jsonl":
            frame.to_json(scratch, orient="records", lines=True, date_format="iso", double_precision=15)
        elif ending == ".dta":
            _write_stata(frame, scratch, path)
        else:
            _write_workbook(frame, scratch)


def _text_columns(frame: "pd.DataFrame") -> list[int]:
    return [at for at, dtype in enumerate(frame.dtypes) if dtype.kind in "OUS"]


def _holds(frame: "pd.DataFrame", char: str) -> bool:
    texts = [frame.columns, *(frame.iloc[:, at].astype(str).unique() for at in _text_columns(frame))]
    return any(char in str(text) for column in texts for text in column)


def _inert(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The frame with an apostrophe before any text that a spreadsheet would take for a formula."""

    def guard(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    safe = frame.rename(columns=guard)
    for at in _text_columns(frame):
        safe.isetitem(at, frame.iloc[:, at].astype(object).map(guard))
    return safe


def _write_stata(frame: "pd.DataFrame", scratch: Path, path: StrPath) -> None:
    try:
        frame.to_stata(scratch, write_index=False, version=118)
    except (ValueError, NotImplementedError) as error:
        raise InputError.of(
            "bad-file", f"cannot write `{path}` for Stata: {error}", "write `.csv`"
        ) from error


def _write_workbook(frame: "pd.DataFrame", scratch: Path) -> None:
    if len(frame) > _SHEET_ROWS:
        message = f"a sheet holds {_SHEET_ROWS:,} rows, and the table has {len(frame):,}"
        raise InputError.of("too-large", message, "write `.csv` or `.parquet`")
    as_text = {"strings_to_formulas": False, "strings_to_urls": False}
    frame.to_excel(scratch, index=False, engine="xlsxwriter", engine_kwargs={"options": as_text})
