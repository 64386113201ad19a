"""The rows on one side of a cutoff, nearest first, and polynomials fitted to the nearest of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dagkit_estimators.core.rows import Array

_NEIGHBOURS = 3
_TIED = 1e-9  # the relative difference under which two distances are equal but for rounding


@dataclass(frozen=True)
class LocalFit:
    """Weighted least squares on the powers of distance ÷ bandwidth, with a triangular kernel.

    Each coefficient is a weighted sum of the rows' values, so one fit serves any number of columns.
    """

    powers: Array  # a line for each power from 0, and a column for each row within the bandwidth
    kernel: Array
    bread: Array

    @classmethod
    def of(cls, distance: Array, weight: Array | None, order: int, bandwidth: float) -> Self:
        size = np.searchsorted(distance, bandwidth)
        powers = np.ones((order + 1, size))
        np.divide(distance[:size], bandwidth, out=powers[1])
        for power in range(2, order + 1):
            np.multiply(powers[power - 1], powers[1], out=powers[power])
        kernel = 1 - powers[1] if weight is None else (1 - powers[1]) * weight[:size]
        sums = np.append(powers[:-1] @ kernel, powers @ (kernel * powers[-1]))
        steps = np.arange(order + 1)
        return cls(powers, kernel, np.linalg.inv(sums[np.add.outer(steps, steps)]))

    @property
    def size(self) -> int:
        return len(self.kernel)

    def weights(self, power: int) -> Array:
        """What each row's value counts for in one coefficient."""
        return np.asarray(self.bread[power] @ self.powers * self.kernel)

    def bias(self, power: int) -> float:
        """What the first power that the fit leaves out adds to a coefficient, for each unit of its own."""
        return float(self.bread[power] @ (self.powers @ (self.kernel * self.powers[-1] * self.powers[1])))

    def coefficients(self, values: Array) -> Array:
        return np.asarray((values[..., : self.size] * self.kernel) @ self.powers.T @ self.bread)

    def residuals(self, values: Array) -> Array:
        return np.asarray(values[..., : self.size] - self.coefficients(values) @ self.powers)


@dataclass(frozen=True)
class Side:
    sign: int  # -1 below the cutoff, and 1 above
    rows: Array  # where each row stands in the table's columns
    distance: Array
    weight: Array | None
    cluster: Array | None

    @cached_property
    def edges(self) -> Array:
        """Where each different distance begins, and then where the last ends."""
        return np.flatnonzero(np.concatenate([[True], self.distance[1:] != self.distance[:-1], [True]]))

    @property
    def distinct(self) -> int:
        return len(self.edges) - 1 if len(self.rows) else 0

    def reach(self, distinct: int) -> float:
        """The narrowest bandwidth that gives real weight to so many different distances, or to them all."""
        if distinct < self.distinct:
            return float(self.distance[self.edges[distinct]])
        return float(self.distance[-1] * (1 + 1 / self.distinct))

    def fit(self, order: int, bandwidth: float) -> LocalFit:
        return LocalFit.of(self.distance, self.weight, order, bandwidth)

    def noise(self, values: Array) -> Array:
        """Each value less the mean of its three nearest neighbours, scaled to the variance of one value.

        Rows tied with the third are taken too. Reference: Abadie and Imbens (2006).
        """
        first, last = self._neighbourhoods
        values = values - values[0]  # or a large mean would cost the running total its digits
        totals = np.concatenate([[0], np.cumsum(values)])
        count = last - first
        return np.asarray((count * values - totals[last] + totals[first]) / np.sqrt(count * (count - 1)))

    @cached_property
    def _neighbourhoods(self) -> tuple[Array, Array]:
        """For each row, the stretch of rows that holds it and its neighbours."""
        edges, own = self.edges, self.distance[self.edges[:-1]]
        padded = np.concatenate([[-np.inf], own, [np.inf]])
        first = np.arange(len(own))
        last = first + 1
        for _ in range(_NEIGHBOURS):
            short = edges[last] - edges[first] <= _NEIGHBOURS
            before, after = own - padded[first], padded[last + 1] - own
            first -= short & (before <= after * (1 + _TIED))
            last += short & (after <= before * (1 + _TIED))
        sizes = np.diff(edges)
        return edges[first].repeat(sizes), edges[last].repeat(sizes)


Sides = tuple[Side, Side]


def sides_of(centred: Array, ties_above: bool, weight: Array | None, cluster: Array | None) -> Sides:
    """The rows below the cutoff and those above. `centred` is the running variable less the cutoff."""
    order = np.argsort(centred)
    ordered = centred[order]
    split = np.searchsorted(ordered, 0, "left" if ties_above else "right")

    def side(sign: int, rows: Array, values: Array) -> Side:
        weights, clusters = (None if each is None else each[rows] for each in (weight, cluster))
        return Side(sign, rows, np.abs(values), weights, clusters)

    return side(-1, order[:split][::-1], ordered[:split][::-1]), side(1, order[split:], ordered[split:])
