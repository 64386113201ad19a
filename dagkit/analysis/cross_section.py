"""The analysis of a table with a row for each customer, patient or other unit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dagkit.analysis import cross_checks
from dagkit.analysis.decision import DecisionOptions, decide
from dagkit.analysis.jobs import Job, defaults_for, plan_jobs
from dagkit.analysis.results import Analysis, Estimate
from dagkit.analysis.runner import Runner
from dagkit.analysis.segments import Segments
from dagkit.analysis.sensitivity import assess
from dagkit.analysis.subsets import contrasts
from dagkit.analysis.table import METHODS, Method, SegmentOptions, reject_idle
from dagkit.data.binding import bind
from dagkit.data.options import ReadOptions
from dagkit.data.sample import Sample
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.identify.plan import Plan, make_plan
from dagkit.identify.strategies import Adjustment
from dagkit.options import choose
from dagkit.progress import working
from dagkit_estimators.moments import Moments
from dagkit_estimators.rows import stack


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
    jobs = plan_jobs(plan, asked)
    by = choose(SegmentOptions, given).by
    segments = None if by is None else Segments.of(plan, by, assume_no)
    checks = cross_checks.Checks.of(plan, jobs)

    needed = [treatment, outcome, *(node for job in jobs for node in job.nodes)]
    needed += segments.nodes(jobs) if segments else ()
    optional = [node for job in jobs for node in job.optional] + checks.nodes
    with working("Reading the table"):
        # The rows of one unit are never independent of each other.
        sample = bind(
            replace(model, cluster=model.cluster or model.unit),
            data,
            needed,
            optional=[node for node in optional if node not in needed],
            options=choose(ReadOptions, given),
        )
    jobs = [job.without(sample.left_out) for job in jobs]
    if not asked:
        jobs = defaults_for(jobs, graded=sample.codings[treatment].kind in ("count", "number"))
        reject_idle(given, [job.method for job in jobs])

    runners = [
        Runner(part, treatment, outcome, estimand, given, name) for name, part in contrasts(sample, treatment)
    ]
    estimates, failures = _estimate(runners, jobs, strict=bool(asked))
    headline = min(estimates, key=_rank)
    lead = next(job for job in jobs if job.method.name == headline.method)
    runner = next(runner for runner in runners if runner.contrast == headline.contrast)
    peers = [estimate for estimate in estimates if estimate.contrast == headline.contrast]
    with working("Checking the result"):
        checked = checks.run(runner, peers)
    parts = segments.run(runners, lead) if segments else None

    findings = [
        *plan.findings,
        *sample.findings,
        *failures,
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
        _reason(plan, headline, peers),
        sample.read,
        sample.used,
        findings=tuple(dict.fromkeys(_as_warning(finding) for finding in findings)),
        segments=parts.estimates if parts else (),
        codings=sample.codings,
        left_out=dict(_left_out(plan, jobs, sample)),
        details={
            **_totals(runner),
            **checked.details,
            **(parts.details if parts else {}),
            "treatment_levels": sample.codings[treatment].levels,
            "gaps": sample.gaps,
            "clusters": sample.clusters,
            "selection": list(_selection(peers)),
            **_sensitivity(runner, jobs, peers),
        },
    )
    return replace(analysis, decision=decide(analysis, choose(DecisionOptions, given)))


def _one_question(model: Model) -> tuple[str, str]:
    for role, nodes in (("treatment", model.treatments), ("outcome", model.outcomes)):
        if len(nodes) > 1:
            message = f"an estimate is for one {role}, and the graph names {ticked(nodes)}"
            raise Refusal.of("no-estimator", message, f"choose one with `--{role}`", nodes=nodes)
    return model.treatments[0], model.outcomes[0]


def _estimate(
    runners: Sequence[Runner], jobs: Sequence[Job], strict: bool
) -> tuple[list[Estimate], list[Finding]]:
    """A method that was asked for must answer. A default one may fail, while another stands in for it."""
    estimates: list[Estimate] = []
    failures: list[Finding] = []
    for runner in runners:
        found, refusals = [], {}
        for job in jobs:
            try:
                found.append(runner.estimate(job))
            except Refusal as refusal:
                if strict or job.strategy is None:
                    raise
                refusals[job] = refusal
        if refusals and len(found) == 1:
            raise next(iter(refusals.values()))
        estimates += found
        failures += [
            replace(finding, message=f"`{job.method.name}` gave no estimate: {finding.message}")
            for job, refusal in refusals.items()
            for finding in refusal.findings
        ]
    return estimates, failures


def _rank(estimate: Estimate) -> tuple[bool, ...]:
    """The headline has the lowest rank; among equals, it is the first."""
    return (
        estimate.method == "naive",
        not estimate.identified,
        estimate.method == "direct",
        estimate.method == "iv",
    )


def _reason(plan: Plan, headline: Estimate, peers: Sequence[Estimate]) -> str:
    others = [peer for peer in peers if peer is not headline and peer.method != "naive"]
    if headline.method == "naive":
        return "it is the only method asked for"
    if not headline.identified:
        return "nothing here holds without an assumption"
    if METHODS[headline.method].strategy is Adjustment:
        if any(peer.method == "iv" for peer in others):
            return "controls identify the effect, and the instrument speaks only for those it moves"
        return (
            "the graph says that these controls suffice"
            if headline.adjusted
            else "the graph needs no controls"
        )
    if plan.adjustment is None and headline.method != "direct":
        return "no set of controls removes the hidden confounding"
    return "it is the first of those that gave an answer" if others else "it is the only causal estimate here"


def _as_warning(finding: Finding) -> Finding:
    """An error that did not stop the analysis is about a part of it only."""
    return replace(finding, severity="warning") if finding.severity == "error" else finding


def _left_out(plan: Plan, jobs: Sequence[Job], sample: Sample) -> Iterator[tuple[str, str]]:
    adjusting = plan.assumed if plan.assumed and plan.adjustment is None else plan
    used = {node for job in jobs if isinstance(job.strategy, Adjustment) for node in job.strategy.nodes}
    for node in plan.model.graph.nodes:
        if node in used:
            continue
        if adjusting.adjustment and node in adjusting.adjustment.nodes:
            if node in sample.left_out:
                yield node, "has gaps, and would only add precision"
        elif node in adjusting.left_out:
            yield node, adjusting.left_out[node]
        elif node in plan.left_out:
            yield node, plan.left_out[node]


def _totals(runner: Runner) -> dict[str, float]:
    names = (runner.treatment, runner.outcome)
    moments = runner.sample.rows.fold(lambda block: Moments.of(stack(block, names)))
    spreads = dict(zip(("treatment_sd", "outcome_sd"), moments.sd.tolist(), strict=True))
    return {"treatment_total": float(moments.mean[0] * moments.weight), **spreads}


def _selection(peers: Sequence[Estimate]) -> Iterator[dict[str, Any]]:
    """What is left of the plain gap when each method's effect is taken out of it."""
    naive, *causal = peers
    for estimate in causal:
        if estimate.method != "direct":
            bias = naive.effect - estimate.effect
            yield {
                "method": estimate.method,
                "bias": bias,
                "share": bias / naive.effect if naive.effect else None,
            }


def _sensitivity(runner: Runner, jobs: Sequence[Job], peers: Sequence[Estimate]) -> dict[str, Any]:
    for job in jobs:
        for estimate in peers:
            if isinstance(job.strategy, Adjustment) and estimate.method == job.method.name:
                hidden = tuple(assumption.removeprefix("no ") for assumption in job.assumes)
                with working("Weighing hidden causes"):
                    found = assess(runner.study(job.strategy), estimate, hidden=hidden)
                return {"sensitivity": found} if found else {}
    return {}
