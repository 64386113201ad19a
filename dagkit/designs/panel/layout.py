"""Each row's unit and period, and from those and the treatment, who launched when."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dagkit.data.frames import load_nodes, only_column
from dagkit.designs.series.calendar import Calendar
from dagkit.designs.series.dark import dark_windows, first_marked
from dagkit.designs.series.grid import MOST_CELLS, doses_of, find_unit, open_for, require_keys
from dagkit.designs.series.launches import listed_units
from dagkit.designs.series.options import LaunchOptions
from dagkit.errors import InputError, Refusal
from dagkit.findings import ticked
from dagkit.graph.model import Model
from dagkit.keywords import flag
from dagkit.options import Options
from dagkit.tables.labels import same
from dagkit.tables.options import ReadOptions
from dagkit.tables.table import Table
from dagkit_estimators.core.rows import Array


@dataclass(frozen=True)
class Layout:
    model: Model
    table: Table
    frame: pd.DataFrame  # indexed by position in the table
    unit: Array
    period: Array
    labels: pd.Index  # of the units
    calendar: Calendar

    @classmethod
    def of(cls, model: Model, data: Any, options: Options) -> Self:
        assert model.unit and model.time
        table, (unit, time) = open_for(model, data, options[ReadOptions]), (model.unit, model.time)
        for statement, name in (("unit", unit), ("time", time)):
            table.place(model.columns_of(name)[0], model.span(name, statement))
        unit, time = model.columns_of(unit)[0], model.columns_of(time)[0]
        # The outcome is read too, since it is what shows a row of totals.
        ends = {only_column(model, node): node for node in (*model.outcomes, *model.treatments)}
        ends = {column: node for column, node in ends.items() if table.has(column)}
        try:
            frame = load_nodes(model, table, ends, {unit: "category", time: "time"})
        except InputError:
            frame = load_nodes(model, table, ends, {unit: "category", time: "category"})
            if frame[time].nunique() != 2:
                raise
        require_keys(frame, (unit, time), table)
        period, calendar = _periods(model, table, frame, time, options[LaunchOptions].start)
        labels = frame[unit].cat.categories
        if len(labels) * len(calendar) > MOST_CELLS:
            message = f"{len(labels):,} units in {len(calendar):,} periods make over {MOST_CELLS:,} cells"
            raise Refusal.of("too-large", message, f"use longer periods, or {flag('method', 'fe')}")
        return cls(model, table, frame, frame[unit].cat.codes.to_numpy(np.intp), period, labels, calendar)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.labels.tolist())

    @property
    def has_treatment(self) -> bool:
        return all(map(self.table.has, self.model.columns_of(self.model.treatments[0])))

    @property
    def labels_of_treatment(self) -> int:
        column = self.model.columns_of(self.model.treatments[0])[0]
        return int(self.frame[column].nunique()) if self.has_treatment else 0

    def places(self, rows: Array) -> Array | slice:
        """Where the rows at these positions in the table are in the frame; -1 for one that is no record."""
        own = self.frame.index
        return slice(None) if np.array_equal(rows, own) else own.get_indexer(pd.Index(rows))


@dataclass(frozen=True)
class BeforeAndAfter(Calendar):
    """Two periods that have names in place of dates."""

    names: tuple[str, ...] = ()

    @cached_property
    def labels(self) -> list[str]:
        return list(self.names)

    def first(self, when: object, option: str) -> int:
        for at, name in enumerate(self.names):
            if same(name, when):
                return at
        raise InputError.of(
            "bad-option", f"{flag(option)} cannot be `{when}`", f"give {ticked(self.names, last='or')}"
        )

    def past(self, when: object, option: str) -> int:
        return self.first(when, option) + 1


def _periods(
    model: Model, table: Table, frame: pd.DataFrame, time: str, start: object
) -> tuple[Array, Calendar]:
    """Each row's period. Of two with names, the later is the `start`, or else the only one with treatment."""
    if frame[time].dtype != "category":
        period, times = pd.factorize(frame[time].to_numpy(), sort=True)
        try:
            return period, Calendar.of(times, time, table.options.dates)
        except InputError:  # a survey's waves need not be evenly spaced
            return period, Calendar(times, np.arange(len(times)), "period", table.options.dates)
    period, names = pd.factorize(frame[time])
    calendar = BeforeAndAfter(np.arange(2.0), np.arange(2), "period", names=tuple(names))
    if start is not None:
        later = calendar.first(start, "start")
    else:
        known = only_column(model, model.treatments[0]) in frame
        on = np.nan_to_num(doses_of(model, frame, table)) != 0 if known else np.zeros(len(frame))
        if (treated := np.bincount(period, on) > 0).sum() != 1:
            message = f"nothing says which of {ticked(calendar.names)} came later"
            raise InputError.of("no-campaign", message, f"give it as {flag('start')}")
        later = int(treated.argmax())
    return 1 * (period == later), replace(calendar, names=calendar.names[:: 1 if later else -1])


