"""Exercises on the free-shipping trial."""

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING, Any

import dagkit
from dagkit.findings import ticked
from dagkit.results.estimate import Estimate
from dagkit.simulation.binding import bound
from dagkit.simulation.examples.free_shipping import LIFT, columns
from tutor.predictions import judge_direction
from tutor.replies import Exercises, Reply, choice, judge_choice, right, wrong

if TYPE_CHECKING:
    import pandas as pd

GRAPH = dagkit.from_gallery("free-shipping")
CONFOUNDERS = ("plan", "sessions", "yearly_purchases")
_TWINS = {
    name: dict(zip((*CONFOUNDERS, "free_shipping", "converted"), row, strict=True))
    for name, row in {
        "Ours": ("plus", 9, 4, "yes", "yes"),
        "A": ("plus", 9, 4, "yes", "no"),
        "B": ("basic", 9, 4, "no", "yes"),
        "C": ("plus", 9, 4, "no", "no"),
        "D": ("plus", 2, 1, "no", "yes"),
    }.items()
}
_trial = cache(columns)


def matched_on(controls: Collection[str]) -> Estimate:
    """What an analyst gets who believes these to be the only confounders."""
    believed = GRAPH.without_nodes(*(node for node in CONFOUNDERS if node not in controls))
    method = "psm" if controls else "naive"
    return dagkit.estimate(believed, bound(believed, _trial()), method)[method]


def twins() -> "pd.DataFrame":
    """One customer who got free shipping, and four who might be compared with them."""
    import pandas as pd

    return pd.DataFrame.from_dict(_TWINS, orient="index")


def _twin(answer: Any) -> Reply:
    name = choice(answer, list(_TWINS)[1:])
    ours, other = _TWINS["Ours"], _TWINS[name]
    if other["free_shipping"] == ours["free_shipping"]:
        return wrong(f"{name} got free shipping too, so cannot show what happens without it.")
    controls = sorted(dagkit.adjustment_set(GRAPH) or ())
    if unlike := [control for control in controls if other[control] != ours[control]]:
        return wrong(
            f"{name} differs in {ticked(unlike)}, which could explain any gap. "
            "Ignore `converted` when you choose: matching on the outcome would erase the effect."
        )
    return right(f"{name} is alike in every confounder and had no free shipping. The outcome plays no part.")


def _balanced_on_plan(answer: Any) -> Reply:
    why = (
        "Within each plan, the offer still went to the busier customers, who convert more anyway. "
        "A balance check sees only the variables that you give it."
    )
    valid = dagkit.is_adjustment_set(GRAPH, ["plan"])
    return judge_direction(answer, 100 * matched_on(["plan"]).effect, 100 * LIFT, valid, why)


def _no_overlap(answer: Any) -> Reply:
    replies = {
        "use other plans": "Customers on other plans convert at other rates. That brings the bias back.",
        "get more rows": "Under that rule, every new premium customer has free shipping too. Still no twins.",
        "cannot be done": (
            "No premium customer shows what happens without it. You can answer for the other plans, "
            "or hold some premium customers out next time."
        ),
    }
    return judge_choice(answer, "cannot be done", replies)


EXERCISES: Exercises = {"5.2": _twin, "5.3": _balanced_on_plan, "5.4": _no_overlap}
