"""Causal Impact: a structural time series, fitted before launch and carried forward.

    series = random-walk level + regressors @ coefficients + AR(1) noise

The coefficients (flat prior) and the scale (prior 1/σ) integrate out exactly. Two parameters remain, the
noise's autocorrelation ρ and the ratio s of the level's steps to the noise's, and a grid covers them. So the
forecast is a mixture of Student's t, found with no sampling. Filtering by (1 − L)(1 − ρL) leaves errors with
a tridiagonal covariance, which makes each point of the grid linear in the length of the series.

Reference: Brodersen, Gallusser, Koehler, Remy and Scott (2015), whose model is sampled and has white noise.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpttrf, dpttrs
from scipy.special import chdtri, ndtri

from dagkit_estimators.panel.holidays import Holidays, find_holidays
from dagkit_estimators.panel.laws import ALPHA, Mixture, Stated
from dagkit_estimators.panel.simplex import Floats, Indices

_RHOS = np.array([0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.9, 0.96])
_RATIOS = np.geomspace(0.003, 10, 16)
_RHO, _RATIO = (axis.ravel() for axis in np.meshgrid(_RHOS, _RATIOS, indexing="ij"))
# Uniform on ρ and on s / (1 + s), as mass on this grid.
_LOG_PRIOR = np.log(np.repeat(np.gradient(_RHOS), len(_RATIOS)) * _RATIO / (1 + _RATIO) ** 2)
_NEGLIGIBLE = 1e-4  # of the greatest posterior weight
_PERIODS_PER_CONTROL = 7
_COMPONENTS = 5
_FALSE_LAUNCHES = 3
_CLEARLY = 3  # in log likelihood
_SURPRISE = 1.5  # standard errors
_EVIDENT = 1.5  # standard errors of growth that bring in a trend; at 2, slow growth passed for an effect
_LEAST_HISTORY = 12


@dataclass(frozen=True)
class Series:
    """An outcome with its control series and seasonal terms, each of them periods × columns."""

    values: Floats
    controls: Floats
    seasons: Floats
    log: bool | None = None  # None: when logarithms fit the history clearly better
    trend: bool | None = None  # None: when the history shows one
    required: int = 0  # the first so many controls always enter as they are
    phases: Indices | None = None  # each period's place in the year


@dataclass(frozen=True)
class Forecast:
    """The series without the campaign, on the model's scale."""

    fitted: Floats  # one step ahead, before launch
    residuals: Floats  # before launch, what the regressors leave to the level and the noise
    points: Mixture
    averages: Mixture  # from launch up to each period
    shares: Floats  # each period's weight in those averages
    log: bool
    trend: bool
    condensed: bool  # the controls were replaced by their principal components
    evidence: float  # log likelihood of the history, comparable between the two scales

    @property
    def _uplift(self) -> float:
        """On the log scale, a sum of exponentials exceeds the exponential of the average by this, in logs."""
        spread = np.average(self.points.variance, weights=self.shares) - self.averages.variance[-1]
        return float(spread) / 2

    @cached_property
    def expected(self) -> Floats:
        return np.exp(self.points.mean + self._uplift) if self.log else self.points.mean

    def band(self) -> Floats:
        """Lower and upper limits for each period, in the outcome's units."""
        limits = np.array([self.points.quantile(share) for share in (ALPHA / 2, 1 - ALPHA / 2)])
        return np.exp(limits) if self.log else limits

    def running_band(self) -> Floats:
        """Lower and upper limits for the running total."""
        errors = np.array([self.averages.quantile(share) for share in (ALPHA / 2, 1 - ALPHA / 2)])
        errors -= self.averages.mean
        totals = self.expected.cumsum()
        return np.asarray(totals * np.exp(errors) if self.log else totals + errors * self.shares.cumsum())

    def chance_of_rise(self, observed: Floats) -> float:
        """The probability that the total without the campaign would have been below the observed one."""
        total, expected = observed.sum(), self.expected.sum()
        error = np.log(total / expected) if self.log else (total - expected) / len(observed)
        return float(self._whole.below(self._whole.mean + error)[0])

    def effect(self, observed: Floats) -> Stated:
        """The mean increment per period."""
        whole, expected = self._whole, float(self.expected.mean())
        errors = np.array([whole.quantile(share)[0] for share in (1 - ALPHA / 2, ALPHA / 2)]) - whole.mean
        low, high = observed.mean() - (expected * np.exp(errors) if self.log else expected + errors)
        chance = self.chance_of_rise(observed)
        se = float(np.sqrt(whole.variance[0])) * (expected if self.log else 1)
        return Stated(float(observed.mean()) - expected, (low, high), 2 * min(chance, 1 - chance), se)

    @cached_property
    def _whole(self) -> Mixture:
        return replace(
            self.averages, centres=self.averages.centres[:, -1:], scales=self.averages.scales[:, -1:]
        )

    def widened(self, factor: float) -> "Forecast":
        """The same expected values, less sure by this factor."""

        def stretch(law: Mixture, shift: float = 0) -> Mixture:
            centres = law.mean + shift + factor * (law.centres - law.mean)
            return replace(law, centres=centres, scales=factor * law.scales)

        shift = (1 - factor**2) * self._uplift if self.log else 0
        return replace(self, points=stretch(self.points, shift), averages=stretch(self.averages, shift))


