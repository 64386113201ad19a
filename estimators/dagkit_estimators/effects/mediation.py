"""Effects that pass through mediators, from two regressions in sequence.

The first explains the outcome by the treatment, the mediators and the controls. The second asks
how the treatment moves that prediction by way of the mediators alone. The front door and the
natural direct and indirect effects are all differences of such means. Each row's influence on the
answer runs through both fits, and the variance is the sum of the squared influences.

References: Pearl (1995, 2001); Tchetgen Tchetgen and Shpitser (2012); Glynn and Kashin (2017).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dagkit_estimators.core.design import DesignMatrix
from dagkit_estimators.core.distributions import f_p
from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.least_squares import LeastSquares, least_squares, slopes
from dagkit_estimators.core.matrix import Matrix, invert
from dagkit_estimators.core.rows import Array, Block, Rows, sampled, size, stack
from dagkit_estimators.core.variance import (
    MANY_CLUSTERS,
    Effect,
    cluster_totals,
    leverage_correction,
    power_sums,
    sandwich,
)

_PREDICTED = ("\0predicted 0", "\0predicted 1")
_UNMATCHED_SD = 0.1  # about what a level with one row in a hundred leaves, when one arm lacks it
_UNMATCHED_SHARE = 0.01
_HANDFUL = 10


class Mean(NamedTuple):
    """The mean outcome of one arm's regression at the mediators that some arm would give."""

    outcome: int
    mediators: int
    among: int | None  # the arm whose rows it is about; None for all rows


@dataclass(frozen=True)
class _Solved:
    mean: Mean
    value: float
    members: float
    through_controls: Array  # a row's weight in the second fit is x'this
    through_outcome: Array  # and in the first


class _Stage(NamedTuple):
    """One fit's part in an estimate, on a block. Weights and residuals are 0 outside its arm."""

    fit: LeastSquares
    matrix: Matrix
    weights: Array
    residuals: Array


