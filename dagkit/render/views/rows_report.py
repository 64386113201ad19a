"""The charts and the further sections for a table with a row for each customer."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure

from dagkit.designs.registry import METHODS
from dagkit.designs.rows.diagnostics import (
    Bend,
    Comparability,
    CrossChecks,
    FirstStage,
    Segmentation,
    Sensitivity,
)
from dagkit.findings import ticked
from dagkit.identify.plan import Plan
from dagkit.render.document import Bullets, Chart, Part, Section, Table, Text
from dagkit.render.phrases import Scale, assumed_of_rows, assumptions, continuous, method_name, shapes, whom
from dagkit.render.plots.claims import claims
from dagkit.render.plots.dose import dose_response
from dagkit.render.plots.estimates import Row, comparison
from dagkit.render.plots.instrument import first_stage
from dagkit.render.plots.matching import balance, overlap
from dagkit.render.plots.sensitivity import contours
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate
from dagkit.results.scale import interval_name

_MOST_SEGMENTS = 24


def charts(analysis: Analysis) -> tuple[Chart, ...]:
    return (estimates_chart(analysis), *_segments(analysis), *_diagnostics(analysis))


def details(analysis: Analysis) -> tuple[Section, ...]:
    """A section named like one of the summary's takes its place."""
    return (
        Section("Controls", tuple(_controls(analysis))),
        Section("What the answer assumes", (Bullets(tuple(_assumptions(analysis))),)),
    )


def _peers(analysis: Analysis) -> list[Estimate]:
    """The headline, then the other estimates of the same contrast."""
    headline = analysis.headline
    return [headline, *(e for e in analysis if e is not headline and e.contrast == headline.contrast)]


def _compare(analysis: Analysis, estimates: Sequence[Estimate], break_even: float | None) -> Figure:
    scale, model = Scale.of(analysis), analysis.model

    def row(estimate: Estimate) -> Row:
        naive = not estimate.target.causal
        note = whom(analysis, estimate) if naive else f"for {whom(analysis, estimate)}"
        if estimate.assumes:
            note = f"assuming {assumptions(estimate)}"
        name = METHODS[estimate.method].title if estimate.segment is None else estimate.segment
        return Row(
            name if estimate.contrast is None else f"{estimate.contrast}: {name}",
            note,
            scale.value(estimate.effect),
            tuple((scale.value(low), scale.value(high)) for low, high in estimate.intervals),
            scale(estimate.effect),
            scale.interval(estimate),
            "naive" if naive else "identified" if estimate.identified else "assumed",
            headline=estimate is analysis.headline and not naive,
        )

    treatment, outcome = (model.about(n).label or n for n in (model.treatments[0], model.outcomes[0]))
    target = analysis.headline.target
    if target.measure != "difference":
        axis, break_even = f"{scale.heading} of {outcome}", None  # which is a difference
    else:
        axis = f"Change in {outcome}" + f", in {scale.unit.strip()}" * bool(scale.unit)
    if target.log_treatment:
        axis += f", for {'a 1% rise in' if target.log_outcome else 'a doubling of'} {treatment}"
    elif continuous(analysis):
        axis += f", per unit of {treatment}"
    return comparison(
        [row(e) for e in estimates], axis, break_even and scale.value(break_even), null=target.null
    )


def _break_even(analysis: Analysis) -> float | None:
    """It is that of the whole programme, and so of no one contrast among several."""
    contrasts = {estimate.contrast for estimate in analysis}
    return analysis.decision.break_even if analysis.decision and len(contrasts) == 1 else None


def estimates_chart(analysis: Analysis) -> Chart:
    caption = f"Each mark is an estimate, and each line its {interval_name(analysis.headline.level)}."
    if any(e.assumes for e in analysis):
        caption += " A hollow mark needs a further assumption."
    if any(float("inf") in (-e.low, e.high) for e in analysis):
        caption += " An arrow means no bound."
    return Chart("estimates", partial(_compare, analysis, analysis.estimates, _break_even(analysis)), caption)


def _segments(analysis: Analysis) -> Iterator[Chart]:
    if shown := analysis.segments[:_MOST_SEGMENTS]:
        caption = f"The effect within each value of `{analysis.get(Segmentation).by}`, with its likely range."
        if len(shown) < len(analysis.segments):
            caption += f" These are the first {len(shown)} of {len(analysis.segments):,}."
        yield Chart("segments", partial(_compare, analysis, shown, _break_even(analysis)), caption)


