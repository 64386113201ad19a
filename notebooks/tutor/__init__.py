"""The workshop's tutor: it checks answers, shows solutions and draws the pictures that dagkit lacks.

The site's course asks the same tutor, in a browser that has NumPy and no pandas or Matplotlib. So those two
are imported only where a table or a picture is handed to a notebook.
"""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagkit import DagkitError
from tutor import corrib, graphs, matching, predictions, two_worlds
from tutor.graphs import app_customers, app_graph, coupon_graph
from tutor.matching import twins
from tutor.replies import Exercises, Reply, Unreadable, blank, retold, wrong
from tutor.two_worlds import six_customers

if TYPE_CHECKING:
    from tutor.pictures import (
        plot_bands,
        plot_break_even,
        plot_controls,
        plot_draws,
        plot_slots,
        plot_two_worlds,
    )

__all__ = [
    "app_customers",
    "app_graph",
    "check",
    "coupon_graph",
    "plot_bands",
    "plot_break_even",
    "plot_controls",
    "plot_draws",
    "plot_slots",
    "plot_two_worlds",
    "six_customers",
    "solution",
    "twins",
]  # fmt: skip

EXERCISES: Exercises = {
    name: judge
    for module in (corrib, graphs, matching, predictions, two_worlds)
    for name, judge in module.EXERCISES.items()
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tutor' has no attribute {name!r}")
    return getattr(import_module("tutor.pictures"), name)


def check(exercise: str, answer: object = ...) -> Reply:
    """Say whether an answer is right and why. It never raises, so a notebook always runs to its end."""
    name = str(exercise)
    if name not in EXERCISES:
        return _no_such(name)
    if blank(answer):
        return Reply("waiting", "Put your answer in place of the dots, and run this cell again.", name)
    try:
        reply = EXERCISES[name](answer)
    except Unreadable as problem:
        reply = wrong(str(problem))
    except DagkitError as error:
        reply = wrong(retold(error.findings))
    return replace(reply, exercise=name)


def solution(exercise: str) -> Reply:
    """The worked answer, from solutions.md."""
    name = str(exercise)
    text = (Path(__file__).parents[1] / "solutions.md").read_text(encoding="utf-8")
    found = re.search(rf"^### {re.escape(name)} .*?```python\n(.*?)```", text, re.MULTILINE | re.DOTALL)
    return Reply("solution", found[1], name) if found else _no_such(name)


def _no_such(name: str) -> Reply:
    return wrong(f'There is no exercise `{name}`. Give its number in quotes, such as `"1.2"`.')
