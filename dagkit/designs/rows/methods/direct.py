"""The direct effect, which passes through no mediator, and the indirect remainder.

The natural direct effect (NDE) changes the treatment and leaves each mediator where it would be
without treatment. It and the remainder add up to the total effect, whether or not the two interact.
Where the graph or the data do not allow that split, the controlled direct effect (CDE) is given
alone: the effect among rows that are alike in the mediators.
"""

from dataclasses import replace

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.designs.rows.methods.mediated import Mediated, estimate, with_mediators
from dagkit.designs.rows.study import Study
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.identify.strategies import Direct
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.design import Design
from dagkit_estimators.core.distributions import f_p
from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.glm import Response
from dagkit_estimators.core.least_squares import Slopes, least_squares, slopes
from dagkit_estimators.core.matrix import invert
from dagkit_estimators.core.rows import Block, stack
from dagkit_estimators.core.variance import Effect
from dagkit_estimators.effects.mediation import Mean, slope_gap

_INTERACTS = 0.01


@refusing()
def run(study: Study) -> Estimate:
    plan = study.strategy
    assert isinstance(plan, Direct)
    return _natural(study, plan) if plan.splits and not study.graded else _controlled(study, plan)


def _natural(study: Study, plan: Direct) -> Estimate:
    found, among = Mediated.of(study, plan), 1 if study.estimand == "att" else None
    untreated, crossed, treated = Mean(0, 0, among), Mean(1, 0, among), Mean(1, 1, among)
    if gap := found.gap(crossed):
        raise Refusal(gap)
    direct, findings = found.effect({crossed: 1, untreated: -1}), list(found.findings)
    if plan.mediators and not found.gap(other := Mean(0, 1, among)):
        change = found.effect({treated: 1, other: -1, crossed: -1, untreated: 1})
        if _beyond_chance(change):
            message = (
                f"the direct effect of `{study.treatment}` depends on {ticked(plan.mediators)}: it is "
                f"{direct.effect:,.3g} at their untreated values and {direct.effect + change.effect:,.3g} "
                "at their treated ones"
            )
            advice = "the estimate is the first, so what the two do only together counts as indirect"
            findings.append(Finding("effect-not-split", "note", message, advice, plan.mediators))
    return estimate(
        study,
        "direct",
        replace(found.whom, quantity="natural-direct"),
        direct,
        found.fits.outcomes[0].design,
        findings,
        indirect=found.effect({treated: 1, crossed: -1}).to_dict(),
        total=found.effect({treated: 1, untreated: -1}).to_dict(),
    )


def _controlled(study: Study, plan: Direct) -> Estimate:
    treatment, outcome = study.treatment, study.outcome
    if study.graded:
        study.require_slope()
    else:
        study.arms.require_enough()
    responses = [Response(outcome), study.response(treatment)]
    controls = study.design_for(plan.given, responses)
    full = study.extended(study.rows, controls, study.sample.of(plan.mediators), responses)
    direct = slopes(study.rows, full, [treatment], outcome, study.cluster)
    if not plan.splits:
        why = f"the graph does not let one set of controls split the effect of `{treatment}` in two"
        if study.estimand:
            raise Refusal.of(
                "effect-not-split", why, "leave out `--estimand`, for the controlled direct effect"
            )
    elif _curved(study, plan, full):
        why = f"the direct effect of `{treatment}` varies with its own level or with {ticked(plan.mediators)}"
    else:
        total = slopes(study.rows, controls, [treatment], outcome, study.cluster)
        rest = slope_gap(study.rows, total.fit, direct.fit, study.cluster)
        parts = {"indirect": rest.to_dict(), "total": _effect(total).to_dict()}
        return estimate(
            study,
            "direct",
            Estimand("everyone", "natural-direct", "slope"),
            _effect(direct),
            full,
            (),
            **parts,
        )
    advice = f"the estimate is an average over rows that are alike in {ticked(plan.mediators or plan.given)}"
    note = Finding(
        "effect-not-split", "note", f"{why}, so no indirect effect is given", advice, plan.mediators
    )
    return estimate(
        study,
        "direct",
        Estimand("everyone", "controlled-direct", "slope" if study.graded else "difference"),
        _effect(direct),
        full,
        [note],
        indirect=None,
        total=None,
    )


def _curved(study: Study, plan: Direct, full: Design) -> bool:
    """Whether the treatment's slope changes with itself or a mediator. Two slopes then do not subtract."""
    if not plan.mediators:
        return False
    rows, keys = with_mediators(study, study.rows, plan.mediators)
    names = [study.treatment, *keys]
    moments, products = least_squares(rows, full, names).moments, [f"\0by {name}" for name in names]

    def multiply(block: Block) -> Block:
        values = ((stack(block, names) - moments.mean) / np.where(moments.sd > 0, moments.sd, 1)).T
        return {**block, **dict(zip(products, values * values[0], strict=True))}

    try:
        found = slopes(
            rows.transform(multiply), full, [study.treatment, *products], study.outcome, study.cluster
        )
    except Unsupported:
        return False  # too few distinct values for a curve to show
    bends = found.coefficients[1:]
    ratio = bends @ invert(found.covariance[1:, 1:]) @ bends / len(bends)
    return f_p(ratio, len(bends), found.spread.dof) < _INTERACTS


def _beyond_chance(found: Effect) -> bool:
    return found.se > 0 and f_p((found.effect / found.se) ** 2, 1, found.dof) < _INTERACTS


def _effect(found: Slopes) -> Effect:
    return Effect(float(found.coefficients[0]), float(np.sqrt(found.covariance[0, 0])), found.spread.dof)
