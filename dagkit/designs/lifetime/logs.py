"""Reading the two logs that firms keep: a row for each purchase, and a row for each contact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dagkit.designs.lifetime.grid import constant_within, placed
from dagkit.designs.lifetime.options import DAYS, LogOptions
from dagkit.designs.lifetime.records import Clock, Records, amounts, check_size, keys, wanted
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.graph.names import spell
from dagkit.identify.lifetime import SENDS
from dagkit.tables import labels
from dagkit.tables.options import ReadOptions
from dagkit.tables.profile import Want
from dagkit.tables.table import Table, open_table
from dagkit_estimators.lifetime.panel import Array

CHANNEL = "channel"  # the contact log's column that tells two channels apart
NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Events:
    who: Array
    times: Array
    period: Array  # counted from the first that both logs cover

    def within(self, periods: int) -> Array:
        return (self.period >= 0) & (self.period < periods)

    def grid(self, shape: tuple[int, int], values: Array) -> Array:
        """The sum of the values for each customer and period."""
        rows = self.within(shape[1])
        cells = self.who[rows] * shape[1] + self.period[rows]
        return np.bincount(cells, values[rows], shape[0] * shape[1]).reshape(shape)


def read_logs(model: Model, sales: Table, causes: Sequence[str], options: LogOptions) -> Records:
    unit, time = keys(model)
    sends = open_beside(options.contacts, (unit, time), sales)
    bought, sent = _load(model, sales, model.outcomes), _load(model, sends, model.treatments)
    if bought[time].dtype.kind != sent[time].dtype.kind:
        message = f"`{time}` holds dates in one log and numbers in the other"
        raise InputError.of("logs-disagree", message, "write both as dates")
    clock = Clock.of(options.period or "week", sent[time].to_numpy())
    first, periods, notes = _window(clock, bought[time].to_numpy(), sent[time].to_numpy())
    _check_same_customers(bought[unit], sent[unit], unit)

    people, calendar, beside = _side_tables(model, causes, options, sales, clock, first, periods)
    customers = bought[unit].cat.categories.union(sent[unit].cat.categories, sort=False)
    if options.joined:
        customers = customers.union(people.index, sort=False)
    customers = pd.Index(labels.in_order(customers.tolist()))
    shape = len(customers), periods
    check_size(*shape)
    purchases, contacts = (
        Events(
            customers.get_indexer(log[unit].cat.categories)[log[unit].array.codes],
            log[time].to_numpy(),
            clock(log[time].to_numpy()) - first,
        )
        for log in (bought, sent)
    )

    outcome = model.outcomes[0]
    spend = (
        amounts(model, outcome, bought) if model.columns_of(outcome)[0] in bought else np.ones(len(bought))
    )
    paid = ~(spend <= 0)  # a purchase whose amount is blank still happened
    spend = np.where(np.isnan(spend), np.nanmean(spend), spend)
    channels = _channels(model, sent, sends)
    if not np.any(channels):
        raise Refusal.of(
            "no-variation", f"{sends.source.title} holds no contact by {ticked(model.treatments)}"
        )
    for name, rows in zip(model.treatments, channels, strict=True):
        _check_order(name, purchases, paid, contacts, rows, periods, clock)

    # A customer counts from the period after they are first known to be one.
    arrival = np.full(len(customers), NEVER)
    for events in (purchases, contacts):
        np.minimum.at(arrival, events.who, events.period)
    if people is not None:
        if (unlisted := int((~customers.isin(people.index)).sum())) > 0.2 * len(customers):
            message = f"{unlisted:,} of the {len(customers):,} customers are not in the customer table"
            raise Refusal.of("logs-disagree", message, f"check that `{unit}` is written the same way in each")
        people = people.reindex(customers).reset_index(drop=True)
    if options.joined:
        known = people[options.joined].notna().to_numpy()
        arrival[known] = np.minimum(arrival[known], clock(people[options.joined].to_numpy()[known]) - first)

    def tables(frame: Any) -> dict[str, pd.DataFrame]:
        held = [] if frame is None else [node for node in causes if model.columns_of(node)[0] in frame]
        return {node: frame[list(model.columns_of(node))] for node in held}

    last = first + periods - 1
    return Records(
        customers,
        clock.period,
        DAYS[clock.period],
        str(clock.start(last) if purchases.times.dtype.kind == "M" else last),
        purchases.grid(shape, paid) > 0,
        np.array([contacts.grid(shape, rows) > 0 for rows in channels]),
        np.arange(periods) > arrival[:, None],
        purchases.grid(shape, spend) if np.any(spend[paid] != 1) else None,
        tables(people),
        tables(calendar),
        (),
        len(bought) + len(sent),
        int(purchases.within(periods).sum() + contacts.within(periods).sum()),
        (*notes, *(finding for table in (sales, sends, *beside) for finding in table.findings)),
    )


def open_beside(data: Any, expected: Sequence[str], main: Table) -> Table:
    """A further table, read like the main one. The sheet is the main one's alone."""
    options = main.options
    return open_table(data, expected, ReadOptions(None, options.decimal, options.dates, options.drop_gaps))


