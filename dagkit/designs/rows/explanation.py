"""Why an analysis of rows came out as it did: its headline, its controls and what the plain gap hid."""

from collections.abc import Iterator, Sequence
from typing import Any

from dagkit.data.sample import Sample
from dagkit.designs.registry import METHODS
from dagkit.designs.rows.jobs import Job
from dagkit.findings import Finding
from dagkit.identify.plan import Plan
from dagkit.identify.strategies import Adjustment
from dagkit.results.estimate import Estimate


def rank(estimate: Estimate) -> tuple[bool, ...]:
    """The headline has the lowest rank; among equals, it is the first."""
    return (
        estimate.method == "naive",
        not estimate.identified,
        estimate.method == "direct",
        estimate.method == "iv",
    )


def reason(plan: Plan, headline: Estimate, peers: Sequence[Estimate]) -> str:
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


def other_estimand(asked: str | None, headline: Estimate) -> Iterator[Finding]:
    if asked and headline.estimand == "LATE":
        group = "everyone" if asked == "ate" else "everyone treated"
        yield Finding(
            "other-estimand",
            "warning",
            f"`iv` gives the effect on those whom the instrument moves, not the {asked.upper()} asked for",
            f"it holds for {group} only if the others respond as they do, which the data cannot show",
        )


def left_out(
    plan: Plan, jobs: Sequence[Job], estimates: Sequence[Estimate], sample: Sample
) -> Iterator[tuple[str, str]]:
    """Why each node that no method adjusted for was left out."""
    adjusting = next((job for job in jobs if isinstance(job.strategy, Adjustment)), None)
    judge = plan.assumed if adjusting and adjusting.assumes and plan.assumed else plan
    used = {node for estimate in estimates for node in estimate.adjusted}
    instruments = {node for estimate in estimates for node in estimate.details.get("instruments", ())}
    mediators = {node for estimate in estimates for node in estimate.details.get("mediators", ())}
    for node in plan.model.graph.nodes:
        if node in used:
            continue
        if node in instruments and not adjusting:
            yield node, "used as the instrument"
        elif node in mediators and not adjusting:
            yield node, "used as the mediator"
        elif judge.adjustment and node in judge.adjustment.nodes:
            if adjusting and node in sample.left_out:
                yield node, "has gaps, and would only add precision"
        elif node in judge.left_out:
            yield node, judge.left_out[node]
        elif node in plan.left_out:
            yield node, plan.left_out[node]


def selection(peers: Sequence[Estimate]) -> Iterator[dict[str, Any]]:
    """What is left of the plain gap when each method's effect is taken out of it."""
    naive, *causal = peers
    for estimate in causal:
        # Where the slope bends, the plain slope is off for that reason too.
        if estimate.method != "direct" and "slope" not in estimate.details:
            bias = naive.effect - estimate.effect
            yield {
                "method": estimate.method,
                "bias": bias,
                "share": bias / naive.effect if naive.effect else None,
            }