def _diagnostics(analysis: Analysis) -> Iterator[Chart]:
    (treatment,), (outcome,) = analysis.model.treatments, analysis.model.outcomes
    peers = _peers(analysis)
    scale = Scale.of(analysis).factor
    if curved := next((e for e in peers if "dose_response" in e.tables), None):
        bend = curved.find(Bend)
        chance = "more than" if bend and bend.curved else "no more than"
        caption = f"The curve holds the controls fixed. It bends {chance} chance could explain."
        x, y = ("log " * analysis.codings[node].log + node for node in (treatment, outcome))
        table = partial(curved.table, "dose_response")
        yield Chart(
            "dose_response",
            partial(dose_response, table, bend.slope if bend else curved.effect, x, y, curved.level),
            caption,
        )
    # In the order of the estimates, so that a default run shows the balance of its matching.
    compared = (e for e in analysis if e in peers and (found := e.find(Comparability)) and found.balance)
    if adjusting := next(compared, None):
        arms, name = adjusting.get(Comparability), method_name(adjusting)
        caption = f"{name}: the groups are comparable in a control once its solid mark lies in the band."
        yield Chart("balance", partial(balance, arms.balance), caption)
        caption = f"{name}: rows on one side of the line need rows across from them to be compared with."
        yield Chart("overlap", partial(overlap, arms.overlap, treatment), caption)
    if stage := next(filter(None, (e.find(FirstStage) for e in peers)), None):
        caption = (
            "An instrument's effect on the outcome, divided by its effect on the treatment, is the estimate."
        )
        caption += " It speaks for the compliers." if stage.shares else ""
        caption += " This first stage is weak, so go by the interval." if stage.weak else ""
        yield Chart(
            "first_stage",
            partial(first_stage, stage, treatment, outcome, scale, analysis.headline.level),
            caption,
        )
    if (hidden := analysis.find(Sensitivity)) and hidden.scale:
        caption = (
            f"Each line gives the `{hidden.method}` estimate had a hidden cause of that strength worked "
        )
        caption += "against it. The further the shaded area is from the corner, the safer the estimate."
        if analysis.headline.target.measure != "difference" or analysis.headline.target.log_outcome:
            caption += " Its figures are differences, and so not on the scale of the other charts."
        yield Chart("sensitivity", partial(contours, hidden, treatment, outcome, scale), caption)
    tests = [*analysis.get(CrossChecks).placebos, *(stage.instrument_balance if stage else ())]
    if any(test.size is not None for test in tests):
        caption = "Pairs that the graph says are unrelated, among those that the methods rely on. A pair is "
        caption += (
            "contradicted when it is beyond both the band and chance. `dagkit check --data` tests the rest."
        )
        yield Chart("tests", partial(claims, [test.to_dict() for test in tests]), caption)


def _controls(analysis: Analysis) -> Iterator[Part]:
    """Every variable, with what was done about it and why."""
    plan = analysis.plan
    assert isinstance(plan, Plan)
    methods: dict[str, dict[str, None]] = {}
    for estimate in analysis:
        for node in estimate.adjusted:
            methods.setdefault(node, {})[estimate.method] = None
    rows = []
    for node, users in methods.items():
        role = plan.roles[node][0]
        why = f"{role.name}: {role.path}" if role.path else role.name
        rows.append((f"`{node}`", f"adjusted for ({', '.join(users)})", why))
    rows += [(f"`{node}`", "left out", why) for node, why in analysis.left_out.items() if node not in methods]
    if not methods:
        yield Text("Nothing was adjusted for.")
    yield Table(("Variable", "Use", "Why"), tuple(rows))
    if terms := shapes(analysis):
        yield Text(f"Beyond straight lines, the models found {terms}.")


def _assumptions(analysis: Analysis) -> Iterator[str]:
    model, used = analysis.model, {e.method: e for e in _peers(analysis) if e.target.causal}
    x = f"`{model.treatments[0]}`"
    yield "The graph is right: where it has no arrow and no hidden common cause, there is none."
    premises: dict[tuple[str, str], list[str]] = {}
    for estimate in used.values():
        if estimate.procedure:
            premises.setdefault((estimate.procedure.premise, assumptions(estimate)), []).append(
                estimate.method
            )
    for (premise, assumed), methods in premises.items():
        further = f" The graph has a further link, so this means assuming {assumed}." * bool(assumed)
        yield f"For {ticked(methods)}: {premise}.{further}"
    if continuous(analysis) and used and analysis.headline.target.population != "treated":
        yield f"The effect is an average slope over the doses of {x} seen, and may not hold beyond them."
    yield from assumed_of_rows(analysis)
