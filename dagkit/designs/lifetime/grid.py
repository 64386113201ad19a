"""Reading a table with a row for each customer and period."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from dagkit.designs.lifetime.options import DAYS
from dagkit.designs.lifetime.records import (
    Clock,
    Records,
    amounts,
    check_size,
    keys,
    period_name,
    wanted,
)
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.tables.table import Table
from dagkit_estimators.lifetime.panel import Array, last_true

MOST_UNKNOWN = 0.05  # the share of customers' periods that may be missing
NEARLY_ALL = 0.95


def read_grid(model: Model, table: Table, causes: Sequence[str], period: str | None) -> Records:
    unit, time = keys(model)
    outcome = model.outcomes[0]
    for node in model.treatments:
        advice = "if this is the log of purchases, give the log of contacts with `--contacts FILE`"
        table.place(model.columns_of(node)[0], model.span(node), advice)
    frame = table.load(wanted(model, [*causes, *model.treatments, outcome], {unit: "category", time: "time"}))
    rows_read = len(frame)
    frame = placed(frame, table, (unit, time))
    who, customers = frame[unit].array.codes, frame[unit].cat.categories
    when, name, days, last, merged = _periods(frame[time].to_numpy(), time, period)
    shape = len(customers), int(when.max()) + 1
    check_size(*shape)
    cell = who.astype(np.int32) * np.int32(shape[1]) + when

    def marked(marks: Array | slice) -> Array:
        grid = np.zeros(shape, bool)
        grid.ravel()[cell[marks]] = True
        return grid

    present = marked(slice(None))
    if not merged and present.sum() < len(frame):
        _refuse_repeat(table, frame, cell, unit, time)
    *sends, spend = (amounts(model, node, frame) for node in (*model.treatments, outcome))
    bought, contacted = marked(spend > 0), np.array([marked(sent > 0) for sent in sends])
    spent = None
    if np.any((spend > 0) & (spend != 1)):
        spent = np.bincount(cell, np.nan_to_num(spend), present.size).reshape(shape)

    blank = {node: np.isnan(v) for node, v in zip((*model.treatments, outcome), (*sends, spend), strict=True)}
    unknown = marked(np.any(list(blank.values()), axis=0))
    periods = np.arange(shape[1])
    first: Array = present.argmax(axis=1)[:, None]
    span = (periods >= first) & (periods <= last_true(present)[:, None])
    findings = list(table.findings)
    if (span & ~present).any() and np.array_equal(present, bought | contacted.any(axis=0)):
        seen, unknown = (periods > first) & present.any(axis=1, keepdims=True), np.zeros(shape, bool)
        message = f"every row has a contact or a purchase, so a {name} without a row is taken to have neither"
        findings.append(Finding("missing-periods", "note", message))
    else:
        seen = present & ~unknown
        holes, blanks = int((span & ~present).sum()), [node for node, gaps in blank.items() if gaps.any()]
        findings += _on_gaps(holes, int(unknown.sum()), int(span.sum()), blanks, name, table)
        findings += _on_leavers(present, bought, name)
        # A table that starts each customer at their first purchase says nothing by that purchase.
        if (bought & (periods == first)).sum() >= NEARLY_ALL * present.any(axis=1).sum():
            seen &= periods > first

    traits, calendar, varying = {}, {}, []
    for node in causes:
        columns = frame[list(model.columns_of(node))]
        if (fixed := constant_within(columns, who, shape[0])) is not None:
            traits[node] = fixed
        elif (shared := constant_within(columns, when, shape[1])) is not None:
            calendar[node] = shared
        else:
            varying.append(node)
    used = int(seen.ravel()[cell].sum())
    return Records(
        *(customers, name, days, last, bought, contacted, seen, spent),
        *(traits, calendar, tuple(varying), rows_read, used, tuple(findings)),
    )


def placed(frame: pd.DataFrame, table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """The rows that say whose they are and when. A few that do not are left out, and noted on the table."""
    gaps = frame[list(columns)].isna().any(axis=1).to_numpy()
    if not gaps.any():
        return frame
    message = (
        f"{gaps.sum():,} of the {len(frame):,} rows of {table.source.title} have no "
        f"{ticked(columns, last='or')}, "
        f"first in {table.where(frame.index[gaps.argmax()])}"
    )
    if gaps.all() or (gaps.mean() > 0.2 and not table.options.drop_gaps):
        raise Refusal.of(
            "missing-periods", message, "fill them in, or leave those rows out with `--drop-gaps`"
        )
    table.findings.append(Finding("missing-periods", "warning", f"{message}; they are left out"))
    return frame[~gaps]


def constant_within(frame: pd.DataFrame, groups: Array, count: int) -> pd.DataFrame | None:
    """Each group's value in every column, gaps aside, or None when some group has two."""
    found = {}
    for name, column in frame.items():
        known = column.notna().to_numpy()
        labelled = isinstance(column.dtype, pd.CategoricalDtype)
        values = column.array.codes if labelled else column.to_numpy()
        rows = slice(None) if known.all() else known
        each = np.full(count, -1 if labelled else None, values.dtype)
        each[groups[rows]] = values[rows]
        if not np.array_equal(each[groups[rows]], values[rows]):
            return None
        found[name] = pd.Categorical.from_codes(each, dtype=column.dtype) if labelled else each
    return pd.DataFrame(found)


