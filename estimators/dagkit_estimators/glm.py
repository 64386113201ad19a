"""A response's mean as a function of a design: linear, logit or Poisson, fitted as folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from dagkit_estimators.design import Design
from dagkit_estimators.least_squares import least_squares
from dagkit_estimators.matrix import invert
from dagkit_estimators.rows import Array, Block, Rows, size, where

Family = Literal["linear", "logit", "poisson"]
Derivatives = tuple[float, Array, Array]  # an objective, its gradient and its negated Hessian

_MAX_PASSES = 60


@dataclass(frozen=True)
class Response:
    """A column to model: in every row, or `within` those where another column has a given value."""

    name: str
    family: Family = "linear"
    within: tuple[str, float] | None = None

    def used(self, block: Block) -> Array:
        """One for each row that the model is fitted to, and zero for the others."""
        if self.within is None:
            return np.ones(size(block))
        return np.asarray(block[self.within[0]] == self.within[1], dtype=float)

    def only(self, block: Block) -> Block:
        """Those rows alone. Picking them out pays where the work on each is heavy."""
        return block if self.within is None else where(block, block[self.within[0]] == self.within[1])

    def curve(self, predictor: Array) -> tuple[Array, Array]:
        """The mean at each value of the linear predictor, and its slope there."""
        if self.family == "linear":
            return predictor, np.ones(len(predictor))
        if self.family == "poisson":
            mean = np.exp(np.minimum(predictor, 200))
            return mean, mean
        odds = np.exp(np.clip(predictor, -200, 200))
        against = 1 / (1 + odds)
        return odds * against, odds * against * against


@dataclass(frozen=True, eq=False)
class Fit:
    response: Response
    design: Design
    coefficients: Array = field(repr=False)
    bread: Array = field(repr=False)  # the inverse of the information matrix
    drift: Array | None = field(default=None, repr=False)  # the way the coefficients run off, if they do

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(np.diag(self.bread)))

    def predict(self, block: Block) -> Array:
        return self.response.curve(self.design.matrix(block) @ self.coefficients)[0]

    def separated(self, block: Block) -> Array:
        """The rows that the design predicts perfectly: each Newton step moves them one unit further."""
        if self.drift is None:
            return np.zeros(size(block), dtype=bool)
        return np.asarray(np.abs(self.design.matrix(block) @ self.drift) > 0.5)


def fit(rows: Rows, design: Design, response: Response, start: Fit | None = None, rough: bool = False) -> Fit:
    """Unpenalised maximum likelihood. A `rough` fit stops within a small part of a standard error."""
    if response.family == "linear":
        if start and start.design is design:
            return start
        return fit_lines(rows, design, [response])[0]

    count, total = rows.fold(lambda b: (response.used(b).sum(), response.used(b) @ b[response.name]))
    # Coefficients that have already run far off would look settled, so an exact fit starts afresh.
    drifting = start is not None and start.drift is not None
    if start and (rough or not drifting):
        coefficients = design.adopt(start.design, start.coefficients)
    else:
        rest = count - total + 0.5 if response.family == "logit" else count
        coefficients = np.log((total + 0.5) / rest) * _intercept(design)
    coefficients, bread, drift = maximise(
        rows, partial(_derivatives, design, response), coefficients, count, rough
    )
    if rough and drifting and drift is None:
        drift = np.zeros(design.width)
    return Fit(response, design, coefficients, bread, drift)


def fit_lines(rows: Rows, design: Design, responses: Sequence[Response]) -> list[Fit]:
    """Linear responses with the same `within`, in one pass."""
    used = responses[0].used if responses[0].within else None
    lines = least_squares(rows, design, [response.name for response in responses], used)
    return [
        Fit(response, design, slopes + mean * _intercept(design), lines.bread)
        for response, slopes, mean in zip(responses, lines.coefficients.T, lines.moments.mean, strict=True)
    ]


def misfit(rows: Rows, model: Fit) -> float:
    """The sum of squared residuals."""
    response = model.response
    return rows.fold(
        lambda b: float(np.square(response.used(b) * (b[response.name] - model.predict(b))).sum())
    )


def maximise(
    rows: Rows,
    derivatives: Callable[[Array, Block], Derivatives],
    start: Array,
    count: float,
    rough: bool = False,
) -> tuple[Array, Array, Array | None]:
    """Newton's method, halving any step that goes downhill.

    Returns the coefficients, the inverse of the curvature, and the last step if there is no maximum.
    """
    # The decrement is a step's squared length in standard errors. The error that the step leaves in
    # the coefficients is about the decrement over the count.
    settled = max(0.1, 1e-5 * count) if rough else max(1e-4, 1e-8 * count)
    converged = settled if rough else max(1e-12, 1e-17 * count * min(count, 1e6))
    coefficients, best, last, step = start, -np.inf, np.inf, np.zeros(len(start))
    for _ in range(_MAX_PASSES):
        height, gradient, curvature = rows.fold(partial(derivatives, coefficients))
        if height < best - 1e-10 * abs(best):
            step = step / 2
            coefficients = coefficients - step
            continue
        bread = invert(curvature)
        step = bread @ gradient
        best, coefficients, decrement = height, coefficients + step, float(gradient @ step)
        # Near a maximum the decrement falls quadratically. Under separation it falls by a factor of e.
        if last / 10 < decrement < settled:
            break
        if decrement < converged:
            return coefficients, bread, None
        last = decrement
    return coefficients, bread, step


def _intercept(design: Design) -> Array:
    """The coefficients that predict one for every row."""
    return np.eye(1, design.width).ravel()


def _derivatives(design: Design, response: Response, coefficients: Array, block: Block) -> Derivatives:
    matrix, observed, used = design.matrix(block), block[response.name], response.used(block)
    predictor = matrix @ coefficients
    mean, slope = response.curve(predictor)
    cumulant = mean
    if response.family == "logit":
        cumulant = np.maximum(predictor, 0) - np.log(np.maximum(mean, 1 - mean))
    likelihood = float(used @ (observed * predictor - cumulant))
    return likelihood, matrix.totals(used * (observed - mean)), matrix.gram(used * slope)
