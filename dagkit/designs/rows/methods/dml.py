"""Double machine learning, with the built-in learner or any from scikit-learn."""

from dataclasses import replace

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.designs.rows.diagnostics import adjusted_estimate
from dagkit.designs.rows.methods.other_options import LEARNERS, LearnerOptions
from dagkit.designs.rows.methods.regression import coefficient
from dagkit.designs.rows.study import Study
from dagkit.errors import InputError, Refusal
from dagkit.findings import ticked
from dagkit.progress import working
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.design import Design
from dagkit_estimators.core.glm import Response
from dagkit_estimators.core.least_squares import slopes
from dagkit_estimators.core.rows import Array, MemoryRows, Rows, collect
from dagkit_estimators.effects.weighting import score_weights
from dagkit_estimators.nuisance import learners
from dagkit_estimators.nuisance.crossfit import PREDICTED, Folds, augmented

# A learner can call a row certain, and its weight would be infinite. Rare arms get a lower bound.
_SUREST = 0.01


@refusing()
def run(study: Study) -> Estimate:
    options = study.options[LearnerOptions]
    if not isinstance(study.rows, MemoryRows):
        raise Refusal.of(
            "too-large",
            "`dml` hands all the rows to a learner, so it cannot run on a partitioned table",
            "use `aipw`, which can, or pass a sample of the rows as one table",
        )
    estimate = _graded(study, options) if study.graded else _two_arms(study, options)
    chosen = options.learner if isinstance(options.learner, tuple | list) else [options.learner]
    name = " and ".join(one if isinstance(one, str) else type(one).__name__ for one in chosen)
    return replace(estimate, details={**estimate.details, "learner": name, "folds": options.folds})


def _two_arms(study: Study, options: LearnerOptions) -> Estimate:
    comparison, treatment = study.comparison, study.treatment
    # The built-in learner models a yes/no outcome by least squares, which a rare outcome cannot separate.
    family = "linear" if options.learner == "auto" else study.response(study.outcome).family
    outcomes = [Response(study.outcome, family, (treatment, 1 - arm)) for arm in comparison.seeking]
    score, *predicted = _learn(
        study, options, comparison.rows, comparison.design, [study.response(treatment), *outcomes]
    )
    treated = collect(comparison.rows, [treatment])[treatment]
    low, high = np.minimum(_SUREST, np.array([treated.mean(), 1 - treated.mean()]) / 20)
    weights = score_weights(treated, np.clip(score, low, 1 - high), comparison.target)
    rows = comparison.rows.attach(weights | dict(zip(PREDICTED, predicted, strict=False)))
    contrast = augmented(rows, treatment, study.outcome, comparison.target == "att", study.cluster)
    return adjusted_estimate(study, "dml", contrast, rows, corrected=True)


def _graded(study: Study, options: LearnerOptions) -> Estimate:
    """The partially linear model: the slope of the outcome's residual on the treatment's."""
    study.require_slope()
    names = [study.outcome, study.treatment]
    responses = [Response(name) for name in names]
    design = study.design_for(study.adjusted, responses)
    slopes(
        study.rows, design, [study.treatment], study.outcome
    )  # refuses a treatment that the controls decide
    observed, predicted = collect(study.rows, names), _learn(study, options, study.rows, design, responses)
    rows = study.rows.attach(
        {name: observed[name] - mean for name, mean in zip(names, predicted, strict=True)}
    )
    found = coefficient(replace(study, sample=replace(study.sample, rows=rows)), Design.of(rows, ()))
    details = {
        "terms": [str(term) for term in design.added],
        "outcome_sd": float(observed[study.outcome].std(ddof=1)),
        "per_unit": True,
        "dof": found.details["dof"],
    }
    return replace(found, method="dml", details=details)


def _learn(
    study: Study, options: LearnerOptions, rows: Rows, design: Design, responses: list[Response]
) -> list[Array]:
    learner = _learner(options.learner, learners.Blend(design))
    names = [study.treatment, study.outcome, *(variable.name for variable in design.variables)]
    columns = collect(rows, [*names, *filter(None, [study.cluster])])
    folds = Folds.of(columns, design.variables, study.treatment, study.outcome, study.cluster, options.folds)
    predicted = []
    with working("Cross-fitting") as say:
        for response in responses:
            say(f"`{response.name}`")
            predicted.append(folds.predict(learner, response))
    return predicted


def _learner(asked: object, default: learners.Learner) -> learners.Learner:
    if isinstance(asked, str) and asked in LEARNERS:
        return default if asked == "auto" else learners.named(asked, default)
    if found := learners.given(asked if isinstance(asked, tuple | list) else [asked], default):
        return found
    raise InputError.of(
        "bad-option",
        f"`learner` cannot be `{' '.join(str(asked).split())[:80]}`",
        f"give {ticked(LEARNERS, last='or')}; or in Python a scikit-learn regressor, "
        "a classifier with `predict_proba`, or one of each",
    )
