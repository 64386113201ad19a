"""The two arms' mean outcomes in a target population, from weights, outcome models or both.

Every such estimator has the form

    mean of arm a = sum(h m) / sum(h) + sum(w (Y - m)) / sum(w)

where h says how much each row belongs to the target, m is the arm's outcome model and w is the
weight of a row in that arm. Weighting alone has no m, and standardisation has no w. The variance
is the sandwich of this equation stacked with those of the outcome models and the score.

Reference: Lunceford and Davidian (2004); Li, Morgan and Zaslavsky (2018).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from dagkit_estimators.core.design import Design
from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.glm import Fit
from dagkit_estimators.core.matrix import Matrix, gram_of
from dagkit_estimators.core.rows import Array, Block, Rows, size
from dagkit_estimators.core.variance import (
    MANY_CLUSTERS,
    cluster_totals,
    effective_dof,
    enlargement,
    interval,
    power_sums,
)

Target = Literal["att", "ate", "overlap"]

SCORE = "\0score"  # the fitted chance of treatment
WEIGHT = "\0weight"  # a row's weight within its arm
MEMBER = "\0member"  # how much a row belongs to the target
_FEW_EVENTS = 10


@dataclass(frozen=True)
class Contrast:
    """The means of the control and the treated arm, and how well they are known."""

    means: Array
    covariance: Array
    dof: float

    @property
    def effect(self) -> float:
        return float(self.means[1] - self.means[0])

    @property
    def se(self) -> float:
        return self._se(np.array([-1.0, 1.0]))

    def ratio(self) -> tuple[float, float, float] | None:
        """The ratio of the means with its interval, by the delta method on the log scale."""
        if self.means.min() <= 1e-12:
            return None
        log = float(np.log(self.means[1] / self.means[0]))
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp(
                [log, *interval(log, self._se(np.array([-1, 1]) / self.means), self.dof)]
            )
        return float(ratio), float(low), float(high)

    def allowing_for_rare_events(self, sizes: Array) -> "Contrast":
        """For means that are shares of arms with these effective sizes.

        An arm with few events looks more certain than it is, and one with none looks exact. Its
        variance is raised to what two more events of each kind would give (Agresti and Coull 1998).
        """
        shares = np.clip(self.means, 0, 1)
        padded = (sizes * shares + 2) / (sizes + 4)
        few = sizes * np.minimum(shares, 1 - shares) < _FEW_EVENTS - 1e-6
        added = few * (padded * (1 - padded) - shares * (1 - shares)) / sizes
        return Contrast(self.means, self.covariance + np.diag(added), self.dof)

    def _se(self, gradient: Array) -> float:
        return float(np.sqrt(max(gradient @ self.covariance @ gradient, 0)))


def score_weights(treated: Array, score: Array, target: Target) -> dict[str, Array]:
    """The weights that make each arm resemble the target, and each row's membership of that target."""
    own = np.where(treated, score, 1 - score)
    if target == "overlap":
        return {WEIGHT: 1 - own, MEMBER: score * (1 - score)}
    if target == "att":
        return {WEIGHT: score / own, MEMBER: treated}
    return {WEIGHT: 1 / own, MEMBER: np.ones(len(score))}


@dataclass(frozen=True)
class Weighting:
    """One estimator of the family, for rows that hold `WEIGHT` and `MEMBER`.

    An arm whose weights are all zero is standardised from its model alone.
    """

    treatment: str
    outcome: str
    origin: float  # near the outcome's mean; sums are taken about it, to keep their digits
    models: tuple[Fit | None, Fit | None] = (None, None)
    score: tuple[Fit, Target] | None = None  # when the weights are `score_weights` of this fit
    normalise: bool = True  # else the weighted residuals are divided by sum(h), as in the classical AIPW

    def solve(self, rows: Rows) -> "Solution":
        control, treated = rows.fold(lambda block: [self._sums(part, block) for part in self.parts(block)])
        return Solution(self, (self._mean(0, *control), self._mean(1, *treated)))

    def parts(self, block: Block) -> list["_Part"]:
        @cache
        def matrix(design: Design) -> Matrix:
            return design.matrix(block)

        parts = []
        for arm, model in enumerate(self.models):
            own = np.asarray(block[self.treatment] == arm, dtype=float)
            mean, slope = np.full(len(own), self.origin), own
            if model:
                mean, slope = model.response.curve(matrix(model.design) @ model.coefficients)
            residuals = own * (block[self.outcome] - mean)
            parts.append(_Part(arm, matrix, own, own * block[WEIGHT], mean - self.origin, residuals, slope))
        return parts

    def _sums(self, part: "_Part", block: Block) -> tuple[Array, Array, Array]:
        member, weights = block[MEMBER], part.weights
        totals = np.array([member.sum(), weights.sum(), member @ part.predicted, weights @ part.residuals])
        by_model = by_score = np.zeros((0, 2))
        if model := self.models[part.arm]:
            by_model = part.matrix(model.design).totals(
                np.array([member * part.slope, weights * part.slope]).T
            )
        if self.score:
            # A weight is tilt / own chance, so its log's slope in the logit is the difference of theirs.
            (fit, target), score = self.score, block[SCORE]
            tilt = 0 if target == "ate" else 1 - score if target == "att" else 1 - 2 * score
            moved = weights * (tilt - (part.arm - score))
            by_score = part.matrix(fit.design).totals(np.array([moved * part.residuals, moved]).T)
        return totals, by_model, by_score

    def _mean(self, arm: int, totals: Array, by_model: Array, by_score: Array) -> "_Mean":
        members, weight, predicted, residual = totals
        divisor = weight if self.normalise and weight else members
        correction, model = residual / divisor, self.models[arm]
        return _Mean(
            members,
            divisor,
            predicted / members,
            correction,
            model.bread @ (by_model @ [1 / members, -1 / divisor]) if model else None,
            self.score[0].bread @ (by_score @ [1, -correction * self.normalise]) / divisor
            if self.score
            else None,
        )


