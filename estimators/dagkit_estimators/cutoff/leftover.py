"""The bias that the parabolas' correction leaves, where the curve bends faster than they can follow.

The robust interval takes that bias to be negligible. On a sharp bend it is not, and a 95% interval covers
about 90%. A quintic over a wider window measures it. That is too noisy to subtract, so the part of its square
that stands clear of its own noise is added to the variance. On most tables that part is zero.
"""

from collections.abc import Sequence

import numpy as np

from dagkit_estimators.core.rows import Array
from dagkit_estimators.cutoff.jump import Column, Window
from dagkit_estimators.cutoff.sides import LocalFit

_ORDER, _WIDER = 5, 3  # than the parabolas' window
_FEWEST_DISTINCT = 12
_MOST_POINTS = 5_000
_CLEAR = 2  # times its own variance


def leftover_bias(main: Window, windows: Sequence[Window], column: Column) -> Array:
    """For each of the windows, the squared bias to allow for in the column's corrected jump."""
    bias, variance = np.zeros((2, len(windows)))
    for at, side in enumerate(main.sides):
        reach = min(_WIDER * main.bandwidths.bias, side.reach(side.distinct))
        if side.distinct < _FEWEST_DISTINCT or reach < side.reach(_FEWEST_DISTINCT):
            return np.zeros(len(windows))
        # So smooth a fit loses nothing if a long table's neighbouring rows are pooled.
        count = int(np.searchsorted(side.distance, reach))
        starts = side.edges[: np.searchsorted(side.edges, count)]
        starts = starts[:: 1 + len(starts) // _MOST_POINTS]
        sizes, values = np.diff(starts, append=count), column.values[at][:count]
        weight = np.ones(count) if side.weight is None else side.weight[:count]
        mass = np.add.reduceat(weight, starts)
        distance, means = (
            np.add.reduceat(weight * each, starts) / mass for each in (side.distance[:count], values)
        )
        fit = LocalFit.of(distance, mass, _ORDER, reach)
        leaks = np.array([_leak(fit, starts, window.weights[at][:count]) for window in windows])
        found = fit.coefficients(means)
        errors = column.noise[at][:count] if column.noise else values - (found @ fit.powers).repeat(sizes)
        influence = (fit.bread[3:] @ fit.powers * fit.kernel / mass).repeat(sizes, axis=1)
        influence *= weight * errors
        if side.cluster is not None:
            influence = np.array([np.bincount(side.cluster[:count], each) for each in influence])
        bias += side.sign * leaks @ found[3:]
        variance += (leaks @ (influence @ influence.T) * leaks).sum(axis=1)
    return np.asarray(np.maximum(bias**2 - _CLEAR * variance, 0))


def _leak(fit: LocalFit, starts: Array, weights: Array) -> Array:
    """What each power from the third adds to a sum with these weights. The lower ones add nothing."""
    pooled = np.add.reduceat(weights, starts[starts < len(weights)])
    return np.asarray(fit.powers[3:, : len(pooled)] @ pooled)
