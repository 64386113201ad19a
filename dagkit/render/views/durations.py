"""What is said of a duration: all that is said of rows, with the risk by the horizon as the outcome."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from dagkit.designs.durations.diagnostics import FollowUp, Survival
from dagkit.render.document import Bullets, Chart, Part, Section, Table, Text
from dagkit.render.phrases import method_name, whom
from dagkit.render.views import rows
from dagkit.results.analysis import Analysis
from dagkit.results.scale import interval_name


def summary(analysis: Analysis) -> tuple[Section, ...]:
    first, *rest = rows.summary(analysis)
    return (first, Section("Over time", tuple(_over_time(analysis))), *rest)


def charts(analysis: Analysis) -> tuple[Chart, ...]:
    from dagkit.render.plots.survival import risk_curves

    model, headline = analysis.model, analysis.headline
    (treatment,), (outcome,) = model.treatments, model.outcomes
    time, cause = (model.about(node).label or node for node in (outcome, treatment))
    label = f"the risk by {analysis.get(FollowUp).horizon:,g} in {time}"
    usual = rows.charts(replace(analysis, model=model.with_attributes(outcome, label=label)))
    if "curves" not in headline.tables:
        return usual
    causal = headline.target.causal
    title = "The risk of the event" + (f" among {whom(analysis, headline)}" if causal else ", as observed")
    levels = analysis.codings[treatment].levels
    treated = headline.contrast.removesuffix(f" vs {levels[0]}") if headline.contrast else levels[1]
    arms = f"{cause} = {treated}", f"{cause} = {levels[0]}"
    caption = f"{method_name(headline)}. Each band is a {interval_name(headline.level)} at each time."
    return (
        Chart("curves", partial(risk_curves, headline.table("curves"), title, time, arms), caption),
        *usual,
    )


def details(analysis: Analysis) -> tuple[Section, ...]:
    return rows.details(analysis)


def _over_time(analysis: Analysis) -> Iterator[Part]:
    follow_up, headline, outcome = analysis.get(FollowUp), analysis.headline, analysis.model.outcomes[0]
    horizon = f"{follow_up.horizon:,g}"
    chosen = ", the last time at which a fifth of each arm is at risk" * follow_up.default_horizon
    notes = [
        f"The horizon is `{outcome}` = {horizon}{chosen}. By then {follow_up.events:,} rows had the event, "
        f"and {follow_up.censored:,} had been censored."
    ]
    if found := headline.find(Survival):
        gained, level = found.restricted_mean_difference, interval_name(headline.level)
        risk, mean, spell = found.risk, found.restricted_mean, f"{{:z,.{max(gained.decimals, 0)}f}}".format
        yield Table(
            (f"By `{headline.method}`", "Treated", "Untreated"),
            (
                (f"Risk by {horizon}", f"{risk.treated:.1%}", f"{risk.control:.1%}"),
                ("Survival", f"{1 - risk.treated:.1%}", f"{1 - risk.control:.1%}"),
                ("Restricted mean", spell(mean.treated), spell(mean.control)),
            ),
            right=(1, 2),
        )
        effect, low, high = map(spell, (gained.effect, gained.low, gained.high))
        notes.append(
            f"The restricted mean is the mean of `{outcome}` up to the horizon. "
            f"It differs by {effect} ({level}: {low} to {high})."
        )
        notes += _hazard_ratios(found, level)
    else:
        yield Text("Curves need two arms, and a method that weights or matches them: `aipw`, `ipw` or `psm`.")
    notes += ["The money is the worth of the rows spared the event by the horizon."] * bool(analysis.decision)
    yield Bullets(tuple(notes))


def _hazard_ratios(found: Survival, level: str) -> Iterator[str]:
    early, whole = (
        each and f"{each.effect:.2f} ({level}: {each.low:.2f} to {each.high:.2f})"
        for each in (found.hazard_ratio_by_horizon, found.hazard_ratio)
    )
    if early:
        yield f"The hazard ratio is {early}. It compares whoever is left in each arm, so lead with the risks."
    if whole and whole != early:
        yield f"Over all follow-up, if censoring depends on the arm alone, the hazard ratio is {whole}."
