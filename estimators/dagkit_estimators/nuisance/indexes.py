"""Find a weighted sum of numbers that a response bends along.

A tier that is awarded on points, or spending that saturates in overall engagement, is one shape in
such a sum. Products of shapes in each number follow it only roughly, however many there are.

Reference: Friedman and Stuetzle (1981), projection pursuit; Ichimura (1993) for the weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from dagkit_estimators.core.glm import GlmFit
from dagkit_estimators.core.matrix import invert
from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import Array, Block, Rows
from dagkit_estimators.core.terms import Along, Factor, Index, Number, Step, Term
from dagkit_estimators.nuisance.residuals import Beside
from dagkit_estimators.nuisance.shapes import Histogram, binned
from dagkit_estimators.nuisance.thresholds import FAR, find_threshold

_KNOTS = (4, 8, *[16] * 6)  # in each round; few at first, while the weights are rough
_NEAR = 10  # rows
_CLEAR = 6.0  # the squared t that keeps one of a few numbers in the sum


@dataclass(frozen=True)
class BinnedIndex:
    index: Index
    rows: Rows  # with the index's cells
    histogram: Histogram
    cut: float | None = None  # where the response jumps, if it does

    @classmethod
    def of(cls, rows: Rows, index: Index) -> Self | None:
        key = repr(index)
        rows = rows.transform(lambda block: {**block, key: index.values(block)})
        moments = rows.fold(lambda block: Moments.of(block[key][:, None]))
        rows, found = binned(rows, [(key, moments.mean[0], moments.sd[0] or 1)], moments.weight)
        return cls(index, rows, found[0]) if found else None

    def along(self, shape: Term) -> Along:
        """A shape in the sum. A step near the jump goes exactly there, which may be inside a cell."""
        cut = self.cut
        if (
            isinstance(shape, Step)
            and cut is not None
            and self.histogram.rows_between(shape.cut, cut) < _NEAR
        ):
            shape = replace(shape, cut=cut)
        return Along(self.index, shape)


def find_index(
    rows: Rows, model: GlmFit, lead: Histogram, levels: Sequence[Factor], noise: float, arm: str | None
) -> BinnedIndex | None:
    """The sum that starts from `lead`, if anything joins it: for a bend or a jump, as fits best.

    The `levels` may move the place of a jump, as when each plan has its own threshold.
    """
    numbers = [
        factor
        for factor in model.design.factors
        if isinstance(factor.term, Number) and factor.term.name != arm
    ]
    members, alone = [*numbers, *levels], BinnedIndex(Index((Number(lead.grid.name),), (1.0,)), rows, lead)
    if len(members) < 2:
        return None
    bar = _CLEAR + 2 * np.log(max(len(members) / 5, 1))  # so that more members bring no more by chance
    bent, gain = _bending(rows, model, numbers, alone, noise, bar)
    jump = find_threshold(rows, model, members, _loadings((bent or alone).index, members), bar)
    if np.count_nonzero(jump.loadings) < 2 or not jump.loadings[: len(numbers)].any():
        return bent
    if Beside.of(rows, model, jump.values).gains[0] <= gain:
        return bent
    index = _index(dict(zip(members, jump.loadings, strict=True)))
    loadings = _loadings(index, members)
    cut = loadings @ jump.loadings / (jump.loadings @ jump.loadings) * jump.cut + loadings @ [
        f.centre / f.scale for f in members
    ]
    found = BinnedIndex.of(rows, index)
    return replace(found, cut=float(cut)) if found else None


def _bending(
    rows: Rows, model: GlmFit, numbers: Sequence[Factor], found: BinnedIndex, noise: float, bar: float
) -> tuple[BinnedIndex | None, float]:
    """The sum for any shape, and the sum of squares that it explains beyond chance.

    Each round fits a broken line along the sum, and then moves the weights by a Gauss-Newton step.
    """
    for turn, pieces in enumerate(_KNOTS, 1):
        index, knots = found.index, found.histogram.at_shares((np.arange(pieces) + 0.5) / pieces)
        line = Beside.of(rows, model, partial(_hinges, index, knots))
        bends = invert(line.gram) @ line.products
        first, *others = sorted(numbers, key=lambda factor: factor.term != index.terms[0])
        both = Beside.of(
            rows, model, partial(_line_moves, index, knots, np.cumsum(bends) - bends / 2, others)
        )
        inverse = invert(both.gram)[: len(others)]
        moves, variances = inverse @ both.products, noise * np.diag(inverse)
        before = _loadings(index, others)
        after = (before + moves) * ((variances > 0) & ((before + moves) ** 2 > bar * variances))
        if not after.any():
            return None, 0.0
        if turn == len(_KNOTS) or (pieces == _KNOTS[-1] and ((after - before) ** 2 <= variances).all()):
            break
        if not (
            moved := BinnedIndex.of(
                rows, _index({first: first.scale} | dict(zip(others, after, strict=True)))
            )
        ):
            return None, 0.0
        found = moved
    return found, bends @ line.products - len(knots) * noise


def _loadings(index: Index, numbers: Sequence[Factor]) -> Array:
    """The index's weights on these numbers when they are standardised."""
    weights = dict(zip(index.terms, index.weights, strict=True))
    return np.array([weights.get(factor.term, 0) * factor.scale for factor in numbers])


def _index(loadings: Mapping[Factor, float]) -> Index:
    """From standardised weights. The strongest number comes first, and sets the unit."""
    members = sorted(
        filter(loadings.get, loadings), key=lambda f: (not isinstance(f.term, Number), -abs(loadings[f]))
    )
    weights = np.array([loadings[factor] / factor.scale for factor in members])
    return Index(tuple(factor.term for factor in members), tuple((weights / weights[0]).tolist()))


def _hinges(index: Index, knots: Array, block: Block) -> Array:
    return np.asarray(np.maximum(index.values(block) - knots[:, None], 0).T)


def _line_moves(index: Index, knots: Array, slopes: Array, others: Sequence[Factor], block: Block) -> Array:
    """How the broken line moves with the weight of each other number, and with each of its bends."""
    slope = np.interp(index.values(block), knots, slopes - slopes.mean())
    moves = [factor.values(block).clip(-FAR, FAR) * slope for factor in others]
    return np.vstack([*moves, _hinges(index, knots, block).T]).T
