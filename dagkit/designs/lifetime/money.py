"""What a purchase earns and a contact costs, and how far ahead to count."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dagkit.designs.lifetime.gates import Prepared
from dagkit.designs.lifetime.options import ValueOptions
from dagkit.errors import InputError
from dagkit.findings import ticked
from dagkit.graph.model import Model
from dagkit.results.decision import DecisionOptions
from dagkit_estimators.lifetime.panel import Array
from dagkit_estimators.lifetime.value import Horizon


@dataclass(frozen=True)
class Money:
    earns: Array  # (customers,): from one period with a purchase
    costs: Array | None  # (channels,): of one contact
    horizon: Horizon
    measure: str  # what values are in: "purchases", "revenue" or "profit"

    @classmethod
    def of(cls, model: Model, prepared: Prepared, decision: DecisionOptions, options: ValueOptions) -> Self:
        panel, costs = prepared.panel, contact_costs(model, decision, options)
        in_money = prepared.spent is not None or decision.worth is not None
        if not in_money and (costs is not None or decision.margin is not None):
            message = (
                f"`{model.outcomes[0]}` is yes or no, so a margin or a cost has nothing to be set against"
            )
            raise InputError.of("bad-option", message, "give the revenue of one purchase, as in `--worth 40`")
        earns = np.ones(len(panel))
        if prepared.spent is not None:
            earns = _usual_amounts(prepared.spent, (panel.bought & panel.seen).sum(axis=1))
        earns *= (1 if decision.worth is None else decision.worth) * (
            1 if decision.margin is None else decision.margin
        )
        if costs is not None and costs.max() > 20 * earns.mean() > 0:
            message = (
                f"a contact cannot well cost {costs.max():,g} when a purchase brings {earns.mean():,.2f}"
            )
            raise InputError.of("bad-option", message, "for `clv`, give the cost of one contact")
        years = panel.weeks * 7 / 365.25
        horizon = Horizon(
            options.horizon or min(max(round(1 / years), 1), 4000), (1 + options.discount) ** -years
        )
        measure = "purchases" if not in_money else "revenue" if decision.margin is None else "profit"
        return cls(earns, costs, horizon, measure)


def contact_costs(model: Model, decision: DecisionOptions, options: ValueOptions) -> Array | None:
    channels = model.treatments
    if options.costs is None:
        return None if decision.cost is None else np.full(len(channels), decision.cost)
    if decision.cost is not None:
        raise InputError.of("bad-option", "`cost` and `costs` say the same thing", "give one of them")
    given: Any = options.costs
    try:
        pairs = (
            given.items() if isinstance(given, Mapping) else (p.rsplit("=", 1) for p in str(given).split(","))
        )
        costs = {str(name).strip(): float(cost) for name, cost in pairs}
    except (TypeError, ValueError):
        costs = {}
    if costs.keys() != set(channels) or not all(0 <= cost < np.inf for cost in costs.values()):
        example = ",".join(f"{name}=0.1" for name in channels)
        advice = f"give a cost of 0 or more for {ticked(channels)}, as in `{example}`"
        raise InputError.of("bad-option", f"`costs` cannot be `{given}`", advice)
    return np.array([costs[name] for name in channels])


def _usual_amounts(totals: Array, counts: Array) -> Array:
    """Each customer's mean amount, pulled toward everyone's the fewer purchases it rests on (Bühlmann 1967).

    The square of a mean's distance from the overall one is, on average, between + within / count.
    """
    buyers = counts > 0
    means = totals[buyers] / counts[buyers]
    overall = totals.sum() / counts.sum()
    design = np.column_stack([np.ones(len(means)), 1 / counts[buyers]])
    between, within = np.maximum(np.linalg.lstsq(design, (means - overall) ** 2)[0], 0)
    usual = np.full(len(totals), float(overall))
    if between:
        usual[buyers] += (means - overall) * between / (between + within / counts[buyers])
    return usual
