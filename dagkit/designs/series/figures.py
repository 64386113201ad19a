"""The figures that every campaign method reports, from the sampling distribution of its increment."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dagkit.designs.series.calendar import Calendar
from dagkit.designs.series.launches import Campaign
from dagkit.designs.series.results import FalseLaunch, Launch, Totals
from dagkit.results.interval import Interval
from dagkit_estimators.panel.distributions import Distribution, detectable
from dagkit_estimators.panel.simplex import Floats


def interval(distribution: Distribution) -> Interval:
    return Interval(distribution.centre, *distribution.interval)


def lift(increment: float, observed: float) -> float:
    """The increment as a share of what would have happened anyway."""
    if increment == -math.inf:
        return -1.0
    return increment / (observed - increment) if increment < observed else math.inf


def totals(mean: Distribution, periods: int, observed: float, *, positive: bool) -> Totals:
    """The campaign's totals, from its `mean` increment per period."""
    increment, least = interval(mean).scaled(periods), detectable(mean) * periods
    baseline = observed - increment.effect
    if not positive or baseline <= 0:
        return Totals(increment, observed, baseline, None, mean.p_value, least, None)
    lifts = Interval(*(lift(end, observed) for end in (increment.effect, increment.low, increment.high)))
    return Totals(increment, observed, baseline, lifts, mean.p_value, least, least / baseline)


def dates(calendar: Calendar, start: int, stop: int) -> tuple[str, str, int]:
    return calendar.label(start), calendar.label(stop - 1), stop - start


def launch(
    campaign: Campaign,
    false_launches: Sequence[FalseLaunch],
    observed: Floats,
    counterfactual: Floats,
    **limits: Floats,
) -> Launch:
    """`limits` are further columns of the series, which begin at launch."""
    calendar, start, gaps = campaign.grid.calendar, campaign.start, observed - counterfactual
    series: dict[str, list[Any]] = {
        "time": calendar.labels,
        "observed": observed.tolist(),
        "counterfactual": counterfactual.tolist(),
        "gap": gaps.tolist(),
    }
    for name, values in {"cumulative": gaps[start:].cumsum(), **limits}.items():
        series[name] = [np.nan] * start + values.tolist()
    return Launch(
        *dates(calendar, start, campaign.stop),
        treated=() if campaign.grid.national else tuple(campaign.names(campaign.treated)),
        period=calendar.period,
        history=start,
        donors=len(campaign.untreated),
        false_launches=tuple(false_launches),
        series=series,
        times=calendar.times,
    )
