"""Rows that sum up other rows: totals, subtotals, and the averages at the foot of a sheet.

They are recognised by arithmetic in the columns that are used, and never by a label. A customer may be
called Max and a plan Total, and a sheet may say "total" in any language or not at all.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from dagkit.findings import Finding
from dagkit.tables.readings import Reading
from dagkit_estimators.core.rows import ROW, Array, Block, Rows, collect

_FOOT = 8  # the rows at the end of a table, among which summaries stand
_FEWEST_TERMS = 8  # a number may equal the sum of fewer others by chance
_LARGE = 100  # whole numbers past this are seldom equal by chance
_TOLERANCE = 1e-5  # relative; a sheet sums exact values, but saves rounded ones
_BY_CHANCE = 1e-4  # the most that the chance of a real row passing for the mean may be
_ALWAYS_SEARCHED, _NEVER_SEARCHED = 100_000, 5_000_000  # rows


@np.errstate(all="ignore")  # an overflow is no sum, and the estimators report it by name
def summary_rows(parts: Rows, readings: Mapping[str, Reading], count: int) -> Array:
    """The positions in the table of the rows that sum up others, in rising order."""
    amounts = [key for key, reading in readings.items() if reading.kind == "number"]
    if not amounts or not 3 < count <= _NEVER_SEARCHED:
        return np.zeros(0, int)
    if count > _ALWAYS_SEARCHED and not _has_odd_end(parts, amounts):
        return np.zeros(0, int)
    table = collect(parts, [ROW, *readings])
    labels = [table[key] for key, reading in readings.items() if reading.kind == "category"]
    times = [table[key] for key, reading in readings.items() if reading.kind == "time"]
    numbers = [table[key] for key in amounts]
    found = np.zeros(count, bool)
    for values in numbers:
        filled = np.nan_to_num(values)
        if filled.max() <= 1 or filled.sum() <= np.abs(filled).sum() / 2:
            continue  # zeros and ones, and numbers around zero, add up by chance all the way down
        found[_sums_of_runs(filled)] = found[::-1][_sums_of_runs(filled[::-1])] = True
        for codes in labels:
            found |= _label_of_sums(filled, codes)
    if not found[:-_FOOT].any():
        found[_foot([*numbers, *times], labels)] = True
    return np.asarray(table[ROW][found])


def summary_note(rows: Array, where: Callable[[int], str]) -> Finding:
    places = ", ".join(map(where, rows[:3].tolist())) + f" and {len(rows) - 3:,} more" * (len(rows) > 3)
    return Finding("totals-row", "note", f"left out as a total or an average of other rows: {places}")


def _equal(one: Array | float, other: Array | float) -> Array:
    return np.asarray(np.abs(one - other) <= _TOLERANCE * np.abs(other))


def _sums_of_runs(values: Array) -> list[int]:
    """The rows that are each the sum of the run of rows above them, or of the subtotals above them."""
    before = np.cumsum(values) - values
    totals: list[int] = []
    subtotals: list[float] = []
    start = 0
    while (at := _end_of_run(values, before, start)) is not None:
        totals.append(at)
        subtotals.append(values[at])
        start = at + 1
        if len(subtotals) == 2 * _FEWEST_TERMS and not _are_subtotals(values[:start], totals):
            break
        while start < len(values) and _equal(np.cumsum(subtotals[::-1]), values[start]).any():
            totals.append(start)
            start += 1
    if len(subtotals) > 1 and start > len(values) - _FOOT and _are_subtotals(values[:start], totals):
        return totals
    # A lone total stands out. Refunds may be negative, but whole numbers around zero add up by chance.
    top = int(values.argmax())
    stands_out, terms = values[top] > _FEWEST_TERMS * -values.min(), np.count_nonzero(values[:top])
    return [top] if stands_out and terms > _FEWEST_TERMS and _equal(before[top], values[top]) else []


def _are_subtotals(values: Array, totals: Sequence[int]) -> bool:
    """Whether rows that add up are more than a coincidence.

    Small counts add up by chance, but such sums have few terms and are no larger than other rows. A column
    that runs 1, 2, 3 again and again adds up too, but always to the same number.
    """
    records, sums = np.delete(values, totals), values[list(totals)]
    large = np.median(sums) > min(records.max(), _LARGE)
    varied = len(np.unique(sums)) > min(len(sums) / 2, _FEWEST_TERMS)
    return bool(large and varied and np.count_nonzero(records) >= max(_FEWEST_TERMS, 1.5 * len(sums)))


def _end_of_run(values: Array, before: Array, start: int) -> int | None:
    """The first row after `start` that is the sum of the rows from there on. Nearer rows are tried first."""
    low = start + 1
    while low < len(values):
        window = slice(low, low := 8 * low - 7 * start)
        found = _equal(before[window] - before[start], values[window]) & (values[window] > 0)
        if found.any():
            return int(window.start + found.argmax())
    return None


def _label_of_sums(values: Array, codes: Array) -> Array:
    """The rows of a label that adds up to all the others, as the unit `Total` does in a panel."""
    sums = np.bincount(codes + 1, values)
    label = int(sums.argmax())
    own = codes + 1 == label
    if np.count_nonzero(sums) > 2 and sums[label] > _LARGE and _equal(sums.sum() - sums[label], sums[label]):
        fewer = np.count_nonzero(values[~own]) >= max(_FEWEST_TERMS, 1.5 * np.count_nonzero(own))
        if fewer and values[own].max() > values[~own].max():
            return np.asarray(own)
    return np.zeros(len(own), bool)


def _foot(numbers: Sequence[Array], labels: Sequence[Array]) -> list[int]:
    """The last rows, if each holds a statistic of the rows above, and one of them is their sum or mean."""
    count = len(numbers[0])
    found: list[int] = []
    for start in range(count - 1, max(count - _FOOT - 1, _FEWEST_TERMS), -1):
        # A summary has no label that a record has.
        if any(codes[start] >= 0 and codes[start] in codes[:start] for codes in labels):
            break
        if not _holds_sum_or_mean(_split(numbers, start), count - start):
            continue
        cells = _split(numbers, start)
        fitting = np.all([_is_statistic(body, foot) | np.isnan(foot) for body, foot in cells], axis=0)
        if fitting[0]:
            found = (start + np.flatnonzero(fitting)).tolist()
    return found


def _split(numbers: Sequence[Array], start: int) -> Iterator[tuple[Array, Array]]:
    """For each column, the values above `start` and the cells from there on."""
    for values in numbers:
        if len(body := values[:start][~np.isnan(values[:start])]) > 1:
            yield body, values[start:]


def _holds_sum_or_mean(cells: Iterator[tuple[Array, Array]], rows: int) -> bool:
    """Whether a row at the foot is the sum or the mean in every column that it fills, beyond chance."""
    chance = np.ones(rows)
    for body, foot in cells:
        yes_no = ((body == 0) | (body == 1)).all()
        margin = np.where(yes_no & (foot % 1 == 0), 0, _rounding(foot))
        is_sum, is_mean = _equal(body.sum(), foot), np.abs(foot - body.mean()) <= margin
        # The chance that a real row is this near the mean. No real row is a sum, or a fraction of a yes.
        usual = np.maximum(2 * margin / (body.std() or 1e-9), [np.mean(body == value) for value in foot])
        usual[(is_sum & (foot > 2 * body.max()) & (foot > _LARGE)) | (yes_no & (margin > 0))] = 1e-9
        chance *= np.where(np.isnan(foot), 1, np.where(is_sum | is_mean, np.clip(usual, 1e-9, 1), np.inf))
        if np.isinf(chance).all():
            break
    return bool((chance < _BY_CHANCE).any())


def _is_statistic(body: Array, foot: Array) -> Array:
    spreads = [body.std(), body.std(ddof=1), body.var(), body.var(ddof=1)]
    quartiles = np.quantile(body, [0, 0.25, 0.5, 0.75, 1])
    known = np.array([body.sum(), len(body), body.mean(), *quartiles, *spreads])[:, None]
    return np.asarray(((np.abs(known - foot) <= _rounding(foot)) | _equal(known, foot)).any(axis=0))


def _rounding(values: Array) -> Array:
    """Half a unit in each value's last decimal place."""
    places = np.arange(10)
    scaled = values[:, None] * 10.0**places
    exact = (np.abs(scaled - scaled.round()) < 1e-6) | (places == places[-1])
    return np.asarray(np.maximum(0.5001 * 10.0 ** -exact.argmax(axis=1), 1e-7 * np.abs(values)))


def _has_odd_end(parts: Rows, keys: Sequence[str]) -> bool:
    """A quick look at a long table: whether its first or last rows hold a very large value, or the mean."""
    looks = [look for look in parts.map(partial(_ends, keys)) if look]
    at_mean = []
    for key in keys:
        total, count = np.sum([look[key][:2] for look in looks], axis=0)
        ends = np.concatenate([looks[0][key][2:3], *(look[key][3:] for look in looks[-2:])])
        mean = total / max(count, 1)
        if mean > 0.01 and (ends > max(100 * mean, _LARGE)).any():
            return True
        at_mean.append(np.isnan(ends) | (np.abs(ends - mean) <= _rounding(ends)))
    return bool(np.all(at_mean, axis=0).any())


def _ends(keys: Sequence[str], block: Block) -> dict[str, Array]:
    """For each column: its sum, its number of values, its first value and its last few."""
    found = {}
    for key in keys if len(block[ROW]) else ():
        values = block[key]
        filled = values[~np.isnan(values)] if np.isnan(total := values.sum()) else values
        total = total if filled is values else filled.sum()
        found[key] = np.concatenate([[total, len(filled), values[0]], values[-_FOOT:]])
    return found
