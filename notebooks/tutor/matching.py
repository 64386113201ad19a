"""Exercises on the free-shipping trial."""

from functools import cache
from typing import Any

import pandas as pd

import dagkit
from dagkit.findings import ticked
from dagkit.simulation.examples.free_shipping import LIFT
from tutor.predictions import judge_direction
from tutor.replies import Exercises, Reply, choice, judge_choice, right, wrong


@cache
def _trial() -> tuple[dagkit.Model, pd.DataFrame]:
    return dagkit.example("free-shipping")


def twins() -> pd.DataFrame:
    """One customer who got free shipping, and four who might be compared with them."""
    rows = {
        "Ours": ("plus", 9, 4, "yes", "yes"),
        "A": ("plus", 9, 4, "yes", "no"),
        "B": ("basic", 9, 4, "no", "yes"),
        "C": ("plus", 9, 4, "no", "no"),
        "D": ("plus", 2, 1, "no", "yes"),
    }
    columns = ["plan", "sessions", "yearly_purchases", "free_shipping", "converted"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def _twin(answer: Any) -> Reply:
    table = twins()
    name = choice(answer, table.index[1:])
    ours, other = table.iloc[0], table.loc[name]
    if other["free_shipping"] == ours["free_shipping"]:
        return wrong(f"{name} got free shipping too, so cannot show what happens without it.")
    controls = sorted(dagkit.adjustment_set(_trial()[0]) or ())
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
    model, trial = _trial()
    matched = dagkit.estimate(model.without_nodes("sessions", "yearly_purchases"), trial, "psm")["psm"]
    valid = dagkit.is_adjustment_set(model, ["plan"])
    return judge_direction(answer, 100 * matched.effect, 100 * LIFT, valid, why)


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