def forecast(series: Series, start: int, stop: int) -> Forecast:
    """Fit on the periods before `start`, and predict those from there up to `stop`."""
    if series.log is None:
        plain = forecast(replace(series, log=False), start, stop)
        if series.values[:start].min() <= 0 or series.values[start:stop].sum() <= 0:
            return plain
        logged = forecast(replace(series, log=True), start, stop)
        return logged if logged.evidence > plain.evidence + _CLEARLY else plain
    values, controls = series.values[:start], series.controls[:stop].copy()
    if series.log:
        positive = controls.min(axis=0) > 0
        values, controls[:, positive] = np.log(values), np.log(controls[:, positive])
    centre, spread = values.mean(), values.std() or 1.0
    optional, condensed = _controls(controls[:, series.required :], start)
    regressors = _independent(
        np.column_stack([series.seasons[:stop], controls[:, : series.required], optional, np.arange(stop)]),
        start,
    )
    table = np.column_stack([regressors[0], np.pad((values - centre) / spread, (0, stop - start))])
    grams, log_determinants, edges = _whitened(table[:start])

    weights, factors, df, evidence = _posterior(grams, log_determinants, start)
    evidence -= df * (np.log(spread) + (centre if series.log else 0))
    trend = regressors[1] and series.trend is not False
    if trend and series.trend is None:
        trend = bool(abs(weights @ (factors[:, -1, -2] / factors[:, -1, -1])) * np.sqrt(df) > _EVIDENT)
    if regressors[1] and not trend:
        table, edges = np.delete(table, -2, axis=1), np.delete(edges, -2, axis=2)
        grams = np.delete(np.delete(grams, -2, axis=1), -2, axis=2)
        weights, factors, df, _ = _posterior(grams, log_determinants, start)
    kept = np.flatnonzero(weights > _NEGLIGIBLE * weights.max())
    weights, factors = weights[kept] / weights[kept].sum(), factors[kept]

    # What the level and the noise alone would predict for each column, the outcome among them.
    rho, ratio = _RHO[kept, None], _RATIO[kept, None]
    responses = np.cumsum(rho ** np.arange(stop - start), axis=1)  # of the series to one filtered shock
    carried = rho * (table[start - 1] - table[start - 2]) + _neighbour(rho, ratio) * edges[kept, 0]
    surprises = table[start:] - table[start - 1] - responses[:, :, None] * carried[:, None]
    loadings = surprises[:, :, :-1] @ np.linalg.inv(factors[:, :-1, :-1]).transpose(0, 2, 1)
    centres = (loadings @ factors[:, -1, :-1, None])[:, :, 0] - surprises[:, :, -1]
    centres = centre + spread * centres
    sigmas = spread * factors[:, -1, -1:] / np.sqrt(df)

    shares = np.exp(weights @ centres - centre) if series.log else np.ones(stop - start)
    counts = shares.cumsum()
    unknown = np.maximum(1 + ratio**2 * rho**2 - _neighbour(rho, ratio) ** 2 / edges[kept, 1, :1], 0)
    single, summed = _variances(rho, ratio, responses, unknown, shares)
    single += (loadings**2).sum(axis=2)
    summed += ((loadings * shares[:, None]).cumsum(axis=1) ** 2).sum(axis=2)
    points = Mixture(weights, centres, sigmas * np.sqrt(single), df)
    averages = Mixture(
        weights, (centres * shares).cumsum(axis=1) / counts, sigmas * np.sqrt(summed) / counts, df
    )

    best = int(np.argmax(weights))
    coefficients = np.linalg.solve(factors[best, :-1, :-1].T, factors[best, -1, :-1])
    residuals = spread * table[:start] @ np.append(-coefficients, 1)
    fitted = values - _innovations(residuals, kept[best])
    return Forecast(
        np.exp(fitted) if series.log else fitted,
        residuals,
        points,
        averages,
        shares,
        series.log,
        trend,
        condensed,
        evidence,
    )


