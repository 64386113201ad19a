"""Newton's method on a sum over rows, in as few passes as it can."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dagkit_estimators.core.matrix import ALIASED, invert
from dagkit_estimators.core.rows import Array, Block, Rows

Sums = tuple[Array, float, Array]  # a gradient, the objective and its negated Hessian
Derivatives = Callable[[Array, bool, Block], Sums]  # at some coefficients; if not `whole`, the gradient alone

_MAX_PASSES = 60
_DEAR = 5e6  # rows times columns squared, from which a Hessian is worth sparing
_OVERSHOT = 1e3  # the most that one step may multiply a coefficient's variance by


@dataclass(frozen=True)
class Point:
    """Coefficients, with what is known of the place that the last `step` left."""

    coefficients: Array
    step: Array | float = 0.0
    height: float = -np.inf
    variances: Array | float = np.inf  # of the coefficients
    bread: Array | None = None  # the inverse of a curvature near by


@dataclass(frozen=True)
class Peak:
    coefficients: Array
    step: Array
    bread: Array
    endless: bool  # there is no maximum, and the coefficients run off along `step`


def maximise(
    rows: Rows,
    derivatives: Derivatives,
    start: Point,
    count: float,
    rough: bool = False,
    penalty: Array | float = 0.0,
) -> Peak:
    """Climb, halving any step that goes too far. A `rough` peak is within a small part of an error.

    Too far is downhill, or out to where the curvature vanishes. A small group that is often treated,
    when few others are, is thrown to a probability of exactly one, and that would pass for a peak.
    """
    # The decrement is a step's squared length in standard errors. The error that the step leaves in
    # the coefficients is about the decrement over the count.
    near = max(0.1, 1e-5 * count)
    settled = near if rough else max(1e-4, 1e-8 * count)
    converged = near if rough else max(1e-12, 1e-17 * count * min(count, 1e6))
    coefficients, step, best, last = start.coefficients, np.asarray(start.step), start.height, np.inf
    bread, dear = np.zeros(0) if start.bread is None else start.bread, count * len(coefficients) ** 2 > _DEAR
    fresh, was_fresh, variances = start.bread is None or not dear, True, start.variances
    for _ in range(_MAX_PASSES):
        gradient, height, curvature = rows.fold(partial(derivatives, coefficients, fresh))
        gradient, before, variances = gradient - penalty * coefficients, variances, np.inf
        if fresh:
            height -= float(coefficients @ (penalty * coefficients)) / 2
            curvature = curvature + penalty * np.eye(len(curvature))
            inverse = invert(curvature)
            variances = _variances(inverse, curvature)
            if height < best - 1e-10 * abs(best) or np.any(variances / _OVERSHOT > before):
                step = step / 2
                coefficients, variances = coefficients - step, before
                continue
            best, bread = height, inverse
        step = bread @ gradient
        coefficients, decrement = coefficients + step, float(gradient @ step)
        # Near a maximum the decrement falls quadratically. Under separation it falls by a factor of e.
        # A step with an old curvature can be as slow, and so shows nothing.
        if fresh and was_fresh and last / 10 < decrement < settled:
            break
        flattening = fresh and not rough and np.any(variances / 2 > before)
        # An old curvature leaves more behind.
        if decrement < converged * (1 if fresh else 1e-3) and not flattening:
            return Peak(coefficients, step, bread, endless=False)
        # So close to a maximum, the curvature has stopped changing.
        was_fresh, fresh, last = fresh, not (dear and decrement < min(near, last / 100)), decrement
    return Peak(coefficients, step, bread, endless=True)


def _variances(bread: Array, curvature: Array) -> Array:
    """The bread's diagonal. A column that `invert` skipped gets the variance at which that happens."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.where(bread.diagonal() > 0, bread.diagonal(), 1 / (ALIASED * curvature.diagonal()))
