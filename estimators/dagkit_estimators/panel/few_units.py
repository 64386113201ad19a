"""The variance of a difference in differences when some cohorts have few units.

A cohort's mean hugs its own units, so the residuals of n units show only (n - 1) / n of its variance, and
those of a single unit show none. The rest is borrowed: the cohort's weights on the periods are put on every
other unit's residuals, as placebos. Each unit's noise is first put on one scale, judged by its size and by
how much it moved before any launch.

References: Conley and Taber (2011) for placebos; Ferman and Pinto (2019) for units of different sizes. Adding
them to the sandwich variance in this way is dagkit's own.
"""

from dataclasses import dataclass

import numpy as np

from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.matrix import gram_of
from dagkit_estimators.core.rows import Array
from dagkit_estimators.core.variance import effective_dof
from dagkit_estimators.panel.doubly_robust import Group
from dagkit_estimators.panel.pairs import Observations
from dagkit_estimators.panel.two_way import TwoWay

_PRIOR_STEPS = 1  # a unit's own history is steadied by this many steps of the usual size


@dataclass(frozen=True)
class Borrowed:
    covariance: Array  # to add to the sandwich
    dof: Array  # of each estimate's whole variance
    own: Array  # whether each cluster's own residuals still count
    share: float  # of the first estimate's variance


def _blocks(rows: Observations) -> tuple[Array, Array, Array]:
    """Each unit's block, which is its cluster's part of its cohort, and each block's cluster and cohort."""
    if rows.cluster is rows.unit:
        return rows.unit_cluster, rows.unit_cluster, rows.cohort
    keys, block = np.unique(rows.unit_cluster * len(rows.launches) + rows.cohort, return_inverse=True)
    return block, *np.divmod(keys, len(rows.launches))


def concentration(rows: Observations, weights: Array) -> Array:
    """For each cohort, the sum of its blocks' squared shares of the units' weights: 1/n for n equal ones."""
    block, _, cohort = _blocks(rows)
    sizes = np.bincount(block, weights)
    return np.asarray(np.bincount(cohort, sizes**2) / (np.bincount(cohort, sizes) ** 2).clip(1e-300))


class Weights:
    """What each estimate makes of each cohort's rows, added up pair by pair."""

    def __init__(self, rows: Observations, estimates: int) -> None:
        self.rows, cohorts = rows, len(rows.launches)
        self.loadings = np.zeros((estimates, cohorts, rows.periods))
        self.squares, self.leverage, self.sizes = np.zeros((3, estimates, cohorts))
        self.reliance = np.zeros(len(rows.launch))  # of the overall effect on each unit
        self.cells = None if rows.sizes.all() else np.zeros(rows.sizes.shape)  # and on each of its periods

    def add(self, estimates: list[int], group: Group, by_unit: Array, periods: Array, cohort: int) -> None:
        """A group's weight on each unit and period. Its residuals miss some of the noise of this `cohort`."""
        when, size = np.flatnonzero(periods), by_unit.sum()
        loading = np.outer(group.sign * np.bincount(self.rows.cohort, by_unit), periods[when])
        for estimate in estimates:
            self.loadings[estimate][:, when] += loading
        self.squares[estimates] += np.bincount(self.rows.cohort, by_unit**2) * (periods @ periods)
        self.leverage[estimates, cohort] += size * (group.weight @ group.weight) / group.weight.sum() ** 2
        self.sizes[estimates, cohort] += size

    def add_overall(self, group: Group, by_unit: Array, periods: Array) -> None:
        self.reliance += by_unit
        if self.cells is not None:
            when = np.flatnonzero(periods)
            self.cells[when] += np.outer(group.sign * periods[when], by_unit)

    def averaged(self, averaging: Array) -> tuple[Array, Array]:
        """Each estimate's loadings, and the least share of each cohort's variance that its residuals miss.

        Where rows are missing, only some of a cohort's units carry its weight in each period. The loadings
        are then enlarged, by as much as that raises the variance of independent noise.
        """
        loadings, cohort = np.tensordot(averaging, self.loadings, 1), self.rows.cohort
        if self.cells is not None:
            shares = self.reliance / np.bincount(cohort, self.reliance).clip(1e-100)[cohort]
            even = (loadings**2).sum(axis=2) * np.bincount(cohort, shares**2)
            squares = averaging**2 @ self.squares
            squares[0] = np.bincount(cohort, (self.cells**2).sum(axis=0)) * averaging[0].max() ** 2
            ratio = np.divide(squares, even, out=np.ones_like(even), where=even > 1e-20)
            loadings *= np.sqrt(np.maximum(ratio, ratio[0]).clip(1))[..., None]
        reach = np.abs(averaging)
        return loadings, reach @ self.leverage / (reach @ self.sizes).clip(1e-300)


