"""Intervals and p-values that hold for several correlated estimates together.

They come from the distribution of the largest absolute z statistic. Bonferroni's rule ignores correlation,
and so is needlessly wide for outcomes that move together and for arms that share their controls.

Reference: Hothorn, Bretz and Westfall (2008); Dunnett (1955) for arms.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtri

from dagkit_estimators.core.rows import Array

_DIRECTIONS = 2**16
_GROUPS = 2**11


@dataclass(frozen=True)
class Largest:
    """A normal vector is a random direction times a chi-distributed length, so only directions are drawn."""

    count: int
    reaches: Array  # in each direction, the largest absolute statistic for a length of one

    @classmethod
    def of(cls, correlation: Array) -> Self:
        values, vectors = np.linalg.eigh(correlation)
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        directions = np.random.default_rng(0).normal(size=(_DIRECTIONS, len(root)))
        reaches = np.abs(directions @ root).max(axis=1) / np.linalg.norm(directions, axis=1)
        return cls(len(root), np.sort(reaches).reshape(_GROUPS, -1).mean(axis=1))

    def adjusted(self, p: float) -> float:
        """The chance that some estimate would have so small a two-sided p-value, were there no effects."""
        if not 0 < p < 1:
            return p
        # Šidák's rule is an upper bound. It also serves far out in the tail, where few directions reach.
        bound = -math.expm1(self.count * math.log1p(-p))
        found = float(chdtrc(self.count, (ndtri(p / 2) / self.reaches) ** 2).mean())
        return bound if p < 1e-5 else min(max(found, p), bound)

    def each_level(self, level: float) -> float:
        """The level that each interval needs, for all to cover together at this one."""
        miss = 1 - level
        return 1 - float(brentq(lambda p: self.adjusted(p) - miss, miss / self.count / 2, 1.01 * miss))
