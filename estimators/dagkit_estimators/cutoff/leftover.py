"""The bias that the parabolas' correction leaves, where the curve bends faster than they can follow.

The robust interval takes that bias to be negligible. On a sharp bend it is not, and a 95% interval covers
about 90%. A quintic over a wider window measures it. That is too noisy to subtract, so the part of its square
that stands clear of its own noise is added to the variance. On most tables that part is zero.
"""

from collections.abc import Sequence

import numpy as np

from dagkit_estimators.core.rows import Array
from dagkit_estimators.cutoff.jump import Column, Window

_ORDER, _WIDER = 5, 3  # than the parabolas' window
_FEWEST_DISTINCT = 12
_CLEAR = 2  # times its own variance


def leftover_bias(main: Window, windows: Sequence[Window], column: Column) -> Array:
    """For each of the windows, the squared bias to allow for in the column's corrected jump."""
    bias, variance = np.zeros((2, len(windows)))
    for at, side in enumerate(main.sides):
        reach = min(_WIDER * main.bandwidths.bias, side.reach(side.distinct))
        if side.distinct < _FEWEST_DISTINCT or reach < side.reach(_FEWEST_DISTINCT):
            return np.zeros(len(windows))
        fit = side.fit(_ORDER, reach)
        # Powers up to the second leave no bias.
        used = (each.weights[at][: fit.size] for each in windows)
        leaks = np.array([fit.powers[3:, : len(weights)] @ weights for weights in used])
        influence = fit.bread[3:] @ fit.powers * (fit.kernel * column.errors(at, fit))
        if side.cluster is not None:
            influence = np.array([np.bincount(side.cluster[: fit.size], each) for each in influence])
        bias += side.sign * leaks @ fit.coefficients(column.values[at])[3:]
        variance += (leaks @ (influence @ influence.T) * leaks).sum(axis=1)
    return np.asarray(np.maximum(bias**2 - _CLEAR * variance, 0))