def borrowed(rows: Observations, outcome: Array, effect: Array, used: Weights, averaging: Array) -> Borrowed:
    """What the sandwich lacks.

    Parameters
    ----------
    outcome, effect
        Each row's outcome, and the effect estimated for its time since launch.
    used, averaging
        The weights in each sum over pairs, and what turns those into estimates, the overall one first.
    """
    block, cluster, cohort = _blocks(rows)
    members = np.bincount(cohort)
    # Units are compared within their cohort. If most launch alone, they are taken to share their effects.
    alone = len(members) > 2 and len(cohort) < 2 * len(members)
    peers = np.zeros_like(cohort) if alone else cohort
    if (spare := len(cohort) - (2 if alone else len(members))) < 1:
        return _from_periods(rows, outcome, used.averaged(averaging)[0][:, 0])

    sizes, means, residuals = _residuals(rows, outcome - alone * effect, block, peers)
    seen = sizes > 0
    if 0 < 2 * len(rows.controls) < spare:
        x = np.array([_centred(term, block[rows.unit], peers) for term in rows.controls])
        slopes, _, rank, _ = np.linalg.lstsq(x.T, residuals.T)
        residuals, spare = (residuals - slopes.T @ x) * seen, spare - int(rank)

    shown = 1 - 1 / np.bincount(peers)[peers]  # the share of each block's noise that its residuals show
    scale = _scales(means[: rows.launches[0]], residuals, sizes.sum(axis=0) / seen.sum(axis=0), shown > 0)
    # A quiet unit's residuals also hold the noise of the mean that was taken from them.
    common = (np.bincount(peers, scale) / np.bincount(peers) ** 2)[peers]
    residuals *= np.sqrt(shown / (scale * (2 * shown - 1) + common).clip(1e-300) * shown.sum() / spare)
    # The same in each period: the fewer of its peers have a row, the less a block's residual shows.
    visible = seen * (1 - 1 / np.array([np.bincount(peers, each)[peers] for each in seen]).clip(1))
    present, own_mean = visible.sum(axis=1), seen * np.sqrt(visible.sum(axis=0)) / seen.sum(axis=0)

    weights, (loadings, leverage) = np.bincount(block, used.reliance), used.averaged(averaging)
    noise = np.bincount(cohort, weights**2 * scale) / (np.bincount(cohort, weights) ** 2).clip(1e-300)
    missed = np.maximum(concentration(rows, used.reliance), leverage).clip(1e-100, 1).T  # cohorts × estimates
    covariance, variances = np.zeros((len(loadings),) * 2), np.zeros((len(members), len(loadings)))
    for each, loading in enumerate(loadings.swapaxes(0, 1)):
        placebos = loading @ residuals
        squares = loading**2
        # A block that lacks some periods loses part of its placebo effect to its own mean.
        expected = squares @ present
        expected -= np.minimum(((loading @ own_mean) ** 2).sum(axis=1), expected / 2)
        placebos *= np.sqrt(noise[each] * squares.sum(axis=1) / expected.clip(1e-100))[:, None]
        variances[each] = (placebos**2).sum(axis=1)
        covariance += gram_of(placebos.T * np.sqrt(missed[each]))

    # Each variance is a sum of chi-squares: one for each cohort's own residuals, and one for the placebos.
    parts = np.vstack([(1 - missed) * variances, (missed * variances).sum(axis=0)])
    parts /= parts.sum(axis=0).clip(1e-300)
    degrees = np.vstack([(1 / missed - 1).clip(1e-9), np.full(len(loadings), spare)])
    powers = np.array([(parts**power / degrees ** (power - 1)).sum(axis=0) for power in (1, 2, 3)])
    dof = np.array([min(effective_dof(each) + 1, len(cohort) - 2, cluster.max() or 1) for each in powers.T])
    return Borrowed(covariance, dof, np.bincount(cluster, members[cohort] > 1) > 0, float(parts[-1, 0]))


