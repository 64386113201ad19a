"""The effect of an amount whose slope is not the same everywhere.

One least-squares slope then weights the rows by how much their amounts vary, and is neither the mean
slope nor what the amounts achieved. Both come instead from a model that bends, at two amounts for each row.

Reference: Robins (1986), standardisation; Angrist and Krueger (1999) for the weights of least squares.
"""

from collections.abc import Callable

import numpy as np

from dagkit_estimators.core.design import Design
from dagkit_estimators.core.least_squares import least_squares
from dagkit_estimators.core.matrix import Matrix
from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import Array, Block, Rows
from dagkit_estimators.core.terms import Hinge
from dagkit_estimators.core.variance import Effect, enlargement, spread
from dagkit_estimators.nuisance.shapes import survey

_KNOTS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])

# From each row's amount, two amounts to compare, and what the gap between their outcomes counts for.
Span = Callable[[Array], tuple[Array, Array, Array]]


def from_none(amounts: Array) -> tuple[Array, Array, Array]:
    """For the gain from each unit given."""
    return np.zeros(len(amounts)), amounts, np.ones(len(amounts))


def around(step: float, least: float, most: float, amounts: Array) -> tuple[Array, Array, Array]:
    """For the mean slope."""
    low, high = np.clip([amounts - step, amounts + step], least, most)
    return low, high, 1 / (high - low)


def between(seen: Array, amounts: Array) -> tuple[Array, Array, Array]:
    """For the mean slope where only these amounts occur. No row says what the curve does between them."""
    at = np.searchsorted(seen, amounts)
    low, high = seen.take([at - 1, at + 1], mode="clip")
    return low, high, 1 / (high - low)


def loosened(rows: Rows, design: Design, treatment: str) -> Design:
    """The design with bends at fixed quantiles of the amount.

    A slope is far less certain than the few terms chosen for the curve make it seem.
    """
    moments = rows.fold(lambda block: Moments.of(block[treatment][:, None]))
    _, (histogram,) = survey(rows, [(treatment, moments.mean[0], moments.sd[0])], moments.weight)
    bends = [Hinge(treatment, knot, 1) for knot in histogram.at_shares(_KNOTS).tolist()]
    return Design.of(rows, design.variables, [*design.added, *bends])


def per_unit(
    rows: Rows, design: Design, treatment: str, outcome: str, span: Span, cluster: str | None
) -> Effect:
    """The change in the outcome for each unit of the span. `design` holds the treatment."""
    model = least_squares(rows, design, [outcome])

    def change(block: Block) -> tuple[Matrix, Matrix, Array, Array]:
        """The design at each row's two amounts, what their difference counts for, and the units in it."""
        low, high, scale = span(block[treatment])
        before, after = (design.matrix({**block, treatment: each}) for each in (low, high))
        return before, after, scale, scale * (high - low)

    def sums(block: Block) -> tuple[Array, float]:
        before, after, scale, units = change(block)
        return after.totals(scale) - before.totals(scale), units.sum()

    gradient, total = rows.fold(sums)
    coefficients, through = model.coefficients[:, 0], model.bread @ gradient / total
    effect = float(gradient @ coefficients / total)

    def pulls(block: Block) -> tuple[Array, Array]:
        before, after, scale, units = change(block)
        weights = design.matrix(block) @ through
        errors = model.residuals(block)[:, 0] * enlargement(design.leverages(block, model.bread))
        gains = scale * (after @ coefficients - before @ coefficients)
        return ((gains - effect * units) / total + weights * errors)[:, None], weights

    found = spread(rows, pulls, cluster)
    return Effect(effect, float(np.sqrt(found.covariance(1)[0, 0])), found.dof)
