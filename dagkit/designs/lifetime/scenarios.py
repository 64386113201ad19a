"""What each contact policy would be worth over the horizon."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dagkit.designs.lifetime.logs import open_beside
from dagkit.designs.lifetime.money import Money
from dagkit.designs.lifetime.options import ValueOptions
from dagkit.designs.lifetime.records import keys
from dagkit.errors import InputError
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.tables.profile import Want
from dagkit.tables.table import Table
from dagkit_estimators.lifetime import policies
from dagkit_estimators.lifetime.panel import Array, Panel
from dagkit_estimators.lifetime.value import Forecast

RECENT_WEEKS = 13


def with_interval(mean: float, sd: float) -> dict[str, float]:
    mean, reach = float(mean), float(ndtri(0.975) * sd)
    return {"mean": mean, "low": mean - reach, "high": mean + reach}


def recent_periods(panel: Panel) -> int:
    return min(max(round(RECENT_WEEKS / panel.weeks), 6), panel.periods)


@dataclass(frozen=True)
class Planner:
    forecast: Forecast
    money: Money
    options: ValueOptions

    @cached_property
    def today(self) -> Array:
        """Each customer goes on being contacted as often as lately."""
        panel = self.forecast.panel
        rates: Array = panel.contact_rates(recent_periods(panel)) * panel.listed[:, None]
        return rates

    @cached_property
    def prices(self) -> Array:
        """What a contact takes from the budget: its cost, or without costs, one."""
        costs = self.money.costs
        return costs if costs is not None and costs.any() else np.ones(self.forecast.panel.channels)

    @cached_property
    def charges(self) -> Array:
        """The present cost of using each channel in every period. It is paid even for those who have left."""
        costs = np.zeros_like(self.prices) if self.money.costs is None else self.money.costs
        return np.asarray(costs * self.money.horizon.weights.sum())

    @cached_property
    def budget(self) -> float:
        return self.spend(self.today) if self.options.budget is None else self.options.budget

    @cached_property
    def values(self) -> Array:
        """(customers, mixes): each customer's value under each mix of contacts, before their cost."""
        return np.asarray(self.forecast.outlook.purchases * self.money.earns[:, None])

    @cached_property
    def best(self) -> Array:
        return policies.best(self.values, self.charges, self.prices * self.money.horizon.periods, self.budget)

    def spend(self, policy: Array) -> float:
        return float(policy.sum(axis=0) @ self.prices * self.money.horizon.periods)

    def worth(self, policy: Array, against: Array | None = None) -> dict[str, float]:
        """The policy's present value net of its contacts, or that less another's, with a 95% interval."""
        shares, contacts = policies.shares(policy), policy.sum(axis=0)
        if against is not None:
            shares, contacts = shares - policies.shares(against), contacts - against.sum(axis=0)
        mean, sd = self.forecast.total(shares * self.money.earns[:, None])
        return with_interval(mean - float(contacts @ self.charges), sd)

    def scenarios(self, channels: tuple[str, ...], supplied: Array | None) -> list[dict[str, Any]]:
        options, today, listed = self.options, self.today, self.forecast.panel.listed
        none = np.zeros_like(today)
        found = [
            ("none", "No contact", none),
            ("today", "Today's policy", today),
            ("fewer", f"{options.fewer * 100:g}% fewer contacts", today * (1 - options.fewer)),
            ("everyone", "Everyone, always", none + listed[:, None]),
        ]
        if supplied is not None:
            found.append(("list", "Your list", supplied * listed[:, None]))
        for source, target in ((0, 1), (1, 0)) if len(channels) == 2 else ():
            if self.prices[target]:
                title = f"Move {options.move * 100:g}% of `{channels[source]}` to `{channels[target]}`"
                policy = policies.moved(today, source, target, options.move, self.prices, listed)
                found.append((f"move to {channels[target]}", title, policy))
        whose = "today's" if options.budget is None else "the"
        found.append(("best", f"Best use of {whose} budget", self.best))
        periods = self.money.horizon.periods
        return [
            {
                "name": name,
                "title": title,
                "contacts": dict(zip(channels, (policy.sum(axis=0) * periods).tolist(), strict=True)),
                "spend": None
                if self.money.costs is None
                else float(policy.sum(axis=0) @ self.money.costs * periods),
                "value": self.worth(policy),
                "against_none": self.worth(policy, none),
                "against_today": self.worth(policy, today),
            }
            for name, title, policy in found
        ]


def flat(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Nested rows as a table: `value`, `value_low`, `value_high`, `contacts_email`."""
    frame = pd.json_normalize(rows, sep="_")
    return frame.rename(columns=lambda name: name.removesuffix("_mean"))


def read_list(model: Model, data: Any, main: Table, customers: pd.Index) -> tuple[Array, list[Finding]]:
    """A list as a policy: a contact in every period, or at the rate in the channel's column."""
    unit, _ = keys(model)
    if isinstance(data, list | tuple | set | range | np.ndarray | pd.Series | pd.Index):
        data = pd.DataFrame({unit: list(data)})
    table = open_beside(data, (unit,), main)
    columns = [model.columns_of(node)[0] for node in model.treatments]
    rated = [column for column in columns if table.has(column)]
    if len(columns) > 1 and not rated:
        message = "the contact list does not say which channel to use"
        raise InputError.of(
            "missing-column", message, f"give it a column {ticked(columns, last='or')} of 0s and 1s"
        )
    wants: dict[str, Want] = dict.fromkeys(rated, "number")
    frame = table.load({**wants, unit: "category"}).dropna(subset=unit)
    rates = frame.reindex(columns=columns).fillna(0 if rated else 1).to_numpy(float)
    if (bad := ((rates < 0) | (rates > 1)).any(axis=1)).any():
        message = f"{table.where(frame.index[bad.argmax()])} of the contact list has a rate outside 0 to 1"
        raise InputError.of("bad-cell", message, "give the share of periods in which to contact the customer")
    rows = customers.get_indexer(frame[unit].astype(str))
    known = rows >= 0
    findings = list(table.findings)
    if not known.all():
        stranger = frame[unit].iloc[known.argmin()]
        message = (
            f"{(~known).sum():,} of the {len(rows):,} on the contact list are not in the data, "
            f"such as `{stranger}`"
        )
        if known.mean() < 0.5:
            raise InputError.of(
                "logs-disagree", message, f"write `{unit}` as in the data, such as `{customers[0]}`"
            )
        findings.append(Finding("logs-disagree", "warning", f"{message}; they are left out"))
    policy = np.zeros((len(customers), len(columns)))
    np.maximum.at(policy, rows[known], rates[known])
    return policy, findings
