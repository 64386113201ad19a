"""From a graph with `time:` and a table to the analysis of a campaign."""

from collections.abc import Mapping, Sequence
from typing import Any

from dagkit.designs.series import impact, synthetic
from dagkit.designs.series.donors import screened
from dagkit.designs.series.grid import read_grid
from dagkit.designs.series.launches import Campaign, find_campaign
from dagkit.designs.series.money import priced
from dagkit.designs.series.options import ImpactOptions, LaunchOptions, SyntheticOptions
from dagkit.errors import InputError, Refusal
from dagkit.findings import ticked
from dagkit.graph.model import Model
from dagkit.identify.campaign import CampaignPlan, campaign_plan
from dagkit.identify.plan import make_plan
from dagkit.options import choose, declared
from dagkit.results.analysis import Analysis
from dagkit.results.decision import DecisionOptions
from dagkit.tables.options import ReadOptions

_READS = {
    "synth": {*declared(SyntheticOptions)},
    "sdid": {*declared(SyntheticOptions)} - {"predictors"},
    "impact": {*declared(ImpactOptions)},
}


def run(model: Model, data: Any, methods: Sequence[str], given: Mapping[str, Any]) -> Analysis:
    plan, launch = accepted_plan(model), choose(LaunchOptions, given)
    grid = read_grid(plan, data, choose(ReadOptions, given), units_named=bool(launch.treated))
    campaign = find_campaign(grid, launch, whole=tuple(methods) == ("impact",))
    chosen, reason = _choose(campaign, methods)
    reject_idle(given, chosen)
    if campaign.start > 1:  # with no history every donor is constant, which is not the cause
        campaign = screened(campaign, needed=chosen != ("impact",))
    estimates = tuple(
        impact.estimate(campaign, plan, choose(ImpactOptions, given))
        if method == "impact"
        else synthetic.estimate(method, campaign, plan, choose(SyntheticOptions, given))
        for method in chosen
    )
    used = campaign.grid.present[:, [*campaign.windows, *campaign.untreated]]
    findings = [
        *plan.findings,
        *grid.table.findings,
        *campaign.findings,
        *(f for e in estimates for f in e.findings),
    ]
    details = {
        "units_left_out": {grid.units[unit]: why for unit, why in sorted(campaign.excluded.items())},
        "periods_after": len(grid.calendar) - 1 - int(campaign.grid.kept[-1]),
        "money": priced(estimates[0].details["increment"], choose(DecisionOptions, given)),
    }
    return Analysis(
        model,
        make_plan(model),
        "campaign",
        estimates,
        estimates[0],
        reason,
        grid.rows,
        len(used) if grid.wide else int(used.sum()),
        tuple(dict.fromkeys(findings)),
        left_out=plan.left_out,
        details=details,
    )


def accepted_plan(model: Model) -> CampaignPlan:
    plan = campaign_plan(model)
    if not plan.identified:
        raise Refusal(*(finding for finding in plan.findings if finding.severity == "error"))
    return plan


def reject_idle(given: Mapping[str, Any], methods: Sequence[str]) -> None:
    """Which method runs can depend on the table, so only now is it known whether each option is heard."""
    heard = {name for method in methods for name in _READS[method]}
    for name, value in given.items():
        takers = [method for method, reads in _READS.items() if name in reads]
        if takers and name not in heard and value is not None:
            message = f"`{name}` has no effect on {ticked(methods, last='or')}"
            raise InputError.of("bad-option", message, f"it is an option of {ticked(takers)}")


def _choose(campaign: Campaign, methods: Sequence[str]) -> tuple[tuple[str, ...], str]:
    if campaign.untreated:
        default, why = "synth", "untreated units show what would have happened"
    elif campaign.grid.national:
        default, why = "impact", "there is one series, so only its past shows what would have happened"
    else:
        default, why = "impact", "no untreated unit is left, so only the past shows what would have happened"
    chosen = tuple(dict.fromkeys(methods)) or (default,)
    if default == "impact" and (needy := [method for method in chosen if method != "impact"]):
        advice = "use `--method impact`" + (
            ", or add `unit: COLUMN` to the graph" if campaign.grid.national else ""
        )
        raise Refusal.of("no-donors", f"`{needy[0]}` needs untreated units, and there are none", advice)
    return chosen, why if chosen[0] == default else "it was the first method asked for"
