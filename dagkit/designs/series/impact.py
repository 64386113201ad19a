"""`impact`: the treated units' sum against what its own past and the control series foretold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dagkit.designs.series import covariates, figures
from dagkit.designs.series.launches import Campaign
from dagkit.designs.series.options import ImpactOptions
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.identify.campaign import CampaignPlan
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.panel.forecast import Series, least_history
from dagkit_estimators.panel.impact import Backtested, backtested

_NOTABLE = 2  # times as wide
_LEAST_DAYS = 21  # three of each weekday


@dataclass(frozen=True)
class Prepared:
    series: Series
    controls: covariates.Used
    seasons: tuple[str, ...]


def prepare(campaign: Campaign, plan: CampaignPlan, options: ImpactOptions) -> Prepared:
    grid, start, outcome = campaign.grid, campaign.start, campaign.grid.model.outcomes[0]
    calendar, treated = grid.calendar, sorted(campaign.windows)
    campaign.require_history(_LEAST_DAYS if calendar.period == "day" else 2)
    values = grid.outcome[:, treated].sum(axis=1)
    if np.isnan(values).any():
        period, unit = np.argwhere(np.isnan(grid.outcome[:, treated]))[0]
        message = f"`{outcome}` has no value for `{grid.units[treated[unit]]}` on {calendar.label(period)}"
        raise Refusal.of("panel-gap", message, "fill the gaps, or set `--end` earlier")
    if options.log and values.min() <= 0:
        at = int(np.argmax(values <= 0))
        message = f"`{outcome}` is {values[at]:g} on {calendar.label(at)}, which has no logarithm"
        raise Refusal.of("no-logarithm", message, "leave out `--log`")
    used = covariates.control_series(campaign, plan)
    controls = np.hstack([used.values, grid.outcome[:, campaign.untreated]])
    terms, seasons = calendar.seasons(start, options.season)
    phases = None if options.season == 0 else calendar.phases(start)
    peak = None if options.season == 0 else calendar.christmas(start, seen=False)
    series = Series(values, controls, terms, options.log, options.trend, used.required, phases, peak)
    campaign.require_history(max(least_history(series), 2 * (options.season or 0)))
    if not values[:start].any():
        message = (
            f"`{outcome}` stays at {values[0]:g} from {calendar.label(0)} to {calendar.label(start - 1)}"
        )
        raise Refusal.of(
            "short-history", f"{message}, so its noise is unknown", "add history in which it varies"
        )
    return Prepared(series, used, seasons)


def estimate(campaign: Campaign, plan: CampaignPlan, options: ImpactOptions) -> Estimate:
    calendar, start, stop = campaign.grid.calendar, campaign.start, campaign.stop
    prepared = prepare(campaign, plan, options)
    values = prepared.series.values
    tested = backtested(prepared.series, start, stop)
    forecast, observed = tested.forecast, values[start:]
    distribution, positive = forecast.effect(observed), bool(values.min() >= 0)

    series = figures.series(calendar, start, values, np.append(forecast.history.fitted(), forecast.expected))
    (low, high), (least, most) = forecast.band(), forecast.running_band()
    limits = {
        "counterfactual_low": low,
        "counterfactual_high": high,
        "gap_low": observed - high,
        "gap_high": observed - low,
        "cumulative_low": observed.cumsum() - most,
        "cumulative_high": observed.cumsum() - least,
    }
    series |= {name: figures.since_launch(limit, start) for name, limit in limits.items()}
    rise = forecast.chance_of_rise(observed)
    details = {
        "treated": [] if campaign.grid.national else campaign.names(sorted(campaign.windows)),
        "period": calendar.period,
        **figures.span(calendar, start, stop),
        "history": start,
        **figures.totals(distribution, stop - start, float(observed.sum()), positive=positive),
        "probability": max(rise, 1 - rise),
        "direction": "rise" if rise > 0.5 else "fall",
        "seasons": [*prepared.seasons, *["the holidays of earlier years"] * tested.holidays],
        "trend": forecast.trend,
        "log": forecast.log,
        "donors": len(campaign.untreated),
        "condensed": forecast.history.condensed,
        "widening": tested.widening,
        "false_launches": [
            figures.span(calendar, *window)
            | figures.bounded(earlier)
            | {"lift": figures.lift(earlier.centre, values[slice(*window)].mean()) if positive else None}
            for window, earlier in reversed(tested.false_launches.items())
        ],
        "series": series,
    }
    widened = _on_widening(campaign, tested, [*prepared.controls.owners, *campaign.names(campaign.untreated)])
    findings = (*prepared.controls.findings, *widened, *_on_dates(campaign))
    return Estimate(
        "impact",
        Estimand("treated", aggregate="sum"),
        distribution.centre,
        distribution.se,
        *distribution.interval,
        adjusted=prepared.controls.nodes,
        assumes=(*plan.assumptions(donors=False), *_unseen_dates(campaign, prepared.series)),
        details=details,
        findings=findings,
        tables={"series": figures.Frame(lambda: figures.by_period(calendar, series))},
    )


def _unseen_dates(campaign: Campaign, series: Series) -> Iterator[str]:
    """A season that builds up looks just like an effect that does, so only the user can rule it out."""
    if campaign.grid.calendar.unseen(campaign.start):
        how = " by more than the control series show" * bool(series.controls.size)
        yield (
            f"the time of year did not move `{campaign.grid.model.outcomes[0]}`{how}"
            " (the history lacks these dates, so the table cannot confirm it)"
        )


def _on_widening(campaign: Campaign, tested: Backtested, controls: Sequence[str]) -> Iterator[Finding]:
    outcome, calendar = campaign.grid.model.outcomes[0], campaign.grid.calendar
    advice = "add another year of history, or a control series that shares the holiday"
    if surge := tested.surge:
        ends = dict.fromkeys(calendar.label(campaign.start + at) for at in (surge.first, surge.past - 1))
        cause = (
            f"`{outcome}` {'jumped' if surge.height > 0 else 'dropped'} for {' to '.join(ends)} alone, and"
            " with no earlier year of those dates a holiday cannot be told from the campaign"
        )
    elif departure := tested.departure:
        cause = f"the history lacks these dates, and cannot say what the Christmas season does to `{outcome}`"
        if departure.control is not None:
            cause = (
                f"`{controls[departure.control]}` {'rose above' if departure.rose else 'fell below'} its"
                f" earlier range, and the history cannot say how `{outcome}` follows it there"
            )
        advice = "add history that holds the like, such as a year ago, or regions that had no campaign"
    elif tested.anniversary:
        cause = f"`{outcome}` stood out on these dates in an earlier year, and may have again"
        cause += " without the campaign"
    elif tested.widening >= _NOTABLE:
        cause = f"the model missed `{outcome}` before launch by more than it allowed for"
        advice = "add a control series that shares those moves"
    else:
        return
    message = f"{cause}, so the intervals are {tested.widening:.1f} times as wide"
    yield Finding("backtest-missed", "warning", message, advice)


def _on_dates(campaign: Campaign) -> Iterator[Finding]:
    calendar, start, stop = campaign.grid.calendar, campaign.start, campaign.stop
    if len(campaign.cohorts) > 1:
        later = campaign.names([unit for unit, window in campaign.windows.items() if window != (start, stop)])
        message = f"all treated units count from {calendar.label(start)} to {calendar.label(stop - 1)}"
        message += f", though the dates differ in {ticked(later)}"
        advice = "with `--end` before the last launch, the units still waiting serve as donors"
        waiting = max(campaign.windows.values())[0] > start
        yield Finding("dates-merged", "note", message, advice if waiting else None)
