"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from dagkit.errors import InputError
from dagkit.findings import did_you_mean, ticked
from dagkit.keywords import flag
from dagkit.tables.cells import from_values
from dagkit.tables.profile import Want
from dagkit.tables.source import HEADER_ROWS, Columns, Source, Wanted, header_row, headings, is_split_header

# The reader takes 32 bytes for every cell up to a sheet's last used row and column, empty or not.
# A sheet with more cells than this is refused if its size in bytes shows it to be nearly all empty.
_MOST_EMPTY_CELLS = 8_000_000
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')
_SKIPPED_CELLS = re.compile(rb'columns-repeated="(\d+)"[^>]*/><table:table-cell[^>]*office:v')
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def from_workbook(content: bytes, title: str, expected: Sequence[str], choice: object) -> Source:
    """The sheet that was chosen, or else the one visible sheet with the most of the graph's names."""
    book = CalamineWorkbook.from_filelike(_checked(content, title))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    best: list[Any] = []
    most = 0
    for name in names if choice is None else [_chosen([sheet.name for sheet in sheets], choice, title)]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        found = max((len(headings(row) & headings(expected)) for row in _top(sheet)), default=-1)
        if found >= most:
            best, most = [*best, sheet] if found == most else [sheet], found
    if not best:
        raise InputError.of("empty-table", f"{title} is empty")
    if len(best) > 1 and (most or not expected):
        message = f"sheets {ticked(sheet.name for sheet in best)} of {title} all have the graph's columns"
        raise InputError.of("ambiguous-sheet", message, f"choose with {flag('sheet', metavar='NAME')}")
    title = f"sheet `{best[0].name}` of {title}" if len(sheets) > 1 else title
    return _from_sheet(book, best[0], title, expected)


def _top(sheet: Any) -> list[list[Any]]:
    return list(islice(sheet.iter_rows(), HEADER_ROWS))


def _from_sheet(book: Any, sheet: Any, title: str, expected: Sequence[str]) -> Source:
    top = _top(sheet)
    at = header_row(top, expected)
    header = tuple(str(cell).removesuffix(".0" if isinstance(cell, float) else "") for cell in top[at])

    @cache
    def merges() -> list[Any]:
        """This reads the sheet again, so it is asked only about a column with empty cells."""
        with suppress(MergedCellsNotSupported):
            return list(book.get_sheet_by_name(sheet.name, load_merged_cells=True).merged_cell_ranges)
        return []

    def unmerged(values: list[Any], place: int, want: Want) -> list[Any]:
        """A label that is merged over several rows belongs to each. An amount may be their sum."""
        may_be_merged = "" in values or "" in header[place + 1 : place + 2]
        for (first, left), (last, right) in merges() if may_be_merged else ():
            if left != place + sheet.start[1]:
                continue
            if first <= at <= last and right > left and place + 1 < len(header) and want != "category":
                message = f"the header `{header[place]}` of {title} is merged over {right - left + 1} columns"
                raise InputError.of("bad-row", message, "unmerge it, and give each column its own name")
            if at < first < min(last, at + len(values)):
                value = values[first - at - 1]
                if isinstance(value, int | float) and want not in ("category", "time"):
                    message = f"`{header[place]}` has a number merged over rows {first + 1} to {last + 1}"
                    advice = "unmerge the cells and fill each row; if it is a label, write `[type=category]`"
                    raise InputError.of("bad-cell", message, advice)
                values[first - at : last - at] = [value] * len(values[first - at : last - at])
        return values

    def read(wanted: Wanted, limit: int | None) -> Columns:
        columns: dict[int, list[Any]] = {place: [] for place in wanted}
        for row in islice(sheet.iter_rows(preserve_errors=True), at + 1, limit and at + 1 + limit):
            for place, values in columns.items():
                values.append(row[place])
        filled = {place: unmerged(columns[place], place, want) for place, want in wanted.items()}
        return {place: from_values(filled[place], want) for place, want in wanted.items()}

    split = is_split_header(top, at, expected)
    return Source(
        title, header, read, lambda row: f"row {row + at + 2}", typed_by_hand=True, split_header=split
    )


def _chosen(names: list[str], choice: object, title: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names}
    known = by_number if isinstance(choice, int) else by_number | by_name
    if found := known.get(str(choice).strip().casefold()):
        return found
    advice = did_you_mean(str(choice), names) or f"its sheets are {ticked(names)}, numbered from 1"
    raise InputError.of("bad-option", f"{title} has no sheet `{choice}`", advice)


def _checked(content: bytes, title: str) -> io.BytesIO:
    """The workbook as a stream, unless a stray cell makes a sheet too large to load."""
    if zipfile.is_zipfile(stream := io.BytesIO(content)):
        for rows, columns, size in _extents(zipfile.ZipFile(stream)):
            if rows * columns > max(_MOST_EMPTY_CELLS, size / 4):
                message = (
                    f"a sheet of {title} is nearly all empty, but has stray cells "
                    f"as far as row {rows:,} and column {columns:,}"
                )
                advice = "delete the cells outside the table (Ctrl+End leads to them), or save it as CSV"
                raise InputError.of("too-large", message, advice)
    return io.BytesIO(content)


def _extents(archive: zipfile.ZipFile) -> Iterator[tuple[int, int, int]]:
    """For each sheet, its last used row and column, and its size in bytes."""
    for member in archive.infolist():
        if member.filename == "content.xml":
            yield from _open_document_extents(archive.read(member))
        elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
            # A sheet's own statement of its extent counts formatted cells too, so it can only clear a sheet.
            with archive.open(member) as xml:
                rows, columns = _furthest(_DIMENSION.findall(xml.read(2_000)))
            if not member.file_size / 1_000 < rows * columns < member.file_size / 4:
                yield *_furthest(_FILLED_CELL.findall(archive.read(member))), member.file_size


def _furthest(addresses: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    """The last row and column among addresses such as `(b"CL", b"1048576")`."""
    letters = max({column for column, _ in addresses}, key=lambda name: (len(name), name), default=b"")
    column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(addresses[-1][1]) if addresses else 0, column


def _open_document_extents(xml: bytes) -> Iterator[tuple[int, int, int]]:
    """OpenDocument has no addresses. It says how often an empty row or cell is repeated."""
    for sheet in xml.split(b"<table:table ")[1:]:
        used = sheet[: sheet.rfind(b"office:value-type") + 1]
        rows = used.count(b"<table:table-row") + sum(map(int, re.findall(rb'rows-repeated="(\d+)"', used)))
        # `used` stops one byte into the last filled cell's `office:value-type`.
        skipped = _SKIPPED_CELLS.findall(used + b"ffice:v")
        yield rows, max(map(int, skipped), default=0) + 1, len(sheet)
