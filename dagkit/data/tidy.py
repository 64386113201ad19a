"""Rows of a table that are not records: spacing, a repeated header, totals."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dagkit.data import cells
from dagkit.data.cells import Column
from dagkit.data.numbers import Numbers
from dagkit.data.sample import ROW
from dagkit.data.source import Source
from dagkit.errors import InputError
from dagkit.findings import Finding, listing
from dagkit_estimators.rows import Array, Block, Rows

_SUM = r"totals?|totaal|totale|sum|summe|gesamt|gesamtsumme|insgesamt|somme|suma|合計|合计|итого"
_SURE = r"grand totals?|sub[- ]?totals?|zwischensumme|gesamtergebnis|total général|total general"
_SUMMARY = r"all|overall|average|avg|mean|median|count|mittelwert|durchschnitt"
_LABEL = rf"(?i)\W*(?:{_SURE}|{_SUMMARY}|(?:.* )?(?:{_SUM})|(?:{_SUM})\W.*)\W*"
# A summary stands within this many rows of the end.
_FOOT = 5
# A number that equals the sum of fewer others than this may do so by chance.
_FEWEST_TERMS = 8


def records(
    source: Source, columns: Mapping[int, Column], margin: Mapping[int, Column]
) -> tuple[Array, list[Finding]]:
    """Which rows are records, and a note on those that were totals. The margin only bears witness."""
    keep = np.ones(len(next(iter(columns.values()))), bool)
    margin = {at: column for at, column in margin.items() if cells.is_flat(column)}
    if source.typed_by_hand:
        keep[_holding([(column, "") for column in (*columns.values(), *margin.values())])] = False
        keep[_holding([(column, source.names[at].strip()) for at, column in columns.items()])] = False
    kept = np.flatnonzero(keep)
    ends = np.concatenate([kept[:1], kept[-_FOOT:]])
    # A margin is often a million different keys. It has subtotals only if it also ends with a total.
    labelled = {
        at: column
        for at, column in margin.items()
        if cells.is_text(column) and _is_label(cells.strings(column[int(row)].as_py() for row in ends)).any()
    }
    found: dict[int, tuple[str, str]] = {}
    for at, column in {**labelled, **columns}.items():
        if cells.is_text(column):
            for row in _totals(column, keep, [other for place, other in columns.items() if place != at]):
                found.setdefault(int(row), (source.names[at].strip(), column[int(row)].as_py().strip()))
    if not found:
        return keep, []
    rows = sorted(found)
    keep[rows] = False
    name, text = found[rows[0]]
    place = f"column `{name}`" if name else "a column with no name"
    more = f", and so were {len(rows) - 1:,} more such rows" if len(rows) > 2 else ""
    places = listing(source.where(row) for row in (rows[:1] if more else rows))
    message = f"left out as totals: {places}, with `{text}` in {place}{more}"
    return keep, [Finding("totals-row", "note", message)]


def _holding(pairs: list[tuple[Column, str]]) -> Array:
    """The rows in which every column holds its text."""
    rows = None
    for column, text in sorted(pairs, key=lambda pair: cells.is_text(pair[0])):
        part = column if rows is None else column.take(rows)
        if cells.is_text(part):
            same = cells.rows_where(part, partial(_is_just, text))
        else:
            same = cells.mask(part.is_null()) if part.null_count and not text else np.zeros(0, bool)
        rows = np.flatnonzero(same) if rows is None else rows[np.flatnonzero(same)]
        if not rows.size:
            break
    return np.asarray(rows)


def _is_just(text: str, column: Column) -> Array:
    return cells.mask(pc.equal(pc.utf8_trim_whitespace(column), text))


def _is_label(column: Column) -> Array:
    return cells.matches(column, _LABEL)


def _totals(column: Column, keep: Array, others: list[Column]) -> Array:
    """The rows that this column calls totals. A plan may be called `Total`, so the word is not enough."""
    rows = np.flatnonzero(cells.rows_where(column, _is_label) & keep)
    if not rows.size:
        return rows
    text = column.take(rows).cast(pa.large_string())
    _, which = cells.distinct(text)
    kept = np.flatnonzero(keep)
    alone = np.bincount(which)[which] == 1
    at_edge = (rows >= kept[-_FOOT:][0]) | (rows == kept[0])
    bare = cells.matches(text, rf"(?i)\W*(?:{_SUM})(?: ?\(.*| \d.*)?\W*")
    summary = cells.matches(text, rf"(?i)\W*(?:{_SUMMARY})\W*")
    total = cells.matches(text, rf"(?i)\W*(?:{_SURE})\W*") | (alone & at_edge & bare)
    # `Average` may be a rating that one customer gave. Among keys or numbers it cannot be.
    if (alone & at_edge & summary).any() and _holds_keys(column):
        total |= alone & at_edge & summary
    if (doubtful := rows[~total & ~summary]).size:
        rest = np.setdiff1d(kept, rows[total | ~summary], assume_unique=True)
        if rest.size > doubtful.size and any(_adds_up(other, doubtful, rest) for other in others):
            total |= ~summary
    return np.asarray(rows[total])


def _holds_keys(column: Column) -> bool:
    different, which = cells.distinct(column)
    return bool(
        len(different) > 0.9 * len(column) or cells.matches(different, r"[\d.,]*")[which].mean() > 0.5
    )


def _adds_up(column: Column, totals: Array, rest: Array) -> bool:
    if cells.is_text(column):
        different, which = cells.distinct(column)
        numbers = Numbers.of(cells.trimmed(different))
        readings = [numbers.values("point")[which], numbers.values("comma")[which]]
    else:
        readings = [cells.floats(column)]
    return any(
        np.nansum(np.abs(values[rest]) > 0) >= 1.5 * totals.size
        and 0 < np.nansum(values[rest]) < np.inf
        and np.isclose(np.nansum(values[totals]), np.nansum(values[rest]), rtol=1e-5, atol=0)
        for values in readings
    )


class _Extent(NamedTuple):
    largest: float
    row: int  # of the largest
    least: float
    total: float
    terms: int  # the values that are not zero


def refuse_bare_totals(parts: Rows, names: Mapping[str, str], where: Callable[[int], str]) -> None:
    """A row of totals with no label shows itself: at an end of the table, it is the sum of the rest."""

    def look(block: Block) -> tuple[list[int], list[_Extent]]:
        rows = block[ROW]
        return [*rows[:1], *rows[-_FOOT:]], [_extent(block[key], rows) for key in names]

    looks = parts.map(look)
    ends = [row for rows, _ in looks for row in rows]
    for at, name in enumerate(names.values()):
        extents = [found[at] for _, found in looks]
        top = max(extents)
        if (
            top.row in (ends[0], *ends[-_FOOT:])
            and min(part.least for part in extents) >= 0
            and sum(part.terms for part in extents) > _FEWEST_TERMS
            and math.isclose(sum(part.total for part in extents), 2 * top.largest, rel_tol=1e-6)
        ):
            message = (
                f"column `{name}` has `{top.largest:.12g}` in {where(top.row)}, the sum of its other rows"
            )
            raise InputError.of("totals-row", message, "delete the row of totals")


def _extent(values: Array, rows: Array) -> _Extent:
    filled = ~np.isnan(values)
    if not filled.all():
        values, rows = values[filled], rows[filled]
    if not values.size:
        return _Extent(-np.inf, -1, np.inf, 0.0, 0)
    top, least = values.argmax(), values.min()
    if least < 0:
        return _Extent(values[top], int(rows[top]), least, 0.0, 0)
    return _Extent(values[top], int(rows[top]), least, float(values.sum()), int(np.count_nonzero(values)))
