"""The effect within each value of one variable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dagkit.designs.rows.diagnostics import Segmentation, SegmentSize, weak
from dagkit.designs.rows.jobs import Job, plan_jobs
from dagkit.designs.rows.runner import Runner
from dagkit.designs.rows.subsets import segments
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, did_you_mean, ticked
from dagkit.graph.names import plain, spell
from dagkit.identify.plan import Plan, make_plan
from dagkit.identify.strategies import Instruments
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.distributions import chi_squared_p


@dataclass(frozen=True)
class Segmented:
    estimates: tuple[Estimate, ...]
    findings: tuple[Finding, ...]
    diagnostic: Segmentation


@dataclass(frozen=True)
class Segments:
    node: str
    plan: Plan  # a segment is a filter on the node, which can open paths that other controls must close
    instruments: tuple[str, ...]  # the user's own choice

    @classmethod
    def of(cls, plan: Plan, by: str, assume_no: Sequence[str], instruments: tuple[str, ...]) -> Self:
        model, (treatment,), (outcome,) = plan.model, plan.model.treatments, plan.model.outcomes
        by = plain(by)
        owners = [node for node in model.graph.nodes if by == node or by in model.about(node).columns]
        if not owners:
            raise InputError.of(
                "bad-segment",
                f"`{by}` is not in the graph, so dagkit cannot tell whether `{treatment}` causes it",
                did_you_mean(by, model.graph.nodes)
                or f"add it with its arrows, such as `{spell(by)} -> {spell(outcome)}`",
            )
        node = by if by in owners else owners[0]
        if node in model.unobserved:
            raise Refusal.of("bad-segment", f"`{node}` is unobserved, so no row's segment is known")
        if node in plan.question.from_treatment:
            fault = "is the treatment" if node == treatment else f"is caused by `{treatment}`"
            raise Refusal.of(
                "bad-segment",
                f"`{node}` {fault}, so its segments would not compare like with like",
                f"segment on something that was settled before `{treatment}`",
                nodes=(node,),
                path=str(plan.question.from_treatment.downward(node)) if node != treatment else None,
            )
        if len(columns := model.about(node).columns) > 1:
            raise Refusal.of(
                "bad-segment",
                f"`{node}` stands for the columns {ticked(columns)}, and segments are of one column",
                f"give `{by if by in columns else columns[0]}` a node of its own, with the same arrows",
                nodes=(node,),
            )
        return cls(node, make_plan(model.asking(selected=(*model.selected, node)), assume_no), instruments)

    def nodes(self, job: Job) -> tuple[str, ...]:
        """The further columns that the job would need within a segment."""
        try:
            return (self.node, *self._job(job).nodes)
        except Refusal:
            return (self.node,)  # it matters only if this job gives the headline

    def run(self, runners: Sequence[Runner], lead: Job) -> Segmented:
        """The headline's method in every segment."""
        loaded = runners[0].sample.variables
        job = self._job(lead)
        job = job.without([node for node in job.optional if node not in loaded])
        estimates: list[Estimate] = []
        findings: list[Finding] = []
        for runner in runners:
            for name, part in segments(runner.sample, self.node):
                try:
                    estimate = replace(replace(runner, sample=part).estimate(job), segment=name)
                except Refusal as refusal:
                    findings += _within(f"no estimate where {name}:", refusal.findings)
                else:
                    estimates.append(estimate.having(SegmentSize(part.used)))
                    findings += _within(f"where {name},", estimate.findings)
        if not estimates:
            raise Refusal(*findings[:3])
        # Segments share no rows, but they can share clusters, and the test takes them to be independent.
        testable = len(runners) == 1 and not runners[0].sample.clusters
        found = Segmentation(self.node, _differ(estimates) if testable else None)
        return Segmented(tuple(estimates), tuple(findings), found)

    def _job(self, job: Job) -> Job:
        try:
            return plan_jobs(self.plan, [job.method], self.instruments)[-1]
        except Refusal as refusal:
            if isinstance(job.strategy, Instruments) and self.node in job.strategy.names:
                message = f"`{self.node}` is the instrument, so within one of its values it moves nobody"
                advice = "segment on another variable"
                raise Refusal.of("bad-segment", message, advice, nodes=(self.node,)) from None
            raise Refusal(*_within(f"within a segment of `{self.node}`,", refusal.findings)) from None


def _within(where: str, findings: Sequence[Finding]) -> Iterator[Finding]:
    return (replace(finding, message=f"{where} {finding.message}") for finding in findings)


def _differ(estimates: Sequence[Estimate]) -> float | None:
    """The p-value of Cochran's Q, for one effect in all segments."""
    if len(estimates) < 2 or not all(e.se and not weak(e) for e in estimates):
        return None
    effects, weights = np.array([(e.effect, (e.se or 1) ** -2) for e in estimates]).T
    return chi_squared_p(weights @ (effects - np.average(effects, weights=weights)) ** 2, len(effects) - 1)