def _load(model: Model, table: Table, nodes: Sequence[str]) -> pd.DataFrame:
    unit, time = keys(model)
    held = [node for node in nodes if table.has(model.columns_of(node)[0])]
    columns = wanted(model, held, {unit: "category", time: "time"})
    if nodes == model.treatments and len(held) < len(nodes) and table.has(CHANNEL):
        columns[CHANNEL] = "category"
    return placed(table.load(columns), table, (unit, time))


def _channels(model: Model, sent: pd.DataFrame, table: Table) -> list[Array]:
    """Which rows of the contact log belong to each channel."""
    words = list(sent[CHANNEL].cat.categories) if CHANNEL in sent else []
    found = []
    for node in model.treatments:
        column = model.columns_of(node)[0]
        named = [word for word in words if _stem(word) == _stem(column)]
        if column in sent:
            found.append(amounts(model, node, sent) > 0)
        elif named:
            found.append(sent[CHANNEL].isin(named).to_numpy())
        elif len(model.treatments) == 1:
            found.append(np.ones(len(sent), bool))
            if len(words) > 1:
                message = f"no `{CHANNEL}` is called `{column}`, so {ticked(words)} all count as `{node}`"
                advice = f'to keep to one, write `{spell(node)} [column="{words[0]}"]`'
                table.findings.append(Finding("logs-disagree", "note", message, advice, (node,)))
        else:
            held = f"; its `{CHANNEL}` holds {ticked(words)}" if words else ""
            message = f"{table.source.title} does not say which contacts are `{node}`{held}"
            advice = f"give it a column `{CHANNEL}` that holds {ticked(model.treatments, last='or')}"
            raise InputError.of("missing-column", message, advice, nodes=(node,))
    return found


def _stem(name: str) -> str:
    """`E-Mails` is `email`."""
    return labels.folded(name).replace(" ", "").removesuffix("s")


def _window(clock: Clock, sales: Array, sends: Array) -> tuple[int, int, list[Finding]]:
    """The first period that both logs cover, and how many they do. Outside a log, nothing is known."""
    sold, sent = clock(sales), clock(sends)
    last_sale = sold.max()
    if sales.dtype.kind == "M":
        # A last period that the log ends part of the way through would look like a slump.
        days = sales.astype("M8[D]")
        into = days - clock.start(sold)
        morrow = days.max() + np.timedelta64(1, "D")
        last_sale -= clock(morrow) == last_sale and into[days.argmax()] < into.max()
    first, last = int(max(sold.min(), sent.min())), int(min(last_sale, sent.max()))

    def shown(period: int) -> str:
        return str(clock.start(period) if sales.dtype.kind == "M" else period)

    spans = (
        f"purchases run from {shown(sold.min())} to {shown(sold.max())}, "
        f"and contacts from {shown(sent.min())} to {shown(sent.max())}"
    )
    if last <= first:
        raise Refusal.of("logs-disagree", spans, "give logs of the same stretch of time")
    notes = []
    if max(abs(sold.min() - sent.min()), abs(sold.max() - sent.max())) > 1:
        notes.append(Finding("logs-disagree", "note", f"{spans}; only the {clock.period}s in both are used"))
    return first, last - first + 1, notes


def _check_same_customers(buyers: pd.Series, contacted: pd.Series, unit: str) -> None:
    a, b = buyers.cat.categories, contacted.cat.categories
    if a.isin(b).sum() < 0.1 * min(len(a), len(b)):
        message = (
            f"the logs have {a.isin(b).sum():,} customers in common: one has `{a[0]}`, the other `{b[0]}`"
        )
        raise Refusal.of("logs-disagree", message, f"write `{unit}` the same way in both")


