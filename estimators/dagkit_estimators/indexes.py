"""Find a weighted sum of numbers that a response bends along.

A tier that is awarded on points, or spending that saturates in overall engagement, is one shape in
such a sum. Products of shapes in each number follow it only roughly, however many there are.

Reference: Friedman and Stuetzle (1981), projection pursuit; Ichimura (1993) for the weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from dagkit_estimators.glm import Fit
from dagkit_estimators.matrix import invert
from dagkit_estimators.moments import Moments
from dagkit_estimators.residuals import Beside
from dagkit_estimators.rows import Array, Block, Rows
from dagkit_estimators.shapes import Histogram, survey
from dagkit_estimators.terms import Factor, Index, Number, Ramp

_KNOTS = (4, 8, 12, *[16] * 11)  # in each round; few at first, while the weights are rough
_SETTLING = 7  # the round from which a number must clearly belong
_HALVINGS = 12
_FAINT = 0.25  # until then
_CLEAR = 6.0  # the squared t that keeps one of a few numbers in the sum


@dataclass(frozen=True)
class Surveyed:
    index: Index
    rows: Rows  # with the index's cells
    histogram: Histogram

    @classmethod
    def of(cls, rows: Rows, index: Index) -> Self | None:
        key = str(index)
        rows = rows.transform(lambda block: {**block, key: index.values(block)})
        moments = rows.fold(lambda block: Moments.of(block[key][:, None]))
        rows, found = survey(rows, [(key, moments.mean[0], moments.sd[0] or 1)], moments.weight)
        return cls(index, rows, found[0]) if found else None


def find_index(rows: Rows, model: Fit, lead: Histogram, noise: float) -> Surveyed | None:
    """The sum that starts from the number `lead`, if any other joins it.

    Each round fits a broken line along the sum, and then moves the weights by a Gauss-Newton step.
    """
    numbers = {f.term.name: f for f in model.design.factors if isinstance(f.term, Number)}
    crowd = 2 * np.log(max(len(numbers) / 5, 1))  # so that more numbers bring no more by chance
    found = Surveyed(Index((lead.grid.name,), (1.0,)), rows, lead)
    for turn, pieces in enumerate(_KNOTS, 1):
        index, knots = found.index, found.histogram.at_shares((np.arange(pieces) + 0.5) / pieces)
        line = Beside.of(rows, model, partial(_hinges, index, knots))
        bends = invert(line.gram) @ line.products
        first, others = numbers[index.names[0]], [f for name, f in numbers.items() if name != index.names[0]]
        both = Beside.of(
            rows, model, partial(_line_moves, index, knots, np.cumsum(bends) - bends / 2, others)
        )
        inverse = invert(both.gram)[: len(others)]
        moves, variances = inverse @ both.products, noise * np.diag(inverse)
        before = _pulls(index, others)
        # A long-tailed number's weight grows slowly from zero, so for some rounds little is asked of it.
        bar = crowd + (_FAINT if 1 < turn < _SETTLING else _CLEAR)
        after = (before + moves) * ((variances > 0) & ((before + moves) ** 2 > bar * variances))
        if not after.any():
            return None
        if turn == len(_KNOTS) or (turn >= _SETTLING and ((after - before) ** 2 <= variances).all()):
            break
        if not (
            moved := Surveyed.of(rows, _index({first: first.scale} | dict(zip(others, after, strict=True))))
        ):
            return None
        found = moved
    gain, sharp = _sharpened(rows, model, index, [numbers[name] for name in index.names], knots, bends)
    return Surveyed.of(rows, sharp) if gain > max(bends @ line.products - len(knots) * noise, 0) else found


def _sharpened(
    rows: Rows, model: Fit, index: Index, members: Sequence[Factor], knots: Array, bends: Array
) -> tuple[float, Index]:
    """The weights for a threshold where the line is steepest, and the sum of squares that it explains.

    A broken line blurs a threshold, and the few rows that it leaves on the wrong side bias an estimate.
    So a ramp is narrowed there for as long as it fits better.
    """
    best, others = (0.0, index), members[1:]
    if len(knots) < 3:
        return best
    slopes, widths = np.cumsum(bends)[:-1], np.diff(knots)
    at = int(np.argmax(np.abs(slopes - np.median(slopes)) * widths))
    cut, reach = knots[at] + widths[at] / 2, widths[at]
    centres, scales = np.array([(factor.centre, factor.scale) for factor in others]).T
    for _ in range(_HALVINGS):
        beside = Beside.of(
            rows, model, partial(_ramp_moves, index, Ramp("", cut - reach, cut + reach), others)
        )
        solved = invert(beside.gram) @ beside.products
        if not solved[0] or (gain := beside.products[0] ** 2 / beside.gram[0, 0]) <= best[0]:
            break
        best, shift, moves = (gain, index), solved[1] / solved[0], solved[2:] / solved[0] / scales
        index = Index(index.names, (1.0, *(index.weights[1:] + moves).tolist()))
        cut, reach = cut + moves @ centres - shift, reach / 2
    return best


def _pulls(index: Index, numbers: Sequence[Factor]) -> Array:
    """The index's weights on these numbers when they are standardised."""
    weights = dict(zip(index.names, index.weights, strict=True))
    return np.array([weights.get(factor.term.names[0], 0) * factor.scale for factor in numbers])


def _index(pulls: Mapping[Factor, float]) -> Index:
    """From the weights of the standardised numbers. The strongest comes first, and sets the unit."""
    members = sorted((factor for factor in pulls if pulls[factor]), key=lambda factor: -abs(pulls[factor]))
    weights = np.array([pulls[factor] / factor.scale for factor in members])
    return Index(tuple(factor.term.names[0] for factor in members), tuple((weights / weights[0]).tolist()))


def _hinges(index: Index, knots: Array, block: Block) -> Array:
    return np.asarray(np.maximum(index.values(block) - knots[:, None], 0).T)


def _line_moves(index: Index, knots: Array, slopes: Array, others: Sequence[Factor], block: Block) -> Array:
    """How the broken line moves with the weight of each other number, and with each of its bends."""
    slope = np.interp(index.values(block), knots, slopes)
    return np.vstack([*(factor.values(block) * slope for factor in others), _hinges(index, knots, block).T]).T


def _ramp_moves(index: Index, ramp: Ramp, others: Sequence[Factor], block: Block) -> Array:
    """The ramp, and how it moves with its place and with the weight of each other number."""
    values = ramp.values({ramp.name: index.values(block)})
    slope = (1 - values * values) * 2 / (ramp.high - ramp.low)
    return np.array([values, slope, *(factor.values(block) * slope for factor in others)]).T
