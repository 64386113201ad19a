"""Newton's method on a sum over rows, in as few passes as it can."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dagkit_estimators.matrix import invert
from dagkit_estimators.rows import Array, Block, Rows

Sums = tuple[Array, float, Array]  # a gradient, the objective and its negated Hessian
Derivatives = Callable[[Array, bool, Block], Sums]  # at some coefficients; if not `whole`, the gradient alone

_MAX_PASSES = 60
_DEAR = 5e6  # rows times columns squared, from which a Hessian is worth sparing


@dataclass(frozen=True)
class Point:
    """Coefficients, with what is known of the place that the last `step` left."""

    coefficients: Array
    step: Array | float = 0.0
    height: float = -np.inf
    bread: Array | None = None  # the inverse of the curvature


@dataclass(frozen=True)
class Peak:
    coefficients: Array
    step: Array
    bread: Array
    endless: bool  # there is no maximum, and the coefficients run off along `step`


def maximise(rows: Rows, derivatives: Derivatives, start: Point, count: float, rough: bool = False) -> Peak:
    """Climb, halving any step that goes downhill. A `rough` peak is within a small part of an error."""
    # The decrement is a step's squared length in standard errors. The error that the step leaves in
    # the coefficients is about the decrement over the count.
    near = max(0.1, 1e-5 * count)
    settled = near if rough else max(1e-4, 1e-8 * count)
    converged = near if rough else max(1e-12, 1e-17 * count * min(count, 1e6))
    coefficients, step, best, last = start.coefficients, np.asarray(start.step), start.height, np.inf
    bread, dear = np.zeros(0) if start.bread is None else start.bread, count * len(coefficients) ** 2 > _DEAR
    fresh = start.bread is None or not dear
    for _ in range(_MAX_PASSES):
        gradient, height, curvature = rows.fold(partial(derivatives, coefficients, fresh))
        if fresh:
            if height < best - 1e-10 * abs(best):
                step = step / 2
                coefficients = coefficients - step
                continue
            best, bread = height, invert(curvature)
        step = bread @ gradient
        coefficients, decrement = coefficients + step, float(gradient @ step)
        # Near a maximum the decrement falls quadratically. Under separation it falls by a factor of e.
        if fresh and last / 10 < decrement < settled:
            break
        if decrement < converged * (1 if fresh else 1e-3):  # an old curvature leaves more behind
            return Peak(coefficients, step, bread, endless=False)
        # So close to a maximum, the curvature has stopped changing.
        fresh, last = not (dear and decrement < min(near, last / 100)), decrement
    return Peak(coefficients, step, bread, endless=True)