@dataclass(frozen=True)
class TwoArms:
    """The two regressions in each arm of a yes/no treatment. The `outcomes` design holds the mediators."""

    treatment: str
    outcomes: tuple[LeastSquares, ...]
    predictions: tuple[LeastSquares, ...]  # of both arms' predicted outcomes, on the controls

    @classmethod
    def of(
        cls, rows: Rows, controls: DesignMatrix, full: DesignMatrix, treatment: str, outcome: str
    ) -> tuple["TwoArms", Rows]:
        """The fits, and the rows that their methods need."""

        def by_arm(rows: Rows, design: DesignMatrix, responses: Sequence[str]) -> tuple[LeastSquares, ...]:
            return (
                least_squares(rows, design, responses, lambda block: 1 - block[treatment]),
                least_squares(rows, design, responses, lambda block: block[treatment]),
            )

        outcomes = by_arm(rows, full, [outcome])
        rows = rows.transform(
            lambda block: {**block, **{_PREDICTED[arm]: outcomes[arm].predict(block)[:, 0] for arm in (0, 1)}}
        )
        return cls(treatment, outcomes, by_arm(rows, controls, _PREDICTED)), rows

    def unmatched(self, rows: Rows, mean: Mean) -> tuple[str, ...]:
        """The variables with values that the mean needs and that the arm of its outcome never has."""
        solved, design = self._solve(rows, mean), self.outcomes[0].design

        def gaps(block: Block) -> Array:
            second, first = self._weights(block, solved, *self._matrices(block))
            return Matrix(design.standardised(block), design.matrix(block).sparse).totals(
                sampled(block, second - first)
            )

        found = np.abs(rows.fold(gaps))[1:]
        dense = zip(design.terms, found, strict=False)
        names = [term.names[0] for term, gap in dense if gap > _UNMATCHED_SD and term not in design.added]
        for wide in design.wide:
            own = [term.names == (wide.name,) for term in design.columns[len(design.terms) :]]
            names += [wide.name] * bool(found[len(design.terms) :][own].sum() > _UNMATCHED_SHARE)
        return tuple(dict.fromkeys(names))

    def rests_on_few(self, rows: Rows, mean: Mean) -> bool:
        """Whether a handful of rows decide the mean, as the only ones with such mediators in their arm."""
        solved = self._solve(rows, mean)
        sums = rows.fold(
            lambda block: power_sums(
                sampled(block, self._weights(block, solved, *self._matrices(block))[1]) ** 2
            )
        )
        return bool(sums[0] ** 2 < min(_HANDFUL, self.outcomes[mean.outcome].count / 10) * sums[1])

    def effect(
        self, rows: Rows, signs: Mapping[Mean, float], cluster: str | None, pool: bool = False
    ) -> Effect:
        """A signed sum of means. With `pool`, each counts for its own arm's share of the rows."""
        count = sum(fit.moments.weight for fit in self.outcomes)
        means = [self._solve(rows, mean) for mean in signs]
        solved = [(one, signs[one.mean] * (one.members / count if pool else 1)) for one in means]

        def parts(block: Block) -> tuple[Array, Array, list[_Stage]]:
            controls, full = self._matrices(block)
            fitted = [fit.moments.mean + controls @ fit.coefficients for fit in self.predictions]
            errors = sum(
                self._in(block, arm)
                * _corrected(fit, block, block[fit.responses[0]] - block[_PREDICTED[arm]])
                for arm, fit in enumerate(self.outcomes)
            )
            (influence, weight), stages = np.zeros((2, size(block))), []
            for one, sign in solved:
                second, first = self._weights(block, one, controls, full)
                expected = fitted[one.mean.mediators][:, one.mean.outcome]
                influence += sign * self._in(block, one.mean.among) * (expected - one.value) / one.members
                gaps = block[_PREDICTED[one.mean.outcome]] - expected
                arm, own = one.mean.mediators, one.mean.outcome
                gaps = _corrected(self.predictions[arm], block, gaps)
                stages += [
                    _Stage(self.predictions[arm], controls, sign * second, gaps * self._in(block, arm)),
                    _Stage(self.outcomes[own], full, sign * first, errors * self._in(block, own)),
                ]
                influence += sign * (second * gaps + first * errors)
                if pool:  # the shares are estimates too
                    influence += (
                        sign * one.value * (self._in(block, one.mean.among) / one.members - 1 / count)
                    )
                weight += np.abs(second)
            return influence[:, None], weight, stages

        found = sandwich(rows, lambda block: parts(block)[:2], cluster)
        if cluster and (found.clusters or 0) <= MANY_CLUSTERS and not self.outcomes[0].design.wide:
            hidden = _hidden_influence(rows, cluster, lambda block: parts(block)[2])
            whole = sandwich(rows, lambda block: parts(block)[0] + hidden[block[cluster], None], cluster)
            found = replace(found, meat=whole.meat)
        value = sum(sign * one.value for one, sign in solved)
        return Effect(float(value), float(np.sqrt(found.covariance(1)[0, 0])), found.dof)

    def _solve(self, rows: Rows, mean: Mean) -> _Solved:
        first, second = self.outcomes[mean.outcome], self.predictions[mean.mediators]
        totals = rows.fold(
            lambda block: second.design.matrix(block).totals(sampled(block, self._in(block, mean.among)))
        )
        centre = totals / totals[0]
        through = second.bread @ centre

        def needed(block: Block) -> Array:
            controls, full = self._matrices(block)
            return full.totals(sampled(block, self._in(block, mean.mediators) * (controls @ through)))

        value = float((second.moments.mean + centre @ second.coefficients)[mean.outcome])
        return _Solved(mean, value, totals[0], through, first.bread @ rows.fold(needed))

    def _weights(self, block: Block, one: _Solved, controls: Matrix, full: Matrix) -> tuple[Array, Array]:
        return (
            self._in(block, one.mean.mediators) * (controls @ one.through_controls),
            self._in(block, one.mean.outcome) * (full @ one.through_outcome),
        )

    def _matrices(self, block: Block) -> tuple[Matrix, Matrix]:
        return self.predictions[0].design.matrix(block), self.outcomes[0].design.matrix(block)

    def _in(self, block: Block, arm: int | None) -> Array:
        return np.ones(size(block)) if arm is None else np.asarray(block[self.treatment] == arm, dtype=float)


def _corrected(fit: LeastSquares, block: Block, residuals: Array) -> Array:
    leverage = sampled(block, fit.design.matrix(block).quadratic(fit.bread))
    return np.asarray(residuals * leverage_correction(leverage))


def _hidden_influence(rows: Rows, cluster: str, stages: Callable[[Block], list[_Stage]]) -> Array:
    """The influence that each cluster hides by bending the fits towards itself, per unit of its weight.

    It is the first-order term of leaving the cluster out: w'X (X'X)⁻¹ X'e over its rows, for each fit.
    """

    def columns(block: Block) -> Array:
        each = stages(block)
        weighted = [one.matrix.dense * one.weights[:, None] for one in each]
        bending = [(one.matrix @ one.fit.bread) * one.residuals[:, None] for one in each]
        return sampled(block, np.column_stack([*weighted, *bending, np.ones(size(block))]).T).T

    totals = cluster_totals(rows, columns, cluster)
    weighted, bending = np.hsplit(totals[:, :-1], 2)
    return np.asarray((weighted * bending).sum(axis=1) / np.where(totals[:, -1] > 0, totals[:, -1], 1))


