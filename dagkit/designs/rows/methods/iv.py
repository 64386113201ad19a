"""Instrumental variables: the effect on those whom the instruments move."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.designs.rows.comparison import WORKED_EXAMPLE
from dagkit.designs.rows.diagnostics import few_clusters
from dagkit.designs.rows.independence import TRIVIAL, Tested, examine_all
from dagkit.designs.rows.methods.other_options import InstrumentOptions
from dagkit.designs.rows.study import Study
from dagkit.errors import Refusal
from dagkit.findings import Finding, Severity, ticked
from dagkit.graph.names import spell
from dagkit.identify.strategies import Instruments
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.features import indicators, keyed, with_terms
from dagkit_estimators.core.glm import Response
from dagkit_estimators.core.terms import Term
from dagkit_estimators.core.variance import interval
from dagkit_estimators.effects.anderson_rubin import Intervals
from dagkit_estimators.effects.instrumental import Idle, Instrumented, instrumented

# From this F up, one instrument's usual interval covers 95% (Lee, McCrary, Moreira and Porter 2022).
STRONG = 104.7
MOST_INSTRUMENTS = 100  # columns, counting each level of a category
_FEWEST_ROWS = 10  # a rarer level's robust variance is mostly noise, so such levels are pooled
_SHAPED = 8  # instruments for which the controls' terms are selected
_DISAGREE = 0.01
_IRRECONCILABLE = 0.001


@refusing()
def run(study: Study) -> Estimate:
    plan, options = study.strategy, study.options[InstrumentOptions]
    assert isinstance(plan, Instruments)
    names = plan.names
    columns = _columns(study, names)
    study = replace(study, sample=replace(study.sample, rows=with_terms(study.rows, columns)))
    # Two-stage least squares needs each mean to be linear in the terms, also for a yes/no column.
    responses = [study.outcome, *list(columns)[:_SHAPED], study.treatment]
    design = study.design_for(plan.given, [Response(name) for name in responses])
    try:
        fit = instrumented(
            study.rows,
            design,
            list(columns),
            study.treatment,
            study.outcome,
            study.cluster,
            options.liml,
            study.textbook,
        )
    except Idle as idle:
        held = f" once {ticked(plan.given)} {'is' if len(plan.given) == 1 else 'are'} held fixed"
        message = f"{_subject(names)} {idle.reason}{held if plan.given else ''}"
        raise Refusal.of(idle.code, message, idle.advice, nodes=names) from None

    _require_spread(study, names, fit.dof)
    weak = fit.first_stage_f < STRONG
    robust_set = fit.anderson_rubin(large_sample=study.textbook and not study.cluster)
    intervals = robust_set if weak else (interval(fit.effect, fit.se, fit.dof),)
    agreement = fit.overidentification()
    # Valid instruments leave the set empty a few times in a hundred. Then judge each effect against the best.
    if not intervals and agreement and agreement["hansen_p"] >= _IRRECONCILABLE:
        intervals = fit.anderson_rubin(allowance=agreement["hansen_j"])
    if not intervals:
        raise Refusal(_disagreement(study, names, "no effect fits them all", "error"))
    loaded = [node for node in plan.balanced if study.sample.variables.get(node)]
    claims = [(name, node, plan.given) for name in names for node in loaded]
    # The bias from an imbalance is divided by the first stage, so a weaker instrument is allowed less.
    balance = examine_all(study.sample, claims, TRIVIAL * fit.stages.correlation, design)

    findings = [*_imbalances(names, balance), *few_clusters(study, fit.dof)]
    if weak:
        findings.append(
            _weakness(study, names, fit.first_stage_f, intervals, len(fit.kept) > 2 and not options.liml)
        )
    if agreement and (agreement["hansen_p"] < _DISAGREE or (weak and not robust_set)):
        findings.append(_disagreement(study, names, f"Hansen's J is {agreement['hansen_j']:,.1f}", "warning"))
    details = {
        "instruments": list(names),
        "estimator": "liml" if options.liml else "2sls",
        "first_stage_f": fit.first_stage_f,
        **_stages(fit, columns),
        "shares": _shares(study, names, fit),
        "weak": weak,
        "intervals": [list(ends) for ends in intervals],
        "anderson_rubin": [list(ends) for ends in robust_set],
        "overidentification": agreement,
        "instrument_balance": [test.to_dict() for test in balance],
        "terms": [str(term) for term in design.added],
        "kappa": fit.kappa,
        "classical": None if study.cluster else fit.classical(),
    }
    low, high = intervals[0][0], intervals[-1][1]
    return Estimate(
        "iv",
        Estimand("compliers", scale="slope" if study.graded else "difference"),
        fit.effect,
        fit.se,
        low,
        high,
        plan.given,
        details=details,
        findings=(*findings,),
        pieces=intervals,
    )


def _columns(study: Study, names: Sequence[str]) -> dict[str, Term]:
    fewest = 1 if study.textbook or study.sample.used < 10 * _FEWEST_ROWS else _FEWEST_ROWS
    terms = [
        term
        for variable in study.sample.of(names)
        for term in indicators(study.rows, variable, MOST_INSTRUMENTS + 1, fewest)
    ]
    if len(terms) > MOST_INSTRUMENTS:
        message = (
            f"{_subject(names)} needs more than {MOST_INSTRUMENTS} columns, one for each number and level"
        )
        raise Refusal.of(
            "too-large", message, "group the levels, or use fewer instruments", nodes=tuple(names)
        )
    return keyed(terms)


def _require_spread(study: Study, names: tuple[str, ...], dof: float) -> None:
    """A row or cluster that alone has the nudge is fitted exactly, and its noise goes uncounted."""
    if dof < 1.5 if study.cluster else dof < 3 and study.sample.used > WORKED_EXAMPLE:
        units = "clusters" if study.cluster else "rows"
        message = f"nearly all the variation in {_subject(names)} lies in a handful of {units}"
        advice = f"an honest interval needs many {units} on each side of it; check it for a stray value"
        raise Refusal.of(f"few-{units}", message, advice, nodes=names)


def _stages(fit: Instrumented, columns: Mapping[str, Term]) -> dict[str, Any]:
    """Each instrument's pull on the treatment and on the outcome; a lone one's also as plain numbers."""
    reduced, first = fit.stages.reduced.tolist(), fit.stages.first.tolist()
    reduced_se, first_se = np.sqrt(np.diag(fit.covariance).clip(0)).reshape(2, -1).tolist()
    keys = ("instrument", "first_stage", "first_stage_se", "reduced_form", "reduced_form_se")
    labels = [str(columns[key]) for key in fit.kept]
    each = zip(labels, first, first_se, reduced, reduced_se, strict=True)
    return {
        "first_stage": first[0] if len(first) == 1 else None,
        "reduced_form": reduced[0] if len(first) == 1 else None,
        "stages": [dict(zip(keys, values, strict=True)) for values in each],
    }


def _shares(study: Study, names: Sequence[str], fit: Instrumented) -> dict[str, float] | None:
    """Who follows a yes/no instrument, supposing that nobody does the opposite of what it suggests."""
    codings = [study.sample.codings.get(node) for node in (*names, study.treatment)]
    if len(names) > 1 or not all(coding and coding.kind == "binary" for coding in codings):
        return None
    (nudged, _, treated), shift = fit.means.tolist(), float(fit.stages.first[0])
    ends = np.clip([treated - shift * nudged, treated + shift * (1 - nudged)], 0, 1)
    least, most = sorted(ends.tolist())
    return {"compliers": most - least, "always_takers": least, "never_takers": 1 - most}


def _subject(names: Sequence[str]) -> str:
    return f"the instrument {ticked(names)}" if len(names) == 1 else f"the set of instruments {ticked(names)}"


def _weakness(study: Study, names: tuple[str, ...], strength: float, found: Intervals, many: bool) -> Finding:
    message = (
        f"{_subject(names)} moves `{study.treatment}` too little for the usual interval "
        f"(first-stage F {strength:.1f}, below {STRONG:.0f}), so this is the Anderson-Rubin set"
    )
    if math.isinf(found[0][0]) or math.isinf(found[-1][1]):
        message += ", and these rows put no bound on the effect"
    advice = "go by the interval rather than the estimate; more rows or a stronger instrument would narrow it"
    if many:
        advice += "; with many weak instruments, `--liml` is less biased"
    return Finding("weak-instrument", "warning", message, advice, names)


def _disagreement(study: Study, names: tuple[str, ...], evidence: str, severity: Severity) -> Finding:
    several = len(names) > 1
    subject = (
        f"the instruments {ticked(names)}" if several else f"the values of the instrument {ticked(names)}"
    )
    advice = f"one may reach `{study.outcome}` by another path, or they move different people; "
    advice += f"try each alone, as in `--instruments {names[0]}`" if several else "try two values at a time"
    message = f"{subject} point to different effects of `{study.treatment}` ({evidence})"
    return Finding("instruments-disagree", severity, message, advice, names)


def _imbalances(names: Sequence[str], balance: Sequence[Tested]) -> Iterator[Finding]:
    for name in names:
        failed = sorted((t for t in balance if t.failed and t.x == name), key=lambda t: -(t.size or 0))
        if failed:
            others, worst = [test.y for test in failed], failed[0]
            yield Finding(
                "instrument-imbalance",
                "warning",
                f"the graph says that the instrument `{name}` is unrelated to {ticked(others)}"
                f"{worst.condition}, but the data disagree (`{worst.y}`: {worst.evidence})",
                f"if `{name}` was assigned by `{worst.y}`, add `{spell(worst.y)} -> {spell(name)}` "
                "to control for it; if you cannot say why they are related, do not rely on this estimate",
                (name, *others),
            )
