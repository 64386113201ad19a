"""The analysis of a table with a row for each customer, patient or other unit."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from dagkit.analysis import cross_checks
from dagkit.analysis.decision import DecisionOptions, decide
from dagkit.analysis.jobs import Job, defaults_for, plan_jobs, second_opinions
from dagkit.analysis.methods.other_options import InstrumentOptions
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
    with working("Reading the table"):
        # The rows of one unit are never independent of each other.
        sample = bind(
            replace(model, cluster=model.cluster or model.unit),
            data,
            needed,
            optional=[node for node in optional if node not in needed],
            options=choose(ReadOptions, given),
        )
    notes = [_gap_note(finding, jobs, sample) for finding in sample.findings]
    jobs = [job.without(sample.left_out) for job in jobs if set(needs[job]).isdisjoint(sample.left_out)]
    if not asked:
        jobs = defaults_for(jobs, graded=sample.codings[treatment].kind in ("count", "number"))
        reject_idle(given, [job.method for job in jobs])

    runners = [
        Runner(part, treatment, outcome, estimand, given, name) for name, part in contrasts(sample, treatment)
    ]
    with nullcontext() if _suits_blas(sample, jobs) else taking_over():
        estimates, failures = _estimate(runners, jobs, strict=bool(asked))
    headline = min(estimates, key=_rank)
    lead = next(job for job in jobs if job.method.name == headline.method)
    runner = next(runner for runner in runners if runner.contrast == headline.contrast)
    peers = [estimate for estimate in estimates if estimate.contrast == headline.contrast]
    with working("Checking the result"):
        checked = checks.run(sample, runner, peers)
    parts = segments.run(runners, lead) if segments else None

    findings = [
        *plan.findings,
        *notes,
        *failures,
        *_other_estimand(estimand, headline),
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
        left_out=dict(_left_out(plan, jobs, estimates, sample)),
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


def _suits_blas(sample: Sample, jobs: Sequence[Job]) -> bool:
    """Whether the algebra is large enough to gain from BLAS's own threads: in a wide design, or a learner."""
    width = sum(len(variable.levels or ".") for variable in sample.of(sample.variables))
    return width > (500 if sample.used > BLOCK_ROWS else 50) or any(job.method.name == "dml" for job in jobs)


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
        if any(peer.method == "iv" and peer.identified for peer in others):
            return "controls identify the effect, and the instrument speaks only for those it moves"
        return (
            "the graph says that these controls suffice"
            if headline.adjusted
            else "the graph needs no controls"
        )
    if plan.adjustment is None and headline.method != "direct":
        return "no set of controls removes the hidden confounding"
    return "it ranks first among these methods" if others else "it is the only causal estimate here"


def _as_warning(finding: Finding) -> Finding:
    """An error that did not stop the analysis is about a part of it only."""
    return replace(finding, severity="warning") if finding.severity == "error" else finding


def _gap_note(finding: Finding, jobs: Sequence[Job], sample: Sample) -> Finding:
    """What the gaps in an optional column cost, where that is more than precision."""
    node = finding.nodes[0] if finding.code == "gaps" and finding.nodes else None
    if node not in sample.left_out:
        return finding
    if lost := [job.method.name for job in jobs if node in job.nodes]:
        message = f"`{node}` has gaps, so the cross-check by {ticked(lost)} was not run"
        return replace(finding, message=message, help=f"`--method {lost[0]}` runs it on the complete rows")
    if any(isinstance(job.strategy, Adjustment) and node in job.optional for job in jobs):
        return finding
    return replace(finding, message=f"`{node}` has gaps, so the checks that need it were not run")


def _other_estimand(asked: str | None, headline: Estimate) -> Iterator[Finding]:
    if asked and headline.estimand == "LATE":
        group = "everyone" if asked == "ate" else "everyone treated"
        yield Finding(
            "other-estimand",
            "warning",
            f"`iv` gives the effect on those whom the instrument moves, not the {asked.upper()} asked for",
            f"it holds for {group} only if the others respond as they do, which the data cannot show",
        )


def _left_out(
    plan: Plan, jobs: Sequence[Job], estimates: Sequence[Estimate], sample: Sample
) -> Iterator[tuple[str, str]]:
    """Why each node that no method adjusted for was left out."""
    adjusting = next((job for job in jobs if isinstance(job.strategy, Adjustment)), None)
    judge = plan.assumed if adjusting and adjusting.assumes and plan.assumed else plan
    used = {node for estimate in estimates for node in estimate.adjusted}
    instruments = {node for estimate in estimates for node in estimate.details.get("instruments", ())}
    for node in plan.model.graph.nodes:
        if node in used:
            continue
        if node in instruments and not adjusting:
            yield node, "used as the instrument"
        elif judge.adjustment and node in judge.adjustment.nodes:
            if adjusting and node in sample.left_out:
                yield node, "has gaps, and would only add precision"
        elif node in judge.left_out:
            yield node, judge.left_out[node]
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
