"""Who is nearest to whom.

Rows that are no distance apart share a site, and sites are matched to sites. So three distinct
scores in a million rows cost no more than a sort, and no tie is settled by the order of the rows.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from dagkit_estimators.core.rows import Array

# Scores and distances this close differ only by the rounding error of the fit.
TIED = 1e-12


@dataclass(frozen=True)
class Links:
    """Pairs of sites: one that seeks a match, and one that supplies it."""

    seeker: Array
    donor: Array
    distance: Array

    @classmethod
    def joined(cls, parts: list[tuple[Array, Array, Array]]) -> Self:
        empty = (np.empty(0, dtype=np.intp), np.empty(0, dtype=np.intp), np.empty(0))
        return cls(*(np.concatenate(column) for column in zip(empty, *parts, strict=True)))

    def only(self, wanted: Array) -> "Links":
        return Links(self.seeker[wanted], self.donor[wanted], self.distance[wanted])

    def nearest_or_within(self, reach: float) -> "Links":
        seeker = self.seeker - self.seeker.min(initial=np.iinfo(np.intp).max)
        least = np.full(seeker.max(initial=0) + 1, np.inf)
        np.minimum.at(least, seeker, self.distance)
        return self.only(self.distance <= np.maximum(least[seeker], reach) + TIED)

    def gather(self, values: Array) -> Array:
        """For each site, the total of a site-by-site quantity over its donors."""
        return np.bincount(self.seeker, values[self.donor], len(values))


class Sites(Protocol):
    @property
    def of_row(self) -> Array: ...

    def nearest(self, seekers: Array, supply: Array, wanted: int) -> Links:
        """For each seeker, the nearest sites that supply `wanted` rows in all, and any tied with the last."""


@dataclass(frozen=True)
class Line:
    """Sites along a score, in order within each group. No link crosses groups."""

    of_row: Array
    place: Array
    group: Array | None

    @classmethod
    def of(cls, score: Array, group: Array | None = None) -> Self:
        order = np.argsort(score) if group is None else np.lexsort((score, group))
        ordered = score[order]
        first = np.append(True, np.diff(ordered) > TIED)
        if group is not None:
            first[1:] |= np.diff(group[order]) != 0
        of_row = np.empty(len(score), dtype=np.int32)
        of_row[order] = np.cumsum(first, dtype=np.int32) - 1
        groups = None if group is None else group[order[first]]
        del order  # room is short in a table of many millions
        return cls(of_row, ordered[first], groups)

    def nearest(self, seekers: Array, supply: Array, wanted: int) -> Links:
        pool = np.flatnonzero(supply)
        right = np.searchsorted(pool, seekers)
        left, found, parts = right - 1, np.zeros(len(seekers)), []
        while len(seekers) and len(pool):
            sides = [self._towards(seekers, pool, at) for at in (left, right)]
            reach = np.minimum(sides[0][1], sides[1][1])
            for (donors, distance), at, move in zip(sides, (left, right), (-1, 1), strict=True):
                taken = np.flatnonzero((distance <= reach + TIED) & (distance < np.inf))
                parts.append((seekers[taken], donors[taken], distance[taken]))
                found[taken] += supply[donors[taken]]
                at[taken] += move
            short = np.flatnonzero((found < wanted) & (reach < np.inf))
            seekers, left, right, found = seekers[short], left[short], right[short], found[short]
        return Links.joined(parts)

    def _towards(self, seekers: Array, pool: Array, at: Array) -> tuple[Array, Array]:
        donors = pool.take(at, mode="clip")
        exists = (at >= 0) & (at < len(pool))
        if self.group is not None:
            exists &= self.group[donors] == self.group[seekers]
        return donors, np.where(exists, np.abs(self.place[donors] - self.place[seekers]), np.inf)
