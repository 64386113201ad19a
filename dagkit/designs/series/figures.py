"""The figures that every campaign method reports, from the distribution of its increment."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from dagkit.designs.series.calendar import Calendar
from dagkit.results.estimate import Estimate
from dagkit_estimators.panel.distributions import Distribution, detectable
from dagkit_estimators.panel.simplex import Floats

if TYPE_CHECKING:
    import pandas as pd


def lift(increment: float, observed: float) -> float:
    """The increment as a share of what would have happened anyway."""
    return increment / (observed - increment) if increment < observed else math.inf


def totals(distribution: Distribution, periods: int, observed: float, *, positive: bool) -> dict[str, Any]:
    """`distribution` times `periods` is the total increment. A lift needs an outcome that is never negative."""
    increment, (low, high) = distribution.centre * periods, (end * periods for end in distribution.interval)
    baseline = observed - increment
    relative = positive and baseline > 0
    return {
        "observed": observed,
        "baseline": baseline,
        "increment": {"effect": increment, "low": low, "high": high},
        "lift": {
            "effect": lift(increment, observed),
            "low": lift(low, observed) if math.isfinite(low) else -1.0,
            "high": lift(high, observed),
        }
        if relative
        else None,
        "p_value": distribution.p_value,
        "detectable_increment": detectable(distribution) * periods,
        "detectable_lift": detectable(distribution) * periods / baseline if relative else None,
    }


def bounded(distribution: Distribution, times: float = 1.0) -> dict[str, float]:
    low, high = distribution.interval
    return {"effect": distribution.centre * times, "low": low * times, "high": high * times}


def span(calendar: Calendar, start: int, stop: int) -> dict[str, Any]:
    return {"start": calendar.label(start), "end": calendar.label(stop - 1), "periods": stop - start}


def series(calendar: Calendar, start: int, observed: Floats, counterfactual: Floats) -> dict[str, Any]:
    """Period by period, as columns. What belongs to the campaign alone is NaN before it."""
    gaps = observed - counterfactual
    return {
        "time": calendar.labels,
        "observed": observed.tolist(),
        "counterfactual": counterfactual.tolist(),
        "gap": gaps.tolist(),
        "cumulative": since_launch(gaps[start:].cumsum(), start),
    }


def since_launch(values: Floats, start: int) -> list[float]:
    return [*[np.nan] * start, *values.tolist()]


def by_period(calendar: Calendar, columns: Mapping[str, Any]) -> dict[str, Any]:
    """The series as arrays, in which `time` holds real dates or numbers."""
    return {name: calendar.times if name == "time" else np.array(values) for name, values in columns.items()}


@dataclass(frozen=True)
class Frame:
    """Builds one of an estimate's tables. The charts take its arrays, because pandas is slow to load."""

    arrays: Callable[[], dict[str, Any]]

    def __call__(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.arrays())


def arrays(estimate: Estimate, table: str) -> dict[str, Any]:
    return cast(Frame, estimate.tables[table]).arrays()
