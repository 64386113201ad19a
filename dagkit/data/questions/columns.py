"""Which columns of a table may say whose rows belong together. Only their values count, not their headers.

Reading every column of a long table would cost more than the estimate. So the first rows rule most of
them out, and only the rest are read in full.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dagkit.data.questions.evidence import Evidence, Relation, at_rows
from dagkit.data.ruled import source_of
from dagkit.errors import InputError
from dagkit.tables import cells
from dagkit.tables.labels import MISSING
from dagkit.tables.source import Partitioned
from dagkit.tables.table import Table
from dagkit_estimators.checks.grouping import MANY_GROUPS, PARTLY, WHOLE, Groups
from dagkit_estimators.core.rows import ROW, Array, Block

_FEWEST_ROWS, _MOST_CELLS = 2_000, 1_000_000  # of the first look
_RUN = 100  # rows
_MOST_READ = 50_000_000  # cells, in the columns that are read in full


class Column(NamedTuple):
    name: str
    place: int  # in the header
    node: str | None  # the node that it stands for, if it was bound to one by itself
    groups: Groups  # of the excerpt's rows
    numbers: Array | None  # its different values in rising order, if it holds numbers


def grouping_columns(evidence: Evidence, relations: Sequence[Relation]) -> list[Column]:
    """The columns whose values may go with x in one of the relations."""
    model, table, sample = evidence.model, evidence.table, evidence.sample
    assigned = {table.place(model.columns_of(source_of(model, table, each.x))[0]) for each in relations}
    bound = {
        table.place(name): node
        for node in sample.codings
        if node in model.graph and table.has(name := model.columns_of(node)[0])
    }
    first = first_rows(table, range(len(table.names))) if assigned else {}
    treatments = [_as_numbers(first[at]) for at in assigned if at in first]
    suspects = [at for at, column in first.items() if _may_group(column, treatments)]
    unread = [at for at in suspects if at not in bound][: max(_MOST_READ // sample.read, 5)]
    read = _at_positions(table, unread, evidence.excerpt[ROW]) if unread else {}
    found = {at: _ranks(column) for at, column in read.items()}
    for at in bound.keys() & suspects:
        values = evidence.excerpt[bound[at]]
        different, codes = np.unique(values, return_inverse=True)
        found[at] = codes, different if values.dtype.kind == "f" else None
    return [
        Column(table.names[at].strip(), at, bound.get(at), Groups.of(codes), numbers)
        for at, (codes, numbers) in sorted(found.items())
    ]


def first_rows(table: Table, places: Sequence[int]) -> dict[int, cells.Column]:
    """The first rows of these columns, without any column that cannot be read."""
    with suppress(InputError):  # a column that the graph does not name must not stop the run
        top = table.source.top(places)
        count, most = min(map(len, top.values())), max(_MOST_CELLS // len(places), _FEWEST_ROWS)
        # Of a wide table, take runs of neighbours from all over those rows.
        taken = np.flatnonzero(np.arange(count) // _RUN % (count // most or 1) == 0)
        return _plain({at: column.take(taken) for at, column in top.items()})
    return {}


def _at_positions(table: Table, places: Sequence[int], positions: Array) -> dict[int, cells.Column]:
    source = table.source
    with suppress(InputError):
        if not isinstance(source, Partitioned):
            columns = source.read(dict.fromkeys(places, "auto"), None)
            return _plain({at: column.take(positions) for at, column in columns.items()})
        parts = source.read({str(at): at for at in places}).map(partial(_as_text, positions))
        return _plain({at: pa.chunked_array([part[str(at)] for part in parts]) for at in places})
    return {}


def _as_text(positions: Array, block: Block) -> Block:
    """Partitions may store one column in different types."""
    columns = {key: column for key, column in at_rows(positions, block).items() if key != ROW}
    return {key: pc.cast(cells.as_text(column), pa.large_string()) for key, column in columns.items()}


def _plain(columns: Mapping[int, cells.Column]) -> dict[int, cells.Column]:
    found = {}
    for at, column in columns.items():
        with suppress(InputError):
            found[at] = cells.plain(column, "")
    return found


def _codes(column: cells.Column) -> Array:
    """A code for each different value, and -1 for an empty cell."""
    if cells.is_text(column):
        different, which = cells.distinct(column)
        return np.where(cells.among(different, (*MISSING, "NA"))[which], -1, which)
    codes = pc.fill_null(pc.dictionary_encode(column).indices, -1).to_numpy()
    return np.where(cells.mask(pc.is_null(column, nan_is_null=True)), -1, codes)


def _ranks(column: cells.Column) -> tuple[Array, Array | None]:
    """The codes, and the different values if these are numbers. The codes then follow their order."""
    codes = _codes(column)
    if cells.is_time(column):
        return codes, None
    filled = np.flatnonzero(codes >= 0)
    _, first, which = np.unique(codes[filled], return_index=True, return_inverse=True)
    try:
        values = pc.cast(column.take(filled[first]), pa.float64(), safe=False).to_numpy()
    except pa.ArrowException:
        return codes, None
    codes[filled] = values.argsort().argsort()[which]
    return codes, np.sort(values)


def _as_numbers(column: cells.Column) -> Array:
    """Numbers by their rank, so that no stray value counts for much; labels as "the commonest or not"."""
    codes, numbers = _ranks(column)
    return 1.0 * (codes if numbers is not None else codes + 1 == np.bincount(codes + 1, minlength=1).argmax())


def _may_group(column: cells.Column, treatments: Sequence[Array]) -> bool:
    """False where the first rows show that the column's values do not go with any treatment."""
    groups = Groups.of(codes := _codes(column))
    if not len(groups):
        return False
    # In a table that is sorted by this column, the first rows show few of its values.
    in_runs = np.count_nonzero(np.diff(codes)) < 2 * len(groups)
    for treatment in treatments:
        if treatment.min() == treatment.max():  # as in a table that is sorted by it
            numbers = _ranks(column)[1]
            return numbers is None or not (numbers % 1).any()
        correlation = groups.correlation(treatment)
        fewest = 1 if in_runs else 4 if correlation >= WHOLE else MANY_GROUPS
        if correlation >= PARTLY / 2 and len(groups) >= fewest:
            return True
    return False
