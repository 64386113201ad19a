"""Noise for the examples that run over time."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray


def lingering(shocks: NDArray[np.float64], kept: float) -> NDArray[np.float64]:
    """Each period's shock, plus this share of the period before. Periods run down the rows."""
    return np.array([*accumulate(shocks, lambda before, shock: kept * before + shock)])