def carried_slope(
    rows: Rows,
    controls: DesignMatrix,
    full: DesignMatrix,
    treatment: str,
    outcome: str,
    resting: Mapping[str, float],
    cluster: str | None,
) -> Effect:
    """The front door for a continuous treatment: the slope on it of what the mediators add to the outcome.

    `full` holds the controls, the mediators and the treatment. `resting` gives each mediator any fixed value.
    """
    model, dose = least_squares(rows, full, [outcome]), least_squares(rows, controls, [treatment])
    squares = float(dose.scatter[0, 0])
    step = np.sqrt(squares / dose.count) / 2

    def matrices(block: Block, shift: float = 0.0) -> tuple[Matrix, Matrix]:
        # In the outcome's model the treatment stands in for the hidden causes, which must stay as they are.
        usual = {**block, treatment: dose.predict(block)[:, 0] + shift}
        still = {name: np.full(size(block), value, block[name].dtype) for name, value in resting.items()}
        return full.matrix(usual), full.matrix(usual | still)

    def added(block: Block, shift: float = 0.0) -> Array:
        moving, still = matrices(block, shift)
        return np.asarray((moving @ model.coefficients - still @ model.coefficients)[:, 0])

    def gradients(block: Block) -> tuple[Array, Array]:
        weights, (moving, still) = sampled(block, dose.residuals(block)[:, 0]) / squares, matrices(block)
        drift = (added(block, step) - added(block, -step)) / (2 * step)
        return moving.totals(weights) - still.totals(weights), controls.matrix(block).totals(weights * drift)

    rows = rows.transform(lambda block: {**block, _PREDICTED[0]: added(block)})
    line = least_squares(rows, controls, [treatment, _PREDICTED[0]])
    slope = float(line.scatter[0, 1]) / squares
    by_model, by_dose = rows.fold(gradients)

    def influences(block: Block) -> tuple[Array, Array]:
        (own, carried), matrix = line.residuals(block).T, full.matrix(block)
        influence = own * (
            (carried - slope * own) / squares + controls.matrix(block) @ (dose.bread @ by_dose)
        )
        influence += (matrix @ (model.bread @ by_model)) * _corrected(
            model, block, model.residuals(block)[:, 0]
        )
        return influence[:, None], own

    found = sandwich(rows, influences, cluster)
    return Effect(slope, float(np.sqrt(found.covariance(line.rank + 1)[0, 0])), found.dof)


def slope_gap(rows: Rows, total: LeastSquares, direct: LeastSquares, cluster: str | None) -> Effect:
    """The first slope less the second. Each fit is of the treatment and the outcome, in that order."""
    both = [float(fit.scatter[0, 1] / fit.scatter[0, 0]) for fit in (total, direct)]

    def influences(block: Block) -> tuple[Array, Array]:
        parts = []
        for fit, slope in zip((total, direct), both, strict=True):
            own, response = fit.residuals(block).T
            parts.append(own * (response - slope * own) / fit.scatter[0, 0])
        return (parts[0] - parts[1])[:, None], own

    found = sandwich(rows, influences, cluster)
    return Effect(both[0] - both[1], float(np.sqrt(found.covariance(direct.rank + 1)[0, 0])), found.dof)


def interaction_p(
    rows: Rows,
    full: DesignMatrix,
    treatment: str,
    mediators: Sequence[str],
    outcome: str,
    cluster: str | None,
) -> float:
    """The p-value for a slope that changes with neither the dose nor a mediator, as subtraction needs."""
    names = [treatment, *mediators]
    moments, products = least_squares(rows, full, names).moments, [f"\0by {name}" for name in names]

    def multiply(block: Block) -> Block:
        values = ((stack(block, names) - moments.mean) / np.where(moments.sd > 0, moments.sd, 1)).T
        return {**block, **dict(zip(products, values * values[0], strict=True))}

    try:
        found = slopes(rows.transform(multiply), full, [treatment, *products], outcome, cluster)
    except Unsupported:
        return 1.0  # too few distinct values for a curve to show
    bends = found.coefficients[1:]
    return f_p(bends @ invert(found.covariance[1:, 1:]) @ bends / len(bends), len(bends), found.sandwich.dof)
