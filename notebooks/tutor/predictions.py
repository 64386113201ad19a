"""Predict what a control will do. The verdict comes from the graph, and the direction from a simulation."""

from functools import cache, partial
from typing import Any

import dagkit
from tutor.replies import Exercises, Reply, choice, names, right, wrong

ROWS = 100_000  # as in the notebooks, so that the tutor's figures are those of the picture


@cache
def _experiment(graph: str, control: str) -> Any:
    """The figures without the control, and with it."""
    experiment = dagkit.compare_controls(dagkit.from_gallery(graph), [[], [control]], n=ROWS)
    return experiment.to_dict()["choices"]


def judge_direction(answer: Any, estimate: float, truth: float, valid: bool, why: str) -> Reply:
    """Whether an estimate is too high, too low or about right. `why` is the story behind the truth."""
    actual = "about right" if valid else "too high" if estimate > truth else "too low"
    picked = choice(answer, ("too high", "too low", "about right"))
    if picked == actual:
        return right(f"{why} The estimate is {estimate:.1f}, and the truth is {truth:.1f}.")
    if picked == "about right":
        return wrong(f"This comparison is not a fair one. {why}")
    if valid:
        return wrong(f"Nothing pushes this comparison either way. {why}")
    return wrong(f"It is biased, as you say, but in the other direction. {why}")


def _direction(graph: str, control: str, held: bool, why: str, answer: Any) -> Reply:
    row = _experiment(graph, control)[int(held)]
    return judge_direction(answer, row["effect"], row["truth"], row["valid"], why)


def _what_it_does(graph: str, control: str, why: str, answer: Any) -> Reply:
    without, held = _experiment(graph, control)
    if without["valid"] != held["valid"]:
        actual = "removes bias" if held["valid"] else "adds bias"
    else:
        narrower = held["high"] - held["low"] < without["high"] - without["low"]
        actual = "less noise" if narrower else "more noise"
    picked = choice(answer, ("removes bias", "adds bias", "less noise", "more noise"))
    if picked == actual:
        return right(why)
    if picked == "removes bias":
        slip = "There is no bias to remove: with no controls, no back door is open."
    elif picked == "adds bias":
        slip = f"Holding `{control}` fixed blocks none of the effect and opens no path, so it adds no bias."
    elif actual.endswith("bias"):
        slip = "Something worse than noise happens: the estimate moves away from the truth."
    else:
        slip = "It does change only the noise, but the other way."
    return wrong(f"{slip} {why}")


_TRIPLES = ("price -> basket -> profit", "ice_cream <- sunshine -> sun_cream", "quality -> award <- budget")
_SHAPES = {
    "fork": "both arrows leave the middle",
    "chain": "one arrow enters the middle and one leaves",
    "collider": "both arrows point into the middle",
}


def _shapes(answer: Any) -> Reply:
    picked = [choice(word, _SHAPES) for word in names(answer)]
    if len(picked) != len(_TRIPLES):
        return wrong(f"Give one shape for each of the {len(_TRIPLES)} lines, in order.")
    for text, shape in zip(_TRIPLES, picked, strict=True):
        middle = text.split()[2]
        actual = ("fork", "chain", "collider")[len(dagkit.parse(text).graph.parents[middle])]
        if shape != actual:
            return wrong(f"In a {shape}, {_SHAPES[shape]}. In `{text}`, {_SHAPES[actual]}.")
    return right("Every path in every graph, however large, is made of these three shapes.")


EXERCISES: Exercises = {
    "2.1": partial(
        _direction, "fork", "loyalty", False,
        "Loyal customers get the codes and spend more anyway, so the codes get credit for their loyalty.",
    ),
    "2.2": partial(
        _direction, "chain", "visits", True,
        "The ad works by adding visits. Among people with the same visits, it has nothing left to do.",
    ),
    "2.3": partial(
        _direction, "collider", "review", False,
        "Gifts are random, and a review comes afterwards. Left alone, it cannot spoil the comparison.",
    ),
    "2.4": partial(
        _direction, "collider", "review", True,
        "A reviewer with no gift must have had another reason to write: a big order. "
        "So among reviewers, those with a gift look like small spenders.",
    ),
    "2.5": _shapes,
    "4.1": partial(
        _what_it_does, "precision-control", "last_year",
        "`last_year` explains most of the differences in spend, so the banner's part is easier to see.",
    ),
    "4.2": partial(
        _what_it_does, "treatment-predictor", "monday",
        "Within one weekday, nearly everyone got the same treatment, so few are left to compare.",
    ),
    "4.3": partial(
        _what_it_does, "outcome-descendant", "vip",
        "`vip` is made from `spend`. Holding it fixed holds part of the outcome fixed, and hides the effect.",
    ),
    "4.4": partial(
        _what_it_does, "m-bias", "online_billing",
        "`online_billing` is a collider. Holding it fixed links `likes_tech` to `income`, and so opens "
        "a path from `app` to `spend`. Coming first does not make a control safe.",
    ),
}  # fmt: skip
