"""The analysis of a table with a row for each customer, patient or other unit."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from dagkit.analysis import cross_checks, explanation
from dagkit.analysis.decision import DecisionOptions, decide
from dagkit.analysis.disguises import unmasked, with_key
from dagkit.analysis.jobs import Job, defaults_for, plan_jobs, second_opinions
from dagkit.analysis.methods.adjustment_options import TermOptions
from dagkit.analysis.methods.other_options import InstrumentOptions
from dagkit.analysis.results import Analysis, Estimate
from dagkit.analysis.runner import Runner
from dagkit.analysis.segments import Segments
from dagkit.analysis.sensitivity import assess
from dagkit.analysis.study import Amounts
from dagkit.analysis.subsets import contrasts
from dagkit.analysis.table import Method, SegmentOptions, reject_idle
from dagkit.data.binding import bind, table_for
from dagkit.data.gaps import Purpose
from dagkit.data.labels import untreated
from dagkit.data.options import ReadOptions
from dagkit.data.sample import Sample
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.identify.plan import make_plan
from dagkit.identify.strategies import Adjustment, Instruments
from dagkit.options import choose
from dagkit.progress import working
from dagkit_estimators.moments import Moments
from dagkit_estimators.rows import BLOCK_ROWS, stack
from dagkit_estimators.threads import taking_over


def run(
    model: Model,
    data: Any,
    asked: Sequence[Method],
    estimand: str | None,
    assume_no: Sequence[str],
    given: Mapping[str, Any],
) -> Analysis:
    plan = make_plan(model, assume_no)
    treatment, outcome = _one_question(model)
    instruments = choose(InstrumentOptions, given).instruments
    jobs = plan_jobs(plan, asked, instruments)
    by = choose(SegmentOptions, given).by
    segments = None if by is None else Segments.of(plan, by, assume_no, instruments)
    checks = cross_checks.Checks.of(plan, jobs)

    needs = {job: (*job.nodes, *(segments.nodes(job) if segments else ())) for job in jobs}
    spare = [] if asked or instruments else second_opinions(jobs)
    needed = [treatment, outcome, *(node for job in jobs if job not in spare for node in needs[job])]
    optional = [node for job in jobs for node in (*needs[job], *job.optional)] + checks.nodes
    learning = choose(TermOptions, given).terms == "auto"
    # The rows of one unit are never independent of each other.
    grouped = replace(model, cluster=model.cluster or model.unit)
    with working("Reading the table"):
        table = table_for(grouped, data, needed, choose(ReadOptions, given))
        purposes = {node: _purpose(node, jobs) for node in optional}
        load = partial(
            bind, grouped, table, needed, optional=[n for n in optional if n not in needed], purposes=purposes
        )
        sample = load()
        if learning:
            moving = [n for job in jobs if isinstance(job.strategy, Instruments) for n in job.strategy.names]
            sample = with_key(model, table, sample, [treatment, *moving], lambda key: load(clusters=key))
    jobs = [job.without(sample.left_out) for job in jobs if set(needs[job]).isdisjoint(sample.left_out)]
    if not asked:
        jobs = defaults_for(jobs, graded=sample.codings[treatment].kind in ("count", "number"))
        reject_idle(given, [job.method for job in jobs])

    if learning:
        controls = [node for job in jobs for node in job.controls if node in sample.variables]
        sample = unmasked(model, sample, treatment, outcome, list(dict.fromkeys(controls)))

    runners = [
        Runner(part, treatment, outcome, estimand, given, name) for name, part in contrasts(sample, treatment)
    ]
    with nullcontext() if _suits_blas(sample, jobs) else taking_over():
        estimates, failures = _estimate(runners, jobs, strict=bool(asked))
    headline = min(estimates, key=explanation.rank)
    lead = next(job for job in jobs if job.method.name == headline.method)
    runner = next(runner for runner in runners if runner.contrast == headline.contrast)
    peers = [estimate for estimate in estimates if estimate.contrast == headline.contrast]
    with working("Checking the result"):
        checked = checks.run(sample, runner, peers)
        cross_checks.refuse_copy(runner, headline)
    parts = segments.run(runners, lead, headline) if segments else None

    findings = [
        *plan.findings,
        *sample.findings,
        *failures,
        *explanation.other_estimand(estimand, headline),
        *(finding for estimate in estimates for finding in estimate.findings),
        *cross_checks.disagreements(estimates),
        *checked.findings,
        *(parts.findings if parts else ()),
    ]
    analysis = Analysis(
        model,
        plan,
        "rows",
        tuple(estimates),
        headline,
        explanation.reason(plan, headline, peers),
        sample.read,
        sample.used,
        findings=tuple(dict.fromkeys(_as_warning(finding) for finding in findings)),
        segments=parts.estimates if parts else (),
        codings=sample.codings,
        left_out=dict(explanation.left_out(plan, jobs, estimates, sample)),
        details={
            **_totals(runner),
            **checked.details,
            **(parts.details if parts else {}),
            "treatment_levels": sample.codings[treatment].levels,
            "gaps": sample.gaps,
            "clusters": sample.clusters,
            "selection": list(explanation.selection(peers)),
            **_sensitivity(runner, jobs, peers),
        },
    )
    money = choose(DecisionOptions, given)
    return (
        replace(analysis, decision=decide(_priced(analysis, runners, jobs), money))
        if money.asked
        else analysis
    )


def _priced(analysis: Analysis, runners: Sequence[Runner], jobs: Sequence[Job]) -> Analysis:
    """The analysis that says what the programme earned: against no treatment, and among those who got it."""
    study = runners[0].study(None)
    treatment, coding = study.treatment, analysis.codings[study.treatment]
    if coding.kind == "category" and "reference" not in study.given and not untreated(coding.levels):
        message = (
            f"none of {ticked(coding.levels)} plainly means untreated, so the programme's total is unclear"
        )
        advice = "name the label that stands for doing nothing, with `--reference LABEL`"
        raise Refusal.of("no-decision", message, advice, nodes=(treatment,))
    if study.graded and _too_far_from_nothing(study.amounts, analysis.headline):
        message = f"hardly any row has `{treatment}` at 0, so none shows what 0 would give"
        advice = "subtract from that column the usual amount, which you would otherwise have chosen"
        raise Refusal.of("no-decision", message, advice, nodes=(treatment,))
    if not any(e.estimand.startswith("ATE") for e in analysis) or (study.graded and study.estimand != "ate"):
        return analysis
    again = [replace(runner, estimand=None if study.graded else "att") for runner in runners]
    estimates, _ = _estimate(again, jobs, strict=False)
    return replace(analysis, estimates=tuple(estimates), headline=min(estimates, key=explanation.rank))


def _too_far_from_nothing(amounts: Amounts, headline: Estimate) -> bool:
    """A straight line may be carried down about as far again as the amounts reach, and a curve not at all."""
    return not amounts.from_nothing and ("slope" in headline.details or amounts.mean > 5 * amounts.sd)


def _one_question(model: Model) -> tuple[str, str]:
    for role, nodes in (("treatment", model.treatments), ("outcome", model.outcomes)):
        if len(nodes) > 1:
            message = f"an estimate is for one {role}, and the graph names {ticked(nodes)}"
            raise Refusal.of("no-estimator", message, f"choose one with `--{role}`", nodes=nodes)
    return model.treatments[0], model.outcomes[0]


def _suits_blas(sample: Sample, jobs: Sequence[Job]) -> bool:
    """Whether the algebra is large enough to gain from BLAS's own threads: in a wide design, or a learner."""
    width = sum(len(variable.levels or ".") for variable in sample.of(sample.variables))
    return width > (500 if sample.used > BLOCK_ROWS else 50) or any(job.method.threaded for job in jobs)


