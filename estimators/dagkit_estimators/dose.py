"""The effect of an amount whose slope is not the same everywhere.

One least-squares slope then weights the rows by how much their amounts vary, and is neither the mean
slope nor what the amounts achieved. Both come instead from a model that bends, at two amounts for each row.

Reference: Robins (1986), standardisation; Angrist and Krueger (1999) for the weights of least squares.
"""

import numpy as np

from dagkit_estimators.design import Design
from dagkit_estimators.least_squares import least_squares
from dagkit_estimators.matrix import Matrix
from dagkit_estimators.rows import Array, Block, Rows
from dagkit_estimators.variance import Effect, enlargement, spread


def per_unit(
    rows: Rows,
    design: Design,
    treatment: str,
    outcome: str,
    bounds: tuple[float, float],
    step: float | None,
    cluster: str | None,
) -> Effect:
    """The mean slope within a `step` of each row's amount or, with no step, the gain for each unit given.

    `design` holds the treatment, and `bounds` are its least and greatest values.
    """
    model = least_squares(rows, design, [outcome])

    def change(block: Block) -> tuple[Matrix, Matrix, Array, Array]:
        """The design at each row's two amounts, what their difference counts for, and the units in it."""
        amounts = block[treatment]
        low, high = np.full(len(amounts), bounds[0]), amounts
        if step:
            low, high = np.clip([amounts - step, amounts + step], *bounds)
        scale = 1 / (high - low) if step else np.ones(len(amounts))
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
