"""Nearest-neighbour matching with replacement, with every tie averaged.

Rows that are no distance apart share a site, and sites are matched to sites. So three distinct
scores in a million rows cost no more than a sort, and no tie is settled by the order of the rows.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from dagkit_estimators.rows import Array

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

    def gather(self, values: Array) -> Array:
        """For each site, the total of a site-by-site quantity over its donors."""
        return np.bincount(self.seeker, values[self.donor], len(values))

    def scatter(self, values: Array) -> Array:
        """For each site, the total of a site-by-site quantity over those it is a donor to."""
        return np.bincount(self.donor, values[self.seeker], len(values))


class Sites(Protocol):
    @property
    def of_row(self) -> Array: ...

    def nearest(self, seekers: Array, supply: Array, wanted: int) -> Links:
        """For each seeker, the nearest sites that supply `wanted` rows between them, and any tied with the last."""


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
        first = np.diff(ordered, prepend=-np.inf) > TIED
        if group is not None:
            first[1:] |= np.diff(group[order]) != 0
        of_row = np.empty(len(score), dtype=np.intp)
        of_row[order] = np.cumsum(first) - 1
        return cls(of_row, ordered[first], None if group is None else group[order[first]])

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


@dataclass(frozen=True)
class Matches:
    """What the rows of one arm found in the other."""

    sites: Sites
    links: Links
    seeking: Array  # for each row, whether it is in the arm that seeks
    counts: Array  # for each site, how many rows it is matched to

    @classmethod
    def of(cls, sites: Sites, seeking: Array, neighbours: int, caliper: float = np.inf) -> Self:
        demand, supply = np.bincount(sites.of_row, seeking), np.bincount(sites.of_row, ~seeking)
        links = sites.nearest(np.flatnonzero(demand), supply, neighbours)
        links = links.only(links.distance <= caliper + TIED)
        return cls(sites, links, seeking, links.gather(supply))

    @property
    def found(self) -> Array:
        """For each row, how many rows it is matched to."""
        return np.asarray(self.counts[self.sites.of_row] * self.seeking)

    def uses(self, power: int = 1) -> Array:
        """For each row, the sum of a power of its shares in matches."""
        site = self.sites.of_row
        shares = np.bincount(site, self.seeking) / np.maximum(self.counts, 1) ** power
        return np.asarray(self.links.scatter(shares)[site] * ~self.seeking)

    def gaps(self, values: Array) -> Array:
        """For each matched row, its value less the mean of its matches'."""
        site, matched = self.sites.of_row, np.flatnonzero(self.found)
        totals = self.links.gather(np.bincount(site, values * ~self.seeking))
        return np.asarray(values[matched] - totals[site[matched]] / self.counts[site[matched]])

    def reuse_variance(self, values: Array, members: Array) -> float:
        """What the reuse of rows adds to the sum of squared gaps, in the variance of their total.

        A row's own variance is taken from it and its two nearest rows of the same arm. A row among
        the `members` of the target also counts once for itself.

        Reference: Abadie and Imbens (2006), theorems 6 and 7.
        """
        site, supplying, uses = self.sites.of_row, ~self.seeking, self.uses()
        factors = np.bincount(site, uses * (uses + 2 * members) - self.uses(2))
        supply, centred = np.bincount(site, supplying), (values - values[supplying].mean()) * supplying
        links = self.sites.nearest(np.flatnonzero(factors > TIED), supply, 3)
        count = links.gather(supply)
        total, squares = (links.gather(np.bincount(site, powers)) for powers in (centred, centred**2))
        local = (squares - total**2 / np.maximum(count, 1)) / np.maximum(count - 1, 1)
        overall = centred @ centred / max(supply.sum() - 1, 1)
        return float(factors @ np.where(count > 1, np.maximum(local, 0), overall))

    def pairs(self) -> tuple[Array, Array, Array]:
        """Every pair of a seeking row and a row matched to it, with their distance."""
        link, seekers = self._rows_at(self.links.seeker, self.seeking)
        which, donors = self._rows_at(self.links.donor[link], ~self.seeking)
        return seekers[which], donors, self.links.distance[link[which]]

    def _rows_at(self, wanted: Array, among: Array) -> tuple[Array, Array]:
        """For each wanted site in turn, its position in that list beside each of its rows."""
        rows = np.flatnonzero(among)
        rows = rows[np.argsort(self.sites.of_row[rows])]
        starts, ends = np.searchsorted(self.sites.of_row[rows], [wanted, wanted + 1])
        which = np.repeat(np.arange(len(starts)), ends - starts)
        return which, rows[np.arange(len(which)) + (ends - np.cumsum(ends - starts))[which]]