def _residuals(rows: Observations, outcome: Array, block: Array, peers: Array) -> tuple[Array, Array, Array]:
    """By period and block: the weight, the mean less unit and period effects, and that less the peers'."""
    cell, shape = rows.period * len(peers) + block[rows.unit], (rows.periods, len(peers))
    levelled = TwoWay(rows.unit, rows.period, rows.weight).within(outcome)
    sizes, sums = (
        np.bincount(cell, rows.weight * each, np.prod(shape)).reshape(shape) for each in (1, levelled)
    )
    period, at = np.nonzero(seen := sizes > 0)
    means, residuals = np.where(seen, sums, np.nan) / sizes.clip(1e-300), np.zeros(shape)
    residuals[seen] = TwoWay(at, peers[at] * rows.periods + period).within(means[seen])
    return sizes, means, residuals


def _centred(values: Array, block: Array, peers: Array) -> Array:
    """Each block's mean, less that of its peers."""
    means = np.bincount(block, values) / np.bincount(block)
    return np.asarray(means - (np.bincount(peers, means) / np.bincount(peers))[peers])


def _from_periods(rows: Observations, outcome: Array, loadings: Array) -> Borrowed:
    """With two units, only their gap's scatter around its means before and after launch shows the noise."""
    both = np.flatnonzero(rows.sizes.all(axis=1))
    if len(rows.launch) > 2 or len(both) < 3:
        reason = "there are two groups, so nothing shows how far groups drift apart by chance"
        raise Unsupported("few-clusters", reason, "add units, or give many rows for each group and period")
    gaps, after = np.diff(rows.means(outcome)[both])[:, 0], 1 * (both >= rows.launches[0])
    gaps -= (np.bincount(after, gaps) / np.bincount(after))[after]
    dof = np.full(len(loadings), len(both) - 2.0)
    return Borrowed(
        gaps @ gaps / dof[0] * gram_of(loadings.T), dof, np.zeros(rows.cluster.max() + 1, bool), 1.0
    )


def _scales(history: Array, residuals: Array, sizes: Array, pooled: Array) -> Array:
    """Each block's variance, up to a common factor."""
    logs, noise = np.log(sizes), (residuals**2).mean(axis=0)
    usual = np.ones(len(sizes))
    if (pooled := pooled & (noise > 0)).sum() > 2 and np.ptp(logs[pooled]) > 1e-6:
        slope = np.polyfit(logs[pooled], np.log(noise[pooled]), 1)[0]
        usual = (sizes / sizes.mean()) ** np.clip(slope, -1, 0)
    steps = np.diff(history, axis=0)
    steps = steps[np.isfinite(steps).any(axis=1)]
    squares = (steps - np.nanmean(steps, axis=1, keepdims=True)) ** 2 / usual
    if not (counts := np.isfinite(squares).sum(axis=0)).any():
        return usual
    totals = np.nansum(squares, axis=0)
    typical = np.median(totals[counts > 0] / counts[counts > 0]) or totals.sum() / counts.sum()
    return (
        np.asarray(usual * (_PRIOR_STEPS + totals / typical) / (_PRIOR_STEPS + counts)) if typical else usual
    )
