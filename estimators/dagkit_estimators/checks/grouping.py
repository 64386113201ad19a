"""Whether the rows of a group were treated together, and how much that widens an interval.

An interval that takes rows as independent is too narrow when two things hold at once: rows of one group
tend to get the same treatment, and they tend to have the same outcome for other reasons. The variance
then grows by the design effect, which for groups of m rows is 1 + (m - 1) ρ_treatment ρ_outcome, where
each ρ is an intraclass correlation.

Reference: Moulton (1986); Abadie, Athey, Imbens and Wooldridge (2023).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dagkit_estimators.core.distributions import f_p
from dagkit_estimators.core.rows import Array

WHOLE = 0.9  # the intraclass correlation of a treatment that was given to whole groups
PARTLY = 0.2  # and the least that counts as given by group at all
MANY_GROUPS = 30
MATERIAL = 1.25  # a design effect at which a 95% interval covers 92%
_LEVEL = 0.005
_SEVERAL = 10
_CLIP = 4.0  # standard deviations; one huge outcome must not pass for a difference between groups


@dataclass(frozen=True)
class Groups:
    """The groups that hold two or more rows. Every other row stands alone."""

    rows: Array  # the positions of the rows in those groups
    codes: Array  # for each of those rows, its group, from 0
    sizes: Array

    @classmethod
    def of(cls, codes: Array) -> Self:
        """From a code for each row, where -1 is no group. The groups keep the order of their codes."""
        sizes = np.bincount(codes + 1, minlength=1)
        sizes[0] = 0
        repeated = sizes > 1
        rows = np.flatnonzero(repeated[codes + 1])
        return cls(rows, (np.cumsum(repeated) - 1)[codes[rows] + 1], sizes[repeated])

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def effective_count(self) -> float:
        """How many equal groups these are worth (Kish 1965)."""
        return float(self.sizes.sum() ** 2 / max(self.sizes @ self.sizes, 1))

    def totals(self, values: Array) -> Array:
        return np.bincount(self.codes, values[self.rows], len(self))

    def means(self, values: Array) -> Array:
        return np.asarray(self.totals(values) / self.sizes)

    def pair_products(self, values: Array) -> Array:
        """For each group, the sum of the products of two different rows' values."""
        return np.asarray(self.totals(values) ** 2 - self.totals(values * values))

    def correlation(self, values: Array) -> float:
        """The intraclass correlation: that between a row and another of its group."""
        centred = values - values.mean()
        squares = self.totals(centred * centred).sum()
        return float((self.pair_products(centred) / (self.sizes - 1)).sum() / squares) if squares else 0.0

    def within_variance(self, values: Array) -> float:
        between = self.sizes @ self.means(values) ** 2
        return float(max(self.totals(values * values).sum() - between, 0) / (self.sizes - 1).sum())


def assigned_whole(groups: Groups, treatment: Array) -> bool:
    """Whether each group got one treatment, and the groups are more than another name for the arms."""
    if groups.effective_count < 3.5 or groups.correlation(treatment) < WHOLE:
        return False
    high = groups.means(treatment) > treatment.mean()
    few, many = sorted((groups.sizes[high], groups.sizes[~high]), key=len)
    if len(few) == 1:  # one treated city among many of its size, unlike "no dose" beside many doses
        return bool(len(many) >= _SEVERAL and _SEVERAL <= few[0] < 3 * many.max())
    return len(few) > 1 and all(side.max() < 0.8 * side.sum() for side in (few, many))


def assigned_partly(groups: Groups, residual: Array) -> bool:
    """Whether many groups lean towards one treatment, beyond what the controls explain and beyond chance."""
    count = groups.effective_count
    if count < MANY_GROUPS or groups.correlation(residual) < PARTLY:
        return False
    squares = groups.totals(residual * residual).sum()
    return bool(groups.pair_products(residual).sum() > 5 * np.sqrt(2 / count) * squares)


def design_effect(groups: Groups, treatment: Array, outcome: Array, share: float, ordered: bool) -> float:
    """The factor by which the groups raise the variance of an effect; 1 if they differ by chance alone.

    Parameters
    ----------
    groups
        Three or more.
    treatment, outcome
        Residuals: of the treatment on the controls, and of the outcome on both.
    share
        The part of the table that these rows are, drawn at random.
    ordered
        Whether the groups are the values of a number. A quantity such as age, along which the outcome
        changes smoothly, is no cluster. So neighbouring groups must then differ as distant ones do.
    """
    outcome = np.clip(outcome, *(_CLIP * outcome.std() * np.array([-1, 1])))
    sizes, means, variance = groups.sizes, groups.means(outcome), outcome.var()
    if not variance:
        return 1.0
    noise, dof = max(groups.within_variance(outcome), 1e-12 * variance), float((sizes - 1).sum())
    between_dof = len(groups) - 2  # the treatment has taken one
    between = sizes @ (means - np.average(means, weights=sizes)) ** 2 / between_dof
    shared = (between - noise) / (sizes.mean() - sizes.var() / sizes.mean() / (len(groups) - 1))
    pairs = groups.pair_products(treatment).sum() / (treatment @ treatment) / share
    effect = float(1 + pairs * np.clip(shared / variance, 0, 1))
    if effect < MATERIAL or f_p(between / noise, between_dof, dof) > _LEVEL:
        return 1.0
    if ordered:  # von Neumann's (1941) ratio of successive differences, with the sampling noise taken out
        weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        successive = np.mean(weights * np.diff(means) ** 2)
        rough = (successive - noise) / (2 * weights.mean())
        if rough < 0.3 * shared or f_p(successive / noise, between_dof, dof) > 4 * _LEVEL:
            return 1.0
    return effect
