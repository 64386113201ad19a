"""Potential outcomes: six customers whose spend is known both with the email and without."""

from itertools import combinations
from typing import Any

import pandas as pd

from tutor.replies import Exercises, Reply, judge_choice, judge_number


def six_customers() -> pd.DataFrame:
    columns = {
        "email": [0, 0, 0, 1, 1, 1],
        "spend_without": [10, 14, 24, 30, 40, 50],
        "spend_with": [12, 16, 26, 34, 46, 58],
    }
    return pd.DataFrame(columns, index=pd.Index(list("ABCDEF"), name="customer"))


def plain_gap(six: pd.DataFrame, emailed: list[str]) -> float:
    return float(six.loc[emailed, "spend_with"].mean() - six.drop(emailed)["spend_without"].mean())


def gaps_of_every_draw(six: pd.DataFrame) -> pd.Series:
    """The plain gap for each way to email half of the customers, by the names drawn."""
    draws = combinations(six.index, len(six) // 2)
    return pd.Series({"".join(draw): plain_gap(six, list(draw)) for draw in draws})


SIX = six_customers()
EFFECTS = SIX["spend_with"] - SIX["spend_without"]
EMAILED = list(SIX.index[SIX["email"] == 1])
EFFECT = EFFECTS[EMAILED].mean()
GAP = plain_gap(SIX, EMAILED)


def _effect_on_the_emailed(answer: Any) -> Reply:
    praise = f"The email added €{EFFECT:.0f} each. Yet the plain gap for these six is €{GAP:.0f}."
    slips = [
        (GAP, "That is the plain gap, which compares different people. Compare each one with themselves."),
        (EFFECTS.mean(), "That is the average over all six. Keep only the three who were emailed."),
        (EFFECTS.drop(EMAILED).mean(), "That is the effect on A, B and C, who were not emailed."),
        (EFFECTS[EMAILED].sum(), "That is the total for the three. Take the average."),
        (SIX["spend_with"][EMAILED].mean(), "That is all they spent. Subtract what they would have anyway."),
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
        (GAP - EFFECTS.mean(), "You took the effect on all six from the gap. Only D, E and F got the email."),
        (SIX["spend_without"][EMAILED].mean(), "That is D, E and F alone. Subtract the same for A, B and C."),
    ]
    hint = "Average `spend_without` for D, E and F. Subtract its average for A, B and C."
    return judge_number(answer, GAP - EFFECT, praise, slips, hint, within=0.05)


def _drawn_from_a_hat(answer: Any) -> Reply:
    gaps = gaps_of_every_draw(SIX)
    candidates = {"zero": 0, "the true effect": EFFECTS.mean(), "still too high": GAP}
    truth = min(candidates, key=lambda option: abs(candidates[option] - gaps.mean()))
    replies = {
        "zero": "The head start averages zero. But those drawn still get the email, and it still works.",
        "the true effect": (
            f"One draw can be far out, but the {len(gaps)} possible draws average €{gaps.mean():.0f}, "
            "the true effect over all six. That is why A/B tests work."
        ),
        "still too high": "A hat cannot tell who is keen. Big spenders are left out as often as picked.",
    }
    return judge_choice(answer, truth, replies)


EXERCISES: Exercises = {"1.3": _effect_on_the_emailed, "1.4": _head_start, "1.5": _drawn_from_a_hat}
