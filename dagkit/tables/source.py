"""What every kind of table offers: its header, and some of its columns."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from dagkit.errors import InputError
from dagkit.tables.cells import Column
from dagkit.tables.labels import folded
from dagkit.tables.profile import Want
from dagkit_estimators.core.rows import Rows

# How far down a file the header may stand.
HEADER_ROWS = 100
MOST_COLUMNS = 100_000
SAVED_INDEX = "__index_level_0__"  # the column in which pandas saves an unnamed index to Parquet


@dataclass(frozen=True)
class Source:
    """A table that fits in memory."""

    title: str  # how a message calls it
    names: tuple[str, ...]
    read: Callable[[Mapping[int, Want]], dict[int, Column]]  # columns, by their place in the header
    where: Callable[[int], str]  # a row's position from 0 -> the row as the user sees it
    typed_by_hand: bool = False  # an empty row is then spacing, not a row of gaps
    shown: frozenset[str] = frozenset()  # the decimal marks that its first rows show
    categorical: frozenset[int] = frozenset()  # the columns that the user has made categories
    # A row of totals says so in these columns, whether or not the graph names them.
    margin: tuple[int, ...] = (0, 1)
    top: Callable[[Mapping[int, Want]], dict[int, Column]] | None = None  # a quicker `read` of the first rows


@dataclass(frozen=True)
class Partitioned:
    """A table that stays in its partitions."""

    title: str
    names: tuple[str, ...]
    read: Callable[[Mapping[str, int]], Rows]  # a block of Arrow columns, and ROW, for each partition
    where: Callable[[int], str]
    settle: Callable[[Rows, int], Rows]  # cuts finished partitions of so many cells into blocks
    shown: frozenset[str] = frozenset()
    categorical: frozenset[int] = frozenset()
    margin: tuple[int, ...] = ()  # as for a Source, but only columns of text


@lru_cache(1024)
def heading(name: str) -> str:
    """What a header has to share with a name to be taken for it."""
    visible = (
        name if name.isprintable() else "".join(char for char in name if unicodedata.category(char) != "Cf")
    )
    return folded(unicodedata.normalize("NFKC", visible))


def named(row: Iterable[object], expected: Iterable[str]) -> int:
    """How many of the expected names the row holds."""
    return len({heading(str(cell)) for cell in row} & {heading(name) for name in expected})


def header_row(rows: Sequence[Sequence[object]], expected: Sequence[str]) -> int:
    """The first row with the most of the graph's names; among equals, the first that is about full."""
    wanted = {heading(name) for name in expected}
    counts = []
    for at, row in enumerate(rows[:HEADER_ROWS]):
        if len(row) > MOST_COLUMNS:
            message = f"row {at + 1} has {len(row):,} cells, and the limit is {MOST_COLUMNS:,}"
            raise InputError.of("too-large", message, "give each record a line of its own")
        filled = [text for cell in row if (text := str(cell).strip())]
        found = len(wanted.intersection(map(heading, filled)))
        if found == len(wanted) > 1:
            return at
        counts.append((found, len(filled)))
    # A saved index leaves one cell of the header empty.
    full = max(2, max((filled for _, filled in counts), default=0) - 1)
    return max(range(len(counts)), key=lambda at: (counts[at][0], min(counts[at][1], full)), default=0)
