"""Which untreated units can stand in for the treated ones."""

from dataclasses import replace

import numpy as np

from dagkit.designs.series.launches import Campaign
from dagkit.errors import Refusal
from dagkit.findings import Finding, Severity, listing


def screened(campaign: Campaign, *, needed: bool) -> Campaign:
    """The campaign without the donors whose series would mislead, each named with its date."""
    grid, start, candidates = campaign.grid, campaign.start, campaign.untreated
    calendar, values = grid.calendar, grid.outcome
    # A zero is an outage in a series that never came near it, unless most units share it.
    closed = (values[:, candidates] == 0).sum(axis=1) > len(candidates) / 2
    # A flat donor is a placeholder, unless the treated units are just as flat.
    flat = bool(campaign.windows) and not np.ptp(values[:start, [*campaign.windows]], axis=0).any()
    faults: dict[int, tuple[Severity, str]] = {}
    for unit in candidates:
        series, past = values[:, unit], values[:start, unit]
        outage = (series == 0) & ~closed
        if np.isnan(series).any():
            faults[unit] = "warning", f"has no value on {calendar.label(int(np.isnan(series).argmax()))}"
        elif np.ptp(past) == 0 and not (flat and past[0]):
            span = f"from {calendar.label(0)} to {calendar.label(start - 1)}"
            faults[unit] = "note", f"stays at {past[0]:g} {span}"
        elif outage[start:].any() and not outage[:start].any() and past.mean() > 4 * past.std():
            faults[unit] = "warning", f"drops to 0 on {calendar.label(int(outage.argmax()))}"

    def described(units: list[int]) -> str:
        return listing((f"`{grid.units[unit]}` {faults[unit][1]}" for unit in units), most=5)

    serious = [unit for unit, (severity, _) in faults.items() if severity == "warning"]
    if needed and faults and (len(faults) == len(candidates) or len(serious) > len(candidates) / 2):
        message = f"{len(faults):,} of the {len(candidates):,} untreated units cannot be donors"
        message += f": {described([*faults])}"
        advice = "fill the gaps, with 0 where nothing happened" if serious else "use `--method impact`"
        raise Refusal.of("no-donors", message, advice)
    findings = [
        Finding("donor-left-out", severity, f"left out of the donors: {described(units)}")
        for severity in ("warning", "note")
        if (units := [unit for unit in faults if faults[unit][0] == severity])
    ]
    reasons = {unit: f"it {why}" for unit, (_, why) in faults.items()}
    return replace(campaign, excluded={**campaign.excluded, **reasons}).noting(*findings)
