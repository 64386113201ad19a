"""What to say about a campaign: the slide first, then the checks behind it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from dagkit.findings import listing, p_value, ticked
from dagkit.graph.model import Model
from dagkit.identify.campaign import CampaignPlan, campaign_plan
from dagkit.render.document import Bullets, Chart, Part, Section, Table, Text
from dagkit.render.views import campaign_checks
from dagkit.render.views.campaign_words import METHODS, amount, between, percent, plural
from dagkit.render.views.decision import money
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate

_MOST_UNITS = 12
_VERDICTS = {
    "pays": "It paid: the whole interval is above the cost.",
    "does not pay": "It did not pay within these dates: the whole interval is below the cost.",
    "unclear": "Whether it paid is unclear.",
}


def summary(analysis: Analysis) -> tuple[Section, ...]:
    headline = analysis.headline
    sections = (
        Section(None, tuple(_slide(analysis))),
        Section("Each treated unit", tuple(_units(headline, _MOST_UNITS))),
        Section("Methods", tuple(_methods(analysis))),
        Section("How it was measured", (Bullets(tuple(campaign_checks.lines(analysis))),)),
        Section("Left out", tuple(_left_out(analysis.left_out, analysis.details["units_left_out"]))),
        Section("This assumes that", (Bullets(headline.assumes),)),
        Section(None, analysis.findings),
    )
    return tuple(section for section in sections if section.parts)


def charts(analysis: Analysis) -> tuple[Chart, ...]:
    from dagkit.render.plots.campaign import campaign_charts

    return campaign_charts(analysis)


def details(analysis: Analysis) -> tuple[Section, ...]:
    headline = analysis.headline
    every = tuple(_units(headline, None)) if len(headline.details.get("units", ())) > _MOST_UNITS else ()
    sections = (
        Section("Each treated unit", every),
        Section("Period by period", charts(analysis)[1:3]),
        Section("Donors and placebos", charts(analysis)[3:]),
        *campaign_checks.tables(headline),
    )
    return tuple(section for section in sections if section.parts)


def sentence(analysis: Analysis) -> str:
    model, estimate = analysis.model, analysis.headline
    found, treatment, outcome = estimate.details, model.treatments[0], model.outcomes[0]
    increment, lift = found["increment"], found["lift"]
    where = f" in {listing(found['treated'], most=4)}" if found["treated"] else ""
    when = f"{where} over {plural(found['periods'], found['period'])}"
    if not estimate.excludes_zero:
        span = between(lift, percent) if lift and lift["high"] < math.inf else between(increment)
        span = "any value" if math.isinf(estimate.low) and math.isinf(estimate.high) else span
        return f"No clear effect of `{treatment}` on `{outcome}`{when}: the data allow {span}."
    verb, link, change = ("added", "to", "a lift") if estimate.effect > 0 else ("took", "off", "a fall")
    words = f"`{treatment}` {verb} {amount(abs(increment['effect']))} {link} `{outcome}`"
    return f"{words}{when}" + (f", {change} of {abs(lift['effect']):.1%}." if lift else ".")


def _slide(analysis: Analysis) -> Iterator[Part]:
    estimate, outcome = analysis.headline, analysis.model.outcomes[0]
    found, priced = estimate.details, analysis.details["money"]
    staggered = len(found.get("checked", found["treated"])) < len(found["treated"])
    per_period = {"effect": estimate.effect, "low": estimate.low, "high": estimate.high}
    rows = [
        _row(f"Extra `{outcome}`", found["increment"], amount),
        _row(f"Per {found['period']}{' with all on air' * staggered}", per_period, amount),
    ]
    if found["lift"]:
        rows.insert(1, _row("Lift", found["lift"], percent))
    if priced:
        rows += _money_rows(priced, outcome)
    yield Text(sentence(analysis), strong=True)
    yield Table(
        (f"{found['start']} to {found['end']}", "Estimate", "95% interval"), tuple(rows), right=(1, 2)
    )

    words = [f"The test against no effect gives {p_value(found['p_value'])}."]
    if "probability" in found:
        sure = f"{found['probability']:.1%}" if found["probability"] < 0.999 else "over 99.9%"
        words = [f"The probability of a {found['direction']} is {sure} ({p_value(found['p_value'])})."]
    if math.isfinite(found["detectable_increment"]):
        least = f"{found['detectable_lift']:.1%}" if found["lift"] else amount(found["detectable_increment"])
        words.append(f"The smallest lift that this test would detect four times in five is {least}.")
    if priced and (priced["net"] or priced["verdict"] == "does not pay"):
        words.insert(0, _VERDICTS[priced["verdict"]])
    yield Text(" ".join(words))


def _row(name: str, figure: Mapping[str, float], spell: Any) -> tuple[str, str, str]:
    return name, spell(figure["effect"]), between(figure, spell)


def _money_rows(priced: Mapping[str, Any], outcome: str) -> Iterator[tuple[str, str, str]]:
    def spell(value: float) -> str:
        return money(value, priced["currency"]) if math.isfinite(value) else amount(value)

    if priced["worth"] is not None:
        yield _row("Extra revenue", priced["revenue"], spell)
    if priced["cost"]:
        yield "Cost", spell(priced["cost"]), ""
        each = priced["cost_per_extra"]
        if math.isfinite(each["low"]):
            span = between(each, spell) if math.isfinite(each["high"]) else f"{spell(each['low'])} or more"
            yield (
                "Cost of each extra one",
                spell(each["effect"]) if each["effect"] < math.inf else "none",
                span,
            )
        if priced["revenue"]:
            yield _row("Return on spend", priced["return"], lambda value: f"{value:z.2f}×")
        else:
            yield _row(f"Return: `{outcome}` per {spell(1)}", priced["return"], amount)
    if priced["net"]:
        yield _row("Profit after the cost", priced["net"], spell)
    elif priced["profit"]:
        yield _row("Extra profit", priced["profit"], spell)


def _effect_cells(found: Mapping[str, Any]) -> tuple[str, ...]:
    lift = (percent(found["lift"]["effect"]), between(found["lift"], percent)) if found["lift"] else ("", "")
    return amount(found["increment"]["effect"]), between(found["increment"]), *lift


_EFFECT_HEADER = ("Extra", "95% interval", "Lift", "95% interval")


def _units(estimate: Estimate, most: int | None) -> Iterator[Part]:
    units = estimate.details.get("units", ())
    if len(units) < 2:
        return
    rows = (
        (
            unit["unit"],
            unit["start"],
            *(("poor fit", "", "", "") if unit["fit"] == "poor" else _effect_cells(unit)),
        )
        for unit in units[:most]
    )
    yield Table(("Unit", "From", *_EFFECT_HEADER), tuple(rows), right=(2, 3, 4, 5))
    more = (
        f" These are {most} of {len(units)}; `--json` and the report have all."
        if len(units[:most]) < len(units)
        else ""
    )
    average = estimate.details["average"]
    mean = f"{amount(average['effect'])} per {estimate.details['period']} ({between(average)})"
    yield Text(f"The effect in the average unit is {mean}.")
    yield Text(f"Each unit is fitted on its own, so the rows need not add up to the total exactly.{more}")


def _methods(analysis: Analysis) -> Iterator[Part]:
    if len(analysis.estimates) > 1:
        rows = tuple((METHODS[each.method], *_effect_cells(each.details)) for each in analysis.estimates)
        yield Table(("Method", *_EFFECT_HEADER), rows, right=(1, 2, 3, 4), marked=0)


def _left_out(nodes: Mapping[str, str], units: Mapping[str, str]) -> Iterator[Part]:
    reached = [unit for unit, why in units.items() if why == "spillover"]
    rows = [(f"`{name}`", why) for name, why in (*nodes.items(), *units.items()) if why != "spillover"]
    if reached:
        rows.insert(0, (ticked(reached), "the campaign may reach there: no donor, and no placebo"))
    if rows:
        rest = [(f"{len(rows) - _MOST_UNITS:,} more", "see `--json`")] if len(rows) > _MOST_UNITS else []
        yield Table((), (*rows[:_MOST_UNITS], *rest))


def check_summary(model: Model) -> tuple[Section, ...]:
    """What `check` says of a graph with `time:`, without data."""
    plan = campaign_plan(model)
    effect = f"The effect of `{model.treatments[0]}` on `{model.outcomes[0]}`"
    if not plan.identified:
        return (
            Section(
                None, (Text(f"{effect} cannot be measured as the graph stands.", strong=True), *plan.findings)
            ),
        )
    against = f"the untreated units in `{model.unit}`" if model.unit else "its own past"
    answer = Text(f"{effect} can be measured over time, against {against}.", strong=True)
    hidden = Table((), tuple((f"`{name}`", path) for name, path in plan.tracked.items()))
    reached = {unit: "spillover" for unit in model.spillover if unit not in model.graph}
    sections = (
        Section(None, (answer, Bullets(tuple(_design(plan))))),
        Section("Left out", tuple(_left_out(plan.left_out, reached))),
        Section("Hidden confounders", (hidden,) if hidden.rows else ()),
        Section("This assumes that", (Bullets(plan.assumptions(donors=bool(model.unit))),)),
        Section(None, plan.findings),
    )
    return tuple(section for section in sections if section.parts)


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
        yield "The graph has no control series. One that the campaign cannot reach would narrow the interval."
