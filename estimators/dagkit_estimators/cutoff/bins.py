"""The means that the picture of a cutoff shows."""

import math
from collections.abc import Sequence

import numpy as np

from dagkit_estimators.core.rows import Array
from dagkit_estimators.cutoff.jump import Column
from dagkit_estimators.cutoff.sides import Sides

_BINS, _SHOWN = 20, 3  # on each side, over so many bandwidths


def binned(sides: Sides, columns: Sequence[Column], bandwidth: float, ties_above: bool) -> Array:
    """In bins of one width, from the lowest up: the rows, their mean offset, and each column's mean."""
    reach = min(_SHOWN * bandwidth, max(side.distance[-1] for side in sides))
    step = np.diff(sides[1].distance[sides[1].edges[:-1][:100]]).min()
    width = step * math.ceil(reach / _BINS / step)  # or, of whole days or points, some would hold one more
    parts = []
    for at, side in enumerate(sides):
        closed = (side.sign > 0) == ties_above  # whether the cutoff itself is on this side
        edges = np.searchsorted(side.distance, np.arange(_BINS + 1) * width, "left" if closed else "right")
        starts, end = np.unique(edges)[:-1], edges[-1]
        weight = np.ones(end) if side.weight is None else side.weight[:end]
        series = [side.sign * side.distance[:end], *(each.values[at][:end] for each in columns)]
        means = [np.add.reduceat(weight * each, starts) / np.add.reduceat(weight, starts) for each in series]
        parts.append(np.array([np.diff(starts, append=end), *means])[:, :: side.sign])
    return np.hstack(parts)
