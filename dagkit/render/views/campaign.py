"""What to say about a campaign: the slide first, then the checks behind it."""

import math
from collections.abc import Iterator, Mapping
from pkgutil import resolve_name

from dagkit.designs.registry import METHODS
from dagkit.designs.series.results import ForecastModel, Launch, SyntheticControl, Totals, Unused
from dagkit.findings import listing, p_value, ticked
from dagkit.graph.model import Model
from dagkit.identify.campaign import SEASON, CampaignPlan, campaign_plan
from dagkit.keywords import JSON, flag
from dagkit.render.document import Bullets, Chart, Part, Section, Table, Text
from dagkit.render.views import campaign_checks, decision
from dagkit.render.views.campaign_words import amount, amounts, percents, plural
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate
from dagkit.results.interval import Interval

_MOST_UNITS = 12
_EFFECT_HEADER = ("Extra", "95% interval", "Lift", "95% interval")
_CAPTIONS = {
    "counterfactual": "What happened, and what would have happened without the campaign.",
    "gap": "Observed minus counterfactual. Before launch it should stay near zero.",
    "cumulative": "The gap added up since launch, with its 95% interval.",
    "weights": "The untreated units that make up the counterfactual.",
    "placebos": "Each donor as if it had been treated. Gaps are in units of the misfit before launch.",
}


def summary(analysis: Analysis) -> tuple[Section, ...]:
    headline = analysis.headline
    return (
        Section(None, tuple(_slide(analysis))),
        *([decision.section(analysis)] if analysis.decision else []),
        Section("Each treated unit", tuple(_units(headline, _MOST_UNITS))),
        Section("Methods", tuple(_methods(analysis))),
        Section("How it was measured", (Bullets(tuple(campaign_checks.lines(analysis))),)),
        Section("Left out", tuple(_left_out(analysis.left_out, analysis.get(Unused).units_left_out))),
        Section("This assumes that", (Bullets(headline.assumes),)),
        Section(None, analysis.findings),
    )


def charts(analysis: Analysis) -> tuple[Chart, ...]:
    captions, control = dict(_CAPTIONS), analysis.headline.find(SyntheticControl)
    if not control:
        del captions["weights"]
        captions["counterfactual"] += " The band is its 95% interval."
    if not control or control.placebo.units < 2:
        del captions["placebos"]
    return tuple(_chart(analysis, name, words) for name, words in captions.items())


def _chart(analysis: Analysis, name: str, caption: str) -> Chart:
    """Matplotlib is loaded only when the chart is drawn."""
    return Chart(name, lambda: resolve_name(f"dagkit.render.plots.campaign:{name}")(analysis), caption)


def details(analysis: Analysis) -> tuple[Section, ...]:
    headline = analysis.headline
    every = tuple(_units(headline, None)) if len(headline.get(Launch).treated) > _MOST_UNITS else ()
    sections = (
        Section("Each treated unit", every),
        Section("Period by period", charts(analysis)[1:3]),
        Section("Donors and placebos", charts(analysis)[3:]),
        *campaign_checks.tables(headline),
    )
    return tuple(section for section in sections if section.parts)


def sentence(analysis: Analysis) -> str:
    model, estimate = analysis.model, analysis.headline
    (treatment,), (outcome,) = model.treatments, model.outcomes
    launch, totals = estimate.get(Launch), estimate.get(Totals)
    increment, lift = totals.increment, totals.lift
    where = f" in {listing(launch.treated, most=4)}" if launch.treated else ""
    when = f"{where} over {plural(launch.periods, launch.period)}"
    assuming = f", assuming {assumed}" if (assumed := decision.assumed(estimate)) else ""
    if not estimate.excludes_zero:
        _, span = percents(lift) if lift and lift.high < math.inf else amounts(increment)
        span = "any value" if math.isinf(estimate.low) and math.isinf(estimate.high) else span
        return f"No clear effect of `{treatment}` on `{outcome}`{when}: the data allow {span}{assuming}."
    verb, link, change = ("added", "to", "a lift") if estimate.effect > 0 else ("took", "off", "a fall")
    words = f"`{treatment}` {verb} {amount(abs(increment.effect), increment)} {link} `{outcome}`{when}"
    return words + (f", {change} of {abs(lift.effect):.1%}" if lift else "") + f"{assuming}."