def _estimate(
    runners: Sequence[Runner], jobs: Sequence[Job], strict: bool
) -> tuple[list[Estimate], list[Finding]]:
    """A method that was asked for must answer. A default one may fail, while another stands in for it."""
    estimates: list[Estimate] = []
    failures: list[Finding] = []
    for runner in runners:
        found = []
        refused: dict[Finding, list[str]] = {}
        for job in jobs:
            try:
                found.append(runner.estimate(job))
            except Refusal as refusal:
                if strict or job.strategy is None:
                    raise
                for finding in refusal.findings:
                    refused.setdefault(finding, []).append(job.method.name)
        if refused and len(found) == 1:
            raise Refusal(*refused)
        estimates += found
        failures += [
            replace(finding, message=f"{ticked(methods)} gave no estimate: {finding.message}")
            for finding, methods in refused.items()
        ]
    return estimates, failures


def _as_warning(finding: Finding) -> Finding:
    """An error that did not stop the analysis is about a part of it only."""
    return replace(finding, severity="warning") if finding.severity == "error" else finding


def _purpose(node: str, jobs: Sequence[Job]) -> Purpose:
    sharpens = any(isinstance(job.strategy, Adjustment) and node in job.optional for job in jobs)
    return Purpose(tuple(job.method.name for job in jobs if node in job.nodes), precision=sharpens)


def _totals(runner: Runner) -> dict[str, float]:
    names = (runner.treatment, runner.outcome)
    moments = runner.sample.rows.fold(lambda block: Moments.of(stack(block, names)))
    spreads = dict(zip(("treatment_sd", "outcome_sd"), moments.sd.tolist(), strict=True))
    return {"treatment_total": float(moments.mean[0] * moments.weight), **spreads}


def _sensitivity(runner: Runner, jobs: Sequence[Job], peers: Sequence[Estimate]) -> dict[str, Any]:
    for job in jobs:
        for estimate in peers:
            if isinstance(job.strategy, Adjustment) and estimate.method == job.method.name:
                hidden = tuple(assumption.removeprefix("no ") for assumption in job.assumes)
                with working("Weighing hidden causes"):
                    found = assess(runner.study(job.strategy), estimate, hidden=hidden)
                return {"sensitivity": found} if found else {}
    return {}
