"""Causal Impact's forecast, with intervals as wide as its record before launch calls for."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, ndtri

from dagkit_estimators.panel.distributions import ALPHA, Summary
from dagkit_estimators.panel.extrapolation import Departure, find_departure
from dagkit_estimators.panel.forecast import Forecast, Series, forecast, least_history
from dagkit_estimators.panel.holidays import Holidays, Surge, find_holidays, find_surge
from dagkit_estimators.panel.simplex import Floats

_FALSE_LAUNCHES = 3
_SURPRISE = 1.5  # standard errors


@dataclass(frozen=True)
class Backtested:
    forecast: Forecast
    false_launches: dict[tuple[int, int], Summary]  # by first period and the one past the last, latest first
    widening: float  # already in the forecast
    holidays: bool  # spikes that come back each year are part of the forecast
    anniversary: bool  # the campaign's dates stood out before, and the intervals allow for a repeat
    surge: Surge | None  # it may be a holiday, so the intervals hold the effect without it too
    departure: Departure | None  # when a season that the history lacks is the main doubt


def backtested(series: Series, start: int, stop: int) -> Backtested:
    """The forecast, after the same analysis of the last stretches before launch, each from earlier data only.

    When those miss by more than chance explains, the intervals widen by as much as they were too narrow.
    The level follows a dip or a surge on the eve of launch; if that was a surprise it may pass, so it widens
    the intervals too. So does a spike that may be a holiday, in the campaign or on its dates a year before,
    and so does a season that the history lacks.
    """
    final = forecast(series, start, stop)
    series = replace(series, log=final.log)
    holidays = Holidays(np.zeros(0), 0.0, False)
    if series.phases is not None:
        holidays = find_holidays(final.history.residuals, series.phases, stop)
        if holidays.shape.any():
            series = replace(series, seasons=np.column_stack([series.seasons, holidays.shape]))
            final = forecast(series, start, stop)
    earliest = max(least_history(series), start // 3)
    length = min(stop - start, max((start - earliest) // 2, 1))
    earlier = {
        (launch, launch + length): forecast(series, launch, launch + length)
        for launch in range(start - length, earliest - 1, -length)[:_FALSE_LAUNCHES]
    }
    distributions = {window: past.effect(series.values[slice(*window)]) for window, past in earlier.items()}
    inflation = _inflation([*distributions.values()])
    if last := earlier.get((start - length, start)):
        eve = _gaps(last, series.values[start - length : start])[length // 2 :].mean()
        if (excess := eve**2 - _SURPRISE**2 * last.averages.variance[-1]) > 0:
            if final.trend and not last.trend and excess > eve**2 / 2:  # the surprise passed for growth
                final = forecast(replace(series, trend=False), start, stop)
            inflation = max(inflation, 1 + excess / final.averages.variance[-1])
    variance, gaps = final.averages.variance[-1], _gaps(final, series.values[start:stop])
    departure = find_departure(series, start, gaps, variance)
    unsure, untried = holidays.doubt / variance, departure.doubt / variance if departure else 0
    widening, surge = float(np.sqrt(inflation + unsure + untried)), None
    if series.phases is not None:
        surge = find_surge(gaps, final.history.residuals, series.phases)
    if surge:
        share = (surge.past - surge.first) / (stop - start)
        added = np.log1p(share * np.expm1(surge.height)) if final.log else share * surge.height
        widening += float(abs(added) / np.sqrt(variance) / ndtri(1 - ALPHA / 2))
    anniversary = holidays.unconfirmed and bool(unsure > inflation / 2)
    departure = departure if untried > inflation + unsure else None
    learned = bool(holidays.shape.any())
    return Backtested(
        final.widened(widening), distributions, widening, learned, anniversary, surge, departure
    )


def _inflation(distributions: list[Summary]) -> float:
    """How many times too small the variance was at the false launches; 1 if chance explains their misses."""
    if not distributions or sum(
        ndtri(max(distribution.p_value / 2, 1e-300)) ** 2 for distribution in distributions
    ) <= chdtri(len(distributions), ALPHA):
        return 1.0
    return max(
        float(
            np.mean(
                [(distribution.centre / (distribution.se or np.inf)) ** 2 for distribution in distributions]
            )
        ),
        1.0,
    )


def _gaps(expected: Forecast, observed: Floats) -> Floats:
    """On the model's scale. A period with nothing in it has no logarithm, and counts as very low."""
    if expected.log:
        observed = np.log(np.maximum(observed, 1e-3 * expected.expected))
    return observed - expected.points.mean
