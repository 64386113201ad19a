"""A response's mean as a function of a design: linear, logit or Poisson, fitted as folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from dagkit_estimators.core.design import DesignMatrix
from dagkit_estimators.core.least_squares import least_squares
from dagkit_estimators.core.newton import Point, Sums, maximise
from dagkit_estimators.core.rows import Array, Block, Rows, sampled, size

Family = Literal["linear", "logit", "poisson"]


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

    def curve(self, predictor: Array) -> tuple[Array, Array]:
        """The mean at each value of the linear predictor, and its slope there."""
        if self.family == "linear":
            return predictor, np.ones(len(predictor))
        if self.family == "poisson":
            mean = np.exp(np.minimum(predictor, 200))
            return mean, mean
        odds = np.exp(np.clip(predictor, -200, 200))
        against = 1 / (1 + odds)
        odds *= against
        against *= odds
        return odds, against


@dataclass(frozen=True, eq=False)
class GlmFit:
    response: Response
    design: DesignMatrix
    coefficients: Array = field(repr=False)
    bread: Array = field(repr=False)  # the inverse of the information matrix
    drift: Array | None = field(default=None, repr=False)  # the way the coefficients run off, if they do
    anchor: Array | None = field(default=None, repr=False)  # where a rough fit's `bread` was taken

    @property
    def rank(self) -> int:
        return self.design.rank(self.bread)

    def predict(self, block: Block) -> Array:
        return self.response.curve(self.design.matrix(block) @ self.coefficients)[0]

    def dispersion(self, rows: Rows, weight: Callable[[Block], Array]) -> float:
        """The variance of the noise, among the rows that an estimate leans on with this `weight`."""
        if self.response.family == "logit":
            return 1.0

        def summarise(block: Block) -> tuple[float, float]:
            mean, slope = self.response.curve(self.design.matrix(block) @ self.coefficients)
            shares = self.response.used(block) * sampled(block, weight(block)) ** 2
            return shares @ ((block[self.response.name] - mean) ** 2 / slope), shares.sum()

        squares, total = rows.fold(summarise)
        return float(squares / total)

    def separated(self, block: Block) -> Array:
        """The rows that the design predicts perfectly: each Newton step moves them one unit further."""
        if self.drift is None:
            return np.zeros(size(block), dtype=bool)
        return np.asarray(np.abs(self.design.matrix(block) @ self.drift) > 0.5)


def fit(
    rows: Rows, design: DesignMatrix, response: Response, start: GlmFit | None = None, rough: bool = False
) -> GlmFit:
    """Fit a generalised linear model: maximise the log likelihood less β'Pβ / 2, for the design's penalty P.

    Parameters
    ----------
    rows, design, response
        The table, the columns, and what to model on them.
    start
        An earlier fit to start from, perhaps on another design.
    rough
        Stop as soon as the coefficients are well within a standard error of the maximum.

    References
    ----------
    Nelder and Wedderburn (1972).
    """
    if response.family == "linear":
        if start and start.design is design:
            return start
        return fit_lines(rows, design, [response])[0]

    count = rows.fold(lambda block: response.used(block).sum()) if response.within else rows.fold(size)
    # Coefficients that have already run far off would look settled, so an exact fit starts afresh.
    drifting = start is not None and start.drift is not None
    if start is None or (drifting and not rough):
        point = _first_guess(rows, design, response)
    elif start.design is design and not rough:
        point = Point(start.coefficients, bread=start.bread)
    else:
        point = Point(design.adopt(start.design, start.coefficients))
    peak = maximise(rows, partial(_derivatives, design, response), point, count, rough, design.penalty)
    drift = peak.step if peak.endless else np.zeros(design.width) if rough and drifting else None
    return GlmFit(response, design, peak.coefficients, peak.bread, drift, peak.coefficients - peak.step)


def fit_lines(rows: Rows, design: DesignMatrix, responses: Sequence[Response]) -> list[GlmFit]:
    """Linear responses with the same `within`, in one pass."""
    used = responses[0].used if responses[0].within else None
    lines = least_squares(rows, design, [response.name for response in responses], used)
    return [
        GlmFit(response, design, slopes + mean * _intercept(design), lines.bread)
        for response, slopes, mean in zip(responses, lines.coefficients.T, lines.moments.mean, strict=True)
    ]


def misfit(rows: Rows, model: GlmFit) -> float:
    """The sum of squared residuals."""
    response = model.response
    return rows.fold(
        lambda b: float(np.square(response.used(b) * (b[response.name] - model.predict(b))).sum())
    )


def _first_guess(rows: Rows, design: DesignMatrix, response: Response) -> Point:
    """For a logit, Fisher's linear discriminant (Haggstrom 1983), which saves two of Newton's steps."""
    line = least_squares(rows, design, [response.name], response.used if response.within else None)
    count, observed = line.moments.weight, float(line.moments.mean[0])
    if response.family == "poisson":
        return Point(np.log(observed + 0.5 / count) * _intercept(design))
    share = np.clip(observed, 0.5 / count, 1 - 0.5 / count)
    flat, variance = np.log(share / (1 - share)), share * (1 - share)
    explained = min((line.moments.scatter - line.scatter)[0, 0] / (count * variance), 0.5)
    step = (line.coefficients[:, 0] - explained * (0.5 - share) * _intercept(design)) / variance
    step /= 1 - explained
    height, variances = count * (observed * flat + np.log1p(-share)), line.bread.diagonal() / variance
    return Point(flat * _intercept(design) + step, step, height, np.where(variances > 0, variances, np.inf))


def _intercept(design: DesignMatrix) -> Array:
    """The coefficients that predict one for every row."""
    return np.eye(1, design.width).ravel()


def _derivatives(
    design: DesignMatrix, response: Response, coefficients: Array, whole: bool, block: Block
) -> Sums:
    matrix, observed, used = design.matrix(block), block[response.name], sampled(block, response.used(block))
    predictor = matrix @ coefficients
    mean, slope = response.curve(predictor)
    gradient = matrix.totals(used * (observed - mean))
    if not whole:
        return gradient, 0.0, np.zeros(0)
    cumulant = mean
    if response.family == "logit":
        cumulant = np.maximum(predictor, 0) - np.log(np.maximum(mean, 1 - mean))
    return gradient, float(used @ (observed * predictor - cumulant)), matrix.gram(used * slope)
