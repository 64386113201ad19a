"""Find a rule of two conditions, such as "has spent, and visited twice", that sets a response apart.

A short table may show such a rule clearly, and yet neither condition, nor their product, beside straight
lines. If it decides the treatment, an estimate that missed it would compare rows that have no counterpart.

Reference: Breiman, Friedman, Olshen and Stone (1984), whose trees split a response in this way.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dagkit_estimators.core.glm import GlmFit, Response
from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import Array, Block, Rows, size, where
from dagkit_estimators.core.terms import Condition, Level, Rule
from dagkit_estimators.nuisance.shapes import Histogram, first_best

_FEWEST = 5  # rows that a rule must take in, and leave out
_CLEARLY = 10  # times the noise: what a second condition must add, being the best of very many
_EXCEPTIONS = 0.05


class _Split(NamedTuple):
    new: Condition
    explained: float  # a sum of squares


def find_rule(
    rows: Rows, response: Response, histograms: Sequence[Histogram], levels: Sequence[Level]
) -> Rule | None:
    """The pair of conditions that best sets the response apart, or None if one condition does as well.

    It finds the best single condition, adds the best second one, and then chooses the first again to suit
    the second. A response that is modelled in one arm is read in both, each about its own mean, so that
    every row helps to place a cut.
    """
    name = response.name
    own, other = rows.fold(partial(_arms, response))

    def centred(block: Block) -> Array:
        return np.asarray(block[name] - np.where(response.used(block), own.mean, other.mean))

    best = partial(_best_beside, rows, centred, histograms, levels)
    if not (first := best(None)) or not (second := best(first.new, or_not=True)):
        return None
    noise = ((own.scatter + other.scatter)[0, 0] - second.explained) / (own.weight + other.weight)
    last = best(second.new) if second.explained - first.explained > _CLEARLY * noise else None
    return Rule((last.new, second.new)) if last else None


def _arms(response: Response, block: Block) -> tuple[Moments, Moments]:
    values, used = block[response.name][:, None], response.used(block)
    return Moments.of(values, used), Moments.of(values, 1 - used)


def _best_beside(
    rows: Rows,
    centred: Callable[[Block], Array],
    histograms: Sequence[Histogram],
    levels: Sequence[Level],
    held: Condition | None,
    or_not: bool = False,
) -> _Split | None:
    """The condition that, with the `held` one (or its opposite), takes in the rows least like the rest."""
    taken = held.term.names if held else ()
    histograms = [histogram for histogram in histograms if histogram.grid.name not in taken]
    levels = [level for level in levels if level.names != taken]
    widths = [histogram.grid.size for histogram in histograms] + [2] * len(levels)

    def summarise(block: Block) -> tuple[list[Array], int]:
        """Counts and totals by cell, where the held condition is met and where not. A level has two cells."""
        values, fails, sums = centred(block), ~held.values(block) if held else 0, []
        places = [block[h.grid.key] for h in histograms] + [level.values(block) for level in levels]
        for place, width in zip(places, widths, strict=True):
            cells = np.add(place, fails * width, dtype=np.intp)
            both = np.array([np.bincount(cells, weights, 2 * width) for weights in (None, values)])
            sums.append(both.reshape(2, 2, width)[:, : 1 + or_not])
        return sums, size(block)

    sums, count = rows.fold(summarise)
    scores = [_explained(each, count) for each in sums]
    tops = np.array([each.max() for each in scores])
    if not tops.any():
        return None
    at = first_best(tops)
    holds, side, cell = map(int, np.unravel_index(first_best(scores[at].ravel()), scores[at].shape))
    term = (
        histograms[at].step(cell, sums[at][0, side]) if at < len(histograms) else levels[at - len(histograms)]
    )
    return _Split(Condition(term, bool(holds)), tops[at])


def _explained(sums: Array, count: int) -> Array:
    """The sum of squares explained by the rows up to each cell, and by those beyond it."""
    upto = sums.cumsum(axis=-1)
    beyond = upto[..., -1:] - upto
    inside, totals = np.array([upto, beyond]).swapaxes(0, 1)
    allowed = (inside >= _FEWEST) & (inside <= count - _FEWEST) & (inside[::-1] > 0)
    return np.asarray(totals * totals * count / np.where(allowed, inside * (count - inside), np.inf))


def decides(rows: Rows, model: GlmFit, rule: Rule) -> float:
    """The deviance that a logit would shed by the rule, if its rows nearly all have one answer.

    There a score test is no guide, as the chances that it starts from are far from the truth.
    """

    def summarise(block: Block) -> Array:
        inside = where(block, rule.values(block) * model.response.used(block))
        answers = inside[model.response.name]
        chances = np.abs(1 - answers - model.predict(inside))
        return np.array([answers.sum(), (1 - answers).sum(), np.log(chances.clip(1e-300)).sum()])

    sums = rows.fold(summarise)
    shares = sums[:2] / max(sums[:2].sum(), 1)
    return 2 * float(sums[:2] @ np.log(shares.clip(1e-300)) - sums[2]) if shares.min() < _EXCEPTIONS else 0.0
