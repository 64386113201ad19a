"""The front door: follow the effect through mediators that the hidden causes do not touch."""

from dataclasses import replace

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.designs.rows.methods.mediated import Mediated, estimate, with_mediators
from dagkit.designs.rows.study import Study
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.identify.strategies import FrontDoor
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.glm import Response
from dagkit_estimators.core.least_squares import least_squares, slopes
from dagkit_estimators.core.matrix import ALIASED
from dagkit_estimators.effects.mediation import Mean, carried_slope


@refusing()
def run(study: Study) -> Estimate:
    plan = study.strategy
    assert isinstance(plan, FrontDoor)
    return _graded(study, plan) if study.graded else _two_arms(study, plan)


def _two_arms(study: Study, plan: FrontDoor) -> Estimate:
    # A row keeps its own arm's hidden causes, and so its own arm's regression. Only its mediators change.
    found = Mediated.of(study, plan)
    if found.fits.outcomes[0].design.width == found.fits.predictions[0].design.width:
        raise _inseparable(study, plan)
    if gap := found.gap(Mean(1, 0, among=1)):
        raise Refusal(gap)
    design, att = found.fits.outcomes[0].design, {Mean(1, 1, among=1): 1.0, Mean(1, 0, among=1): -1.0}
    if study.estimand == "att":
        return estimate(study, "frontdoor", found.whom, found.effect(att), design, found.findings)
    if gap := found.gap(Mean(0, 1, among=0)) or _thin(found, plan):
        if study.estimand == "ate":
            raise Refusal(replace(gap, help="ask for the `att`, which does not need them"))
        note = replace(gap, severity="note", help="so the estimate is about the treated rows only")
        fallback = _two_arms(replace(study, estimand="att"), plan)
        return replace(fallback, findings=(note, *fallback.findings))
    effect = found.effect(att | {Mean(0, 1, among=0): 1.0, Mean(0, 0, among=0): -1.0}, pool=True)
    return estimate(study, "frontdoor", found.whom, effect, design, found.findings)


def _thin(found: Mediated, plan: FrontDoor) -> Finding | None:
    if not found.fits.rests_on_few(found.rows, Mean(0, 1, among=0)):
        return None
    message = (
        f"only a handful of control rows have the values of {ticked(plan.mediators)} that treated rows have"
    )
    return Finding("poor-overlap", "error", message, nodes=plan.mediators)


def _graded(study: Study, plan: FrontDoor) -> Estimate:
    study.require_slope()
    treatment, mediators = study.treatment, study.sample.of(plan.mediators)
    rows, keys = with_mediators(study, study.rows, plan.mediators)
    controls = study.design_for(plan.given, [Response(study.outcome), Response(treatment)])
    slopes(rows, controls, [treatment], study.outcome)  # refuses a treatment that the controls decide
    before = study.extended(
        rows, controls, study.sample.variables[treatment], [Response(key) for key in keys]
    )
    free = least_squares(rows, before, keys)
    if not keys or (np.diag(free.scatter) <= ALIASED * np.diag(free.moments.scatter)).any():
        raise _inseparable(study, plan)
    full = study.extended(rows, before, mediators, [Response(study.outcome)])
    means = least_squares(rows, controls, [variable.name for variable in mediators]).moments.mean
    resting = {one.name: 0 if one.levels else mean for one, mean in zip(mediators, means, strict=True)}
    effect = carried_slope(rows, controls, full, treatment, study.outcome, resting, study.cluster)
    return estimate(study, "frontdoor", Estimand("everyone", scale="slope"), effect, full)


def _inseparable(study: Study, plan: FrontDoor) -> Refusal:
    held = ticked([study.treatment, *plan.given])
    message = f"{ticked(plan.mediators, last='or')} does not vary among rows that are alike in {held}"
    advice = f"its effect on `{study.outcome}` needs rows that differ in it alone"
    return Refusal.of("poor-overlap", message, advice, nodes=plan.mediators)
