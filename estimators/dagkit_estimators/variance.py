"""Robust variance: the spread of each row's, or each cluster's, pull on an estimate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from dagkit_estimators.failures import Unsupported
from dagkit_estimators.rows import Array, Block, Rows


@dataclass(frozen=True)
class Spread:
    meat: Array  # the sum of the scores' outer products, over rows or over clusters
    count: int
    clusters: int | None
    dof: float

    def covariance(self, parameters: int) -> Array:
        """The meat with the usual small-sample factor: HC1, or G/(G-1) (n-1)/(n-k) for clusters."""
        if self.count <= parameters:
            reason = f"{self.count:,} rows are too few for a model with {parameters:,} coefficients"
            raise Unsupported("few-rows", reason, "use more rows, or adjust for a smaller valid set")
        groups = self.clusters or self.count
        return self.meat * (groups / (groups - 1) * (self.count - 1) / (self.count - parameters))


def spread(
    rows: Rows, scores: Callable[[Block], Array | tuple[Array, Array]], cluster: str | None = None
) -> Spread:
    """Sum the outer products of scores, which have a row for each row and should total zero.

    `scores` may return with them the weight that the estimate gives each row's outcome. The degrees
    of freedom then count the rows or clusters that carry the weight, rather than all of them.
    """

    def columns(block: Block) -> Array:
        given = scores(block)
        values, weights = given if isinstance(given, tuple) else (given, np.ones(len(given)))
        return np.vstack([values.T, np.abs(weights), np.ones(len(values))]).T

    def summarise(units: Array) -> tuple[Array, Array]:
        squares = units[:, -2] ** 2
        return units[:, :-2].T @ units[:, :-2], np.array(
            [units[:, -1].sum(), squares.sum(), squares @ squares]
        )

    if cluster is None:
        meat, (count, second, fourth) = rows.fold(lambda block: summarise(columns(block)))
        return Spread(meat, round(count), None, effective_dof(second, fourth))
    totals = cluster_totals(rows, columns, cluster)
    totals = totals[totals[:, -1] > 0]
    if len(totals) < 2:
        reason = "all the rows are in one cluster, so nothing shows how much clusters differ"
        raise Unsupported("few-clusters", reason, "an interval needs several clusters")
    meat, (count, second, fourth) = summarise(totals)
    return Spread(meat, round(count), len(totals), effective_dof(second, fourth))


def cluster_totals(rows: Rows, columns: Callable[[Block], Array], cluster: str) -> Array:
    """Column totals with a row for each cluster code, up to the largest in use."""

    def summarise(block: Block) -> Array:
        return np.array([np.bincount(block[cluster], column, minlength=1) for column in columns(block).T]).T

    def merge(left: Array, right: Array) -> Array:
        short, long = sorted((left, right), key=len)
        return np.concatenate([long[: len(short)] + short, long[len(short) :]])

    return rows.fold(summarise, merge)


def effective_dof(second: float, fourth: float) -> float:
    """Degrees of freedom from the sums of the squares and fourth powers of independent units' weights.

    Equal weights give one less than the number of units.
    Reference: Satterthwaite (1946); Carter, Schnepel and Steigerwald (2017).
    """
    return max(float(second**2 / fourth) - 1, 1.0) if fourth else 1.0


def interval(effect: float, se: float, dof: float) -> tuple[float, float]:
    """The 95% interval from Student's t."""
    reach = float(stdtrit(dof, 0.975)) * se
    return effect - reach, effect + reach
