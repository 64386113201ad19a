"""CSV and its kin, from UTF-8 bytes.

Arrow reads a table whose rows all have the header's width. Any other is gone through row by row,
to pass over what is harmless and to name the row that is not.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dagkit.errors import InputError
from dagkit.tables import cells
from dagkit.tables.cells import Column, emptied, mask, strings
from dagkit.tables.numbers import decimal_shown, shapes
from dagkit.tables.profile import Want
from dagkit.tables.readings import short
from dagkit.tables.source import HEADER_ROWS, Source, header_row

_SEPARATORS = ",;\t|"
_DIALECT_BYTES = 1_024
_FIRST_ROWS, _FIRST_COLUMNS = 300, 200
_BLOCK_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 12  # of one column in a block
_CACHED_BYTES = 1 << 17  # few enough to stay in the processor's cache
_PLAIN = {
    None: re.compile(r"-?[0-9]{1,18}"),
    "point": re.compile(r"-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"),
    "comma": re.compile(r"-?[0-9]*,?[0-9]+(?:[eE][-+]?[0-9]+)?"),
}
_NO_NUMBER = (*cells.MISSING, "NA", "N/A", "n/a", "None", ".")
_UNUSUAL_MARK = {";": "point", ",": "comma"}
_LABELS = pa.dictionary(pa.int32(), pa.string())
# A backslash, or an apostrophe that may open a quotation, as the one in O'Brien cannot.
_OTHER_QUOTING = re.compile(r"\\|(?<!\w)'")
# A line that is no row: a comment, a fence around pasted text, a rule, a count of rows, an end-of-file mark.
_ASIDE = re.compile(r"#.*|```.*|[-+=]{3,}|\(\d+ rows?( affected)?\)|\x1a")


class _Text(NamedTuple):
    content: bytes
    title: str
    separator: str
    quote: str
    escape: str | None

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline="")

    def after(self, lines: int) -> int:
        """The byte that follows so many lines."""
        return sum(len(line.encode()) for line in islice(self.lines(), lines))

    def rows(self, *, strict: bool = False) -> Iterator[tuple[list[str], int]]:
        """Each row, with the number of its last line."""
        reader = csv.reader(
            self.lines(),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )
        count = last = 0
        try:
            for row in reader:
                count, last = count + 1, reader.line_num
                yield row, last
        except csv.Error as error:
            start = self.after(last)
            line = self.content[start : start + 400].splitlines()[0].decode(errors="ignore")
            message = f"row {count + 1} of {self.title} has a quotation mark out of place: `{short(line)}`"
            if "field limit" in str(error):
                message = f"row {count + 1} of {self.title} has a cell that does not end: `{short(line)}`"
            advice = "close the quotation, and double any quotation mark inside a cell"
            raise InputError.of("bad-row", message, advice) from error


def from_delimited(content: bytes, title: str, expected: Sequence[str], decimal: str | None) -> Source:
    text = _Text(content, title, *_dialect(content, expected))
    rows = text.rows()
    top = list(islice(rows, HEADER_ROWS))
    at = header_row([row for row, _ in top], expected)
    header, body = top[at][0], text.after(top[at][1])
    below = [*top[at + 1 :], *islice(rows, at + 1 + _FIRST_ROWS - len(top))]
    width = len(header)
    first = list(zip(*[row for row, _ in below if len(row) == width], strict=True)) or [()] * width
    shaped = cache(lambda place: shapes(first[place]))
    # Dates and codes such as 1.2.3 are no numbers under either mark, so every column can be heard.
    shown = frozenset(decimal_shown(set().union(*map(shaped, range(min(width, _FIRST_COLUMNS))))))
    mark = next(iter(shown)) if len(shown) == 1 and decimal in (None, *shown) else None
    # A version `2.1` between semicolons, or a list `1,2` between commas, says nothing about other columns.
    shown -= {_UNUSUAL_MARK.get(text.separator)}

    def kind(place: int, want: Want) -> pa.DataType:
        """Whole numbers read alike under either mark. Others are parsed at once only when it is known."""
        known = mark if mark and (mark in shown or decimal or decimal_shown(shaped(place))) else None
        if want != "category" and _are_plain(shaped(place), known):
            return pa.float64() if known else pa.int64()
        return _LABELS if len(set(first[place])) < 0.98 * len(first[place]) else pa.string()

    def read(text: _Text, wanted: Mapping[int, Want]) -> dict[int, Column]:
        types = {place: kind(place, want) for place, want in wanted.items()}
        if columns := _read_even(text, body, width, types, mark):
            return columns
        columns = _read_even(text, body, width, dict.fromkeys(types, pa.string()), mark, spanning=True)
        columns = columns or _read_uneven(text, at, header, list(wanted))
        numeric = {place: kind for place, kind in types.items() if kind in (pa.int64(), pa.float64())}
        return columns | {place: _parsed(columns[place], kind, mark) for place, kind in numeric.items()}

    def read_top(wanted: Mapping[int, Want]) -> dict[int, Column]:
        end = content.find(b"\n", body + 2 * _BLOCK_BYTES) + 1
        return read(text._replace(content=content[: end or None]), wanted)

    return Source(
        title,
        tuple(header),
        partial(read, text),
        lambda row: f"row {row + at + 2}",
        True,
        shown,
        top=read_top,
    )


def _dialect(content: bytes, expected: Sequence[str]) -> tuple[str, str, str | None]:
    # Whole lines, and few: the detector takes about as long for a kilobyte as Arrow for a megabyte.
    lines = content[: 32 * _DIALECT_BYTES].replace(b"\0", b"").splitlines()[: 2 * HEADER_ROWS]
    # Titles above the header have a punctuation of their own.
    names = [name.lower() for name in expected[:20]]
    top = [line.lower().decode(errors="ignore") for line in lines[:HEADER_ROWS]]
    named = [sum(map(line.__contains__, names)) for line in top]
    most = max(named, default=0)
    headers = b"".join(line for line, count in zip(lines, named, strict=False) if count == most)
    separators = [char for char in _SEPARATORS if char.encode() in headers] or _SEPARATORS
    lines = lines[named.index(most) if named else 0 :]
    count = max(sum(size < _DIALECT_BYTES for size in accumulate(map(len, lines))), 4)
    sample = b"\n".join(lines[:count]).decode(errors="ignore")
    if len(separators) == 1 and not _OTHER_QUOTING.search(sample):
        return separators[0], '"', None  # there is nothing to choose, and the detector is slow to import
    from clevercsv import Detector

    found = Detector().detect(sample, delimiters=separators)
    separator, quote, escape = (found.delimiter, found.quotechar, found.escapechar) if found else ("", "", "")
    return separator or ",", "'" if quote == "'" else '"', "\\" if escape == "\\" else None


def _are_plain(first: set[str], mark: str | None) -> bool:
    filled = first.difference(_NO_NUMBER)
    return bool(filled) and all(map(_PLAIN[mark].fullmatch, filled))


def _parsed(column: Column, number: pa.DataType, mark: str | None) -> Column:
    """The column as numbers if every cell is a plain one; else as it is, for a closer look."""
    digits = emptied(column, cells.among(column, _NO_NUMBER))
    if mark == "comma":
        if mask(pc.match_substring(digits, ".")).any():
            return column
        digits = pc.replace_substring(digits, ",", ".")
    try:
        return pc.cast(digits, number)
    except pa.ArrowInvalid:
        return column


def _read_even(
    text: _Text,
    body: int,
    width: int,
    types: Mapping[int, pa.DataType],
    mark: str | None,
    *,
    spanning: bool = False,
) -> dict[int, Column] | None:
    """None unless every row has the header's width and every cell its column's type.

    Cells may span lines only if `spanning`, which keeps Arrow from sharing all the work between cores.
    """
    content = text.content
    quoted = content.find(text.quote.encode(), body) >= 0
    # Arrow would keep the marks of a quotation that follows a space.
    if body == len(content) or (quoted and _count(content, f"{text.separator} {text.quote}")):
        return None
    block = max(_BLOCK_BYTES, width * _CHUNK_BYTES)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[body:]),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))), block_size=block, use_threads=len(content) > block
            ),
            pyarrow.csv.ParseOptions(
                delimiter=text.separator,
                quote_char=quoted and text.quote,
                escape_char=text.escape or False,
                newlines_in_values=quoted and spanning,
                ignore_empty_lines=False,  # so that a row's position gives its number in the file
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(map(str, types)),
                column_types={str(place): kind for place, kind in types.items()},
                check_utf8=False,
                null_values=_NO_NUMBER,
                decimal_point="," if mark == "comma" else ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and table.num_rows < _line_count(content, body):
        if not spanning:
            return None
        # Cells span lines, or a quotation left open has swallowed rows: strict reading tells which.
        for _ in text.rows(strict=True):
            pass
    return dict(zip(types, table.columns, strict=True))


def _line_count(content: bytes, start: int) -> int:
    ends = _count(content, "\n", start) or _count(content, "\r", start)
    return ends + (not content.endswith((b"\n", b"\r")))


def _count(content: bytes, marks: str, start: int = 0) -> int:
    """How often these few ASCII characters stand in a row. `bytes.count` takes several times as long."""
    codes, count = np.frombuffer(content, np.uint8), 0
    stop = len(codes) - len(marks) + 1
    for at in range(start, stop, _CACHED_BYTES):
        end = min(at + _CACHED_BYTES, stop)
        same = (codes[at + step : end + step] == ord(mark) for step, mark in enumerate(marks))
        count += int(np.count_nonzero(reduce(np.logical_and, same)))
    return count


def _read_uneven(text: _Text, at: int, header: list[str], places: list[int]) -> dict[int, Column]:
    width = max((place + 1 for place, name in enumerate(header) if name.strip()), default=1)
    columns: list[list[str]] = [[] for _ in places]
    usual = None  # the length of rows, which may differ from the header's by separators at the end
    spaced = False  # whether a blank line has followed the last full row
    for number, (row, _) in enumerate(islice(text.rows(strict=True), at + 1, None), at + 2):
        if len(row) == usual:
            spaced = False
        else:
            line = text.separator.join(row)
            if not any(map(str.strip, row)) or (len(row) < width and _ASIDE.fullmatch(line.strip())):
                row, spaced = [""] * len(header), usual is not None
            elif spaced and len(row) == 1 and " " in row[0].strip():
                row = [*row, *[""] * (len(header) - 1)]  # a footnote, as a spreadsheet would save it
            elif usual is None and len(row) >= width:
                usual = len(row)
            elif (
                not width <= len(row) <= len(header)
                or (usual or 0) > len(header)
                or any(map(str.strip, row[width:]))
            ):
                raise _ragged(text, number, row, usual or width)
        if len(row) > len(header) and any(map(str.strip, row[len(header) :])):
            raise _ragged(text, number, row, len(header))
        for column, place in zip(columns, places, strict=True):
            column.append(row[place] if place < len(row) else "")
    return {place: strings(column) for place, column in zip(places, columns, strict=True)}


def _ragged(text: _Text, number: int, row: list[str], width: int) -> InputError:
    count = f"{len(row)} cell{'s' * (len(row) != 1)}"
    message = f"row {number} of {text.title} has {count}, not {width}: `{short(text.separator.join(row))}`"
    advice = "complete the row or delete it"
    if len(row) > width:
        advice = "put quotation marks around a cell that holds the separator, and give every column a name"
    return InputError.of("bad-row", message, advice)
