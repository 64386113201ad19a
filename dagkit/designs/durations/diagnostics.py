"""What an analysis of a duration found beside its estimates."""

from dataclasses import dataclass

from dagkit.designs.rows.diagnostics import ByArm
from dagkit.results.diagnostic import Diagnostic
from dagkit.results.interval import Interval


@dataclass(frozen=True)
class FollowUp(Diagnostic):
    horizon: float
    default_horizon: bool
    events: int  # by the horizon
    censored: int  # before it


@dataclass(frozen=True)
class Survival(Diagnostic):
    """Of the population that the estimate is about, with the treatment and without."""

    risk: ByArm[float]  # by the horizon
    restricted_mean: ByArm[float]
    restricted_mean_difference: Interval
    restricted_mean_se: float
    hazard_ratio_by_horizon: Interval | None  # None where an arm has no event to compare
    hazard_ratio: Interval | None  # over all follow-up
