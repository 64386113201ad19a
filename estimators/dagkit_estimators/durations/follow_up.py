"""How long each arm was followed, and so which horizons the rows can speak for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dagkit_estimators.core.rows import Array
from dagkit_estimators.durations.cox import baseline

_FEWEST_AT_RISK = 10
_AT_RISK = 0.2  # of each arm, at the default horizon (Pocock, Clayton and Altman 2002)
# The least chance of still being followed at a horizon: with rows at risk to show for it, and without.
_FOLLOWED, _FOLLOWED_WITH_FEW = 0.05, 0.5


@dataclass(frozen=True)
class Arm:
    """An arm's rows in order of time. At one time the events come first: a censored row outlived them."""

    rows: Array
    time: Array
    event: Array
    weight: Array

    @classmethod
    def of(cls, rows: Array, time: Array, event: Array, weight: Array) -> Self:
        # The bits of a float from zero up are in its order, and leave room for one more.
        rows = rows[np.argsort((time[rows] + 0.0).view(np.uint64) << np.uint64(1) | ~event[rows])]
        return cls(rows, time[rows], event[rows], weight[rows])

    @cached_property
    def starts(self) -> Array:
        """Where each group of rows with one time and one ending begins."""
        return np.flatnonzero(np.append(True, (np.diff(self.time) != 0) | np.diff(self.event)))

    @cached_property
    def censoring(self) -> Array:
        """The cumulative hazard of censoring before each group, whatever the rows' traits."""
        return baseline(self.weight, np.ones(len(self.rows)), self.starts, ~self.event[self.starts])

    def at_risk(self, times: Array | float) -> Array:
        return np.asarray(len(self.rows) - np.searchsorted(self.time, times))

    def supports(self, horizon: float) -> bool:
        followed = math.exp(-self.censoring[np.searchsorted(self.time[self.starts], horizon)])
        return followed >= (_FOLLOWED if self.at_risk(horizon) >= _FEWEST_AT_RISK else _FOLLOWED_WITH_FEW)


def default_horizon(arms: list[Arm]) -> float:
    """The last time at which a fifth of each arm is at risk.

    It is rounded down to two digits, unless many rows share it, as they do at the end of a study.
    """
    ends = []
    for arm in arms:
        fewest = max(math.ceil(_AT_RISK * len(arm.rows)), min(_FEWEST_AT_RISK, len(arm.rows) // 2))
        end = float(arm.time[-fewest])
        if end > 0 and np.count_nonzero(arm.time == end) < max(fewest / 4, 2):
            digits = 1 - math.floor(math.log10(end))
            end = round(math.floor(round(end * 10**digits, 9)) / 10**digits, digits)
        ends.append(end)
    return min(ends)
