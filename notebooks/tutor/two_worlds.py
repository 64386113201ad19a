"""Potential outcomes: six customers whose spend is known both with the email and without."""

from collections.abc import Collection
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, Any

from tutor.replies import Exercises, Reply, judge_choice, judge_number

if TYPE_CHECKING:
    import pandas as pd

WITHOUT = {"A": 10, "B": 14, "C": 24, "D": 30, "E": 40, "F": 50}
WITH = {"A": 12, "B": 16, "C": 26, "D": 34, "E": 46, "F": 58}
EMAILED = "DEF"


def six_customers() -> "pd.DataFrame":
    import pandas as pd

    sent = {name: int(name in EMAILED) for name in WITH}
    return pd.DataFrame({"email": sent, "spend_without": WITHOUT, "spend_with": WITH}).rename_axis("customer")


def _mean(euros: dict[str, int], names: Collection[str]) -> float:
    return fmean(euros[name] for name in names)


def plain_gap(emailed: Collection[str]) -> float:
    return _mean(WITH, emailed) - _mean(WITHOUT, WITH.keys() - set(emailed))


def gaps_of_every_draw() -> dict[str, float]:
    """The plain gap for each way to email half of the customers, by the names drawn."""
    return {"".join(draw): plain_gap(draw) for draw in combinations(WITH, len(WITH) // 2)}


EFFECTS = {name: WITH[name] - WITHOUT[name] for name in WITH}
EFFECT, EFFECT_ON_ALL = _mean(EFFECTS, EMAILED), fmean(EFFECTS.values())
GAP = plain_gap(EMAILED)


def _effect_on_the_emailed(answer: Any) -> Reply:
    praise = f"The email added €{EFFECT:.0f} each. Yet the plain gap for these six is €{GAP:.0f}."
    slips = [
        (GAP, "That is the plain gap, which compares different people. Compare each one with themselves."),
        (EFFECT_ON_ALL, "That is the average over all six. Keep only the three who were emailed."),
        (_mean(EFFECTS, "ABC"), "That is the effect on A, B and C, who were not emailed."),
        (EFFECT * len(EMAILED), "That is the total for the three. Take the average."),
        (_mean(WITH, EMAILED), "That is all they spent. Subtract what they would have anyway."),
    ]
    hint = "Take `spend_with` minus `spend_without` for D, E and F, and average the three."
    return judge_number(answer, EFFECT, praise, slips, hint, within=0.05)


def _head_start(answer: Any) -> Reply:
    praise = (
        f"The plain gap of €{GAP:.0f} is an effect of €{EFFECT:.0f} plus a head start of "
        f"€{GAP - EFFECT:.0f}. The head start is called selection bias."
    )
    slips = [
        (GAP, "That gap still has the email in it. Use `spend_without` for both groups."),
        (EFFECT, "That is what the email added. How far ahead were D, E and F without it?"),
        (GAP - EFFECT_ON_ALL, "You took the effect on all six from the gap. Only D, E and F got the email."),
        (_mean(WITHOUT, EMAILED), "That is D, E and F alone. Subtract the same for A, B and C."),
    ]
    hint = "Average `spend_without` for D, E and F. Subtract its average for A, B and C."
    return judge_number(answer, GAP - EFFECT, praise, slips, hint, within=0.05)


def _drawn_from_a_hat(answer: Any) -> Reply:
    gaps = gaps_of_every_draw().values()
    candidates = {"zero": 0, "the true effect": EFFECT_ON_ALL, "still too high": GAP}
    truth = min(candidates, key=lambda option: abs(candidates[option] - fmean(gaps)))
    replies = {
        "zero": "The head start averages zero. But those drawn still get the email, and it still works.",
        "the true effect": (
            f"One draw can be far out, but the {len(gaps)} possible draws average €{fmean(gaps):.0f}, "
            "the true effect over all six. That is why A/B tests work."
        ),
        "still too high": "A hat cannot tell who is keen. Big spenders are left out as often as picked.",
    }
    return judge_choice(answer, truth, replies)


EXERCISES: Exercises = {"1.3": _effect_on_the_emailed, "1.4": _head_start, "1.5": _drawn_from_a_hat}
