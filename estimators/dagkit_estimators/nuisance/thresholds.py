"""Place a jump along a weighted sum of numbers, to the row.

The few rows that a blurred jump leaves on the wrong side bias an estimate. So one smooth step is fitted
by Gauss-Newton, and grows steeper for as long as it fits better.

Reference: Seo and Linton (2007), for smoothing a threshold in order to estimate it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dagkit_estimators.core.design import DesignMatrix
from dagkit_estimators.core.glm import GlmFit, fit, misfit
from dagkit_estimators.core.matrix import invert
from dagkit_estimators.core.rows import Array, Block, Rows, Variable, size
from dagkit_estimators.core.terms import Factor, Number
from dagkit_estimators.nuisance.residuals import Beside
from dagkit_estimators.nuisance.shapes import first_best

FAR = 3.0  # standard deviations; a row further out would hold a weight back, so it counts as if it were here
_PLACES = np.array([-1.5, -1, -0.5, 0, 0.5, 1, 1.5])
_FIRST_REACH = 0.4
_PASSES = 30
_GENTLE = 3  # passes
_ALONE = 4  # passes, after which no number will join a lone one
_RETREATS = 2
_STEEPENING = 2.0


@dataclass(frozen=True)
class Threshold:
    """A step where the sum of the standardised numbers, each times its loading, reaches `cut`."""

    numbers: Sequence[Factor]
    loadings: Array
    cut: float
    reach: float  # half the width of the rise

    def values(self, block: Block) -> Array:
        return self.moves(block)[:, :1]

    def moves(self, block: Block) -> Array:
        """The step, and how it moves with its place, its steepness and each number's loading."""
        numbers = np.array([factor.values(block) for factor in self.numbers])
        away = self.loadings @ numbers - self.cut
        values = np.tanh(away / self.reach)
        slope = (1 - values * values) / self.reach
        return np.vstack([values, slope, slope * away, slope * numbers.clip(-FAR, FAR)]).T

    def halfway(self, other: Self) -> Self:
        loadings, cut = (self.loadings + other.loadings) / 2, (self.cut + other.cut) / 2
        return replace(self, loadings=loadings, cut=cut, reach=(self.reach * other.reach) ** 0.5)


def find_threshold(
    rows: Rows, model: GlmFit, numbers: Sequence[Factor], guess: Array, bar: float
) -> Threshold:
    """The step that best mends the model, from the `guess` at its loadings or from the model's slopes.

    A number is in the sum while its squared t passes the `bar`.
    """
    model = _both_arms(rows, model)
    total, count = misfit(rows, model), rows.fold(size)
    slopes = dict(zip(model.design.columns, model.design.unrotated(model.coefficients)[1:], strict=True))
    # A level's slope depends on which level is the base, so it starts from nothing.
    steepest = np.array([slopes.get(f.term, 0.0) * isinstance(f.term, Number) for f in numbers])
    best = trial = _start(rows, model, numbers, [guess, steepest])
    most, retreats = 0.0, 0
    for turn in range(_PASSES):
        beside = Beside.of(rows, model, trial.moves)
        if (gain := beside.gains[0]) <= most * (1 + 1e-9):
            if (retreats := retreats + 1) > _RETREATS:
                break
            trial = best.halfway(trial)
            continue
        noise = max(total - gain, 1e-9 * total) / count if model.response.family == "linear" else 1
        if (turn > _GENTLE and gain - most < noise / 2) or (
            turn > _ALONE and np.count_nonzero(trial.loadings) < 2
        ):
            return trial
        best, most, retreats = trial, gain, 0
        # A gentle step says little of each loading, and a number that is dropped early seldom comes back.
        trial = _stepped(best, beside, noise * (bar / 3 if turn < _GENTLE else bar))
    return best


def _both_arms(rows: Rows, model: GlmFit) -> GlmFit:
    """A model of one arm is widened to both, so that no row lies unseen on the wrong side of the jump."""
    if not model.response.within:
        return model
    variables = [*model.design.variables, Variable(model.response.within[0])]
    design = DesignMatrix.of(rows, variables, model.design.added)
    return fit(rows, design, replace(model.response, within=None), rough=True)


def _start(rows: Rows, model: GlmFit, numbers: Sequence[Factor], ways: Sequence[Array]) -> Threshold:
    """The best of a few gentle steps in each direction."""
    loadings = np.array([way / np.linalg.norm(way) for way in ways if way.any()])

    def steps(block: Block) -> Array:
        sums = loadings @ np.array([factor.values(block) for factor in numbers])
        return np.vstack([np.tanh((one - _PLACES[:, None]) / _FIRST_REACH) for one in sums]).T

    way, at = divmod(first_best(Beside.of(rows, model, steps).gains), len(_PLACES))
    return Threshold(numbers, loadings[way], _PLACES[at], _FIRST_REACH)


def _stepped(now: Threshold, beside: Beside, bar: float) -> Threshold:
    """One step of Gauss-Newton. The strongest loading stays as it is, and one that is under the bar goes."""
    lead = first_best(np.abs(now.loadings))
    free = np.arange(len(now.loadings)) != lead

    def solve(free: Array, products: Array) -> tuple[Array, Array]:
        held = np.r_[True, True, True, free]
        inverse = invert(beside.gram * np.outer(held, held))
        return inverse @ products, np.diag(inverse)[3:]

    solved, variances = solve(free, beside.products)
    if not (height := solved[0]):
        return now
    dropped = free & ((height * now.loadings + solved[3:]) ** 2 <= bar * variances)
    solved, _ = solve(
        free & ~dropped, beside.products + beside.gram[:, 3:] @ (height * now.loadings * dropped)
    )
    moves = solved / (solved[0] or height)
    steeper = np.clip(1 + moves[2], 1 / _STEEPENING, _STEEPENING)
    loadings = (now.loadings + moves[3:] / steeper) * ~dropped
    return Threshold(now.numbers, loadings, now.cut - moves[1] / steeper, now.reach / steeper)
