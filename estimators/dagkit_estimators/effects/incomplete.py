"""What the outcomes of rows that lack a control can add to an estimate from the complete rows.

Take a cruder estimator, which leaves that control out. It may be biased, but it can be worked out twice: on
all the rows, and on the weighted complete ones. The gap between the two has a mean of zero, and shows how
lucky the complete rows were. So the estimate moves by as much of the gap as its own error shares with it.

That holds only if the loss does not depend on the control's own value, nor on the outcome. Either would
make the gap larger than chance, and then it is not used.

References: Robins, Rotnitzky and Zhao (1994); Chen and Chen (2000) for the use of a working model.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from dagkit_estimators.core.rows import Array, Block, Rows, keep, sampled
from dagkit_estimators.effects.missing import RECORDED, Loss, has_all, surplus, surplus_variance
from dagkit_estimators.effects.weighting import WEIGHT, Contrast, Solution, Target, stable_weights
from dagkit_estimators.nuisance.modeller import Modeller

_BEYOND_CHANCE = 9.21  # chi-squared on two degrees of freedom, at 1%


def sharpened(
    contrast: Contrast,
    solved: Solution,
    rows: Rows,
    loss: Loss,
    target: Target,
    counts: Sequence[float],
    models: Modeller,
) -> Contrast | None:
    """The contrast that `solved` gave on the complete `rows`, moved by the gap. None if that is too large."""
    crude = _crude_influence(
        loss, solved.weighting.treatment, solved.weighting.outcome, target, counts, models
    )
    keys = loss.keys  # a function that travels to the blocks must not carry the rows

    def gaps(block: Block) -> Array:
        values = crude(block)
        parts = values * surplus(keys, block)
        return np.array(
            [parts.sum(axis=1), (parts * parts).sum(axis=1), values * values @ surplus_variance(block)]
        )

    gap, squares, variances = loss.rows.fold(gaps)
    if not squares.all() or gap**2 @ (1 / squares) > _BEYOND_CHANCE:
        return None
    shared = rows.fold(lambda b: sampled(b, solved.influence(b)) @ (crude(b) * surplus(keys, b)).T)
    slopes = shared / variances
    change = slopes * squares @ slopes.T - slopes @ shared.T - shared @ slopes.T
    return Contrast(contrast.means - slopes @ gap, contrast.covariance + change, contrast.dof)


def _crude_influence(
    loss: Loss, treatment: str, outcome: str, target: Target, counts: Sequence[float], models: Modeller
) -> Callable[[Block], Array]:
    """Gives each arm's weighted residuals, under models in the variables that no row lacks."""
    score = models.chance(loss.rows, [each for each in loss.variables if each.name != treatment], treatment)
    mean = models.mean(keep(loss.rows, partial(has_all, [outcome])), loss.variables, outcome, treatment)

    def influence(block: Block) -> Array:
        treated, chance = block[treatment], score.predict(block).clip(1e-9, 1 - 1e-9)
        residuals = np.nan_to_num(block.get(RECORDED, block[outcome]) - mean.predict(block))
        weights = stable_weights(treated, chance, target, counts)[WEIGHT]
        return np.asarray(np.array([1 - treated, treated]) * weights * residuals)

    return influence
