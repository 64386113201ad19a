"""Files whose cells have types: workbooks, Parquet, Stata and JSON."""

import io
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO

from dagkit.errors import InputError
from dagkit.findings import did_you_mean, ticked
from dagkit.tables.cells import Column, from_series, from_values, is_text
from dagkit.tables.profile import Want
from dagkit.tables.readings import short
from dagkit.tables.source import HEADER_ROWS, SAVED_INDEX, Source, header_row, named

# A key that is in none of this many first records is not a column.
_FIRST_RECORDS = 10_000


def counted(row: int) -> str:
    return f"row {row + 1}"


@contextmanager
def _calamine() -> Iterator[None]:
    """Report a damaged workbook as other readers report their files."""
    from python_calamine import CalamineError

    try:
        yield
    except CalamineError as error:
        raise ValueError(error) from error


@_calamine()
def from_workbook(stream: BinaryIO, title: str, expected: Sequence[str], choice: object) -> Source:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(stream)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if choice is None:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [_chosen([sheet.name for sheet in sheets], choice, title)]
    best: dict[str, tuple[Any, list[list[Any]]]] = {}
    most = 0
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top = sheet.to_python(skip_empty_area=False, nrows=HEADER_ROWS) if sheet.height else []
        found = max((named(row, expected) for row in top), default=-1)
        if found > most:
            best, most = {}, found
        if found == most:
            best[name] = sheet, top
    if not best:
        raise InputError.of("empty-table", f"{title} is empty")
    if len(best) > 1 and (most or not expected):
        message = f"sheets {ticked(best)} of {title} all have the graph's columns"
        raise InputError.of("ambiguous-sheet", message, "choose with `--sheet NAME`")
    name, (sheet, top) = next(iter(best.items()))
    at = header_row(top, expected)

    @_calamine()
    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)[at + 1 :]
        return {place: from_values([row[place] for row in rows]) for place in wanted}

    header = tuple(str(cell).removesuffix(".0" if isinstance(cell, float) else "") for cell in top[at])
    title = f"sheet `{name}` of {title}" if len(sheets) > 1 else title
    return Source(title, header, read, lambda row: f"row {row + at + 2}", True)


def _chosen(names: list[str], choice: object, title: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names}
    known = by_number if isinstance(choice, int) else by_number | by_name
    if found := known.get(str(choice).strip().casefold()):
        return found
    advice = did_you_mean(str(choice), names) or f"its sheets are {ticked(names)}, numbered from 1"
    raise InputError.of("bad-option", f"{title} has no sheet `{choice}`", advice)


def from_parquet(file: Any, title: str) -> Source:
    import pyarrow.parquet

    reader = pyarrow.parquet.ParquetFile(file)
    schema = reader.schema_arrow
    names = tuple(schema.names)
    margin = (0, 1, *(at for at, name in enumerate(names) if name == SAVED_INDEX))

    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        # Labels are stored as codes, and best kept so. A margin that was not asked for is usually all keys.
        texts = [at for at in wanted if is_text(schema.field(at))]
        coded = [names[at] for at in texts if at not in margin or wanted[at] != "category"]
        chosen = pyarrow.parquet.ParquetFile(file, metadata=reader.metadata, read_dictionary=coded)
        table = chosen.read(list(dict.fromkeys(names[at] for at in wanted)))
        table.validate(full=True)
        return {at: table.column(table.column_names.index(names[at])) for at in wanted}

    return Source(title, names, read, counted, margin=margin)


def from_stata(content: bytes, title: str) -> Source:
    """Value labels are used where every value has one, unless the values are just 0 and 1."""
    import pandas as pd

    with (
        warnings.catch_warnings(action="ignore"),
        pd.read_stata(io.BytesIO(content), iterator=True) as reader,
    ):
        names = tuple(reader.variable_labels())

    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        chosen = [names[at] for at in wanted]
        with warnings.catch_warnings(action="ignore"):
            plain = pd.read_stata(io.BytesIO(content), columns=chosen, convert_categoricals=False)
            worded = pd.read_stata(io.BytesIO(content), columns=chosen)
        for name, want in zip(chosen, wanted.values(), strict=True):
            labelled = (
                worded[name].dtype == "category" and worded[name].cat.categories.inferred_type == "string"
            )
            if labelled and (
                want == "category" or (want == "auto" and not plain[name].dropna().isin([0, 1]).all())
            ):
                plain[name] = worded[name]
        return {at: from_series(plain[names[at]]) for at in wanted}

    return Source(title, names, read, counted)


def from_json(content: bytes, title: str) -> Source:
    """An object on each line, or one list of objects."""
    names = tuple(
        dict.fromkeys(key for row in islice(_records(content, title), _FIRST_RECORDS) for key in row)
    )

    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        columns: dict[str, list[Any]] = {names[at]: [] for at in wanted}
        for record in _records(content, title):
            for name, values in columns.items():
                values.append(record.get(name))
        return {at: from_values(columns[names[at]]) for at in wanted}

    return Source(title, names, read, lambda row: f"record {row + 1}", True)


def _records(content: bytes, title: str) -> Iterator[dict[str, Any]]:
    listed = content[:1000].lstrip().startswith(b"[")
    lines = [content.decode()] if listed else io.TextIOWrapper(io.BytesIO(content), "utf-8")
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            if listed:
                number, line = error.lineno, line.split("\n")[error.lineno - 1]
            message = f"line {number} of {title} is not JSON: `{short(line.strip())}`"
            raise InputError.of("bad-row", message, "write one whole object on each line") from error
        for record in value if listed else [value]:
            if not isinstance(record, dict):
                message = f"line {number} of {title} holds `{short(json.dumps(record))}`, not an object"
                raise InputError.of("bad-row", message, 'write each row like {"email": 1, "spend": 20}')
            yield record
