"""Regression: standardisation for a yes/no treatment, and the effect of a unit for a graded one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.designs.rows.diagnostics import adjusted_estimate, few_clusters
from dagkit.designs.rows.methods.adjustment_options import OutcomeOptions, RegressionOptions
from dagkit.designs.rows.study import Study
from dagkit.errors import Refusal
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.design import Design
from dagkit_estimators.core.glm import Family, Response, fit, misfit
from dagkit_estimators.core.least_squares import slopes
from dagkit_estimators.core.rows import Block, Rows, distinct
from dagkit_estimators.core.variance import interval
from dagkit_estimators.effects.dose import Span, around, between, from_none, loosened, per_unit
from dagkit_estimators.effects.weighting import MEMBER, WEIGHT

_FEW_AMOUNTS = 100


@refusing()
def run(study: Study) -> Estimate:
    if study.graded or study.options[RegressionOptions].pooled:
        _require_least_squares(study)
        responses = [Response(study.outcome), study.response(study.treatment)]
        design = study.design_for(study.adjusted, responses)
        slope = coefficient(study, design)
        return _unless_bent(study, design, slope) if study.graded and not study.textbook else slope

    comparison, treatment, family = study.comparison, study.treatment, outcome_family(study, _natural)
    att = comparison.target == "att"

    def weigh(block: Block) -> Block:
        # For the ATT the treated rows stand for themselves; every other mean comes from a model.
        member = block[treatment] if att else np.ones(len(block[treatment]))
        return {**block, MEMBER: member, WEIGHT: member * att}

    rows = comparison.rows.transform(weigh)
    contrast = comparison.weighting(family).solve(rows).contrast(rows, study.cluster, textbook=study.textbook)
    # Least squares is a weighting in disguise (Chattopadhyay and Zubizarreta 2023), and is judged as one.
    weight = comparison.weighting("linear").solve(rows).implied_weights
    details = {"outcome_model": family}
    return adjusted_estimate(
        study, "regression", contrast, rows, weight=weight, corrected=True, details=details
    )


def coefficient(study: Study, design: Design) -> Estimate:
    """The treatment's coefficient beside a design.

    Where effects vary it is their mean, weighted by how much the treatment varies (Angrist 1998).
    """
    found = slopes(study.rows, design, [study.treatment], study.outcome, study.cluster)
    effect, se, dof = float(found.coefficients[0]), float(np.sqrt(found.covariance[0, 0])), found.spread.dof
    details = {
        "terms": [str(term) for term in design.added],
        "outcome_model": "linear",
        "outcome_sd": float(found.fit.moments.sd[-1]),
        "per_unit": study.graded,
        "dof": dof,
    }
    return Estimate(
        "regression",
        Estimand("everyone", scale="slope") if study.graded else Estimand("overlap"),
        effect,
        se,
        *interval(effect, se, dof),
        adjusted=study.adjusted,
        details=details,
        findings=few_clusters(study, dof),
    )


def _unless_bent(study: Study, controls: Design, slope: Estimate) -> Estimate:
    """The slope, or the effect from a model that bends, where that gives another answer.

    Amounts that start from nothing are judged by what they achieved, and others by their mean slope.
    """
    treatment, amounts = study.treatment, study.amounts
    slope = replace(slope, target=Estimand("treated", scale="slope")) if study.estimand == "att" else slope
    design = study.extended(
        study.rows, controls, study.sample.variables[treatment], [Response(study.outcome)]
    )
    if not any(treatment in term.names for term in design.added):
        return slope
    spans: dict[str, Span] = {}
    if amounts.from_nothing and study.estimand != "ate":
        spans["ATT"] = from_none
    if study.estimand != "att":
        seen = distinct(study.rows, treatment, _FEW_AMOUNTS)
        spans["ATE"] = partial(around, amounts.sd / 10, amounts.least, amounts.most)
        spans["ATE"] = partial(between, seen) if len(seen) < _FEW_AMOUNTS else spans["ATE"]
    loose = loosened(study.rows, design, treatment)
    effects = {
        estimand: per_unit(study.rows, loose, treatment, study.outcome, span, study.cluster)
        for estimand, span in spans.items()
    }
    if all(abs(each.effect - slope.effect) < (slope.se or 0) for each in effects.values()):
        return slope
    estimand, found = next(iter(effects.items()))
    details = {"terms": [str(term) for term in design.added], "dof": found.dof, "slope": slope.effect}
    return Estimate(
        "regression",
        Estimand("treated" if estimand == "ATT" else "everyone", scale="slope"),
        found.effect,
        found.se,
        *found.ends,
        adjusted=study.adjusted,
        details={**slope.details, **details},
        findings=few_clusters(study, found.dof),
    )


def outcome_family(study: Study, default: Callable[[Study], Family]) -> Family:
    """The outcome model that the user asked for, if it suits the outcome."""
    asked, outcome = study.options[OutcomeOptions].outcome_model, study.outcome
    if asked == "logit":
        if study.sample.codings[outcome].kind != "binary":
            raise _unsuited(outcome, "a logit needs a yes/no outcome")
        return "logit"
    if asked == "poisson":
        if _goes_negative(study.rows, outcome):
            raise _unsuited(outcome, "a Poisson model needs an outcome that is never negative")
        return "poisson"
    return default(study) if asked == "auto" else "linear"


def _natural(study: Study) -> Family:
    """Poisson where the variables clearly multiply the outcome, as with counts and spend.

    Standardisation has no weights to fall back on, and added terms follow a product only roughly.
    """
    comparison, outcome = study.comparison, study.outcome
    rows = comparison.rows
    if study.textbook or study.sample.codings[outcome].kind == "binary" or _goes_negative(rows, outcome):
        return comparison.family
    plain, within = Design.of(rows, comparison.design.variables), (study.treatment, 0)
    adding = misfit(rows, fit(rows, plain, Response(outcome, "linear", within)))
    multiplying = misfit(rows, fit(rows, plain, Response(outcome, "poisson", within)))
    controls = comparison.arms.moments[0]
    margin = max(multiplying * np.log(controls.weight) / controls.weight, 1e-9 * controls.scatter[0, 0])
    return "poisson" if adding - multiplying > margin else "linear"


def _goes_negative(rows: Rows, name: str) -> bool:
    return rows.fold(lambda block: int((block[name] < 0).sum())) > 0


def _unsuited(outcome: str, need: str) -> Refusal:
    return Refusal.of(
        "bad-option", f"{need}, and `{outcome}` is not one", "leave `outcome_model` out", nodes=(outcome,)
    )


def _require_least_squares(study: Study) -> None:
    treatment = study.treatment
    if study.textbook or not (study.graded and study.amounts.from_nothing):
        study.require_slope()
    if not study.graded:
        study.arms.require_enough()
    if outcome_family(study, lambda _: "linear") != "linear":
        message = f"the coefficient of `{treatment}` comes from least squares alone"
        raise Refusal.of("bad-option", message, "leave `outcome_model` out", nodes=(treatment,))