def least_history(series: Series) -> int:
    controls = series.required + min(series.controls.shape[1] - series.required, _COMPONENTS)
    return int(_LEAST_HISTORY + series.seasons.shape[1] + controls)


@dataclass(frozen=True)
class Backtested:
    forecast: Forecast
    false_launches: dict[tuple[int, int], Stated]  # by first period and the one past the last, latest first
    widening: float  # already in the forecast
    holidays: bool  # spikes that come back each year are part of the forecast
    anniversary: bool  # the campaign's dates stood out before, and the intervals allow for a repeat


def backtested(series: Series, start: int, stop: int) -> Backtested:
    """The forecast, after the same analysis of the last stretches before launch, each from earlier data only.

    When those miss by more than chance explains, the intervals widen by as much as they were too narrow.
    The level follows a dip or a surge on the eve of launch; if that was a surprise it may pass, so it widens
    the intervals too. So does a spike on the campaign's dates in an earlier year, unless it is seen to recur.
    """
    final, inflation = forecast(series, start, stop), 1.0
    series = replace(series, log=final.log)
    holidays = Holidays(np.zeros(0), 0.0, False)
    if series.phases is not None:
        holidays = find_holidays(final.residuals, series.phases, stop)
        if holidays.shape.any():
            series = replace(series, seasons=np.column_stack([series.seasons, holidays.shape]))
            final = forecast(series, start, stop)
    earliest = max(least_history(series), start // 3)
    length = min(stop - start, max((start - earliest) // 2, 1))
    earlier = {
        (launch, launch + length): forecast(series, launch, launch + length)
        for launch in range(start - length, earliest - 1, -length)[:_FALSE_LAUNCHES]
    }
    laws = {window: past.effect(series.values[slice(*window)]) for window, past in earlier.items()}
    if laws:
        surprise = sum(ndtri(max(law.p_value / 2, 1e-300)) ** 2 for law in laws.values())
        if surprise > chdtri(len(laws), ALPHA):
            inflation = max(
                float(np.mean([(law.centre / (law.se or np.inf)) ** 2 for law in laws.values()])), 1
            )
        last, recent = earlier[start - length, start], series.values[start - length : start]
        eve = ((np.log(recent) if series.log else recent) - last.points.mean)[length // 2 :].mean()
        if (excess := eve**2 - _SURPRISE**2 * last.averages.variance[-1]) > 0:
            if (
                final.trend and not last.trend and excess > eve**2 / 2
            ):  # the surprise itself passed for growth
                final = forecast(replace(series, trend=False), start, stop)
            inflation = max(inflation, 1 + excess / final.averages.variance[-1])
    unsure = holidays.doubt / final.averages.variance[-1]
    widening = float(np.sqrt(inflation + unsure))
    anniversary = holidays.unconfirmed and bool(unsure > inflation / 2)
    return Backtested(final.widened(widening), laws, widening, bool(holidays.shape.any()), anniversary)


def _controls(controls: Floats, start: int) -> tuple[Floats, bool]:
    """The controls, or their first principal components when the history is too short for them all."""
    room = max(start // _PERIODS_PER_CONTROL, 1)
    if controls.shape[1] <= max(room, _COMPONENTS):
        return controls, False
    spread = controls[:start].std(axis=0)
    standard = (controls - controls[:start].mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    directions = np.linalg.svd(standard[:start], full_matrices=False)[2]
    return standard @ directions[:_COMPONENTS].T, True


def _independent(columns: Floats, start: int) -> tuple[Floats, bool]:
    """The columns without those that earlier ones explain before launch, and whether the last one stayed.

    They come back orthonormal in their steps, which keeps every Gram matrix well conditioned.
    """
    steps = np.diff(columns[:start], axis=0)
    basis, kept = np.empty((len(steps), 0)), []
    for index, step in enumerate(steps.T):
        rest = step - basis @ (step @ basis)
        if rest @ rest > 1e-10 * (step @ step):
            basis = np.column_stack([basis, rest / np.sqrt(rest @ rest)])
            kept.append(index)
    mixing = np.linalg.inv(np.triu(basis.T @ steps[:, kept]))
    return (columns[:, kept] - columns[0, kept]) @ mixing, columns.shape[1] - 1 in kept


def _neighbour(rho: Floats, ratio: Floats) -> Floats:
    """The covariance of one filtered error with the next, in units of the noise's variance."""
    return -1 - ratio**2 * rho


def _factor(points: NDArray[np.intp], length: int) -> tuple[Floats, Floats]:
    """D and the subdiagonal of L in L D L', the covariance of the filtered errors, for each point in turn.

    The points' matrices stand along the diagonal of one, so that a single call serves them all.
    """
    rho, ratio = _RHO[points], _RATIO[points]
    beside = np.repeat(_neighbour(rho, ratio), length)
    beside[length - 1 :: length] = 0
    pivots, multipliers, _ = dpttrf(np.repeat(2 + ratio**2 * (1 + rho**2), length), beside[:-1])
    return pivots, multipliers


def _filtered(table: Floats, rho: float) -> Floats:
    steps = np.diff(table, axis=0)
    return np.asfortranarray(steps[1:] - rho * steps[:-1])


def _whitened(table: Floats) -> tuple[Floats, Floats, Floats]:
    """For each point of the grid: T'Σ⁻¹T, log |Σ|, and the last row of Σ⁻¹T above the last pivot."""
    width = table.shape[1]
    grams, edges = np.empty((len(_RHO), width, width)), np.empty((len(_RHO), 2, width))
    log_determinants = np.empty(len(_RHO))
    for rho in _RHOS:
        points, filtered = np.flatnonzero(rho == _RHO), _filtered(table, rho)
        pivots, multipliers = _factor(points, len(filtered))
        solved = dpttrs(pivots, multipliers, np.tile(filtered.T, len(points)).T, overwrite_b=True)[0]
        solved, pivots = (
            solved.T.reshape(width, len(points), -1).swapaxes(0, 1),
            pivots.reshape(len(points), -1),
        )
        grams[points], log_determinants[points] = solved @ filtered, np.log(pivots).sum(axis=1)
        edges[points, 0], edges[points, 1] = solved[:, :, -1], pivots[:, -1:]
    return grams, log_determinants, edges


def _posterior(grams: Floats, log_determinants: Floats, start: int) -> tuple[Floats, Floats, int, float]:
    """The weight of each point, the Gram matrices' Cholesky factors, the degrees of freedom, the evidence."""
    # A series with no noise at all would otherwise have no factor.
    factors: Floats = np.asarray(np.linalg.cholesky(grams + 1e-12 * (grams + 1e-6) * np.eye(grams.shape[1])))
    logs = np.log(np.diagonal(factors, axis1=1, axis2=2))
    df = start - 2 - (grams.shape[1] - 1)
    evidence = _LOG_PRIOR - log_determinants / 2 - logs[:, :-1].sum(axis=1) - df * logs[:, -1]
    weights = np.exp(evidence - evidence.max())
    return weights / weights.sum(), factors, df, float(evidence.max() + np.log(weights.sum()))


def _variances(
    rho: Floats, ratio: Floats, responses: Floats, unknown: Floats, shares: Floats
) -> tuple[Floats, Floats]:
    """The variance of each future error, and of their running sum weighted by `shares`.

    An error is the sum of three independent parts: the level's steps since launch, the noise since launch,
    and the response to what the history left unknown about its last shock.
    """
    level_step = ratio[:, 0] ** 2
    decay = rho[:, 0]
    noise = np.cumsum(rho ** (2 * np.arange(len(shares))), axis=1)
    level = ratio**2 * np.arange(1, len(shares) + 1)
    summed = np.empty_like(noise)
    total, with_level, with_noise = np.zeros((3, len(rho)))
    for step, share in enumerate(shares):
        total = total + share**2 * (level[:, step] + noise[:, step]) + 2 * share * (with_level + with_noise)
        with_level = with_level + share * level_step * (step + 1)
        with_noise = decay * (with_noise + share * noise[:, step])
        summed[:, step] = total
    return level + noise + unknown * responses**2, summed + unknown * (responses * shares).cumsum(axis=1) ** 2


def _innovations(residuals: Floats, point: int) -> Floats:
    """The errors of prediction one step ahead; NaN for the two periods that the filter uses up."""
    errors = _filtered(residuals, _RHO[point])
    pivots, multipliers = _factor(np.array([point]), len(errors))
    solved = dpttrs(pivots, multipliers, errors)[0]
    return np.pad(pivots * (solved + np.append(multipliers * solved[1:], 0)), (2, 0), constant_values=np.nan)
