"""Sites in the space of the variables themselves, for Mahalanobis matching."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import Array
from dagkit_estimators.effects.sites import Links

_TIED = 1e-9  # whitening loses more digits than a score does


@dataclass(frozen=True)
class Space:
    of_row: Array
    points: Array
    group: Array

    @classmethod
    def of(cls, columns: Array, treated: Array, group: Array | None = None) -> Self:
        """Distances are measured by the covariance within the arms, pooled. Reference: Rubin (1980)."""
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        pooled = (Moments.of(columns[treated]).scatter + Moments.of(columns[~treated]).scatter) / (
            len(columns) - 2
        )
        variances, axes = np.linalg.eigh(pooled)
        kept = variances > 1e-12 * variances.max(initial=0)
        groups = np.zeros(len(columns)) if group is None else group
        unique, of_row = np.unique(np.column_stack([groups, columns]), axis=0, return_inverse=True)
        points = unique[:, 1:] @ (axes[:, kept] / np.sqrt(variances[kept]))
        return cls(of_row.ravel(), points if kept.any() else np.zeros((len(unique), 1)), unique[:, 0])

    def nearest(self, seekers: Array, supply: Array, wanted: int) -> Links:
        donors, parts = np.flatnonzero(supply), []
        for group in np.unique(self.group[seekers]):
            bounds = np.searchsorted(self.group, [group, group + 0.5])  # sites are in order of their group
            asking, pool = (sites[slice(*np.searchsorted(sites, bounds))] for sites in (seekers, donors))
            tree, depth = KDTree(self.points[pool]), wanted + 1
            while len(asking) and len(pool):
                depth = min(depth, len(pool))
                distance, at = (
                    found.reshape(len(asking), depth) for found in tree.query(self.points[asking], depth)
                )
                last = np.minimum((np.cumsum(supply[pool[at]], axis=1) < wanted).sum(axis=1), depth - 1)
                near = distance <= distance[np.arange(len(asking)), last][:, None] + _TIED
                # When the furthest site seen is still tied, there may be more.
                unsure = near[:, -1] & (depth < len(pool))
                row, rank = np.nonzero(near & ~unsure[:, None])
                parts.append((asking[row], pool[at[row, rank]], distance[row, rank]))
                asking, depth = asking[unsure], 4 * depth
        return Links.joined(parts)
