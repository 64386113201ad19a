"""Before a campaign: the smallest lift that a test could show, and where to run it.

The last stretch of the history stands in for the campaign, and goes through the same analysis as a real one.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dagkit.designs.series import figures, impact
from dagkit.designs.series.donors import screened
from dagkit.designs.series.grid import Grid, read_grid
from dagkit.designs.series.launches import (
    Campaign,
    marked_windows,
    named_units,
    set_aside,
    since,
    without_gaps,
)
from dagkit.designs.series.options import ImpactOptions, PlanningOptions, SyntheticOptions
from dagkit.designs.series.pool import Pool, build_pool
from dagkit.designs.series.run import accepted_plan
from dagkit.designs.series.synthetic import refuse_poor_fit
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding
from dagkit.graph.model import Model
from dagkit.options import choose
from dagkit.progress import working
from dagkit.results.diagnostic import plain
from dagkit.tables.options import ReadOptions
from dagkit_estimators.panel import diagnostics
from dagkit_estimators.panel.distributions import Distribution
from dagkit_estimators.panel.impact import backtested
from dagkit_estimators.panel.inference import backtest, miss_in_time

if TYPE_CHECKING:
    import pandas as pd

_SHORTLIST = 40  # candidates that get the whole analysis; false launches alone choose them


@dataclass(frozen=True)
class Proposal:
    """What a test in these units would tell from zero four times in five."""

    units: tuple[str, ...]
    lift: float | None  # None for an outcome that can be negative
    increment: float
    baseline: float  # the outcome there over a campaign's length
    share: float | None  # of the outcome in all units


@dataclass(frozen=True)
class Power:
    outcome: str
    method: str
    periods: int
    period: str
    history: tuple[str, str]
    proposals: tuple[Proposal, ...]  # the best first
    candidates: int | None  # how many units were considered; None when the user chose them
    findings: tuple[Finding, ...]

    @property
    def lift(self) -> float | None:
        return self.proposals[0].lift

    def to_dict(self) -> dict[str, Any]:
        return plain(asdict(replace(self, findings=()))) | {"findings": [f.to_dict() for f in self.findings]}  # type: ignore[no-any-return]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([asdict(each) | {"units": ", ".join(each.units)} for each in self.proposals])


def plan_test(model: Model, data: Any, given: Mapping[str, Any]) -> Power:
    plan, options = accepted_plan(model), choose(PlanningOptions, given)
    if options.periods is None:
        raise InputError.of("bad-option", "nothing says how long the test would run", "give `--periods N`")
    units_named = bool(options.treated)
    grid = since(read_grid(plan, data, choose(ReadOptions, given), units_named=units_named), options.since)
    grid, findings = _before_any_campaign(grid)
    calendar, periods = grid.calendar, options.periods
    if 2 * periods > len(calendar):
        message = f"a test of {calendar.count(periods)} needs twice that history, not {len(calendar):,}"
        raise Refusal.of("short-history", message, "add earlier rows, or lower `--periods`")
    window, excluded = (len(calendar) - periods, len(calendar)), set_aside(grid)
    everything = np.nansum(np.delete(grid.outcome[window[0] :], list(excluded), axis=1))

    def proposal(units: list[int], distribution: Distribution) -> Proposal:
        observed, positive = grid.outcome[window[0] :, units].sum(), np.nanmin(grid.outcome) >= 0
        totals = figures.totals(distribution, periods, float(observed), positive=bool(positive))
        names = () if grid.national else tuple(grid.units[unit] for unit in units)
        share = float(observed / everything) if positive else None
        return Proposal(
            names, totals["detectable_lift"], totals["detectable_increment"], totals["baseline"], share
        )

    method, candidates = "synth", None
    if units_named or grid.national:
        treated = named_units(grid, options.treated, excluded)
        campaign = screened(
            without_gaps(Campaign(grid, dict.fromkeys(treated, window), excluded)), needed=True
        )
        if campaign.untreated:
            pool = build_pool(method, campaign, plan, SyntheticOptions())
            fit = pool.fit(treated, (campaign.start, campaign.stop))
            refuse_poor_fit(pool, fit)
            proposals = [proposal(treated, backtest(fit))]
        else:
            method, series = "impact", impact.prepare(campaign, plan, ImpactOptions()).series
            forecast = backtested(series, campaign.start, campaign.stop).forecast
            proposals = [proposal(treated, forecast.effect(series.values[campaign.start :]))]
    else:
        campaign = screened(Campaign(grid, {}, excluded, rehearsal=window), needed=True)
        candidates = len(campaign.untreated)
        distributions = _candidates(build_pool(method, campaign, plan, SyntheticOptions()))
        proposals = [proposal([unit], distribution) for unit, distribution in distributions.items()]
        proposals.sort(key=lambda each: each.lift or each.increment)
    history = (calendar.label(0), calendar.label(-1))
    noticed = (*grid.table.findings, *findings, *campaign.findings)
    return Power(
        model.outcomes[0], method, periods, calendar.period, history, tuple(proposals), candidates, noticed
    )


def _before_any_campaign(grid: Grid) -> tuple[Grid, list[Finding]]:
    """A past campaign would pass for noise. A column that is always on only marks units."""
    starts = [start for start, _ in marked_windows(grid).values() if start]
    if not starts:
        return grid, []
    message = (
        f"the history stops at {grid.calendar.label(min(starts))}, when `{grid.model.treatments[0]}` began"
    )
    advice = "to plan from the time after that campaign, give `--since DATE`"
    return grid[: min(starts)], [Finding("earlier-campaign", "note", message, advice)]


def _candidates(pool: Pool) -> dict[int, Distribution]:
    """Each promising unit as the only treated one, with all the others as donors."""
    campaign = pool.campaign
    if len(campaign.untreated) < 2:
        raise Refusal.of(
            "no-donors", "a test needs at least two units", "give `--treated all` for a national one"
        )
    fits = {unit: pool.fit([unit], (campaign.start, campaign.stop)) for unit in campaign.untreated}
    with working("Trying each unit"):
        if len(fits) > _SHORTLIST:
            misses = {
                unit: miss_in_time(fit) / (max(fit.baseline, 1e-300) if pool.positive else 1)
                for unit, fit in fits.items()
            }
            fits = {unit: fits[unit] for unit in sorted(misses, key=misses.__getitem__)[:_SHORTLIST]}
        distributions: dict[int, Distribution] = {
            unit: backtest(fit)
            for unit, fit in fits.items()
            if diagnostics.quality(fit).verdict != "poor"
        }
    if not distributions:
        raise Refusal.of(
            "poor-fit", "no unit is followed by a blend of the others", "add units that are more alike"
        )
    return distributions
