"""Nearest-neighbour matching with replacement, with every tie averaged.

Reference: Abadie and Imbens (2006) for the variance, theorems 6 and 7; (2011) for matching on residuals.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from dagkit_estimators.core.rows import Array
from dagkit_estimators.core.variance import effective_dof, power_sums
from dagkit_estimators.effects.sites import TIED, Links, Sites
from dagkit_estimators.effects.weighting import Contrast

_BATCH = 2**20  # sites that seek at a time


@dataclass(frozen=True)
class Matching:
    sides: Mapping[int, "_Side"]  # by the arm that seeks
    found: Array  # for each row, how many rows it is matched to
    uses: Array  # for each row, the sum of its shares in others' matches

    @classmethod
    def of(
        cls,
        sites: Sites,
        treated: Array,
        seeking: Sequence[int],
        neighbours: int,
        caliper: float,
        near: float = np.inf,
    ) -> Self:
        """Match with replacement. A row's missing outcome is the mean of its matches' outcomes.

        Parameters
        ----------
        sites
            Where each row lies: along a score, or in the space of the variables.
        treated
            For each row, whether it was treated.
        seeking
            The arms whose rows need matches: (1,) for the ATT, and (1, 0) for the ATE.
        neighbours
            How many matches a row takes. Rows tied with the last are taken too.
        caliper, near
            No match is further off than `caliper`, and none but a row's nearest further off than `near`.
        """
        site, sides = sites.of_row, {}
        counts = np.zeros((2, site.max() + 1), np.int32)
        for arm, own in enumerate(counts):
            np.add.at(own, site[treated == arm], np.int32(1))

        def link(supply: Array, seekers: Array) -> Links:
            links = sites.nearest(seekers, supply, neighbours)
            links = links.only(links.distance <= caliper + TIED) if caliper < np.inf else links
            return links.nearest_or_within(near) if near < np.inf else links

        found, uses = np.zeros(len(site), np.int32), np.zeros(len(site))
        for arm in seeking:
            side = _Side(sites, partial(link, counts[1 - arm]), treated == arm, counts[arm], counts[1 - arm])
            matches, shares = side.totals()
            for at in (slice(start, start + _BATCH) for start in range(0, len(site), _BATCH)):
                found[at] += matches[site[at]] * side.seeking[at]
                uses[at] += shares[site[at]] * ~side.seeking[at]
            sides[arm] = side
        return cls(sides, found, uses)

    def contrast(self, outcomes: Array, residuals: Callable[[int], Array]) -> Contrast:
        """`residuals` gives every row's outcome less an arm's model of it."""
        members = np.flatnonzero(self.found > 0)
        imputed, reuse = np.tile(outcomes[members], (2, 1)), np.zeros(2)
        for arm, side in self.sides.items():
            values = residuals(1 - arm)
            totals = np.bincount(side.sites.of_row, values * ~side.seeking)
            seeking = np.flatnonzero(side.seeking[members])
            site = side.sites.of_row[members[seeking]]
            imputed[1 - arm, seeking] -= (
                values[members[seeking]] - side.links.gather(totals)[site] / side.matches[site]
            )
            other = self.sides.get(1 - arm)
            reuse[1 - arm] = side.reuse_variance(values, totals, other.matches > 0 if other else None)
        covariance = (np.cov(imputed, ddof=0) + np.diag(reuse) / len(members)) / len(members)
        return Contrast(
            imputed.mean(axis=1), covariance, effective_dof(power_sums(((self.found > 0) + self.uses) ** 2))
        )

    def pairs(self) -> tuple[Array, Array, Array]:
        """Every pair of a seeking row and a row matched to it, with their distance."""
        seekers, donors, distances = zip(*(side.pairs() for side in self.sides.values()), strict=True)
        return np.concatenate(seekers), np.concatenate(donors), np.concatenate(distances)


@dataclass(frozen=True)
class _Side:
    """What the rows of one arm found in the other. Only `seeking` is by row; the rest is by site."""

    sites: Sites
    link: Callable[[Array], Links]  # from some seeking sites to their matches
    seeking: Array
    demand: Array
    supply: Array

    @cached_property
    def links(self) -> Links:
        return self.link(np.flatnonzero(self.demand))

    @cached_property
    def matches(self) -> Array:
        return self.links.gather(self.supply)

    @cached_property
    def uses(self) -> Array:
        return self._shares(1)

    def totals(self) -> tuple[Array, Array]:
        """`matches` and `uses`. A long table's links are not kept, since they take most of the room."""
        if (count := len(self.demand)) <= _BATCH:
            return self.matches.astype(np.int32), self.uses
        matches, uses = np.zeros(count, np.int32), np.zeros(count)
        for start in range(0, count, _BATCH):
            links = self.link(start + np.flatnonzero(self.demand[start : start + _BATCH]))
            np.add.at(matches, links.seeker, self.supply[links.donor])
            np.add.at(uses, links.donor, self.demand[links.seeker] / matches[links.seeker])
        return matches, uses

    def _shares(self, power: int) -> Array:
        """For a supplying row at each site, the sum of a power of its shares in matches."""
        seeker = self.links.seeker
        return np.bincount(
            self.links.donor, self.demand[seeker] / self.matches[seeker] ** power, len(self.supply)
        )

    def reuse_variance(self, values: Array, totals: Array, in_target: Array | None) -> float:
        """What the reuse of rows adds to the variance of the imputed outcomes' total.

        A row's own variance is taken from it and its two nearest rows of the same arm.
        """
        used = np.flatnonzero(self.uses > 0)
        uses, twice = self.uses[used], 0 if in_target is None else 2 * in_target[used]
        factors = self.supply[used] * (uses * (uses + twice) - self._shares(2)[used])
        reused, factors = used[factors > TIED], factors[factors > TIED]
        squares = np.bincount(self.sites.of_row, values * values * ~self.seeking)
        links = self.sites.nearest(reused, self.supply, 3)
        # The last place holds the whole arm, for a row that is alone in its group.
        count, total, square = (
            np.append(links.gather(sums)[reused], sums.sum()) for sums in (self.supply, totals, squares)
        )
        local = np.maximum(square - total**2 / count, 0) / np.maximum(count - 1, 1)
        return float(factors @ np.where(count > 1, local, local[-1])[:-1])

    def pairs(self) -> tuple[Array, Array, Array]:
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