@dataclass(frozen=True)
class Rollout:
    """Who launched when. Arrays have a value for each unit, and periods count from the table's first."""

    launch: Array  # `stop` for a unit that is not treated by then
    used: Array
    first: int
    stop: int
    left_out: Mapping[int, str]
    withdrawn: bool  # the launch is that of switching the treatment off
    reverts: tuple[int, int] | None  # a unit and a period in which it is untreated again
    depth: float  # the mean number of rows that a unit has in a period

    @property
    def crowded(self) -> bool:
        """Whether the table is of repeated cross-sections."""
        return self.depth >= 1.5

    @property
    def launches(self) -> Array:
        """Of each treated unit."""
        return np.asarray(self.launch[self.used & (self.launch < self.stop)])


ALWAYS = "it is treated from its first period"


def rollout(
    layout: Layout, unit: Array, period: Array, dose: Array | None, options: LaunchOptions
) -> Rollout:
    """The launches, from the options or else from the rows in which the treatment's `dose` is not 0."""
    model, calendar, count = layout.model, layout.calendar, len(layout.labels)
    first = 0 if options.since is None else calendar.first(options.since, "since")
    stop = len(calendar) if options.end is None else calendar.past(options.end, "end")
    start = None if options.start is None else calendar.first(options.start, "start")
    if max(first, start or 0) >= stop:
        message = f"the dates given leave nothing to count in {calendar.label(0)} to {calendar.label(-1)}"
        raise InputError.of(
            "no-campaign", message, f"check {flag('start')}, {flag('end')} and {flag('since')}"
        )
    cell, states = period * count + unit, np.zeros((2, len(calendar), count), bool)
    states.ravel()[cell if dose is None else cell + (dose != 0) * states[0].size] = True
    seen = states[0] | states[1]
    depth = len(unit) / int(np.count_nonzero(seen))
    states[:, :first] = states[:, stop:] = seen[:first] = seen[stop:] = False
    off, treated = states

    reached = [name for name in model.spillover if name not in model.graph]
    left_out = {find_unit(model, layout.names, name, "`spillover:`"): "spillover" for name in reached}
    chosen = np.ones(count, bool)
    if options.treated:
        chosen = np.isin(np.arange(count), listed_units(model, layout.names, options.treated, left_out))
    chosen[[*left_out]] = False
    steps, opened, dark = np.arange(len(calendar))[:, None], first_marked(seen[:stop]), None
    began = first_marked(treated[:stop])
    if dose is not None and (began < (opened + 1 if start is None else start)).any():
        doses = np.full(seen.shape, np.nan)
        doses.ravel()[cell] = dose
        named = chosen if options.treated else None
        if dark := dark_windows(np.where(seen, doses, np.nan)[:stop], named, start):
            began, treated = dark[0], seen & (steps >= dark[0]) & (steps < dark[1])
            off = seen & ~treated
    # A column that is alike in all units marks only the dates.
    alike = (began <= np.maximum(opened, began.min())).all()
    if not options.treated:
        chosen &= began < stop
    elif not alike:
        others = np.flatnonzero(~chosen & (began < stop)).tolist()
        left_out = dict.fromkeys(others, f"`{model.treatments[0]}` says that it was treated too") | left_out
    launch = np.where(chosen, began if start is None else start, stop)
    if not (launch < stop).any():
        name = model.treatments[0]
        cause = f"there is no column `{name}`" if dose is None else f"`{name}` is never on in these rows"
        advice = f"give {flag('treated', metavar='A,B')} and {flag('start', metavar='DATE')}"
        raise InputError.of("no-campaign", f"nothing says who was treated, and when: {cause}", advice)

    again = off & (steps >= np.maximum(launch, began))
    if options.end is not None:  # the user has said what counts as treated, unless a period is both
        again &= treated
    elif again.any():
        stop = int(np.flatnonzero((treated & chosen).any(axis=1))[-1]) + 1
    reverts = next(((who, when) for when, who in np.argwhere(again[:stop])[:1].tolist()), None)
    always = (launch <= opened) & (launch < stop)
    left_out = dict.fromkeys(np.flatnonzero(always).tolist(), ALWAYS) | left_out
    used = opened < stop
    used[[*left_out]] = False
    launch = _settled(launch.clip(max=stop), seen, used & (launch < stop)) if start is None else launch
    return Rollout(launch.clip(max=stop), used, first, stop, left_out, bool(dark), reverts, depth)


def _settled(launch: Array, seen: Array, treated: Array) -> Array:
    """A unit that lacks the rows around its launch joins a cohort whose date is certain, if one fits."""
    units = np.flatnonzero(treated)
    sure = seen[launch[units] - 1, units]
    dates, launch = np.unique(launch[units[sure]]), launch.copy()
    unsure = units[~sure]
    if len(dates) and len(unsure):
        earlier = dates[np.searchsorted(dates, launch[unsure], "right") - 1]
        steps = np.arange(len(seen))[:, None]
        untreated = (seen[:, unsure] & (steps >= earlier) & (steps < launch[unsure])).any(axis=0)
        launch[unsure] = np.where(untreated, launch[unsure], np.minimum(earlier, launch[unsure]))
    return launch