def _side_tables(
    model: Model,
    causes: Sequence[str],
    options: LogOptions,
    main: Table,
    clock: Clock,
    first: int,
    periods: int,
) -> tuple[Any, Any, list[Table]]:
    """The customer table by customer, and the period table by period; None for one not given."""
    unit, time = keys(model)
    people = calendar = None
    left, opened = list(causes), []

    def load(data: Any, key: str, kind: Want, extra: dict[str, Want]) -> pd.DataFrame:
        table = open_beside(data, (key,), main)
        held = [node for node in left if table.has(model.columns_of(node)[0])]
        left[:] = [node for node in left if node not in held]
        opened.append(table)
        return placed(table.load(wanted(model, held, extra | {key: kind})), table, (key,))

    if options.customer_table is not None:
        frame = load(
            options.customer_table, unit, "category", {options.joined: "time"} if options.joined else {}
        )
        ids = frame.pop(unit).array
        people = constant_within(frame, ids.codes, len(ids.categories))
        if people is None:
            message = f"the customer table has rows for the same `{unit}` that differ"
            raise InputError.of("logs-disagree", message, "keep one row for each customer")
        people = people.reindex(range(len(ids.categories))).set_axis(ids.categories)
    elif options.joined:
        raise InputError.of(
            "bad-option", "`joined` names a column of the customer table", "give `--customer-table`"
        )
    if options.period_table is not None:
        frame = load(options.period_table, time, "time", {})
        groups = frame.groupby(clock(frame.pop(time).to_numpy()) - first)
        ways = {name: "mean" if values.dtype.kind == "f" else "first" for name, values in frame.items()}
        calendar = groups.agg(ways).reindex(range(periods)) if ways else None
    if left:
        raise InputError.of(
            "missing-column",
            f"the graph needs {ticked(left)}, which the logs cannot hold",
            "give traits in `--customer-table FILE` and calendar terms in `--period-table FILE`, "
            "or list a fixed trait under `unobserved:`",
            nodes=tuple(left),
        )
    return people, calendar, opened


def _check_order(
    name: str, purchases: Events, paid: Array, contacts: Events, rows: Array, periods: int, clock: Clock
) -> None:
    """Refuse contacts that come on the heels of a purchase more often than the firm's schedule explains."""
    if purchases.times.dtype.kind != "M":
        return

    def inside(events: Events, marks: Array) -> pd.DataFrame:
        marks = marks & events.within(periods)
        return pd.DataFrame(
            {"who": events.who[marks], "period": events.period[marks], "at": events.times[marks]}
        )

    sent = inside(contacts, rows).groupby(["who", "period"], as_index=False).min()
    pairs = inside(purchases, paid).groupby(["who", "period"], as_index=False).min()
    pairs = pairs.merge(sent, on=["who", "period"], suffixes=("", "_sent"))
    # What chance would give: the same purchases against everyone's first contact of that period.
    schedule = sent.sort_values("at")
    times, ends = schedule["at"].to_numpy(), np.searchsorted(schedule["period"], np.arange(periods + 1))
    begin, end = ends[pairs["period"]], ends[pairs["period"] + 1]
    chance = (end - np.searchsorted(times, pairs["at"].to_numpy())) / (end - begin)
    after = int((pairs["at_sent"] >= pairs["at"]).sum())
    # A contact that works brings purchases on its own day, which plain dates cannot put in order.
    tied = (np.searchsorted(times, pairs["at"], "right") - np.searchsorted(times, pairs["at"])) / (
        end - begin
    )
    same = int((pairs["at_sent"] == pairs["at"]).sum())
    later, expected = after - same, float((chance - tied).sum())
    if later > expected + max(5 * np.sqrt(expected + 1), 0.05 * len(pairs)):
        raise Refusal.of(
            "contact-follows-purchase",
            f"in {later:,} of the {len(pairs):,} {clock.period}s with both, "
            f"`{name}` came after the purchase, "
            f"where the schedule explains {expected:,.0f}",
            f"leave receipts and other triggered messages out of the log; {SENDS}",
            nodes=(name,),
        )