@dataclass(frozen=True)
class _Part:
    """A block as one arm sees it. Weights and residuals are zero in the other arm's rows."""

    arm: int
    matrix: Callable[[Design], Matrix]
    own: Array
    weights: Array
    predicted: Array
    residuals: Array
    slope: Array


@dataclass(frozen=True)
class _Mean:
    members: float
    divisor: float
    predicted: float
    correction: float
    through_model: (
        Array | None
    )  # a row pulls on the mean by way of a fit with x'this times its residual there
    through_score: Array | None


@dataclass(frozen=True)
class Solution:
    weighting: Weighting
    means: tuple[_Mean, _Mean]

    def implied_weights(self, block: Block) -> Array:
        """The weight of each row's outcome in its arm's mean, counting its part in the outcome model."""
        return np.asarray(self._influence(block, enlarge=False)[2:].sum(axis=0))

    def contrast(self, rows: Rows, cluster: str | None = None, *, textbook: bool = False) -> Contrast:
        """The means with their covariance.

        A fit hugs the rows that weigh most on it, so the plain sandwich is too small. Unless `textbook`,
        each row's pull is divided by the root of one less its leverage, and each cluster's always is.

        Reference: MacKinnon and White (1985), HC2; Bell and McCaffrey (2002).
        """

        def summarise(units: Array) -> tuple[Array, Array]:
            return gram_of(units[:2].T), power_sums(units[2] ** 2 + units[3] ** 2)

        if cluster is None:
            covariance, sums = rows.fold(
                lambda block: summarise(self._influence(block, enlarge=not textbook))
            )
        else:
            units = cluster_totals(rows, lambda block: self._influence(block, enlarge=True).T, cluster).T
            if np.count_nonzero(units[2:], axis=1).min() < 2:
                name = self.weighting.treatment
                reason = (
                    f"one arm of `{name}` lies in a single cluster, so chance and effect cannot be told apart"
                )
                raise Unsupported("few-clusters", reason, "each arm needs several clusters", (name,))
            units[:2] *= enlargement(self._cluster_leverage(rows, cluster, units[2:]))
            covariance, sums = summarise(units)
        means = np.array([mean.predicted + mean.correction for mean in self.means])
        return Contrast(self.weighting.origin + means, covariance, effective_dof(sums))

    def _influence(self, block: Block, *, enlarge: bool) -> Array:
        """Each row's pull on the two means, then its outcome's weight in each."""
        how = self.weighting
        units, leverage = np.empty((4, size(block))), np.zeros(size(block))
        for part, mean, model in zip(how.parts(block), self.means, how.models, strict=True):
            member, implied = block[MEMBER] / mean.members, part.weights / mean.divisor
            pull = member * (part.predicted - mean.predicted)
            pull -= mean.correction * (implied if how.normalise else member)
            leverage = np.maximum(leverage, implied)
            if model and mean.through_model is not None:
                implied = implied + part.own * (part.matrix(model.design) @ mean.through_model)
                if enlarge:
                    hugged = part.own * part.slope * model.design.leverages(block, model.bread)
                    leverage = np.maximum(leverage, hugged)
            if how.score and mean.through_score is not None:
                pull += (part.matrix(how.score[0].design) @ mean.through_score) * (
                    block[how.treatment] - block[SCORE]
                )
            units[part.arm], units[2 + part.arm] = pull + implied * part.residuals, implied
        if enlarge:
            units[:2] *= enlargement(leverage)
        return units

    def _cluster_leverage(self, rows: Rows, cluster: str, shares: Array) -> Array:
        """How far a shift in a cluster's outcomes moves its own fitted values, in the arm where most."""
        how, count = self.weighting, shares.shape[1]
        leverages = np.abs(shares)
        for arm, model in enumerate(how.models):
            if model and count <= MANY_CLUSTERS:

                def totals(block: Block, arm: int = arm, design: Design = model.design) -> Array:
                    part = how.parts(block)[arm]
                    belongs = np.zeros((size(block), count))
                    belongs[np.arange(size(block)), block[cluster]] = part.own * part.slope
                    return part.matrix(design).totals(belongs)

                sums = rows.fold(totals)
                leverages[arm] = np.einsum("ij,ij->j", sums, model.bread @ sums) / np.maximum(sums[0], 1e-300)
        return np.asarray(leverages.max(axis=0))
