"""The treated units and their donors as arrays, ready to fit."""

from dataclasses import dataclass

import numpy as np

from dagkit.analysis.campaign import covariates
from dagkit.analysis.campaign.launches import Campaign, Window
from dagkit.analysis.campaign.options import SyntheticOptions
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding
from dagkit.identify.campaign import CampaignPlan
from dagkit_estimators.panel.classic import classic
from dagkit_estimators.panel.simplex import Floats
from dagkit_estimators.panel.synthetic import Panel, Scale, difference_in_differences, synthetic_control
from dagkit_estimators.panel.trial import Trial

_LEAST_HISTORY = 6
_LIKE_SIZE = 4
_LEAST_DAYS = 14  # two of each weekday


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

    def trial(self, treated: list[int], window: Window) -> Trial:
        columns = np.searchsorted(self.units, treated)
        donors = np.searchsorted(
            self.units, [unit for unit in self.campaign.untreated if unit not in treated]
        )
        return Trial(self.panel, columns, donors, *window)

    def name(self, column: int) -> str:
        return self.campaign.grid.units[self.units[column]]

    def seen(self, trial: Trial) -> Floats:
        """The treated units' sum as the table has it."""
        return np.asarray(self.observed[:, trial.treated].sum(axis=1))

    @property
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
    fit = difference_in_differences(scale) if method == "sdid" else synthetic_control(scale)
    adjusted, names, findings = confounding.nodes, tuple[str, ...](), confounding.findings
    if options.predictors and method == "synth":
        matched = covariates.predictors(campaign, plan, options.predictors, units)
        if matched.names:
            fit = classic(scale, matched.values, tuple(node == outcome for node in matched.nodes))
        adjusted = grid.model.graph.sorted({*adjusted, *matched.nodes} - {outcome})
        names, findings = matched.names, findings + matched.findings
    panel = Panel(observed - confounding.values, fit)
    return Pool(campaign, units, observed, panel, scale, adjusted, names, findings)
