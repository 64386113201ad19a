"""Find a rule of two conditions, such as "has spent, and visited twice", that sets a response apart.

A short table may show such a rule clearly, and yet neither condition, nor their product, beside straight
lines. If it decides the treatment, an estimate that missed it would compare rows that have no counterpart.

Reference: Breiman, Friedman, Olshen and Stone (1984), whose trees split a response in this way.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dagkit_estimators.glm import Fit, Response
from dagkit_estimators.moments import Moments
from dagkit_estimators.rows import Array, Block, Rows, size, where
from dagkit_estimators.shapes import Histogram
from dagkit_estimators.terms import Condition, Level, Rule, Step

_FEWEST = 5  # rows that a rule must take in, and leave out
_CLEARLY = 10  # times the noise: what a second condition must add, being the best of very many
_EXCEPTIONS = 0.05


class _Split(NamedTuple):
    held: Condition | None
    new: Condition
    explained: float  # a sum of squares


def find_rule(
    rows: Rows, response: Response, histograms: Sequence[Histogram], levels: Sequence[Level]
) -> Rule | None:
    """The best condition, the best beside it, and then the best beside that in place of the first.

    A response in one arm is followed in both, each about its mean, so that every row helps to place a cut.
    """
    name = response.name
    own, other = rows.fold(partial(_arms, response))

    def centred(block: Block) -> Array:
        return np.asarray(block[name] - np.where(response.used(block), own.mean, other.mean))

    best = partial(_best_beside, rows, centred, histograms, levels)
    first = best([None])
    second = first and best([Condition(first.new.term, holds) for holds in (True, False)])
    last = second and best([second.new])
    if not (first and last and last.held):
        return None
    noise = ((own.scatter + other.scatter)[0, 0] - last.explained) / (own.weight + other.weight)
    return Rule((last.new, last.held)) if last.explained - first.explained > _CLEARLY * noise else None


def _arms(response: Response, block: Block) -> tuple[Moments, Moments]:
    values, used = block[response.name][:, None], response.used(block)
    return Moments.of(values, used), Moments.of(values, 1 - used)


def _best_beside(
    rows: Rows,
    centred: Callable[[Block], Array],
    histograms: Sequence[Histogram],
    levels: Sequence[Level],
    choices: Sequence[Condition | None],
) -> _Split | None:
    """Which of the `choices`, with which further condition, takes in the rows least like the rest."""
    taken = choices[0].term.names if choices[0] else ()
    histograms = [histogram for histogram in histograms if histogram.grid.name not in taken]
    levels = [level for level in levels if level.names != taken]
    if not (histograms or levels):
        return None

    def summarise(block: Block) -> tuple[Array, int]:
        """The count and total of the rows that meet each condition, and then of those that fail it."""
        both = np.array([np.ones(size(block)), centred(block)])
        values = np.vstack([both * choice.values(block) if choice else both for choice in choices])
        cells = [np.array([h.grid.totals(block, each) for each in values])[:, h.filled] for h in histograms]
        flags = [np.dot(values, level.values(block))[:, None] for level in levels]
        met = np.hstack([*(each[:, 1:][:, ::-1].cumsum(axis=1)[:, ::-1] for each in cells), *flags])
        return np.hstack([met, values.sum(axis=1, keepdims=True) - met]), size(block)

    sums, count = rows.fold(summarise)
    inside = sums[::2]
    allowed = np.minimum(inside, count - inside) >= _FEWEST
    scores = sums[1::2] ** 2 * allowed * count / np.maximum(inside * (count - inside), 1)
    if not scores.any():
        return None
    # Cuts that take in the same rows tie. The narrowest wins, whichever way the number is counted.
    alone = np.concatenate(
        [*(h.counts[h.filled][:0:-1].cumsum()[::-1] for h in histograms), np.zeros(len(levels))]
    )
    widths = np.where(scores >= scores.max() * (1 - 1e-9), np.r_[alone, count - alone], np.inf)
    choice, failing, at = map(int, np.unravel_index(widths.argmin(), (len(choices), 2, len(alone))))
    for histogram in histograms:
        if at < len(histogram.filled) - 1:
            step = Step(histogram.grid.name, float(histogram.lows[histogram.filled[at + 1]]))
            return _Split(choices[choice], Condition(step, not failing), scores.max())
        at -= len(histogram.filled) - 1
    return _Split(choices[choice], Condition(levels[at], not failing), scores.max())


def decides(rows: Rows, model: Fit, rule: Rule) -> float:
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
