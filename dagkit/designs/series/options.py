"""The options of the campaign methods."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from dagkit.options import option

_date = partial(option, None, object, metavar="DATE")


@dataclass(frozen=True)
class LaunchOptions:
    treated: tuple[str, ...] = option((), tuple, "The units that got the campaign, or `all`.")
    start: object = _date("The campaign's first date. Default: from the treatment's column.")
    end: object = _date("The last date to count. Set it late to count carry-over.")
    since: object = _date("Ignore the history before this date.")


@dataclass(frozen=True)
class SyntheticOptions:
    scale: Literal["mean", "z", "none"] | None = option(
        None,
        str,
        "How units are put on one scale before launch. Default: mean, unless another fits clearly better.",
        choices=("mean", "z", "none"),
    )
    inference: str = option(
        "backtest",
        str,
        "Where a synthetic control's interval comes from.",
        choices=("backtest", "ttest", "placebo", "conformal"),
    )


@dataclass(frozen=True)
class PredictorOptions:
    predictors: tuple[str, ...] = option(
        (), tuple, "Match on these, as in the classic method: NODE, NODE@DATE, NODE@FIRST..LAST, or `all`."
    )
    extrapolate: bool = option(
        False,
        bool,
        "Let the donors' weights leave 0 to 1, and their sum leave 1, as far as fits held-out history.",
    )


@dataclass(frozen=True)
class ImpactOptions:
    trend: bool | None = option(None, bool, "Carry steady growth forward. Default: if the history shows it.")
    season: int | None = option(
        None, int, "Periods in a seasonal cycle; 0 for none. Default: from the calendar.", low=0, high=10_000
    )
    log: bool | None = option(None, bool, "Model the logarithm. Default: if that fits the history better.")


@dataclass(frozen=True)
class PlanningOptions:
    periods: int | None = option(None, int, "How many days, weeks or months the test would run.", low=1)
    treated: tuple[str, ...] = option(
        (), tuple, "The units proposed for it, or `all`. Default: rank each unit."
    )
    since: object = _date("Ignore the history before this date.")
