"""How far a treatment went by cluster, which decides whether an interval must allow for the clusters.

Reference: Abadie, Athey, Imbens and Wooldridge (2023); Kish (1965) for the design effect.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import Array, Block, Rows, stack
from dagkit_estimators.core.variance import cluster_totals

_WHOLE, _PARTLY = 0.9, 0.1  # correlations within a cluster
_MATTERS = 1.1  # a design effect
_MANY = 30  # clusters, which cost an interval little if they were not needed
_SEVERAL = 10


@dataclass(frozen=True)
class Assignment:
    sizes: Array  # of the clusters
    totals: Array  # of the treatment less its mean
    squares: Array

    @classmethod
    def of(cls, rows: Rows, cluster: str, treatment: str) -> Self:
        moments = rows.fold(lambda block: Moments.of(stack(block, [treatment])))

        def columns(block: Block) -> Array:
            centred = (block[treatment] - moments.mean[0]) / (moments.sd[0] or 1)
            return np.array([np.ones(len(centred)), centred, centred * centred]).T

        return cls(*cluster_totals(rows, columns, cluster).T)

    @property
    def correlation(self) -> float:
        """Between two rows of one cluster."""
        shared = (self.totals**2 - self.squares) / np.maximum(self.sizes - 1, 1)
        return float(shared.sum() / (self.squares[self.sizes > 1].sum() or 1))

    @property
    def clustered(self) -> bool:
        """Whether several clusters went whole to each side, or many lean to one beyond chance."""
        effect = self.totals @ self.totals / (self.squares.sum() or 1)
        count = self.sizes.sum() ** 2 / (self.sizes @ self.sizes)
        if self.correlation >= _WHOLE and min(np.count_nonzero(side > 1) for side in self._sides) > 1:
            return bool(effect > _MATTERS)
        return bool(self.correlation >= _PARTLY and count >= _MANY and effect > 1 + 5 * np.sqrt(2 / count))

    @property
    def lone(self) -> bool:
        """Whether one side is a single cluster, of much the size of the many on the other."""
        one, rest = sorted(self._sides, key=len)
        if self.correlation < _WHOLE or len(one) != 1 or one[0] < _SEVERAL:
            return False
        return bool(np.count_nonzero(rest > one[0] / 20) >= _SEVERAL and one[0] < 3 * rest.max())

    @property
    def _sides(self) -> tuple[Array, Array]:
        return self.sizes[self.totals > 0], self.sizes[self.totals <= 0]
