"""What `did` declares and reports. This module loads no numerical library, because `--help` reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from dagkit.designs.protocol import Method
from dagkit.designs.rows.options import TermOptions
from dagkit.designs.series.options import LaunchOptions
from dagkit.identify.strategies import Within
from dagkit.options import option
from dagkit.results.diagnostic import Diagnostic
from dagkit.results.interval import Interval


@dataclass(frozen=True)
class BaseOptions:
    base: Literal["last", "mean"] | None = option(
        None,
        str,
        "Measure change from the last period before launch, or from the mean of them all. "
        "Default: mean for one launch date, last for several.",
        choices=("last", "mean"),
    )


@dataclass(frozen=True)
class Cohort:
    launch: str
    units: int
    effect: float
    se: float
    low: float
    high: float


@dataclass(frozen=True)
class Event:
    """The gap at some time from launch. The band holds all the events' gaps at once."""

    event_time: int
    effect: float
    se: float
    low: float
    high: float
    band_low: float
    band_high: float


@dataclass(frozen=True)
class Drift:
    """By how much the treated units would pull away in each period, with no treatment."""

    before_launch: Interval | None
    erasing: float  # would account for the whole estimate
    doubting: float  # would bring the interval to zero; 0 if it is there already


@dataclass(frozen=True)
class Differences(Diagnostic):
    period: str
    periods: int
    treated_units: int
    never_treated: int
    treated_rows: float  # as weighted, and with those that could not be compared
    compared_rows: int  # the treated rows that the effect is the mean over
    withdrawn: bool  # the treatment was switched off, so the treated are those that lost it
    base: str
    clustered_by: str | None
    dof: float
    borrowed: float  # the share of the variance that comes from other units as placebos
    cohorts: tuple[Cohort, ...]
    event_study: tuple[Event, ...]
    drift: Drift
    proportional: float | None  # the effect if trends are parallel in percentages, where that differs
    from_mean: float | None  # the effect from the mean of the periods before launch, where that differs
    units_left_out: Mapping[str, str]  # unit -> why
    assumptions: tuple[str, ...]


METHOD = Method(
    "did",
    "Difference in differences",
    "dagkit.designs.panel.did:run",
    (LaunchOptions, BaseOptions, TermOptions),
    Within,
    design="panel",
    supports=("weight", "count", "transform", "level"),
)