def _periods(times: Array, column: str, period: str | None) -> tuple[Array, str, float, str, bool]:
    """Each row's period from 0; a period's name and days; the last one; whether several dates share one."""
    distinct = np.sort(pd.unique(times))
    when = np.searchsorted(distinct, times).astype(np.int32)
    if times.dtype.kind != "M":
        name = period or next((name for name in DAYS if name in column.lower()), "week")
        return when, name, DAYS[name], f"{distinct[-1]:.12g}", False
    if period is None:
        days = float(np.median(np.diff(distinct) / np.timedelta64(1, "D"))) if len(distinct) > 1 else 7.0
        name = period_name(days)
        return when, name, DAYS.get(name, days), str(distinct[-1].astype("M8[D]")), False
    clock = Clock.of(period, distinct[:1])
    number = clock(distinct)
    merged = bool((np.diff(number) == 0).any())
    return (
        (number - number[0]).astype(np.int32)[when],
        period,
        DAYS[period],
        str(clock.start(number[-1])),
        merged,
    )


def _refuse_repeat(table: Table, frame: pd.DataFrame, cell: Array, unit: str, time: str) -> None:
    second = int(pd.Series(cell).duplicated().argmax())
    first = int((cell == cell[second]).argmax())
    raise InputError.of(
        "not-a-panel",
        f"{table.where(frame.index[first])} and {table.where(frame.index[second])} are both for "
        f"`{unit}` `{frame[unit].iloc[first]}` in the same `{time}`",
        "keep one row for each customer and period, or give the two logs, with `--contacts FILE`",
    )


def _on_gaps(
    holes: int, blanks: int, periods: int, nodes: list[str], name: str, table: Table
) -> Iterator[Finding]:
    parts = [f"{holes:,} have no row"] if holes else []
    parts += [f"{blanks:,} have an empty {ticked(nodes, last='or')}"] if blanks else []
    if not parts:
        return
    message = f"of the customers' {periods:,} {name}s, {' and '.join(parts)}"
    if holes + blanks > MOST_UNKNOWN * periods and not table.options.drop_gaps:
        advice = (
            "if nothing happened in them, write zeros; if the dates are finer than the periods, give "
            "`--period week`; if they are truly unknown, give `--drop-gaps`"
        )
        raise Refusal.of("missing-periods", message, advice)
    yield Finding("missing-periods", "warning", f"{message}; they count as unknown, not as quiet")


def _on_leavers(present: Array, bought: Array, name: str) -> Iterator[Finding]:
    last = last_true(present)
    early = np.flatnonzero((last >= 0) & (last < present.shape[1] - 1))
    if not early.size:
        return
    message = f"the rows of {early.size:,} customers stop before the table's last {name}"
    buyers = early[bought[early].any(axis=1)]
    if buyers.size >= 20 and bought[buyers, last[buyers]].mean() >= NEARLY_ALL:
        advice = f"add the quiet {name}s since, with their contacts: they are what shows who has left"
        raise Refusal.of("missing-periods", f"{message}, at their last purchase", advice)
    advice = "if they were lost, the others' values are too high: add their rows to the end, with zeros"
    yield Finding("missing-periods", "warning", f"{message}; they are given no future value", advice)
