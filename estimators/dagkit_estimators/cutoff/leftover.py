"""The bias that the parabolas' correction leaves, where the curve bends faster than they can follow.

The robust interval takes that bias to be negligible. On a sharp bend it is not, and a 95% interval covers
about 90%. A quintic over a wider window measures it. That is too noisy to subtract, so the part of its square
that stands clear of its own noise is added to the variance. On most tables that part is zero.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dagkit_estimators.core.rows import Array
from dagkit_estimators.cutoff.jump import Column, Window
from dagkit_estimators.cutoff.sides import LocalFit, Side

_ORDER, _WIDER = 5, 3  # than the parabolas' window
_FEWEST_DISTINCT = 12
_MOST_POINTS = 5_000
_CLEAR = 2  # times its own variance


class _Quintic(NamedTuple):
    """One side's powers from the third up. The lower ones leave no bias."""

    edges: Array  # of the stretches of rows that are pooled into each point
    powers: Array
    coefficients: Array
    covariance: Array


@dataclass(frozen=True)
class Leftover:
    quintics: list[_Quintic]

    @classmethod
    def of(cls, window: Window, column: Column) -> Self | None:
        """None where a side has too few different values for a quintic."""
        quintics = []
        for at, side in enumerate(window.sides):
            reach = min(_WIDER * window.bandwidths.bias, side.reach(side.distinct))
            if side.distinct < _FEWEST_DISTINCT or reach < side.reach(_FEWEST_DISTINCT):
                return None
            quintics.append(
                _quintic(side, reach, column.values[at], column.noise[at] if column.noise else None)
            )
        return cls(quintics)

    def squared(self, window: Window) -> float:
        """The squared bias to allow for in the column's corrected jump."""
        bias = variance = 0.0
        for side, weights, quintic in zip(window.sides, window.weights, self.quintics, strict=True):
            weights = weights[: quintic.edges[-1]]
            pooled = np.add.reduceat(weights, quintic.edges[quintic.edges < len(weights)])
            leak = quintic.powers[:, : len(pooled)] @ pooled
            bias += side.sign * leak @ quintic.coefficients
            variance += leak @ quintic.covariance @ leak
        return max(bias**2 - _CLEAR * variance, 0)


def _quintic(side: Side, reach: float, values: Array, noise: Array | None) -> _Quintic:
    """So smooth a fit loses nothing if a long table's neighbouring rows are pooled."""
    count = int(np.searchsorted(side.distance, reach))
    starts = side.edges[: np.searchsorted(side.edges, count)]
    starts = starts[:: 1 + len(starts) // _MOST_POINTS]
    sizes, values = np.diff(starts, append=count), values[:count]
    weight = np.ones(count) if side.weight is None else side.weight[:count]
    mass = np.add.reduceat(weight, starts)
    distance, means = (
        np.add.reduceat(weight * each, starts) / mass for each in (side.distance[:count], values)
    )
    fit = LocalFit.of(distance, mass, _ORDER, reach)
    found, shares = fit.coefficients(means), fit.bread[3:] @ fit.powers * fit.kernel / mass
    errors = weight * (values - (found @ fit.powers).repeat(sizes) if noise is None else noise[:count])
    if side.cluster is None:
        influence = shares * np.sqrt(np.add.reduceat(errors * errors, starts))
    else:
        influence = np.array(
            [np.bincount(side.cluster[:count], each.repeat(sizes) * errors) for each in shares]
        )
    return _Quintic(np.append(starts, count), fit.powers[3:], found[3:], influence @ influence.T)
