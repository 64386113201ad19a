"""Rows of a table that are not records: spacing, a repeated header, units, footnotes, totals."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dagkit.errors import InputError
from dagkit.findings import Finding, listing
from dagkit.tables import cells
from dagkit.tables.cells import Column, mask, strings
from dagkit.tables.numbers import Numbers
from dagkit.tables.profile import Profile
from dagkit.tables.readings import short
from dagkit_estimators.core.rows import ROW, Array, Block, Rows

_SUM = r"totals?|totaal|totale|sum|summe|gesamt|gesamtsumme|ergebnis|insgesamt|somme|suma|合計|合计|итого"
_SURE = (
    r"grand totals?(?: \(.*)?|total: .*|sub[- ]?totals?"
    r"|zwischensumme|gesamtergebnis|total général|total general"
)
_SUMMARY = r"all|overall|average|avg|mean|median|count|mittelwert|durchschnitt"
_STATISTIC = r"min|max|minimum|maximum|std|std?\.? ?dev|standard deviation|variance"
_LABEL = rf"(?i)\W*(?:{_SURE}|{_SUMMARY}|{_STATISTIC}|(?:.* )?(?:{_SUM})|(?:{_SUM})\W.*)\W*"
_RULE = r":?[-=]{3,}:?"  # the line under the header of a query's output
MARGIN = "\0margin"
_MOST_FOOTNOTES = 30
# A summary stands within this many rows of the end.
_FOOT = 8
_LONGEST_REPORT = 100_000
# A number that equals the sum of fewer others than this may do so by chance.
_FEWEST_TERMS = 8


class Aside(NamedTuple):
    """A row that is left out, and the cell that shows why."""

    row: int
    kind: str
    key: str
    text: str


class Look(NamedTuple):
    """What one part of a table has besides records."""

    spacing: Array  # rows that need no mention
    asides: list[Aside]
    labels: set[tuple[str, str]]  # cells such as `Total` that are ordinary labels here, each with its key


def look(names: Mapping[str, str], by_hand: bool, block: Block) -> Look:
    """`names` has the header of each key. Keys that start with MARGIN only bear witness."""
    rows = block[ROW]
    columns = {key: block[key] for key in names if not key.startswith(MARGIN)}
    margin = {key: block[key] for key in names if key not in columns and cells.is_flat(block[key])}
    keep = np.ones(len(rows), bool)
    asides = []
    if by_hand and rows.size:
        blank = _holding([(column, "") for column in (columns | margin).values()])
        keep[blank] = False
        keep[_holding([(column, names[key]) for key, column in columns.items()])] = False
        keep[0] &= not all(re.fullmatch(_RULE, _cell(column, 0)) for column in columns.values())
        asides = _footnotes(columns | margin, rows, blank) if blank.size else []
    spacing = rows[~keep]
    keep[np.searchsorted(rows, [aside.row for aside in asides])] = False
    if not any(map(cells.is_text, (columns | margin).values())):
        return Look(spacing, asides, set())
    kept = np.flatnonzero(keep)
    ends = [*kept[:1], *kept[-_FOOT:]]
    # A margin is often a million different keys. One that long has subtotals only if it ends with a total.
    labelled = {
        key: column
        for key, column in margin.items()
        if cells.is_text(column)
        and (len(rows) <= _LONGEST_REPORT or _is_label(strings(_cell(column, row) for row in ends)).any())
    }
    labels: set[tuple[str, str]] = set()
    for key, column in (labelled | columns).items():
        if cells.is_text(column) and (found := cells.rows_where(column, _is_label) & keep).any():
            others = [other for name, other in columns.items() if names[name] != names[key]]
            totals = _totals(column, np.flatnonzero(found), kept, others)
            asides += [Aside(int(rows[at]), "totals", key, _cell(column, at)) for at in totals]
            found[totals] = False
            labels |= {(key, text.strip()) for text in pc.unique(column.filter(found)).to_pylist()}
    return Look(spacing, asides, labels)


def left_out(
    looks: Sequence[Look], names: Mapping[str, str], where: Callable[[int], str]
) -> tuple[Array, list[Finding]]:
    """The rows that are not records, and a note on those that held something."""
    # A rare plan called `Total` may be alone at the end of one part. The other parts show what it is.
    labels = set[tuple[str, str]]().union(*(part.labels for part in looks))
    asides: dict[int, Aside] = {}
    for part in looks:
        for aside in part.asides:
            if (aside.key, aside.text) not in labels - part.labels:
                asides.setdefault(aside.row, aside)
    notes = []
    for kind in ("totals", "footnotes"):
        if found := sorted(aside for aside in asides.values() if aside.kind == kind):
            name = names[found[0].key]
            place = f"column `{name}`" if name else "a column with no name"
            more = f", and so were {len(found) - 1:,} more such rows" if len(found) > 2 else ""
            places = listing(where(aside.row) for aside in (found[:1] if more else found))
            message = f"left out as {kind}: {places}, with `{short(found[0].text)}` in {place}{more}"
            notes.append(Finding("totals-row", "note", message))
    return np.concatenate([np.array(list(asides), np.int64), *(part.spacing for part in looks)]), notes


def without(rows: Array, keys: Sequence[str], block: Block) -> Block:
    """These keys of the block, less these rows."""
    if not rows.size:
        return {key: block[key] for key in (*keys, ROW)}
    keep = ~np.isin(block[ROW], rows)
    columns: dict[str, Column] = {key: block[key] for key in keys}
    return {key: column.filter(keep) for key, column in columns.items()} | {ROW: block[ROW][keep]}


def _cell(column: Column, row: int) -> str:
    value = column[int(row)].as_py()
    return "" if value is None else str(value).strip()


def _footnotes(columns: Mapping[str, Column], rows: Array, blank: Array) -> list[Aside]:
    """Lines of words, each alone in its row, that end the table after a blank row."""
    found: list[Aside] = []
    spaced = 0
    for at in [at for at in range(len(rows))[: -_MOST_FOOTNOTES - 1 : -1] if at not in blank]:
        filled = [(key, text) for key, column in columns.items() if (text := _cell(column, at))]
        if len(columns) < 2 or len({text for _, text in filled}) != 1 or " " not in filled[0][1]:
            break
        found.append(Aside(int(rows[at]), "footnotes", *filled[0]))
        spaced = len(found) if at - 1 in blank else spaced
    return found[:spaced]


def _holding(pairs: list[tuple[Column, str]]) -> Array:
    """The rows in which every column holds its text."""
    rows = None
    for column, text in sorted(pairs, key=lambda pair: cells.is_text(pair[0])):
        part = column if rows is None else column.take(rows)
        if cells.is_text(part):
            same = cells.rows_where(part, partial(_is_just, text))
        else:
            same = mask(pc.is_null(part)) if part.null_count and not text else np.zeros(0, bool)
        rows = np.flatnonzero(same) if rows is None else rows[np.flatnonzero(same)]
        if not rows.size:
            break
    return np.asarray(rows)


def _is_just(text: str, column: Column) -> Array:
    return cells.among(pc.utf8_trim_whitespace(pc.utf8_ltrim(column, "\ufeff")), (text,))


def _is_label(column: Column) -> Array:
    return cells.matches(column, _LABEL)


def _totals(column: Column, rows: Array, kept: Array, others: list[Column]) -> Array:
    """Which of these labelled rows are totals. A plan may be called `Total`, so the word is not enough."""
    text = pc.cast(column.take(rows), pa.large_string())
    _, which = cells.distinct(text)
    alone = np.bincount(which)[which] == 1
    at_edge = (rows >= kept[-_FOOT:][0]) | (rows == kept[0])
    bare = cells.matches(text, rf"(?i)\W*(?:{_SUM})(?: ?\(.*| \d.*)?\W*")
    summary = cells.matches(text, rf"(?i)\W*(?:{_SUMMARY})\W*")
    total = cells.matches(text, rf"(?i)\W*(?:{_SURE})\W*") | (alone & at_edge & bare)
    # `Average` may be a rating that one customer gave. Among keys or numbers it cannot be.
    if (alone & at_edge & summary).any() and _holds_keys(column):
        total |= alone & at_edge & summary
    # `Max` may be a customer, but not beside an average.
    statistic = cells.matches(text, rf"(?i)\W*(?:{_STATISTIC})\W*")
    if np.count_nonzero((total | statistic) & alone & at_edge) > 1:
        total |= statistic & alone & at_edge
    summary |= statistic
    if (doubtful := rows[~total & ~summary]).size:
        rest = np.setdiff1d(kept, rows[total | ~summary], assume_unique=True)
        # Rows may have been added under the last total.
        above = rest[rest < doubtful[-1]]
        parts = [rest, above] if above.size > _FEWEST_TERMS else [rest]
        if any(
            part.size > doubtful.size and _adds_up(one, doubtful, part) for part in parts for one in others
        ):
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
        np.nansum(np.abs(values[rest]) > 0) >= max(1.5 * totals.size, 2)
        and 0 < np.nansum(values[rest]) < np.inf
        and np.isclose(np.nansum(values[totals]), np.nansum(values[rest]), rtol=1e-5, atol=0)
        for values in readings
    )


def refuse_units(
    parts: Rows, profiles: Mapping[str, Profile], names: Mapping[str, str], where: Callable[[int], str]
) -> None:
    """A first row with words over numbers or dates, and nothing that a record has, describes the columns."""
    row, texts = next(filter(None, parts.map(partial(_top, tuple(names)))))
    units = []
    for key, text in texts.items():
        found = profiles[key]
        traits = {trait for trait, cell in found.first.items() if cell.row == row}
        unitless = "dash" in traits and found.counts["dash"] == 1
        if not unitless and (text in cells.MISSING or text.lower() in cells.MAYBE_MISSING):
            continue
        alone = (found.tally["row"].to_numpy() == row) & (found.tally["count"].to_numpy() == 1)
        if traits & {"number", "date"} or not alone.any():
            return
        if max(found.counts["number"], found.counts["date"]) >= found.counts["text"] / 2 > 0:
            units.append(f"`{short(text)}` under `{names[key]}`")
    if units:
        message = f"{where(row)} holds units or descriptions, not values: {listing(units)}"
        raise InputError.of("bad-cell", message, "delete that row, so that the values follow the header")


def _top(keys: Sequence[str], block: Block) -> tuple[int, dict[str, str]] | None:
    rows = block[ROW]
    return (int(rows[0]), {key: _cell(block[key], 0) for key in keys}) if rows.size else None


def refuse_bare_totals(parts: Rows, names: Mapping[str, str], where: Callable[[int], str]) -> None:
    """A row of totals with no label shows itself: at an end of the table, it is the sum of the rest."""
    looks = [found for found in parts.map(partial(_ends, tuple(names))) if found]
    for key, name in names.items():
        total = sum(found[key][0] for found in looks)
        ends = [cell for found in looks for cell in found[key][1]]
        for row, value in (ends[0], *ends[-_FOOT:]):
            if value > 0 and math.isclose(total, 2 * value, rel_tol=1e-6) and _stands_out(value, key, parts):
                message = f"column `{name}` has `{value:.12g}` in {where(row)}, the sum of its other rows"
                raise InputError.of("totals-row", message, "delete the row of totals")


def _ends(keys: Sequence[str], block: Block) -> dict[str, tuple[float, list[tuple[int, float]]]]:
    """Each column's sum, and its first and last few values with their rows."""
    rows = block[ROW]
    edge = sorted({0, *range(len(rows))[-_FOOT:]})

    def measure(key: str) -> tuple[float, list[tuple[int, float]]]:
        values = block[key]
        total = np.nansum(values) if math.isnan(total := values.sum()) else total
        return total, list(zip(rows[edge].tolist(), values[edge].tolist(), strict=True))

    return cells.per_column(measure, keys, len(rows)) if rows.size else {}


def _stands_out(value: float, key: str, parts: Rows) -> bool:
    least, largest, terms = zip(*parts.map(partial(_extent, key)), strict=True)
    # Refunds may be negative. Whole numbers around zero, though, can add up like this by chance.
    return bool(value == max(largest) and value > _FEWEST_TERMS * -min(least) and sum(terms) > _FEWEST_TERMS)


def _extent(key: str, block: Block) -> tuple[float, float, int]:
    values = np.nan_to_num(block[key])
    return values.min(initial=0), values.max(initial=0), int(np.count_nonzero(values))
