"""What a campaign's increment cost, and what it brought back."""

import math
from collections.abc import Mapping
from typing import Any

from dagkit.results.decision import DecisionOptions


def priced(increment: Mapping[str, float], options: DecisionOptions) -> dict[str, Any] | None:
    """Each figure with its interval, or None when no option asks for money.

    With a margin and no `worth`, the outcome is revenue. With neither, the return is in its own units.
    """
    if not options.asked:
        return None

    def times(factor: float, less: float = 0.0) -> dict[str, float]:
        low, high = sorted(increment[end] * factor - less if factor else -less for end in ("low", "high"))
        return {"effect": increment["effect"] * factor - less, "low": low, "high": high}

    cost, margin = options.cost, options.margin
    worth = 1.0 if options.worth is None else options.worth
    is_money = options.worth is not None or margin is not None
    figures: dict[str, Any] = {
        "cost": cost,
        "margin": margin,
        "worth": options.worth,
        "currency": options.currency,
    }
    figures["revenue"] = times(worth) if is_money else None
    figures["profit"] = None if margin is None else times(worth * margin)
    figures |= dict.fromkeys(("cost_per_extra", "return", "net", "verdict"))
    if not cost:
        return figures
    # No increment has no price, so an interval that reaches zero has no upper end.
    ends = {"effect": "effect", "low": "high", "high": "low"}
    figures["cost_per_extra"] = {
        end: cost / increment[other] if increment[other] > 0 else math.inf for end, other in ends.items()
    }
    figures["return"] = times(worth / cost)
    if is_money:
        net = times(worth * (1.0 if margin is None else margin), cost)
        pays = net["low"] > 0 and margin is not None
        figures["verdict"] = "does not pay" if net["high"] < 0 else "pays" if pays else "unclear"
        figures["net"] = None if margin is None else net
    return figures