def _slide(analysis: Analysis) -> Iterator[Part]:
    estimate, outcome = analysis.headline, analysis.model.outcomes[0]
    launch, totals, control = estimate.get(Launch), estimate.get(Totals), estimate.find(SyntheticControl)
    staggered = control is not None and len(control.checked) < len(launch.treated)
    mean = Interval(estimate.effect, estimate.low, estimate.high)
    rows = (
        (f"Extra `{outcome}`", *amounts(totals.increment)),
        *([("Lift", *percents(totals.lift))] if totals.lift else []),
        (f"Per {launch.period}{', once all had launched' * staggered}", *amounts(mean)),
    )
    yield Text(sentence(analysis), strong=True)
    yield Table((f"{launch.start} to {launch.end}", "Estimate", "95% interval"), rows, right=(1, 2))

    words = f"The test against no effect gives {p_value(totals.p_value)}."
    if forecast := estimate.find(ForecastModel):
        sure = f"{forecast.probability:.1%}" if forecast.probability < 0.999 else "over 99.9%"
        words = f"The probability of a {forecast.direction} is {sure} ({p_value(totals.p_value)})."
    if math.isfinite(totals.detectable_increment):
        least = f"{totals.detectable_lift:.1%}" if totals.lift else amount(totals.detectable_increment)
        words += f" The smallest lift that this test would detect four times in five is {least}."
    yield Text(words)


def _effect_cells(totals: Totals | None) -> tuple[str, ...]:
    return (*amounts(totals.increment), *percents(totals.lift)) if totals else ("poor fit", "", "", "")


def _units(estimate: Estimate, most: int | None) -> Iterator[Part]:
    control = estimate.find(SyntheticControl)
    if not control or len(control.units) < 2:
        return
    rows = tuple((unit.unit, unit.start, *_effect_cells(unit.totals)) for unit in control.units[:most])
    yield Table(("Unit", "From", *_EFFECT_HEADER), rows, right=(2, 3, 4, 5))
    mean, span = amounts(control.average)
    yield Text(f"The effect in the average unit is {mean} per {estimate.get(Launch).period} ({span}).")
    more = f" These are {most} of {len(control.units)}; {JSON} and the report have all."
    words = "Each unit is fitted on its own, so the rows need not add up to the total exactly."
    yield Text(words + more * (len(rows) < len(control.units)))


def _methods(analysis: Analysis) -> Iterator[Part]:
    if len(analysis.estimates) > 1:
        rows = tuple((METHODS[each.method].title, *_effect_cells(each.get(Totals))) for each in analysis)
        yield Table(("Method", *_EFFECT_HEADER), rows, right=(1, 2, 3, 4), marked=0)


def _left_out(nodes: Mapping[str, str], units: Mapping[str, str]) -> Iterator[Part]:
    reached = [unit for unit, why in units.items() if why == "spillover"]
    rows = [(f"`{name}`", why) for name, why in (*nodes.items(), *units.items()) if why != "spillover"]
    if reached:
        rows.insert(0, (ticked(reached), "the campaign may reach it, so it is neither a donor nor a placebo"))
    if rows:
        rest = [(f"{len(rows) - _MOST_UNITS:,} more", f"see {JSON}")] if len(rows) > _MOST_UNITS else []
        yield Table((), (*rows[:_MOST_UNITS], *rest))


def check_summary(model: Model) -> tuple[Section, ...]:
    """What `check` says of a graph with `time:`, without data."""
    plan = campaign_plan(model)
    effect = f"The effect of `{model.treatments[0]}` on `{model.outcomes[0]}`"
    if not plan.identified:
        verdict = Text(f"{effect} cannot be measured as the graph stands.", strong=True)
        return (Section(None, (verdict, *plan.findings)),)
    against = f"the untreated units in `{model.unit}`" if model.unit else "its own past"
    answer = Text(f"{effect} can be measured over time, against {against}.", strong=True)
    hidden = Table((), tuple((f"`{name}`", path) for name, path in plan.tracked.items()))
    reached = {unit: "spillover" for unit in model.spillover if unit not in model.graph}
    return (
        Section(None, (answer, Bullets(tuple(_design(plan))))),
        Section("Left out", tuple(_left_out(plan.left_out, reached))),
        Section("Hidden confounders", (hidden,) if hidden.rows else ()),
        Section("This assumes that", (Bullets(plan.assumptions(donors=bool(model.unit))),)),
        Section(None, plan.findings),
    )


def _design(plan: CampaignPlan) -> Iterator[str]:
    model = plan.model
    if model.unit:
        yield "`estimate` runs `synth`: a blend of untreated units that follows the treated before launch."
        yield "If every unit is treated it runs `impact`, which forecasts their sum from its past."
        if plan.confounders:
            yield f"It takes out the effect of {ticked(plan.confounders)}, where that changes over time."
        if plan.controls:
            yield f"Admitted as predictors and control series: {ticked(plan.controls)}."
        return
    yield f"`estimate` runs `impact`: a forecast of `{model.outcomes[0]}` from the time before launch."
    if plan.controls:
        needed = f" It needs {ticked(plan.confounders)} to close a back door." if plan.confounders else ""
        yield f"Admitted as control series: {ticked(plan.controls)}.{needed}"
    else:
        yield (
            "The graph has no control series, so a season could pass for the effect."
            f" `estimate` will need a year of history, or {flag('assume_no', SEASON)}."
        )
