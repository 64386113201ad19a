"""One difference in differences: a treated group against a comparison group, in two periods.

With controls, the comparison group's mean is carried to the treated group's controls twice over, by a
regression and by the odds of being treated. The answer is right if either is.

Reference: Sant'Anna and Zhao (2020), with least squares and a logit. For repeated cross-sections it is their
locally efficient estimator.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dagkit_estimators.core.matrix import gram_of, invert
from dagkit_estimators.core.newton import Point, Sums, maximise
from dagkit_estimators.core.rows import Array, Block, MemoryRows

_TRIMMED = 0.995  # a comparison row whose propensity score is higher is left to the regression
_CERTAIN = 1 - 1e-4
_CONSTANT = 1e-18  # the variance of a standardised control that is only rounding error


class Group(NamedTuple):
    """Some rows: their outcomes or changes, their weights, and the controls as terms × rows."""

    y: Array
    weight: Array
    x: Array
    sign: int  # of its mean in the effect
    treated: bool


@dataclass(frozen=True)
class Propensity:
    """For each group, its rows' odds of being treated, and their influence on the logit's slopes."""

    odds: list[Array]
    influence: list[Array]

    @classmethod
    def of(cls, groups: Sequence[Group]) -> Self | None:
        """None if the controls show for certain that some rows are treated: nothing then resembles those."""
        x = np.hstack([group.x for group in groups])
        x = np.vstack([np.ones(x.shape[1]), x])
        weight = np.concatenate([group.weight for group in groups])
        weight, lengths = weight / weight.mean(), [len(group.y) for group in groups]
        treated = np.repeat([float(group.treated) for group in groups], lengths)

        def odds_at(coefficients: Array) -> Array:
            return np.asarray(np.exp((coefficients @ x).clip(-30, 30)))

        def derivatives(coefficients: Array, whole: bool, _: Block) -> Sums:
            odds = odds_at(coefficients)
            score = odds / (1 + odds)
            height = (weight * treated) @ (coefficients @ x) - weight @ np.log1p(odds)
            return x @ (weight * (treated - score)), height, gram_of(x.T, weight * score * (1 - score))

        start = np.zeros(len(x))
        start[0] = np.log((weight @ treated) / (weight @ (1 - treated)))
        peak = maximise(MemoryRows(({},)), derivatives, Point(start), len(weight))
        odds = odds_at(peak.coefficients)
        score = odds / (1 + odds)
        kept = score < _TRIMMED
        if (peak.endless and score[weight > 0].max() > _CERTAIN) or not (weight * (1 - treated)) @ kept:
            return None
        influence, edges = peak.bread[1:] @ x * (weight * (treated - score)), np.cumsum(lengths)[:-1]
        return cls(np.split(odds * kept, edges), np.split(influence, edges, axis=1))


class Contrast(NamedTuple):
    effect: float
    influence: list[Array]  # of each group's rows
    weights: list[Array]  # that each group's mean gives its rows; they sum to one


def contrast(groups: Sequence[Group], propensity: Propensity | None, *, small_sample: bool) -> Contrast:
    """The signed sum of the groups' means, each taken at the controls of all the treated rows."""
    shares = [group.weight / group.weight.sum() for group in groups]
    if not len(groups[0].x):
        means = [share @ group.y for share, group in zip(shares, groups, strict=True)]
        parts = zip(groups, shares, means, strict=True)
        influence = [share * (g.y - mean if g.sign > 0 else mean - g.y) for g, share, mean in parts]
        return Contrast(float(np.dot(means, [group.sign for group in groups])), influence, shares)

    total = sum(group.weight.sum() for group in groups if group.treated)
    target = sum(group.x @ group.weight for group in groups if group.treated) / total
    effect, influence, weights = 0.0, [], []
    by_target, by_odds = np.zeros((2, len(groups[0].x)))  # the effect's derivatives
    for at, ((y, _, x, sign, treated), share) in enumerate(zip(groups, shares, strict=True)):
        centred = x - (x @ share)[:, None]
        gram = gram_of(centred.T, share)
        varies = gram.diagonal() > _CONSTANT
        bread = invert(gram * np.outer(varies, varies))
        slopes = bread @ (centred @ (share * y))
        residuals, tilt = y - share @ y - slopes @ centred, share
        if propensity and not treated and (odds := share * propensity.odds[at]).any():
            tilt = odds / odds.sum()
            by_odds += sign * (x @ (tilt * (residuals - tilt @ residuals)))
        weights.append(tilt + share * (bread @ (target - x @ tilt) @ centred))
        own = sign * (weights[-1] * residuals - tilt * (tilt @ residuals))
        if small_sample and not treated:
            rows = np.count_nonzero(share) - 1
            own *= np.sqrt(rows / (rows - np.count_nonzero(bread.diagonal())))
        influence.append(own)
        effect += sign * float(weights[-1] @ y)
        by_target += sign * slopes
    for at, group in enumerate(groups):
        if group.treated:
            influence[at] += group.weight / total * (by_target @ group.x - by_target @ target)
        if propensity:
            influence[at] += by_odds @ propensity.influence[at]
    return Contrast(effect, influence, weights)
