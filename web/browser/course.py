"""What the course asks: the tutor's reply to an answer, and the figures of each thing to try."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import isfinite
from typing import Any

import dagkit
import tutor
from dagkit.designs.rows.any_controls import attempt
from dagkit.findings import ticked
from dagkit.results.estimate import Estimate
from dagkit.simulation.binding import bound, rows_for
from dagkit.simulation.examples.free_shipping import LIFT
from dagkit.simulation.sampling import sample
from tutor import corrib, matching
from tutor.graphs import judge_controls
from tutor.predictions import ROWS
from tutor.replies import Reply, retold
from web.browser import puzzles

Answer = dict[str, Any]


def check(exercise: str, answer: object) -> Answer:
    return _said(tutor.check(exercise, answer))


def sketch(text: str) -> Answer:
    return {"picture": dagkit.draw(dagkit.parse(text), verdict=False, legend=False).svg}


def controls(text: str, held: Sequence[str]) -> Answer:
    model, rows, truth = _world(text)
    none, yours = attempt(model, rows, ()), attempt(model, rows, held)
    named = ("No controls", none), ("Your controls", yours)
    faults = [replace(fault, help=None) for fault in yours.faults]  # the help would give the answer away
    return {
        "rows": [_row(title, tried.estimate, tried.valid) for title, tried in named if tried.estimate],
        "line": _line("Truth", truth),
        "picture": dagkit.draw(model, adjust=held).svg,
        "words": retold(faults) if faults else "No back door is open, and the effect is left alone.",
    }


@lru_cache(maxsize=4)
def _world(text: str) -> tuple[dagkit.Model, Any, float]:
    """As many rows as the tutor draws, so that its figures are those on the screen."""
    model = dagkit.parse(text)
    return model, rows_for(model, ROWS), dagkit.true_effect(model)


def match(held: Sequence[str]) -> Answer:
    fair = dagkit.is_adjustment_set(matching.GRAPH, held)
    left = [node for node in matching.CONFOUNDERS if node not in held]
    return {
        "rows": [
            _row("Plain gap", _matched(()), False, 100),
            _row("Your match", _matched(tuple(held)), fair, 100),
        ],
        "line": _line("Truth", 100 * LIFT),
        "picture": dagkit.draw(matching.GRAPH, adjust=held).svg,
        "words": f"The groups may still differ in {ticked(left)}." if left else "The groups are now alike.",
    }


_matched = lru_cache(matching.matched_on)


def instrument(strength: float, leak: float) -> Answer:
    """The analyst's graph says that the invitation is an instrument. With a `leak`, the world's does not."""
    believed = dagkit.from_gallery("encouragement")
    equations = {
        "app": f"bernoulli(logistic(-1.5 + {strength}*invited + keenness))",
        "spend": f"40 + 5*app + {leak}*invited + 8*keenness + normal(0, 4)",
    }
    world = dagkit.with_equations(believed.with_arrows(("invited", "spend")), equations)
    analysis = dagkit.estimate(believed, bound(believed, sample(world, 20_000)), ["naive", "iv"])
    share = analysis["iv"].details["first_stage"]
    moved = f"Of 100 who are invited, {100 * share:.0f} install the app because of it."
    blame = " All that it adds by itself is credited to their app, and no table would show it."
    return {
        "rows": [_row("Plain gap", analysis["naive"], False), _row("Instrument", analysis["iv"], not leak)],
        "line": _line("Truth", dagkit.true_effect(world)),
        "picture": dagkit.draw(world if leak else believed, verdict=False).svg,
        "words": moved + blame * bool(leak),
    }


def decide(cost: float) -> Answer:
    analysis = corrib.analysis_at(cost)
    decision = analysis.decision
    assert decision and decision.break_even is not None  # a margin and a cost were given
    return {
        "rows": [_row("Matching", analysis["psm"], None), _row("Instrument", analysis["iv"], None)],
        "line": _line("Break-even", decision.break_even, digits=2),
        "words": f"At a cost of €{cost:,.0f}, the verdict is: `{decision.verdict}`.",
    }


def puzzle(level: str, seed: int) -> Answer:
    model = puzzles.puzzle(level, seed)
    picture = dagkit.draw(model, verdict=False).svg
    return {"text": str(model), "picture": picture, "options": puzzles.candidates(model)}


def solve(text: str, held: Sequence[str]) -> Answer:
    return _said(judge_controls(dagkit.parse(text), held))


def _said(reply: Reply) -> Answer:
    return {"status": reply.status, "text": reply.text, "picture": reply.picture}


def _row(title: str, found: Estimate, fair: bool | None, factor: float = 1) -> Answer:
    low, high = (factor * end if isfinite(end) else None for end in (found.low, found.high))
    at = factor * found.effect
    verdict = {True: ", fair", False: ", biased", None: ""}[fair]
    return {
        "title": title,
        "at": at,
        "low": low,
        "high": high,
        "text": f"{at:z.1f}{verdict}",
        "biased": fair is False,
    }


def _line(title: str, at: float, digits: int = 1) -> Answer:
    return {"at": at, "text": f"{title}: {at:z.{digits}f}"}


CALLS: dict[str, Callable[..., Answer]] = {
    call.__name__: call for call in (check, sketch, controls, match, instrument, decide, puzzle, solve)
}
