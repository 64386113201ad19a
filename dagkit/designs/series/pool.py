"""The treated units and their donors as arrays, ready to fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dagkit.designs.series import covariates
from dagkit.designs.series.launches import Campaign, Window
from dagkit.designs.series.options import SyntheticOptions
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding
from dagkit.identify.campaign import CampaignPlan
from dagkit_estimators.panel.classic import classic
from dagkit_estimators.panel.fits import Panel, SyntheticFit
from dagkit_estimators.panel.simplex import Floats
from dagkit_estimators.panel.synthetic import Scale, difference_in_differences, synthetic_control

_LEAST_HISTORY = 6
_LIKE_SIZE = 4
_LEAST_DAYS = 14  # two of each weekday
_CLEARLY = 0.7  # of the usual scale's miss
_METHODS = {"synth": synthetic_control, "sdid": difference_in_differences}


@dataclass(frozen=True)
class Pool:
    campaign: Campaign
    units: list[int]  # the grid's unit behind each column
    observed: Floats
    panel: Panel  # of the outcomes less what confounders added
    scale: Scale
    adjusted: tuple[str, ...]
    predictors: tuple[str, ...]
    findings: tuple[Finding, ...]

    def fit(self, treated: list[int], window: Window) -> SyntheticFit:
        columns = np.searchsorted(self.units, treated)
        donors = np.searchsorted(
            self.units, [unit for unit in self.campaign.untreated if unit not in treated]
        )
        return self.panel.fit(columns, donors, *window)

    def name(self, column: int) -> str:
        return self.campaign.grid.units[self.units[column]]

    def seen(self, fit: SyntheticFit) -> Floats:
        """The treated units' sum as the table has it."""
        return np.asarray(self.observed[:, fit.treated].sum(axis=1))

    @cached_property
    def positive(self) -> bool:
        return bool(self.observed.min() >= 0)


def build_pool(method: str, campaign: Campaign, plan: CampaignPlan, options: SyntheticOptions) -> Pool:
    grid, start = campaign.grid, campaign.start
    outcome = grid.model.outcomes[0]
    campaign.require_history(_LEAST_DAYS if grid.calendar.period == "day" else _LEAST_HISTORY)
    units = sorted([*campaign.windows, *campaign.untreated])
    # The only gaps left come after a unit's campaign has ended, where nothing reads them.
    observed = np.nan_to_num(grid.outcome[:, units])
    for unit, (launch, _) in campaign.windows.items():
        if not grid.outcome[:launch, unit].any():
            message = (
                f"`{outcome}` is 0 in `{grid.units[unit]}` until its launch on {grid.calendar.label(launch)}"
            )
            raise Refusal.of(
                "short-history", f"{message}, so no donors can match it", "leave it out of `--treated`"
            )

    means = observed[:start].mean(axis=0)
    # A mean is a unit's size only when the series stays clear of zero, or never goes below it.
    sized = (means > 0) & ((observed[:start].min(axis=0) >= 0) | (means > observed[:start].std(axis=0)))
    scale = options.scale or ("mean" if sized.all() else "z")
    # The intercept of sdid allows for levels that differ, but not for swings that grow with a unit's size.
    if method == "sdid" and not options.scale and (not sized.all() or means.max() < _LIKE_SIZE * means.min()):
        scale = "none"
    if scale == "mean" and means.min() <= 0:
        lowest = grid.units[units[int(means.argmin())]]
        message = f"`{lowest}` has a mean `{outcome}` of {means.min():g} before launch"
        raise InputError.of("bad-option", f"{message}, which cannot scale it", "use `--scale z`")

    confounding = covariates.confounding(campaign, plan, observed, units)
    values, prepare = observed - confounding.values, _METHODS[method]
    adjusted, findings = confounding.nodes, confounding.findings
    pool = Pool(campaign, units, observed, Panel(values, prepare(scale)), scale, adjusted, (), findings)
    if not options.scale and sized.all():
        other: Scale = "mean" if scale == "none" else "none" if method == "sdid" else "z"
        rival = replace(pool, panel=Panel(values, prepare(other)), scale=other)
        pool = rival if _clearly_closer(rival, pool) else pool
    panel = pool.panel
    if options.predictors and method == "synth":
        matched = covariates.predictors(campaign, plan, options.predictors, units)
        if matched.names:
            outcomes = tuple(node == outcome for node in matched.nodes)
            panel = Panel(values, classic(pool.scale, matched.values, outcomes))
        adjusted = grid.model.graph.sorted({*adjusted, *matched.nodes} - {outcome})
        pool = replace(
            pool, adjusted=adjusted, predictors=matched.names, findings=findings + matched.findings
        )
    if confounding.errors:
        variants = tuple(Panel(values + error, panel.estimator) for error in confounding.errors)
        panel = Panel(values, panel.estimator, variants)
    return replace(pool, panel=panel)


def _clearly_closer(rival: Pool, usual: Pool) -> bool:
    """Units may move by equal shares of their size or by equal amounts. Only the history can say which."""
    cohorts = usual.campaign.cohorts.items()
    own, other = ([pool.fit(units, window) for window, units in cohorts] for pool in (usual, rival))
    return (
        not all(fit.exact for fit in own)
        and sum(fit.rmspe for fit in other) < _CLEARLY * sum(fit.rmspe for fit in own)
        and sum(fit.held_out for fit in other) < _CLEARLY * sum(fit.held_out for fit in own)
    )
