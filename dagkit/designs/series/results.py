"""What the campaign methods report beside the effect. This module loads no numerical library."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from dagkit.keywords import flag
from dagkit.results.decision import Decision, Increment
from dagkit.results.diagnostic import HIDDEN, Diagnostic
from dagkit.results.interval import Interval

if TYPE_CHECKING:
    from dagkit_estimators.panel.diagnostics import Quality
    from dagkit_estimators.panel.synthetic import Limits

LOOSER = 2  # times the held-out error of the fit that was used, beyond which another choice is not reasonable


@dataclass(frozen=True)
class Dates(Diagnostic):
    start: str
    end: str
    periods: int


@dataclass(frozen=True)
class FalseLaunch(Dates):
    """The same analysis of a stretch before the campaign, where the effect is known to be zero."""

    effect: float
    lift: float | None
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> Interval | None:
        return None if self.low is None or self.high is None else Interval(self.effect, self.low, self.high)


@dataclass(frozen=True)
class Launch(Dates):
    treated: tuple[str, ...]
    period: str
    history: int  # periods before launch
    donors: int
    dark: bool  # the treatment was switched off, and every gap is the counterfactual less the observed
    log: bool
    adds_up: bool | None  # whether a sum over units and periods means anything; None if the table cannot say
    false_launches: tuple[FalseLaunch, ...]
    series: Mapping[str, list[Any]]  # columns, with a value for each period
    times: Any = field(metadata=HIDDEN, compare=False)  # an array of the periods, as dates or numbers

    def columns(self) -> dict[str, Any]:
        return {**self.series, "time": self.times}


@dataclass(frozen=True)
class Totals(Increment):
    """The whole campaign. A lift is a share of the baseline, and needs an outcome of zero or more."""

    observed: float
    baseline: float
    lift: Interval | None
    increment_se: float | None
    p_value: float
    detectable_increment: float
    detectable_lift: float | None
    treated_periods: int  # summed over the units

    @property
    def mean(self) -> Interval:
        """The effect in one unit and one period."""
        return self.increment.scaled(1 / self.treated_periods)

    @property
    def mean_se(self) -> float | None:
        return self.increment_se and self.increment_se / self.treated_periods


@dataclass(frozen=True)
class UnitEffect(Dates):
    """One treated unit, fitted alone. Where the fit is poor there is no effect to show."""

    unit: str
    fit: str
    mean: Interval | None = None
    totals: Totals | None = None
    weights: Mapping[str, float] | None = None

    def view(self) -> dict[str, Any]:
        shown = {key: getattr(self, key) for key in ("unit", "start", "end", "periods", "fit")}
        if self.mean and self.totals:
            shown |= asdict(self.mean) | asdict(self.totals) | {"weights": self.weights}
        return shown


@dataclass(frozen=True)
class PlaceboRank:
    ratio: float  # of the RMSPE after launch to that before
    rank: int
    units: int


@dataclass(frozen=True)
class Alternative:
    """The effect per period under another choice."""

    method: str
    scale: str
    effect: float
    misfit: float  # on held-out history, as a multiple of the chosen fit's
    disagrees: bool  # it fits about as well, and gives a clearly different effect

    def option(self, used: str) -> str:
        """What to give in place of the scale that was `used`, or else of the method."""
        return flag("method", self.method) if self.scale == used else flag("scale", self.scale)


@dataclass(frozen=True)
class SyntheticControl(Diagnostic):
    """The blend of donors and its checks. With several launches, these are of the largest."""

    average: Interval  # the effect per period in the average treated unit
    units: tuple[UnitEffect, ...]
    scale: str
    inference: str
    checked: tuple[str, ...]  # the units of that launch
    weights: Mapping[str, float]
    importance: Mapping[str, float]  # of each predictor, if there are any
    time_weights: Mapping[str, float]  # of the periods before launch, if the method weights them
    fit: "Quality"
    placebo: PlaceboRank
    limits: "Limits | None"  # on the weights, if they were chosen
    alternatives: tuple[Alternative, ...]
    with_all_donors: float
    leave_one_out: Mapping[str, float]
    gaps: Mapping[str, Any] = field(metadata=HIDDEN, compare=False)  # the columns of the table `placebos`


@dataclass(frozen=True)
class ForecastModel(Diagnostic):
    probability: float  # that the effect has this `direction`
    direction: str
    seasons: tuple[str, ...]
    trend: bool
    log: bool
    condensed: bool  # the control series were replaced by their principal components
    widening: float  # the factor by which the checks widened the intervals


@dataclass(frozen=True)
class Unused(Diagnostic):
    units_left_out: Mapping[str, str]  # unit -> why
    periods_after: int  # in the table, after the campaign's end


@dataclass(frozen=True)
class Money(Diagnostic):
    """The decision as `details["money"]`: the headline's figures, each with its interval."""

    decision: Decision | None

    def view(self) -> dict[str, Any]:
        if not (decision := self.decision):
            return {"money": None}
        gain, prices = decision.totals[0].interval, decision.prices
        profit = None if prices.margin is None else gain.scaled(prices.earns or 0.0)
        figures = {
            "revenue": None if prices.worth is None else gain.scaled(prices.worth),
            "profit": profit,
            "cost_per_extra": decision.cost_per_extra,
            "return": decision.return_on_spend,
            "net": profit.scaled(1, less=prices.cost) if profit and prices.cost is not None else None,
            "verdict": decision.verdict,
        }
        return {"money": asdict(decision.options) | figures}
