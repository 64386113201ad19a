"""A propensity score fitted so that its weights balance every term exactly.

Weights from the maximum-likelihood score balance only on average. Where overlap is thin, the rare
rows that should carry large weights are usually absent, so the estimate is off and nothing in the
sample shows it. Solving for the same logit's coefficients by balance removes that error.

Reference: Graham, Pinto and Egel (2012), inverse probability tilting; Hainmueller (2012).
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dagkit_estimators.core.glm import GlmFit
from dagkit_estimators.core.newton import Point, Sums, maximise
from dagkit_estimators.core.rows import Array, Block, Rows, sampled, size
from dagkit_estimators.effects.weighting import MEMBER, WEIGHT


def balanced(rows: Rows, score: GlmFit, seeking: Sequence[int]) -> Rows | None:
    """The rows under weights that balance every column of the score's design; None when no positive ones do.

    A row stands for itself, if it is in the target, and for its odds of being in an arm that is `seeking`.
    """
    count, tilts = rows.fold(size), {}
    for arm in (1 - each for each in seeking):
        derivatives = partial(_derivatives, score, arm)
        with np.errstate(all="ignore"):
            tilts[arm] = maximise(rows, derivatives, Point(score.coefficients), count).coefficients
            if not np.abs(rows.fold(partial(derivatives, tilts[arm], False))[0]).max() < 1e-7 * count:
                return None

    def weigh(block: Block) -> Block:
        odds = (_odds(score, arm, score.design.matrix(block) @ tilt, block) for arm, tilt in tilts.items())
        return {**block, WEIGHT: block[MEMBER] + sum(odds)}

    return rows.transform(weigh)


def _odds(score: GlmFit, arm: int, logit: Array, block: Block) -> Array:
    return np.asarray((block[score.response.name] == arm) * np.exp(np.clip((1 - 2 * arm) * logit, -200, 200)))


def _derivatives(score: GlmFit, arm: int, coefficients: Array, whole: bool, block: Block) -> Sums:
    matrix, sign = score.design.matrix(block), 1 - 2 * arm
    logit = matrix @ coefficients
    weights = sampled(block, _odds(score, arm, logit, block))
    other = sampled(block, block[score.response.name] != arm)
    gradient = sign * matrix.totals(other - weights)
    if not whole:
        return gradient, 0.0, np.zeros(0)
    return gradient, float(sign * (other @ logit) - weights.sum()), matrix.gram(weights)
