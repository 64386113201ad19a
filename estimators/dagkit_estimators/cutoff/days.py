"""Whether rows of one day share their luck, as they do where weekends or promotions move the outcome."""

import math

import numpy as np

from dagkit_estimators.core.rows import Array
from dagkit_estimators.cutoff.sides import Sides

_CLEAR = 2.33  # standard errors, for a one-sided test at 1%
_OVERLAP = 35 / 9  # the variance that a squared second difference adds to a sum of overlapping ones


def days_differ(sides: Sides, day: Array, values: Array) -> bool:
    """Whether each day's mean departs from its two neighbours' by more than its own rows explain."""
    squares, within, spare = [], 0.0, 0
    for side in sides:
        own = values[side.rows]
        starts = np.flatnonzero(np.diff(day[side.rows], prepend=-1))
        sizes = np.diff(starts, append=len(own))
        if len(starts) < 3:
            return False
        means = np.add.reduceat(own, starts) / sizes
        within += np.square(own - means.repeat(sizes)).sum()
        spare += len(own) - len(sizes)
        squares.append(np.diff(means, 2) ** 2 / np.convolve(1 / sizes, [1, 4, 1], "valid"))
    found = np.concatenate(squares)
    if not spare:
        return False
    return bool(found.mean() > within / spare * (1 + _CLEAR * math.sqrt(_OVERLAP / len(found) + 2 / spare)))
