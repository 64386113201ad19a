"""Customers' records on a grid of periods, and the parts that both of their readers share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dagkit.designs.lifetime.options import DAYS
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.graph.names import spell
from dagkit.tables import labels
from dagkit.tables.profile import Want
from dagkit_estimators.lifetime.panel import Array

MOST_PERIODS = 2_000
MOST_CELLS = 300_000_000
MOST_LEVELS = 30
# A trait this many sds from the mean would set its own slope, and stretch everyone's grid.
FURTHEST = 5.0


@dataclass(frozen=True)
class Records:
    customers: pd.Index
    period: str  # its name, such as "week"
    days: float  # its length
    last: str  # the last period, as the user would write it
    bought: Array  # (customers, periods)
    contacted: Array  # (channels, customers, periods)
    seen: Array
    spent: Array | None  # (customers, periods), when the outcome is an amount
    traits: Mapping[str, pd.DataFrame]  # node -> its columns, with a row for each customer
    calendar: Mapping[str, pd.DataFrame]  # with a row for each period
    varying: tuple[str, ...]  # nodes that are neither
    rows_read: int
    rows_used: int
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Clock:
    """Cuts dates into periods. Times that are numbers are periods already."""

    period: str
    weekday: int = 0  # on which a week starts, from Monday

    @classmethod
    def of(cls, period: str, sends: Array) -> Self:
        """Weeks start on the day of most sends, so that a week's purchases come after its contacts."""
        if sends.dtype.kind != "M" or not len(sends):
            return cls(period)
        return cls(period, int(np.bincount((sends.astype("M8[D]").astype(int) + 3) % 7).argmax()))

    def __call__(self, times: Array) -> Array:
        if times.dtype.kind != "M":
            return np.floor(times).astype(int)
        if self.period == "week":
            return np.asarray((times.astype("M8[D]").astype(int) + 3 - self.weekday) // 7)
        return times.astype("M8[M]" if self.period == "month" else "M8[D]").astype(int)

    def start(self, periods: Array | int) -> Array:
        """The first day of each period."""
        if self.period == "week":
            return np.asarray(periods * 7 - 3 + self.weekday).astype("M8[D]")
        return np.asarray(periods).astype("M8[M]" if self.period == "month" else "M8[D]").astype("M8[D]")


def period_name(days: float) -> str:
    return next((name for name, length in DAYS.items() if abs(days / length - 1) < 0.1), "period")


def keys(model: Model) -> tuple[str, str]:
    if not (model.unit and model.time):
        message = "lifetime value needs to know which columns hold the customer and the period"
        raise InputError.of("not-a-panel", message, "add lines such as `unit: customer` and `time: week`")
    return model.unit, model.time


def wanted(model: Model, nodes: Iterable[str], others: Mapping[str, Want]) -> dict[str, Want]:
    """How to load each column of these nodes, and some others."""
    found: dict[str, Want] = {c: model.about(n).type or "auto" for n in nodes for c in model.columns_of(n)}
    return found | dict(others)


def amounts(model: Model, node: str, frame: pd.DataFrame) -> Array:
    """A contact's or a purchase's column as numbers, above zero where it happened, and NaN for a gap."""
    column, *others = model.columns_of(node)
    values, yes = frame[column], model.about(node).treated
    if others:
        raise InputError.of("bad-attribute", f"`{node}` can have only one column", span=model.span(node))
    if values.dtype.kind == "f" and yes is None:
        return np.asarray(values)
    codes, found = pd.factorize(values)
    words = [str(word) for word in found]
    no = labels.untreated(words) if len(words) == 2 else None
    marks = [word != no if yes is None else labels.same(word, yes) for word in words]
    if not any(marks) or (yes is None and no is None):
        raise InputError.of(
            "unclear-treatment",
            f"column `{column}` holds {ticked(words)}, and it is not clear which means yes",
            f"correct the cells, or name the value in the graph: `{spell(node)} [treated=...]`",
            nodes=(node,),
        )
    return np.asarray(np.take([*marks, np.nan], codes))


def check_size(customers: int, periods: int) -> None:
    if periods > MOST_PERIODS or customers * periods > MOST_CELLS:
        raise Refusal.of(
            "too-large",
            f"there are {customers:,} customers and {periods:,} periods, and the limits are "
            f"{MOST_PERIODS:,} periods and {MOST_CELLS:,} of both multiplied",
            "look for a mistyped date, or give a longer period, such as `--period week`",
        )


def terms(nodes: Mapping[str, pd.DataFrame], rows: int) -> tuple[tuple[str, ...], Array]:
    """Standardised columns with their names: a number as it is, a label or a gap as a yes/no."""
    found: dict[str, Array] = {}
    for node, frame in nodes.items():
        for column, values in frame.items():
            gaps = values.isna().to_numpy()
            if isinstance(values.dtype, pd.CategoricalDtype):
                counts = values.value_counts()
                levels = counts.index[counts > 0]
                if len(levels) > MOST_LEVELS:
                    message = f"`{column}` has {len(levels):,} labels, and the most is {MOST_LEVELS}"
                    raise Refusal.of("too-large", message, "group the rare ones", nodes=(node,))
                found |= {f"{column} = {level}": np.asarray(values == level, float) for level in levels[1:]}
            elif not gaps.all():
                numbers = values.to_numpy()[~gaps].astype(float)
                centre, reach = numbers.mean(), FURTHEST * numbers.std()
                found[column] = np.full(rows, centre)
                capped = np.clip(numbers, centre - reach, centre + reach)
                found[column][~gaps] = capped if len(pd.unique(numbers)) > 2 else numbers
            found[f"{column} is missing"] = gaps.astype(float)
    found = {
        name: (values - values.mean()) / values.std() for name, values in found.items() if np.ptp(values)
    }
    return tuple(found), np.column_stack([np.empty((rows, 0)), *found.values()])
