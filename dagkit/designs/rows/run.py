"""The four steps for a table with a row for each customer, patient or other unit."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from dagkit.data.sample import Sample
from dagkit.designs.protocol import Request
from dagkit.designs.registry import reject_idle
from dagkit.designs.rows import cross_checks, explanation, money
from dagkit.designs.rows.binding import bind
from dagkit.designs.rows.jobs import Job, defaults_for
from dagkit.designs.rows.planning import RowsPlan, plan
from dagkit.designs.rows.runner import Runner
from dagkit.designs.rows.sensitivity import assess
from dagkit.designs.rows.study import Amounts
from dagkit.designs.rows.subsets import contrasts
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.identify.strategies import Adjustment
from dagkit.progress import working
from dagkit.results.analysis import Analysis
from dagkit.results.decision import DecisionOptions
from dagkit.results.estimate import Estimate
from dagkit.tables.labels import untreated
from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import BLOCK_ROWS, stack
from dagkit_estimators.core.threads import taking_over

__all__ = ["bind", "diagnose", "estimate", "plan"]


@dataclass(frozen=True)
class Estimated:
    jobs: Sequence[Job]  # those that the table allowed
    runners: Sequence[Runner]  # one for each contrast
    estimates: Sequence[Estimate]
    failures: Sequence[Finding]


def estimate(plan: RowsPlan, sample: Sample, request: Request) -> Estimated:
    jobs = [
        job.without(sample.left_out) for job in plan.jobs if set(plan.needs(job)).isdisjoint(sample.left_out)
    ]
    if not request.methods:
        jobs = defaults_for(jobs, graded=sample.codings[plan.treatment].kind in ("count", "number"))
        reject_idle(request.options.given, [job.method for job in jobs])
    runners = [
        Runner(part, plan.treatment, plan.outcome, request.estimand, request.options, name)
        for name, part in contrasts(sample, plan.treatment)
    ]
    with nullcontext() if _suits_blas(sample, jobs) else taking_over():
        return Estimated(jobs, runners, *_estimate(runners, jobs, strict=bool(request.methods)))


def diagnose(plan: RowsPlan, sample: Sample, estimated: Estimated, request: Request) -> Analysis:
    jobs, runners, estimates, failures = (
        estimated.jobs,
        estimated.runners,
        estimated.estimates,
        estimated.failures,
    )
    headline = min(estimates, key=explanation.rank)
    lead = next(job for job in jobs if job.method.name == headline.method)
    runner = next(runner for runner in runners if runner.contrast == headline.contrast)
    peers = [estimate for estimate in estimates if estimate.contrast == headline.contrast]
    with working("Checking the result"):
        checked = plan.checks.run(sample, runner, peers)
        cross_checks.refuse_copy(runner, headline)
    parts = plan.segments.run(runners, lead, headline) if plan.segments else None

    findings = [
        *plan.graph.findings,
        *sample.findings,
        *failures,
        *explanation.other_estimand(request.estimand, headline),
        *(finding for estimate in estimates for finding in estimate.findings),
        *cross_checks.disagreements(estimates),
        *checked.findings,
        *(parts.findings if parts else ()),
    ]
    analysis = Analysis(
        plan.graph.model,
        plan.graph,
        "rows",
        tuple(estimates),
        headline,
        explanation.reason(plan.graph, headline, peers),
        sample.read,
        sample.used,
        findings=tuple(dict.fromkeys(_as_warning(finding) for finding in findings)),
        segments=parts.estimates if parts else (),
        codings=sample.codings,
        left_out=dict(explanation.left_out(plan.graph, jobs, estimates, sample)),
        details={
            **_totals(runner),
            **checked.details,
            **(parts.details if parts else {}),
            "treatment_levels": sample.codings[plan.treatment].levels,
            "gaps": sample.gaps,
            "clusters": sample.clusters,
            "selection": list(explanation.selection(peers)),
            **_sensitivity(runner, jobs, peers),
        },
    )
    if not (asked := request.options[DecisionOptions]).asked:
        return analysis
    return replace(analysis, decision=money.decision(_priced(analysis, runners, jobs), asked))


def _priced(analysis: Analysis, runners: Sequence[Runner], jobs: Sequence[Job]) -> Analysis:
    """The analysis that says what the programme earned: against no treatment, and among those who got it."""
    study = runners[0].study(None)
    treatment, coding = study.treatment, analysis.codings[study.treatment]
    if coding.kind == "category" and "reference" not in study.options.given and not untreated(coding.levels):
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
