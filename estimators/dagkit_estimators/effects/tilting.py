"""A propensity score fitted so that its weights balance every term exactly.

Weights from the maximum-likelihood score balance only on average. Where overlap is thin, the rare
rows that should carry large weights are usually absent, so the estimate is off and nothing in the
sample shows it. Solving for the same logit's coefficients by balance removes that error.

Reference: Graham, Pinto and Egel (2012), inverse probability tilting; Hainmueller (2012).
"""

from functools import partial

import numpy as np

from dagkit_estimators.core.glm import Fit
from dagkit_estimators.core.newton import Point, Sums, maximise
from dagkit_estimators.core.rows import Array, Block, Rows, size


def tilt(rows: Rows, score: Fit, arm: int) -> Array | None:
    """Coefficients whose `odds` give this arm the other's totals, or None when no positive weights do."""
    derivatives, count = partial(_derivatives, score, arm), rows.fold(size)
    with np.errstate(all="ignore"):
        coefficients = maximise(rows, derivatives, Point(score.coefficients), count).coefficients
        imbalance = rows.fold(partial(derivatives, coefficients, False))[0]
    return coefficients if np.abs(imbalance).max() < 1e-7 * count else None


def odds(score: Fit, arm: int, coefficients: Array, block: Block) -> Array:
    """The odds of the other arm for each row of this one, and zero for the rest."""
    return _odds(score, arm, score.design.matrix(block) @ coefficients, block)


def _odds(score: Fit, arm: int, logit: Array, block: Block) -> Array:
    return np.asarray((block[score.response.name] == arm) * np.exp(np.clip((1 - 2 * arm) * logit, -200, 200)))


def _derivatives(score: Fit, arm: int, coefficients: Array, whole: bool, block: Block) -> Sums:
    matrix, other, sign = score.design.matrix(block), block[score.response.name] != arm, 1 - 2 * arm
    logit = matrix @ coefficients
    weights = _odds(score, arm, logit, block)
    gradient = sign * matrix.totals(other - weights)
    if not whole:
        return gradient, 0.0, np.zeros(0)
    return gradient, float(sign * (other @ logit) - weights.sum()), matrix.gram(weights)
